//! Hadoop's `RMAppManager`: accepts jobs, from the scenario and from clients.

use std::sync::LazyLock;

use tonic::Status;
use yarnsim_formats::hadoop::{Modelled, trim_job};
use yarnsim_model::{JobSpec, Submission, Work};
use yarnsim_world::{Job, modelled_keys};

use super::State;
use super::jobs::JobWatch;
use super::schedule::Scheduled;
use crate::api::job_report::{Kind, State as JobState};
use crate::wire::{self, invalid};
use crate::{api, limits};

static MODELLED: LazyLock<Modelled> = LazyLock::new(|| Modelled::new(&modelled_keys()));

impl State {
    pub fn submit_from_scenario(&mut self, job: Job) {
        let (app, _) = self.admit(job, false, String::new());
        self.schedule.note_arrival(app);
    }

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
        let job = self.world.prepare(self.jobs.next_place(), spec.into()).map_err(invalid)?;
        let tasks = match &job.spec.work {
            Work::Containers(work) => work.groups.iter().map(|group| u64::from(group.count)).sum(),
            Work::MapReduce(_) => job.plan().map_or(0, |plan| u64::from(plan.maps) + u64::from(plan.reduces)),
        };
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
        let job_watch = self.admit(job, unmanaged, request_id);
        // A job that is rejected has ended already.
        self.check_archive().map(|()| job_watch)
    }

    fn admit(&mut self, job: Job, unmanaged: bool, request_id: String) -> JobWatch {
        let app = self.rm.new_application();
        let submission = job.submission();
        let submission = Submission { master: submission.master.filter(|_| !unmanaged), ..submission };
        let (spec, plan) = (job.spec.clone(), job.unstarted(app));
        self.history.open(app, job);
        // A rejection reaches the client and the results as a record.
        self.rm.submit(self.now, app, &submission).ok();
        let kind = match spec.work {
            Work::MapReduce(_) => Kind::MapReduce,
            Work::Containers(_) if unmanaged => Kind::Unmanaged,
            Work::Containers(_) => Kind::Containers,
        };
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
            uber: plan.uber,
            not_uber: plan.not_uber,
            maps: plan.maps,
            reduces: plan.reduces,
            progress: Some(api::Progress::default()),
            submit_ms: self.now.0,
            ..Default::default()
        };
        tracing::info!(application = %report.application_id, name = ?report.name, time_ms = self.now.0, "submitted");
        let job_watch = self.jobs.track(app, report, request_id);
        if let Some(age) = spec.kill_after {
            self.schedule.add(self.now + age, Scheduled::Kill(app));
        }
        self.apply_effects();
        job_watch
    }
}
