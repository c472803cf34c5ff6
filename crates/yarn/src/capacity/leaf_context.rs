//! What a leaf queue's limits are computed from.

use yarnsim_model::{HadoopVersion, Partition, Resource};

use super::config::{CapacityConfig, LeafConfig};
use super::leaf_skip_cache::LeafSkipCache;
use super::queue_tree::{CsQueue, QueueTree};
use crate::calculator::Scale;
use crate::ledger::{Ledger, QueueId};

/// All that a leaf's limits depend on, apart from its own state.
pub(super) struct LeafContext<'a> {
    pub config: &'a CapacityConfig,
    pub queue: &'a CsQueue,
    pub leaf_config: &'a LeafConfig,
    pub ledger: &'a Ledger,
    /// See [`LeafSkipCache::parent_limit`].
    pub parent_limit: Resource,
}

impl<'a> LeafContext<'a> {
    #[inline]
    pub fn new(
        config: &'a CapacityConfig,
        tree: &'a QueueTree,
        skip_cache: &LeafSkipCache,
        ledger: &'a Ledger,
        leaf: QueueId,
    ) -> LeafContext<'a> {
        let queue = &tree[leaf];
        let leaf_config = queue.config.leaf.as_ref().expect("the queue is a leaf");
        LeafContext { config, queue, leaf_config, ledger, parent_limit: skip_cache.parent_limit(leaf) }
    }

    #[inline]
    pub fn cluster(&self) -> Scale {
        self.config.calculator.scale(self.ledger.cluster_total())
    }

    /// The most that the leaf could hold when it was last offered a node. Headroom and the AM limit go by this.
    #[inline]
    pub fn ceiling(&self) -> Resource {
        // Until then Hadoop 3.3 goes by the whole cluster, in a leaf that is new or has been refreshed.
        if self.config.version == HadoopVersion::V3_3 && self.parent_limit == self.ledger.cluster_total() {
            return self.parent_limit;
        }
        let round_down = |amount| self.config.calculator.round_down(amount, self.config.minimum);
        self.cluster().min(round_down(self.queue.share(Partition::DEFAULT).maximum), round_down(self.parent_limit))
    }

    /// What the AM limit is a part of: the queue's guarantee, or what it could hold if that is more.
    pub fn am_limit_base(&self, partition: Partition) -> Resource {
        let (guarantee, ceiling) = (self.queue.share(partition).guarantee, self.ceiling());
        let is_elastic = partition == Partition::DEFAULT && self.config.calculator.fits(guarantee, ceiling);
        if is_elastic { ceiling } else { guarantee }
    }
}
