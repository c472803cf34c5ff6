//! Sums up what a recorded job really did, over all its attempts.

use std::collections::HashMap;

use yarnsim_mapreduce::{Counter, CounterSet, TaskKind};
use yarnsim_model::{Counters, FinalStatus, Millis, RecordedResult, TaskUsage, Time};

use super::tasks::MapEnds;
use super::{RecordedAttempt, RecordedJob, RecordedTask};

pub fn of(job: &RecordedJob) -> RecordedResult {
    let age = |time: Option<Time>| time.map(|time| time - job.submit);
    let held = |tasks: &[RecordedTask]| time_of(tasks.iter().flat_map(|task| &task.attempts));
    let output_bytes = file_system_total(job, Counter::HdfsBytesWritten);
    RecordedResult {
        keeps_id: false,
        clock_offset_ms: 0,
        other_masters_ms: 0,
        reserved: None,
        tags: Box::default(),
        outcome: job.outcome,
        master_start: age(job.master_start),
        launch: age(job.launch),
        last_task_finish: age(tasks(job).filter_map(|task| task.winner()?.finish).max()),
        finish: job.elapsed(),
        counters: Counters::from(&counters(job)),
        stage_ms: [TaskKind::Map, TaskKind::Reduce].map(|kind| (kind.stage(), held(job.tasks(kind)))).into(),
        output_bytes,
        usage: usage(job, output_bytes),
    }
}

fn counters(job: &RecordedJob) -> CounterSet {
    if job.counters.is_empty() {
        tasks(job).filter_map(RecordedTask::winner).flat_map(|winner| winner.counters.iter()).collect()
    } else {
        job.counters.clone()
    }
}

fn usage(job: &RecordedJob, output_bytes: u64) -> TaskUsage {
    let count = |counter| total(job.attempts().map(|attempt| attempt.count(counter)));
    let used_memory = |attempt: &RecordedAttempt| {
        (attempt.count(Counter::PhysicalMemoryBytes) >> 20).saturating_mul(attempt.duration().unwrap_or(0))
    };
    let read = [Counter::HdfsBytesRead, Counter::FileBytesRead].map(|counter| file_system_total(job, counter));
    // A NodeManager's reads to serve the shuffle are in no counter. An uber reduce reads the files itself.
    let served = if job.uber { 0 } else { count(Counter::ReduceShuffleBytes) };
    let [failed_ms, killed_ms] = [FinalStatus::Failed, FinalStatus::Killed]
        .map(|outcome| time_of(tasks(job).flat_map(|task| task.ended(outcome))));
    let overtaken_ms = time_of(tasks(job).flat_map(RecordedTask::overtaken));
    TaskUsage {
        cpu_ms: count(Counter::CpuMilliseconds),
        used_memory_mb_ms: total(job.attempts().map(used_memory)),
        disk_read_bytes: total(read).saturating_add(served),
        disk_written_bytes: file_system_total(job, Counter::FileBytesWritten).saturating_add(output_bytes),
        remote_input_bytes: remote_input(job),
        remote_shuffle_bytes: remote_shuffle(job),
        awaiting_input_ms: idle_reduce_time(job),
        failed_ms,
        overtaken_ms,
        // Only free text says why else an attempt was killed.
        lost_ms: killed_ms - overtaken_ms,
        ..TaskUsage::default()
    }
}

/// File system counters belong to the JVM, so each uber subtask repeats those of the subtasks before it.
fn file_system_total(job: &RecordedJob, counter: Counter) -> u64 {
    let counts = job.attempts().map(|attempt| attempt.count(counter));
    if job.uber { counts.max().unwrap_or(0) } else { total(counts) }
}

fn remote_input(job: &RecordedJob) -> u64 {
    let counter = if job.uber { Counter::BytesRead } else { Counter::HdfsBytesRead };
    total(job.maps.iter().flat_map(|task| {
        let holds_split = |host: &String| task.split_hosts.iter().any(|split| split.eq_ignore_ascii_case(host));
        let remote = task.attempts.iter().filter(move |attempt| !attempt.host.as_ref().is_some_and(holds_split));
        remote.map(move |attempt| attempt.count(counter))
    }))
}

/// Each reduce is taken to draw on every host in proportion to the map output there.
fn remote_shuffle(job: &RecordedJob) -> u64 {
    let mut output_on = HashMap::<_, u64>::new();
    for map in job.maps.iter().filter_map(RecordedTask::winner) {
        let output =
            map.counters.get(Counter::MapOutputMaterializedBytes).or(map.counters.get(Counter::MapOutputBytes));
        let on_host = output_on.entry(map.host.as_deref()).or_default();
        *on_host = on_host.saturating_add(output.unwrap_or(1));
    }
    let all = total(output_on.values().copied()).max(1);
    total(job.reduces.iter().flat_map(|task| &task.attempts).map(|reduce| {
        let local = reduce.host.as_deref().and_then(|host| output_on.get(&Some(host))).copied().unwrap_or(0);
        (u128::from(reduce.count(Counter::ReduceShuffleBytes)) * u128::from(all - local) / u128::from(all)) as u64
    }))
}

/// An upper bound, as copying may have gone on meanwhile.
fn idle_reduce_time(job: &RecordedJob) -> Millis {
    let map_ends = MapEnds::of(job);
    let spans = job
        .reduces
        .iter()
        .filter_map(|task| task.winner())
        .filter_map(|winner| winner.start.zip(winner.shuffle_finish));
    total(spans.map(|(start, shuffled)| map_ends.wait_end(start, shuffled) - start))
}

fn tasks(job: &RecordedJob) -> impl Iterator<Item = &RecordedTask> {
    job.maps.iter().chain(&job.reduces)
}

fn time_of<'a>(attempts: impl Iterator<Item = &'a RecordedAttempt>) -> Millis {
    total(attempts.filter_map(RecordedAttempt::duration))
}

fn total(amounts: impl IntoIterator<Item = u64>) -> u64 {
    amounts.into_iter().fold(0, u64::saturating_add)
}
