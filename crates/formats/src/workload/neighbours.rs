//! Completes each job history from the others: the site's settings that it lacks, and its master's overheads.

use std::sync::Arc;

use yarnsim_mapreduce::keys::{AM_INIT_MS, AM_LAUNCH_MS, JOB_COMMIT_MS};
use yarnsim_model::{DAY, Millis};

use super::{Format, Traced};
use crate::recorded::IMPLIED;
use crate::recorded_run::MasterRun;
use crate::shared_confs::ChangedConfs;

pub(super) const WITHOUT_CONF: &str =
    "job histories without a readable _conf.xml, run with the settings that their records imply";
const FROM_NEIGHBOURS: &str =
    "job histories without a readable _conf.xml, run with the site settings of their neighbours";
const OVERHEADS: &str = "the other jobs of the history";
/// A master that took longer to come up waited for room.
const LONGEST_LAUNCH: Millis = 10_000;
/// The interval of a node's heartbeats, by default.
const HEARTBEAT: Millis = 1000;

/// A history without its configuration gets what the nearest one before it and the nearest after it agree on.
/// `jobs` are in order of submission.
pub(super) fn inherit_site_settings(jobs: &mut [Traced]) {
    let has_conf = |job: &Traced| job.run.as_ref().filter(|_| job.format == Format::History).map(|run| run.has_conf);
    let with_conf = Vec::from_iter((0..jobs.len()).filter(|&place| has_conf(&jobs[place]) == Some(true)));
    let mut made = ChangedConfs::default();
    for place in 0..jobs.len() {
        if with_conf.is_empty() || has_conf(&jobs[place]) != Some(false) {
            continue;
        }
        let next = with_conf.partition_point(|&other| other < place);
        let [before, after] = [next.saturating_sub(1), next.min(with_conf.len() - 1)]
            .map(|index| jobs[with_conf[index]].spec.inherited.clone());
        let job = &mut jobs[place];
        job.spec.inherited = made.get(&job.spec.inherited, [&before, &after].map(Arc::as_ptr), |conf| {
            for (name, entry) in before.iter().filter(|(_, entry)| !entry.origin.starts_with(IMPLIED)) {
                if conf.entry(name).is_none() && after.entry(name).is_some_and(|other| other.value == entry.value) {
                    conf.set(name, &entry.value, &entry.origin);
                }
            }
        });
        job.remarks
            .iter_mut()
            .filter(|(remark, _)| *remark == WITHOUT_CONF)
            .for_each(|(remark, _)| *remark = FROM_NEIGHBOURS);
    }
}

/// Gives each job the median overheads of all the other jobs' masters, so that none is told its own.
pub(super) fn learn_overheads(jobs: &mut [Traced], hosts: usize) {
    // A replay adds the wait for the first of the nodes' heartbeats.
    let heartbeat_wait = HEARTBEAT / (hosts as Millis + 1);
    let overheads = |job: &Traced| {
        let &MasterRun { launch_ms, init_ms, commit_ms, .. } = job.master()?;
        let launch_ms = Millis::try_from(launch_ms - job.clock_offset_ms()).ok().filter(|&ms| ms <= LONGEST_LAUNCH);
        Some([launch_ms.map(|ms| ms.saturating_sub(heartbeat_wait)), init_ms, commit_ms])
    };
    let sorted: [Vec<Millis>; 3] = std::array::from_fn(|kind| {
        let mut times = Vec::from_iter(jobs.iter().filter_map(|job| overheads(job)?[kind]));
        times.sort_unstable();
        times
    });
    let mut made = ChangedConfs::default();
    for job in jobs {
        let Some(own) = overheads(job) else { continue };
        let medians: [Option<Millis>; 3] = std::array::from_fn(|kind| median_without(&sorted[kind], own[kind]));
        job.spec.inherited = made.get(&job.spec.inherited, medians, |conf| {
            for (key, ms) in [AM_LAUNCH_MS, AM_INIT_MS, JOB_COMMIT_MS].into_iter().zip(medians) {
                ms.into_iter().for_each(|ms| conf.set(key.name, ms.min(DAY).to_string(), OVERHEADS));
            }
        });
    }
}

/// `own` is among the sorted times, if there is one.
fn median_without(sorted: &[Millis], own: Option<Millis>) -> Option<Millis> {
    let skipped = own.map_or(sorted.len(), |own| sorted.partition_point(|&ms| ms < own));
    let last = (sorted.len() - usize::from(own.is_some())).checked_sub(1)?;
    let other = |rank: usize| sorted[rank + usize::from(rank >= skipped)];
    Some(other(last / 2).midpoint(other(last.div_ceil(2))))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_job_is_never_given_its_own_time() {
        let others = |own| median_without(&[10, 20, 90], own);
        assert_eq!([Some(10), Some(20), Some(90), None].map(others), [55, 50, 15, 20].map(Some));
        assert_eq!((median_without(&[10], Some(10)), median_without(&[], None)), (None, None));
    }
}
