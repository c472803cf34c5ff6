//! Names the node losses and restarted masters in a history, which a replay leaves out unless it is told to have them.

use std::collections::BTreeMap;

use yarnsim_model::Time;

use super::Traced;
use super::hosts::normal_name;
use crate::{Notice, units};

const MOST_NAMED: usize = 5;

/// `zero` is the Unix time of the run's start.
pub(super) fn notices(jobs: &[Traced], zero: Time) -> Vec<Notice> {
    let mut lost = BTreeMap::<String, Time>::new();
    for (host, at) in jobs.iter().filter_map(|job| job.run.as_ref()).flat_map(|run| &run.lost_hosts) {
        lost.entry(normal_name(host)).and_modify(|first| *first = *at.min(first)).or_insert(*at);
    }
    let fault = |(host, at): (&String, &Time)| {
        format!(
            "{{ at = {:?}, kind = \"decommission\", node = {host:?} }}",
            units::write_duration((*at - zero) / 1000 * 1000)
        )
    };
    let faults = Vec::from_iter(lost.iter().map(fault));
    let restarted = jobs.iter().filter(|job| job.master().is_some_and(|master| master.restarts > 0));
    let restarted = Vec::from_iter(restarted.map(|job| job.spec.source_id.clone()));
    [
        (faults, "nodes that the record shows were lost, and that stay up unless `faults` says so"),
        (restarted, "jobs whose master was restarted in the record, replayed with one master"),
    ]
    .into_iter()
    .filter(|(items, _)| !items.is_empty())
    .map(|(items, what)| {
        let more =
            if items.len() > MOST_NAMED { format!(" and {} more", items.len() - MOST_NAMED) } else { String::new() };
        Notice::new(format!("{what}: {}{more}", items[..items.len().min(MOST_NAMED)].join(", ")))
    })
    .collect()
}
