//! The MapReduce master, Hadoop's `MRAppMaster`: the calls from a driver, and where each one goes.
//!
//! One type has the state, and its methods are grouped by subject: `job` is the job's life cycle, `tasks` decides
//! what follows when an attempt ends, `attempts` launches and ends attempts, `reduces` runs their shuffles, `nodes`
//! deals with machines that change, `launcher` with those that do not answer, `local_launcher` runs an uber job's
//! subtasks, `umbilical` hands work to the nodes and hears of its end, and `reports` gives progress, counters and records.

mod activity;
mod attempts;
mod job;
mod launcher;
mod local_launcher;
mod nodes;
mod reduces;
mod reports;
mod speculation;
mod tasks;
mod timer;
mod umbilical;

use std::collections::BTreeMap;

use job::{JobState, KILLED_BY_CLIENT};
use launcher::NmCall;
use timer::Timer;
use yarnsim_model::{
    Activity, AllocateRequest, AllocateResponse, AmContext, AmRegistration, ApplicationMaster, AttemptRecord,
    ContainerId, Contention, Counters, ExitStatus, GanttSample, HeartbeatNeed, KeyedRng, MasterSetup, Millis, NodeId,
    NodeTaskId, Progress, Refusal, RerunCause, Resource, SlowedTasks, TaskEnd, Time, TimerId, Timers, WorkStatus,
};

use crate::JobPlan;
use crate::TaskKind::{Map, Reduce};
use crate::accounting::JobAccounting;
use crate::allocator::{Assignment, ContainerAllocator};
use crate::attempt::TaskAttempts;
use crate::cost::Demand;
use crate::counters::{MissingMapOutput, earlier_work};
use crate::demand::Demands;
use crate::kind::PerKind;
use crate::shuffle::Shuffle;
use crate::speculator::Speculator;
use crate::splits::SplitHosts;
use crate::task::Tasks;

/// What a random draw is for. Each purpose has its own stream under the job's.
#[derive(Clone, Copy)]
enum Purpose {
    Blocks,
    TaskTimes,
    Failures,
}

/// One run of a job's `MRAppMaster`.
pub struct MapReduceMaster {
    state: JobState,
    uber: bool,
    record_attempts: bool,
    tasks: PerKind<Tasks>,
    attempts: TaskAttempts,
    /// By container.
    calls: BTreeMap<u32, NmCall>,
    allocator: ContainerAllocator,
    shuffle: Shuffle,
    speculator: Speculator,
    accounting: JobAccounting,
    slowed: SlowedTasks,
    demands: PerKind<Demands>,
    earlier_work: PerKind<Vec<Demand>>,
    missing_map_output: MissingMapOutput,
    split_hosts: SplitHosts,
    failure_rng: KeyedRng,
    plan: JobPlan,
    container: ContainerId,
    node: NodeId,
    times: job::Times,
    timers: Timers<Timer>,
    /// Ends the job's state, if that has a fixed length.
    state_timer: TimerId,
    diagnostics: String,
    /// A client's kill that came before the job could act on it.
    kill_pending: bool,
    has_launched: bool,
    has_recovered_maps: bool,
    /// How many uber subtasks have started.
    subtasks: u32,
    /// The records of finished maps, which are not final while a reduce may still need their output.
    held_records: BTreeMap<u32, Box<AttemptRecord>>,
    gantt: GanttSample,
    assignments: Vec<Assignment>,
}

impl MapReduceMaster {
    /// A master that has not started yet.
    pub fn new(plan: JobPlan, setup: MasterSetup) -> MapReduceMaster {
        let MasterSetup { container, node, rng, blocks, record_attempts, previous, .. } = setup;
        let conf = &*plan.conf;
        let mut previous = previous.unwrap_or_default();
        let rng = |purpose: Purpose| rng.at(purpose as u64);
        let demands =
            PerKind::from_fn(|kind| Demands::new(kind, &plan, &plan.work, rng(Purpose::TaskTimes).at(kind as u64)));
        let mut master = MapReduceMaster {
            state: JobState::New,
            uber: plan.uber.is_uber(),
            record_attempts,
            tasks: PerKind::new(Tasks::new(plan.maps), Tasks::new(plan.reduces)),
            attempts: TaskAttempts::default(),
            calls: BTreeMap::new(),
            allocator: ContainerAllocator::new(conf, plan.maps),
            shuffle: Shuffle::new(plan.maps),
            speculator: Speculator::new(conf.speculation.clone()),
            accounting: JobAccounting::new(previous.usage),
            slowed: SlowedTasks::after(previous.slowed_ms),
            earlier_work: earlier_work(&plan, &demands),
            demands,
            missing_map_output: MissingMapOutput::default(),
            split_hosts: SplitHosts::new(&conf.splits, plan.splits, rng(Purpose::Blocks), blocks),
            failure_rng: rng(Purpose::Failures),
            plan,
            container,
            node,
            times: job::Times {
                first_master_up: previous.master_start,
                calling_ms: previous.dead_node_calls_ms,
                ..Default::default()
            },
            timers: Timers::default(),
            state_timer: TimerId::default(),
            diagnostics: String::new(),
            kill_pending: false,
            has_launched: false,
            has_recovered_maps: false,
            subtasks: 0,
            held_records: BTreeMap::new(),
            gantt: std::mem::take(&mut previous.gantt),
            assignments: Vec::new(),
        };
        master.recover(&previous.recovery);
        master
    }

    /// What follows any change: the next uber subtask starts, or the speculator wakes.
    #[inline]
    fn after_event(&mut self, context: &mut AmContext) {
        match (self.state, self.uber) {
            (JobState::Running, true) => self.run_next_subtask(context),
            (JobState::Running, false) => self.schedule_speculator(context),
            _ => {}
        }
    }

    fn take_allocation(&mut self, context: &mut AmContext, response: &AllocateResponse) {
        self.allocator.on_response(response);
        for node in response.unusable_nodes() {
            self.on_unusable_node(context, node);
        }
        for &status in &response.completed {
            self.on_container_end(context, status);
        }
        if !response.granted.is_empty() {
            let mut assignments = std::mem::take(&mut self.assignments);
            self.allocator.assign(&response.granted, &mut assignments);
            assignments.iter().for_each(|assigned| self.tasks[assigned.kind].prefetch(assigned.request.task));
            for Assignment { grant, kind, request, matched } in assignments.drain(..) {
                let container = &response.granted[grant];
                self.accounting.count_launch(kind, container.size, matched);
                self.launch(context, kind, request, container.id.number, container.node, matched);
            }
            self.assignments = assignments;
        }
        if self.plan.reduces > 0 {
            let victims = self.allocator.schedule_reduces(context.now, self.tasks[Map].completed());
            self.preempt_reduces(context, victims);
        }
    }
}

impl ApplicationMaster for MapReduceMaster {
    fn on_start(&mut self, context: &mut AmContext) {
        self.start(context);
    }

    fn on_registered(&mut self, context: &mut AmContext, registration: &AmRegistration) {
        self.set_up(context, registration);
    }

    fn on_timer(&mut self, context: &mut AmContext, timer: TimerId) {
        let Some(timer) = self.timers.take(timer) else { return };
        match timer {
            Timer::Attempt { container } => self.on_attempt_timer(context, container),
            Timer::JobState => self.on_job_timer(context),
            Timer::SpeculatorScan => self.speculate(context),
            Timer::HardKill => self.kill_hard(context),
            Timer::NmCall { container } => self.on_call_timer(context, container),
        }
        self.after_event(context);
    }

    fn on_task_end(&mut self, context: &mut AmContext, end: TaskEnd) {
        self.on_attempt_end(context, end);
        self.after_event(context);
    }

    fn on_contention(&mut self, context: &mut AmContext, task: NodeTaskId, contention: Contention) {
        self.apply_contention(context, task, contention);
        self.after_event(context);
    }

    fn heartbeat(&mut self, _: &mut AmContext, request: &mut AllocateRequest) {
        if !self.uber {
            self.allocator.send(request);
        }
    }

    fn on_allocation(&mut self, context: &mut AmContext, response: Result<&AllocateResponse, &Refusal>) {
        match response {
            Ok(_) if self.uber || self.state.is_over() => {}
            Ok(response) => self.take_allocation(context, response),
            Err(Refusal::InvalidRequest(problem)) => self.kill(context, problem),
            Err(_) => self.reboot(context),
        }
        self.after_event(context);
    }

    fn on_start_failed(&mut self, context: &mut AmContext, container: ContainerId) {
        self.on_launch_error(context, container);
        self.after_event(context);
    }

    fn on_condition_change(&mut self, context: &mut AmContext, node: NodeId) {
        self.reschedule_calls(context, node);
        if self.state == JobState::Running {
            self.apply_node_condition(context, node);
            self.after_event(context);
        }
    }

    fn on_kill(&mut self, context: &mut AmContext) {
        self.kill(context, KILLED_BY_CLIENT);
        self.timers.set(context, context.now + self.plan.conf.master.hard_kill_timeout, Timer::HardKill);
    }

    fn on_end(&mut self, context: &mut AmContext, exit: ExitStatus) {
        self.on_master_death(context, RerunCause::of_exit(exit));
    }

    fn heartbeat_interval(&self) -> Millis {
        self.plan.conf.master.heartbeat
    }

    #[inline]
    fn heartbeat_need(&self) -> HeartbeatNeed {
        if self.uber { HeartbeatNeed::Never } else { self.allocator.heartbeat_need(self.tasks[Map].completed()) }
    }

    fn reacts_to_headroom(&self, headroom: Resource) -> bool {
        self.allocator.would_ramp(headroom, self.tasks[Map].completed())
    }

    fn work_status(&self, now: Time) -> WorkStatus {
        let completed = self.tasks[Map].completed() + self.tasks[Reduce].completed();
        WorkStatus { completed, working_since: self.working_since(now) }
    }

    #[inline]
    fn activity(&self) -> Activity {
        self.current_activity()
    }

    fn progress(&self, now: Time) -> Progress {
        let (map, reduce) = (self.reported_progress(Map, now), self.reported_progress(Reduce, now));
        let tasks = match (self.plan.maps, self.plan.reduces) {
            (0, _) => reduce,
            (_, 0) => map,
            _ => (map + reduce) / 2.0,
        };
        let overall = match self.state {
            JobState::New | JobState::Inited | JobState::Setup => 0.0,
            state if state.is_over() => 1.0,
            _ => 0.05 + 0.9 * tasks,
        };
        Progress { overall, stages: vec![(Map.stage(), map), (Reduce.stage(), reduce)] }
    }

    fn counters(&self, now: Time) -> Counters {
        self.job_counters(now).0
    }
}
