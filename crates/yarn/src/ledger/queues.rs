//! The queue tree, and what each queue holds as in Hadoop's `ResourceUsage`. Limits and ordering are left to each
//! scheduler.

use std::sync::Arc;

use yarnsim_model::{Partition, Resource};

use super::Ledger;

/// A queue's number, in order of creation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct QueueId(pub u32);

impl QueueId {
    /// The queue `root`, which every ledger has.
    pub const ROOT: QueueId = QueueId(0);

    /// Its place in [`Ledger::queues`].
    #[inline]
    pub const fn index(self) -> usize {
        self.0 as usize
    }
}

/// A queue's place in the tree, and what it holds.
#[derive(Debug)]
pub struct Queue {
    /// As in `root.eng.dev`.
    pub path: Arc<str>,
    pub parent: Option<QueueId>,
    /// In order of creation.
    pub children: Vec<QueueId>,
    /// Over all partitions, descendants included.
    pub total: ResourceUsage,
    /// Empty in a cluster without labels.
    by_partition: Vec<ResourceUsage>,
    changed: bool,
}

/// What the applications in a queue hold, have reserved and ask for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ResourceUsage {
    pub allocated: Resource,
    pub reserved: Resource,
    /// The ANY rows, whether or not they can be served.
    pub pending: Resource,
}

impl ResourceUsage {
    pub(super) fn add(&mut self, other: ResourceUsage, sign: i64) {
        self.allocated += other.allocated * sign;
        self.reserved += other.reserved * sign;
        self.pending += other.pending * sign;
    }
}

impl Queue {
    pub(super) fn new(path: Arc<str>, parent: Option<QueueId>, partitions: usize) -> Queue {
        let by_partition = vec![ResourceUsage::default(); if partitions > 1 { partitions } else { 0 }];
        Queue { path, parent, children: Vec::new(), total: ResourceUsage::default(), by_partition, changed: false }
    }

    /// The last part of the path.
    pub fn name(&self) -> &str {
        self.path.rsplit_once('.').map_or(&self.path, |(_, name)| name)
    }

    /// Its usage in one partition, descendants included.
    #[inline]
    pub fn usage(&self, partition: Partition) -> &ResourceUsage {
        self.by_partition.get(partition.index()).unwrap_or(&self.total)
    }
}

impl Ledger {
    /// Adds a child to `parent`. The caller must see to it that the name is new there and has no dot.
    pub fn add_queue(&mut self, parent: QueueId, name: &str) -> QueueId {
        let id = QueueId(self.queues.len() as u32);
        let path: Arc<str> = format!("{}.{name}", self.queue(parent).path).into();
        self.queues.push(Queue::new(path.clone(), Some(parent), self.labels.len()));
        self.queues[parent.index()].children.push(id);
        self.queue_paths.insert(path, id);
        id
    }

    /// Takes an empty queue out of the tree. Its id stays valid, and is not used again.
    pub(crate) fn remove_queue(&mut self, id: QueueId) {
        let Queue { path, parent, .. } = &self.queues[id.index()];
        self.queue_paths.remove(path);
        let parent = parent.expect("the root stays");
        self.queues[parent.index()].children.retain(|&child| child != id);
    }

    /// False for a queue that a refresh has removed.
    pub fn has_queue(&self, id: QueueId) -> bool {
        self.find_queue(&self.queue(id).path) == Some(id)
    }

    /// Panics unless the id came from this ledger.
    #[inline]
    pub fn queue(&self, id: QueueId) -> &Queue {
        &self.queues[id.index()]
    }

    /// Indexed by [`QueueId`]; a parent comes before its children. Those that have been removed are still here.
    pub fn queues(&self) -> &[Queue] {
        &self.queues
    }

    /// Looks a queue up by its full path, such as `root.eng.dev`.
    pub fn find_queue(&self, path: &str) -> Option<QueueId> {
        self.queue_paths.get(path).copied()
    }

    /// The queue, its parent, and so on up to the root.
    #[inline]
    pub fn path_to_root(&self, id: QueueId) -> impl Iterator<Item = QueueId> {
        std::iter::successors(Some(id), |&id| self.queue(id).parent)
    }

    /// Applies a change to a leaf and all its ancestors.
    #[inline]
    pub(super) fn charge(&mut self, leaf: QueueId, partition: Partition, change: impl Fn(&mut ResourceUsage)) {
        self.changed = true;
        if !self.queues[leaf.index()].changed {
            self.queues[leaf.index()].changed = true;
            self.changed_queues.push(leaf);
        }
        let mut next = Some(leaf);
        while let Some(id) = next {
            let queue = &mut self.queues[id.index()];
            change(&mut queue.total);
            if let Some(usage) = queue.by_partition.get_mut(partition.index()) {
                change(usage);
            }
            next = queue.parent;
        }
    }

    /// Has every busy leaf sampled again, since its guarantee may have changed.
    pub(crate) fn touch_leaves(&mut self) {
        for id in (1..self.queues.len() as u32).map(QueueId) {
            if self.queue(id).children.is_empty() && self.queue(id).total != ResourceUsage::default() {
                self.charge(id, Partition::DEFAULT, |_| {});
            }
        }
    }

    /// The leaves that were charged since the last call, in order.
    pub(crate) fn take_changed_queues(&mut self) -> Vec<QueueId> {
        self.changed_queues.sort_unstable();
        self.changed_queues.iter().for_each(|id| self.queues[id.index()].changed = false);
        std::mem::take(&mut self.changed_queues)
    }
}
