//! Asynchronous scheduling, as a repeatable sweep that offers each node one container.

use std::collections::BTreeMap;
use std::ops::Bound;

use rustc_hash::FxHashSet;
use yarnsim_model::{ConfError, Millis, NodeId, Resource, Settings};

use super::{CapacityScheduler, PeriodicTimer, keys};
use crate::Ledger;

pub(super) struct Sweep {
    pub alarm: PeriodicTimer,
    /// The nodes that have room or a reservation, and how much was free when each was last seen.
    open: BTreeMap<NodeId, Resource>,
    silent: FxHashSet<NodeId>,
}

impl Sweep {
    pub fn read(settings: &Settings) -> Result<Option<Sweep>, ConfError> {
        let sweep = || {
            let interval: Millis = settings.get(&keys::SWEEP_INTERVAL)?;
            Ok(Sweep {
                alarm: PeriodicTimer::every(interval.max(1)),
                open: BTreeMap::new(),
                silent: FxHashSet::default(),
            })
        };
        settings.get::<bool>(&keys::SWEEP)?.then(sweep).transpose()
    }

    /// Passes over the node until it leaves the cluster.
    pub fn shun(&mut self, node: NodeId) {
        self.open.remove(&node);
        self.silent.insert(node);
    }

    pub fn node_changed(&mut self, ledger: &Ledger, node: NodeId) {
        self.silent.remove(&node);
        self.watch(ledger, node);
    }

    /// Takes note of the node's room, and wakes if that is news.
    pub fn watch(&mut self, ledger: &Ledger, id: NodeId) {
        let node = ledger.node(id);
        if !ledger.is_active(id) || self.silent.contains(&id) || !ledger.has_room(id) && node.reservation.is_none() {
            self.open.remove(&id);
        } else if self.open.insert(id, node.free) != Some(node.free) {
            self.alarm.wake(ledger.now());
        }
    }
}

impl CapacityScheduler {
    /// Goes round the nodes once. Hadoop starts at a random one; here the time chooses it.
    pub(super) fn sweep(&mut self, ledger: &mut Ledger) -> bool {
        const GOLDEN_RATIO: u64 = 0x9E37_79B9_7F4A_7C15;
        let Some(&last) = self.sweep.as_ref().and_then(|sweep| sweep.open.keys().next_back()) else { return false };
        let start = NodeId(((ledger.now().0.wrapping_mul(GOLDEN_RATIO) >> 32) % (u64::from(last.0) + 1)) as u32);
        let mut changed = false;
        for (mut from, to) in [(Bound::Included(start), Bound::Unbounded), (Bound::Unbounded, Bound::Excluded(start))] {
            while self.has_work(ledger)
                && let Some((&node, _)) = self.sweep.as_ref().and_then(|sweep| sweep.open.range((from, to)).next())
            {
                from = Bound::Excluded(node);
                if self.fill(ledger, node, 1)
                    && let Some(sweep) = &mut self.sweep
                {
                    changed = true;
                    sweep.alarm.wake(ledger.now());
                    sweep.watch(ledger, node);
                }
            }
        }
        changed
    }
}
