//! Hands each attempt's work to its node, and hears how it ended, as `TaskAttemptListenerImpl` does.

use yarnsim_model::{
    AmContext, ContainerId, Contention, NodeTask, NodeTaskId, PlannedEnd, Rates, TaskDemand, TaskEnd, TaskResult,
};

use super::MapReduceMaster;
use crate::attempt::{AttemptHandle, AttemptState, NextEvent, TaskAttempt};

/// What an attempt does once it is up.
#[derive(Clone, Copy)]
pub struct PlannedWork {
    /// Both at normal speed.
    pub main_ms: f64,
    pub sort_ms: f64,
    pub rates: Rates,
    pub end: PlannedEnd,
}

impl PlannedWork {
    /// That of an attempt that hangs, or of a reduce in its shuffle.
    pub const ENDLESS: PlannedWork =
        PlannedWork { main_ms: f64::INFINITY, sort_ms: 0.0, rates: Rates::ZERO, end: PlannedEnd::Succeeds };
}

impl MapReduceMaster {
    /// An uber job's subtasks run in the master's container. Any other attempt has its own, and is numbered by its kind
    /// so that of those that a node fails at one instant, the maps come first.
    #[inline]
    pub(super) fn node_task_id(&self, attempt: &TaskAttempt) -> NodeTaskId {
        if self.uber {
            NodeTaskId { container: self.container, number: attempt.container }
        } else {
            NodeTaskId {
                container: ContainerId { number: attempt.container, ..self.container },
                number: attempt.id.kind as u32,
            }
        }
    }

    #[inline]
    pub(super) fn start_task(
        &self,
        context: &mut AmContext,
        handle: AttemptHandle,
        startup_ms: f64,
        work: PlannedWork,
    ) {
        let attempt = &self.attempts[handle];
        let task = NodeTask {
            id: self.node_task_id(attempt),
            demand: TaskDemand { startup_ms, work_ms: work.main_ms, finish_ms: work.sort_ms, rates: work.rates },
            slowdown: attempt.slowdown,
            planned_end: work.end,
            container_exit_ms: (!self.uber).then_some(self.plan.conf.cost.exit),
        };
        context.start_task(attempt.node, task);
    }

    pub(super) fn stop_task(&self, context: &mut AmContext, handle: AttemptHandle) {
        let attempt = &self.attempts[handle];
        context.stop_task(attempt.node, self.node_task_id(attempt));
    }

    #[inline]
    fn launched_attempt(&self, task: NodeTaskId) -> Option<AttemptHandle> {
        let container = if self.uber { task.number } else { task.container.number };
        self.attempts.find(container).filter(|&handle| self.attempts[handle].is_launched())
    }

    /// The node has moved the attempt's end. This changes its progress, and a reduce's copying.
    pub(super) fn apply_contention(&mut self, context: &mut AmContext, task: NodeTaskId, contention: Contention) {
        let Some(handle) = self.launched_attempt(task) else { return };
        let attempt = &mut self.attempts[handle];
        let (kind, factor) = (attempt.id.kind, f64::from(contention.factor) / f64::from(attempt.contention.factor));
        self.slowed.set(context.now, &mut attempt.contention, contention);
        self.speculator.invalidate_forecast(kind);
        if attempt.is_copying() {
            let copy_ms = attempt.copy_ms(self.demands[kind].of(attempt.id.task));
            let left_ms = (copy_ms - (context.now - attempt.curve.startup_end) as f64).max(0.0);
            attempt.copy_delay_ms += (left_ms * (factor - 1.0)) as f32;
        }
        attempt.curve.stretch(context.now, factor);
        if attempt.state == AttemptState::Running(NextEvent::ShuffleEnd) {
            self.plan_shuffle(context.now, handle);
            self.reset_timer(context, handle);
        }
    }

    #[inline]
    pub(super) fn on_attempt_end(&mut self, context: &mut AmContext, end: TaskEnd) {
        let Some(handle) = self.launched_attempt(end.id) else { return };
        match end.result {
            TaskResult::Succeeded => {
                self.attempts[handle].due = end.at;
                self.succeed(context, handle);
            }
            TaskResult::Failed => {
                self.attempts[handle].due = end.at;
                self.fail(context, handle);
            }
            // A task that is killed says nothing. The master hears of it from the ResourceManager.
            TaskResult::Killed => {}
        }
    }
}
