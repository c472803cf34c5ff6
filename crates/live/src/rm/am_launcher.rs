//! Hadoop's `AMLauncher`: the ResourceManager's calls to start, stop and kill masters.
//!
//! A job's events run one after another, and the job ends only after the last. A NodeManager answers a stop once the
//! master has sent its records, so those are in the history before the job ends or its next master starts.

use std::collections::{BTreeMap, VecDeque};

use tonic::Status;
use yarnsim_model::{
    AppId, AppRecord, Container, ContainerCommand, ContainerId, Exit, ExitStatus, NodeId, Record, Time,
};
use yarnsim_world::{Commands, History};

use super::jobs::JobStatus;
use super::{Rm, State};
use crate::api;
use crate::api::job_event::Kind as Event;
use crate::api::job_report::State as JobState;
use crate::api::job_service_client::JobServiceClient;
use crate::caller::{Caller, NODE_TRIES, stamped};
use crate::net::Channel;

#[derive(Clone, Copy)]
pub enum LauncherEvent {
    Start(NodeId, ContainerId),
    Stop(NodeId, ContainerId, ExitStatus),
    Kill(Container),
    Release(Container),
}

/// The events that are under way or waiting, for each job that has any.
#[derive(Default)]
pub struct AmLauncher {
    queues: BTreeMap<AppId, EventQueue>,
}

#[derive(Default)]
struct EventQueue {
    /// The first is under way.
    events: VecDeque<(Time, LauncherEvent)>,
    /// The ResourceManager's record of the job's end, held back until the master's records have come in.
    pending_record: Option<Box<AppRecord>>,
}

impl AmLauncher {
    /// Returns whether it is the job's only event, so that no task runs the queue yet.
    fn push(&mut self, app: AppId, now: Time, event: LauncherEvent) -> bool {
        let queue = self.queues.entry(app).or_default();
        queue.events.push_back((now, event));
        queue.events.len() == 1
    }

    /// Holds the record back while its job has events. Otherwise it goes to the history at once.
    pub fn record_when_done(&mut self, record: Box<AppRecord>, history: &mut History) {
        match self.queues.get_mut(&record.app) {
            Some(queue) => queue.pending_record = Some(record),
            None => history.record(Record::App(record)),
        }
    }

    /// Ends the event that is under way, and returns the next.
    fn finish_event(&mut self, app: AppId, history: &mut History) -> Option<(Time, LauncherEvent)> {
        let queue = self.queues.get_mut(&app)?;
        queue.events.pop_front();
        if let Some(&next) = queue.events.front() {
            return Some(next);
        }
        let record = self.queues.remove(&app)?.pending_record?;
        history.record(Record::App(record));
        None
    }

    pub fn take_pending_records(&mut self) -> impl Iterator<Item = Box<AppRecord>> {
        self.queues.values_mut().filter_map(|queue| queue.pending_record.take())
    }
}

impl State {
    pub fn command(&mut self, node: NodeId, command: ContainerCommand) {
        match command {
            ContainerCommand::StartMaster(id) => {
                let (name, address, now) = (self.ids().node_name(node), self.hosts.address_text(node), self.now);
                tracing::info!(container = %self.stamp.container(id), node = name, time_ms = now.0, "master launched");
                self.jobs.note(id.app(), Event::MasterLaunched, now, |JobStatus { report, masters, .. }| {
                    masters.push((id, node));
                    report.master_node = name;
                    report.master_address = address;
                    report.launch_ms.get_or_insert(now.0);
                });
                self.enqueue_launcher_event(id.app(), LauncherEvent::Start(node, id));
            }
            ContainerCommand::Stop(id, status) => {
                if let Some(next) = self.rm.report(id.app()).filter(|report| report.attempt != id.attempt) {
                    tracing::info!(container = %self.stamp.container(id), time_ms = self.now.0, "master failed");
                    self.jobs.note(
                        id.app(),
                        Event::MasterFailed,
                        self.now,
                        |JobStatus { report, preempted_masters, .. }| {
                            *preempted_masters += u32::from(status == ExitStatus::PREEMPTED);
                            report.set_state(JobState::Accepted);
                            report.attempt_id = self.stamp.attempt(next.attempt).to_string();
                        },
                    );
                }
                self.enqueue_launcher_event(id.app(), LauncherEvent::Stop(node, id, status));
            }
            ContainerCommand::Start(..) | ContainerCommand::Amend(..) => unreachable!("only masters start tasks"),
        }
    }

    pub fn job_service(&self, master: Container) -> Option<(JobServiceClient<Channel>, api::MasterCall)> {
        let call = api::MasterCall { attempt_id: self.stamp.attempt(master.id.attempt).to_string(), sent_ms: None };
        Some((JobServiceClient::new(self.daemon.channel(self.hosts.address(master.node)?)), call))
    }

    pub fn enqueue_launcher_event(&mut self, app: AppId, event: LauncherEvent) {
        if let LauncherEvent::Stop(_, master, _) = event {
            self.jobs.note_master_stopped(master);
        }
        let is_first = self.launcher.push(app, self.now, event);
        if is_first {
            let caller = self.daemon.caller(self.now, &format!("launcher {}", app.0));
            self.daemon.spawn(run_launcher(self.handle(), app, caller, event));
        }
    }

    fn start_request(&self, node: NodeId, id: ContainerId) -> Option<api::StartMasterRequest> {
        let (job, previous) = self.history.job(id.app())?;
        Some(api::StartMasterRequest {
            container_id: self.ids().container_name(id),
            node: self.ids().node_name(node),
            job: Some((&*job.spec).into()),
            submit_ms: job.spec.submit.0,
            previous: previous.map(|record| self.ids().write_job_record(record)),
            waits_for: job.spec.links.iter().flat_map(|links| links.waits_for.clone()).collect(),
            sent_ms: None,
            place: self.jobs.replay_key(id.app())?.0,
        })
    }
}

async fn run_launcher(rm: Rm, app: AppId, mut caller: Caller, mut event: LauncherEvent) {
    loop {
        // A start or a stop fails only on a node that is down, which will expire.
        let done = run(&rm, &mut caller, event).await.is_some();
        let next = rm.act(Some(caller.now().0), |state| {
            if !done && matches!(event, LauncherEvent::Kill(_)) {
                state.force_kill(app);
            }
            state.launcher.finish_event(app, &mut state.history)
        });
        let Some((at, next)) = next else { break };
        caller.resume(at);
        event = next;
    }
    caller.release_clock();
    rm.act(None, State::extend_clock_limit);
}

async fn run(rm: &Rm, caller: &mut Caller, event: LauncherEvent) -> Option<()> {
    let containers = |node| {
        let state = rm.lock();
        state.hosts.address(node).map(|address| state.daemon.containers(address))
    };
    let hosted = |node| move || rm.lock().hosts.address(node).is_some();
    let answer: Result<(), Status> = match event {
        LauncherEvent::Start(node, id) => {
            let (client, request) = (containers(node)?, rm.lock().start_request(node, id)?);
            caller.call_while(NODE_TRIES, hosted(node), stamped!(client, start_master, request)).await.map(drop)
        }
        LauncherEvent::Stop(node, id, status) => {
            let command = rm.lock().ids().write_command(node, id, Exit { status, ..Exit::NEVER });
            let (client, request) =
                (containers(node)?, api::ContainerCommands { commands: vec![command], sent_ms: None });
            caller.call_while(NODE_TRIES, hosted(node), stamped!(client, stop_containers, request)).await.map(drop)
        }
        LauncherEvent::Kill(master) => {
            let (client, request) = rm.lock().job_service(master)?;
            caller.call_while(NODE_TRIES, hosted(master.node), stamped!(client, kill, request)).await.map(drop)
        }
        LauncherEvent::Release(master) => {
            let (client, request) = rm.lock().job_service(master)?;
            caller.call_while(NODE_TRIES, hosted(master.node), stamped!(client, release, request)).await.map(drop)
        }
    };
    answer.inspect_err(|status| tracing::debug!(cause = status.message(), "a call to a node has failed")).ok()
}
