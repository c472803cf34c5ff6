//! The limits that hold an application back on every node: Hadoop's `FSQueue.fitsInMaxShare` and
//! `FSLeafQueue.canRunAppAM`.

use yarnsim_model::{Allocations, AppId, Resource, ResourceLimit};

use super::queue_manager::QueueManager;
use super::request_buckets::BucketKey;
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

/// How many applications the user may run at once. [`RunLimits`](crate::RunLimits) enforces that.
pub(super) fn max_running_apps(file: &Allocations, user: &str) -> i64 {
    file.user_max_apps.get(user).copied().or(file.user_max_apps_default).unwrap_or(i32::MAX).into()
}

impl QueueManager {
    /// The `maxResources` of the leaf and of every queue above it.
    #[inline]
    pub fn check_maximums(&self, ledger: &Ledger, leaf: QueueId, ask: Resource) -> Result<(), LimitExceeded> {
        let mut path = ledger.path_to_root(leaf);
        path.try_for_each(|queue| check(queue, self[queue].max, ledger.queue(queue).total.allocated, ask))
    }

    /// The `maxAMShare` of its leaf, if the application has no master yet.
    #[inline]
    pub fn check_am_share(&self, ledger: &Ledger, id: AppId, available: Resource) -> Result<(), LimitExceeded> {
        let app = ledger.app(id);
        let first = if app.awaits_master { app.asks.wanted().next() } else { None };
        first.map_or(Ok(()), |set| self.check_am_size(app.queue, set.size(), available))
    }

    /// There is no exception for a leaf's first master.
    fn check_am_size(&self, leaf: QueueId, ask: Resource, available: Resource) -> Result<(), LimitExceeded> {
        check(leaf, self.max_am_resource(leaf, available), self[leaf].am_usage, ask)
    }

    /// False if the bucket's applications wait for masters that the leaf's AM share cannot admit.
    #[inline]
    pub fn am_share_admits(&self, leaf: QueueId, bucket_key: BucketKey, available: Resource) -> bool {
        !bucket_key.awaits_master || self.check_am_size(leaf, bucket_key.smallest, available).is_ok()
    }

    pub fn admits_a_waiting_master(&self, leaf: QueueId, available: Resource) -> bool {
        let mut masters = self[leaf].buckets.iter().filter(|bucket| bucket.key.awaits_master);
        masters.any(|bucket| self.am_share_admits(leaf, bucket.key, available))
    }

    /// What the leaf's masters may hold. In a resource of which it has no fair share, as with vcores under the fair
    /// policy, that is a part of what is `available` in the cluster.
    pub fn max_am_resource(&self, id: QueueId, available: Resource) -> Resource {
        let leaf = &self[id];
        let Some(share) = leaf.config.max_am_share else { return ResourceLimit::UNLIMITED };
        self.queue_share(id).zip(available.min_each(leaf.max), |fair, free| {
            ((if fair == 0 { free } else { fair }) as f64 * f64::from(share)).ceil() as i64
        })
    }
}
