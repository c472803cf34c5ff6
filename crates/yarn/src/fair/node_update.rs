//! One node heartbeat: Hadoop's `FairScheduler.attemptScheduling`, and `assignContainer` of `FSParentQueue` and
//! `FSLeafQueue`.
//!
//! The node goes first to the applications that preempted on it, then to its reservation, then down the queue tree.

use yarnsim_model::{AppId, NodeId, Resource};

use super::app_assignment::{Assignment, NodeRequests};
use super::config::PerHeartbeat;
use super::queue_manager::QueueKind;
use super::request_buckets::{BucketMerge, FullNodeInterest};
use super::{FairScheduler, unallocated};
use crate::calculator::subtract_non_negative;
use crate::ledger::{Ledger, QueueId};

/// The state of the current heartbeat.
#[derive(Default)]
pub(super) struct HeartbeatState {
    /// What was unallocated when it began. Hadoop's AM share does not notice the heartbeat's own grants.
    pub available: Resource,
    pub changed: bool,
    merge: BucketMerge,
    // The orders must not change while they are being read, so changes to these are deferred.
    pub done_counting: Vec<AppId>,
    blocked_leaves: Vec<QueueId>,
    leaves_lacking_cutoff: Vec<QueueId>,
}

impl FairScheduler {
    /// Returns whether anything changed.
    pub(super) fn attempt_scheduling(&mut self, ledger: &mut Ledger, node: NodeId) -> bool {
        self.heartbeat.available = unallocated(ledger);
        self.heartbeat.changed = false;
        if !self.preempted_for.on(node).is_empty() {
            self.assign_preempted_containers(ledger, node);
        }
        let has_valid_reservation = match ledger.node(node).reservation {
            Some(_) => self.assign_reserved_container(ledger, node),
            None => false,
        };
        if !has_valid_reservation {
            self.assign_from_queues(ledger, node);
        }
        self.apply_deferred_changes(ledger);
        self.heartbeat.changed
    }

    fn assign_preempted_containers(&mut self, ledger: &mut Ledger, node: NodeId) {
        self.heartbeat.changed |= self.preempted_for.clean_up(node, |id| {
            let Some(app) = ledger.apps().get(id.app).filter(|app| app.attempt == id) else { return false };
            let attempt = &self.attempts[id.app];
            attempt.starvation.total() != Resource::ZERO && attempt.is_starved(ledger, app, &self.queues)
        });
        for space in self.preempted_for.on(node).to_vec() {
            let (app, mut owed) = (space.attempt.app, space.amount);
            while owed != Resource::ZERO
                && let Some(assignment) = self.attempts[app]
                    .assignment_for(ledger, &self.config, &self.queues, &mut self.heartbeat, node)
                    .filter(|assignment| fits(ledger, node, assignment.size))
            {
                self.grant(ledger, node, assignment);
                owed = subtract_non_negative(owed, assignment.size);
            }
        }
    }

    /// Returns false if the reservation was no longer valid. Otherwise it uses up the heartbeat, even if it does not
    /// fit.
    fn assign_reserved_container(&mut self, ledger: &mut Ledger, node: NodeId) -> bool {
        let reservation = **ledger.node(node).reservation.as_ref().expect("the node is reserved");
        let app = reservation.id.app();
        let (leaf, asks) = (ledger.app(app).queue, ledger.app(app).asks.get(reservation.key));
        let am_fits = self.queues.check_am_share(ledger, app, self.heartbeat.available).is_ok();
        let Some(requests) =
            asks.filter(|_| am_fits).and_then(|set| NodeRequests::new(ledger, &self.queues, leaf, set, node))
        else {
            ledger.unreserve(node);
            self.heartbeat.changed = true;
            return false;
        };
        if fits(ledger, node, reservation.size)
            && let Some(assignment) = self.attempts[app]
                .offer_to_key(ledger, &self.config, &mut self.heartbeat, &requests)
                .filter(|assignment| fits(ledger, node, assignment.size))
        {
            self.before_grant(ledger, node, Assignment { size: reservation.size, ..assignment });
            ledger.fulfil(node, assignment.locality);
            self.on_change(ledger, app);
        }
        true
    }

    #[inline]
    fn assign_from_queues(&mut self, ledger: &mut Ledger, node: NodeId) {
        let half = ledger.node(node).free.map(|amount| amount / 2);
        let (mut count, mut given) = (0, Resource::ZERO);
        while let Some(assignment) = self.next_assignment(ledger, node) {
            if !fits(ledger, node, assignment.size) {
                ledger.reserve(assignment.app, assignment.key, node, assignment.size);
                self.heartbeat.changed = true;
                return;
            }
            self.grant(ledger, node, assignment);
            count += 1;
            given += assignment.size;
            match self.config.per_heartbeat {
                PerHeartbeat::Containers(most) if count < most => {}
                PerHeartbeat::HalfOfFreeSpace if given.fits_in(half) => {}
                _ if ledger.has_room(node) => {
                    self.last_cap = Some(ledger.now());
                    return;
                }
                _ => return,
            }
            self.apply_deferred_changes(ledger);
        }
    }

    #[inline]
    fn next_assignment(&mut self, ledger: &Ledger, node: NodeId) -> Option<Assignment> {
        if self.uses_caches {
            self.assign_in_queue(ledger, QueueId::ROOT, node)
        } else {
            self.assign_without_caches(ledger, node)
        }
    }

    /// The first application under the queue that can take a container on the node, or reserve it.
    fn assign_in_queue(&mut self, ledger: &Ledger, id: QueueId, node: NodeId) -> Option<Assignment> {
        let free = ledger.node(node).free;
        if !self.queues[id].entry.need.is_met_by(free) {
            return None;
        }
        if self.queues[id].kind == QueueKind::Leaf {
            return self.assign_in_leaf(ledger, id, node);
        }
        if let Some(children) = self.queues.java_tree_order(ledger, id) {
            return children.into_iter().find_map(|child| self.assign_in_queue(ledger, child, node));
        }
        let mut index = 0;
        for _ in 0..self.queues[id].ordered_children.count_fitting(free) {
            let child = self.queues[id].ordered_children.next_fitting(&mut index, free)?;
            if let Some(assignment) = self.assign_in_queue(ledger, child, node) {
                return Some(assignment);
            }
        }
        None
    }

    #[inline]
    fn assign_in_leaf(&mut self, ledger: &Ledger, leaf: QueueId, node: NodeId) -> Option<Assignment> {
        self.choose_buckets(ledger, leaf, node);
        loop {
            let buckets = &self.queues[leaf].buckets;
            let (entry, bucket_key) = self.heartbeat.merge.next(buckets)?;
            if bucket_key.interest == FullNodeInterest::BelowFairShare && !fits(ledger, node, bucket_key.smallest) {
                match buckets.fair_share_cutoff {
                    Some(fair_share_cutoff) if entry.sort_key >= fair_share_cutoff => {
                        self.heartbeat.merge.skip_bucket();
                        continue;
                    }
                    Some(_) => {}
                    None => self.heartbeat.leaves_lacking_cutoff.push(leaf),
                }
            }
            let app = entry.app;
            if let Some(assignment) = self.offer_to_app(ledger, app, node) {
                return Some(assignment);
            }
        }
    }

    /// The container that the application takes on the node, or reserves it for.
    #[inline(always)]
    pub(super) fn offer_to_app(&mut self, ledger: &Ledger, app: AppId, node: NodeId) -> Option<Assignment> {
        if ledger.avoids(app, node) {
            return None;
        }
        let attempt = &mut self.attempts[app];
        let assignment = attempt.assignment_for(ledger, &self.config, &self.queues, &mut self.heartbeat, node)?;
        let may_reserve = || {
            attempt.may_reserve(ledger, &self.config, &self.queues, &self.nodes, node, assignment)
                && !self.preempted_for.on(node).iter().any(|space| space.attempt == ledger.app(app).attempt)
        };
        (fits(ledger, node, assignment.size) || may_reserve()).then_some(assignment)
    }

    /// Starts a merge of the leaf's buckets that could use the node.
    #[inline]
    fn choose_buckets(&mut self, ledger: &Ledger, leaf: QueueId, node: NodeId) {
        let (buckets, available) = (&self.queues[leaf].buckets, self.heartbeat.available);
        let mut refused_a_master = false;
        self.heartbeat.merge.start(buckets, |bucket| {
            let bucket_key = bucket.key;
            if !buckets.is_unblocked(bucket)
                || !(fits(ledger, node, bucket_key.smallest) || buckets.wants_full_nodes(bucket))
            {
                return false;
            }
            if !self.queues.am_share_admits(leaf, bucket_key, available) {
                refused_a_master = true;
                return false;
            }
            bucket_key.smallest.fits_in(ledger.node(node).total)
                && self.queues.check_maximums(ledger, leaf, bucket_key.smallest).is_ok()
        });

        if refused_a_master {
            self.heartbeat.blocked_leaves.push(leaf);
        }
    }

    #[inline]
    fn grant(&mut self, ledger: &mut Ledger, node: NodeId, assignment: Assignment) {
        let changes_bucket = ledger.app(assignment.app).awaits_master || self.config.locality.is_some();
        self.before_grant(ledger, node, assignment);
        ledger.grant(assignment.app, assignment.key, node, assignment.locality, assignment.size);
        if changes_bucket {
            self.on_change(ledger, assignment.app)
        } else {
            self.on_usage_change(ledger, assignment.app)
        }
    }

    #[inline]
    fn before_grant(&mut self, ledger: &Ledger, node: NodeId, assignment: Assignment) {
        let app = ledger.app(assignment.app);
        if app.awaits_master {
            self.queues[app.queue].am_usage += assignment.size;
            self.attempts[assignment.app].am_resource = assignment.size;
        }
        self.attempts[assignment.app].delays.on_grant(assignment.key, assignment.locality);
        self.preempted_for.on_grant(node, app.attempt, assignment.size);
        self.heartbeat.changed = true;
    }

    #[inline]
    fn apply_deferred_changes(&mut self, ledger: &Ledger) {
        while let Some(app) = self.heartbeat.done_counting.pop() {
            self.reorder(ledger, app);
        }
        while let Some(leaf) = self.heartbeat.blocked_leaves.pop() {
            self.blocked.block_if_full(ledger, &mut self.queues, leaf, self.heartbeat.available);
        }
        while let Some(leaf) = self.heartbeat.leaves_lacking_cutoff.pop() {
            self.cutoffs.track(ledger, &mut self.queues, leaf);
        }
    }
}

#[inline]
fn fits(ledger: &Ledger, node: NodeId, size: Resource) -> bool {
    size.fits_in(ledger.node(node).free)
}
