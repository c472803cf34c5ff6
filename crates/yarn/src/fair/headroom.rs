//! What a master is told that it could still get.

use yarnsim_model::{AppId, NodeId, Resource, SchedulingPolicy};

use super::{FairScheduler, less, unallocated};
use crate::ledger::Ledger;

/// The nodes on an application's blacklist. Hadoop lists them when the blacklist changes, and at no other time.
#[derive(Default)]
pub(super) struct Avoided {
    blacklist_changes: u64,
    nodes: Vec<NodeId>,
    /// The size of those that have left since, all of which still counts as free.
    lost: Resource,
}

impl Avoided {
    #[inline]
    pub fn follow(&mut self, ledger: &Ledger, app: AppId) {
        let blacklist_changes = ledger.app(app).ask_log.blacklist_changes;
        if self.blacklist_changes != blacklist_changes {
            let nodes = ledger.nodes().map(|(node, _)| node).filter(|&node| ledger.avoids(app, node)).collect();
            *self = Avoided { blacklist_changes, nodes, lost: Resource::ZERO };
        }
    }

    pub fn lose(&mut self, ledger: &Ledger, node: NodeId) {
        if let Ok(index) = self.nodes.binary_search(&node) {
            self.nodes.remove(index);
            self.lost += ledger.node(node).total;
        }
    }

    #[inline]
    fn free(&self, ledger: &Ledger) -> Resource {
        self.lost + self.nodes.iter().map(|&node| ledger.node(node).free).sum()
    }
}

impl FairScheduler {
    /// What is left of the leaf's fair share, within its maximum and the cluster's free space.
    #[inline]
    pub(super) fn room_for(&self, ledger: &Ledger, app: AppId) -> Resource {
        let id = ledger.app(app).queue;
        let (leaf, used) = (&self.queues[id], ledger.queue(id).total.allocated);
        let below_max = leaf.max.zip(used, i64::saturating_sub);
        let within_reach = less(unallocated(ledger), self.attempts[app].avoided.free(ledger)).min_each(below_max);
        let within_share = within_reach.min_each(less(self.queue_share(id), used));
        match leaf.terms.policy {
            SchedulingPolicy::Drf => within_share,
            _ => Resource::new(within_share.memory_mb, within_reach.vcores),
        }
    }
}
