//! The outcome of a recorded job, which a replay is compared with and never reads.

use crate::{ContainerUsage, Counters, FinalStatus, Millis, StageId, TaskUsage};

/// What a job really did, as far as its record says. Times are the job's age.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct RecordedResult {
    pub outcome: Option<FinalStatus>,
    /// Whether its id has Hadoop's form and no other job of the scenario has it, so that results can go by it.
    pub keeps_id: bool,
    /// How far its master's clock was ahead of the ResourceManager's. The ages below include that.
    pub clock_offset_ms: i64,
    pub master_start: Option<Millis>,
    pub launch: Option<Millis>,
    pub last_task_finish: Option<Millis>,
    pub finish: Option<Millis>,
    pub counters: Counters,
    /// For each stage, the time of all its attempts together.
    pub stage_ms: Vec<(StageId, Millis)>,
    /// What all attempts wrote to HDFS, one replica of it.
    pub output_bytes: u64,
    /// Over all attempts, with one replica of the output. No record says what the master itself used.
    pub usage: TaskUsage,
    /// The time of those of its masters that the times above leave out.
    pub other_masters_ms: Millis,
    /// The memory-time and vcore-time of its containers, if the ResourceManager's list gives them.
    pub reserved: Option<ContainerUsage>,
    /// YARN's tags, between commas.
    pub tags: Box<str>,
}
