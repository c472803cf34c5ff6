//! The machines that come and go by themselves: by autoscaling, as spot nodes, and once they have drained.
//!
//! It only decides. The driver applies each [`Step`], and tells it of every fault and of the end of every instant.

mod autoscaler;
mod awaited;
mod census;
mod drains;

use std::cmp::Reverse;
use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;

use autoscaler::Autoscaler;
use awaited::Awaited;
use census::{Census, Phase};
use drains::Drains;
use rustc_hash::FxHashMap;
use yarnsim_model::scaling::{self, ScaledGroup};
use yarnsim_model::{
    AppId, Cause, Distribution, FaultKind, KeyedRng, Millis, NodeHeartbeat, NodeId, NodeSample, Reason, Resource, Time,
    in_seconds,
};
use yarnsim_yarn::{Ledger, ResourceManager};

use crate::{FaultSchedule, World};

/// What the fleet wants done now.
pub(crate) enum Step {
    Fault(FaultKind),
    Drain(NodeId, Millis),
}

/// Every machine's place in its life, and what is next due for it.
pub struct Fleet {
    census: Census,
    autoscalers: Vec<Autoscaler>,
    drains: Drains,
    /// When a node that is on its way joins, or one that is up is reclaimed. Each has at most one, also in `timer_of`.
    timers: BTreeSet<(Time, NodeId)>,
    timer_of: FxHashMap<NodeId, Time>,
    steps: VecDeque<Step>,
    rng: KeyedRng,
    /// By partition: what the ResourceManager was last told.
    awaited: Vec<Option<Awaited>>,
    last_sample: Option<NodeSample>,
    /// Whether a machine has changed since the last look.
    has_changed: bool,
    /// The ledger's, at the last look.
    node_count: u32,
    last_step: Time,
    removals: u64,
}

impl Fleet {
    pub(crate) fn new(world: &World, rm: &ResourceManager) -> Fleet {
        let mut fleet = Fleet {
            census: Census::new(world),
            autoscalers: world.scenario.autoscaling.iter().map(|it| Autoscaler::new(it, world, rm)).collect(),
            drains: Drains::new(rm.heartbeat_interval()),
            timers: BTreeSet::new(),
            timer_of: FxHashMap::default(),
            steps: VecDeque::new(),
            rng: world.rng.named("reclaim"),
            awaited: vec![None; world.topology().labels().len()],
            last_sample: None,
            has_changed: true,
            node_count: 0,
            last_step: Time::ZERO,
            removals: 0,
        };
        world.scenario.nodes.iter().for_each(|_| fleet.census.add_node(world));
        for node in world.scenario.autoscaling.iter().flat_map(|it| &it.groups).flat_map(ScaledGroup::nodes) {
            fleet.census.set(node, Phase::Spare);
        }
        world.present_nodes().for_each(|node| fleet.bring_up(Time::ZERO, world, node));
        if !fleet.autoscalers.is_empty() || !fleet.timers.is_empty() {
            fleet.track_applications(world);
        }
        fleet
    }

    /// A drain waits for the applications that have used its node. Noting them takes time, so it begins only with
    /// this call. Returns whether it is the first.
    pub fn track_applications(&mut self, world: &World) -> bool {
        let is_first = !self.drains.tracks_applications();
        self.drains.track_applications(world.scenario.nodes.len());
        is_first
    }

    /// The application has had a container on the node.
    pub fn note_application(&mut self, ledger: &Ledger, node: NodeId, app: AppId) {
        self.drains.note_application(ledger, node, app);
    }

    /// Call this for each heartbeat that the ResourceManager gets.
    #[inline]
    pub fn note_heartbeat(&mut self, ledger: &Ledger, heartbeat: &NodeHeartbeat) {
        if self.drains.tracks_applications() {
            heartbeat.updates.iter().for_each(|update| self.note_application(ledger, heartbeat.node, update.id.app()));
        }
    }

    /// Whether the node is in Hadoop's state `DECOMMISSIONING`.
    pub fn is_draining(&self, node: NodeId) -> bool {
        self.census.phase(node) == Phase::Draining
    }

    pub(crate) fn add_node(&mut self, world: &World) {
        self.census.add_node(world);
        if self.drains.tracks_applications() {
            self.track_applications(world);
        }
    }

    pub(crate) fn next_time(&self) -> Time {
        let timer = self.timers.first().map_or(Time::NEVER, |&(at, _)| at);
        self.autoscalers.iter().map(Autoscaler::next_time).fold(timer.min(self.drains.next_time()), Time::min)
    }

    /// `now` while a node may yet come or go because of what has happened so far. Otherwise, when one last did.
    pub(crate) fn busy_until(&self, now: Time) -> Time {
        // A resize that waits for a drain without a timeout would never end, so only the drain counts.
        let is_busy = self.census.count(Phase::Starting) + self.census.count(Phase::Reclaimed) > 0
            || self.drains.next_time() < Time::NEVER
            || self.autoscalers.iter().any(|it| !it.is_content() && !it.is_resizing());
        if is_busy { now } else { self.last_step }
    }

    /// How many nodes it has removed.
    pub(crate) fn removals(&self) -> u64 {
        self.removals
    }

    /// The next thing that is due: joins and reclaims by node, the ends of drains, and then the autoscalers' decisions.
    pub(crate) fn pop(&mut self, now: Time, world: &World, ledger: &Ledger) -> Option<Step> {
        while self.steps.is_empty() && self.next_time() <= now {
            if let Some(&(_, node)) = self.timers.first().filter(|&&(at, _)| at <= now) {
                self.on_timer(now, world, node);
            } else if let Some(scaler) = self.autoscalers.iter().position(|it| it.next_time() <= now)
                && self.drains.next_time() > now
            {
                self.resize(now, scaler, ledger);
            } else {
                let drained = self.drains.check(now, ledger).into_iter();
                self.steps.extend(drained.map(|node| Step::Fault(FaultKind::Decommission(node))));
            }
        }
        let step = self.steps.pop_front()?;
        self.last_step = now;
        self.removals += u64::from(matches!(step, Step::Fault(FaultKind::Decommission(_))));
        Some(step)
    }

    fn on_timer(&mut self, now: Time, world: &World, node: NodeId) {
        self.set_timer(node, None);
        let fault = if world.is_up(node) { FaultKind::Decommission(node) } else { FaultKind::Join(node) };
        self.steps.push_back(Step::Fault(fault));
        // One that was leaving anyway is not replaced.
        if let Some(spot) = world.scenario.nodes[node.index()].spot.filter(|_| self.census.phase(node) == Phase::Up) {
            self.set_phase(now, node, Phase::Reclaimed);
            self.set_timer(node, Some(now + spot.replace_after.max(1)));
        }
    }

    fn resize(&mut self, now: Time, scaler: usize, ledger: &Ledger) {
        let changes = self.autoscalers[scaler].decide(now, &self.census, ledger);
        let (policy, mut moving) = (self.autoscalers[scaler].policy, BTreeSet::new());
        for (group, change) in self.autoscalers[scaler].groups.clone().iter().zip(changes) {
            let count = change.unsigned_abs() as usize;
            if change > 0 {
                let spares = group.nodes().filter(|&node| self.census.phase(node) == Phase::Spare);
                for node in Vec::from_iter(spares.take(count)) {
                    self.set_phase(now, node, Phase::Starting);
                    self.set_timer(node, Some(now + policy.startup_delay.max(1)));
                    moving.insert(node);
                }
            } else if change < 0 {
                for node in self.quickest_to_drain(group, ledger).into_iter().take(count) {
                    self.steps.push_back(Step::Drain(node, policy.graceful_decommission_timeout));
                    moving.insert(node);
                }
            }
        }
        self.autoscalers[scaler].await_nodes(moving);
    }

    /// The group's members: those that are down, then the idle, and those that hold a master last.
    fn quickest_to_drain(&self, group: &ScaledGroup, ledger: &Ledger) -> Vec<NodeId> {
        let mut members = Vec::from_iter(group.nodes().filter(|&node| self.census.phase(node).is_member()));
        members.sort_by_cached_key(|&id| {
            let load = (self.census.phase(id) == Phase::Up && ledger.is_active(id)).then(|| {
                let node = ledger.node(id);
                let has_master = node.containers.iter().any(|held| held.is_master);
                (has_master, (node.total - node.free).memory_mb(), self.drains.is_needed(ledger, id))
            });
            (load, Reverse(id))
        });
        members
    }

    pub(crate) fn on_drain(&mut self, now: Time, world: &World, node: NodeId, timeout: Millis) {
        if !world.is_up(node) {
            self.set_timer(node, None);
        }
        self.drains.start(now, node, timeout);
        self.set_phase(now, node, Phase::Draining);
    }

    pub(crate) fn on_recommission(&mut self, now: Time, node: NodeId) {
        self.drains.end(node);
        self.set_phase(now, node, Phase::Up);
    }

    /// Call this before the node goes down, so that the jobs which lose work with it can say why.
    pub(crate) fn explain_loss(&self, now: Time, rm: &mut ResourceManager, node: NodeId, fault: FaultKind) {
        let lost = |detail| Reason::new(Cause::NodeLoss, detail);
        let reason = match (self.census.phase(node), self.autoscalers.iter().find(|scaler| scaler.awaits(node))) {
            _ if fault != FaultKind::Decommission(node) => None,
            (Phase::Reclaimed, _) => {
                Some(lost("a spot node was reclaimed").governed_by(scaling::RECLAIM_RATE.name, ""))
            }
            (Phase::Draining, Some(scaler)) => Some(
                lost("the autoscaler removed a node that had not drained in time")
                    .governed_by(scaling::DRAIN_TIMEOUT.name, in_seconds(scaler.policy.graceful_decommission_timeout)),
            ),
            (Phase::Draining, None) => Some(lost("a node was removed before it had drained")),
            _ => None,
        };
        let reason = reason.map(Arc::new);
        self.drains.applications(node).for_each(|app| rm.note_node_loss(now, app, reason.clone()));
    }

    /// Call this once the fault has been applied.
    pub(crate) fn on_fault(&mut self, now: Time, world: &World, faults: &FaultSchedule, fault: FaultKind) {
        match fault {
            FaultKind::Join(node) => {
                self.drains.end(node);
                self.drains.forget_applications(node);
                self.bring_up(now, world, node);
            }
            // The ResourceManager has not noticed, so the drain goes on.
            FaultKind::Crash(node) if self.is_draining(node) => self.set_timer(node, None),
            // This is the reclaim itself.
            FaultKind::Decommission(node) if self.census.phase(node) == Phase::Reclaimed && self.last_step == now => {}
            FaultKind::Crash(node) | FaultKind::Decommission(node) => {
                let mut groups = self.autoscalers.iter().flat_map(|it| &it.groups);
                let phase = match groups.any(|group| group.ids.contains(&node.0)) {
                    _ if faults.repairs(node) => Phase::Crashed,
                    true => Phase::Spare,
                    false => Phase::Off,
                };
                self.drains.end(node);
                self.set_timer(node, None);
                self.set_phase(now, node, phase);
            }
            FaultKind::Slow(..) | FaultKind::Bad(_) | FaultKind::KillMaster(_) => {}
        }
    }

    fn bring_up(&mut self, now: Time, world: &World, node: NodeId) {
        let reclaim = world.scenario.nodes[node.index()].spot.map(|spot| {
            let lifetime = Distribution::Exponential { mean: spot.mean_lifetime };
            now + lifetime.draw(&mut self.rng.at(node.0.into()).at(now.0)).max(1)
        });
        self.set_timer(node, reclaim);
        self.set_phase(now, node, Phase::Up);
    }

    fn set_phase(&mut self, now: Time, node: NodeId, phase: Phase) {
        self.census.set(node, phase);
        self.has_changed = true;
        let is_settled = !matches!(phase, Phase::Starting | Phase::Draining);
        self.autoscalers.iter_mut().for_each(|scaler| scaler.on_node_changed(now, node, is_settled));
    }

    fn set_timer(&mut self, node: NodeId, at: Option<Time>) {
        if let Some(before) = self.timer_of.remove(&node) {
            self.timers.remove(&(before, node));
        }
        self.timers.extend(at.map(|at| (at, node)));
        self.timer_of.extend(at.map(|at| (node, at)));
    }

    /// Whether [`Fleet::look`] has anything to do. It has not on a cluster that keeps its size.
    #[inline]
    pub(crate) fn wants_a_look(&self, ledger: &Ledger) -> bool {
        self.has_changed || self.drains.tracks_applications() || self.node_count != ledger.node_count()
    }

    /// Takes in the cluster as it is from `now` on. Returns a sample if the nodes differ from the last.
    pub(crate) fn look(&mut self, now: Time, world: &World, rm: &mut ResourceManager) -> Option<NodeSample> {
        let node_count = rm.ledger().node_count();
        let nodes_changed =
            std::mem::take(&mut self.has_changed) | (std::mem::replace(&mut self.node_count, node_count) != node_count);
        self.drains.observe(now, rm.ledger());
        let has_changed = self.autoscalers.iter_mut().fold(nodes_changed, |any, it| it.observe(now, rm.ledger()) | any);
        if has_changed {
            self.explain_waits(now, rm);
        }
        let sample = nodes_changed.then(|| self.census.sample(now, self.capacity(world, rm.ledger())))?;
        let last = self.last_sample.replace(sample);
        (last.map(|last| NodeSample { at: now, ..last }) != Some(sample)).then_some(sample)
    }

    fn explain_waits(&mut self, now: Time, rm: &mut ResourceManager) {
        for (partition, told) in rm.ledger().partitions().zip(&mut self.awaited) {
            let scaler = self.autoscalers.iter().find(|scaler| scaler.partition == partition);
            let awaited = Awaited::find(partition, scaler, &self.census, rm.ledger());
            if std::mem::replace(told, awaited) != awaited {
                rm.note_awaited_nodes(now, partition, awaited.map(Awaited::reason));
            }
        }
    }

    /// The ledger counts of a draining node only what it still runs, but the cluster has all of it.
    fn capacity(&self, world: &World, ledger: &Ledger) -> Resource {
        let hidden = |node: NodeId| world.scenario.nodes[node.index()].capacity - ledger.node(node).total;
        ledger.cluster_total() + self.drains.nodes().filter(|&node| ledger.is_active(node)).map(hidden).sum()
    }
}
