//! What masters send to the job history.

use tonic::Status;
use yarnsim_model::{
    Activity, AppId, AttemptRecord, JobRecord, Locality, Outcome, Record, Role, TaskAttemptId, TaskDetail, TaskKind,
    Time,
};

use super::{Ids, invalid, read_counters, read_json, resource, write_counters, write_json};
use crate::api::{self, attempt_record, history_record, record_request};

/// Converts both ways between an enum of the model and one of `proto/` whose variants have the same names.
macro_rules! same_variants {
    ($model:ty, $sent:ty, [$($variant:ident),+]) => {
        impl From<$model> for $sent {
            fn from(value: $model) -> $sent {
                match value { $(<$model>::$variant => <$sent>::$variant),+ }
            }
        }

        impl From<$sent> for $model {
            fn from(value: $sent) -> $model {
                match value { $(<$sent>::$variant => <$model>::$variant),+ }
            }
        }
    };
}

same_variants!(Outcome, attempt_record::Outcome, [Succeeded, Failed, Killed, Rejected, Stalled]);
same_variants!(Locality, attempt_record::Locality, [NodeLocal, RackLocal, OffSwitch]);
same_variants!(TaskKind, api::task_attempt::Kind, [Map, Reduce]);
same_variants!(
    Activity,
    record_request::Activity,
    [
        StartingUp,
        RecoveringFromNodeLoss,
        RepeatingPreemptedWork,
        Retrying,
        StartingReducesLate,
        HoldingIdleReduces,
        Working
    ]
);

impl Ids<'_> {
    pub fn write_record(self, record: &Record) -> api::HistoryRecord {
        let record = match record {
            Record::Attempt(attempt) => history_record::Record::Attempt(self.write_attempt(attempt)),
            Record::Job(job) => history_record::Record::JobJson(write_json(Some(job))),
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
            Some(history_record::Record::JobJson(json)) => {
                let job = read_json::<Box<JobRecord>>("job_json", json)?.filter(|job| job.app == app);
                job.map(Record::Job).ok_or_else(|| invalid("a master records only its own job"))
            }
            None => Err(invalid("a record is of an attempt or of a job")),
        }
    }

    fn write_attempt(self, attempt: &AttemptRecord) -> api::AttemptRecord {
        let role = match attempt.role {
            Role::Master(number) => Some(attempt_record::Role::Master(number)),
            Role::Task(TaskAttemptId { kind, task, number }) => {
                let kind = api::task_attempt::Kind::from(kind).into();
                Some(attempt_record::Role::Task(api::TaskAttempt { kind, task, number }))
            }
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
            outcome: attempt_record::Outcome::from(attempt.state).into(),
            speculative: attempt.task.speculative,
            locality: attempt.task.locality.map(|locality| attempt_record::Locality::from(locality).into()),
            shuffle_finish_ms: attempt.task.shuffle_finish.map(|at| at.0),
            counters: write_counters(&attempt.task.counters),
        }
    }

    fn read_attempt(self, app: AppId, sent: &api::AttemptRecord) -> Result<AttemptRecord, Status> {
        let role = match sent.role {
            Some(attempt_record::Role::Master(number)) => Role::Master(number),
            Some(attempt_record::Role::Task(id)) => {
                Role::Task(TaskAttemptId { kind: id.kind().into(), task: id.task, number: id.number })
            }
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
            size: resource(sent.size),
            requested: Time(sent.requested_ms),
            start: sent.start_ms.map(Time),
            finish: Time(sent.finish_ms),
            state: sent.outcome().into(),
            task: TaskDetail {
                speculative: sent.speculative,
                locality: sent.locality.map(|_| sent.locality().into()),
                shuffle_finish: sent.shuffle_finish_ms.map(Time),
                counters: read_counters(&sent.counters),
            },
        })
    }
}
