//! The settings that a Spark application reads. Sizes and times take Spark's units, as in `4g` and `60s`.

yarnsim_model::keys! {
    /// `cluster` runs the driver in the master's container, and `client` outside YARN.
    DEPLOY_MODE = "spark.submit.deployMode", "client";
    /// The queue of an application that names none itself.
    QUEUE = "spark.yarn.queue", "default";
    /// How many tasks read a shuffle of Spark SQL. Overriding it divides a log's stages of that size afresh.
    SHUFFLE_PARTITIONS = "spark.sql.shuffle.partitions", "200";
    /// The application's priority.
    PRIORITY = "spark.yarn.priority", "";
    /// How many masters it may have, if that is fewer than the ResourceManager allows.
    MAX_APP_ATTEMPTS = "spark.yarn.maxAppAttempts", "";
    /// The node label of the master's container.
    AM_LABEL = "spark.yarn.am.nodeLabelExpression", "";
    /// The node label of executors.
    EXECUTOR_LABEL = "spark.yarn.executor.nodeLabelExpression", "";

    /// The heap of the master in client mode.
    AM_MEMORY = "spark.yarn.am.memory", "512m";
    /// What its container has beyond that. Unset, a tenth of the heap and at least 384 MiB.
    AM_OVERHEAD = "spark.yarn.am.memoryOverhead", "";
    /// Its vcores.
    AM_CORES = "spark.yarn.am.cores", "1";
    /// The heap of the driver, which is the master in cluster mode.
    DRIVER_MEMORY = "spark.driver.memory", "1g";
    /// What its container has beyond that. Unset, the next two decide.
    DRIVER_OVERHEAD = "spark.driver.memoryOverhead", "";
    /// The driver's overhead as a share of its heap.
    DRIVER_OVERHEAD_FACTOR = "spark.driver.memoryOverheadFactor", "0.1";
    /// The least that this comes to.
    DRIVER_MIN_OVERHEAD = "spark.driver.minMemoryOverhead", "384m";
    /// The older name of `spark.driver.memoryOverhead`.
    OLD_DRIVER_OVERHEAD = "spark.yarn.driver.memoryOverhead", "";
    /// The driver's vcores.
    DRIVER_CORES = "spark.driver.cores", "1";
    /// The heap of an executor.
    EXECUTOR_MEMORY = "spark.executor.memory", "1g";
    /// What its container has beyond that. Unset, the next two decide.
    EXECUTOR_OVERHEAD = "spark.executor.memoryOverhead", "";
    /// An executor's overhead as a share of its heap.
    EXECUTOR_OVERHEAD_FACTOR = "spark.executor.memoryOverheadFactor", "0.1";
    /// The least that this comes to.
    EXECUTOR_MIN_OVERHEAD = "spark.executor.minMemoryOverhead", "384m";
    /// The older name of `spark.executor.memoryOverhead`.
    OLD_EXECUTOR_OVERHEAD = "spark.yarn.executor.memoryOverhead", "";
    /// Whether an executor's container also holds memory outside the heap.
    OFF_HEAP = "spark.memory.offHeap.enabled", "false";
    /// How much, in bytes unless it has a unit.
    OFF_HEAP_SIZE = "spark.memory.offHeap.size", "0";
    /// Whether the application is written in Python.
    IS_PYTHON = "spark.yarn.isPython", "false";
    /// What its executors' containers then hold for Python.
    PYSPARK_MEMORY = "spark.executor.pyspark.memory", "0";
    /// An executor's vcores.
    EXECUTOR_CORES = "spark.executor.cores", "1";
    /// How many of them a task takes.
    TASK_CPUS = "spark.task.cpus", "1";
    /// How much a container needs of a type in `yarn.resource-types`. The role is `executor`, `driver` or `am`.
    YARN_RESOURCE = "spark.yarn.<role>.resource.<resource>.amount", "";
    /// The same by Spark's names: `gpu` and `fpga`, for an `executor` or the `driver`. For a `task` it may be a
    /// fraction, and limits how many run at once.
    SPARK_RESOURCE = "spark.<role>.resource.<resource>.amount", "";
    /// YARN's name for Spark's `gpu`.
    GPU_NAME = "spark.yarn.resourceGpuDeviceName", "yarn.io/gpu";
    /// YARN's name for Spark's `fpga`.
    FPGA_NAME = "spark.yarn.resourceFpgaDeviceName", "yarn.io/fpga";
    /// How many executors the application asks for, or starts with under dynamic allocation. Unset, 2 or 0.
    INSTANCES = "spark.executor.instances", "";

    /// The time between the master's heartbeats.
    HEARTBEAT = "spark.yarn.scheduler.heartbeat.interval-ms", "3s";
    /// The same at first while it waits for containers. It doubles each time.
    FIRST_HEARTBEAT = "spark.yarn.scheduler.initial-allocation.interval", "200ms";
    /// The user's code starts when this share of the first executors is up.
    REGISTERED_RATIO = "spark.scheduler.minRegisteredResourcesRatio", "0.8";
    /// It starts after this long in any case.
    REGISTERED_WAIT = "spark.scheduler.maxRegisteredResourcesWaitingTime", "30s";

    /// Whether the number of executors follows the tasks.
    DYNAMIC = "spark.dynamicAllocation.enabled", "false";
    /// The fewest executors.
    MIN_EXECUTORS = "spark.dynamicAllocation.minExecutors", "0";
    /// The executors to start with.
    INITIAL_EXECUTORS = "spark.dynamicAllocation.initialExecutors", "0";
    /// The most executors.
    MAX_EXECUTORS = "spark.dynamicAllocation.maxExecutors", "2147483647";
    /// The share of its tasks that the application wants slots for.
    ALLOCATION_RATIO = "spark.dynamicAllocation.executorAllocationRatio", "1.0";
    /// More executors are asked for when tasks have waited this long.
    BACKLOG_TIMEOUT = "spark.dynamicAllocation.schedulerBacklogTimeout", "1s";
    /// Twice as many more are asked for after each further such time. Unset, the same.
    SUSTAINED_BACKLOG_TIMEOUT = "spark.dynamicAllocation.sustainedSchedulerBacklogTimeout", "";
    /// An executor is given back when it has been idle this long.
    IDLE_TIMEOUT = "spark.dynamicAllocation.executorIdleTimeout", "60s";
    /// The same for one with cached partitions. Unset, never.
    CACHED_IDLE_TIMEOUT = "spark.dynamicAllocation.cachedExecutorIdleTimeout", "";
    /// Whether an executor with shuffle output is kept, where there is no shuffle service. Unset, true since 3.4.
    SHUFFLE_TRACKING = "spark.dynamicAllocation.shuffleTracking.enabled", "";
    /// For how long. Unset, for ever.
    SHUFFLE_TRACKING_TIMEOUT = "spark.dynamicAllocation.shuffleTracking.timeout", "";
    /// Whether shuffle output outlives its executor.
    SHUFFLE_SERVICE = "spark.shuffle.service.enabled", "false";

    /// `FIFO` or `FAIR`, between the pools of one application.
    SCHEDULER_MODE = "spark.scheduler.mode", "FIFO";
    /// The time between offers of all free slots.
    REVIVE_INTERVAL = "spark.scheduler.revive.interval", "1s";
    /// How long a stage waits for slots at each level of locality.
    LOCALITY_WAIT = "spark.locality.wait", "3s";
    /// The same for the executor that has a cached partition.
    PROCESS_WAIT = "spark.locality.wait.process", "";
    /// The same for a node with the input.
    NODE_WAIT = "spark.locality.wait.node", "";
    /// The same for its rack.
    RACK_WAIT = "spark.locality.wait.rack", "";
    /// Whether every launch starts that wait again. Unset, true before 3.1.
    LEGACY_LOCALITY_RESET = "spark.locality.wait.legacyResetOnTaskLaunch", "";
    /// Whether a task that reads a shuffle prefers hosts with much of it.
    REDUCE_LOCALITY = "spark.shuffle.reduceLocality.enabled", "true";

    /// Whether slow tasks get a copy.
    SPECULATION = "spark.speculation", "false";
    /// The time between looks for them.
    SPECULATION_INTERVAL = "spark.speculation.interval", "100ms";
    /// The share of a stage's tasks that must be done first. Unset, 0.75, and 0.9 since 4.0.
    SPECULATION_QUANTILE = "spark.speculation.quantile", "";
    /// A task is slow after this many times their median. Unset, 1.5, and 3 since 4.0.
    SPECULATION_MULTIPLIER = "spark.speculation.multiplier", "";
    /// No shorter task is slow.
    SPECULATION_MIN_TIME = "spark.speculation.minTaskRuntime", "100ms";
    /// Whether a task that merely has much data gets a copy only after twice that time. Unset, true since 3.4.
    SPECULATION_EFFICIENCY = "spark.speculation.efficiency.enabled", "";

    /// The application fails when one task has failed so often through its own fault.
    MAX_TASK_FAILURES = "spark.task.maxFailures", "4";
    /// It fails when a stage has missed its input so often in a row.
    MAX_STAGE_ATTEMPTS = "spark.stage.maxConsecutiveAttempts", "4";
    /// It fails when so many executors have crashed. Unset, twice their number and at least 3.
    MAX_EXECUTOR_FAILURES = "spark.executor.maxNumFailures", "";
    /// The older name of `spark.executor.maxNumFailures`.
    OLD_MAX_EXECUTOR_FAILURES = "spark.yarn.max.executor.failures", "";
    /// A silent executor is given up after this long.
    NETWORK_TIMEOUT = "spark.network.timeout", "120s";

    /// The release of Spark whose defaults apply. A log gives its own.
    VERSION = "yarnsim.spark.version", "3.5";
    /// From the start of the master's container until its process is up.
    AM_LAUNCH_MS = "yarnsim.spark.am-launch-ms", "3000";
    /// From the start of an executor's container until it takes tasks.
    EXECUTOR_LAUNCH_MS = "yarnsim.spark.executor-launch-ms", "4000";
    /// What a new executor's first tasks take longer.
    WARM_UP_MS = "yarnsim.spark.warm-up-ms", "1000";
    /// How long the driver ran in client mode before it submitted the application. Only `validate` counts it.
    CLIENT_MS = "yarnsim.spark.client-ms", "0";
    /// A pool's `weight` in Spark's `fairscheduler.xml`.
    POOL_WEIGHT = "yarnsim.spark.pool.<pool>.weight", "1";
    /// Its `minShare`, in tasks.
    POOL_MIN_SHARE = "yarnsim.spark.pool.<pool>.min-share", "0";
}
