//! Asynchronous scheduling, for which Hadoop has `CapacityScheduler.AsyncScheduleThread`. Here it is a repeatable pass
//! that offers each node one container.

use std::collections::BTreeMap;
use std::ops::Bound;

use rustc_hash::FxHashSet;
use yarnsim_model::{ConfError, Millis, NodeId, Resource, Settings};

use super::{CapacityScheduler, PeriodicTimer, keys};
use crate::Ledger;

pub(super) struct AsyncScheduling {
    pub timer: PeriodicTimer,
    /// The nodes that have room or a reservation, and how much was free when each was last seen.
    open_nodes: BTreeMap<NodeId, Resource>,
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
            open_nodes: BTreeMap::new(),
            silent_nodes: FxHashSet::default(),
        }))
    }

    /// Skips the node until it leaves the cluster.
    pub fn exclude(&mut self, node: NodeId) {
        self.open_nodes.remove(&node);
        self.silent_nodes.insert(node);
    }

    pub fn node_changed(&mut self, ledger: &Ledger, node: NodeId) {
        self.silent_nodes.remove(&node);
        self.update_node(ledger, node);
    }

    /// Records the node's free room, and schedules a pass if that has changed.
    pub fn update_node(&mut self, ledger: &Ledger, id: NodeId) {
        let node = ledger.node(id);
        if !ledger.is_active(id)
            || self.silent_nodes.contains(&id)
            || !ledger.has_room(id) && node.reservation.is_none()
        {
            self.open_nodes.remove(&id);
            return;
        }
        let free_before = self.open_nodes.insert(id, node.free);
        if free_before != Some(node.free) {
            self.timer.arm(ledger.now());
        }
    }
}

impl CapacityScheduler {
    /// Offers each node once, and returns whether anything changed. Hadoop starts at a random node; here the time
    /// chooses it.
    pub(super) fn schedule_all_nodes(&mut self, ledger: &mut Ledger) -> bool {
        const GOLDEN_RATIO: u64 = 0x9E37_79B9_7F4A_7C15;
        let Some(&last) =
            self.async_scheduling.as_ref().and_then(|async_scheduling| async_scheduling.open_nodes.keys().next_back())
        else {
            return false;
        };
        let start = NodeId(((ledger.now().0.wrapping_mul(GOLDEN_RATIO) >> 32) % (u64::from(last.0) + 1)) as u32);
        let mut changed = false;
        for (mut from, to) in [(Bound::Included(start), Bound::Unbounded), (Bound::Unbounded, Bound::Excluded(start))] {
            while self.has_work(ledger)
                && let Some((&node, _)) = self
                    .async_scheduling
                    .as_ref()
                    .and_then(|async_scheduling| async_scheduling.open_nodes.range((from, to)).next())
            {
                from = Bound::Excluded(node);
                let node_changed = self.allocate_to_node(ledger, node, 1);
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
