//! The master's calls to NodeManagers that have crashed, as in `ContainerLauncherImpl`.
//!
//! A call to any other node takes no time. One to a dead node is retried for minutes, and whatever follows it waits.

use yarnsim_model::{ContainerCommand, ContainerId, ExitStatus, Health, NodeId, TaskKind, Time, Turn};

use super::job::JobState;
use super::tasks::Occasion;
use super::{CALL_TIMER, MapReduceMaster, set_timer};
use crate::accounts::Ending;
use crate::attempt::{Attempt, AttemptState, Next, Slot};

/// A call that is being retried.
pub struct Call {
    node: NodeId,
    pub began: Time,
    pub due: Time,
    cleanup: Option<Cleanup>,
}

/// An attempt in KILL_CONTAINER_CLEANUP or FAIL_CONTAINER_CLEANUP, whose task has not been told yet.
struct Cleanup {
    attempt: Attempt,
    since: Time,
    ending: Ending,
    occasion: Occasion,
    worked: f64,
}

impl MapReduceMaster {
    /// A decommissioned NodeManager still answers while it shuts down, which is when the master calls.
    fn must_retry(&self, turn: &Turn, node: NodeId) -> bool {
        let condition = turn.topology.condition(node);
        condition.health == Health::Down && !condition.decommissioned && !self.uber && self.plan.conf.connect.retries()
    }

    /// Ends a running attempt whose container is still there.
    pub(super) fn stop(&mut self, turn: &mut Turn, slot: Slot, ending: Ending, occasion: Occasion) {
        self.command(turn, &self.attempts[slot], |id| ContainerCommand::Stop(id, ExitStatus::KILLED_BY_APPMASTER));
        self.clean_up(turn, slot, ending, occasion);
    }

    /// Hadoop calls the node even if the ResourceManager has said that the container is gone.
    pub(super) fn clean_up(&mut self, turn: &mut Turn, slot: Slot, ending: Ending, occasion: Occasion) {
        let attempt = self.attempts[slot];
        if attempt.is_launched() && !self.must_retry(turn, attempt.node) {
            self.close(turn, slot, ending);
            return self.tell_task(turn, &attempt, ending, occasion);
        }
        let worked = self.halt(turn, slot, ending).worked;
        self.attempts[slot].state = AttemptState::KillContainerCleanup;
        self.call(turn, &attempt, turn.now).cleanup =
            Some(Cleanup { attempt, since: turn.now, ending, occasion, worked });
    }

    /// The driver could not deliver a container's start.
    pub(super) fn on_launch_error(&mut self, turn: &mut Turn, container: ContainerId) {
        let Some(slot) = self.attempts.find(container.number) else { return };
        let attempt = self.attempts[slot];
        if !self.must_retry(turn, attempt.node) || !attempt.is_running() {
            return self.give_up_launch(turn, slot);
        }
        (self.attempts[slot].state, self.attempts[slot].due) = (AttemptState::Running(Next::Launch), Time::NEVER);
        self.call(turn, &attempt, attempt.course.launch);
    }

    fn give_up_launch(&mut self, turn: &mut Turn, slot: Slot) {
        let Attempt { id, container, .. } = self.attempts[slot];
        if self.attempts[slot].is_running() {
            self.fail(turn, slot);
        }
        self.allocator.hand_back(id.kind, ContainerId { number: container, ..self.container });
        self.attempts.remove(slot);
    }

    /// The call about an attempt's container. A stop waits for a start that is under way, and ends with it.
    fn call(&mut self, turn: &mut Turn, attempt: &Attempt, began: Time) -> &mut Call {
        self.times.calling_since.get_or_insert(turn.now);
        self.calls.entry(attempt.container).or_insert_with(|| {
            let due = self.plan.conf.connect.end(began, turn.now, false).max(turn.now);
            set_timer(turn, due, CALL_TIMER | u64::from(attempt.container));
            Call { node: attempt.node, began, due, cleanup: None }
        })
    }

    /// A node that is back answers the next retry.
    pub(super) fn review_calls(&mut self, turn: &mut Turn, node: NodeId) {
        let is_up = turn.topology.condition(node).health != Health::Down;
        for (&container, call) in self.calls.iter_mut().filter(|(_, call)| call.node == node) {
            let due = self.plan.conf.connect.end(call.began, turn.now, is_up).max(turn.now);
            if std::mem::replace(&mut call.due, due) != due {
                set_timer(turn, due, CALL_TIMER | u64::from(container));
            }
        }
    }

    pub(super) fn on_call_timer(&mut self, turn: &mut Turn, container: u32) {
        if self.calls.get(&container).is_none_or(|call| turn.now < call.due) {
            return;
        }
        let cleanup = self.calls.remove(&container).and_then(|call| call.cleanup);
        if let Some(since) = self.times.calling_since.take_if(|_| self.calls.is_empty()) {
            self.times.calling_ms += turn.now - since;
        }
        if let Some(cleanup) = cleanup {
            self.record_cleanup(turn, &cleanup);
            let Cleanup { attempt, ending, occasion, .. } = cleanup;
            let is_unfinished = !self.tasks[attempt.id.kind].get(attempt.id.task).state.is_final();
            if self.state == JobState::Running && is_unfinished {
                self.tell_task(turn, &attempt, ending, occasion);
            }
        } else if let Some(slot) = self.attempts.find(container).filter(|&slot| self.attempts[slot].is_running()) {
            self.give_up_launch(turn, slot);
        }
        if let JobState::Stopping(status) = self.state
            && self.calls.is_empty()
        {
            self.unregister(turn, status);
        }
    }

    /// Whether the end of a cleanup will bring the task a new attempt.
    pub(super) fn will_replace(&self, kind: TaskKind, task: u32) -> bool {
        self.calls.values().filter_map(|call| call.cleanup.as_ref()).any(|Cleanup { attempt, ending, .. }| {
            (attempt.id.kind, attempt.id.task) == (kind, task) && *ending != Ending::Overtaken
        })
    }

    /// The master is ending, and the attempts that are still in cleanup end with it.
    pub(super) fn record_cleanups(&mut self, turn: &mut Turn) {
        for cleanup in std::mem::take(&mut self.calls).into_values().filter_map(|call| call.cleanup) {
            self.record_cleanup(turn, &cleanup);
        }
    }

    fn record_cleanup(&mut self, turn: &mut Turn, cleanup: &Cleanup) {
        self.accounts.count_cleanup(cleanup.attempt.id.kind, cleanup.ending, turn.now - cleanup.since);
        self.record_ending(turn, &cleanup.attempt, cleanup.ending, cleanup.worked);
    }

    /// A master stops each finished container whose exit it has not heard of: after a timeout, or as its job ends.
    pub(super) fn stop_finished_containers(&mut self, turn: &mut Turn) {
        let is_unheard = |attempt: &&Attempt| {
            attempt.state != AttemptState::KillContainerCleanup && self.must_retry(turn, attempt.node)
        };
        for attempt in self.attempts.iter().filter(is_unheard).copied().collect::<Vec<_>>() {
            let began = turn.now.min(attempt.due + self.plan.conf.master.exit_timeout);
            self.call(turn, &attempt, began);
        }
    }
}
