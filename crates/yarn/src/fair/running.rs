//! `maxRunningApps`: applications beyond a user's or a queue's limit are held until others end.

use yarnsim_model::{AppId, SchedulingPolicy};

use super::FairScheduler;
use crate::ledger::Ledger;

impl FairScheduler {
    pub(super) fn run_or_hold(&mut self, ledger: &mut Ledger, id: AppId) {
        let (app, file) = (ledger.app(id), &self.queues.allocations);
        let user_limit = file.user_max_apps.get(ledger.user_name(app.user)).copied().or(file.user_max_apps_default);
        if self.queues.run_limits.enter(ledger, id, user_limit.unwrap_or(i32::MAX).into()) {
            self.run(ledger, id);
        }
    }

    /// The attempt is ending, which may leave a place for one that is held.
    pub(super) fn make_way(&mut self, ledger: &mut Ledger, id: AppId) {
        for released in self.queues.run_limits.leave(ledger, id) {
            self.run(ledger, released);
        }
    }

    fn run(&mut self, ledger: &mut Ledger, id: AppId) {
        ledger.activate(id);
        let app = ledger.app(id);
        let leaf = &mut self.queues[app.queue];
        if leaf.terms.policy == SchedulingPolicy::Fifo {
            self.attempts[id].arrival = leaf.seniors.add(id, app.started);
        }
        self.outdate(ledger, id);
        self.reorder(ledger, id);
    }
}
