//! From a plan to a scenario, with the keys that the simulation reads.

use std::collections::HashSet;

use yarnsim_formats::{Error, Loaded, Plan};
use yarnsim_model::{Action, ActionKind, Scenario, Submission};
use yarnsim_world::{World, modelled_keys};

const LISTED_QUEUES: usize = 20;

/// Reads the plan's files, takes their checksums for a run folder, and checks what can be checked without a run.
pub fn load(plan: &Plan) -> Result<Loaded, Error> {
    let loaded = plan.load(&modelled_keys())?;
    check_queues(plan, &loaded)?;
    Ok(loaded)
}

/// Only reads the plan's files: it takes no checksums, and lets through jobs that no queue would take.
pub fn preview(plan: &Plan) -> Result<Loaded, Error> {
    plan.preview(&modelled_keys())
}

/// Refuses a workload whose queues the configured scheduler has no room for, rather than run it and reject its jobs.
fn check_queues(plan: &Plan, loaded: &Loaded) -> Result<(), Error> {
    // A refresh may add the queues later.
    let is_refresh = |action: &Action| matches!(action.kind, ActionKind::RefreshQueues(_));
    if loaded.traced.is_empty() || loaded.scenario.actions.iter().any(is_refresh) {
        return Ok(());
    }
    let mut seen = HashSet::new();
    let jobs = loaded.traced.iter().filter(|job| seen.insert((&job.queue, &job.user))).cloned().collect();
    let world = World::new(Scenario { jobs, faults: Vec::new(), ..loaded.scenario.clone() }, false);
    // A job with a bad setting is refused when the run starts, under its place among all the jobs.
    let Ok(samples) = world.prepare_all() else { return Ok(()) };
    let Some((job, reason)) = world.first_without_queue(&samples)? else { return Ok(()) };
    let Submission { queue, user, .. } = job.submission();
    let problem = format!("the configuration has no room for the jobs of {user:?} in queue {queue:?}: {reason}");
    let remedy = match plan.mapped_to(&queue)? {
        Some(old) => format!("They were mapped there; send them elsewhere with --map-queue '{old}=NEW'"),
        None => format!("Send them elsewhere with --map-queue {queue}=NEW, or all jobs with --map-queue '*=NEW'"),
    };
    let choices = match world.queues_for(job)?.as_slice() {
        [] => "No declared leaf queue would take them".to_owned(),
        all if all.len() > LISTED_QUEUES => format!("NEW can be {} and others", all[..LISTED_QUEUES].join(", ")),
        all => format!("NEW can be {}", all.join(", ")),
    };
    Err(Error::new("the workload", format!("{problem}\n{remedy}\n{choices}")))
}
