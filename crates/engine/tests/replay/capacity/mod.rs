//! The Capacity scheduler through whole runs.

mod field_cases;
mod properties;
mod queues;

use std::sync::Arc;

use yarnsim_model::{AppId, AttemptRecord, Cause, Conf, Recording, Scenario, Time};

const MINUTE: u64 = 60_000;

/// Adds settings, given as `key=value` words. A key that starts with a dot is under `yarn.scheduler.capacity`.
fn with(scenario: &Scenario, settings: &str) -> Scenario {
    let mut site = Conf::clone(&scenario.site);
    for (key, value) in settings.split_whitespace().map(|word| word.split_once('=').unwrap()) {
        let prefix = if key.starts_with('.') { "yarn.scheduler.capacity" } else { "" };
        site.set(&format!("{prefix}{key}"), value, "test");
    }
    Scenario { site: Arc::new(site), ..scenario.clone() }
}

fn running_at(run: &Recording, at: u64) -> impl Iterator<Item = &AttemptRecord> + Clone {
    run.attempts
        .iter()
        .filter(move |attempt| attempt.start.is_some_and(|start| start <= Time(at)) && Time(at) < attempt.finish)
}

/// How many containers each job holds, its master's included.
fn held_at(run: &Recording, at: u64) -> Vec<usize> {
    (1..=run.jobs.len() as u32)
        .map(|app| running_at(run, at).filter(|attempt| attempt.app == AppId(app)).count())
        .collect()
}

/// The key that governed the longest wait with this cause, of any job.
fn governing_key(run: &Recording, cause: Cause) -> Option<&str> {
    let waits = run.jobs.iter().flat_map(|job| &job.app.waits).filter(|wait| wait.reason.cause == cause);
    waits.max_by_key(|wait| wait.ms).map(|wait| wait.reason.key.as_str())
}
