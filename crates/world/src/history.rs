//! Joins the ResourceManager's record of each application with its master's, as a job history server would.

use std::collections::HashSet;
use std::sync::Arc;

use yarnsim_model::{
    AppId, AppMap, ApplicationMaster, AttemptRecord, ContainerId, JobHistory, JobRecord, JobSpec, NodeId, NodeSample,
    QueueSample, Record, Recorder, RefusedAction, Time,
};

use crate::run_start::{self, EarlySamples};
use crate::{Job, World, waste};

/// Holds the records that the state machines give, until they are published to a [`Recorder`].
#[derive(Default)]
pub struct History {
    /// The jobs that have been submitted and have not ended.
    open: AppMap<(Job, Option<JobRecord>)>,
    /// The jobs with a record of their own that have been submitted since the last publishing.
    submitted: Vec<(AppId, Arc<JobSpec>)>,
    /// The applications that only load the cluster.
    background: HashSet<AppId>,
    early_samples: EarlySamples,
    attempts: Vec<AttemptRecord>,
    samples: Vec<QueueSample>,
    ended: Vec<JobHistory>,
    notes: Vec<Note>,
}

/// What the world itself has to record.
pub(crate) enum Note {
    Nodes(NodeSample),
    Refused(RefusedAction),
}

impl History {
    /// Call this before the ResourceManager hears of the job.
    pub fn open(&mut self, app: AppId, job: Job) {
        self.submitted.extend(job.spec.actual.is_some().then(|| (app, job.spec.clone())));
        self.background.extend(job.spec.is_background.then_some(app));
        self.open.insert(app, (job, None));
    }

    /// How many jobs have been submitted and have not ended.
    pub fn open_jobs(&self) -> usize {
        self.open.len()
    }

    /// A job that has not ended, and the record of its last master.
    pub fn job(&self, app: AppId) -> Option<(&Job, Option<&JobRecord>)> {
        self.open.get(app).map(|(job, previous)| (job, previous.as_ref()))
    }

    /// The master for a container that has just started, unless its job has ended.
    pub fn master(&self, container: ContainerId, node: NodeId) -> Option<Box<dyn ApplicationMaster>> {
        let (job, previous) = self.job(container.app())?;
        Some(job.master(container, node, previous))
    }

    /// A master's record is kept for its successor, and until its application ends. The rest awaits publishing.
    #[inline]
    pub fn record(&mut self, record: Record) {
        match record {
            Record::Job(job_record) => {
                if let Some((_, latest)) = self.open.get_mut(job_record.app) {
                    *latest = Some(*job_record);
                }
            }
            Record::App(mut app) => {
                if let Some((job, job_record)) = self.open.remove(app.app) {
                    let mut job_record = job_record.unwrap_or_else(|| job.unstarted(app.app));
                    job.application.explain(&mut app, &mut job_record);
                    waste::explain(&mut app.waits, &job_record, &*job.application);
                    self.ended.push(JobHistory {
                        key: job.key,
                        spec: job.spec,
                        app: *app,
                        job: job_record,
                        earlier_ms: 0,
                    });
                }
            }
            Record::Attempt(attempt) => self.attempts.push(*attempt),
            Record::Queue(sample) => self.samples.push(*sample),
        }
    }

    pub(crate) fn note(&mut self, note: Note) {
        self.notes.push(note);
    }

    /// Hands over what has been recorded since the last call.
    #[inline]
    pub fn publish(&mut self, world: &World, recorder: &mut dyn Recorder) {
        if self.attempts.is_empty() && self.samples.is_empty() && self.ended.is_empty() && self.notes.is_empty() {
            return;
        }
        self.submitted.drain(..).for_each(|(app, job)| recorder.recorded_job_submitted(app, &job));
        if !world.record_attempts {
            self.attempts.clear();
        }
        if world.scenario.start > Time::ZERO {
            self.count_from(world.scenario.start);
        }
        self.attempts.drain(..).for_each(|attempt| recorder.attempt(&attempt, &world.topology));
        self.samples.drain(..).for_each(|sample| recorder.sample(&sample));
        let in_run = |at: Time| Time(at - world.scenario.start);
        self.notes.drain(..).for_each(|note| match note {
            Note::Nodes(sample) => recorder.nodes(&NodeSample { at: in_run(sample.at), ..sample }),
            Note::Refused(action) => recorder.refused(&RefusedAction { at_ms: in_run(action.at_ms), ..action }),
        });
        self.ended.drain(..).for_each(|job| recorder.job(job));
    }

    fn count_from(&mut self, start: Time) {
        let attempts = self.attempts.drain(..).filter(|attempt| !self.background.contains(&attempt.app));
        self.attempts = attempts.filter_map(|attempt| run_start::attempt(start, attempt)).collect();
        self.samples = self.samples.drain(..).flat_map(|sample| self.early_samples.add(start, sample)).collect();
        self.ended = self.ended.drain(..).filter_map(|job| run_start::job(start, job)).collect();
    }
}
