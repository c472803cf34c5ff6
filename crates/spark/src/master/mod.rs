//! The driver and Spark's `ApplicationMaster`, as one state machine. In client mode the driver is really elsewhere.

mod allocator;
mod dag_scheduler;
mod delay_scheduling;
mod dynamic_allocation;
mod speculation;
mod task_scheduler;

use std::sync::Arc;

use allocator::YarnAllocator;
use dag_scheduler::DagScheduler;
use dynamic_allocation::AllocationManager;
use task_scheduler::TaskScheduler;
use yarnsim_dag::{Dag, DagRun, ExecutorId, MasterTimers};
use yarnsim_model::{
    Activity, AllocateRequest, AllocateResponse, AmContext, AmRegistration, ApplicationMaster, ContainerId, Contention,
    Counters, ExitStatus, FinalStatus, Health, HeartbeatNeed, MasterEffect, MasterSetup, Millis, NodeId, NodeTaskId,
    Progress, Refusal, RerunCause, TaskEnd, Time, TimerId, WorkStatus,
};

use crate::{SparkConf, causes};

#[derive(Clone, Copy)]
enum Timer {
    MasterUp,
    Register,
    /// The user's code starts, however few executors are up.
    StopWaitingForExecutors,
    SubmitJob(u32),
    /// The driver has made the stage's tasks.
    StageReady(u32),
    /// After a failure to fetch the stage's input.
    ResubmitStage(u32),
    ExecutorUp(ExecutorId),
    ExecutorTimeout(ExecutorId),
    ReviveOffers,
    Speculate,
    AdjustExecutors,
    /// The user's code has ended.
    End,
}

pub struct SparkMaster {
    conf: Arc<SparkConf>,
    run: DagRun,
    timers: MasterTimers<Timer>,
    submit: Time,
    /// The driver's periodic work counts from then.
    context_start: Time,
    is_registered: bool,
    has_user_code_started: bool,
    allocator: YarnAllocator,
    allocation_manager: AllocationManager,
    dag_scheduler: DagScheduler,
    task_scheduler: TaskScheduler,
}

impl SparkMaster {
    pub fn new(dag: Arc<Dag>, conf: Arc<SparkConf>, setup: MasterSetup) -> SparkMaster {
        SparkMaster {
            timers: MasterTimers::default(),
            submit: setup.submit,
            context_start: Time::ZERO,
            is_registered: false,
            has_user_code_started: false,
            allocator: YarnAllocator::new(&conf),
            allocation_manager: AllocationManager::default(),
            dag_scheduler: DagScheduler::new(&dag),
            task_scheduler: TaskScheduler::new(setup.rng.named("offers")),
            run: DagRun::new(dag, conf.run, setup),
            conf,
        }
    }

    /// As `YarnSchedulerBackend` holds back the user's code.
    fn start_user_code(&mut self, context: &mut AmContext) {
        if !std::mem::replace(&mut self.has_user_code_started, true) {
            self.plan_jobs(context, self.run.first_jobs());
        }
    }

    fn on_executor_up(&mut self, context: &mut AmContext, executor: ExecutorId) {
        if !self.run.executors.come_up(context.now, executor) {
            return;
        }
        if self.run.executors.up_count() >= self.conf.required_executors {
            self.start_user_code(context);
        }
        self.note_new_executor(executor);
        self.offer_all(context);
        self.watch_for_idleness(context, executor);
    }

    /// The first instant of a periodic task of the driver that is at or after `earliest`.
    fn tick(&self, earliest: Time, period: Millis) -> Time {
        let since_start = earliest.max(self.context_start) - self.context_start;
        since_start.checked_next_multiple_of(period).map_or(Time::NEVER, |time| self.context_start + time)
    }

    fn logged_ms(&self, now: Time) -> Millis {
        now.max(self.context_start) - self.context_start
    }

    fn finish(&mut self, context: &mut AmContext, status: FinalStatus, diagnostics: &str) {
        self.run.finish(context, status, diagnostics, self.logged_ms(context.now));
    }

    /// A job has failed. In cluster mode the driver takes its master with it, and only the last says why.
    fn fail(&mut self, context: &mut AmContext, diagnostics: &str) {
        if self.conf.is_cluster_mode && self.run.master_number() < self.conf.last_attempt {
            self.run.exit_with_error(context, self.logged_ms(context.now));
        } else {
            self.finish(context, FinalStatus::Failed, diagnostics);
        }
    }

    fn free_slots(&self) -> u64 {
        u64::from(self.run.executors.up_count()) * u64::from(self.conf.slots) - u64::from(self.run.running_count())
    }
}

impl ApplicationMaster for SparkMaster {
    fn on_start(&mut self, context: &mut AmContext) {
        self.context_start = context.now + if self.conf.is_cluster_mode { self.conf.am_launch } else { 0 };
        self.timers.wait(context, self.conf.am_launch, Timer::MasterUp);
    }

    fn on_registered(&mut self, context: &mut AmContext, _: &AmRegistration) {
        self.is_registered = true;
        if let Err(problem) = self.allocator.start(&self.conf, context) {
            return self.finish(context, FinalStatus::Failed, &problem);
        }
        if self.conf.required_executors == 0 {
            return self.start_user_code(context);
        }
        // A client's wait began before it submitted the application.
        let wait = self.conf.required_executors_wait;
        let deadline = context.now.max(match self.conf.is_cluster_mode {
            true => self.context_start + wait,
            false => self.submit + wait.saturating_sub(self.conf.client_ms),
        });
        self.timers.wait(context, deadline - context.now, Timer::StopWaitingForExecutors);
    }

    fn on_timer(&mut self, context: &mut AmContext, timer: TimerId) {
        let Some(timer) = self.timers.all.take(timer).filter(|_| !self.run.has_ended()) else { return };
        match timer {
            Timer::MasterUp => {
                self.run.on_master_up(context);
                self.timers.wait(context, self.conf.context_ms(), Timer::Register);
            }
            Timer::Register => context.effects.push(MasterEffect::Register),
            Timer::StopWaitingForExecutors => self.start_user_code(context),
            Timer::SubmitJob(job) => self.submit_job(context, job),
            Timer::StageReady(stage) => self.on_stage_ready(context, stage),
            Timer::ResubmitStage(stage) => self.resubmit_stage(context, stage),
            Timer::ExecutorUp(executor) => self.on_executor_up(context, executor),
            Timer::ExecutorTimeout(executor) => self.lose_executor(context, executor, RerunCause::NodeLoss),
            Timer::ReviveOffers => self.revive_offers(context),
            Timer::Speculate => self.find_slow_tasks(context),
            Timer::AdjustExecutors => self.adjust_executors(context),
            Timer::End if self.run.dag.fails => self.finish(context, FinalStatus::Failed, "It failed, as recorded."),
            Timer::End => self.finish(context, FinalStatus::Succeeded, ""),
        }
        self.watch_load(context);
    }

    fn on_task_end(&mut self, context: &mut AmContext, end: TaskEnd) {
        if let Some(attempt) = self.run.reported(end.id) {
            self.on_attempt_end(context, attempt, end.result);
            self.watch_load(context);
        }
    }

    fn on_contention(&mut self, context: &mut AmContext, task: NodeTaskId, contention: Contention) {
        self.run.on_contention(context.now, task, contention);
    }

    fn heartbeat(&mut self, context: &mut AmContext, request: &mut AllocateRequest) {
        self.ask_for_executors(context, request);
    }

    fn on_allocation(&mut self, context: &mut AmContext, response: Result<&AllocateResponse, &Refusal>) {
        match response {
            Ok(_) if self.run.has_ended() => {}
            Ok(response) => self.take_containers(context, response),
            Err(refusal) => self.finish(context, FinalStatus::Failed, &refusal.to_string()),
        }
    }

    fn on_start_failed(&mut self, context: &mut AmContext, container: ContainerId) {
        if let Some(executor) = self.run.executors.in_container(container) {
            self.lose_executor(context, executor, RerunCause::NodeLoss);
        }
    }

    fn on_condition_change(&mut self, context: &mut AmContext, node: NodeId) {
        if context.topology.condition(node).health != Health::Down || self.run.has_ended() {
            return;
        }
        for executor in self.run.on_node_down(context.now, node) {
            self.timers.wait(context, self.conf.network_timeout, Timer::ExecutorTimeout(executor));
        }
        self.check_outputs(context);
        self.offer_all(context);
        self.watch_load(context);
    }

    fn on_kill(&mut self, context: &mut AmContext) {
        self.finish(context, FinalStatus::Killed, "Killed by its owner.");
    }

    fn on_end(&mut self, context: &mut AmContext, exit: ExitStatus) {
        self.run.on_master_end(context, exit, self.logged_ms(context.now));
    }

    fn heartbeat_interval(&self) -> Millis {
        self.allocator.interval()
    }

    fn heartbeat_need(&self) -> HeartbeatNeed {
        if self.allocator.is_settled(&self.conf, &self.run) { HeartbeatNeed::Never } else { HeartbeatNeed::Always }
    }

    fn work_status(&self, now: Time) -> WorkStatus {
        self.run.work_status(
            self.timers
                .waiting_since(now)
                .or(self.locality_wait_since())
                .or(self.allocation_manager.raise_wait_since()),
        )
    }

    fn activity(&self) -> Activity {
        let (run, pending) = (&self.run, self.run.pending_count());
        if !self.has_user_code_started {
            return if self.is_registered {
                Activity::Delayed(causes::WAITING_FOR_EXECUTORS)
            } else {
                Activity::StartingUp
            };
        }
        run.special_activity().unwrap_or_else(|| match (pending, run.running_count()) {
            (0, 0) => Activity::Busy(causes::DRIVER_TIME),
            (0, _) => Activity::Busy(run.running_cause()),
            _ if self.free_slots() > 0 => Activity::Busy(causes::LOCALITY_WAIT),
            (_, running) if run.executors.up_count() < self.conf.executors_for(pending + running) => {
                Activity::Delayed(causes::WAITING_FOR_EXECUTORS)
            }
            (_, running) => run.slowed.activity(running),
        })
    }

    fn progress(&self, _: Time) -> Progress {
        self.run.progress()
    }

    fn counters(&self, now: Time) -> Counters {
        self.run.counters(now, self.logged_ms(now))
    }
}
