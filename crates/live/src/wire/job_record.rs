//! A master's record of its job, which goes to the job history and from there to the master's successor.

use tonic::Status;
use yarnsim_model::{
    AppId, Cause, FinishedTask, GanttBar, GanttSample, JobRecord, Reason, Recovery, Rerun, RerunCause, Stage, StageId,
    TaskUsage, Time,
};

use super::{Ids, invalid, read_counters, same_fields, same_variants, write_counters};
use crate::api::{self, gantt_sample, job_record, recovery};

same_variants!(RerunCause, recovery::Cause, [None, Failure, Preemption, NodeLoss]);
same_fields!(
    TaskUsage,
    api::TaskUsage,
    [
        cpu_ms,
        used_memory_mb_ms,
        disk_read_bytes,
        disk_written_bytes,
        remote_input_bytes,
        remote_shuffle_bytes,
        replica_bytes,
        awaiting_input_ms,
        failed_ms,
        preempted_ms,
        self_preempted_ms,
        overtaken_ms,
        lost_ms,
        master_failure_ms
    ]
);

impl Ids<'_> {
    pub fn write_job_record(self, job: &JobRecord) -> api::JobRecord {
        let stage = |stage: &Stage| job_record::Stage { stage: stage.id.to_string(), tasks: stage.tasks };
        let finding = |Reason { cause, detail, key, value }| job_record::Finding {
            cause: cause.name().to_owned(),
            detail,
            key,
            value,
        };
        api::JobRecord {
            stages: job.stages.iter().map(stage).collect(),
            in_master: job.in_master,
            not_in_master: job.not_in_master.clone(),
            master_start_ms: job.master_start.map(|at| at.0),
            finish_ms: job.finish.map(|at| at.0),
            counters: write_counters(&job.counters),
            counters_modelled: job.modelled,
            usage: Some(job.usage.into()),
            gantt: Some(api::GanttSample {
                bars: job.gantt.bars.iter().map(write_bar).collect(),
                racers: job.gantt.racers,
            }),
            dead_node_calls_ms: job.dead_node_calls_ms,
            slowed_ms: job.slowed_ms.into(),
            findings: job.findings.iter().cloned().map(finding).collect(),
            recovery: Some(self.write_recovery(&job.recovery)),
        }
    }

    pub fn read_job_record(self, app: AppId, sent: &api::JobRecord) -> Result<JobRecord, Status> {
        let stage = |sent: &job_record::Stage| Stage { id: StageId::parse(&sent.stage), tasks: sent.tasks };
        let finding = |sent: &job_record::Finding| {
            Reason::new(Cause::named(&sent.cause), &sent.detail).governed_by(&sent.key, &sent.value)
        };
        let gantt = |sent: &api::GanttSample| GanttSample {
            bars: sent.bars.iter().map(read_bar).collect(),
            racers: sent.racers,
        };
        Ok(JobRecord {
            app,
            stages: sent.stages.iter().map(stage).collect(),
            in_master: sent.in_master,
            not_in_master: sent.not_in_master.clone(),
            master_start: sent.master_start_ms.map(Time),
            finish: sent.finish_ms.map(Time),
            counters: read_counters(&sent.counters),
            modelled: sent.counters_modelled,
            usage: sent.usage.unwrap_or_default().into(),
            gantt: sent.gantt.as_ref().map(gantt).unwrap_or_default(),
            dead_node_calls_ms: sent.dead_node_calls_ms,
            slowed_ms: sent.slowed_ms.as_slice().try_into().unwrap_or_default(),
            findings: sent.findings.iter().map(finding).collect(),
            recovery: sent.recovery.as_ref().map(|sent| self.read_recovery(sent)).transpose()?.unwrap_or_default(),
        })
    }

    fn write_recovery(self, recovery: &Recovery) -> api::Recovery {
        let finished = |task: &FinishedTask| recovery::FinishedTask {
            attempt: Some(task.attempt.into()),
            node: self.node_name(task.node),
            ran_ms: task.ran_ms,
        };
        let rerun = |rerun: &Rerun| recovery::Rerun {
            stage: rerun.stage.map(|stage| stage.to_string()),
            index: rerun.index,
            cause: recovery::Cause::from(rerun.cause).into(),
            count: rerun.count,
        };
        api::Recovery {
            cause: recovery::Cause::from(recovery.cause).into(),
            finished: recovery.finished.iter().map(finished).collect(),
            reruns: recovery.reruns.iter().map(rerun).collect(),
        }
    }

    fn read_recovery(self, sent: &api::Recovery) -> Result<Recovery, Status> {
        let finished = |sent: &recovery::FinishedTask| {
            let attempt = sent.attempt.as_ref().ok_or_else(|| invalid("a finished task names its attempt"))?;
            Ok(FinishedTask { attempt: attempt.into(), node: self.node(&sent.node)?, ran_ms: sent.ran_ms })
        };
        let rerun = |sent: &recovery::Rerun| Rerun {
            stage: sent.stage.as_deref().map(StageId::parse),
            index: sent.index,
            cause: sent.cause().into(),
            count: sent.count,
        };
        Ok(Recovery {
            cause: sent.cause().into(),
            finished: sent.finished.iter().map(finished).collect::<Result<_, Status>>()?,
            reruns: sent.reruns.iter().map(rerun).collect(),
        })
    }
}

fn write_bar(bar: &GanttBar) -> gantt_sample::Bar {
    gantt_sample::Bar {
        stage: bar.stage.map(|stage| stage.to_string()),
        task: bar.task,
        requested_ms: bar.requested.0,
        start_ms: bar.start.0,
        shuffle_finish_ms: bar.shuffle_finish.map(|at| at.0),
        finish_ms: bar.finish.0,
        outcome: api::Outcome::from(bar.state).into(),
        speculative: bar.speculative,
    }
}

fn read_bar(sent: &gantt_sample::Bar) -> GanttBar {
    GanttBar {
        stage: sent.stage.as_deref().map(StageId::parse),
        task: sent.task,
        requested: Time(sent.requested_ms),
        start: Time(sent.start_ms),
        shuffle_finish: sent.shuffle_finish_ms.map(Time),
        finish: Time(sent.finish_ms),
        state: sent.outcome().into(),
        speculative: sent.speculative,
    }
}
