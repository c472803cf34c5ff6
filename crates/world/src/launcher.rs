//! Makes a job of any framework a launcher, like Oozie's: it holds its containers until the jobs that it submits end.
//!
//! Its own master runs as usual, but whatever would end a task, a container or the job is kept back until then.

use std::collections::BTreeSet;

use yarnsim_model::{
    Activity, AllocateRequest, AllocateResponse, AmContext, AmRegistration, ApplicationMaster, Cause, ContainerCommand,
    ContainerId, Contention, Counters, Exit, ExitStatus, FinalStatus, HeartbeatNeed, MasterEffect, Millis, NodeId,
    NodeTaskId, Progress, Record, Refusal, Resource, TaskCommand, TaskDemand, TaskEnd, Time, TimerId, WorkStatus,
};

pub struct Launcher {
    master: Box<dyn ApplicationMaster>,
    /// Without any, it runs as soon as it has registered.
    has_tasks: bool,
    is_running: bool,
    is_holding: bool,
    /// Each with when it was kept back.
    held: Vec<(Time, MasterEffect)>,
    started: BTreeSet<ContainerId>,
    held_releases: Vec<ContainerId>,
    /// Its master has tried to unregister, and is called no more.
    has_finished: bool,
}

impl Launcher {
    pub fn new(master: Box<dyn ApplicationMaster>, has_tasks: bool) -> Launcher {
        let (held, started, held_releases) = Default::default();
        Launcher {
            master,
            has_tasks,
            is_running: false,
            is_holding: true,
            held,
            started,
            held_releases,
            has_finished: false,
        }
    }

    fn call(&mut self, context: &mut AmContext, call: impl FnOnce(&mut dyn ApplicationMaster, &mut AmContext)) {
        let mut effects = Vec::new();
        call(&mut *self.master, &mut AmContext { effects: &mut effects, ..*context });
        if effects.iter().any(is_failure) {
            self.stop_holding(context);
        }
        for effect in effects {
            let passed = if self.is_holding { self.hold(context.now, effect) } else { Some(effect) };
            context.effects.extend(passed);
        }
    }

    /// Returns the part of the effect that happens now.
    fn hold(&mut self, now: Time, effect: MasterEffect) -> Option<MasterEffect> {
        let is_task = |held: &MasterEffect, test: &dyn Fn(NodeTaskId) -> bool| matches!(held, MasterEffect::Task(_, command) if test(command.task()));
        match effect {
            MasterEffect::Node(node, ContainerCommand::Start(id, exit)) => {
                self.is_running = true;
                self.started.insert(id);
                self.held.push((now, MasterEffect::Node(node, ContainerCommand::Amend(id, exit))));
                return Some(MasterEffect::Node(node, ContainerCommand::Start(id, Exit::NEVER)));
            }
            MasterEffect::Node(_, ContainerCommand::Stop(id, _)) => {
                self.held.retain(|(_, held)| !is_task(held, &|task| task.container == id));
                return Some(effect);
            }
            MasterEffect::Task(_, TaskCommand::Stop(id)) => {
                self.held.retain(|(_, held)| !is_task(held, &|task| task == id));
                return None;
            }
            MasterEffect::Unregister(..) => (self.is_running, self.has_finished) = (true, true),
            MasterEffect::Task(..) => self.is_running = true,
            MasterEffect::Node(..) | MasterEffect::Record(Record::Job(_)) => {}
            _ => return Some(effect),
        }
        self.held.push((now, effect));
        None
    }

    /// The time for which a task was held counts as its work.
    fn stop_holding(&mut self, context: &mut AmContext) {
        self.is_holding = false;
        for (since, mut effect) in self.held.drain(..) {
            match &mut effect {
                MasterEffect::Task(_, TaskCommand::Start(task)) => {
                    let TaskDemand { startup_ms, work_ms, finish_ms, .. } = &mut task.demand;
                    let mut passed_ms = (context.now - since) as f64;
                    for ms in [startup_ms, work_ms, finish_ms] {
                        (*ms, passed_ms) = ((*ms - passed_ms).max(0.0), (passed_ms - *ms).max(0.0));
                    }
                }
                MasterEffect::Node(_, ContainerCommand::Amend(_, exit)) => exit.at = exit.at.max(context.now),
                MasterEffect::Record(Record::Job(record)) => record.finish = record.finish.and(Some(context.now)),
                _ => {}
            }
            context.effects.push(effect);
        }
    }

    fn is_waiting(&self) -> bool {
        self.is_running && self.is_holding
    }
}

fn is_failure(effect: &MasterEffect) -> bool {
    match effect {
        MasterEffect::Unregister(status, _) => *status != FinalStatus::Succeeded,
        MasterEffect::Record(Record::Job(record)) => record.finish.is_none(),
        _ => false,
    }
}

impl ApplicationMaster for Launcher {
    fn on_start(&mut self, context: &mut AmContext) {
        self.call(context, |master, context| master.on_start(context));
    }

    fn on_registered(&mut self, context: &mut AmContext, registration: &AmRegistration) {
        self.is_running |= !self.has_tasks;
        self.call(context, |master, context| master.on_registered(context, registration));
    }

    fn on_timer(&mut self, context: &mut AmContext, timer: TimerId) {
        self.call(context, |master, context| master.on_timer(context, timer));
    }

    fn on_task_end(&mut self, context: &mut AmContext, end: TaskEnd) {
        self.call(context, |master, context| master.on_task_end(context, end));
    }

    fn on_contention(&mut self, context: &mut AmContext, task: NodeTaskId, contention: Contention) {
        self.call(context, |master, context| master.on_contention(context, task, contention));
    }

    fn heartbeat(&mut self, context: &mut AmContext, request: &mut AllocateRequest) {
        if !self.has_finished {
            self.call(context, |master, context| master.heartbeat(context, request));
        }
        if self.is_holding {
            self.held_releases.extend(request.releases.extract_if(.., |id| self.started.contains(id)));
        } else {
            request.releases.append(&mut self.held_releases);
        }
    }

    fn on_allocation(&mut self, context: &mut AmContext, response: Result<&AllocateResponse, &Refusal>) {
        if !self.has_finished {
            self.call(context, |master, context| master.on_allocation(context, response));
        }
    }

    fn on_start_failed(&mut self, context: &mut AmContext, container: ContainerId) {
        self.call(context, |master, context| master.on_start_failed(context, container));
    }

    fn on_condition_change(&mut self, context: &mut AmContext, node: NodeId) {
        self.call(context, |master, context| master.on_condition_change(context, node));
    }

    fn on_launched_jobs_end(&mut self, context: &mut AmContext) {
        self.stop_holding(context);
    }

    fn on_kill(&mut self, context: &mut AmContext) {
        for (_, effect) in &mut self.held {
            if let MasterEffect::Unregister(..) = effect {
                *effect = MasterEffect::Unregister(FinalStatus::Killed, "Killed by its owner.".into());
            }
        }
        self.stop_holding(context);
        if !self.has_finished {
            self.master.on_kill(context);
        }
    }

    fn on_end(&mut self, context: &mut AmContext, exit: ExitStatus) {
        for (_, effect) in self.held.drain(..) {
            if let MasterEffect::Record(Record::Job(mut record)) = effect {
                record.finish = None;
                context.record_job(*record);
            }
        }
        self.master.on_end(context, exit);
    }

    fn heartbeat_interval(&self) -> Millis {
        self.master.heartbeat_interval()
    }

    fn heartbeat_need(&self) -> HeartbeatNeed {
        if !self.is_holding && !self.held_releases.is_empty() {
            HeartbeatNeed::Always
        } else if self.has_finished {
            HeartbeatNeed::Never
        } else {
            self.master.heartbeat_need()
        }
    }

    fn reacts_to_headroom(&self, headroom: Resource) -> bool {
        self.master.reacts_to_headroom(headroom)
    }

    /// Nothing of it ends by itself while it waits, so launchers that leave their jobs no room are a stall.
    fn work_status(&self, now: Time) -> WorkStatus {
        let status = self.master.work_status(now);
        WorkStatus { working_since: status.working_since.filter(|_| !self.is_waiting()), ..status }
    }

    fn activity(&self) -> Activity {
        if self.is_waiting() { Activity::Busy(Cause::LaunchedJobs) } else { self.master.activity() }
    }

    fn progress(&self, now: Time) -> Progress {
        self.master.progress(now)
    }

    fn counters(&self, now: Time) -> Counters {
        self.master.counters(now)
    }
}
