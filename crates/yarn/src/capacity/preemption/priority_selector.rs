//! Hadoop's `QueuePriorityContainerCandidateSelector`: a queue below its guarantee clears a node that it has long
//! reserved of containers from queues with a lower priority.

use std::cmp::Ordering;

use rustc_hash::FxHashMap;
use yarnsim_model::{Millis, NodeId, Partition, Resource, Time};

use super::candidates::{Candidate, Candidates};
use super::ideal_allocation::TempQueue;
use super::named_queue;
use crate::capacity::queue_tree::QueueTree;
use crate::java_sort::java_sort;
use crate::ledger::{Ledger, QueueId, RmContainer};

pub(super) struct QueuePrioritySelector<'a> {
    pub tree: &'a QueueTree,
    pub ledger: &'a Ledger,
    /// How long a reservation must have waited.
    pub delay: Millis,
}

/// The queue of a container or a reservation, if Hadoop can tell it, and when that was made.
type Origin = (Option<QueueId>, Time);

impl QueuePrioritySelector<'_> {
    pub fn run(&self, candidates: &mut Candidates) {
        let ledger = self.ledger;
        let mut reservations = Vec::new();
        for (node, reservation) in ledger.reserved_nodes() {
            let queue = named_queue(self.tree, ledger, reservation.id).filter(|&queue| self.outranks_any(queue));
            reservations.extend(queue.zip(ledger.reserved_at(reservation.id)).map(|it| (it, node, reservation.size)));
        }
        java_sort(&mut reservations, |((a, made_a), ..), ((b, made_b), ..)| {
            self.compare((Some(*a), *made_a), (Some(*b), *made_b))
        });
        let mut promised = FxHashMap::<(QueueId, Partition), Resource>::default();
        for ((queue, made), node, size) in reservations {
            let partition = ledger.node(node).partition;
            let promised = promised.entry((queue, partition)).or_default();
            let guarantee = TempQueue::new(self.tree, ledger, queue, partition).guarantee;
            let held = ledger.queue(queue).usage(partition).allocated + *promised;
            if ledger.now() - made >= self.delay
                && candidates.cluster.less(held, guarantee)
                && let Some(victims) = self.victims(queue, node, size, candidates)
            {
                *promised += size;
                for victim in victims {
                    candidates.budget -= victim.size;
                    candidates.add(victim);
                }
            }
        }
    }

    /// The containers that must go for `size` to fit, or `None` if that cannot be done.
    fn victims(&self, queue: QueueId, node: NodeId, size: Resource, candidates: &Candidates) -> Option<Vec<Candidate>> {
        let origin =
            |held: &RmContainer| (named_queue(self.tree, self.ledger, held.id), self.ledger.creation_time(held));
        let mut containers = Vec::from_iter(self.ledger.node(node).containers.iter().map(|held| (origin(held), held)));
        java_sort(&mut containers, |a, b| self.compare(a.0, b.0));
        let mut preemptable =
            containers.into_iter().filter(|&((of, _), held)| !held.is_master && self.outranks(Some(queue), of));
        let (mut room, mut budget, mut victims) = (self.ledger.node(node).free, candidates.budget, Vec::new());
        while !candidates.calculator.fits(size, room) {
            let (_, held) = preemptable.find(|(_, held)| !candidates.cluster.less(budget, held.size))?;
            budget -= held.size;
            room += held.size;
            victims.push(Candidate::new(node, held));
        }
        Some(victims)
    }

    /// The higher priority first, and else the older. That is not always an order.
    fn compare(&self, (a, made_a): Origin, (b, made_b): Origin) -> Ordering {
        self.outranks(b, a).cmp(&self.outranks(a, b)).then(made_a.cmp(&made_b))
    }

    /// By the priorities of the two siblings where the leaves' paths part.
    fn outranks(&self, leaf: Option<QueueId>, other: Option<QueueId>) -> bool {
        let from_root = |leaf: Option<QueueId>| {
            Vec::from_iter(leaf.into_iter().flat_map(|leaf| self.ledger.path_to_root(leaf))).into_iter().rev()
        };
        let parting = from_root(leaf).zip(from_root(other)).find(|(ours, theirs)| ours != theirs);
        parting.is_some_and(|(ours, theirs)| self.priority(ours) > self.priority(theirs))
    }

    fn outranks_any(&self, leaf: QueueId) -> bool {
        self.ledger.path_to_root(leaf).any(|queue| {
            let mut siblings = self.ledger.queue(queue).parent.iter().flat_map(|&it| &self.ledger.queue(it).children);
            siblings.any(|&sibling| self.priority(sibling) < self.priority(queue))
        })
    }

    fn priority(&self, queue: QueueId) -> i32 {
        self.ledger.queue(queue).parent.map_or(0, |parent| self.tree.priority(parent, queue))
    }
}
