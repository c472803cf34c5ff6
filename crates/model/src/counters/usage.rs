//! What a job really used.

use serde::{Deserialize, Serialize};

use crate::{Millis, RerunCause};

/// Totals over every attempt of a job, whether it succeeded, failed or was killed, and over its masters.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct TaskUsage {
    pub cpu_ms: Millis,
    /// Physical memory in use, times how long. [`ContainerUsage`](crate::ContainerUsage) has what was reserved.
    pub used_memory_mb_ms: u64,
    /// Input, spills and merges, and map output read to serve the shuffle.
    pub disk_read_bytes: u64,
    /// Spills and merges, and every replica of the output.
    pub disk_written_bytes: u64,
    /// Input that a map read from another node.
    pub remote_input_bytes: u64,
    /// Map output that a reduce copied from another node.
    pub remote_shuffle_bytes: u64,
    /// Replicas of the output beyond the first.
    pub replica_bytes: u64,
    /// Container time in which a reduce had nothing to copy, because maps were unfinished.
    pub idle_reduce_ms: Millis,
    /// The container time of attempts that failed.
    pub failed_ms: Millis,
    /// Of attempts that the scheduler preempted, or whose master it preempted.
    pub preempted_ms: Millis,
    /// Of reduces that the master killed to make room for maps.
    pub preempted_reduce_ms: Millis,
    /// Of attempts killed because another attempt of their task finished first.
    pub overtaken_ms: Millis,
    /// Of attempts lost with their own node or their master's, finished ones included.
    pub lost_ms: Millis,
    /// Of attempts lost with a master that failed.
    pub master_failure_ms: Millis,
}

impl TaskUsage {
    /// Read and written together.
    pub fn disk_bytes(&self) -> u64 {
        self.disk_read_bytes.saturating_add(self.disk_written_bytes)
    }

    /// What crossed between nodes: remote input, remote shuffle and replicas of the output.
    pub fn network_bytes(&self) -> u64 {
        self.remote_input_bytes.saturating_add(self.remote_shuffle_bytes).saturating_add(self.replica_bytes)
    }

    /// The container time of work that was thrown away.
    pub fn wasted_ms(&self) -> Millis {
        let Self { failed_ms, preempted_ms, preempted_reduce_ms, overtaken_ms, lost_ms, master_failure_ms, .. } = *self;
        let parts = [failed_ms, preempted_ms, preempted_reduce_ms, overtaken_ms, lost_ms, master_failure_ms];
        parts.into_iter().fold(0, Millis::saturating_add)
    }

    /// Counts work that was taken away from outside: by the scheduler, with a node or with its master.
    pub fn lose(&mut self, rerun_cause: RerunCause, ms: Millis) {
        let total = match rerun_cause {
            RerunCause::None => return,
            RerunCause::Failure => &mut self.master_failure_ms,
            RerunCause::Preemption => &mut self.preempted_ms,
            RerunCause::NodeLoss => &mut self.lost_ms,
        };
        *total = total.saturating_add(ms);
    }
}
