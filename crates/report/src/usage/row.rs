//! The totals of a set of jobs.

use std::collections::BTreeMap;
use std::ops::Range;

use serde::Serialize;
use yarnsim_mapreduce::Counter::*;
use yarnsim_model::{Millis, TaskUsage};

use super::Price;
use crate::Job;

/// Each figure is the sum over the jobs for which it is known, and `None` if there is no such job.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct UsageRow {
    pub group: String,
    /// With two levels of grouping, the second.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub subgroup: Option<String>,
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
    /// By custom type of resource.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub resource_ms: BTreeMap<String, u64>,
    pub disk_bytes: Option<u64>,
    pub network_bytes: Option<u64>,
    pub true_cpu_ms: Option<Millis>,
    pub used_memory_mb_ms: Option<u64>,
    pub remote_input_bytes: Option<u64>,
    pub remote_shuffle_bytes: Option<u64>,
    pub replica_bytes: Option<u64>,
    pub wasted_ms: Option<Millis>,

    /// `None` without prices.
    pub cost: Option<f64>,
}

impl UsageRow {
    /// Without a group or a name.
    pub(super) fn of(job: &Job) -> UsageRow {
        let counted = |counter| job.counters.get(counter);
        // Hadoop leaves out a counter that no task touched, so among a job's other byte counts a missing one is zero.
        let no_bytes = known_sum([HdfsBytesRead, HdfsBytesWritten, FileBytesWritten].map(counted)).map(|_| 0);
        let bytes = |counter| counted(counter).or(no_bytes);
        // An old history has no measure of CPU or memory, and a failed job's may have none of bytes,
        // which is not the same as none used.
        let measured = |count: Option<u64>, part: fn(&TaskUsage) -> u64| {
            job.used.as_ref().map(part).filter(|&used| used > 0 || count.is_some())
        };
        let moved = |part| measured(no_bytes, part);
        UsageRow {
            group: String::new(),
            subgroup: None,
            name: None,
            jobs: 1,
            modelled_jobs: job.modelled.into(),
            uber_jobs: job.uber.into(),
            opaque_jobs: job.used.is_none().into(),
            cpu_ms: counted(CpuMilliseconds),
            hdfs_read_bytes: bytes(HdfsBytesRead),
            hdfs_written_bytes: bytes(HdfsBytesWritten),
            local_read_bytes: bytes(FileBytesRead),
            local_written_bytes: bytes(FileBytesWritten),
            shuffle_bytes: bytes(ReduceShuffleBytes),
            task_memory_mb_ms: known_sum([counted(MbMillisMaps), counted(MbMillisReduces)]),
            physical_memory_bytes: counted(PhysicalMemoryBytes),
            memory_mb_ms: Some(job.reserved.memory_mb_ms),
            vcore_ms: Some(job.reserved.vcore_ms),
            resource_ms: job.resource_ms.clone(),
            disk_bytes: moved(TaskUsage::disk_bytes),
            network_bytes: moved(TaskUsage::network_bytes),
            true_cpu_ms: measured(counted(CpuMilliseconds), |used| used.cpu_ms),
            used_memory_mb_ms: measured(counted(PhysicalMemoryBytes), |used| used.used_memory_mb_ms),
            remote_input_bytes: moved(|used| used.remote_input_bytes),
            remote_shuffle_bytes: moved(|used| used.remote_shuffle_bytes),
            replica_bytes: moved(|used| used.replica_bytes),
            wasted_ms: job.wasted_ms(),
            cost: None,
        }
    }

    fn amounts(&mut self) -> [&mut Option<u64>; 18] {
        [
            &mut self.cpu_ms,
            &mut self.hdfs_read_bytes,
            &mut self.hdfs_written_bytes,
            &mut self.local_read_bytes,
            &mut self.local_written_bytes,
            &mut self.shuffle_bytes,
            &mut self.task_memory_mb_ms,
            &mut self.physical_memory_bytes,
            &mut self.memory_mb_ms,
            &mut self.vcore_ms,
            &mut self.disk_bytes,
            &mut self.network_bytes,
            &mut self.true_cpu_ms,
            &mut self.used_memory_mb_ms,
            &mut self.remote_input_bytes,
            &mut self.remote_shuffle_bytes,
            &mut self.replica_bytes,
            &mut self.wasted_ms,
        ]
    }

    pub(super) fn add(&mut self, other: &UsageRow) {
        self.jobs += other.jobs;
        self.modelled_jobs += other.modelled_jobs;
        self.uber_jobs += other.uber_jobs;
        self.opaque_jobs += other.opaque_jobs;
        let mut other = other.clone();
        for (sum, part) in self.amounts().into_iter().zip(other.amounts()) {
            *sum = known_sum([*sum, *part]);
        }
        for (name, &held) in &other.resource_ms {
            *self.resource_ms.entry(name.clone()).or_default() += held;
        }
    }

    /// What falls in `part` of a time of `whole` ms. Shares add up exactly, and only the first counts as a job.
    pub(super) fn share(mut self, part: Range<Millis>, whole: Millis, is_first: bool) -> UsageRow {
        let divide = |amount: &mut u64| {
            let by = |ms: Millis| (u128::from(*amount) * u128::from(ms) / u128::from(whole)) as u64;
            *amount = by(part.end) - by(part.start);
        };
        self.amounts().into_iter().flatten().for_each(divide);
        self.resource_ms.values_mut().for_each(divide);
        if is_first { self } else { UsageRow { jobs: 0, modelled_jobs: 0, uber_jobs: 0, opaque_jobs: 0, ..self } }
    }

    pub(super) fn charge(&mut self, prices: &[Price]) {
        self.cost = prices.iter().filter_map(|price| price.charge(self)).reduce(|sum, charge| sum + charge);
    }

    /// Disk I/O as it is usually estimated: the four file system counters together.
    pub(super) fn counted_disk_bytes(&self) -> Option<u64> {
        known_sum([self.hdfs_read_bytes, self.hdfs_written_bytes, self.local_read_bytes, self.local_written_bytes])
    }

    /// Network traffic as it is usually estimated: HDFS and the shuffle together.
    pub(super) fn counted_network_bytes(&self) -> Option<u64> {
        known_sum([self.hdfs_read_bytes, self.hdfs_written_bytes, self.shuffle_bytes])
    }
}

fn known_sum(parts: impl IntoIterator<Item = Option<u64>>) -> Option<u64> {
    parts.into_iter().flatten().reduce(u64::saturating_add)
}
