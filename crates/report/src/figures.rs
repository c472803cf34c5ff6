//! The figures that describe a set of jobs.

use serde::{Deserialize, Serialize};
use yarnsim_model::{Counter, Millis, Outcome};

use crate::Job;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Figures {
    pub jobs: usize,
    pub succeeded: usize,
    pub failed: usize,
    pub killed: usize,
    pub rejected: usize,
    pub stalled: usize,
    pub uber_jobs: usize,
    /// Those that ran, masters' included.
    pub containers: u64,
    pub preempted_containers: u64,
    /// When the last of the jobs ended.
    pub makespan_ms: Millis,
    /// Of the jobs that succeeded, as is the wait.
    pub job_time_ms: Option<Spread<Millis>>,
    pub am_wait_ms: Option<Spread<Millis>>,
    pub memory_mb_ms: u64,
    pub vcore_ms: u64,
    /// The share of maps that ran on a node that holds their input, uber jobs aside.
    pub data_local: Option<f64>,
    /// The container time of work that was thrown away.
    pub wasted_ms: Millis,
    /// The container time in which reduces had nothing to copy.
    pub idle_reduce_ms: Millis,
}

impl Figures {
    pub fn of(jobs: &[&Job]) -> Figures {
        let count = |state| jobs.iter().filter(|job| job.state == state).count();
        let sum = |part: &dyn Fn(&Job) -> u64| jobs.iter().map(|job| part(job)).fold(0, u64::saturating_add);
        let counted = |counter| sum(&|job| job.counters.get(counter).filter(|_| has_locality(job)).unwrap_or(0)) as f64;
        let succeeded = || jobs.iter().filter(|job| job.succeeded());
        let placed = [Counter::DataLocalMaps, Counter::RackLocalMaps, Counter::OtherLocalMaps].map(counted);
        Figures {
            jobs: jobs.len(),
            succeeded: count(Outcome::Succeeded),
            failed: count(Outcome::Failed),
            killed: count(Outcome::Killed),
            rejected: count(Outcome::Rejected),
            stalled: count(Outcome::Stalled),
            uber_jobs: jobs.iter().filter(|job| job.uber).count(),
            containers: sum(&|job| job.reserved.containers),
            preempted_containers: sum(&|job| job.reserved.preempted_containers),
            makespan_ms: jobs.iter().filter_map(|job| job.finish_ms).max().unwrap_or(0),
            job_time_ms: Spread::of_times(succeeded().filter_map(|job| job.time())),
            am_wait_ms: Spread::of_times(succeeded().filter_map(|job| job.am_wait())),
            memory_mb_ms: sum(&|job| job.reserved.memory_mb_ms),
            vcore_ms: sum(&|job| job.reserved.vcore_ms),
            data_local: ratio(placed[0], placed.iter().sum()),
            wasted_ms: sum(&|job| job.used.map_or(0, |used| used.wasted_ms())),
            idle_reduce_ms: sum(&|job| job.used.map_or(0, |used| used.idle_reduce_ms)),
        }
    }

    /// Job time at p50, p95 and its maximum, then the wait for a master at p50 and p95.
    pub(crate) fn main_times(&self) -> [Option<Millis>; 5] {
        let [time, wait] = [self.job_time_ms, self.am_wait_ms];
        let at = |spread: Option<Spread<Millis>>, place: fn(Spread<Millis>) -> Millis| spread.map(place);
        [
            at(time, |it| it.p50),
            at(time, |it| it.p95),
            at(time, |it| it.max),
            at(wait, |it| it.p50),
            at(wait, |it| it.p95),
        ]
    }
}

/// Hadoop counts the maps of a job without input, and those of an uber job, as far from their input.
fn has_locality(job: &Job) -> bool {
    let signs = [Counter::BytesRead, Counter::DataLocalMaps, Counter::RackLocalMaps];
    !job.uber && signs.into_iter().any(|counter| job.counters.get(counter) > Some(0))
}

/// Unknown if there is no whole.
pub(crate) fn ratio(part: f64, whole: f64) -> Option<f64> {
    (whole > 0.0).then(|| part / whole)
}

/// The mean and the percentiles of some values.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Spread<T> {
    pub mean: T,
    pub p50: T,
    pub p90: T,
    pub p95: T,
    pub p99: T,
    pub max: T,
}

impl Spread<f64> {
    pub fn of(values: impl IntoIterator<Item = f64>) -> Option<Spread<f64>> {
        let mut values: Vec<f64> = values.into_iter().collect();
        values.sort_by(f64::total_cmp);
        let mean = ratio(values.iter().sum(), values.len() as f64)?;
        let [p50, p90, p95, p99, max] = [50.0, 90.0, 95.0, 99.0, 100.0].map(|percent| percentile(&values, percent));
        Some(Spread { mean, p50, p90, p95, p99, max })
    }
}

impl Spread<Millis> {
    pub fn of_times(times: impl IntoIterator<Item = Millis>) -> Option<Spread<Millis>> {
        let Spread { mean, p50, p90, p95, p99, max } = Spread::of(times.into_iter().map(|time| time as f64))?;
        let [mean, p50, p90, p95, p99, max] = [mean, p50, p90, p95, p99, max].map(|time| time.round() as Millis);
        Some(Spread { mean, p50, p90, p95, p99, max })
    }
}

/// By nearest rank: the least value that `percent` of the values do not exceed. There must be at least one.
pub(crate) fn percentile<T: Copy>(sorted: &[T], percent: f64) -> T {
    let rank = (percent * sorted.len() as f64 / 100.0).ceil() as usize;
    sorted[rank.clamp(1, sorted.len()) - 1]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn percentiles_are_by_nearest_rank() {
        let spread = Spread::of_times((1..=20).rev().map(|n| n * 10));
        assert_eq!(spread, Some(Spread { mean: 105, p50: 100, p90: 180, p95: 190, p99: 200, max: 200 }));
        assert_eq!(Spread::of_times([]), None);
    }
}
