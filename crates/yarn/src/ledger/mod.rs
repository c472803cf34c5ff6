//! The state that every scheduler shares: nodes, queues, applications, asks, containers and reservations. Hadoop keeps
//! it in `AbstractYarnScheduler`.
//!
//! The ledger records decisions and keeps the totals right. It never makes one.

mod allocation_bounds;
mod apps;
mod audit;
mod container_locations;
mod containers;
mod nodes;
mod queues;
mod scheduling_info;

use std::sync::Arc;

use allocation_bounds::allocation_bounds;
pub use apps::{App, RequestLog, UserId};
pub use containers::{Reservation, RmContainer, RmContainerState};
use fixedbitset::FixedBitSet;
pub use nodes::SchedulerNode;
pub use queues::{Queue, QueueId, ResourceUsage};
use rustc_hash::FxHashMap;
pub use scheduling_info::{AppSchedulingInfo, KeyRequests, RequestRow};
use yarnsim_model::hadoop_version::HADOOP_VERSION;
use yarnsim_model::{
    AppId, AppMap, ConfError, Container, ContainerId, ContainerStatus, HadoopVersion, Label, Locality, Millis, Names,
    NodeId, Partition, Resource, ResourceTypes, SchedulerRequestKey, Settings, Time,
};

use crate::keys;

/// The cluster as a scheduler sees it, and the means by which it grants, reserves and preempts.
#[derive(Debug)]
pub struct Ledger {
    pub(crate) now: Time,
    /// When anything last changed that a scheduling decision could depend on.
    pub(crate) last_change: Time,
    /// Set while expiries are handled, which come before the scheduler's tick of the same instant.
    pub(crate) is_before_tick: bool,
    last_grant: Option<Time>,
    last_reservation: Option<(AppId, Time)>,
    pub(crate) heartbeat_interval: Millis,
    version: HadoopVersion,
    resource_types: ResourceTypes,
    minimum: Resource,
    maximum: Resource,
    labels: Vec<Label>,
    nodes: Vec<SchedulerNode>,
    node_count: u32,
    last_node_serial: u32,
    /// Of the nodes that are being decommissioned: the capacity that each registered with.
    original_totals: FxHashMap<NodeId, Resource>,
    /// By node: [`Ledger::has_room`], which a replay asks far more often than it needs the node itself.
    has_room_by_node: FixedBitSet,
    nodes_with_room: u32,
    /// How many nodes there are of each size.
    node_sizes: FxHashMap<Resource, u32>,
    largest_node: Option<Resource>,
    cluster_total: Resource,
    partition_totals: Vec<Resource>,
    partition_node_counts: Vec<u32>,
    queues: Vec<Queue>,
    queue_paths: FxHashMap<Arc<str>, QueueId>,
    changed_queues: Vec<QueueId>,
    apps: AppMap<App>,
    users: Names,
    /// A buffer for [`Ledger::set_asks`].
    keys_sent: Vec<SchedulerRequestKey>,
    /// The applications that have just got their first undelivered container.
    pub(crate) newly_granted: Vec<AppId>,
    /// The containers that the scheduler has just preempted.
    pub(crate) preempted: Vec<ContainerId>,
    /// The containers that it has already released to make room, as they were.
    pub(crate) killed: Vec<(NodeId, RmContainer)>,
    /// The applications that it has just warned of preemption.
    pub(crate) warned: Vec<AppId>,
    /// The applications that may now be waiting for something else than before.
    pub(crate) changed_apps: Vec<AppId>,
    /// Whether any total has changed since this was last cleared.
    pub(crate) changed: bool,
    /// By partition.
    masters_memory_mb: Vec<i64>,
    /// When each reservation was made, for as long as it or the container that it became lasts.
    reserved_at: FxHashMap<ContainerId, Time>,
    /// Kept only while somebody is listening.
    pub(crate) decisions: Option<Vec<Decision>>,
}

/// One thing that a scheduler did.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Decision {
    Granted(Container, Locality),
    Reserved(NodeId, Reservation),
    Unreserved(NodeId, Reservation),
    /// Chosen for preemption, and to be killed later.
    Warned(ContainerId),
    /// The container no longer counts against its application, whoever ended it.
    Ended(ContainerStatus),
    /// The application passed the scheduler's limits on running applications.
    Activated(AppId),
}

impl Ledger {
    const LONGEST_HEARTBEAT: Millis = 600_000;

    /// An empty cluster with only the root queue. `labels` is [`Topology::labels`](yarnsim_model::Topology::labels).
    pub fn new(settings: &Settings, labels: &[Label]) -> Result<Ledger, ConfError> {
        let resource_types = ResourceTypes::read(settings)?;
        let [minimum, maximum] = allocation_bounds(settings, &resource_types)?;
        let root: Arc<str> = "root".into();
        Ok(Ledger {
            now: Time::ZERO,
            last_change: Time::ZERO,
            is_before_tick: false,
            last_grant: None,
            last_reservation: None,
            heartbeat_interval: settings.get_within(&keys::NODE_HEARTBEAT, 1..=Self::LONGEST_HEARTBEAT)?,
            version: settings.get(&HADOOP_VERSION)?,
            resource_types,
            minimum,
            maximum,
            labels: labels.to_vec(),
            nodes: Vec::new(),
            node_count: 0,
            last_node_serial: 0,
            original_totals: FxHashMap::default(),
            has_room_by_node: FixedBitSet::new(),
            nodes_with_room: 0,
            node_sizes: FxHashMap::default(),
            largest_node: None,
            cluster_total: Resource::ZERO,
            partition_node_counts: vec![0; labels.len()],
            partition_totals: vec![Resource::ZERO; labels.len()],
            queues: vec![Queue::new(root.clone(), None, labels.len())],
            queue_paths: FxHashMap::from_iter([(root, QueueId::ROOT)]),
            changed_queues: Vec::new(),
            apps: AppMap::default(),
            users: Names::default(),
            keys_sent: Vec::new(),
            newly_granted: Vec::new(),
            preempted: Vec::new(),
            killed: Vec::new(),
            warned: Vec::new(),
            changed_apps: Vec::new(),
            changed: false,
            masters_memory_mb: vec![0; labels.len()],
            reserved_at: FxHashMap::default(),
            decisions: None,
        })
    }

    /// The time of the ResourceManager's present or latest call.
    #[inline]
    pub fn now(&self) -> Time {
        self.now
    }

    /// The release of Hadoop whose rules apply.
    #[inline]
    pub fn version(&self) -> HadoopVersion {
        self.version
    }

    /// The names of the dimensions of a [`Resource`].
    pub fn resource_types(&self) -> &ResourceTypes {
        &self.resource_types
    }

    /// The first instant whose periodic work will see what changes now.
    #[inline]
    pub(crate) fn earliest_tick(&self) -> Time {
        if self.is_before_tick { self.now } else { self.now + 1 }
    }

    /// The time with which a scheduler dates its notes for [`Ledger::is_recent`]: that of the last change. Unlike
    /// [`Ledger::now`], it is the same whichever fruitless heartbeats were skipped.
    #[inline]
    pub fn last_change(&self) -> Time {
        self.last_change
    }

    /// Whether what a scheduler noted at this [`Ledger::last_change`] still says how it treats the nodes.
    pub fn is_recent(&self, noted: Time) -> bool {
        self.last_change - noted <= self.two_rounds()
    }

    pub(crate) fn has_granted_recently(&self) -> bool {
        self.last_grant.is_some_and(|at| self.is_recent(at))
    }

    /// The live application that last reserved a node, if that was recent.
    pub(crate) fn recent_reserver(&self) -> Option<&App> {
        self.last_reservation.filter(|&(_, at)| self.is_recent(at)).and_then(|(app, _)| self.apps.get(app))
    }

    /// A time in which every node sends a heartbeat, even a live one that is late.
    pub(crate) fn two_rounds(&self) -> Millis {
        2 * self.heartbeat_interval
    }

    /// All of them, the default one first.
    pub fn partitions(&self) -> impl Iterator<Item = Partition> + use<> {
        (0..self.labels.len() as u16).map(Partition)
    }

    /// Indexed by [`Partition`].
    pub fn labels(&self) -> &[Label] {
        &self.labels
    }

    /// The partition of the label with this name, if there is one. The empty name is the default partition.
    pub fn partition(&self, label: &str) -> Option<Partition> {
        Label::find(&self.labels, label)
    }

    #[inline]
    pub(crate) fn note(&mut self, decision: Decision) {
        if let Some(decisions) = &mut self.decisions {
            decisions.push(decision);
        }
    }
}
