//! The limits on what application masters may hold, and the applications that wait for them: `activateApplications` of
//! Hadoop's `AbstractLeafQueue`.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound;

use rustc_hash::FxHashMap;
use yarnsim_model::{AppId, AppMap, Partition, Resource};

use super::LeafContext;
use super::app::SchedulerApplication;
use super::leaf_queue::LeafQueue;
use super::ordering_policy::AppRank;
use super::users_manager::UserIndex;
use crate::ledger::App;

/// What an attempt's master is charged.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct AmResource {
    pub size: Resource,
    pub partition: Partition,
}

/// Higher priority first, then the older application.
type ActivationOrder = (Reverse<i32>, AppId);

/// The applications that wait for activation, grouped by user and AM resource. If the first of a group cannot be
/// activated, neither can the rest, so only the first of each is tested.
#[derive(Clone, Default)]
pub(super) struct PendingApps {
    groups: FxHashMap<(UserIndex, AmResource), BTreeSet<ActivationOrder>>,
    first_of_groups: BTreeMap<ActivationOrder, (UserIndex, AmResource)>,
    /// How many groups have each AM resource.
    group_counts: FxHashMap<AmResource, u32>,
    /// The ranks of the attempts that have ended and that Hadoop leaves pending. See [`LeafQueue::remove`].
    ended: FxHashMap<AppId, AppRank>,
}

impl PendingApps {
    pub fn add(&mut self, app: &App, user: UserIndex, am_resource: AmResource) {
        self.change_group(user, am_resource, |group| group.insert(activation_order(app)));
    }

    pub fn remove(&mut self, activation_order: ActivationOrder, user: UserIndex, am_resource: AmResource) {
        self.change_group(user, am_resource, |group| group.remove(&activation_order));
    }

    pub fn contains(&self, app: &App, user: UserIndex, am_resource: AmResource) -> bool {
        self.groups.get(&(user, am_resource)).is_some_and(|group| group.contains(&activation_order(app)))
    }

    /// Remembers the rank of an attempt that has ended, if it is still pending.
    pub fn keep_after_end(&mut self, app: &App, user: UserIndex, am_resource: AmResource, rank: AppRank) {
        if self.contains(app, user, am_resource) {
            self.ended.insert(rank.app, rank);
        }
    }

    fn change_group(
        &mut self,
        user: UserIndex,
        am_resource: AmResource,
        change: impl FnOnce(&mut BTreeSet<ActivationOrder>) -> bool,
    ) {
        let group = self.groups.entry((user, am_resource)).or_default();
        let group_count = self.group_counts.entry(am_resource).or_default();
        if let Some(first) = group.first() {
            self.first_of_groups.remove(first);
            *group_count -= 1;
        }
        change(group);
        if let Some(&first) = group.first() {
            self.first_of_groups.insert(first, (user, am_resource));
            *group_count += 1;
        }
        if *group_count == 0 {
            self.group_counts.remove(&am_resource);
        }
    }
}

pub(super) fn activation_order(app: &App) -> ActivationOrder {
    (Reverse(app.priority), app.attempt.app)
}

impl LeafQueue {
    /// Activates, in order of priority and age, each waiting application whose master fits under the limits.
    pub fn activate(&mut self, context: &LeafContext, apps: &AppMap<SchedulerApplication>, activated: &mut Vec<AppId>) {
        // Hadoop works out a user's limit once per pass, and applies it to every other user too.
        let mut user_limits: Vec<(Partition, Resource)> = Vec::new();
        let mut after = Bound::Unbounded;
        while let Some((&activation_order, &(user_index, am_resource))) =
            self.pending.first_of_groups.range((after, Bound::Unbounded)).next()
        {
            after = Bound::Excluded(activation_order);
            let (_, app) = activation_order;
            if !self.is_within_am_limit(context, am_resource) {
                if self.pending.group_counts.keys().any(|&am_resource| self.is_within_am_limit(context, am_resource)) {
                    continue;
                }
                break;
            }
            let (partition, index) = (am_resource.partition, am_resource.partition.index());
            let user_limit = match user_limits.iter().find(|&&(known, _)| known == partition) {
                Some(&(_, limit)) => limit,
                None => {
                    let limit = self.user_am_limit(context, user_index, partition);
                    user_limits.push((partition, limit));
                    limit
                }
            };
            let of_user = self.users.register(user_index).usage[index].am_used + am_resource.size;
            if context.config.calculator.fits(of_user, user_limit) || self.has_no_am(context, partition) {
                self.pending.remove(activation_order, user_index, am_resource);
                self.am_used[index] += am_resource.size;
                self.users.register(user_index).usage[index].am_used = of_user;
                self.users.add_app_counts(user_index, -1, 1);
                self.inactive -= 1;
                if let Some(rank) = self.pending.ended.remove(&app) {
                    self.active.insert(rank);
                    continue;
                }
                let attempt = &apps[app].attempt;
                self.active.insert(attempt.rank);
                self.add_to_offer_lists(attempt);
                activated.push(app);
            }
        }
    }

    /// A queue's first master is activated however low the limits are.
    fn has_no_am(&self, context: &LeafContext, partition: Partition) -> bool {
        self.active.is_empty() || !context.cluster().is_positive(self.am_used[partition.index()])
    }

    fn is_within_am_limit(&self, context: &LeafContext, AmResource { size, partition }: AmResource) -> bool {
        context.config.calculator.fits(self.am_used[partition.index()] + size, self.am_limit(context, partition))
            || self.has_no_am(context, partition)
    }

    /// `maximum-am-resource-percent` of [`LeafContext::am_limit_base`].
    pub fn am_limit(&self, context: &LeafContext, partition: Partition) -> Resource {
        let share = context.queue.config.quota(partition).am_share;
        context.config.calculator.multiply_and_round_up(
            context.am_limit_base(partition),
            share.into(),
            context.config.minimum,
        )
    }

    pub fn user_am_limit(&self, context: &LeafContext, user_index: UserIndex, partition: Partition) -> Resource {
        self.weighted_am_limit(context, self.users[user_index].weight, partition)
    }

    /// `maximum-am-resource-percent` of a user's part of the queue's guarantee, times `user-limit-factor`.
    pub fn weighted_am_limit(&self, context: &LeafContext, weight: f32, partition: Partition) -> Resource {
        let part = (context.leaf_config.user_percent / 100.0).max(1.0 / self.users.am_limit_user_count() as f32);
        let share = context.queue.config.quota(partition).am_share;
        let share = context.leaf_config.user_factor.map_or(share, |factor| share * (part * weight).min(1.0) * factor);
        let guarantee = context.queue.share(partition).guarantee;
        let limit = context.config.calculator.multiply_and_round_up(guarantee, share.into(), context.config.minimum);
        context.cluster().min(limit, self.am_limit(context, partition))
    }
}
