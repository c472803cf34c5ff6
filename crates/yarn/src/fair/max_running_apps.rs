//! Hadoop's `MaxRunningAppsEnforcer`: applications beyond a user's or a queue's `maxRunningApps` wait until others end.
//!
//! The counting is in [`RunLimits`](crate::RunLimits).

use yarnsim_model::{AppId, SchedulingPolicy};

use super::FairScheduler;
use crate::ledger::Ledger;

impl FairScheduler {
    pub(super) fn add_to_run_limits(&mut self, ledger: &mut Ledger, id: AppId) {
        let (app, file) = (ledger.app(id), &self.queues.allocations);
        let user_limit = file.user_max_apps.get(ledger.user_name(app.user)).copied().or(file.user_max_apps_default);
        if self.queues.run_limits.enter(ledger, id, user_limit.unwrap_or(i32::MAX).into()) {
            self.make_runnable(ledger, id);
        }
    }

    /// The attempt is ending, which may let waiting applications run.
    pub(super) fn remove_from_run_limits(&mut self, ledger: &mut Ledger, id: AppId) {
        for released in self.queues.run_limits.leave(ledger, id) {
            self.make_runnable(ledger, released);
        }
    }

    fn make_runnable(&mut self, ledger: &mut Ledger, id: AppId) {
        ledger.activate(id);
        let app = ledger.app(id);
        let leaf = &mut self.queues[app.queue];
        if leaf.config.policy == SchedulingPolicy::Fifo {
            self.attempts[id].arrival = leaf.fifo.add(id, app.started);
        }
        self.mark_for_update(ledger, id);
        self.reorder(ledger, id);
    }
}
