//! The containers that one round has chosen so far, and what it may still take. Hadoop's `PreemptionCandidatesSelector`
//! and `CapacitySchedulerPreemptionUtils`.

use std::cmp::Reverse;

use rustc_hash::{FxHashMap, FxHashSet};
use yarnsim_model::{AppId, ContainerId, Millis, NodeId, Partition, Resource, SchedulerRequestKey};

use super::SelectionPass;
use crate::calculator::{Calculator, Scale};
use crate::ledger::{Ledger, QueueId, RmContainer};

/// A container or a reservation.
#[derive(Clone, Copy)]
pub(super) struct Candidate {
    pub id: ContainerId,
    pub node: NodeId,
    pub key: SchedulerRequestKey,
    /// Whether Hadoop takes it for a reservation.
    pub is_reservation: bool,
    pub was_reserved: bool,
    pub size: Resource,
    pub asked_partition: Partition,
    pub is_master: bool,
}

impl Candidate {
    pub fn new(node: NodeId, held: &RmContainer) -> Candidate {
        let &RmContainer { id, key, was_reserved, size, is_master, .. } = held;
        let asked_partition = held.asked_partition();
        Candidate { id, node, key, is_reservation: false, was_reserved, size, asked_partition, is_master }
    }

    /// The application's containers: the last key first, and in each the newest first.
    pub fn containers(ledger: &Ledger, app: AppId) -> Vec<Candidate> {
        let candidate = |(id, node)| Some(Candidate::new(node, ledger.container(node, id)?));
        let mut candidates: Vec<Candidate> = ledger.app(app).containers().rev().filter_map(candidate).collect();
        candidates.sort_by_key(|candidate| Reverse(candidate.key));
        candidates
    }

    pub fn reservations(ledger: &Ledger, app: AppId) -> Vec<Candidate> {
        let candidate = |&node: &NodeId| {
            let held = ledger.node(node).reservation.as_deref()?;
            Some(Candidate {
                id: held.id,
                node,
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

    /// Whether it counts against this leaf's part of the partition.
    pub fn is_in(&self, ledger: &Ledger, leaf: QueueId, partition: Partition) -> bool {
        ledger.app(self.id.app()).queue == leaf && ledger.node(self.node).partition == partition
    }
}

pub(super) struct Candidates {
    pub calculator: Calculator,
    pub cluster: Scale,
    /// The most that the round may still choose.
    pub budget: Resource,
    /// What the leaf at hand has yet to give back, by partition.
    pub to_obtain: Vec<Option<Resource>>,
    /// Each pass, and its candidates in the order in which they were chosen.
    passes: Vec<(SelectionPass, Vec<Candidate>)>,
    chosen: FxHashSet<ContainerId>,
    /// The nodes whose reservations go at once.
    pub nodes_to_unreserve: Vec<NodeId>,
}

impl Candidates {
    pub fn new(calculator: Calculator, ledger: &Ledger, budget: Resource) -> Candidates {
        Candidates {
            calculator,
            cluster: calculator.scale(ledger.cluster_total()),
            budget,
            to_obtain: Vec::new(),
            passes: Vec::new(),
            chosen: FxHashSet::default(),
            nodes_to_unreserve: Vec::new(),
        }
    }

    pub fn begin(&mut self, pass: SelectionPass) {
        self.passes.iter_mut().for_each(|(_, candidates)| group_by_application(candidates));
        self.passes.push((pass, Vec::new()));
    }

    /// Those of the passes before the present one.
    pub fn earlier(&self) -> impl Iterator<Item = &Candidate> {
        self.passes[..self.passes.len() - 1].iter().flat_map(|(_, candidates)| candidates)
    }

    /// In the order in which Hadoop acts on them, each with the time from its first choice until it is killed.
    pub fn into_list(self) -> Vec<(Candidate, Millis)> {
        let with_wait = |(pass, mut candidates): (SelectionPass, Vec<Candidate>)| {
            group_by_application(&mut candidates);
            candidates.into_iter().map(move |candidate| (candidate, pass.kill_wait))
        };
        self.passes.into_iter().flat_map(with_wait).collect()
    }

    pub fn contains(&self, id: ContainerId) -> bool {
        self.chosen.contains(&id)
    }

    /// The budget is left for the caller to charge.
    pub fn add(&mut self, candidate: Candidate) {
        self.chosen.insert(candidate.id);
        self.passes.last_mut().expect("a pass has begun").1.push(candidate);
    }

    pub fn has_enough(&self) -> bool {
        self.to_obtain.iter().all(Option::is_none)
    }

    /// Chooses the candidate if that helps towards [`Candidates::to_obtain`] and the round can afford it.
    pub fn choose(&mut self, ledger: &Ledger, candidate: &Candidate) -> bool {
        let remaining = &mut self.to_obtain[ledger.node(candidate.node).partition.index()];
        let Some(to_obtain) = remaining.as_mut().filter(|_| !self.chosen.contains(&candidate.id)) else { return false };
        // A resource of which nothing is needed must not decide the comparisons below.
        *to_obtain = to_obtain.map(|amount| if amount == 0 { -1 } else { amount });
        let left = *to_obtain - candidate.size;
        let helps = match self.passes.last().is_some_and(|(pass, _)| pass.is_conservative) {
            true => self.calculator.fits(ledger.resource_types().one_of_each(), *to_obtain),
            false => self.cluster.less(left.max_each(Resource::ZERO), to_obtain.max_each(Resource::ZERO)),
        };
        if !helps || !self.calculator.fits(candidate.size, self.budget) {
            return false;
        }
        *remaining = self.cluster.is_positive(left).then_some(left);
        self.budget -= candidate.size;
        self.add(*candidate);
        true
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
