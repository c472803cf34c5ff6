//! Hadoop's `ResourceManager`. Each protocol that it serves has a file; this one holds what they share.

mod admin_service;
mod application_master_service;
mod client_service;
mod explain;
mod liveness;
mod node_updates;
mod resource_tracker;
mod rm_app;

use std::collections::BTreeSet;

pub use client_service::AppReport;
use liveness::LivenessMonitor;
use node_updates::NodeUpdates;
use resource_tracker::RmNode;
use rm_app::{RmApp, RmAppAttemptState};
use yarnsim_model::{
    AppId, AppMap, ConfError, ContainerCommand, ContainerId, ContainerStatus, ExitStatus, Millis, NodeId, Outcome,
    QueueSample, Record, Resource, Settings, Time,
};

use crate::ledger::{Decision, Ledger, RmContainer, RmContainerState};
use crate::waits::Waits;
use crate::{Change, DynScheduler, Scheduler, keys};

/// Call it with times that never go back, call [`ResourceManager::tick`] at [`ResourceManager::next_tick`], and after
/// every call carry out [`ResourceManager::effects`] in order.
pub struct ResourceManager {
    ledger: Ledger,
    scheduler: Box<dyn DynScheduler>,
    has_scheduler_failed: bool,
    apps: AppMap<RmApp>,
    /// Whether each application id handed out has been used, by number.
    submitted: Vec<bool>,
    nodes: Vec<RmNode>,
    node_updates: NodeUpdates,
    effects: Vec<Effect>,
    waits: Waits,
    /// Masters whose containers have just ended, until [`ResourceManager::handle_ended_masters`].
    ended_masters: Vec<(AppId, ExitStatus)>,
    max_attempts: u32,
    /// The most that an application may ask for instead.
    global_max_attempts: u32,
    /// The fraction of nodes at which a master's blacklist is ignored.
    master_blacklist_limit: f32,
    node_monitor: LivenessMonitor,
    master_monitor: LivenessMonitor,
    container_monitor: LivenessMonitor,
    /// When the lifetime monitor will find each application that has a lifetime to be past it.
    lifetime_ends: BTreeSet<(Time, AppId)>,
    lifetime_scan_interval: Millis,
    /// The label of a master that names none.
    master_label: Option<String>,
    timeline_step: Millis,
    /// The step doubles each time that this many rows have been recorded, unless a setting fixes it.
    rows_per_step: Option<usize>,
    rows_at_this_step: usize,
    /// The instant that the changes since the last sample will be recorded at.
    next_sample: Time,
}

/// What the [`ResourceManager`] asks of its driver.
#[derive(Debug, PartialEq)]
pub enum Effect {
    /// Start or stop a master's container.
    Node(NodeId, ContainerCommand),
    /// The master's next heartbeat will bring it something. Only a driver that skips heartbeats cares.
    AmHasUpdates(AppId),
    /// The same for a node.
    NodeHasUpdates(NodeId),
    Record(Record),
    /// Its client would now see it as over, though its containers may not have gone. This can come twice.
    Finished(AppId, Outcome),
    /// End the run with this error, since nothing more will be granted. It comes once. See [`Change::Failed`].
    SchedulerFailed(String),
}

impl ResourceManager {
    /// One with no nodes or applications yet. `ledger` must be the one that the scheduler added its queues to.
    pub fn new(settings: &Settings, ledger: Ledger, scheduler: Box<dyn DynScheduler>) -> Result<Self, ConfError> {
        let blacklisting: bool = settings.get(&keys::MASTER_BLACKLISTING)?;
        let heartbeat_interval = ledger.heartbeat_interval;
        let max_attempts = settings.get_within(&keys::MAX_ATTEMPTS, 1..=u32::MAX)?;
        let global_max_attempts = settings.find(keys::GLOBAL_MAX_ATTEMPTS.name)?.unwrap_or(max_attempts);
        if global_max_attempts == 0 {
            return Err(settings.error(keys::GLOBAL_MAX_ATTEMPTS.name, "expected at least 1"));
        }
        let is_step_fixed = settings.get::<Millis>(&keys::TIMELINE_STEP)? > 0;
        let rows_per_step = (!is_step_fixed).then(|| (ledger.queues().len() * 20_000).min(500_000));
        let has_key = !keys::is_absent_from(ledger.version(), keys::MASTER_LABEL.name);
        let master_label = match settings.find::<String>(keys::MASTER_LABEL.name)?.filter(|_| has_key) {
            None => settings.find(keys::EMR_MASTER_LABEL.name)?,
            label => label,
        };
        Ok(ResourceManager {
            lifetime_ends: BTreeSet::new(),
            lifetime_scan_interval: settings.get_within(&keys::LIFETIME_SCAN, 1..=u32::MAX.into())?,
            // A site's files are often used with nodes that were described without their labels.
            master_label: master_label.filter(|label| !label.is_empty() && ledger.partition(label).is_some()),
            ledger,
            scheduler,
            has_scheduler_failed: false,
            apps: AppMap::default(),
            submitted: vec![true],
            nodes: Vec::new(),
            node_updates: NodeUpdates::default(),
            effects: Vec::new(),
            waits: Waits::new(),
            ended_masters: Vec::new(),
            max_attempts,
            global_max_attempts,
            master_blacklist_limit: if blacklisting { settings.get(&keys::MASTER_BLACKLIST_LIMIT)? } else { 0.0 },
            node_monitor: LivenessMonitor::new(settings.get_within(&keys::NODE_EXPIRY, heartbeat_interval..=u64::MAX)?),
            master_monitor: LivenessMonitor::new(settings.get_within(&keys::MASTER_EXPIRY, 1..=u64::MAX)?),
            container_monitor: LivenessMonitor::new(settings.get_within(&keys::CONTAINER_EXPIRY, 1..=u64::MAX)?),
            timeline_step: 1000,
            rows_per_step,
            rows_at_this_step: 0,
            next_sample: Time::ZERO,
        })
    }

    /// Samples the queues that have changed this often, instead of every second.
    #[must_use]
    pub fn with_timeline_step(self, timeline_step: Millis) -> Self {
        ResourceManager { timeline_step, ..self }
    }

    /// See [`Scheduler::disable_caches`].
    pub fn disable_caches(&mut self) {
        self.scheduler.disable_caches();
    }

    /// Checks the ledger's totals and the scheduler's caches by a second route. It is slow, and meant for tests.
    pub fn audit(&self) -> Result<(), String> {
        self.ledger.audit()?;
        self.scheduler.diagnostics().audit(&self.ledger)
    }

    /// Starts keeping the scheduler's decisions, for [`ResourceManager::take_decisions`].
    #[must_use]
    pub fn with_decisions(mut self) -> Self {
        self.ledger.decisions = Some(Vec::new());
        self
    }

    /// The decisions since the last call, in order. There are none without [`ResourceManager::with_decisions`].
    pub fn take_decisions(&mut self) -> Vec<Decision> {
        self.ledger.decisions.as_mut().map(std::mem::take).unwrap_or_default()
    }

    /// The nodes, queues and running attempts, as the scheduler sees them.
    pub fn ledger(&self) -> &Ledger {
        &self.ledger
    }

    /// What an allocate call would now tell the application's master. The application must be live.
    #[inline]
    pub fn headroom(&mut self, now: Time, app: AppId) -> Resource {
        self.advance(now);
        self.scheduler.headroom(&self.ledger, app)
    }

    /// See [`HeartbeatHints::headroom_matters`](crate::HeartbeatHints::headroom_matters).
    #[inline]
    pub fn headroom_matters(&self) -> bool {
        self.scheduler.hints_headroom(&self.ledger)
    }

    /// The scheduler in use, for what it can say of itself and its queues.
    pub fn scheduler(&self) -> &dyn Scheduler {
        &*self.scheduler
    }

    /// What the driver has yet to carry out. It empties this.
    #[inline]
    pub fn effects(&mut self) -> &mut Vec<Effect> {
        &mut self.effects
    }

    /// How often each NodeManager is to heartbeat.
    pub fn heartbeat_interval(&self) -> Millis {
        self.ledger.heartbeat_interval
    }

    /// When periodic work is next due: a scan for what has expired, or the scheduler's own.
    #[inline]
    pub fn next_tick(&self) -> Time {
        let next_lifetime_end = self.lifetime_ends.first().map_or(Time::NEVER, |&(at, _)| at);
        self.next_expiry_scan().min(next_lifetime_end).min(self.next_scheduler_tick())
    }

    #[inline]
    fn next_scheduler_tick(&self) -> Time {
        if self.has_scheduler_failed { Time::NEVER } else { self.scheduler.next_tick(&self.ledger) }
    }

    /// Does the periodic work that is due.
    pub fn tick(&mut self, now: Time) {
        self.advance(now);
        self.ledger.is_before_tick = true;
        self.check_liveness();
        self.handle_ended_masters();
        self.ledger.is_before_tick = false;
        while self.next_scheduler_tick() <= now {
            self.schedule(|scheduler, ledger| scheduler.tick(ledger));
        }
    }

    /// The last instant at which a heartbeat that reports nothing could change anything, unless something else happens first.
    #[inline]
    pub fn heartbeats_matter_until(&self) -> Option<Time> {
        // An interval after the last change every node has been offered, to no effect, so none needs offering again.
        self.scheduler
            .hints_any_heartbeat(&self.ledger)
            .then(|| self.ledger.last_change + self.ledger.heartbeat_interval)
    }

    /// Whether this node is among those whose heartbeat could matter, while any does.
    #[inline]
    pub fn heartbeat_matters(&self, node: NodeId) -> bool {
        self.scheduler.hints_heartbeat(&self.ledger, node)
    }

    #[inline]
    fn advance(&mut self, now: Time) {
        if now == self.ledger.now {
            return;
        }
        self.waits.observe(&mut self.ledger, &*self.scheduler, now);
        if now > self.next_sample {
            self.sample_queues();
            if self.rows_per_step.is_some_and(|rows| self.rows_at_this_step >= rows) {
                self.timeline_step *= 2;
                self.rows_at_this_step = 0;
            }
            self.next_sample = Time(now.0.next_multiple_of(self.timeline_step));
        }
        self.ledger.now = now;
    }

    /// Moves to `now` for a call that may give the scheduler something to do.
    #[inline]
    fn advance_for_change(&mut self, now: Time) {
        self.advance(now);
        self.ledger.last_change = now;
    }

    /// Records the queues that have changed since the last sample.
    pub fn sample_queues(&mut self) {
        for id in self.ledger.take_changed_queues() {
            self.rows_at_this_step += 1;
            let queue = self.ledger.queue(id);
            self.effects.push(Effect::Record(Record::Queue(Box::new(QueueSample {
                at: self.next_sample,
                queue: queue.path.clone(),
                used: queue.total.allocated,
                pending: queue.total.pending,
                reserved: queue.total.reserved,
                guaranteed_mb: self.scheduler.diagnostics().guaranteed_mb(&self.ledger, id),
                cluster: self.ledger.cluster_total(),
            }))));
        }
    }

    /// Lets the scheduler decide, then acts on its grants and preemptions.
    #[inline]
    fn schedule(&mut self, decide: impl FnOnce(&mut dyn DynScheduler, &mut Ledger) -> Change) {
        if !self.has_scheduler_failed {
            match decide(&mut *self.scheduler, &mut self.ledger) {
                Change::None => {}
                Change::Some => self.ledger.last_change = self.ledger.now,
                Change::Failed(error) => {
                    self.has_scheduler_failed = true;
                    self.effects.push(Effect::SchedulerFailed(error));
                }
            }
        }
        for index in 0..self.ledger.newly_granted.len() {
            self.on_containers_granted(self.ledger.newly_granted[index]);
        }
        self.ledger.newly_granted.clear();
        if !(self.ledger.preempted.is_empty() && self.ledger.killed.is_empty() && self.ledger.warned.is_empty()) {
            self.act_on_preemption();
        }
        self.handle_ended_masters();
    }

    #[cold]
    fn act_on_preemption(&mut self) {
        self.effects.extend(self.ledger.warned.drain(..).map(Effect::AmHasUpdates));
        for (node, held) in std::mem::take(&mut self.ledger.killed) {
            self.ledger.app_mut(held.id.app()).usage.preempted_containers += 1;
            if held.state != RmContainerState::Allocated {
                self.clean_up(node, held.id);
            }
            self.report_end(&held, ExitStatus::PREEMPTED);
        }
        for victim in std::mem::take(&mut self.ledger.preempted) {
            self.preempt(victim);
        }
    }

    fn preempt(&mut self, id: ContainerId) {
        if let Some(node) = self.ledger.locate(id) {
            self.ledger.app_mut(id.app()).usage.preempted_containers += 1;
            self.end_container(node, id, ExitStatus::PREEMPTED, ReportedBy::ResourceManager);
        }
    }

    /// Releases a container and tells those who need to know.
    #[inline]
    fn end_container(&mut self, node: NodeId, id: ContainerId, exit: ExitStatus, reported_by: ReportedBy) {
        self.ledger.last_change = self.ledger.now;
        let Some(held) = self.ledger.release(node, id, reported_by == ReportedBy::Node) else { return };
        if reported_by == ReportedBy::ResourceManager && self.ledger.is_decommissioning(node) {
            self.effects.push(Effect::NodeHasUpdates(node));
        }
        self.scheduler.container_released(&mut self.ledger, node, &held);
        if held.state == RmContainerState::Allocated {
            let opened = self.ledger.restore_ask(node, &held);
            self.scheduler.asks_changed(&mut self.ledger, id.app(), opened);
        } else if reported_by == ReportedBy::ResourceManager {
            self.clean_up(node, id);
        }
        self.report_end(&held, exit);
    }

    /// Tells a container's master that it has ended, or ends the attempt if it was the master's own.
    #[inline]
    fn report_end(&mut self, held: &RmContainer, exit: ExitStatus) {
        let (app, status) = (held.id.app(), ContainerStatus { id: held.id, exit, at: self.ledger.now });
        self.ledger.note(Decision::Ended(status));
        let attempt = &mut self.apps[app].attempt;
        if !held.is_master {
            if attempt.completed.is_empty() {
                self.effects.push(Effect::AmHasUpdates(app));
            }
            attempt.completed.push(status);
        } else if attempt.state != RmAppAttemptState::Ended {
            self.ended_masters.push((app, exit));
        }
    }
}

/// Who says that a container has ended.
#[derive(Clone, Copy, PartialEq)]
enum ReportedBy {
    Node,
    ResourceManager,
}
