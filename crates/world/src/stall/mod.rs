//! What a stall is, for both drivers.
//!
//! Progress is a job that arrives, ends, or has more tasks complete than it ever had. A cluster has stalled when, since
//! the last progress, each of its jobs stands still or goes round in circles.

mod diagnosis;
mod timeouts;

use yarnsim_model::{AppId, ConfError, Millis, NodeId, Time, WorkStatus};
use yarnsim_yarn::ResourceManager;

use crate::{FaultSchedule, World, keys};

/// A job goes round in circles once this many looks have found it no further, for all that happened to it.
const MOST_VAIN_LOOKS: u32 = 1000;
/// Endless preemption is costly to play, so after this many it no longer waits for a crash to break it.
const MOST_VAIN_LOOKS_EVER: u32 = 20_000;

/// Looks at a cluster at intervals, and says whether it has stalled.
pub struct StallWatch {
    look_interval: Millis,
    /// After this long without work, a job will not move unless something else does.
    settling: Millis,
    /// How much longer a job must stand still.
    patience: Millis,
    /// How much longer than that the cluster must go without progress, to see whether a random crash frees it.
    crash_trial: Millis,

    next_look: Time,
    last_progress: Time,
    /// The last look that found any job working, or that followed a crash or a repair.
    last_motion: Time,
    /// The last look that found anything different from the one before.
    last_news: Time,
    still_until: Time,
    random_turns: u64,
    job_count: usize,
    /// In order of id. Left empty while their number keeps changing, which spares a walk over a backlog.
    jobs: Vec<JobWatch>,
}

struct JobWatch {
    app: AppId,
    /// At the last look.
    work_status: WorkStatus,
    /// It changes when a container ends or an ask is sent.
    turnover: u64,
    most_completed: u32,
    still_since: Time,
    vain_looks: u32,
}

impl StallWatch {
    /// For a driver that only reports a stall, and so does that as soon as there is one.
    pub fn prompt(world: &World, rm: &ResourceManager) -> StallWatch {
        StallWatch {
            look_interval: 10_000,
            settling: timeouts::scheduling(world, rm),
            patience: 0,
            crash_trial: 0,
            next_look: Time::ZERO,
            last_progress: Time::ZERO,
            last_motion: Time::ZERO,
            last_news: Time::ZERO,
            still_until: Time::ZERO,
            random_turns: 0,
            job_count: 0,
            jobs: Vec::new(),
        }
    }

    /// For a driver that ends the stalled jobs. It first waits for whatever could free them: the scenario's last
    /// arrival, kill or fault, YARN's expiries, random crashes, and the configured patience.
    pub fn patient(world: &World, rm: &ResourceManager) -> Result<StallWatch, ConfError> {
        let (scenario, prompt) = (&world.scenario, StallWatch::prompt(world, rm));
        let settings = scenario.cluster_settings();
        let planned = scenario.jobs.iter().map(|job| job.submit + job.kill_after.unwrap_or(0));
        let last_planned = planned.chain(scenario.faults.iter().map(|fault| fault.at)).max().unwrap_or_default();
        let patience: Millis = settings.get(&keys::STALL_PATIENCE)?;
        Ok(StallWatch {
            look_interval: 60_000,
            settling: prompt.settling + timeouts::expiry(&settings)?,
            patience,
            crash_trial: timeouts::crashes(&settings, scenario.nodes.len())?,
            next_look: last_planned,
            ..prompt
        })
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
        faults: &FaultSchedule,
        work_status: impl Fn(AppId) -> WorkStatus,
    ) -> bool {
        self.next_look = now + self.look_interval;
        let was_struck = std::mem::replace(&mut self.random_turns, faults.random_turns()) != self.random_turns;
        if !self.watches_the_same_jobs(now, rm) {
            return false;
        }
        let mut has_progressed = false;
        for job in &mut self.jobs {
            let (work_status, app) = (work_status(job.app), rm.ledger().app(job.app));
            let turnover = app.usage.containers + app.usage.unused_containers + app.request_log.demands_sent;
            if was_struck || (work_status, turnover) != (job.work_status, job.turnover) {
                has_progressed |= job.update(work_status, turnover);
                self.last_news = now;
                job.still_since = now;
            } else if work_status.working_since.is_some() {
                job.still_since = now;
            }
            self.last_motion = self.last_motion.max(job.still_since);
        }
        // A long task or a long wait needs few looks.
        self.next_look = self.next_look.max(now + ((now - self.last_news) / 8).min(self.settling / 4));
        if has_progressed {
            self.last_progress = now;
            self.jobs.iter_mut().for_each(|job| (job.still_since, job.vain_looks) = (now, 0));
        }
        let awaits_a_node = self.jobs.iter().any(|job| job.still_since < now) && awaits_a_node(world, rm, faults);
        let is_spinning = self.jobs.iter().any(|job| job.vain_looks >= MOST_VAIN_LOOKS_EVER);
        let earliest_stall = self.last_progress + self.patience + if is_spinning { 0 } else { self.crash_trial };
        let next_event = if awaits_a_node { faults.next_time() } else { faults.next_time().min(earliest_stall) };
        if now - self.last_motion > self.settling && self.crash_trial > 0 {
            self.still_until = Time(next_event - Time(self.settling));
            self.next_look = self.next_look.max(self.still_until);
        }
        let stands_still =
            |job: &JobWatch| !awaits_a_node && now - job.still_since > self.settling.saturating_add(self.patience);
        now >= earliest_stall && self.jobs.iter().all(|job| job.goes_in_circles() || stands_still(job))
    }

    /// After a look that found a stall: each job, oldest first, with what it waits for and what stands in its way.
    pub fn causes(&self, world: &World, rm: &ResourceManager) -> impl Iterator<Item = (AppId, String)> {
        self.jobs.iter().map(|job| {
            let cause = diagnosis::diagnose(world, rm, job.app);
            (job.app, if job.goes_in_circles() { format!("{cause} {}", diagnosis::losses(rm, job.app)) } else { cause })
        })
    }

    /// If not, a job has arrived or ended, and the watch starts again.
    fn watches_the_same_jobs(&mut self, now: Time, rm: &ResourceManager) -> bool {
        let apps = rm.ledger().apps();
        let ids = || apps.iter().map(|(app, _)| app);
        let is_as_many = std::mem::replace(&mut self.job_count, apps.len()) == apps.len() && !apps.is_empty();
        if is_as_many && ids().eq(self.jobs.iter().map(|job| job.app)) {
            return true;
        }
        (self.last_progress, self.last_motion, self.last_news) = (now, now, now);
        self.jobs.clear();
        if is_as_many {
            self.jobs.extend(ids().map(|app| JobWatch::new(app, now)));
        }
        false
    }
}

impl JobWatch {
    fn new(app: AppId, now: Time) -> JobWatch {
        let (work_status, turnover, most_completed, vain_looks) = Default::default();
        JobWatch { app, work_status, turnover, most_completed, still_since: now, vain_looks }
    }

    /// Something has happened to it or to a node. Returns whether it has got further than ever.
    fn update(&mut self, work_status: WorkStatus, turnover: u64) -> bool {
        let before = std::mem::replace(&mut self.work_status, work_status);
        self.turnover = turnover;
        let was_in_vain = match before.working_since {
            _ if work_status.completed > before.completed => false,
            Some(_) => work_status.working_since != before.working_since,
            None => work_status.working_since.is_none(),
        };
        self.vain_looks = self.vain_looks.saturating_add(was_in_vain.into());
        let is_further = work_status.completed > self.most_completed;
        self.most_completed = self.most_completed.max(work_status.completed);
        is_further
    }

    fn goes_in_circles(&self) -> bool {
        self.vain_looks >= MOST_VAIN_LOOKS
    }
}

/// Whether a node that is down has yet to expire, or to be repaired.
fn awaits_a_node(world: &World, rm: &ResourceManager, faults: &FaultSchedule) -> bool {
    let mut down = (0..world.scenario.nodes.len() as u32).map(NodeId).filter(|&node| !world.is_up(node));
    down.any(|node| rm.ledger().is_active(node) || faults.repairs(node))
}
