//! Says why an application cannot go on.

use std::collections::HashMap;

use yarnsim_model::{AppId, ContainerUsage};
use yarnsim_yarn::ResourceManager;

use crate::History;

/// What an unfinished job waits for, and what stands in its way. `stalled` has all such jobs, as links name them.
pub fn diagnose(history: &History, rm: &ResourceManager, id: AppId, stalled: &HashMap<&str, AppId>) -> String {
    let launched_by = |app| {
        let names = &history.job(app)?.0.spec.links.as_ref()?.waits_for;
        names.iter().find_map(|name| stalled.get(name.as_str()).copied())
    };
    // Links have no cycle, but a job that was added to the run may share a name.
    let last = std::iter::successors(launched_by(id), |&child| launched_by(child)).take(stalled.len()).last();
    match last.and_then(|child| Some((child, &history.job(child)?.0.spec.name))) {
        Some((child, name)) => {
            format!(
                "It is a launcher, and holds its containers for {name:?}. {}",
                obstacle(history, rm, child).replacen("It", "That", 1)
            )
        }
        None => obstacle(history, rm, id),
    }
}

fn obstacle(history: &History, rm: &ResourceManager, id: AppId) -> String {
    let app = rm.ledger().app(id);
    let (Some(reason), Some(asks)) = (rm.obstacle(id), app.asks.wanted().next()) else {
        let known = history.job(id).and_then(|(job, _)| job.application.why_endless());
        return known.unwrap_or_else(|| "It asks for nothing, and its tasks never get to end.".to_owned());
    };
    let wanted = if app.awaits_master { "its master's container" } else { "a container" };
    let waits = format!("It waits for {wanted} of {} MB", asks.size().memory_mb());
    match reason.detail.as_str() {
        "" => format!("{waits}, and gets none that it can keep."),
        _ => format!("{waits}: {reason}."),
    }
}

/// One sentence on why a livelocked job keeps none of its work.
pub fn describe_livelock(rm: &ResourceManager, id: AppId) -> String {
    let app = rm.ledger().app(id);
    let ContainerUsage { containers, preempted_containers, .. } = app.usage;
    format!(
        "It has got no further for all its tries: {containers} containers, of which {preempted_containers} were \
         preempted, under {} masters.",
        app.attempt.number
    )
}
