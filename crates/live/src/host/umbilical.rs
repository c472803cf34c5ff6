//! Tasks on their way to a node, and their ends on the way back to the master, as in `TaskUmbilicalProtocol`.

use std::sync::Arc;

use tonic::{Request, Response, Status};
use yarnsim_model::{Contention, NodeId, NodeTaskId, TaskCommand, TaskEnd, Time};

use super::CurrentSession;
use super::master::MasterEvent;
use super::session::Session;
use crate::api::task_service_server::TaskService;
use crate::api::umbilical_service_client::UmbilicalServiceClient;
use crate::api::umbilical_service_server::UmbilicalService;
use crate::caller::{NODE_TRIES, stamped};
use crate::{Address, RpcResult, api, limits, wire};

/// Where a master hears of its tasks.
#[derive(Clone)]
pub struct MasterAddress {
    address: Address,
    /// Nobody waits for a master whose node is down.
    node: NodeId,
}

#[tonic::async_trait]
impl TaskService for CurrentSession {
    async fn command_tasks(&self, request: Request<api::TaskCommands>) -> RpcResult<api::TaskResponse> {
        let request = request.into_inner();
        let (session, now) = self.session_at(request.sent_ms)?;
        let mut state = session.state();
        let topology = state.topology.clone();
        let ids = session.ids(&topology);
        let address =
            request.master_address.parse().map_err(|problem| wire::invalid(format!("master_address: {problem}")))?;
        let master = MasterAddress { address, node: ids.node(&request.master_node)? };
        for sent in &request.commands {
            let (node, command) = ids.read_task_command(sent)?;
            match state.nodes.get(&node).filter(|node| node.is_up()).map(|node| node.task_count()) {
                None => {}
                Some(limits::TASKS_PER_NODE..) if matches!(command, TaskCommand::Start(_)) => {
                    return Err(Status::resource_exhausted(format!("{} runs too many tasks", sent.node)));
                }
                Some(_) => state.command_task(node, now, command, sent.sequence, &master),
            }
        }
        Ok(Response::new(api::TaskResponse {}))
    }
}

#[tonic::async_trait]
impl UmbilicalService for CurrentSession {
    async fn report_task(&self, request: Request<api::TaskReport>) -> RpcResult<api::TaskResponse> {
        let (session, now) = self.session_at(request.get_ref().sent_ms)?;
        let state = session.state();
        let end = session.ids(&state.topology).read_task_end(request.get_ref())?;
        if let Some(master) = state.master_of(end.id.container.attempt) {
            master.send(now, MasterEvent::TaskEnded(end));
        }
        Ok(Response::new(api::TaskResponse {}))
    }

    async fn report_contention(&self, request: Request<api::ContentionReport>) -> RpcResult<api::TaskResponse> {
        let (session, now) = self.session_at(request.get_ref().sent_ms)?;
        let state = session.state();
        let (task, contention) = session.ids(&state.topology).read_contention(request.get_ref())?;
        if let Some(master) = state.master_of(task.container.attempt) {
            master.send(now, MasterEvent::Contention(task, contention));
        }
        Ok(Response::new(api::TaskResponse {}))
    }
}

/// What a node has to tell a task's master.
#[derive(Clone, Copy)]
pub enum TaskNews {
    Ended(TaskEnd),
    Contention(NodeTaskId, Contention),
}

impl TaskNews {
    pub fn task(self) -> NodeTaskId {
        match self {
            TaskNews::Ended(TaskEnd { id, .. }) | TaskNews::Contention(id, _) => id,
        }
    }
}

/// Tells the master, in order. It does so in the background, so that a slow one does not delay the node's heartbeats.
pub fn report_tasks(session: &Arc<Session>, now: Time, master: MasterAddress, news: Vec<TaskNews>) {
    let (topology, first) = (session.state().topology.clone(), news[0].task());
    let name = format!("task {} {}", session.stamp.container(first.container), first.number);
    let mut caller = session.daemon.caller(now, &name);
    let client = UmbilicalServiceClient::new(session.daemon.channel(&master.address));
    let own_session = session.clone();
    session.daemon.spawn(async move {
        let (ids, is_peer_up) = (own_session.ids(&topology), || own_session.state().world.is_up(master.node));
        for news in news {
            match news {
                TaskNews::Ended(end) => {
                    let send = stamped!(client, report_task, ids.write_task_end(end));
                    caller.call_while(NODE_TRIES, is_peer_up, send).await.ok();
                }
                // A retry could arrive after later news.
                TaskNews::Contention(task, contention) => {
                    let send = stamped!(client, report_contention, ids.write_contention(task, contention));
                    caller.call_while(1, is_peer_up, send).await.ok();
                }
            }
        }
    });
}
