//! The interface between the ResourceManager and a scheduling policy. Hadoop's `YarnScheduler`.
//!
//! A [`Scheduler`] decides. It may also give [`HeartbeatHints`], which make a replay faster, and [`Diagnostics`], which
//! explain it.

mod diagnostics;
mod facts;
mod heartbeat_hints;

use std::sync::Arc;

pub use diagnostics::Diagnostics;
pub(crate) use diagnostics::{first_exceeded, in_scarce_unit, largest_share, usage_percentages};
pub use facts::{Facts, QueueMetric};
pub use heartbeat_hints::{DynScheduler, HeartbeatHints};
use yarnsim_model::{Allocations, AppId, Millis, NodeId, Partition, Resource, Settings, Submission, Time};

use crate::calculator::Calculator;
use crate::ledger::{Ledger, QueueId, RmContainer};

/// A scheduling policy. It reads the [`Ledger`] and acts on it through [`Ledger::grant`], [`Ledger::reserve`] and
/// [`Ledger::preempt`]; the ResourceManager tells it of everything else after the ledger has been updated.
///
/// Only the first four methods are required.
pub trait Scheduler: Send {
    /// What reports call it. The built-in schedulers are `fifo`, `capacity` and `fair`.
    fn name(&self) -> &str;

    /// Chooses the queue of a new application, creating it if need be, or says why the application is rejected.
    fn place(&mut self, ledger: &mut Ledger, submission: &Submission) -> Result<Placement, String>;

    /// A node has sent its heartbeat: this is where containers are granted.
    ///
    /// Return [`Change::None`] only if nothing changed that could ever affect a result. Once every node has come away
    /// with that, a replay stops offering nodes until something else happens.
    fn node_update(&mut self, ledger: &mut Ledger, node: NodeId) -> Change;

    /// How much more the application could get. A replay skips allocate calls that carry nothing either way, so what
    /// this changes on such a call must not affect any later result.
    fn headroom(&mut self, ledger: &Ledger, app: AppId) -> Resource;

    /// Whether masters should count vcores as well as memory.
    fn counts_cpu(&self) -> bool {
        false
    }

    /// The largest ask that the queue accepts.
    fn maximum_allocation(&self, ledger: &Ledger, _queue: QueueId) -> Resource {
        ledger.maximum_allocation()
    }

    /// The size of the container that a valid ask becomes. By default memory is rounded up to a multiple of the
    /// minimum allocation, and every container has one vcore.
    fn normalize(&self, ledger: &Ledger, ask: Resource, maximum: Resource) -> Resource {
        Calculator::Memory.normalize(ask, ledger.minimum_allocation(), maximum, ledger.minimum_allocation())
    }

    /// Refuses a master's ask, before it is rounded, for a reason of the scheduler's own.
    fn check_ask(&self, _ledger: &Ledger, _queue: QueueId, _size: Resource) -> Result<(), String> {
        Ok(())
    }

    /// Whether asks in this queue may name the partition.
    fn may_use(&self, _queue: QueueId, _partition: Partition) -> bool {
        true
    }

    /// Accepts a placed and valid application, or says why it is rejected.
    fn admit(&mut self, _ledger: &mut Ledger, _app: AppId, _: &Submission, _: &Placement) -> Result<(), String> {
        Ok(())
    }

    /// An attempt has entered the ledger. Its master's ask follows.
    fn attempt_added(&mut self, _ledger: &mut Ledger, _app: AppId) {}

    /// An attempt is about to leave the ledger. Its containers, reservations and asks are already gone.
    fn attempt_removed(&mut self, _ledger: &mut Ledger, _app: AppId) {}

    /// An admitted application has ended, after its last attempt.
    fn app_removed(&mut self, _ledger: &mut Ledger, _app: AppId) {}

    /// The application's asks or blacklist changed other than by a grant. `opened` is whether some key went from
    /// no demand to some.
    fn asks_changed(&mut self, _ledger: &mut Ledger, _app: AppId, _opened: bool) {}

    /// A container no longer counts against its application. Its node may not have the space back yet.
    fn container_released(&mut self, _ledger: &mut Ledger, _node: NodeId, _container: &RmContainer) {}

    /// The node's reservation must go, because its attempt or the node is leaving.
    fn drop_reservation(&mut self, ledger: &mut Ledger, node: NodeId) {
        ledger.unreserve(node);
    }

    /// The node will send no more heartbeats, though it has not expired yet. A driver that knows says so.
    fn node_fell_silent(&mut self, _node: NodeId) {}

    /// The node is about to leave, and still has its containers.
    fn node_leaving(&mut self, _ledger: &Ledger, _node: NodeId) {}

    /// The node has joined or left; [`Ledger::is_active`] tells which.
    fn node_changed(&mut self, _ledger: &mut Ledger, _node: NodeId) {}

    /// A node that is being decommissioned, or has been recommissioned, has another capacity than `before`. It may now
    /// hold more than it has.
    fn node_resized(&mut self, _ledger: &mut Ledger, _node: NodeId, _before: Resource) {}

    /// How long after its submission an application in this queue is killed.
    fn lifetime(&self, _queue: QueueId) -> Option<Millis> {
        None
    }

    /// Moves a running attempt to the queue with this name, or says why not.
    fn move_app(&mut self, _ledger: &mut Ledger, _app: AppId, _queue: &str) -> Result<(), String> {
        Err(format!("The {} scheduler cannot move applications.", self.name()))
    }

    /// Gives a running attempt another priority, or says why not.
    fn update_priority(&mut self, _ledger: &mut Ledger, _app: AppId, _priority: i32) -> Result<(), String> {
        Err(format!("The {} scheduler cannot change an application's priority.", self.name()))
    }

    /// Takes on the queues of a new configuration, or says why it keeps the old.
    fn refresh(&mut self, _ledger: &mut Ledger, _: &Settings, _: &Arc<Allocations>) -> Result<(), String> {
        Err(format!("The {} scheduler has no queues to refresh.", self.name()))
    }

    /// What [`Placement::default_partition`] would now be in this queue. It is asked after a move or a refresh.
    fn default_partition(&self, _ledger: &Ledger, _queue: QueueId) -> Partition {
        Partition::DEFAULT
    }

    /// When periodic work, such as preemption, is next due. [`Scheduler::tick`] is called until that is later than now.
    fn next_tick(&self, _ledger: &Ledger) -> Time {
        Time::NEVER
    }

    /// Does the periodic work that is due. It must move [`Scheduler::next_tick`] on.
    fn tick(&mut self, _ledger: &mut Ledger) -> Change {
        Change::None
    }

    /// Asks it to take none of its own shortcuts from now on, so that tests can show that they change no decision.
    fn disable_caches(&mut self) {}

    /// A scheduler that implements [`HeartbeatHints`] returns `self`.
    fn heartbeat_hints(&self) -> &dyn HeartbeatHints {
        &Defaults
    }

    /// A scheduler that implements [`Diagnostics`] returns `self`.
    fn diagnostics(&self) -> &dyn Diagnostics {
        &Defaults
    }
}

/// The hints and diagnostics of a scheduler that only decides.
struct Defaults;

impl HeartbeatHints for Defaults {}

impl Diagnostics for Defaults {}

/// Where an application goes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Placement {
    pub queue: QueueId,
    pub priority: i32,
    /// The queue's label for asks that name none.
    pub default_partition: Partition,
    /// The queue whose rules the master's ask must meet. Hadoop checks before it creates a queue, so there may be none.
    pub validating_queue: Option<QueueId>,
}

impl Placement {
    /// In this queue and under its rules, with priority 0 and the default partition.
    pub fn new(queue: QueueId) -> Placement {
        Placement { queue, priority: 0, default_partition: Partition::DEFAULT, validating_queue: Some(queue) }
    }
}

/// What came of a decision: whether the scheduler changed its own state or the ledger's.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Change {
    None,
    Some,
    /// It could not decide, and this says why. The run ends with that error. What it has granted so far stands, and it
    /// is offered no more nodes and no more ticks.
    Failed(String),
}

impl From<bool> for Change {
    fn from(changed: bool) -> Change {
        if changed { Change::Some } else { Change::None }
    }
}
