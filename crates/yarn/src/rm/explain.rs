//! What the ResourceManager can say about why an application waits.

use std::sync::Arc;

use yarnsim_model::{Activity, AppId, AppRecord, AttemptId, Cause, ContainerUsage, Reason, Time, Wait};

use super::ResourceManager;
use crate::keys;
use crate::ledger::QueueId;

impl ResourceManager {
    /// Notes what a master is now doing. This changes no decision.
    pub fn note_activity(&mut self, now: Time, id: AttemptId, activity: Activity) {
        self.advance(now);
        if self.attempt(id).is_ok() {
            self.waits.set_activity(&mut self.ledger, id.app, activity);
        }
    }

    /// What keeps a live application from its next container now, if it wants one.
    pub fn obstacle(&self, app: AppId) -> Option<Reason> {
        let wants = self.ledger.app(app).asks.has_demand();
        wants.then(|| self.waits.obstacle(&self.ledger, &*self.scheduler, app))
    }

    /// Gives the causes of an application that has ended the arithmetic that only its totals show, and adds findings.
    pub(super) fn add_reasons(&self, record: &mut AppRecord, queue: QueueId) {
        let ContainerUsage { memory_mb_ms, rounding_mb_ms, overcommitted_vcores, preempted_containers, .. } =
            record.usage;
        let governed = |reason: Reason| {
            let setting = self.scheduler.setting(&self.ledger, queue, reason.cause);
            reason.or_governed_by(setting)
        };
        for wait in &mut record.waits {
            wait.reason = Arc::new(match wait.reason.cause {
                Cause::Heartbeats if wait.reason.detail.is_empty() => {
                    Reason::new(Cause::Heartbeats, "a container takes a node's heartbeat, then the master's")
                        .governed_by(keys::NODE_HEARTBEAT.name, self.ledger.heartbeat_interval)
                }
                Cause::NodeLoss => {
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
