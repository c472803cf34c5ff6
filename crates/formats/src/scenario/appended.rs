//! What a live cluster adds to the end of its `scenario.toml`, so that a replay meets what its clients did.

use yarnsim_model::{Action, ActionKind, Fault, FaultKind, JobKey, JobSpec, Time, Topology};

use super::jobs;
use super::table::{Table, Value};
use crate::units::write_duration;

/// For a job that a client has sent.
pub fn appended_job(job: &JobSpec) -> String {
    appended("jobs", jobs::write(job))
}

/// For a fault that the scenario did not have.
pub fn appended_fault(fault: &Fault, topology: &Topology) -> String {
    let (at, named) = (fault.at, |node| ("node", Value::text(topology.host_name(node))));
    match fault.kind {
        FaultKind::Crash(node) => written(at, "crash", [named(node)]),
        FaultKind::Join(node) => written(at, "join", [named(node)]),
        FaultKind::Decommission(node) => written(at, "decommission", [named(node)]),
        FaultKind::Slow(node, speed) => written(at, "slow", [named(node), ("speed", Value::text(speed))]),
        FaultKind::Bad(node) => written(at, "bad", [named(node)]),
        FaultKind::KillMaster(job) => written(at, "kill-am", [numbered(job)]),
    }
}

/// For a client's kill.
pub fn appended_kill(at: Time, job: JobKey) -> String {
    written(at, "kill", [numbered(job)])
}

/// For an operator's action. `allocations` is the XML that a refresh read, if any.
pub fn appended_action(action: &Action, allocations: Option<&str>, topology: &Topology) -> String {
    let job = |job: JobKey| ("job_number", Some(numbered(job).1));
    let (kind, fields) = match action.kind {
        ActionKind::RefreshQueues(ref changes) => {
            let (hadoop, replace) = (Some(Value::from(&changes.hadoop)), changes.replace.then(|| Value::text(true)));
            (
                "refresh-queues",
                vec![("hadoop", hadoop), ("replace", replace), ("allocations", allocations.map(Value::text))],
            )
        }
        ActionKind::Move { job: key, ref queue } => ("move", vec![job(key), ("queue", Some(Value::text(queue)))]),
        ActionKind::Priority { job: key, priority } => {
            ("priority", vec![job(key), ("priority", Some(Value::text(priority)))])
        }
        ActionKind::Drain { node, timeout } => {
            let timeout = timeout.map(|timeout| Value::Text(write_duration(timeout)));
            ("drain", vec![("node", Some(Value::text(topology.host_name(node)))), ("timeout", timeout)])
        }
    };
    let common = [
        ("at", Some(Value::Text(write_duration(action.at.0)))),
        ("after_job_number", action.after.map(|job| numbered(job).1)),
        ("kind", Some(Value::text(kind))),
    ];
    appended("actions", Table::of_fields(common.into_iter().chain(fields)))
}

fn numbered(job: JobKey) -> (&'static str, Value) {
    ("job_number", Value::text(job.0 + 1))
}

fn written<const N: usize>(at: Time, kind: &str, rest: [(&str, Value); N]) -> String {
    let mut fault = Table::default();
    for (key, value) in [("at", Value::Text(write_duration(at.0))), ("kind", Value::text(kind))].into_iter().chain(rest)
    {
        fault.set(key, value, "");
    }
    appended("faults", fault)
}

fn appended(key: &str, table: Table) -> String {
    let mut root = Table::default();
    root.push(key, table, "");
    format!("\n{}", root.to_toml())
}
