//! The one description of a job, which scenarios, traces and clients all produce.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{Conf, Distribution, Millis, RecordedResult, RecordedTasks, Resource, Time};

/// A job: who submits it and when, its settings and its work.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct JobSpec {
    /// The job's id in its trace, if it came from one.
    pub source_id: String,
    pub name: String,
    pub user: String,
    /// If `None`, `mapreduce.job.queuename` applies.
    pub queue: Option<String>,
    pub submit: Time,
    /// Its owner kills the job at this age, if it is still running.
    pub kill_after: Option<Millis>,
    /// What a recorded job merely inherited from its cluster's default and site files.
    pub inherited: Arc<Conf>,
    /// What the job set itself.
    pub hadoop: Arc<Conf>,
    pub work: Work,
    /// What really became of a recorded job. It is for comparison, and no simulation reads it.
    pub actual: Option<Box<RecordedResult>>,
}

impl JobSpec {
    /// The owner of a job that names none.
    pub const DEFAULT_USER: &str = "user";

    /// A job that arrives at the start and sets nothing.
    pub fn new(name: impl Into<String>, work: Work) -> JobSpec {
        JobSpec {
            source_id: String::new(),
            name: name.into(),
            user: Self::DEFAULT_USER.to_owned(),
            queue: None,
            submit: Time::ZERO,
            kill_after: None,
            inherited: Conf::empty(),
            hadoop: Conf::empty(),
            work,
            actual: None,
        }
    }
}

/// What a job does, which decides the kind of master that it gets.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Work {
    MapReduce(MapReduceWork),
    Containers(ContainerWork),
}

/// The size of a MapReduce job, and how long its tasks take.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct MapReduceWork {
    /// If `None`, the input's splits decide.
    pub maps: Option<u32>,
    /// If `None`, `mapreduce.job.reduces` decides.
    pub reduces: Option<u32>,
    pub input_bytes: u64,
    /// If `None`, this and the output follow from the input.
    pub shuffle_bytes: Option<u64>,
    pub output_bytes: Option<u64>,
    /// From launch to done in a container of its own. If `None`, it follows from the bytes.
    pub map_time: Option<Distribution>,
    /// From the end of the shuffle to done. If `None`, it follows from the bytes.
    pub reduce_time: Option<Distribution>,
    /// A recorded job's tasks, which outrank the counts and times above.
    pub replay: Option<RecordedTasks>,
}

/// An application that only holds containers for given times, as Spark and Tez look from the scheduler's side.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ContainerWork {
    /// The size of the master's container.
    pub master: Resource,
    pub groups: Vec<ContainerGroup>,
    /// If set, each container that ends is asked for again, until the master has run this long.
    pub lifetime: Option<Millis>,
}

/// Containers that are alike and are asked for together.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ContainerGroup {
    pub count: u32,
    pub size: Resource,
    pub priority: i32,
    pub duration: Distribution,
    /// How long after the master registers these are asked for.
    pub delay: Millis,
    /// The host that they would like to run on.
    pub host: Option<String>,
}
