//! The scenario's nodes: its topology and `[[nodes]]`, or else the hosts that its other files show.

use std::collections::HashSet;
use std::path::Path;

use yarnsim_model::resource_types::{OF_NODE, TYPES};
use yarnsim_model::scaling::Autoscaling;
use yarnsim_model::{
    Conf, Fault, FaultKind, HadoopVersion, Key, Label, NodeId, NodeSpec, Resource, ResourceType, ResourceTypes,
    Settings, Time,
};

use super::hardware::HardwareRules;
use super::scaling::{self, Autoscalers, ScaledKind};
use super::site::Site;
use super::table::Table;
use crate::keys::{NODE_LABELS, NODE_MEMORY, NODE_VCORES};
use crate::workload::hosts::{Host, Hosts};
use crate::workload::{self, Context};
use crate::{Error, Notice, Result, limits, units};

pub(super) const DEFAULT_COUNT: u32 = 20;
const WORKLOAD: &str = "the workload";
const DEFAULT_SIZE: Resource = Resource::new(8192, 8);
/// Hadoop's default `node-locality-delay`, which is meant to be about one rack's nodes.
const NODES_PER_RACK: u32 = 40;

/// The nodes as far as the scenario and its files describe them.
pub(super) struct Cluster<'a> {
    hosts: Hosts,
    /// Where the hosts were found, if no topology gave them.
    inferred_from: Option<&'static str>,
    kinds: Vec<&'a Table>,
}

/// The nodes, and how their number changes.
pub(super) struct Machines {
    pub nodes: Vec<NodeSpec>,
    /// Of those that come at a set time.
    pub joins: Vec<Fault>,
    pub autoscaling: Vec<Autoscaling>,
}

impl<'a> Cluster<'a> {
    /// `traced` are the hosts that the workload shows.
    pub fn read(
        root: &'a Table,
        workers: Option<&Path>,
        traced: Hosts,
        context: &Context,
        notices: &mut Vec<Notice>,
    ) -> Result<Self> {
        let kinds = root.tables("nodes")?;
        let mut cluster = Cluster { hosts: Hosts::default(), inferred_from: None, kinds };
        let mut topologies = root.paths("topology")?;
        if topologies.is_empty() && cluster.kinds.is_empty() {
            topologies.extend(workers.map(Path::to_owned));
            cluster.inferred_from = Some(if workers.is_some() { "the workers file" } else { WORKLOAD });
        }
        for path in &topologies {
            let (hosts, about_hosts) = workload::read_topology(path, context)?;
            cluster.hosts.extend(hosts.with_racks_of(&traced));
            notices.extend(about_hosts);
        }
        if topologies.is_empty() && cluster.kinds.is_empty() {
            cluster.hosts = traced;
        }
        Ok(cluster)
    }

    /// The hosts that the workload shows, if nothing else describes the cluster.
    pub fn hosts_of_workload(&mut self) -> Option<&mut Hosts> {
        (self.inferred_from == Some(WORKLOAD)).then_some(&mut self.hosts)
    }

    /// The newest that a node reports, since the ResourceManager is upgraded first.
    pub fn version(&self) -> Option<HadoopVersion> {
        self.hosts.iter().filter_map(|(_, host)| host.version).max()
    }

    /// Whether every node has its own amount of memory.
    pub fn is_sized(&self) -> bool {
        let has_nodes = !(self.hosts.is_empty() && self.kinds.is_empty());
        has_nodes
            && self.hosts.iter().all(|(_, host)| host.memory_mb.is_some())
            && self.kinds.iter().all(|kind| kind.entry("memory").is_some())
    }

    pub fn build(self, site: &mut Site, hardware: &HardwareRules, notices: &mut Vec<Notice>) -> Result<Machines> {
        let sizes = NodeSizes::new(&site.conf, &site.overrides)?;
        if self.kinds.iter().any(|kind| kind.entry("label").is_some()) {
            site.assume(NODE_LABELS.name, true);
        }
        let (default_kind, price) = (Table::default(), scaling::site_price(site)?);
        let node = |(name, host): (&String, &Host)| {
            let size = sizes.of(host.memory_mb, host.vcores);
            Ok(NodeSpec {
                label: host.label.clone(),
                hardware: hardware.of(&default_kind, size)?,
                price,
                ..NodeSpec::new(name, host.rack.as_deref().unwrap_or("/default-rack"), size)
            })
        };
        let (mut nodes, mut joins) = (self.hosts.iter().map(node).collect::<Result<Vec<_>>>()?, Vec::new());
        if let Some(source) = self.inferred_from.filter(|_| !nodes.is_empty()) {
            notices.push(Notice::new(format!("assumed the cluster that {source} shows: {}", summary(&nodes))));
        }
        let kinds = if self.kinds.is_empty() && nodes.is_empty() { vec![&default_kind] } else { self.kinds };
        let (kinds, mut scaled_kinds) = (scaling::with_settings(&kinds, site)?, Vec::new());
        for kind in &kinds {
            let (first, scaled) = (nodes.len() as u32, ScaledKind::read(kind, nodes.is_empty())?);
            add_kind(kind, scaled.as_ref(), &sizes, hardware, &mut nodes, &mut joins)?;
            scaled_kinds.extend(scaled.map(|scaled| (scaled, first..nodes.len() as u32)));
        }
        if !site.settings().get(&NODE_LABELS)? && nodes.iter().any(|node| node.label.is_some()) {
            nodes.iter_mut().for_each(|node| node.label = None);
            notices.push(Notice::new(format!("node labels are ignored, since {} is not true", NODE_LABELS.name)));
        }
        check(&nodes)
            .map_err(|problem| Error::new(kinds.first().map_or("the cluster", |kind| &kind.origin), problem))?;
        let mut autoscalers = Autoscalers::default();
        scaled_kinds.into_iter().try_for_each(|(kind, ids)| autoscalers.add(&kind, ids, &nodes))?;
        let unpriced = nodes.iter().filter(|node| node.price.is_none()).count();
        if (1..nodes.len()).contains(&unpriced) {
            notices.push(Notice::new(format!("the cost leaves out the nodes that have no price: {unpriced} of them")));
        }
        Ok(Machines { nodes, joins, autoscaling: autoscalers.finish()? })
    }
}

fn summary(nodes: &[NodeSpec]) -> String {
    let racks: HashSet<&str> = nodes.iter().map(|node| node.rack.as_str()).collect();
    let size = nodes[0].capacity;
    let size = match nodes.iter().all(|node| node.capacity == size) {
        true => format!("{} and {} vcores", units::write_size((size.memory_mb() as u64) << 20), size.vcores()),
        false => "various sizes".to_owned(),
    };
    let counted = |count: usize, noun: &str| format!("{count} {noun}{}", if count == 1 { "" } else { "s" });
    format!("{} of {size} on {}", counted(nodes.len(), "node"), counted(racks.len(), "rack"))
}

fn check(nodes: &[NodeSpec]) -> Result<(), String> {
    if nodes.is_empty() {
        return Err("a cluster needs at least one node".into());
    }
    let mut names = HashSet::new();
    if let Some(node) = nodes.iter().find(|node| !names.insert(&node.name)) {
        return Err(format!("the topology already has a node called {}", node.name));
    }
    for kind in &ResourceType::ALL[2..] {
        let total: i64 = nodes.iter().map(|node| node.capacity.get(*kind)).sum();
        limits::at_most(total, i32::MAX.into(), "units of a custom resource in all")?;
    }
    let labels: HashSet<&str> = nodes.iter().filter_map(|node| Some(node.label.as_ref()?.name.as_str())).collect();
    limits::at_most(nodes.len(), limits::NODES as usize, "nodes").and(limits::at_most(
        labels.len(),
        limits::LABELS,
        "labels",
    ))
}

fn add_kind(
    kind: &Table,
    scaled: Option<&ScaledKind>,
    sizes: &NodeSizes,
    hardware: &HardwareRules,
    nodes: &mut Vec<NodeSpec>,
    joins: &mut Vec<Fault>,
) -> Result<()> {
    kind.allow(&[
        "count",
        "racks",
        "rack",
        "memory",
        "vcores",
        "resources",
        "label",
        "exclusive",
        "speed",
        "join_at",
        "cores",
        "disks",
        "network",
        "uplink",
        "price",
        "autoscale",
        "spot",
    ])?;
    // A kind that scales has a name and a rack for every node that it may come to have.
    let (at_start, count) = match (kind.get("count", units::whole(0..=limits::NODES))?, scaled) {
        (given, Some(&ScaledKind { min, max, .. })) => (given.unwrap_or(min).clamp(min, max), max),
        (given, None) => (given.unwrap_or(DEFAULT_COUNT), given.unwrap_or(DEFAULT_COUNT)),
    };
    limits::at_most(nodes.len() as u32 + count, limits::NODES, "nodes")
        .map_err(|problem| Error::new(&kind.origin, problem))?;
    let rack = kind.get("rack", units::name)?.map(|rack| format!("/{}", rack.trim_start_matches('/')));
    let racks = kind.get("racks", units::whole(1..=limits::NODES))?;
    if rack.is_some() && racks.is_some() {
        return Err(Error::new(&kind.origin, "give `rack` (a name) or `racks` (a number), not both"));
    }
    let racks = racks.unwrap_or(count.div_ceil(NODES_PER_RACK).max(2));
    let capacity = sizes.of_kind(kind)?;
    let exclusive = kind.get("exclusive", units::boolean)?.unwrap_or(true);
    let label = kind.get("label", units::name)?.map(|name| Label { name, exclusive });
    let speed = kind.get("speed", speed)?.unwrap_or(1.0);
    let join_at = kind.get("join_at", units::duration)?;
    let hardware = hardware.of(kind, capacity)?;
    let (price, spot) = (scaling::read_price(kind)?, scaling::read_spot(kind)?);
    for index in 0..count {
        joins.extend(join_at.map(|at| Fault { at: Time(at), kind: FaultKind::Join(NodeId(nodes.len() as u32)) }));
        let rack = rack.clone().unwrap_or_else(|| format!("/rack-{}", index % racks + 1));
        nodes.push(NodeSpec {
            label: label.clone(),
            speed,
            present: join_at.is_none() && index < at_start,
            price,
            spot,
            hardware,
            ..NodeSpec::new(format!("node-{}", nodes.len() + 1), rack, capacity)
        });
    }
    Ok(())
}

pub(super) fn speed(text: &str) -> Result<f64, String> {
    units::number(0.001..=1000.0)(text)
}

/// A node's own size outranks the site's keys, and the overrides outrank that.
struct NodeSizes {
    site: [Option<i64>; 2],
    forced: [Option<i64>; 2],
    types: ResourceTypes,
    site_custom: Resource,
    forced_types: Vec<ResourceType>,
}

impl NodeSizes {
    fn new(site: &Conf, overrides: &Conf) -> Result<NodeSizes> {
        let settings = Settings::new([site, overrides]);
        let read =
            |key: &Key, limit| settings.get_within(key, -1..=limit).map(|amount| Some(amount).filter(|&n| n >= 0));
        let (memory, vcores) = (read(&NODE_MEMORY, limits::MEMORY_MB)?, read(&NODE_VCORES, limits::VCORES)?);
        let forced = |key: &Key, amount: Option<i64>| amount.filter(|_| overrides.entry(key.name).is_some());
        let types = ResourceTypes::read(&settings)?;
        let is_forced = |kind: &ResourceType| overrides.entry(&OF_NODE.at(&[types.name(*kind)])).is_some();
        Ok(NodeSizes {
            site: [memory, vcores],
            forced: [forced(&NODE_MEMORY, memory), forced(&NODE_VCORES, vcores)],
            site_custom: types.read_amounts(&settings, &OF_NODE, &[])?,
            forced_types: types.custom().iter().copied().filter(is_forced).collect(),
            types,
        })
    }

    /// With what the kind has of the types in `yarn.resource-types`.
    fn of_kind(&self, kind: &Table) -> Result<Resource> {
        let mut size =
            self.of(kind.get("memory", units::memory)?, kind.get("vcores", units::whole(1..=limits::VCORES))?);
        let resources = kind.conf("resources")?;
        let settings = Settings::new([&resources]);
        for (name, _) in resources.iter() {
            let resource = self.types.find(name).filter(|resource| self.types.custom().contains(resource));
            let resource = resource.ok_or_else(|| settings.error(name, format!("list it in {}", TYPES.name)))?;
            if let Some(amount) = settings.find(name)?.filter(|_| !self.forced_types.contains(&resource)) {
                let amount = self.types.amount(resource, amount).map_err(|problem| settings.error(name, problem))?;
                size = size.with(resource, amount);
            }
        }
        Ok(size)
    }

    fn of(&self, memory_mb: Option<i64>, vcores: Option<i64>) -> Resource {
        Resource::new(
            self.forced[0].or(memory_mb).or(self.site[0]).unwrap_or(DEFAULT_SIZE.memory_mb()),
            self.forced[1].or(vcores).or(self.site[1]).unwrap_or(DEFAULT_SIZE.vcores()),
        ) + self.site_custom
    }
}
