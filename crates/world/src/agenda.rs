//! What is to happen to a run, and when: faults, nodes that come and go, actions, arrivals, the release of launchers, and kills.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::Arc;

use yarnsim_model::{Action, ActionKind, AppId, Conf, ConfError, FaultKind, JobKey, JobSpec, Time};
use yarnsim_yarn::ResourceManager;

use crate::actions::Actions;
use crate::workflows::{Consequence, Workflows};
use crate::{FaultSchedule, Fleet, Job, World};

/// The run's jobs by key, and the commands that are not yet due. [`Driver`](crate::Driver) plays it.
pub struct Agenda {
    /// Indexed by [`JobKey`].
    jobs: Vec<JobSlot>,
    pub faults: FaultSchedule,
    pub fleet: Fleet,
    pub(crate) actions: Actions,
    arrivals: JobQueue,
    releases: JobQueue,
    kills: JobQueue,
    pub(crate) workflows: Workflows,
    /// The earliest of all, kept because a replay asks at every instant.
    next_time: Time,
    last_planned: Time,
}

enum JobSlot {
    Unsubmitted(Box<Job>),
    Submitted(AppId),
}

impl Agenda {
    /// With the scenario's jobs, faults and actions. Fails if any of their settings is bad.
    pub fn new(world: &World, rm: &ResourceManager) -> Result<Agenda, ConfError> {
        let jobs = world.prepare_all()?;
        let mut agenda = Agenda {
            jobs: Vec::with_capacity(jobs.len()),
            faults: FaultSchedule::new(world)?,
            fleet: Fleet::new(world, rm),
            actions: Actions::new(world)?,
            arrivals: JobQueue::default(),
            releases: JobQueue::default(),
            kills: JobQueue::default(),
            workflows: Workflows::new(&world.scenario.jobs),
            next_time: Time::NEVER,
            last_planned: Time::ZERO,
        };
        agenda.update_next_time();
        for job in jobs {
            let (at, kill_at) = (job.spec.submit, job.spec.links.as_ref().and_then(|links| links.kill_at));
            let key = agenda.add_job(job);
            kill_at.into_iter().for_each(|at| agenda.plan_kill(at, key));
            if !agenda.workflows.is_waiting(key) {
                agenda.plan_arrival(at, key);
            }
        }
        for fault in &world.scenario.faults {
            agenda.plan_fault(fault.at, fault.kind);
        }
        for action in &world.scenario.actions {
            agenda.plan_action(world, action.clone());
        }
        Ok(agenda)
    }

    /// Reads the settings of a job that is not in the scenario. Pass it to [`Agenda::add_job`] before preparing another.
    pub fn prepare(&self, world: &World, spec: JobSpec) -> Result<Job, ConfError> {
        world.prepare(self.next_key(), spec.into())
    }

    /// Keeps the job until it is submitted.
    pub fn add_job(&mut self, job: Job) -> JobKey {
        let key = self.next_key();
        assert_eq!(job.key, key, "jobs are added in the order in which they were prepared");
        self.jobs.push(JobSlot::Unsubmitted(job.into()));
        key
    }

    /// The job's application, once it has been submitted.
    pub fn app(&self, job: JobKey) -> Option<AppId> {
        match self.jobs.get(job.index())? {
            JobSlot::Submitted(app) => Some(*app),
            JobSlot::Unsubmitted(_) => None,
        }
    }

    /// When something is next due; [`Time::NEVER`] if nothing is left.
    #[inline]
    pub fn next_time(&self) -> Time {
        self.next_time
    }

    /// The time of the last arrival, kill, fault or action, past or to come. Random crashes do not count.
    pub fn last_planned(&self) -> Time {
        self.last_planned
    }

    /// Whether any job is still to arrive.
    #[inline]
    pub fn has_arrivals(&self) -> bool {
        !self.arrivals.0.is_empty()
    }

    /// The cluster's settings, as the refreshes of the queues so far have left them.
    pub fn queue_settings(&self, world: &World) -> Conf {
        self.actions.configuration(world).0
    }

    pub(crate) fn has_job(&self, job: JobKey) -> bool {
        job.index() < self.jobs.len()
    }

    pub(crate) fn plan_fault(&mut self, at: Time, fault: FaultKind) {
        self.faults.plan(at, fault);
        self.note_planned(at);
    }

    pub(crate) fn plan_action(&mut self, world: &World, action: Action) {
        if let ActionKind::Drain { .. } = action.kind {
            self.fleet.track_applications(world);
        }
        self.note_planned(action.at);
        self.actions.plan(action);
    }

    pub(crate) fn plan_arrival(&mut self, at: Time, job: JobKey) {
        self.arrivals.push(at, job);
        self.note_planned(at);
        if let JobSlot::Unsubmitted(job) = &self.jobs[job.index()] {
            self.last_planned = self.last_planned.max(at + job.spec.kill_after.unwrap_or(0));
        }
    }

    /// Each is at least a millisecond away, like any timer.
    pub(crate) fn plan_consequences(&mut self, now: Time, consequences: Vec<Consequence>) {
        for consequence in consequences {
            match consequence {
                Consequence::Submit(at, job) => self.plan_arrival(at.max(now + 1), job),
                Consequence::Release(at, job) => {
                    self.releases.push(at.max(now + 1), job);
                    self.note_planned(at.max(now + 1));
                }
            }
        }
    }

    pub(crate) fn plan_kill(&mut self, at: Time, job: JobKey) {
        self.kills.push(at, job);
        self.note_planned(at);
    }

    /// See [`FaultSchedule::note_commanded`].
    pub(crate) fn note_commanded(&mut self, fault: FaultKind) {
        self.faults.note_commanded(fault);
    }

    pub(crate) fn add_node(&mut self, now: Time, world: &World) {
        self.faults.add_node(now, false);
        self.fleet.add_node(world);
        self.update_next_time();
    }

    pub(crate) fn pop_fault(&mut self, now: Time) -> Option<FaultKind> {
        self.faults.pop(now)
    }

    /// An action waits for the arrivals of its own millisecond only if it is about one of them, or is to follow one.
    pub(crate) fn pop_action(&mut self, now: Time) -> Option<ActionKind> {
        let is_unsubmitted = |job: JobKey| matches!(self.jobs.get(job.index()), Some(JobSlot::Unsubmitted(_)));
        self.actions.pop(now, |job| is_unsubmitted(job) && self.arrivals.next_time() <= now)
    }

    pub(crate) fn pop_arrival(&mut self, now: Time) -> Option<JobKey> {
        self.arrivals.pop(now)
    }

    pub(crate) fn pop_release(&mut self, now: Time) -> Option<JobKey> {
        self.releases.pop(now)
    }

    pub(crate) fn pop_kill(&mut self, now: Time) -> Option<JobKey> {
        self.kills.pop(now)
    }

    /// Call this once everything that was due has been popped.
    pub(crate) fn update_next_time(&mut self) {
        self.next_time = [&self.arrivals, &self.releases, &self.kills]
            .map(JobQueue::next_time)
            .into_iter()
            .chain([self.fleet.next_time(), self.actions.next_time()])
            .fold(self.faults.next_time(), Time::min);
    }

    /// Hands over a job that has no application yet, as submitted at `now` under `app`.
    pub(crate) fn take_job(&mut self, now: Time, key: JobKey, app: AppId) -> Job {
        let slot = std::mem::replace(&mut self.jobs[key.index()], JobSlot::Submitted(app));
        let JobSlot::Unsubmitted(mut job) = slot else { unreachable!("a job is submitted once") };
        if job.spec.submit != now {
            Arc::make_mut(&mut job.spec).submit = now;
        }
        *job
    }

    fn note_planned(&mut self, at: Time) {
        self.last_planned = self.last_planned.max(at);
        self.next_time = self.next_time.min(at);
    }

    fn next_key(&self) -> JobKey {
        JobKey(self.jobs.len() as u32)
    }
}

/// By time and then by key, so that it makes no difference when, or in what order, the commands were given.
#[derive(Default)]
struct JobQueue(BinaryHeap<Reverse<(Time, JobKey)>>);

impl JobQueue {
    fn push(&mut self, at: Time, job: JobKey) {
        self.0.push(Reverse((at, job)));
    }

    fn next_time(&self) -> Time {
        self.0.peek().map_or(Time::NEVER, |&Reverse((at, _))| at)
    }

    fn pop(&mut self, now: Time) -> Option<JobKey> {
        if self.next_time() > now {
            return None;
        }
        self.0.pop().map(|Reverse((_, job))| job)
    }
}
