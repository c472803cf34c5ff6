//! Finds out whether what a client's kill or fault asks for has happened already.

use tonic::Status;
use yarnsim_model::{AppId, FaultKind, Health};

use super::State;
use crate::api::node_report::State as NodeState;
use crate::{api, wire};

impl State {
    /// Whether nothing can change the job's outcome any more, though clients may not have heard of it yet.
    pub fn has_finished(&self, app: AppId) -> bool {
        self.rm.report(app).is_none_or(|report| report.record.finish.is_some())
    }

    /// Why the fault would change nothing, as the text of `InjectFaultResponse.already`. `None` if it would.
    pub fn already(&self, sent: &api::Fault) -> Result<Option<&'static str>, Status> {
        if sent.kind() == api::fault::Kind::KillAm {
            return Ok(self.already_without_master(self.ids().app(&sent.target)?));
        }
        let topology = self.world.topology();
        Ok(match wire::read_fault(sent, topology)? {
            FaultKind::Crash(node) | FaultKind::Bad(node) if !self.world.is_up(node) => Some("was already down"),
            FaultKind::Bad(node) if topology.condition(node).health == Health::Bad => Some("was already bad"),
            FaultKind::Join(node) if self.agenda.fleet.is_draining(node) => None,
            FaultKind::Join(node) if topology.condition(node).health == Health::Up => Some("was already up"),
            FaultKind::Decommission(node)
                if !self.world.is_up(node) && self.node_state(node) == NodeState::Decommissioned =>
            {
                Some("was already decommissioned")
            }
            FaultKind::Slow(node, fraction)
                if topology.condition(node).speed == self.world.scenario().nodes[node.index()].speed * fraction =>
            {
                Some("already had that speed")
            }
            _ => None,
        })
    }

    /// The ResourceManager still lists a master that has died, until it hears of that.
    fn already_without_master(&self, app: AppId) -> Option<&'static str> {
        let master = self.rm.report(app)?.master?;
        if self.has_finished(app) {
            return Some("had already finished");
        }
        let has_died = self.jobs.was_stopped(master.id) || !self.world.is_up(master.node);
        has_died.then_some("had already lost its master")
    }
}
