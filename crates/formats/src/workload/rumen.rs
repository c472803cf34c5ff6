//! Rumen traces: job histories as JSON, in the shape of Rumen's `LoggedJob`, `LoggedTask` and `LoggedTaskAttempt`.

use std::collections::HashMap;
use std::convert::Infallible;
use std::io::BufRead;
use std::path::Path;
use std::sync::Arc;

use yarnsim_mapreduce::{Counter, TaskKind};
use yarnsim_model::{Conf, FinalStatus};

use super::hosts::normal_name;
use super::{Context, Format, Trace, Traced};
use crate::hadoop::SavedJobConf;
use crate::json::{self, Object, missing};
use crate::limits::Declared;
use crate::recorded::{RecordedAttempt, RecordedJob, RecordedTask, recorded_time};
use crate::{Result, limits};

const OUTCOMES: [(&str, FinalStatus); 4] = [
    ("SUCCESS", FinalStatus::Succeeded),
    ("SUCCEEDED", FinalStatus::Succeeded),
    ("FAILED", FinalStatus::Failed),
    ("KILLED", FinalStatus::Killed),
];

const COUNTERS: [(&str, Counter); 14] = [
    ("hdfsBytesRead", Counter::HdfsBytesRead),
    ("hdfsBytesWritten", Counter::HdfsBytesWritten),
    ("fileBytesRead", Counter::FileBytesRead),
    ("fileBytesWritten", Counter::FileBytesWritten),
    ("mapInputBytes", Counter::BytesRead),
    ("mapInputRecords", Counter::MapInputRecords),
    ("mapOutputBytes", Counter::MapOutputBytes),
    ("mapOutputRecords", Counter::MapOutputRecords),
    ("combineInputRecords", Counter::CombineInputRecords),
    ("reduceInputGroups", Counter::ReduceInputGroups),
    ("reduceInputRecords", Counter::ReduceInputRecords),
    ("reduceShuffleBytes", Counter::ReduceShuffleBytes),
    ("reduceOutputRecords", Counter::ReduceOutputRecords),
    ("spilledRecords", Counter::SpilledRecords),
];

const USAGE_COUNTERS: [(&str, Counter); 4] = [
    ("cumulativeCpuUsage", Counter::CpuMilliseconds),
    ("physicalMemoryUsage", Counter::PhysicalMemoryBytes),
    ("virtualMemoryUsage", Counter::VirtualMemoryBytes),
    ("heapUsage", Counter::CommittedHeapBytes),
];

pub(super) fn read(text: impl BufRead, path: &Path, context: &Context) -> Result<Trace> {
    let (mut trace, mut job) = (Trace::default(), RecordedJob::default());
    let mut declared = Declared::default();
    json::for_each(text, path, &["mapTasks", "reduceTasks"], |list, object| {
        if let Some(list) = list {
            let tasks = job.tasks_mut(if list == "mapTasks" { TaskKind::Map } else { TaskKind::Reduce });
            tasks.push(task(object)?);
            return limits::at_most(tasks.len(), limits::TASKS as usize, "tasks");
        }
        let mut job = std::mem::take(&mut job);
        describe(&mut job, object, &mut declared)?;
        job.inherited = Arc::new(settings(object, &format!("{} in {}", job.id, path.display()), context)?);
        trace.add_recorded(&job, Format::Rumen, None)
    })?;
    split_settings(&mut trace.jobs);
    Ok(trace)
}

fn describe(job: &mut RecordedJob, object: Object, declared: &mut Declared) -> Result<(), String> {
    job.id = object.text("jobID").ok_or_else(|| missing("jobID"))?;
    job.name = object.text("jobName").unwrap_or_else(|| job.id.clone());
    job.user = object.text("user").unwrap_or_default();
    job.queue = object.text("queue");
    job.submit = object.instant("submitTime")?;
    job.launch = object.integer("launchTime")?.and_then(recorded_time);
    job.finish = object.integer("finishTime")?.and_then(recorded_time);
    job.outcome = outcome(object, "outcome");
    for (kind, key) in [(TaskKind::Map, "totalMaps"), (TaskKind::Reduce, "totalReduces")] {
        let tasks = job.tasks_mut(kind);
        let total = usize::try_from(object.integer(key)?.unwrap_or(0)).unwrap_or(0).max(tasks.len());
        limits::at_most(total, limits::TASKS as usize, "tasks")?;
        declared.add((total - tasks.len()) as u64)?;
        tasks.resize_with(total, RecordedTask::default);
    }
    Ok(())
}

/// Rumen also writes states such as `RUNNING`, which are no outcome.
fn outcome(object: Object, key: &str) -> Option<FinalStatus> {
    object.word(key, &OUTCOMES).unwrap_or(None)
}

fn task(object: Object) -> Result<RecordedTask, String> {
    let locations = object.objects("preferredLocations")?.into_iter().map(layers);
    Ok(RecordedTask {
        split_hosts: locations
            .filter_map(|layers| layers.map(|layers| layers.last().map(|host| normal_name(host))).transpose())
            .collect::<Result<_, _>>()?,
        failed: outcome(object, "taskStatus") == Some(FinalStatus::Failed),
        attempts: object.objects("attempts")?.into_iter().map(attempt).collect::<Result<_, _>>()?,
    })
}

/// A rack and a host.
fn layers(location: Object) -> Result<Vec<String>, String> {
    Ok(location.items("layers")?.iter().filter_map(json::scalar).collect())
}

fn attempt(object: Object) -> Result<RecordedAttempt, String> {
    let time = |key| object.integer(key).map(|time| time.and_then(recorded_time));
    let mut place = object.object("location").map(layers).transpose()?.unwrap_or_default();
    if place.is_empty() {
        let name = object.text("hostName").unwrap_or_default();
        place = match name.strip_prefix('/') {
            Some(path) => path.split('/').map(str::to_owned).collect(),
            None => vec![name],
        };
    }
    let mut attempt = RecordedAttempt {
        outcome: outcome(object, "result"),
        start: time("startTime")?,
        shuffle_finish: time("shuffleFinished")?,
        finish: time("finishTime")?,
        host: place.pop().map(|host| normal_name(&host)).filter(|host| !host.is_empty()),
        rack: (!place.is_empty()).then(|| place.join("/")),
        ..RecordedAttempt::default()
    };
    let usage = object.object("resourceUsageMetrics").map(|usage| USAGE_COUNTERS.map(|counter| (usage, counter)));
    for (object, (key, counter)) in
        COUNTERS.map(|counter| (object, counter)).into_iter().chain(usage.into_iter().flatten())
    {
        if let Some(value) = object.integer(key)?.and_then(|value| u64::try_from(value).ok()) {
            attempt.counters.set(counter, value);
        }
    }
    Ok(attempt)
}

/// Rumen's own fields fill in only what the job's properties leave out: `jobMapMB` is often a heap size.
fn settings(object: Object, origin: &str, context: &Context) -> Result<Conf, String> {
    let properties = object.object("jobProperties");
    let Ok(SavedJobConf { inherited: properties, .. }) = SavedJobConf::select(context.modelled, |wanted| {
        let mut conf = SavedJobConf::default();
        for (name, value) in properties.iter().flat_map(|properties| properties.0).filter(|(name, _)| wanted(name)) {
            json::scalar(value)
                .filter(|value| !value.is_empty())
                .into_iter()
                .for_each(|value| conf.inherited.set(name, value, origin));
        }
        Ok::<_, Infallible>(conf)
    });
    let mut conf = Conf::default();
    let megabytes = |key| object.integer(key).map(|megabytes| megabytes.filter(|&megabytes| megabytes > 0));
    let implied = [
        ("mapreduce.map.memory.mb", megabytes("jobMapMB")?.map(|megabytes| megabytes.to_string())),
        ("mapreduce.reduce.memory.mb", megabytes("jobReduceMB")?.map(|megabytes| megabytes.to_string())),
        ("mapred.child.java.opts", megabytes("heapMegabytes")?.map(|megabytes| format!("-Xmx{megabytes}m"))),
        (
            "mapreduce.job.priority",
            object.text("priority").map(|name| name.to_uppercase()).filter(|name| name != "NORMAL"),
        ),
    ];
    for (key, value) in implied {
        value.into_iter().for_each(|value| conf.set(key, value, origin));
    }
    conf.extend(&properties);
    Ok(conf)
}

/// Rumen does not record where a setting came from. The value that most jobs have is taken for the cluster's, and
/// any other for the job's own.
fn split_settings(jobs: &mut [Traced]) {
    let mut counts = HashMap::<(&str, &str), usize>::new();
    for (name, entry) in jobs.iter().flat_map(|job| job.spec.inherited.iter()) {
        *counts.entry((name, &entry.value)).or_default() += 1;
    }
    let own = |job: &Traced| {
        let mut own = Conf::default();
        for (name, entry) in
            job.spec.inherited.iter().filter(|(name, entry)| counts[&(*name, entry.value.as_str())] * 2 <= jobs.len())
        {
            own.set(name, &entry.value, &entry.origin);
        }
        own
    };
    let owns: Vec<Conf> = jobs.iter().map(own).collect();
    for (job, own) in jobs.iter_mut().zip(owns).filter(|(_, own)| !own.is_empty()) {
        Arc::make_mut(&mut job.spec.hadoop).extend(&own);
    }
}
