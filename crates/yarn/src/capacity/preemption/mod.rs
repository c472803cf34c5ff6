//! Preemption between queues. Each round works out what every queue should hold ([`ideal`]), chooses containers from
//! those that hold more ([`victims`]), and kills the ones that it had already chosen long enough ago.

mod ideal;
mod victims;

use std::collections::hash_map::Entry;

use ideal::{Claim, Sharing};
use rustc_hash::FxHashMap;
use victims::{Selection, Victim};
use yarnsim_model::{AppId, ConfError, ContainerId, Millis, Partition, Resource, Settings, Time};

use super::config::class_name;
use super::{CapacityScheduler, LeafContext, PartitionMode, PeriodicTimer, keys, reserved_by, used};
use crate::Ledger;
use crate::calculator::{multiply, surplus};
use crate::ledger::QueueId;

pub(super) struct Preemption {
    pub alarm: PeriodicTimer,
    rules: Rules,
    /// When each container was first chosen.
    marks: FxHashMap<ContainerId, Time>,
}

#[derive(Clone, Copy)]
struct Rules {
    round_limit: f32,
    dead_zone: f64,
    excess_taken: f64,
    only_observes: bool,
    is_conservative: bool,
    /// The first pass restores guarantees; the second evens out the rest.
    restore: Pass,
    balance: Option<Pass>,
}

#[derive(Clone, Copy)]
struct Pass {
    counts_reserved: bool,
    balances: bool,
    kill_wait: Millis,
}

impl Preemption {
    pub fn read(settings: &Settings) -> Result<Option<Preemption>, ConfError> {
        let policies: Vec<String> = settings.get(&keys::MONITOR_POLICIES)?;
        let is_listed = policies.iter().any(|class| class_name(class) == keys::MONITOR_POLICIES.default);
        if !(settings.get(&keys::MONITORS)? && is_listed) {
            return Ok(None);
        }
        let kill_wait: Millis = settings.get(&keys::KILL_WAIT)?;
        let restore = Pass { counts_reserved: settings.get(&keys::COUNT_RESERVED)?, balances: false, kill_wait };
        let own_wait = settings.get::<i64>(&keys::BALANCE_KILL_WAIT)?.try_into().ok().filter(|&wait| wait > 0);
        let balance = Pass { counts_reserved: false, balances: true, kill_wait: own_wait.unwrap_or(kill_wait) };
        let rules = Rules {
            round_limit: settings.get(&keys::ROUND_LIMIT)?,
            dead_zone: settings.get(&keys::DEAD_ZONE)?,
            excess_taken: settings.get(&keys::EXCESS_TAKEN)?,
            only_observes: settings.get(&keys::OBSERVE_ONLY)?,
            is_conservative: settings.get(&keys::CONSERVATIVE)?,
            restore,
            balance: settings.get::<bool>(&keys::BALANCE)?.then_some(balance),
        };
        let alarm = PeriodicTimer::every(settings.get_within(&keys::PREEMPTION_INTERVAL, 1..=i64::MAX as u64)?);
        Ok(Some(Preemption { alarm, rules, marks: FxHashMap::default() }))
    }

    pub fn kill_wait(&self) -> Millis {
        self.rules.restore.kill_wait
    }

    /// Warns of the victims that are new, and returns those whose time is up.
    fn mark(&mut self, ledger: &mut Ledger, mut victims: Vec<Victim>) -> Vec<Victim> {
        let now = ledger.now();
        victims.retain(|victim| match self.marks.entry(victim.id) {
            Entry::Vacant(mark) => {
                mark.insert(now);
                ledger.warn(victim.id);
                false
            }
            Entry::Occupied(mark) if *mark.get() + victim.kill_wait <= now => {
                mark.remove();
                true
            }
            Entry::Occupied(_) => false,
        });
        let lifetime = self.kill_wait().saturating_mul(2);
        self.marks.retain(|_, chosen| now - *chosen <= lifetime);
        // A kill can come to nothing, and its victim is then chosen again.
        if !self.marks.is_empty() || !victims.is_empty() {
            self.alarm.wake(now);
        }
        victims
    }
}

impl CapacityScheduler {
    /// One round. Returns whether it changed anything that offers depend on.
    pub(super) fn preempt(&mut self, ledger: &mut Ledger) -> bool {
        let Some(Preemption { rules, .. }) = self.preemption else { return false };
        let mut selection = Selection::new(&self.config, rules, ledger);
        let mut slipped_in = Vec::new();
        let mut changed = self.recall_users();
        let is_complete = self.select(ledger, &rules, &mut selection, &mut slipped_in);
        for app in slipped_in {
            changed = true;
            ledger.activate(app);
            self.mark_dirty(ledger, self.apps[app].queue);
        }
        if rules.only_observes {
            return changed;
        }
        changed |= !selection.dropped.is_empty();
        for node in std::mem::take(&mut selection.dropped) {
            self.cancel_reservation(ledger, node);
        }
        let victims = if is_complete { selection.into_victims() } else { Vec::new() };
        let preemption = self.preemption.as_mut().expect("preemption is on");
        for victim in preemption.mark(ledger, victims) {
            changed = true;
            self.evict(ledger, victim);
        }
        changed
    }

    /// To Hadoop, a reservation is whatever its application has reserved on that node for that key by now.
    fn evict(&mut self, ledger: &mut Ledger, Victim { id, node, key, is_reservation, .. }: Victim) {
        if !is_reservation {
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

    /// A round enrols again the forgotten users who still have active applications. Returns whether there were any.
    fn recall_users(&mut self) -> bool {
        let mut has_recalled = false;
        for (id, leaf) in (0..).map(QueueId).zip(&mut self.leaves).filter(|(_, leaf)| leaf.has_orphans) {
            self.visits.wake(id);
            for user in leaf.listed[Partition::DEFAULT.index()].iter().map(|rank| self.apps[rank.app].user) {
                has_recalled |= !leaf.users[user].is_enrolled;
                leaf.users.enrol(user);
            }
        }
        if has_recalled {
            self.exhausted_partitions.clear();
        }
        has_recalled
    }

    /// Returns false if Hadoop's round would have failed halfway.
    fn select(
        &mut self,
        ledger: &Ledger,
        rules: &Rules,
        selection: &mut Selection,
        slipped_in: &mut Vec<AppId>,
    ) -> bool {
        let mut leaves = Vec::new();
        self.leaves_under(ledger, QueueId::ROOT, &mut leaves);
        let cluster = self.config.calculator.scale(ledger.cluster_total());
        let mut is_needed = false;
        for &id in &leaves {
            let leaf = &mut self.leaves[id.index()];
            if !leaf.active.is_empty() {
                let terms = LeafContext::new(&self.config, &self.tree, &self.visits, ledger, id);
                ledger
                    .partitions()
                    .for_each(|partition| _ = leaf.users.read_limit(&terms, PartitionMode::own(partition)));
                is_needed |= ledger
                    .partitions()
                    .any(|partition| Claim::new(&self.tree, ledger, id, partition).is_over(cluster, rules));
            }
        }
        let claims = |partition| self.claims(ledger, partition);
        let mut claims: Vec<Vec<Claim>> = ledger.partitions().filter(|_| is_needed).map(claims).collect();
        leaves.retain(|&id| self.tree[id].config.is_preemptable);
        for pass in std::iter::once(rules.restore).chain(rules.balance) {
            for (partition, claims) in ledger.partitions().zip(&mut claims) {
                let (tree, calculator, total) = (&self.tree, self.config.calculator, ledger.partition_total(partition));
                Sharing { tree, ledger, calculator, pass, budget: selection.budget, claims }.run(total);
            }
            // Hadoop looks up the queues of the first pass's victims by their short names.
            let queue_of = |victim: &Victim| ledger.queue(ledger.app(victim.id.app()).queue);
            if selection.victims().any(|victim| self.tree.is_ambiguous(queue_of(victim).name())) {
                return false;
            }
            selection.begin(pass);
            for &id in &leaves {
                // Hadoop mistakes a managed parent without children for a leaf, and stumbles over it.
                let Some(leaf_rules) = self.tree[id].config.leaf else { return false };
                let leaf = &mut self.leaves[id.index()];
                leaf.sort(leaf_rules.ordering, ledger, &mut self.apps, slipped_in);
                let claims = claims.iter().map(|claims| &claims[id.index()]);
                if is_needed && !selection.choose_from(ledger, id, &self.tree[id], leaf, claims) {
                    return false;
                }
            }
        }
        true
    }

    /// In the order of the tree.
    fn leaves_under(&self, ledger: &Ledger, id: QueueId, leaves: &mut Vec<QueueId>) {
        let children = &ledger.queue(id).children;
        if children.is_empty() && self.tree[id].config.parent.is_none_or(|parent| parent.is_managed) {
            leaves.push(id);
        }
        children.iter().for_each(|&child| self.leaves_under(ledger, child, leaves));
    }

    /// Every queue's claim on the partition, by [`QueueId`].
    fn claims(&mut self, ledger: &Ledger, partition: Partition) -> Vec<Claim> {
        let mut claims: Vec<Claim> =
            self.tree.iter().map(|(id, _)| Claim::new(&self.tree, ledger, id, partition)).collect();
        for id in (1..claims.len() as u32).map(QueueId) {
            if !self.leaves[id.index()].listed[partition.index()].is_empty() {
                let [pending, unreserved] = self.servable_demand(ledger, id, partition);
                for claim in ledger.path_to_root(id).map(|queue| queue.index()) {
                    claims[claim].pending += pending;
                    claims[claim].unreserved += unreserved;
                }
            }
        }
        claims
    }

    /// What the leaf's users ask for and their limits allow: all of it, and the part that has no reservation.
    fn servable_demand(&mut self, ledger: &Ledger, id: QueueId, partition: Partition) -> [Resource; 2] {
        let (leaf, terms) =
            (&mut self.leaves[id.index()], LeafContext::new(&self.config, &self.tree, &self.visits, ledger, id));
        let limit = leaf.users.read_limit(&terms, PartitionMode::own(partition));
        let mut by_user = FxHashMap::<_, [Resource; 2]>::default();
        for rank in leaf.listed[partition.index()].iter() {
            let asks = ledger.app(rank.app).asks.wanted().filter(|asks| asks.partition == partition);
            let pending: Resource = asks.map(|asks| asks.size() * asks.count().into()).sum();
            let [all, unreserved] = by_user.entry(self.apps[rank.app].user).or_default();
            *all += pending;
            *unreserved += surplus(pending, reserved_by(ledger, rank.app, partition));
        }
        let mut servable = [Resource::ZERO; 2];
        for (slot, demand) in by_user {
            let held = leaf.users[slot].holdings[partition.index()].used;
            let room = surplus(leaf.users.weighted(&terms, slot, limit), held);
            servable = [0, 1].map(|kind| servable[kind] + demand[kind].min_each(room));
        }
        servable
    }
}

impl Claim {
    fn new(tree: &super::Tree, ledger: &Ledger, id: QueueId, partition: Partition) -> Claim {
        let (share, total) = (tree[id].share(partition), ledger.partition_total(partition));
        let maximum_fraction = if ledger.labels()[partition.index()].exclusive { share.maximum_fraction } else { 1.0 };
        Claim {
            used: used(ledger, id, partition),
            guarantee: super::tree::or_else(share.guarantee, multiply(total, share.fraction)),
            maximum: super::tree::or_else(share.maximum, multiply(total, maximum_fraction)),
            fraction: share.fraction,
            ..Claim::default()
        }
    }
}
