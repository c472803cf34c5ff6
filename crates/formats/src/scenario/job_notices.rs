//! Notices about a scenario that is valid, but will not do what its author probably expects.

use std::sync::Arc;

use yarnsim_mapreduce::sizes::task_size;
use yarnsim_mapreduce::{MapReduceWork, TaskKind};
use yarnsim_model::{DAY, JobSpec, NodeSpec, Settings, Time};

use super::site::Site;
use crate::keys::{NODE_MEMORY, SWIM_SHUFFLE_PER_REDUCE};
use crate::work;

/// A stated number of reduces is part of its work, as when its code calls `setNumReduceTasks`, so `-D` leaves it.
pub(super) fn reduces_unchanged(site: &Site, jobs: &[Arc<JobSpec>]) -> Option<String> {
    const REDUCES: &str = "mapreduce.job.reduces";
    site.overrides.entry(REDUCES)?;
    let wanted: u32 = site.settings().find(REDUCES).ok()??;
    let stated =
        |job: &Arc<JobSpec>| job.work.downcast_ref::<MapReduceWork>().filter(|work| work.replay.is_none())?.reduces;
    let unchanged = jobs.iter().filter_map(stated).filter(|&reduces| reduces != wanted).count();
    (unchanged > 0).then(|| {
        format!(
            "{REDUCES} = {wanted} has no effect on {unchanged} of the {} jobs, whose reduces are stated; \
             leave `reduces` out of a scenario or CSV file, and for SWIM set {}",
            jobs.len(),
            SWIM_SHUFFLE_PER_REDUCE.name
        )
    })
}

/// Histories from different years in one folder make a run that is nearly all idle. `jobs` are in order of submission.
pub(super) fn long_gap_between_jobs(jobs: &[Arc<JobSpec>], start: Time) -> Option<String> {
    let gaps = jobs
        .windows(2)
        .map(|pair| ((pair[1].submit - pair[0].submit.max(start)) / DAY, (pair[0].submit - start) / DAY));
    let (days, from) = gaps.max().filter(|&(days, _)| days >= 30)?;
    Some(format!(
        "no job arrives for {days} days from day {from} on, which lowers the share of the cluster that is held; \
         --from and --until choose a part of the workload"
    ))
}

/// What a history shows of its nodes' memory, and of how much of their containers its maps really used.
pub(super) struct RecordedMemory {
    node_mb: i64,
    used_share: f64,
}

impl RecordedMemory {
    /// `held_mb` is the most that a node held, if no configuration gives its size.
    pub fn of(jobs: &[Box<JobSpec>], held_mb: i64) -> Option<RecordedMemory> {
        let (mut node_mb, mut used_mb, mut asked_mb) = (held_mb, 0.0, 0.0);
        for (job, replay) in jobs.iter().filter_map(|job| Some((job, work::replay_of(&*job.work)?))) {
            let settings = Settings::new([&*job.inherited, &*job.hadoop]);
            node_mb = node_mb.max(settings.get(&NODE_MEMORY).unwrap_or(0));
            used_mb += replay.used_memory_mb(TaskKind::Map) as f64 * replay.maps.len() as f64;
            asked_mb += task_size(&settings, TaskKind::Map).ok()?.memory_mb() as f64 * replay.maps.len() as f64;
        }
        // A node that held less than the default may have had that all the same.
        (node_mb > 0 && used_mb > 0.0)
            .then(|| RecordedMemory { node_mb: node_mb.max(8192), used_share: used_mb / asked_mb })
    }

    pub fn exceeded(&self, nodes: &[NodeSpec]) -> Option<String> {
        let offered_mb = nodes.iter().map(|node| node.capacity.memory_mb()).max()?;
        let used_mb = (offered_mb as f64 * self.used_share) as i64;
        (offered_mb > self.node_mb && used_mb > self.node_mb).then(|| {
            format!(
                "a node full of these maps would really use {used_mb} MB, and the recorded nodes offered {} MB; the \
                 replay takes it that yours have the memory, and nothing swaps",
                self.node_mb
            )
        })
    }
}
