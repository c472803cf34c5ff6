//! How well a scheduler served some jobs, and the single numbers that studies set side by side.

use serde::Serialize;
use yarnsim_model::Millis;

use crate::figures::ratio;
use crate::{Figures, Job, Spread, text};

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Scores {
    #[serde(flatten)]
    pub figures: Figures,
    /// How long jobs were held back. This and the next two are of the jobs that succeeded.
    pub wait_ms: Option<Spread<Millis>>,
    pub slowdown: Option<Spread<f64>>,
    /// Jain's index of the jobs' speeds, the inverses of their slowdowns: 1 if all were slowed alike.
    pub fairness: Option<f64>,
    /// The share of the cluster's memory that these jobs held over the run.
    pub memory_utilisation: Option<f64>,
}

impl Scores {
    /// `offered` is the memory-time of the whole cluster.
    pub(crate) fn of(jobs: &[&Job], offered: f64) -> Scores {
        let succeeded = || jobs.iter().filter(|job| job.succeeded());
        let slowdowns: Vec<f64> = succeeded().filter_map(|job| job.slowdown()).collect();
        let speeds = || slowdowns.iter().map(|slowdown| slowdown.recip());
        let (sum, squares): (f64, f64) = (speeds().sum(), speeds().map(|speed| speed * speed).sum());
        let figures = Figures::of(jobs);
        Scores {
            wait_ms: Spread::of_times(succeeded().map(|job| job.held_back())),
            fairness: ratio(sum * sum, slowdowns.len() as f64 * squares),
            slowdown: Spread::of(slowdowns),
            memory_utilisation: ratio(figures.memory_mb_ms as f64, offered),
            figures,
        }
    }
}

#[derive(Debug)]
pub struct Measure {
    /// As in files and flags.
    pub name: &'static str,
    pub label: &'static str,
    pub(crate) unit: Unit,
    pub(crate) read: fn(&Scores) -> Option<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Unit {
    Millis,
    Share,
    Number,
}

const fn measure(name: &'static str, label: &'static str, unit: Unit, read: fn(&Scores) -> Option<f64>) -> Measure {
    Measure { name, label, unit, read }
}

pub static MEASURES: [Measure; 18] = {
    use Unit::{Millis, Number, Share};
    [
        measure("unsuccessful", "Jobs that did not succeed", Number, |it| {
            Some((it.figures.jobs - it.figures.succeeded) as f64)
        }),
        measure("job_time_mean_ms", "Job time mean", Millis, |it| Some(it.figures.job_time_ms?.mean as f64)),
        measure("job_time_p50_ms", "Job time p50", Millis, |it| Some(it.figures.job_time_ms?.p50 as f64)),
        measure("job_time_p95_ms", "Job time p95", Millis, |it| Some(it.figures.job_time_ms?.p95 as f64)),
        measure("job_time_p99_ms", "Job time p99", Millis, |it| Some(it.figures.job_time_ms?.p99 as f64)),
        measure("wait_p50_ms", "Wait p50", Millis, |it| Some(it.wait_ms?.p50 as f64)),
        measure("wait_p95_ms", "Wait p95", Millis, |it| Some(it.wait_ms?.p95 as f64)),
        measure("am_wait_p50_ms", "AM wait p50", Millis, |it| Some(it.figures.am_wait_ms?.p50 as f64)),
        measure("am_wait_p95_ms", "AM wait p95", Millis, |it| Some(it.figures.am_wait_ms?.p95 as f64)),
        measure("slowdown_p50", "Slowdown p50", Number, |it| Some(it.slowdown?.p50)),
        measure("slowdown_p95", "Slowdown p95", Number, |it| Some(it.slowdown?.p95)),
        measure("fairness", "Fairness", Number, |it| it.fairness),
        measure("memory_utilisation", "Memory held", Share, |it| it.memory_utilisation),
        measure("data_local", "Data-local maps", Share, |it| it.figures.data_local),
        measure("wasted_ms", "Work thrown away", Millis, |it| Some(it.figures.wasted_ms as f64)),
        measure("idle_reduce_ms", "Reduces idle", Millis, |it| Some(it.figures.idle_reduce_ms as f64)),
        measure("preempted_containers", "Containers preempted", Number, |it| {
            Some(it.figures.preempted_containers as f64)
        }),
        measure("makespan_ms", "Makespan", Millis, |it| Some(it.figures.makespan_ms as f64)),
    ]
};

impl Measure {
    pub fn named(name: &str) -> Option<&'static Measure> {
        MEASURES.iter().find(|measure| measure.name == name)
    }
}

impl Unit {
    /// Of an amount that is not negative.
    pub(crate) fn show(self, amount: f64) -> String {
        match self {
            Unit::Millis => text::duration(amount.round() as u64),
            Unit::Share => text::percent(amount),
            Unit::Number if amount.fract() == 0.0 => text::count(amount),
            Unit::Number => text::decimal(amount),
        }
    }

    pub(crate) fn show_change(self, change: f64) -> String {
        let sign = if change == 0.0 {
            ""
        } else if change < 0.0 {
            "-"
        } else {
            "+"
        };
        format!("{sign}{}", self.show(change.abs()))
    }
}
