//! Asynchronous scheduling: Hadoop's `CapacityScheduler.schedule`, which a thread calls at short intervals to offer each
//! node one container. Here a pass takes no time, and each proposal is committed before the next is made.

use std::collections::BTreeMap;
use std::ops::Bound;

use rustc_hash::FxHashSet;
use yarnsim_model::{ConfError, Millis, NodeId, Resource, Settings, Time};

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
    pub fn read(settings: &Settings) -> Result<Option<AsyncScheduling>, ConfError> {
        if !settings.get::<bool>(&keys::ASYNC_SCHEDULING)? {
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
        self.update_node(ledger, node);
    }

    /// Records the node's free room, and schedules a pass if that has changed.
    #[inline]
    pub fn update_node(&mut self, ledger: &Ledger, id: NodeId) {
        let node = ledger.node(id);
        if !ledger.is_active(id)
            || self.silent_nodes.contains(&id)
            || !ledger.has_room(id) && node.reservation.is_none()
        {
            self.open_nodes.remove(&node.serial);
        } else if self.open_nodes.insert(node.serial, (id, node.free)) != Some((id, node.free)) {
            self.timer.arm(ledger.now());
        }
    }

    /// Hadoop starts at a random node. Here the time chooses it.
    fn first_serial(&self, now: Time) -> Option<u32> {
        const GOLDEN_RATIO: u64 = 0x9E37_79B9_7F4A_7C15;
        let place = (now.0.wrapping_mul(GOLDEN_RATIO) >> 32).checked_rem(self.serials.len() as u64)?;
        Some(self.serials[place as usize])
    }
}

impl CapacityScheduler {
    /// Offers each node once, and the first again at the end, as Hadoop does. Returns whether anything changed.
    pub(super) fn schedule_all_nodes(&mut self, ledger: &mut Ledger) -> bool {
        let Some(first) = self.async_scheduling.as_ref().and_then(|it| it.first_serial(ledger.now())) else {
            return false;
        };
        let mut changed = false;
        for (mut from, to) in [(Bound::Included(first), Bound::Unbounded), (Bound::Unbounded, Bound::Included(first))] {
            while self.has_work(ledger)
                && let Some((&serial, &(node, _))) =
                    self.async_scheduling.as_ref().and_then(|it| it.open_nodes.range((from, to)).next())
            {
                from = Bound::Excluded(serial);
                let node_changed = !ledger.is_decommissioning(node) && self.allocate_to_node(ledger, node, 1);
                if node_changed && let Some(async_scheduling) = &mut self.async_scheduling {
                    changed = true;
                    async_scheduling.timer.arm(ledger.now());
                    async_scheduling.update_node(ledger, node);
                }
            }
        }
        changed
    }
}
