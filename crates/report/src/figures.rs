//! The figures that describe a set of jobs.

use serde::Serialize;
use yarnsim_model::{Millis, Outcome};

use crate::workflows::WorkflowTimes;

/// What became of a set of jobs, and what they took.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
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
    #[serde(skip_serializing_if = "Option::is_none")]
    pub workflows: Option<usize>,
    /// From the first submission to the last end, of the workflows whose jobs all succeeded or failed as recorded.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub workflow_time_ms: Option<Spread<Millis>>,
    /// The jobs that have one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub deadlines: Option<usize>,
    /// A job that does not succeed misses its deadline.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub missed_deadlines: Option<usize>,
    /// The memory-time and vcore-time less what came before the start of the run, as if each job held it evenly.
    #[serde(skip)]
    pub(crate) held_in_run: [u64; 2],
}

impl Figures {
    /// Job time at p50, p95 and its maximum, then the wait for a master at p50 and p95.
    pub(crate) fn main_times(&self) -> [Option<Millis>; 5] {
        let [time, wait] = [self.job_time_ms, self.am_wait_ms];
        let at = |spread: Option<Spread<Millis>>, pick: fn(Spread<Millis>) -> Millis| spread.map(pick);
        [
            at(time, |it| it.p50),
            at(time, |it| it.p95),
            at(time, |it| it.max),
            at(wait, |it| it.p50),
            at(wait, |it| it.p95),
        ]
    }
}

/// What one job adds to [`Figures`].
#[derive(Clone, Debug)]
pub(crate) struct JobFigures {
    pub state: Outcome,
    pub uber: bool,
    pub fails_as_recorded: bool,
    pub workflow: Option<Box<str>>,
    pub deadline_ms: Option<Millis>,
    /// As in [`Job`](crate::Job), like the times around it.
    pub earlier_ms: Millis,
    pub submit_ms: Millis,
    pub finish_ms: Option<Millis>,
    pub am_wait_ms: Option<Millis>,
    /// Its waits, less those that it would have on an empty cluster without limits.
    pub held_back_ms: Millis,
    pub containers: u64,
    pub preempted_containers: u64,
    pub memory_mb_ms: u64,
    pub vcore_ms: u64,
    /// Those of `placed_maps` that ran on a node that holds their input.
    pub local_maps: u64,
    pub placed_maps: u64,
    pub wasted_ms: Millis,
    pub idle_reduce_ms: Millis,
}

impl JobFigures {
    pub fn succeeded(&self) -> bool {
        self.state == Outcome::Succeeded
    }

    pub fn time(&self) -> Option<Millis> {
        self.finish_ms.map(|finish| finish.saturating_sub(self.submit_ms))
    }

    /// Whether its times count: it succeeded, or it failed as it did in its record.
    pub fn is_complete(&self) -> bool {
        self.succeeded() || self.fails_as_recorded
    }

    /// When it ended, from the start of the run.
    pub fn end(&self) -> Option<Millis> {
        self.finish_ms.map(|finish| finish.saturating_sub(self.earlier_ms))
    }

    /// How long after its deadline it ended. `None` if it has none, or is not complete.
    pub fn lateness(&self) -> Option<Millis> {
        Some(self.finish_ms.filter(|_| self.is_complete())?.saturating_sub(self.deadline_ms?))
    }

    pub fn part_in_run(&self, held: u64) -> u64 {
        match self.end().zip(self.finish_ms) {
            Some((end, finish)) if end < finish => (held as f64 * end as f64 / finish as f64) as u64,
            _ => held,
        }
    }
}

/// Adds jobs up, in any order. It keeps two numbers of each, for the percentiles.
#[derive(Default)]
pub(crate) struct FiguresBuilder {
    sums: Figures,
    local_maps: u64,
    placed_maps: u64,
    /// Of the jobs that succeeded, as are the waits.
    pub job_times: Vec<Millis>,
    am_waits: Vec<Millis>,
    workflows: WorkflowTimes,
}

impl FiguresBuilder {
    pub fn add(&mut self, job: &JobFigures) {
        let sums = &mut self.sums;
        sums.jobs += 1;
        sums.uber_jobs += usize::from(job.uber);
        *match job.state {
            Outcome::Succeeded => &mut sums.succeeded,
            Outcome::Failed => &mut sums.failed,
            Outcome::Killed => &mut sums.killed,
            Outcome::Rejected => &mut sums.rejected,
            Outcome::Stalled => &mut sums.stalled,
        } += 1;
        sums.makespan_ms = sums.makespan_ms.max(job.end().unwrap_or(0));
        for (sum, held) in sums.held_in_run.iter_mut().zip([job.memory_mb_ms, job.vcore_ms]) {
            *sum = sum.saturating_add(job.part_in_run(held));
        }
        if job.deadline_ms.is_some() {
            *sums.deadlines.get_or_insert(0) += 1;
            *sums.missed_deadlines.get_or_insert(0) += usize::from(job.lateness() != Some(0));
        }
        self.workflows.add(job);
        for (sum, part) in [
            (&mut sums.containers, job.containers),
            (&mut sums.preempted_containers, job.preempted_containers),
            (&mut sums.memory_mb_ms, job.memory_mb_ms),
            (&mut sums.vcore_ms, job.vcore_ms),
            (&mut sums.wasted_ms, job.wasted_ms),
            (&mut sums.idle_reduce_ms, job.idle_reduce_ms),
            (&mut self.local_maps, job.local_maps),
            (&mut self.placed_maps, job.placed_maps),
        ] {
            *sum = sum.saturating_add(part);
        }
        if job.succeeded() {
            self.job_times.extend(job.time());
            self.am_waits.extend(job.am_wait_ms);
        }
    }

    pub fn figures(&self) -> Figures {
        Figures {
            job_time_ms: Spread::of_times(self.job_times.iter().copied()),
            am_wait_ms: Spread::of_times(self.am_waits.iter().copied()),
            data_local: ratio(self.local_maps as f64, self.placed_maps as f64),
            workflows: Some(self.workflows.times().count()).filter(|&count| count > 0),
            workflow_time_ms: Spread::of_times(self.workflows.times().filter_map(|(_, time)| time)),
            ..self.sums
        }
    }
}

/// `None` unless `whole` is above zero.
pub(crate) fn ratio(part: f64, whole: f64) -> Option<f64> {
    (whole > 0.0).then(|| part / whole)
}

/// The mean and the percentiles of some values.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Spread<T> {
    pub mean: T,
    pub p50: T,
    pub p90: T,
    pub p95: T,
    pub p99: T,
    pub max: T,
}

impl Spread<f64> {
    /// `None` if there are no values.
    pub fn of(values: impl IntoIterator<Item = f64>) -> Option<Spread<f64>> {
        let mut values: Vec<f64> = values.into_iter().collect();
        values.sort_unstable_by(f64::total_cmp);
        let mean = ratio(values.iter().sum(), values.len() as f64)?;
        let [p50, p90, p95, p99, max] = [50.0, 90.0, 95.0, 99.0, 100.0].map(|percent| percentile(&values, percent));
        Some(Spread { mean, p50, p90, p95, p99, max })
    }
}

impl Spread<Millis> {
    /// Rounded to whole milliseconds.
    pub fn of_times(times: impl IntoIterator<Item = Millis>) -> Option<Spread<Millis>> {
        let Spread { mean, p50, p90, p95, p99, max } = Spread::of(times.into_iter().map(|time| time as f64))?;
        let [mean, p50, p90, p95, p99, max] = [mean, p50, p90, p95, p99, max].map(|time| time.round() as Millis);
        Some(Spread { mean, p50, p90, p95, p99, max })
    }
}

/// By nearest rank: the least value that `percent` of the values do not exceed. There must be at least one.
pub fn percentile<T: Copy>(sorted: &[T], percent: f64) -> T {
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
