//! `yarnsim capture` against a mock. `tests/hadoop/capture` does the same against real daemons.

mod access;
mod mock;

use std::fs;
use std::io::Read;

use mock::{Mock, SECRET, app, cluster, ok, status};
use serde_json::{Value, json};
use walkdir::WalkDir;

use crate::support::{Desk, assert_holds};

fn capture(mock: &Mock, more: &str) -> String {
    format!("capture {} --out cluster --rate 100000 {more}", mock.url)
}

fn with_histories(mock: &Mock, more: &str) -> String {
    capture(mock, &format!("--history {0} --spark-history {0} {more}", mock.url))
}

fn mixed() -> Vec<Value> {
    vec![app(1, "SPARK"), app(2, "MAPREDUCE"), app(3, "TEZ")]
}

/// Of all its files, unpacked.
fn content(desk: &Desk) -> String {
    let mut all = String::new();
    for entry in WalkDir::new(desk.path("cluster")).into_iter().flatten().filter(|entry| entry.path().is_file()) {
        let file = fs::File::open(entry.path()).unwrap();
        let mut reader: Box<dyn Read> = match entry.path().extension().and_then(|ending| ending.to_str()) {
            Some("gz") => Box::new(flate2::read::GzDecoder::new(file)),
            Some("zstd") => Box::new(zstd::Decoder::new(file).unwrap()),
            _ => Box::new(file),
        };
        reader.read_to_string(&mut all).unwrap();
    }
    all
}

fn column(desk: &Desk, file: &str, name: &str) -> Vec<String> {
    desk.csv(file).iter().map(|row| row[name].clone()).collect()
}

#[test]
fn a_capture_is_replayed_and_validated_with_no_further_option() {
    let (desk, mock) = (Desk::new(), Mock::with_apps(mixed()));
    let summary = desk.ok(&with_histories(&mock, "--json")).json();
    assert_eq!(
        [&summary["hadoop_version"], &summary["applications"], &summary["with_details"]],
        [&json!("3.3.6"), &json!(3), &json!(2)]
    );
    assert!(mock.requests().iter().all(|request| request.starts_with("GET ")));
    assert!(!content(&desk).contains(SECRET) && !content(&desk).contains("127.0.0.1"));
    let site = desk.read("cluster/conf/yarn-site.xml");
    assert_holds(&site, &["minimum-allocation-mb</name><value>512<"]);
    assert_holds(&site, &["<name>yarnsim.hadoop-version</name><value>3.4<"]);
    assert_holds(&summary["notices"].to_string(), &["calls itself Hadoop 3.3.6, but has the queues of 3.4"]);

    let out = desk.ok("run cluster --attempts --out run").out;
    assert_holds(&out, &["All 3 jobs succeeded", "2 nodes on 1 rack, 32.0 GiB", "/scheduler gives the queues"]);
    assert_eq!(column(&desk, "run/jobs.csv", "framework"), ["spark", "mapreduce", "totals"]);
    let maps = desk.csv("run/attempts.csv").into_iter().filter(|attempt| attempt["kind"] == "map");
    assert_eq!(Vec::from_iter(maps.map(|map| map["memory_mb"].clone())), ["2048", "2048"]);
    let validation = desk.ok("validate cluster --json").json();
    let recorded = Vec::from_iter(validation["jobs"].as_array().unwrap().iter().map(|job| &job["recorded_ms"]));
    assert!(recorded.len() == 2 && recorded.contains(&&json!(17_000)), "{recorded:?}");
    assert_eq!(desk.ok("usage cluster --json").json()[0]["cpu_ms"], 1400);
    assert_eq!(desk.ok("inspect cluster --json").json()["nodes"], 2);
}

#[test]
fn an_anonymous_capture_names_nobody_and_replays_alike() {
    let (plain, desk, mock) = (Desk::new(), Desk::new(), Mock::with_apps(mixed()));
    plain.ok(&with_histories(&mock, ""));
    desk.ok(&with_histories(&mock, "--anonymise"));
    for name in ["etl", "report", "node1", "node2", "example", "row-a", "=ads"] {
        assert!(content(&plain).contains(name) && !content(&desk).contains(name), "{name}");
    }
    [&plain, &desk].iter().for_each(|desk| _ = desk.ok("run cluster --out run"));
    assert_eq!(column(&desk, "run/jobs.csv", "finish_ms"), column(&plain, "run/jobs.csv", "finish_ms"));

    let mut later = vec![app(4, "TEZ"), app(5, "TEZ")];
    later[0]["user"] = 1234.into();
    let later = Mock::with_apps(later);
    desk.refuses(&capture(&later, ""), &["add --anonymise"]);
    plain.refuses(&capture(&later, "--anonymise"), &["already has real names"]);
    desk.ok(&capture(&later, "--anonymise"));
    desk.ok("run cluster --out again");
    assert_eq!(column(&desk, "again/jobs.csv", "user"), ["user-1", "user-1", "user-1", "user-2", "user-1"]);
    fs::remove_file(desk.path("cluster.names.json")).unwrap();
    desk.refuses(&capture(&later, "--anonymise"), &["cluster.names.json; put that back"]);
}

#[test]
fn jobs_keep_their_queues_and_one_that_has_a_users_name_is_renamed() {
    ["3.3.6", "3.4.1"].into_iter().for_each(keeps_queues_under);
}

fn keeps_queues_under(version: &'static str) {
    let settings = [
        ("root.queues", "etl,users,default"),
        ("root.etl.capacity", "30"),
        ("root.default.capacity", "30"),
        ("root.etl.user-settings.etl.weight", "0.5"),
        ("root.etl.acl_submit_applications", "etl"),
        ("root.users.capacity", "40"),
        ("root.users.auto-create-child-queue.enabled", "true"),
        ("root.users.leaf-queue-template.capacity", "50"),
        ("queue-mappings", "u:etl:etl,u:%user:users.%user"),
    ];
    let stored = settings.map(|(key, value)| json!({"name": format!("yarn.scheduler.capacity.{key}"), "value": value}));
    let owners =
        [("etl", "root.etl"), ("bruno", "root.users.bruno"), ("cyd", "cyd"), ("cyd", "etl"), ("etl", "default")];
    let mut apps = Vec::from_iter((1..=5).map(|number| app(number, "TEZ")));
    for (app, (user, queue)) in apps.iter_mut().zip(owners) {
        (app["user"], app["queue"]) = (user.into(), queue.into());
    }
    let mock = Mock::start(move |path| match path {
        "/ws/v1/cluster/info" => ok(json!({"clusterInfo": {"hadoopVersion": version}})),
        "/ws/v1/cluster/scheduler-conf" => ok(json!({"property": stored})),
        _ => cluster(path, &apps),
    });
    let desk = Desk::new();
    desk.ok(&capture(&mock, "--anonymise"));
    assert!(!content(&desk).contains("etl") && !content(&desk).contains("bruno"));
    assert_holds(
        &content(&desk),
        &["root.user-1.user-settings.user-1.weight", &format!("hadoop-version</name><value>{version}<")],
    );
    assert_holds(&desk.ok("run cluster --out run").out, &["All 5 jobs succeeded"]);
    assert_eq!(
        column(&desk, "run/jobs.csv", "queue"),
        ["root.user-1", "root.users.user-2", "root.users.user-3", "root.user-1", "root.default"]
    );
}

#[test]
fn a_fair_cluster_gets_an_allocation_file_though_it_hides_its_settings() {
    let mock = Mock::start(|path| match path {
        "/ws/v1/cluster/scheduler" => ok(mock::FAIR),
        "/conf" => status("403 Forbidden"),
        _ => cluster(path, &[app(1, "TEZ")]),
    });
    let desk = Desk::new();
    desk.ok(&capture(&Mock::with_apps(Vec::new()), ""));
    desk.ok(&capture(&mock, ""));
    assert!(!desk.path("cluster/conf/capacity-scheduler.xml").exists());
    assert_holds(&desk.ok("run cluster").out, &["fair scheduler", "root.eng.batch", "does not show its /conf"]);
}

#[test]
fn a_long_list_comes_in_pages_even_if_many_began_at_once() {
    let mut apps = Vec::from_iter((1..=1900).map(|number| app(number, "TEZ")));
    apps[1300..].iter_mut().for_each(|app| app["startedTime"] = mock::START.into());
    let (desk, mock) = (Desk::new(), Mock::with_apps(apps));
    assert_eq!(desk.ok(&capture(&mock, "--json")).json()["applications"], 1900);
    let unlimited =
        mock.requests().into_iter().filter(|request| request.contains("/apps?") && !request.contains("limit="));
    assert_eq!(unlimited.count(), 1);
}

#[test]
fn repeated_captures_add_up_and_say_what_was_forgotten() {
    let desk = Desk::new();
    let remembering = |numbers: &[u64]| {
        let mock = Mock::with_apps(numbers.iter().map(|&number| app(number, "TEZ")).collect());
        let summary = desk.ok(&capture(&mock, "--json")).json();
        let gaps = summary["notices"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|notice| notice.to_string().contains("may be missing"));
        (summary["applications"].as_u64().unwrap(), summary["added"].as_u64().unwrap(), gaps.count())
    };
    assert_eq!(remembering(&[1, 2]), (2, 2, 0));
    assert_eq!(remembering(&[2, 3, 4]), (4, 2, 0));
    assert_eq!(remembering(&[7, 8, 9]), (7, 3, 1));
    assert_eq!(remembering(&[7, 8, 9]), (7, 0, 1));
    assert_holds(
        &desk.ok("run cluster").out,
        &["All 7 jobs", "between 2023-11-14 22:16:50 and 2023-11-14 22:19:50 UTC"],
    );
    let first = Desk::new().ok(&capture(&Mock::with_apps(mixed()), "")).err;
    assert_holds(
        &first,
        &["max-completed-applications", "ended before 2023-11-14 22:13:50", "again with --spark-history"],
    );
}

#[test]
fn a_capture_that_was_cut_off_goes_on_where_it_stopped() {
    let (apps, mut refusals) = (vec![app(2, "MAPREDUCE"), app(3, "MAPREDUCE")], 0);
    // A login runs out at the second job: its request is refused, and so is the one that asks whether the server is there.
    let mock = Mock::start(move |path| {
        refusals += usize::from(refusals > 0 || path.ends_with("_0002"));
        if (1..=2).contains(&refusals) { status("401 Unauthorized") } else { cluster(path, &apps) }
    });
    let desk = Desk::new();
    assert_holds(&desk.exits(1, &with_histories(&mock, "")).err, &["401 Unauthorized"]);
    assert_holds(&desk.ok("run cluster").out, &["the capture was cut off"]);
    assert!(mock.requests().iter().any(|request| request.contains("_0003/conf")));
    assert_eq!(desk.ok(&with_histories(&mock, "--json")).json()["with_details"], 2);
    assert!(!mock.requests().iter().any(|request| request.contains("_0003")));
    assert!(!desk.ok("run cluster").out.contains("cut off"));
}

#[test]
fn a_job_without_details_keeps_its_totals_and_is_counted() {
    let (desk, mock) = (Desk::new(), Mock::with_apps(vec![app(2, "MAPREDUCE"), app(3, "SPARK")]));
    let said = desk.ok(&with_histories(&mock, "--max-tasks 1")).err;
    assert_holds(&said, &["it has 2 tasks, and --max-tasks is 1", "_0003/logs: 404 Not Found"]);
    assert_holds(
        &desk.ok("run cluster").out,
        &["All 2 jobs", "Spark applications of which the capture has only the totals: 1"],
    );
}

#[test]
fn a_folder_that_holds_something_else_is_left_alone() {
    let (desk, mock) = (Desk::new(), Mock::with_apps(mixed()));
    desk.write("cluster/notes.txt", "mine").refuses(&capture(&mock, ""), &["neither a capture nor an empty folder"]);
    assert_eq!((desk.files("cluster").len(), mock.requests().len()), (1, 0));
}
