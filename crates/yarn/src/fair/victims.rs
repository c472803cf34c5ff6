//! The containers chosen for preemption, until they are killed: Hadoop's `FSPreemptionThread.PreemptContainersTask` and
//! `FSSchedulerNode.containersForPreemption`.

use std::collections::VecDeque;

use rustc_hash::{FxHashMap, FxHashSet};
use yarnsim_model::{ContainerId, NodeId, ResourceRequest, Time};

use crate::ledger::{Ledger, RmContainer, RmContainerState};

#[derive(Default)]
pub(super) struct Victims {
    marked: FxHashSet<ContainerId>,
    /// Soonest first. A kill is never cancelled.
    kills: VecDeque<(Time, ContainerId)>,
    /// For a victim that ended before its master saw it, the asks that this restored.
    restored: FxHashMap<ContainerId, Vec<ResourceRequest>>,
}

impl Victims {
    #[inline]
    pub fn next_kill(&self) -> Time {
        self.kills.front().map_or(Time::NEVER, |&(at, _)| at)
    }

    pub fn is_marked(&self, container: ContainerId) -> bool {
        self.marked.contains(&container)
    }

    pub fn mark(&mut self, container: ContainerId, kill_at: Time) {
        self.marked.insert(container);
        self.kills.push_back((kill_at, container));
    }

    /// The container has ended. Returns whether it was marked.
    #[inline]
    pub fn on_release(&mut self, ledger: &Ledger, node: NodeId, container: &RmContainer) -> bool {
        if self.marked.is_empty() {
            return false;
        }
        let was_marked = self.marked.remove(&container.id);
        if was_marked && container.state == RmContainerState::Allocated && self.awaits_kill(container.id) {
            self.restored.insert(container.id, ledger.restored_asks(node, container));
        }
        was_marked
    }

    /// Takes the next victim whose time has come, with the asks that were restored if it has already ended unseen.
    pub fn pop_due(&mut self, now: Time) -> Option<(ContainerId, Option<Vec<ResourceRequest>>)> {
        let (_, container) = self.kills.pop_front_if(|(at, _)| *at <= now)?;
        Some((container, self.restored.remove(&container)))
    }

    fn awaits_kill(&self, container: ContainerId) -> bool {
        self.kills.iter().any(|&(_, victim)| victim == container)
    }
}
