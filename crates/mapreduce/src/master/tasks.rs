//! What a task does when one of its attempts ends, as in `TaskImpl`.

use yarnsim_model::TaskKind::{Map, Reduce};
use yarnsim_model::{AmContext, RerunCause, TaskAttemptId, TaskKind, Time};

use super::job::JobState;
use super::{MapReduceMaster, work};
use crate::accounts::Ending;
use crate::allocator::Request;
use crate::attempt::{Attempt, Slot};
use crate::kind::KINDS;
use crate::task::{Output, Success, TaskState};

/// Each master numbers its attempts from a new thousand.
const ATTEMPTS_PER_MASTER: u32 = 1000;

/// Why a task gets an attempt.
#[derive(Clone, Copy, PartialEq)]
pub enum Occasion {
    Ordinary,
    Speculation,
    /// A map's node has become unusable.
    NodeLoss,
}

impl MapReduceMaster {
    #[inline]
    pub(super) fn add_attempt(&mut self, context: &mut AmContext, kind: TaskKind, index: u32, occasion: Occasion) {
        let tasks = &mut self.tasks[kind];
        let task =
            if tasks.get(index).live == 0 { tasks.enter(index, TaskState::Scheduled) } else { tasks.get_mut(index) };
        let attempt = (self.container.attempt.number - 1) * ATTEMPTS_PER_MASTER + u32::from(task.attempts);
        task.attempts = task.attempts.saturating_add(1);
        task.live += 1;
        let request =
            Request { task: index, attempt, requested: context.now, speculative: occasion == Occasion::Speculation };
        match kind {
            _ if task.failures > 0 || occasion == Occasion::NodeLoss => self.allocator.request_retry(kind, request),
            Map => {
                let hosts = self.split_hosts.of(index, work(&self.job).replay.as_ref());
                self.allocator.request_map(request, hosts, context.topology);
            }
            Reduce => self.allocator.request_reduce(request),
        }
    }

    #[inline]
    pub(super) fn succeed(&mut self, context: &mut AmContext, slot: Slot) {
        let ran_ms = self.close(context, slot, Ending::Succeeded);
        let Attempt { id: TaskAttemptId { kind, task, number }, node, .. } = self.attempts[slot];
        self.tasks[kind].successes.push(Success { at: context.now, task, attempt: number, node, ran_ms, stands: true });
        if self.tasks[kind].get(task).output == Output::Awaited {
            self.speculator.add_sample(kind, ran_ms);
        }
        self.conclude(context, kind, task, TaskState::Succeeded, Ending::Overtaken);
        self.check_for_end(context);
    }

    /// An attempt fails by itself, so its container needs no stopping.
    pub(super) fn fail(&mut self, context: &mut AmContext, slot: Slot) {
        let attempt = self.attempts[slot];
        self.close(context, slot, Ending::Failed);
        self.tell_task(context, &attempt, Ending::Failed, Occasion::Ordinary);
    }

    /// A failure counts against the task and the host. A kill counts against nothing, and another attempt follows.
    pub(super) fn tell_task(&mut self, context: &mut AmContext, attempt: &Attempt, ending: Ending, occasion: Occasion) {
        let TaskAttemptId { kind, task, .. } = attempt.id;
        match ending {
            Ending::Overtaken | Ending::Abandoned => {}
            Ending::Failed => {
                self.allocator.count_failure(attempt.node);
                self.retry_or_fail(context, kind, task);
            }
            _ => {
                self.add_attempt(context, kind, task, occasion);
                self.tasks[kind].set_back(task, ending.rerun_cause());
            }
        }
    }

    pub(super) fn retry_or_fail(&mut self, context: &mut AmContext, kind: TaskKind, index: u32) {
        let allowed = if self.uber { 1 } else { self.plan.conf.tasks[kind].max_attempts };
        let task = self.tasks[kind].get_mut(index);
        task.failures += 1;
        if i32::from(task.failures) >= allowed {
            if kind == Map {
                self.shortfall.add(index, &self.demands[Map], self.plan.maps);
            }
            self.conclude(context, kind, index, TaskState::Failed, Ending::Abandoned);
            self.check_for_failure(context, kind, index);
        } else if !self.has_spare_attempt(kind, index) {
            self.add_attempt(context, kind, index, Occasion::Ordinary);
            self.tasks[kind].set_back(index, RerunCause::Failure);
        }
    }

    /// Whether another attempt of the task has a container. One in cleanup will be replaced when that ends.
    fn has_spare_attempt(&self, kind: TaskKind, task: u32) -> bool {
        self.tasks[kind].get(task).live > 0 && !self.running_attempts(kind, task).is_empty()
            || self.will_replace(kind, task)
    }

    pub(super) fn needs_map_outputs(&self) -> bool {
        self.state == JobState::Running && !self.tasks[Reduce].are_complete()
    }

    /// Undoes the success at this place in the maps' list, so that the map runs again or fails.
    pub(super) fn undo_success(
        &mut self,
        context: &mut AmContext,
        position: usize,
        ending: Ending,
        occasion: Occasion,
    ) {
        if !self.needs_map_outputs() {
            return;
        }
        let success = &mut self.tasks[Map].successes[position];
        success.stands = false;
        let Success { task, node, ran_ms, .. } = *success;
        // Fetches fail only from a dead node.
        let node_is_down = ending == Ending::Failed;
        self.accounts.count_ending(Map, ending, ran_ms, node_is_down);
        self.revise_held_record(context, task, ending);
        if ending == Ending::Failed {
            self.allocator.count_failure(node);
            self.retry_or_fail(context, Map, task);
        } else {
            self.add_attempt(context, Map, task, occasion);
        }
        self.tasks[Map].set_back(task, if node_is_down { RerunCause::NodeLoss } else { ending.rerun_cause() });
    }

    /// Kills every task that has not ended.
    pub(super) fn kill_tasks(&mut self, context: &mut AmContext) {
        for kind in KINDS {
            if self.tasks[kind].are_complete() {
                continue;
            }
            for slot in self.attempts.select(kind, Attempt::is_running) {
                self.stop(context, slot, Ending::Abandoned, Occasion::Ordinary);
            }
            while self.withdraw(context, kind, None, Ending::Abandoned) {}
            for task in 0..self.tasks[kind].total() {
                if !self.tasks[kind].get(task).state.is_final() {
                    self.tasks[kind].enter(task, TaskState::Killed);
                }
            }
        }
    }

    /// Returns whether some reduce may now be able to finish its shuffle.
    #[inline]
    pub(super) fn shuffle_settles(&mut self, kind: TaskKind, task: u32, now: Time) -> bool {
        kind == Map && self.shuffle.settle(&mut self.tasks[Map].get_mut(task).output, now)
    }

    /// Ends a task, and with it any attempts that it still has.
    #[inline]
    fn conclude(&mut self, context: &mut AmContext, kind: TaskKind, task: u32, state: TaskState, others: Ending) {
        if self.tasks[kind].enter(task, state).live > 0 {
            self.kill_other_attempts(context, kind, task, others);
        }
        if self.shuffle_settles(kind, task, context.now) {
            self.review_shuffles(context);
        }
    }

    #[cold]
    fn kill_other_attempts(&mut self, context: &mut AmContext, kind: TaskKind, task: u32, ending: Ending) {
        for slot in self.running_attempts(kind, task) {
            self.stop(context, slot, ending, Occasion::Ordinary);
        }
        while self.tasks[kind].get(task).live > 0 && self.withdraw(context, kind, Some(task), ending) {}
    }

    /// Kills an attempt that has no container. Returns whether there was one.
    fn withdraw(&mut self, context: &mut AmContext, kind: TaskKind, task: Option<u32>, ending: Ending) -> bool {
        let Some(request) = self.allocator.withdraw(kind, task) else { return false };
        self.tasks[kind].get_mut(request.task).live -= 1;
        if self.uber {
            self.accounts.count_queued_subtask(kind);
        }
        self.accounts.count_ending(kind, ending, 0, false);
        self.record_unassigned(context, kind, request);
        true
    }

    pub(super) fn running_attempts(&self, kind: TaskKind, task: u32) -> Vec<Slot> {
        self.attempts.select(kind, |attempt| attempt.id.task == task && attempt.is_running())
    }
}
