//! The space that preemption frees on a node is kept for the starved application: Hadoop's
//! `FSSchedulerNode.resourcesPreemptedForApp`.

use rustc_hash::FxHashMap;
use yarnsim_model::{AppAttemptId, NodeId, Resource};

use crate::calculator::surplus;

/// For each node, oldest first.
#[derive(Default)]
pub(super) struct PreemptedForApps(FxHashMap<NodeId, Vec<PreemptedForApp>>);

#[derive(Clone, Copy)]
pub(super) struct PreemptedForApp {
    pub attempt: AppAttemptId,
    pub amount: Resource,
}

impl PreemptedForApps {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    #[inline]
    pub fn on(&self, node: NodeId) -> &[PreemptedForApp] {
        self.0.get(&node).map_or(&[], Vec::as_slice)
    }

    pub fn add(&mut self, node: NodeId, attempt: AppAttemptId, amount: Resource) {
        let spaces = self.0.entry(node).or_default();
        match spaces.iter_mut().find(|space| space.attempt == attempt) {
            Some(space) => space.amount += amount,
            None => spaces.push(PreemptedForApp { attempt, amount }),
        }
    }

    /// The attempt has been granted `size` on the node.
    #[inline]
    pub fn on_grant(&mut self, node: NodeId, attempt: AppAttemptId, size: Resource) {
        self.retain(node, |space| {
            if space.attempt == attempt {
                space.amount = surplus(space.amount, size);
            }
            space.amount != Resource::ZERO
        });
    }

    /// Stops keeping the node's space for the attempts that are not `still_owed`. Returns whether there were any.
    pub fn clean_up(&mut self, node: NodeId, still_owed: impl Fn(AppAttemptId) -> bool) -> bool {
        let before = self.on(node).len();
        self.retain(node, |space| still_owed(space.attempt));
        self.on(node).len() < before
    }

    pub fn forget_node(&mut self, node: NodeId) {
        self.0.remove(&node);
    }

    #[inline]
    fn retain(&mut self, node: NodeId, keep: impl FnMut(&mut PreemptedForApp) -> bool) {
        if let Some(spaces) = self.0.get_mut(&node) {
            spaces.retain_mut(keep);
            if spaces.is_empty() {
                self.forget_node(node);
            }
        }
    }
}
