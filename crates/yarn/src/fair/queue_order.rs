//! Keeps each queue sorted among its siblings. Hadoop's `FSParentQueue` sorts them for each container instead.
//!
//! To relist a queue is to recompute its entry in its parent's list and move it to match.

use yarnsim_model::Resource;

use super::parent_queue::{ChildEntry, Need};
use super::policy::Schedulable;
use super::queue_manager::{FsQueue, QueueKind, QueueManager};
use crate::ledger::{Ledger, QueueId};

impl FsQueue {
    #[inline]
    pub fn schedulable(&self, used: Resource) -> Schedulable {
        Schedulable { used, demand: self.demand, min: self.config.min, weight: self.config.weight }
    }
}

impl QueueManager {
    #[inline]
    pub fn relist_up_to_root(&mut self, ledger: &Ledger, leaf: QueueId) {
        for queue in ledger.path_to_root(leaf) {
            self.relist_queue(ledger, queue);
        }
    }

    /// The queues above it are left for the caller to relist.
    #[inline]
    pub fn relist_queue(&mut self, ledger: &Ledger, id: QueueId) {
        self.note_usage(id, ledger.queue(id).total.allocated);
        let need = self.need_of(ledger, id);
        let queue = &mut self[id];
        let old = queue.entry.need;
        let Some(parent) = queue.parent else {
            queue.entry.need = need;
            return;
        };
        // A child that is listed alone needs no order, so its sort key is refreshed only when a sibling joins it.
        let only_child = self[parent].ordered_children.only_child();
        if old == need && (need == Need::UNLISTED || only_child.is_some()) {
            return;
        }
        if let Some(sibling) = only_child.filter(|&sibling| sibling != id) {
            self.write_entry(ledger, parent, sibling, self[sibling].entry.need);
        }
        self.write_entry(ledger, parent, id, need);
    }

    fn write_entry(&mut self, ledger: &Ledger, parent: QueueId, id: QueueId, need: Need) {
        let (queue, old) = (&self[id], self[id].entry);
        let schedulable = queue.schedulable(ledger.queue(id).total.allocated);
        let FsQueue { ordered_children, config, .. } = &mut self[parent];
        let new = ChildEntry { sort_key: schedulable.sort_key(config.policy, ledger.cluster_total()), need, ..old };
        ordered_children.replace(&old, new);
        self[id].entry = new;
    }

    #[inline(always)]
    pub fn need_of(&self, ledger: &Ledger, id: QueueId) -> Need {
        let FsQueue { kind, max, buckets, ordered_children, .. } = &self[id];
        let allows = |size: Resource| (ledger.queue(id).total.allocated + size).fits_in(*max);
        if *kind == QueueKind::Leaf {
            let usable = buckets.iter().filter(|bucket| buckets.is_unblocked(bucket) && allows(bucket.key.smallest));
            Need::least(usable.map(|bucket| {
                Need::of(if buckets.wants_full_nodes(bucket) { Resource::ZERO } else { bucket.key.smallest })
            }))
        } else if allows(self.smallest_container) {
            ordered_children.least_need()
        } else {
            Need::UNLISTED
        }
    }
}
