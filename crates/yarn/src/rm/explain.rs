//! What the ResourceManager can say about why an application waits.

use std::sync::Arc;

use yarnsim_model::resource_types::{MAXIMUM, OF_NODE};
use yarnsim_model::{
    Activity, AllocationLimit, AppAttemptId, AppId, AppRecord, Cause, ContainerUsage, Key, Outcome, Partition, Reason,
    Resource, ResourceType, Time, Wait,
};

use super::ResourceManager;
use crate::ledger::QueueId;
use crate::{Placement, keys};

impl ResourceManager {
    /// Notes what a master is now doing. This changes no decision.
    pub fn note_activity(&mut self, now: Time, id: AppAttemptId, activity: Activity) {
        self.advance(now);
        if self.attempt(id).is_ok() {
            self.waits.set_activity(&mut self.ledger, id.app, activity);
        }
    }

    /// Notes why the partition is to get more nodes, or that it is not. This changes no decision.
    pub fn note_awaited_nodes(&mut self, now: Time, partition: Partition, reason: Option<Reason>) {
        self.advance(now);
        self.waits.set_awaited_nodes(&mut self.ledger, partition, reason);
    }

    /// Notes why a node that the application has used is about to go, or `None` for a fault. This changes no decision.
    pub fn note_node_loss(&mut self, now: Time, app: AppId, reason: Option<Arc<Reason>>) {
        self.advance(now);
        self.waits.set_node_loss(app, reason);
    }

    /// What keeps a live application from its next container now, if it wants one.
    pub fn obstacle(&self, app: AppId) -> Option<Reason> {
        let wants = self.ledger.app(app).asks.has_demand();
        wants.then(|| self.waits.obstacle(&self.ledger, &*self.scheduler, app))
    }

    /// Says so if the priority that a placed application asked for does not count in full.
    pub(super) fn ignored_priority(&self, asked: i32, placement: &Placement) -> Option<Reason> {
        let ignores_all = || {
            let name = self.scheduler.name();
            let detail = format!("it asked for priority {asked}, and the {name} scheduler ignores priorities");
            (asked != placement.priority).then(|| Reason::new(Cause::PriorityIgnored, detail))
        };
        self.scheduler.diagnostics().ignored_priority(&self.ledger, asked, placement).or_else(ignores_all)
    }

    /// Words the refusal of an ask for `size`, and adds a finding if that is too large.
    pub(super) fn explain_size(
        &self,
        refusal: String,
        who: &str,
        size: Resource,
        queue: Option<QueueId>,
    ) -> (String, Option<Wait>) {
        match Reason::too_large(who, size, &self.allocation_limits(queue)) {
            Some(reason) => (format!("{refusal} That is, {reason}."), Some(Wait::finding(reason))),
            None => (refusal, None),
        }
    }

    /// What makes up the maximum allocation. A queue's limit cannot exceed the cluster's, so that comes first.
    fn allocation_limits(&self, queue: Option<QueueId>) -> Vec<AllocationLimit> {
        let types = self.ledger.resource_types();
        let limit = |name: &str, size, [of_memory, of_vcores]: [&str; 2], of_custom: Key| {
            AllocationLimit::new(name.to_owned(), size, types, |kind| match kind {
                ResourceType::Memory => of_memory.to_owned(),
                ResourceType::Vcores => of_vcores.to_owned(),
                ResourceType::Custom(_) => of_custom.at(&[types.name(kind)]),
            })
        };
        let maximum_keys = [keys::MAXIMUM_MB.name, keys::MAXIMUM_VCORES.name];
        let configured =
            limit("the largest container allowed", self.ledger.configured_maximum(), maximum_keys, MAXIMUM);
        let of_queue = queue.and_then(|queue| self.scheduler.diagnostics().allocation_limit(&self.ledger, queue));
        let name = "the largest live node, which caps the maximum allocation,";
        let of_nodes =
            self.ledger.largest_node().map(|size| limit(name, size, [keys::NODE_MEMORY, keys::NODE_VCORES], OF_NODE));
        [Some(configured), of_queue, of_nodes].into_iter().flatten().collect()
    }

    /// Gives the causes of an application that has ended the arithmetic that only its totals show, and adds findings.
    pub(super) fn add_reasons(&self, record: &mut AppRecord, queue: QueueId) {
        let ContainerUsage { memory_mb_ms, rounding_mb_ms, overcommitted_vcores, preempted_containers, .. } =
            record.usage;
        if record.outcome == Outcome::Killed {
            record.allocation_limits = self.allocation_limits(Some(queue));
        }
        let governed = |reason: Reason| {
            let setting = self.scheduler.diagnostics().setting(&self.ledger, queue, reason.cause);
            reason.or_governed_by(setting)
        };
        for wait in &mut record.waits {
            wait.reason = Arc::new(match wait.reason.cause {
                Cause::Heartbeats if wait.reason.detail.is_empty() => {
                    Reason::new(Cause::Heartbeats, "a container takes a node's heartbeat, then the master's")
                        .governed_by(keys::NODE_HEARTBEAT.name, self.ledger.heartbeat_interval)
                }
                Cause::NodeLoss if wait.reason.detail.is_empty() => {
                    Reason::new(Cause::NodeLoss, "a node went down, and a silent one is lost only when it expires")
                        .governed_by(keys::NODE_EXPIRY.name, self.node_monitor.expiry)
                }
                _ => continue,
            });
        }
        let mut report = |cause, detail| Wait::explain(&mut record.waits, governed(Reason::new(cause, detail)));
        if preempted_containers > 0 {
            report(Cause::Preemption, format!("the scheduler preempted {preempted_containers} of its containers"));
        }
        if rounding_mb_ms > 0 {
            let percent = rounding_mb_ms as f64 * 100.0 / memory_mb_ms as f64;
            report(Cause::Rounding, format!("{percent:.1}% of the memory that it held was added by rounding asks up"));
        }
        if let Some((used, total)) = overcommitted_vcores {
            let detail = format!("only memory is counted, so a node with {total} vcores had {used} in use");
            report(Cause::VcoresIgnored, detail);
        }
    }
}
