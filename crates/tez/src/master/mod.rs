//! Tez's `DAGAppMaster`, as a state machine.

mod containers;
mod preemption;
mod vertices;

use std::collections::VecDeque;
use std::sync::Arc;

use containers::HeldContainers;
use vertices::RunningDag;
pub(crate) use vertices::priorities;
use yarnsim_dag::{Asks, Dag, DagRun, ExecutorId, MasterTimers};
use yarnsim_model::{
    Activity, AllocateRequest, AllocateResponse, AmContext, AmRegistration, ApplicationMaster, Blacklist, Cause,
    ContainerId, Contention, Counters, ExitStatus, FinalStatus, Health, HeartbeatNeed, MasterEffect, MasterSetup,
    Millis, NodeId, NodeTaskId, Progress, Refusal, RerunCause, TaskEnd, Time, TimerId, WorkStatus,
};

use crate::{CONTAINER_LAUNCH, IDLE_SESSION, TASKS_AWAITING_INPUT, TezConf, VERTEX_INITIALIZATION};

#[derive(Clone, Copy)]
enum Timer {
    MasterUp,
    SubmitDag(u32),
    /// With the vertex's place in the running DAG.
    VertexInitialized(usize),
    ContainerUp(ExecutorId),
    /// A free container has waited long enough for a task at its level of locality.
    LookFurther(ExecutorId),
    IdleTimeout(ExecutorId),
    SilenceTimeout(ExecutorId),
    End,
}

pub struct TezMaster {
    conf: Arc<TezConf>,
    run: DagRun,
    timers: MasterTimers<Timer>,
    is_registered: bool,
    /// The DAGs that have been submitted, and wait for the one that is running.
    submitted: VecDeque<u32>,
    dag: RunningDag,
    containers: HeldContainers,
    /// What ended DAGs have asked for, until that has been withdrawn.
    old_asks: Vec<Asks>,
    releases: Vec<ContainerId>,
    blacklist: Blacklist,
    /// The master kills no task of its own before this.
    next_preemption: Time,
    /// From the submission of the first DAG to the end of the latest.
    logged: Option<(Time, Time)>,
}

impl TezMaster {
    pub fn new(dag: Arc<Dag>, conf: Arc<TezConf>, setup: MasterSetup) -> TezMaster {
        TezMaster {
            timers: MasterTimers::default(),
            is_registered: false,
            submitted: VecDeque::new(),
            dag: RunningDag::default(),
            containers: HeldContainers::new(setup.rng.named("idle")),
            old_asks: Vec::new(),
            releases: Vec::new(),
            blacklist: Blacklist::new(conf.blacklist),
            next_preemption: Time::ZERO,
            logged: None,
            run: DagRun::new(dag, conf.run, setup),
            conf,
        }
    }

    /// Nothing is left for these DAGs to wait for but their client.
    fn plan_dags(&mut self, context: &mut AmContext, jobs: Vec<u32>) {
        for job in jobs {
            self.timers.wait(context, self.run.dag.jobs[job as usize].delay, Timer::SubmitDag(job));
        }
        if self.run.have_all_jobs_ended() {
            self.timers.wait(context, self.run.dag.tail.min(self.conf.session_timeout), Timer::End);
        }
    }

    /// Ends the running DAG if it is complete, and starts the next that has been submitted.
    fn advance_dags(&mut self, context: &mut AmContext) {
        while self.dag.vertices.iter().all(|vertex| self.run.stages[vertex.stage as usize].unfinished == 0) {
            let RunningDag { job, vertices, .. } = std::mem::take(&mut self.dag);
            for vertex in vertices {
                self.timers.all.cancel(vertex.initialization);
                self.old_asks.push(vertex.asks);
            }
            if let Some(job) = job {
                self.logged = self.logged.map(|(start, _)| (start, context.now));
                let followers = self.run.finish_job(context.now, job);
                self.plan_dags(context, followers);
            }
            let Some(job) = self.submitted.pop_front() else { return };
            self.logged.get_or_insert((context.now, context.now));
            self.run.start_job(context.now);
            self.start_dag(context, job);
        }
    }

    fn logged_ms(&self) -> Millis {
        self.logged.map_or(0, |(start, end)| end - start)
    }

    fn finish(&mut self, context: &mut AmContext, status: FinalStatus, diagnostics: &str) {
        self.run.finish(context, status, diagnostics, self.logged_ms());
    }
}

impl ApplicationMaster for TezMaster {
    fn on_start(&mut self, context: &mut AmContext) {
        self.timers.wait(context, self.conf.am_launch, Timer::MasterUp);
    }

    fn on_registered(&mut self, context: &mut AmContext, _: &AmRegistration) {
        self.is_registered = true;
        self.plan_dags(context, self.run.first_jobs());
    }

    fn on_timer(&mut self, context: &mut AmContext, timer: TimerId) {
        let Some(timer) = self.timers.all.take(timer).filter(|_| !self.run.has_ended()) else { return };
        match timer {
            Timer::MasterUp => {
                self.run.on_master_up(context);
                context.effects.push(MasterEffect::Register);
            }
            Timer::SubmitDag(job) => {
                self.submitted.push_back(job);
                self.advance_dags(context);
            }
            Timer::VertexInitialized(vertex) => self.on_vertex_initialized(context, vertex),
            Timer::ContainerUp(container) => self.on_container_up(context, container),
            Timer::LookFurther(container) => self.look_further(context, container),
            Timer::IdleTimeout(container) => self.on_idle_timeout(context, container),
            Timer::SilenceTimeout(container) => self.lose_container(context, container, RerunCause::NodeLoss),
            Timer::End if self.run.dag.fails => self.finish(context, FinalStatus::Failed, "It failed, as recorded."),
            Timer::End => self.finish(context, FinalStatus::Succeeded, ""),
        }
    }

    fn on_task_end(&mut self, context: &mut AmContext, end: TaskEnd) {
        if let Some(attempt) = self.run.reported(end.id) {
            self.on_attempt_end(context, attempt, end.result);
        }
    }

    fn on_contention(&mut self, context: &mut AmContext, task: NodeTaskId, contention: Contention) {
        self.run.on_contention(context.now, task, contention);
    }

    fn heartbeat(&mut self, context: &mut AmContext, request: &mut AllocateRequest) {
        request.releases.append(&mut self.releases);
        self.blacklist.send(request);
        self.old_asks.drain(..).for_each(|mut asks| asks.send(0, [], context.topology, request));
        for vertex in &mut self.dag.vertices {
            let pending = &self.run.stages[vertex.stage as usize].pending;
            if vertex.asks.differ_from(pending.count()) {
                vertex.asks.send(pending.count(), pending.hosts(), context.topology, request);
            }
        }
    }

    fn on_allocation(&mut self, context: &mut AmContext, response: Result<&AllocateResponse, &Refusal>) {
        let response = match response {
            Ok(response) => response,
            Err(refusal) => return self.finish(context, FinalStatus::Failed, &refusal.to_string()),
        };
        self.blacklist.update_ignored(response.cluster_nodes);
        for status in &response.completed {
            if let Some(container) = self.run.executors.in_container(status.id) {
                self.lose_container(context, container, RerunCause::of_exit(status.exit));
            }
        }
        if !self.run.has_ended() {
            response.granted.iter().for_each(|&container| self.use_new_container(context, container));
            self.preempt_descendants(context, response.headroom);
        }
    }

    fn on_start_failed(&mut self, context: &mut AmContext, container: ContainerId) {
        if let Some(container) = self.run.executors.in_container(container) {
            self.lose_container(context, container, RerunCause::NodeLoss);
        }
    }

    fn on_condition_change(&mut self, context: &mut AmContext, node: NodeId) {
        if context.topology.condition(node).health != Health::Down || self.run.has_ended() {
            return;
        }
        for container in self.run.on_node_down(context.now, node) {
            self.timers.wait(context, self.conf.task_timeout, Timer::SilenceTimeout(container));
        }
        self.rerun_lost_sources(context);
        self.offer_free_containers(context);
    }

    fn on_kill(&mut self, context: &mut AmContext) {
        self.finish(context, FinalStatus::Killed, "Killed by its owner.");
    }

    fn on_end(&mut self, context: &mut AmContext, exit: ExitStatus) {
        self.run.on_master_end(context, exit, self.logged_ms());
    }

    fn heartbeat_interval(&self) -> Millis {
        self.conf.heartbeat
    }

    fn heartbeat_need(&self) -> HeartbeatNeed {
        let pending = |stage: u32| self.run.stages[stage as usize].pending.count();
        let has_news = !(self.releases.is_empty() && self.old_asks.is_empty() && self.blacklist.is_up_to_date())
            || self.dag.vertices.iter().any(|vertex| vertex.asks.differ_from(pending(vertex.stage)));
        if has_news || self.may_preempt() { HeartbeatNeed::Always } else { HeartbeatNeed::Never }
    }

    fn work_status(&self, now: Time) -> WorkStatus {
        self.run.work_status(self.timers.waiting_since(now))
    }

    fn activity(&self) -> Activity {
        let executors = &self.run.executors;
        if self.dag.job.is_none() {
            return if self.is_registered { Activity::Busy(IDLE_SESSION) } else { Activity::StartingUp };
        }
        self.run.special_activity().unwrap_or_else(|| match (self.run.pending_count(), self.run.running_count()) {
            (0, 0) => Activity::Busy(VERTEX_INITIALIZATION),
            (0, _) if executors.up_count() < executors.held_count() => Activity::Busy(CONTAINER_LAUNCH),
            (0, _) => Activity::Busy(self.run.running_cause()),
            _ if self.dag.awaiting_input > 0 => Activity::HoldingIdleContainers(TASKS_AWAITING_INPUT),
            _ => Activity::Delayed(Cause::Heartbeats),
        })
    }

    fn progress(&self, _: Time) -> Progress {
        self.run.progress()
    }

    fn counters(&self, now: Time) -> Counters {
        self.run.counters(now, self.logged_ms())
    }
}
