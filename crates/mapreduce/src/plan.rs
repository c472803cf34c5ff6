//! What is known of a job before it runs.

use std::sync::Arc;

use yarnsim_model::{AppId, Cause, JobRecord, MapReduceWork, Reason};

use crate::splits::Splits;
use crate::{JobConf, UberDecision, keys};

/// A job's splits, its numbers of tasks and its uber decision.
#[derive(Clone, Debug)]
pub struct JobPlan {
    pub conf: Arc<JobConf>,
    pub maps: u32,
    pub reduces: u32,
    pub uber: UberDecision,
    pub(crate) splits: Splits,
}

/// A job would have more than [`JobPlan::MOST_TASKS`] tasks.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
#[error(
    "it would have {maps} maps and {reduces} reduces, and the limit is {} tasks; give it fewer, or raise {}",
    JobPlan::MOST_TASKS,
    keys::MIN_SPLIT.name
)]
pub struct TooManyTasks {
    pub maps: u64,
    pub reduces: u64,
}

impl JobPlan {
    /// The limit on a job's maps and reduces together. It is yarnsim's own, not Hadoop's.
    pub const MOST_TASKS: u64 = 5_000_000;

    /// Splits the input, counts the tasks and makes the uber decision.
    pub fn new(conf: Arc<JobConf>, work: &MapReduceWork) -> Result<JobPlan, TooManyTasks> {
        let splits = conf.splits.splits(work);
        let recorded = work.replay.as_ref().map(|replay| replay.reduces.len() as u64);
        let reduces = recorded.unwrap_or(work.reduces.unwrap_or(conf.reduces).into());
        if splits.count.saturating_add(reduces) > Self::MOST_TASKS {
            return Err(TooManyTasks { maps: splits.count, reduces });
        }
        let (maps, reduces) = (splits.count as u32, reduces as u32);
        Ok(JobPlan { uber: conf.decide_uber(maps, reduces, work.input_bytes), conf, maps, reduces, splits })
    }

    /// Why Hadoop's client would refuse to submit the job, if it would.
    pub fn refusal(&self) -> Option<String> {
        let (maps, limit) = (self.maps, self.conf.max_maps);
        let problem = || format!("The number of map tasks {maps} exceeded limit {limit} ({})", keys::MAX_MAPS.name);
        (0..i64::from(maps)).contains(&limit).then(problem)
    }

    /// Why the job's reduces would never be asked for, if slowstart waits for more maps than there are.
    pub fn endless_slowstart(&self) -> Option<Reason> {
        let (ramp, maps) = (&self.conf.ramp, self.maps);
        let threshold = ramp.slowstart_threshold(maps);
        (threshold > maps && self.reduces > 0 && !self.uber.is_uber()).then(|| {
            let detail = format!("slowstart, which should be from 0 to 1, waits for {threshold} of {maps} maps");
            Reason::new(Cause::Slowstart, detail).governed_by(keys::SLOWSTART.name, ramp.slowstart)
        })
    }

    /// The record of a job whose master has done nothing.
    pub fn record(&self, app: AppId) -> JobRecord {
        JobRecord {
            app,
            uber: self.uber.is_uber(),
            not_uber: self.uber.reasons().map(str::to_owned).collect(),
            findings: self.conf.uber.findings(&self.uber),
            maps: self.maps,
            reduces: self.reduces,
            ..JobRecord::default()
        }
    }
}
