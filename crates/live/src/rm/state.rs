//! What the daemon keeps around the ResourceManager's state machine, and the work that falls due by itself.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, Mutex, Weak};

use tokio::sync::{Semaphore, oneshot, watch};
use tonic::Status;
use yarnsim_model::{
    AppId, AttemptRecord, ClusterStamp, ConfError, JobHistory, QueueSample, Record, Recorder, Recording, Scenario,
    Time, Topology,
};
use yarnsim_world::{FaultSchedule, History, Job, World};
use yarnsim_yarn::{Effect, ResourceManager, keys};

use super::am_launcher::LauncherEvent;
use super::hosts::Hosts;
use super::jobs::{JobWatch, Jobs};
use super::pacer::Pacer;
use super::stall::StallMonitor;
use super::{Archive, Options, Rm};
use crate::caller::Daemon;
use crate::wire::Ids;
use crate::{api, limits};

const KEPT_SAMPLES: usize = 10_000;

pub struct State {
    pub shared: Weak<Mutex<State>>,
    pub daemon: Arc<Daemon>,
    pub stamp: ClusterStamp,
    /// The time of the last thing done. It follows the daemons' calls, and so trails the clock a little.
    pub now: Time,
    pub world: World,
    pub rm: ResourceManager,
    pub history: History,
    pub archive: Box<dyn Archive>,
    pub archive_failure: watch::Sender<Option<String>>,
    pub record_attempts: bool,
    pub jobs: Jobs,
    /// A permit for each call of these kinds that may be under way.
    pub listings: Arc<Semaphore>,
    pub watches: Arc<Semaphore>,
    pub hosts: Hosts,
    pub pacer: Pacer,
    pub phase: Phase,
    pub stall: StallMonitor,
    /// How many nodes the scenario has. Those that hosts add come after them.
    pub scenario_nodes: usize,
    pub faults: FaultSchedule,
    /// The scenario's jobs that are yet to come, and the applications of those that have.
    pub arrivals: VecDeque<Job>,
    pub arrived: Vec<AppId>,
    /// By time, then in the order in which they were planned.
    agenda: BTreeMap<(Time, u64), Scheduled>,
    plans: u64,
    /// The latest samples, for the live page.
    pub timeline: VecDeque<QueueSample>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Phase {
    Starting,
    Running,
    Stopping,
}

pub enum Scheduled {
    /// A job of a client's workload, unless that client has gone.
    Arrival(Box<api::Job>, oneshot::Sender<Result<JobWatch, Status>>),
    Kill(AppId),
}

impl State {
    pub fn new(scenario: Scenario, stamp: ClusterStamp, options: &Options) -> Result<State, ConfError> {
        let world = World::new(scenario, options.attempts);
        let rm = world.resource_manager()?;
        let scenario = world.scenario();
        Ok(State {
            shared: Weak::new(),
            daemon: Daemon::new(Time::ZERO, options.network, scenario.seed, options.token.clone()),
            stamp,
            now: Time::ZERO,
            history: History::default(),
            archive: Box::new(Recording::default()),
            archive_failure: watch::Sender::default(),
            record_attempts: options.attempts,
            jobs: Jobs::new(scenario.cluster_settings().get::<u32>(&keys::MAX_COMPLETED)? as usize),
            listings: Arc::new(Semaphore::new(limits::LISTINGS)),
            watches: Arc::new(Semaphore::new(limits::WATCHES)),
            hosts: Hosts::new(scenario.nodes.len()),
            pacer: Pacer::new(rm.heartbeat_interval()),
            phase: Phase::Starting,
            stall: StallMonitor::default(),
            scenario_nodes: scenario.nodes.len(),
            faults: FaultSchedule::new(&world)?,
            arrivals: world.prepare_all()?.into(),
            arrived: Vec::new(),
            agenda: BTreeMap::new(),
            plans: 0,
            timeline: VecDeque::new(),
            world,
            rm,
        })
    }

    pub fn ids(&self) -> Ids<'_> {
        Ids { stamp: self.stamp, topology: self.world.topology() }
    }

    /// For a task that this starts.
    pub fn handle(&self) -> Rm {
        Rm(self.shared.upgrade().expect("the state is reached through its handle"))
    }

    pub fn start(&mut self, speed: f64) {
        self.phase = Phase::Running;
        // The scenario's first jobs come before any client's, as they will in a replay of the run folder.
        self.advance(Time::ZERO);
        self.set_speed(speed);
    }

    pub fn plan(&mut self, at: Time, planned: Scheduled) {
        self.plans += 1;
        self.agenda.insert((at, self.plans), planned);
    }

    /// Moves on to `goal`, or as near as the clock allows, and does what falls due on the way, in a replay's order.
    pub fn advance(&mut self, goal: Time) {
        let goal = goal.min(self.pacer.limit);
        while self.phase == Phase::Running && self.next_due() <= goal {
            let now = self.now.max(self.next_due());
            self.now = now;
            if self.rm.next_tick() <= now {
                self.rm.tick(now);
            }
            while let Some(fault) = self.faults.pop(now) {
                self.apply_fault(fault);
            }
            while let Some(job) = self.arrivals.pop_front_if(|job| job.spec.submit <= now) {
                self.submit_from_scenario(job);
            }
            while let Some(first) = self.agenda.first_entry().filter(|first| first.key().0 <= now) {
                match first.remove() {
                    Scheduled::Arrival(_, client) if client.is_closed() => {}
                    Scheduled::Arrival(job, client) => drop(client.send(self.submit(*job, String::new()))),
                    Scheduled::Kill(app) => self.kill(app),
                }
            }
            self.apply_effects();
        }
        self.now = self.now.max(goal);
    }

    fn next_due(&self) -> Time {
        let arrival = self.arrivals.front().map_or(Time::NEVER, |job| job.spec.submit);
        let planned = self.agenda.keys().next().map_or(Time::NEVER, |&(at, _)| at);
        self.rm.next_tick().min(self.faults.next_time()).min(arrival).min(planned)
    }

    /// Carries out what the ResourceManager has asked for, and publishes what has been recorded.
    pub fn apply_effects(&mut self) {
        self.hosts.announce_change(self.now);
        for effect in std::mem::take(self.rm.effects()) {
            match effect {
                Effect::Node(node, command) => self.command(node, command),
                Effect::Record(Record::App(record)) => self.record_after_launcher(record),
                Effect::Record(record) => self.history.record(record),
                Effect::AmHasUpdates(_) | Effect::NodeHasUpdates(_) => {}
            }
        }
        let mut publisher = Publisher {
            archive: &mut *self.archive,
            jobs: &mut self.jobs,
            timeline: &mut self.timeline,
            stamp: self.stamp,
        };
        self.history.publish(&self.world, &mut publisher);
        self.notice_archive_failure();
    }

    fn notice_archive_failure(&mut self) {
        if let Some(failure) = self.archive.failure() {
            self.phase = Phase::Stopping;
            self.archive_failure.send_if_modified(|known| known.replace(failure).is_none());
        }
    }

    /// Call this before confirming anything that the archive should have kept.
    pub fn check_archive(&mut self) -> Result<(), Status> {
        self.notice_archive_failure();
        match &*self.archive_failure.borrow() {
            Some(failure) => Err(Status::data_loss(format!("the cluster has stopped: {failure}"))),
            None => Ok(()),
        }
    }

    /// Kills the job as Hadoop's client does: through its master if that can be reached.
    pub fn kill(&mut self, app: AppId) {
        match self.running_master(app) {
            Some(master) => self.enqueue_launcher_event(app, LauncherEvent::Kill(master)),
            None => self.force_kill(app),
        }
    }

    /// Archives a client's kill, and carries it out. The job must not have finished.
    pub fn kill_for_client(&mut self, app: AppId) {
        if let Some(place) = self.jobs.tracked[&app].place {
            self.archive.killed(self.now, place);
        }
        self.kill(app);
    }

    pub fn force_kill(&mut self, app: AppId) {
        // It may have ended already.
        self.rm.kill(self.now, app, "Killed by its owner.").ok();
    }

    pub fn kill_everything(&mut self) {
        const CAUSE: &str = "The cluster was stopped.";
        self.phase = Phase::Stopping;
        self.agenda.clear();
        for app in self.rm.ledger().apps().ids() {
            // The second call ends one whose master has unregistered, as that master said.
            self.rm.kill(self.now, app, CAUSE).and_then(|()| self.rm.abandon(self.now, app, CAUSE)).ok();
        }
    }

    /// Records every job, whether or not its master has sent its records.
    pub fn finish_recording(&mut self) -> Box<dyn Archive> {
        for record in self.jobs.take_pending_records() {
            self.history.record(Record::App(record));
        }
        self.rm.sample_queues();
        self.apply_effects();
        std::mem::replace(&mut self.archive, Box::new(Recording::default()))
    }
}

/// Passes results to the archive, and then to clients.
struct Publisher<'a> {
    archive: &'a mut dyn Archive,
    jobs: &'a mut Jobs,
    timeline: &'a mut VecDeque<QueueSample>,
    stamp: ClusterStamp,
}

impl Recorder for Publisher<'_> {
    fn job(&mut self, mut history: JobHistory) {
        // The job ends when the ResourceManager hears of it, since its waits are counted until then.
        history.job.finish = history.job.finish.and(history.app.finish);
        self.archive.job(history.clone());
        if self.archive.failure().is_none() {
            self.jobs.end(history, self.stamp);
        }
    }

    fn attempt(&mut self, attempt: &AttemptRecord, topology: &Topology) {
        self.archive.attempt(attempt, topology);
    }

    fn sample(&mut self, sample: &QueueSample) {
        self.archive.sample(sample);
        if self.timeline.len() == KEPT_SAMPLES {
            self.timeline.pop_front();
        }
        self.timeline.push_back(sample.clone());
    }
}
