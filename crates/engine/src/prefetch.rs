//! Prefetches a node's data before an event needs it, since the nodes of a large cluster do not fit in the cache.
//!
//! Each first pass fetches the pointers that the second follows.

use yarnsim_model::{Container, prefetch};
use yarnsim_yarn::NodeManager;

use crate::replay::{Event, Replay};

impl Replay {
    /// For the nodes on which tasks end within the next second.
    pub(crate) fn prefetch_nodes_with_timers(&self) {
        let nodes = self.timers.near_events().filter_map(|event| match event {
            Event::TaskTimer(node, _) => Some(node),
            _ => None,
        });
        for node in nodes.clone() {
            prefetch(&self.nodes, node.index(), 1);
            self.rm.prefetch_node(node);
        }
        for node in nodes {
            self.nodes[node.index()].prefetch_for_end();
            let (containers, _) = self.rm.ledger().node(node).containers.as_slices();
            prefetch(containers, 0, containers.len().min(4));
        }
    }
}

/// For the nodes of containers that a master is about to start.
#[inline]
pub fn prefetch_nodes(managers: &[NodeManager], granted: &[Container]) {
    granted.iter().for_each(|container| prefetch(managers, container.node.index(), 1));
    granted.iter().for_each(|container| managers[container.node.index()].prefetch_for_start());
}
