//! A host's services: Hadoop's `ContainerManagerImpl` for its nodes, and `MRClientService` for its masters.

use std::sync::Arc;

use tokio::sync::oneshot;
use tonic::{Request, Response, Status};
use yarnsim_model::{ContainerCommand, ContainerId, Exit, JobKey, JobSpec, Links, Time};

use super::CurrentSession;
use super::master::{MasterEvent, MasterHandle};
use super::session::Session;
use crate::api::container_service_server::ContainerService;
use crate::api::job_service_server::JobService;
use crate::{RpcResult, api, limits, lock, wire};

#[tonic::async_trait]
impl ContainerService for CurrentSession {
    async fn start_containers(&self, request: Request<api::ContainerCommands>) -> RpcResult<api::ContainerResults> {
        self.command(request.into_inner(), ContainerCommand::Start).await
    }

    async fn amend_containers(&self, request: Request<api::ContainerCommands>) -> RpcResult<api::ContainerResults> {
        self.command(request.into_inner(), ContainerCommand::Amend).await
    }

    async fn stop_containers(&self, request: Request<api::ContainerCommands>) -> RpcResult<api::ContainerResults> {
        self.command(request.into_inner(), |id, exit| ContainerCommand::Stop(id, exit.status)).await
    }

    async fn start_master(&self, request: Request<api::StartMasterRequest>) -> RpcResult<api::ContainerResults> {
        let request = request.into_inner();
        let (session, now) = self.session_at(request.sent_ms)?;
        let links = Some(Box::new(Links { waits_for: request.waits_for, ..Links::default() }));
        let spec =
            JobSpec { submit: Time(request.submit_ms), links, ..wire::read_job(request.job.unwrap_or_default())? };
        let mut state = session.state();
        let ids = session.ids(&state.topology);
        let (container, node) = (ids.container(&request.container_id)?, ids.node(&request.node)?);
        let previous = request.previous.map(|sent| ids.read_job_record(container.app(), &sent)).transpose()?;
        match state.nodes.get(&node).filter(|node| node.is_up()) {
            None => return Ok(Response::new(api::ContainerResults { unreachable: vec![request.container_id] })),
            Some(known) if known.has_started(container) => {}
            Some(_) => {
                let job = state.world.prepare(JobKey(request.place), spec.into()).map_err(wire::invalid)?;
                state.command(node, now, ContainerCommand::StartMaster(container), 0);
                state.start_master(&session, now, (container, node), job.master(container, node, previous.as_ref()));
            }
        }
        Ok(Response::new(api::ContainerResults::default()))
    }
}

#[tonic::async_trait]
impl JobService for CurrentSession {
    async fn get_status(&self, request: Request<api::MasterCall>) -> RpcResult<api::MasterStatus> {
        let (reply, answer) = oneshot::channel();
        // A query must not advance the master's time.
        self.master(request.get_ref())?.0.send(Time::ZERO, MasterEvent::Status(reply));
        answer.await.map(Response::new).map_err(|_| Status::not_found("the master has ended"))
    }

    /// It does not wait for the master, which may be waiting for a clock that the caller holds.
    async fn kill(&self, request: Request<api::MasterCall>) -> RpcResult<api::KillResponse> {
        let (master, now) = self.master(request.get_ref())?;
        master.send(now, MasterEvent::Kill);
        Ok(Response::new(api::KillResponse {}))
    }

    async fn release(&self, request: Request<api::MasterCall>) -> RpcResult<api::KillResponse> {
        let (master, now) = self.master(request.get_ref())?;
        master.send(now, MasterEvent::LaunchedJobsEnded);
        Ok(Response::new(api::KillResponse {}))
    }
}

impl CurrentSession {
    pub(super) fn session_at(&self, sent_ms: Option<u64>) -> Result<(Arc<Session>, Time), Status> {
        let session = lock(&self.0).clone().ok_or_else(|| Status::unavailable("the nodes have no ResourceManager"))?;
        let now = sent_ms.map_or_else(|| session.daemon.clock.settled(), Time);
        Ok((session, now))
    }

    async fn command(
        &self,
        request: api::ContainerCommands,
        kind: fn(ContainerId, Exit) -> ContainerCommand,
    ) -> RpcResult<api::ContainerResults> {
        let (session, now) = self.session_at(request.sent_ms)?;
        let (mut unreachable, mut ending) = (Vec::new(), Vec::<MasterHandle>::new());
        for sent in request.commands {
            let mut state = session.state();
            let (node, container, exit) = session.ids(&state.topology).read_command(&sent, now)?;
            let command = kind(container, exit);
            match state.nodes.get(&node).filter(|node| node.is_up()).map(|node| node.started_count()) {
                None => unreachable.push(sent.container_id),
                Some(limits::CONTAINERS_PER_NODE..) if matches!(command, ContainerCommand::Start(..)) => {
                    return Err(Status::resource_exhausted(format!("{} has started too many containers", sent.node)));
                }
                Some(_) => state.command(node, now, command, sent.sequence),
            }
            ending.extend(state.masters.get(&container).filter(|master| master.is_ending()).cloned());
        }
        for master in ending {
            master.wait_until_ended().await;
        }
        Ok(Response::new(api::ContainerResults { unreachable }))
    }

    fn master(&self, call: &api::MasterCall) -> Result<(MasterHandle, Time), Status> {
        let (session, now) = self.session_at(call.sent_ms)?;
        let state = session.state();
        let attempt = session.ids(&state.topology).attempt(&call.attempt_id)?;
        let master = state.master_of(attempt);
        let absent = || Status::not_found(format!("the master of {} does not run here", call.attempt_id));
        Ok((master.cloned().ok_or_else(absent)?, now))
    }
}
