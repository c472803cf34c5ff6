//! The users of one leaf queue, and how much each may hold.

use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};
use yarnsim_model::{Partition, Resource};

use super::{LeafContext, PartitionMode};
use crate::Ledger;
use crate::calculator::{Calculator, ceil, multiply};
use crate::ledger::UserId;

/// A user's place in [`Users`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Slot(u32);

#[derive(Default)]
pub(super) struct UsersManager {
    slots: FxHashMap<UserId, Slot>,
    users: Vec<User>,
    /// The users among whom the queue is shared, in order of arrival: the order in which weights are added up.
    sharers: Vec<(Slot, f32)>,
    total_weight: f32,
    /// How many users have an application with demand.
    demanding: i32,
    /// How many users have only applications that wait for activation.
    waiting: i32,
    /// The same when a limit was last worked out, which is the count that Hadoop goes by.
    waiting_as_seen: i32,
    /// Rises whenever the limits must be worked out again.
    version: u64,
    pools: Vec<Pool>,
}

pub(super) struct User {
    id: UserId,
    pub weight: f32,
    /// False once Hadoop has forgotten the user, which it does when its count of their applications comes to 0.
    pub is_enrolled: bool,
    is_sharing: bool,
    /// These two can be too low: Hadoop also counts off applications that `max-parallel-apps` never let in.
    waiting: i32,
    active: i32,
    demanding: u32,
    /// By partition.
    pub holdings: SmallVec<[Holding; 1]>,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Holding {
    /// Reservations included.
    pub used: Resource,
    pub masters: Resource,
    /// `used` as a fraction of the partition.
    fraction: f32,
    /// For each lane, the version after the one in which the user was last turned away.
    barred: [u64; 2],
}

/// The users' totals in one partition.
#[derive(Clone, Copy, Default)]
struct Pool {
    /// A running sum of the users' fractions, which drifts as Hadoop's does.
    fraction: f32,
    used_by_sharers: Resource,
    /// For the partition's own lane and its borrowed one: the limit, and the version after the one that it is for.
    limits: [(u64, Resource); 2],
}

impl User {
    pub fn applications(&self) -> i32 {
        self.waiting + self.active
    }

    fn only_waits(&self) -> i32 {
        i32::from(self.waiting > 0 && self.active <= 0)
    }
}

impl std::ops::Index<Slot> for UsersManager {
    type Output = User;

    #[inline]
    fn index(&self, slot: Slot) -> &User {
        &self.users[slot.0 as usize]
    }
}

impl UsersManager {
    pub fn new(partitions: usize) -> UsersManager {
        UsersManager { pools: vec![Pool::default(); partitions], ..UsersManager::default() }
    }

    pub fn slot(&mut self, id: UserId, weight: impl FnOnce() -> f32) -> Slot {
        *self.slots.entry(id).or_insert_with(|| {
            let (is_enrolled, is_sharing, waiting, active, demanding) = Default::default();
            let holdings = smallvec![Holding::default(); self.pools.len()];
            self.users.push(User {
                id,
                weight: weight(),
                is_enrolled,
                is_sharing,
                waiting,
                active,
                demanding,
                holdings,
            });
            Slot(self.users.len() as u32 - 1)
        })
    }

    #[inline]
    pub fn enrol(&mut self, slot: Slot) -> &mut User {
        let user = &mut self.users[slot.0 as usize];
        user.is_enrolled = true;
        user
    }

    /// Changes the user's counts of applications that wait for activation and that are active.
    pub fn count(&mut self, slot: Slot, waiting: i32, active: i32) {
        let user = self.enrol(slot);
        let before = user.only_waits();
        (user.waiting, user.active) = (user.waiting + waiting, user.active + active);
        self.waiting += self[slot].only_waits() - before;
    }

    /// Drops all that is known of the user, except that some of their applications have demand.
    pub fn forget(&mut self, slot: Slot) {
        self.count(slot, -self[slot].waiting, -self[slot].active);
        self.stop_sharing(slot);
        let user = &mut self.users[slot.0 as usize];
        user.is_enrolled = false;
        user.holdings
            .iter_mut()
            .for_each(|holding| *holding = Holding { barred: holding.barred, ..Holding::default() });
    }

    /// Turns the user away from the lane until the limits next change, even if they are forgotten and enrolled anew.
    pub fn bar(&mut self, slot: Slot, lane: PartitionMode) {
        self.users[slot.0 as usize].holdings[lane.partition.index()].barred[usize::from(lane.is_borrowed)] =
            self.version + 1;
    }

    #[inline]
    pub fn is_barred(&self, slot: Slot, lane: PartitionMode) -> bool {
        self[slot].holdings[lane.partition.index()].barred[usize::from(lane.is_borrowed)] == self.version + 1
    }

    /// An application has begun to ask for something. Returns whether that counts: the user must have an active one.
    #[inline]
    pub fn add_demand(&mut self, slot: Slot) -> bool {
        if self[slot].is_enrolled && self[slot].active <= 0 {
            return false;
        }
        self.users[slot.0 as usize].demanding += 1;
        if self[slot].demanding == 1 {
            self.demanding += 1;
            self.version += 1;
            self.enrol(slot).is_sharing = true;
            self.sharers.push((slot, self[slot].weight));
            self.total_weight += self[slot].weight;
            self.pool_holdings(slot, 1);
        }
        true
    }

    /// An application whose demand counted has none left.
    #[inline]
    pub fn remove_demand(&mut self, slot: Slot) {
        self.users[slot.0 as usize].demanding -= 1;
        if self[slot].demanding == 0 {
            self.demanding -= 1;
            self.version += 1;
            if self.stop_sharing(slot) {
                self.pool_holdings(slot, -1);
            }
        }
    }

    fn stop_sharing(&mut self, slot: Slot) -> bool {
        let was_sharing = std::mem::take(&mut self.users[slot.0 as usize].is_sharing);
        if was_sharing {
            self.sharers.retain(|&(sharer, _)| sharer != slot);
            self.total_weight = self.sharers.iter().map(|&(_, weight)| weight).sum();
        }
        was_sharing
    }

    fn pool_holdings(&mut self, slot: Slot, sign: i64) {
        for (pool, holding) in self.pools.iter_mut().zip(&self.users[slot.0 as usize].holdings) {
            pool.used_by_sharers += holding.used * sign;
        }
    }

    /// The user holds `change` more of a partition whose size is `total`.
    #[inline]
    pub fn charge(
        &mut self,
        calculator: Calculator,
        slot: Slot,
        partition: Partition,
        total: Resource,
        change: Resource,
    ) {
        let (user, pool) = (&mut self.users[slot.0 as usize], &mut self.pools[partition.index()]);
        let holding = &mut user.holdings[partition.index()];
        user.is_enrolled = true;
        holding.used += change;
        if user.is_sharing {
            pool.used_by_sharers += change;
        }
        let fraction = calculator.ratio(holding.used, total);
        pool.fraction += fraction - std::mem::replace(&mut holding.fraction, fraction);
        self.version += 1;
    }

    /// Counts the fractions afresh, for a cluster or a share that has changed.
    pub fn recount(&mut self, calculator: Calculator, ledger: &Ledger) {
        let holds_some = |user: &&mut User| user.holdings.iter().any(|holding| holding.used != Resource::ZERO);
        let mut holders: Vec<&mut User> = self.users.iter_mut().filter(holds_some).collect();
        holders.sort_unstable_by_key(|user| ledger.user_name(user.id));
        for (partition, pool) in (0..).map(Partition).zip(&mut self.pools) {
            pool.fraction = 0.0;
            for holding in holders.iter_mut().map(|user| &mut user.holdings[partition.index()]) {
                holding.fraction = calculator.ratio(holding.used, ledger.partition_total(partition));
                pool.fraction += holding.fraction;
            }
        }
        self.version += 1;
    }

    /// The number of users among whom the queue's AM limit is divided.
    pub fn competitors(&self) -> i32 {
        (self.demanding + self.waiting_as_seen).max(1)
    }

    /// The limit of a user of weight 1. The first reading after a change also refreshes [`Users::competitors`].
    #[inline]
    pub fn read_limit(&mut self, terms: &LeafContext, lane: PartitionMode) -> Resource {
        let (partition, borrowed) = (lane.partition.index(), usize::from(lane.is_borrowed));
        if self.pools[partition].limits[borrowed].0 != self.version + 1 {
            self.pools[partition].limits[borrowed] = (self.version + 1, self.limit(terms, lane));
            self.waiting_as_seen = self.waiting;
        }
        self.pools[partition].limits[borrowed].1
    }

    /// Whether reading the limit of any partition's own lane would change nothing.
    pub fn are_limits_read(&self) -> bool {
        self.pools.iter().all(|pool| pool.limits[0].0 == self.version + 1)
    }

    /// An equal part of what the sharers use, raised to `minimum-user-limit-percent` of what the queue has or is
    /// guaranteed, and capped by `user-limit-factor`.
    pub fn limit(&self, terms: &LeafContext, lane: PartitionMode) -> Resource {
        let (calculator, minimum) = (terms.config.calculator, terms.config.minimum);
        let (pool, share) = (&self.pools[lane.partition.index()], terms.queue.share(lane.partition));
        let total = terms.ledger.partition_total(lane.partition);
        let scale = calculator.scale(total);
        let guarantee = scale.max(share.guarantee, minimum);
        let consumed = calculator.multiply_and_round_up(total, pool.fraction.into(), minimum);
        let current = if scale.less(consumed, guarantee) { guarantee } else { consumed + minimum };
        let equal_part = calculator.map(pool.used_by_sharers + minimum, |used| match self.total_weight {
            0.0 => 0,
            weight => ceil(used as f32 / weight),
        });
        let least = calculator.map(multiply(current, terms.rules.user_percent), |part| part.saturating_add(99) / 100);
        let most = match terms.rules.user_factor {
            _ if lane.is_borrowed => total,
            Some(factor) if share.guarantee != Resource::ZERO => multiply(guarantee, factor),
            _ => calculator.round_down(share.maximum, minimum),
        };
        calculator.round_up(scale.min(scale.max(equal_part, least), most), minimum)
    }

    /// The user's own limit, given that of a user of weight 1.
    #[inline]
    pub fn weighted(&self, terms: &LeafContext, slot: Slot, limit: Resource) -> Resource {
        match self[slot].weight {
            weight if weight == 1.0 || !self[slot].is_enrolled => limit,
            weight => terms.config.calculator.round_down(multiply(limit, weight), terms.config.minimum),
        }
    }
}
