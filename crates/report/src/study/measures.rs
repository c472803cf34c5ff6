//! The single numbers by which studies compare runs.

use super::Scores;
use crate::text;

/// One number that says how a run, or a queue in it, did.
#[derive(Debug)]
pub struct Measure {
    /// As in files and flags.
    pub name: &'static str,
    pub(crate) label: &'static str,
    pub(crate) unit: Unit,
    pub(crate) read: fn(&Scores) -> Option<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Unit {
    Millis,
    Share,
    /// Or a mean of counts.
    Count,
    /// Or any other amount with a fraction.
    Ratio,
}

const fn measure(name: &'static str, label: &'static str, unit: Unit, read: fn(&Scores) -> Option<f64>) -> Measure {
    Measure { name, label, unit, read }
}

/// The count of jobs that did not succeed comes first.
pub static MEASURES: [Measure; 23] = {
    use Unit::{Count, Millis, Ratio, Share};
    [
        measure("unsuccessful", "Jobs that did not succeed", Count, |it| {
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
        measure("slowdown_p50", "Slowdown p50", Ratio, |it| Some(it.slowdown?.p50)),
        measure("slowdown_p95", "Slowdown p95", Ratio, |it| Some(it.slowdown?.p95)),
        measure("fairness", "Fairness", Ratio, |it| it.fairness),
        measure("memory_utilisation", "Memory held", Share, |it| it.memory_utilisation),
        measure("data_local", "Data-local maps", Share, |it| it.figures.data_local),
        measure("wasted_ms", "Work thrown away", Millis, |it| Some(it.figures.wasted_ms as f64)),
        measure("idle_reduce_ms", "Reduces idle", Millis, |it| Some(it.figures.idle_reduce_ms as f64)),
        measure("preempted_containers", "Containers preempted", Count, |it| {
            Some(it.figures.preempted_containers as f64)
        }),
        measure("makespan_ms", "Makespan", Millis, |it| Some(it.figures.makespan_ms as f64)),
        measure("workflow_time_p50_ms", "Workflow time p50", Millis, |it| {
            Some(it.figures.workflow_time_ms?.p50 as f64)
        }),
        measure("workflow_time_p95_ms", "Workflow time p95", Millis, |it| {
            Some(it.figures.workflow_time_ms?.p95 as f64)
        }),
        measure("missed_deadlines", "Missed deadlines", Count, |it| Some(it.figures.missed_deadlines? as f64)),
        measure("node_hours", "Node-hours", Ratio, |it| it.bill?.node_hours),
        measure("cost", "Cost", Ratio, |it| it.bill?.cost),
    ]
};

impl Measure {
    /// By its name in files and flags.
    pub fn named(name: &str) -> Option<&'static Measure> {
        MEASURES.iter().find(|measure| measure.name == name)
    }

    /// Whether a change by this much is for the better.
    pub(crate) fn improves_by(&self, change: f64) -> bool {
        if self.unit == Unit::Share || self.name == "fairness" { change > 0.0 } else { change < 0.0 }
    }
}

impl Unit {
    /// Of an amount that is not negative.
    pub(crate) fn show(self, amount: f64) -> String {
        match self {
            Unit::Millis => text::duration(amount.round() as u64),
            Unit::Share => text::percent(amount),
            Unit::Count if amount.fract() == 0.0 => text::count(amount),
            Unit::Count | Unit::Ratio => text::decimal(amount),
        }
    }

    /// Of the distance between two amounts. That between two shares is in percentage points.
    pub(crate) fn show_difference(self, difference: f64) -> String {
        if self == Unit::Share { format!("{:.1} points", difference * 100.0) } else { self.show(difference) }
    }

    pub(crate) fn show_change(self, change: f64) -> String {
        signed(change, |size| self.show_difference(size))
    }
}

/// `show` gets the amount without its sign.
pub(super) fn signed(amount: f64, show: impl Fn(f64) -> String) -> String {
    let sign = if amount == 0.0 {
        ""
    } else if amount < 0.0 {
        "-"
    } else {
        "+"
    };
    format!("{sign}{}", show(amount.abs()))
}
