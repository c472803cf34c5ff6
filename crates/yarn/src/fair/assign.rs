//! One heartbeat: the node goes first to those it was cleared for, then to its reservation, then down the tree.

use yarnsim_model::{AppId, AskKey, Locality, NodeId, Place, Resource, SchedulingPolicy};

use super::config::PerHeartbeat;
use super::order::{Interest, Merge, Need};
use super::queues::Kind;
use super::{FairScheduler, less, policy, unallocated};
use crate::ledger::{AskSet, Ledger, QueueId};

/// The state of the heartbeat in hand.
#[derive(Default)]
pub(super) struct Walk {
    /// What was unallocated when it began. Hadoop's AM share does not notice the heartbeat's own grants.
    available: Resource,
    changed: bool,
    pub merge: Merge,
    /// The lanes must hold still while they are read, so these wait until then to be relisted.
    delayed_apps: Vec<AppId>,
    blocked_leaves: Vec<QueueId>,
}

/// The container that an application would take on a node, whether or not it fits.
#[derive(Clone, Copy)]
struct Pick {
    app: AppId,
    key: AskKey,
    locality: Locality,
    size: Resource,
}

impl FairScheduler {
    /// Returns whether anything changed.
    pub(super) fn fill(&mut self, ledger: &mut Ledger, node: NodeId) -> bool {
        (self.walk.available, self.walk.changed) = (unallocated(ledger), false);
        if !self.victims.earmarks(node).is_empty() {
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
        for earmark in self.victims.earmarks(node).to_vec() {
            let (app, mut owed) = (earmark.attempt.app, earmark.amount);
            while owed != Resource::ZERO
                && let Some(pick) = self.pick(ledger, app, node).filter(|pick| fits(ledger, node, pick.size))
            {
                self.grant(ledger, node, pick);
                owed = less(owed, pick.size);
            }
        }
    }

    /// Returns false if the reservation had lapsed. Otherwise the heartbeat is spent, whether or not it is fulfilled.
    fn serve_reservation(&mut self, ledger: &mut Ledger, node: NodeId) -> bool {
        let reservation = **ledger.node(node).reservation.as_ref().expect("the node is reserved");
        let app = reservation.id.app();
        let asks = ledger.app(app).asks.get(reservation.key);
        let Some(set) = asks.filter(|set| self.may_run_on(ledger, app, set, node) && self.has_master(ledger, app))
        else {
            ledger.unreserve(node);
            self.walk.changed = true;
            return false;
        };
        if fits(ledger, node, reservation.size)
            && let Some(pick) = self.pick_from(ledger, app, set, node).filter(|pick| fits(ledger, node, pick.size))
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
                _ => return,
            }
            self.relist_after_walk(ledger);
        }
    }

    /// The first application under the queue that can take a container on the node, or reserve it.
    fn descend(&mut self, ledger: &Ledger, id: QueueId, node: NodeId) -> Option<Pick> {
        let met = Need::met_by(ledger, node);
        if self.queues[id].need > met {
            return None;
        }
        if self.queues[id].kind == Kind::Leaf {
            return self.search_leaf(ledger, id, node);
        }
        if let Some(children) = self.tangled_order(ledger, id) {
            return children.into_iter().find_map(|child| self.descend(ledger, child, node));
        }
        let mut place = 0;
        loop {
            let (child, found_at) = self.queues[id].offered.find(place, met)?;
            if let Some(pick) = self.descend(ledger, child, node) {
                return Some(pick);
            }
            place = found_at + 1;
        }
    }

    #[inline]
    fn search_leaf(&mut self, ledger: &Ledger, leaf: QueueId, node: NodeId) -> Option<Pick> {
        self.choose_lanes(ledger, leaf, node);
        let mut plenty = None;
        loop {
            let (candidate, shape) = self.walk.merge.next(&self.queues[leaf].lanes)?;
            if shape.interest == Interest::BelowFairShare
                && !fits(ledger, node, shape.smallest)
                && candidate.standing >= *plenty.get_or_insert_with(|| self.standing_of_plenty(ledger, leaf))
            {
                self.walk.merge.leave_lane();
            } else if !ledger.avoids(candidate.app, node)
                && let Some(pick) = self.pick(ledger, candidate.app, node)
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
            if !lanes.is_open(lane) || (shape.interest == Interest::Never && !fits(ledger, node, shape.smallest)) {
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

    /// The application's first key that will settle for the node decides for all of them.
    #[inline]
    fn pick(&mut self, ledger: &Ledger, app: AppId, node: NodeId) -> Option<Pick> {
        if !self.has_master(ledger, app) {
            return None;
        }
        let mut keys = ledger.app(app).asks.wanted();
        keys.find_map(|set| self.may_run_on(ledger, app, set, node).then(|| self.pick_from(ledger, app, set, node))?)
    }

    /// Whether the application has its master, or its queue's AM share would let it have one.
    #[inline]
    fn has_master(&self, ledger: &Ledger, app: AppId) -> bool {
        self.check_master(ledger, app, self.walk.available).is_ok()
    }

    /// Whether the key could ever have a container on the node, as its queues now stand.
    #[inline]
    fn may_run_on(&self, ledger: &Ledger, app: AppId, set: &AskSet, node: NodeId) -> bool {
        let rack = Place::Rack(ledger.node(node).rack);
        let allowed = match set.row(rack).filter(|row| row.count > 0) {
            Some(row) => row.relax_locality || set.count_at(Place::Host(node)) > 0,
            None => relaxes(set, Place::Any),
        };
        allowed
            && set.count() > 0
            && set.size().fits_in(ledger.node(node).total)
            && self.check_maximums(ledger, ledger.app(app).queue, set.size()).is_ok()
    }

    /// Offers the node to one key, which counts towards the end of its locality delay.
    #[inline]
    fn pick_from(&mut self, ledger: &Ledger, app: AppId, set: &AskSet, node: NodeId) -> Option<Pick> {
        let furthest = self.count_offer(ledger, app, set.key);
        let rack = ledger.node(node).rack;
        let at = |locality| Some(Pick { app, key: set.key, locality, size: set.wanted(node, rack, locality)? });
        if let Some(pick) = at(Locality::NodeLocal) {
            return Some(pick);
        }
        if !relaxes(set, Place::Rack(rack)) {
            return None;
        }
        let may_leave_rack = || relaxes(set, Place::Any) && (furthest == Locality::OffSwitch || set.rows() <= 1);
        let on_rack = at(Locality::RackLocal).filter(|_| furthest != Locality::NodeLocal);
        on_rack.or_else(|| at(Locality::OffSwitch).filter(|_| may_leave_rack()))
    }

    /// Returns how far from its hosts the key will now go.
    #[inline]
    fn count_offer(&mut self, ledger: &Ledger, app: AppId, key: AskKey) -> Locality {
        let Some(thresholds) = &self.config.locality else { return Locality::OffSwitch };
        let delays = &mut self.attempts[app].delays;
        if !delays.is_counting(key, thresholds, ledger) {
            return Locality::OffSwitch;
        }
        self.walk.changed = true;
        let furthest = delays.count_offer(key, thresholds, ledger);
        if !delays.is_counting(key, thresholds, ledger) {
            self.walk.delayed_apps.push(app);
        }
        furthest
    }

    fn may_reserve(&self, ledger: &Ledger, node: NodeId, pick: Pick) -> bool {
        let (app, rack) = (ledger.app(pick.app), ledger.node(node).rack);
        let allowed = |nodes: usize| (nodes as f32 * self.config.reservable_nodes).ceil() as usize;
        let below_cap = || match pick.locality {
            Locality::NodeLocal => true,
            Locality::RackLocal => {
                let on_rack = app.reservations.iter().filter(|&&other| ledger.node(other).rack == rack);
                on_rack.count() < allowed(self.nodes.on(rack).len())
            }
            Locality::OffSwitch => app.reservations.len() < allowed(self.nodes.all().len()),
        };
        self.is_reservable(ledger, self.queues[app.queue].terms.policy, pick.size)
            && self.is_starved(ledger, pick.app)
            && !self.victims.earmarks(node).iter().any(|earmark| earmark.attempt == app.attempt)
            && below_cap()
    }

    #[inline]
    pub(super) fn is_reservable(&self, ledger: &Ledger, policy: SchedulingPolicy, size: Resource) -> bool {
        policy::calculator(policy).compare(ledger.cluster_total(), size, self.config.reservable_size).is_ge()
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
        self.victims.redeem(node, app.attempt, pick.size);
        self.walk.changed = true;
    }

    #[inline]
    fn relist_after_walk(&mut self, ledger: &Ledger) {
        while let Some(app) = self.walk.delayed_apps.pop() {
            self.reorder(ledger, app);
        }
        while let Some(leaf) = self.walk.blocked_leaves.pop() {
            self.block_if_full(ledger, leaf, self.walk.available);
        }
    }
}

#[inline]
fn fits(ledger: &Ledger, node: NodeId, size: Resource) -> bool {
    size.fits_in(ledger.node(node).free)
}

/// Whether the key lets a container match this place and nothing closer.
#[inline]
fn relaxes(set: &AskSet, place: Place) -> bool {
    set.row(place).is_none_or(|row| row.relax_locality)
}
