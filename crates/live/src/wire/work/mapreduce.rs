//! A MapReduce job, and the fields of a job's report that only it fills.

use tonic::Status;
use yarnsim_mapreduce::{Counter, MapReduceWork, RecordedFailure, RecordedTasks, RecordedWork, TaskKind};
use yarnsim_model::{JobRecord, Progress};

use super::{read_time, write_time};
use crate::api::{self, recorded_task};
use crate::wire::{invalid, quoted};

pub fn write(work: &MapReduceWork) -> api::MapReduceWork {
    let replay = |tasks: &RecordedTasks| api::RecordedTasks {
        hosts: tasks.hosts.clone(),
        maps: tasks.maps.iter().map(write_task).collect(),
        reduces: tasks.reduces.iter().map(write_task).collect(),
        uber: tasks.uber,
        map_rates: Some(tasks.map_rates.into()),
        reduce_rates: Some(tasks.reduce_rates.into()),
    };
    api::MapReduceWork {
        maps: work.maps,
        reduces: work.reduces,
        input_bytes: work.input_bytes,
        shuffle_bytes: work.shuffle_bytes,
        output_bytes: work.output_bytes,
        map_time: write_time(work.map_time),
        reduce_time: write_time(work.reduce_time),
        replay: work.replay.as_ref().map(replay),
    }
}

pub fn read(sent: api::MapReduceWork) -> Result<MapReduceWork, Status> {
    let tasks = |sent: Vec<api::RecordedTask>| sent.into_iter().map(read_task).collect::<Result<_, Status>>();
    let replay = |sent: api::RecordedTasks| {
        let (maps, reduces) = (tasks(sent.maps)?, tasks(sent.reduces)?);
        let [map_rates, reduce_rates] = [sent.map_rates, sent.reduce_rates].map(|sent| sent.unwrap_or_default().into());
        Ok::<_, Status>(RecordedTasks { hosts: sent.hosts, maps, reduces, uber: sent.uber, map_rates, reduce_rates })
    };
    Ok(MapReduceWork {
        maps: sent.maps,
        reduces: sent.reduces,
        input_bytes: sent.input_bytes,
        shuffle_bytes: sent.shuffle_bytes,
        output_bytes: sent.output_bytes,
        map_time: read_time("map_time", &sent.map_time)?,
        reduce_time: read_time("reduce_time", &sent.reduce_time)?,
        replay: sent.replay.map(replay).transpose()?,
    })
}

/// A report that has only what `planned` says of the job's tasks.
pub fn describe_tasks(planned: JobRecord) -> api::JobReport {
    api::JobReport {
        maps: planned.tasks_of(TaskKind::Map.stage()),
        reduces: planned.tasks_of(TaskKind::Reduce.stage()),
        uber: planned.in_master,
        not_uber: planned.not_in_master,
        ..Default::default()
    }
}

pub fn write_progress(progress: &Progress) -> api::Progress {
    let of = |kind: TaskKind| progress.stages.iter().find(|(stage, _)| *stage == kind.stage()).map_or(0.0, |it| it.1);
    api::Progress { overall: progress.overall, map: of(TaskKind::Map), reduce: of(TaskKind::Reduce) }
}

fn write_task(task: &RecordedWork) -> api::RecordedTask {
    let failure = |it: &RecordedFailure| recorded_task::Failure { time_ms: it.time, after_maps: it.after_maps };
    api::RecordedTask {
        failures: task.failures.iter().map(failure).collect(),
        doomed: task.doomed,
        time_ms: task.time,
        straggler_time_ms: task.straggler_time,
        copy_ms: task.copy,
        copy_limit_ms: task.copy_limit,
        tail_ms: task.tail,
        split_hosts: task.split_hosts.clone(),
        counters: task.counters.iter().map(|(counter, value)| (counter.name().to_owned(), value)).collect(),
    }
}

fn read_task(sent: api::RecordedTask) -> Result<RecordedWork, Status> {
    let failure = |it: &recorded_task::Failure| RecordedFailure { time: it.time_ms, after_maps: it.after_maps };
    let counter = |(name, value): (String, u64)| match Counter::from_name(&name) {
        Some(counter) => Ok((counter, value)),
        None => Err(invalid(format!("{} is not one of Hadoop's counters", quoted(&name)))),
    };
    Ok(RecordedWork {
        failures: sent.failures.iter().map(failure).collect(),
        doomed: sent.doomed,
        time: sent.time_ms,
        straggler_time: sent.straggler_time_ms,
        copy: sent.copy_ms,
        copy_limit: sent.copy_limit_ms,
        tail: sent.tail_ms,
        split_hosts: sent.split_hosts,
        counters: sent.counters.into_iter().map(counter).collect::<Result<_, _>>()?,
    })
}
