//! Says when the cluster has stalled.
//!
//! Unlike a replay, it ends nothing. Nodes may yet join, and a client may kill the job that is in the way.

use std::collections::HashMap;

use yarnsim_model::{AppAttemptId, ClusterStamp, Time, WorkStatus};
use yarnsim_world::{Agenda, History, StallWatch, World};
use yarnsim_yarn::ResourceManager;
use yarnsim_yarn::ledger::App;

use crate::api;

#[derive(Default)]
pub struct StallMonitor {
    watch: Option<StallWatch>,
    /// From each master's last heartbeat.
    work_statuses: HashMap<AppAttemptId, WorkStatus>,
    /// Empty unless the last check found a stall.
    cause: String,
}

impl StallMonitor {
    pub fn note_work_status(
        &mut self,
        master: AppAttemptId,
        api::WorkStatus { completed, working_since_ms }: api::WorkStatus,
    ) {
        self.work_statuses.insert(master, WorkStatus { completed, working_since: working_since_ms.map(Time) });
    }

    pub fn cause(&self) -> &str {
        &self.cause
    }

    pub fn check(
        &mut self,
        now: Time,
        world: &World,
        rm: &ResourceManager,
        history: &History,
        agenda: &Agenda,
        stamp: ClusterStamp,
    ) {
        let StallMonitor { watch, work_statuses, cause } = self;
        let watch = watch.get_or_insert_with(|| StallWatch::prompt(world, rm));
        if now < watch.next_look() {
            return;
        }
        let apps = rm.ledger().apps();
        work_statuses.retain(|master, _| apps.get(master.app).is_some_and(|app| app.attempt == *master));
        let work_status =
            |id| work_statuses.get(&apps[id].attempt).copied().unwrap_or_else(|| presumed_work_status(&apps[id]));
        let has_stalled = watch.look(now, world, rm, agenda, work_status);
        let Some((app, why)) = has_stalled.then(|| watch.causes(history, rm).next()).flatten() else {
            return cause.clear();
        };
        let is_new = cause.is_empty();
        *cause = format!("No job can go on. The oldest is {}. {why}", stamp.job(app));
        if is_new {
            tracing::warn!("{}", yarnsim_report::text::plain(cause));
        }
    }
}

/// For a master that has not said: it works, unless it wants a container and runs no task.
fn presumed_work_status(app: &App) -> WorkStatus {
    let is_waiting = app.asks.has_demand() && app.live_containers <= u32::from(app.master.is_some());
    WorkStatus { completed: 0, working_since: (!is_waiting).then_some(app.started) }
}
