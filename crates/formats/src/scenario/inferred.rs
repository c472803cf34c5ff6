//! Fits a workload and a cluster to each other where the scenario leaves something open, and says what it assumed.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use yarnsim_mapreduce::{MapReduceWork, keys as mapreduce};
use yarnsim_model::conf::Entry;
use yarnsim_model::hadoop_version::HADOOP_VERSION;
use yarnsim_model::{HadoopVersion, JobSpec, NodeSpec, Resource};
use yarnsim_spark::keys as spark;
use yarnsim_world::AskRounding;
use yarnsim_yarn::keys::{EMR_MASTER_LABEL, MASTER_LABEL};

use super::site::Site;
use crate::hadoop::has_queues_of_3_4;
use crate::keys::{JOB_QUEUE, NODE_MEMORY, NODE_VCORES, SchedulerKind};
use crate::workload::hosts::{normal_name, short_name};
use crate::{Error, Notice, Result, limits, work};

const MAXIMUM_MB: &str = "yarn.scheduler.maximum-allocation-mb";
const MAXIMUM_VCORES: &str = "yarn.scheduler.maximum-allocation-vcores";
const CAPACITY: &str = "yarn.scheduler.capacity";

/// Takes the sizes of nodes and containers that nothing else gives from the configurations of recorded jobs.
/// `nodes_are_sized` is whether every node has a size of its own.
pub(super) fn sizes(
    site: &mut Site,
    jobs: &[Box<JobSpec>],
    nodes_are_sized: bool,
    notices: &mut Vec<Notice>,
) -> Result<()> {
    let is_fair = SchedulerKind::of(&site.settings())? == SchedulerKind::Fair;
    let limits = ["yarn.scheduler.minimum-allocation-mb", MAXIMUM_MB, MAXIMUM_VCORES];
    let limits = limits.into_iter().chain(is_fair.then_some("yarn.scheduler.increment-allocation-mb"));
    let mut assumed = Vec::new();
    for key in [NODE_MEMORY.name, NODE_VCORES.name].into_iter().chain(limits).filter(|_| !nodes_are_sized) {
        let mut counts = BTreeMap::<i64, usize>::new();
        let recorded = jobs
            .iter()
            .filter_map(|job| job.hadoop.entry(key).filter(|_| job.actual.is_some()).or(job.inherited.entry(key)));
        for value in recorded.filter_map(|entry| entry.value.trim().parse().ok()) {
            *counts.entry(value).or_default() += 1;
        }
        let usual = counts.into_iter().filter(|&(value, _)| value > 0).max_by_key(|&(_, count)| count);
        if let Some((value, _)) = usual.filter(|&(value, _)| site.assume(key, value)) {
            assumed.push(format!("{key} = {value}"));
        }
    }
    if !assumed.is_empty() {
        notices.push(Notice::new(format!("assumed from the recorded jobs' configuration: {}", assumed.join(", "))));
    }
    Ok(())
}

/// A node held `held_mb` of recorded containers at once, so it had no less.
pub(super) fn node_memory(site: &mut Site, held_mb: i64, notices: &mut Vec<Notice>) {
    if site.assume_at_least(NODE_MEMORY.name, held_mb, 8192) {
        notices
            .push(Notice::new(format!("assumed {} = {held_mb}, the most that a recorded node held", NODE_MEMORY.name)));
    }
}

/// For records whose maps did not wait for the nodes that held their input.
pub(super) fn no_locality_delay(site: &mut Site, notices: &mut Vec<Notice>) -> Result<()> {
    let key = format!("{CAPACITY}.node-locality-delay");
    if SchedulerKind::of(&site.settings())? == SchedulerKind::Capacity && site.assume(&key, -1) {
        notices.push(Notice::new(format!("assumed {key} = -1, since the recorded maps did not wait for locality")));
    }
    Ok(())
}

/// Where the defaults or a client's copy of the configuration could not hold a trace's containers, its cluster must
/// have allowed more. `logged` is the largest container of any Spark or Tez application.
pub(super) fn room(
    site: &mut Site,
    jobs: &[Box<JobSpec>],
    logged: Resource,
    nodes_are_sized: bool,
    notices: &mut Vec<Notice>,
) -> Result<()> {
    let sizes = jobs.iter().filter_map(|job| Some(work::format_of(&*job.work)?.container_sizes(job)));
    let (master, task) =
        sizes.fold((Resource::ZERO, Resource::ZERO), |most, one| (most.0.max_each(one.0), most.1.max_each(one.1)));
    let rounding = AskRounding::read(&site.settings())?;
    // An ask is held against the maximum as it stands, though its container may have fewer vcores.
    let rounded = |ask: Resource| if ask == Resource::ZERO { ask } else { rounding.container_size(ask).max_each(ask) };
    let (largest, pair) =
        (rounded(master.max_each(task)).max_each(logged), (rounded(master) + rounded(task)).max_each(logged));
    let needs = [
        (MAXIMUM_MB, largest.memory_mb(), 8192),
        (MAXIMUM_VCORES, largest.vcores(), 4),
        (NODE_MEMORY.name, pair.memory_mb(), 8192),
        (NODE_VCORES.name, pair.vcores(), 8),
    ];
    for (key, needed, default) in needs.into_iter().take(if nodes_are_sized { 2 } else { 4 }) {
        if site.assume_at_least(key, needed, default) {
            notices
                .push(Notice::new(format!("raised {key} to {needed}, which the workload's largest containers need")));
        }
    }
    Ok(())
}

/// An application from a log or a saved list runs anywhere if the cluster has no node with its label.
pub(super) fn labels(jobs: &mut [Box<JobSpec>], nodes: &[NodeSpec], notices: &mut Vec<Notice>) {
    let known =
        BTreeSet::from_iter(nodes.iter().filter_map(|node| Some(node.label.as_ref()?.name.as_str())).chain([""]));
    let mut lacking = BTreeSet::new();
    for job in jobs.iter_mut().filter(|job| job.actual.is_some() && job.work.downcast_ref::<MapReduceWork>().is_none())
    {
        for key in [mapreduce::JOB_LABEL, mapreduce::AM_LABEL, spark::AM_LABEL, spark::EXECUTOR_LABEL] {
            if let Some(Entry { value, origin }) =
                job.hadoop.entry(key.name).filter(|it| !known.contains(it.value.trim())).cloned()
            {
                Arc::make_mut(&mut job.hadoop).set(key.name, "", origin);
                lacking.insert(value);
            }
        }
    }
    if !lacking.is_empty() {
        let listed = Vec::from_iter(lacking.into_iter().take(8)).join(", ");
        notices.push(Notice::new(format!(
            "labels of the workload that no node has, whose applications run anywhere: {listed}"
        )));
    }
}

/// Follows the release of Hadoop that the nodes report, unless another is asked for.
pub(super) fn version(site: &mut Site, reported: HadoopVersion, notices: &mut Vec<Notice>) {
    let version = if has_queues_of_3_4(&site.settings()) { reported.max(HadoopVersion::V3_4) } else { reported };
    if version != HadoopVersion::default() && site.assume(HADOOP_VERSION.name, version) {
        notices
            .push(Notice::new(format!("assumed the rules of Hadoop {version}, the nearest to what the nodes report")));
    }
}

/// The ResourceManager ignores a default label for masters that no node has.
pub(super) fn master_label(site: &Site, nodes: &[NodeSpec], notices: &mut Vec<Notice>) -> Result<()> {
    for key in [MASTER_LABEL, EMR_MASTER_LABEL] {
        let label = site.settings().find::<String>(key.name)?.filter(|label| !label.is_empty());
        let is_known =
            |label: &String| nodes.iter().any(|node| node.label.as_ref().is_some_and(|it| it.name == *label));
        let lacking = label.filter(|label| !is_known(label));
        notices.extend(
            lacking.map(|label| {
                Notice::new(format!("{} = {label} has no effect, since no node has that label", key.name))
            }),
        );
    }
    Ok(())
}

/// Calls each host that the jobs name as the cluster does. For one that it lacks, a node will stand in, chosen by the
/// seed and the host's name, so that tasks which shared a host still do.
pub(super) fn name_hosts(jobs: &mut [Box<JobSpec>], nodes: &[NodeSpec], notices: &mut Vec<Notice>) {
    let names = nodes.iter().map(|node| node.name.as_str());
    let known: HashMap<&str, &str> =
        names.clone().map(|name| (short_name(name), name)).chain(names.map(|name| (name, name))).collect();
    let mut lacking = BTreeSet::new();
    // A trace names the same few hosts again and again.
    let mut mapped = HashMap::<String, String>::new();
    let mut map = |host: &mut String| {
        if let Some(name) = mapped.get(host) {
            return host.clone_from(name);
        }
        let name = normal_name(host);
        let node = known.get(name.as_str()).or_else(|| known.get(short_name(&name)));
        let name = node.map_or(short_name(&name), |node| node).to_owned();
        if node.is_none() {
            lacking.insert(name.clone());
        }
        mapped.insert(std::mem::replace(host, name.clone()), name);
    };
    for job in jobs {
        work::hosts_mut(&mut job.work).into_iter().for_each(&mut map);
    }
    if !lacking.is_empty() {
        notices.push(Notice::new(format!(
            "hosts of the workload that the cluster lacks, mapped onto its nodes: {}",
            lacking.len()
        )));
    }
}

/// With no queues configured, creates the workload's. The Fair scheduler does so by itself, and FIFO has none.
pub(super) fn queues(site: &mut Site, jobs: &mut [Box<JobSpec>], notices: &mut Vec<Notice>) -> Result<()> {
    if site.overrides.entry(JOB_QUEUE).is_some() {
        let queue = site.settings().find(JOB_QUEUE)?;
        jobs.iter_mut().for_each(|job| job.queue.clone_from(&queue));
    }
    match SchedulerKind::of(&site.settings())? {
        SchedulerKind::Capacity if site.settings().entry(&format!("{CAPACITY}.root.queues")).is_none() => {
            create_capacity_queues(site, jobs, notices)
        }
        SchedulerKind::Fair if site.files.allocation_file.is_none() => {
            // Fair takes a plain `default` for no choice, and would give the job a queue named after its user.
            let queues = jobs.iter_mut().filter_map(|job| job.queue.as_mut());
            queues.filter(|queue| *queue == "default").for_each(|queue| queue.insert_str(0, "root."));
            Ok(())
        }
        _ => Ok(()),
    }
}

/// Of equal weight, and each free to fill the cluster.
fn create_capacity_queues(site: &mut Site, jobs: &mut [Box<JobSpec>], notices: &mut Vec<Notice>) -> Result<()> {
    let is_default = |job: &JobSpec| job.queue.as_deref().is_none_or(|queue| queue == "default");
    if jobs.iter().all(|job| is_default(job)) {
        return Ok(());
    }
    let named = jobs.iter().filter_map(|job| job.queue.as_deref()).chain(["default"]);
    let mut paths: BTreeMap<String, String> =
        named.collect::<BTreeSet<_>>().into_iter().map(|name| (name.to_owned(), queue_path(name))).collect();
    let deepest = paths.values().map(|path| path.matches('.').count()).max().unwrap_or(0);
    limits::at_most(paths.len(), limits::QUEUES, "queues")
        .and(limits::at_most(deepest, limits::NESTING, "levels of queues"))
        .map_err(|problem| Error::new("the workload", problem))?;
    let ancestors = |path: &String| path.match_indices('.').map(|(end, _)| path[..end].to_owned()).collect::<Vec<_>>();
    let parents: BTreeSet<String> = paths.values().flat_map(ancestors).collect();
    // Jobs cannot run in a queue that has queues below it.
    paths.values_mut().for_each(|path| {
        while parents.contains(path) {
            *path += ".default"
        }
    });

    let mut children = BTreeMap::<&str, BTreeSet<&str>>::new();
    for (parent, child) in parents.iter().chain(paths.values()).filter_map(|path| path.rsplit_once('.')) {
        children.entry(parent).or_default().insert(child);
    }
    let has_weights = site.settings().get::<HadoopVersion>(&HADOOP_VERSION)? >= HadoopVersion::V3_4;
    for (parent, names) in &children {
        let equal_share = if has_weights { "1w".to_owned() } else { (100.0 / names.len() as f64).to_string() };
        site.assume(&format!("{CAPACITY}.{parent}.queues"), names.iter().copied().collect::<Vec<_>>().join(","));
        for name in names {
            site.assume(&format!("{CAPACITY}.{parent}.{name}.capacity"), &equal_share);
        }
    }
    let leaves: BTreeSet<&str> = paths.values().map(String::as_str).collect();
    for leaf in &leaves {
        // Unlike -1, a large factor also lifts the user's limit on masters.
        site.assume(&format!("{CAPACITY}.{leaf}.user-limit-factor"), limits::QUEUES);
    }
    let has_sole_default =
        children.values().filter(|names| names.contains("default")).count() == 1 && leaves.contains("root.default");
    for job in jobs.iter_mut().filter(|job| !(is_default(job) && has_sole_default)) {
        job.queue = Some(paths[job.queue.as_deref().unwrap_or("default")].clone());
    }
    site.assume(&format!("{CAPACITY}.global-queue-max-application"), 10_000);
    let mut listed: Vec<&str> = leaves.iter().copied().take(8).collect();
    listed.extend((leaves.len() > listed.len()).then_some("..."));
    notices.push(Notice::new(format!(
        "assumed the workload's queues, equal and free to fill the cluster: {}",
        listed.join(", ")
    )));
    Ok(())
}

/// The full path, without what a list of queues or a key cannot hold.
fn queue_path(name: &str) -> String {
    let name = name.replace(|letter: char| !letter.is_alphanumeric() && !"._-".contains(letter), "_");
    let steps = name.split('.').filter(|step| !step.is_empty()).skip_while(|&step| step == "root");
    let path = steps.fold("root".to_owned(), |path, step| path + "." + step);
    if path == "root" { path + ".default" } else { path }
}
