//! A MapReduce job as `yarnsim capture` fetched it from a history server. The fields that the server's `JobInfo`,
//! `AMAttemptInfo`, `TaskInfo` and `TaskAttemptInfo` have keep their names, so its answers are read into these too.

use std::collections::BTreeMap;
use std::io::{BufReader, Read};
use std::path::Path;

use serde::{Deserialize, Serialize};
use yarnsim_mapreduce::{Counter, CounterSet};
use yarnsim_model::FinalStatus;

use crate::error::without_place;
use crate::history::{MAX_LOST_HOSTS, task_of};
use crate::recorded::{RecordedAttempt, RecordedJob, RecordedTask, recorded_time, set_counter};
use crate::{Error, Result, limits};

/// Hadoop's own counters, by name.
pub type Counters = BTreeMap<String, u64>;

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct File {
    pub fetched_job: Job,
}

/// A time of 0 or less is unknown.
#[derive(Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Job {
    pub id: String,
    pub name: String,
    pub user: String,
    pub queue: String,
    pub state: String,
    pub submit_time: i64,
    pub start_time: i64,
    pub finish_time: i64,
    pub maps_total: u32,
    pub reduces_total: u32,
    pub uberized: bool,
    pub masters: Vec<Master>,
    pub counters: Counters,
    pub tasks: Vec<Task>,
}

#[derive(Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Master {
    pub start_time: i64,
    pub node_http_address: String,
}

#[derive(Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Task {
    pub id: String,
    pub state: String,
    pub attempts: Vec<Attempt>,
}

#[derive(Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Attempt {
    pub id: String,
    pub state: String,
    pub start_time: i64,
    pub shuffle_finish_time: i64,
    pub finish_time: i64,
    pub node_http_address: String,
    pub rack: String,
    pub node_was_lost: bool,
    pub counters: Counters,
}

/// Keeps Hadoop's own among counters that are given with their group, name and value.
pub fn counters<'a>(all: impl Iterator<Item = (&'a str, &'a str, i64)>) -> Counters {
    let mut kept = CounterSet::default();
    all.for_each(|(group, name, value)| set_counter(&mut kept, group, name, value));
    kept.iter().map(|(counter, value)| (counter.name().to_owned(), value)).collect()
}

/// Whether an attempt's diagnostics have the words of `JobImpl` or of the ResourceManager for that.
pub fn says_node_was_lost(diagnostics: &str) -> bool {
    ["unusable node", "*lost* node"].iter().any(|words| diagnostics.contains(words))
}

/// The job, without its configuration. `path` is only for messages.
pub(crate) fn read(text: impl Read, path: &Path) -> Result<RecordedJob> {
    let file: File = serde_json::from_reader(BufReader::new(text)).map_err(|error| {
        Error::at_line(path, error.line(), format!("{}; remove the file, and capture again", without_place(&error)))
    })?;
    recorded(file.fetched_job).map_err(|problem| Error::in_file(path, problem))
}

fn recorded(fetched: Job) -> Result<RecordedJob, String> {
    limits::at_most(fetched.maps_total.max(fetched.reduces_total), limits::TASKS, "tasks")?;
    let time = |unix_ms: i64| recorded_time(unix_ms).filter(|time| time.0 <= limits::TIME);
    let master = fetched.masters.iter().min_by_key(|master| master.start_time);
    let (master_host, master_port) = master.map_or((None, 0), |master| host_and_port(&master.node_http_address));
    let mut job = RecordedJob {
        submit: time(fetched.submit_time).ok_or("the job has no submitTime")?,
        master_start: master.and_then(|master| time(master.start_time)),
        master_host,
        master_port,
        masters: fetched.masters.len() as u32,
        launch: time(fetched.start_time),
        finish: time(fetched.finish_time),
        outcome: Some(outcome(&fetched.state).ok_or("the job's state is not one in which a job ends")?),
        uber: fetched.uberized,
        maps: vec![RecordedTask::default(); fetched.maps_total as usize],
        reduces: vec![RecordedTask::default(); fetched.reduces_total as usize],
        counters: counter_set(&fetched.counters),
        queue: Some(fetched.queue).filter(|queue| !queue.is_empty()),
        id: fetched.id,
        name: fetched.name,
        user: fetched.user,
        ..RecordedJob::default()
    };
    for task in fetched.tasks {
        let (kind, number) = task_of(&task.id)?;
        let mut attempts = Vec::new();
        for attempt in task.attempts {
            let ((host, port), finish) = (host_and_port(&attempt.node_http_address), time(attempt.finish_time));
            let is_new = |host: &String| job.lost_hosts.iter().all(|(lost, _)| lost != host);
            if attempt.node_was_lost && job.lost_hosts.len() < MAX_LOST_HOSTS {
                job.lost_hosts.extend(host.clone().filter(is_new).zip(finish));
            }
            attempts.push(RecordedAttempt {
                outcome: outcome(&attempt.state),
                start: time(attempt.start_time),
                shuffle_finish: time(attempt.shuffle_finish_time),
                finish,
                host,
                port,
                rack: known(&attempt.rack),
                counters: counter_set(&attempt.counters),
            });
        }
        match job.tasks_mut(kind).get_mut(number) {
            Some(recorded) => (recorded.failed, recorded.attempts) = (task.state == "FAILED", attempts),
            None => job.stray_attempts.extend(attempts.iter().filter_map(|attempt| attempt.outcome)),
        }
    }
    Ok(job)
}

fn outcome(state: &str) -> Option<FinalStatus> {
    match state {
        "SUCCEEDED" => Some(FinalStatus::Succeeded),
        "FAILED" | "ERROR" => Some(FinalStatus::Failed),
        "KILLED" => Some(FinalStatus::Killed),
        _ => None,
    }
}

fn host_and_port(address: &str) -> (Option<String>, i32) {
    let (host, port) = address.rsplit_once(':').unwrap_or((address, ""));
    (known(host), port.parse().unwrap_or(0))
}

/// An attempt that was killed before it had a container is on the host `UNKNOWN`.
fn known(name: &str) -> Option<String> {
    Some(name.to_owned()).filter(|name| !name.is_empty() && name != "UNKNOWN")
}

fn counter_set(counters: &Counters) -> CounterSet {
    let known = counters.iter().filter(|&(_, &value)| i64::try_from(value).is_ok());
    known.filter_map(|(name, &value)| Some((Counter::from_name(name)?, value))).collect()
}
