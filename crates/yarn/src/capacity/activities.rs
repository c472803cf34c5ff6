//! What the walks down the queues did in place of a grant, as Hadoop's `ActivitiesManager` records it. Only
//! explanations read this.

use rustc_hash::FxHashMap;
use yarnsim_model::{AppId, Resource, SchedulerRequestKey, Time};

use super::PartitionMode;
use super::container_allocator::Proposal;
use crate::ledger::QueueId;

#[derive(Default)]
pub(super) struct Activities {
    /// By queue and [`PartitionMode::index`]: what cut the last visit short, if anything did.
    stops: FxHashMap<(QueueId, usize), Stop>,
    /// The cap that last ended the heartbeat of a node that still had room, and when.
    pub last_cap: Option<(Cap, Time)>,
    /// The last proposal that a limit refused after all, which ended the heartbeat, and when.
    pub last_refusal: Option<(Proposal, Time)>,
}

/// What ended the visit to a queue, so that its remaining applications were not offered the node.
#[derive(Clone, Copy)]
pub(super) enum Stop {
    /// The queue was at its maximum, and no reservation could be traded to make room.
    AtMaximum,
    /// The same below its maximum, because what its parent had left was reserved, or kept for a larger ask. With
    /// the time of that.
    ParentExhausted(Time),
    LargerAsk(LargerAsk),
}

/// An ask that exceeded the room left in its queue. That room is kept from the queues that come later.
#[derive(Clone, Copy)]
pub(super) struct LargerAsk {
    pub app: AppId,
    pub key: SchedulerRequestKey,
    pub size: Resource,
    pub room: Resource,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Cap {
    Containers,
    OffSwitchContainers,
}

/// Why a key passed up a node that had room for it.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Skip {
    /// It waits for one of its hosts before it takes another node of their racks.
    NodeLocality,
    /// It waits for one of its racks before it takes any node.
    RackLocality,
    /// It waits for a node without a label before it borrows one.
    Borrowing,
    /// It waits for the nodes that it has reserved.
    Reservations,
}

impl Activities {
    #[inline]
    pub fn note_visit(&mut self, queue: QueueId, lane: PartitionMode, stop: Option<Stop>) {
        match stop {
            Some(stop) => _ = self.stops.insert((queue, lane.index()), stop),
            None if self.stops.is_empty() => {}
            None => _ = self.stops.remove(&(queue, lane.index())),
        }
    }

    pub fn stop(&self, queue: QueueId, lane: PartitionMode) -> Option<Stop> {
        self.stops.get(&(queue, lane.index())).copied()
    }

    /// With their leaves, in no particular order.
    pub fn larger_asks(&self, lane: PartitionMode) -> impl Iterator<Item = (QueueId, LargerAsk)> {
        self.stops.iter().filter_map(move |(&(leaf, index), &stop)| match stop {
            Stop::LargerAsk(ask) if index == lane.index() => Some((leaf, ask)),
            _ => None,
        })
    }
}
