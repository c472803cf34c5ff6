//! The Capacity scheduler's settings. `<queue>` is a full path such as `root.eng.dev`.

/// What each of these keys starts with, but for those of preemption.
pub const PREFIX: &str = "yarn.scheduler.capacity.";

yarnsim_model::keys! {
    /// `DefaultResourceCalculator` counts only memory; `DominantResourceCalculator` counts every resource.
    CALCULATOR = "yarn.scheduler.capacity.resource-calculator", "DefaultResourceCalculator";
    /// The most applications in the cluster, running or waiting. Queues share it by capacity.
    APPLICATIONS = "yarn.scheduler.capacity.maximum-applications", "10000";
    /// The most applications in each queue that sets no limit of its own.
    APPLICATIONS_PER_QUEUE = "yarn.scheduler.capacity.global-queue-max-application", "-1";
    /// The fraction of a queue that application masters may hold.
    MASTER_SHARE = "yarn.scheduler.capacity.maximum-am-resource-percent", "0.1";
    /// The default of each queue's `minimum-user-limit-percent`.
    USER_PERCENT = "yarn.scheduler.capacity.minimum-user-limit-percent", "100";
    /// The default of each queue's `user-limit-factor`.
    USER_FACTOR = "yarn.scheduler.capacity.user-limit-factor", "1";
    /// The default of each queue's `max-parallel-apps`.
    PARALLEL = "yarn.scheduler.capacity.max-parallel-apps", "2147483647";
    /// How many applications each user may run at once.
    PARALLEL_PER_USER = "yarn.scheduler.capacity.user.max-parallel-apps", "2147483647";
    /// How many applications this user may run at once.
    USER_PARALLEL = "yarn.scheduler.capacity.user.<user>.max-parallel-apps", "";
    /// The highest priority that an application can have.
    MAX_PRIORITY = "yarn.cluster.max-application-priority", "0";
    /// Whether queue ACLs are checked at submission.
    ACLS = "yarn.acl.enable", "false";

    /// How many offers an ask passes up before it takes a node in the right rack.
    NODE_DELAY = "yarn.scheduler.capacity.node-locality-delay", "40";
    /// How many more before it takes any node; -1 derives that from the number of places it names.
    RACK_DELAY = "yarn.scheduler.capacity.rack-locality-additional-delay", "-1";
    /// Whether a rack-local grant starts the wait for locality again.
    RACK_RESET = "yarn.scheduler.capacity.rack-locality-full-reset", "true";
    /// Whether a heartbeat can bring more than one container.
    MULTIPLE_GRANTS = "yarn.scheduler.capacity.per-node-heartbeat.multiple-assignments-enabled", "true";
    /// The most containers per heartbeat; -1 for no limit.
    GRANTS = "yarn.scheduler.capacity.per-node-heartbeat.maximum-container-assignments", "100";
    /// The most containers without locality per heartbeat.
    OFF_SWITCH_GRANTS = "yarn.scheduler.capacity.per-node-heartbeat.maximum-offswitch-assignments", "1";
    /// Whether an application may trade a reservation for room on another node.
    KEEP_LOOKING = "yarn.scheduler.capacity.reservations-continue-look-all-nodes", "true";
    /// Whether nodes are offered in periodic passes instead of at their heartbeats. From Hadoop 3.5 the default is true.
    ASYNC_SCHEDULING = "yarn.scheduler.capacity.schedule-asynchronously.enable", "false";
    /// The time between those passes.
    ASYNC_SCHEDULING_INTERVAL = "yarn.scheduler.capacity.schedule-asynchronously.scheduling-interval-ms", "5";
    /// Whether each request is offered all the nodes of a partition, and not only the one that has sent a heartbeat.
    MULTI_NODE = "yarn.scheduler.capacity.multi-node-placement-enabled", "false";
    /// The names of the policies that sort those nodes.
    SORTING_POLICIES = "yarn.scheduler.capacity.multi-node-sorting.policy.names", "";
    /// The policy that queues use. Without one, Hadoop only ever offers one node of each partition.
    SORTING_POLICY = "yarn.scheduler.capacity.multi-node-sorting.policy", "";
    /// The policy of this leaf.
    QUEUE_SORTING_POLICY = "yarn.scheduler.capacity.<queue>.multi-node-sorting.policy", "";
    /// A policy's class. `ResourceUsageMultiNodeLookupPolicy`, the only one in Hadoop, puts the least used first.
    SORTING_CLASS = "yarn.scheduler.capacity.multi-node-sorting.policy.<name>.class", "";
    /// The time between its sorts; 0 sorts for every container.
    SORTING_INTERVAL = "yarn.scheduler.capacity.multi-node-sorting.policy.<name>.sorting-interval.ms", "1000";
    /// Whether multi-node placement passes over the nodes that are reserved.
    SKIP_RESERVED_NODES = "yarn.scheduler.capacity.skip-allocate-on-nodes-with-reserved-containers", "false";
    /// Whether a master without a label may run on a node whose label is not exclusive.
    MASTERS_BORROW = "yarn.resourcemanager.node-labels.am.allow-non-exclusive-allocation", "false";

    /// If false, siblings may mix kinds of capacity, and one capacity too, as in `[memory=50%,vcores=2w]`.
    LEGACY_MODE = "yarn.scheduler.capacity.legacy-queue-mode.enabled", "true";
    /// The queue's children, separated by commas. Without it the root has one, `default`.
    CHILDREN = "yarn.scheduler.capacity.<queue>.queues", "";
    /// The queue's guarantee: a percentage of its parent's, a weight such as `3w`, or `[memory=10240,vcores=12]`.
    CAPACITY = "yarn.scheduler.capacity.<queue>.capacity", "0";
    /// The most that the queue may hold: a percentage of its parent's maximum, or an absolute amount.
    MAXIMUM = "yarn.scheduler.capacity.<queue>.maximum-capacity", "100";
    /// Whether the capacities of the queue's children may add up to 0.
    ZERO_SUM = "yarn.scheduler.capacity.<queue>.allow-zero-capacity-sum", "false";
    /// `RUNNING`, or `STOPPED` to reject applications. Inherited.
    STATE = "yarn.scheduler.capacity.<queue>.state", "RUNNING";
    /// For a leaf `fifo` or `fair`; for a parent `utilization` or `priority-utilization`, which is inherited.
    ORDERING = "yarn.scheduler.capacity.<queue>.ordering-policy", "";
    /// Whether `fair` ordering favours applications with much demand.
    SIZE_WEIGHT = "yarn.scheduler.capacity.<queue>.ordering-policy.fair.enable-size-based-weight", "false";
    /// The queue's rank among its siblings under `priority-utilization`; higher goes first.
    PRIORITY = "yarn.scheduler.capacity.<queue>.priority", "0";
    /// The priority of applications that name none.
    DEFAULT_PRIORITY = "yarn.scheduler.capacity.<queue>.default-application-priority", "0";
    /// The part of the queue that a user may have however many others compete.
    QUEUE_USER_PERCENT = "yarn.scheduler.capacity.<queue>.minimum-user-limit-percent", "";
    /// The most that a user may have, in multiples of the queue's guarantee; -1 for no limit.
    QUEUE_USER_FACTOR = "yarn.scheduler.capacity.<queue>.user-limit-factor", "";
    /// Multiplies this user's limit. Inherited.
    USER_WEIGHT = "yarn.scheduler.capacity.<queue>.user-settings.<user>.weight", "1";
    /// The fraction of this queue that application masters may hold.
    QUEUE_MASTER_SHARE = "yarn.scheduler.capacity.<queue>.maximum-am-resource-percent", "";
    /// The most applications in this queue, running or waiting.
    QUEUE_APPLICATIONS = "yarn.scheduler.capacity.<queue>.maximum-applications", "-1";
    /// How many applications may run at once in this queue and those under it.
    QUEUE_PARALLEL = "yarn.scheduler.capacity.<queue>.max-parallel-apps", "";
    /// The most seconds from an application's submission until it is killed; 0 for no limit. Inherited.
    LIFETIME = "yarn.scheduler.capacity.<queue>.maximum-application-lifetime", "-1";
    /// A shorter time that applies in its place. Inherited.
    DEFAULT_LIFETIME = "yarn.scheduler.capacity.<queue>.default-application-lifetime", "-1";
    /// The largest container, as in `memory=8G,vcores=4`. Inherited.
    ALLOCATION = "yarn.scheduler.capacity.<queue>.maximum-allocation", "";
    /// The memory of the largest container. Inherited.
    ALLOCATION_MB = "yarn.scheduler.capacity.<queue>.maximum-allocation-mb", "-1";
    /// The vcores of the largest container. Inherited.
    ALLOCATION_VCORES = "yarn.scheduler.capacity.<queue>.maximum-allocation-vcores", "-1";
    /// Who may submit to this queue and those under it. By default everybody may at the root.
    SUBMITTERS = "yarn.scheduler.capacity.<queue>.acl_submit_applications", "";
    /// Who administers this queue and those under it, and so may submit. By default everybody does at the root.
    ADMINISTRATORS = "yarn.scheduler.capacity.<queue>.acl_administer_queue", "";

    /// The node labels that the queue may use, or `*`. Inherited.
    LABELS = "yarn.scheduler.capacity.<queue>.accessible-node-labels", "";
    /// The label of asks that name none. Inherited.
    DEFAULT_LABEL = "yarn.scheduler.capacity.<queue>.default-node-label-expression", "";
    /// The queue's guarantee on the nodes with this label.
    LABEL_CAPACITY = "yarn.scheduler.capacity.<queue>.accessible-node-labels.<label>.capacity", "0";
    /// The queue's maximum on the nodes with this label.
    LABEL_MAXIMUM = "yarn.scheduler.capacity.<queue>.accessible-node-labels.<label>.maximum-capacity", "100";
    /// The masters' fraction of the queue on the nodes with this label.
    LABEL_MASTER_SHARE =
        "yarn.scheduler.capacity.<queue>.accessible-node-labels.<label>.maximum-am-resource-percent", "";

    /// Rules such as `u:ann:etl`, `g:ops:root.ops` or `u:%user:users.%user`, separated by commas.
    MAPPINGS = "yarn.scheduler.capacity.queue-mappings", "";
    /// Rules of the form `name:queue` that match an application's name.
    NAME_MAPPINGS = "yarn.scheduler.queue-placement-rules.app-name", "";
    /// Whether the rules also apply to applications that name a queue other than `default`.
    MAPPINGS_OVERRIDE = "yarn.scheduler.capacity.queue-mappings-override.enable", "false";
    /// `legacy` reads the two lists of rules; `json` reads `mapping-rule-json`.
    MAPPING_FORMAT = "yarn.scheduler.capacity.mapping-rule-format", "legacy";
    /// The rules, as a JSON object with a `rules` array.
    MAPPING_JSON = "yarn.scheduler.capacity.mapping-rule-json", "";

    /// Whether mapping rules can create leaves under this queue from its `leaf-queue-template`.
    MANAGED = "yarn.scheduler.capacity.<queue>.auto-create-child-queue.enabled", "false";
    /// The most children that it may have then.
    MANAGED_CHILDREN = "yarn.scheduler.capacity.<queue>.auto-create-child-queue.max-queues", "1000";
    /// Whether a leaf that would exceed the parent's guarantee is refused, instead of being guaranteed nothing.
    MANAGED_STRICTLY =
        "yarn.scheduler.capacity.<queue>.auto-create-child-queue.fail-on-exceeding-parent-capacity", "false";
    /// Any queue setting, for the leaves created under `auto-create-child-queue`.
    MANAGED_TEMPLATE = "yarn.scheduler.capacity.<queue>.leaf-queue-template.<setting>", "";
    /// Whether weighted queues are created under this one as applications need them.
    FLEXIBLE = "yarn.scheduler.capacity.<queue>.auto-queue-creation-v2.enabled", "false";
    /// The most children that it may have then.
    FLEXIBLE_CHILDREN = "yarn.scheduler.capacity.<queue>.auto-queue-creation-v2.max-queues", "1000";
    /// How many levels can be created under a configured queue.
    FLEXIBLE_DEPTH = "yarn.scheduler.capacity.auto-queue-creation-v2.maximum-queue-depth", "2";
    /// How many levels can be created under this queue.
    QUEUE_FLEXIBLE_DEPTH = "yarn.scheduler.capacity.<queue>.auto-queue-creation-v2.maximum-queue-depth", "";
    /// Any queue setting, for the queues created under this one. The path may end in `*` parts.
    TEMPLATE = "yarn.scheduler.capacity.<queue>.auto-queue-creation-v2.template.<setting>", "";
    /// The same for leaves only.
    LEAF_TEMPLATE = "yarn.scheduler.capacity.<queue>.auto-queue-creation-v2.leaf-template.<setting>", "";
    /// The same for parents only.
    PARENT_TEMPLATE = "yarn.scheduler.capacity.<queue>.auto-queue-creation-v2.parent-template.<setting>", "";

    /// Switches on Capacity's preemption.
    MONITORS = "yarn.resourcemanager.scheduler.monitor.enable", "false";
    /// The monitors to run. Only `ProportionalCapacityPreemptionPolicy` is modelled.
    MONITOR_POLICIES = "yarn.resourcemanager.scheduler.monitor.policies", "ProportionalCapacityPreemptionPolicy";
    /// Whether the queue's containers are safe from preemption. Inherited.
    NO_PREEMPTION = "yarn.scheduler.capacity.<queue>.disable_preemption", "false";
    /// Whether a container whose time is up runs on until a queue below its guarantee takes its room.
    LAZY_PREEMPTION = "yarn.scheduler.capacity.lazy-preemption-enabled", "false";
    /// The time between rounds of preemption.
    PREEMPTION_INTERVAL = "yarn.resourcemanager.monitor.capacity.preemption.monitoring_interval", "3000";
    /// The time from choosing a container to killing it.
    KILL_WAIT = "yarn.resourcemanager.monitor.capacity.preemption.max_wait_before_kill", "15000";
    /// The fraction of the cluster that one round may choose.
    ROUND_LIMIT = "yarn.resourcemanager.monitor.capacity.preemption.total_preemption_per_round", "0.1";
    /// The fraction by which a queue may exceed its guarantee and lose nothing.
    DEAD_ZONE = "yarn.resourcemanager.monitor.capacity.preemption.max_ignored_over_capacity", "0.1";
    /// The fraction of a queue's excess that one round takes.
    EXCESS_TAKEN = "yarn.resourcemanager.monitor.capacity.preemption.natural_termination_factor", "0.2";
    /// Whether rounds only look.
    OBSERVE_ONLY = "yarn.resourcemanager.monitor.capacity.preemption.observe_only", "false";
    /// Whether a queue loses containers only while it is over in every resource.
    CONSERVATIVE = "yarn.resourcemanager.monitor.capacity.preemption.conservative-drf", "false";
    /// Whether demand that holds reservations counts too, and the whole excess is taken at once.
    COUNT_RESERVED =
        "yarn.resourcemanager.monitor.capacity.preemption.additional_res_balance_based_on_reserved_containers", "false";
    /// Whether preemption also evens out what queues hold beyond their guarantees.
    BALANCE =
        "yarn.resourcemanager.monitor.capacity.preemption.preemption-to-balance-queue-after-satisfied.enabled", "false";
    /// The time from choosing a container for that to killing it.
    BALANCE_KILL_WAIT = concat!(
        "yarn.resourcemanager.monitor.capacity.preemption.",
        "preemption-to-balance-queue-after-satisfied.max-wait-before-kill"
    ), "300000";

    /// Whether containers are chosen so as to make room for a reservation on its node.
    FOR_RESERVATIONS = "yarn.resourcemanager.monitor.capacity.preemption.select_based_on_reserved_containers", "false";
    /// Whether a queue below its guarantee may clear a node that it has reserved of queues with a lower priority.
    FOR_PRIORITY =
        "yarn.scheduler.capacity.ordering-policy.priority-utilization.underutilized-preemption.enabled", "false";
    /// How long that reservation must have waited.
    FOR_PRIORITY_DELAY = concat!(
        "yarn.scheduler.capacity.ordering-policy.priority-utilization.",
        "underutilized-preemption.reserved-container-delay-ms"
    ), "60000";
    /// Whether applications preempt others in their own queue, for their priority or their user's limit.
    INTRA_QUEUE = "yarn.resourcemanager.monitor.capacity.preemption.intra-queue-preemption.enabled", "false";
    /// Whether this queue is spared that. Inherited.
    NO_INTRA_QUEUE = "yarn.scheduler.capacity.<queue>.intra-queue-preemption.disable_preemption", "false";
    /// The part of its guarantee that a queue must use before that begins.
    INTRA_QUEUE_THRESHOLD =
        "yarn.resourcemanager.monitor.capacity.preemption.intra-queue-preemption.minimum-threshold", "0.5";
    /// The part of its guarantee that one round may take for that.
    INTRA_QUEUE_LIMIT =
        "yarn.resourcemanager.monitor.capacity.preemption.intra-queue-preemption.max-allowable-limit", "0.2";
    /// `userlimit_first` takes no user below their limit; `priority_first` does, for a higher priority.
    INTRA_QUEUE_ORDER = concat!(
        "yarn.resourcemanager.monitor.capacity.preemption.",
        "intra-queue-preemption.preemption-order-policy"
    ), "userlimit_first";
    /// Whether an application loses containers within its queue only while it is over in every resource.
    INTRA_QUEUE_CONSERVATIVE =
        "yarn.resourcemanager.monitor.capacity.preemption.intra-queue-preemption.conservative-drf", "true";
}

/// Settings that are not modelled, and are read only to refuse the values that Hadoop refuses.
pub(super) mod unmodelled {
    use yarnsim_model::Key;

    const fn key(name: &'static str, default: &'static str) -> Key {
        Key { name, default, meaning: "" }
    }

    pub const RESERVABLE: Key = key("yarn.scheduler.capacity.<queue>.reservable", "false");
}
