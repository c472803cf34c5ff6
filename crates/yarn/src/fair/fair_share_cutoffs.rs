//! Only a starved application may reserve a node. A leaf's
//! [`fair_share_cutoff`](super::request_buckets::RequestBuckets::fair_share_cutoff) lets the heartbeat of a full node skip
//! all the applications that have their shares, where Hadoop asks `FSAppAttempt.isStarved` of each.

use yarnsim_model::Resource;

use super::policy::Schedulable;
use super::queue_manager::QueueManager;
use crate::ledger::{Ledger, QueueId};

pub(super) struct FairShareCutoffs {
    /// The leaves whose cutoff is known.
    leaves: Vec<QueueId>,
    /// Added to the share of weight 1. Each share is rounded by itself, so other weights are not quite in proportion.
    margin: Resource,
}

impl FairShareCutoffs {
    pub fn new(size_based_weight: bool) -> FairShareCutoffs {
        let margin = if size_based_weight { Resource::uniform(2) } else { Resource::ZERO };
        FairShareCutoffs { leaves: Vec::new(), margin }
    }

    /// Computes the leaf's cutoff, and keeps it fresh from now on.
    pub fn track(&mut self, ledger: &Ledger, queues: &mut QueueManager, leaf: QueueId) {
        if queues[leaf].buckets.fair_share_cutoff.is_none() {
            self.leaves.push(leaf);
            self.compute(ledger, queues, leaf);
        }
    }

    /// The claims on the leaf's share may have changed.
    pub fn refresh(&self, ledger: &Ledger, queues: &mut QueueManager, leaf: QueueId) {
        if queues[leaf].buckets.fair_share_cutoff.is_some() {
            self.compute(ledger, queues, leaf);
        }
    }

    /// Any share may have changed.
    pub fn refresh_all(&mut self, ledger: &Ledger, queues: &mut QueueManager) {
        for leaf in std::mem::take(&mut self.leaves) {
            queues[leaf].buckets.fair_share_cutoff = None;
            if !queues[leaf].buckets.is_empty() {
                self.track(ledger, queues, leaf);
            }
        }
    }

    fn compute(&self, ledger: &Ledger, queues: &mut QueueManager, leaf: QueueId) {
        let used = queues.weighted_share(leaf, 1.0) + self.margin;
        let at_its_share = Schedulable { used, demand: Resource::new(1, 1), min: Resource::ZERO, weight: 1.0 };
        let sort_key = at_its_share.sort_key(queues[leaf].config.policy, ledger.cluster_total());
        queues[leaf].buckets.fair_share_cutoff = Some(sort_key.before_ties());
        if queues.need_of(ledger, leaf) != queues[leaf].entry.need {
            queues.relist_up_to_root(ledger, leaf);
        }
    }
}
