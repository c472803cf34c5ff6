//! Keeps each application in its place in its leaf's lanes, and each queue in its place among its siblings.

use yarnsim_model::{AppId, Resource, SchedulingPolicy};

use super::offered::{Child, Need};
use super::policy::{Contender, Standing};
use super::queues::{Kind, Queue};
use super::request_buckets::{Interest, Lane, Shape};
use super::shares::Entitlement;
use super::{Attempt, FairScheduler};
use crate::ledger::{App, Ledger, QueueId};

impl Attempt {
    /// Hadoop goes by the demand of the last update, so new asks usually wait for the next.
    #[inline]
    fn is_hungry(&self, app: &App) -> bool {
        app.pending != Resource::ZERO && app.activated && self.demand != app.allocated
    }

    #[inline(always)]
    fn standing(&self, ledger: &Ledger, app: &App, policy: SchedulingPolicy) -> Standing {
        let contender =
            Contender { used: app.allocated, demand: self.demand, min: Resource::ZERO, weight: self.weight };
        contender.standing(policy, ledger.cluster_total())
    }
}

impl Queue {
    #[inline]
    pub fn contender(&self, used: Resource) -> Contender {
        Contender { used, demand: self.demand, min: self.terms.min, weight: self.terms.weight }
    }
}

impl FairScheduler {
    /// Puts the application, and every queue above it, in its place.
    #[inline]
    pub(super) fn reorder(&mut self, ledger: &Ledger, id: AppId) {
        self.relist_app(ledger, id);
        self.relist_lineage(ledger, ledger.app(id).queue);
    }

    /// The same, when its lane still suits it if it needs one at all.
    #[inline]
    pub(super) fn reorder_within_lane(&mut self, ledger: &Ledger, id: AppId) {
        let (app, attempt) = (ledger.app(id), &mut self.attempts[id]);
        match (&attempt.lane, attempt.is_hungry(app)) {
            (None, false) => {}
            (Some(shape), true) => {
                let leaf = &mut self.queues[app.queue];
                let before = attempt.candidate;
                attempt.candidate.standing = attempt.standing(ledger, app, leaf.terms.policy);
                leaf.lanes.shift(*shape, &before, attempt.candidate);
            }
            _ => self.relist_app(ledger, id),
        }
        self.relist_lineage(ledger, app.queue);
    }

    /// The cluster had `before` until a node joined or left. The queues are left for the caller to relist.
    pub(super) fn relist_apps_for_new_size(&mut self, ledger: &Ledger, before: Resource) {
        let (after, has_delays) = (ledger.cluster_total(), self.config.locality.is_some());
        let cross = |a: Resource, b: Resource| i128::from(a.memory_mb) * i128::from(b.vcores);
        let is_same_mix = cross(before, after) == cross(after, before) && cross(before, after) != 0;
        let mut apps = Vec::new();
        for leaf in self.queues.leaves.iter().map(|&leaf| &self.queues[leaf]) {
            // Under drf the cluster's size enters into the standing of whoever holds something, and its mix of
            // resources into which sizes may reserve.
            let is_drf = leaf.terms.policy == SchedulingPolicy::Drf;
            let may_move = |lane: &&Lane| has_delays || is_drf && !(lane.shape.awaits_master && is_same_mix);
            apps.extend(leaf.lanes.iter().filter(may_move).flat_map(|lane| lane.candidates.iter().map(|one| one.app)));
        }
        apps.into_iter().for_each(|id| self.relist_app(ledger, id));
    }

    /// The queues above it are left for the caller to relist.
    pub(super) fn relist_app(&mut self, ledger: &Ledger, id: AppId) {
        let app = ledger.app(id);
        let new = self.lane_for(ledger, id, app);
        let (attempt, leaf) = (&mut self.attempts[id], &mut self.queues[app.queue]);
        let (old, before) = (std::mem::replace(&mut attempt.lane, new), attempt.candidate);
        attempt.candidate.standing = attempt.standing(ledger, app, leaf.terms.policy);
        match old {
            Some(shape) if old == new => return leaf.lanes.shift(shape, &before, attempt.candidate),
            Some(shape) => leaf.lanes.remove(shape, &before),
            None => {}
        }
        if new.is_some_and(|shape| leaf.lanes.insert(shape, attempt.candidate) && shape.awaits_master) {
            self.unblock(app.queue);
        }
    }

    #[inline]
    fn lane_for(&self, ledger: &Ledger, id: AppId, app: &App) -> Option<Shape> {
        let attempt = Some(&self.attempts[id]).filter(|attempt| attempt.is_hungry(app))?;
        let policy = self.queues[app.queue].terms.policy;
        let sizes = || app.asks.wanted().flat_map(|set| set.sizes()).copied();
        let smallest = sizes().reduce(Resource::min_each)?;
        let counts_misses = self.config.locality.as_ref().is_some_and(|thresholds| {
            app.asks.wanted().any(|set| attempt.delays.is_counting(set.key, thresholds, ledger))
        });
        let interest = if counts_misses || smallest.memory_mb < ledger.minimum_allocation().memory_mb {
            Interest::Always
        } else if !sizes().any(|size| self.is_reservable(ledger, policy, size)) {
            Interest::Never
        } else if attempt.starvation.min_share != Resource::ZERO {
            Interest::Always
        } else {
            match attempt.entitlement {
                Entitlement::Nothing => Interest::Never,
                Entitlement::Weighted(_) if attempt.demand.memory_mb > 0 => Interest::BelowFairShare,
                _ => Interest::Always,
            }
        };
        Some(Shape { smallest, awaits_master: app.awaits_master, interest })
    }

    #[inline]
    pub(super) fn relist_lineage(&mut self, ledger: &Ledger, leaf: QueueId) {
        for queue in ledger.path_to_root(leaf) {
            self.relist_queue(ledger, queue);
        }
    }

    /// The queues above it are left for the caller to relist.
    #[inline]
    pub(super) fn relist_queue(&mut self, ledger: &Ledger, id: QueueId) {
        self.queues.note_usage(id, ledger.queue(id).total.allocated);
        let (need, queue) = (self.need_of(ledger, id), &mut self.queues[id]);
        let (old, Some(parent)) = (queue.listing.need, queue.parent) else { return queue.listing.need = need };
        // One that is listed alone keeps an old standing until it has a rival.
        let only_child = self.queues[parent].offered.only_child();
        if old == need && (need == Need::UNLISTED || only_child.is_some()) {
            return;
        }
        if let Some(rival) = only_child.filter(|&rival| rival != id) {
            self.list(ledger, parent, rival, self.queues[rival].listing.need);
        }
        self.list(ledger, parent, id, need);
    }

    fn list(&mut self, ledger: &Ledger, parent: QueueId, id: QueueId, need: Need) {
        let (queue, old) = (&self.queues[id], self.queues[id].listing);
        let contender = queue.contender(ledger.queue(id).total.allocated);
        let Queue { offered, terms, .. } = &mut self.queues[parent];
        let new = Child { standing: contender.standing(terms.policy, ledger.cluster_total()), need, ..old };
        offered.replace(&old, new);
        self.queues[id].listing = new;
    }

    #[inline(always)]
    pub(super) fn need_of(&self, ledger: &Ledger, id: QueueId) -> Need {
        let Queue { kind, max, lanes, offered, .. } = &self.queues[id];
        let allows = |size: Resource| (ledger.queue(id).total.allocated + size).fits_in(*max);
        if *kind == Kind::Leaf {
            let usable = lanes.iter().filter(|lane| lanes.is_open(lane) && allows(lane.shape.smallest));
            Need::least(
                usable.map(|lane| Need::of(if lanes.is_eager(lane) { Resource::ZERO } else { lane.shape.smallest })),
            )
        } else if allows(self.queues.smallest_container) {
            offered.least_need()
        } else {
            Need::UNLISTED
        }
    }
}
