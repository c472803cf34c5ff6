//! The event loop.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

use yarnsim_model::{
    AllocateRequest, AppId, AppMap, ConfError, MasterEffect, NodeId, Recorder, Scenario, Time, TimerId,
};
use yarnsim_world::{Agenda, CommandError, Commands, History, OpenTasks, StallWatch, Uplinks, World, check_time};
use yarnsim_yarn::{Effect, Ledger, NodeEffect, NodeManager, ResourceManager, Scheduler, TaskKey};

use crate::headroom_polls::HeadroomPolls;
use crate::masters::RunningAm;
use crate::nm_heartbeats::NmHeartbeats;
use crate::node_watchers::NodeWatchers;
use crate::timer_wheel::TimerWheel;

/// How to run a replay. By default both are off.
#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// Record every task attempt.
    pub attempts: bool,
    /// Skip no heartbeat, and take no shortcut in the scheduler. The results are the same; this is how that is checked.
    pub every_heartbeat: bool,
}

/// Why a run is over.
#[derive(Clone, Debug, PartialEq)]
pub enum Ending {
    /// Every job has ended, one way or another.
    Finished,
    /// The remaining jobs could never end, and were recorded as stalled. This says why the oldest could not.
    Stalled(String),
    /// The running jobs would have taken too much memory, so the run was cut short. This names the limit.
    OverLimit(String),
    /// The scheduler could not decide, so the run was cut short. This is its error.
    SchedulerFailed(String),
}

/// A run in progress.
pub struct Replay {
    pub(crate) now: Time,
    pub(crate) every_heartbeat: bool,
    pub(crate) world: World,
    pub(crate) rm: ResourceManager,
    pub(crate) history: History,
    pub(crate) timers: TimerWheel<Event>,
    pub(crate) stall_watch: StallWatch,
    pub(crate) agenda: Agenda,
    pub(crate) open_tasks: OpenTasks,
    pub(crate) ending: Ending,
    pub(crate) has_ended: bool,

    pub(crate) nodes: Vec<NodeManager>,
    pub(crate) uplinks: Uplinks,
    pub(crate) node_watchers: NodeWatchers,
    pub(crate) nm_heartbeats: NmHeartbeats,
    /// The offset of `now` within the nodes' heartbeat interval.
    pub(crate) phase: u32,
    /// Nodes that heartbeat out of band, as soon as the current event has been handled.
    pub(crate) out_of_band: VecDeque<NodeId>,

    pub(crate) masters: AppMap<RunningAm>,
    /// Those that have yet to heartbeat at `now`.
    pub(crate) masters_due: BinaryHeap<Reverse<AppId>>,
    pub(crate) headroom_polls: HeadroomPolls,
    /// Masters up to this application have heartbeated, or been skipped, at `now`.
    pub(crate) last_am_played: AppId,

    // Buffers, kept to spare an allocation per event.
    due: Vec<Event>,
    pub(crate) nodes_due: Vec<NodeId>,
    rm_effects: Vec<Effect>,
    pub(crate) request: AllocateRequest,
    pub(crate) master_effects: Vec<MasterEffect>,
    pub(crate) node_effects: Vec<NodeEffect>,
    /// So many of those are being carried out already.
    pub(crate) node_effects_taken: usize,
}

#[derive(Clone, Copy)]
pub(crate) enum Event {
    NmTimer(NodeId),
    TaskTimer(NodeId, TaskKey),
    /// With the low bits of the attempt's number, enough to tell a dead master's timers from its successor's.
    AmTimer {
        app: AppId,
        attempt: u16,
        id: TimerId,
    },
    AmHeartbeat(AppId),
}

impl Replay {
    /// Checks every setting, so that none is refused once the run has begun.
    pub fn new(scenario: Scenario, options: Options) -> Result<Replay, ConfError> {
        let world = World::new(scenario, options.attempts);
        let rm = world.resource_manager()?;
        Replay::start(world, rm, options)
    }

    /// Like [`Replay::new`], with a scheduler of your own in place of the configured one.
    pub fn with_scheduler<S: Scheduler + 'static>(
        scenario: Scenario,
        options: Options,
        scheduler: impl FnOnce(&mut Ledger) -> S,
    ) -> Result<Replay, ConfError> {
        let world = World::new(scenario, options.attempts);
        let rm = world.resource_manager_with(|ledger| Ok(Box::new(scheduler(ledger))))?;
        Replay::start(world, rm, options)
    }

    fn start(world: World, mut rm: ResourceManager, options: Options) -> Result<Replay, ConfError> {
        if options.every_heartbeat {
            rm.disable_caches();
        }
        let node_count = world.scenario().nodes.len();
        let mut replay = Replay {
            now: Time::ZERO,
            every_heartbeat: options.every_heartbeat,
            history: History::default(),
            timers: TimerWheel::new(),
            stall_watch: StallWatch::patient(&world, &rm)?,
            agenda: Agenda::new(&world, &rm)?,
            open_tasks: OpenTasks::new(&world)?,
            ending: Ending::Finished,
            has_ended: false,
            nodes: (0..node_count as u32).map(|node| world.node_manager(NodeId(node))).collect(),
            uplinks: Uplinks::new(&world, (0..node_count as u32).map(NodeId)),
            node_watchers: NodeWatchers::default(),
            nm_heartbeats: NmHeartbeats::new(rm.heartbeat_interval(), node_count),
            phase: 0,
            out_of_band: VecDeque::new(),
            masters: AppMap::default(),
            masters_due: BinaryHeap::new(),
            headroom_polls: HeadroomPolls::default(),
            last_am_played: AppId(0),
            due: Vec::new(),
            nodes_due: Vec::new(),
            rm_effects: Vec::new(),
            request: AllocateRequest::default(),
            master_effects: Vec::new(),
            node_effects: Vec::new(),
            node_effects_taken: 0,
            world,
            rm,
        };
        replay.stall_watch.wait_until(replay.agenda.last_planned());
        for node in replay.world.present_nodes().collect::<Vec<_>>() {
            let phase = replay.world.first_heartbeat(node, replay.rm.heartbeat_interval());
            replay.register_node(node, phase as u32);
        }
        Ok(replay)
    }

    /// Plays the run to its end, and streams the results to `recorder`.
    pub fn run(&mut self, recorder: &mut dyn Recorder) -> Ending {
        loop {
            if let Some(ending) = self.step(recorder) {
                return ending;
            }
        }
    }

    /// Plays one instant and moves on to the next at which anything can happen. Returns the ending once there is one.
    #[inline]
    pub fn step(&mut self, recorder: &mut dyn Recorder) -> Option<Ending> {
        if !self.has_ended {
            self.play_instant(recorder);
            let is_done = self.history.open_jobs() == 0 && !self.agenda.has_arrivals() && self.nodes_are_quiet();
            if !is_done && !self.is_cut_short() {
                self.now = self.next_instant();
                return None;
            }
            self.end(recorder);
        }
        Some(self.ending.clone())
    }

    /// Plays every instant before `until`, which becomes [`Replay::now`]. The run stays open for commands even if no
    /// job is left. If it is cut short, this fails, and [`Replay::run`] says why.
    pub fn run_until(&mut self, until: Time, recorder: &mut dyn Recorder) -> Result<(), CommandError> {
        self.check_open()?;
        check_time(until, self.now)?;
        while self.now < until {
            self.play_instant(recorder);
            if self.is_cut_short() {
                self.end(recorder);
                return Err(CommandError::Ended);
            }
            self.now = self.next_instant().min(until);
        }
        Ok(())
    }

    fn end(&mut self, recorder: &mut dyn Recorder) {
        self.has_ended = true;
        self.rm.sample_queues();
        self.drain_effects();
        self.history.publish(&self.world, recorder);
    }

    pub(crate) fn check_open(&self) -> Result<(), CommandError> {
        if self.has_ended { Err(CommandError::Ended) } else { Ok(()) }
    }

    #[inline]
    fn is_cut_short(&self) -> bool {
        matches!(self.ending, Ending::OverLimit(_) | Ending::SchedulerFailed(_))
    }

    /// The instant that the next [`Replay::step`] plays, or the last one once the run has ended.
    pub fn now(&self) -> Time {
        self.now
    }

    /// The scenario, and the machines in their present condition.
    pub fn world(&self) -> &World {
        &self.world
    }

    /// For a look at the ledger and the scheduler between steps.
    pub fn resource_manager(&self) -> &ResourceManager {
        &self.rm
    }

    /// Indexed by [`NodeId`].
    pub fn node_managers(&self) -> &[NodeManager] {
        &self.nodes
    }

    #[inline(always)]
    fn play_instant(&mut self, recorder: &mut dyn Recorder) {
        let now = self.now;
        self.phase = self.nm_heartbeats.phase_at(now);
        self.last_am_played = AppId(0);
        let mut due = std::mem::take(&mut self.due);
        if self.timers.take(now, &mut due) {
            self.prefetch_nodes_with_timers();
        }
        if self.rm.next_tick().min(self.agenda.next_time()) <= now {
            self.record_skipped_heartbeats();
            self.play_agenda();
        }
        for event in due.drain(..) {
            match event {
                Event::NmTimer(node) => self.on_node_timer(node),
                Event::TaskTimer(node, key) => self.on_task_timer(node, key),
                Event::AmTimer { app, attempt, id } => self.on_master_timer(app, attempt, id),
                Event::AmHeartbeat(app) => self.masters_due.push(Reverse(app)),
            }
            self.drain_effects();
        }
        self.due = due;
        if self.stall_watch.next_look() <= now && !self.is_cut_short() {
            self.check_for_stall();
        }
        self.heartbeat_masters();
        self.heartbeat_nodes();
        self.watch_cluster();
        self.history.publish(&self.world, recorder);
    }

    #[inline(always)]
    fn next_instant(&mut self) -> Time {
        let next = self.timers.next_time(self.now).min(self.next_node_heartbeat());
        let soonest = self.now + 1;
        if next == soonest {
            return soonest;
        }
        let poll = self.next_headroom_poll().map_or(Time::NEVER, |(at, _)| at);
        let periodic = poll.min(self.next_tick());
        let periodic = if self.every_heartbeat { periodic } else { periodic.max(self.stall_watch.still_until()) };
        let others = [periodic, self.agenda.next_time(), self.stall_watch.next_look()];
        others.into_iter().fold(next, Time::min).max(soonest)
    }

    /// With no job and no silent node nothing can expire, so the search for it waits until something else happens.
    #[inline]
    fn next_tick(&self) -> Time {
        let idle = self.history.open_jobs() == 0 && self.nm_heartbeats.len() == self.rm.ledger().node_count() as usize;
        if idle && !self.every_heartbeat {
            self.rm.scheduler().next_tick(self.rm.ledger())
        } else {
            self.rm.next_tick()
        }
    }

    /// Timers are at least a millisecond away, so that none joins the instant being played.
    #[inline(always)]
    pub(crate) fn set_timer(&mut self, at: Time, event: Event) {
        self.timers.add(at.max(self.now + 1), event);
    }

    /// Carries out the ResourceManager's effects and the out-of-band heartbeats, until none is left.
    #[inline]
    pub(crate) fn drain_effects(&mut self) {
        loop {
            if !self.rm.effects().is_empty() {
                self.carry_out_rm_effects();
            } else if let Some(node) = self.out_of_band.pop_front() {
                self.heartbeat_out_of_band(node);
            } else {
                return;
            }
        }
    }

    fn carry_out_rm_effects(&mut self) {
        let mut effects = std::mem::replace(self.rm.effects(), std::mem::take(&mut self.rm_effects));
        for effect in effects.drain(..) {
            match effect {
                Effect::Node(node, command) => self.command(node, command),
                Effect::AmHasUpdates(app) => self.plan_heartbeat(app),
                Effect::NodeHasUpdates(node) => self.nm_heartbeats.require(node),
                Effect::Record(record) => self.history.record(record),
                Effect::Finished(app, outcome) => self.on_finished(app, outcome),
                Effect::SchedulerFailed(error) => self.ending = Ending::SchedulerFailed(error),
            }
        }
        self.rm_effects = effects;
    }

    /// Before the ResourceManager looks for what has expired.
    fn record_skipped_heartbeats(&mut self) {
        if !self.every_heartbeat && self.rm.next_expiry_scan() <= self.now {
            self.record_skipped_node_heartbeats();
            self.record_skipped_am_heartbeats();
        }
    }

    fn check_for_stall(&mut self) {
        let Replay { now, world, rm, history, agenda, masters, stall_watch, .. } = self;
        let work_status =
            |app| masters.get(app).map(|master| master.client.master.work_status(*now)).unwrap_or_default();
        if !stall_watch.look(*now, world, rm, agenda, work_status) {
            return;
        }
        let causes: Vec<_> = stall_watch.causes(history, rm).collect();
        if let Some((_, oldest)) = causes.first() {
            self.ending = Ending::Stalled(oldest.clone());
        }
        for (app, cause) in causes {
            self.rm.abandon(self.now, app, &cause).expect("an application in the ledger has not ended");
        }
        self.drain_effects();
    }
}
