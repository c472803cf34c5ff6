//! A partition together with Hadoop's `SchedulingMode`, which says whether its exclusivity is respected.

use yarnsim_model::Partition;

use crate::Ledger;

/// The nodes of one partition, as offered to the requests for their label or, if borrowed, to the requests without a
/// label.
#[derive(Clone, Copy, Debug)]
pub(super) struct PartitionMode {
    pub partition: Partition,
    pub is_borrowed: bool,
}

impl PartitionMode {
    /// Every mode in which the cluster's nodes can be offered.
    pub fn all(ledger: &Ledger) -> impl Iterator<Item = PartitionMode> {
        let lent = ledger.partitions().filter(|partition| !ledger.labels()[partition.index()].exclusive);
        ledger.partitions().map(PartitionMode::own).chain(lent.map(PartitionMode::borrowed))
    }

    #[inline]
    pub fn own(partition: Partition) -> PartitionMode {
        PartitionMode { partition, is_borrowed: false }
    }

    pub fn borrowed(partition: Partition) -> PartitionMode {
        PartitionMode { partition, is_borrowed: true }
    }

    /// The label of the requests that it serves.
    #[inline]
    pub fn asked(self) -> Partition {
        if self.is_borrowed { Partition::DEFAULT } else { self.partition }
    }

    #[inline]
    pub fn index(self) -> usize {
        2 * self.partition.index() + usize::from(self.is_borrowed)
    }
}
