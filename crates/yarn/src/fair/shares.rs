//! The fair share of each queue and application: Hadoop's `FSQueue.getFairShare` and `FSAppAttempt.getFairShare`.
//!
//! An update only records the claims. A share is computed from them when it is read.

use std::collections::BTreeSet;

use yarnsim_model::{AppId, Resource, Time};

use super::compute_fair_shares::Claim;
use super::queue_manager::{FsQueue, QueueManager};
use crate::ledger::QueueId;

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

impl QueueManager {
    /// The queue's fair share as of the last update.
    #[inline]
    pub fn queue_share(&self, id: QueueId) -> Resource {
        match (self[id].parent, self[id].claim) {
            (None, _) => self.root_share,
            (Some(parent), Some(claim)) => self.share_under(parent, claim) + self[id].stale_share,
            (Some(_), None) => self[id].stale_share,
        }
    }

    /// What the queue's fair share would be if every queue were active. No decision rests on it.
    pub fn steady_share(&self, id: QueueId) -> Resource {
        let Some(parent) = self[id].parent else { return self.root_share };
        let FsQueue { steady_solver, config, .. } = &self[parent];
        steady_solver.share(config.policy, self.steady_share(parent), self[id].full_claim())
    }

    /// The fair share of an application in the leaf.
    pub fn app_share(&self, leaf: QueueId, rule: ShareRule) -> Resource {
        match rule {
            ShareRule::Nothing => Resource::ZERO,
            ShareRule::Weighted(weight) => self.weighted_share(leaf, weight),
            ShareRule::Everything => self.queue_share(leaf),
            ShareRule::Frozen(share) => share,
        }
    }

    /// The fair share of an application of this weight in the leaf.
    pub fn weighted_share(&self, leaf: QueueId, weight: f32) -> Resource {
        self.share_under(leaf, Claim::unbounded(weight))
    }

    fn share_under(&self, id: QueueId, claim: Claim) -> Resource {
        let queue = &self[id];
        queue.solver.share(queue.config.policy, self.queue_share(id), claim)
    }
}
