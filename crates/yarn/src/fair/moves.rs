//! Gives a running application another queue: Hadoop's `FairScheduler.moveApplication`.

use yarnsim_model::AppId;

use super::FairScheduler;
use super::queue_manager::{QueueKind, rooted};
use super::shares::ShareRule;
use crate::RunLimit;
use crate::ledger::{Ledger, QueueId};

impl FairScheduler {
    pub(super) fn move_application(&mut self, ledger: &mut Ledger, id: AppId, name: &str) -> Result<(), String> {
        let to = ledger.find_queue(&rooted(name));
        // Hadoop looks for a reservable queue's default child only under its full name.
        let to = to.and_then(|queue| match self.queues[queue].config.reservable {
            true => ledger.find_queue(&format!("{name}.{}-default", ledger.queue(queue).name())),
            false => Some(queue),
        });
        let to = to.filter(|&queue| self.queues[queue].kind == QueueKind::Leaf);
        let to = to.ok_or_else(|| format!("There is no leaf queue {name}."))?;
        let (from, was_runnable) = (ledger.app(id).queue, ledger.app(id).activated);
        if to == from {
            return Ok(());
        }
        if was_runnable {
            self.check_move(ledger, id, to)?;
        }
        let mut attempt = self.attempts.remove(id).expect("the attempt was added");
        attempt.first_queue.get_or_insert(from);
        attempt.unlist(&mut self.queues[from]);
        ledger.move_app(id, to);
        self.leave_leaf(ledger, &attempt, from);
        if attempt.share_rule != ShareRule::Nothing {
            attempt.share_rule = ShareRule::Frozen(self.queues.app_share(from, attempt.share_rule));
        }
        self.queues[to].uncapped_demand += attempt.demand;
        self.queues[to].moved_am_usage += attempt.am_resource;
        self.attempts.insert(id, attempt);
        self.starvation.move_attempt(&mut self.queues, id, [from, to]);

        self.queues.run_limits.moved(ledger, id, from, true);
        if !was_runnable && self.queues.run_limits.try_release(ledger, id) {
            ledger.activate(id);
        }
        self.join_leaf(ledger, id);
        if was_runnable {
            for released in self.queues.run_limits.release_after(ledger, ledger.app(id).user, from) {
                self.make_runnable(ledger, released);
            }
        }
        Ok(())
    }

    /// For an application that is runnable. Hadoop counts it twice against the limits that it is under already.
    fn check_move(&self, ledger: &Ledger, id: AppId, to: QueueId) -> Result<(), String> {
        let app = ledger.app(id);
        let is_new = |queue: &QueueId| ledger.path_to_root(app.queue).all(|above| above != *queue);
        for queue in ledger.path_to_root(to).take_while(is_new) {
            if !(ledger.queue(queue).total.allocated + app.allocated).fits_in(self.queues[queue].max) {
                return Err(format!("That would take {} beyond its maxResources.", ledger.queue(queue).path));
            }
        }
        match self.queues.run_limits.reached_in(ledger, app.user, to) {
            None => Ok(()),
            Some(RunLimit::Queue(queue, most)) => {
                Err(format!("Queue {} already runs {most} applications (maxRunningApps).", ledger.queue(queue).path))
            }
            Some(RunLimit::User(user, most)) => {
                Err(format!("The user {} already runs {most} applications (maxRunningApps).", ledger.user_name(user)))
            }
        }
    }
}
