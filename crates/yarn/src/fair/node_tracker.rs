//! The nodes in the order in which they joined, as in Hadoop's `ClusterNodeTracker`. Preemption searches in this order.

use rustc_hash::FxHashMap;
use yarnsim_model::{NodeId, RackId, ResourceName};

use crate::Ledger;

#[derive(Default)]
pub(super) struct NodeTracker {
    all: Vec<NodeId>,
    by_rack: Vec<Vec<NodeId>>,
    /// How often each node has left.
    departures: FxHashMap<NodeId, u32>,
}

impl NodeTracker {
    pub fn add(&mut self, node: NodeId, rack: RackId) {
        if self.by_rack.len() <= rack.index() {
            self.by_rack.resize_with(rack.index() + 1, Vec::new);
        }
        self.all.push(node);
        self.by_rack[rack.index()].push(node);
    }

    pub fn remove(&mut self, node: NodeId, rack: RackId) {
        for nodes in [&mut self.all, &mut self.by_rack[rack.index()]] {
            nodes.retain(|&other| other != node);
        }
        *self.departures.entry(node).or_default() += 1;
    }

    /// As when Hadoop gives a node another size.
    pub fn move_to_end(&mut self, node: NodeId, rack: RackId) {
        for nodes in [&mut self.all, &mut self.by_rack[rack.index()]] {
            nodes.sort_by_key(|&other| other == node);
        }
    }

    pub fn departures(&self, node: NodeId) -> u32 {
        self.departures.get(&node).copied().unwrap_or(0)
    }

    pub fn all(&self) -> &[NodeId] {
        &self.all
    }

    pub fn on(&self, rack: RackId) -> &[NodeId] {
        self.by_rack.get(rack.index()).map_or(&[], Vec::as_slice)
    }

    pub fn at<'a>(&'a self, ledger: &Ledger, place: &'a ResourceName) -> &'a [NodeId] {
        match place {
            ResourceName::Any => self.all(),
            ResourceName::Rack(rack) => self.on(*rack),
            ResourceName::Host(node) if ledger.is_active(*node) => std::slice::from_ref(node),
            ResourceName::Host(_) => &[],
        }
    }
}
