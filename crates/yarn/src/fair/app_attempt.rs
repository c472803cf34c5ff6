//! What the scheduler knows of an application attempt beyond the ledger: the fields of Hadoop's `FSAppAttempt`.
//!
//! Its decisions are in `app_assignment`, `locality`, `reservations`, `headroom` and `starvation`.

use yarnsim_model::{AppId, Resource, SchedulerRequestKey, SchedulingPolicy, Time};

use super::headroom::BlacklistedNodes;
use super::locality::LocalityDelays;
use super::policy::{self, Schedulable, SortKey};
use super::queue_manager::QueueManager;
use super::request_buckets::{AppEntry, BucketKey};
use super::shares::ShareRule;
use super::starvation::AppStarvation;
use crate::ledger::{App, Ledger, QueueId};

#[derive(Default)]
pub(super) struct FsAppAttempt {
    /// Where it began, if it has been moved. That queue still says whether its master may be preempted.
    pub first_queue: Option<QueueId>,
    /// What it held and asked for at the last update.
    pub demand: Resource,
    pub weight: f32,
    /// Whether the next update will look at it.
    pub needs_update: bool,
    /// In a fifo leaf, its number in the order of becoming runnable.
    pub arrival: u64,
    /// The size of its master's container, once that is granted.
    pub am_resource: Resource,
    pub share_rule: ShareRule,
    /// Its bucket in its leaf. `None` while it is offered no nodes.
    pub bucket: Option<BucketKey>,
    pub entry: AppEntry,
    pub delays: LocalityDelays,
    /// The key that last passed up a node with room for it, and when. Only explanations read it.
    pub last_skip: Option<(SchedulerRequestKey, Time)>,
    pub starvation: AppStarvation,
    /// Its containers that are marked for preemption.
    pub to_be_preempted: Resource,
    pub blacklisted: BlacklistedNodes,
}

impl FsAppAttempt {
    #[inline]
    pub fn id(&self) -> AppId {
        self.entry.app
    }

    /// Hadoop goes by the demand of the last update, so new asks usually wait for the next.
    #[inline]
    pub fn has_unmet_demand(&self, app: &App) -> bool {
        app.pending != Resource::ZERO && app.activated && self.demand != app.allocated
    }

    /// Whether it may reserve a node, or keep the space that was preempted for it.
    pub fn is_starved(&self, ledger: &Ledger, app: &App, queues: &QueueManager) -> bool {
        self.starvation.min_share() != Resource::ZERO || self.is_below_fair_share(ledger, app, queues, app.allocated)
    }

    /// Whether it would be below its fair share if it held `used`.
    pub fn is_below_fair_share(&self, ledger: &Ledger, app: &App, queues: &QueueManager, used: Resource) -> bool {
        let share = queues.app_share(app.queue, self.share_rule);
        policy::is_below(queues[app.queue].config.policy, ledger.cluster_total(), used, share)
    }

    #[inline(always)]
    pub fn sort_key(&self, ledger: &Ledger, app: &App, policy: SchedulingPolicy) -> SortKey {
        let schedulable =
            Schedulable { used: app.allocated, demand: self.demand, min: Resource::ZERO, weight: self.weight };
        schedulable.sort_key(policy, ledger.cluster_total())
    }
}
