//! The applications of a leaf queue, and their headroom: Hadoop's `LeafQueue` and `AbstractLeafQueue`.

use std::collections::BTreeSet;

use yarnsim_model::{AppId, AppMap, Partition, Resource};

use super::activation::{PendingApps, activation_order};
use super::app::{FiCaSchedulerApp, HeadroomProvider, SchedulerApplication};
use super::config::AppOrdering;
use super::ordering_policy::AppRank;
use super::users_manager::{UserIndex, UsersManager};
use super::{LeafContext, PartitionMode, used};
use crate::Ledger;
use crate::calculator::subtract_non_negative;
use crate::ledger::{App, QueueId};

#[derive(Clone)]
pub(super) struct LeafQueue {
    pub users: UsersManager,
    pub pending: PendingApps,
    /// The applications that have been activated.
    pub active: BTreeSet<AppRank>,
    /// For each label, the active applications that are worth offering a node. A traversal removes one that turns out
    /// to have no request with that label. If some label is not exclusive, a last list holds those that may borrow it.
    pub offer_lists: Vec<BTreeSet<AppRank>>,
    /// The applications whose rank is out of date. Hadoop sorts them only when it next reads the order.
    unsorted: Vec<AppId>,
    /// What the masters of the active applications hold or will, by partition.
    pub am_used: Vec<Resource>,
    /// How many applications wait for activation or for `max-parallel-apps`.
    pub inactive: i32,
    /// Whether some active application may belong to a user who has been removed. See [`LeafQueue::remove_user`].
    pub has_removed_users: bool,
}

impl LeafQueue {
    pub fn new(partitions: usize, has_non_exclusive_label: bool) -> LeafQueue {
        LeafQueue {
            users: UsersManager::new(partitions),
            pending: PendingApps::default(),
            active: BTreeSet::new(),
            offer_lists: vec![BTreeSet::new(); partitions + usize::from(has_non_exclusive_label)],
            unsorted: Vec::new(),
            am_used: vec![Resource::ZERO; partitions],
            inactive: 0,
            has_removed_users: false,
        }
    }

    pub fn applications(&self) -> i32 {
        self.inactive + self.active.len() as i32
    }

    /// Puts an active attempt on every offer list.
    pub fn add_to_offer_lists(&mut self, attempt: &FiCaSchedulerApp) {
        for list in &mut self.offer_lists {
            list.insert(attempt.rank);
        }
    }

    /// Puts every active attempt on every offer list.
    pub fn fill_offer_lists(&mut self, apps: &AppMap<SchedulerApplication>) {
        let attempts: Vec<_> = self.active_apps(apps).map(|application| &application.attempt).collect();
        for attempt in attempts {
            self.add_to_offer_lists(attempt);
        }
    }

    /// Leaves out the attempts that Hadoop activated after their end.
    pub fn active_apps<'a>(
        &self,
        apps: &'a AppMap<SchedulerApplication>,
    ) -> impl Iterator<Item = &'a SchedulerApplication> {
        self.active.iter().filter_map(|&rank| apps.get(rank.app).filter(|application| application.attempt.rank == rank))
    }

    /// Puts an active attempt on the offer lists that serve requests with this label.
    #[inline]
    pub fn add_to_offer_lists_for(&mut self, attempt: &FiCaSchedulerApp, asked: Partition) {
        self.offer_lists[asked.index()].insert(attempt.rank);
        if let Some(borrowers) = self.offer_lists.get_mut(self.am_used.len()).filter(|_| asked == Partition::DEFAULT) {
            borrowers.insert(attempt.rank);
        }
    }

    /// The index in [`LeafQueue::offer_lists`] of the list for this mode.
    #[inline]
    pub fn offer_list_index(&self, mode: PartitionMode) -> usize {
        if mode.is_borrowed { self.offer_lists.len() - 1 } else { mode.partition.index() }
    }

    #[inline]
    pub fn add_demand(&mut self, application: &mut SchedulerApplication) {
        if !application.has_counted_demand {
            application.has_counted_demand = self.users.add_demand(application.user);
        }
    }

    #[inline]
    pub fn remove_demand(&mut self, application: &mut SchedulerApplication) {
        if application.has_counted_demand {
            application.has_counted_demand = false;
            self.users.remove_demand(application.user);
        }
    }

    #[inline]
    pub fn mark_unsorted(&mut self, attempt: &mut FiCaSchedulerApp) {
        if !attempt.is_unsorted {
            attempt.is_unsorted = true;
            self.unsorted.push(attempt.rank.app);
        }
    }

    fn forget_unsorted(&mut self, attempt: &mut FiCaSchedulerApp) {
        if std::mem::take(&mut attempt.is_unsorted) {
            self.unsorted.retain(|&id| id != attempt.rank.app);
        }
    }

    /// Ranks an attempt afresh after a change of its priority or of the ordering. As in Hadoop, a sort that it was due
    /// is lost.
    pub fn rerank(&mut self, ordering: AppOrdering, app: &App, attempt: &mut FiCaSchedulerApp) {
        self.forget_unsorted(attempt);
        let old = std::mem::replace(&mut attempt.rank, AppRank::new(ordering, app, attempt.sorted_load_mb));
        for list in self.offer_lists.iter_mut().chain([&mut self.active]) {
            if list.remove(&old) {
                list.insert(attempt.rank);
            }
        }
    }

    /// Updates the ranks that are out of date. In Hadoop this also activates, without charging it, an unmanaged master
    /// that asked for containers while it was pending. Such attempts are added to `activated_by_sort`.
    #[inline]
    pub fn sort(
        &mut self,
        ordering: AppOrdering,
        ledger: &Ledger,
        apps: &mut AppMap<SchedulerApplication>,
        activated_by_sort: &mut Vec<AppId>,
    ) {
        while let Some(id) = self.unsorted.pop() {
            let Some(SchedulerApplication { attempt, .. }) = apps.get_mut(id) else { continue };
            if attempt.is_unsorted {
                attempt.is_unsorted = false;
                let (old, app) = (attempt.rank, ledger.app(id));
                attempt.sorted_load_mb = [app.allocated.memory_mb() + attempt.overcharge_mb, app.pending.memory_mb()];
                attempt.rank = AppRank::new(ordering, app, attempt.sorted_load_mb);
                for list in &mut self.offer_lists {
                    let was_listed = list.remove(&old);
                    if was_listed {
                        list.insert(attempt.rank);
                    }
                }
                let was_active = self.active.remove(&old);
                if !was_active {
                    self.add_to_offer_lists(attempt);
                    activated_by_sort.push(id);
                }
                self.active.insert(attempt.rank);
            }
        }
    }

    /// Takes out an attempt that is still in the ledger.
    pub fn remove(&mut self, ledger: &Ledger, apps: &mut AppMap<SchedulerApplication>, id: AppId, is_held: bool) {
        let user_index = apps[id].user;
        let FiCaSchedulerApp { am_resource, rank, .. } = apps[id].attempt;
        self.forget_unsorted(&mut apps[id].attempt);
        let was_active = self.active.remove(&rank);
        if was_active {
            for list in &mut self.offer_lists {
                list.remove(&rank);
            }
            // Hadoop refunds the master of an attempt that `sort` activated, although it never charged it, and leaves
            // the attempt pending.
            self.pending.keep_after_end(ledger.app(id), user_index, am_resource, rank);
            self.inactive -= i32::from(is_held);
            self.am_used[am_resource.partition.index()] -= am_resource.size;
            self.users.register(user_index).usage[am_resource.partition.index()].am_used -= am_resource.size;
            self.users.add_app_counts(user_index, 0, -1);
        } else {
            self.pending.remove(activation_order(ledger.app(id)), user_index, am_resource);
            self.users.add_app_counts(user_index, -1, 0);
            self.inactive -= 1;
        }
        if self.users[user_index].applications() == 0 {
            self.remove_user(apps, user_index);
        }
    }

    /// Hadoop can remove a user who still has active applications. They get nothing until the user is registered again.
    fn remove_user(&mut self, apps: &mut AppMap<SchedulerApplication>, user_index: UserIndex) {
        let usage = &self.users[user_index].usage;
        if usage.iter().any(|usage| usage.am_used != Resource::ZERO) || self.has_removed_users {
            let frozen: Vec<Resource> = usage.iter().map(|usage| usage.used).collect();
            for rank in self.active.clone() {
                if let Some(SchedulerApplication { user, attempt, .. }) = apps.get_mut(rank.app)
                    && *user == user_index
                {
                    if matches!(attempt.headroom_provider, HeadroomProvider::Current) {
                        attempt.headroom_provider = HeadroomProvider::Frozen(frozen.clone());
                    }
                    self.add_to_offer_lists(attempt);
                    self.has_removed_users = true;
                }
            }
        }
        self.users.remove_user(user_index);
    }

    /// What the application's master is told that it could still get, over all the labels that it has asked for.
    pub fn headroom(&mut self, context: &LeafContext, application: &SchedulerApplication) -> Resource {
        let (ledger, attempt, (queue, user)) = (context.ledger, &application.attempt, application.headroom_source());
        let asked =
            if ledger.labels().len() > 1 { &ledger.app(attempt.rank.app).request_log.partitions[..] } else { &[] };
        let mut headroom = Resource::ZERO;
        for &partition in if asked.is_empty() { &[Partition::DEFAULT] } else { asked } {
            let held = match &attempt.headroom_provider {
                HeadroomProvider::None => return Resource::ZERO,
                HeadroomProvider::Moved { removals, .. } if *removals != self.users[user].removals => {
                    self.users[user].usage[partition.index()].used_at_removal
                }
                HeadroomProvider::Current | HeadroomProvider::Moved { .. } => {
                    self.users[user].usage[partition.index()].used
                }
                HeadroomProvider::Frozen(held) => held[partition.index()],
            };
            let limit = self.users.read_limit(context, PartitionMode::own(partition));
            let for_user = subtract_non_negative(self.users.weighted(context, user, limit), held);
            let ceiling = if partition == Partition::DEFAULT {
                context.ceiling()
            } else {
                context.queue.share(partition).maximum
            };
            let room = for_user.min_each(subtract_non_negative(ceiling, used(ledger, queue, partition)));
            let (calculator, total) = (context.config.calculator, ledger.partition_total(partition));
            let free = total - used(ledger, QueueId::ROOT, partition);
            headroom += calculator.scale(total).min(free, calculator.round_down(room, context.config.minimum));
        }
        headroom.with_memory_mb(headroom.memory_mb().max(0))
    }
}
