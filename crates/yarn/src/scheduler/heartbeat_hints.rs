//! What a scheduler tells a replay, so that heartbeats that can change nothing are skipped. Hadoop skips none.

use yarnsim_model::{AppId, NodeId};

use super::Scheduler;
use crate::Ledger;

/// Which heartbeats a scheduler can do without. Return it from [`Scheduler::heartbeat_hints`].
///
/// The defaults suit a scheduler that acts only where there is both demand and room, and reserves nothing.
pub trait HeartbeatHints {
    /// False promises that no heartbeat that reports nothing, from any node, would change anything now.
    fn wants_heartbeats(&self, ledger: &Ledger) -> bool {
        ledger.has_demand() && ledger.nodes_with_room() > 0
    }

    /// The same promise for one node.
    fn wants_heartbeat(&self, ledger: &Ledger, node: NodeId) -> bool {
        ledger.has_room(node)
    }

    /// False promises that reading any application's headroom would now change nothing, and would give no memory (and
    /// no negative amount of a resource that counts).
    fn headroom_matters(&self, _ledger: &Ledger) -> bool {
        true
    }

    /// True for an application whose [`Scheduler::headroom`] can affect later results after all, so that a replay must
    /// read it even where it skips the allocate call. Only a move or a refresh may change it.
    fn hears_every_allocate(&self, _ledger: &Ledger, _app: AppId) -> bool {
        false
    }
}

/// A [`Scheduler`] as the ResourceManager holds it. Every scheduler is one.
///
/// A replay reads these hints at every instant. Here that takes one dynamic call, where going through
/// [`Scheduler::heartbeat_hints`] on a `dyn Scheduler` would take two.
pub trait DynScheduler: Scheduler {
    /// See [`HeartbeatHints::wants_heartbeats`].
    fn hints_any_heartbeat(&self, ledger: &Ledger) -> bool {
        self.heartbeat_hints().wants_heartbeats(ledger)
    }

    /// See [`HeartbeatHints::wants_heartbeat`].
    fn hints_heartbeat(&self, ledger: &Ledger, node: NodeId) -> bool {
        self.heartbeat_hints().wants_heartbeat(ledger, node)
    }

    /// See [`HeartbeatHints::headroom_matters`].
    fn hints_headroom(&self, ledger: &Ledger) -> bool {
        self.heartbeat_hints().headroom_matters(ledger)
    }
}

impl<S: Scheduler> DynScheduler for S {}
