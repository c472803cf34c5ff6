//! How close a replay's job times come to the recorded ones.

mod plot;

use std::collections::BTreeMap;
use std::fmt::{self, Display};

use serde::Serialize;
use yarnsim_model::{Millis, Outcome};

use crate::text::{self, Table, or_dash};
use crate::{Spread, html};

const WORST_SHOWN: usize = 5;

/// A job that succeeded in the record. Times run from its submission to its end, or for Spark and Tez over the part of
/// that which their logs cover.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct JobTimes {
    pub source_id: String,
    pub name: String,
    pub recorded_ms: Millis,
    pub simulated_state: Outcome,
    /// `None` if the job did not succeed in the replay, which is a larger error than any other.
    pub simulated_ms: Option<Millis>,
    /// The estimate without queueing: the job with the cluster to itself.
    pub alone_ms: Option<Millis>,
    /// For Spark and Tez, the time in which any of its jobs or DAGs ran. The time between them is merely repeated.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub recorded_in_jobs_ms: Option<Millis>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub simulated_in_jobs_ms: Option<Millis>,
    /// How far its master's clock was ahead of the ResourceManager's. The recorded time includes that, so the
    /// estimates do too.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub clock_offset_ms: Option<i64>,
    /// For a what-if, the estimate that nothing changes: the recorded time of the job whose work was replayed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unchanged_ms: Option<Millis>,
}

impl JobTimes {
    /// The same job with only its time inside jobs, if it has any.
    pub fn inside_jobs(&self) -> Option<JobTimes> {
        Some(JobTimes {
            recorded_ms: self.recorded_in_jobs_ms?,
            simulated_ms: self.simulated_in_jobs_ms,
            ..self.clone()
        })
    }

    /// Signed. It is infinite without an estimate, as is the next.
    fn error_ms(&self, estimate: Option<Millis>) -> f64 {
        estimate.map_or(f64::INFINITY, |estimate| estimate as f64 - self.recorded_ms as f64)
    }

    /// As a share of the recorded time.
    fn error(&self, estimate: Option<Millis>) -> f64 {
        self.error_ms(estimate) / self.recorded_ms.max(1) as f64
    }
}

/// Errors in job time, as shares of the recorded time unless they are in ms. A percentile is `None` if the job at
/// its rank did not succeed in the replay.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Errors {
    pub jobs: usize,
    pub median: Option<f64>,
    pub p90: Option<f64>,
    pub median_ms: Option<Millis>,
    /// The median with its sign: above 0 if the estimates run long. Lost jobs count on the side that makes it larger.
    pub bias: Option<f64>,
    /// Jobs within 5%, or within one heartbeat.
    pub close: usize,
}

impl Errors {
    const CLOSE: f64 = 0.05;

    /// `None` without jobs.
    pub fn of(jobs: &[JobTimes], heartbeat: Millis, estimate: fn(&JobTimes) -> Option<Millis>) -> Option<Errors> {
        let signed = || jobs.iter().map(|job| job.error(estimate(job)));
        let times = || jobs.iter().map(|job| job.error_ms(estimate(job)).abs());
        let known = |error: f64| error.is_finite().then_some(error);
        let if_lost_ran_short = median(signed().map(|error| known(error).unwrap_or(f64::NEG_INFINITY)))?;
        let bias = std::cmp::max_by(median(signed())?, if_lost_ran_short, |a, b| a.abs().total_cmp(&b.abs()));
        let is_close = |&(share, ms): &(f64, f64)| share.abs() <= Errors::CLOSE || ms <= heartbeat as f64;
        Some(Errors {
            jobs: jobs.len(),
            median: known(median(signed().map(f64::abs))?),
            p90: known(Spread::of(signed().map(f64::abs))?.p90),
            median_ms: known(median(times())?).map(|time| time.round() as Millis),
            bias: known(bias),
            close: signed().zip(times()).filter(is_close).count(),
        })
    }

    fn row(&self, label: &str) -> [String; 6] {
        [
            label.to_owned(),
            or_dash(self.median, text::percent),
            or_dash(self.p90, text::percent),
            or_dash(self.median_ms, text::duration),
            or_dash(self.bias, signed_percent),
            format!("{} of {}", text::count(self.close), text::count(self.jobs)),
        ]
    }
}

/// Overheads fitted to half of the jobs, and what they do for the other half.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Fit {
    pub settings: BTreeMap<&'static str, Millis>,
    pub fitted_jobs: usize,
    pub held_out_before: Errors,
    pub held_out: Errors,
}

/// What differs between two records of the same jobs, when one is replayed under the settings of the other.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct WhatIf {
    /// By key, or `nodes`: the value in the record that was replayed, and that in the other.
    pub changes: BTreeMap<String, [String; 2]>,
    /// Of assuming that the changes make no difference.
    pub no_change: Errors,
    /// The jobs of either record without a counterpart that succeeded.
    pub unpaired_jobs: usize,
}

impl Display for WhatIf {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.changes.is_empty() {
            writeln!(f, "The two records differ in nothing that is simulated.\n")?;
        } else {
            let mut table = Table::new(["Changed", "from", "to"]);
            self.changes
                .iter()
                .for_each(|(key, [from, to])| table.row([key, from, to].map(|it| text::shortened(it, 70))));
            writeln!(f, "{table}")?;
        }
        if self.unpaired_jobs > 0 {
            writeln!(
                f,
                "Not compared, for want of a counterpart that succeeded: {}.",
                text::counted(self.unpaired_jobs, "job")
            )?;
        }
        Ok(())
    }
}

/// A replay, compared with the record of its jobs.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Validation {
    /// Those with a recorded outcome, whatever it was.
    pub recorded_jobs: usize,
    pub same_outcome: usize,
    pub replay: Errors,
    pub no_queueing: Errors,
    /// Of the Spark and Tez applications, if there are any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub in_jobs: Option<Errors>,
    pub fit: Option<Fit>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub against: Option<WhatIf>,
    pub jobs: Vec<JobTimes>,
}

impl Validation {
    /// The scatter plot, as a page of its own.
    pub fn html(&self) -> String {
        let mut chart = plot::chart(&self.jobs);
        let [median, p90] =
            [self.replay.median, self.replay.p90].map(|error| error.map_or("unknown".into(), text::percent));
        chart.remark(format!("The replay's median error is {median}, and its 90th percentile {p90}."));
        html::page("Simulated against recorded", chart.markup())
    }

    fn worst(&self) -> Table {
        let mut jobs: Vec<_> = self.jobs.iter().collect();
        jobs.sort_by(|a, b| b.error(b.simulated_ms).abs().total_cmp(&a.error(a.simulated_ms).abs()));
        let mut table = Table::new(["job", "name", ">recorded", ">simulated", ">error"]);
        for job in jobs.into_iter().take(WORST_SHOWN) {
            table.row([
                job.source_id.clone(),
                text::shortened(&job.name, 30),
                text::duration(job.recorded_ms),
                job.simulated_ms.map_or(job.simulated_state.name().to_owned(), text::duration),
                or_dash(job.simulated_ms, |time| signed_percent(job.error(Some(time)))),
            ]);
        }
        table
    }
}

impl Display for Validation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.against.iter().try_for_each(|what_if| write!(f, "{what_if}"))?;
        let (all, same) = (text::counted(self.recorded_jobs, "recorded job"), text::count(self.same_outcome));
        writeln!(f, "Replayed {all}; {same} ended as recorded.\n")?;
        writeln!(f, "Error in job time, over the {} that succeeded", text::counted(self.jobs.len(), "job"))?;
        let mut errors = Table::new(["", ">median", ">90th pct", ">median time", ">bias", ">within 5% or a heartbeat"]);
        errors.row(self.replay.row("replay"));
        self.against.iter().for_each(|what_if| errors.row(what_if.no_change.row("assuming no change")));
        errors.row(self.no_queueing.row("each job alone"));
        if let Some(in_jobs) = &self.in_jobs {
            errors.row(in_jobs.row("inside jobs and DAGs"));
        }
        if let Some(fit) = &self.fit {
            errors.row(fit.held_out_before.row("held out, not fitted"));
            errors.row(fit.held_out.row("held out, fitted"));
        }
        writeln!(f, "{errors}")?;
        if let Some(fit) = &self.fit {
            writeln!(f, "Overheads fitted to the other {}", text::counted(fit.fitted_jobs, "job"))?;
            fit.settings.iter().try_for_each(|(key, value)| writeln!(f, "  -D {key}={value}"))?;
            writeln!(f)?;
        }
        write!(f, "Worst jobs\n{}\n{}", self.worst(), plot::TextPlot(&self.jobs))
    }
}

/// Halfway between the middle two of an even number. A percentile takes the lower, which would flatter an error.
fn median(values: impl Iterator<Item = f64>) -> Option<f64> {
    let mut values: Vec<_> = values.collect();
    values.sort_by(f64::total_cmp);
    Some(values.get(values.len() / 2)?.midpoint(values[(values.len() - 1) / 2]))
}

fn signed_percent(share: f64) -> String {
    format!("{:+.1}%", share * 100.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    pub fn job(recorded_ms: Millis, simulated_ms: Option<Millis>) -> JobTimes {
        let (source_id, name) = ("job_1_1".to_owned(), "<a>&\u{1}".to_owned());
        JobTimes {
            source_id,
            name,
            recorded_ms,
            simulated_state: Outcome::Failed,
            simulated_ms,
            alone_ms: None,
            recorded_in_jobs_ms: None,
            simulated_in_jobs_ms: None,
            clock_offset_ms: None,
            unchanged_ms: None,
        }
    }

    #[test]
    fn a_short_job_may_be_a_heartbeat_off_and_a_lost_job_is_the_worst() {
        let jobs = [job(8_000, Some(7_000)), job(128_000, Some(132_000)), job(40_000, Some(50_000)), job(8_000, None)];
        let (median, median_ms, bias) = (Some(0.1875), Some(7_000), Some(0.140625));
        let expected = Errors { jobs: 4, median, p90: None, median_ms, bias, close: 2 };
        assert_eq!(Errors::of(&jobs, 1000, |job| job.simulated_ms), Some(expected));
        assert_eq!(Errors::of(&[], 1000, |job| job.simulated_ms), None);
    }

    #[test]
    fn losing_any_jobs_improves_no_error() {
        let times = [(500, 700), (1_000, 9_000), (2_000, 7_000), (9_000, 1_000), (60_000, 61_000)];
        let errors = |lost: u32| {
            let jobs = times.iter().zip(0..).map(|(&(real, ours), n)| job(real, (lost >> n & 1 == 0).then_some(ours)));
            let errors = Errors::of(&jobs.collect::<Vec<_>>(), 1000, |job| job.simulated_ms).unwrap();
            let sizes = [errors.median, errors.p90, errors.median_ms.map(|time| time as f64), errors.bias];
            (sizes.map(|size| size.map_or(f64::INFINITY, f64::abs)), errors.close)
        };
        let (whole, close) = errors(0);
        for (sizes, still_close) in (1..1 << times.len()).map(errors) {
            assert!(sizes.iter().zip(whole).all(|(&size, before)| size >= before) && still_close <= close, "{sizes:?}");
        }
    }
}
