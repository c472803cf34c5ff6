//! The limits that hold an application back whatever node it is offered. Checking them changes nothing.

use yarnsim_model::{AppId, Resource, ResourceLimit};

use super::request_buckets::Shape;
use super::{FairScheduler, unallocated};
use crate::ledger::{Ledger, QueueId};

/// A queue's limit that a container would pass: `used + ask` is more than `limit`.
#[derive(Clone, Copy)]
pub(super) struct Excess {
    pub queue: QueueId,
    pub limit: Resource,
    pub used: Resource,
    pub ask: Resource,
}

#[inline]
fn check(queue: QueueId, limit: Resource, used: Resource, ask: Resource) -> Result<(), Excess> {
    if (used + ask).fits_in(limit) { Ok(()) } else { Err(Excess { queue, limit, used, ask }) }
}

/// The leaves whose AM share admits none of their waiting masters. Heartbeats pass them by until that may have changed.
pub(super) struct BlockedLeaves {
    leaves: Vec<QueueId>,
    /// With more than this unallocated, in either resource, one of them may admit a master.
    watermark: Resource,
}

impl Default for BlockedLeaves {
    fn default() -> BlockedLeaves {
        BlockedLeaves { leaves: Vec::new(), watermark: ResourceLimit::UNLIMITED }
    }
}

impl FairScheduler {
    /// The `maxResources` of the leaf and of every queue above it.
    #[inline]
    pub(super) fn check_maximums(&self, ledger: &Ledger, leaf: QueueId, ask: Resource) -> Result<(), Excess> {
        let mut lineage = ledger.path_to_root(leaf);
        lineage.try_for_each(|queue| check(queue, self.queues[queue].max, ledger.queue(queue).total.allocated, ask))
    }

    /// The `maxAMShare` of its leaf, if the application has no master yet.
    #[inline]
    pub(super) fn check_master(&self, ledger: &Ledger, id: AppId, available: Resource) -> Result<(), Excess> {
        let app = ledger.app(id);
        let first = if app.awaits_master { app.asks.wanted().next() } else { None };
        first.map_or(Ok(()), |set| self.check_master_share(app.queue, set.size(), available))
    }

    /// There is no exception for a leaf's first master.
    fn check_master_share(&self, leaf: QueueId, ask: Resource, available: Resource) -> Result<(), Excess> {
        check(leaf, self.master_limit(leaf, available), self.queues[leaf].masters, ask)
    }

    /// Whether the leaf's AM share leaves the lane's applications any hope.
    #[inline]
    pub(super) fn admits_lane(&self, leaf: QueueId, shape: Shape, available: Resource) -> bool {
        !shape.awaits_master || self.check_master_share(leaf, shape.smallest, available).is_ok()
    }

    /// What the leaf's masters may hold. In a resource of which it has no fair share, as with vcores under the fair
    /// policy, that is a part of what is `available` in the cluster.
    pub(super) fn master_limit(&self, id: QueueId, available: Resource) -> Resource {
        let leaf = &self.queues[id];
        let Some(share) = leaf.terms.master_share else { return ResourceLimit::UNLIMITED };
        self.queue_share(id).zip(available.min_each(leaf.max), |fair, free| {
            ((if fair == 0 { free } else { fair }) as f64 * f64::from(share)).ceil() as i64
        })
    }

    /// An attempt is ending, and its master no longer counts against the AM share.
    pub(super) fn release_master(&mut self, ledger: &Ledger, leaf: QueueId, size: Resource) {
        self.queues[leaf].masters -= size;
        self.unblock(leaf);
        self.relist_lineage(ledger, leaf);
    }

    pub(super) fn block_if_full(&mut self, ledger: &Ledger, leaf: QueueId, available: Resource) {
        if !self.queues[leaf].lanes.masters_blocked && self.stays_blocked(leaf, available) {
            self.queues[leaf].lanes.masters_blocked = true;
            self.blocked.leaves.push(leaf);
            self.relist_lineage(ledger, leaf);
        }
    }

    /// The leaf is left for the caller to relist.
    pub(super) fn unblock(&mut self, leaf: QueueId) {
        if std::mem::take(&mut self.queues[leaf].lanes.masters_blocked) {
            self.blocked.leaves.retain(|&other| other != leaf);
        }
    }

    #[inline]
    pub(super) fn on_more_space(&mut self, ledger: &Ledger) {
        if !unallocated(ledger).fits_in(self.blocked.watermark) {
            self.review_blocked_leaves(ledger);
        }
    }

    pub(super) fn review_blocked_leaves(&mut self, ledger: &Ledger) {
        let mut leaves = std::mem::take(&mut self.blocked).leaves;
        leaves.retain(|&leaf| {
            let blocked = self.stays_blocked(leaf, unallocated(ledger));
            if !blocked {
                self.queues[leaf].lanes.masters_blocked = false;
                self.relist_lineage(ledger, leaf);
            }
            blocked
        });
        self.blocked.leaves = leaves;
    }

    /// Whether the leaf admits none of its waiting masters. If more space could change that, the watermark drops.
    fn stays_blocked(&mut self, leaf: QueueId, available: Resource) -> bool {
        let admits = |available| {
            let mut masters = self.queues[leaf].lanes.iter().filter(|lane| lane.shape.awaits_master);
            masters.any(|lane| self.admits_lane(leaf, lane.shape, available))
        };
        if admits(available) {
            return false;
        }
        if admits(ResourceLimit::UNLIMITED) {
            let watermark = self.queue_share(leaf).zip(available, |fair, free| if fair == 0 { free } else { i64::MAX });
            self.blocked.watermark = self.blocked.watermark.min_each(watermark);
        }
        true
    }
}
