//! Takes jobs in, and keeps what clients can learn of them.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::Arc;

use tokio::sync::watch;
use tonic::Status;
use yarnsim_model::{AppId, AppRecord, ClusterStamp, JobHistory, JobSpec, Outcome, Submission, Time, Work};
use yarnsim_world::Job;

use super::State;
use super::errands::Errand;
use super::state::{Phase, Planned};
use crate::api::job_event::Kind as Event;
use crate::api::job_report::{Kind, State as JobState};
use crate::wire::{self, invalid};
use crate::{api, limits};

pub struct Jobs {
    pub tracked: BTreeMap<AppId, Tracked>,
    /// Those of them that have ended, oldest first, and how many of those are kept.
    ended: VecDeque<AppId>,
    kept: usize,
    by_request: HashMap<String, AppId>,
    pub submitted: u32,
    /// How many have ever ended in each state.
    pub outcomes: BTreeMap<JobState, u64>,
    /// Those of them whose master did not unregister.
    pub cut_short: BTreeMap<JobState, u64>,
}

pub struct Tracked {
    pub story: watch::Sender<Story>,
    request_id: String,
    /// The first is under way.
    pub errands: VecDeque<(Time, Errand)>,
    /// The ResourceManager's account, while errands are left that may bring in the master's.
    pub closing: Option<Box<AppRecord>>,
}

pub struct Story {
    /// Without what the ledger knows.
    pub report: api::JobReport,
    /// Every event but progress.
    pub milestones: Vec<(Event, Time)>,
}

/// A job's story, which its reader can finish even if the job is forgotten meanwhile.
pub type Following = (AppId, watch::Receiver<Story>);

impl Jobs {
    pub fn new(kept: usize) -> Jobs {
        let (tracked, ended, by_request, outcomes, cut_short) = Default::default();
        Jobs { tracked, ended, kept, by_request, submitted: 0, outcomes, cut_short }
    }

    pub fn follow(&self, app: AppId) -> Result<Following, Status> {
        match self.tracked.get(&app) {
            Some(tracked) => Ok((app, tracked.story.subscribe())),
            None if (1..=self.submitted).contains(&app.0) => Err(Status::not_found(format!(
                "job {} ended too long ago: the cluster remembers {} that have ended, and its run folder has them all",
                app.0, self.kept
            ))),
            None => {
                Err(Status::not_found(format!("there is no job {}; the cluster has had {}", app.0, self.submitted)))
            }
        }
    }

    pub fn note(&self, app: AppId, event: Event, at: Time, change: impl FnOnce(&mut api::JobReport)) {
        if let Some(tracked) = self.tracked.get(&app) {
            tracked.story.send_modify(|story| {
                change(&mut story.report);
                story.milestones.push((event, at));
            });
        }
    }

    pub fn note_progress(&self, app: AppId, progress: api::Progress) {
        let fraction = |sent: f32| if sent > 0.0 { sent.min(1.0) } else { 0.0 };
        let api::Progress { overall, map, reduce } = progress;
        let progress = api::Progress { overall: fraction(overall), map: fraction(map), reduce: fraction(reduce) };
        if let Some(tracked) = self.tracked.get(&app) {
            tracked.story.send_if_modified(|story| story.report.progress.replace(progress) != Some(progress));
        }
    }

    pub fn note_unregistration(&self, app: AppId) {
        // It is no event, so nobody is woken.
        self.tracked[&app].story.send_if_modified(|story| {
            story.report.unregistered = true;
            false
        });
    }

    pub fn take_closings(&mut self) -> impl Iterator<Item = Box<AppRecord>> {
        self.tracked.values_mut().filter_map(|tracked| tracked.closing.take())
    }

    pub fn end(&mut self, history: JobHistory, stamp: ClusterStamp) {
        let (app, finish) = (history.app.app, history.finish().unwrap_or(history.app.submit));
        let state = match history.app.outcome {
            Outcome::Succeeded => JobState::Succeeded,
            Outcome::Failed => JobState::Failed,
            Outcome::Killed | Outcome::Stalled => JobState::Killed,
            Outcome::Rejected => JobState::Rejected,
        };
        tracing::info!(application = %stamp.application(app), state = state.as_str_name(), time_ms = finish.0, "ended");
        *self.outcomes.entry(state).or_default() += 1;
        *self.cut_short.entry(state).or_default() += u64::from(!self.tracked[&app].story.borrow().report.unregistered);
        self.note(app, Event::Ended, finish, |report| {
            report.set_state(state);
            report.finish_ms = Some(finish.0);
            report.diagnostics = history.app.diagnostics;
            report.memory_mb_ms = history.app.usage.memory_mb_ms;
            report.vcore_ms = history.app.usage.vcore_ms;
            report.preempted_containers = history.app.usage.preempted_containers;
            report.counters = wire::write_counters(&history.job.counters);
            report.counters_modelled = history.job.modelled;
            if state == JobState::Succeeded {
                let done = |tasks: u32| tasks.min(1) as f32;
                report.progress =
                    Some(api::Progress { overall: 1.0, map: done(report.maps), reduce: done(report.reduces) });
            }
        });
        self.ended.push_back(app);
        while self.ended.len() > self.kept {
            let forgotten = self.ended.pop_front().and_then(|app| self.tracked.remove(&app));
            self.by_request.remove(&forgotten.expect("a job is forgotten once").request_id);
        }
    }
}

impl State {
    pub(super) fn submit_from_scenario(&mut self, spec: Arc<JobSpec>) {
        let job = self.world.prepare(self.jobs.submitted as usize, spec).expect("the scenario's jobs were checked");
        let (app, _) = self.admit(job, false, String::new());
        self.arrived.push(app);
    }

    /// A client's job.
    pub(super) fn submit(&mut self, sent: api::Job, request_id: String) -> Result<Following, Status> {
        if let Some(&app) = self.jobs.by_request.get(&request_id) {
            return self.jobs.follow(app);
        }
        if self.phase == Phase::Stopping {
            return Err(Status::unavailable("the cluster is stopping"));
        }
        if self.history.open_jobs() >= limits::UNFINISHED_JOBS {
            let most = limits::UNFINISHED_JOBS;
            return Err(Status::resource_exhausted(format!("the cluster holds its limit of {most} unfinished jobs")));
        }
        wire::check_length("request_id", &request_id)?;
        let unmanaged = matches!(sent.work, Some(api::job::Work::Unmanaged(_)));
        let spec = JobSpec { submit: self.now, ..wire::read_job(sent)? };
        // Its place keys its random draws, and is the one that it has in the run folder's scenario.
        let job = self.world.prepare(self.jobs.submitted as usize, spec.into()).map_err(invalid)?;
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
            self.archive.submitted(&job.spec);
        }
        Ok(self.admit(job, unmanaged, request_id))
    }

    fn admit(&mut self, job: Job, unmanaged: bool, request_id: String) -> Following {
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
        let (story, reader) = watch::channel(Story { report, milestones: vec![(Event::Submitted, self.now)] });
        if !request_id.is_empty() {
            self.jobs.by_request.insert(request_id.clone(), app);
        }
        self.jobs.submitted += 1;
        self.jobs.tracked.insert(app, Tracked { story, request_id, errands: VecDeque::new(), closing: None });
        if let Some(age) = spec.kill_after {
            self.plan(self.now + age, Planned::Kill(app));
        }
        self.settle();
        (app, reader)
    }
}
