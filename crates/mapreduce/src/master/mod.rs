//! The master: its calls from a driver, and where each one goes.
//!
//! One type has the state, and its methods are grouped by subject: `job` is the job's life cycle, `tasks` decides
//! what follows when an attempt ends, `attempts` plays their courses, `reduces` their shuffles, `nodes` deals with
//! machines that change, `launcher` with those that do not answer, and `reports` tells the outside world.

mod activity;
mod attempts;
mod job;
mod launcher;
mod nodes;
mod reduces;
mod reports;
mod speculation;
mod tasks;

use std::collections::BTreeMap;
use std::sync::Arc;

use job::{JobState, KILLED_BY_CLIENT};
use launcher::Call;
use yarnsim_model::TaskKind::{Map, Reduce};
use yarnsim_model::{
    Activity, AllocateRequest, AllocateResponse, ApplicationMaster, AttemptRecord, ContainerId, Counters, Dice,
    ExitStatus, Headway, JobRecord, JobSpec, MapReduceWork, MasterEffect, Millis, NodeId, Outline, Progress, Refusal,
    Registration, Resource, Setback, Stance, Time, Turn, Work,
};

use crate::accounts::Accounts;
use crate::allocator::{Allocator, Assignment};
use crate::attempt::Attempts;
use crate::cost::Demand;
use crate::counters::{Shortfall, earlier_work};
use crate::demand::Demands;
use crate::kind::PerKind;
use crate::shuffle::Shuffle;
use crate::speculator::Speculator;
use crate::splits::SplitHosts;
use crate::task::Tasks;
use crate::{BlockPlacement, JobPlan};

/// Timer tokens. Every other token is the number of an attempt's container.
const JOB_TIMER: u64 = 1 << 32;
const SPECULATOR_TIMER: u64 = 2 << 32;
const HARD_KILL_TIMER: u64 = 3 << 32;
/// With the container's number in the lower half.
const CALL_TIMER: u64 = 4 << 32;

/// The keys below a job's dice.
#[derive(Clone, Copy)]
enum Purpose {
    Blocks,
    TaskTimes,
    Mishaps,
}

/// What a [`MapReduceMaster`] is made from.
pub struct MasterSetup {
    pub plan: JobPlan,
    /// Its work must be MapReduce.
    pub job: Arc<JobSpec>,
    /// The master's own container, and where it runs.
    pub container: ContainerId,
    pub node: NodeId,
    /// Keyed by the seed and the job's place in the workload.
    pub dice: Dice,
    pub placement: Arc<dyn BlockPlacement>,
    pub record_attempts: bool,
    /// The account of the job's last master, if this one replaces it.
    pub previous: Option<JobRecord>,
}

/// One run of a job's `MRAppMaster`.
pub struct MapReduceMaster {
    state: JobState,
    uber: bool,
    record_attempts: bool,
    tasks: PerKind<Tasks>,
    attempts: Attempts,
    /// By container.
    calls: BTreeMap<u32, Call>,
    allocator: Allocator,
    shuffle: Shuffle,
    speculator: Speculator,
    accounts: Accounts,
    demands: PerKind<Demands>,
    earlier_work: PerKind<Vec<Demand>>,
    shortfall: Shortfall,
    split_hosts: SplitHosts,
    mishap_dice: Dice,
    plan: JobPlan,
    job: Arc<JobSpec>,
    container: ContainerId,
    node: NodeId,
    times: job::Times,
    diagnostics: String,
    /// The ask that made the job kill itself.
    /// A client's kill that came before the job could act on it.
    doomed: bool,
    has_launched: bool,
    has_recovered_maps: bool,
    /// How many uber subtasks have started.
    subtasks: u32,
    /// The records of finished maps, which are not final while a reduce may still need their output.
    held_records: BTreeMap<u32, Box<AttemptRecord>>,
    outline: Outline,
    assignments: Vec<Assignment>,
}

fn work(job: &JobSpec) -> &MapReduceWork {
    match &job.work {
        Work::MapReduce(work) => work,
        Work::Containers(_) => unreachable!("only a MapReduce job gets this master"),
    }
}

impl MapReduceMaster {
    /// A master that has not started yet. Panics unless the job's work is MapReduce.
    pub fn new(setup: MasterSetup) -> MapReduceMaster {
        let MasterSetup { plan, job, container, node, dice, placement, record_attempts, previous } = setup;
        let (conf, mut previous) = (&*plan.conf, previous.unwrap_or_default());
        let dice = |purpose: Purpose| dice.at(purpose as u64);
        let demands =
            PerKind::from_fn(|kind| Demands::new(kind, &plan, work(&job), dice(Purpose::TaskTimes).at(kind as u64)));
        let mut master = MapReduceMaster {
            state: JobState::New,
            uber: plan.uber.is_uber(),
            record_attempts,
            tasks: PerKind::new(Tasks::new(plan.maps), Tasks::new(plan.reduces)),
            attempts: Attempts::default(),
            calls: BTreeMap::new(),
            allocator: Allocator::new(conf, plan.maps),
            shuffle: Shuffle::new(plan.maps),
            speculator: Speculator::new(conf.speculation.clone()),
            accounts: Accounts::new(previous.usage),
            earlier_work: earlier_work(&plan, &demands),
            demands,
            shortfall: Shortfall::default(),
            split_hosts: SplitHosts::new(&conf.splits, plan.splits, dice(Purpose::Blocks), placement),
            mishap_dice: dice(Purpose::Mishaps),
            plan,
            job,
            container,
            node,
            times: job::Times {
                first_master_up: previous.master_start,
                calling_ms: previous.dead_node_calls_ms,
                ..Default::default()
            },
            diagnostics: String::new(),
            doomed: false,
            has_launched: false,
            has_recovered_maps: false,
            subtasks: 0,
            held_records: BTreeMap::new(),
            outline: std::mem::take(&mut previous.outline),
            assignments: Vec::new(),
        };
        master.recover(&previous);
        master
    }

    /// What follows any change: the next uber subtask starts, or the speculator wakes.
    #[inline]
    fn carry_on(&mut self, turn: &mut Turn) {
        match (self.state, self.uber) {
            (JobState::Running, true) => self.run_next_subtask(turn),
            (JobState::Running, false) => self.wake_speculator(turn),
            _ => {}
        }
    }

    fn take_allocation(&mut self, turn: &mut Turn, response: &AllocateResponse) {
        self.allocator.hear(response);
        for &node in &response.unusable_nodes {
            self.on_unusable_node(turn, node);
        }
        for &status in &response.completed {
            self.on_container_end(turn, status);
        }
        if !response.granted.is_empty() {
            let mut assignments = std::mem::take(&mut self.assignments);
            self.allocator.assign(&response.granted, &mut assignments);
            for Assignment { grant, kind, request, matched } in assignments.drain(..) {
                let container = &response.granted[grant];
                self.accounts.count_launch(kind, container.size, matched);
                self.launch(turn, kind, request, container.id.number, container.node, matched);
            }
            self.assignments = assignments;
        }
        if self.plan.reduces > 0 {
            let victims = self.allocator.balance(turn.now, self.tasks[Map].completed());
            self.preempt_reduces(turn, victims);
        }
    }
}

impl ApplicationMaster for MapReduceMaster {
    fn on_start(&mut self, turn: &mut Turn) {
        self.start(turn);
    }

    fn on_registered(&mut self, turn: &mut Turn, registration: &Registration) {
        self.set_up(turn, registration);
    }

    fn on_timer(&mut self, turn: &mut Turn, token: u64) {
        match token {
            JOB_TIMER => self.on_job_timer(turn),
            SPECULATOR_TIMER => self.speculate(turn),
            HARD_KILL_TIMER => self.kill_hard(turn),
            CALL_TIMER.. => self.on_call_timer(turn, token as u32),
            container => self.on_attempt_timer(turn, container as u32),
        }
        self.carry_on(turn);
    }

    fn heartbeat(&mut self, _: &mut Turn, request: &mut AllocateRequest) {
        if !self.uber {
            self.allocator.send(request);
        }
    }

    fn on_allocation(&mut self, turn: &mut Turn, response: Result<&AllocateResponse, &Refusal>) {
        match response {
            Ok(_) if self.uber || self.state.is_over() => {}
            Ok(response) => self.take_allocation(turn, response),
            Err(Refusal::InvalidRequest(problem)) => self.kill(turn, problem),
            Err(_) => self.reboot(turn),
        }
        self.carry_on(turn);
    }

    fn on_start_failed(&mut self, turn: &mut Turn, container: ContainerId) {
        self.on_launch_error(turn, container);
        self.carry_on(turn);
    }

    fn on_condition_change(&mut self, turn: &mut Turn, node: NodeId) {
        self.review_calls(turn, node);
        if self.state == JobState::Running {
            self.follow_condition(turn, node);
            self.carry_on(turn);
        }
    }

    fn on_kill(&mut self, turn: &mut Turn) {
        self.kill(turn, KILLED_BY_CLIENT);
        set_timer(turn, turn.now + self.plan.conf.master.hard_kill_timeout, HARD_KILL_TIMER);
    }

    fn on_end(&mut self, turn: &mut Turn, exit: ExitStatus) {
        self.die(turn, Setback::of_exit(exit));
    }

    fn heartbeat_interval(&self) -> Millis {
        self.plan.conf.master.heartbeat
    }

    #[inline]
    fn stance(&self) -> Stance {
        if self.uber { Stance::Idle } else { self.allocator.stance(self.tasks[Map].completed()) }
    }

    fn heeds(&self, headroom: Resource) -> bool {
        self.allocator.would_ramp(headroom, self.tasks[Map].completed())
    }

    fn headway(&self, now: Time) -> Headway {
        let completed = self.tasks[Map].completed() + self.tasks[Reduce].completed();
        Headway { completed, working_since: self.working_since(now) }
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
        Progress { overall, map, reduce }
    }

    fn counters(&self, now: Time) -> Counters {
        self.job_counters(now).0
    }
}

#[inline]
fn set_timer(turn: &mut Turn, at: Time, token: u64) {
    if at != Time::NEVER {
        turn.effects.push(MasterEffect::Timer { at, token });
    }
}
