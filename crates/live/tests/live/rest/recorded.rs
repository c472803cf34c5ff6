//! Holds the answers to those of a real ResourceManager, in `tests/hadoop/mapreduce/recordings/rest`.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{BufRead, BufReader};

use flate2::read::GzDecoder;
use serde::Deserialize;
use serde_json::Value;

use super::Served;
use crate::support::scenario;

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/hadoop/mapreduce/recordings/rest");

/// Where only the names and JSON types must agree. Each is a part of a place as a failure prints it.
const OWN_VALUES: &[&str] = &[
    // Builds, links and addresses
    "BuildVersion",
    "BuiltOn",
    "/haZooKeeperConnectionState",
    "/trackingUrl",
    "/amContainerLogs",
    "/logsLink",
    "Address",
    "minimum-allocation-mb /property/resource",
    // Amounts that can be 0 on one side by chance
    "/elapsedTime",
    "/resourceSecondsMap/entry/value",
    // What the simulator does not keep
    "/health/",
    "/allocationRequestId",
    "[memory-mb]/maximumAllocation",
    "[memory-mb]/minimumAllocation",
    "[vcores]/maximumAllocation",
    "[vcores]/minimumAllocation",
    // Fair keeps the limit that it last worked out for a queue that is now empty.
    "[root.default]/amMaxResources",
    "[root.eng.created]/amMaxResources",
    // Once memory is full, Capacity says that there are no more vcores than are in use.
    "capacity busy /ws/v1/cluster/metrics /clusterMetrics/availableVirtualCores",
    "capacity busy /ws/v1/cluster/metrics /clusterMetrics/totalVirtualCores",
];

/// Where they must also agree in whether the value is 0 or empty: times, what grows with time, and sentences.
const OWN_AMOUNTS: &[&str] = &[
    "/clusterInfo/id",
    "/clusterId",
    "/startedOn",
    "/startedTime",
    "/startTime",
    "/launchTime",
    "/finishedTime",
    "/lastHealthUpdate",
    "/memorySeconds",
    "/vcoreSeconds",
    "/diagnostics",
    "/message",
];

/// Limits that are 0 in Hadoop until its scheduler has had need of them.
const COMPUTED_LATE: &[&str] = &["/amLimit/", "/userAmLimit/", "/userResourceLimit/", "/amMaxResources/"];

#[derive(Deserialize)]
struct Answer {
    stage: String,
    path: String,
    status: u16,
    /// Null if it was not JSON.
    #[serde(default)]
    body: Value,
}

#[tokio::test]
async fn capacity_answers_as_hadoop_does() {
    answers_as_recorded("capacity").await;
}

#[tokio::test]
async fn capacity_with_absolute_resources_answers_as_hadoop_does() {
    answers_as_recorded("capacity-absolute").await;
}

#[tokio::test]
async fn fair_answers_as_hadoop_does() {
    answers_as_recorded("fair").await;
}

#[tokio::test]
async fn fifo_answers_as_hadoop_does() {
    answers_as_recorded("fifo").await;
}

async fn answers_as_recorded(scheduler: &str) {
    let mut text = fs::read_to_string(format!("{FOLDER}/scenario.toml")).unwrap();
    if scheduler == "capacity" {
        text = text.replace("# With labels: ", "");
    }
    let served = Served::start(scenario(&format!("conf = '{FOLDER}/{scheduler}'\n{text}"))).await;
    let lines = BufReader::new(GzDecoder::new(File::open(format!("{FOLDER}/{scheduler}.jsonl.gz")).unwrap())).lines();
    let recorded: Vec<Answer> = lines.map(|line| serde_json::from_str(&line.unwrap()).unwrap()).collect();
    // Every node has its host's port, and the recorded ones have Hadoop's usual one.
    let address = served.client.nodes().await.unwrap().swap_remove(0).address;
    let port = &address[address.rfind(':').unwrap()..];
    let mut differences = Vec::new();
    for (stage, starts) in [("idle", None), ("busy", Some(240_000))] {
        if let Some(at) = starts {
            served.run_past(at).await;
        }
        let answers = Vec::from_iter(recorded.iter().filter(|answer| answer.stage == stage));
        assert!(answers.len() > 100);
        for Answer { path, status, body, .. } in answers {
            let (our_status, ours) = served.get(&path.replace(":8041", port), "application/json").await;
            if our_status != *status {
                differences.push(format!("{stage} {path}: Hadoop answers {status}, and yarnsim {our_status}"));
            } else if !(body.is_null() || scheduler == "fifo" && path.contains("?queue=")) {
                let mut ours = serde_json::from_str(&ours.replace(&format!("{port}\""), ":8041\"")).unwrap();
                shorten(path, &mut ours);
                compare(&format!("{scheduler} {stage} {} ", path.trim_end_matches('/')), body, &ours, &mut differences);
            }
        }
    }
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}

/// As the recorder does.
fn shorten(path: &str, body: &mut Value) {
    for list in ["/apps/app", "/nodes/node"].into_iter().filter(|_| path.contains('?')) {
        for item in body.pointer_mut(list).and_then(Value::as_array_mut).into_iter().flatten() {
            item.as_object_mut().unwrap().retain(|name, _| name == "id" || name == "timeouts");
        }
    }
    if let Some(Value::Array(properties)) = body.get_mut("properties") {
        properties.retain(|property| property["resource"] == "yarn-site.xml");
    }
}

fn compare(at: &str, real: &Value, ours: &Value, differences: &mut Vec<String>) {
    match (real, ours) {
        (Value::Object(real), Value::Object(ours)) => {
            for name in BTreeSet::from_iter(real.keys().chain(ours.keys())) {
                let [real, ours] = [real, ours].map(|object| object.get(name).unwrap_or(&Value::Null));
                compare(&format!("{at}/{name}"), real, ours, differences);
            }
        }
        (Value::Array(real), Value::Array(ours)) if real.len() == ours.len() => {
            for (real, ours) in in_order(real).into_iter().zip(in_order(ours)) {
                compare(&format!("{at}/[{}]", identity(real)), real, ours, differences);
            }
        }
        _ if agree(at, real, ours) => {}
        _ => differences.push(format!(
            "{at}: Hadoop has {:.300}, and yarnsim {:.300}",
            real.to_string(),
            ours.to_string()
        )),
    }
}

/// Hadoop's lists mostly come from hash maps.
fn in_order(items: &[Value]) -> Vec<&Value> {
    let mut items = Vec::from_iter(items);
    items.sort_by_key(|item| identity(item));
    items
}

fn identity(item: &Value) -> String {
    let names = ["id", "queueName", "username", "partitionName", "key", "name", "state", "priority"];
    names.iter().find_map(|name| item.get(name)).map(Value::to_string).unwrap_or_default().replace('"', "")
}

fn agree(at: &str, real: &Value, ours: &Value) -> bool {
    let is_one_of = |names: &[&str]| names.iter().any(|name| at.contains(name));
    let is_same_type = real.is_f64() == ours.is_f64() && std::mem::discriminant(real) == std::mem::discriminant(ours);
    let is_blank = |value: &Value| *value == 0 || *value == "";
    match real {
        // Hadoop leaves this out if the queue did not exist until the application came.
        Value::Null if at.ends_with("_0005]/amNodeLabelExpression") => *ours == "",
        _ if !is_same_type || real.is_array() => false,
        _ if is_one_of(OWN_VALUES) || is_one_of(COMPUTED_LATE) && *real == 0 => true,
        // FIFO explains no wait, and goes on showing the queue that was asked for although it has only one.
        _ if at.starts_with("fifo") && (at.ends_with("/diagnostics") || at.ends_with("/queue")) => true,
        _ if is_one_of(OWN_AMOUNTS) => is_blank(real) == is_blank(ours),
        _ if real.is_f64() => (real.as_f64().unwrap() - ours.as_f64().unwrap()).abs() < 1e-4,
        _ => real == ours,
    }
}
