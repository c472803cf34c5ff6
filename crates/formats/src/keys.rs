//! The settings that shape what is read.

use crate::error::suggest;

yarnsim_model::keys! {
    /// Memory of a node whose size is not given otherwise. -1 means 8192.
    NODE_MEMORY = "yarn.nodemanager.resource.memory-mb", "-1";
    /// Vcores of a node whose size is not given otherwise. -1 means 8.
    NODE_VCORES = "yarn.nodemanager.resource.cpu-vcores", "-1";
    /// A SWIM job gets one reducer for this many shuffled bytes.
    SWIM_SHUFFLE_PER_REDUCE = "yarnsim.swim.shuffle-bytes-per-reduce", "1g";
    /// The most reducers that a SWIM job gets for its shuffle.
    SWIM_MAX_REDUCES = "yarnsim.swim.max-reduces", "999";
    /// A SWIM job gets more maps or reducers where one would otherwise write more than this.
    SWIM_MAX_WRITE_PER_TASK = "yarnsim.swim.max-write-bytes-per-task", "10g";
}

pub(crate) const SCHEDULER_CLASS: &str = "yarn.resourcemanager.scheduler.class";

/// The class that `capacity`, `fair` or `fifo` is short for.
pub(crate) fn scheduler_class(name: &str) -> Result<String, String> {
    let class = match name.trim().to_lowercase().as_str() {
        "capacity" => "capacity.CapacityScheduler",
        "fair" => "fair.FairScheduler",
        "fifo" => "fifo.FifoScheduler",
        _ => return Err(format!("unknown scheduler; {}", suggest(name, &["capacity", "fair", "fifo"]))),
    };
    Ok(format!("org.apache.hadoop.yarn.server.resourcemanager.scheduler.{class}"))
}
