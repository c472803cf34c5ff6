//! The allocate call and the commands for containers.

use tonic::{Code, Status};
use yarnsim_model::{
    AllocateRequest, AllocateResponse, Container, ContainerId, ContainerStatus, Exit, ExitStatus, NodeId,
    NodeUpdateType, PreemptionMessage, Refusal, ResourceName, ResourceRequest, ResourceType, SchedulerRequestKey, Time,
};

use super::{Ids, invalid, quoted, resource};
use crate::api::{self, container_command};

impl Ids<'_> {
    /// Leaves the attempt, the progress and the time to the caller.
    pub fn write_request(self, request: &AllocateRequest) -> api::AllocateRequest {
        let places = |places: &[ResourceName]| places.iter().map(|&place| self.place_name(place)).collect();
        let ask = |ask: &ResourceRequest| api::Ask {
            priority: ask.key.priority,
            request_id: ask.key.request_id,
            place: self.place_name(ask.place),
            size: Some(ask.size.into()),
            count: ask.count,
            strict: !ask.relax_locality,
            label: ask.label.map(|partition| self.topology.labels()[partition.index()].name.clone()),
        };
        api::AllocateRequest {
            response_id: request.response_id,
            asks: request.asks.iter().map(ask).collect(),
            releases: request.releases.iter().map(|&id| self.container_name(id)).collect(),
            blacklist_additions: places(&request.blacklist_additions),
            blacklist_removals: places(&request.blacklist_removals),
            ..Default::default()
        }
    }

    pub fn read_request(self, request: &api::AllocateRequest) -> Result<AllocateRequest, Status> {
        let label = |name: &str| {
            self.topology.partition(name).ok_or_else(|| invalid(format!("the cluster has no label {}", quoted(name))))
        };
        let ask = |ask: &api::Ask| {
            if ask.size.as_ref().is_some_and(|size| size.custom.len() > ResourceType::MAX_CUSTOM) {
                return Err(invalid("an ask has more amounts than the cluster has types of resource"));
            }
            Ok(ResourceRequest {
                key: SchedulerRequestKey { priority: ask.priority, request_id: ask.request_id },
                place: self.place(&ask.place)?,
                size: resource(ask.size.as_ref()),
                count: ask.count,
                relax_locality: !ask.strict,
                label: ask.label.as_deref().map(label).transpose()?,
            })
        };
        Ok(AllocateRequest {
            response_id: request.response_id,
            asks: read_all(&request.asks, ask)?,
            releases: read_all(&request.releases, |id| self.container(id))?,
            blacklist_additions: read_all(&request.blacklist_additions, |name| self.place(name))?,
            blacklist_removals: read_all(&request.blacklist_removals, |name| self.place(name))?,
        })
    }

    /// Leaves the clock to the caller.
    pub fn write_response(
        self,
        response: &AllocateResponse,
        address: impl Fn(NodeId) -> String,
    ) -> api::AllocateResponse {
        let container = |container: &Container| api::Container {
            container_id: self.container_name(container.id),
            node: self.node_name(container.node),
            rack: self.place_name(ResourceName::Rack(container.rack)),
            address: address(container.node),
            priority: container.key.priority,
            request_id: container.key.request_id,
            size: Some(container.size.into()),
        };
        let status = |status: &ContainerStatus| api::ContainerStatus {
            container_id: self.container_name(status.id),
            exit_status: status.exit.0,
            at_ms: status.at.0,
        };
        let nodes = |wanted| {
            let updated = response.updated_nodes.iter().filter(|&&(_, update)| update == wanted);
            updated.map(|&(node, _)| self.node_name(node)).collect()
        };
        let PreemptionMessage { containers, is_strict } = &response.preemption;
        let preemption = (!containers.is_empty()).then(|| api::PreemptionMessage {
            container_ids: containers.iter().map(|&id| self.container_name(id)).collect(),
            strict: *is_strict,
        });
        api::AllocateResponse {
            response_id: response.response_id,
            granted: response.granted.iter().map(container).collect(),
            completed: response.completed.iter().map(status).collect(),
            unusable_nodes: nodes(NodeUpdateType::Unusable),
            usable_nodes: nodes(NodeUpdateType::Usable),
            decommissioning_nodes: nodes(NodeUpdateType::Decommissioning),
            preemption,
            headroom: Some(response.headroom.into()),
            cluster_nodes: response.cluster_nodes,
            clock: None,
        }
    }

    pub fn read_response(self, response: &api::AllocateResponse) -> Result<AllocateResponse, Status> {
        let container = |container: &api::Container| {
            let node = self.node(&container.node)?;
            Ok(Container {
                id: self.container(&container.container_id)?,
                node,
                rack: self.topology.rack_of(node),
                key: SchedulerRequestKey { priority: container.priority, request_id: container.request_id },
                size: resource(container.size.as_ref()),
            })
        };
        let status = |status: &api::ContainerStatus| {
            let id = self.container(&status.container_id)?;
            Ok(ContainerStatus { id, exit: ExitStatus(status.exit_status), at: Time(status.at_ms) })
        };
        let nodes = |names, update| read_all(names, |name: &String| Ok((self.node(name)?, update)));
        let updated_nodes = [
            nodes(&response.unusable_nodes, NodeUpdateType::Unusable)?,
            nodes(&response.usable_nodes, NodeUpdateType::Usable)?,
            nodes(&response.decommissioning_nodes, NodeUpdateType::Decommissioning)?,
        ];
        let preemption = response.preemption.clone().unwrap_or_default();
        Ok(AllocateResponse {
            response_id: response.response_id,
            granted: read_all(&response.granted, container)?,
            completed: read_all(&response.completed, status)?,
            updated_nodes: updated_nodes.concat(),
            preemption: PreemptionMessage {
                containers: read_all(&preemption.container_ids, |id| self.container(id))?,
                is_strict: preemption.strict,
            },
            headroom: resource(response.headroom.as_ref()),
            cluster_nodes: response.cluster_nodes,
        })
    }

    pub fn write_command(self, node: NodeId, id: ContainerId, exit: Exit) -> api::ContainerCommand {
        api::ContainerCommand {
            container_id: self.container_name(id),
            node: self.node_name(node),
            exit: (exit.at != Time::NEVER).then_some(container_command::Exit::AtMs(exit.at.0)),
            exit_status: exit.status.0,
            sequence: 0,
        }
    }

    pub fn read_command(
        self,
        command: &api::ContainerCommand,
        now: Time,
    ) -> Result<(NodeId, ContainerId, Exit), Status> {
        let at = match command.exit {
            Some(container_command::Exit::AtMs(at)) => Time(at),
            Some(container_command::Exit::AfterMs(after)) => now + after,
            None => Time::NEVER,
        };
        let exit = Exit { at, status: ExitStatus(command.exit_status) };
        Ok((self.node(&command.node)?, self.container(&command.container_id)?, exit))
    }
}

fn read_all<S, T>(sent: &[S], read: impl Fn(&S) -> Result<T, Status>) -> Result<Vec<T>, Status> {
    sent.iter().map(read).collect()
}

pub fn write_refusal(refusal: Refusal) -> Status {
    let code = match refusal {
        Refusal::UnknownApplication | Refusal::UnknownAttempt(_) => Code::NotFound,
        Refusal::WrongResponseId { .. } => Code::Aborted,
        Refusal::InvalidRequest(_) => Code::InvalidArgument,
        _ => Code::FailedPrecondition,
    };
    Status::new(code, refusal.to_string())
}

/// What a master makes of a refused allocate call. None if its attempt has ended, so that it is about to be stopped.
pub fn read_refusal(status: &Status) -> Option<Refusal> {
    (status.code() != Code::NotFound).then(|| Refusal::InvalidRequest(status.message().to_owned()))
}
