//! The least memory that a history's nodes must have had, for when no configuration says.

use std::collections::HashMap;

use yarnsim_mapreduce::TaskKind;
use yarnsim_mapreduce::sizes::{master_size, task_size};
use yarnsim_model::{ConfError, Resource, Settings};
use yarnsim_world::AskRounding;

use super::{Format, Traced};
use crate::keys::NODE_MEMORY;
use crate::logs::peak;

/// The most that any node's containers held at once, in MB. It is 0 if some job's configuration gives the nodes' size.
pub(super) fn most_held(jobs: &[Traced], settings: &Settings) -> Result<i64, ConfError> {
    let histories = || jobs.iter().filter(|job| job.format == Format::History);
    let gives_size = |job: &Traced| {
        Settings::new([&*job.spec.inherited, &*job.spec.hadoop])
            .entry(NODE_MEMORY.name)
            .is_some_and(|entry| entry.value.trim() != "-1")
    };
    if histories().next().is_none() || histories().any(gives_size) {
        return Ok(0);
    }
    let rounding = AskRounding::read(settings)?;
    let mut nodes = HashMap::<&str, Vec<_>>::new();
    for (job, run) in histories().filter_map(|job| Some((job, job.run.as_ref()?))) {
        let recorded = Settings::new([&*job.spec.inherited, &*job.spec.hadoop]);
        let megabytes =
            |size: Result<Resource, ConfError>| size.map_or(0, |size| rounding.container_size(size).memory_mb() as u64);
        let sizes = [TaskKind::Map, TaskKind::Reduce].map(|kind| megabytes(task_size(&recorded, kind)));
        let mut add = |node, start: u64, end: u64, megabytes| {
            let [start, end] = [start, end].map(|time| time.saturating_add_signed(-job.clock_offset_ms()));
            nodes.entry(run.nodes.name(node)).or_default().push((start..end, megabytes));
        };
        run.spans.iter().for_each(|span| add(span.node, span.start, span.end(), sizes[span.stage as usize]));
        let during = run.spans.iter().map(|span| span.start).min().zip(run.spans.iter().map(|span| span.end()).max());
        if let Some((master, (start, end))) = run.master.as_ref().zip(during) {
            add(master.node, start, end, megabytes(master_size(&recorded)));
        }
    }
    let most = nodes.into_values().map(|held| peak(held.into_iter())).max().unwrap_or(0);
    Ok(most.min(crate::limits::MEMORY_MB as u64) as i64)
}
