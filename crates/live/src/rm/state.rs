//! The daemon's parts around the ResourceManager's state machine, as Hadoop's `RMContext` holds them.
//!
//! Each part owns its fields. The methods of [`State`], here and in the services, are steps that span several parts.

use std::sync::{Arc, Mutex, Weak};

use tonic::Status;
use yarnsim_model::{AppId, ClusterStamp, ConfError, Record, Recording, Scenario, Time};
use yarnsim_world::{Agenda, Command, Commands, Driver, History, World};
use yarnsim_yarn::{ResourceManager, keys};

use super::am_launcher::AmLauncher;
use super::archive::Results;
use super::client_service::StreamLimits;
use super::hosts::Hosts;
use super::jobs::Jobs;
use super::pacer::Pacer;
use super::stall::StallMonitor;
use super::web::CallMetrics;
use super::workload_arrivals::WorkloadArrivals;
use super::{Archive, Options, Rm};
use crate::api;
use crate::caller::Daemon;
use crate::wire::Ids;

pub struct State {
    pub shared: Weak<Mutex<State>>,
    pub daemon: Arc<Daemon>,
    pub stamp: ClusterStamp,
    /// The time of the last thing done. It follows the daemons' calls, and so trails the clock a little.
    pub now: Time,
    pub world: World,
    pub rm: ResourceManager,
    pub history: History,
    pub results: Results,
    pub jobs: Jobs,
    pub launcher: AmLauncher,
    pub hosts: Hosts,
    pub agenda: Agenda,
    pub workload_arrivals: WorkloadArrivals,
    pub pacer: Pacer,
    pub stall: StallMonitor,
    pub streams: StreamLimits,
    pub metrics: CallMetrics,
    pub record_attempts: bool,
    /// How many nodes the scenario has. Those that hosts add come after them.
    pub scenario_nodes: usize,
    phase: Phase,
}

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    Starting,
    Running,
    Stopping,
}

impl State {
    pub fn new(scenario: Scenario, stamp: ClusterStamp, options: &Options) -> Result<State, ConfError> {
        let world = World::new(scenario, options.attempts);
        let rm = world.resource_manager()?;
        let scenario = world.scenario();
        let daemon = Daemon::new(Time::ZERO, options.network, scenario.seed, options.token.clone());
        let mut agenda = Agenda::new(&world, &rm)?;
        // A client may drain a node at any time.
        agenda.fleet.track_applications(&world);
        Ok(State {
            shared: Weak::new(),
            stamp,
            now: Time::ZERO,
            history: History::default(),
            results: Results::new(),
            jobs: Jobs::new(
                scenario.jobs.len(),
                scenario.cluster_settings().get::<u32>(&keys::MAX_COMPLETED)? as usize,
            ),
            launcher: AmLauncher::default(),
            hosts: Hosts::new(scenario.nodes.len()),
            agenda,
            workload_arrivals: WorkloadArrivals::default(),
            pacer: Pacer::new(daemon.clock.clone(), rm.heartbeat_interval()),
            stall: StallMonitor::default(),
            streams: StreamLimits::new(),
            metrics: CallMetrics::new(),
            record_attempts: options.attempts,
            scenario_nodes: scenario.nodes.len(),
            phase: Phase::Starting,
            daemon,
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
        self.pacer.set_speed(speed, &self.hosts);
    }

    pub fn is_stopping(&self) -> bool {
        self.phase == Phase::Stopping
    }

    pub fn clock_report(&self) -> api::Clock {
        self.pacer.report(self.now)
    }

    /// Advances to the time that every daemon has reached, and lets the clock run a little beyond it.
    pub fn extend_clock_limit(&mut self) {
        let settled = self.daemon.clock.settled().min(self.hosts.settled());
        self.advance(settled);
        let next_due = self.rm.next_tick().min(self.agenda.next_time());
        let next_due = if self.phase == Phase::Running { next_due } else { Time::NEVER };
        self.pacer.extend_limit(settled, next_due, &self.hosts);
    }

    /// Moves on to `goal`, or as near as the clock allows, and does what falls due on the way.
    pub fn advance(&mut self, goal: Time) {
        let goal = goal.min(self.pacer.limit());
        while self.phase == Phase::Running && self.next_due() <= goal {
            self.now = self.now.max(self.next_due());
            self.play_agenda();
            self.apply_effects();
        }
        self.now = self.now.max(goal);
    }

    fn next_due(&self) -> Time {
        self.rm.next_tick().min(self.agenda.next_time()).min(self.workload_arrivals.next_time())
    }

    /// Tells the hosts of faults, carries out what the ResourceManager has asked for, and publishes the records.
    pub fn apply_effects(&mut self) {
        self.hosts.announce_change(self.now);
        self.carry_out_effects();
        self.watch_cluster();
        self.history.publish(&self.world, &mut self.results.publisher(&mut self.jobs, self.stamp));
        // A failure stops the cluster here. Clients hear of it from their own calls.
        self.check_archive().ok();
    }

    /// Stops the cluster if a write has failed. Call this before confirming anything that the archive should have kept.
    pub fn check_archive(&mut self) -> Result<(), Status> {
        let checked = self.results.check();
        if checked.is_err() {
            self.phase = Phase::Stopping;
        }
        checked
    }

    /// Archives a client's kill, and carries it out. The job must not have finished.
    pub fn kill_for_client(&mut self, app: AppId) {
        if let Some(key) = self.jobs.replay_key(app) {
            self.results.archive().killed(self.now, key);
        }
        self.apply_command(Command::Kill(self.jobs.key(app))).expect("the job is the cluster's");
    }

    pub fn kill_everything(&mut self) {
        const CAUSE: &str = "The cluster was stopped.";
        self.phase = Phase::Stopping;
        self.workload_arrivals.clear();
        for app in self.rm.ledger().apps().ids() {
            // The second call ends one whose master has unregistered, as that master said.
            self.rm.kill(self.now, app, CAUSE).and_then(|()| self.rm.abandon(self.now, app, CAUSE)).ok();
        }
    }

    /// Records every job, whether or not its master has sent its records.
    pub fn finish_recording(&mut self) -> Box<dyn Archive> {
        for record in self.launcher.take_pending_records() {
            self.history.record(Record::App(record));
        }
        self.rm.sample_queues();
        self.apply_effects();
        self.results.replace_archive(Box::new(Recording::default()))
    }
}
