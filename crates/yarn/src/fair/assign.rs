//! One heartbeat: the node goes first to those it was cleared for, then to its reservation, then down the tree.

use yarnsim_model::{AppId, NodeId, Resource};

use super::config::PerHeartbeat;
use super::pick::Pick;
use super::queues::Kind;
use super::request_buckets::{Interest, Merge};
use super::{FairScheduler, unallocated};
use crate::calculator::surplus;
use crate::ledger::{Ledger, QueueId};

/// The state of the heartbeat in hand.
#[derive(Default)]
pub(super) struct Walk {
    /// What was unallocated when it began. Hadoop's AM share does not notice the heartbeat's own grants.
    pub available: Resource,
    pub changed: bool,
    pub merge: Merge,
    // The orders must hold still while they are read, so these wait until then to be relisted.
    pub done_counting: Vec<AppId>,
    blocked_leaves: Vec<QueueId>,
    leaves_lacking_plenty: Vec<QueueId>,
}

impl FairScheduler {
    /// Returns whether anything changed.
    pub(super) fn fill(&mut self, ledger: &mut Ledger, node: NodeId) -> bool {
        (self.walk.available, self.walk.changed) = (unallocated(ledger), false);
        if !self.earmarks.on(node).is_empty() {
            self.serve_earmarks(ledger, node);
        }
        if ledger.node(node).reservation.is_none() || !self.serve_reservation(ledger, node) {
            self.serve_queues(ledger, node);
        }
        self.relist_after_walk(ledger);
        self.walk.changed
    }

    fn serve_earmarks(&mut self, ledger: &mut Ledger, node: NodeId) {
        self.walk.changed |= self.drop_lapsed_earmarks(ledger, node);
        for earmark in self.earmarks.on(node).to_vec() {
            let (app, mut owed) = (earmark.attempt.app, earmark.amount);
            while owed != Resource::ZERO
                && let Some(pick) = self.pick(ledger, app, node).filter(|pick| fits(ledger, node, pick.size))
            {
                self.grant(ledger, node, pick);
                owed = surplus(owed, pick.size);
            }
        }
    }

    /// Returns false if the reservation had lapsed. Otherwise the heartbeat is spent, whether or not it is fulfilled.
    fn serve_reservation(&mut self, ledger: &mut Ledger, node: NodeId) -> bool {
        let reservation = **ledger.node(node).reservation.as_ref().expect("the node is reserved");
        let app = reservation.id.app();
        let asks = ledger.app(app).asks.get(reservation.key);
        let has_master = self.check_master(ledger, app, self.walk.available).is_ok();
        let Some(prospect) = asks.filter(|_| has_master).and_then(|set| self.prospect(ledger, app, set, node)) else {
            ledger.unreserve(node);
            self.walk.changed = true;
            return false;
        };
        if fits(ledger, node, reservation.size)
            && let Some(pick) = self.pick_from(ledger, app, &prospect).filter(|pick| fits(ledger, node, pick.size))
        {
            self.before_grant(ledger, node, Pick { size: reservation.size, ..pick });
            ledger.fulfil(node, pick.locality);
            self.on_change(ledger, app);
        }
        true
    }

    #[inline]
    fn serve_queues(&mut self, ledger: &mut Ledger, node: NodeId) {
        let half = ledger.node(node).free.map(|amount| amount / 2);
        let (mut count, mut given) = (0, Resource::ZERO);
        while let Some(pick) = self.descend(ledger, QueueId::ROOT, node) {
            if !fits(ledger, node, pick.size) {
                ledger.reserve(pick.app, pick.key, node, pick.size);
                self.walk.changed = true;
                return;
            }
            self.grant(ledger, node, pick);
            (count, given) = (count + 1, given + pick.size);
            match self.config.per_heartbeat {
                PerHeartbeat::Containers(most) if count < most => {}
                PerHeartbeat::HalfOfFreeSpace if given.fits_in(half) => {}
                _ if ledger.has_room(node) => {
                    self.last_cap = Some(ledger.now());
                    return;
                }
                _ => return,
            }
            self.relist_after_walk(ledger);
        }
    }

    /// The first application under the queue that can take a container on the node, or reserve it.
    fn descend(&mut self, ledger: &Ledger, id: QueueId, node: NodeId) -> Option<Pick> {
        let free = ledger.node(node).free;
        if !self.queues[id].listing.need.is_met_by(free) {
            return None;
        }
        if self.queues[id].kind == Kind::Leaf {
            return self.search_leaf(ledger, id, node);
        }
        if let Some(children) = self.tangled_order(ledger, id) {
            return children.into_iter().find_map(|child| self.descend(ledger, child, node));
        }
        let mut place = 0;
        for _ in 0..self.queues[id].offered.takers(free) {
            let child = self.queues[id].offered.next_taker(&mut place, free)?;
            if let Some(pick) = self.descend(ledger, child, node) {
                return Some(pick);
            }
        }
        None
    }

    #[inline]
    fn search_leaf(&mut self, ledger: &Ledger, leaf: QueueId, node: NodeId) -> Option<Pick> {
        self.choose_lanes(ledger, leaf, node);
        loop {
            let lanes = &self.queues[leaf].lanes;
            let (candidate, shape) = self.walk.merge.next(lanes)?;
            if shape.interest == Interest::BelowFairShare && !fits(ledger, node, shape.smallest) {
                match lanes.plenty {
                    Some(plenty) if candidate.standing >= plenty => {
                        self.walk.merge.leave_lane();
                        continue;
                    }
                    Some(_) => {}
                    None => self.walk.leaves_lacking_plenty.push(leaf),
                }
            }
            let app = candidate.app;
            if !ledger.avoids(app, node)
                && let Some(pick) = self.pick(ledger, app, node)
                && (fits(ledger, node, pick.size) || self.may_reserve(ledger, node, pick))
            {
                return Some(pick);
            }
        }
    }

    /// Starts a merge of the leaf's lanes that could have a use for the node.
    #[inline]
    fn choose_lanes(&mut self, ledger: &Ledger, leaf: QueueId, node: NodeId) {
        let mut merge = std::mem::take(&mut self.walk.merge);
        let (lanes, available) = (&self.queues[leaf].lanes, self.walk.available);
        let mut refused_a_master = false;
        merge.start(lanes, |lane| {
            let shape = lane.shape;
            if !lanes.is_open(lane) || !(fits(ledger, node, shape.smallest) || lanes.is_eager(lane)) {
                return false;
            }
            if !self.admits_lane(leaf, shape, available) {
                refused_a_master = true;
                return false;
            }
            shape.smallest.fits_in(ledger.node(node).total) && self.check_maximums(ledger, leaf, shape.smallest).is_ok()
        });
        self.walk.merge = merge;
        if refused_a_master {
            self.walk.blocked_leaves.push(leaf);
        }
    }

    #[inline]
    fn grant(&mut self, ledger: &mut Ledger, node: NodeId, pick: Pick) {
        let changes_lane = ledger.app(pick.app).awaits_master || self.config.locality.is_some();
        self.before_grant(ledger, node, pick);
        ledger.grant(pick.app, pick.key, node, pick.locality, pick.size);
        if changes_lane { self.on_change(ledger, pick.app) } else { self.on_usage_change(ledger, pick.app) }
    }

    #[inline]
    fn before_grant(&mut self, ledger: &Ledger, node: NodeId, pick: Pick) {
        let app = ledger.app(pick.app);
        if app.awaits_master {
            self.queues[app.queue].masters += pick.size;
            self.attempts[pick.app].master = pick.size;
        }
        self.attempts[pick.app].delays.on_grant(pick.key, pick.locality);
        self.earmarks.redeem(node, app.attempt, pick.size);
        self.walk.changed = true;
    }

    #[inline]
    fn relist_after_walk(&mut self, ledger: &Ledger) {
        while let Some(app) = self.walk.done_counting.pop() {
            self.reorder(ledger, app);
        }
        while let Some(leaf) = self.walk.blocked_leaves.pop() {
            self.block_if_full(ledger, leaf, self.walk.available);
        }
        while let Some(leaf) = self.walk.leaves_lacking_plenty.pop() {
            self.follow_plenty(ledger, leaf);
        }
    }
}

#[inline]
fn fits(ledger: &Ledger, node: NodeId, size: Resource) -> bool {
    size.fits_in(ledger.node(node).free)
}
