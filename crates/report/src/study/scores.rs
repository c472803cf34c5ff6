//! How well a scheduler served some jobs.

use serde::Serialize;
use yarnsim_model::Millis;

use super::{CompactJob, Run};
use crate::figures::{FiguresBuilder, ratio};
use crate::{Bill, Figures, Spread};

#[derive(Clone, Debug, PartialEq, Serialize)]
pub(crate) struct Scores {
    #[serde(flatten)]
    pub figures: Figures,
    /// How long jobs were held back. This, the next two and the times above are of the jobs that are complete.
    pub wait_ms: Option<Spread<Millis>>,
    /// A job's time, over the part of it in which it was not held back. Each counts as at least a second.
    pub slowdown: Option<Spread<f64>>,
    /// Jain's index of the jobs' speeds, the inverses of their slowdowns: 1 if all were slowed alike.
    pub fairness: Option<f64>,
    /// The share of the cluster's memory that these jobs held over the run.
    pub memory_utilisation: Option<f64>,
    /// A queue has none.
    #[serde(flatten)]
    pub bill: Option<Bill>,
}

impl Scores {
    /// `available_mb_ms` is the memory-time of the whole cluster.
    pub fn of<'a>(jobs: impl IntoIterator<Item = &'a CompactJob>, available_mb_ms: f64) -> Scores {
        let mut builder = FiguresBuilder::default();
        let jobs = jobs.into_iter().inspect(|job| builder.add(&job.figures));
        let complete: Vec<&CompactJob> = jobs.filter(|job| job.is_complete()).collect();
        let spread =
            |amount: fn(&CompactJob) -> Option<Millis>| Spread::of_times(complete.iter().copied().filter_map(amount));
        let slowdown = |job: &&CompactJob| {
            let time = job.figures.time()?;
            Some(time.max(1000) as f64 / time.saturating_sub(job.figures.held_back_ms).max(1000) as f64)
        };
        let slowdowns: Vec<f64> = complete.iter().filter_map(slowdown).collect();
        let speeds = || slowdowns.iter().map(|slowdown| slowdown.recip());
        let (sum, squares): (f64, f64) = (speeds().sum(), speeds().map(|speed| speed * speed).sum());
        let (job_time_ms, am_wait_ms) = (spread(|job| job.figures.time()), spread(CompactJob::time_without_master));
        let figures = Figures { job_time_ms, am_wait_ms, ..builder.figures() };
        Scores {
            wait_ms: spread(|job| Some(job.figures.held_back_ms)),
            fairness: ratio(sum * sum, slowdowns.len() as f64 * squares),
            slowdown: Spread::of(slowdowns),
            memory_utilisation: ratio(figures.held_in_run[0] as f64, available_mb_ms),
            bill: None,
            figures,
        }
    }

    /// Adds what the run's nodes took until the last of these jobs ended.
    pub fn with_bill(self, run: &Run) -> Scores {
        Scores { bill: Some(run.timeline.bill(&self.figures)), ..self }
    }
}
