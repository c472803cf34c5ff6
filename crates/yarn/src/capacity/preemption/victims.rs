//! Chooses the containers that a leaf should give back.

use std::cmp::Reverse;

use rustc_hash::{FxHashMap, FxHashSet};
use yarnsim_model::{AppId, ContainerId, Millis, NodeId, Partition, Resource, SchedulerRequestKey};

use super::ideal::Claim;
use super::{Pass, Rules};
use crate::Ledger;
use crate::calculator::{Calculator, Scale, multiply};
use crate::capacity::config::Config;
use crate::capacity::leaf::Leaf;
use crate::capacity::tree::Queue;
use crate::ledger::QueueId;

/// A container or a reservation.
#[derive(Clone, Copy)]
pub(super) struct Victim {
    pub id: ContainerId,
    pub node: NodeId,
    pub kill_wait: Millis,
    pub key: SchedulerRequestKey,
    /// Whether Hadoop takes it for a reservation.
    pub is_reservation: bool,
    was_reserved: bool,
    size: Resource,
    asked_partition: Partition,
    is_master: bool,
}

/// The choices of one round.
pub(super) struct Selection {
    calculator: Calculator,
    cluster: Scale,
    rules: Rules,
    pass: Pass,
    /// The most that the round may still choose.
    pub budget: Resource,
    /// What the leaf at hand has yet to give back, by partition.
    owed: Vec<Option<Resource>>,
    /// For each pass, in the order in which they were chosen.
    victims: Vec<Vec<Victim>>,
    chosen: FxHashSet<ContainerId>,
    /// The nodes whose reservations go at once.
    pub dropped: Vec<NodeId>,
}

impl Selection {
    pub fn new(config: &Config, rules: Rules, ledger: &Ledger) -> Selection {
        let (owed, victims, chosen, dropped) = Default::default();
        let (calculator, budget) = (config.calculator, multiply(ledger.cluster_total(), rules.round_limit));
        let (cluster, pass) = (calculator.scale(ledger.cluster_total()), rules.restore);
        Selection { calculator, cluster, rules, pass, budget, owed, victims, chosen, dropped }
    }

    pub fn begin(&mut self, pass: Pass) {
        self.pass = pass;
        self.victims.iter_mut().for_each(|victims| group_by_application(victims));
        self.victims.push(Vec::new());
    }

    pub fn victims(&self) -> impl Iterator<Item = &Victim> {
        self.victims.iter().flatten()
    }

    /// In the order in which Hadoop acts on them.
    pub fn into_victims(mut self) -> Vec<Victim> {
        self.victims.iter_mut().for_each(|victims| group_by_application(victims));
        self.victims.concat()
    }

    /// Takes borrowed nodes back first, then goes through the applications, the last in line first. Returns false if
    /// Hadoop's round would fail here.
    pub fn choose_from<'a>(
        &mut self,
        ledger: &Ledger,
        id: QueueId,
        queue: &Queue,
        leaf: &Leaf,
        claims: impl Iterator<Item = &'a Claim>,
    ) -> bool {
        self.owed = ledger
            .partitions()
            .zip(claims)
            .map(|(partition, claim)| self.target(ledger, id, partition, claim))
            .collect();
        if self.is_paid() {
            return true;
        }
        let apps: Vec<AppId> =
            leaf.active.iter().rev().map(|rank| rank.app).filter(|&app| ledger.apps().get(app).is_some()).collect();
        let is_complete = self.reclaim_borrowed(ledger, &apps);
        if is_complete {
            self.choose_by_application(ledger, queue, &apps);
        }
        is_complete
    }

    /// Hadoop's round fails if this settles one label's debt while that of a later label is open.
    fn reclaim_borrowed(&mut self, ledger: &Ledger, apps: &[AppId]) -> bool {
        let mut owing: Vec<Partition> =
            ledger.partitions().filter(|label| self.owed[label.index()].is_some()).collect();
        owing.sort_unstable_by_key(|partition| &ledger.labels()[partition.index()].name);
        for &partition in owing.iter().filter(|partition| !ledger.labels()[partition.index()].exclusive) {
            let held = apps
                .iter()
                .flat_map(|&app| self.reservations(ledger, app).into_iter().chain(self.containers(ledger, app)));
            let is_borrowed = |victim: &Victim| {
                victim.asked_partition == Partition::DEFAULT && ledger.node(victim.node).partition == partition
            };
            let mut borrowed: Vec<Victim> = held.filter(is_borrowed).collect();
            borrowed.sort_unstable_by_key(|victim| Reverse(victim.id));
            for victim in borrowed {
                // Hadoop's list of what is borrowed keeps a reservation in place of the container that it became.
                self.choose(ledger, &Victim { is_reservation: victim.was_reserved, ..victim });
            }
            if self.owed[partition.index()].is_none() && owing.last() != Some(&partition) {
                return false;
            }
        }
        true
    }

    /// Each application in turn loses its reservations and its newest containers. Masters go last, and only while they
    /// hold more than their share.
    fn choose_by_application(&mut self, ledger: &Ledger, queue: &Queue, apps: &[AppId]) {
        let mut masters = Vec::new();
        for &app in apps {
            if self.is_paid() {
                return;
            }
            for reservation in self.reservations(ledger, app) {
                if !self.is_paid() && !self.chosen.contains(&reservation.id) {
                    self.choose(ledger, &reservation);
                    self.dropped.extend(Some(reservation.node).filter(|node| !self.dropped.contains(node)));
                }
            }
            for container in self.containers(ledger, app) {
                match container.is_master {
                    true if !self.chosen.contains(&container.id) => masters.push(container),
                    _ => _ = self.choose(ledger, &container),
                }
            }
        }
        let share = queue.config.quota(Partition::DEFAULT).master_share;
        let allowed = multiply(queue.share(Partition::DEFAULT).guarantee, share);
        let mut held: Resource = masters.iter().map(|master| master.size).sum();
        for master in &masters {
            if self.cluster.less(allowed, held) && self.choose(ledger, master) {
                held -= master.size;
            }
        }
    }

    /// What the leaf should give back of the partition, less what an earlier pass chose.
    fn target(&self, ledger: &Ledger, id: QueueId, partition: Partition, claim: &Claim) -> Option<Resource> {
        if !claim.is_over(self.cluster, &self.rules) || !self.cluster.is_positive(claim.excess) {
            return None;
        }
        let mut target = match self.pass.counts_reserved {
            true => claim.excess,
            false => self.calculator.multiply_and_round_up(claim.excess, self.rules.excess_taken, Resource::new(1, 1)),
        };
        let scale = self.calculator.scale(ledger.partition_total(partition));
        for victim in self.victims[..self.victims.len() - 1].iter().flatten() {
            let is_own = ledger.app(victim.id.app()).queue == id && ledger.node(victim.node).partition == partition;
            if is_own && scale.less(victim.size, target) {
                target = scale.max(target - victim.size, Resource::ZERO);
            }
        }
        self.cluster.is_positive(target).then_some(target)
    }

    fn is_paid(&self) -> bool {
        self.owed.iter().all(Option::is_none)
    }

    /// Chooses the victim if that helps and the round can afford it.
    fn choose(&mut self, ledger: &Ledger, victim: &Victim) -> bool {
        let slot = &mut self.owed[ledger.node(victim.node).partition.index()];
        let Some(owed) = slot.as_mut().filter(|_| !self.chosen.contains(&victim.id)) else { return false };
        // A resource that is not owed must not tip the comparisons below.
        *owed = owed.map(|amount| if amount == 0 { -1 } else { amount });
        let left = *owed - victim.size;
        let helps = match self.rules.is_conservative {
            true => self.calculator.fits(Resource::new(1, 1), *owed),
            false => self.cluster.less(left.max_each(Resource::ZERO), owed.max_each(Resource::ZERO)),
        };
        if !helps || !self.calculator.fits(victim.size, self.budget) {
            return false;
        }
        *slot = self.cluster.is_positive(left).then_some(left);
        self.budget -= victim.size;
        self.chosen.insert(victim.id);
        self.victims.last_mut().expect("a pass has begun").push(*victim);
        true
    }

    fn reservations(&self, ledger: &Ledger, app: AppId) -> Vec<Victim> {
        let victim = |&node: &NodeId| {
            let held = ledger.node(node).reservation.as_deref()?;
            Some(Victim {
                id: held.id,
                node,
                kill_wait: self.pass.kill_wait,
                key: held.key,
                is_reservation: true,
                was_reserved: true,
                size: held.size,
                asked_partition: held.asked_partition,
                is_master: false,
            })
        };
        ledger.app(app).reservations.iter().filter_map(victim).collect()
    }

    /// The last key first, and in each the newest first.
    fn containers(&self, ledger: &Ledger, app: AppId) -> Vec<Victim> {
        let victim = |(id, node)| {
            let held = ledger.container(node, id)?;
            Some(Victim {
                id,
                node,
                kill_wait: self.pass.kill_wait,
                key: held.key,
                is_reservation: false,
                was_reserved: held.was_reserved,
                size: held.size,
                asked_partition: held.asked_partition(),
                is_master: held.is_master,
            })
        };
        let mut victims: Vec<Victim> = ledger.app(app).containers().rev().filter_map(victim).collect();
        victims.sort_by_key(|victim| Reverse(victim.key));
        victims
    }
}

/// Brings each application's victims together at the place of its first.
fn group_by_application(victims: &mut [Victim]) {
    let mut places = FxHashMap::default();
    for (place, victim) in victims.iter().enumerate() {
        places.entry(victim.id.app()).or_insert(place);
    }
    victims.sort_by_key(|victim| places[&victim.id.app()]);
}
