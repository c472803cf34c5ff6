//! Who is offered a node first. Sibling queues follow Hadoop's `PriorityUtilizationQueueOrderingPolicy`, and a leaf's
//! applications its `FifoOrderingPolicy` or `FairOrderingPolicy`.

use std::cmp::Reverse;

use yarnsim_model::{AppId, CustomAmounts, Partition, Resource, Time};

use super::config::{AppOrdering, CapacityConfig};
use super::queue_tree::QueueTree;
use super::{PartitionMode, used};
use crate::Ledger;
use crate::calculator::size_weight;
use crate::ledger::{App, QueueId};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct AppRank {
    /// Under `fair`, the memory in use. Under `fifo`, the negated priority, and the next two fields are not used.
    load: i64,
    started: Time,
    is_idle: bool,
    pub app: AppId,
}

impl AppRank {
    /// The rank with this much memory in use and asked for.
    #[inline]
    pub fn new(ordering: AppOrdering, app: &App, [used_mb, pending_mb]: [i64; 2]) -> AppRank {
        let demand = used_mb + pending_mb;
        let load = match ordering {
            AppOrdering::Fifo => {
                return AppRank { load: -i64::from(app.priority), app: app.attempt.app, ..AppRank::default() };
            }
            // Positive floats sort as their bits do.
            AppOrdering::FairBySize if used_mb > 0 => (used_mb as f64 / size_weight(demand)).to_bits() as i64,
            _ => used_mb,
        };
        AppRank { load, started: app.started, is_idle: demand == 0, app: app.attempt.app }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct QueueRank {
    /// Three flags, each of which puts a queue later: no access to the label, no guarantee, guarantee reached.
    class: u8,
    priority: Reverse<i32>,
    /// The bits of a float that is not negative.
    utilization: u32,
    size: Reverse<((i64, i64, CustomAmounts), u32)>,
    queue: QueueId,
}

/// For each parent and partition mode, the children that have demand, in order. Only the queues that have changed are
/// sorted again, when the order is next read.
#[derive(Clone)]
pub(super) struct QueueOrder {
    modes: Vec<PartitionMode>,
    /// By queue, then by [`PartitionMode::index`].
    entries: Vec<OrderEntry>,
    stride: usize,
    /// The queues that have changed since the last [`QueueOrder::refresh`].
    changed: Vec<QueueId>,
    has_changed: Vec<bool>,
}

#[derive(Clone, Default)]
struct OrderEntry {
    /// The queue's rank among its siblings, or `None` if it has no demand.
    rank: Option<QueueRank>,
    /// In reverse order. A release moves a queue to the front, and the end of a `Vec` is the cheap place to add and
    /// remove.
    children: Vec<QueueId>,
}

impl QueueOrder {
    pub fn new(ledger: &Ledger) -> QueueOrder {
        QueueOrder {
            modes: PartitionMode::all(ledger).collect(),
            entries: Vec::new(),
            stride: 2 * ledger.labels().len(),
            changed: Vec::new(),
            has_changed: Vec::new(),
        }
    }

    /// Makes room for the queue with the next id.
    pub fn add_queue(&mut self) {
        self.has_changed.push(false);
        self.entries.resize_with(self.has_changed.len() * self.stride, OrderEntry::default);
    }

    #[inline]
    pub fn children_in_reverse(&self, parent: QueueId, mode: PartitionMode) -> &[QueueId] {
        &self.entries[parent.index() * self.stride + mode.index()].children
    }

    /// The usage, demand or share of the queue has changed, and so perhaps its ancestors'.
    #[inline]
    pub fn mark_changed(&mut self, queue: QueueId) {
        if !self.has_changed[queue.index()] {
            self.has_changed[queue.index()] = true;
            self.changed.push(queue);
        }
    }

    #[inline]
    pub fn refresh(&mut self, config: &CapacityConfig, tree: &QueueTree, ledger: &Ledger) {
        if !config.uses_caches {
            self.sort_all(config, tree, ledger);
            return;
        }
        while let Some(queue) = self.changed.pop() {
            self.has_changed[queue.index()] = false;
            let Some(parent) = ledger.queue(queue).parent else { continue };
            for &mode in &self.modes {
                let rank =
                    has_demand(ledger, queue, mode).then(|| rank(config, tree, ledger, queue, parent, mode.partition));
                let entry = |queue: QueueId| queue.index() * self.stride + mode.index();
                if self.entries[entry(queue)].rank == rank {
                    continue;
                }
                let mut siblings = std::mem::take(&mut self.entries[entry(parent)].children);
                let position = |siblings: &[QueueId], rank| {
                    let is_behind = |&other: &QueueId| self.entries[entry(other)].rank > Some(rank);
                    match siblings {
                        [.., first] if is_behind(first) => siblings.len(),
                        [.., first] if *first == queue => siblings.len() - 1,
                        _ => siblings.partition_point(is_behind),
                    }
                };
                if let Some(old) = self.entries[entry(queue)].rank {
                    siblings.remove(position(&siblings, old));
                }
                if let Some(rank) = rank {
                    siblings.insert(position(&siblings, rank), queue);
                }
                self.entries[entry(parent)].children = siblings;
                self.entries[entry(queue)].rank = rank;
            }
            if parent != QueueId::ROOT {
                self.mark_changed(parent);
            }
        }
    }

    /// Sorts the children of every parent, whatever has changed, as Hadoop does.
    #[cold]
    pub fn sort_all(&mut self, config: &CapacityConfig, tree: &QueueTree, ledger: &Ledger) {
        for (parent, _) in tree.iter() {
            for &mode in &self.modes {
                let mut children: Vec<QueueId> = ledger
                    .queue(parent)
                    .children
                    .iter()
                    .copied()
                    .filter(|&child| has_demand(ledger, child, mode))
                    .collect();
                children
                    .sort_by_cached_key(|&child| Reverse(rank(config, tree, ledger, child, parent, mode.partition)));
                self.entries[parent.index() * self.stride + mode.index()].children = children;
            }
        }
    }
}

#[inline]
fn has_demand(ledger: &Ledger, queue: QueueId, mode: PartitionMode) -> bool {
    ledger.queue(queue).usage(mode.asked()).pending != Resource::ZERO
}

#[inline]
fn rank(
    config: &CapacityConfig,
    tree: &QueueTree,
    ledger: &Ledger,
    id: QueueId,
    parent: QueueId,
    partition: Partition,
) -> QueueRank {
    if ledger.queue(parent).children.len() == 1 {
        return QueueRank {
            class: 0,
            priority: Reverse(0),
            utilization: 0,
            size: Reverse(Default::default()),
            queue: id,
        };
    }
    let (queue, total) = (&tree[id], ledger.partition_total(partition));
    let (share, scale) = (queue.share(partition), config.calculator.scale(total));
    let has_guarantee = share.fraction != 0.0;
    let base = if has_guarantee { scale.max(share.guarantee, config.minimum) } else { total };
    let utilization = scale.divide(used(ledger, id, partition), base).abs();
    let size = match queue.config.quota(partition).guarantee {
        Resource::ZERO => (Resource::ZERO.amounts(), share.fraction.abs().to_bits()),
        size => (size.amounts(), 0),
    };
    QueueRank {
        class: u8::from(!share.is_accessible) << 2 | u8::from(!has_guarantee) << 1 | u8::from(utilization >= 1.0),
        priority: Reverse(tree.priority(parent, id)),
        utilization: utilization.to_bits(),
        size: Reverse(size),
        queue: id,
    }
}
