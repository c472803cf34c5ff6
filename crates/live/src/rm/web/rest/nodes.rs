//! The nodes that have ever registered, as Hadoop's `NodeInfo`.

use axum::response::Response;
use yarnsim_model::Resource;
use yarnsim_yarn::{Facts, QueueMetric, facts};

use super::query::{Filters, RestError, choose, is_among};
use super::{HADOOP_VERSION, json};
use crate::api::node_report::State as NodeState;
use crate::rm::Rm;
use crate::{api, wire};

const STATES: [&str; 8] =
    ["NEW", "RUNNING", "UNHEALTHY", "DECOMMISSIONED", "LOST", "REBOOTED", "DECOMMISSIONING", "SHUTDOWN"];

pub fn list(rm: &Rm, filters: &Filters) -> Result<Response, RestError> {
    let words = filters.raw("states").into_iter().flat_map(|list| list.trim_end_matches(',').split(','));
    let states = words.map(|word| choose(word, &STATES)).collect::<Result<Vec<_>, _>>();
    let (states, state) = (states.map_err(RestError::IllegalArgument)?, rm.lock());
    let is_wanted = |it: NodeState| it != NodeState::New && is_among(&states, it.as_str_name());
    let (stamp, nodes) = (state.stamp.0, Vec::from_iter(state.node_reports().filter(|node| is_wanted(node.state()))));
    drop(state);
    Ok(json::listing("nodes", "node", nodes.into_iter().map(|node| node_info(node, stamp))))
}

pub fn one(rm: &Rm, id: &str) -> Result<Response, RestError> {
    let Some((name, _)) = id.rsplit_once(':').filter(|(_, port)| port.parse::<i32>().is_ok()) else {
        return Err(RestError::IllegalArgument(format!("{} is not a node's id, which is HOST:PORT", wire::quoted(id))));
    };
    let state = rm.lock();
    let node = state.world.topology().host(name).map(|node| state.node_report(node));
    let node = node.filter(|node| node.state() != NodeState::New && node_id(&node.name, &node.address) == id);
    let node = node.ok_or_else(|| RestError::NotFound(format!("the cluster has no node {}", wire::quoted(id))))?;
    Ok(json::answer(facts! { "node": node_info(node, state.stamp.0) }))
}

/// Hadoop's `host:port`.
pub fn node_id(name: &str, address: &str) -> String {
    format!("{name}:{}", address.rsplit_once(':').map_or("0", |(_, port)| port))
}

fn node_info(node: api::NodeReport, stamp: u64) -> Facts {
    let (total, used) = (wire::resource(node.total.as_ref()), wire::resource(node.allocated.as_ref()));
    let is_running = node.state() == NodeState::Running;
    let available = if is_running { total - used } else { Resource::ZERO };
    facts! {
        "state": node.state().as_str_name(),
        "id": node_id(&node.name, &node.address),
        "rack": node.rack,
        "nodeHostName": node.name,
        "nodeHTTPAddress": "",
        "lastHealthUpdate": stamp + node.last_heartbeat_ms,
        "version": HADOOP_VERSION,
        "healthReport": "",
        "numContainers": node.containers,
        "usedMemoryMB": used.memory_mb(),
        "availMemoryMB": available.memory_mb(),
        "usedVirtualCores": used.vcores(),
        "availableVirtualCores": available.vcores(),
        "memUtilization": 0.0,
        "cpuUtilization": 0.0,
        "numRunningOpportContainers": 0,
        "usedMemoryOpportGB": 0,
        "usedVirtualCoresOpport": 0,
        "numQueuedContainers": 0,
        "nodeLabels": QueueMetric::list(Some(node.label).filter(|label| !label.is_empty())),
        "allocationTags": Facts::new(),
        "resourceUtilization": facts! {
            "nodePhysicalMemoryMB": 0,
            "nodeVirtualMemoryMB": 0,
            "nodeCPUUsage": 0.0,
            "aggregatedContainersPhysicalMemoryMB": 0,
            "aggregatedContainersVirtualMemoryMB": 0,
            "containersCPUUsage": 0.0,
        },
        "usedResource": is_running.then_some(used),
        "availableResource": is_running.then_some(available),
        "nodeAttributesInfo": Facts::new(),
        "totalResource": total,
    }
}
