//! What a run keeps of each job.

use serde::{Deserialize, Serialize};
use yarnsim_model::{
    Cause, ClusterStamp, ContainerUsage, Counters, JobHistory, Millis, Outcome, TaskUsage, Wait, Work,
};

/// A line of `jobs.jsonl`. Times count from the start of the run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Job {
    pub job_id: String,
    /// Its place in the order of submission, from 1.
    pub number: u32,
    pub source_id: String,
    pub name: String,
    pub user: String,
    pub queue: String,
    pub state: Outcome,
    pub diagnostics: String,
    pub uber: bool,
    pub not_uber: Vec<String>,
    pub maps: u32,
    pub reduces: u32,
    pub submit_ms: Millis,
    /// When its first master's container was launched.
    pub am_launch_ms: Option<Millis>,
    /// When its last master's process was up.
    pub am_start_ms: Option<Millis>,
    pub finish_ms: Option<Millis>,
    pub am_attempts: u32,
    /// Its time by cause, and then findings.
    pub waits: Vec<Wait>,
    pub reserved: ContainerUsage,
    /// Unknown for an application that is not MapReduce.
    pub used: Option<TaskUsage>,
    pub counters: Counters,
    /// Whether some of its counters come from the cost model and not from a trace.
    pub modelled: bool,
    pub recorded: Option<Recorded>,
}

/// How a replayed job really fared. Times are the job's age.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Recorded {
    pub am_start_ms: Option<Millis>,
    pub finish_ms: Option<Millis>,
}

impl Job {
    pub fn new(history: JobHistory, stamp: ClusterStamp) -> Job {
        let finish = history.finish();
        let JobHistory { spec, app, job, .. } = history;
        let recorded = spec.actual.as_ref();
        Job {
            job_id: stamp.job(app.app).to_string(),
            number: app.app.0,
            source_id: spec.source_id.clone(),
            name: spec.name.clone(),
            user: spec.user.clone(),
            queue: app.queue,
            state: app.outcome,
            diagnostics: app.diagnostics,
            uber: job.uber,
            not_uber: job.not_uber,
            maps: job.maps,
            reduces: job.reduces,
            submit_ms: app.submit.0,
            am_launch_ms: app.launch.map(|time| time.0),
            am_start_ms: job.master_start.map(|time| time.0),
            finish_ms: finish.map(|time| time.0),
            am_attempts: app.attempts,
            waits: app.waits,
            reserved: app.usage,
            used: matches!(spec.work, Work::MapReduce(_)).then_some(job.usage),
            counters: job.counters,
            modelled: job.modelled,
            recorded: recorded.map(|actual| Recorded { am_start_ms: actual.master_start, finish_ms: actual.finish }),
        }
    }

    pub fn succeeded(&self) -> bool {
        self.state == Outcome::Succeeded
    }

    /// From submission to the end. A stalled job has none.
    pub fn time(&self) -> Option<Millis> {
        self.finish_ms.map(|finish| finish.saturating_sub(self.submit_ms))
    }

    pub fn time_with(&self, is_counted: impl Fn(Cause) -> bool) -> Millis {
        self.waits.iter().filter(|wait| is_counted(wait.reason.cause)).map(|wait| wait.ms).sum()
    }

    /// Its waits, less those that it would have on an empty cluster without limits.
    pub fn held_back(&self) -> Millis {
        self.time_with(|cause| cause.is_wait() && !matches!(cause, Cause::StartUp | Cause::Heartbeats))
    }

    /// Its time, over the part of it in which it was not held back. Each counts as at least a second.
    pub fn slowdown(&self) -> Option<f64> {
        self.time().map(|time| time.max(1000) as f64 / time.saturating_sub(self.held_back()).max(1000) as f64)
    }

    /// From submission until its first master was launched.
    pub fn am_wait(&self) -> Option<Millis> {
        self.am_launch_ms.map(|launch| launch.saturating_sub(self.submit_ms))
    }
}
