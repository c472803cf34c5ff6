//! The keys that a MapReduce job reads: Hadoop's, then the cost model's, which Hadoop has no name for.

yarnsim_model::keys! {
    /// The queue of a job that names none.
    QUEUE = "mapreduce.job.queuename", "default";
    /// The job's priority: a number, or `VERY_LOW` (1) to `VERY_HIGH` (5).
    PRIORITY = "mapreduce.job.priority", "";
    /// The node label of all the job's containers.
    JOB_LABEL = "mapreduce.job.node-label-expression", "";
    /// The node label of the master's container.
    AM_LABEL = "mapreduce.job.am.node-label-expression", "";
    /// The node label of map containers.
    MAP_LABEL = "mapreduce.map.node-label-expression", "";
    /// The node label of reduce containers.
    REDUCE_LABEL = "mapreduce.reduce.node-label-expression", "";

    /// The master's memory in MB.
    AM_MEMORY = "yarn.app.mapreduce.am.resource.mb", "1536";
    /// The master's vcores.
    AM_VCORES = "yarn.app.mapreduce.am.resource.cpu-vcores", "1";
    /// The master's memory, in MB or with a unit. It outranks `resource.mb`, except in the uber decision.
    AM_RESOURCE_MEMORY_MB = "yarn.app.mapreduce.am.resource.memory-mb", "";
    /// Another name for `resource.memory-mb`. A job may set only one of them.
    AM_RESOURCE_MEMORY = "yarn.app.mapreduce.am.resource.memory", "";
    /// The master's vcores. It outranks `resource.cpu-vcores`, except in the uber decision.
    AM_RESOURCE_VCORES = "yarn.app.mapreduce.am.resource.vcores", "";
    /// How much the master needs of a type in `yarn.resource-types`.
    AM_RESOURCE = "yarn.app.mapreduce.am.resource.<resource>", "";
    /// The time between the master's allocate calls, in ms.
    AM_HEARTBEAT = "yarn.app.mapreduce.am.scheduler.heartbeat.interval-ms", "1000";
    /// How many masters the job may use, within the ResourceManager's limit.
    AM_MAX_ATTEMPTS = "mapreduce.am.max-attempts", "2";
    /// Whether a restarted master keeps the tasks that had succeeded.
    AM_RECOVERY = "yarn.app.mapreduce.am.job.recovery.enable", "true";
    /// True allows the job only one master, so nothing is ever recovered.
    ENCRYPTED_SPILLS = "mapreduce.job.encrypted-intermediate-data", "false";
    /// How long a client waits for the master to kill its job before it has the ResourceManager do so, in ms.
    HARD_KILL_TIMEOUT = "yarn.app.mapreduce.am.hard-kill-timeout-ms", "10000";
    /// How long the master tries to start or stop a container on a dead node, in ms, up to a day; -1 tries for ever.
    NODE_MAX_WAIT = "yarn.client.nodemanager-connect.max-wait-ms", "180000";
    /// The time between those tries, in ms.
    NODE_RETRY_INTERVAL = "yarn.client.nodemanager-connect.retry-interval-ms", "10000";
    /// How long the master waits to hear of a finished task's exit before it stops the container, in ms.
    EXIT_TIMEOUT = "mapreduce.task.exit.timeout", "60000";

    /// The HDFS block size.
    BLOCK_SIZE = "dfs.blocksize", "134217728";
    /// How many replicas each block of input and output has.
    REPLICATION = "dfs.replication", "3";
    /// The smallest split, in bytes.
    MIN_SPLIT = "mapreduce.input.fileinputformat.split.minsize", "0";
    /// The largest split, in bytes.
    MAX_SPLIT = "mapreduce.input.fileinputformat.split.maxsize", "9223372036854775807";
    /// False cuts splits as the old `mapred` API does, aiming at `mapreduce.job.maps` of them.
    NEW_API = "mapred.mapper.new-api", "true";
    /// The old API's hint. If set, also the maps of a job without input.
    MAPS = "mapreduce.job.maps", "2";
    /// The reduces of a job that does not say. Overriding it divides a recorded job's reduces afresh.
    REDUCES = "mapreduce.job.reduces", "1";
    /// A job with more maps is refused; -1 allows any number.
    MAX_MAPS = "mapreduce.job.max.map", "-1";
    /// How many of a split's hosts are kept.
    MAX_SPLIT_HOSTS = "mapreduce.job.max.split.locations", "15";

    /// A map's memory in MB; -1 derives it from `-Xmx`, or else takes 1024.
    MAP_MEMORY = "mapreduce.map.memory.mb", "-1";
    /// A reduce's memory in MB; -1 derives it from `-Xmx`, or else takes 1024.
    REDUCE_MEMORY = "mapreduce.reduce.memory.mb", "-1";
    /// A map's vcores.
    MAP_VCORES = "mapreduce.map.cpu.vcores", "1";
    /// A reduce's vcores.
    REDUCE_VCORES = "mapreduce.reduce.cpu.vcores", "1";
    /// Outranks the older keys. The kind is `map` or `reduce`; the resource is `memory-mb`, `memory`, `vcores` or one
    /// in `yarn.resource-types`.
    TASK_RESOURCE = "mapreduce.<kind>.resource.<resource>", "";
    /// Java options of both kinds of task; only `-Xmx` is read.
    JAVA_OPTS = "mapred.child.java.opts", "";
    /// Java options of maps.
    MAP_JAVA_OPTS = "mapreduce.map.java.opts", "";
    /// Java options of reduces.
    REDUCE_JAVA_OPTS = "mapreduce.reduce.java.opts", "";
    /// A task's heap as a fraction of its container, used to derive either from the other.
    HEAP_RATIO = "mapreduce.job.heap.memory-mb.ratio", "0.8";

    /// Whether small jobs may run inside their master's container.
    UBER = "mapreduce.job.ubertask.enable", "false";
    /// The most maps of an uber job.
    UBER_MAX_MAPS = "mapreduce.job.ubertask.maxmaps", "9";
    /// The most reduces of an uber job.
    UBER_MAX_REDUCES = "mapreduce.job.ubertask.maxreduces", "1";
    /// The most input of an uber job, in bytes; unset, one block.
    UBER_MAX_BYTES = "mapreduce.job.ubertask.maxbytes", "";
    /// The new API's `ChainMapper` here rules out uber.
    MAP_CLASS = "mapreduce.job.map.class", "";
    /// The new API's `ChainReducer` here rules out uber.
    REDUCE_CLASS = "mapreduce.job.reduce.class", "";

    /// The fraction of maps that must be complete before reduces are asked for.
    SLOWSTART = "mapreduce.job.reduce.slowstart.completedmaps", "0.05";
    /// The largest share of the job's room that reduces get while maps wait.
    RAMP_UP_LIMIT = "yarn.app.mapreduce.am.job.reduce.rampup.limit", "0.5";
    /// The share of the job's room that one round of reducer preemption may clear.
    PREEMPTION_LIMIT = "yarn.app.mapreduce.am.job.reduce.preemption.limit", "0.5";
    /// Seconds that a map waits without headroom before reduces are killed for it.
    PREEMPT_DELAY = "mapreduce.job.reducer.preempt.delay.sec", "0";
    /// Seconds that a map waits, whatever the headroom, before reduces are killed for it; negative never does.
    UNCONDITIONAL_PREEMPT_DELAY = "mapreduce.job.reducer.unconditional-preempt.delay.sec", "300";
    /// The most maps that run at once; 0 sets no limit.
    RUNNING_MAP_LIMIT = "mapreduce.job.running.map.limit", "0";
    /// The most reduces that run at once; 0 sets no limit.
    RUNNING_REDUCE_LIMIT = "mapreduce.job.running.reduce.limit", "0";
    /// Whether maps that are running again are killed once every reduce is done.
    FINISH_WITH_REDUCES = "mapreduce.job.finish-when-all-reducers-done", "true";

    /// A map fails when this many of its attempts have.
    MAP_MAX_ATTEMPTS = "mapreduce.map.maxattempts", "4";
    /// A reduce fails when this many of its attempts have.
    REDUCE_MAX_ATTEMPTS = "mapreduce.reduce.maxattempts", "4";
    /// The percentage of maps that may fail without failing the job.
    MAP_FAILURE_PERCENT = "mapreduce.map.failures.maxpercent", "0";
    /// The percentage of reduces that may fail without failing the job.
    REDUCE_FAILURE_PERCENT = "mapreduce.reduce.failures.maxpercent", "0";
    /// An attempt fails after this many ms without a report; 0 never does.
    TASK_TIMEOUT = "mapreduce.task.timeout", "600000";
    /// An attempt fails after this many ms without a first report; 0 never does.
    STUCK_TIMEOUT = "mapreduce.task.stuck.timeout-ms", "600000";
    /// The time between checks for timeouts, in ms.
    TIMEOUT_CHECK = "mapreduce.task.timeout.check-interval-ms", "30000";
    /// The time between an attempt's progress reports, in ms; unset, 1% of `mapreduce.task.timeout`.
    REPORT_INTERVAL = "mapreduce.task.progress-report.interval", "";
    /// Whether a job avoids hosts on which its attempts fail.
    BLACKLISTING = "yarn.app.mapreduce.am.job.node-blacklisting.enable", "true";
    /// A host is blacklisted when this many attempts have failed on it.
    FAILURES_PER_HOST = "mapreduce.job.maxtaskfailures.per.tracker", "3";
    /// The blacklist is ignored while it holds this percentage of the cluster; -1 never ignores it.
    BLACKLIST_THRESHOLD = "yarn.app.mapreduce.am.job.node-blacklisting.ignore-threshold-node-percent", "33";

    /// How many map outputs a reduce copies at once.
    PARALLEL_COPIES = "mapreduce.reduce.shuffle.parallelcopies", "5";
    /// How long a reduce tries to reach a host before a fetch fails, in ms.
    CONNECT_TIMEOUT = "mapreduce.reduce.shuffle.connect.timeout", "180000";
    /// The longest pause before a failed fetch is tried again, in ms.
    MAX_FETCH_DELAY = "mapreduce.reduce.shuffle.retry-delay.max.ms", "60000";
    /// A finished map fails only after this many notices of failed fetches.
    FETCH_NOTICES = "mapreduce.reduce.shuffle.max-fetch-failures-notifications", "3";
    /// And only when the notices number this fraction of the reduces that are shuffling.
    FETCH_FRACTION = "mapreduce.reduce.shuffle.max-fetch-failures-fraction", "0.5";
    /// A map's sort buffer in MB.
    SORT_MB = "mapreduce.task.io.sort.mb", "100";
    /// How full the sort buffer gets before it spills.
    SPILL_PERCENT = "mapreduce.map.sort.spill.percent", "0.80";
    /// How many files one merge reads.
    SORT_FACTOR = "mapreduce.task.io.sort.factor", "10";
    /// The share of a reduce's heap that holds copied outputs.
    SHUFFLE_BUFFER_PERCENT = "mapreduce.reduce.shuffle.input.buffer.percent", "0.70";
    /// How full that buffer gets before it is merged to disk.
    SHUFFLE_MERGE_PERCENT = "mapreduce.reduce.shuffle.merge.percent", "0.66";

    /// Whether slow maps get a second attempt.
    MAP_SPECULATIVE = "mapreduce.map.speculative", "true";
    /// Whether slow reduces get a second attempt.
    REDUCE_SPECULATIVE = "mapreduce.reduce.speculative", "true";
    /// The pause after a scan that added a copy, in ms.
    RETRY_AFTER_SPECULATE = "mapreduce.job.speculative.retry-after-speculate", "15000";
    /// The pause after a scan that added none, in ms.
    RETRY_AFTER_NO_SPECULATE = "mapreduce.job.speculative.retry-after-no-speculate", "1000";
    /// This many tasks of a kind may always be speculated at once.
    SPECULATIVE_MINIMUM = "mapreduce.job.speculative.minimum-allowed-tasks", "10";
    /// Or this fraction of all its tasks, if that is more.
    SPECULATIVE_CAP_TOTAL = "mapreduce.job.speculative.speculative-cap-total-tasks", "0.01";
    /// Or this fraction of its running tasks, if that is more.
    SPECULATIVE_CAP_RUNNING = "mapreduce.job.speculative.speculative-cap-running-tasks", "0.1";

    /// From the start of the master's container until its process is up, in ms.
    AM_LAUNCH_MS = "yarnsim.am.launch-ms", "2300";
    /// From then until the master registers, in ms.
    AM_INIT_MS = "yarnsim.am.init-ms", "3000";
    /// From then until tasks are scheduled, in ms.
    JOB_SETUP_MS = "yarnsim.job.setup-ms", "250";
    /// From the end of the last task to the end of the job, in ms.
    JOB_COMMIT_MS = "yarnsim.job.commit-ms", "40";
    /// From a task's launch until it starts work, in ms. An uber subtask is spared it.
    TASK_STARTUP_MS = "yarnsim.task.startup-ms", "2000";
    /// From the end of a task until its container exits, in ms.
    TASK_EXIT_MS = "yarnsim.task.exit-ms", "350";

    /// Bytes shuffled per byte of input, for a job that does not say.
    SHUFFLE_RATIO = "yarnsim.job.shuffle-ratio", "1";
    /// Bytes of output per byte of input, for a job that does not say.
    OUTPUT_RATIO = "yarnsim.job.output-ratio", "1";
    /// Bytes that maps emit per byte shuffled: above 1 with a combiner or compression.
    MAP_OUTPUT_RATIO = "yarnsim.map.output-ratio", "1";
    /// The Zipf exponent of the reduces' shares of the data; 0 shares it evenly.
    REDUCE_SKEW = "yarnsim.reduce.skew", "0";
    /// The deviation of modelled task times, as a fraction of their mean.
    TIME_SPREAD = "yarnsim.task.time-spread", "0";
    /// A map's computing time per MiB of input, in ms.
    MAP_RATE = "yarnsim.map.ms-per-mib", "68";
    /// A reduce's computing time per MiB shuffled, in ms.
    REDUCE_RATE = "yarnsim.reduce.ms-per-mib", "108";
    /// The time to read or write a MiB on the task's own node, in ms.
    DISK_RATE = "yarnsim.disk.ms-per-mib", "10";
    /// The time to read a MiB from another node of the rack, in ms.
    RACK_RATE = "yarnsim.network.rack-local.ms-per-mib", "15";
    /// The time to move a MiB between racks, in ms: remote input, the shuffle and replicated output.
    OFF_SWITCH_RATE = "yarnsim.network.off-switch.ms-per-mib", "30";
    /// The time that one fetcher spends on each map output, whatever its size, in ms.
    FETCH_MS = "yarnsim.shuffle.fetch-ms", "5";

    /// The CPU time of a task that does no work, in ms.
    BASE_CPU_MS = "yarnsim.counters.base-cpu-ms", "500";
    /// CPU time per ms of work.
    CPU_SHARE = "yarnsim.counters.cpu-share", "0.8";
    /// Garbage collection time per ms of CPU time.
    GC_SHARE = "yarnsim.counters.gc-share", "0.05";
    /// Physical memory in use, as a fraction of the memory asked for.
    PHYSICAL_SHARE = "yarnsim.counters.physical-memory-share", "0.4";
    /// Virtual memory, as a multiple of the memory asked for.
    VIRTUAL_SHARE = "yarnsim.counters.virtual-memory-share", "2";
    /// Committed heap, as a fraction of the memory asked for.
    HEAP_SHARE = "yarnsim.counters.heap-share", "0.35";
    /// The size of the job's configuration, which every task writes to local disk.
    CONF_BYTES = "yarnsim.counters.conf-bytes", "297000";
    /// The size of a split's descriptor, which its map reads from HDFS.
    SPLIT_BYTES = "yarnsim.counters.split-bytes", "120";
}
