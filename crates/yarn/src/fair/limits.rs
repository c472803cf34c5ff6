//! The limits that hold an application back on every node: Hadoop's `FSQueue.fitsInMaxShare` and
//! `FSLeafQueue.canRunAppAM`.

use yarnsim_model::{AppId, Resource, ResourceLimit};

use super::request_buckets::BucketKey;
use super::{FairScheduler, unallocated};
use crate::ledger::{Ledger, QueueId};

/// A queue's limit that a container would pass: `used + ask` is more than `limit`.
#[derive(Clone, Copy)]
pub(super) struct LimitExceeded {
    pub queue: QueueId,
    pub limit: Resource,
    pub used: Resource,
    pub ask: Resource,
}

#[inline]
fn check(queue: QueueId, limit: Resource, used: Resource, ask: Resource) -> Result<(), LimitExceeded> {
    if (used + ask).fits_in(limit) { Ok(()) } else { Err(LimitExceeded { queue, limit, used, ask }) }
}

/// The leaves whose AM share admits none of their waiting masters. Heartbeats skip them until that may have changed.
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
    pub(super) fn check_maximums(&self, ledger: &Ledger, leaf: QueueId, ask: Resource) -> Result<(), LimitExceeded> {
        let mut path = ledger.path_to_root(leaf);
        path.try_for_each(|queue| check(queue, self.queues[queue].max, ledger.queue(queue).total.allocated, ask))
    }

    /// The `maxAMShare` of its leaf, if the application has no master yet.
    #[inline]
    pub(super) fn check_am_share(&self, ledger: &Ledger, id: AppId, available: Resource) -> Result<(), LimitExceeded> {
        let app = ledger.app(id);
        let first = if app.awaits_master { app.asks.wanted().next() } else { None };
        first.map_or(Ok(()), |set| self.check_am_size(app.queue, set.size(), available))
    }

    /// There is no exception for a leaf's first master.
    fn check_am_size(&self, leaf: QueueId, ask: Resource, available: Resource) -> Result<(), LimitExceeded> {
        check(leaf, self.max_am_resource(leaf, available), self.queues[leaf].am_usage, ask)
    }

    /// False if the bucket's applications wait for masters that the leaf's AM share cannot admit.
    #[inline]
    pub(super) fn am_share_admits(&self, leaf: QueueId, bucket_key: BucketKey, available: Resource) -> bool {
        !bucket_key.awaits_master || self.check_am_size(leaf, bucket_key.smallest, available).is_ok()
    }

    /// What the leaf's masters may hold. In a resource of which it has no fair share, as with vcores under the fair
    /// policy, that is a part of what is `available` in the cluster.
    pub(super) fn max_am_resource(&self, id: QueueId, available: Resource) -> Resource {
        let leaf = &self.queues[id];
        let Some(share) = leaf.config.max_am_share else { return ResourceLimit::UNLIMITED };
        self.queue_share(id).zip(available.min_each(leaf.max), |fair, free| {
            ((if fair == 0 { free } else { fair }) as f64 * f64::from(share)).ceil() as i64
        })
    }

    /// An attempt is ending, and its master no longer counts against the AM share.
    pub(super) fn release_am_resource(&mut self, ledger: &Ledger, leaf: QueueId, size: Resource) {
        self.queues[leaf].am_usage -= size;
        self.unblock(leaf);
        self.relist_up_to_root(ledger, leaf);
    }

    pub(super) fn block_if_full(&mut self, ledger: &Ledger, leaf: QueueId, available: Resource) {
        if !self.queues[leaf].buckets.masters_blocked && self.stays_blocked(leaf, available) {
            self.queues[leaf].buckets.masters_blocked = true;
            self.blocked.leaves.push(leaf);
            self.relist_up_to_root(ledger, leaf);
        }
    }

    /// The leaf is left for the caller to relist.
    pub(super) fn unblock(&mut self, leaf: QueueId) {
        if self.queues[leaf].buckets.masters_blocked {
            self.queues[leaf].buckets.masters_blocked = false;
            self.blocked.leaves.retain(|&other| other != leaf);
        }
    }

    #[inline]
    pub(super) fn on_space_freed(&mut self, ledger: &Ledger) {
        if !unallocated(ledger).fits_in(self.blocked.watermark) {
            self.review_blocked_leaves(ledger);
        }
    }

    pub(super) fn review_blocked_leaves(&mut self, ledger: &Ledger) {
        let mut leaves = std::mem::take(&mut self.blocked).leaves;
        leaves.retain(|&leaf| {
            let blocked = self.stays_blocked(leaf, unallocated(ledger));
            if !blocked {
                self.queues[leaf].buckets.masters_blocked = false;
                self.relist_up_to_root(ledger, leaf);
            }
            blocked
        });
        self.blocked.leaves = leaves;
    }

    /// Whether the leaf admits none of its waiting masters. If more space could change that, the watermark drops.
    fn stays_blocked(&mut self, leaf: QueueId, available: Resource) -> bool {
        let admits = |available| {
            let mut masters = self.queues[leaf].buckets.iter().filter(|bucket| bucket.key.awaits_master);
            masters.any(|bucket| self.am_share_admits(leaf, bucket.key, available))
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
