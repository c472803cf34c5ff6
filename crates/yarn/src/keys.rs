//! The settings of the ResourceManager and the nodes.

use yarnsim_model::{HadoopVersion, Key};

yarnsim_model::keys! {
    /// The scheduler: a class name that ends in `CapacityScheduler`, `FairScheduler` or `FifoScheduler`.
    SCHEDULER = "yarn.resourcemanager.scheduler.class", "CapacityScheduler";
    /// The smallest container; asks are rounded up to it.
    MINIMUM_MB = "yarn.scheduler.minimum-allocation-mb", "1024";
    /// The fewest vcores of a container.
    MINIMUM_VCORES = "yarn.scheduler.minimum-allocation-vcores", "1";
    /// The largest container, further limited by the largest node.
    MAXIMUM_MB = "yarn.scheduler.maximum-allocation-mb", "8192";
    /// The most vcores of a container, further limited by the largest node.
    MAXIMUM_VCORES = "yarn.scheduler.maximum-allocation-vcores", "4";
    /// The time between a node's heartbeats.
    NODE_HEARTBEAT = "yarn.resourcemanager.nodemanagers.heartbeat-interval-ms", "1000";
    /// How long a node may be silent before it is lost.
    NODE_EXPIRY = "yarn.nm.liveness-monitor.expiry-interval-ms", "600000";
    /// How long an application master may be silent before its attempt fails.
    MASTER_EXPIRY = "yarn.am.liveness-monitor.expiry-interval-ms", "900000";
    /// How long a master may hold a container without starting it.
    CONTAINER_EXPIRY = "yarn.resourcemanager.rm.container-allocation.expiry-interval-ms", "600000";
    /// How often an application's master may fail.
    MAX_ATTEMPTS = "yarn.resourcemanager.am.max-attempts", "2";
    /// The most attempts that an application may ask for; unset, `yarn.resourcemanager.am.max-attempts`.
    GLOBAL_MAX_ATTEMPTS = "yarn.resourcemanager.am.global.max-attempts", "";
    /// Whether a new master avoids the nodes where earlier ones failed.
    MASTER_BLACKLISTING = "yarn.resourcemanager.am-scheduling.node-blacklisting-enabled", "false";
    /// The fraction of nodes at which a master's blacklist is ignored.
    MASTER_BLACKLIST_LIMIT = "yarn.resourcemanager.am-scheduling.node-blacklisting-disable-threshold", "0.2";
    /// The node label of masters that name none. It is ignored if no node has it.
    MASTER_LABEL = "yarn.resourcemanager.node-labels.am.default-node-label-expression", "";
    /// The same, as Amazon EMR spells it.
    EMR_MASTER_LABEL = "yarn.node-labels.am.default-node-label-expression", "";
    /// The time between scans for applications that are past their lifetime.
    LIFETIME_SCAN = "yarn.resourcemanager.application-timeouts.monitor.interval-ms", "3000";
    /// How many jobs that have ended a live cluster can still report on.
    MAX_COMPLETED = "yarn.resourcemanager.max-completed-applications", "1000";
    /// The time between the rows of `timeline.csv`; 0 chooses one that suits the workload's length and the number
    /// of queues.
    TIMELINE_STEP = "yarnsim.timeline.step-ms", "0";
}

/// A scenario's reader sizes the nodes by this, and explanations name it.
pub const NODE_MEMORY: &str = "yarn.nodemanager.resource.memory-mb";
/// The same for vcores.
pub const NODE_VCORES: &str = "yarn.nodemanager.resource.cpu-vcores";

/// Whether the key came with a later release of Hadoop, so that this one ignores it.
pub fn is_absent_from(version: HadoopVersion, name: &str) -> bool {
    use crate::capacity::keys::*;
    const SINCE_3_4: [Key; 9] = [
        MASTER_LABEL,
        MASTERS_BORROW,
        USER_PERCENT,
        USER_FACTOR,
        ZERO_SUM,
        LEGACY_MODE,
        SKIP_RESERVED_NODES,
        MAPPING_FORMAT,
        MAPPING_JSON,
    ];
    version == HadoopVersion::V3_3
        && (name.contains(".auto-queue-creation-v2.") || SINCE_3_4.iter().any(|key| key.matches(name)))
}
