//! Hadoop's Capacity scheduler: a tree of queues with guarantees and maximums, and limits for each user.
//!
//! An application is placed (`admission`), waits until its master is allowed (`activation`), and is then offered
//! nodes: a `heartbeat` starts a `walk` down the queues, which ends in an `offer`.
//!
//! Hadoop keeps several figures that it refreshes only when something happens to read them, and its decisions depend
//! on when that was. Each is kept here too, and says so.

mod activation;
mod activities;
mod admission;
mod assign_containers;
mod async_scheduling;
mod config;
mod container_allocator;
mod creation;
mod explain;
mod heartbeat;
pub mod keys;
mod leaf;
mod leaf_context;
mod leaf_skip_cache;
mod mapping;
mod obstacles;
mod order;
mod partition_mode;
mod periodic_timer;
mod preemption;
mod resize;
mod tree;
mod users;

use std::cell::RefCell;

use activation::Master;
use activities::Activities;
use async_scheduling::Sweep;
use config::{AppOrdering, Config, LeafConfig};
use leaf::{Application, Attempt, Leaf};
use leaf_context::LeafContext;
use leaf_skip_cache::LeafSkipCache;
use mapping::Mappings;
use order::{AppRank, QueueOrder};
use partition_mode::PartitionMode;
use periodic_timer::PeriodicTimer;
use preemption::Preemption;
use rustc_hash::FxHashSet;
use tree::Tree;
use yarnsim_model::{
    AllocationLimit, AppId, AppMap, Cause, ConfError, NodeId, Partition, Reason, Resource, SchedulerRequestKey,
    Settings, Submission, Time,
};

use crate::calculator::Calculator;
use crate::ledger::{Ledger, QueueId, RmContainer};
use crate::{Change, Placement, QueueMetric, RunLimits, Scheduler};

/// Hadoop's `CapacityScheduler`, configured by the `yarn.scheduler.capacity` keys.
pub struct CapacityScheduler {
    config: Config,
    tree: Tree,
    mappings: Mappings,
    /// In a cell because explanations also bring it up to date, which changes no decision.
    order: RefCell<QueueOrder>,
    /// By [`QueueId`]; a parent's stays empty.
    leaves: Vec<Leaf>,
    visits: LeafSkipCache,
    activities: Activities,
    apps: AppMap<Application>,
    run_limits: RunLimits,
    /// The partitions in which a walk has found that no ask can be served on any node, with nothing changed since.
    exhausted_partitions: Vec<Partition>,
    /// The leaves that hear every allocate call, and whose user limits may have changed since one last read them.
    unread: FxHashSet<QueueId>,
    /// Nodes came or went while there was no application, and the shares follow at the next tick: once for all.
    is_outdated: bool,
    preemption: Option<Preemption>,
    sweep: Option<Sweep>,
}

impl CapacityScheduler {
    /// Adds the configured queues to an empty ledger. Without any, there is the one queue of Hadoop's stock file.
    pub fn new(ledger: &mut Ledger, settings: &Settings) -> Result<CapacityScheduler, ConfError> {
        let config = Config::read(settings, ledger)?;
        let tree = Tree::read(&config, ledger)?;
        let mut scheduler = CapacityScheduler {
            mappings: Mappings::read(settings, &tree, ledger)?,
            config,
            tree,
            order: QueueOrder::new(ledger).into(),
            leaves: Vec::new(),
            visits: LeafSkipCache::default(),
            activities: Activities::default(),
            apps: AppMap::default(),
            run_limits: RunLimits::default(),
            exhausted_partitions: Vec::new(),
            unread: FxHashSet::default(),
            is_outdated: true,
            preemption: Preemption::read(settings)?,
            sweep: Sweep::read(settings)?,
        };
        (0..ledger.queues().len()).for_each(|index| scheduler.adopt_queue(ledger, QueueId(index as u32)));
        Ok(scheduler)
    }

    fn adopt_queue(&mut self, ledger: &Ledger, id: QueueId) {
        self.order.get_mut().add_queue();
        self.visits.add_queue();
        self.leaves.push(Leaf::new(ledger.labels().len(), self.config.has_lenders));
        self.run_limits.set_queue_limit(id, self.tree[id].config.parallel_limit.into());
    }

    /// Something has changed in the queue, so offers and periodic work are worth making again.
    #[inline]
    fn mark_dirty(&mut self, ledger: &Ledger, queue: QueueId) {
        self.order.get_mut().touch(queue);
        self.visits.wake(queue);
        self.exhausted_partitions.clear();
        if self.tree[queue].config.leaf.as_ref().is_some_and(LeafConfig::hears_every_allocate)
            && self.leaves[queue.index()].applications() > 0
        {
            self.unread.insert(queue);
        }
        if let Some(preemption) = &mut self.preemption {
            preemption.alarm.wake(ledger.now());
        }
        if let Some(sweep) = &mut self.sweep {
            sweep.alarm.wake(ledger.now());
        }
    }

    /// The attempt has passed `max-parallel-apps`, and now waits for the AM limits.
    fn line_up(&mut self, ledger: &mut Ledger, app: AppId) {
        let Application { queue, user, attempt: Attempt { master, .. }, .. } = self.apps[app];
        let leaf = &mut self.leaves[queue.index()];
        leaf.users.count(user, 1, 0);
        leaf.waiting.add(ledger.app(app), user, master);
        if ledger.node_count() > 0 {
            self.activate(ledger, queue);
        }
    }

    fn activate(&mut self, ledger: &mut Ledger, queue: QueueId) {
        let mut activated = Vec::new();
        let terms = LeafContext::new(&self.config, &self.tree, &self.visits, ledger, queue);
        self.leaves[queue.index()].activate(&terms, &self.apps, &mut activated);
        activated.into_iter().for_each(|app| ledger.activate(app));
        self.mark_dirty(ledger, queue);
    }

    fn rules(&self, queue: QueueId) -> &LeafConfig {
        self.tree[queue].config.leaf.as_ref().expect("applications go to leaves")
    }
}

impl Scheduler for CapacityScheduler {
    fn name(&self) -> &str {
        "capacity"
    }

    fn place(&mut self, ledger: &mut Ledger, submission: &Submission) -> Result<Placement, String> {
        self.catch_up(ledger);
        self.choose_queue(ledger, submission)
    }

    fn node_update(&mut self, ledger: &mut Ledger, node: NodeId) -> Change {
        match &mut self.sweep {
            Some(sweep) => {
                sweep.watch(ledger, node);
                Change::None
            }
            None => self.fill(ledger, node, self.config.grants_per_heartbeat).into(),
        }
    }

    fn headroom(&mut self, ledger: &Ledger, app: AppId) -> Resource {
        let application = &self.apps[app];
        let terms = LeafContext::new(&self.config, &self.tree, &self.visits, ledger, application.queue);
        let leaf = &mut self.leaves[application.queue.index()];
        let headroom = leaf.headroom(&terms, application);
        if !self.unread.is_empty() && leaf.users.are_limits_read() {
            self.unread.remove(&application.queue);
        }
        headroom
    }

    fn hears_every_allocate(&self, ledger: &Ledger, app: AppId) -> bool {
        self.rules(ledger.app(app).queue).hears_every_allocate()
    }

    fn headroom_matters(&self, ledger: &Ledger) -> bool {
        let has_free_memory =
            |partition| ledger.partition_total(partition).memory_mb > used(ledger, QueueId::ROOT, partition).memory_mb;
        !self.unread.is_empty() || self.counts_cpu() || ledger.partitions().any(has_free_memory)
    }

    fn counts_cpu(&self) -> bool {
        self.config.calculator == Calculator::Dominant
    }

    fn maximum_allocation(&self, ledger: &Ledger, queue: QueueId) -> Resource {
        self.tree[queue].config.largest_container.min_each(ledger.maximum_allocation())
    }

    /// Rounding can take an ask above its queue's maximum, but not above the cluster's.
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
        let attempt = Attempt::new(self.first_master(ledger, submission, to), AppRank::default());
        self.apps.insert(app, Application { queue: to.queue, user, is_demanding: false, attempt });
        Ok(())
    }

    fn attempt_added(&mut self, ledger: &mut Ledger, id: AppId) {
        let app = ledger.app(id);
        let master = match app.master {
            Some((size, partition)) if app.attempt.number > 1 => Master { size, partition },
            _ => self.apps[id].attempt.master,
        };
        let rank = AppRank::new(self.rules(app.queue).ordering, app);
        let (application, leaf) = (&mut self.apps[id], &mut self.leaves[app.queue.index()]);
        application.attempt = Attempt::new(master, rank);
        leaf.inactive += 1;
        leaf.users.enrol(application.user);
        self.mark_dirty(ledger, app.queue);
        let user_limit = self.config.parallel_limit(ledger.user_name(app.user)).expect("it was read at submission");
        if self.run_limits.enter(ledger, id, user_limit.into()) {
            self.line_up(ledger, id);
        }
    }

    fn attempt_removed(&mut self, ledger: &mut Ledger, app: AppId) {
        let queue = self.apps[app].queue;
        self.leaves[queue.index()].remove(ledger, &mut self.apps, app, self.run_limits.is_held(app));
        self.unread.remove(&queue);
        self.activate(ledger, queue);
        for released in self.run_limits.leave(ledger, app) {
            self.line_up(ledger, released);
        }
    }

    fn app_removed(&mut self, _: &mut Ledger, app: AppId) {
        let mut application = self.apps.remove(app).expect("the application was admitted");
        self.leaves[application.queue.index()].remove_demand(&mut application);
    }

    fn asks_changed(&mut self, ledger: &mut Ledger, id: AppId, opened: bool) {
        let (app, queue) = (ledger.app(id), ledger.app(id).queue);
        let ordering = self.rules(queue).ordering;
        let (application, leaf) = (&mut self.apps[id], &mut self.leaves[queue.index()]);
        let is_new = |seen: &mut u64, count: u64| std::mem::replace(seen, count) != count;
        if is_new(&mut application.attempt.cancellations_seen, app.request_log.times_cancelled) {
            leaf.remove_demand(application);
        }
        if opened && app.asks.has_demand() {
            leaf.add_demand(application);
            application.attempt.asked_at = ledger.now();
        }
        if is_new(&mut application.attempt.demands_seen, app.request_log.demands_sent) {
            for &partition in app.request_log.partitions.iter().filter(|_| app.activated) {
                leaf.list_for(&application.attempt, partition);
            }
            if ordering == AppOrdering::FairBySize && !app.awaits_master {
                leaf.mark_unsorted(&mut application.attempt);
            }
        }
        self.mark_dirty(ledger, queue);
    }

    fn container_released(&mut self, ledger: &mut Ledger, node: NodeId, container: &RmContainer) {
        self.charge(ledger, container.id.app(), ledger.node(node).partition, Resource::ZERO - container.size);
        if let Some(sweep) = &mut self.sweep {
            sweep.watch(ledger, node);
        }
    }

    fn drop_reservation(&mut self, ledger: &mut Ledger, node: NodeId) {
        self.cancel_reservation(ledger, node);
    }

    fn node_changed(&mut self, ledger: &mut Ledger, node: NodeId) {
        self.is_outdated = self.apps.is_empty();
        if !self.is_outdated {
            // Hadoop does it for the node and again for its label. The second pass sees the users recounted.
            self.resize(ledger, QueueId::ROOT);
            self.resize(ledger, QueueId::ROOT);
        }
        if let Some(sweep) = &mut self.sweep {
            sweep.node_changed(ledger, node);
        }
    }

    fn node_fell_silent(&mut self, node: NodeId) {
        self.sweep.iter_mut().for_each(|sweep| sweep.shun(node));
    }

    fn next_tick(&self, ledger: &Ledger) -> Time {
        if self.is_outdated {
            return ledger.now();
        }
        let preemption = self.preemption.as_ref().map_or(Time::NEVER, |preemption| preemption.alarm.due);
        preemption.min(self.sweep.as_ref().map_or(Time::NEVER, |sweep| sweep.alarm.due))
    }

    fn tick(&mut self, ledger: &mut Ledger) -> Change {
        self.catch_up(ledger);
        let now = ledger.now();
        let swept = self.sweep.as_mut().is_some_and(|sweep| sweep.alarm.rings(now)) && self.sweep(ledger);
        let preempted = self.preemption.as_mut().is_some_and(|round| round.alarm.rings(now)) && self.preempt(ledger);
        (swept || preempted).into()
    }

    fn obstacle(&self, ledger: &Ledger, app: AppId, key: SchedulerRequestKey) -> Option<Reason> {
        self.explain(ledger, app, ledger.app(app).asks.get(key)?)
    }

    fn lends(&self, ledger: &Ledger, lender: Partition, app: AppId, asked: Partition) -> bool {
        let may_borrow = asked == Partition::DEFAULT && (self.config.masters_borrow || !ledger.app(app).awaits_master);
        may_borrow && !ledger.labels()[lender.index()].exclusive
    }

    fn allocation_limit(&self, ledger: &Ledger, queue: QueueId) -> Option<AllocationLimit> {
        self.largest_container(ledger, queue)
    }

    fn ignored_priority(&self, ledger: &Ledger, asked: i32, placement: &Placement) -> Option<Reason> {
        self.explain_priority(ledger, asked, placement)
    }

    fn first_in_line(&self, ledger: &Ledger) -> Option<AppId> {
        self.first_in_line_for_label(ledger, Partition::DEFAULT)
    }

    fn first_in_line_for_label(&self, ledger: &Ledger, label: Partition) -> Option<AppId> {
        self.order.borrow_mut().refresh(&self.config, &self.tree, ledger);
        self.first_under(ledger, QueueId::ROOT, PartitionMode::own(label))
    }

    fn queue_facts(&self, ledger: &Ledger, queue: QueueId) -> Vec<(&'static str, QueueMetric)> {
        self.describe(ledger, queue)
    }

    fn guaranteed_mb(&self, ledger: &Ledger, queue: QueueId) -> Option<i64> {
        Some(ledger.partitions().map(|partition| self.tree[queue].share(partition).guarantee.memory_mb).sum())
    }

    fn setting(&self, ledger: &Ledger, queue: QueueId, cause: Cause) -> Option<(String, String)> {
        self.governing_setting(ledger, queue, cause)
    }

    fn wants_heartbeats(&self, ledger: &Ledger) -> bool {
        self.sweep.is_none() && self.has_work(ledger)
    }

    fn wants_heartbeat(&self, ledger: &Ledger, node: NodeId) -> bool {
        self.is_worth_offering(ledger, node)
    }
}

/// What a queue holds of a partition. Reservations count.
#[inline]
fn used(ledger: &Ledger, queue: QueueId, partition: Partition) -> Resource {
    let tally = ledger.queue(queue).usage(partition);
    tally.allocated + tally.reserved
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
