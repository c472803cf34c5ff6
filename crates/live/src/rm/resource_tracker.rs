//! Hadoop's `ResourceTrackerService`: NodeManagers register and heartbeat here.

use tonic::{Request, Response, Status};
use yarnsim_model::{ContainerUpdate, ExitStatus, NodeHeartbeat, NodeId, Refusal};

use super::{Rm, State};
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
        let is_its_host = self.hosts.nodes.host(node) == Some(host);
        is_its_host
            .then_some(node)
            .ok_or_else(|| Status::failed_precondition(format!("host {host} does not run {name}")))
    }

    fn register_node(&mut self, node: NodeId, incarnation: u32) -> Result<api::NodeResponse, Refusal> {
        if !self.world.is_up(node) {
            return Err(Refusal::Shutdown("the node is down".to_owned()));
        }
        if self.hosts.nodes.is_new_registration(node, incarnation) {
            self.rm.register_node(self.now, &self.world.registration(node))?;
            self.hosts.nodes.note_registration(node, incarnation, self.now);
        }
        Ok(api::NodeResponse::default())
    }

    fn heartbeat(&mut self, request: &api::HeartbeatRequest) -> Result<api::NodeResponse, Status> {
        let node = self.hosted_node(&request.node, request.host_id)?;
        self.metrics.note_heartbeat();
        let ids = Ids { stamp: self.stamp, topology: self.world.topology() };
        // The ResourceManager would take a stray copy for a node that has rebooted, and drop its containers.
        if self.hosts.nodes.is_stale_heartbeat(node, request.incarnation, request.response_id) {
            return Err(Status::aborted("a later heartbeat has overtaken this one"));
        }
        let update = |update: &api::ContainerUpdate| {
            Ok(ContainerUpdate { id: ids.container(&update.container_id)?, exit: update.exit_status.map(ExitStatus) })
        };
        let updates: Vec<_> = request.updates.iter().map(update).collect::<Result<_, Status>>()?;
        let heartbeat = NodeHeartbeat { node, response_id: request.response_id, updates: &updates };
        self.agenda.fleet.note_heartbeat(self.rm.ledger(), &heartbeat);
        Ok(self.rm.node_heartbeat(self.now, &heartbeat).map_or_else(refuse, |response| {
            self.hosts.nodes.note_heartbeat(node, response.response_id, self.now);
            let cleanup = response.cleanup.iter().map(|&id| ids.container_name(id)).collect();
            api::NodeResponse { response_id: response.response_id, cleanup, ..Default::default() }
        }))
    }
}

fn refuse(refusal: Refusal) -> api::NodeResponse {
    let action = if refusal == Refusal::Resync { Action::Resync } else { Action::Shutdown };
    api::NodeResponse { action: action.into(), diagnostics: refusal.to_string(), ..Default::default() }
}
