//! Hadoop's Fair scheduler: each container goes to whoever is furthest below their share.
//!
//! Hadoop sorts every queue and application afresh for each container, and recomputes every share twice a second.
//! Here the orders are kept as things change (`order`), an update touches only what has changed (`update`), and a
//! share is worked out when somebody asks for it (`shares`). The decisions are the same.

mod assign;
mod config;
mod explain;
mod headroom;
mod java_tree_order;
pub mod keys;
mod limits;
mod locality;
mod nodes;
mod offered;
mod order;
mod pick;
mod placement;
mod policy;
mod preempted_for_app;
mod preemption_candidates;
mod queues;
mod ranking;
mod request_buckets;
mod reserving;
mod running;
mod shares;
mod starvation;
mod terms;
mod update;
mod victims;

use std::sync::Arc;

use config::Config;
use queues::Tree;
use yarnsim_model::{
    AllocationLimit, Allocations, AppId, AppMap, Cause, ConfError, NodeId, Partition, PlacementRule, Reason, Resource,
    SchedulerRequestKey, Settings, Submission, Time,
};

use crate::calculator::Calculator;
use crate::ledger::{Ledger, QueueId, RmContainer, SchedulerNode};
use crate::{Change, Placement, QueueMetric, Scheduler};

/// Hadoop's `queueMaxAMShareDefault`.
pub const DEFAULT_MASTER_SHARE: f32 = 0.5;

/// Hadoop's `FairScheduler`, configured by the `yarn.scheduler.fair` keys and an allocation file.
pub struct FairScheduler {
    config: Config,
    rules: Vec<PlacementRule>,
    queues: Tree,
    attempts: AppMap<Attempt>,
    nodes: nodes::Roster,
    updates: update::Updates,
    walk: assign::Walk,
    blocked: limits::BlockedLeaves,
    /// Those whose [`lanes::Lanes::plenty`] is known.
    leaves_with_plenty: Vec<QueueId>,
    watch: starvation::Watch,
    victims: victims::Victims,
    earmarks: preempted_for_app::Earmarks,
    /// When the cap on containers last ended the heartbeat of a node that still had room. Only explanations read it.
    last_cap: Option<Time>,
}

/// What this scheduler knows of an application attempt beyond the ledger.
#[derive(Default)]
struct Attempt {
    /// What it held and asked for at the last update.
    demand: Resource,
    weight: f32,
    /// Whether the next update is due to look at it.
    outdated: bool,
    /// In a fifo leaf, its number in the order of becoming runnable.
    arrival: u64,
    /// Its master's container, once that is granted.
    master: Resource,
    entitlement: shares::Entitlement,
    /// Left out unless it is offered nodes.
    lane: Option<request_buckets::Shape>,
    candidate: request_buckets::Candidate,
    delays: locality::Delays,
    /// The key that last passed up a node with room for it, and when. Only explanations read it.
    last_skip: Option<(SchedulerRequestKey, Time)>,
    starvation: starvation::Starvation,
    avoided: headroom::Avoided,
}

impl FairScheduler {
    /// Adds the queues that the allocation file declares to an empty ledger.
    pub fn new(
        ledger: &mut Ledger,
        settings: &Settings,
        allocations: &Arc<Allocations>,
    ) -> Result<FairScheduler, ConfError> {
        Ok(FairScheduler {
            config: Config::read(settings)?,
            rules: placement::rules(settings, allocations)?,
            queues: Tree::new(ledger, allocations.clone()),
            attempts: AppMap::default(),
            nodes: Default::default(),
            updates: Default::default(),
            walk: Default::default(),
            blocked: Default::default(),
            leaves_with_plenty: Vec::new(),
            earmarks: Default::default(),
            last_cap: None,
            watch: Default::default(),
            victims: Default::default(),
        })
    }

    /// The application's asks have changed, and perhaps its containers.
    #[inline]
    fn on_change(&mut self, ledger: &Ledger, id: AppId) {
        self.outdate_if_need_be(ledger, id);
        self.reorder(ledger, id);
    }

    /// The application has gained or lost a container, and asks for no new kind.
    #[inline]
    fn on_usage_change(&mut self, ledger: &Ledger, id: AppId) {
        self.outdate_if_need_be(ledger, id);
        self.reorder_within_lane(ledger, id);
    }
}

impl Scheduler for FairScheduler {
    fn name(&self) -> &str {
        "fair"
    }

    fn place(&mut self, ledger: &mut Ledger, submission: &Submission) -> Result<Placement, String> {
        self.queue_for(ledger, submission).map(Placement::new)
    }

    fn node_update(&mut self, ledger: &mut Ledger, node: NodeId) -> Change {
        (self.wants_heartbeat(ledger, node) && self.fill(ledger, node)).into()
    }

    fn headroom(&mut self, ledger: &Ledger, app: AppId) -> Resource {
        self.room_for(ledger, app)
    }

    #[inline]
    fn headroom_matters(&self, ledger: &Ledger) -> bool {
        unallocated(ledger).memory_mb > 0 || self.queues.overdrawn > 0
    }

    fn counts_cpu(&self) -> bool {
        true
    }

    fn maximum_allocation(&self, ledger: &Ledger, queue: QueueId) -> Resource {
        ledger.maximum_allocation().min_each(self.queues[queue].terms.max_container)
    }

    fn normalize(&self, ledger: &Ledger, ask: Resource, maximum: Resource) -> Resource {
        Calculator::Dominant.normalize(ask, ledger.minimum_allocation(), maximum, self.config.increment)
    }

    fn check_ask(&self, ledger: &Ledger, queue: QueueId, size: Resource) -> Result<(), String> {
        let max = self.queues[queue].max;
        if (max.memory_mb == 0 && size.memory_mb > 0) || (max.vcores == 0 && size.vcores > 0) {
            let path = &ledger.queue(queue).path;
            return Err(format!("Invalid resource request: {size}, but the maxResources of {path} come to {max}."));
        }
        Ok(())
    }

    fn may_use(&self, queue: QueueId, _: Partition) -> bool {
        // No queue may use a label, but Hadoop does not check a submission that is about to create its queue.
        self.queues[queue].kind == queues::Kind::Unopened
    }

    fn admit(&mut self, ledger: &mut Ledger, _: AppId, submission: &Submission, to: &Placement) -> Result<(), String> {
        let master = submission.master.as_ref();
        let master = master.map(|ask| self.normalize(ledger, ask.size, self.maximum_allocation(ledger, to.queue)));
        self.queues.open_leaf(ledger, to.queue)?;
        self.check_access(ledger, to.queue, submission)?;
        master.map_or(Ok(()), |size| self.check_ask(ledger, to.queue, size))
    }

    fn attempt_added(&mut self, ledger: &mut Ledger, app: AppId) {
        let (weight, starvation) = (self.weight_for(Resource::ZERO), starvation::Starvation::new(ledger.now()));
        let candidate = request_buckets::Candidate::new(app, ledger.now());
        self.attempts.insert(app, Attempt { weight, candidate, starvation, ..Attempt::default() });
        self.watch.wake(app);
        self.run_or_hold(ledger, app);
    }

    fn attempt_removed(&mut self, ledger: &mut Ledger, id: AppId) {
        let attempt = self.attempts.remove(id).expect("the attempt was added");
        self.forget(ledger, id, &attempt);
        self.release_master(ledger, ledger.app(id).queue, attempt.master);
        self.make_way(ledger, id);
    }

    fn asks_changed(&mut self, ledger: &mut Ledger, app: AppId, _: bool) {
        self.attempts[app].avoided.follow(ledger, &self.nodes, ledger.app(app));
        self.on_change(ledger, app);
    }

    fn container_released(&mut self, ledger: &mut Ledger, node: NodeId, container: &RmContainer) {
        self.acquit(ledger, node, container);
        self.on_usage_change(ledger, container.id.app());
        self.on_more_space(ledger);
    }

    fn node_changed(&mut self, ledger: &mut Ledger, node: NodeId) {
        let SchedulerNode { rack, total, .. } = *ledger.node(node);
        if ledger.is_active(node) {
            self.nodes.add(node, rack);
            self.resize(ledger, ledger.cluster_total() - total);
        } else {
            self.nodes.remove(node, rack);
            self.earmarks.forget_node(node);
            self.resize(ledger, ledger.cluster_total() + total);
        }
    }

    #[inline]
    fn next_tick(&self, _: &Ledger) -> Time {
        self.updates.due().min(self.victims.next_kill())
    }

    fn tick(&mut self, ledger: &mut Ledger) -> Change {
        if self.victims.next_kill() > ledger.now() {
            return self.update(ledger).into();
        }
        // An update of this same instant must see the kills, so it waits for the next call.
        self.kill_victims(ledger);
        self.updates.call_for(ledger.now(), self.config.update_interval);
        Change::Some
    }

    fn obstacle(&self, ledger: &Ledger, app: AppId, key: SchedulerRequestKey) -> Option<Reason> {
        self.explain(ledger, app, ledger.app(app).asks.get(key)?)
    }

    fn allocation_limit(&self, ledger: &Ledger, queue: QueueId) -> Option<AllocationLimit> {
        self.largest_container(ledger, queue)
    }

    fn first_in_line(&self, ledger: &Ledger) -> Option<AppId> {
        self.first_under(ledger, QueueId::ROOT)
    }

    fn guaranteed_mb(&self, _: &Ledger, queue: QueueId) -> Option<i64> {
        Some(self.steady_share(queue).memory_mb)
    }

    fn setting(&self, ledger: &Ledger, queue: QueueId, cause: Cause) -> Option<(String, String)> {
        self.governing(ledger, queue, cause)
    }

    fn queue_facts(&self, ledger: &Ledger, queue: QueueId) -> Vec<(&'static str, QueueMetric)> {
        self.describe(ledger, queue)
    }

    #[inline]
    fn wants_heartbeats(&self, ledger: &Ledger) -> bool {
        let most_free = if ledger.nodes_with_room() > 0 { unallocated(ledger) } else { Resource::ZERO };
        self.queues[QueueId::ROOT].listing.need.is_met_by(most_free)
            || ledger.queue(QueueId::ROOT).total.reserved != Resource::ZERO
            || !self.earmarks.is_empty()
    }

    #[inline]
    fn wants_heartbeat(&self, ledger: &Ledger, node: NodeId) -> bool {
        self.queues[QueueId::ROOT].listing.need.is_met_by(ledger.node(node).free)
            || ledger.is_reserved(node)
            || !self.earmarks.on(node).is_empty()
    }
}

/// What no application holds, including the space of containers that are still stopping.
#[inline]
fn unallocated(ledger: &Ledger) -> Resource {
    ledger.cluster_total() - ledger.queue(QueueId::ROOT).total.allocated
}
