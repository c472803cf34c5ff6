//! Hadoop's `FifoCandidatesSelector`: chooses the containers that a leaf should give back to other queues.

use std::cmp::Reverse;

use yarnsim_model::{AppId, Partition, Resource};

use super::KillableContainers;
use super::candidates::{Candidate, Candidates};
use crate::Ledger;
use crate::calculator::multiply;
use crate::capacity::leaf_queue::LeafQueue;
use crate::capacity::queue_tree::CsQueue;

impl Candidates {
    /// Takes borrowed nodes back first, then goes through the applications, the last in line first. Returns false if
    /// Hadoop's round would fail here.
    pub fn choose_from(
        &mut self,
        ledger: &Ledger,
        queue: &CsQueue,
        leaf: &LeafQueue,
        killable: &KillableContainers,
    ) -> bool {
        if self.has_enough() {
            return true;
        }
        let apps: Vec<AppId> =
            leaf.active.iter().rev().map(|rank| rank.app).filter(|&app| ledger.apps().get(app).is_some()).collect();
        let is_complete = self.reclaim_borrowed(ledger, &apps);
        if is_complete {
            self.choose_by_application(ledger, queue, &apps, killable);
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
            let held = apps.iter().flat_map(|&app| {
                Candidate::reservations(ledger, app).into_iter().chain(Candidate::containers(ledger, app))
            });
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
    fn choose_by_application(
        &mut self,
        ledger: &Ledger,
        queue: &CsQueue,
        apps: &[AppId],
        killable: &KillableContainers,
    ) {
        let mut masters = Vec::new();
        for &app in apps {
            if self.has_enough() {
                return;
            }
            for reservation in Candidate::reservations(ledger, app) {
                if !self.has_enough() && !self.contains(reservation.id) {
                    self.choose(ledger, &reservation);
                    if !self.nodes_to_unreserve.contains(&reservation.node) {
                        self.nodes_to_unreserve.push(reservation.node);
                    }
                }
            }
            for container in Candidate::containers(ledger, app) {
                if killable.contains(ledger, container.node, container.id) {
                    continue;
                }
                if container.is_master && !self.contains(container.id) {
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
}
