//! Expires silent nodes and masters, containers that were never started, and applications past their lifetime. Hadoop's
//! `NMLivelinessMonitor`, `AMLivelinessMonitor`, `ContainerAllocationExpirer` and `RMAppLifetimeMonitor`.

use yarnsim_model::{AppAttemptId, ExitStatus, Millis, NodeId, Time};

use super::rm_app::RmAppAttemptState;
use super::{ReportedBy, ResourceManager};
use crate::ledger::RmContainerState;

/// Hadoop looks three times per expiry interval, so something can outlive its deadline by a third.
pub(super) struct LivenessMonitor {
    pub expiry: Millis,
    next_scan: Time,
}

impl LivenessMonitor {
    pub fn new(expiry: Millis) -> LivenessMonitor {
        LivenessMonitor { expiry, next_scan: Time(expiry.div_ceil(3)) }
    }

    /// If a scan is due, the instant before which a last sign of life is too old.
    fn scan(&mut self, now: Time) -> Option<Time> {
        (self.next_scan <= now).then(|| {
            self.next_scan = now.next_tick(self.expiry.div_ceil(3));
            Time(now.0.saturating_sub(self.expiry))
        })
    }
}

impl ResourceManager {
    /// When [`ResourceManager::tick`] will next look for what has expired. Before that, a driver that skips
    /// heartbeats must record those that it skipped.
    #[inline]
    pub fn next_expiry_scan(&self) -> Time {
        self.node_monitor.next_scan.min(self.master_monitor.next_scan).min(self.container_monitor.next_scan)
    }

    /// The node's last heartbeat was at `at`, though it may have been skipped.
    pub fn record_skipped_node_heartbeat(&mut self, node: NodeId, at: Time) {
        self.nodes[node.index()].last_heartbeat = at;
    }

    /// The master's last heartbeat was at `at`, though it may have been skipped.
    pub fn record_skipped_am_heartbeat(&mut self, id: AppAttemptId, at: Time) {
        if let Ok(attempt) = self.attempt(id) {
            attempt.last_heartbeat = at;
        }
    }

    pub(super) fn check_liveness(&mut self) {
        let now = self.ledger.now;
        if let Some(deadline) = self.node_monitor.scan(now) {
            self.expire_nodes(deadline);
        }
        if let Some(deadline) = self.master_monitor.scan(now) {
            self.expire_masters(deadline);
        }
        if let Some(deadline) = self.container_monitor.scan(now) {
            self.expire_containers(deadline);
        }
        while let Some(&(at, id)) = self.lifetime_ends.first().filter(|&&(at, _)| at <= now) {
            self.lifetime_ends.remove(&(at, id));
            let reason = "The ResourceManager killed it at the end of its queue's default-application-lifetime or \
                          maximum-application-lifetime.";
            self.kill(now, id, reason).expect("an application that ends takes its lifetime with it");
        }
    }

    fn expire_nodes(&mut self, deadline: Time) {
        for index in 0..self.nodes.len() {
            if self.nodes[index].last_heartbeat < deadline {
                self.remove_node(self.ledger.now, NodeId(index as u32));
            }
        }
    }

    fn expire_masters(&mut self, deadline: Time) {
        let silent = self.apps.iter().filter(|(_, application)| application.attempt.last_heartbeat < deadline);
        for id in silent.map(|(id, _)| id).collect::<Vec<_>>() {
            if let RmAppAttemptState::Finishing(status) = self.apps[id].attempt.state {
                self.end_application(id, status.into());
                continue;
            }
            self.apps[id].attempt.exit = ExitStatus::ERROR;
            if self.fail_attempt(id, true, "its master timed out") {
                self.start_attempt(id);
            }
        }
    }

    fn expire_containers(&mut self, deadline: Time) {
        if self.apps.is_empty() {
            return;
        }
        let held = self.ledger.nodes().flat_map(|(id, node)| node.containers.iter().map(move |held| (id, held)));
        let unstarted = held.filter(|(_, held)| held.state == RmContainerState::Acquired && held.acquired < deadline);
        for (node, id) in unstarted.map(|(node, held)| (node, held.id)).collect::<Vec<_>>() {
            self.end_container(node, id, ExitStatus::ABORTED, ReportedBy::ResourceManager);
        }
    }
}
