//! What belongs to an application, whatever cluster runs it: its tasks, their order, and the time between its jobs.
//!
//! A live cluster's run folder stores this as JSON, so the names of the fields are part of that format.

use serde::{Deserialize, Serialize};
use yarnsim_model::{Distribution, KeyedRng, Millis, Rates};

use crate::StageUsage;

/// The work of a Spark or Tez application. Jobs and stages are named by their places in these lists.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Dag {
    pub jobs: Vec<JobWork>,
    pub stages: Vec<StageWork>,
    /// How long the application stays after its last job.
    pub tail: Millis,
    /// It then ends as failed.
    pub fails: bool,
    /// The names that [`RecordedTasks::hosts`] index.
    pub hosts: Vec<String>,
    /// The memory that an executor really uses while it is up, beyond that of its tasks.
    pub executor_used_mb: u64,
}

/// A job of Spark, or a DAG of Tez.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct JobWork {
    /// The earlier jobs that must end first.
    pub after: Vec<u32>,
    /// From then, or from the start of the user's code, until it is submitted.
    pub delay: Millis,
    /// It ends when these have. They bring in the stages that they read, if the output of those is missing.
    pub stages: Vec<u32>,
    /// Its pool under Spark's fair scheduling.
    pub pool: Option<String>,
}

/// A stage of Spark, or a vertex of Tez.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct StageWork {
    /// What results call it, such as its id in a log.
    pub number: u32,
    /// The earlier stages whose output it reads.
    pub inputs: Vec<Edge>,
    /// The master's own time for it, such as computing splits, before any of its tasks can start.
    pub delay: Millis,
    pub tasks: Tasks,
    pub preference: Preference,
    /// For a stage of Spark whose tasks cache their partitions: the job after which those are dropped.
    pub cached_until: Option<u32>,
    /// For a vertex of Tez: its tasks are all scheduled at once, whatever its edges.
    pub starts_at_once: bool,
    pub usage: StageUsage,
    /// What each task uses of its node. With none, it takes its time however crowded the node is.
    pub rates: Rates,
}

/// What a stage reads of an earlier one.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Edge {
    pub from: u32,
    pub movement: DataMovement,
}

/// Tez's `DataMovementType`. To Spark every edge is a shuffle.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DataMovement {
    ScatterGather,
    Broadcast,
    OneToOne,
}

/// Where a stage's tasks would like to run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Preference {
    #[default]
    Anywhere,
    /// With a replica of its block of input.
    Blocks,
    /// On the hosts that have much of the output that it reads.
    Shuffle,
    /// In the executor where this earlier stage cached the same partition.
    Cache(u32),
}

/// How long a stage's tasks take, without any wait for input or a new container's warm-up.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Tasks {
    Drawn { count: u32, time: Distribution },
    Recorded(RecordedTasks),
}

/// The tasks of a stage that really ran.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RecordedTasks {
    /// In milliseconds, by task.
    pub times: Vec<u32>,
    /// For [`Preference::Blocks`], by task: a host that has its block, or `None` if it ran far from any.
    pub hosts: Vec<Option<u32>>,
    /// In order of task. A task's attempts meet these in turn, and the next succeeds in its usual time.
    pub mishaps: Vec<Mishap>,
}

/// An attempt that went badly through the application's own fault.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Mishap {
    pub task: u32,
    pub time: u32,
    pub kind: MishapKind,
}

/// What happens when a [`Mishap`]'s time is over.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum MishapKind {
    Fails,
    /// It fails, and takes its container down.
    Crashes,
    /// It succeeds, but was so slow that a copy overtook it.
    Straggles,
}

impl Default for Tasks {
    fn default() -> Tasks {
        Tasks::Recorded(RecordedTasks::default())
    }
}

impl Tasks {
    /// How many there are.
    pub fn count(&self) -> u32 {
        match self {
            Tasks::Drawn { count, .. } => *count,
            Tasks::Recorded(recorded) => recorded.times.len() as u32,
        }
    }

    /// The time of each. `rng` is keyed by the stage.
    pub fn times(&self, rng: KeyedRng) -> impl Iterator<Item = u32> {
        (0..self.count()).map(move |task| match self {
            Tasks::Drawn { time, .. } => time.draw(&mut rng.at(task.into())).try_into().unwrap_or(u32::MAX),
            Tasks::Recorded(recorded) => recorded.times[task as usize],
        })
    }

    /// What the task's attempt meets after `earlier` mishaps.
    #[inline]
    pub(crate) fn mishap(&self, task: u32, earlier: u8) -> Option<Mishap> {
        let Tasks::Recorded(RecordedTasks { mishaps, .. }) = self else { return None };
        let first = mishaps.partition_point(|mishap| mishap.task < task);
        mishaps.get(first + usize::from(earlier)).copied().filter(|mishap| mishap.task == task)
    }
}

impl Dag {
    /// One job, in which each stage reads the one before it through a shuffle.
    pub fn chain(stages: &[Tasks]) -> Dag {
        let stage = |(number, tasks): (u32, &Tasks)| {
            let inputs =
                Vec::from_iter(number.checked_sub(1).map(|from| Edge { from, movement: DataMovement::ScatterGather }));
            let preference = if inputs.is_empty() { Preference::Anywhere } else { Preference::Shuffle };
            StageWork { number, inputs, tasks: tasks.clone(), preference, ..StageWork::default() }
        };
        let job = JobWork { stages: (0..stages.len() as u32).collect(), ..JobWork::default() };
        Dag { jobs: vec![job], stages: (0..).zip(stages).map(stage).collect(), ..Dag::default() }
    }

    /// Over all stages.
    pub fn task_count(&self) -> u64 {
        self.stages.iter().map(|stage| u64::from(stage.tasks.count())).sum()
    }

    /// Refuses work that names something which is not there, or which does not come earlier. The rest always ends.
    pub fn check(&self) -> Result<(), String> {
        for (job, place) in self.jobs.iter().zip(0..) {
            if job.after.iter().any(|&earlier| earlier >= place) {
                return Err(format!("job {place} follows a job that is not listed before it"));
            }
            if job.stages.iter().any(|&stage| stage as usize >= self.stages.len()) {
                return Err(format!("job {place} names a stage that is not listed"));
            }
        }
        self.stages.iter().zip(0..).try_for_each(|(stage, place)| {
            self.check_stage(stage, place).map_err(|problem| format!("stage {place} {problem}"))
        })
    }

    fn check_stage(&self, stage: &StageWork, place: u32) -> Result<(), &'static str> {
        let cache = if let Preference::Cache(maker) = stage.preference { Some(maker) } else { None };
        if stage.inputs.iter().map(|edge| edge.from).chain(cache).any(|earlier| earlier >= place) {
            return Err("reads a stage that is not listed before it");
        }
        let paired = stage.inputs.iter().filter(|edge| edge.movement == DataMovement::OneToOne).map(|edge| edge.from);
        if paired.chain(cache).any(|other| self.stages[other as usize].tasks.count() != stage.tasks.count()) {
            return Err("reads a stage task by task, and has another number of tasks");
        }
        let Tasks::Recorded(RecordedTasks { hosts, mishaps, .. }) = &stage.tasks else { return Ok(()) };
        if hosts.iter().flatten().any(|&host| host as usize >= self.hosts.len()) {
            return Err("names a host that is not listed");
        }
        if mishaps.is_sorted_by_key(|mishap| mishap.task) { Ok(()) } else { Err("lists its mishaps out of order") }
    }
}
