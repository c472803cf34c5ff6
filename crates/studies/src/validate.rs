//! Replays recorded jobs, sets the simulated times against the recorded ones, and calibrates the fixed overheads.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::sync::Arc;

use rayon::prelude::*;
use yarnsim_containers::totals::TotalsWork;
use yarnsim_dag::counters::{IN_JOBS_MILLIS, LOGGED_MILLIS};
use yarnsim_engine::{Options, Replay};
use yarnsim_mapreduce::MapReduceWork;
use yarnsim_mapreduce::keys::{AM_HEARTBEAT, AM_INIT_MS, AM_LAUNCH_MS, JOB_COMMIT_MS};
use yarnsim_model::{
    AttemptRecord, FinalStatus, JobHistory, JobKey, JobSpec, Millis, Outcome, QueueSample, RecordedResult, Recorder,
    Scenario, Time, Topology,
};
use yarnsim_report::Spread;
use yarnsim_report::validation::{Errors, Fit, JobTimes, Validation, WhatIf};

use crate::error::{Error, Result};
use crate::pairing::Pairing;
use crate::simulate::stall_of;

/// A scenario of recorded jobs, and their recorded results, kept apart so that no simulation can see them.
pub struct Validator {
    scenario: Scenario,
    /// By the job's place in the scenario.
    actuals: BTreeMap<usize, Box<RecordedResult>>,
    /// The places and recorded times of the jobs that succeeded.
    compared: Vec<(usize, Millis)>,
    heartbeat: Millis,
    baseline: Option<Baseline>,
}

/// The record whose work is replayed in a what-if.
struct Baseline {
    /// By the place of the job that is compared: its counterpart's recorded time, by the ResourceManager's clock.
    times: BTreeMap<usize, Millis>,
    changes: BTreeMap<String, [String; 2]>,
    unpaired_jobs: usize,
}

impl Validator {
    /// Takes the recorded results out of the scenario.
    pub fn new(mut scenario: Scenario) -> Result<Validator> {
        let jobs = scenario.jobs.iter_mut().enumerate();
        let actuals = jobs.filter_map(|(place, job)| {
            let actual = Arc::make_mut(job).actual.take()?;
            (!job.is_background).then_some((place, actual))
        });
        let actuals = BTreeMap::from_iter(actuals);
        // Every job then has a result, in its own place.
        scenario.start = Time::ZERO;
        let all = actuals.iter().filter_map(|(&place, actual)| Some((place, time_to_succeed(actual)?)));
        // Totals give an application its recorded running time, so beside real replays they would flatter the error.
        let (by_totals, by_tasks): (Vec<_>, Vec<_>) =
            all.partition(|&(place, _)| scenario.jobs[place].work.downcast_ref::<TotalsWork>().is_some());
        let compared = if by_tasks.is_empty() { by_totals } else { by_tasks };
        let heartbeat = scenario.cluster_settings().get(&AM_HEARTBEAT)?;
        Ok(Validator { scenario, actuals, compared, heartbeat, baseline: None })
    }

    /// Replays the work of the jobs of `before` as their counterparts in `after` were set up, to compare with those.
    pub fn against(before: &Scenario, after: Scenario) -> Result<Validator> {
        let Pairing { scenario, counterparts, changes } = Pairing::new(before, after)?;
        let mut validator = Validator::new(scenario)?;
        let time = |job: &JobSpec| {
            let actual = job.actual.as_ref()?;
            Some(time_to_succeed(actual)?.saturating_add_signed(-actual.clock_offset_ms))
        };
        let times = BTreeMap::from_iter(counterparts.iter().filter_map(|(&place, job)| Some((place, time(job)?))));
        validator.compared.retain(|(place, _)| times.contains_key(place));
        if validator.compared.is_empty() {
            let how = "jobs are paired by name, or by their order if there are as many in both";
            return Err(Error::Input(format!("--against: no job succeeded in both records; {how}")));
        }
        let replayed = before.jobs.iter().filter(|job| job.actual.is_some() && !job.is_background).count();
        let unpaired_jobs = replayed + validator.actuals.len() - 2 * validator.compared.len();
        Ok(Validator { baseline: Some(Baseline { times, changes, unpaired_jobs }), ..validator })
    }

    /// With `fit`, also fits the fixed overheads to half of the jobs. Messages call the workload `name`.
    pub fn validate(&self, name: impl Display, fit: bool) -> Result<Validation> {
        let too_few = |needed: &str| {
            Error::Input(format!(
                "{name}: {needed} that succeeded with a recorded time, as in job histories, Rumen traces and the logs of Spark and Tez"
            ))
        };
        match self.compared.len() {
            0 => return Err(too_few("there is nothing to compare with; validate needs a job")),
            1 if fit => return Err(too_few("--fit needs at least two jobs")),
            _ => {}
        }
        let replayed = simulate(self.scenario.clone())?;
        let mut jobs = self.times(&self.compared, &replayed);
        let cluster = Scenario { jobs: Vec::new(), faults: Vec::new(), ..self.scenario.clone() };
        jobs.par_iter_mut().zip(&self.compared).try_for_each(|(job, &(place, _))| -> Result<()> {
            let alone = JobSpec { submit: Time::ZERO, links: None, ..JobSpec::clone(&self.scenario.jobs[place]) };
            let replayed = simulate(Scenario { jobs: vec![Arc::new(alone)], ..cluster.clone() })?;
            job.alone_ms = self.as_recorded(place, replayed[0].time_to_succeed);
            Ok(())
        })?;
        let outcomes =
            || self.actuals.iter().filter_map(|(&place, actual)| Some((replayed[place].state, actual.outcome?)));
        Ok(Validation {
            recorded_jobs: outcomes().count(),
            same_outcome: outcomes().filter(|&(simulated, recorded)| simulated == recorded.into()).count(),
            replay: self.errors(&jobs, |job| job.simulated_ms),
            no_queueing: self.errors(&jobs, |job| job.alone_ms),
            in_jobs: Errors::of(
                &Vec::from_iter(jobs.iter().filter_map(JobTimes::inside_jobs)),
                self.heartbeat,
                |job| job.simulated_ms,
            ),
            fit: fit.then(|| self.fit(&replayed)).transpose()?,
            against: self.baseline.as_ref().map(|baseline| WhatIf {
                changes: baseline.changes.clone(),
                no_change: self.errors(&jobs, |job| job.unchanged_ms),
                unpaired_jobs: baseline.unpaired_jobs,
            }),
            jobs,
        })
    }

    /// The halves take alternate jobs, so that both span the whole history.
    fn fit(&self, replayed: &[Replayed]) -> Result<Fit> {
        let half = |first| self.compared.iter().copied().skip(first).step_by(2).collect::<Vec<_>>();
        let (fitted, held_out) = (half(0), half(1));
        let median = |overhead: &dyn Fn(&RecordedResult, &Replayed) -> Option<Millis>| {
            let is_mapreduce = |place: usize| self.scenario.jobs[place].work.downcast_ref::<MapReduceWork>().is_some();
            let samples = fitted
                .iter()
                .filter(|&&(place, _)| is_mapreduce(place))
                .filter_map(|&(place, _)| overhead(&self.actuals[&place], &replayed[place]));
            Spread::of_times(samples).map(|spread| spread.p50)
        };
        // A record does not say when the master's container was granted, so only jobs that did not queue can tell.
        let unqueued = |job: &Replayed| job.am_wait.filter(|&wait| wait <= 2 * self.heartbeat);
        let overheads = [
            (
                AM_LAUNCH_MS,
                median(&|actual, job| {
                    Some(
                        actual
                            .master_start?
                            .saturating_add_signed(-actual.clock_offset_ms)
                            .saturating_sub(unqueued(job)?),
                    )
                }),
            ),
            (AM_INIT_MS, median(&|actual, _| actual.launch?.checked_sub(actual.master_start?))),
            (JOB_COMMIT_MS, median(&|actual, _| actual.finish?.checked_sub(actual.last_task_finish?))),
        ];
        let settings: BTreeMap<_, _> =
            overheads.into_iter().filter_map(|(key, value)| Some((key.name, value?))).collect();
        let mut scenario = self.scenario.clone();
        for (key, value) in &settings {
            Arc::make_mut(&mut scenario.overrides).set(key, value.to_string(), "--fit");
        }
        let errors = |replayed: &[Replayed]| self.errors(&self.times(&held_out, replayed), |job| job.simulated_ms);
        let (held_out_before, held_out) = (errors(replayed), errors(&simulate(scenario)?));
        Ok(Fit { settings, fitted_jobs: fitted.len(), held_out_before, held_out })
    }

    fn times(&self, chosen: &[(usize, Millis)], replayed: &[Replayed]) -> Vec<JobTimes> {
        let times = |&(place, recorded_ms): &(usize, Millis)| {
            let (job, spec) = (&replayed[place], &self.scenario.jobs[place]);
            JobTimes {
                source_id: spec.source_id.clone(),
                name: spec.name.clone(),
                recorded_ms,
                simulated_state: job.state,
                simulated_ms: self.as_recorded(place, job.time_to_succeed),
                alone_ms: None,
                recorded_in_jobs_ms: self.actuals[&place].counters.get(IN_JOBS_MILLIS).filter(|&ms| ms > 0),
                simulated_in_jobs_ms: job.time_to_succeed.and(job.in_jobs_ms),
                clock_offset_ms: Some(self.actuals[&place].clock_offset_ms).filter(|&ms| ms != 0),
                unchanged_ms: self.as_recorded(place, self.baseline.as_ref().map(|baseline| baseline.times[&place])),
            }
        };
        chosen.iter().map(times).collect()
    }

    /// A time as the clocks of the job's record would have measured it.
    fn as_recorded(&self, place: usize, time: Option<Millis>) -> Option<Millis> {
        Some(time?.saturating_add_signed(self.actuals[&place].clock_offset_ms))
    }

    fn errors(&self, jobs: &[JobTimes], estimate: fn(&JobTimes) -> Option<Millis>) -> Errors {
        Errors::of(jobs, self.heartbeat, estimate).expect("`validate` has checked that there are jobs")
    }
}

/// For Spark and Tez, the part of its time that their logs cover.
fn time_to_succeed(actual: &RecordedResult) -> Option<Millis> {
    actual.counters.get(LOGGED_MILLIS).or(actual.finish).filter(|_| actual.outcome == Some(FinalStatus::Succeeded))
}

/// What is compared of a simulated job.
struct Replayed {
    state: Outcome,
    /// For Spark and Tez, the part of its time that their logs cover.
    time_to_succeed: Option<Millis>,
    in_jobs_ms: Option<Millis>,
    am_wait: Option<Millis>,
}

#[derive(Default)]
struct ReplayedJobs(BTreeMap<JobKey, Replayed>);

impl Recorder for ReplayedJobs {
    fn job(&mut self, history: JobHistory) {
        let JobHistory { key, app, job, .. } = &history;
        let time = job.counters.get(LOGGED_MILLIS).or(history.finish().map(|finish| finish - app.submit));
        let replayed = Replayed {
            state: app.outcome,
            time_to_succeed: time.filter(|_| app.outcome == Outcome::Succeeded),
            in_jobs_ms: job.counters.get(IN_JOBS_MILLIS),
            am_wait: app.launch.map(|launch| launch - app.submit),
        };
        self.0.insert(*key, replayed);
    }

    fn attempt(&mut self, _: &AttemptRecord, _: &Topology) {}

    fn sample(&mut self, _: &QueueSample) {}
}

/// The jobs, in the scenario's order.
fn simulate(scenario: Scenario) -> Result<Vec<Replayed>> {
    let mut jobs = ReplayedJobs::default();
    let stall = stall_of(Replay::new(scenario, Options::default())?.run(&mut jobs))?;
    stall.map_or(Ok(jobs.0.into_values().collect()), |cause| Err(Error::Stalled(cause)))
}
