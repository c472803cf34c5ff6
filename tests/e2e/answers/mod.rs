//! Answers that people act on are right by default, and nothing is leaked or overwritten on the way to them.

mod lost_jobs;
mod overwriting;
mod repeats;
mod secrets;
mod sizes;
mod wording;

use std::fs;

use serde_json::{Value, json};

use crate::support::Desk;

/// A desk with this file of `tests/cases/answers` on it.
fn desk_with(case: &str) -> Desk {
    let desk = Desk::new();
    desk.write(case, fs::read(format!("{}/tests/cases/answers/{case}", env!("CARGO_MANIFEST_DIR"))).unwrap());
    desk
}

pub fn configuration(properties: &[(&str, &str)]) -> String {
    let line = |(name, value): &(&str, &str)| format!("<property><name>{name}</name><value>{value}</value></property>");
    format!("<configuration>{}</configuration>", properties.iter().map(line).collect::<String>())
}

/// A line of a Rumen trace: a job of 20 s, whose one map took 10 s.
pub fn recorded_job(number: u32, outcome: &str, properties: &[(&str, &str)]) -> String {
    let properties: Value = properties.iter().copied().collect();
    let at = |seconds: u64| 1_700_000_000_000 + 1000 * seconds;
    let attempt = json!({"result": outcome, "hostName": "/r1/w1", "startTime": at(7), "finishTime": at(17)});
    let job = json!({
        "jobID": format!("job_1700000000000_{number:04}"), "user": "a", "queue": "default", "outcome": outcome,
        "submitTime": at(0), "launchTime": at(3), "finishTime": at(20), "jobProperties": properties,
        "mapTasks": [{"taskStatus": outcome, "attempts": [attempt]}],
    });
    format!("{job}\n")
}
