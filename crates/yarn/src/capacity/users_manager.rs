//! Hadoop's `UsersManager`: the users of one leaf queue, and how much each may hold.

use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};
use yarnsim_model::{HadoopVersion, Partition, Resource};

use super::{LeafContext, PartitionMode};
use crate::Ledger;
use crate::calculator::{Calculator, ceil, multiply};
use crate::ledger::UserId;

/// A user's index in [`UsersManager`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct UserIndex(u32);

#[derive(Clone, Default)]
pub(super) struct UsersManager {
    indices: FxHashMap<UserId, UserIndex>,
    users: Vec<User>,
    /// The users with demand, among whom the queue is shared, and their weights. The weights are added up in this
    /// order, which is that of arrival.
    active_users: Vec<(UserIndex, f32)>,
    total_weight: f32,
    /// How many users have an application with demand.
    users_with_demand: i32,
    /// How many users have only applications that wait for activation.
    pending_only_users: i32,
    /// The value of `pending_only_users` when a limit was last computed, which is the count that Hadoop uses.
    pending_only_users_seen: i32,
    /// Rises whenever the limits must be worked out again.
    version: u64,
    totals: Vec<PartitionTotals>,
}

#[derive(Clone)]
pub(super) struct User {
    id: UserId,
    pub weight: f32,
    /// False once Hadoop has removed the user, which it does when its count of their applications comes to 0.
    pub is_registered: bool,
    /// How often that has happened.
    pub removals: u32,
    is_active: bool,
    /// These two can be too low: Hadoop also counts off applications that `max-parallel-apps` never let in.
    pending_apps: i32,
    active_apps: i32,
    apps_with_demand: u32,
    /// By partition.
    pub usage: SmallVec<[UserUsage; 1]>,
}

#[derive(Clone, Copy, Default)]
pub(super) struct UserUsage {
    /// Reservations included.
    pub used: Resource,
    pub am_used: Resource,
    /// What `used` was when the user was last removed.
    pub used_at_removal: Resource,
    /// `used` as a fraction of the partition.
    fraction: f32,
    /// Indexed by `is_borrowed`: 1 + the version in which the user was last found over the limit, or 0 if never.
    over_limit_stamps: [u64; 2],
}

/// The users' totals in one partition.
#[derive(Clone, Copy, Default)]
struct PartitionTotals {
    /// A running sum of the users' fractions, which drifts as Hadoop's does.
    fraction: f32,
    used_by_active_users: Resource,
    /// Indexed by `is_borrowed`.
    limits: [ComputedLimit; 2],
    limit_among_all: ComputedLimit,
}

#[derive(Clone, Copy, Default)]
struct ComputedLimit {
    /// 1 + the version for which it was computed, or 0 if it never was.
    stamp: u64,
    limit: Resource,
}

impl User {
    pub fn applications(&self) -> i32 {
        self.pending_apps + self.active_apps
    }

    fn has_only_pending_apps(&self) -> i32 {
        i32::from(self.pending_apps > 0 && self.active_apps <= 0)
    }
}

impl std::ops::Index<UserIndex> for UsersManager {
    type Output = User;

    #[inline]
    fn index(&self, user_index: UserIndex) -> &User {
        &self.users[user_index.0 as usize]
    }
}

impl UsersManager {
    pub fn new(partitions: usize) -> UsersManager {
        UsersManager { totals: vec![PartitionTotals::default(); partitions], ..UsersManager::default() }
    }

    pub fn index_of(&mut self, id: UserId, weight: impl FnOnce() -> f32) -> UserIndex {
        *self.indices.entry(id).or_insert_with(|| {
            let usage = smallvec![UserUsage::default(); self.totals.len()];
            self.users.push(User {
                id,
                weight: weight(),
                is_registered: false,
                removals: 0,
                is_active: false,
                pending_apps: 0,
                active_apps: 0,
                apps_with_demand: 0,
                usage,
            });
            UserIndex(self.users.len() as u32 - 1)
        })
    }

    #[inline]
    pub fn register(&mut self, user_index: UserIndex) -> &mut User {
        let user = &mut self.users[user_index.0 as usize];
        user.is_registered = true;
        user
    }

    /// Changes the user's counts of applications that wait for activation and that are active.
    pub fn add_app_counts(&mut self, user_index: UserIndex, pending_apps: i32, active_apps: i32) {
        let user = self.register(user_index);
        let before = user.has_only_pending_apps();
        user.pending_apps += pending_apps;
        user.active_apps += active_apps;
        self.pending_only_users += self[user_index].has_only_pending_apps() - before;
    }

    /// Drops all that is known of the user, except that some of their applications have demand.
    pub fn remove_user(&mut self, user_index: UserIndex) {
        self.add_app_counts(user_index, -self[user_index].pending_apps, -self[user_index].active_apps);
        self.deactivate(user_index);
        let user = &mut self.users[user_index.0 as usize];
        user.is_registered = false;
        user.removals += 1;
        for usage in &mut user.usage {
            let UserUsage { used, over_limit_stamps, .. } = *usage;
            *usage = UserUsage { used_at_removal: used, over_limit_stamps, ..UserUsage::default() };
        }
    }

    /// Records that the user gets nothing in this mode until the limits next change, even if they are removed and
    /// registered again.
    pub fn mark_over_limit(&mut self, user_index: UserIndex, mode: PartitionMode) {
        self.users[user_index.0 as usize].usage[mode.partition.index()].over_limit_stamps
            [usize::from(mode.is_borrowed)] = self.version + 1;
    }

    #[inline]
    pub fn is_marked_over_limit(&self, user_index: UserIndex, mode: PartitionMode) -> bool {
        self[user_index].usage[mode.partition.index()].over_limit_stamps[usize::from(mode.is_borrowed)]
            == self.version + 1
    }

    /// An application has begun to ask for something. Returns whether that counts, which needs the user to have an
    /// active application.
    #[inline]
    pub fn add_demand(&mut self, user_index: UserIndex) -> bool {
        if self[user_index].is_registered && self[user_index].active_apps <= 0 {
            return false;
        }
        self.users[user_index.0 as usize].apps_with_demand += 1;
        if self[user_index].apps_with_demand == 1 {
            self.users_with_demand += 1;
            self.version += 1;
            self.register(user_index).is_active = true;
            self.active_users.push((user_index, self[user_index].weight));
            self.total_weight += self[user_index].weight;
            self.add_to_active_usage(user_index, 1);
        }
        true
    }

    /// An application whose demand counted has none left.
    #[inline]
    pub fn remove_demand(&mut self, user_index: UserIndex) {
        self.users[user_index.0 as usize].apps_with_demand -= 1;
        if self[user_index].apps_with_demand == 0 {
            self.users_with_demand -= 1;
            self.version += 1;
            let was_active = self.deactivate(user_index);
            if was_active {
                self.add_to_active_usage(user_index, -1);
            }
        }
    }

    fn deactivate(&mut self, user_index: UserIndex) -> bool {
        let was_active = std::mem::take(&mut self.users[user_index.0 as usize].is_active);
        if was_active {
            self.active_users.retain(|&(active_user, _)| active_user != user_index);
            self.total_weight = self.active_users.iter().map(|&(_, weight)| weight).sum();
        }
        was_active
    }

    fn add_to_active_usage(&mut self, user_index: UserIndex, sign: i64) {
        for (totals, usage) in self.totals.iter_mut().zip(&self.users[user_index.0 as usize].usage) {
            totals.used_by_active_users += usage.used * sign;
        }
    }

    /// The user holds `change` more of a partition whose size is `total`.
    #[inline]
    pub fn charge(
        &mut self,
        calculator: Calculator,
        user_index: UserIndex,
        partition: Partition,
        total: Resource,
        change: Resource,
    ) {
        let (user, totals) = (&mut self.users[user_index.0 as usize], &mut self.totals[partition.index()]);
        let usage = &mut user.usage[partition.index()];
        user.is_registered = true;
        usage.used += change;
        if user.is_active {
            totals.used_by_active_users += change;
        }
        let fraction = calculator.ratio(usage.used, total);
        totals.fraction += fraction - usage.fraction;
        usage.fraction = fraction;
        self.version += 1;
    }

    /// Gives each user the weight of a new configuration.
    pub fn update_weights(&mut self, weight: impl Fn(UserId) -> f32) {
        self.users.iter_mut().for_each(|user| user.weight = weight(user.id));
        self.active_users.iter_mut().for_each(|(user, weight)| *weight = self.users[user.0 as usize].weight);
        self.total_weight = self.active_users.iter().map(|&(_, weight)| weight).sum();
    }

    /// Counts the fractions afresh, for a cluster or a share that has changed.
    pub fn recount(&mut self, calculator: Calculator, ledger: &Ledger) {
        let holds_some = |user: &&mut User| user.usage.iter().any(|usage| usage.used != Resource::ZERO);
        let mut holders: Vec<&mut User> = self.users.iter_mut().filter(holds_some).collect();
        holders.sort_unstable_by_key(|user| ledger.user_name(user.id));
        for (partition, totals) in (0..).map(Partition).zip(&mut self.totals) {
            totals.fraction = 0.0;
            for usage in holders.iter_mut().map(|user| &mut user.usage[partition.index()]) {
                usage.fraction = calculator.ratio(usage.used, ledger.partition_total(partition));
                totals.fraction += usage.fraction;
            }
        }
        self.version += 1;
    }

    /// The number of users among whom the queue's AM limit is divided.
    pub fn am_limit_user_count(&self) -> i32 {
        (self.users_with_demand + self.pending_only_users_seen).max(1)
    }

    /// The limit of a user of weight 1. The first reading after a change also refreshes
    /// [`UsersManager::am_limit_user_count`].
    #[inline]
    pub fn read_limit(&mut self, context: &LeafContext, mode: PartitionMode) -> Resource {
        let (partition, borrowed) = (mode.partition.index(), usize::from(mode.is_borrowed));
        if self.totals[partition].limits[borrowed].stamp != self.version + 1 {
            self.totals[partition].limits[borrowed] =
                ComputedLimit { stamp: self.version + 1, limit: self.limit(context, mode) };
            self.pending_only_users_seen = self.pending_only_users;
        }
        self.totals[partition].limits[borrowed].limit
    }

    /// The same if the queue is shared among all its users, with or without demand. Only preemption reads it.
    pub fn read_limit_among_all(&mut self, context: &LeafContext, partition: Partition) -> Resource {
        if self.totals[partition.index()].limit_among_all.stamp != self.version + 1 {
            let mut users = Vec::from_iter(self.users.iter().filter(|user| user.is_registered));
            users.sort_unstable_by_key(|user| context.ledger.user_name(user.id));
            let weight = users.iter().map(|user| user.weight).sum();
            let limit = self.divided_limit(context, PartitionMode::own(partition), |current| (current, weight));
            self.totals[partition.index()].limit_among_all = ComputedLimit { stamp: self.version + 1, limit };
            self.pending_only_users_seen = self.pending_only_users;
        }
        self.totals[partition.index()].limit_among_all.limit
    }

    /// Whether the limit of every partition, when not borrowed, is up to date, so that reading it would change nothing.
    pub fn are_limits_read(&self) -> bool {
        self.totals.iter().all(|totals| totals.limits[0].stamp == self.version + 1)
    }

    /// An equal part of what the active users hold, raised to `minimum-user-limit-percent` of what the queue has or is
    /// guaranteed, and capped by `user-limit-factor`.
    pub fn limit(&self, context: &LeafContext, mode: PartitionMode) -> Resource {
        let used = self.totals[mode.partition.index()].used_by_active_users + context.config.minimum;
        self.divided_limit(context, mode, |_| (used, self.total_weight))
    }

    /// `shared` is given what the queue has or is guaranteed, and returns what is divided and by how much weight.
    #[inline]
    fn divided_limit(
        &self,
        context: &LeafContext,
        mode: PartitionMode,
        shared: impl FnOnce(Resource) -> (Resource, f32),
    ) -> Resource {
        let (calculator, minimum) = (context.config.calculator, context.config.minimum);
        let (totals, share) = (&self.totals[mode.partition.index()], context.queue.share(mode.partition));
        let total = context.ledger.partition_total(mode.partition);
        let scale = calculator.scale(total);
        let guarantee = scale.max(share.guarantee, minimum);
        let consumed = calculator.multiply_and_round_up(total, totals.fraction.into(), minimum);
        let current = if scale.less(consumed, guarantee) { guarantee } else { consumed + minimum };
        let (shared, total_weight) = shared(current);
        let equal_part = calculator.map(shared, |used| match total_weight {
            0.0 => 0,
            weight => ceil(used as f32 / weight),
        });
        let least =
            calculator.map(multiply(current, context.leaf_config.user_percent), |part| part.saturating_add(99) / 100);
        let most = match context.leaf_config.user_factor {
            _ if mode.is_borrowed => total,
            Some(factor) if share.guarantee != Resource::ZERO || context.config.version == HadoopVersion::V3_3 => {
                multiply(guarantee, factor)
            }
            _ => calculator.round_down(share.maximum, minimum),
        };
        calculator.round_up(scale.min(scale.max(equal_part, least), most), minimum)
    }

    /// The user's own limit, given that of a user of weight 1.
    #[inline]
    pub fn weighted(&self, context: &LeafContext, user_index: UserIndex, limit: Resource) -> Resource {
        match self[user_index].weight {
            weight if weight == 1.0 || !self[user_index].is_registered => limit,
            weight => context.config.calculator.round_down(multiply(limit, weight), context.config.minimum),
        }
    }
}
