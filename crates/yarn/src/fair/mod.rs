//! Hadoop's `FairScheduler`: each container goes to whoever is furthest below their share.
//!
//! Hadoop sorts every queue and application afresh for each container, and recomputes every share twice a second. Here
//! the orders are kept as things change (`app_order`, `queue_order`), an update touches only what has changed
//! (`update`), and a share is worked out when it is read (`shares`). The decisions are the same.

mod app_assignment;
mod app_attempt;
mod app_order;
mod audit;
mod blocked_leaves;
mod compute_fair_shares;
mod config;
mod explain;
mod fair_share_cutoffs;
mod headroom;
mod java_tree_order;
pub mod keys;
mod limits;
mod locality;
mod moves;
mod node_tracker;
mod node_update;
mod parent_queue;
mod placement;
mod policy;
mod preempted_for_app;
mod preemption;
mod preemption_candidates;
mod queue_config;
mod queue_manager;
mod queue_order;
mod reference;
mod reload;
mod request_buckets;
mod reservations;
mod shares;
mod sorted_list;
mod starvation;
mod update;
mod victims;

use std::sync::Arc;

use app_attempt::FsAppAttempt;
use config::SiteConfig;
use queue_manager::QueueManager;
use yarnsim_model::{
    Allocations, AppId, AppMap, ConfError, NodeId, Partition, Resource, ResourceType, SchedulingPolicy, Settings,
    Submission, Time,
};

use crate::calculator::Calculator;
use crate::ledger::{Ledger, QueueId, RmContainer, SchedulerNode};
use crate::{Change, Diagnostics, HeartbeatHints, Placement, Scheduler};

/// Hadoop's `queueMaxAMShareDefault`.
const DEFAULT_MASTER_SHARE: f32 = 0.5;

/// Hadoop's `FairScheduler`, configured by the `yarn.scheduler.fair` keys and an allocation file.
pub struct FairScheduler {
    config: SiteConfig,
    placement: placement::QueuePlacementPolicy,
    queues: QueueManager,
    attempts: AppMap<FsAppAttempt>,
    nodes: node_tracker::NodeTracker,
    updates: update::UpdateState,
    heartbeat: node_update::HeartbeatState,
    blocked: blocked_leaves::BlockedLeaves,
    cutoffs: fair_share_cutoffs::FairShareCutoffs,
    starvation: starvation::StarvationMonitor,
    victims: victims::Victims,
    preempted_for: preempted_for_app::PreemptedForApps,
    /// When the cap on containers last ended the heartbeat of a node that still had room. Only explanations read it.
    last_cap: Option<Time>,
    /// False in the [`reference`](mod@reference) mode.
    uses_caches: bool,
}

impl FairScheduler {
    /// Adds the queues that the allocation file declares to an empty ledger.
    pub fn new(
        ledger: &mut Ledger,
        settings: &Settings,
        allocations: &Arc<Allocations>,
    ) -> Result<FairScheduler, ConfError> {
        let config = SiteConfig::read(settings)?;
        Ok(FairScheduler {
            cutoffs: fair_share_cutoffs::FairShareCutoffs::new(config.size_based_weight),
            updates: update::UpdateState::new(config.update_interval),
            config,
            placement: placement::QueuePlacementPolicy::new(settings, allocations)?,
            queues: QueueManager::new(ledger, allocations.clone()),
            attempts: AppMap::default(),
            nodes: Default::default(),
            heartbeat: Default::default(),
            blocked: Default::default(),
            preempted_for: Default::default(),
            last_cap: None,
            uses_caches: true,
            starvation: Default::default(),
            victims: Default::default(),
        })
    }

    /// The application's asks have changed, and perhaps its containers.
    #[inline]
    fn on_change(&mut self, ledger: &Ledger, id: AppId) {
        self.updates.mark_if_needed(ledger, &self.config, ledger.app(id), &mut self.attempts[id]);
        self.reorder(ledger, id);
    }

    /// The application has gained or lost a container, and asks for no new size.
    #[inline]
    fn on_usage_change(&mut self, ledger: &Ledger, id: AppId) {
        let (app, attempt) = (ledger.app(id), &mut self.attempts[id]);
        self.updates.mark_if_needed(ledger, &self.config, app, attempt);
        attempt.relist_within_bucket(ledger, app, &self.config, &mut self.queues, &mut self.blocked);
        self.queues.relist_up_to_root(ledger, app.queue);
    }

    /// Relists the application and every queue above it.
    #[inline]
    fn reorder(&mut self, ledger: &Ledger, id: AppId) {
        self.attempts[id].relist(ledger, &self.config, &mut self.queues, &mut self.blocked);
        self.queues.relist_up_to_root(ledger, ledger.app(id).queue);
    }

    /// The attempt has ended or is moving, and is in no bucket.
    fn leave_leaf(&mut self, ledger: &Ledger, attempt: &FsAppAttempt, leaf: QueueId) {
        self.updates.record_departure(ledger, &mut self.queues, attempt, leaf);
        self.queues[leaf].am_usage -= attempt.am_resource;
        self.blocked.unblock(&mut self.queues, leaf);
        self.queues.relist_up_to_root(ledger, leaf);
    }

    /// The attempt has passed every `maxRunningApps`.
    fn make_runnable(&mut self, ledger: &mut Ledger, id: AppId) {
        ledger.activate(id);
        self.join_leaf(ledger, id);
    }

    fn join_leaf(&mut self, ledger: &Ledger, id: AppId) {
        let app = ledger.app(id);
        let leaf = &mut self.queues[app.queue];
        if app.activated && leaf.config.policy == SchedulingPolicy::Fifo {
            self.attempts[id].arrival = leaf.fifo.add(id, app.started);
        }
        self.updates.mark(ledger, &mut self.attempts[id]);
        self.reorder(ledger, id);
    }
}

impl Scheduler for FairScheduler {
    fn name(&self) -> &str {
        "fair"
    }

    fn place(&mut self, ledger: &mut Ledger, submission: &Submission) -> Result<Placement, String> {
        self.placement.queue_for(ledger, &mut self.queues, submission).map(Placement::new)
    }

    fn node_update(&mut self, ledger: &mut Ledger, node: NodeId) -> Change {
        if !self.wants_heartbeat(ledger, node) {
            return Change::None;
        }
        self.attempt_scheduling(ledger, node).into()
    }

    fn headroom(&mut self, ledger: &Ledger, app: AppId) -> Resource {
        self.attempts[app].headroom(ledger, ledger.app(app), &self.queues, &self.nodes)
    }

    fn counts_cpu(&self) -> bool {
        true
    }

    fn maximum_allocation(&self, ledger: &Ledger, queue: QueueId) -> Resource {
        ledger.maximum_allocation().min_each(self.queues[queue].config.max_container)
    }

    fn normalize(&self, ledger: &Ledger, ask: Resource, maximum: Resource) -> Resource {
        Calculator::Dominant.normalize(ask, ledger.minimum_allocation(), maximum, self.config.increment)
    }

    fn check_ask(&self, ledger: &Ledger, queue: QueueId, size: Resource) -> Result<(), String> {
        let max = self.queues[queue].max;
        if ResourceType::ALL.into_iter().any(|kind| max.get(kind) == 0 && size.get(kind) > 0) {
            let (path, [size, max]) =
                (&ledger.queue(queue).path, [size, max].map(|it| ledger.resource_types().show(it)));
            return Err(format!("Invalid resource request: {size}, but the maxResources of {path} come to {max}."));
        }
        Ok(())
    }

    fn may_use(&self, queue: QueueId, _: Partition) -> bool {
        // No queue may use a label, but Hadoop does not check a submission that is about to create its queue.
        self.queues[queue].kind == queue_manager::QueueKind::NotCreated
    }

    fn admit(&mut self, ledger: &mut Ledger, _: AppId, submission: &Submission, to: &Placement) -> Result<(), String> {
        let master = submission.master.as_ref();
        let master = master.map(|ask| self.normalize(ledger, ask.size, self.maximum_allocation(ledger, to.queue)));
        self.queues.create_leaf(ledger, to.queue)?;
        placement::check_access(ledger, &self.queues, to.queue, submission)?;
        master.map_or(Ok(()), |size| self.check_ask(ledger, to.queue, size))
    }

    fn attempt_added(&mut self, ledger: &mut Ledger, app: AppId) {
        let weight = self.config.app_weight(Resource::ZERO);
        let starvation = starvation::AppStarvation::new(ledger.now());
        let entry = request_buckets::AppEntry::new(app, ledger.now());
        self.attempts.insert(app, FsAppAttempt { weight, entry, starvation, ..FsAppAttempt::default() });
        self.starvation.add_attempt(app);
        let user_limit = limits::max_running_apps(&self.queues.allocations, ledger.user_name(ledger.app(app).user));
        if self.queues.run_limits.enter(ledger, app, user_limit) {
            self.make_runnable(ledger, app);
        }
    }

    fn attempt_removed(&mut self, ledger: &mut Ledger, id: AppId) {
        let attempt = self.attempts.remove(id).expect("the attempt was added");
        self.leave_leaf(ledger, &attempt, ledger.app(id).queue);
        for released in self.queues.run_limits.leave(ledger, id) {
            self.make_runnable(ledger, released);
        }
    }

    fn asks_changed(&mut self, ledger: &mut Ledger, app: AppId, _: bool) {
        self.attempts[app].blacklisted.refresh(ledger, &self.nodes, ledger.app(app));
        self.on_change(ledger, app);
    }

    fn container_released(&mut self, ledger: &mut Ledger, node: NodeId, container: &RmContainer) {
        if self.victims.on_release(ledger, node, container) {
            self.attempts[container.id.app()].to_be_preempted -= container.size;
        }
        self.on_usage_change(ledger, container.id.app());
        self.blocked.on_space_freed(ledger, &mut self.queues);
    }

    fn node_changed(&mut self, ledger: &mut Ledger, node: NodeId) {
        let SchedulerNode { rack, total, .. } = *ledger.node(node);
        if ledger.is_active(node) {
            self.nodes.add(node, rack);
            self.resize(ledger, ledger.cluster_total() - total);
        } else {
            self.nodes.remove(node, rack);
            self.preempted_for.forget_node(node);
            self.resize(ledger, ledger.cluster_total() + total);
        }
    }

    fn node_resized(&mut self, ledger: &mut Ledger, node: NodeId, before: Resource) {
        let SchedulerNode { rack, total, .. } = *ledger.node(node);
        self.nodes.move_to_end(node, rack);
        self.follow_cluster_size(ledger, ledger.cluster_total() - total + before);
        self.updates.schedule(ledger.earliest_tick());
    }

    fn move_app(&mut self, ledger: &mut Ledger, app: AppId, queue: &str) -> Result<(), String> {
        self.move_application(ledger, app, queue)
    }

    fn refresh(&mut self, ledger: &mut Ledger, settings: &Settings, file: &Arc<Allocations>) -> Result<(), String> {
        self.reload(ledger, settings, file)
    }

    #[inline]
    fn next_tick(&self, _: &Ledger) -> Time {
        self.updates.due().min(self.victims.next_kill())
    }

    fn tick(&mut self, ledger: &mut Ledger) -> Change {
        if self.victims.next_kill() > ledger.now() {
            return self.update(ledger).into();
        }
        // An update at this same instant must see the kills, so it waits for the next call.
        self.kill_victims(ledger);
        self.updates.schedule(ledger.now());
        Change::Some
    }

    fn disable_caches(&mut self) {
        self.uses_caches = false;
    }

    #[inline]
    fn heartbeat_hints(&self) -> &dyn HeartbeatHints {
        self
    }

    fn diagnostics(&self) -> &dyn Diagnostics {
        self
    }
}

impl HeartbeatHints for FairScheduler {
    #[inline]
    fn wants_heartbeats(&self, ledger: &Ledger) -> bool {
        let most_free = if ledger.nodes_with_room() > 0 { unallocated(ledger) } else { Resource::ZERO };
        self.queues[QueueId::ROOT].entry.need.is_met_by(most_free)
            || ledger.queue(QueueId::ROOT).total.reserved != Resource::ZERO
            || !self.preempted_for.is_empty()
            || !self.uses_caches
    }

    #[inline]
    fn wants_heartbeat(&self, ledger: &Ledger, node: NodeId) -> bool {
        self.queues[QueueId::ROOT].entry.need.is_met_by(ledger.node(node).free)
            || ledger.is_reserved(node)
            || !self.preempted_for.on(node).is_empty()
            || !self.uses_caches
    }

    #[inline]
    fn headroom_matters(&self, ledger: &Ledger) -> bool {
        unallocated(ledger).memory_mb() > 0 || self.queues.over_max_count > 0
    }
}

/// What no application holds, including the space of containers that are still stopping.
#[inline]
fn unallocated(ledger: &Ledger) -> Resource {
    ledger.cluster_total() - ledger.queue(QueueId::ROOT).total.allocated
}
