//! The Fair scheduler's settings in `yarn-site.xml`. Those of its queues are in the allocation file.

yarnsim_model::keys! {
    /// The allocation file, which declares the queues.
    ALLOCATION_FILE = "yarn.scheduler.fair.allocation.file", "fair-scheduler.xml";
    /// Without placement rules: whether a job that names no queue goes to one named after its user.
    USER_AS_DEFAULT_QUEUE = "yarn.scheduler.fair.user-as-default-queue", "true";
    /// Without placement rules: whether a job may create a queue.
    ALLOW_UNDECLARED = "yarn.scheduler.fair.allow-undeclared-pools", "true";
    /// The time between recomputations of demand, fair shares and starvation.
    UPDATE_INTERVAL = "yarn.scheduler.fair.update-interval-ms", "500";
    /// Whether an application's weight grows with the logarithm of its demand.
    SIZE_BASED_WEIGHT = "yarn.scheduler.fair.sizebasedweight", "false";
    /// Whether one heartbeat may get several containers.
    ASSIGN_MULTIPLE = "yarn.scheduler.fair.assignmultiple", "false";
    /// Whether a heartbeat stops once it has given away half of the node's free space.
    DYNAMIC_MAX_ASSIGN = "yarn.scheduler.fair.dynamic.max.assign", "true";
    /// Otherwise, the most containers of one heartbeat; 0 or less is no limit.
    MAX_ASSIGN = "yarn.scheduler.fair.max.assign", "-1";
    /// The fraction of the nodes that an ask passes up before it settles for its rack; negative turns delays off.
    NODE_THRESHOLD = "yarn.scheduler.fair.locality.threshold.node", "-1";
    /// The further fraction that it passes up before it settles for any node; negative turns delays off.
    RACK_THRESHOLD = "yarn.scheduler.fair.locality.threshold.rack", "-1";
    /// The fraction of the nodes that one application may reserve.
    RESERVABLE_NODES = "yarn.scheduler.fair.reservable-nodes", "0.05";
    /// How many increments large a container must be to reserve a node.
    RESERVATION_THRESHOLD = "yarn.scheduler.reservation-threshold.increment-multiple", "2";
    /// Under Fair, memory is rounded up to a multiple of this.
    INCREMENT_MB = "yarn.scheduler.increment-allocation-mb", "1024";
    /// Under Fair, vcores are rounded up to a multiple of this.
    INCREMENT_VCORES = "yarn.scheduler.increment-allocation-vcores", "1";
    /// Overrides `yarn.scheduler.increment-allocation-mb`, and may have a unit such as `Gi`.
    MEMORY_INCREMENT = "yarn.resource-types.memory-mb.increment-allocation", "";
    /// Overrides `yarn.scheduler.increment-allocation-vcores`.
    VCORES_INCREMENT = "yarn.resource-types.vcores.increment-allocation", "";
    /// The same for any other type of resource; 0 rounds nothing.
    CUSTOM_INCREMENT = "yarn.resource-types.<resource>.increment-allocation", "0";
    /// Whether containers are killed for the sake of starved applications.
    PREEMPTION = "yarn.scheduler.fair.preemption", "false";
    /// The fraction of memory or of vcores in use above which starvation is looked for.
    PREEMPTION_UTILIZATION = "yarn.scheduler.fair.preemption.cluster-utilization-threshold", "0.8";
    /// The time from choosing a victim to killing it.
    WAIT_BEFORE_KILL = "yarn.scheduler.fair.waitTimeBeforeKill", "15000";
    /// The time from the kill until the starved application is looked at again.
    WAIT_BEFORE_NEXT_CHECK = "yarn.scheduler.fair.waitTimeBeforeNextStarvationCheck", "10000";
    /// Whether masters' containers may be preempted.
    MASTER_PREEMPTION = "yarn.scheduler.fair.am.preemption", "true";
    /// The same for one leaf queue.
    QUEUE_MASTER_PREEMPTION = "yarn.scheduler.fair.am.preemption.<queue>", "";
}
