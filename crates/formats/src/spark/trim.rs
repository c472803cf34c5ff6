//! Takes from an event log all that a replay does not read, such as queries, error texts and most settings.

use std::io::{self, BufRead, BufReader, Read, Write};

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::event::{ExecutorRemoved, Kind};
use super::properties::{HadoopKeys, SparkKeys};
use crate::limits;
use crate::logs::json::{self, AllowList};

/// The fields that `event.rs` and `task_event.rs` read, at any depth, other than those that [`trimmed`] names.
#[rustfmt::skip]
const FIELDS: &[&str] = &[
    "Event", "Spark Version", "App ID", "App Attempt ID", "Timestamp", "ExitCode", "Resource Profile Id", "Amount",
    "Block Manager ID", "Executor ID", "time", "processId", "Executor Info", "Total Cores", "Request Time",
    "Executor Metrics", "JVMHeapMemory", "ProcessTreeJVMRSSMemory", "ProcessTreePythonRSSMemory",
    "ProcessTreeOtherRSSMemory", "Job ID", "Submission Time", "Stage Infos", "Stage IDs", "Properties",
    "spark.sql.execution.id", "Completion Time", "Job Result", "Result", "Stage Info", "Stage ID", "Stage Attempt ID",
    "Number of Tasks", "RDD Info", "Parent IDs", "RDD ID", "Storage Level", "Barrier", "Number of Partitions",
    "Use Memory", "Use Disk", "Task Type", "Task End Reason", "Task Info", "Task Executor Metrics", "Task Metrics",
    "Reason", "Exit Caused By App", "Task ID", "Index", "Attempt", "Partition ID", "Launch Time", "Locality",
    "Speculative", "Getting Result Time", "Finish Time", "Executor Deserialize Time", "Executor Deserialize CPU Time",
    "Executor Run Time", "Executor CPU Time", "Peak Execution Memory", "JVM GC Time", "Result Serialization Time",
    "Disk Bytes Spilled", "Shuffle Read Metrics", "Shuffle Write Metrics", "Input Metrics", "Output Metrics",
    "Fetch Wait Time", "Remote Bytes Read", "Local Bytes Read", "Shuffle Bytes Written", "Bytes Read", "Bytes Written",
];

/// The kinds of name that a trimmed log still has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Name {
    Application,
    User,
    Host,
    Queue,
    /// Of a stage, or of a pool of Spark's own scheduler.
    Part,
}

/// Copies the events that a replay reads, with only the fields that it reads, and with each name as `rename` gives it.
/// Returns the number of lines that were damaged, and so left out.
pub fn trim(log: impl Read, out: &mut impl Write, rename: &mut dyn FnMut(Name, &str) -> String) -> io::Result<u64> {
    let (mut log, mut line, mut damaged) = (BufReader::new(log), Vec::new(), 0);
    loop {
        line.clear();
        match log.by_ref().take(limits::LOG_LINE_BYTES as u64).read_until(b'\n', &mut line)? {
            0 => return Ok(damaged),
            limits::LOG_LINE_BYTES if !line.ends_with(b"\n") => _ = log.skip_until(b'\n')?,
            _ => {}
        }
        if line.trim_ascii().is_empty() || Kind::of(&line).is_ok_and(|kind| kind == Kind::Unused) {
            continue;
        }
        match serde_json::from_str::<Map<String, Value>>(&json::text(&line)) {
            Ok(event) => writeln!(out, "{}", Value::from(trimmed(event, rename)))?,
            Err(_) => damaged += 1,
        }
    }
}

fn trimmed(mut fields: Map<String, Value>, rename: &mut dyn FnMut(Name, &str) -> String) -> Map<String, Value> {
    if fields.contains_key("Removed Reason") {
        let event = ExecutorRemoved::deserialize(&fields);
        fields["Removed Reason"] = event.map(|event| event.plain_reason()).ok().into();
    }
    let mut kept = Map::new();
    for (field, value) in fields {
        let mut renamed = |kind| value.as_str().map(|name| rename(kind, name)).into();
        let value = match field.as_str() {
            "App Name" => renamed(Name::Application),
            "User" => renamed(Name::User),
            "Host" => renamed(Name::Host),
            "Stage Name" | "spark.scheduler.pool" => renamed(Name::Part),
            "Failure Reason" if !value.is_null() => "".into(),
            "Removed Reason" => value,
            "Spark Properties" => settings::<SparkKeys>(&value, rename),
            "Hadoop Properties" => settings::<HadoopKeys>(&value, rename),
            "Executor Resource Requests" | "Task Resource Requests" => {
                let requests = value.as_object().into_iter().flatten();
                requests.map(|(resource, request)| (resource, json!({ "Amount": request["Amount"] }))).collect()
            }
            "Accumulables" => {
                let is_peak =
                    |it: &&Value| it["Name"].as_str().is_some_and(|name| name.ends_with("peakExecutionMemory"));
                let peaks = value.as_array().into_iter().flatten().filter(is_peak);
                peaks.map(|peak| json!({ "Name": "peakExecutionMemory", "Update": peak["Update"] })).collect()
            }
            _ if FIELDS.contains(&field.as_str()) => trimmed_within(value, rename),
            _ => continue,
        };
        kept.insert(field, value);
    }
    kept
}

fn trimmed_within(value: Value, rename: &mut dyn FnMut(Name, &str) -> String) -> Value {
    match value {
        Value::Object(fields) => trimmed(fields, rename).into(),
        Value::Array(items) => items.into_iter().map(|item| trimmed_within(item, rename)).collect(),
        plain => plain,
    }
}

fn settings<List: AllowList>(all: &Value, rename: &mut dyn FnMut(Name, &str) -> String) -> Value {
    let allowed = all.as_object().into_iter().flatten().filter(|(name, _)| List::allows(name));
    let kept = allowed.filter_map(|(name, value)| {
        let value = match (name.as_str(), value.as_str()?) {
            // The URL of a master can hold a password.
            ("spark.master", url) => url.split(':').next()?.to_owned(),
            ("spark.yarn.queue", queue) => rename(Name::Queue, queue),
            (_, value) => value.to_owned(),
        };
        Some((name, value))
    });
    Value::from_iter(kept)
}
