//! An application's event logs as a job that can be simulated.

use std::sync::Arc;

use yarnsim_dag::counters::*;
use yarnsim_model::{Conf, FinalStatus, JobSpec, RecordedResult, Settings, Time};
use yarnsim_spark::{SparkConf, SparkWork, keys};

use super::slot_times::SlotTimes;
use super::start_up::StartUp;
use super::{SparkLog, settings, work};
use crate::logs::{HeldContainers, LoggedApplication, cluster_sizes, covered};
use crate::{Error, Result};

/// Replays the last attempt that ended, or else the last. `attempts` must not be empty.
pub(crate) fn application(attempts: &[SparkLog]) -> Result<LoggedApplication> {
    let chosen = attempts.iter().rposition(|log| log.ended.is_some()).unwrap_or(attempts.len() - 1);
    let mut application = replay(&attempts[chosen])?;
    // What the others used was still used.
    for other in
        attempts.iter().enumerate().filter(|&(place, _)| place != chosen).filter_map(|(_, log)| replay(log).ok())
    {
        application.add_other_attempt(other);
    }
    application.remarks.push(("other attempts of Spark applications, not replayed", attempts.len() as u64 - 1));
    Ok(application)
}

fn replay(log: &SparkLog) -> Result<LoggedApplication> {
    let first_event =
        log.jobs.values().map(|job| job.submitted).chain(log.executors.iter().filter_map(|it| it.added)).min();
    let started =
        log.started.or(first_event).ok_or_else(|| Error::in_file(&log.path, "has no application, job or executor"))?;
    let end = log.ended.unwrap_or(log.last_seen).max(started);
    let own = settings::own(log)?;
    let conf = SparkConf::read(&Settings::new([&own]))?;
    let start_up = StartUp::of(log, &conf, started);
    let times = SlotTimes::of(log, conf.executor_size.vcores() as u32 / conf.slots);
    let (mut dag, mut used, run) = work::of(log, &conf, &times, start_up.user_code, end);

    let lifetimes = || log.executors.iter().filter_map(|executor| Some((executor, log.lifetime(executor)?)));
    let executor_ms: u64 = lifetimes().map(|(_, life)| life.end - life.start).fold(0, u64::saturating_add);
    let peaks = lifetimes()
        .map(|(it, life)| (it.peak_resident_bytes.max(it.peak_heap_bytes) >> 20).saturating_mul(life.end - life.start));
    let executors_mb_ms = peaks.fold(0, u64::saturating_add);
    // An executor's memory includes that of its tasks.
    if executors_mb_ms > 0 {
        dag.executor_used_mb = executors_mb_ms / executor_ms;
        dag.stages.iter_mut().for_each(|stage| stage.usage.memory_mb_ms = 0);
        used.memory_mb_ms = executors_mb_ms;
    }
    // A shell goes on after a job that fails, and YARN never hears of it.
    let last_job_failed = conf.is_cluster_mode && log.jobs.values().next_back().is_some_and(|job| job.failed);
    dag.fails = log.exit_code.map_or(last_job_failed, |code| code != 0);

    let submit = if conf.is_cluster_mode { started.saturating_sub(start_up.am_launch) } else { started };
    let counters = [
        (LAUNCHED_ATTEMPTS, log.tasks().count() as u64),
        (ATTEMPT_MILLIS, log.tasks().map(|task| task.duration).fold(0, u64::saturating_add)),
        (LAUNCHED_EXECUTORS, lifetimes().count() as u64),
        (EXECUTOR_MILLIS, executor_ms),
        (IN_JOBS_MILLIS, covered(log.jobs.values().filter_map(|job| Some(job.submitted..job.completed?)))),
        (LOGGED_MILLIS, end - started),
        (PEAK_EXECUTORS, settings::peak_executors(log)),
    ];
    let mut actual = RecordedResult {
        outcome: log
            .started
            .and(log.ended)
            .map(|_| if dag.fails { FinalStatus::Failed } else { FinalStatus::Succeeded }),
        master_start: Some(start_up.master_up - submit),
        finish: Some(end - submit),
        counters: counters.into_iter().collect(),
        output_bytes: used.output_bytes,
        ..RecordedResult::default()
    };
    used.charge(&mut actual.usage, 1);

    let mut inherited: Conf = cluster_sizes(&log.hadoop_properties, &log.path);
    let launches =
        [(keys::AM_LAUNCH_MS, Some(start_up.am_launch)), (keys::EXECUTOR_LAUNCH_MS, Some(start_up.executor_launch))];
    for (key, time) in launches.into_iter().chain([(keys::WARM_UP_MS, times.warm_up)]) {
        time.into_iter()
            .for_each(|time| inherited.set(key.name, time.min(86_400_000).to_string(), log.path.display().to_string()));
    }
    let ran = || log.stages.values().filter(|stage| !stage.attempts.is_empty());
    let remarks = vec![
        ("Spark applications whose logs have no end, replayed as far as they had come", log.ended.is_none().into()),
        ("compacted Spark logs, whose dropped jobs count as driver time", log.compacted.into()),
        (
            "stages with a resource profile of their own, run on the usual executors",
            ran().filter(|stage| stage.profile != 0).count() as u64,
        ),
    ];
    let executors = lifetimes().map(|(executor, life)| (executor.host.as_str(), life));
    let name = if log.name.is_empty() { "spark" } else { &log.name };
    Ok(LoggedApplication {
        held: HeldContainers::of_log((submit..end, conf.master_size), conf.executor_size, executors),
        run,
        came_in_bulk: start_up.came_in_bulk,
        remarks,
        spec: JobSpec {
            source_id: log.id.clone().unwrap_or_default(),
            user: if log.user.is_empty() { JobSpec::DEFAULT_USER.to_owned() } else { log.user.clone() },
            queue: log.properties.get(keys::QUEUE.name).cloned(),
            submit: Time(submit),
            inherited: Arc::new(inherited),
            hadoop: Arc::new(own),
            actual: Some(Box::new(actual)),
            ..JobSpec::new(name, SparkWork::new(dag))
        },
    })
}
