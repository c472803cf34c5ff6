//! The largest inputs that are accepted. They lie well above real use, and keep the simulation's sums in range.

use yarnsim_model::{DAY, Distribution, JobSpec, Millis, Resource};

use crate::work::{WorkFormat, format_of};

/// A fuzzer meets the same limits sooner, so that it does not spend its time on large valid inputs.
const SHRINK: u32 = if cfg!(fuzzing) { 1000 } else { 1 };

/// Of a cluster.
pub const NODES: u32 = 100_000 / SHRINK;
/// Of a cluster.
pub(crate) const LABELS: usize = 1000;
/// That are created for a workload.
pub(crate) const QUEUES: usize = 10_000;
/// Counting each node that a fault affects.
pub const FAULTS: usize = 1_000_000;
/// The jobs that all `after` and `waits_for` name between them.
pub(crate) const LINKS: usize = 10_000_000 / SHRINK as usize;
/// Of an XML element.
pub(crate) const ATTRIBUTES: usize = 256;
/// Of a CSV file.
pub(crate) const COLUMNS: usize = 2000;
/// Of a scenario.
pub const JOBS: u32 = 5_000_000 / SHRINK;
/// Of each kind, in one job.
pub const TASKS: u32 = 2_000_000 / SHRINK;
/// That one file declares by a count, where each must then be held in memory.
pub(crate) const DECLARED_TASKS: u64 = 10_000_000 / SHRINK as u64;
/// Of a node or a container: 64 TiB.
pub const MEMORY_MB: i64 = 1 << 26;
/// Of a node or a container.
pub const VCORES: i64 = 100_000;
/// What one job reads, shuffles or writes: 64 PiB.
pub(crate) const JOB_BYTES: u64 = 1 << 56;
/// What all jobs together read, shuffle and write: 1 EiB.
pub(crate) const TOTAL_BYTES: u64 = 1 << 60;
/// How long a task or container lasts.
pub const TASK_TIME: Millis = 1000 * DAY;
/// The latest submission or fault. Histories from many years may share a folder.
pub const TIME: Millis = 100 * 365 * DAY;
/// Of XML elements, includes and folders.
pub const NESTING: usize = 64;
/// Of a file that is read whole, such as a scenario or a configuration.
pub(crate) const DOCUMENT_BYTES: u64 = 64 << 20;
/// A gzipped file may unpack to [`DOCUMENT_BYTES`] plus this many times its size.
pub(crate) const UNPACKED_RATIO: u64 = 300;
/// Of a line that is parsed, in a log of Spark or Tez. One that is passed over, such as a query's plan, may be longer.
pub(crate) const LOG_LINE_BYTES: usize = 256 << 20;
/// Of a compressed block or a protobuf record in such a log.
pub(crate) const LOG_BLOCK_BYTES: usize = 128 << 20;
/// Such a log may unpack to [`LOG_LINE_BYTES`] plus this many times its size.
pub(crate) const LOG_UNPACKED_RATIO: u64 = 2000;
/// The tasks, stages, executors and the like of one such log.
pub(crate) const LOG_ENTRIES: usize = 50_000_000 / SHRINK as usize;
/// That are passed over in one such log.
pub(crate) const UNREADABLE_RECORDS: u32 = 10_000;

/// Counts the jobs and tasks that a file declares by number without describing each, so that a few bytes cannot fill memory.
#[derive(Default)]
pub(crate) struct Declared {
    jobs: u64,
    tasks: u64,
}

impl Declared {
    pub fn add(&mut self, tasks: u64) -> Result<(), String> {
        self.tasks = self.tasks.saturating_add(tasks);
        at_most(self.tasks, DECLARED_TASKS, "tasks that one file declares by their number alone")
    }

    pub fn add_jobs(&mut self, jobs: u32) -> Result<(), String> {
        self.jobs += u64::from(jobs);
        at_most(self.jobs, JOBS.into(), "jobs")
    }

    /// Each copy of a job holds its lists and texts again.
    pub fn add_copies(&mut self, job: &JobSpec, copies: u32) -> Result<(), String> {
        const TEXT_BYTES_PER_TASK: usize = 256;
        let text = job.name.len() + job.source_id.len() + job.user.len() + job.queue.as_ref().map_or(0, String::len);
        let listed = format_of(&*job.work).map_or(0, WorkFormat::listed_items);
        self.add((listed + text / TEXT_BYTES_PER_TASK) as u64 * u64::from(copies))
    }
}

/// Refuses a job that is past a limit, and says which.
pub fn check_job(job: &JobSpec) -> Result<(), String> {
    at_most(job.submit.0.max(job.kill_after.unwrap_or(0)), TIME, "ms as a time")?;
    format_of(&*job.work).map_or(Ok(()), WorkFormat::check_limits)
}

pub(crate) fn check_size(size: Resource) -> Result<(), String> {
    if size.memory_mb() < 0 || size.vcores() < 0 {
        return Err(format!("the size {size} is negative"));
    }
    if size.has_custom() {
        return Err("a job's settings, not its sizes, ask for the types in yarn.resource-types".into());
    }
    at_most(size.memory_mb(), MEMORY_MB, "MB of memory")?;
    at_most(size.vcores(), VCORES, "vcores")
}

pub(crate) fn check_task_time(time: &Distribution) -> Result<(), String> {
    at_most(largest_parameter(time), TASK_TIME, "ms as a task's time")
}

pub(crate) fn largest_parameter(amounts: &Distribution) -> u64 {
    match *amounts {
        Distribution::Fixed(mean) | Distribution::Exponential { mean } => mean,
        Distribution::Uniform { min, max } => min.max(max),
        Distribution::Normal { mean, stddev } | Distribution::LogNormal { mean, stddev } => mean.max(stddev),
    }
}

pub(crate) fn at_most<T: PartialOrd + std::fmt::Display>(amount: T, limit: T, unit: &str) -> Result<(), String> {
    if amount > limit { Err(format!("{amount} {unit} is over the limit of {limit}")) } else { Ok(()) }
}
