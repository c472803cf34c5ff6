//! Says why an application cannot go on.

use yarnsim_model::{AppId, Resource};
use yarnsim_yarn::Ledger;

/// One sentence on what the application waits for, and what stands in its way.
pub fn diagnose(ledger: &Ledger, id: AppId) -> String {
    let app = ledger.app(id);
    let Some(size) = app.asks.wanted().map(|set| set.size()).min_by_key(|size| size.memory_mb) else {
        return "It asks for nothing, and none of its tasks can end.".to_owned();
    };
    let wanted = if app.awaits_master { "its master's container" } else { "a container" };
    let obstacle = match ledger.nodes().map(|(_, node)| node.free).max_by_key(|free| free.memory_mb) {
        None => "the cluster has no nodes".to_owned(),
        Some(free) if !app.activated || size.fits_in(free) => {
            format!("the limits of queue {} hold it back", ledger.queue(app.queue).path)
        }
        Some(free) => {
            let held = ledger.nodes().flat_map(|(_, node)| &node.containers);
            let masters: Resource = held.filter(|held| held.is_master).map(|held| held.size).sum();
            format!(
                "the emptiest node has {free} free; application masters hold {} of the cluster's {} MB",
                masters.memory_mb,
                ledger.cluster_total().memory_mb
            )
        }
    };
    format!("It waits for {wanted} of {size}, but {obstacle}.")
}
