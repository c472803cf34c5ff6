//! Ids and names, which the wire spells out and the model numbers.

use tonic::Status;
use yarnsim_model::{AppAttemptId, AppId, ClusterStamp, ContainerId, NodeId, ResourceName, Topology};

use super::{invalid, quoted};

/// The ids and names of one cluster.
#[derive(Clone, Copy)]
pub struct Ids<'a> {
    pub stamp: ClusterStamp,
    pub topology: &'a Topology,
}

impl Ids<'_> {
    pub fn app(self, text: &str) -> Result<AppId, Status> {
        let prefix = if text.starts_with("application_") { "application" } else { "job" };
        self.numbers(text, prefix, "0001").map(|[app]| AppId(app))
    }

    pub fn attempt(self, text: &str) -> Result<AppAttemptId, Status> {
        self.numbers(text, "appattempt", "0001_000001").map(|[app, number]| AppAttemptId { app: AppId(app), number })
    }

    pub fn container(self, text: &str) -> Result<ContainerId, Status> {
        let [app, attempt, number] = self.numbers(text, "container", "0001_01_000001")?;
        Ok(ContainerId { attempt: AppAttemptId { app: AppId(app), number: attempt }, number })
    }

    pub fn node(self, name: &str) -> Result<NodeId, Status> {
        self.topology.host(name).ok_or_else(|| invalid(format!("the cluster has no node {}", quoted(name))))
    }

    pub fn place(self, name: &str) -> Result<ResourceName, Status> {
        if name.is_empty() || name == "*" {
            return Ok(ResourceName::Any);
        }
        let place = self
            .topology
            .host(name)
            .map(ResourceName::Host)
            .or_else(|| self.topology.rack(name).map(ResourceName::Rack));
        place.ok_or_else(|| invalid(format!("the cluster has no node or rack {}", quoted(name))))
    }

    pub fn container_name(self, id: ContainerId) -> String {
        self.stamp.container(id).to_string()
    }

    pub fn node_name(self, node: NodeId) -> String {
        self.topology.host_name(node).to_owned()
    }

    pub fn place_name(self, place: ResourceName) -> String {
        match place {
            ResourceName::Host(node) => self.node_name(node),
            ResourceName::Rack(rack) => self.topology.rack_name(rack).to_owned(),
            ResourceName::Any => "*".to_owned(),
        }
    }

    /// The numbers that follow the prefix and this cluster's stamp.
    fn numbers<const N: usize>(self, text: &str, prefix: &str, example: &str) -> Result<[u32; N], Status> {
        let read = || {
            let mut parts = text.strip_prefix(prefix)?.strip_prefix('_')?.split('_');
            let (stamp, mut numbers) = (parts.next()?.parse::<u64>().ok()?, [0; N]);
            for number in &mut numbers {
                *number = parts.next()?.parse().ok()?;
            }
            parts.next().is_none().then_some((stamp, numbers))
        };
        let own = self.stamp.0;
        match read() {
            Some((stamp, numbers)) if stamp == own => Ok(numbers),
            Some(_) => Err(Status::not_found(format!(
                "{} is gone: the ResourceManager has restarted since, or it is another cluster's. Submit the job again",
                quoted(text)
            ))),
            None => Err(invalid(format!("{} is not an id such as {prefix}_{own}_{example}", quoted(text)))),
        }
    }
}
