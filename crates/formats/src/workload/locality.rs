//! Tells from where recorded maps ran whether their cluster waited for locality. Before Hadoop 2.8 it did so only if its
//! configuration said.

use std::collections::HashSet;

use yarnsim_mapreduce::TaskKind;
use yarnsim_model::Time;

use super::Traced;
use super::hosts::{normal_name, short_name};
use crate::recorded_run::Part;
use crate::work;

/// Maps that start within this time of the first came with one heartbeat of their master.
const ONE_ALLOCATION_MS: u64 = 500;
/// It takes this many jobs that passed over an idle host, and this share of those that could have.
const ENOUGH_JOBS: usize = 3;
const ENOUGH_SHARE: f64 = 0.2;

/// Whether jobs that had the cluster to themselves often got a distant node while one with their input stood idle.
/// `jobs` are in order of submission.
pub(super) fn shows_no_delay(jobs: &[Traced]) -> bool {
    let nodes = jobs.iter().filter_map(|job| job.run.as_ref()).flat_map(|run| run.nodes.list());
    let nodes = HashSet::from_iter(nodes.map(String::as_str));
    let (mut busy_until, mut verdicts) = (Time::ZERO, Vec::new());
    for (place, job) in jobs.iter().enumerate() {
        let end = job.spec.submit + job.spec.actual.as_ref().and_then(|actual| actual.finish).unwrap_or(0);
        let is_alone = busy_until <= job.spec.submit && jobs.get(place + 1).is_none_or(|next| end <= next.spec.submit);
        busy_until = busy_until.max(end);
        verdicts.extend(is_alone.then(|| passed_over_idle_host(job, &nodes)).flatten());
    }
    let passed_over = verdicts.iter().filter(|&&verdict| verdict).count();
    passed_over >= ENOUGH_JOBS && passed_over as f64 >= ENOUGH_SHARE * verdicts.len() as f64
}

/// `None` if the job's first maps used every node, or wanted none in particular.
fn passed_over_idle_host(job: &Traced, nodes: &HashSet<&str>) -> Option<bool> {
    let (run, replay) = (job.run.as_ref()?, work::replay_of(&*job.spec.work)?);
    let maps = || run.spans.iter().filter(|span| span.stage == TaskKind::Map as u32);
    let first = maps().map(|span| span.start).min()?;
    let first_maps = || maps().filter(|span| span.start < first + ONE_ALLOCATION_MS);
    let used = HashSet::<&str>::from_iter(first_maps().map(|span| run.nodes.name(span.node)));
    let verdicts = first_maps().filter_map(|span| {
        let Part::Work(map) = span.part else { return None };
        let named = replay.maps[map as usize].split_hosts.iter().map(|&host| &replay.hosts[host as usize]);
        let wanted = Vec::from_iter(named.filter_map(|host| nodes.get(short_name(&normal_name(host))).copied()));
        let is_distant = !wanted.contains(&run.nodes.name(span.node));
        (!wanted.is_empty()).then(|| is_distant && wanted.iter().any(|host| !used.contains(host)))
    });
    verdicts.max().filter(|_| used.len() < nodes.len())
}
