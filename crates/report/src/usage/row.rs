//! The totals of a set of jobs.

use serde::Serialize;
use yarnsim_model::Counter::{self, *};
use yarnsim_model::{Millis, TaskUsage};

use super::Price;
use crate::Job;

/// Each figure is the sum over the jobs for which it is known, and unknown if there is none.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Row {
    pub group: String,
    /// The job's name, if the row is one job.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    pub jobs: usize,
    /// Those with counters from the cost model and not from a trace.
    pub modelled_jobs: usize,
    pub uber_jobs: usize,
    /// Those of which only the containers are known.
    pub opaque_jobs: usize,

    // As Hadoop's counters give them.
    pub cpu_ms: Option<Millis>,
    pub hdfs_read_bytes: Option<u64>,
    pub hdfs_written_bytes: Option<u64>,
    pub local_read_bytes: Option<u64>,
    pub local_written_bytes: Option<u64>,
    pub shuffle_bytes: Option<u64>,
    pub task_memory_mb_ms: Option<u64>,
    pub physical_memory_bytes: Option<u64>,

    // Over every attempt and every master.
    pub memory_mb_ms: Option<u64>,
    pub vcore_ms: Option<u64>,
    pub disk_bytes: Option<u64>,
    pub network_bytes: Option<u64>,
    pub true_cpu_ms: Option<Millis>,
    pub used_memory_mb_ms: Option<u64>,
    pub remote_input_bytes: Option<u64>,
    pub remote_shuffle_bytes: Option<u64>,
    pub replica_bytes: Option<u64>,
    pub wasted_ms: Option<Millis>,

    /// Unknown without prices.
    pub cost: Option<f64>,
}

impl Row {
    pub(super) fn of(group: &str, jobs: &[&Job], prices: &[Price]) -> Row {
        let total = |part: &dyn Fn(&Job) -> Option<u64>| known_sum(jobs.iter().map(|job| part(job)));
        let counted = |counter| total(&|job| job.counters.get(counter));
        let bytes = |counter| total(&|job| counted_bytes(job, counter));
        let used = |part: fn(&TaskUsage) -> u64| total(&|job| job.used.as_ref().map(part));
        // An old history has no measure of CPU or memory, and a failed job's may have none of bytes,
        // which is not the same as none used.
        let measured = |count: &dyn Fn(&Job) -> Option<u64>, part: fn(&TaskUsage) -> u64| {
            total(&|job| job.used.as_ref().map(part).filter(|&used| used > 0 || count(job).is_some()))
        };
        let moved = |part| measured(&|job| counted_bytes(job, HdfsBytesRead), part);
        let row = Row {
            group: group.to_owned(),
            name: None,
            jobs: jobs.len(),
            modelled_jobs: jobs.iter().filter(|job| job.modelled).count(),
            uber_jobs: jobs.iter().filter(|job| job.uber).count(),
            opaque_jobs: jobs.iter().filter(|job| job.used.is_none()).count(),
            cpu_ms: counted(CpuMilliseconds),
            hdfs_read_bytes: bytes(HdfsBytesRead),
            hdfs_written_bytes: bytes(HdfsBytesWritten),
            local_read_bytes: bytes(FileBytesRead),
            local_written_bytes: bytes(FileBytesWritten),
            shuffle_bytes: bytes(ReduceShuffleBytes),
            task_memory_mb_ms: known_sum([counted(MbMillisMaps), counted(MbMillisReduces)]),
            physical_memory_bytes: counted(PhysicalMemoryBytes),
            memory_mb_ms: total(&|job| Some(job.reserved.memory_mb_ms)),
            vcore_ms: total(&|job| Some(job.reserved.vcore_ms)),
            disk_bytes: moved(TaskUsage::disk_bytes),
            network_bytes: moved(TaskUsage::network_bytes),
            true_cpu_ms: measured(&|job| job.counters.get(CpuMilliseconds), |used| used.cpu_ms),
            used_memory_mb_ms: measured(&|job| job.counters.get(PhysicalMemoryBytes), |used| used.used_memory_mb_ms),
            remote_input_bytes: moved(|used| used.remote_input_bytes),
            remote_shuffle_bytes: moved(|used| used.remote_shuffle_bytes),
            replica_bytes: moved(|used| used.replica_bytes),
            wasted_ms: used(TaskUsage::wasted_ms),
            cost: None,
        };
        Row { cost: prices.iter().filter_map(|price| price.charge(&row)).reduce(|sum, charge| sum + charge), ..row }
    }

    /// Disk I/O as it is usually estimated: the four file system counters together.
    pub fn counted_disk_bytes(&self) -> Option<u64> {
        known_sum([self.hdfs_read_bytes, self.hdfs_written_bytes, self.local_read_bytes, self.local_written_bytes])
    }

    /// Network traffic as it is usually estimated: HDFS and the shuffle together.
    pub fn counted_network_bytes(&self) -> Option<u64> {
        known_sum([self.hdfs_read_bytes, self.hdfs_written_bytes, self.shuffle_bytes])
    }
}

/// Hadoop leaves out a counter that no task touched, so among a job's other byte counts a missing one is zero.
fn counted_bytes(job: &Job, counter: Counter) -> Option<u64> {
    let has_byte_counts = [HdfsBytesRead, HdfsBytesWritten, FileBytesWritten].map(|other| job.counters.get(other));
    job.counters.get(counter).or(known_sum(has_byte_counts).map(|_| 0))
}

fn known_sum(parts: impl IntoIterator<Item = Option<u64>>) -> Option<u64> {
    parts.into_iter().flatten().reduce(u64::saturating_add)
}
