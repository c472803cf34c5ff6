//! What masters are told of nodes that come and go: Hadoop's `NodesListManager`, and `RMAppImpl.pullRMNodeUpdates`.
//!
//! Hadoop tells every application at once. Here there is one list, and each application has its place in that.

use rustc_hash::FxHashMap;
use yarnsim_model::{NodeId, NodeUpdateType};

#[derive(Default)]
pub(super) struct NodeUpdates {
    /// An update that a later one replaces is `None`.
    updates: Vec<Option<(NodeId, NodeUpdateType)>>,
    /// The place of each active node's latest update.
    latest: FxHashMap<NodeId, usize>,
}

impl NodeUpdates {
    pub fn add(&mut self, node: NodeId, update: NodeUpdateType) {
        if let Some(earlier) = self.latest.remove(&node) {
            self.updates[earlier] = None;
        }
        // A node that comes back is a new one to Hadoop, so its loss is still reported.
        if update != NodeUpdateType::Unusable {
            self.latest.insert(node, self.updates.len());
        }
        self.updates.push(Some((node, update)));
    }

    /// The place of an application that has heard of everything so far.
    pub fn end(&self) -> usize {
        self.updates.len()
    }

    /// Fills `news` with what has happened since `place`, and moves that on.
    #[inline]
    pub fn pull(&self, place: &mut usize, news: &mut Vec<(NodeId, NodeUpdateType)>) {
        news.clear();
        if *place < self.end() {
            news.extend(self.updates[std::mem::replace(place, self.end())..].iter().flatten());
        }
    }
}
