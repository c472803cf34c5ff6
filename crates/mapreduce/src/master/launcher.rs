//! The master's calls to NodeManagers that have crashed, as in `ContainerLauncherImpl`.
//!
//! A call to any other node takes no time. One to a dead node is retried for minutes, and whatever follows it waits.

use yarnsim_model::{AmContext, ContainerCommand, ContainerId, ExitStatus, Health, NodeId, TaskKind, Time};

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
    fn must_retry(&self, context: &AmContext, node: NodeId) -> bool {
        let condition = context.topology.condition(node);
        condition.health == Health::Down && !condition.decommissioned && !self.uber && self.plan.conf.connect.retries()
    }

    /// Ends a running attempt whose container is still there.
    pub(super) fn stop(&mut self, context: &mut AmContext, slot: Slot, ending: Ending, occasion: Occasion) {
        self.command(context, &self.attempts[slot], |id| ContainerCommand::Stop(id, ExitStatus::KILLED_BY_APPMASTER));
        self.clean_up(context, slot, ending, occasion);
    }

    /// Hadoop calls the node even if the ResourceManager has said that the container is gone.
    pub(super) fn clean_up(&mut self, context: &mut AmContext, slot: Slot, ending: Ending, occasion: Occasion) {
        let attempt = self.attempts[slot];
        if attempt.is_launched() && !self.must_retry(context, attempt.node) {
            self.close(context, slot, ending);
            return self.tell_task(context, &attempt, ending, occasion);
        }
        let worked = self.halt(context, slot, ending).worked;
        self.attempts[slot].state = AttemptState::KillContainerCleanup;
        self.call(context, &attempt, context.now).cleanup =
            Some(Cleanup { attempt, since: context.now, ending, occasion, worked });
    }

    /// The driver could not deliver a container's start.
    pub(super) fn on_launch_error(&mut self, context: &mut AmContext, container: ContainerId) {
        let Some(slot) = self.attempts.find(container.number) else { return };
        let attempt = self.attempts[slot];
        if !self.must_retry(context, attempt.node) || !attempt.is_running() {
            return self.give_up_launch(context, slot);
        }
        (self.attempts[slot].state, self.attempts[slot].due) = (AttemptState::Running(Next::Launch), Time::NEVER);
        self.call(context, &attempt, attempt.course.launch);
    }

    fn give_up_launch(&mut self, context: &mut AmContext, slot: Slot) {
        let Attempt { id, container, .. } = self.attempts[slot];
        if self.attempts[slot].is_running() {
            self.fail(context, slot);
        }
        self.allocator.hand_back(id.kind, ContainerId { number: container, ..self.container });
        self.attempts.remove(slot);
    }

    /// The call about an attempt's container. A stop waits for a start that is under way, and ends with it.
    fn call(&mut self, context: &mut AmContext, attempt: &Attempt, began: Time) -> &mut Call {
        self.times.calling_since.get_or_insert(context.now);
        self.calls.entry(attempt.container).or_insert_with(|| {
            let due = self.plan.conf.connect.end(began, context.now, false).max(context.now);
            set_timer(context, due, CALL_TIMER | u64::from(attempt.container));
            Call { node: attempt.node, began, due, cleanup: None }
        })
    }

    /// A node that is back answers the next retry.
    pub(super) fn review_calls(&mut self, context: &mut AmContext, node: NodeId) {
        let is_up = context.topology.condition(node).health != Health::Down;
        for (&container, call) in self.calls.iter_mut().filter(|(_, call)| call.node == node) {
            let due = self.plan.conf.connect.end(call.began, context.now, is_up).max(context.now);
            if std::mem::replace(&mut call.due, due) != due {
                set_timer(context, due, CALL_TIMER | u64::from(container));
            }
        }
    }

    pub(super) fn on_call_timer(&mut self, context: &mut AmContext, container: u32) {
        if self.calls.get(&container).is_none_or(|call| context.now < call.due) {
            return;
        }
        let cleanup = self.calls.remove(&container).and_then(|call| call.cleanup);
        if let Some(since) = self.times.calling_since.take_if(|_| self.calls.is_empty()) {
            self.times.calling_ms += context.now - since;
        }
        if let Some(cleanup) = cleanup {
            self.record_cleanup(context, &cleanup);
            let Cleanup { attempt, ending, occasion, .. } = cleanup;
            let is_unfinished = !self.tasks[attempt.id.kind].get(attempt.id.task).state.is_final();
            if self.state == JobState::Running && is_unfinished {
                self.tell_task(context, &attempt, ending, occasion);
            }
        } else if let Some(slot) = self.attempts.find(container).filter(|&slot| self.attempts[slot].is_running()) {
            self.give_up_launch(context, slot);
        }
        if let JobState::Stopping(status) = self.state
            && self.calls.is_empty()
        {
            self.unregister(context, status);
        }
    }

    /// Whether the end of a cleanup will bring the task a new attempt.
    pub(super) fn will_replace(&self, kind: TaskKind, task: u32) -> bool {
        self.calls.values().filter_map(|call| call.cleanup.as_ref()).any(|Cleanup { attempt, ending, .. }| {
            (attempt.id.kind, attempt.id.task) == (kind, task) && *ending != Ending::Overtaken
        })
    }

    /// The master is ending, and the attempts that are still in cleanup end with it.
    pub(super) fn record_cleanups(&mut self, context: &mut AmContext) {
        for cleanup in std::mem::take(&mut self.calls).into_values().filter_map(|call| call.cleanup) {
            self.record_cleanup(context, &cleanup);
        }
    }

    fn record_cleanup(&mut self, context: &mut AmContext, cleanup: &Cleanup) {
        self.accounts.count_cleanup(cleanup.attempt.id.kind, cleanup.ending, context.now - cleanup.since);
        self.record_ending(context, &cleanup.attempt, cleanup.ending, cleanup.worked);
    }

    /// A master stops each finished container whose exit it has not heard of: after a timeout, or as its job ends.
    pub(super) fn stop_finished_containers(&mut self, context: &mut AmContext) {
        let is_unheard = |attempt: &&Attempt| {
            attempt.state != AttemptState::KillContainerCleanup && self.must_retry(context, attempt.node)
        };
        for attempt in self.attempts.iter().filter(is_unheard).copied().collect::<Vec<_>>() {
            let began = context.now.min(attempt.due + self.plan.conf.master.exit_timeout);
            self.call(context, &attempt, began);
        }
    }
}
