//! What a replay keeps of a recorded job: the work that it did, without the waits that its cluster caused.

use serde::{Deserialize, Serialize};
use yarnsim_model::{Millis, Rates};

use crate::demand::recorded_tasks;
use crate::{Counter, CounterSet, TaskKind};

/// The tasks of a recorded job, to be played again.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RecordedTasks {
    /// The names that [`RecordedWork::split_hosts`] index.
    pub hosts: Vec<String>,
    pub maps: Vec<RecordedWork>,
    pub reduces: Vec<RecordedWork>,
    /// The job ran uber, so its times hold no start-up of a container.
    pub uber: bool,
    /// What a task of each kind uses of its node. With none, it takes its time however crowded the node is.
    #[serde(default)]
    pub map_rates: Rates,
    #[serde(default)]
    pub reduce_rates: Rates,
}

impl RecordedTasks {
    /// The most physical memory that a task of the kind used.
    pub fn used_memory_mb(&self, kind: TaskKind) -> u64 {
        let used = recorded_tasks(self, kind).iter().filter_map(|task| task.counters.get(Counter::PhysicalMemoryBytes));
        used.max().unwrap_or(0) >> 20
    }
}

/// A task that fails as often as it did, and then succeeds. Attempts that are killed use up nothing.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RecordedWork {
    /// An attempt that starts after `n` failures fails as the `n`th of these.
    pub failures: Vec<RecordedFailure>,
    /// The task never succeeds: its last failure repeats.
    pub doomed: bool,
    /// For a map, from launch to done. For a reduce, from the end of the shuffle to done.
    pub time: Millis,
    /// Replaces `time` for the first attempt that does not fail, which was so slow that a copy overtook it.
    pub straggler_time: Option<Millis>,
    /// A reduce's shuffle ends no sooner than this after its launch. It includes the container's start-up.
    pub copy: Millis,
    /// Set if waiting hid the copying in the record. The cost model's time then applies, held between `copy` and this.
    pub copy_limit: Option<Millis>,
    /// A reduce's shuffle ends no sooner than this after the last map does.
    pub tail: Millis,
    pub split_hosts: Vec<u32>,
    /// Those of the attempt that succeeded, which also give the task's sizes. If there are none, they are modelled.
    pub counters: CounterSet,
}

/// An attempt that failed in the record, and will again.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct RecordedFailure {
    /// From launch to failure. A timeout's wait is part of it.
    pub time: Millis,
    /// A reduce that fails once it has every map's output: `time` runs from the last map's end if that is later.
    pub after_maps: bool,
}
