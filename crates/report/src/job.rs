//! What a run keeps of each job.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use yarnsim_model::{
    ClusterStamp, ContainerUsage, Counters, JobHistory, JobKey, JobSpec, Links, Millis, Outcome, TaskUsage, Time, Wait,
};

use crate::Header;
use crate::figures::JobFigures;
use crate::{ExpectedFailure, mapreduce};

/// A line of `jobs.jsonl`. Times count from the start of the run, or from its submission if that was earlier.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Job {
    pub job_id: String,
    /// Its place in the order of submission, from 1.
    pub number: u32,
    /// Written only if it was submitted out of the scenario's order.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub key: Option<JobKey>,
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
    /// What its containers held of each custom type of resource, times milliseconds.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub resource_ms: BTreeMap<String, u64>,
    /// Unknown for an application that only holds containers.
    pub used: Option<TaskUsage>,
    pub counters: Counters,
    /// Whether some of its counters come from the cost model and not from a trace.
    pub modelled: bool,
    pub recorded: Option<Recorded>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub expected_failure: Option<ExpectedFailure>,
    /// Runs of 0.1.0 do not have it; see [`Job::framework`].
    pub framework: Option<Cow<'static, str>>,
    /// Each stage's name and its number of tasks, for a job whose tasks are not `maps` and `reduces`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub stages: Vec<(String, u32)>,
    /// How long before the start of the run it was submitted.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub earlier_ms: Millis,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub links: Option<Box<Links>>,
    /// The tags that a recorded job had in YARN, between commas.
    #[serde(default, skip_serializing_if = "str::is_empty")]
    pub tags: Box<str>,
}

#[expect(clippy::trivially_copy_pass_by_ref, reason = "serde passes a reference")]
fn is_zero(ms: &Millis) -> bool {
    *ms == 0
}

/// How a replayed job really fared. Times are the job's age.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Recorded {
    pub am_start_ms: Option<Millis>,
    pub finish_ms: Option<Millis>,
}

impl Job {
    pub(crate) fn new(history: JobHistory, header: &Header) -> Job {
        let stamp = header.cluster_timestamp;
        let (finish, expected_failure) = (history.finish(), ExpectedFailure::of(&history));
        let JobHistory { key, spec, app, job, earlier_ms } = history;
        let (maps, reduces) = mapreduce::task_counts(&job);
        let other_stages = job.stages.iter().filter(|stage| ![mapreduce::MAPS, mapreduce::REDUCES].contains(&stage.id));
        let recorded = spec.actual.as_ref();
        Job {
            job_id: recorded_id(&spec, stamp).map_or_else(|| stamp.job(app.app).to_string(), str::to_owned),
            number: app.app.0,
            key: Some(key).filter(|key| key.0 + 1 != app.app.0),
            source_id: spec.source_id.clone(),
            name: spec.name.clone(),
            user: spec.user.clone(),
            queue: app.queue,
            state: app.outcome,
            diagnostics: app.diagnostics,
            uber: job.in_master,
            not_uber: job.not_in_master,
            maps,
            reduces,
            submit_ms: app.submit.0,
            am_launch_ms: app.launch.map(|time| time.0),
            am_start_ms: job.master_start.map(|time| time.0),
            finish_ms: finish.map(|time| time.0),
            am_attempts: app.attempts,
            waits: app.waits,
            reserved: app.usage,
            resource_ms: header.resource_types.iter().cloned().zip(app.usage.custom_ms).collect(),
            used: (!job.stages.is_empty()).then_some(job.usage),
            counters: job.counters,
            modelled: job.modelled,
            recorded: recorded.map(|actual| Recorded { am_start_ms: actual.master_start, finish_ms: actual.finish }),
            expected_failure,
            framework: Some(spec.work.framework().name.into()),
            stages: other_stages.map(|stage| (stage.id.to_string(), stage.tasks)).collect(),
            earlier_ms,
            links: spec.links.clone(),
            tags: recorded.map(|actual| actual.tags.clone()).unwrap_or_default(),
        }
    }

    /// One of its times, counted from the start of the run. It is negative before that.
    pub(crate) fn in_run(&self, ms: Millis) -> i64 {
        ms as i64 - self.earlier_ms as i64
    }

    /// The Unix time of one of its times, in a run that has dates.
    pub(crate) fn date(&self, ms: Millis, start_date: Time) -> Time {
        Time(start_date.0.saturating_add_signed(self.in_run(ms)))
    }

    pub(crate) fn workflow(&self) -> Option<&str> {
        self.links.as_ref().map(|links| links.workflow.as_str()).filter(|name| !name.is_empty())
    }

    pub(crate) fn deadline_ms(&self) -> Option<Millis> {
        Some(self.links.as_ref()?.deadline?.0)
    }

    /// What [`Links`] call it.
    pub(crate) fn link_name(&self) -> &str {
        if self.source_id.is_empty() { &self.name } else { &self.source_id }
    }

    /// The name of the framework that ran it.
    pub fn framework(&self) -> &str {
        self.framework.as_deref().unwrap_or(if self.used.is_some() { "mapreduce" } else { "containers" })
    }

    /// Over all its stages.
    pub(crate) fn tasks(&self) -> u64 {
        self.stages.iter().map(|&(_, tasks)| tasks).chain([self.maps, self.reduces]).map(u64::from).sum()
    }

    /// What names it in every run of its scenario, whatever the order of submission.
    pub(crate) fn key(&self) -> JobKey {
        self.key.unwrap_or(JobKey(self.number.saturating_sub(1)))
    }

    pub(crate) fn succeeded(&self) -> bool {
        self.state == Outcome::Succeeded
    }

    /// From submission to the end. A stalled job has none.
    pub(crate) fn time(&self) -> Option<Millis> {
        self.finish_ms.map(|finish| finish.saturating_sub(self.submit_ms))
    }

    /// The sum of its causes' times. For a stalled job it runs until the stall was declared.
    pub(crate) fn elapsed(&self) -> Millis {
        self.waits.iter().map(|wait| wait.ms).sum()
    }

    /// Its waits, less those that it would have on an empty cluster without limits.
    pub(crate) fn hindrances(&self) -> impl Iterator<Item = &Wait> {
        self.waits.iter().filter(|wait| wait.ms > 0 && wait.reason.cause.is_hindrance())
    }

    /// From submission until its first master was launched.
    pub(crate) fn am_wait(&self) -> Option<Millis> {
        self.am_launch_ms.map(|launch| launch.saturating_sub(self.submit_ms))
    }

    /// The container time of work that was thrown away.
    pub(crate) fn wasted_ms(&self) -> Option<Millis> {
        self.used.as_ref().map(TaskUsage::wasted_ms).or(self.reserved.wasted_ms)
    }

    /// Orders jobs from the slowest.
    pub(crate) fn slowness(&self) -> Slowness {
        (Reverse(self.time()), self.number)
    }

    pub(crate) fn figures(&self) -> JobFigures {
        let (local_maps, placed_maps) = mapreduce::local_maps(self);
        JobFigures {
            state: self.state,
            uber: self.uber,
            fails_as_recorded: self.expected_failure == Some(ExpectedFailure::AsRecorded),
            workflow: self.workflow().map(Box::from),
            deadline_ms: self.deadline_ms(),
            earlier_ms: self.earlier_ms,
            submit_ms: self.submit_ms,
            finish_ms: self.finish_ms,
            am_wait_ms: self.am_wait(),
            held_back_ms: self.hindrances().map(|wait| wait.ms).sum(),
            containers: self.reserved.containers,
            preempted_containers: self.reserved.preempted_containers,
            memory_mb_ms: self.reserved.memory_mb_ms,
            vcore_ms: self.reserved.vcore_ms,
            local_maps,
            placed_maps,
            wasted_ms: self.wasted_ms().unwrap_or(0),
            idle_reduce_ms: self.used.map_or(0, |used| used.awaiting_input_ms),
        }
    }
}

/// The id in its record, if the run's results go by that. A live cluster has given out ids of its own.
pub(crate) fn recorded_id(job: &JobSpec, stamp: ClusterStamp) -> Option<&str> {
    (stamp == ClusterStamp::REPLAY && job.actual.as_ref()?.keeps_id).then_some(&job.source_id)
}

pub(crate) type Slowness = (Reverse<Option<Millis>>, u32);
