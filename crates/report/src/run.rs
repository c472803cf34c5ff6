//! A run's results, in memory.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use yarnsim_model::{AttemptRecord, ClusterStamp, JobHistory, QueueSample, Recorder, Resource, Scenario, Topology};

use crate::{Error, Job, Result};

#[derive(Clone, Debug, PartialEq)]
pub struct Run {
    pub header: Header,
    /// In order of submission, once the run has ended.
    pub jobs: Vec<Job>,
    /// In order of time.
    pub timeline: Vec<QueueSample>,
}

/// What cannot be worked out from the jobs and the timeline. It opens `summary.json`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Header {
    pub format: u32,
    pub ending: Ending,
    /// Why a stalled run could go no further.
    pub stall: Option<String>,
    pub scheduler: String,
    pub seed: u64,
    pub cluster_timestamp: ClusterStamp,
    /// This, the racks and the capacity count the nodes that are there at the start.
    pub nodes: usize,
    pub racks: usize,
    pub capacity: Resource,
    pub notices: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Ending {
    /// It is still going, or its process was killed.
    Unfinished,
    Finished,
    Stalled,
}

impl Header {
    /// The version of the run folder's layout.
    pub const FORMAT: u32 = 1;

    pub fn new(scenario: &Scenario, scheduler: &str, stamp: ClusterStamp, notices: Vec<String>) -> Header {
        let present = || scenario.nodes.iter().filter(|node| node.present);
        Header {
            format: Header::FORMAT,
            ending: Ending::Unfinished,
            stall: None,
            scheduler: scheduler.to_owned(),
            seed: scenario.seed,
            cluster_timestamp: stamp,
            nodes: present().count(),
            racks: present().map(|node| &node.rack).collect::<BTreeSet<_>>().len(),
            capacity: present().map(|node| node.capacity).sum(),
            notices,
        }
    }
}

impl Run {
    /// An empty run, to record into.
    pub fn new(header: Header) -> Run {
        Run { header, jobs: Vec::new(), timeline: Vec::new() }
    }

    /// Closes the record. `stall` is the cause, if the run stalled.
    pub fn end(&mut self, stall: Option<String>) {
        self.header.ending = if stall.is_some() { Ending::Stalled } else { Ending::Finished };
        self.header.stall = stall;
        self.jobs.sort_by_key(|job| job.number);
    }

    pub fn jobs_by_queue(&self) -> BTreeMap<&str, Vec<&Job>> {
        let mut queues = BTreeMap::<_, Vec<_>>::new();
        self.jobs.iter().for_each(|job| queues.entry(job.queue.as_str()).or_default().push(job));
        queues
    }

    /// The memory-time and vcore-time that the cluster offered from the first submission to the end.
    pub(crate) fn capacity_time(&self) -> (f64, f64) {
        let start = self.jobs.iter().map(|job| job.submit_ms).min().unwrap_or(0);
        let finishes = self.jobs.iter().filter_map(|job| job.finish_ms);
        let end = finishes.chain(self.timeline.last().map(|sample| sample.at.0)).max().unwrap_or(0);
        let changes = self.timeline.iter().map(|sample| (sample.at.0.max(start), sample.cluster));
        let (mut since, mut capacity, mut offered) = (start, self.header.capacity, (0.0, 0.0));
        for (at, next) in changes.chain([(end, Resource::ZERO)]) {
            let span = at.saturating_sub(since) as f64;
            offered = (offered.0 + capacity.memory_mb as f64 * span, offered.1 + capacity.vcores as f64 * span);
            (since, capacity) = (at, next);
        }
        offered
    }

    /// Finds a job by its job or application id, its id in the trace, its name or its number, in that order.
    pub fn find_job(&self, wanted: &str) -> Result<&Job> {
        let wanted = wanted.trim();
        let id = wanted.replacen("application_", "job_", 1);
        let tests: [&dyn Fn(&Job) -> bool; 4] = [
            &|job| job.job_id == id,
            &|job| !wanted.is_empty() && (job.source_id == wanted || job.source_id == id),
            &|job| job.name == wanted,
            &|job| wanted.parse() == Ok(job.number),
        ];
        for test in tests {
            match self.jobs.iter().filter(|job| test(job)).collect::<Vec<_>>().as_slice() {
                [] => {}
                [job] => return Ok(job),
                all @ [first, ..] => {
                    let problem = format!("{} jobs match; give a job_id, such as {}", all.len(), first.job_id);
                    return Err(Error::input(wanted, problem));
                }
            }
        }
        Err(Error::input(wanted, "this run has no such job; give a job_id, source_id or name from its jobs.csv"))
    }
}

impl Recorder for Run {
    fn job(&mut self, job: JobHistory) {
        self.jobs.push(Job::new(job, self.header.cluster_timestamp));
    }

    fn attempt(&mut self, _: &AttemptRecord, _: &Topology) {}

    fn sample(&mut self, sample: &QueueSample) {
        self.timeline.push(sample.clone());
    }
}
