//! One server on loopback that stands for a ResourceManager and both history servers, in the shapes of Hadoop 3.4's and
//! Spark 3.5's answers.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

pub const SECRET: &str = "hunter2";
pub const START: u64 = 1_700_000_000_000;
const SPARK_LOG: &str = include_str!("../../../crates/formats/tests/samples/spark/events");
const CAPACITY: &str = include_str!("../../../crates/formats/tests/samples/export/scheduler-capacity.json");
pub const FAIR: &str = include_str!("../../../crates/formats/tests/samples/export/scheduler-fair.json");

/// The status with any headers, and the body.
pub type Answer = (String, Vec<u8>);

pub struct Mock {
    pub url: String,
    /// The first line and the headers of each.
    requests: Arc<Mutex<Vec<String>>>,
}

impl Mock {
    /// `answer` is given the path and query.
    pub fn start(mut answer: impl FnMut(&str) -> Answer + Send + 'static) -> Mock {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let mock = Mock { url: format!("http://{}", listener.local_addr().unwrap()), requests: Arc::default() };
        let requests = mock.requests.clone();
        std::thread::spawn(move || {
            for mut connection in listener.incoming().flatten() {
                let lines =
                    BufReader::new(&connection).lines().map_while(Result::ok).take_while(|line| !line.is_empty());
                let request = Vec::from_iter(lines).join("\n");
                let (status, body) = answer(request.split(' ').nth(1).unwrap());
                requests.lock().unwrap().push(request);
                let head = format!("HTTP/1.1 {status}\r\nConnection: close\r\nContent-Length: {}\r\n\r\n", body.len());
                connection.write_all(&[head.as_bytes(), &body].concat()).unwrap();
            }
        });
        mock
    }

    pub fn with_apps(apps: Vec<Value>) -> Mock {
        Mock::start(move |path| cluster(path, &apps))
    }

    /// Since the last call.
    pub fn requests(&self) -> Vec<String> {
        std::mem::take(&mut self.requests.lock().unwrap())
    }
}

pub fn status(status: &str) -> Answer {
    (status.to_owned(), Vec::new())
}

pub fn ok(body: impl ToString) -> Answer {
    ("200 OK".to_owned(), body.to_string().into())
}

/// It starts `number` minutes in, and lasts 30 seconds. Number 1 is that of the Spark log.
pub fn app(number: u64, kind: &str) -> Value {
    let start = START + (number - 1) * 60_000;
    json!({
        "id": format!("application_{START}_{number:04}"), "user": "etl", "name": "report", "queue": "root.eng.batch",
        "state": "FINISHED", "finalStatus": "SUCCEEDED", "applicationType": kind, "applicationTags": "team=ads",
        "startedTime": start, "launchTime": start, "finishedTime": start + 30_000, "amHostHttpAddress": "node1.example:8042",
        "memorySeconds": 61_440, "vcoreSeconds": 60, "diagnostics": SECRET, "trackingUrl": SECRET,
    })
}

pub fn cluster(target: &str, apps: &[Value]) -> Answer {
    let (path, query) = target.split_once('?').unwrap_or((target, ""));
    let query: HashMap<_, _> = query.split('&').filter_map(|pair| pair.split_once('=')).collect();
    match path.strip_prefix("/ws/v1/cluster").unwrap_or(path) {
        "/info" => ok(json!({"clusterInfo": {"hadoopVersion": "3.3.6-amzn-1"}})),
        "/nodes" => {
            let node = |host| {
                json!({"id": format!("{host}:8041"), "nodeHostName": host, "rack": "/row-a", "state": "RUNNING",
                "usedMemoryMB": 4096, "availMemoryMB": 12288, "healthReport": SECRET})
            };
            ok(json!({"nodes": {"node": [node("node1.example"), node("node2.example")]}}))
        }
        "/conf" => {
            let settings = [
                ("yarn.resourcemanager.max-completed-applications", "3"),
                ("yarn.scheduler.minimum-allocation-mb", "${smallest}"),
                ("smallest", "512"),
                ("yarn.acl.enable", "true"),
                ("yarn.admin.acl", "etl"),
                ("hadoop.user.group.static.mapping.overrides", "etl=staff"),
                ("yarn.scheduler.fair.allocation.file", "/etc/hadoop/pools.xml"),
                ("mapreduce.map.memory.mb", "7000"),
                ("fs.s3a.secret.key", SECRET),
            ];
            ok(json!({"properties": settings.map(|(key, value)| json!({"key": key, "value": value}))}))
        }
        "/scheduler-conf" => status("400 Bad Request"),
        "/scheduler" => ok(CAPACITY),
        "/apps" => {
            let number = |name| query.get(name).map(|text| text.parse::<u64>().unwrap());
            let range = number("startedTimeBegin").unwrap()..=number("startedTimeEnd").unwrap();
            let within = apps.iter().filter(|app| range.contains(&app["startedTime"].as_u64().unwrap()));
            ok(json!({"apps": {"app": Vec::from_iter(within.take(number("limit").unwrap_or(u64::MAX) as usize))}}))
        }
        "/ws/v1/history/info" => ok(json!({"historyInfo": {}})),
        "/api/v1/applications" => ok("[]"),
        "/api/v1/applications/application_1700000000000_0001/logs" => ("200 OK".to_owned(), zipped_log()),
        other => other.strip_prefix("/ws/v1/history/mapreduce/jobs/").map_or_else(|| status("404 Not Found"), job),
    }
}

/// Of two maps of ten seconds.
fn job(path: &str) -> Answer {
    let parts = Vec::from_iter(path.split('/'));
    let (id, number) = (parts[0], parts[0].rsplit('_').next().unwrap().parse::<u64>().unwrap());
    let start = START + (number - 1) * 60_000;
    let cpu = |field: &str, ms| {
        json!([{"counterGroupName": "org.apache.hadoop.mapreduce.TaskCounter", "counter": [{"name": "CPU_MILLISECONDS", field: ms}]},
            {"counterGroupName": SECRET, "counter": [{"name": SECRET, field: 1}]}])
    };
    ok(match parts[1..] {
        [] => {
            json!({"job": {"id": id, "name": "report", "user": "etl", "queue": "root.eng.batch", "state": "SUCCEEDED",
            "submitTime": start, "startTime": start + 4000, "finishTime": start + 17_000, "mapsTotal": 2, "reducesTotal": 0,
            "diagnostics": SECRET}})
        }
        ["jobattempts"] => {
            json!({"jobAttempts": {"jobAttempt": [{"startTime": start + 1000, "nodeHttpAddress": "node1.example:8042"}]}})
        }
        ["counters"] => json!({"jobCounters": {"counterGroup": cpu("totalCounterValue", 1400)}}),
        ["conf"] => json!({"conf": {"property": [
            {"name": "mapreduce.map.java.opts", "value": "${common}", "source": [format!("/home/{SECRET}.xml"), "job.xml"]},
            {"name": "common", "value": format!("-Xmx1600m -Dp={SECRET}"), "source": ["programmatically"]},
            {"name": "hive.query.id", "value": format!("etl_{number}"), "source": ["programmatically"]},
            {"name": "hive.query.string", "value": SECRET, "source": ["programmatically"]},
        ]}}),
        ["tasks"] => {
            json!({"tasks": {"task": ([0, 1].map(|map| json!({"id": format!("task{}_m_00000{map}", &id[3..]), "state": "SUCCEEDED"})))}})
        }
        ["tasks", task, "attempts"] => {
            json!({"taskAttempts": {"taskAttempt": [{"id": format!("attempt{}_0", &task[4..]),
            "state": "SUCCEEDED", "startTime": start + 6000, "finishTime": start + 16_000, "rack": "/row-a",
            "nodeHttpAddress": "node2.example:8042", "status": SECRET, "diagnostics": SECRET}]}})
        }
        _ => json!({"jobTaskAttemptCounters": {"taskAttemptCounterGroup": cpu("value", 700)}}),
    })
}

fn zipped_log() -> Vec<u8> {
    let mut bytes = Vec::new();
    let mut archive = rawzip::ZipArchiveWriter::new(&mut bytes);
    let (mut entry, config) = archive.new_file("application_1700000000000_0001_1").start().unwrap();
    let mut writer = config.wrap(&mut entry);
    writer.write_all(SPARK_LOG.as_bytes()).unwrap();
    let (_, descriptor) = writer.finish().unwrap();
    entry.finish(descriptor).unwrap();
    archive.finish().unwrap();
    bytes
}
