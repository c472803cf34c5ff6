//! What clients can learn of the jobs, kept until a while after each has ended.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::ops::RangeBounds;

use tokio::sync::watch;
use tonic::Status;
use yarnsim_model::{AppId, ClusterStamp, ContainerId, Counters, JobHistory, JobKey, NodeId, Outcome, Time};

use crate::api;
use crate::api::job_event::Kind as Event;
use crate::api::job_report::State as JobState;

pub struct Jobs {
    tracked: BTreeMap<AppId, TrackedJob>,
    /// Those of them that have ended, oldest first, and how many of those are kept.
    completed: VecDeque<AppId>,
    kept: usize,
    by_request: HashMap<String, AppId>,
    submitted: u32,
    /// How many jobs the scenario has. Clients' jobs have the keys after theirs.
    scenario_jobs: usize,
    /// How many of the scenario's jobs have arrived, and how many of clients' that a scenario can describe.
    from_scenario: u32,
    from_clients: u32,
    /// The last of those, by its key in a replay.
    last_arrival: Option<(Time, JobKey)>,
    /// How many have ever ended in each state.
    ended_by_state: BTreeMap<JobState, u64>,
    /// Those of them whose master did not unregister.
    ended_by_rm: BTreeMap<JobState, u64>,
}

struct TrackedJob {
    status: watch::Sender<JobStatus>,
    request_id: String,
    key: JobKey,
    replay_key: Option<JobKey>,
    /// The last master that the launcher was told to stop.
    stopped_master: Option<ContainerId>,
}

#[derive(Default)]
pub struct JobStatus {
    /// Without its current usage, which the ledger has, and without the counters, which are smaller as [`Counters`].
    pub report: api::JobReport,
    /// Empty until it has ended.
    pub counters: Counters,
    /// Every event but progress.
    pub milestones: Vec<(Event, Time)>,
    /// The container of each master that has been launched, and how many of those were preempted and replaced.
    pub masters: Vec<(ContainerId, NodeId)>,
    pub preempted_masters: u32,
}

/// A subscription to a job's status, which stays readable after the job is forgotten.
pub type JobWatch = (AppId, watch::Receiver<JobStatus>);

impl Jobs {
    pub fn new(scenario_jobs: usize, kept: usize) -> Jobs {
        Jobs {
            tracked: BTreeMap::new(),
            completed: VecDeque::new(),
            kept,
            by_request: HashMap::new(),
            submitted: 0,
            scenario_jobs,
            from_scenario: 0,
            from_clients: 0,
            last_arrival: None,
            ended_by_state: BTreeMap::new(),
            ended_by_rm: BTreeMap::new(),
        }
    }

    pub fn track(&mut self, app: AppId, key: JobKey, report: api::JobReport) {
        self.submitted += 1;
        let replay_key = if key.index() < self.scenario_jobs {
            self.from_scenario += 1;
            Some(JobKey(key.0 + self.from_clients))
        } else if report.kind() != api::job_report::Kind::Unmanaged {
            self.from_clients += 1;
            Some(JobKey(self.from_scenario + self.from_clients - 1))
        } else {
            None
        };
        self.last_arrival = replay_key.map(|key| (Time(report.submit_ms), key)).or(self.last_arrival);
        let milestones = vec![(Event::Submitted, Time(report.submit_ms))];
        let status = watch::Sender::new(JobStatus { report, milestones, ..JobStatus::default() });
        let job = TrackedJob { status, request_id: String::new(), key, replay_key, stopped_master: None };
        self.tracked.insert(app, job);
    }

    /// Remembers which call submitted the job, so that a retry does not submit it again.
    pub fn note_request(&mut self, app: AppId, request_id: String) {
        if let Some(tracked) = self.tracked.get_mut(&app).filter(|_| !request_id.is_empty()) {
            tracked.request_id.clone_from(&request_id);
            self.by_request.insert(request_id, app);
        }
    }

    /// The job that an earlier call with this id submitted.
    pub fn requested(&self, request_id: &str) -> Option<AppId> {
        self.by_request.get(request_id).copied()
    }

    /// Those that have been forgotten count too.
    pub fn ended(&self) -> u64 {
        self.ended_by_state.values().sum()
    }

    /// Those that have been forgotten count too.
    pub fn count_in(&self, state: JobState) -> u64 {
        let known = || self.statuses().filter(|(_, status)| status.report.state() == state).count() as u64;
        self.ended_by_state.get(&state).copied().unwrap_or_else(known)
    }

    /// How many have ended in this state without their master unregistering.
    pub fn ended_by_rm(&self, state: JobState) -> u64 {
        self.ended_by_rm.get(&state).copied().unwrap_or(0)
    }

    pub fn submitted(&self) -> u32 {
        self.submitted
    }

    /// What commands call the job.
    pub fn key(&self, app: AppId) -> JobKey {
        self.tracked[&app].key
    }

    /// The job's key in a replay of the run folder, whose scenario has clients' jobs among its own. Its master draws
    /// by this one, so that the replay meets the same stragglers. `None` if it is unmanaged.
    pub fn replay_key(&self, app: AppId) -> Option<JobKey> {
        self.tracked[&app].replay_key
    }

    /// The key in a replay of the last job to have arrived, if it did at `now`.
    pub fn last_arrival_at(&self, now: Time) -> Option<JobKey> {
        self.last_arrival.filter(|&(at, _)| at == now).map(|(_, key)| key)
    }

    /// Oldest first.
    pub fn statuses(&self) -> impl DoubleEndedIterator<Item = (AppId, watch::Ref<'_, JobStatus>)> {
        self.statuses_in(..)
    }

    pub fn statuses_in(
        &self,
        apps: impl RangeBounds<AppId>,
    ) -> impl DoubleEndedIterator<Item = (AppId, watch::Ref<'_, JobStatus>)> {
        self.tracked.range(apps).map(|(&app, job)| (app, job.status.borrow()))
    }

    pub fn was_stopped(&self, master: ContainerId) -> bool {
        self.tracked[&master.app()].stopped_master == Some(master)
    }

    pub fn note_master_stopped(&mut self, master: ContainerId) {
        if let Some(tracked) = self.tracked.get_mut(&master.app()) {
            tracked.stopped_master = Some(master);
        }
    }

    pub fn follow(&self, app: AppId) -> Result<JobWatch, Status> {
        match self.tracked.get(&app) {
            Some(tracked) => Ok((app, tracked.status.subscribe())),
            None if (1..=self.submitted).contains(&app.0) => Err(Status::not_found(format!(
                "job {} ended too long ago: the cluster remembers {} that have ended, and its run folder has them all",
                app.0, self.kept
            ))),
            None => {
                Err(Status::not_found(format!("there is no job {}; the cluster has had {}", app.0, self.submitted)))
            }
        }
    }

    pub fn note(&self, app: AppId, event: Event, at: Time, change: impl FnOnce(&mut JobStatus)) {
        if let Some(tracked) = self.tracked.get(&app) {
            tracked.status.send_modify(|status| {
                change(status);
                status.milestones.push((event, at));
            });
        }
    }

    pub fn note_progress(&self, app: AppId, progress: api::Progress) {
        let fraction = |sent: f32| if sent > 0.0 { sent.min(1.0) } else { 0.0 };
        let api::Progress { overall, map, reduce } = progress;
        let progress = api::Progress { overall: fraction(overall), map: fraction(map), reduce: fraction(reduce) };
        if let Some(tracked) = self.tracked.get(&app) {
            tracked.status.send_if_modified(|status| status.report.progress.replace(progress) != Some(progress));
        }
    }

    pub fn note_unregistration(&self, app: AppId) {
        self.change_quietly(app, |report| report.unregistered = true);
    }

    pub fn note_placement(&self, app: AppId, queue: String, priority: i32) {
        self.change_quietly(app, |report| (report.queue, report.priority) = (queue, priority));
    }

    /// For what is no event, so that nobody is woken.
    fn change_quietly(&self, app: AppId, change: impl FnOnce(&mut api::JobReport)) {
        self.tracked[&app].status.send_if_modified(|status| {
            change(&mut status.report);
            false
        });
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
        *self.ended_by_state.entry(state).or_default() += 1;
        *self.ended_by_rm.entry(state).or_default() +=
            u64::from(!self.tracked[&app].status.borrow().report.unregistered);
        self.note(app, Event::Ended, finish, |JobStatus { report, counters, .. }| {
            report.set_state(state);
            report.finish_ms = Some(finish.0);
            report.diagnostics = history.app.diagnostics;
            report.memory_mb_ms = history.app.usage.memory_mb_ms;
            report.vcore_ms = history.app.usage.vcore_ms;
            report.preempted_containers = history.app.usage.preempted_containers;
            *counters = history.job.counters;
            report.counters_modelled = history.job.modelled;
            if state == JobState::Succeeded {
                let done = |tasks: u32| tasks.min(1) as f32;
                report.progress =
                    Some(api::Progress { overall: 1.0, map: done(report.maps), reduce: done(report.reduces) });
            }
        });
        self.completed.push_back(app);
        while self.completed.len() > self.kept {
            let forgotten = self.completed.pop_front().and_then(|app| self.tracked.remove(&app));
            self.by_request.remove(&forgotten.expect("a job is forgotten once").request_id);
        }
    }
}
