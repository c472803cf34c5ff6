//! Settings that a record implies, for jobs whose configuration is missing or does not give them.

use std::sync::Arc;

use yarnsim_mapreduce::keys::SLOWSTART;
use yarnsim_mapreduce::{Counter, RecordedTasks, RecordedWork};
use yarnsim_model::{Conf, Millis};

use super::RecordedJob;

/// The origin of these settings starts with this.
pub const IMPLIED: &str = "the record of";
const DEFAULT_MAX_ATTEMPTS: usize = 4;

/// The job's inherited and own settings, with what its record implies.
pub fn completed(job: &RecordedJob, replay: &RecordedTasks) -> (Arc<Conf>, Arc<Conf>) {
    let imply = |conf: &mut Arc<Conf>, key: &str, value: Option<String>| {
        if let Some(value) = value.filter(|_| job.inherited.entry(key).is_none() && job.own.entry(key).is_none()) {
            Arc::make_mut(conf).set(key, value, format!("{IMPLIED} {}", job.id));
        }
    };
    let (mut inherited, mut own) = (job.inherited.clone(), job.own.clone());
    // Uber mode is a cluster's choice far more often than a job's, so a site file may turn it off again.
    imply(&mut inherited, "mapreduce.job.ubertask.enable", job.uber.then(|| true.to_string()));
    imply(&mut inherited, SLOWSTART.name, waited_for_every_map(job).then(|| 1.to_string()));
    let kinds = [
        ("map", &replay.maps, [Counter::MillisMaps, Counter::MbMillisMaps, Counter::VcoresMillisMaps]),
        ("reduce", &replay.reduces, [Counter::MillisReduces, Counter::MbMillisReduces, Counter::VcoresMillisReduces]),
    ];
    for (kind, tasks, [millis, mb_millis, vcore_millis]) in kinds {
        let size = |counter| job.counters.get(counter)?.checked_div(job.counters.get(millis)?).filter(|&size| size > 0);
        let implied = [
            ("memory.mb", size(mb_millis)),
            ("cpu.vcores", size(vcore_millis)),
            ("maxattempts", max_attempts(tasks).filter(|_| !job.uber)),
            ("failures.maxpercent", failed_percent(tasks).filter(|_| job.succeeded())),
        ];
        for (key, value) in implied {
            if let Some(value) = value.and_then(|value| i32::try_from(value).ok()) {
                imply(&mut own, &format!("mapreduce.{kind}.{key}"), Some(value.to_string()));
            }
        }
    }
    (inherited, own)
}

/// Whether no reduce started before the last map's end, though any lower slowstart would long have let one.
fn waited_for_every_map(job: &RecordedJob) -> bool {
    const LONG: Millis = 10_000;
    let mut map_ends = Vec::from_iter(job.maps.iter().filter_map(|map| map.winner()?.finish));
    map_ends.sort_unstable();
    let first_reduce = job.reduces.iter().flat_map(|task| &task.attempts).filter_map(|attempt| attempt.start).min();
    let (Some(first_reduce), Some(&last)) = (first_reduce, map_ends.last()) else { return false };
    !job.uber && first_reduce >= last && last - map_ends[(map_ends.len() - 1) / 2] > LONG
}

/// The limit under which every task ends as it did, unless that is the default.
fn max_attempts(tasks: &[RecordedWork]) -> Option<u64> {
    let needed = tasks.iter().map(|task| task.failures.len() + usize::from(!task.doomed)).max()?;
    let reached = tasks.iter().any(|task| task.doomed);
    (needed > DEFAULT_MAX_ATTEMPTS || (reached && needed < DEFAULT_MAX_ATTEMPTS)).then_some(needed as u64)
}

fn failed_percent(tasks: &[RecordedWork]) -> Option<u64> {
    let failed = tasks.iter().filter(|task| task.doomed).count();
    (failed > 0).then(|| (failed * 100).div_ceil(tasks.len()) as u64)
}
