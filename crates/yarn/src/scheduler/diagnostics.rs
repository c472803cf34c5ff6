//! What a scheduler can say about its queues, its caches and why an application waits. No decision reads it.

use yarnsim_model::{
    AllocationLimit, AppId, Cause, ConfError, Partition, Reason, Resource, ResourceType, SchedulerRequestKey, Settings,
};

#[cfg(doc)]
use super::Scheduler;
use super::{Facts, Placement, QueueMetric};
use crate::ledger::{Ledger, QueueId};
use crate::{facts, keys};

/// What explanations, reports and tests ask of a scheduler. Return it from [`Scheduler::diagnostics`].
///
/// Explaining a run must not change it, so no method may have side effects, and no answer may depend on which
/// heartbeats were skipped.
pub trait Diagnostics {
    /// Why this key, the application's first with demand, is not served on the nodes with room for it: a limit, or
    /// else what [`Scheduler::node_update`] did in place of a grant, if that [is recent](Ledger::is_recent). Without a
    /// reason, such a wait counts as [`Cause::PassedOver`].
    fn obstacle(&self, _ledger: &Ledger, _app: AppId, _key: SchedulerRequestKey) -> Option<Reason> {
        None
    }

    /// Whether the application's asks for the partition `asked` may be served on the nodes of another, `lender`.
    /// A scheduler that ignores labels lends them all.
    fn lends(&self, _ledger: &Ledger, _lender: Partition, _app: AppId, _asked: Partition) -> bool {
        true
    }

    /// The queue's own part in [`Scheduler::maximum_allocation`], if it has one.
    fn allocation_limit(&self, _ledger: &Ledger, _queue: QueueId) -> Option<AllocationLimit> {
        None
    }

    /// Says why the priority that a placed application asked for does not count in full. Without a reason, a
    /// [`Placement`] with another priority is taken to mean that the scheduler ignores priorities.
    fn ignored_priority(&self, _ledger: &Ledger, _asked: i32, _placement: &Placement) -> Option<Reason> {
        None
    }

    /// The application without a label that would be offered the next node to come free.
    fn first_in_line(&self, ledger: &Ledger) -> Option<AppId> {
        ledger.apps().iter().find(|(_, app)| app.asks.has_demand()).map(|(id, _)| id)
    }

    /// The same among those that ask for a label.
    fn first_in_line_for_label(&self, ledger: &Ledger, _label: Partition) -> Option<AppId> {
        self.first_in_line(ledger)
    }

    /// The queue's settings, shares and limits. Its name, its children and its counts of applications and containers
    /// are left out. A queue of the ledger that the scheduler does not have has none.
    fn queue_facts(&self, _ledger: &Ledger, _queue: QueueId) -> Facts {
        Vec::new()
    }

    /// What the application's user holds and may hold in its queue.
    fn user_facts(&self, _ledger: &Ledger, _app: AppId) -> Facts {
        Vec::new()
    }

    /// How much of its queue and of the cluster the application holds.
    fn app_facts(&self, ledger: &Ledger, app: AppId) -> Facts {
        usage_percentages(ledger, app, ledger.cluster_total().memory_mb())
    }

    /// The queue that a client means by this name.
    fn queue_named(&self, ledger: &Ledger, name: &str) -> Option<QueueId> {
        ledger.find_queue(name).or_else(|| ledger.find_queue(&format!("root.{name}")))
    }

    /// The settings in force, if it keeps its queues' configuration as keys and values.
    fn queue_settings(&self) -> Option<Settings<'_>> {
        None
    }

    /// The memory that the queue is promised, over all partitions.
    fn guaranteed_mb(&self, _ledger: &Ledger, _queue: QueueId) -> Option<i64> {
        None
    }

    /// The largest part of the cluster, from 0 to 1, that its settings let the masters of any one queue hold.
    fn largest_am_share(&self) -> Result<f32, ConfError> {
        Ok(1.0)
    }

    /// The key, and its value, that governs [`Cause::Rounding`], [`Cause::VcoresIgnored`], [`Cause::Preemption`],
    /// [`Cause::AmsHoldCluster`] or [`Cause::NodeLabel`] in this queue.
    fn setting(&self, ledger: &Ledger, _queue: QueueId, cause: Cause) -> Option<(String, String)> {
        let minimum = || (keys::MINIMUM_MB.name.to_owned(), ledger.minimum_allocation().memory_mb().to_string());
        (cause == Cause::Rounding).then(minimum)
    }

    /// Works out afresh whatever it caches, and describes the first difference. It is slow, and meant for tests.
    fn audit(&self, _ledger: &Ledger) -> Result<(), String> {
        Ok(())
    }
}

/// An application's memory as a percentage of `queue_mb` and of the cluster.
pub(crate) fn usage_percentages(ledger: &Ledger, app: AppId, queue_mb: i64) -> Facts {
    let part_of = |whole: i64| QueueMetric::percent(ledger.app(app).allocated.memory_mb() as f32 / whole as f32);
    facts! {
        "queueUsagePercentage": part_of(queue_mb),
        "clusterUsagePercentage": part_of(ledger.cluster_total().memory_mb()),
    }
}

/// The largest of some queues' AM shares, of which a negative one sets no limit.
pub(crate) fn largest_share(shares: impl IntoIterator<Item = f32>) -> f32 {
    shares.into_iter().map(|share| if share < 0.0 { 1.0 } else { share.min(1.0) }).fold(0.0, f32::max)
}

/// The unit of the first resource in which `wanted` exceeds `limit`, and the amounts in it.
pub(crate) fn in_scarce_unit<const N: usize>(
    ledger: &Ledger,
    wanted: Resource,
    limit: Resource,
    amounts: [Resource; N],
) -> (&str, [i64; N]) {
    let scarce = first_exceeded(wanted, limit).unwrap_or(ResourceType::Memory);
    (ledger.resource_types().unit(scarce), amounts.map(|amount| amount.get(scarce)))
}

/// The first resource in which `wanted` exceeds `limit`.
pub(crate) fn first_exceeded(wanted: Resource, limit: Resource) -> Option<ResourceType> {
    ResourceType::ALL.into_iter().find(|&kind| wanted.get(kind) > limit.get(kind))
}
