//! What a stall is, for both drivers.
//!
//! Progress is a job that arrives, ends, or has more tasks complete than it ever had. A cluster has stalled when, since
//! the last progress, each of its jobs is idle or livelocked. An idle job has no work that will end by itself, and
//! no node to wait for. A
//! livelocked one keeps trying and gets no further, as when its containers are preempted again and again.

mod diagnosis;
mod timeouts;

use std::collections::HashMap;

use yarnsim_model::{AppId, ConfError, Millis, NodeId, Time, WorkStatus};
use yarnsim_yarn::ResourceManager;

use crate::{Agenda, FaultSchedule, History, World, keys};

/// A job is livelocked once this many looks have found a change that brought it no progress.
const LIVELOCK_LOOKS: u32 = 1000;
/// Endless preemption is costly to play, so after this many the watch stops waiting for a random crash to break it.
const LONG_LIVELOCK_LOOKS: u32 = 20_000;

/// Looks at a cluster at intervals, and says whether it has stalled.
pub struct StallWatch {
    look_interval: Millis,
    /// After this long without work, a job will not move unless something else does.
    longest_yarn_delay: Millis,
    /// How much longer a job must be idle.
    patience: Millis,
    /// The mean time between a node's random crashes, if the watch waits to see whether one frees the cluster.
    crash_interval: Millis,

    next_look: Time,
    last_progress: Time,
    /// The last look that found any job working, or that followed a crash or a repair.
    last_activity: Time,
    /// The last look that found anything different from the one before.
    last_change: Time,
    still_until: Time,
    /// The number of random crashes and repairs, and of nodes that the fleet has removed, at the last look.
    random_fault_count: u64,
    /// The number of jobs at the last look.
    job_count: usize,
    /// In order of id. Left empty while their number keeps changing, which spares a walk over a backlog.
    jobs: Vec<JobWatch>,
}

struct JobWatch {
    app: AppId,
    /// At the last look.
    work_status: WorkStatus,
    /// It changes when a container ends or an ask is sent.
    change_count: u64,
    most_completed: u32,
    idle_since: Time,
    looks_without_progress: u32,
}

impl StallWatch {
    /// For a driver that only reports a stall, and so does that as soon as there is one.
    pub fn prompt(world: &World, rm: &ResourceManager) -> StallWatch {
        StallWatch {
            look_interval: 10_000,
            longest_yarn_delay: timeouts::scheduling(world, rm),
            patience: 0,
            crash_interval: 0,
            next_look: Time::ZERO,
            last_progress: Time::ZERO,
            last_activity: Time::ZERO,
            last_change: Time::ZERO,
            still_until: Time::ZERO,
            random_fault_count: 0,
            job_count: 0,
            jobs: Vec::new(),
        }
    }

    /// For a driver that ends the stalled jobs. It first waits for whatever could free them: YARN's expiries, random
    /// crashes, the configured patience, and what [`StallWatch::wait_until`] names.
    pub fn patient(world: &World, rm: &ResourceManager) -> Result<StallWatch, ConfError> {
        let (settings, prompt) = (world.scenario.cluster_settings(), StallWatch::prompt(world, rm));
        let patience: Millis = settings.get(&keys::STALL_PATIENCE)?;
        Ok(StallWatch {
            look_interval: 60_000,
            longest_yarn_delay: prompt.longest_yarn_delay + timeouts::expiry(&settings)?,
            patience,
            crash_interval: timeouts::crash_interval(&settings)?,
            ..prompt
        })
    }

    /// Forgets what it has seen, and looks again only at the time of the last planned command.
    pub fn wait_until(&mut self, last_planned: Time) {
        self.next_look = last_planned;
        self.still_until = Time::ZERO;
        self.job_count = 0;
        self.jobs.clear();
    }

    /// When to call [`StallWatch::look`].
    #[inline]
    pub fn next_look(&self) -> Time {
        self.next_look
    }

    /// Nothing can change before this, so a replay may skip the routine work between two random crashes.
    #[inline]
    pub fn still_until(&self) -> Time {
        self.still_until
    }

    /// Returns whether the cluster has stalled. `work_status` is the default for a job that has no master.
    pub fn look(
        &mut self,
        now: Time,
        world: &World,
        rm: &ResourceManager,
        agenda: &Agenda,
        work_status: impl Fn(AppId) -> WorkStatus,
    ) -> bool {
        self.next_look = now + self.look_interval;
        let Agenda { faults, fleet, .. } = agenda;
        // Nodes that are removed again and again keep a job from being idle, so they must count towards a livelock.
        let random_fault_count = faults.random_fault_count() + fleet.removals();
        let had_random_fault =
            std::mem::replace(&mut self.random_fault_count, random_fault_count) != random_fault_count;
        if !self.has_the_same_jobs(rm) {
            self.restart(now, rm);
            return false;
        }
        let (mut has_progressed, fleet_busy_until) = (false, fleet.busy_until(now));
        for job in &mut self.jobs {
            let (work_status, app) = (work_status(job.app), rm.ledger().app(job.app));
            let change_count = app.usage.containers + app.usage.unused_containers + app.request_log.demands_sent;
            if had_random_fault || (work_status, change_count) != (job.work_status, job.change_count) {
                has_progressed |= job.update(work_status, change_count);
                self.last_change = now;
                job.idle_since = now;
            } else if work_status.working_since.is_some() {
                job.idle_since = now;
            }
            job.idle_since = job.idle_since.max(fleet_busy_until);
            self.last_activity = self.last_activity.max(job.idle_since);
        }
        // A long task or a long wait needs few looks.
        self.next_look = self.next_look.max(now + ((now - self.last_change) / 8).min(self.longest_yarn_delay / 4));
        if has_progressed {
            self.last_progress = now;
            for job in &mut self.jobs {
                job.idle_since = now;
                job.looks_without_progress = 0;
            }
        }
        let awaits_a_node = self.jobs.iter().any(|job| job.idle_since < now) && awaits_a_node(world, rm, faults);
        let is_long_livelock = self.jobs.iter().any(|job| job.looks_without_progress >= LONG_LIVELOCK_LOOKS);
        let wait_for_crashes =
            if is_long_livelock { 0 } else { timeouts::crashes(self.crash_interval, world.scenario.nodes.len()) };
        let earliest_stall = self.last_progress + self.patience + wait_for_crashes;
        let next_fault = faults.next_time().min(fleet.next_time());
        let next_event = if awaits_a_node { next_fault } else { next_fault.min(earliest_stall) };
        if now - self.last_activity > self.longest_yarn_delay && self.crash_interval > 0 {
            self.still_until = Time(next_event - Time(self.longest_yarn_delay));
            self.next_look = self.next_look.max(self.still_until);
        }
        let is_idle = |job: &JobWatch| {
            !awaits_a_node && now - job.idle_since > self.longest_yarn_delay.saturating_add(self.patience)
        };
        now >= earliest_stall && self.jobs.iter().all(|job| job.is_livelocked() || is_idle(job))
    }

    /// After a look that found a stall: each job, oldest first, with what it waits for and what stands in its way.
    pub fn causes(&self, history: &History, rm: &ResourceManager) -> impl Iterator<Item = (AppId, String)> {
        let named = |job: &JobWatch| Some((history.job(job.app)?.0.spec.link_name(), job.app));
        let by_name: HashMap<&str, AppId> = self.jobs.iter().rev().filter_map(named).collect();
        self.jobs.iter().map(move |job| {
            let mut cause = diagnosis::diagnose(history, rm, job.app, &by_name);
            if job.is_livelocked() {
                cause = format!("{cause} {}", diagnosis::describe_livelock(rm, job.app));
            }
            (job.app, cause)
        })
    }

    /// False if a job has arrived or ended since the last look, or if there is none.
    fn has_the_same_jobs(&self, rm: &ResourceManager) -> bool {
        let apps = rm.ledger().apps();
        let ids = apps.iter().map(|(app, _)| app);
        !apps.is_empty() && apps.len() == self.job_count && ids.eq(self.jobs.iter().map(|job| job.app))
    }

    /// Counts a job's arrival or end as progress, and starts to watch the jobs afresh.
    fn restart(&mut self, now: Time, rm: &ResourceManager) {
        let apps = rm.ledger().apps();
        self.last_progress = now;
        self.last_activity = now;
        self.last_change = now;
        self.jobs.clear();
        if apps.len() == self.job_count {
            self.jobs.extend(apps.iter().map(|(app, _)| JobWatch::new(app, now)));
        }
        self.job_count = apps.len();
    }
}

impl JobWatch {
    fn new(app: AppId, now: Time) -> JobWatch {
        JobWatch {
            app,
            work_status: WorkStatus::default(),
            change_count: 0,
            most_completed: 0,
            idle_since: now,
            looks_without_progress: 0,
        }
    }

    /// Call this when the job or a node has changed. Returns whether it has more tasks complete than ever.
    fn update(&mut self, work_status: WorkStatus, change_count: u64) -> bool {
        let before = std::mem::replace(&mut self.work_status, work_status);
        self.change_count = change_count;
        // Its oldest work was lost, or it had none and still has none.
        let made_no_progress = match before.working_since {
            _ if work_status.completed > before.completed => false,
            Some(_) => work_status.working_since != before.working_since,
            None => work_status.working_since.is_none(),
        };
        self.looks_without_progress = self.looks_without_progress.saturating_add(made_no_progress.into());
        let is_further = work_status.completed > self.most_completed;
        self.most_completed = self.most_completed.max(work_status.completed);
        is_further
    }

    fn is_livelocked(&self) -> bool {
        self.looks_without_progress >= LIVELOCK_LOOKS
    }
}

/// Whether a node that is down has yet to expire, or to be repaired.
fn awaits_a_node(world: &World, rm: &ResourceManager, faults: &FaultSchedule) -> bool {
    let mut down = (0..world.scenario.nodes.len() as u32).map(NodeId).filter(|&node| !world.is_up(node));
    down.any(|node| rm.ledger().is_active(node) || faults.repairs(node))
}
