//! The settings that shape what is read.

use yarnsim_model::{ConfError, Settings};
use yarnsim_yarn::keys as yarn;

use crate::error::suggest;

yarnsim_model::keys! {
    /// Memory of a node whose size is not given otherwise. -1 means 8192.
    NODE_MEMORY = yarn::NODE_MEMORY, "-1";
    /// Vcores of a node whose size is not given otherwise. -1 means 8.
    NODE_VCORES = yarn::NODE_VCORES, "-1";
    /// Whether the labels in a topology file count. Those in a scenario's `[[nodes]]` turn this on.
    NODE_LABELS = "yarn.node-labels.enabled", "false";
    /// The Fair scheduler's allocation file. One of this name beside the configuration files comes first.
    ALLOCATION_FILE = "yarn.scheduler.fair.allocation.file", "fair-scheduler.xml";
    /// A file of the Capacity scheduler's JSON mapping rules, found like the allocation file.
    MAPPING_RULE_FILE = "yarn.scheduler.capacity.mapping-rule-json-file", "";
    /// Whether recorded jobs of one workflow follow each other. If false, each is submitted at its recorded time.
    INFER_WORKFLOWS = "yarnsim.workflows.infer", "true";
    /// In a recorded job's configuration, the workflow that it belongs to.
    WORKFLOW_ID = "mapreduce.workflow.id", "";
    /// The same, by Hive.
    HIVE_QUERY_ID = "hive.query.id", "";
    /// The same, by Pig.
    PIG_SCRIPT_ID = "pig.script.id", "";
    /// The same, by Oozie.
    OOZIE_JOB_ID = "oozie.job.id", "";
    /// Its action in that.
    OOZIE_ACTION_ID = "oozie.action.id", "";
    /// Its tags, which Oozie and Hive also use.
    JOB_TAGS = "mapreduce.job.tags", "";
    /// Memory of a node that an SLS trace or nodes file names without a size.
    SLS_NODE_MEMORY = "yarn.sls.nm.memory.mb", "10240";
    /// Vcores of a node that an SLS trace or nodes file names without a size.
    SLS_NODE_VCORES = "yarn.sls.nm.vcores", "10";
    /// Memory of an SLS container whose trace gives none.
    SLS_CONTAINER_MEMORY = "yarn.sls.container.memory.mb", "1024";
    /// Vcores of an SLS container whose trace gives none.
    SLS_CONTAINER_VCORES = "yarn.sls.container.vcores", "1";
    /// Memory of an SLS application's master, if its trace gives none.
    SLS_MASTER_MEMORY = "yarn.sls.am.container.memory", "1024";
    /// Vcores of an SLS application's master, if its trace gives none.
    SLS_MASTER_VCORES = "yarn.sls.am.container.vcores", "1";
    /// The memory assumed for the master of an application in a saved `/ws/v1/cluster/apps` response.
    APPS_MASTER_MEMORY = "yarnsim.apps.am-memory-mb", "1024";
    /// The most memory assumed for one container of such an application.
    APPS_MAX_CONTAINER_MEMORY = "yarnsim.apps.max-container-memory-mb", "262144";
    /// The memory of the largest machine of Alibaba's trace, of which its `plan_mem` is a percentage.
    BATCH_TASK_MACHINE_MEMORY = "yarnsim.batch-task.machine-memory-mb", "262144";
    /// A SWIM job gets one reducer for this many shuffled bytes.
    SWIM_SHUFFLE_PER_REDUCE = "yarnsim.swim.shuffle-bytes-per-reduce", "1g";
    /// The most reducers that a SWIM job gets for its shuffle.
    SWIM_MAX_REDUCES = "yarnsim.swim.max-reduces", "999";
    /// A SWIM job gets more maps or reducers where one would otherwise write more than this.
    SWIM_MAX_WRITE_PER_TASK = "yarnsim.swim.max-write-bytes-per-task", "10g";
}

pub(crate) const JOB_QUEUE: &str = "mapreduce.job.queuename";
pub(crate) const ROOT_QUEUES: &str = "yarn.scheduler.capacity.root.queues";
pub(crate) const MAPPING_RULES: &str = "yarn.scheduler.capacity.mapping-rule-json";
pub(crate) const SCHEDULER_CLASS: &str = yarn::SCHEDULER.name;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum SchedulerKind {
    Capacity,
    Fair,
    Fifo,
}

impl SchedulerKind {
    pub fn named(name: &str) -> Result<SchedulerKind, String> {
        match name.trim().to_lowercase().as_str() {
            "capacity" => Ok(SchedulerKind::Capacity),
            "fair" => Ok(SchedulerKind::Fair),
            "fifo" => Ok(SchedulerKind::Fifo),
            _ => Err(format!("unknown scheduler; {}", suggest(name, &["capacity", "fair", "fifo"]))),
        }
    }

    /// A class that is none of the three is refused when the ResourceManager is built.
    pub fn of(settings: &Settings) -> Result<SchedulerKind, ConfError> {
        Ok(match settings.find::<String>(SCHEDULER_CLASS)? {
            Some(class) if class.ends_with("FairScheduler") => SchedulerKind::Fair,
            Some(class) if class.ends_with("FifoScheduler") => SchedulerKind::Fifo,
            _ => SchedulerKind::Capacity,
        })
    }

    pub fn class(self) -> String {
        let name = format!("{self:?}");
        format!("org.apache.hadoop.yarn.server.resourcemanager.scheduler.{}.{name}Scheduler", name.to_lowercase())
    }
}
