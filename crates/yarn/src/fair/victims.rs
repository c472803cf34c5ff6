//! The containers chosen for preemption, until they are killed: Hadoop's `FSPreemptionThread.PreemptContainersTask` and
//! `FSSchedulerNode.containersForPreemption`.

use std::collections::VecDeque;

use rustc_hash::{FxHashMap, FxHashSet};
use yarnsim_model::{AppAttemptId, ContainerId, NodeId, ResourceRequest, Time};

use super::FairScheduler;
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

    fn awaits_kill(&self, container: ContainerId) -> bool {
        self.kills.iter().any(|&(_, victim)| victim == container)
    }
}

impl FairScheduler {
    /// The container has ended, whether or not it was marked.
    #[inline]
    pub(super) fn unmark_victim(&mut self, ledger: &Ledger, node: NodeId, container: &RmContainer) {
        if !self.victims.marked.is_empty() && self.victims.marked.remove(&container.id) {
            self.attempts[container.id.app()].starvation.to_be_preempted -= container.size;
            if container.state == RmContainerState::Allocated && self.victims.awaits_kill(container.id) {
                self.victims.restored.insert(container.id, ledger.restored_asks(node, container));
            }
        }
    }

    pub(super) fn kill_victims(&mut self, ledger: &mut Ledger) {
        while let Some((_, container)) = self.victims.kills.pop_front_if(|(at, _)| *at <= ledger.now()) {
            match self.victims.restored.remove(&container) {
                Some(asks) => self.restore_again(ledger, container.attempt, asks),
                None => ledger.preempt(container),
            }
        }
    }

    /// Killing a container that has already ended unseen makes Hadoop restore its asks a second time, to whichever
    /// attempt is running by then. A row that is absent comes back with the count that it was left with.
    fn restore_again(&mut self, ledger: &mut Ledger, owner: AppAttemptId, mut asks: Vec<ResourceRequest>) {
        let Some(app) = ledger.apps().get(owner.app) else { return };
        for ask in &mut asks {
            let left_with = if app.attempt == owner { 0 } else { ask.count };
            ask.count = app.asks.get(ask.key).and_then(|set| set.row(ask.place)).map_or(left_with, |row| row.count + 1);
        }
        ledger.set_asks(owner.app, &asks, |_, size| size);
        self.on_change(ledger, owner.app);
    }

    /// Marks the containers, and keeps their space on the node for the starved application.
    pub(super) fn mark_victims(
        &mut self,
        ledger: &mut Ledger,
        node: NodeId,
        victims: &[RmContainer],
        beneficiary: AppAttemptId,
    ) {
        let mut by_app = victims.to_vec();
        by_app.sort_by_key(|container| victims.iter().position(|other| other.id.app() == container.id.app()));
        for container in by_app {
            ledger.warn(container.id);
            self.victims.marked.insert(container.id);
            self.victims.kills.push_back((ledger.now() + self.config.wait_before_kill, container.id));
            self.preempted_for.add(node, beneficiary, container.size);
            self.attempts[container.id.app()].starvation.to_be_preempted += container.size;
        }
    }
}
