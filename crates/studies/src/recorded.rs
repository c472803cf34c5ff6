//! Recorded jobs as they really ran, in the shape of a run's jobs, with no simulation.

use std::collections::BTreeMap;

use std::path::Path;

use yarnsim_containers::totals::TotalsWork;
use yarnsim_dag::counters::EXECUTOR_MILLIS;
use yarnsim_formats::Plan;
use yarnsim_mapreduce::Counter::{MbMillisMaps, MbMillisReduces, VcoresMillisMaps, VcoresMillisReduces};
use yarnsim_mapreduce::keys::REPLICATION;
use yarnsim_mapreduce::{ClientConf, JobConf, MapReduceWork, TaskKind};
use yarnsim_model::{ContainerUsage, JobSpec, Millis, Outcome, RecordedResult, Resource, Settings, TaskUsage};
use yarnsim_report::Job;
use yarnsim_spark::SparkConf;
use yarnsim_tez::{TezConf, TezWork};
use yarnsim_world::{AskRounding, modelled_keys};

use crate::error::{Error, Result};

/// The jobs that recorded counters, ready for [`yarnsim_report::usage::Totals`].
pub struct RecordedJobs {
    pub jobs: Vec<Job>,
    /// What was left out or filled in.
    pub notices: Vec<String>,
}

impl RecordedJobs {
    /// The jobs of the histories, logs, saved applications or Rumen trace at `path`.
    pub fn read(path: &Path) -> Result<RecordedJobs> {
        RecordedJobs::read_all(&[path])
    }

    /// The jobs of several paths, each once. Their times are Unix times.
    pub fn read_all(paths: &[&Path]) -> Result<RecordedJobs> {
        let mut plan = Plan::default();
        paths.iter().for_each(|path| _ = plan.workload(path));
        let (specs, mut notices) = plan.read_workloads(&modelled_keys())?;
        let mut number = 0;
        let jobs = specs.iter().filter_map(|spec| {
            let actual = spec.actual.as_ref()?;
            number += 1;
            Some(job(spec, actual, number))
        });
        let jobs = jobs.collect::<Result<Vec<_>>>()?;
        if jobs.is_empty() {
            let remedy = "replay it with `yarnsim run --workload`, and total that run";
            let paths = Vec::from_iter(paths.iter().map(|path| path.display().to_string())).join(", ");
            return Err(Error::Input(format!("{paths}: this workload records no counters; {remedy}")));
        }
        if specs.len() > jobs.len() {
            notices.push(format!("jobs without counters, left out: {}", specs.len() - jobs.len()));
        }
        Ok(RecordedJobs { jobs, notices })
    }
}

fn job(spec: &JobSpec, actual: &RecordedResult, number: u32) -> Result<Job> {
    let settings = Settings::new([&*spec.inherited, &*spec.hadoop]);
    let replay = spec.work.downcast_ref::<MapReduceWork>().and_then(|work| work.replay.as_ref());
    let reserved = actual.reserved.map_or_else(|| reserved(spec, actual, &settings), Ok)?;
    let has_tasks = spec.work.downcast_ref::<TotalsWork>().is_none();
    let replica_bytes = actual.output_bytes.saturating_mul(settings.get::<u64>(&REPLICATION)?.saturating_sub(1));
    let disk_written_bytes = actual.usage.disk_written_bytes.saturating_add(replica_bytes);
    let at = |age: Option<Millis>| age.map(|age| (spec.submit + age).0);
    Ok(Job {
        job_id: spec.source_id.clone(),
        number,
        key: None,
        resource_ms: BTreeMap::new(),
        source_id: spec.source_id.clone(),
        name: spec.name.clone(),
        user: spec.user.clone(),
        queue: ClientConf::read(&settings)?.submission(spec).queue,
        state: actual.outcome.map_or(Outcome::Stalled, Outcome::from),
        diagnostics: String::new(),
        uber: replay.is_some_and(|replay| replay.uber),
        not_uber: Vec::new(),
        maps: replay.map_or(0, |replay| replay.maps.len() as u32),
        reduces: replay.map_or(0, |replay| replay.reduces.len() as u32),
        submit_ms: spec.submit.0,
        am_launch_ms: None,
        am_start_ms: at(actual.master_start),
        finish_ms: at(actual.finish),
        am_attempts: actual.master_start.is_some().into(),
        waits: Vec::new(),
        reserved,
        used: has_tasks.then_some(TaskUsage { replica_bytes, disk_written_bytes, ..actual.usage }),
        counters: actual.counters.clone(),
        modelled: false,
        recorded: None,
        expected_failure: None,
        framework: Some(spec.work.framework().name.into()),
        stages: Vec::new(),
        earlier_ms: 0,
        links: None,
        tags: actual.tags.clone(),
    })
}

/// What its containers held, from their sizes and the times that the record has.
fn reserved(spec: &JobSpec, actual: &RecordedResult, settings: &Settings) -> Result<ContainerUsage> {
    let rounding = AskRounding::read(settings)?;
    let reserve = |ask, time| held_for(rounding.container_size(ask), time);
    let master_ms = actual.finish.zip(actual.master_start).map_or(0, |(finish, start)| finish.saturating_sub(start));
    let held = match spec.work.downcast_ref::<MapReduceWork>().and_then(|work| work.replay.as_ref()) {
        Some(replay) => {
            let conf = JobConf::read(settings)?;
            let tasks = [
                (TaskKind::Map, MbMillisMaps, VcoresMillisMaps),
                (TaskKind::Reduce, MbMillisReduces, VcoresMillisReduces),
            ];
            let of_tasks = tasks.into_iter().filter(|_| !replay.uber).map(|(kind, mb_ms, vcore_ms)| {
                let time = actual.stage_ms.iter().find(|(stage, _)| *stage == kind.stage()).map_or(0, |&(_, ms)| ms);
                // Jobs that did not succeed, and old releases, lack these counters.
                let counted = actual.counters.get(mb_ms).zip(actual.counters.get(vcore_ms));
                counted.unwrap_or_else(|| reserve(conf.task_size(kind), time))
            });
            of_tasks.chain([reserve(conf.master_size(), master_ms)]).collect()
        }
        None => {
            let (master, executor) = match spec.work.downcast_ref::<TezWork>() {
                Some(_) => TezConf::read(settings).map(|conf| (conf.master_size, conf.task_size))?,
                None => SparkConf::read(settings).map(|conf| (conf.master_size, conf.executor_size))?,
            };
            let executor_ms = actual.counters.get(EXECUTOR_MILLIS).unwrap_or(0);
            vec![reserve(master, master_ms + actual.other_masters_ms), reserve(executor, executor_ms)]
        }
    };
    let sum = |part: fn(&(u64, u64)) -> u64| held.iter().map(part).fold(0, u64::saturating_add);
    Ok(ContainerUsage { memory_mb_ms: sum(|one| one.0), vcore_ms: sum(|one| one.1), ..ContainerUsage::default() })
}

/// The memory-time and vcore-time of a container.
fn held_for(size: Resource, time: Millis) -> (u64, u64) {
    ((size.memory_mb().max(0) as u64).saturating_mul(time), (size.vcores().max(0) as u64).saturating_mul(time))
}
