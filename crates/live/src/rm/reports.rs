//! The cluster as clients see it.

use yarnsim_model::{AppId, NodeId, Resource};
use yarnsim_yarn::ledger::QueueId;

use super::State;
use super::jobs::JobStatus;
use crate::api;
use crate::api::node_report::State as NodeState;

impl State {
    /// The job's status with its current usage from the ledger. It has no counters.
    pub fn job_report(&self, id: AppId, status: &JobStatus) -> api::JobReport {
        let (mut report, ledger) = (status.report.clone(), self.rm.ledger());
        if let Some(app) = ledger.apps().get(id) {
            report.allocated = Some(app.allocated.into());
            report.reserved = Some(app.reserved.into());
            report.running_containers = app.live_containers;
            report.preempted_containers = app.usage.preempted_containers;
            report.memory_mb_ms = app.usage.memory_mb_ms;
            report.vcore_ms = app.usage.vcore_ms;
            for rm_container in app.containers().filter_map(|(container, node)| ledger.container(node, container)) {
                let so_far = |amount: i64| (self.now - rm_container.granted).saturating_mul(amount as u64);
                report.memory_mb_ms = report.memory_mb_ms.saturating_add(so_far(rm_container.size.memory_mb()));
                report.vcore_ms = report.vcore_ms.saturating_add(so_far(rm_container.size.vcores()));
            }
        }
        report
    }

    /// Oldest first. `is_wanted` sees each report before its usage is added.
    pub fn job_reports(
        &self,
        is_wanted: impl Fn(&api::JobReport) -> bool,
    ) -> impl DoubleEndedIterator<Item = api::JobReport> {
        let wanted = self.jobs.statuses().filter(move |(_, status)| is_wanted(&status.report));
        wanted.map(|(id, status)| self.job_report(id, &status))
    }

    pub fn cluster_report(&self) -> api::ClusterReport {
        let ledger = self.rm.ledger();
        let queues = ledger.queues().iter().map(|queue| api::QueueReport {
            path: queue.path.to_string(),
            leaf: queue.parent.is_some() && queue.children.is_empty(),
            allocated: Some(queue.total.allocated.into()),
            pending: Some(queue.total.pending.into()),
            reserved: Some(queue.total.reserved.into()),
        });
        api::ClusterReport {
            stamp: self.stamp.0,
            clock: Some(self.clock_report()),
            scheduler: self.rm.scheduler().name().to_owned(),
            active_nodes: ledger.node_count(),
            total: Some(ledger.cluster_total().into()),
            allocated: Some(ledger.queue(QueueId::ROOT).total.allocated.into()),
            containers: ledger.nodes().map(|(_, node)| node.containers.len() as u64).sum(),
            unfinished_jobs: self.history.open_jobs() as u32,
            ended_jobs: self.jobs.ended(),
            queues: queues.collect(),
            stall: self.stall.cause().to_owned(),
        }
    }

    pub fn node_state(&self, node: NodeId) -> NodeState {
        match self.rm.ledger().is_active(node) {
            true if self.agenda.fleet.is_draining(node) => NodeState::Decommissioning,
            true => NodeState::Running,
            false => self.hosts.nodes.inactive_state(node),
        }
    }

    pub fn nodes_in(&self, state: NodeState) -> usize {
        self.hosts.nodes.ids().filter(|&node| self.node_state(node) == state).count()
    }

    pub fn node_reports(&self) -> impl Iterator<Item = api::NodeReport> {
        self.hosts.nodes.ids().map(|node| self.node_report(node))
    }

    pub fn node_report(&self, id: NodeId) -> api::NodeReport {
        let spec = &self.world.scenario().nodes[id.index()];
        let in_ledger = self.rm.ledger().is_active(id).then(|| self.rm.ledger().node(id));
        api::NodeReport {
            name: spec.name.clone(),
            rack: spec.rack.clone(),
            label: spec.label.as_ref().map(|label| label.name.clone()).unwrap_or_default(),
            state: self.node_state(id).into(),
            address: self.hosts.address_text(id),
            total: Some(spec.capacity.into()),
            allocated: Some(in_ledger.map_or(Resource::ZERO, |node| node.total - node.free).into()),
            containers: in_ledger.map_or(0, |node| node.containers.len() as u32),
            last_heartbeat_ms: self.hosts.nodes.last_heartbeat(id).0,
        }
    }
}
