//! What physically happens to nodes and masters, by the scenario's plan or otherwise.

use tonic::Status;
use yarnsim_model::{AppId, ExitStatus, Fault, FaultKind, NodeId};

use super::State;
use super::am_launcher::Errand;
use crate::api;
use crate::api::node_report::State as NodeState;
use crate::wire::{self, invalid};

impl State {
    /// Carries out a fault, and returns the node that it changed. Hosts hear of that when the state settles.
    pub fn strike(&mut self, fault: FaultKind) -> Option<NodeId> {
        if let FaultKind::KillMaster(place) = fault {
            self.kill_master(*self.arrived.get(place)?);
        }
        let node = self.world.apply(fault)?;
        let sent = wire::write_fault(fault, self.world.topology()).expect("the fault is a node's");
        tracing::info!(node = sent.target, kind = sent.kind().as_str_name(), time_ms = self.now.0, "fault");
        self.hosts.change.faults.push(sent);
        if let FaultKind::Crash(_) = fault {
            self.rm.note_silence(self.now, node);
        }
        if let FaultKind::Decommission(_) = fault {
            self.rm.remove_node(self.now, node);
            let berth = &mut self.hosts.berths[node.index()];
            (berth.absence, berth.orphaned) = (Some(NodeState::Decommissioned), false);
        }
        Some(node)
    }

    /// The same for a node's fault that the scenario does not have. The archive hears of it, if it knows the node.
    pub fn strike_unforeseen(&mut self, kind: FaultKind) {
        if self.strike(kind).is_some_and(|node| node.index() < self.scenario_nodes) {
            self.archive.struck(&Fault { at: self.now, kind }, self.world.topology());
        }
    }

    /// A client's fault.
    pub fn inject(&mut self, sent: &api::Fault) -> Result<(), Status> {
        if sent.kind() == api::fault::Kind::KillAm {
            let app = self.ids().app(&sent.target)?;
            if !self.kill_master(app) {
                return Err(Status::not_found(format!("{} has no master in the cluster now", sent.target)));
            }
            if let Some(place) = self.jobs.tracked[&app].place {
                self.archive.struck(&Fault { at: self.now, kind: FaultKind::KillMaster(place) }, self.world.topology());
            }
            return Ok(());
        }
        let fault = wire::read_fault(sent, self.world.topology())?;
        match fault {
            FaultKind::Slow(_, speed) => check_speed(speed).map_err(invalid)?,
            FaultKind::Join(node) if self.hosts.address(node).is_none() => {
                let problem = format!("no process runs {0}; start `yarnsim nodemanager --node {0}`", sent.target);
                return Err(Status::failed_precondition(problem));
            }
            _ => {}
        }
        self.strike_unforeseen(fault);
        Ok(())
    }

    /// Has the job's master die. Returns whether it had one.
    fn kill_master(&mut self, app: AppId) -> bool {
        let master = self.rm.report(app).and_then(|report| report.master);
        master.map(|master| self.run_errand(app, Errand::Stop(master.node, master.id, ExitStatus::ERROR))).is_some()
    }
}

/// Of a node, relative to a normal one.
pub fn check_speed(speed: f64) -> Result<(), String> {
    let range = 0.001..=1000.0;
    if range.contains(&speed) { Ok(()) } else { Err(format!("a node's speed is from 0.001 to 1000, not {speed}")) }
}
