//! Hadoop's `RMAppManager`: checks clients' jobs, and starts the report of every job.

use std::sync::LazyLock;

use tonic::Status;
use yarnsim_formats::hadoop::{Modelled, trim_job};
use yarnsim_model::{AppId, JobSpec, Submission};
use yarnsim_world::{Commands, modelled_keys};

use super::State;
use super::jobs::JobWatch;
use crate::api::job_report::{Kind, State as JobState};
use crate::wire::{self, invalid};
use crate::{api, limits};

pub static MODELLED: LazyLock<Modelled> = LazyLock::new(|| Modelled::new(&modelled_keys()));

impl State {
    /// A client's job.
    pub fn submit(&mut self, sent: api::Job, request_id: String) -> Result<JobWatch, Status> {
        if let Some(app) = self.jobs.requested(&request_id) {
            return self.jobs.follow(app);
        }
        self.check_archive()?;
        if self.is_stopping() {
            return Err(Status::unavailable("the cluster is stopping"));
        }
        if self.history.open_jobs() >= limits::UNFINISHED_JOBS {
            let limit = limits::UNFINISHED_JOBS;
            return Err(Status::resource_exhausted(format!("the cluster holds its limit of {limit} unfinished jobs")));
        }
        wire::check_length("request_id", &request_id)?;
        let unmanaged = matches!(sent.work, Some(api::job::Work::Unmanaged(_)));
        let mut spec = JobSpec { submit: self.now, ..wire::read_job(sent)? };
        trim_job(&mut spec, self.world.scenario(), &MODELLED).map_err(invalid)?;
        let job = self.agenda.prepare(&self.world, spec).map_err(invalid)?;
        let tasks = job.application.task_count();
        if tasks > limits::TASKS {
            return Err(invalid(format!(
                "the job has {tasks} tasks, over a live cluster's limit of {}",
                limits::TASKS
            )));
        }
        if !unmanaged {
            self.results.archive().submitted(&job.spec);
            self.check_archive()?;
        }
        let key = self.agenda.add_job(job);
        self.submit_as(key, |job| {
            let submission = job.submission();
            Submission { master: submission.master.filter(|_| !unmanaged), ..submission }
        });
        let app = self.agenda.app(key).expect("the job has just been submitted");
        self.jobs.note_request(app, request_id);
        let job_watch = self.jobs.follow(app)?;
        self.apply_effects();
        // A job that is rejected has ended already.
        self.check_archive().map(|()| job_watch)
    }

    /// Lets clients see a job that has just been submitted.
    pub fn track_job(&mut self, app: AppId, submission: Submission) {
        let (job, _) = self.history.job(app).expect("no record of the job has been carried out");
        let (spec, plan) = (&job.spec, job.unstarted(app));
        let kind = if submission.master.is_none() { Kind::Unmanaged } else { wire::kind_of(&*spec.work) };
        let admitted = self.rm.report(app);
        let report = api::JobReport {
            job_id: self.stamp.job(app).to_string(),
            application_id: self.stamp.application(app).to_string(),
            attempt_id: admitted.as_ref().map(|it| self.stamp.attempt(it.attempt).to_string()).unwrap_or_default(),
            source_id: spec.source_id.clone(),
            name: submission.name,
            user: submission.user,
            queue: admitted.as_ref().map_or(submission.queue, |it| it.record.queue.clone()),
            priority: self.rm.ledger().apps().get(app).map_or(0, |app| app.priority),
            kind: kind.into(),
            state: JobState::Accepted.into(),
            framework: spec.work.framework().name.to_owned(),
            progress: Some(api::Progress::default()),
            submit_ms: self.now.0,
            ..wire::describe_tasks(plan)
        };
        tracing::info!(application = %report.application_id, name = ?report.name, time_ms = self.now.0, "submitted");
        self.jobs.track(app, job.key, report);
    }
}
