//! Hadoop's `CapacityScheduler`: a tree of queues with guarantees and maximums, and limits for each user.
//!
//! An application is placed in a queue (`admission`) and waits until the AM limits allow its master (`activation`).
//! Then each node's `heartbeat` starts a traversal of the queues (`assign_containers`), which offers the node to
//! one application after another (`container_allocator`).
//!
//! Hadoop keeps several figures that it refreshes only when something reads them, and its decisions depend on when that
//! was. Those stale figures are kept here too, and their comments say so.

mod activation;
mod activities;
mod admission;
mod app;
mod assign_containers;
mod async_scheduling;
mod audit;
mod auto_creation;
mod cluster_resource;
mod config;
mod container_allocator;
mod explain;
mod facts;
mod heartbeat;
pub mod keys;
mod leaf_context;
mod leaf_queue;
mod leaf_skip_cache;
mod mapping;
mod moves;
mod multi_node;
mod obstacles;
mod ordering_policy;
mod partition_mode;
mod periodic_timer;
mod preemption;
mod queue_tree;
mod refresh;
mod users_manager;
mod vector_shares;

use std::cell::RefCell;
use std::sync::Arc;

use activation::AmResource;
use activities::Activities;
use app::{FiCaSchedulerApp, SchedulerApplication};
use async_scheduling::AsyncScheduling;
use config::{AppOrdering, CapacityConfig, LeafConfig};
use leaf_context::LeafContext;
use leaf_queue::LeafQueue;
use leaf_skip_cache::LeafSkipCache;
use mapping::Mappings;
use multi_node::MultiNodeSorter;
use ordering_policy::{AppRank, QueueOrder};
use partition_mode::PartitionMode;
use periodic_timer::PeriodicTimer;
use preemption::{KillableContainers, PreemptionPolicy};
use queue_tree::QueueTree;
use rustc_hash::FxHashSet;
use yarnsim_model::{
    Allocations, AppId, AppMap, ConfError, Millis, NodeId, Partition, Resource, Settings, Submission, Time,
};

use crate::calculator::Calculator;
use crate::ledger::{Ledger, QueueId, RmContainer};
use crate::{Change, Diagnostics, HeartbeatHints, Placement, RunLimits, Scheduler};

/// Hadoop's `CapacityScheduler`, configured by the `yarn.scheduler.capacity` keys.
pub struct CapacityScheduler {
    config: CapacityConfig,
    tree: QueueTree,
    mappings: Mappings,
    /// In a `RefCell` because explanations also sort it, which changes no decision.
    order: RefCell<QueueOrder>,
    /// By [`QueueId`]. The entry of a parent queue stays empty.
    leaves: Vec<LeafQueue>,
    skip_cache: LeafSkipCache,
    activities: Activities,
    apps: AppMap<SchedulerApplication>,
    run_limits: RunLimits,
    /// The partitions on whose nodes no request can be served. A traversal found that, and nothing has changed since.
    exhausted_partitions: Vec<Partition>,
    /// The leaves where the next reading of the headroom may recount the users, and so change an AM limit. While there
    /// is one, a replay must not skip that reading. See [`LeafConfig::hears_every_allocate`].
    stale_user_limits: FxHashSet<QueueId>,
    /// Nodes came or went while there was no application. The shares are recomputed at the next tick, once for all
    /// those nodes.
    are_shares_outdated: bool,
    preemption: Option<PreemptionPolicy>,
    killable: KillableContainers,
    async_scheduling: Option<AsyncScheduling>,
    /// Only under multi-node placement.
    sorter: Option<MultiNodeSorter>,
}

impl CapacityScheduler {
    /// Adds the configured queues to an empty ledger. Without any, there is the one queue of Hadoop's stock file.
    pub fn new(ledger: &mut Ledger, settings: &Settings) -> Result<CapacityScheduler, ConfError> {
        let config = CapacityConfig::read(settings, ledger)?;
        let tree = QueueTree::read(&config, ledger)?;
        let mut scheduler = CapacityScheduler {
            mappings: Mappings::read(settings, &tree, ledger)?,
            config,
            tree,
            order: QueueOrder::new(ledger).into(),
            leaves: Vec::new(),
            skip_cache: LeafSkipCache::default(),
            activities: Activities::default(),
            apps: AppMap::default(),
            run_limits: RunLimits::default(),
            exhausted_partitions: Vec::new(),
            stale_user_limits: FxHashSet::default(),
            are_shares_outdated: true,
            preemption: PreemptionPolicy::read(settings)?,
            killable: KillableContainers::default(),
            async_scheduling: AsyncScheduling::read(settings, ledger.version())?,
            sorter: MultiNodeSorter::read(settings, ledger)?,
        };
        scheduler.killable.known_queues = ledger.queues().len();
        for index in 0..ledger.queues().len() {
            scheduler.init_queue(ledger, QueueId(index as u32));
        }
        Ok(scheduler)
    }

    fn init_queue(&mut self, ledger: &Ledger, id: QueueId) {
        self.order.get_mut().add_queue();
        self.skip_cache.add_queue();
        self.activities.add_queue();
        self.leaves.push(LeafQueue::new(ledger.labels().len(), self.config.has_non_exclusive_label));
        self.run_limits.set_queue_limit(id, self.tree[id].config.parallel_limit.into());
    }

    /// Invalidates what is cached about the queue, and schedules the periodic work.
    #[inline]
    fn mark_dirty(&mut self, ledger: &Ledger, queue: QueueId) {
        self.order.get_mut().mark_changed(queue);
        self.skip_cache.invalidate(queue);
        self.exhausted_partitions.clear();
        if self.tree[queue].config.leaf.as_ref().is_some_and(LeafConfig::hears_every_allocate)
            && self.leaves[queue.index()].applications() > 0
        {
            self.stale_user_limits.insert(queue);
        }
        if let Some(preemption) = &mut self.preemption {
            preemption.timer.arm(ledger);
        }
        if let Some(async_scheduling) = &mut self.async_scheduling {
            async_scheduling.timer.arm(ledger);
        }
        if let Some(MultiNodeSorter { timer: Some(timer), .. }) = &mut self.sorter {
            timer.arm(ledger);
        }
    }

    /// The attempt has passed `max-parallel-apps`, and now waits for the AM limits.
    fn add_pending(&mut self, ledger: &mut Ledger, app: AppId) {
        let SchedulerApplication { queue, user, attempt: FiCaSchedulerApp { am_resource, .. }, .. } = self.apps[app];
        let leaf = &mut self.leaves[queue.index()];
        leaf.users.add_app_counts(user, 1, 0);
        leaf.pending.add(ledger.app(app), user, am_resource);
        if ledger.node_count() > 0 {
            self.activate(ledger, queue);
        }
    }

    fn activate(&mut self, ledger: &mut Ledger, queue: QueueId) {
        let mut activated = Vec::new();
        let context = LeafContext::new(&self.config, &self.tree, &self.skip_cache, ledger, queue);
        self.leaves[queue.index()].activate(&context, &self.apps, &mut activated);
        for app in activated {
            ledger.activate(app);
        }
        self.mark_dirty(ledger, queue);
    }

    fn leaf_context<'a>(&'a self, ledger: &'a Ledger, leaf: QueueId) -> LeafContext<'a> {
        LeafContext::new(&self.config, &self.tree, &self.skip_cache, ledger, leaf)
    }

    fn leaf_config(&self, queue: QueueId) -> &LeafConfig {
        self.tree[queue].config.leaf.as_ref().expect("applications go to leaves")
    }
}

impl Scheduler for CapacityScheduler {
    fn name(&self) -> &str {
        "capacity"
    }

    fn place(&mut self, ledger: &mut Ledger, submission: &Submission) -> Result<Placement, String> {
        self.update_outdated_shares(ledger);
        self.choose_queue(ledger, submission)
    }

    fn node_update(&mut self, ledger: &mut Ledger, node: NodeId) -> Change {
        if let Some(MultiNodeSorter { timer: Some(timer), .. }) = &mut self.sorter {
            // The node may have confirmed a kill, which frees room and is not a change in any queue.
            timer.arm(ledger);
        }
        if self.async_scheduling.is_some() {
            self.update_open_node(ledger, node);
            return Change::None;
        }
        self.allocate_to_node(ledger, node, self.config.grants_per_heartbeat).into()
    }

    fn headroom(&mut self, ledger: &Ledger, app: AppId) -> Resource {
        let application = &self.apps[app];
        let (queue, _) = application.headroom_source();
        let context = LeafContext::new(&self.config, &self.tree, &self.skip_cache, ledger, queue);
        let leaf = &mut self.leaves[queue.index()];
        let headroom = leaf.headroom(&context, application);
        if !self.stale_user_limits.is_empty() && leaf.users.are_limits_read() {
            self.stale_user_limits.remove(&queue);
        }
        headroom
    }

    fn counts_cpu(&self) -> bool {
        self.config.calculator == Calculator::Dominant
    }

    fn maximum_allocation(&self, ledger: &Ledger, queue: QueueId) -> Resource {
        self.tree[queue].config.largest_container.min_each(ledger.maximum_allocation())
    }

    /// Rounding can take a request above its queue's maximum, but not above the cluster's.
    fn normalize(&self, ledger: &Ledger, ask: Resource, _: Resource) -> Resource {
        self.config.calculator.normalize(ask, self.config.minimum, ledger.maximum_allocation(), self.config.minimum)
    }

    fn may_use(&self, queue: QueueId, partition: Partition) -> bool {
        self.tree[queue].share(partition).is_accessible
    }

    fn admit(
        &mut self,
        ledger: &mut Ledger,
        app: AppId,
        submission: &Submission,
        to: &Placement,
    ) -> Result<(), String> {
        let user = self.check_counts(ledger, to.queue, &submission.user)?;
        let attempt = FiCaSchedulerApp::new(self.first_am_resource(ledger, submission, to), AppRank::default());
        self.apps.insert(
            app,
            SchedulerApplication { queue: to.queue, user, priority: to.priority, has_counted_demand: false, attempt },
        );
        Ok(())
    }

    fn attempt_added(&mut self, ledger: &mut Ledger, id: AppId) {
        let app = ledger.app(id);
        let am_resource = match app.master {
            Some((size, partition)) if app.attempt.number > 1 => AmResource { size, partition },
            _ => self.apps[id].attempt.am_resource,
        };
        let rank = AppRank::new(self.leaf_config(app.queue).ordering, app, [0, 0]);
        let (application, leaf) = (&mut self.apps[id], &mut self.leaves[app.queue.index()]);
        application.attempt = FiCaSchedulerApp::new(am_resource, rank);
        leaf.inactive += 1;
        leaf.users.register(application.user);
        self.mark_dirty(ledger, app.queue);
        let user_limit = self.config.parallel_limit(ledger.user_name(app.user)).expect("it was read at submission");
        if self.run_limits.enter(ledger, id, user_limit.into()) {
            self.add_pending(ledger, id);
        }
    }

    fn attempt_removed(&mut self, ledger: &mut Ledger, app: AppId) {
        let queue = self.apps[app].queue;
        self.leaves[queue.index()].remove(ledger, &mut self.apps, app, self.run_limits.is_held(app));
        self.apps[app].attempt = FiCaSchedulerApp::default();
        self.stale_user_limits.remove(&queue);
        self.activate(ledger, queue);
        for released in self.run_limits.leave(ledger, app) {
            self.add_pending(ledger, released);
        }
    }

    fn app_removed(&mut self, _: &mut Ledger, app: AppId) {
        let mut application = self.apps.remove(app).expect("the application was admitted");
        self.leaves[application.queue.index()].remove_demand(&mut application);
    }

    fn asks_changed(&mut self, ledger: &mut Ledger, id: AppId, opened: bool) {
        let (app, queue) = (ledger.app(id), ledger.app(id).queue);
        let ordering = self.leaf_config(queue).ordering;
        let (application, leaf) = (&mut self.apps[id], &mut self.leaves[queue.index()]);
        if application.attempt.cancellations_seen != app.request_log.times_cancelled {
            application.attempt.cancellations_seen = app.request_log.times_cancelled;
            leaf.remove_demand(application);
        }
        if opened && app.asks.has_demand() {
            leaf.add_demand(application);
            application.attempt.asked_at = ledger.now();
        }
        if application.attempt.demands_seen != app.request_log.demands_sent {
            application.attempt.demands_seen = app.request_log.demands_sent;
            for &partition in app.request_log.partitions.iter().filter(|_| app.activated) {
                leaf.add_to_offer_lists_for(&application.attempt, partition);
            }
            if ordering == AppOrdering::FairBySize && !app.awaits_master {
                leaf.mark_unsorted(&mut application.attempt);
            }
        }
        self.mark_dirty(ledger, queue);
    }

    fn container_released(&mut self, ledger: &mut Ledger, node: NodeId, container: &RmContainer) {
        self.charge(ledger, container.id.app(), ledger.node(node).partition, Resource::ZERO - container.size);
        self.killable.remove(ledger, node, container.id);
        self.update_open_node(ledger, node);
    }

    fn drop_reservation(&mut self, ledger: &mut Ledger, node: NodeId) {
        self.cancel_reservation(ledger, node);
    }

    fn node_changed(&mut self, ledger: &mut Ledger, node: NodeId) {
        self.are_shares_outdated = self.apps.is_empty();
        if !self.are_shares_outdated {
            // Hadoop updates the queues for the node and again for its label. The second pass sees the users recounted.
            self.update_cluster_resource(ledger, QueueId::ROOT);
            self.update_cluster_resource(ledger, QueueId::ROOT);
        }
        if let Some(async_scheduling) = &mut self.async_scheduling {
            async_scheduling.node_changed(ledger, node);
        }
        if let Some(sorter) = &mut self.sorter {
            sorter.node_changed(ledger, node);
        }
        self.update_open_node(ledger, node);
    }

    fn node_resized(&mut self, ledger: &mut Ledger, node: NodeId, _: Resource) {
        // Hadoop sets the node's label again, which costs the node its reservation.
        if ledger.node(node).reservation.is_some() {
            self.cancel_reservation(ledger, node);
        }
        self.node_changed(ledger, node);
    }

    fn lifetime(&self, queue: QueueId) -> Option<Millis> {
        self.tree[queue].config.lifetimes.default_ms()
    }

    fn move_app(&mut self, ledger: &mut Ledger, app: AppId, queue: &str) -> Result<(), String> {
        self.move_application(ledger, app, queue)
    }

    fn update_priority(&mut self, ledger: &mut Ledger, app: AppId, priority: i32) -> Result<(), String> {
        self.update_application_priority(ledger, app, priority.min(self.config.max_priority));
        Ok(())
    }

    fn refresh(&mut self, ledger: &mut Ledger, settings: &Settings, _: &Arc<Allocations>) -> Result<(), String> {
        self.reinitialize(ledger, settings)
    }

    fn default_partition(&self, ledger: &Ledger, queue: QueueId) -> Partition {
        let label = self.tree[queue].config.default_label.as_deref();
        label.and_then(|label| ledger.partition(label)).unwrap_or(Partition::DEFAULT)
    }

    fn node_fell_silent(&mut self, node: NodeId) {
        if let Some(async_scheduling) = &mut self.async_scheduling {
            async_scheduling.exclude(node);
        }
        if let Some(sorter) = &mut self.sorter {
            sorter.exclude(node);
        }
    }

    fn next_tick(&self, ledger: &Ledger) -> Time {
        if self.are_shares_outdated || self.sorter.as_ref().is_some_and(MultiNodeSorter::is_outdated) {
            return ledger.now();
        }
        let due = |timer: Option<&PeriodicTimer>| timer.map_or(Time::NEVER, |timer| timer.due);
        due(self.preemption.as_ref().map(|preemption| &preemption.timer))
            .min(due(self.async_scheduling.as_ref().map(|async_scheduling| &async_scheduling.timer)))
            .min(due(self.sorter.as_ref().and_then(|sorter| sorter.timer.as_ref())))
    }

    fn tick(&mut self, ledger: &mut Ledger) -> Change {
        self.update_outdated_shares(ledger);
        let now = ledger.now();
        let mut changed = false;
        if self.async_scheduling.as_mut().is_some_and(|async_scheduling| async_scheduling.timer.fire(now)) {
            changed |= self.schedule_asynchronously(ledger);
        }
        if let Some(sorter) = &mut self.sorter
            && (sorter.timer.as_mut().is_some_and(|timer| timer.fire(now)) || sorter.is_outdated())
            && sorter.sort(ledger)
        {
            changed = true;
            self.async_scheduling.iter_mut().for_each(|async_scheduling| async_scheduling.timer.arm(ledger));
        }
        if self.preemption.as_mut().is_some_and(|preemption| preemption.timer.fire(now)) {
            changed |= self.preempt(ledger);
        }
        changed.into()
    }

    fn disable_caches(&mut self) {
        self.config.uses_caches = false;
        self.exhausted_partitions.clear();

        for leaf in &mut self.leaves {
            leaf.fill_offer_lists(&self.apps);
        }
    }

    #[inline]
    fn heartbeat_hints(&self) -> &dyn HeartbeatHints {
        self
    }

    fn diagnostics(&self) -> &dyn Diagnostics {
        self
    }
}

impl HeartbeatHints for CapacityScheduler {
    #[inline]
    fn wants_heartbeats(&self, ledger: &Ledger) -> bool {
        self.async_scheduling.is_none() && self.has_work(ledger)
    }

    #[inline]
    fn wants_heartbeat(&self, ledger: &Ledger, node: NodeId) -> bool {
        self.is_worth_offering(ledger, node)
    }

    #[inline]
    fn headroom_matters(&self, ledger: &Ledger) -> bool {
        let has_free_memory = |partition| {
            ledger.partition_total(partition).memory_mb() > used(ledger, QueueId::ROOT, partition).memory_mb()
        };
        !self.config.uses_caches
            || !self.stale_user_limits.is_empty()
            || self.counts_cpu()
            || ledger.partitions().any(has_free_memory)
    }

    #[inline]
    fn hears_every_allocate(&self, ledger: &Ledger, app: AppId) -> bool {
        let queues = [ledger.app(app).queue, self.apps[app].headroom_source().0];
        queues.into_iter().any(|queue| self.leaf_config(queue).hears_every_allocate())
    }
}

/// What a queue holds of a partition. Reservations count.
#[inline]
fn used(ledger: &Ledger, queue: QueueId, partition: Partition) -> Resource {
    let usage = ledger.queue(queue).usage(partition);
    usage.allocated + usage.reserved
}

#[inline]
fn reserved_by(ledger: &Ledger, app: AppId, partition: Partition) -> Resource {
    let app = ledger.app(app);
    if ledger.labels().len() == 1 {
        return app.reserved;
    }
    let nodes = app.reservations.iter().map(|&node| ledger.node(node)).filter(|node| node.partition == partition);
    nodes.flat_map(|node| &node.reservation).map(|reservation| reservation.size).sum()
}
