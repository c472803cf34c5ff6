//! The cluster as a whole: Hadoop's `ClusterInfo` and `ClusterMetricsInfo`.

use axum::response::Response;
use yarnsim_model::Partition;
use yarnsim_yarn::facts;
use yarnsim_yarn::ledger::QueueId;

use super::{HADOOP_VERSION, json, queues};
use crate::api::job_report::State as JobState;
use crate::api::node_report::State as NodeState;
use crate::rm::Rm;

const BUILD: &str = concat!("yarnsim ", env!("CARGO_PKG_VERSION"));

pub fn info(rm: &Rm) -> Response {
    let stamp = rm.lock().stamp.0;
    json::answer(facts! { "clusterInfo": facts! {
        "id": stamp,
        "startedOn": stamp,
        "state": "STARTED",
        "haState": "ACTIVE",
        "rmStateStoreName": "org.apache.hadoop.yarn.server.resourcemanager.recovery.NullRMStateStore",
        "resourceManagerVersion": HADOOP_VERSION,
        "resourceManagerBuildVersion": BUILD,
        "resourceManagerVersionBuiltOn": "",
        "hadoopVersion": HADOOP_VERSION,
        "hadoopBuildVersion": BUILD,
        "hadoopVersionBuiltOn": "",
        "haZooKeeperConnectionState": "A simulated cluster has one ResourceManager.",
    } })
}

pub fn metrics(rm: &Rm) -> Response {
    let state = rm.lock();
    let (ledger, jobs, has_partitions) = (state.rm.ledger(), &state.jobs, queues::has_partitions(&state));
    let root = ledger.queue(QueueId::ROOT);
    let (total, usage) = match has_partitions {
        true => (ledger.partition_total(Partition::DEFAULT), *root.usage(Partition::DEFAULT)),
        false => (ledger.cluster_total(), root.total),
    };
    // Only Capacity counts a reservation as use.
    let available = total - usage.allocated - usage.reserved * i64::from(has_partitions);
    let containers = queues::count_by_queue(&state).swap_remove(QueueId::ROOT.index());
    // Hadoop's scheduler keeps these counts, and never hears of an application that is rejected.
    let [failed, killed, rejected] =
        [JobState::Failed, JobState::Killed, JobState::Rejected].map(|ending| jobs.ended_by_rm(ending));
    let across = |resource| has_partitions.then_some(resource);
    json::answer(facts! { "clusterMetrics": facts! {
        "appsSubmitted": u64::from(jobs.submitted()) - rejected,
        "appsCompleted": jobs.ended() - failed - killed - rejected,
        "appsPending": jobs.count_in(JobState::Accepted),
        "appsRunning": jobs.count_in(JobState::Running),
        "appsFailed": failed,
        "appsKilled": killed,
        "reservedMB": usage.reserved.memory_mb(),
        "availableMB": available.memory_mb(),
        "allocatedMB": usage.allocated.memory_mb(),
        "pendingMB": usage.pending.memory_mb(),
        "reservedVirtualCores": usage.reserved.vcores(),
        "availableVirtualCores": available.vcores(),
        "allocatedVirtualCores": usage.allocated.vcores(),
        "pendingVirtualCores": usage.pending.vcores(),
        "containersAllocated": containers.allocated,
        "containersReserved": containers.reserved,
        "containersPending": containers.pending,
        "totalMB": total.memory_mb(),
        "utilizedMB": 0,
        "totalVirtualCores": total.vcores(),
        "utilizedVirtualCores": 0,
        "utilizedMBPercent": 0,
        "utilizedVirtualCoresPercent": 0,
        "rmSchedulerBusyPercent": 0,
        "totalNodes": (state.hosts.nodes.count() - state.nodes_in(NodeState::New)) as u64,
        "lostNodes": state.nodes_in(NodeState::Lost) as u64,
        "unhealthyNodes": 0,
        "decommissioningNodes": 0,
        "decommissionedNodes": state.nodes_in(NodeState::Decommissioned) as u64,
        "rebootedNodes": 0,
        "activeNodes": ledger.node_count(),
        "shutdownNodes": state.nodes_in(NodeState::Shutdown) as u64,
        "containerAssignedPerSecond": 0,
        "totalUsedResourcesAcrossPartition": across(root.total.allocated + root.total.reserved),
        "totalClusterResourcesAcrossPartition": across(ledger.cluster_total()),
        "totalReservedResourcesAcrossPartition": across(root.total.reserved),
        "totalAllocatedContainersAcrossPartition": if has_partitions { containers.in_all_partitions } else { 0 },
        "crossPartitionMetricsAvailable": has_partitions,
        "rmEventQueueSize": 0,
        "schedulerEventQueueSize": 0,
    } })
}
