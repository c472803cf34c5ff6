//! The tasks that masters hand to nodes. A master says what a task demands, and the node says when it has ended.

use crate::{ContainerId, Millis, Rates, Time};

/// Names a task that a node runs. A container may run any number, at once or in turn.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NodeTaskId {
    pub container: ContainerId,
    /// The master's choice. No two tasks that run at once in the container may share it.
    pub number: u32,
}

/// What a task needs from its node: times at normal speed, which a slower node stretches.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct TaskDemand {
    /// Comes first. On a bad node the task fails when this has passed.
    pub startup_ms: f64,
    /// Infinite for a task that waits or hangs until it is stopped.
    pub work_ms: f64,
    /// Comes last, such as a sort or a commit.
    pub finish_ms: f64,
    /// What it uses all along. If there is less to be had, it takes longer.
    pub rates: Rates,
}

/// How a task ends if its node lets it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum PlannedEnd {
    /// When its demand has been met.
    Succeeds,
    /// When this fraction of what follows its start-up is done.
    FailsAt(f64),
    /// This long after its start at normal speed, whatever its demand.
    FailsAfter(f64),
    /// When its demand has been met it stays, using nothing, until it is stopped.
    Waits,
}

/// One run of a task, in a container that has been started.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct NodeTask {
    pub id: NodeTaskId,
    pub demand: TaskDemand,
    /// Above 1 for a straggler, whose times are all so many times as long.
    pub slowdown: f32,
    pub planned_end: PlannedEnd,
    /// For a task that has its container to itself: the container exits this long after it, and fails if it does.
    ///
    /// If the ResourceManager stops that container first, the task still ends as planned. So it counts unless its
    /// master has heard from the ResourceManager by then.
    pub container_exit_ms: Option<Millis>,
}

impl NodeTask {
    /// A task that succeeds after `work_ms` at normal speed, and leaves its container running.
    pub fn new(id: NodeTaskId, work_ms: f64) -> NodeTask {
        let demand = TaskDemand { work_ms, ..TaskDemand::default() };
        NodeTask { id, demand, slowdown: 1.0, planned_end: PlannedEnd::Succeeds, container_exit_ms: None }
    }
}

/// A master's call to a node about a task. A node that is down does not answer it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TaskCommand {
    Start(NodeTask),
    /// Ends the task without a report, and leaves its container running. Stopping the container also ends its tasks so.
    Stop(NodeTaskId),
}

impl TaskCommand {
    /// The task that it is about.
    pub fn task(&self) -> NodeTaskId {
        match *self {
            TaskCommand::Start(NodeTask { id, .. }) | TaskCommand::Stop(id) => id,
        }
    }
}

/// A node's report to a master.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct TaskEnd {
    pub id: NodeTaskId,
    pub result: TaskResult,
    /// When it ended. The report can come a little later.
    pub at: Time,
}

/// How a task has ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TaskResult {
    Succeeded,
    /// As planned, or because its node is bad.
    Failed,
    /// Its container was not running, has exited, or was stopped by the ResourceManager.
    Killed,
}
