//! The fields that are read of each event, other than those of tasks.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::properties::{HadoopKeys, SparkKeys};
use super::{Removal, RemovalReason, ResourceProfile};
use crate::logs::Rejected;
use crate::logs::json::{self, Allowed, Amount, Text};

/// The events that are read.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    LogStart,
    EnvironmentUpdate,
    ApplicationStart,
    ApplicationEnd,
    ResourceProfileAdded,
    BlockManagerAdded,
    MiscellaneousProcessAdded,
    ExecutorAdded,
    ExecutorRemoved,
    StageExecutorMetrics,
    JobStart,
    JobEnd,
    StageSubmitted,
    StageCompleted,
    TaskStart,
    TaskEnd,
    UnpersistRdd,
    /// Any other, which is not parsed.
    Unused,
}

impl Kind {
    /// Spark writes an event's name first.
    pub fn at_start_of(line: &[u8]) -> Option<Kind> {
        let (_, rest) = json::first_field(line).filter(|(field, _)| field == b"Event")?;
        Some(Kind::named(json::first_string(rest)?.0))
    }

    pub fn of(line: &[u8]) -> Result<Kind, Rejected> {
        #[derive(Deserialize)]
        struct Named {
            #[serde(rename = "Event")]
            name: String,
        }
        match Kind::at_start_of(line) {
            Some(kind) => Ok(kind),
            None => Ok(Kind::named(serde_json::from_slice::<Named>(line)?.name.as_bytes())),
        }
    }

    fn named(name: &[u8]) -> Kind {
        let name = name.strip_prefix(b"org.apache.spark.scheduler.").unwrap_or(name);
        match name.strip_prefix(b"SparkListener").unwrap_or_default() {
            b"TaskStart" => Kind::TaskStart,
            b"TaskEnd" => Kind::TaskEnd,
            b"LogStart" => Kind::LogStart,
            b"EnvironmentUpdate" => Kind::EnvironmentUpdate,
            b"ApplicationStart" => Kind::ApplicationStart,
            b"ApplicationEnd" => Kind::ApplicationEnd,
            b"ResourceProfileAdded" => Kind::ResourceProfileAdded,
            b"BlockManagerAdded" => Kind::BlockManagerAdded,
            b"MiscellaneousProcessAdded" => Kind::MiscellaneousProcessAdded,
            b"ExecutorAdded" => Kind::ExecutorAdded,
            b"ExecutorRemoved" => Kind::ExecutorRemoved,
            b"StageExecutorMetrics" => Kind::StageExecutorMetrics,
            b"JobStart" => Kind::JobStart,
            b"JobEnd" => Kind::JobEnd,
            b"StageSubmitted" => Kind::StageSubmitted,
            b"StageCompleted" => Kind::StageCompleted,
            b"UnpersistRDD" => Kind::UnpersistRdd,
            _ => Kind::Unused,
        }
    }
}

#[derive(Deserialize)]
pub(super) struct LogStart {
    #[serde(rename = "Spark Version")]
    pub version: String,
}

#[derive(Deserialize)]
pub(super) struct EnvironmentUpdate {
    #[serde(rename = "Spark Properties")]
    pub spark: Allowed<SparkKeys>,
    #[serde(rename = "Hadoop Properties", default)]
    pub hadoop: Allowed<HadoopKeys>,
}

#[derive(Deserialize)]
pub(super) struct ApplicationStart {
    #[serde(rename = "App ID")]
    pub id: Option<String>,
    #[serde(rename = "App Attempt ID")]
    attempt: Option<String>,
    #[serde(rename = "App Name")]
    pub name: Option<String>,
    #[serde(rename = "User")]
    pub user: Option<String>,
    #[serde(rename = "Timestamp")]
    pub time: Amount,
}

impl ApplicationStart {
    /// It is a number, or YARN's id of the attempt, which ends in one.
    pub fn attempt(&self) -> Option<u32> {
        self.attempt.as_ref()?.rsplit('_').next()?.parse().ok()
    }
}

#[derive(Deserialize)]
pub(super) struct ApplicationEnd {
    #[serde(rename = "Timestamp")]
    pub time: Amount,
    #[serde(rename = "ExitCode")]
    pub exit_code: Option<i32>,
}

#[derive(Deserialize)]
pub(super) struct ResourceProfileAdded {
    #[serde(rename = "Resource Profile Id")]
    pub id: u32,
    #[serde(rename = "Executor Resource Requests", default)]
    executor: BTreeMap<String, ResourceRequest>,
    #[serde(rename = "Task Resource Requests", default)]
    task: BTreeMap<String, ResourceRequest>,
}

#[derive(Deserialize)]
struct ResourceRequest {
    #[serde(rename = "Amount")]
    amount: f64,
}

impl From<ResourceProfileAdded> for ResourceProfile {
    fn from(event: ResourceProfileAdded) -> ResourceProfile {
        let [executor, task] = [event.executor, event.task]
            .map(|requests| requests.into_iter().map(|(name, request)| (name, request.amount)).collect());
        ResourceProfile { executor, task }
    }
}

#[derive(Deserialize)]
pub(super) struct BlockManagerAdded {
    #[serde(rename = "Block Manager ID")]
    pub manager: BlockManagerId,
}

#[derive(Deserialize)]
pub(super) struct BlockManagerId {
    #[serde(rename = "Executor ID")]
    pub executor: String,
    #[serde(rename = "Host")]
    pub host: String,
}

#[derive(Deserialize)]
pub(super) struct MiscellaneousProcessAdded {
    pub time: Amount,
    #[serde(rename = "processId")]
    pub process: String,
}

#[derive(Deserialize)]
pub(super) struct ExecutorAdded {
    #[serde(rename = "Timestamp")]
    pub time: Amount,
    #[serde(rename = "Executor ID")]
    pub id: String,
    #[serde(rename = "Executor Info")]
    pub info: ExecutorInfo,
}

#[derive(Deserialize)]
pub(super) struct ExecutorInfo {
    #[serde(rename = "Host")]
    pub host: String,
    #[serde(rename = "Total Cores")]
    pub cores: u32,
    #[serde(rename = "Resource Profile Id", default)]
    pub profile: u32,
    #[serde(rename = "Request Time", default)]
    pub requested: Amount,
}

#[derive(Deserialize)]
pub(super) struct ExecutorRemoved {
    #[serde(rename = "Timestamp")]
    time: Amount,
    #[serde(rename = "Executor ID")]
    pub id: String,
    #[serde(rename = "Removed Reason")]
    reason: Option<String>,
}

const WORDINGS: [(RemovalReason, &[&str]); 4] = [
    (RemovalReason::Released, &["killed by driver", "explicit termination request", "spark scale down"]),
    (RemovalReason::Preempted, &["was preempted", "preempted by scheduler"]),
    (RemovalReason::OverMemory, &["killed by yarn for exceeding", "is running beyond"]),
    (RemovalReason::NodeLost, &["*lost* node", "decommission"]),
];

impl ExecutorRemoved {
    /// A reason that is read as this one is, and says no more.
    pub fn plain_reason(&self) -> String {
        let Removal { reason, exit_status, .. } = self.removal();
        let words = WORDINGS.iter().find(|(known, _)| *known == reason).map_or("", |(_, phrases)| phrases[0]);
        exit_status.map_or(words.to_owned(), |status| format!("{words}. exit status: {status}"))
    }

    pub fn removal(&self) -> Removal {
        let text = self.reason.as_deref().unwrap_or_default().to_ascii_lowercase();
        let worded = WORDINGS.iter().find(|(_, phrases)| phrases.iter().any(|phrase| text.contains(phrase)));
        let status = text.split_once("exit status: ").and_then(|(_, rest)| rest.split(['.', ' ']).next()?.parse().ok());
        Removal {
            time: self.time.0,
            reason: worded.map_or(RemovalReason::Other, |&(reason, _)| reason),
            exit_status: status,
        }
    }
}

#[derive(Deserialize)]
pub(super) struct StageExecutorMetrics {
    #[serde(rename = "Executor ID")]
    pub executor: String,
    #[serde(rename = "Executor Metrics")]
    pub peaks: ExecutorMetrics,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct ExecutorMetrics {
    #[serde(rename = "JVMHeapMemory")]
    pub heap: Amount,
    #[serde(rename = "ProcessTreeJVMRSSMemory")]
    jvm: Amount,
    #[serde(rename = "ProcessTreePythonRSSMemory")]
    python: Amount,
    #[serde(rename = "ProcessTreeOtherRSSMemory")]
    other: Amount,
}

impl ExecutorMetrics {
    pub fn resident_bytes(&self) -> u64 {
        self.jvm.0.saturating_add(self.python.0).saturating_add(self.other.0)
    }
}

#[derive(Deserialize)]
pub(super) struct JobStart<'a> {
    #[serde(rename = "Job ID")]
    pub id: u32,
    #[serde(rename = "Submission Time")]
    pub time: Amount,
    #[serde(rename = "Stage Infos", default, borrow)]
    pub stages: Vec<StageInfo<'a>>,
    #[serde(rename = "Stage IDs")]
    pub stage_ids: Vec<u32>,
    #[serde(rename = "Properties")]
    pub properties: Option<JobProperties>,
}

#[derive(Default, Deserialize)]
pub(super) struct JobProperties {
    #[serde(rename = "spark.scheduler.pool")]
    pub pool: Option<String>,
    #[serde(rename = "spark.sql.execution.id")]
    pub sql_execution: Option<String>,
}

#[derive(Deserialize)]
pub(super) struct JobEnd {
    #[serde(rename = "Job ID")]
    pub id: u32,
    #[serde(rename = "Completion Time")]
    pub time: Amount,
    #[serde(rename = "Job Result")]
    pub result: JobResult,
}

#[derive(Deserialize)]
pub(super) struct JobResult {
    #[serde(rename = "Result")]
    pub name: String,
}

/// StageSubmitted or StageCompleted.
#[derive(Deserialize)]
pub(super) struct StageEvent<'a> {
    #[serde(rename = "Stage Info", borrow)]
    pub info: StageInfo<'a>,
}

#[derive(Deserialize)]
pub(super) struct StageInfo<'a> {
    #[serde(rename = "Stage ID")]
    pub id: u32,
    #[serde(rename = "Stage Attempt ID", default)]
    pub attempt: u32,
    #[serde(rename = "Stage Name", default, borrow)]
    pub name: Text<'a>,
    #[serde(rename = "Number of Tasks")]
    pub task_count: u32,
    #[serde(rename = "RDD Info", default)]
    pub rdds: Vec<RddInfo>,
    #[serde(rename = "Parent IDs", default)]
    pub parents: Vec<u32>,
    #[serde(rename = "Submission Time", default)]
    pub submitted: Amount,
    #[serde(rename = "Completion Time", default)]
    pub completed: Amount,
    #[serde(rename = "Failure Reason")]
    pub failure: Option<IgnoredAny>,
    #[serde(rename = "Resource Profile Id", default)]
    pub profile: u32,
}

#[derive(Deserialize)]
pub(super) struct RddInfo {
    #[serde(rename = "RDD ID")]
    pub id: u32,
    #[serde(rename = "Parent IDs", default)]
    pub parents: Vec<u32>,
    #[serde(rename = "Storage Level", default)]
    storage: StorageLevel,
    #[serde(rename = "Barrier", default)]
    pub barrier: bool,
    #[serde(rename = "Number of Partitions", default)]
    pub partitions: u32,
}

impl RddInfo {
    pub fn is_cached(&self) -> bool {
        self.storage.memory || self.storage.disk
    }
}

#[derive(Default, Deserialize)]
struct StorageLevel {
    #[serde(rename = "Use Memory")]
    memory: bool,
    #[serde(rename = "Use Disk")]
    disk: bool,
}

#[derive(Deserialize)]
pub(super) struct UnpersistRdd {
    #[serde(rename = "RDD ID")]
    pub id: u32,
}
