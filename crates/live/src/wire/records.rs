//! What masters send to the job history: their activity and their attempts.

use tonic::Status;
use yarnsim_model::{
    Activity, AppId, AttemptId, AttemptRecord, AttemptUsage, Cause, Locality, Outcome, Record, Role, StageId,
    TaskDetail, Time,
};

use super::{Ids, invalid, resource, same_fields, same_variants};
use crate::api::{self, activity, attempt_record, history_record};

same_variants!(Outcome, api::Outcome, [Succeeded, Failed, Killed, Rejected, Stalled]);
same_variants!(Locality, attempt_record::Locality, [NodeLocal, RackLocal, OffSwitch]);
same_fields!(
    AttemptUsage,
    api::AttemptUsage,
    [
        cpu_ms,
        physical_memory_bytes,
        hdfs_read_bytes,
        hdfs_written_bytes,
        local_read_bytes,
        local_written_bytes,
        shuffle_bytes
    ]
);

impl From<Activity> for api::Activity {
    fn from(activity: Activity) -> api::Activity {
        let (kind, cause) = match activity {
            Activity::StartingUp => (activity::Kind::StartingUp, None),
            Activity::RecoveringFromNodeLoss => (activity::Kind::RecoveringFromNodeLoss, None),
            Activity::RepeatingPreemptedWork => (activity::Kind::RepeatingPreemptedWork, None),
            Activity::Retrying => (activity::Kind::Retrying, None),
            Activity::Busy(cause) => (activity::Kind::Busy, Some(cause)),
            Activity::Delayed(cause) => (activity::Kind::Delayed, Some(cause)),
            Activity::HoldingIdleContainers(cause) => (activity::Kind::HoldingIdleContainers, Some(cause)),
            Activity::Working => (activity::Kind::Working, None),
        };
        api::Activity { kind: kind.into(), cause: cause.map_or("", Cause::name).to_owned() }
    }
}

impl From<&api::Activity> for Activity {
    fn from(sent: &api::Activity) -> Activity {
        match sent.kind() {
            activity::Kind::StartingUp => Activity::StartingUp,
            activity::Kind::RecoveringFromNodeLoss => Activity::RecoveringFromNodeLoss,
            activity::Kind::RepeatingPreemptedWork => Activity::RepeatingPreemptedWork,
            activity::Kind::Retrying => Activity::Retrying,
            activity::Kind::Busy => Activity::Busy(Cause::named(&sent.cause)),
            activity::Kind::Delayed => Activity::Delayed(Cause::named(&sent.cause)),
            activity::Kind::HoldingIdleContainers => Activity::HoldingIdleContainers(Cause::named(&sent.cause)),
            activity::Kind::Working => Activity::Working,
        }
    }
}

impl From<AttemptId> for api::TaskAttempt {
    fn from(AttemptId { stage, task, number }: AttemptId) -> api::TaskAttempt {
        api::TaskAttempt { stage: stage.to_string(), task, number }
    }
}

impl From<&api::TaskAttempt> for AttemptId {
    fn from(sent: &api::TaskAttempt) -> AttemptId {
        AttemptId { stage: StageId::parse(&sent.stage), task: sent.task, number: sent.number }
    }
}

impl Ids<'_> {
    pub fn write_record(self, record: &Record) -> api::HistoryRecord {
        let record = match record {
            Record::Attempt(attempt) => history_record::Record::Attempt(self.write_attempt(attempt)),
            Record::Job(job) => history_record::Record::Job(self.write_job_record(job)),
            Record::App(_) | Record::Queue(_) => unreachable!("only the ResourceManager records these"),
        };
        api::HistoryRecord { record: Some(record) }
    }

    /// A record from the master of `app`.
    pub fn read_record(self, app: AppId, sent: &api::HistoryRecord) -> Result<Record, Status> {
        match &sent.record {
            Some(history_record::Record::Attempt(attempt)) => {
                Ok(Record::Attempt(self.read_attempt(app, attempt)?.into()))
            }
            Some(history_record::Record::Job(job)) => Ok(Record::Job(self.read_job_record(app, job)?.into())),
            None => Err(invalid("a record is of an attempt or of a job")),
        }
    }

    fn write_attempt(self, attempt: &AttemptRecord) -> api::AttemptRecord {
        let role = match attempt.role {
            Role::Master(number) => Some(attempt_record::Role::Master(number)),
            Role::Task(id) => Some(attempt_record::Role::Task(id.into())),
            Role::Container => None,
        };
        api::AttemptRecord {
            role,
            container_id: attempt.container.map(|(id, _)| self.container_name(id)),
            node: attempt.container.map(|(_, node)| self.node_name(node)).unwrap_or_default(),
            size: Some(attempt.size.into()),
            requested_ms: attempt.requested.0,
            start_ms: attempt.start.map(|at| at.0),
            finish_ms: attempt.finish.0,
            outcome: api::Outcome::from(attempt.state).into(),
            speculative: attempt.task.speculative,
            locality: attempt.task.locality.map(|locality| attempt_record::Locality::from(locality).into()),
            shuffle_finish_ms: attempt.task.shuffle_finish.map(|at| at.0),
            usage: Some(attempt.task.usage.into()),
        }
    }

    fn read_attempt(self, app: AppId, sent: &api::AttemptRecord) -> Result<AttemptRecord, Status> {
        let role = match &sent.role {
            Some(attempt_record::Role::Master(number)) => Role::Master(*number),
            Some(attempt_record::Role::Task(id)) => Role::Task(id.into()),
            None => Role::Container,
        };
        let container = match &sent.container_id {
            Some(id) => Some((self.container(id)?, self.node(&sent.node)?)),
            None => None,
        };
        Ok(AttemptRecord {
            app,
            role,
            container,
            size: resource(sent.size.as_ref()),
            requested: Time(sent.requested_ms),
            start: sent.start_ms.map(Time),
            finish: Time(sent.finish_ms),
            state: sent.outcome().into(),
            task: TaskDetail {
                speculative: sent.speculative,
                locality: sent.locality.map(|_| sent.locality().into()),
                shuffle_finish: sent.shuffle_finish_ms.map(Time),
                usage: sent.usage.unwrap_or_default().into(),
            },
        })
    }
}
