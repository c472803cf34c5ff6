//! The ResourceManager's own calls: to start, stop and kill masters.
//!
//! A job's errands run one after another, and the job ends only after the last. A NodeManager answers a stop once the
//! master has given its account, so that is in the history before the job ends or its next master starts.

use tonic::Status;
use yarnsim_model::{
    AppId, AppRecord, AppState, Container, ContainerCommand, ContainerId, Exit, ExitStatus, NodeId, Record, Time,
};

use super::jobs::Story;
use super::{Rm, State};
use crate::api::job_event::Kind as Event;
use crate::api::job_report::State as JobState;
use crate::api::job_service_client::JobServiceClient;
use crate::caller::{Caller, NODE_TRIES, stamped};
use crate::net::Channel;
use crate::{api, wire};

#[derive(Clone, Copy)]
pub enum Errand {
    Start(NodeId, ContainerId),
    Stop(NodeId, ContainerId, ExitStatus),
    Kill(Container),
}

impl State {
    pub fn command(&mut self, node: NodeId, command: ContainerCommand) {
        match command {
            ContainerCommand::StartMaster(id) => {
                let (name, address, now) = (self.ids().node_name(node), self.hosts.address_text(node), self.now);
                tracing::info!(container = %self.stamp.container(id), node = name, time_ms = now.0, "master launched");
                self.jobs.note(id.app(), Event::MasterLaunched, now, |Story { report, .. }| {
                    (report.master_node, report.master_address) = (name, address);
                    report.launch_ms.get_or_insert(now.0);
                });
                self.run_errand(id.app(), Errand::Start(node, id));
            }
            ContainerCommand::Stop(id, status) => {
                if let Some(next) = self.rm.report(id.app()).filter(|report| report.attempt != id.attempt) {
                    tracing::info!(container = %self.stamp.container(id), time_ms = self.now.0, "master failed");
                    self.jobs.note(id.app(), Event::MasterFailed, self.now, |Story { report, .. }| {
                        report.set_state(JobState::Accepted);
                        report.attempt_id = self.stamp.attempt(next.attempt).to_string();
                    });
                }
                self.run_errand(id.app(), Errand::Stop(node, id, status));
            }
            ContainerCommand::Start(..) | ContainerCommand::Amend(..) => unreachable!("only masters start tasks"),
        }
    }

    /// The container of the job's master, if that has registered.
    pub fn running_master(&self, app: AppId) -> Option<Container> {
        self.rm.report(app).filter(|report| report.state == AppState::Running)?.master
    }

    pub fn job_service(&self, master: Container) -> Option<(JobServiceClient<Channel>, api::MasterCall)> {
        let call = api::MasterCall { attempt_id: self.stamp.attempt(master.id.attempt).to_string(), sent_ms: None };
        Some((JobServiceClient::new(self.daemon.channel(self.hosts.address(master.node)?)), call))
    }

    pub fn run_errand(&mut self, app: AppId, errand: Errand) {
        let Some(tracked) = self.jobs.tracked.get_mut(&app) else { return };
        if let Errand::Stop(_, master, _) = errand {
            tracked.stopped_master = Some(master);
        }
        tracked.errands.push_back((self.now, errand));
        if tracked.errands.len() == 1 {
            let caller = self.daemon.caller(self.now, &format!("launcher {}", app.0));
            self.daemon.spawn(run_errands(self.handle(), app, caller, errand));
        }
    }

    pub fn close_after_errands(&mut self, record: Box<AppRecord>) {
        match self.jobs.tracked.get_mut(&record.app) {
            Some(tracked) if !tracked.errands.is_empty() => tracked.closing = Some(record),
            _ => self.history.record(Record::App(record)),
        }
    }

    fn finish_errand(&mut self, app: AppId) -> Option<(Time, Errand)> {
        let tracked = self.jobs.tracked.get_mut(&app)?;
        tracked.errands.pop_front();
        if let Some(record) = tracked.closing.take_if(|_| tracked.errands.is_empty()) {
            self.history.record(Record::App(record));
        }
        tracked.errands.front().copied()
    }

    fn start_request(&self, node: NodeId, id: ContainerId) -> Option<api::StartMasterRequest> {
        let (job, previous) = self.history.job(id.app())?;
        Some(api::StartMasterRequest {
            container_id: self.ids().container_name(id),
            node: self.ids().node_name(node),
            job: Some((&*job.spec).into()),
            submit_ms: job.spec.submit.0,
            previous_json: wire::write_json(previous),
            sent_ms: None,
            place: self.jobs.tracked[&id.app()].place? as u32,
        })
    }
}

async fn run_errands(rm: Rm, app: AppId, mut caller: Caller, mut errand: Errand) {
    loop {
        // What cannot be started or stopped is on a node that will expire.
        let done = run(&rm, &mut caller, errand).await.is_some();
        let next = rm.act(Some(caller.now().0), |state| {
            if !done && matches!(errand, Errand::Kill(_)) {
                state.kill_here(app);
            }
            state.finish_errand(app)
        });
        let Some((at, next)) = next else { return };
        caller.resume(at);
        errand = next;
    }
}

async fn run(rm: &Rm, caller: &mut Caller, errand: Errand) -> Option<()> {
    let containers = |node| {
        let state = rm.lock();
        state.hosts.address(node).map(|address| state.daemon.containers(address))
    };
    let hosted = |node| move || rm.lock().hosts.address(node).is_some();
    let answer: Result<(), Status> = match errand {
        Errand::Start(node, id) => {
            let (client, request) = (containers(node)?, rm.lock().start_request(node, id)?);
            caller.call_while(NODE_TRIES, hosted(node), stamped!(client, start_master, request)).await.map(drop)
        }
        Errand::Stop(node, id, status) => {
            let command = rm.lock().ids().write_command(node, id, Exit { status, ..Exit::NEVER });
            let (client, request) =
                (containers(node)?, api::ContainerCommands { commands: vec![command], sent_ms: None });
            caller.call_while(NODE_TRIES, hosted(node), stamped!(client, stop_containers, request)).await.map(drop)
        }
        Errand::Kill(master) => {
            let (client, request) = rm.lock().job_service(master)?;
            caller.call_while(NODE_TRIES, hosted(master.node), stamped!(client, kill, request)).await.map(drop)
        }
    };
    answer.inspect_err(|status| tracing::debug!(cause = status.message(), "a call to a node has failed")).ok()
}
