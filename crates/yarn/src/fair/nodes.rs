//! The nodes in the order in which they joined, which is the order of the search for victims.

use yarnsim_model::{NodeId, RackId};

#[derive(Default)]
pub(super) struct Roster {
    all: Vec<NodeId>,
    by_rack: Vec<Vec<NodeId>>,
}

impl Roster {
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
    }

    pub fn all(&self) -> &[NodeId] {
        &self.all
    }

    pub fn on(&self, rack: RackId) -> &[NodeId] {
        self.by_rack.get(rack.index()).map_or(&[], Vec::as_slice)
    }
}
