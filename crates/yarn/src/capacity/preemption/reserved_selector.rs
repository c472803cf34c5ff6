//! Hadoop's `ReservedContainerCandidatesSelector`: clears room for reservations, out of what queues should give back.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;
use yarnsim_model::{NodeId, Partition, Resource};

use super::candidates::{Candidate, Candidates};
use super::{KillableContainers, named_queue};
use crate::capacity::queue_tree::QueueTree;
use crate::ledger::{Ledger, QueueId};

pub(super) struct ReservedContainerSelector<'a> {
    pub tree: &'a QueueTree,
    pub ledger: &'a Ledger,
    pub killable: &'a KillableContainers,
    /// What each leaf should still give back.
    pub targets: FxHashMap<(QueueId, Partition), Resource>,
}

impl ReservedContainerSelector<'_> {
    /// The reservations that cost the least for their size come first.
    pub fn run(mut self, candidates: &mut Candidates) {
        let mut costs = Vec::new();
        for (node, reservation) in self.ledger.reserved_nodes() {
            if let Some(victims) = self.victims(node, reservation.size, candidates, false) {
                let taken = victims.iter().map(|victim| victim.size).sum();
                costs.push((candidates.calculator.ratio(taken, reservation.size), node, reservation.size));
            }
        }
        costs.sort_by(|a, b| a.0.total_cmp(&b.0));
        for (_, node, size) in costs {
            for victim in self.victims(node, size, candidates, true).unwrap_or_default() {
                candidates.add(victim);
            }
        }
    }

    /// The containers that are not chosen yet and must go for `size` to fit, or `None` if it fits or cannot be made to.
    fn victims(
        &mut self,
        id: NodeId,
        size: Resource,
        candidates: &mut Candidates,
        charges: bool,
    ) -> Option<Vec<Candidate>> {
        let (node, calculator) = (self.ledger.node(id), candidates.calculator);
        let mut room = self.killable.room_on(self.ledger, id);
        if calculator.fits(size, room) {
            return None;
        }
        let mut containers = Vec::from_iter(node.containers.iter().filter(|held| !held.is_master));
        containers.retain(|held| self.killable.on_node(self.ledger, id).all(|killable| killable.id != held.id));
        containers.sort_unstable_by_key(|held| Reverse(held.id));
        let mut victims = Vec::new();
        for held in containers {
            let Some(queue) = named_queue(self.tree, self.ledger, held.id) else { continue };
            let Some(target) = self.targets.get_mut(&(queue, node.partition)) else { continue };
            if !calculator.fits(held.size, *target) || !calculator.fits(held.size, candidates.budget) {
                continue;
            }
            if charges {
                *target -= held.size;
                candidates.budget -= held.size;
            }
            victims.extend((!candidates.contains(held.id)).then(|| (queue, Candidate::new(id, held))));
            room += held.size;
            if calculator.fits(size, room) {
                return Some(victims.into_iter().map(|(_, victim)| victim).collect());
            }
        }
        // Hadoop refunds the queues, but not the round.
        for (queue, victim) in victims.into_iter().filter(|_| charges) {
            self.targets.entry((queue, node.partition)).and_modify(|target| *target += victim.size);
        }
        None
    }
}
