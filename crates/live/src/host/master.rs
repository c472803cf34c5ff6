//! Drives an application master, and makes its calls over gRPC.
//!
//! Each master is one task, which finishes each exchange with the ResourceManager before the next.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;
use std::time::Instant;

use tokio::sync::{mpsc, oneshot, watch};
use tonic::Status;
use tracing::Instrument;
use yarnsim_model::{
    Activity, AllocateRequest, AmContext, AmRegistration, AppAttemptId, ApplicationMaster, ContainerCommand,
    ContainerId, Contention, ExitStatus, FinalStatus, MasterEffect, NodeId, NodeTaskId, TaskCommand, TaskEnd, Time,
    TimerId, Topology, WorkStatus,
};
use yarnsim_world::AmRmClient;

use super::history_client::HistoryClient;
use super::nm_client::{NmClient, NodeCommand};
use super::session::{HostState, Session};
use crate::api::finish_master_request::Status as Final;
use crate::api::master_service_client::MasterServiceClient;
use crate::caller::{Caller, stamped};
use crate::clock::WakeOrder;
use crate::net::Channel;
use crate::{RpcResult, api, limits, wire};

pub enum MasterEvent {
    /// The nodes whose health or speed has changed, and the topology after the change.
    Conditions(Arc<[NodeId]>, Arc<Topology>),
    StartFailed(ContainerId),
    TaskEnded(TaskEnd),
    Contention(NodeTaskId, Contention),
    LaunchedJobsEnded,
    Kill,
    Status(oneshot::Sender<api::MasterStatus>),
}

#[derive(Clone)]
pub struct MasterHandle {
    events: mpsc::UnboundedSender<(Time, MasterEvent)>,
    /// When its container ended, and how.
    end: watch::Sender<Option<(Time, ExitStatus)>>,
}

impl MasterHandle {
    pub fn send(&self, at: Time, event: MasterEvent) {
        // A master that has ended has no use for it.
        self.events.send((at, event)).ok();
    }

    pub fn end(&self, at: Time, exit: ExitStatus) {
        self.end.send_replace(Some((at, exit)));
    }

    pub fn is_ending(&self) -> bool {
        self.end.borrow().is_some()
    }

    /// Waits until it has sent its last records.
    pub async fn wait_until_ended(&self) {
        self.end.closed().await;
    }
}

struct MasterDriver {
    session: Arc<Session>,
    caller: Caller,
    rm: MasterServiceClient<Channel>,
    attempt_id: String,
    client: AmRmClient,
    topology: Arc<Topology>,
    nm_client: NmClient,
    timers: BTreeMap<(Time, WakeOrder), TimerId>,
    /// Those that it has yet to hear of. A report can come twice, or cross a stop on its way.
    tasks: BTreeSet<NodeTaskId>,
    /// The effects that are calls, in order.
    calls: VecDeque<MasterEffect>,
    /// From registration to unregistration.
    next_heartbeat: Option<Time>,
    history_client: HistoryClient,
}

impl HostState {
    /// The attempt's master, if it runs on this host.
    pub fn master_of(&self, attempt: AppAttemptId) -> Option<&MasterHandle> {
        let containers = ContainerId { attempt, number: 0 }..=ContainerId { attempt, number: u32::MAX };
        self.masters.range(containers).map(|(_, master)| master).find(|master| !master.is_ending())
    }

    pub fn start_master(
        &mut self,
        session: &Arc<Session>,
        now: Time,
        (container, node): (ContainerId, NodeId),
        master: Box<dyn ApplicationMaster>,
    ) {
        let (events, inbox) = mpsc::unbounded_channel();
        let (end, ended) = watch::channel(None);
        let handle = MasterHandle { events, end };
        let name = format!("master {} {}", container.app().0, container.attempt.number);
        let mut nm_client = NmClient::new(session.clone(), handle.clone(), name.clone(), node);
        nm_client.set_node_address(node, &session.address, now);
        let attempt_id = session.stamp.attempt(container.attempt).to_string();
        let driver = MasterDriver {
            caller: session.daemon.caller(now, &name),
            rm: MasterServiceClient::new(session.rm.clone()).max_decoding_message_size(limits::DAEMON_MESSAGE_BYTES),
            session: session.clone(),
            history_client: HistoryClient::new(session.clone(), attempt_id.clone()),
            attempt_id,
            client: AmRmClient::new(master, container, node),
            topology: self.topology.clone(),
            nm_client,
            timers: BTreeMap::new(),
            tasks: BTreeSet::new(),
            calls: VecDeque::new(),
            next_heartbeat: None,
        };
        self.masters.insert(container, handle);
        let span = tracing::info_span!("master", container = %session.stamp.container(container));
        session.daemon.spawn(driver.run(inbox, ended).instrument(span));
    }
}

impl MasterDriver {
    async fn run(
        mut self,
        inbox: mpsc::UnboundedReceiver<(Time, MasterEvent)>,
        mut ended: watch::Receiver<Option<(Time, ExitStatus)>>,
    ) {
        self.call_master(|master, context| master.on_start(context));
        tokio::select! {
            biased;
            _ = ended.changed() => {}
            () = self.event_loop(inbox) => {}
        }
        let (at, exit) = ended.borrow().unwrap_or((Time::ZERO, ExitStatus::KILLED_BY_APPMASTER));
        let with_its_node = exit == ExitStatus::ABORTED;
        self.caller.resume(at);
        for record in self.client.end(self.caller.now(), &self.topology, exit) {
            self.history_client.add(&record, &self.topology);
        }
        self.history_client.flush(self.caller.now(), with_its_node.then_some(Activity::RecoveringFromNodeLoss)).await;
        self.session.state().masters.remove(&self.client.container);
    }

    async fn event_loop(&mut self, mut inbox: mpsc::UnboundedReceiver<(Time, MasterEvent)>) {
        loop {
            while let Some(call) = self.calls.pop_front() {
                self.make_call(call).await;
            }
            let timer = self.timers.keys().next().copied();
            let heartbeat = self.next_heartbeat.map(|at| (at, WakeOrder::Master(self.client.container.app().0)));
            let (at, order) = timer.into_iter().chain(heartbeat).min().unwrap_or((Time::NEVER, WakeOrder::Urgent));
            self.flush_history().await;
            tokio::select! {
                biased;
                () = self.caller.wait_until(at, order) => {}
                Some((at, event)) = inbox.recv() => {
                    self.caller.resume(at);
                    self.handle_event(event);
                    continue;
                }
            }
            if let WakeOrder::Timer(_) = order {
                let (_, id) = self.timers.pop_first().expect("a timer is due");
                self.call_master(|master, context| master.on_timer(context, id));
            } else {
                self.heartbeat().await;
            }
        }
    }

    fn call_master(&mut self, call: impl FnOnce(&mut dyn ApplicationMaster, &mut AmContext)) {
        self.call_client(|client, context| call(&mut *client.master, context));
    }

    fn call_client(&mut self, call: impl FnOnce(&mut AmRmClient, &mut AmContext)) {
        let (now, mut effects) = (self.caller.now(), Vec::new());
        call(&mut self.client, &mut AmContext { now, topology: &self.topology, effects: &mut effects });
        for effect in effects {
            self.client.note_effect(&effect);
            match effect {
                MasterEffect::Timer { at, id } => {
                    self.timers.insert((at.max(now + 1), self.session.daemon.clock.next_timer()), id);
                }
                MasterEffect::Record(record) => self.history_client.add(&record, &self.topology),
                MasterEffect::Watch(_) => {}
                MasterEffect::HeartbeatNow => self.next_heartbeat = self.next_heartbeat.and(Some(now + 1)),
                call => self.calls.push_back(call),
            }
        }
    }

    fn handle_event(&mut self, event: MasterEvent) {
        match event {
            MasterEvent::Conditions(nodes, topology) => {
                if topology.host_count() >= self.topology.host_count() {
                    self.topology = topology;
                }
                for &node in nodes.iter() {
                    if self.client.watches(node) {
                        self.call_master(|master, context| master.on_condition_change(context, node));
                    }
                }
            }
            MasterEvent::TaskEnded(end) => {
                if self.tasks.remove(&end.id) {
                    self.call_master(|master, context| master.on_task_end(context, end));
                }
            }
            MasterEvent::Contention(task, contention) => {
                if self.tasks.contains(&task) {
                    self.call_master(|master, context| master.on_contention(context, task, contention));
                }
            }
            MasterEvent::StartFailed(container) => {
                self.call_master(|master, context| master.on_start_failed(context, container))
            }
            MasterEvent::LaunchedJobsEnded => self.call_master(|master, context| master.on_launched_jobs_end(context)),
            MasterEvent::Kill if self.client.is_registered() => {
                self.call_master(|master, context| master.on_kill(context))
            }
            MasterEvent::Kill => {}
            MasterEvent::Status(answer) => {
                let progress = Some(wire::write_progress(&self.client.master.progress(self.caller.now())));
                let counters = wire::write_counters(&self.client.master.counters(self.caller.now()));
                answer.send(api::MasterStatus { progress, counters }).ok();
            }
        }
    }

    async fn make_call(&mut self, call: MasterEffect) {
        match call {
            MasterEffect::Node(node, command) => self.command(node, NodeCommand::Container(command)),
            MasterEffect::Task(node, command) => self.command(node, NodeCommand::Task(command)),
            MasterEffect::Register => self.register().await,
            MasterEffect::Unregister(status, diagnostics) => self.unregister(status, diagnostics.into()).await,
            MasterEffect::Timer { .. }
            | MasterEffect::Watch(_)
            | MasterEffect::HeartbeatNow
            | MasterEffect::Record(_) => {
                unreachable!("these are not calls")
            }
        }
    }

    fn command(&mut self, node: NodeId, command: NodeCommand) {
        match command {
            NodeCommand::Container(ContainerCommand::Stop(container, _)) => {
                let tasks = NodeTaskId { container, number: 0 }..=NodeTaskId { container, number: u32::MAX };
                self.tasks.extract_if(tasks, |_| true).for_each(drop);
            }
            NodeCommand::Container(_) => {}
            NodeCommand::Task(TaskCommand::Start(task)) => _ = self.tasks.insert(task.id),
            NodeCommand::Task(TaskCommand::Stop(task)) => _ = self.tasks.remove(&task),
        }
        self.nm_client.send(self.caller.now(), node, command);
    }

    /// If this or a later call is refused because the attempt has ended, the master is about to be stopped.
    async fn register(&mut self) {
        let request = api::RegisterMasterRequest { attempt_id: self.attempt_id.clone(), sent_ms: None };
        let rm = &self.rm;
        let Ok(response) = self.caller.call(stamped!(rm, register_master, request)).await else { return };
        let registration = AmRegistration {
            maximum_allocation: wire::resource(response.maximum_allocation.as_ref()),
            counts_cpu: response.counts_cpu,
            queue: response.queue,
        };
        self.next_heartbeat = Some(self.caller.now() + self.client.master.heartbeat_interval());
        self.call_client(|client, context| client.on_registered(context, &registration));
    }

    async fn unregister(&mut self, status: FinalStatus, diagnostics: String) {
        self.next_heartbeat = None;
        self.flush_history().await;
        let status = match status {
            FinalStatus::Succeeded => Final::Succeeded,
            FinalStatus::Failed => Final::Failed,
            FinalStatus::Killed => Final::Killed,
        };
        let (attempt_id, rm) = (self.attempt_id.clone(), &self.rm);
        let request = api::FinishMasterRequest { attempt_id, status: status.into(), diagnostics, sent_ms: None };
        self.caller.call(stamped!(rm, finish_master, request)).await.ok();
    }

    async fn heartbeat(&mut self) {
        let mut request = AllocateRequest::default();
        self.next_heartbeat = Some(Time::NEVER);
        self.call_client(|client, context| client.heartbeat(context, &mut request));
        let WorkStatus { completed, working_since } = self.client.master.work_status(self.caller.now());
        let request = api::AllocateRequest {
            work_status: Some(api::WorkStatus { completed, working_since_ms: working_since.map(|since| since.0) }),
            attempt_id: self.attempt_id.clone(),
            progress: Some(wire::write_progress(&self.client.master.progress(self.caller.now()))),
            ..self.session.ids(&self.topology).write_request(&request)
        };
        let (rm, session) = (&self.rm, &self.session);
        let allocate =
            |sent_ms| allocate(session.clone(), rm.clone(), api::AllocateRequest { sent_ms, ..request.clone() });
        let answer = self.caller.call(allocate).await;
        let now = self.caller.now();
        match answer {
            Ok(Allocation { sent, response, topology }) => {
                if topology.host_count() > self.topology.host_count() {
                    self.topology = topology;
                }
                for (container, sent) in response.granted.iter().zip(&sent.granted) {
                    self.nm_client.set_node_address(container.node, &sent.address, now);
                }
                self.call_client(|client, context| client.on_allocation(context, Ok(&response)));
            }
            Err(status) => match wire::read_refusal(&status) {
                Some(refusal) => self.call_client(|client, context| client.on_allocation(context, Err(&refusal))),
                None => self.next_heartbeat = None,
            },
        }
        self.next_heartbeat = self.next_heartbeat.min(Some(now + self.client.master.heartbeat_interval()));
    }

    /// Sends the new records, and the activity if that has changed.
    async fn flush_history(&mut self) {
        self.history_client.flush(self.caller.now(), self.client.changed_activity()).await;
    }
}

struct Allocation {
    sent: api::AllocateResponse,
    response: yarnsim_model::AllocateResponse,
    /// Knows every node that the response names.
    topology: Arc<Topology>,
}

async fn allocate(
    session: Arc<Session>,
    mut rm: MasterServiceClient<Channel>,
    request: api::AllocateRequest,
) -> RpcResult<Allocation> {
    let began = Instant::now();
    let sent = rm.allocate(request).await?.into_inner();
    let topology = {
        let mut state = session.state();
        state.allocate_micros.push(began.elapsed().as_micros().try_into().unwrap_or(u32::MAX));
        state.topology.clone()
    };
    // A node may be so new that this host has not heard of it. Asking again gets the same response.
    let response =
        session.ids(&topology).read_response(&sent).map_err(|status| Status::unavailable(status.message()))?;
    Ok(tonic::Response::new(Allocation { sent, response, topology }))
}
