//! How commands reach a live cluster's nodes and masters.

use yarnsim_model::{AppId, Container, ContainerCommand, FaultKind, NodeId, Record, Submission};
use yarnsim_world::{Commands, Driver, RunParts};
use yarnsim_yarn::Effect;

use super::State;
use super::am_launcher::LauncherEvent;
use crate::wire;

impl Driver for State {
    fn parts(&mut self) -> RunParts<'_> {
        let State { now, world, rm, history, agenda, .. } = self;
        RunParts { now: *now, world, rm, history, agenda }
    }

    fn carry_out_effects(&mut self) {
        for effect in std::mem::take(self.rm.effects()) {
            match effect {
                Effect::Node(node, command) => self.command(node, command),
                Effect::Record(Record::App(record)) => self.launcher.record_when_done(record, &mut self.history),
                Effect::Record(record) => self.history.record(record),
                Effect::Finished(app, outcome) => self.on_finished(app, outcome),
                Effect::AmHasUpdates(_) | Effect::NodeHasUpdates(_) => {}
                Effect::SchedulerFailed(error) => unreachable!("a live cluster's scheduler is built in, yet: {error}"),
            }
        }
    }

    fn send_to_node(&mut self, node: NodeId, command: ContainerCommand) {
        self.command(node, command);
    }

    /// If the call fails, the launcher kills the job by force.
    fn send_kill(&mut self, master: Container) -> bool {
        self.enqueue_launcher_event(master.id.app(), LauncherEvent::Kill(master));
        true
    }

    fn send_release(&mut self, master: Container) {
        self.enqueue_launcher_event(master.id.app(), LauncherEvent::Release(master));
    }

    fn on_node_added(&mut self, node: NodeId) {
        self.hosts.add_node((&self.world.scenario().nodes[node.index()]).into());
    }

    /// [`State::apply_effects`] tells the hosts, of all of an instant's faults at once.
    fn on_node_fault(&mut self, node: NodeId, fault: FaultKind) {
        let sent = wire::write_fault(fault, self.world.topology()).expect("the fault is a node's");
        tracing::info!(node = sent.target, kind = sent.kind().as_str_name(), time_ms = self.now.0, "fault");
        self.hosts.note_fault(sent);
        if let FaultKind::Decommission(_) = fault {
            self.hosts.nodes.note_decommissioned(node);
        }
    }

    fn submit_client_jobs(&mut self) {
        while let Some((job, client)) = self.workload_arrivals.pop(self.now) {
            if !client.is_closed() {
                client.send(self.submit(job, String::new())).ok();
            }
        }
    }

    fn on_submitted(&mut self, app: AppId, submission: Submission) {
        self.track_job(app, submission);
    }

    fn on_job_changed(&mut self, app: AppId) {
        if let Some((queue, priority)) = self.placement(app) {
            self.jobs.note_placement(app, queue, priority);
        }
    }
}
