//! Leaves out of the results what comes before a scenario's `start`, and counts their time from there.

use std::collections::BTreeMap;
use std::sync::Arc;

use yarnsim_model::{AttemptRecord, JobHistory, Millis, QueueSample, Time};

/// `None` for a job that only loads the cluster.
pub fn job(start: Time, mut history: JobHistory) -> Option<JobHistory> {
    if history.spec.is_background {
        return None;
    }
    let JobHistory { spec, app, job, earlier_ms, .. } = &mut history;
    *earlier_ms = start - app.submit;
    let by = start.min(app.submit).0;
    let spec = Arc::make_mut(spec);
    shift(by, [&mut spec.submit, &mut app.submit]);
    shift(by, spec.links.iter_mut().flat_map(|links| &mut links.deadline));
    shift(by, [&mut app.launch, &mut app.finish, &mut job.master_start, &mut job.finish].into_iter().flatten());
    shift(by, app.intervals.iter_mut().flat_map(|interval| [&mut interval.start, &mut interval.end]));
    for bar in &mut job.gantt.bars {
        shift(by, [&mut bar.requested, &mut bar.start, &mut bar.finish].into_iter().chain(&mut bar.shuffle_finish));
    }
    Some(history)
}

/// `None` for one that had ended by then. Any other is cut at the start.
pub fn attempt(start: Time, mut attempt: AttemptRecord) -> Option<AttemptRecord> {
    let AttemptRecord { requested, start: launch, finish, task, .. } = &mut attempt;
    let is_within = *finish >= start;
    shift(start.0, [requested, finish].into_iter().chain(launch).chain(&mut task.shuffle_finish));
    is_within.then_some(attempt)
}

/// Holds back each queue's last sample from before the start, which is its state at the start.
#[derive(Default)]
pub struct EarlySamples(BTreeMap<Arc<str>, QueueSample>);

impl EarlySamples {
    /// The samples to publish, now that this one has come.
    pub fn add(&mut self, start: Time, sample: QueueSample) -> Vec<QueueSample> {
        let shifted = QueueSample { at: Time(sample.at - start), ..sample };
        if shifted.at == Time::ZERO {
            self.0.insert(shifted.queue.clone(), shifted);
            return Vec::new();
        }
        std::mem::take(&mut self.0).into_values().chain([shifted]).collect()
    }
}

fn shift<'a>(by: Millis, times: impl IntoIterator<Item = &'a mut Time>) {
    times.into_iter().for_each(|time| *time = Time(*time - Time(by)));
}
