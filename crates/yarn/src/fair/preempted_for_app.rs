//! The space that preemption clears on a node is kept for the application that it was cleared for.

use rustc_hash::FxHashMap;
use yarnsim_model::{AppAttemptId, NodeId, Resource};

use super::FairScheduler;
use crate::calculator::surplus;
use crate::ledger::Ledger;

/// Each node's, oldest first.
#[derive(Default)]
pub(super) struct Earmarks(FxHashMap<NodeId, Vec<Earmark>>);

#[derive(Clone, Copy)]
pub(super) struct Earmark {
    pub attempt: AppAttemptId,
    pub amount: Resource,
}

impl Earmarks {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    #[inline]
    pub fn on(&self, node: NodeId) -> &[Earmark] {
        self.0.get(&node).map_or(&[], Vec::as_slice)
    }

    pub fn add(&mut self, node: NodeId, attempt: AppAttemptId, amount: Resource) {
        let earmarks = self.0.entry(node).or_default();
        match earmarks.iter_mut().find(|earmark| earmark.attempt == attempt) {
            Some(earmark) => earmark.amount += amount,
            None => earmarks.push(Earmark { attempt, amount }),
        }
    }

    /// The attempt has been granted `size` on the node.
    #[inline]
    pub fn redeem(&mut self, node: NodeId, attempt: AppAttemptId, size: Resource) {
        self.retain(node, |earmark| {
            if earmark.attempt == attempt {
                earmark.amount = surplus(earmark.amount, size);
            }
            earmark.amount != Resource::ZERO
        });
    }

    pub fn forget_node(&mut self, node: NodeId) {
        self.0.remove(&node);
    }

    #[inline]
    fn retain(&mut self, node: NodeId, keep: impl FnMut(&mut Earmark) -> bool) {
        if let Some(earmarks) = self.0.get_mut(&node) {
            earmarks.retain_mut(keep);
            if earmarks.is_empty() {
                self.forget_node(node);
            }
        }
    }
}

impl FairScheduler {
    /// Drops the node's earmarks for attempts that have ended or are no longer starved. Returns whether there were any.
    pub(super) fn drop_lapsed_earmarks(&mut self, ledger: &Ledger, node: NodeId) -> bool {
        let lapsed = |&attempt: &AppAttemptId| {
            ledger.apps().get(attempt.app).is_none_or(|app| app.attempt != attempt)
                || self.attempts[attempt.app].starvation.total() == Resource::ZERO
                || !self.is_starved(ledger, attempt.app)
        };
        let lapsed: Vec<_> = self.earmarks.on(node).iter().map(|earmark| earmark.attempt).filter(lapsed).collect();
        self.earmarks.retain(node, |earmark| !lapsed.contains(&earmark.attempt));
        !lapsed.is_empty()
    }
}
