//! How a recorded MapReduce job ran: when and where its attempts loaded their nodes, and its master's overheads.

use yarnsim_mapreduce::keys::{REPLICATION, TASK_STARTUP_MS};
use yarnsim_mapreduce::{Counter, RecordedTasks, RecordedWork, TaskKind};
use yarnsim_model::{Millis, Settings, Time};

use super::{RecordedAttempt, RecordedJob, RecordedTask};
use crate::recorded_run::{MasterRun, Part, RecordedRun, StageLoad};
use crate::workload::hosts::{normal_name, short_name};

/// The interval of a master's heartbeats, by default.
const HEARTBEAT: Millis = 1000;
/// No JVM starts a task with less CPU time.
const LEAST_STARTUP_MS: f64 = 500.0;

pub fn of(job: &RecordedJob, replay: &RecordedTasks) -> RecordedRun {
    let mut run = RecordedRun { lost_hosts: job.lost_hosts.clone(), ..RecordedRun::default() };
    run.master = master(job, &mut run);
    // An uber subtask's counters repeat those of the subtasks before it.
    if job.uber {
        return run;
    }
    let last_map_end = job.maps.iter().filter_map(|map| map.winner()?.finish).max().unwrap_or(Time::NEVER);
    let startup_ms = startup_cpu_ms(job);
    for (kind, work) in [(TaskKind::Map, &replay.maps), (TaskKind::Reduce, &replay.reduces)] {
        for ((task, work), index) in job.tasks(kind).iter().zip(work).zip(0..) {
            add_spans(&mut run, (kind, index), task, work, last_map_end, startup_ms);
        }
        run.stages.push(load(job, kind, startup_ms));
    }
    run
}

/// A reduce is taken to copy first and then to wait, as it does in a replay.
fn add_spans(
    run: &mut RecordedRun,
    (kind, index): (TaskKind, u32),
    task: &RecordedTask,
    work: &RecordedWork,
    last_map_end: Time,
    startup_ms: f64,
) {
    let winner = task.winner();
    for attempt in &task.attempts {
        let Some(((start, finish), host)) = attempt.span().zip(attempt.host.as_deref()) else { continue };
        let node = node_name(host, attempt.port);
        let is_winner = winner.is_some_and(|winner| std::ptr::eq(winner, attempt));
        let cpu_ms = if is_winner { attempt.count(Counter::CpuMilliseconds) as f64 + startup_ms } else { 0.0 };
        let cores = (cpu_ms / (work.copy + work.time).max(1) as f64) as f32;
        let mut add = |start: Time, end: Time, part| run.add_span(&node, (start.0, end.0), kind as u32, part, cores);
        match (kind, is_winner) {
            (TaskKind::Map, true) => add(start, finish, Part::Work(index)),
            (TaskKind::Map, false) => add(start, finish, Part::Other),
            (TaskKind::Reduce, true) => {
                add(start, start + work.copy, Part::Copy(index));
                add(Time(finish - Time(work.time)), finish, Part::Work(index));
            }
            (TaskKind::Reduce, false) => add(start.max(last_map_end), finish, Part::Other),
        }
    }
}

/// A test cluster runs several NodeManagers on one host.
fn node_name(host: &str, port: i32) -> String {
    let host = normal_name(host);
    if host == "localhost" { format!("{host}:{port}") } else { short_name(&host).to_owned() }
}

/// Hadoop's counter of CPU time leaves out the start of a task's process, which keeps a core busy. That took no longer
/// than any map had left beside its counted time.
fn startup_cpu_ms(job: &RecordedJob) -> f64 {
    let usual_ms = Settings::new([&*job.inherited, &*job.own]).get(&TASK_STARTUP_MS).unwrap_or(0.0);
    let left_ms = |map: &RecordedAttempt| {
        let (start, finish) = map.span()?;
        Some((finish - start) as f64 - map.count(Counter::CpuMilliseconds) as f64)
    };
    let maps = job.maps.iter().filter_map(RecordedTask::winner);
    maps.filter_map(left_ms).map(|ms| ms.max(LEAST_STARTUP_MS)).fold(usual_ms, f64::min)
}

fn load(job: &RecordedJob, kind: TaskKind, startup_ms: f64) -> Option<StageLoad> {
    let winners = || job.tasks(kind).iter().filter_map(RecordedTask::winner);
    let total = |counter| winners().map(|winner| winner.count(counter) as f64).sum::<f64>();
    let cpu_ms = Some(total(Counter::CpuMilliseconds)).filter(|&ms| ms > 0.0)?;
    let settings = Settings::new([&*job.inherited, &*job.own]);
    let startups_ms = startup_ms * winners().count() as f64;
    let remote_input = |task: &RecordedTask| {
        let is_local =
            |winner: &&RecordedAttempt| winner.host.as_ref().is_some_and(|host| task.split_hosts.contains(host));
        task.winner()
            .filter(|winner| !is_local(winner))
            .map_or(0.0, |winner| winner.count(Counter::HdfsBytesRead) as f64)
    };
    let fetched = total(Counter::ReduceShuffleBytes) + job.tasks(kind).iter().map(remote_input).sum::<f64>();
    let local_bytes = total(Counter::HdfsBytesRead) + total(Counter::FileBytesWritten);
    let replicas = settings.get_within(&REPLICATION, 1..=512).ok()?;
    let load =
        StageLoad::new(cpu_ms + startups_ms, local_bytes, fetched, total(Counter::HdfsBytesWritten), replicas.into());
    Some(StageLoad { estimated_cpu_ms: startups_ms, ..load })
}

fn master(job: &RecordedJob, run: &mut RecordedRun) -> Option<MasterRun> {
    let (start, host) = (job.master_start?, job.master_host.as_deref()?);
    let (first_start, last_finish) = (
        job.attempts().filter_map(|attempt| attempt.start).min(),
        job.attempts().filter_map(|attempt| attempt.finish).max(),
    );
    // Its first container comes whole heartbeats after it begins to ask, which is a little after the job's launch.
    let asking = job.launch.zip(first_start).map(|(launch, first)| {
        let rest = (first - launch) % HEARTBEAT;
        launch + if job.uber || rest > HEARTBEAT * 3 / 4 { 0 } else { rest }
    });
    let is_sole = job.masters <= 1;
    Some(MasterRun {
        host: short_name(&normal_name(host)).to_owned(),
        node: run.nodes.add(&node_name(host, job.master_port)),
        launch_ms: start.0 as i64 - job.submit.0 as i64,
        init_ms: asking.filter(|_| is_sole).map(|asking| asking - start),
        commit_ms: job.finish.zip(last_finish).filter(|_| job.succeeded()).map(|(finish, last)| finish - last),
        restarts: job.masters.saturating_sub(1),
    })
}
