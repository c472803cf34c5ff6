//! Application attempts as the scheduler sees them. Hadoop's `SchedulerApplicationAttempt`.

use std::fmt;
use std::sync::Arc;

use rustc_hash::FxHashSet;
use yarnsim_model::{
    AppAttemptId, AppId, Container, ContainerId, ContainerUsage, Locality, NodeId, Partition, PreemptionMessage,
    Resource, ResourceName, ResourceRequest, SchedulerRequestKey, Time,
};

use super::container_locations::ContainerLocations;
use super::scheduling_info::Demand;
use super::{AppSchedulingInfo, Decision, Ledger, QueueId, ResourceUsage, RmContainer};
use crate::Placement;

/// A user's number, from [`Ledger::user`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct UserId(pub u32);

/// The running attempt of an application.
#[derive(Debug)]
pub struct App {
    pub attempt: AppAttemptId,
    pub name: Arc<str>,
    pub queue: QueueId,
    pub user: UserId,
    pub priority: i32,
    /// When the attempt was added.
    pub started: Time,
    /// Its master's container, as rounded, and where it may run. `None` if the master is unmanaged.
    pub master: Option<(Resource, Partition)>,
    /// Whether the next grant is its master's container.
    pub awaits_master: bool,
    /// Whether it has passed the scheduler's limits on running applications.
    pub activated: bool,
    pub asks: AppSchedulingInfo,
    pub request_log: RequestLog,
    pub allocated: Resource,
    pub pending: Resource,
    pub reserved: Resource,
    pub live_containers: u32,
    /// The nodes that it has reserved: key by key in the order in which they came to have any, then oldest first.
    pub reservations: Vec<NodeId>,
    pub blacklist: FxHashSet<ResourceName>,
    /// The label of asks that name none.
    pub(crate) default_partition: Partition,
    /// Granted, and not yet pulled by the master.
    pub(crate) undelivered: Vec<Container>,
    /// Of the containers that have ended, in this attempt and earlier ones.
    pub usage: ContainerUsage,
    pub(super) locations: ContainerLocations,
    /// What its master has yet to hear of, or is to hear of again.
    pub(super) preemption: PreemptionMessage,
}

/// What an attempt's asks have done that its table no longer shows.
#[derive(Debug, Default)]
pub struct RequestLog {
    /// The label of every ANY row so far, once each.
    pub partitions: Vec<Partition>,
    /// How often a key's ANY row was sent, changed or not.
    pub demands_sent: u64,
    /// How often the last of its demand was cancelled.
    pub times_cancelled: u64,
    /// How often its master added to its blacklist or took from it.
    pub blacklist_changes: u64,
}

impl App {
    pub(crate) fn new(attempt: AppAttemptId, name: Arc<str>, user: UserId, placement: &Placement, now: Time) -> App {
        App {
            attempt,
            name,
            preemption: PreemptionMessage::default(),
            queue: placement.queue,
            user,
            priority: placement.priority,
            started: now,
            master: None,
            awaits_master: false,
            activated: false,
            asks: AppSchedulingInfo::default(),
            request_log: RequestLog::default(),
            allocated: Resource::ZERO,
            pending: Resource::ZERO,
            reserved: Resource::ZERO,
            live_containers: 0,
            reservations: Vec::new(),
            blacklist: FxHashSet::default(),
            default_partition: placement.default_partition,
            undelivered: Vec::new(),
            usage: ContainerUsage::default(),
            locations: ContainerLocations::new(),
        }
    }

    /// Its live containers, oldest first.
    pub fn containers(&self) -> impl DoubleEndedIterator<Item = (ContainerId, NodeId)> {
        self.locations.iter().map(|(number, node)| (ContainerId { attempt: self.attempt, number }, node))
    }

    /// Uses up the next container number.
    #[inline]
    pub(super) fn next_container(&mut self) -> ContainerId {
        ContainerId { attempt: self.attempt, number: self.locations.next_number() }
    }
}

/// As `explain` finds it: `job 3 (load)`.
impl fmt::Display for App {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "job {} ({})", self.attempt.app.0, self.name)
    }
}

impl Ledger {
    /// Panics unless the application has a running attempt.
    #[inline]
    pub fn app(&self, id: AppId) -> &App {
        &self.apps[id]
    }

    /// The applications that have a running attempt.
    pub fn apps(&self) -> &yarnsim_model::AppMap<App> {
        &self.apps
    }

    /// Marks the running attempt as past the limits on running applications. A scheduler without any does so at once.
    pub fn activate(&mut self, id: AppId) {
        self.apps[id].activated = true;
        self.changed_apps.push(id);
        self.note(Decision::Activated(id));
    }

    /// Numbers users densely, in order of first appearance.
    pub fn user(&mut self, name: &str) -> UserId {
        UserId(self.users.add(name))
    }

    /// Panics unless the id came from this ledger.
    pub fn user_name(&self, user: UserId) -> &str {
        self.users.name(user.0)
    }

    /// Whether any application asks for anything.
    #[inline]
    pub fn has_demand(&self) -> bool {
        self.queue(QueueId::ROOT).total.pending != Resource::ZERO
    }

    /// Whether the application has blacklisted the node or its rack.
    #[inline]
    pub fn avoids(&self, app: AppId, node: NodeId) -> bool {
        let blacklist = &self.app(app).blacklist;
        !blacklist.is_empty()
            && (blacklist.contains(&ResourceName::Host(node))
                || blacklist.contains(&ResourceName::Rack(self.node(node).rack)))
    }

    /// The size that a grant of this key on this node would have, if the application wants one at this locality.
    #[inline]
    pub fn wanted(&self, app: AppId, key: SchedulerRequestKey, node: NodeId, locality: Locality) -> Option<Resource> {
        self.app(app).asks.get(key)?.wanted(node, self.node(node).rack, locality)
    }

    pub(crate) fn app_mut(&mut self, id: AppId) -> &mut App {
        &mut self.apps[id]
    }

    /// Charges all that the application holds, has reserved and asks for to another leaf.
    pub(crate) fn move_app(&mut self, id: AppId, to: QueueId) {
        let from = std::mem::replace(&mut self.apps[id].queue, to);
        for (partition, usage) in self.partitions().zip(self.count_usage(self.app(id))) {
            self.charge(from, partition, |total| total.add(usage, -1));
            self.charge(to, partition, |total| total.add(usage, 1));
        }
        self.changed_apps.push(id);
    }

    /// By partition.
    pub(crate) fn count_usage(&self, app: &App) -> Vec<ResourceUsage> {
        let mut usage = vec![ResourceUsage::default(); self.labels.len()];
        for (id, node) in app.containers() {
            let size = self.container(node, id).map_or(Resource::ZERO, |container| container.size);
            usage[self.node(node).partition.index()].allocated += size;
        }
        for node in app.reservations.iter().map(|&node| self.node(node)) {
            usage[node.partition.index()].reserved += node.reservation.iter().map(|reserved| reserved.size).sum();
        }
        for asks in app.asks.wanted() {
            usage[asks.partition.index()].pending += asks.size() * asks.count().into();
        }
        usage
    }

    pub(crate) fn add_app(&mut self, app: App) {
        self.apps.insert(app.attempt.app, app);
    }

    pub(crate) fn remove_app(&mut self, id: AppId) -> App {
        self.apps.remove(id).expect("the application is live")
    }

    /// Replaces rows, rounding each size through `normalize`. Returns whether some key went from no demand to some.
    pub(crate) fn set_asks(
        &mut self,
        id: AppId,
        asks: &[ResourceRequest],
        normalize: impl Fn(&Ledger, Resource) -> Resource,
    ) -> bool {
        let mut keys_with_demand = self.apps[id].asks.wanted().count();
        let mut keys = std::mem::take(&mut self.keys_sent);
        for run in asks.chunk_by(|a, b| a.key == b.key && a.size == b.size) {
            let size = normalize(self, run[0].size);
            let app = &mut self.apps[id];
            app.asks.get_or_add(run[0].key).set(run, size, app.default_partition);
            keys.push(run[0].key);
        }
        // Only the last ANY row of a key counts.
        let mut opened = false;
        for key in keys.drain(..) {
            let App { asks, request_log: ask_log, .. } = &mut self.apps[id];
            let set = asks.get_or_add(key);
            let (Some(before), after) = (set.replaced.take(), set.demand()) else { continue };
            keys_with_demand = keys_with_demand + usize::from(after.count > 0) - usize::from(before.count > 0);
            ask_log.demands_sent += 1;
            ask_log.times_cancelled += u64::from(before.count > 0 && keys_with_demand == 0);
            if !ask_log.partitions.contains(&after.partition) {
                ask_log.partitions.push(after.partition);
            }
            if before != after {
                opened |= before.count == 0 && after.count > 0;
                self.change_pending(id, before, -1);
                self.change_pending(id, after, 1);
            }
        }
        self.keys_sent = keys;
        self.apps[id].asks.drop_cancelled();
        self.changed_apps.push(id);
        opened
    }

    /// Asks again for a container that ended before its master saw it. Returns as [`Ledger::set_asks`] does.
    pub(crate) fn restore_ask(&mut self, node: NodeId, held: &RmContainer) -> bool {
        let asks = self.restored_asks(node, held);
        self.set_asks(held.id.app(), &asks, |_, size| size)
    }

    /// The rows that the container's grant counted off, each wanting one more than it does now.
    pub(crate) fn restored_asks(&self, node: NodeId, held: &RmContainer) -> Vec<ResourceRequest> {
        let (app, satisfied) = (held.id.app(), held.satisfied);
        let rows = [
            (ResourceName::Host(node), satisfied.host),
            (ResourceName::Rack(self.node(node).rack), satisfied.rack),
            (ResourceName::Any, Some(satisfied.any)),
        ];
        let table = &self.app(app).asks;
        let rows =
            rows.into_iter().filter_map(|(place, satisfied_row)| Some(table.restored(held.key, place, satisfied_row?)));
        rows.map(|ask| ResourceRequest { label: Some(satisfied.partition), ..ask }).collect()
    }

    pub(crate) fn clear_asks(&mut self, id: AppId) {
        for demand in self.apps[id].asks.take_all() {
            self.change_pending(id, demand, -1);
        }
    }

    #[inline]
    pub(super) fn change_pending(&mut self, id: AppId, demand: Demand, sign: i64) {
        let amount = demand.size * (sign * i64::from(demand.count));
        let app = &mut self.apps[id];
        app.pending += amount;
        let queue = app.queue;
        self.charge(queue, demand.partition, |usage| usage.pending += amount);
    }
}
