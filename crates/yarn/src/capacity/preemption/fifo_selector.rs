//! Hadoop's `FifoCandidatesSelector`: chooses the containers that a leaf should give back.

use std::cmp::Reverse;

use rustc_hash::{FxHashMap, FxHashSet};
use yarnsim_model::{AppId, ContainerId, Millis, NodeId, Partition, Resource, SchedulerRequestKey};

use super::ideal_allocation::TempQueue;
use super::{PreemptionConfig, SelectionPass};
use crate::Ledger;
use crate::calculator::{Calculator, Scale, multiply};
use crate::capacity::config::CapacityConfig;
use crate::capacity::leaf_queue::LeafQueue;
use crate::capacity::queue_tree::CsQueue;
use crate::ledger::QueueId;

/// A container or a reservation.
#[derive(Clone, Copy)]
pub(super) struct Candidate {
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
pub(super) struct CandidatesSelector {
    calculator: Calculator,
    cluster: Scale,
    policy_config: PreemptionConfig,
    pass: SelectionPass,
    /// The most that the round may still choose.
    pub budget: Resource,
    /// What the leaf at hand has yet to give back, by partition.
    to_obtain: Vec<Option<Resource>>,
    /// For each pass, in the order in which they were chosen.
    candidates: Vec<Vec<Candidate>>,
    chosen: FxHashSet<ContainerId>,
    /// The nodes whose reservations go at once.
    pub nodes_to_unreserve: Vec<NodeId>,
}

impl CandidatesSelector {
    pub fn new(config: &CapacityConfig, policy_config: PreemptionConfig, ledger: &Ledger) -> CandidatesSelector {
        let total = ledger.cluster_total();
        CandidatesSelector {
            calculator: config.calculator,
            cluster: config.calculator.scale(total),
            policy_config,
            pass: policy_config.restore,
            budget: multiply(total, policy_config.round_limit),
            to_obtain: Vec::new(),
            candidates: Vec::new(),
            chosen: FxHashSet::default(),
            nodes_to_unreserve: Vec::new(),
        }
    }

    pub fn begin(&mut self, pass: SelectionPass) {
        self.pass = pass;
        self.candidates.iter_mut().for_each(|candidates| group_by_application(candidates));
        self.candidates.push(Vec::new());
    }

    pub fn candidates(&self) -> impl Iterator<Item = &Candidate> {
        self.candidates.iter().flatten()
    }

    /// In the order in which Hadoop acts on them.
    pub fn into_candidates(mut self) -> Vec<Candidate> {
        self.candidates.iter_mut().for_each(|candidates| group_by_application(candidates));
        self.candidates.concat()
    }

    /// Takes borrowed nodes back first, then goes through the applications, the last in line first. Returns false if
    /// Hadoop's round would fail here.
    pub fn choose_from<'a>(
        &mut self,
        ledger: &Ledger,
        id: QueueId,
        queue: &CsQueue,
        leaf: &LeafQueue,
        temp_queues: impl Iterator<Item = &'a TempQueue>,
    ) -> bool {
        self.to_obtain = ledger
            .partitions()
            .zip(temp_queues)
            .map(|(partition, temp_queue)| self.target(ledger, id, partition, temp_queue))
            .collect();
        if self.has_enough() {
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

    /// Returns false where Hadoop's round fails: when this obtains enough of one label while more is needed of a later
    /// one.
    fn reclaim_borrowed(&mut self, ledger: &Ledger, apps: &[AppId]) -> bool {
        let mut partitions: Vec<Partition> =
            ledger.partitions().filter(|label| self.to_obtain[label.index()].is_some()).collect();
        partitions.sort_unstable_by_key(|partition| &ledger.labels()[partition.index()].name);
        for &partition in partitions.iter().filter(|partition| !ledger.labels()[partition.index()].exclusive) {
            let held = apps
                .iter()
                .flat_map(|&app| self.reservations(ledger, app).into_iter().chain(self.containers(ledger, app)));
            let is_borrowed = |candidate: &Candidate| {
                candidate.asked_partition == Partition::DEFAULT && ledger.node(candidate.node).partition == partition
            };
            let mut borrowed: Vec<Candidate> = held.filter(is_borrowed).collect();
            borrowed.sort_unstable_by_key(|candidate| Reverse(candidate.id));
            for candidate in borrowed {
                // Hadoop's list of what is borrowed keeps a reservation in place of the container that it became.
                self.choose(ledger, &Candidate { is_reservation: candidate.was_reserved, ..candidate });
            }
            if self.to_obtain[partition.index()].is_none() && partitions.last() != Some(&partition) {
                return false;
            }
        }
        true
    }

    /// Each application in turn loses its reservations and its newest containers. Masters go last, and only while they
    /// hold more than their share.
    fn choose_by_application(&mut self, ledger: &Ledger, queue: &CsQueue, apps: &[AppId]) {
        let mut masters = Vec::new();
        for &app in apps {
            if self.has_enough() {
                return;
            }
            for reservation in self.reservations(ledger, app) {
                if !self.has_enough() && !self.chosen.contains(&reservation.id) {
                    self.choose(ledger, &reservation);
                    if !self.nodes_to_unreserve.contains(&reservation.node) {
                        self.nodes_to_unreserve.push(reservation.node);
                    }
                }
            }
            for container in self.containers(ledger, app) {
                if container.is_master && !self.chosen.contains(&container.id) {
                    masters.push(container);
                } else {
                    self.choose(ledger, &container);
                }
            }
        }
        let share = queue.config.quota(Partition::DEFAULT).am_share;
        let allowed = multiply(queue.share(Partition::DEFAULT).guarantee, share);
        let mut held: Resource = masters.iter().map(|master| master.size).sum();
        for master in &masters {
            let is_chosen = self.cluster.less(allowed, held) && self.choose(ledger, master);
            if is_chosen {
                held -= master.size;
            }
        }
    }

    /// What the leaf should give back of the partition, less what an earlier pass chose.
    fn target(&self, ledger: &Ledger, id: QueueId, partition: Partition, temp_queue: &TempQueue) -> Option<Resource> {
        if !temp_queue.is_over(self.cluster, &self.policy_config)
            || !self.cluster.is_positive(temp_queue.to_be_preempted)
        {
            return None;
        }
        let mut target = match self.pass.counts_reserved {
            true => temp_queue.to_be_preempted,
            false => self.calculator.multiply_and_round_up(
                temp_queue.to_be_preempted,
                self.policy_config.natural_termination_factor,
                Resource::uniform(1),
            ),
        };
        let scale = self.calculator.scale(ledger.partition_total(partition));
        for candidate in self.candidates[..self.candidates.len() - 1].iter().flatten() {
            let is_own =
                ledger.app(candidate.id.app()).queue == id && ledger.node(candidate.node).partition == partition;
            if is_own && scale.less(candidate.size, target) {
                target = scale.max(target - candidate.size, Resource::ZERO);
            }
        }
        self.cluster.is_positive(target).then_some(target)
    }

    fn has_enough(&self) -> bool {
        self.to_obtain.iter().all(Option::is_none)
    }

    /// Chooses the candidate if that helps and the round can afford it.
    fn choose(&mut self, ledger: &Ledger, candidate: &Candidate) -> bool {
        let remaining = &mut self.to_obtain[ledger.node(candidate.node).partition.index()];
        let Some(to_obtain) = remaining.as_mut().filter(|_| !self.chosen.contains(&candidate.id)) else { return false };
        // A resource of which nothing is needed must not decide the comparisons below.
        *to_obtain = to_obtain.map(|amount| if amount == 0 { -1 } else { amount });
        let left = *to_obtain - candidate.size;
        let helps = match self.policy_config.is_conservative {
            true => self.calculator.fits(Resource::uniform(1), *to_obtain),
            false => self.cluster.less(left.max_each(Resource::ZERO), to_obtain.max_each(Resource::ZERO)),
        };
        if !helps || !self.calculator.fits(candidate.size, self.budget) {
            return false;
        }
        *remaining = self.cluster.is_positive(left).then_some(left);
        self.budget -= candidate.size;
        self.chosen.insert(candidate.id);
        self.candidates.last_mut().expect("a pass has begun").push(*candidate);
        true
    }

    fn reservations(&self, ledger: &Ledger, app: AppId) -> Vec<Candidate> {
        let candidate = |&node: &NodeId| {
            let held = ledger.node(node).reservation.as_deref()?;
            Some(Candidate {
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
        ledger.app(app).reservations.iter().filter_map(candidate).collect()
    }

    /// The last key first, and in each the newest first.
    fn containers(&self, ledger: &Ledger, app: AppId) -> Vec<Candidate> {
        let candidate = |(id, node)| {
            let held = ledger.container(node, id)?;
            Some(Candidate {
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
        let mut candidates: Vec<Candidate> = ledger.app(app).containers().rev().filter_map(candidate).collect();
        candidates.sort_by_key(|candidate| Reverse(candidate.key));
        candidates
    }
}

/// Brings each application's candidates together at the place of its first.
fn group_by_application(candidates: &mut [Candidate]) {
    let mut places = FxHashMap::default();
    for (place, candidate) in candidates.iter().enumerate() {
        places.entry(candidate.id.app()).or_insert(place);
    }
    candidates.sort_by_key(|candidate| places[&candidate.id.app()]);
}
