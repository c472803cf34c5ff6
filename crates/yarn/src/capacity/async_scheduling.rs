//! Asynchronous scheduling: Hadoop's `CapacityScheduler.schedule`, which a thread calls at short intervals to offer each
//! node one container. Here a pass takes no time, and each proposal is committed before the next is made.

use std::collections::BTreeMap;
use std::ops::Bound;

use rustc_hash::FxHashSet;
use yarnsim_model::{ConfError, HadoopVersion, Millis, NodeId, Resource, Settings, Time};

use super::{CapacityScheduler, PeriodicTimer, keys};
use crate::Ledger;

pub(super) struct AsyncScheduling {
    pub timer: PeriodicTimer,
    /// Every node's serial, in order, and the same by node.
    serials: Vec<u32>,
    serials_by_node: Vec<Option<u32>>,
    /// By serial: the nodes that have room or a reservation, and how much was free when each was last seen.
    open_nodes: BTreeMap<u32, (NodeId, Resource)>,
    silent_nodes: FxHashSet<NodeId>,
}

impl AsyncScheduling {
    pub fn read(settings: &Settings, version: HadoopVersion) -> Result<Option<AsyncScheduling>, ConfError> {
        if !settings.find(keys::ASYNC_SCHEDULING.name)?.unwrap_or(version >= HadoopVersion::V3_5) {
            return Ok(None);
        }
        let interval: Millis = settings.get(&keys::ASYNC_SCHEDULING_INTERVAL)?;
        Ok(Some(AsyncScheduling {
            timer: PeriodicTimer::every(interval.max(1)),
            serials: Vec::new(),
            serials_by_node: Vec::new(),
            open_nodes: BTreeMap::new(),
            silent_nodes: FxHashSet::default(),
        }))
    }

    /// Skips the node until it leaves the cluster.
    pub fn exclude(&mut self, node: NodeId) {
        self.open_nodes.retain(|_, &mut (other, _)| other != node);
        self.silent_nodes.insert(node);
    }

    /// The node has joined, left or been resized, and so has lost its place in the order.
    pub fn node_changed(&mut self, ledger: &Ledger, node: NodeId) {
        self.serials_by_node.resize(self.serials_by_node.len().max(node.index() + 1), None);
        let serial = ledger.is_active(node).then(|| ledger.node(node).serial);
        if let Some(old) = std::mem::replace(&mut self.serials_by_node[node.index()], serial) {
            self.serials.retain(|&other| other != old);
            self.open_nodes.remove(&old);
        }
        match serial {
            Some(serial) => self.serials.push(serial),
            None => _ = self.silent_nodes.remove(&node),
        }
    }

    /// Records the node's free room, and schedules a pass if that has changed.
    #[inline]
    fn update_node(&mut self, ledger: &Ledger, id: NodeId, is_open: bool) {
        let node = ledger.node(id);
        if !is_open || !ledger.is_active(id) || self.silent_nodes.contains(&id) {
            self.open_nodes.remove(&node.serial);
        } else if self.open_nodes.insert(node.serial, (id, node.free)) != Some((id, node.free)) {
            self.timer.arm(ledger);
        }
    }
}

/// Hadoop starts a pass at a random one of `count` places. Here the time chooses it.
fn first_place(now: Time, count: usize) -> Option<usize> {
    const GOLDEN_RATIO: u64 = 0x9E37_79B9_7F4A_7C15;
    ((now.0.wrapping_mul(GOLDEN_RATIO) >> 32) as usize).checked_rem(count)
}

impl CapacityScheduler {
    /// Under asynchronous scheduling, notes whether the next pass need come to the node.
    #[inline]
    pub(super) fn update_open_node(&mut self, ledger: &Ledger, node: NodeId) {
        if let Some(async_scheduling) = &mut self.async_scheduling {
            let is_open = ledger.has_room(node)
                || ledger.node(node).reservation.is_some()
                || self.sorter.is_some()
                || !self.killable.is_empty() && self.killable.on_node(ledger, node).next().is_some();
            async_scheduling.update_node(ledger, node, is_open);
        }
    }

    /// One pass. Returns whether anything changed.
    pub(super) fn schedule_asynchronously(&mut self, ledger: &mut Ledger) -> bool {
        // Other periodic work of this instant comes after the pass, and sees what it did.
        ledger.is_before_tick = true;
        let by_partition = self.sorter.is_some() && ledger.version() >= HadoopVersion::V3_4;
        let changed = if by_partition { self.offer_all_partitions(ledger) } else { self.offer_all_nodes(ledger) };
        ledger.is_before_tick = false;
        let timer = &mut self.async_scheduling.as_mut().expect("scheduling is asynchronous").timer;
        if timer.fire(ledger.now()) || changed {
            timer.arm(ledger);
        }
        changed
    }

    /// Offers each node once, and the first again at the end, as Hadoop does.
    fn offer_all_nodes(&mut self, ledger: &mut Ledger) -> bool {
        let first_serial = |it: &AsyncScheduling| Some(it.serials[first_place(ledger.now(), it.serials.len())?]);
        let Some(first) = self.async_scheduling.as_ref().and_then(first_serial) else { return false };
        let mut changed = false;
        for (mut from, to) in [(Bound::Included(first), Bound::Unbounded), (Bound::Unbounded, Bound::Included(first))] {
            while self.has_work(ledger)
                && let Some((&serial, &(node, _))) =
                    self.async_scheduling.as_ref().and_then(|it| it.open_nodes.range((from, to)).next())
            {
                from = Bound::Excluded(serial);
                if !ledger.is_decommissioning(node) && self.allocate_to_node(ledger, node, 1) {
                    changed = true;
                    self.update_open_node(ledger, node);
                }
            }
        }
        changed
    }

    /// The same for the partitions, each of which gets one proposal.
    fn offer_all_partitions(&mut self, ledger: &mut Ledger) -> bool {
        let mut nodes = Vec::new();
        for &(node, _) in self.async_scheduling.iter().flat_map(|it| it.open_nodes.values()) {
            if nodes.len() == ledger.labels().len() {
                break;
            }
            let is_in_same_partition = |&other: &NodeId| ledger.node(other).partition == ledger.node(node).partition;
            nodes.extend((!nodes.iter().any(is_in_same_partition)).then_some(node));
        }
        let Some(first) = first_place(ledger.now(), nodes.len()) else { return false };
        let mut changed = false;
        for &node in nodes[first..].iter().chain(&nodes[..=first]) {
            changed |= self.allocate_to_node(ledger, node, 1);
        }
        changed
    }
}
