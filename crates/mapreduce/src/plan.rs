//! What is known of a job before it runs.

use std::sync::Arc;

use yarnsim_model::{
    AppRecord, Application, ApplicationMaster, DemandEstimate, JobRecord, JobSpec, KeyedRng, MasterSetup, Reason,
    Resource, Stage, Submission,
};

use crate::causes::SLOWSTART;
use crate::master::MapReduceMaster;
use crate::splits::Splits;
use crate::{ClientConf, JobConf, MapReduceWork, TaskKind, UberDecision, keys};

/// A job's splits, its numbers of tasks and its uber decision.
#[derive(Clone, Debug)]
pub struct JobPlan {
    client: Arc<ClientConf>,
    pub conf: Arc<JobConf>,
    pub work: Arc<MapReduceWork>,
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
    pub fn new(client: Arc<ClientConf>, conf: Arc<JobConf>, work: Arc<MapReduceWork>) -> Result<JobPlan, TooManyTasks> {
        let splits = conf.splits.splits(&work);
        let recorded = work.replay.as_ref().map(|replay| replay.reduces.len() as u64);
        let reduces = recorded.unwrap_or(work.reduces.unwrap_or(conf.reduces).into());
        if splits.count.saturating_add(reduces) > Self::MOST_TASKS {
            return Err(TooManyTasks { maps: splits.count, reduces });
        }
        let (maps, reduces) = (splits.count as u32, reduces as u32);
        let uber = conf.decide_uber(maps, reduces, work.input_bytes);
        Ok(JobPlan { client, conf, work, uber, maps, reduces, splits })
    }

    /// Why Hadoop's client would refuse to submit the job, if it would.
    fn refusal(&self) -> Option<String> {
        let (maps, limit) = (self.maps, self.conf.max_maps);
        let problem = || format!("The number of map tasks {maps} exceeded limit {limit} ({})", keys::MAX_MAPS.name);
        (0..i64::from(maps)).contains(&limit).then(problem)
    }
}

impl Application for JobPlan {
    fn submission(&self, job: &JobSpec) -> Submission {
        Submission {
            master: Some(self.conf.master.ask.clone()),
            max_attempts: Some(self.conf.master.max_attempts),
            objection: self.refusal(),
            ..self.client.submission(job)
        }
    }

    fn master(&self, setup: MasterSetup) -> Box<dyn ApplicationMaster> {
        Box::new(MapReduceMaster::new(self.clone(), setup))
    }

    fn planned_record(&self) -> JobRecord {
        let stage = |kind: TaskKind, tasks| Stage { id: kind.stage(), tasks };
        JobRecord {
            stages: vec![stage(TaskKind::Map, self.maps), stage(TaskKind::Reduce, self.reduces)],
            in_master: self.uber.is_uber(),
            not_in_master: self.uber.reasons().map(str::to_owned).collect(),
            findings: self.conf.uber.findings(&self.uber),
            ..JobRecord::default()
        }
    }

    fn task_count(&self) -> u64 {
        u64::from(self.maps) + u64::from(self.reduces)
    }

    fn estimate(&self, _: &JobSpec, rng: KeyedRng, granted: &dyn Fn(Resource) -> Resource) -> DemandEstimate {
        self.estimate_tasks(rng, granted)
    }

    fn task_times(&self, rng: KeyedRng) -> Vec<(i32, yarnsim_model::Millis)> {
        self.mean_task_times(rng)
    }

    fn explain(&self, app: &mut AppRecord, job: &mut JobRecord) {
        self.explain_waits(app, job);
    }

    fn losses(&self, job: &JobRecord) -> Vec<Reason> {
        [self.reduce_preemption(&job.usage), self.dead_node_calls(job)].into_iter().flatten().collect()
    }

    /// Slowstart can wait for more maps than there are.
    fn why_endless(&self) -> Option<String> {
        let (ramp, maps) = (&self.conf.ramp, self.maps);
        let threshold = ramp.slowstart_threshold(maps);
        (threshold > maps && self.reduces > 0 && !self.uber.is_uber()).then(|| {
            let detail = format!("slowstart, which should be from 0 to 1, waits for {threshold} of {maps} maps");
            let reason = Reason::new(SLOWSTART, detail).governed_by(keys::SLOWSTART.name, ramp.slowstart);
            format!("It never asks for its reduces: {reason}.")
        })
    }
}
