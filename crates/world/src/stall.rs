//! Says why an application cannot go on.

use yarnsim_model::AppId;
use yarnsim_yarn::ResourceManager;

/// One sentence on what a live application waits for, and what stands in its way.
pub fn diagnose(rm: &ResourceManager, id: AppId) -> String {
    let app = rm.ledger().app(id);
    let (Some(reason), Some(asks)) = (rm.obstacle(id), app.asks.wanted().next()) else {
        return "It asks for nothing, and its tasks never get to end.".to_owned();
    };
    let wanted = if app.awaits_master { "its master's container" } else { "a container" };
    let waits = format!("It waits for {wanted} of {} MB", asks.size().memory_mb);
    match reason.detail.as_str() {
        "" => format!("{waits}, and gets none that it can keep."),
        _ => format!("{waits}: {reason}."),
    }
}
