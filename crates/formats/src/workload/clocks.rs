//! Notices hosts whose clocks differ from the ResourceManager's.
//!
//! A history has a job's submission by the ResourceManager's clock, and everything else by its master's. So the time to
//! launch a master, which is much the same everywhere, seems shorter or longer on a host whose clock is off.

use std::collections::BTreeMap;

use yarnsim_model::{DAY, Time, in_seconds};

use super::Traced;
use crate::Notice;

/// About what a launch takes on a right clock.
const USUAL_LAUNCH_MS: i64 = 1500;
/// Hosts that have each launched this many masters, and always differ by this much, have different clocks.
const ENOUGH_LAUNCHES: usize = 5;
const CLEAR_DIFFERENCE_MS: i64 = 2000;
/// A launch that seems this much longer than its neighbours' waited for room.
const QUEUED_MS: i64 = 3000;
/// Clocks drift, so only so many launches on either side of a job count.
const NEIGHBOURS: usize = 2;

/// A job's submission, how long its launch seemed to take, and its place.
type Launch = (Time, i64, usize);

/// Sets each job's `clock_offset_ms`. `jobs` are in order of submission.
pub(super) fn find_offsets(jobs: &mut [Traced]) -> Option<Notice> {
    let mut hosts = BTreeMap::<String, Vec<Launch>>::new();
    for (place, job) in jobs.iter().enumerate() {
        if let Some(master) = job.master() {
            hosts.entry(master.host.clone()).or_default().push((job.spec.submit, master.launch_ms, place));
        }
    }
    let quickest = |launches: &Vec<Launch>| launches.iter().map(|&(_, ms, _)| ms).min().unwrap_or(0);
    let well_known = || hosts.values().filter(|launches| launches.len() >= ENOUGH_LAUNCHES).map(quickest);
    let differ =
        well_known().max().zip(well_known().min()).is_some_and(|(most, least)| most - least > CLEAR_DIFFERENCE_MS);
    if !differ && hosts.values().all(|launches| quickest(launches) >= 0) {
        return None;
    }
    let possible = hosts.iter().filter(|(_, launches)| quickest(launches) >= 0);
    let right = possible.min_by_key(|(_, launches)| (quickest(launches) - USUAL_LAUNCH_MS).abs());
    let launch_ms = right.and_then(|(_, launches)| unqueued_median(launches.iter())).unwrap_or(USUAL_LAUNCH_MS);

    let mut furthest = Vec::new();
    for (host, launches) in hosts.iter().filter(|&(host, _)| right.is_none_or(|(right, _)| right != host)) {
        let mut most = 0_i64;
        for (index, &(submit, own_ms, place)) in launches.iter().enumerate() {
            let near = launches[index.saturating_sub(NEIGHBOURS)..].iter().take(index.min(NEIGHBOURS) + 1 + NEIGHBOURS);
            let others =
                near.filter(|&&(other, _, its_place)| its_place != place && other.0.abs_diff(submit.0) < DAY / 4);
            // A job's own launch counts only if nothing else shows that it is impossible.
            let offset = unqueued_median(others).or((own_ms < 0).then_some(own_ms)).map_or(0, |ms| ms - launch_ms);
            // A host that seems a little slow may just have been busy.
            let offset = if offset > 0 && !differ { 0 } else { offset };
            jobs[place].spec.actual.iter_mut().for_each(|actual| actual.clock_offset_ms = offset);
            most = std::cmp::max_by_key(most, offset, |ms| ms.abs());
        }
        furthest.push((most, host));
    }
    furthest.retain(|(ms, _)| *ms != 0);
    furthest.sort_by_key(|(ms, _)| std::cmp::Reverse(ms.abs()));
    let describe = |(ms, host): &(i64, &String)| {
        format!("{host} up to {} {}", in_seconds(ms.unsigned_abs()), if *ms < 0 { "behind" } else { "ahead" })
    };
    let listed = Vec::from_iter(furthest.iter().take(4).map(describe)).join(", ");
    (!listed.is_empty()).then(|| {
        Notice::new(format!("hosts whose clocks differ from the ResourceManager's, which is allowed for: {listed}"))
    })
}

fn unqueued_median<'a>(launches: impl Iterator<Item = &'a Launch>) -> Option<i64> {
    let mut times = Vec::from_iter(launches.map(|&(_, ms, _)| ms));
    times.sort_unstable();
    let unqueued = times.partition_point(|&ms| ms <= times[0] + QUEUED_MS);
    Some(times.get(unqueued / 2)?.midpoint(times[(unqueued - 1) / 2]))
}
