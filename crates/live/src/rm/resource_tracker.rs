//! Hadoop's `ResourceTrackerService`: NodeManagers register and heartbeat here.

use tonic::{Request, Response, Status};
use yarnsim_model::{ContainerUpdate, ExitStatus, NodeHeartbeat, NodeId, Refusal};

use super::{Rm, State};
use crate::api::node_report::State as NodeState;
use crate::api::node_response::Action;
use crate::api::tracker_service_server::TrackerService;
use crate::wire::Ids;
use crate::{RpcResult, api};

#[tonic::async_trait]
impl TrackerService for Rm {
    async fn register_node(&self, request: Request<api::RegisterNodeRequest>) -> RpcResult<api::NodeResponse> {
        let request = request.into_inner();
        self.act(request.sent_ms, |state| {
            let node = state.hosted_node(&request.node, request.host_id)?;
            Ok(Response::new(state.register_node(node, request.incarnation).unwrap_or_else(refuse)))
        })
    }

    async fn heartbeat(&self, request: Request<api::HeartbeatRequest>) -> RpcResult<api::NodeResponse> {
        let request = request.into_inner();
        self.act(request.sent_ms, |state| state.heartbeat(&request)).map(Response::new)
    }
}

impl State {
    fn hosted_node(&self, name: &str, host: u64) -> Result<NodeId, Status> {
        let node = self.ids().node(name)?;
        let is_its_host = self.hosts.slots[node.index()].host == Some(host);
        is_its_host
            .then_some(node)
            .ok_or_else(|| Status::failed_precondition(format!("host {host} does not run {name}")))
    }

    fn register_node(&mut self, node: NodeId, incarnation: u32) -> Result<api::NodeResponse, Refusal> {
        if !self.world.is_up(node) {
            return Err(Refusal::Shutdown("the node is down".to_owned()));
        }
        let slot = &mut self.hosts.slots[node.index()];
        if incarnation > slot.incarnation {
            self.rm.register_node(self.now, &self.world.registration(node))?;
            (slot.incarnation, slot.response_id) = (incarnation, 0);
            (slot.last_heartbeat, slot.inactive_state) = (self.now, Some(NodeState::Lost));
        }
        Ok(api::NodeResponse::default())
    }

    fn heartbeat(&mut self, request: &api::HeartbeatRequest) -> Result<api::NodeResponse, Status> {
        let node = self.hosted_node(&request.node, request.host_id)?;
        self.hosts.heartbeats += 1;
        let ids = Ids { stamp: self.stamp, topology: self.world.topology() };
        let slot = &mut self.hosts.slots[node.index()];
        // The ResourceManager would take a stray copy for a node that has rebooted, and drop its containers.
        if request.incarnation != slot.incarnation || request.response_id.saturating_add(1) < slot.response_id {
            return Err(Status::aborted("a later heartbeat has overtaken this one"));
        }
        let update = |update: &api::ContainerUpdate| {
            Ok(ContainerUpdate { id: ids.container(&update.container_id)?, exit: update.exit_status.map(ExitStatus) })
        };
        let updates: Vec<_> = request.updates.iter().map(update).collect::<Result<_, Status>>()?;
        let heartbeat = NodeHeartbeat { node, response_id: request.response_id, updates: &updates };
        Ok(self.rm.node_heartbeat(self.now, &heartbeat).map_or_else(refuse, |response| {
            (slot.response_id, slot.last_heartbeat) = (response.response_id, self.now);
            let cleanup = response.cleanup.iter().map(|&id| ids.container_name(id)).collect();
            api::NodeResponse { response_id: response.response_id, cleanup, ..Default::default() }
        }))
    }
}

fn refuse(refusal: Refusal) -> api::NodeResponse {
    let action = if refusal == Refusal::Resync { Action::Resync } else { Action::Shutdown };
    api::NodeResponse { action: action.into(), diagnostics: refusal.to_string(), ..Default::default() }
}
