//! Makes a cluster that nothing else describes hold what its logs and saved applications show that it held.

use std::collections::BTreeMap;

use yarnsim_model::{JobSpec, Resource, Settings};
use yarnsim_spark::{SparkConf, SparkWork};
use yarnsim_tez::{TezConf, TezWork};
use yarnsim_world::AskRounding;

use super::site::Site;
use crate::keys::{NODE_MEMORY, NODE_VCORES};
use crate::logs::{HeldContainers, peak};
use crate::workload::RecordedLoad;
use crate::workload::hosts::Hosts;
use crate::{Notice, Result, limits};

const AM_SHARE: &str = "yarn.scheduler.capacity.maximum-am-resource-percent";
const GRANTS_PER_HEARTBEAT: &str = "yarn.scheduler.capacity.per-node-heartbeat.maximum-offswitch-assignments";
const DEFAULT_NODE: Resource = Resource::new(8192, 8);

/// The recorded containers with their sizes rounded, and what the applications ask for under today's settings.
pub(super) struct Load {
    recorded: RecordedLoad,
    /// The most that each host held at once, with room for the part of a master that is smaller than an executor.
    hosts: BTreeMap<String, Resource>,
    /// The largest container that a Spark or Tez application now asks for.
    pub largest: Resource,
    /// A master and its executors, for each Spark application whose executors the settings have changed.
    changed: Vec<(Resource, Resource, u32)>,
}

impl Load {
    pub fn new(mut recorded: RecordedLoad, site: &Site, jobs: &[Box<JobSpec>]) -> Result<Load> {
        let (mut largest, mut changed) = (Resource::ZERO, Vec::new());
        if recorded.held.is_empty() {
            return Ok(Load { recorded, hosts: BTreeMap::new(), largest, changed });
        }
        let rounding = AskRounding::read(&site.settings())?;
        let rounded = |ask: Resource| rounding.container_size(ask).max_each(ask).max_each(Resource::new(1, 1));
        for held in &mut recorded.held {
            held.size = rounded(held.size);
            held.beside = held.beside.map(rounded);
        }
        for job in jobs {
            let settings = Settings::new([&*job.inherited, &site.conf, &job.hadoop, &site.overrides]);
            if let Some(work) = job.work.downcast_ref::<SparkWork>() {
                let wants = |conf: SparkConf| {
                    let executors = conf.executors_for(work.dag.widest_stage()).max(conf.initial_executors);
                    (rounded(conf.master_size), rounded(conf.executor_size), executors)
                };
                let now @ (master, executor, _) = wants(SparkConf::read(&settings)?);
                changed.extend((now != wants(SparkConf::read(&Settings::new([&*job.hadoop]))?)).then_some(now));
                largest = largest.max_each(master).max_each(executor);
            } else if job.work.downcast_ref::<TezWork>().is_some() {
                let conf = TezConf::read(&settings)?;
                largest = largest.max_each(rounded(conf.master_size)).max_each(rounded(conf.task_size));
            }
        }
        Ok(Load { hosts: host_sizes(&recorded.held), recorded, largest, changed })
    }

    /// The size of the largest host, or more if that could not hold every container. `None` if no log shows a host.
    pub fn node_size(&self) -> Option<Resource> {
        let sizes = self.hosts.values().copied();
        sizes
            .reduce(Resource::max_each)
            .map(|size| size.max_each(self.largest).max_each(Resource::new(0, DEFAULT_NODE.vcores())))
    }

    /// Sizes the hosts one by one if `by_host`, and adds nodes until they hold the load.
    pub fn fit(&self, hosts: &mut Hosts, by_host: bool, site: &mut Site, notices: &mut Vec<Notice>) -> Result<()> {
        let held = &self.recorded.held;
        if held.is_empty() {
            return Ok(());
        }
        let node_mb = match site.settings().get::<i64>(&NODE_MEMORY)? {
            ..=0 => DEFAULT_NODE.memory_mb() as u64,
            megabytes => megabytes as u64,
        };
        for (name, size) in self.hosts.iter().filter(|_| by_host) {
            hosts.add(name, None).into_iter().for_each(|host| host.memory_mb = Some(size.memory_mb()));
        }
        let sizes_mb = Vec::from_iter(hosts.iter().map(|(_, host)| host.memory_mb.map_or(node_mb, |size| size as u64)));
        let all_mb: u64 = sizes_mb.iter().sum();
        let sized_mb = if by_host { self.hosts.values().map(|size| size.memory_mb() as u64).sum() } else { 0 };

        // A host that has its own size holds its containers already.
        let unplaced = held.iter().filter(|held| !by_host || held.host.is_none());
        let unplaced_mb = peak(unplaced.map(|held| (held.during.clone(), room_taken(held, node_mb))));
        let held_mb =
            peak(held.iter().map(|held| (held.during.clone(), held.size.memory_mb() as u64 * u64::from(held.count))));
        let missing_mb = (sized_mb + unplaced_mb).max(held_mb).saturating_sub(all_mb);
        let for_changes = self.changed.iter().map(|&wants| missing_nodes(wants, &sizes_mb, node_mb)).max().unwrap_or(0);
        // A what-if may also have made containers larger than every host.
        let for_largest = u64::from(sizes_mb.iter().all(|&size| size < self.largest.memory_mb() as u64));
        let whole_nodes = (missing_mb / node_mb).max(for_changes).max(for_largest);
        let rest_mb = missing_mb.saturating_sub(whole_nodes * node_mb);
        let added = (whole_nodes + u64::from(rest_mb > 0)).min(limits::NODES.into());
        for number in 1..=added {
            let host = hosts.add(&format!("assumed-{number}"), None).expect("it has a name");
            host.memory_mb = (by_host && number > whole_nodes).then_some(rest_mb as i64);
        }
        if for_changes > missing_mb.div_ceil(node_mb) {
            notices.push(Notice::new("added nodes to the assumed cluster, so that the executors asked for fit; --nodes or --conf describes yours"));
        }

        let masters = peak(held.iter().filter(|held| held.beside.is_some()).map(|held| (held.during.clone(), 1)));
        if masters > 1 && site.assume(AM_SHARE, 1) {
            notices.push(Notice::new(format!("assumed {AM_SHARE} = 1, so that the recorded masters all fit")));
        }
        if self.recorded.came_in_bulk && site.assume(GRANTS_PER_HEARTBEAT, 100) {
            notices.push(Notice::new(format!(
                "assumed {GRANTS_PER_HEARTBEAT} = 100, since the recorded containers came that fast"
            )));
        }
        Ok(())
    }
}

/// Takes the size of a node from the logs. Returns whether it did, which it does not if anything else gives one.
pub(super) fn assume_node_size(load: &Load, site: &mut Site, has_other_jobs: bool) -> bool {
    let Some(size) = load.node_size() else { return false };
    let size = if has_other_jobs { size.max_each(DEFAULT_NODE) } else { size };
    site.assume(NODE_VCORES.name, size.vcores());
    site.assume(NODE_MEMORY.name, size.memory_mb())
}

fn host_sizes(held: &[HeldContainers]) -> BTreeMap<String, Resource> {
    let beyond_executors = |master: &HeldContainers| Some(master.size.memory_mb() % master.beside?.memory_mb());
    let spare = Resource::new(held.iter().filter_map(beyond_executors).max().unwrap_or(0), 1);
    let mut by_host = BTreeMap::<&str, Vec<&HeldContainers>>::new();
    held.iter()
        .filter_map(|held| Some((held.host.as_deref()?, held)))
        .for_each(|(host, held)| by_host.entry(host).or_default().push(held));
    let size = |held: Vec<&HeldContainers>| {
        let most = Resource::ZERO
            .map_types(|kind| peak(held.iter().map(|it| (it.during.clone(), it.size.get(kind) as u64))) as i64);
        // One that lived for no time at all still had room.
        (most.max_each(held[0].size) + spare).min_each(Resource::new(limits::MEMORY_MB, limits::VCORES))
    };
    by_host.into_iter().map(|(host, held)| (host.to_owned(), size(held))).collect()
}

/// With the memory that they strand on nodes of this size. A master first uses what its executors strand.
fn room_taken(held: &HeldContainers, node_mb: u64) -> u64 {
    let (size_mb, executor_mb) = (held.size.memory_mb() as u64, held.beside.unwrap_or(held.size).memory_mb() as u64);
    let places = if held.beside.is_some() {
        size_mb.saturating_sub(node_mb % executor_mb).div_ceil(executor_mb)
    } else {
        held.count.into()
    };
    places * node_mb / (node_mb / executor_mb).max(1)
}

/// How many more nodes one application needs for all its executors.
fn missing_nodes((master, executor, count): (Resource, Resource, u32), sizes_mb: &[u64], node_mb: u64) -> u64 {
    let executor_mb = executor.memory_mb() as u64;
    let wanted = u64::from(count) + (master.memory_mb() as u64).div_ceil(executor_mb);
    wanted.saturating_sub(sizes_mb.iter().map(|size| size / executor_mb).sum()).div_ceil((node_mb / executor_mb).max(1))
}
