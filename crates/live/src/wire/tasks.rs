//! The commands for tasks, and the reports of their ends.

use tonic::Status;
use yarnsim_model::{
    Contention, Device, NodeId, NodeTask, NodeTaskId, PlannedEnd, TaskCommand, TaskDemand, TaskEnd, TaskResult, Time,
};

use super::{Ids, invalid};
use crate::api::task_start::Failure;
use crate::api::{self, task_report};

impl Ids<'_> {
    pub fn write_task_command(self, node: NodeId, command: TaskCommand, sequence: u64) -> api::TaskCommand {
        let NodeTaskId { container, number } = command.task();
        let start = match command {
            TaskCommand::Start(task) => Some(api::TaskStart {
                startup_ms: task.demand.startup_ms,
                work_ms: task.demand.work_ms,
                finish_ms: task.demand.finish_ms,
                slowdown: Some(task.slowdown),
                failure: match task.planned_end {
                    PlannedEnd::Succeeds => None,
                    PlannedEnd::FailsAt(fraction) => Some(Failure::FailsAt(fraction)),
                    PlannedEnd::FailsAfter(ms) => Some(Failure::FailsAfterMs(ms)),
                    PlannedEnd::Waits => Some(Failure::Waits(true)),
                },
                container_exit_ms: task.container_exit_ms,
                rates: Some(task.demand.rates.into()),
            }),
            TaskCommand::Stop(_) => None,
        };
        api::TaskCommand {
            container_id: self.container_name(container),
            node: self.node_name(node),
            number,
            start,
            sequence,
        }
    }

    pub fn read_task_command(self, sent: &api::TaskCommand) -> Result<(NodeId, TaskCommand), Status> {
        let node = self.node(&sent.node)?;
        let id = NodeTaskId { container: self.container(&sent.container_id)?, number: sent.number };
        let Some(start) = sent.start else { return Ok((node, TaskCommand::Stop(id))) };
        let demand = TaskDemand {
            startup_ms: not_negative("startup_ms", start.startup_ms)?,
            work_ms: not_negative("work_ms", start.work_ms)?,
            finish_ms: not_negative("finish_ms", start.finish_ms)?,
            rates: start.rates.unwrap_or_default().into(),
        };
        let slowdown = not_negative("slowdown", start.slowdown.unwrap_or(1.0).into())? as f32;
        let planned_end = match start.failure {
            None | Some(Failure::Waits(false)) => PlannedEnd::Succeeds,
            Some(Failure::Waits(true)) => PlannedEnd::Waits,
            Some(Failure::FailsAt(fraction)) => PlannedEnd::FailsAt(not_negative("fails_at", fraction)?),
            Some(Failure::FailsAfterMs(ms)) => PlannedEnd::FailsAfter(not_negative("fails_after_ms", ms)?),
        };
        let task = NodeTask { id, demand, slowdown, planned_end, container_exit_ms: start.container_exit_ms };
        Ok((node, TaskCommand::Start(task)))
    }

    /// Leaves the time of sending to the caller.
    pub fn write_task_end(self, end: TaskEnd) -> api::TaskReport {
        let result = match end.result {
            TaskResult::Succeeded => task_report::Result::Succeeded,
            TaskResult::Failed => task_report::Result::Failed,
            TaskResult::Killed => task_report::Result::Killed,
        };
        api::TaskReport {
            container_id: self.container_name(end.id.container),
            number: end.id.number,
            result: result.into(),
            at_ms: end.at.0,
            sent_ms: None,
        }
    }

    pub fn read_task_end(self, sent: &api::TaskReport) -> Result<TaskEnd, Status> {
        let result = match sent.result() {
            task_report::Result::Succeeded => TaskResult::Succeeded,
            task_report::Result::Failed => TaskResult::Failed,
            task_report::Result::Killed => TaskResult::Killed,
        };
        let id = NodeTaskId { container: self.container(&sent.container_id)?, number: sent.number };
        Ok(TaskEnd { id, result, at: Time(sent.at_ms) })
    }

    pub fn write_contention(
        self,
        task: NodeTaskId,
        Contention { factor, device }: Contention,
    ) -> api::ContentionReport {
        let container_id = self.container_name(task.container);
        api::ContentionReport { container_id, number: task.number, factor, device: device as i32, sent_ms: None }
    }

    pub fn read_contention(self, sent: &api::ContentionReport) -> Result<(NodeTaskId, Contention), Status> {
        if !(1.0..f32::INFINITY).contains(&sent.factor) {
            return Err(invalid(format!("factor is {}; expected 1 or more", sent.factor)));
        }
        let task = NodeTaskId { container: self.container(&sent.container_id)?, number: sent.number };
        Ok((task, Contention { factor: sent.factor, device: Device::ALL[sent.device() as usize] }))
    }
}

fn not_negative(field: &str, value: f64) -> Result<f64, Status> {
    if value >= 0.0 { Ok(value) } else { Err(invalid(format!("{field} is {value}; expected 0 or more"))) }
}
