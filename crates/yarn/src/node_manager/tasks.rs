//! A task on a node, and when it will end. Only here does a task's demand become time.

use yarnsim_model::{
    Condition, Contention, Exit, ExitStatus, Health, NodeTask, NodeTaskId, PlannedEnd, Rates, TaskDemand, TaskEnd,
    TaskResult, Time, nearest_instant, stretched,
};

/// A master is told of a task's contention only when that has changed by this factor, or has ended.
const REPORTED_CHANGE: f32 = 1.1;

/// Names a running task to its node's timers.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct TaskKey(pub(super) u32);

#[derive(Clone, Copy, Debug)]
pub struct RunningTask {
    pub key: TaskKey,
    pub id: NodeTaskId,
    pub rates: Rates,
    pub end: Time,
    /// Its earliest timer that is still set.
    pub timer: Time,
    /// `None` if it will only wait.
    pub result: Option<TaskResult>,
    /// Whether its container has been given the exit that follows from `end`.
    pub is_exit_planned: bool,
    container_exit_ms: Option<u32>,
    startup_end: Time,
    /// How many times as long as normal the node's speed, and the other tasks, make its work take at present.
    node_slowdown: f64,
    contention: f32,
    /// As its master last heard.
    reported_contention: f32,
}

impl RunningTask {
    #[inline]
    pub fn start(now: Time, key: TaskKey, task: &NodeTask, condition: Condition) -> RunningTask {
        let TaskDemand { startup_ms, work_ms, finish_ms, rates } = task.demand;
        let (task_slowdown, node_slowdown) = (f64::from(task.slowdown), 1.0 / condition.speed);
        let slowdown = task_slowdown * node_slowdown;
        let startup_end = now + nearest_instant(startup_ms * task_slowdown * node_slowdown).0;
        let up = startup_end.0 as f64;
        let done = up + work_ms * slowdown + finish_ms * slowdown;
        let failed = Some(TaskResult::Failed);
        let (end, result) = match task.planned_end {
            _ if condition.health == Health::Bad => (startup_end, failed),
            PlannedEnd::Succeeds => (nearest_instant(done), Some(TaskResult::Succeeded)),
            PlannedEnd::FailsAt(fraction) => (nearest_instant(up + (done - up) * fraction), failed),
            PlannedEnd::FailsAfter(ms) => (now + nearest_instant(ms * slowdown).0, failed),
            PlannedEnd::Waits => (nearest_instant(done), None),
        };
        RunningTask {
            key,
            id: task.id,
            rates,
            end,
            timer: Time::NEVER,
            result,
            is_exit_planned: false,
            container_exit_ms: task.container_exit_ms.map(|ms| ms.try_into().unwrap_or(u32::MAX)),
            startup_end,
            node_slowdown,
            contention: 1.0,
            reported_contention: 1.0,
        }
    }

    /// Keeps the work that is done, and does the rest at the node's new speed.
    pub fn apply_condition(&mut self, now: Time, condition: Condition) {
        let node_slowdown = 1.0 / condition.speed;
        self.stretch(now, node_slowdown / self.node_slowdown);
        self.node_slowdown = node_slowdown;
        if condition.health == Health::Bad {
            self.end = self.startup_end.max(now);
            self.result = Some(TaskResult::Failed);
        }
    }

    /// The same for a change in what the other tasks leave it. Returns whether its master should be told.
    pub fn apply_contention(&mut self, now: Time, Contention { factor, .. }: Contention) -> bool {
        if factor == self.contention {
            return false;
        }
        self.stretch(now, f64::from(factor) / f64::from(self.contention));
        self.contention = factor;
        let change = (factor / self.reported_contention).max(self.reported_contention / factor);
        let is_news = change >= REPORTED_CHANGE || (factor == 1.0 && change > 1.0);
        if is_news {
            self.reported_contention = factor;
        }
        is_news
    }

    fn stretch(&mut self, now: Time, factor: f64) {
        self.startup_end = stretched(self.startup_end, now, factor);
        self.end = stretched(self.end, now, factor);
    }

    /// Its container's exit, if that follows from this task's end.
    #[inline]
    pub fn container_exit(&self) -> Option<Exit> {
        let status = if self.result? == TaskResult::Succeeded { ExitStatus::SUCCESS } else { ExitStatus::ERROR };
        self.container_exit_ms.map(|delay| Exit { at: self.end + delay.into(), status })
    }

    /// See [`NodeTask::container_exit_ms`].
    #[inline]
    pub fn outlives_container(&self) -> bool {
        self.container_exit_ms.is_some() && self.result.is_some() && self.end != Time::NEVER
    }

    pub fn killed(self, now: Time) -> RunningTask {
        RunningTask { end: now, result: Some(TaskResult::Killed), rates: Rates::ZERO, ..self }
    }

    #[inline]
    pub fn report(&self) -> Option<TaskEnd> {
        Some(TaskEnd { id: self.id, result: self.result?, at: self.end })
    }
}
