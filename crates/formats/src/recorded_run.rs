//! What a record shows of how its job ran. It is only for making the job fit to replay: no simulation sees it.

use yarnsim_dag::StageUsage;
use yarnsim_model::{Millis, Names, Time};

/// Times are Unix milliseconds, by the clock of the job's master.
#[derive(Clone, Debug, Default)]
pub(crate) struct RecordedRun {
    /// The NodeManagers that [`Span::node`] numbers.
    pub nodes: Names,
    /// In the order of the work's stages; maps come before reduces. `None` if the record has no CPU time for one.
    pub stages: Vec<Option<StageLoad>>,
    pub spans: Vec<Span>,
    pub master: Option<MasterRun>,
    /// The hosts that the master was told were lost, and when.
    pub lost_hosts: Vec<(String, Time)>,
    /// Whether its configuration was there to read.
    pub has_conf: bool,
}

/// A time in which an attempt loaded its node.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Span {
    pub start: u64,
    pub ms: u32,
    pub node: u32,
    pub stage: u32,
    pub part: Part,
    /// The cores that its attempt kept busy, or 0 if only its stage's mean is known.
    pub cores: f32,
}

/// Which of the replayed times a [`Span`] is. The numbers are tasks.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Part {
    Work(u32),
    /// A reduce's start-up and copying.
    Copy(u32),
    /// An attempt that did not succeed, and only crowded the others.
    Other,
}

/// What a stage's successful attempts used between them.
#[derive(Clone, Copy, Debug)]
pub(crate) struct StageLoad {
    pub cpu_ms: f64,
    /// The part of that which no counter shows.
    pub estimated_cpu_ms: f64,
    pub disk_bytes: f64,
    pub network_bytes: f64,
}

/// The first master of a MapReduce job.
#[derive(Clone, Debug)]
pub(crate) struct MasterRun {
    pub host: String,
    pub node: u32,
    /// From the submission, by the ResourceManager's clock, until it was up, by its own. So it can be negative.
    pub launch_ms: i64,
    /// From then until it began to ask for containers, and from the last task's end to the job's.
    pub init_ms: Option<Millis>,
    pub commit_ms: Option<Millis>,
    /// How many masters followed it.
    pub restarts: u32,
}

impl RecordedRun {
    pub fn add_span(&mut self, node: &str, (start, end): (u64, u64), stage: u32, part: Part, cores: f32) {
        let ms = end.saturating_sub(start).try_into().unwrap_or(u32::MAX);
        if ms > 0 {
            self.spans.push(Span { start, ms, node: self.nodes.add(node), stage, part, cores });
        }
    }
}

impl Span {
    pub fn end(&self) -> u64 {
        self.start.saturating_add(self.ms.into())
    }
}

impl StageLoad {
    /// HDFS's default, since a log does not say.
    const REPLICAS: f64 = 3.0;

    /// `local_bytes` are read from the file system or written to local files, which are read back from memory.
    pub fn new(cpu_ms: f64, local_bytes: f64, fetched_bytes: f64, output_bytes: f64, replicas: f64) -> StageLoad {
        let network_bytes = fetched_bytes + output_bytes * (replicas - 1.0);
        StageLoad { cpu_ms, estimated_cpu_ms: 0.0, disk_bytes: local_bytes + output_bytes * replicas, network_bytes }
    }

    pub fn of_log(usage: &StageUsage) -> Option<StageLoad> {
        let local_bytes = usage.input_bytes as f64 + usage.shuffle_written_bytes as f64 + usage.spilled_bytes as f64;
        let (fetched, output) = (usage.remote_shuffle_bytes as f64, usage.output_bytes as f64);
        Some(StageLoad::new(usage.cpu_ms? as f64, local_bytes, fetched, output, StageLoad::REPLICAS))
    }
}
