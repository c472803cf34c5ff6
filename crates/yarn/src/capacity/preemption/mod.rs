//! Hadoop's `ProportionalCapacityPreemptionPolicy`. In each [`round`] several selectors choose containers in turn, and
//! those that were first chosen long enough ago are killed.

mod candidates;
mod fifo_selector;
mod ideal_allocation;
mod intra_queue_demand;
mod intra_queue_selector;
mod killable;
mod priority_selector;
mod reserved_selector;
mod round;

use std::collections::hash_map::Entry;

use candidates::{Candidate, Candidates};
use intra_queue_selector::IntraQueueConfig;
pub(super) use killable::KillableContainers;
use rustc_hash::FxHashMap;
use yarnsim_model::{ConfError, ContainerId, Millis, Partition, Resource, Settings, Time};

use super::config::class_name;
use super::queue_tree::QueueTree;
use super::{CapacityScheduler, PeriodicTimer, keys};
use crate::Ledger;
use crate::calculator::multiply;
use crate::ledger::QueueId;

pub(super) struct PreemptionPolicy {
    pub timer: PeriodicTimer,
    policy_config: PreemptionConfig,
    /// When each container was first chosen.
    marks: FxHashMap<ContainerId, Time>,
}

#[derive(Clone, Copy)]
struct PreemptionConfig {
    round_limit: f32,
    max_ignored_over_capacity: f64,
    natural_termination_factor: f64,
    only_observes: bool,
    /// How long a reservation waits before it clears its node of lower priorities, if it ever does.
    priority_delay: Option<Millis>,
    makes_room_for_reservations: bool,
    /// The first pass restores guarantees; the second evens out the rest.
    restore: SelectionPass,
    balance: Option<SelectionPass>,
    intra_queue: Option<IntraQueueConfig>,
}

#[derive(Clone, Copy)]
struct SelectionPass {
    counts_reserved: bool,
    balances: bool,
    is_conservative: bool,
    kill_wait: Millis,
}

impl PreemptionPolicy {
    pub fn preempts_within_queues(&self) -> bool {
        self.policy_config.intra_queue.is_some()
    }

    pub fn read(settings: &Settings) -> Result<Option<PreemptionPolicy>, ConfError> {
        let policies: Vec<String> = settings.get(&keys::MONITOR_POLICIES)?;
        let is_listed = policies.iter().any(|class| class_name(class) == keys::MONITOR_POLICIES.default);
        if !(settings.get(&keys::MONITORS)? && is_listed) {
            return Ok(None);
        }
        let kill_wait: Millis = settings.get(&keys::KILL_WAIT)?;
        let (counts_reserved, is_conservative) =
            (settings.get(&keys::COUNT_RESERVED)?, settings.get(&keys::CONSERVATIVE)?);
        let restore = SelectionPass { counts_reserved, balances: false, is_conservative, kill_wait };
        let own_wait = settings.get::<i64>(&keys::BALANCE_KILL_WAIT)?.try_into().ok().filter(|&wait| wait > 0);
        let balance = SelectionPass {
            counts_reserved: false,
            balances: true,
            kill_wait: own_wait.unwrap_or(kill_wait),
            ..restore
        };
        let policy_config = PreemptionConfig {
            round_limit: settings.get(&keys::ROUND_LIMIT)?,
            max_ignored_over_capacity: settings.get(&keys::DEAD_ZONE)?,
            natural_termination_factor: settings.get(&keys::EXCESS_TAKEN)?,
            only_observes: settings.get(&keys::OBSERVE_ONLY)?,
            priority_delay: settings
                .get::<bool>(&keys::FOR_PRIORITY)?
                .then_some(settings.get(&keys::FOR_PRIORITY_DELAY)?),
            makes_room_for_reservations: settings.get(&keys::FOR_RESERVATIONS)?,
            intra_queue: IntraQueueConfig::read(settings)?,
            restore,
            balance: settings.get::<bool>(&keys::BALANCE)?.then_some(balance),
        };
        let timer = PeriodicTimer::every(settings.get_within(&keys::PREEMPTION_INTERVAL, 1..=i64::MAX as u64)?);
        Ok(Some(PreemptionPolicy { timer, policy_config, marks: FxHashMap::default() }))
    }

    /// Goes on from the policy of the configuration before, if that had one.
    pub fn after(mut self, old: Option<PreemptionPolicy>, ledger: &Ledger) -> PreemptionPolicy {
        self.marks = old.map(|old| old.marks).unwrap_or_default();
        self.timer.arm(ledger);
        self
    }

    pub fn kill_wait(&self) -> Millis {
        self.policy_config.restore.kill_wait
    }

    /// Warns the masters of the new candidates, and returns the candidates whose time is up.
    fn mark(&mut self, ledger: &mut Ledger, mut candidates: Vec<(Candidate, Millis)>) -> Vec<(Candidate, Millis)> {
        let now = ledger.now();
        candidates.retain(|&(candidate, kill_wait)| match self.marks.entry(candidate.id) {
            Entry::Vacant(mark) => {
                mark.insert(now);
                ledger.warn(candidate.id);
                false
            }
            Entry::Occupied(mark) if *mark.get() + kill_wait <= now => {
                mark.remove();
                true
            }
            Entry::Occupied(_) => false,
        });
        let lifetime = self.kill_wait().saturating_mul(2);
        self.marks.retain(|_, chosen| now - *chosen <= lifetime);
        // A kill can have no effect, and its container is then chosen again. A reservation's delay runs out by itself.
        let has_reservations = ledger.queue(QueueId::ROOT).total.reserved != Resource::ZERO;
        if !self.marks.is_empty()
            || !candidates.is_empty()
            || self.policy_config.priority_delay.is_some() && has_reservations
        {
            self.timer.arm(ledger);
        }
        candidates
    }
}

impl CapacityScheduler {
    /// One round. Returns whether it changed anything that offers depend on.
    pub(super) fn preempt(&mut self, ledger: &mut Ledger) -> bool {
        let Some(PreemptionPolicy { policy_config, .. }) = self.preemption else { return false };
        let budget = multiply(ledger.cluster_total(), policy_config.round_limit);
        let mut candidates = Candidates::new(self.config.calculator, ledger, budget);
        let mut activated_by_sort = Vec::new();
        let mut changed = self.register_removed_users();
        let is_complete = self.select(ledger, &policy_config, &mut candidates, &mut activated_by_sort);
        for app in activated_by_sort {
            changed = true;
            ledger.activate(app);
            self.mark_dirty(ledger, self.apps[app].queue);
        }
        if policy_config.only_observes {
            return changed;
        }
        changed |= !candidates.nodes_to_unreserve.is_empty();
        for node in std::mem::take(&mut candidates.nodes_to_unreserve) {
            self.cancel_reservation(ledger, node);
        }
        let chosen = if is_complete { candidates.into_list() } else { Vec::new() };
        let preemption = self.preemption.as_mut().expect("preemption is on");
        for (candidate, _) in preemption.mark(ledger, chosen) {
            changed = true;
            self.kill(ledger, candidate);
        }
        changed
    }

    /// To Hadoop, a reservation is whatever its application has reserved on that node for that key by now.
    fn kill(&mut self, ledger: &mut Ledger, Candidate { id, node, key, is_reservation, size, .. }: Candidate) {
        if self.config.preempts_lazily {
            self.killable.add(ledger, node, id, size);
            self.skip_cache.invalidate_all();
            self.mark_dirty(ledger, QueueId::ROOT);
            self.update_open_node(ledger, node);
        } else if !is_reservation {
            ledger.preempt(id);
        } else if ledger
            .node(node)
            .reservation
            .as_ref()
            .is_some_and(|held| (held.id.app(), held.key) == (id.app(), key))
        {
            self.cancel_reservation(ledger, node);
        }
    }

    /// A round registers again the removed users who still have active applications. Returns whether there were any.
    fn register_removed_users(&mut self) -> bool {
        let mut has_registered = false;
        for (id, leaf) in (0..).map(QueueId).zip(&mut self.leaves).filter(|(_, leaf)| leaf.has_removed_users) {
            self.skip_cache.invalidate(id);
            for user in leaf.offer_lists[Partition::DEFAULT.index()].iter().map(|rank| self.apps[rank.app].user) {
                has_registered |= !leaf.users[user].is_registered;
                leaf.users.register(user);
            }
        }
        if has_registered {
            self.exhausted_partitions.clear();
        }
        has_registered
    }
}

/// The container's queue, unless its application has ended. Hadoop goes by the queue's short name, so it does not find
/// one whose name another queue has too.
fn named_queue(tree: &QueueTree, ledger: &Ledger, container: ContainerId) -> Option<QueueId> {
    let queue = ledger.apps().get(container.app())?.queue;
    (!tree.is_ambiguous(ledger.queue(queue).name())).then_some(queue)
}
