//! An application's histories as a job that can be simulated.

use std::ops::Range;
use std::sync::Arc;

use yarnsim_dag::StageUsage;
use yarnsim_dag::counters::*;
use yarnsim_model::{Conf, FinalStatus, JobSpec, Millis, RecordedResult, Settings, Time};
use yarnsim_tez::{TezConf, TezWork, keys};

use super::work::{Builder, usage_of};
use super::{Status, TezHistory};
use crate::logs::{HeldContainers, LONGEST_LAUNCH, LoggedApplication, Timestamp, cluster_sizes, covered, median, peak};
use crate::{Error, Result};

/// A master's process that began later than this after the submission is taken to have waited for the cluster.
const LONGEST_PROCESS_START: Millis = 3000;

/// Replays the attempt that ran the most tasks. `attempts` must not be empty.
pub(crate) fn application(attempts: &[TezHistory]) -> Result<LoggedApplication> {
    let chosen = (0..attempts.len()).max_by_key(|&place| attempts[place].attempts().count()).unwrap_or(0);
    let mut application = replay(&attempts[chosen])?;
    for other in attempts.iter().enumerate().filter(|&(place, _)| place != chosen).filter_map(|(_, it)| replay(it).ok())
    {
        application.add_other_attempt(other);
    }
    application.remarks.push(("other attempts of Tez applications, not replayed", attempts.len() as u64 - 1));
    Ok(application)
}

fn replay(history: &TezHistory) -> Result<LoggedApplication> {
    let (origin, end) = (history.path.display().to_string(), history.last_seen);
    let own = settings(history);
    let conf = TezConf::read(&Settings::new([&own]))?;
    let master_up =
        history.master_started.or(history.dags.first().map(|dag| dag.submitted)).or(history.master_launched);
    let master_up =
        master_up.ok_or_else(|| Error::in_file(&history.path, "has neither a master's start nor a DAG"))?.min(end);
    let submit = history.submitted.unwrap_or(master_up.saturating_sub(conf.am_launch)).min(master_up);
    let process_start = history.master_launched.map_or(submit, |launched| launched.clamp(submit, master_up));
    let am_launch =
        (process_start - submit).min(LONGEST_PROCESS_START) + (master_up - process_start).min(LONGEST_LAUNCH);

    let busy = busy_times(history);
    let containers = || history.containers.iter().zip(&busy);
    let launch =
        median(containers().filter_map(|(container, busy)| busy.as_ref()?.start.checked_sub(container.launched?)));
    let launch = launch.map_or(conf.container_launch, |launch| launch.min(LONGEST_LAUNCH));
    let warm_at =
        busy.iter().map(|busy| busy.as_ref().map_or(0, |busy| busy.start + TezConf::warm_up(launch))).collect();
    let mut builder = Builder::new(history, warm_at, conf.max_task_failures as usize - 1, master_up);
    history
        .dags
        .iter()
        .try_for_each(|dag| builder.add_dag(dag))
        .map_err(|problem| Error::in_file(&history.path, problem))?;
    let (mut dag, run) = builder.finish(end);
    // A session outlives a DAG that fails.
    let is_session =
        history.dags.len() > 1 || history.properties.get("tez.am.mode.session").is_some_and(|it| it == "true");
    dag.fails = !is_session && history.dags.iter().any(|dag| matches!(dag.status, Status::Failed | Status::Killed));

    let has_ended = history.dags.iter().all(|dag| dag.finished.is_some());
    let lifetimes =
        || history.containers.iter().filter_map(|it| Some(it.launched?..it.stopped.unwrap_or(end).max(it.launched?)));
    let dag_spans = || history.dags.iter().map(|dag| dag.submitted..dag.finished.unwrap_or(end));
    let first_and_last = dag_spans().map(|span| span.start).min().zip(dag_spans().map(|span| span.end).max());
    let attempt_times = history.attempts().filter_map(|attempt| attempt.finished?.checked_sub(attempt.started?));
    let counters = [
        (LAUNCHED_ATTEMPTS, history.attempts().filter(|attempt| attempt.started.is_some()).count() as u64),
        (ATTEMPT_MILLIS, attempt_times.fold(0, u64::saturating_add)),
        (LAUNCHED_EXECUTORS, lifetimes().count() as u64),
        (EXECUTOR_MILLIS, lifetimes().map(|life| life.end - life.start).fold(0, u64::saturating_add)),
        (IN_JOBS_MILLIS, covered(dag_spans())),
        (LOGGED_MILLIS, first_and_last.map_or(0, |(first, last)| last.saturating_sub(first))),
        (PEAK_EXECUTORS, peak(lifetimes().map(|life| (life, 1)))),
    ];
    let mut used = StageUsage::default();
    history.attempts().for_each(|attempt| used.add(&usage_of(attempt)));
    let outcome = if dag.fails { FinalStatus::Failed } else { FinalStatus::Succeeded };
    let mut actual = RecordedResult {
        outcome: (has_ended && !history.dags.is_empty()).then_some(outcome),
        master_start: Some(master_up - submit),
        finish: Some(end - submit),
        counters: counters.into_iter().collect(),
        output_bytes: used.output_bytes,
        ..RecordedResult::default()
    };
    used.charge(&mut actual.usage, 1);

    let mut inherited = cluster_sizes(&history.properties, &history.path);
    inherited.set(keys::AM_LAUNCH_MS.name, am_launch.to_string(), &origin);
    inherited.set(keys::CONTAINER_LAUNCH_MS.name, launch.to_string(), &origin);
    // A container's stop is logged late, when its room may be in use again.
    let in_use = containers().filter_map(|(it, busy)| {
        Some((it.node.as_deref()?, it.launched.unwrap_or(busy.as_ref()?.start)..busy.as_ref()?.end))
    });
    let first_dag = history.dags.first();
    let user = Some(&history.user).filter(|user| !user.is_empty()).or(first_dag.and_then(|dag| dag.user.as_ref()));
    Ok(LoggedApplication {
        held: HeldContainers::of_log((submit..end, conf.master_size), conf.task_size, in_use),
        run,
        came_in_bulk: came_in_bulk(history),
        remarks: vec![(
            "Tez applications with an unfinished DAG, replayed as far as they had come",
            (!has_ended).into(),
        )],
        spec: JobSpec {
            source_id: history.id.clone(),
            user: user.map_or(JobSpec::DEFAULT_USER, String::as_str).to_owned(),
            queue: history.properties.get(keys::QUEUE.name).or(first_dag.and_then(|dag| dag.queue.as_ref())).cloned(),
            submit: Time(submit),
            inherited: Arc::new(inherited),
            hadoop: Arc::new(own),
            actual: Some(Box::new(actual)),
            // Hive names a DAG after the text of its query, which may hold secrets.
            ..JobSpec::new("tez", TezWork::new(dag))
        },
    })
}

/// Hive sizes its containers as maps unless it is told otherwise.
fn settings(history: &TezHistory) -> Conf {
    let (mut own, origin) = (Conf::default(), history.path.display().to_string());
    let is_own = |name: &str| name.starts_with("tez.") || name.starts_with("hive.");
    history.properties.iter().filter(|(name, _)| is_own(name)).for_each(|(name, value)| own.set(name, value, &origin));
    let hive_size = history.properties.get(keys::HIVE_MEMORY.name);
    if let Some(size) = history
        .properties
        .get("mapreduce.map.memory.mb")
        .filter(|_| hive_size.is_some_and(|size| size.starts_with('-')))
    {
        own.set(keys::HIVE_MEMORY.name, size, origin);
    }
    own
}

/// By container: from the start of its first attempt to the end of its last.
fn busy_times(history: &TezHistory) -> Vec<Option<Range<Timestamp>>> {
    let mut busy = vec![None::<Range<Timestamp>>; history.containers.len()];
    for attempt in history.attempts() {
        if let Some((container, start)) = attempt.container.zip(attempt.started) {
            let span = busy[container as usize].get_or_insert(start..start);
            *span = span.start.min(start)..span.end.max(attempt.finished.unwrap_or(history.last_seen));
        }
    }
    busy
}

/// Whether one host got three containers at one heartbeat of the master. Two can come from two of its own heartbeats.
fn came_in_bulk(history: &TezHistory) -> bool {
    const SAME_HEARTBEAT: Millis = 300;
    let host = |node: &str| crate::workload::hosts::normal_name(node);
    let mut launches =
        Vec::from_iter(history.containers.iter().filter_map(|it| Some((host(it.node.as_deref()?), it.launched?))));
    launches.sort_unstable();
    launches.windows(3).any(|three| three[0].0 == three[2].0 && three[2].1 - three[0].1 < SAME_HEARTBEAT)
}
