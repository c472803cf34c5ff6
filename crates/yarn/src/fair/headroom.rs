//! What a master is told that it could still get: Hadoop's `FSAppAttempt.getHeadroom`.

use yarnsim_model::{NodeId, Resource, SchedulingPolicy};

use super::node_tracker::NodeTracker;
use super::queue_manager::QueueManager;
use super::{FsAppAttempt, unallocated};
use crate::calculator::surplus;
use crate::ledger::{App, Ledger};

/// The nodes on an application's blacklist. Hadoop lists them when the blacklist changes, and at no other time.
#[derive(Default)]
pub(super) struct BlacklistedNodes {
    blacklist_changes: u64,
    nodes: Vec<BlacklistedNode>,
}

/// A node as it was when it was listed.
struct BlacklistedNode {
    node: NodeId,
    departures: u32,
    total: Resource,
}

impl BlacklistedNodes {
    #[inline]
    pub fn refresh(&mut self, ledger: &Ledger, tracker: &NodeTracker, app: &App) {
        if self.blacklist_changes == app.request_log.blacklist_changes {
            return;
        }
        self.blacklist_changes = app.request_log.blacklist_changes;
        let mut nodes: Vec<NodeId> =
            app.blacklist.iter().flat_map(|place| tracker.at(ledger, place)).copied().collect();
        nodes.sort_unstable();
        nodes.dedup();
        let list =
            |node| BlacklistedNode { node, departures: tracker.departures(node), total: ledger.node(node).total };
        self.nodes = nodes.into_iter().map(list).collect();
    }

    /// All of a node that has left since counts as free.
    #[inline]
    fn free(&self, ledger: &Ledger, tracker: &NodeTracker) -> Resource {
        let has_left = |listed: &BlacklistedNode| tracker.departures(listed.node) != listed.departures;
        self.nodes
            .iter()
            .map(|listed| if has_left(listed) { listed.total } else { ledger.node(listed.node).free })
            .sum()
    }
}

impl FsAppAttempt {
    /// What is left of the leaf's fair share, within its maximum and the cluster's free space.
    #[inline]
    pub fn headroom(&self, ledger: &Ledger, app: &App, queues: &QueueManager, nodes: &NodeTracker) -> Resource {
        let id = app.queue;
        let (leaf, used) = (&queues[id], ledger.queue(id).total.allocated);
        let below_max = leaf.max - used;
        let within_reach = surplus(unallocated(ledger), self.blacklisted.free(ledger, nodes)).min_each(below_max);
        let within_share = within_reach.min_each(surplus(queues.queue_share(id), used));
        match leaf.config.policy {
            // Hadoop leaves the custom types out.
            SchedulingPolicy::Drf => Resource::new(within_share.memory_mb(), within_share.vcores()),
            _ => Resource::new(within_share.memory_mb(), within_reach.vcores()),
        }
    }
}
