//! The scenario's `[[faults]]`.

use std::cell::LazyCell;
use std::collections::HashMap;
use std::sync::Arc;

use yarnsim_model::{Fault, FaultKind, JobKey, JobSpec, NodeId, NodeSpec, Time};

use super::nodes::speed;
use super::table::Table;
use crate::error::{closest, suggest};
use crate::{Error, Result, limits, units};

const KINDS: [&str; 8] = ["crash", "join", "rejoin", "decommission", "slow", "bad", "kill-am", "kill"];

/// Adds the scenario's faults to `faults`, and puts them all in order of time. A kill becomes its job's `kill_after`.
pub(super) fn read(
    root: &Table,
    nodes: &[NodeSpec],
    jobs: &mut [Arc<JobSpec>],
    mut faults: Vec<Fault>,
    start: Time,
) -> Result<Vec<Fault>> {
    let ids = LazyCell::new(|| index(nodes.iter().map(|node| [node.name.as_str()])));
    let racks = LazyCell::new(|| index(nodes.iter().map(|node| [node.rack.trim_matches('/')])));
    let places = LazyCell::new(|| index(jobs.iter().map(|job| [job.name.as_str(), &job.source_id])));
    let mut kills = Vec::new();
    faults.iter_mut().for_each(|fault| fault.at = start + fault.at.0);
    for table in root.tables("faults")? {
        table.allow(&["at", "kind", "node", "rack", "speed", "job", "job_number"])?;
        let at = start + table.need("at", units::duration)?;
        let kind = table.need("kind", |kind| {
            let word = kind.trim().to_lowercase().replace('_', "-");
            KINDS
                .into_iter()
                .find(|&known| known == word)
                .ok_or_else(|| format!("unknown fault; {}", suggest(&word, &KINDS)))
        })?;
        if kind == "kill-am" || kind == "kill" {
            let numbered = table.get("job_number", units::whole(1..=jobs.len() as u32))?;
            table.allow(&["at", "kind", if numbered.is_some() { "job_number" } else { "job" }])?;
            let place = match numbered {
                Some(number) => number as usize - 1,
                None => table.need("job", |name| find_job(name, jobs, &places))?,
            };
            if kind == "kill-am" {
                faults.push(Fault { at, kind: FaultKind::KillMaster(JobKey(place as u32)) });
            } else if at >= jobs[place].submit || jobs[place].links.is_some() {
                kills.push((place, at));
            } else {
                return Err(Error::new(&table.origin, "this kill comes before its job is submitted; make it later"));
            }
            continue;
        }
        table.allow(&["at", "kind", "node", "rack", "speed"][..if kind == "slow" { 5 } else { 4 }])?;
        for node in struck_nodes(table, nodes, &ids, &racks)? {
            let kind = match kind {
                "crash" => FaultKind::Crash(node),
                "decommission" => FaultKind::Decommission(node),
                "slow" => FaultKind::Slow(node, table.need("speed", speed)?),
                "bad" => FaultKind::Bad(node),
                _ => FaultKind::Join(node),
            };
            faults.push(Fault { at, kind });
        }
        limits::at_most(faults.len(), limits::FAULTS, "faults")
            .map_err(|problem| Error::new(&table.origin, problem))?;
    }
    drop(places);
    for (place, at) in kills {
        let JobSpec { submit, kill_after, links, .. } = Arc::make_mut(&mut jobs[place]);
        match links {
            Some(links) => links.kill_at = links.kill_at.into_iter().chain([at]).min(),
            None => *kill_after = kill_after.iter().copied().chain([at - *submit]).min(),
        }
    }
    faults.sort_by_key(|fault| fault.at);
    Ok(faults)
}

/// The places of the things that have each name.
type Index<'a> = HashMap<&'a str, Vec<usize>>;

fn index<'a, const N: usize>(names: impl Iterator<Item = [&'a str; N]>) -> Index<'a> {
    let mut index = Index::new();
    for (place, name) in names.enumerate().flat_map(|(place, names)| names.map(|name| (place, name))) {
        let places = index.entry(name).or_default();
        places.extend((places.last() != Some(&place)).then_some(place));
    }
    index
}

fn struck_nodes(table: &Table, nodes: &[NodeSpec], ids: &Index, racks: &Index) -> Result<Vec<NodeId>> {
    let (first, last) = (&nodes[0], &nodes[nodes.len() - 1]);
    let named = table.list("node", |name| {
        let unknown = || format!("the cluster has no such node; its nodes are {} to {}", first.name, last.name);
        ids.get(name.trim()).cloned().ok_or_else(unknown)
    })?;
    let on_racks = table.list("rack", |name| {
        let unknown = || format!("the cluster has no such rack; its first is {}", first.rack);
        racks.get(name.trim_matches('/')).cloned().ok_or_else(unknown)
    })?;
    let struck: Vec<NodeId> = named.into_iter().chain(on_racks).flatten().map(|place| NodeId(place as u32)).collect();
    if struck.is_empty() {
        return Err(Error::new(
            &table.origin,
            format!("this fault needs a node or a rack, as in node = {:?}", first.name),
        ));
    }
    Ok(struck)
}

/// By its name or its id in the trace.
fn find_job(name: &str, jobs: &[Arc<JobSpec>], places: &Index) -> Result<usize, String> {
    match places.get(name).map(Vec::as_slice) {
        Some(&[place]) => Ok(place),
        Some(_) => Err("several jobs have this name; give the one that you mean a name of its own".into()),
        None => Err(match closest(name, jobs.iter().map(|job| job.name.as_str())) {
            Some(name) => format!("no job has this name; did you mean {name:?}?"),
            None => "no job has this name or id".into(),
        }),
    }
}
