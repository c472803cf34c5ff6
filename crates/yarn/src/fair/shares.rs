//! The fair share of each queue and application: Hadoop's `FSQueue.getFairShare` and `FSAppAttempt.getFairShare`.
//!
//! An update only records the claims. A share is computed from them when it is read.

use std::collections::BTreeSet;

use yarnsim_model::{AppId, Resource, Time};

use super::compute_fair_shares::Claim;
use super::queue_manager::FsQueue;
use super::{FairScheduler, policy};
use crate::calculator::size_weight;
use crate::ledger::{Ledger, QueueId};

impl FsQueue {
    /// Its claim while it is active.
    pub fn full_claim(&self) -> Claim {
        Claim::new(self.config.weight, self.config.min, self.max)
    }
}

/// How an application's fair share follows from its leaf's.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum ShareRule {
    /// Until the first update after it becomes runnable, and under fifo until it is the oldest.
    #[default]
    Nothing,
    Weighted(f32),
    /// The oldest application of a fifo leaf.
    Everything,
    /// Hadoop never takes back the share of one that was the oldest until an older one became runnable.
    Frozen(Resource),
}

impl ShareRule {
    pub fn claim(self) -> Option<Claim> {
        match self {
            ShareRule::Weighted(weight) => Some(Claim::unbounded(weight)),
            _ => None,
        }
    }
}

/// The runnable applications of a fifo leaf.
#[derive(Default)]
pub(super) struct FifoApps {
    /// By start, then by arrival.
    pub runnable: BTreeSet<(Time, u64, AppId)>,
    /// The oldest at the last update, unless it has ended since.
    pub share_holder: Option<AppId>,
    arrivals: u64,
}

impl FifoApps {
    /// Returns its number in order of arrival.
    pub fn add(&mut self, app: AppId, started: Time) -> u64 {
        self.arrivals += 1;
        self.runnable.insert((started, self.arrivals, app));
        self.arrivals
    }
}

impl FairScheduler {
    /// The queue's fair share as of the last update.
    #[inline]
    pub(super) fn queue_share(&self, id: QueueId) -> Resource {
        match (self.queues[id].parent, self.queues[id].claim) {
            (None, _) => self.updates.cluster,
            (Some(parent), Some(claim)) => self.share_under(parent, claim),
            (Some(_), None) => Resource::ZERO,
        }
    }

    /// What the queue's fair share would be if every queue were active. No decision rests on it.
    pub(super) fn steady_share(&self, id: QueueId) -> Resource {
        let Some(parent) = self.queues[id].parent else { return self.updates.cluster };
        let FsQueue { steady_solver, config, .. } = &self.queues[parent];
        steady_solver.share(config.policy, self.steady_share(parent), self.queues[id].full_claim())
    }

    pub(super) fn app_share(&self, ledger: &Ledger, id: AppId) -> Resource {
        let leaf = ledger.app(id).queue;
        match self.attempts[id].share_rule {
            ShareRule::Nothing => Resource::ZERO,
            ShareRule::Weighted(weight) => self.weighted_share(leaf, weight),
            ShareRule::Everything => self.queue_share(leaf),
            ShareRule::Frozen(share) => share,
        }
    }

    /// The fair share of an application of this weight in the leaf.
    pub(super) fn weighted_share(&self, leaf: QueueId, weight: f32) -> Resource {
        self.share_under(leaf, Claim::unbounded(weight))
    }

    /// Compares by the policy of the application's queue.
    pub(super) fn is_below(&self, ledger: &Ledger, id: AppId, used: Resource, share: Resource) -> bool {
        policy::is_below(self.queues[ledger.app(id).queue].config.policy, ledger.cluster_total(), used, share)
    }

    fn share_under(&self, id: QueueId, claim: Claim) -> Resource {
        let queue = &self.queues[id];
        queue.solver.share(queue.config.policy, self.queue_share(id), claim)
    }

    pub(super) fn weight_for(&self, demand: Resource) -> f32 {
        if self.config.size_based_weight { size_weight(demand.memory_mb) as f32 } else { 1.0 }
    }
}
