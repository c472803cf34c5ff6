//! Carries out what an operator asks for.

use std::collections::BTreeMap;
use std::sync::Arc;

use yarnsim_model::{
    Action, ActionKind, Allocations, AppId, Conf, ConfError, JobKey, Millis, NodeId, QueueChanges, Settings, Time,
};

use crate::driver::drain;
use crate::{Driver, RunParts, World, keys};

/// The actions that are still to come, and what the earlier ones have made of the scheduler's configuration.
pub struct Actions {
    /// By time, and then in the order in which they were planned.
    planned: BTreeMap<(Time, u64), Action>,
    planned_count: u64,
    /// As of the last refresh that was accepted.
    refreshed: Option<(Conf, Arc<Allocations>)>,
    drain_timeout: Millis,
}

impl Actions {
    pub fn new(world: &World) -> Result<Actions, ConfError> {
        let seconds: i32 = world.scenario.cluster_settings().get(&keys::DRAIN_TIMEOUT)?;
        let drain_timeout = Millis::try_from(seconds).map_or(Millis::MAX, |seconds| seconds * 1000);
        Ok(Actions { planned: BTreeMap::new(), planned_count: 0, refreshed: None, drain_timeout })
    }

    /// The scheduler's settings and allocation file, as they are now.
    pub fn configuration(&self, World { scenario, .. }: &World) -> (Conf, Arc<Allocations>) {
        self.refreshed
            .clone()
            .unwrap_or_else(|| (scenario.site.under(&scenario.overrides), scenario.allocations.clone()))
    }

    pub fn plan(&mut self, action: Action) {
        self.planned.insert((action.at, self.planned_count), action);
        self.planned_count += 1;
    }

    pub fn next_time(&self) -> Time {
        self.planned.keys().next().map_or(Time::NEVER, |&(at, _)| at)
    }

    /// Takes the next action if it is due, and not held back by a job that `is_arriving`.
    pub fn pop(&mut self, now: Time, is_arriving: impl Fn(JobKey) -> bool) -> Option<ActionKind> {
        let next = self.planned.first_entry().filter(|first| first.key().0 <= now)?;
        let is_held = next.get().after.into_iter().chain(next.get().kind.job()).any(is_arriving);
        (!is_held).then(|| next.remove().kind)
    }
}

/// Takes the action, or says in a sentence that it was refused and why. The run is then as it was.
pub(crate) fn take(driver: &mut impl Driver, action: &ActionKind) -> Result<(), String> {
    let outcome = match *action {
        ActionKind::RefreshQueues(ref changes) => refresh_queues(driver.parts(), changes),
        ActionKind::Move { job, ref queue } => {
            change_job(driver, job, |RunParts { now, rm, .. }, app| rm.move_application(now, app, queue))
        }
        ActionKind::Priority { job, priority } => {
            change_job(driver, job, |RunParts { now, rm, .. }, app| rm.update_priority(now, app, priority))
        }
        ActionKind::Drain { node, timeout } => drain_for_operator(driver, node, timeout),
    };
    outcome.map_err(|reason| format!("could not {}: {reason}", describe(driver.parts(), action)))?;
    driver.on_action_taken();
    Ok(())
}

fn refresh_queues(RunParts { now, world, rm, agenda, .. }: RunParts, changes: &QueueChanges) -> Result<(), String> {
    let (before, allocations) = agenda.actions.configuration(world);
    let (settings, allocations) = (changes.applied_to(&before), changes.allocations.clone().unwrap_or(allocations));
    rm.refresh_queues(now, &Settings::new([&settings]), &allocations).map_err(|refusal| refusal.to_string())?;
    agenda.actions.refreshed = Some((settings, allocations));
    Ok(())
}

fn change_job<E: ToString>(
    driver: &mut impl Driver,
    job: JobKey,
    change: impl FnOnce(RunParts, AppId) -> Result<(), E>,
) -> Result<(), String> {
    let parts = driver.parts();
    let app = parts.agenda.app(job).ok_or("it has not been submitted")?;
    parts.rm.report(app).ok_or("it has ended")?;
    change(parts, app).map_err(|refusal| refusal.to_string())?;
    driver.on_job_changed(app);
    Ok(())
}

fn drain_for_operator(driver: &mut impl Driver, node: NodeId, timeout: Option<Millis>) -> Result<(), String> {
    let RunParts { rm, agenda, .. } = driver.parts();
    if !rm.ledger().is_active(node) {
        return Err("it is not among the ResourceManager's nodes".to_owned());
    }
    let timeout = timeout.unwrap_or(agenda.actions.drain_timeout);
    drain(driver, node, timeout);
    Ok(())
}

fn describe(RunParts { world, history, agenda, .. }: RunParts, action: &ActionKind) -> String {
    let name = |job: JobKey| {
        let open = agenda.app(job).and_then(|app| history.job(app)).map(|(job, _)| &job.spec);
        let spec = open.or(world.scenario.jobs.get(job.index()));
        spec.map_or_else(|| "the job".to_owned(), |spec| format!("the job {:?}", spec.name))
    };
    match *action {
        ActionKind::RefreshQueues(_) => "refresh the queues".to_owned(),
        ActionKind::Move { job, ref queue } => format!("move {} to {queue}", name(job)),
        ActionKind::Priority { job, priority } => format!("give {} priority {priority}", name(job)),
        ActionKind::Drain { node, .. } => format!("drain {}", world.topology().host_name(node)),
    }
}
