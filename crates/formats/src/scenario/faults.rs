//! The scenario's `[[faults]]`.

use std::collections::HashMap;
use std::sync::Arc;

use yarnsim_model::{Fault, FaultKind, JobSpec, NodeId, NodeSpec, Time};

use super::nodes::speed;
use super::table::Table;
use crate::error::{closest, suggest};
use crate::{Error, Result, limits, units};

const KINDS: [&str; 7] = ["crash", "join", "rejoin", "decommission", "slow", "bad", "kill-am"];

/// Adds the scenario's faults to `faults`, and puts them all in order of time.
pub(super) fn read(
    root: &Table,
    nodes: &[NodeSpec],
    jobs: &[Arc<JobSpec>],
    mut faults: Vec<Fault>,
) -> Result<Vec<Fault>> {
    let ids: HashMap<&str, NodeId> = nodes.iter().zip(0..).map(|(node, id)| (node.name.as_str(), NodeId(id))).collect();
    for table in root.tables("faults")? {
        table.allow(&["at", "kind", "node", "rack", "speed", "job"])?;
        let at = Time(table.need("at", units::duration)?);
        let kind = table.need("kind", |kind| {
            let word = kind.trim().to_lowercase().replace('_', "-");
            KINDS
                .into_iter()
                .find(|&known| known == word)
                .ok_or_else(|| format!("unknown fault; {}", suggest(&word, &KINDS)))
        })?;
        if kind == "kill-am" {
            table.allow(&["at", "kind", "job"])?;
            faults.push(Fault { at, kind: FaultKind::KillMaster(table.need("job", |name| find_job(name, jobs))?) });
            continue;
        }
        table.allow(&["at", "kind", "node", "rack", "speed"][..if kind == "slow" { 5 } else { 4 }])?;
        for node in struck_nodes(table, nodes, &ids)? {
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
    faults.sort_by_key(|fault| fault.at);
    Ok(faults)
}

fn struck_nodes(table: &Table, nodes: &[NodeSpec], ids: &HashMap<&str, NodeId>) -> Result<Vec<NodeId>> {
    let (first, last) = (&nodes[0], &nodes[nodes.len() - 1]);
    let mut struck = table.list("node", |name| {
        let unknown = || format!("the cluster has no such node; its nodes are {} to {}", first.name, last.name);
        ids.get(name.trim()).copied().ok_or_else(unknown)
    })?;
    let racks = table.list("rack", |name| {
        let on_rack = nodes.iter().zip(0..).filter(|(node, _)| node.rack.trim_matches('/') == name.trim_matches('/'));
        let on_rack: Vec<NodeId> = on_rack.map(|(_, id)| NodeId(id)).collect();
        if on_rack.is_empty() {
            Err(format!("the cluster has no such rack; its first is {}", first.rack))
        } else {
            Ok(on_rack)
        }
    })?;
    struck.extend(racks.concat());
    if struck.is_empty() {
        return Err(Error::new(
            &table.origin,
            format!("this fault needs a node or a rack, as in node = {:?}", first.name),
        ));
    }
    Ok(struck)
}

/// By its name or its id in the trace.
fn find_job(name: &str, jobs: &[Arc<JobSpec>]) -> Result<usize, String> {
    let mut places = (0..jobs.len()).filter(|&place| jobs[place].name == name || jobs[place].source_id == name);
    match (places.next(), places.next()) {
        (Some(place), None) => Ok(place),
        (Some(_), Some(_)) => Err("several jobs have this name; give the one that you mean a name of its own".into()),
        (None, _) => Err(match closest(name, jobs.iter().map(|job| job.name.as_str())) {
            Some(name) => format!("no job has this name; did you mean {name:?}?"),
            None => "no job has this name or id".into(),
        }),
    }
}
