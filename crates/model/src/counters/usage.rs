//! What a job really used.

use serde::{Deserialize, Serialize};

use crate::Millis;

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
    /// Of attempts that the scheduler preempted.
    pub preempted_ms: Millis,
    /// Of reduces that the master killed to make room for maps.
    pub preempted_reduce_ms: Millis,
    /// Of attempts that lost a race with a copy.
    pub overtaken_ms: Millis,
    /// Of attempts lost with their node or their master, finished maps included.
    pub lost_ms: Millis,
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
        self.failed_ms + self.preempted_ms + self.preempted_reduce_ms + self.overtaken_ms + self.lost_ms
    }
}
