//! The nodes that the scheduler can use. Hadoop's `SchedulerNode` and `ClusterNodeTracker`.

use std::collections::VecDeque;

use yarnsim_model::{NodeId, NodeRegistration, Partition, RackId, Resource};

use super::{Ledger, QueueId, Reservation, RmContainer};

/// A node's size, and what occupies it.
#[derive(Debug, Default)]
pub struct SchedulerNode {
    /// What no container occupies. A reservation takes no space.
    pub free: Resource,
    pub rack: RackId,
    pub partition: Partition,
    active: bool,
    /// It has gone down and has not expired yet. Only explanations may go by this.
    pub(crate) is_silent: bool,
    /// Lazy preemption has given away room that a container still held, as Hadoop's can.
    pub(crate) may_be_overcommitted: bool,
    /// In the order in which they were granted. Those that are [`RmContainerState::Stopping`](super::RmContainerState::Stopping) only occupy space.
    pub containers: VecDeque<RmContainer>,
    /// Its capacity, in use or not. While it is being decommissioned, that is what it held at its last heartbeat.
    pub total: Resource,
    pub reservation: Option<Box<Reservation>>,
    pub name: Box<str>,
    /// Rises in the order in which nodes joined or were last resized, which is the order of Hadoop's searches.
    pub(crate) serial: u32,
}

impl Ledger {
    /// The node need not be active still. This can panic for one that has never registered.
    #[inline]
    pub fn node(&self, id: NodeId) -> &SchedulerNode {
        &self.nodes[id.index()]
    }

    /// Whether the node has registered, and has not been removed since.
    #[inline]
    pub fn is_active(&self, id: NodeId) -> bool {
        self.nodes.get(id.index()).is_some_and(|node| node.active)
    }

    /// The active nodes, in order of id.
    pub fn nodes(&self) -> impl Iterator<Item = (NodeId, &SchedulerNode)> {
        self.nodes.iter().zip(0..).filter(|(node, _)| node.active).map(|(node, id)| (NodeId(id), node))
    }

    pub(crate) fn allow_overcommit(&mut self, id: NodeId) {
        self.nodes[id.index()].may_be_overcommitted = true;
    }

    /// How many nodes are active.
    #[inline]
    pub fn node_count(&self) -> u32 {
        self.node_count
    }

    /// How many active nodes the partition has.
    #[inline]
    pub fn partition_node_count(&self, partition: Partition) -> u32 {
        self.partition_node_counts[partition.index()]
    }

    /// Where counts of missed offers stop, so that fruitless heartbeats come to change nothing. Hadoop compares them
    /// with at most the number of nodes, so the difference shows only if a large cluster more than doubles.
    #[inline]
    pub fn max_counted_offers(&self) -> u32 {
        (2 * self.node_count).max(1000)
    }

    /// Whether the node's free memory holds a minimum allocation. That is all that Hadoop's FIFO scheduler asks. One
    /// that counts other resources must check those too.
    #[inline]
    pub fn has_room(&self, id: NodeId) -> bool {
        self.has_room_by_node.contains(id.index())
    }

    /// Whether the node holds a reservation.
    #[inline]
    pub fn is_reserved(&self, id: NodeId) -> bool {
        self.queue(QueueId::ROOT).total.reserved != Resource::ZERO && self.node(id).reservation.is_some()
    }

    /// Those that hold a reservation, in the order in which Hadoop comes to them.
    pub(crate) fn reserved_nodes(&self) -> Vec<(NodeId, &Reservation)> {
        let nodes = self.apps.iter().flat_map(|(_, app)| &app.reservations);
        let mut nodes = Vec::from_iter(nodes.filter_map(|&id| Some((id, self.node(id).reservation.as_deref()?))));
        nodes.sort_unstable_by_key(|&(id, _)| self.node(id).serial);
        nodes
    }

    /// Those that have room, in order of id.
    pub fn nodes_that_have_room(&self) -> impl Iterator<Item = (NodeId, &SchedulerNode)> {
        self.has_room_by_node
            .ones()
            .take(self.nodes_with_room as usize)
            .map(|index| (NodeId(index as u32), &self.nodes[index]))
    }

    /// How many nodes pass [`Ledger::has_room`].
    #[inline]
    pub fn nodes_with_room(&self) -> u32 {
        self.nodes_with_room
    }

    /// The capacity of all active nodes, in use or not, over all partitions.
    #[inline]
    pub fn cluster_total(&self) -> Resource {
        self.cluster_total
    }

    /// The capacity of the partition's active nodes, in use or not.
    #[inline]
    pub fn partition_total(&self, partition: Partition) -> Resource {
        self.partition_totals[partition.index()]
    }

    /// What the containers of application masters hold.
    pub fn masters_memory_mb(&self, partition: Partition) -> i64 {
        self.masters_memory_mb[partition.index()]
    }

    /// As configured by `yarn.scheduler.minimum-allocation-mb` and `-vcores`. Its memory is at least 1 MB.
    #[inline]
    pub fn minimum_allocation(&self) -> Resource {
        self.minimum
    }

    /// As configured by `yarn.scheduler.maximum-allocation-mb` and `-vcores`.
    pub(crate) fn configured_maximum(&self) -> Resource {
        self.maximum
    }

    /// The most that any active node has of each resource.
    pub(crate) fn largest_node(&self) -> Option<Resource> {
        self.largest_node
    }

    /// The configured maximum, lowered in each dimension to the largest node.
    #[inline]
    pub fn maximum_allocation(&self) -> Resource {
        self.largest_node.map_or(self.maximum, |largest| self.maximum.min_each(largest))
    }

    pub(crate) fn add_node(&mut self, registration: &NodeRegistration) {
        let &NodeRegistration { node: id, rack, capacity: total, partition, .. } = registration;
        if self.nodes.len() <= id.index() {
            self.nodes.resize_with(id.index() + 1, SchedulerNode::default);
            self.has_room_by_node.grow(self.nodes.len());
        }
        let name = registration.name.as_str().into();
        self.nodes[id.index()] =
            SchedulerNode { rack, partition, active: true, total, name, ..SchedulerNode::default() };
        self.change_free(id, total);
        self.node_count += 1;
        self.partition_node_counts[partition.index()] += 1;
        self.add_capacity(id, total);
    }

    /// Its free space turns negative if it holds more than `total`.
    pub(crate) fn resize_node(&mut self, id: NodeId, total: Resource) {
        let SchedulerNode { partition, total: before, .. } = *self.node(id);
        self.remove_capacity(partition, before);
        self.add_capacity(id, total);
        self.nodes[id.index()].total = total;
        self.change_free(id, total - before);
    }

    fn add_capacity(&mut self, id: NodeId, total: Resource) {
        self.last_node_serial += 1;
        self.nodes[id.index()].serial = self.last_node_serial;
        let partition = self.node(id).partition;
        self.cluster_total += total;
        self.partition_totals[partition.index()] += total;
        *self.node_sizes.entry(total).or_default() += 1;
        self.largest_node = Some(self.largest_node.map_or(total, |largest| largest.max_each(total)));
    }

    fn remove_capacity(&mut self, partition: Partition, total: Resource) {
        self.cluster_total -= total;
        self.partition_totals[partition.index()] -= total;
        self.node_sizes.entry(total).and_modify(|count| *count -= 1);
        self.node_sizes.retain(|_, count| *count > 0);
        self.largest_node = self.node_sizes.keys().copied().reduce(Resource::max_each);
    }

    /// Makes a ledger without nodes as large as another, so that shares can be worked out in it.
    pub(crate) fn copy_totals(&mut self, other: &Ledger) {
        (self.cluster_total, self.partition_totals) = (other.cluster_total, other.partition_totals.clone());
    }

    pub(crate) fn set_configured_maximum(&mut self, maximum: Resource) {
        self.maximum = maximum;
    }

    /// Whether the node is in Hadoop's `DECOMMISSIONING` state.
    #[inline]
    pub fn is_decommissioning(&self, id: NodeId) -> bool {
        !self.original_totals.is_empty() && self.original_totals.contains_key(&id)
    }

    pub(crate) fn start_decommissioning(&mut self, id: NodeId) {
        self.original_totals.entry(id).or_insert(self.nodes[id.index()].total);
    }

    /// Returns the capacity that the node registered with, if it was being decommissioned.
    pub(crate) fn stop_decommissioning(&mut self, id: NodeId) -> Option<Resource> {
        self.original_totals.remove(&id)
    }

    pub(crate) fn note_silence(&mut self, id: NodeId) {
        self.nodes[id.index()].is_silent = true;
        self.changed = true;
    }

    /// The node must hold no live container and no reservation.
    pub(crate) fn remove_node(&mut self, id: NodeId) {
        self.change_free(id, Resource::ZERO - self.node(id).free);
        self.stop_decommissioning(id);
        let node = &mut self.nodes[id.index()];
        node.active = false;
        node.containers.clear();
        let SchedulerNode { partition, total, .. } = *node;
        self.node_count -= 1;
        self.partition_node_counts[partition.index()] -= 1;
        self.remove_capacity(partition, total);
    }

    #[inline]
    pub(super) fn change_free(&mut self, id: NodeId, by: Resource) {
        self.changed = true;
        let free = &mut self.nodes[id.index()].free;
        *free += by;
        let has_room = free.memory_mb() >= self.minimum.memory_mb();
        self.nodes_with_room = self.nodes_with_room + u32::from(has_room) - u32::from(self.has_room(id));
        self.has_room_by_node.set(id.index(), has_room);
    }
}
