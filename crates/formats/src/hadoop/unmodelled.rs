//! Hadoop's scheduling keys that yarnsim does not read, and whether that matters.

/// Keys that change what Hadoop's scheduler or a MapReduce master does, each with the values that turn it off.
/// Angle brackets stand for any text. A key that is modelled never reaches this table.
pub(super) const AFFECTS_SCHEDULING: &[(&str, &[&str])] = &[
    ("yarn.authorization-provider", &["org.apache.hadoop.yarn.security.ConfiguredYarnAuthorizer"]),
    ("yarn.federation.enabled", &["false"]),
    ("yarn.node-labels.configuration-type", &["centralized"]),
    ("yarn.node-labels.exclusive-enforced-partitions", &[]),
    ("yarn.nodemanager.amrmproxy.enabled", &["false"]),
    ("yarn.nodemanager.distributed-scheduling.enabled", &["false"]),
    ("yarn.nodemanager.node-labels.provider", &[]),
    ("yarn.nodemanager.opportunistic-containers-max-queue-length", &["0"]),
    ("yarn.nodemanager.resource-plugins", &[]),
    ("yarn.nodemanager.resource.detect-hardware-capabilities", &["false"]),
    ("yarn.resourcemanager.application-master-service.processors", &[]),
    ("yarn.resourcemanager.application-tag-based-placement.enable", &["false"]),
    ("yarn.resourcemanager.node-labels.provider", &[]),
    ("yarn.resourcemanager.nodemanagers.heartbeat-interval-scaling-enable", &["false"]),
    ("yarn.resourcemanager.nodes.include-path", &[]),
    ("yarn.resourcemanager.opportunistic-container-allocation.enabled", &["false"]),
    ("yarn.resourcemanager.placement-constraints.handler", &["disabled"]),
    ("yarn.resourcemanager.reservation-system.enable", &["false"]),
    ("yarn.resourcemanager.resource-profiles.enabled", &["false"]),
    ("yarn.resourcemanager.submission-preprocessor.enabled", &["false"]),
    ("yarn.scheduler.app-placement-allocator.class", &[]),
    ("yarn.scheduler.capacity.<queue>.acl_application_max_priority", &["*"]),
    ("yarn.scheduler.capacity.<queue>.reservable", &["false"]),
    (
        "yarn.scheduler.capacity.ordering-policy.priority-utilization.underutilized-preemption.allow-move-reservation",
        &["false"],
    ),
    ("yarn.scheduler.capacity.workflow-priority-mappings", &[]),
    ("yarn.scheduler.configuration.store.class", &["file"]),
    ("yarn.scheduler.fair.continuous-scheduling-enabled", &["false"]),
    ("yarn.scheduler.include-port-in-node-name", &["false"]),
    ("yarn.scheduler.queue-placement-rules", &["user-group"]),
    ("yarn.app.mapreduce.am.containerlauncher.thread-count-limit", &["500"]),
    ("yarn.app.mapreduce.am.job.speculator.class", &["org.apache.hadoop.mapreduce.v2.app.speculate.DefaultSpeculator"]),
    ("yarn.app.mapreduce.am.job.task.estimator.class", &[LEGACY_ESTIMATOR]),
    ("yarn.app.mapreduce.am.preemption.policy", &[]),
    ("mapreduce.job.am.strict-locality", &[]),
    ("mapreduce.job.num-opportunistic-maps-percent", &["0"]),
    ("mapreduce.job.reservation.id", &[]),
    ("mapreduce.task.ping-for-liveliness-check.enabled", &["false"]),
];

/// Vendors add keys of their own to YARN. One with such a word in its name is likely to decide where containers go.
pub(super) const PLACEMENT_WORDS: [&str; 3] = ["label", "placement", "preempt"];

const LEGACY_ESTIMATOR: &str = "org.apache.hadoop.mapreduce.v2.app.speculate.LegacyTaskRuntimeEstimator";

/// Keys among the schedulers' that have no bearing on a run, or only tune a feature in [`AFFECTS_SCHEDULING`].
pub(super) const IRRELEVANT: &[&str] = &[
    "yarn.node-labels.fs-store.<key>",
    "yarn.nodemanager.node-labels.<key>",
    "yarn.nodemanager.opportunistic-containers-use-pause-for-preemption",
    "yarn.resourcemanager.application-tag-based-placement.<key>",
    "yarn.resourcemanager.node-labels.provider.<key>",
    "yarn.resourcemanager.nodes.exclude-path",
    "yarn.resourcemanager.placement-constraints.<key>",
    "yarn.scheduler.capacity.<queue>.acl_<right>",
    "yarn.scheduler.capacity.<queue>.average-capacity",
    "yarn.scheduler.capacity.<queue>.instantaneous-max-capacity",
    "yarn.scheduler.capacity.<queue>.reservation-<key>",
    "yarn.scheduler.capacity.<queue>.show-reservations-as-queues",
    "yarn.scheduler.capacity.application.fail-fast",
    "yarn.scheduler.capacity.queue.auto.refresh.monitoring-interval",
    "yarn.scheduler.capacity.schedule-asynchronously.maximum-<key>",
    "yarn.scheduler.capacity.user-metrics.enable",
    "yarn.scheduler.capacity.workflow-priority-mappings-override.enable",
    "yarn.scheduler.configuration.<key>",
    "yarn.scheduler.fair.continuous-scheduling-sleep-ms",
    "yarn.scheduler.fair.event-log-enabled",
    "yarn.scheduler.fair.eventlog.dir",
    "yarn.scheduler.fair.locality-delay-<level>-ms",
    "yarn.scheduler.fair.migration.mode",
    "yarn.scheduler.fair.no-terminal-rule.check",
    "yarn.scheduler.fair.preemptionInterval",
    "yarn.scheduler.skip.node.multiplier",
];
