//! The leaves whose `maxAMShare` admits none of their waiting masters. Heartbeats skip those masters until that may have
//! changed, where Hadoop asks `FSLeafQueue.canRunAppAM` again for each.

use yarnsim_model::{Resource, ResourceLimit};

use super::queue_manager::QueueManager;
use super::unallocated;
use crate::ledger::{Ledger, QueueId};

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

impl BlockedLeaves {
    pub fn contains(&self, leaf: QueueId) -> bool {
        self.leaves.contains(&leaf)
    }

    pub fn block_if_full(&mut self, ledger: &Ledger, queues: &mut QueueManager, leaf: QueueId, available: Resource) {
        if queues[leaf].buckets.masters_blocked || queues.admits_a_waiting_master(leaf, available) {
            return;
        }
        queues[leaf].buckets.masters_blocked = true;
        self.leaves.push(leaf);
        self.watermark = self.watermark.min_each(watermark_of(queues, leaf, available));
        queues.relist_up_to_root(ledger, leaf);
    }

    /// The leaf is left for the caller to relist.
    pub fn unblock(&mut self, queues: &mut QueueManager, leaf: QueueId) {
        if queues[leaf].buckets.masters_blocked {
            queues[leaf].buckets.masters_blocked = false;
            self.leaves.retain(|&other| other != leaf);
        }
    }

    #[inline]
    pub fn on_space_freed(&mut self, ledger: &Ledger, queues: &mut QueueManager) {
        if !unallocated(ledger).fits_in(self.watermark) {
            self.review(ledger, queues);
        }
    }

    /// Unblocks every leaf that now admits a master.
    pub fn review(&mut self, ledger: &Ledger, queues: &mut QueueManager) {
        let available = unallocated(ledger);
        self.watermark = ResourceLimit::UNLIMITED;
        self.leaves.retain(|&leaf| {
            if queues.admits_a_waiting_master(leaf, available) {
                queues[leaf].buckets.masters_blocked = false;
                queues.relist_up_to_root(ledger, leaf);
                return false;
            }
            self.watermark = self.watermark.min_each(watermark_of(queues, leaf, available));
            true
        });
    }
}

/// How much can be unallocated without the blocked leaf admitting a master. Only a resource in which it has no fair
/// share can make a difference.
fn watermark_of(queues: &QueueManager, leaf: QueueId, available: Resource) -> Resource {
    if !queues.admits_a_waiting_master(leaf, ResourceLimit::UNLIMITED) {
        return ResourceLimit::UNLIMITED;
    }
    queues.queue_share(leaf).zip(available, |fair, free| if fair == 0 { free } else { i64::MAX })
}
