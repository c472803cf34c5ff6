//! A run in memory, with as little of each job as studies need.

use std::collections::BTreeMap;

use yarnsim_model::{
    AttemptRecord, Cause, JobHistory, JobKey, Millis, NodeSample, Outcome, QueueSample, Recorder, RefusedAction,
    ResourceType, Topology,
};

use crate::figures::JobFigures;
use crate::timeline::Timeline;
use crate::{ExpectedFailure, Header, Job, Result, RunFolder};

/// It is recorded from a replay, or read from a folder.
#[derive(Clone, Debug)]
pub struct Run {
    pub header: Header,
    /// In the scenario's order, once the run has ended.
    pub jobs: Vec<CompactJob>,
    pub(super) timeline: Timeline,
}

/// A [`Job`] without its counters and its reasons.
#[derive(Clone, Debug)]
pub struct CompactJob {
    pub(super) key: JobKey,
    pub(super) number: u32,
    pub(super) job_id: Box<str>,
    pub source_id: Box<str>,
    pub name: Box<str>,
    pub(super) queue: Box<str>,
    pub(super) diagnostics: Box<str>,
    pub(super) causes: Box<[(Cause, Millis)]>,
    pub(super) figures: JobFigures,
    expected_failure: Option<ExpectedFailure>,
}

impl CompactJob {
    fn of(job: &Job) -> CompactJob {
        let texts = [&job.job_id, &job.source_id, &job.name, &job.queue, &job.diagnostics];
        let [job_id, source_id, name, queue, diagnostics] = texts.map(|text| text.as_str().into());
        let causes = job.waits.iter().map(|wait| (wait.reason.cause, wait.ms)).collect();
        let Job { number, expected_failure, .. } = *job;
        let (key, figures) = (job.key(), job.figures());
        CompactJob { key, number, job_id, source_id, name, queue, diagnostics, causes, figures, expected_failure }
    }

    /// What became of it.
    pub fn state(&self) -> Outcome {
        self.figures.state
    }

    /// From submission to the end, if it succeeded.
    pub fn time_to_succeed(&self) -> Option<Millis> {
        self.figures.time().filter(|_| self.figures.succeeded())
    }

    /// Whether its times count: it succeeded, or it failed as it did in its record.
    pub(super) fn is_complete(&self) -> bool {
        self.figures.is_complete()
    }

    /// Whether the configuration failed, killed, rejected or stalled it. That leaves the other jobs more room.
    pub(super) fn is_lost(&self) -> bool {
        !self.figures.succeeded() && self.expected_failure.is_none()
    }

    /// From submission until its first master was launched.
    pub fn am_wait(&self) -> Option<Millis> {
        self.figures.am_wait_ms
    }

    /// The same, or its whole time if it ended without a master.
    pub(super) fn time_without_master(&self) -> Option<Millis> {
        self.am_wait().or(self.figures.time())
    }
}

impl Run {
    /// An empty run, to record into.
    pub fn new(header: Header) -> Run {
        Run { header, jobs: Vec::new(), timeline: Timeline::default() }
    }

    /// Closes the record. `stall` is the cause, if the run stalled.
    pub fn end(&mut self, stall: Option<String>) {
        self.header.end(stall);
        self.jobs.sort_by_cached_key(|job| job.key);
    }

    pub(super) fn read(folder: &RunFolder) -> Result<Run> {
        let mut jobs = Vec::new();
        folder.for_each_job(|job| jobs.push(CompactJob::of(job)))?;
        jobs.sort_by_cached_key(|job| job.key);
        Ok(Run { header: folder.header().clone(), jobs, timeline: folder.timeline()? })
    }

    pub(super) fn jobs_by_queue(&self) -> BTreeMap<&str, Vec<&CompactJob>> {
        let mut queues = BTreeMap::<_, Vec<_>>::new();
        self.jobs.iter().for_each(|job| queues.entry(&*job.queue).or_default().push(job));
        queues
    }

    /// The memory-time that the cluster had from the first submission to the end.
    pub(super) fn available_mb_ms(&self) -> f64 {
        let (start, last_finish) = span(self.jobs.iter());
        self.timeline.available(&self.header, ResourceType::Memory, start, self.timeline.end(last_finish))
    }

    /// The same from the first submission of these jobs to the end of the last of them.
    pub(super) fn available_mb_ms_during<'a>(&self, jobs: impl Iterator<Item = &'a CompactJob> + Clone) -> f64 {
        let (start, end) = span(jobs);
        self.timeline.available(&self.header, ResourceType::Memory, start, end)
    }
}

fn span<'a>(jobs: impl Iterator<Item = &'a CompactJob> + Clone) -> (Millis, Millis) {
    let start = jobs.clone().map(|job| job.figures.submit_ms).min();
    (start.unwrap_or(0), jobs.filter_map(|job| job.figures.end()).max().unwrap_or(0))
}

impl Recorder for Run {
    fn job(&mut self, job: JobHistory) {
        self.jobs.push(CompactJob::of(&Job::new(job, &self.header)));
    }

    fn attempt(&mut self, _: &AttemptRecord, _: &Topology) {}

    fn sample(&mut self, sample: &QueueSample) {
        self.timeline.queues.push(sample.clone());
    }

    fn nodes(&mut self, sample: &NodeSample) {
        self.timeline.nodes.push(*sample);
    }

    fn refused(&mut self, action: &RefusedAction) {
        self.header.refused_actions.push(action.clone());
    }
}
