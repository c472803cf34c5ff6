//! The scenario's `[[faults]]`.

use std::sync::Arc;

use yarnsim_model::{Fault, FaultKind, JobSpec, NodeSpec, Time};

use super::nodes::speed;
use super::table::Table;
use super::targets::Targets;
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
    let targets = Targets::new(nodes, jobs);
    let mut kills = Vec::new();
    faults.iter_mut().for_each(|fault| fault.at = start + fault.at.0);
    for table in root.tables("faults")? {
        table.allow(&["at", "kind", "node", "rack", "speed", "job", "job_number"])?;
        let at = start + table.need("at", units::duration)?;
        let kind = table.need("kind", units::one_of("fault", &KINDS))?;
        if kind == "kill-am" || kind == "kill" {
            let job = targets.job(table, &["at", "kind"])?;
            let place = job.index();
            if kind == "kill-am" {
                faults.push(Fault { at, kind: FaultKind::KillMaster(job) });
            } else if at >= jobs[place].submit || jobs[place].links.is_some() {
                kills.push((place, at));
            } else {
                return Err(Error::new(&table.origin, "this kill comes before its job is submitted; make it later"));
            }
            continue;
        }
        table.allow(&["at", "kind", "node", "rack", "speed"][..if kind == "slow" { 5 } else { 4 }])?;
        for node in targets.nodes(table, "fault")? {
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
    drop(targets);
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
