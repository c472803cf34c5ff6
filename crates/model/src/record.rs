//! What the state machines tell history. Recording never changes a decision.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{
    AppId, AttemptId, AttemptUsage, ContainerId, Counters, FinalStatus, GanttSample, Interval, JobKey, JobSpec,
    Locality, Millis, NodeId, Reason, Recovery, Resource, ResourceType, Stage, StageId, TaskUsage, Time, Topology,
    Wait,
};

/// Something for history, from a master or the ResourceManager.
#[derive(Clone, Debug, PartialEq)]
pub enum Record {
    Attempt(Box<AttemptRecord>),
    Job(Box<JobRecord>),
    App(Box<AppRecord>),
    Queue(Box<QueueSample>),
}

/// A task attempt or a container that has ended. A container that runs many tasks has a record of its own, and each of
/// those names it. Only masters' containers are always recorded.
#[derive(Clone, Debug, PartialEq)]
pub struct AttemptRecord {
    pub app: AppId,
    pub role: Role,
    /// `None` for an attempt that ended before it had a container.
    pub container: Option<(ContainerId, NodeId)>,
    /// Zero for a task that runs in a container with a record of its own.
    pub size: Resource,
    pub requested: Time,
    pub start: Option<Time>,
    pub finish: Time,
    pub state: Outcome,
    pub task: TaskDetail,
}

/// What only a task's attempt has.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct TaskDetail {
    /// It is a copy of an attempt that seemed slow.
    pub speculative: bool,
    /// How close it ran to its input.
    pub locality: Option<Locality>,
    /// When it had copied the last of its input from earlier stages.
    pub shuffle_finish: Option<Time>,
    pub usage: AttemptUsage,
}

/// What an [`AttemptRecord`] is the record of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// With the number of the application attempt.
    Master(u32),
    Task(AttemptId),
    /// A container that is not made for one task.
    Container,
}

/// How an application or an attempt ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Outcome {
    Succeeded,
    Failed,
    Killed,
    /// Refused at submission.
    Rejected,
    /// Unfinished when the cluster could make no further progress.
    Stalled,
}

impl Outcome {
    /// In capitals, as it is serialised: `SUCCEEDED`.
    pub fn name(self) -> &'static str {
        match self {
            Outcome::Succeeded => "SUCCEEDED",
            Outcome::Failed => "FAILED",
            Outcome::Killed => "KILLED",
            Outcome::Rejected => "REJECTED",
            Outcome::Stalled => "STALLED",
        }
    }
}

impl From<FinalStatus> for Outcome {
    fn from(status: FinalStatus) -> Outcome {
        match status {
            FinalStatus::Succeeded => Outcome::Succeeded,
            FinalStatus::Failed => Outcome::Failed,
            FinalStatus::Killed => Outcome::Killed,
        }
    }
}

/// A master's record of its job, given once: when the job ends, or when the master dies before that.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct JobRecord {
    pub app: AppId,
    /// In the order in which they are shown. An application that only holds containers has none.
    pub stages: Vec<Stage>,
    /// Whether its tasks run inside its master's container.
    pub in_master: bool,
    /// If its framework can do that and does not, the reasons, once each.
    pub not_in_master: Vec<String>,
    /// When the master's process was up, as in a job history's `AM_STARTED`.
    pub master_start: Option<Time>,
    /// When the job ended, as in a job history, or later if calls to dead nodes kept its master from saying so.
    /// `None` if the master died first.
    pub finish: Option<Time>,
    pub counters: Counters,
    /// Whether some task's counters come from the cost model and not from a trace.
    pub modelled: bool,
    /// Over all of the job's masters so far.
    pub usage: TaskUsage,
    /// Over all of the job's masters so far, too.
    pub gantt: GanttSample,
    /// How long its masters so far had a call to a dead node under way.
    pub dead_node_calls_ms: Millis,
    /// By [`Device`](crate::Device): how much longer its tasks took because that was saturated.
    pub slowed_ms: [Millis; 4],
    /// What its framework has to say of it, beyond where its time went.
    pub findings: Vec<Reason>,
    /// Empty unless the master died first.
    pub recovery: Recovery,
}

impl JobRecord {
    /// Over all stages.
    pub fn task_count(&self) -> u64 {
        self.stages.iter().map(|stage| u64::from(stage.tasks)).sum()
    }

    /// 0 if the job has no such stage.
    pub fn tasks_of(&self, id: StageId) -> u32 {
        self.stages.iter().find(|stage| stage.id == id).map_or(0, |stage| stage.tasks)
    }
}

/// The ResourceManager's record of an application, given once, after every other record of it.
#[derive(Clone, Debug, PartialEq)]
pub struct AppRecord {
    pub app: AppId,
    /// The queue that it was placed in, or the one that it asked for if it was rejected.
    pub queue: String,
    pub outcome: Outcome,
    pub diagnostics: String,
    pub submit: Time,
    /// When its first master's container was launched.
    pub launch: Option<Time>,
    /// When its master unregistered, or the ResourceManager ended it. `None` if it stalled.
    pub finish: Option<Time>,
    pub attempts: u32,
    pub usage: ContainerUsage,
    /// Its time from submission to finish, by cause, and then findings.
    pub waits: Vec<Wait>,
    /// The same time in order. If there were very many, the oldest have been merged.
    pub intervals: Vec<Interval>,
    /// Only if it was killed, which is how some masters end a job whose tasks exceed them.
    pub allocation_limits: Vec<crate::AllocationLimit>,
}

/// What an application's containers held, its masters' included, from grant to release.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ContainerUsage {
    /// Containers that ran.
    pub containers: u64,
    /// Containers that were granted and never started, mostly surplus ones handed back.
    pub unused_containers: u64,
    pub preempted_containers: u64,
    pub memory_mb_ms: u64,
    pub vcore_ms: u64,
    /// The same for each type in `yarn.resource-types`.
    #[serde(skip)]
    pub custom_ms: [u64; ResourceType::MAX_CUSTOM],
    /// The part of `memory_mb_ms` that rounding added to what was asked for.
    pub rounding_mb_ms: u64,
    /// Of the nodes that it was granted a container on, the one with the most vcores in use beyond its own: how many
    /// were in use, and how many it has.
    pub overcommitted_vcores: Option<(i64, i64)>,
    /// For an application without tasks, the container time of work that was thrown away.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub wasted_ms: Option<Millis>,
}

/// A leaf queue's state from `at` until its next sample.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct QueueSample {
    pub at: Time,
    pub queue: Arc<str>,
    pub used: Resource,
    pub pending: Resource,
    pub reserved: Resource,
    /// The memory that the scheduler promises it, if it makes promises.
    pub guaranteed_mb: Option<i64>,
    /// All the nodes that the ResourceManager counts on.
    pub cluster: Resource,
}

/// The machines from `at` until the next sample.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct NodeSample {
    pub at: Time,
    /// Those that are paid for: starting, running or draining.
    pub nodes: u32,
    pub starting: u32,
    pub draining: u32,
    /// Of the nodes that the ResourceManager takes to be alive, with all of each that drains.
    pub capacity: Resource,
    /// Of an hour of them all. `None` if no node has a price.
    pub price: Option<f64>,
}

/// An [`Action`](crate::Action) that changed nothing, because it was refused.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RefusedAction {
    pub at_ms: Time,
    /// As in `could not drain node-3: ` and the reason.
    pub refusal: String,
}

/// All that is known of a job that has ended.
#[derive(Clone, Debug, PartialEq)]
pub struct JobHistory {
    pub key: JobKey,
    pub spec: Arc<JobSpec>,
    pub app: AppRecord,
    /// From its last master, or from the plan alone if none ever ran.
    pub job: JobRecord,
    /// For a job from before the run's start: by how much. Its own times then count from its submission.
    pub earlier_ms: Millis,
}

impl JobHistory {
    /// When the job ended by its master's record, or failing that by the ResourceManager's. `None` if neither says.
    pub fn finish(&self) -> Option<Time> {
        self.job.finish.or(self.app.finish)
    }
}

/// Where a driver streams its results.
pub trait Recorder {
    /// Called for each job that has a record of its own, before anything else about it.
    fn recorded_job_submitted(&mut self, _app: AppId, _job: &JobSpec) {}

    /// Called once for each job, when its application has ended, be it rejected or stalled.
    fn job(&mut self, job: JobHistory);

    /// Called only if attempts were asked for.
    fn attempt(&mut self, attempt: &AttemptRecord, topology: &Topology);

    /// Called for a leaf queue that has changed since its last sample.
    fn sample(&mut self, sample: &QueueSample);

    /// Called at the start, and whenever the machines have changed.
    fn nodes(&mut self, _sample: &NodeSample) {}

    /// Called for each planned action that is refused when its time comes.
    fn refused(&mut self, _action: &RefusedAction) {}
}

/// A [`Recorder`] that keeps everything in memory.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Recording {
    pub jobs: Vec<JobHistory>,
    pub attempts: Vec<AttemptRecord>,
    pub samples: Vec<QueueSample>,
    pub nodes: Vec<NodeSample>,
    pub refused: Vec<RefusedAction>,
}

impl Recorder for Recording {
    fn job(&mut self, job: JobHistory) {
        self.jobs.push(job);
    }

    fn attempt(&mut self, attempt: &AttemptRecord, _: &Topology) {
        self.attempts.push(attempt.clone());
    }

    fn sample(&mut self, sample: &QueueSample) {
        self.samples.push(sample.clone());
    }

    fn nodes(&mut self, sample: &NodeSample) {
        self.nodes.push(*sample);
    }

    fn refused(&mut self, action: &RefusedAction) {
        self.refused.push(action.clone());
    }
}
