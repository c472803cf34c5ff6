//! Gives a running application another queue or priority: `moveApplication` and `updateApplicationPriority` of Hadoop's
//! `CapacityScheduler`.

use yarnsim_model::{AppId, Partition};

use super::CapacityScheduler;
use super::activation::activation_order;
use super::app::{HeadroomProvider, SchedulerApplication};
use super::ordering_policy::AppRank;
use super::users_manager::UserIndex;
use crate::ledger::{Ledger, QueueId};

impl CapacityScheduler {
    /// The application keeps its containers, and must pass the new queue's AM limits before it gets more.
    pub(super) fn move_application(&mut self, ledger: &mut Ledger, id: AppId, name: &str) -> Result<(), String> {
        let (to, new_user) = self.check_move(ledger, id, name)?;
        let SchedulerApplication { queue: from, user: old_user, .. } = self.apps[id];
        // Hadoop would take it out and put it back, and lose count of what its user holds.
        if to == from {
            return Ok(());
        }
        self.move_usage(ledger, id, [(from, old_user), (to, new_user)]);
        ledger.move_app(id, to);

        let (is_held, removals) = (self.run_limits.is_held(id), self.leaves[from.index()].users[old_user].removals);
        self.leaves[from.index()].remove(ledger, &mut self.apps, id, is_held);
        self.stale_user_limits.remove(&from);
        self.activate(ledger, from);
        // Hadoop leaves the parents' counts of running applications as they were.
        self.run_limits.moved(ledger, id, from, false);

        let ordering = self.leaf_config(to).ordering;
        let SchedulerApplication { queue, user, has_counted_demand, attempt, .. } = &mut self.apps[id];
        (*queue, *user) = (to, new_user);
        let had_counted_demand = std::mem::take(has_counted_demand);
        attempt.rank = AppRank::new(ordering, ledger.app(id), attempt.sorted_load_mb);
        if matches!(attempt.headroom_provider, HeadroomProvider::Current | HeadroomProvider::Frozen(_)) {
            attempt.headroom_provider = HeadroomProvider::Moved { queue: from, user: old_user, removals };
        }
        ledger.app_mut(id).activated = false;
        self.leaves[to.index()].inactive += 1;
        self.leaves[to.index()].users.register(new_user);
        if !is_held {
            self.add_pending(ledger, id);
        }

        if had_counted_demand {
            self.leaves[from.index()].users.remove_demand(old_user);
        }
        if ledger.app(id).asks.has_demand() {
            self.leaves[to.index()].add_demand(&mut self.apps[id]);
        }
        self.mark_dirty(ledger, from);
        self.mark_dirty(ledger, to);
        Ok(())
    }

    /// Returns the new leaf, and the application's user in it.
    fn check_move(&mut self, ledger: &mut Ledger, id: AppId, name: &str) -> Result<(QueueId, UserIndex), String> {
        let to = self.tree.find(ledger, name).ok_or_else(|| format!("There is no queue {name}."))?;
        let path = ledger.queue(to).path.clone();
        if !self.tree[to].is_leaf() {
            return Err(format!("Queue {path} is not a leaf queue."));
        }
        // Hadoop's check drops the unnamed partition from the list that the headroom goes by.
        ledger.app_mut(id).request_log.partitions.retain(|&partition| partition != Partition::DEFAULT);
        let mut asked = ledger.app(id).request_log.partitions.iter();
        if let Some(partition) = asked.find(|&&partition| !self.tree[to].share(partition).is_accessible) {
            return Err(format!("Queue {path} may not use the label {}.", ledger.labels()[partition.index()].name));
        }
        self.check_running(ledger, to)?;
        let user = ledger.user_name(ledger.app(id).user).to_owned();
        Ok((to, self.check_counts(ledger, to, &user)?))
    }

    /// One container at a time, since the sum of the users' fractions depends on that.
    fn move_usage(&mut self, ledger: &Ledger, id: AppId, [from, to]: [(QueueId, UserIndex); 2]) {
        let app = ledger.app(id);
        let held = app.containers().filter_map(|(id, node)| Some((node, ledger.container(node, id)?.size)));
        let reserved =
            app.reservations.iter().filter_map(|&node| Some((node, ledger.node(node).reservation.as_ref()?.size)));
        for (node, size) in held.chain(reserved) {
            let partition = ledger.node(node).partition;
            for ((leaf, user), sign) in [(from, -1), (to, 1)] {
                let total = ledger.partition_total(partition);
                self.leaves[leaf.index()].users.charge(self.config.calculator, user, partition, total, size * sign);
            }
        }
    }

    pub(super) fn update_application_priority(&mut self, ledger: &mut Ledger, id: AppId, priority: i32) {
        // Hadoop compares with the first priority, so an application cannot be given that again.
        if priority == self.apps[id].priority {
            return;
        }
        let SchedulerApplication { queue, user, .. } = self.apps[id];
        let ordering = self.leaf_config(queue).ordering;
        let (leaf, attempt) = (&mut self.leaves[queue.index()], &mut self.apps[id].attempt);
        let is_pending = leaf.pending.contains(ledger.app(id), user, attempt.am_resource);
        leaf.pending.remove(activation_order(ledger.app(id)), user, attempt.am_resource);
        ledger.app_mut(id).priority = priority;
        if is_pending {
            leaf.pending.add(ledger.app(id), user, attempt.am_resource);
        }
        leaf.rerank(ordering, ledger.app(id), attempt);
        self.mark_dirty(ledger, queue);
    }
}
