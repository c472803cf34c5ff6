//! The simulator's own settings for the cluster as a whole, and the list of everybody's.

yarnsim_model::keys! {
    /// Users' groups, primary first, as in `ana=etl,staff;bo=staff`. A user who is not listed is in one group of the
    /// same name.
    USER_GROUPS = "hadoop.user.group.static.mapping.overrides", "dr.who=;";
    /// The mean time that a node runs before it crashes at random; 0 means never.
    NODE_UPTIME = "yarnsim.node.mean-uptime-ms", "0";
    /// How long after a random crash the node joins again.
    NODE_REPAIR = "yarnsim.node.repair-ms", "1800000";
    /// How long a `drain` without a timeout of its own waits; -1 means for ever.
    DRAIN_TIMEOUT = "yarn.resourcemanager.nodemanager-graceful-decommission-timeout-secs", "3600";
    /// The most tasks that a replay's running jobs may have between them, each of which takes memory.
    MAX_OPEN_TASKS = "yarnsim.max-open-tasks", "10000000";
    /// How long a stall must last, beyond YARN's own timeouts, before a replay ends it.
    STALL_PATIENCE = "yarnsim.stall.patience-ms", "3600000";
}

/// Every key that the simulation reads.
pub fn modelled_keys() -> Vec<yarnsim_model::Key> {
    let of_cluster = [yarnsim_yarn::keys::ALL, yarnsim_yarn::capacity::keys::ALL, yarnsim_yarn::fair::keys::ALL];
    let of_frameworks = yarnsim_model::Framework::all().into_iter().map(|framework| framework.keys);
    of_cluster
        .into_iter()
        .chain(of_frameworks)
        .chain([yarnsim_model::hadoop_version::ALL, yarnsim_model::resource_types::ALL])
        .chain([yarnsim_model::failure_rates::ALL, yarnsim_model::hardware::ALL, yarnsim_model::scaling::ALL, ALL])
        .flatten()
        .copied()
        .collect()
}
