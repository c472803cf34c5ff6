//! `yarnsim explain` on waits whose cause does not show in what is free, before and after the remedy that it names.

use serde_json::Value;

use crate::support::{Desk, Printed, assert_holds};

const CAPACITY: &str = "yarn.scheduler.capacity";
const MINUTE: u64 = 60_000;

/// Runs `line`, which must exit with `code`, and returns all that `explain` says of the job.
#[track_caller]
pub fn explain(desk: &Desk, code: i32, line: &str, job: &str) -> Value {
    desk.exits(code, &format!("run {line}"));
    desk.ok(&format!("explain {job} --json")).json()
}

pub fn find<'a>(explanation: &'a Value, cause: &str) -> Option<&'a Value> {
    explanation["causes"].as_array().unwrap().iter().find(|found| found["cause"] == cause)
}

/// Returns the time of the cause.
#[track_caller]
pub fn assert_cause(explanation: &Value, cause: &str, key: &str, detail: &[&str]) -> u64 {
    let found = find(explanation, cause).unwrap_or_else(|| panic!("no {cause} in {explanation:#}"));
    assert_eq!(found["key"], key, "{found}");
    assert_holds(found["detail"].as_str().unwrap(), detail);
    found["ms"].as_u64().unwrap()
}

pub fn elapsed(explanation: &Value) -> u64 {
    explanation["elapsed_ms"].as_u64().unwrap()
}

#[test]
fn a_larger_ask_stops_the_queue() {
    let (case, key) = ("behind-a-larger-ask.toml", format!("{CAPACITY}.root.default.ordering-policy"));
    let desk = Desk::with_cases("explain");
    let victim = explain(&desk, 0, case, "victim");
    let waited = assert_cause(&victim, "behind a larger ask", &key, &["job 1 (hog)", "4096 MB", "3072 MB"]);
    assert_eq!(waited / MINUTE, 59);
    assert!(find(&victim, "heartbeats").unwrap()["ms"].as_u64().unwrap() < 4000);
    assert!(elapsed(&explain(&desk, 0, &format!("{case} -D {key}=fair"), "victim")) < 2 * MINUTE);
}

#[test]
fn size_counts_the_wait_behind_a_larger_ask() {
    let case = "behind-a-larger-ask-size.toml";
    let desk = Desk::with_cases("explain");
    let mut size = desk.command(&format!("size {case} --min-nodes 4 --json --target"));
    let answer = Printed::by(size.arg("p95 wait under 2 minutes"), 0).json();
    assert_eq!(answer["nodes"], 5, "{answer:#}");
}

#[test]
fn the_only_room_is_on_the_blacklist_under_every_scheduler() {
    let (desk, key) = (Desk::with_cases("explain"), "yarn.app.mapreduce.am.job.node-blacklisting.enable");
    for scheduler in ["capacity", "fair", "fifo"] {
        let job = explain(&desk, 0, &format!("blacklist.toml --scheduler {scheduler}"), "job");
        assert!(assert_cause(&job, "blacklist", key, &["node-1"]) * 10 > elapsed(&job) * 9, "{job:#}");
        assert_eq!(find(&job, "locality delay"), None);
    }
}

#[test]
fn a_container_as_large_as_a_node_does_not_fit_beside_its_master() {
    let (desk, key) = (Desk::with_cases("explain"), "yarn.nodemanager.resource.memory-mb");
    let job = explain(&desk, 0, "no-node-fits.toml", "spark");
    let detail = ["needs 22528 MB", "up to 21504 MB", "masters held 1024 of the 22528 MB"];
    assert_eq!(assert_cause(&job, "no node fits", key, &detail) / MINUTE, 60);
    assert_eq!(elapsed(&explain(&desk, 0, &format!("no-node-fits.toml -D {key}=23552"), "spark")) / MINUTE, 60);
    // The one gap is then far below a twentieth of the cluster.
    desk.write("large.toml", desk.read("no-node-fits.toml").replace("count = 12", "count = 100"));
    assert_cause(&explain(&desk, 0, "large.toml", "spark"), "no node fits", key, &detail);
}

#[test]
fn a_queue_has_no_capacity_for_the_label() {
    let case = "label-without-capacity.toml";
    let (desk, key) =
        (Desk::with_cases("explain"), format!("{CAPACITY}.root.default.accessible-node-labels.special.capacity"));
    assert_cause(&explain(&desk, 3, case, "job"), "node label", &key, &["no capacity", "special", "root.default"]);
    assert_eq!(explain(&desk, 0, &format!("{case} -D {key}=100"), "job")["state"], "SUCCEEDED");
}

#[test]
fn every_node_has_an_exclusive_label() {
    let case = "all-nodes-labelled.toml";
    let (desk, key) = (Desk::with_cases("explain"), format!("{CAPACITY}.root.default.default-node-label-expression"));
    assert_cause(&explain(&desk, 3, case, "job"), "node label", &key, &["every node", "special is exclusive"]);
    assert_eq!(explain(&desk, 0, &format!("{case} -D {key}=special"), "job")["state"], "SUCCEEDED");
    // Fair ignores labels, so they explain nothing there.
    assert_eq!(find(&explain(&desk, 0, &format!("{case} --scheduler fair"), "job"), "node label"), None);
}

#[test]
fn a_full_label_is_set_against_its_own_size() {
    let desk = Desk::with_cases("explain");
    let (job, label) = (explain(&desk, 0, "label-is-full.toml", "spark"), "the 8192 MB of the label gpu");
    assert_cause(&job, "no node fits", "yarn.nodemanager.resource.memory-mb", &[label]);
    desk.write("full.toml", desk.read("label-is-full.toml").replace("4GiB", "7GiB"));
    assert_cause(&explain(&desk, 0, "full.toml", "spark"), "cluster full", "", &[label]);
}

#[test]
fn a_priority_without_effect_is_named() {
    let (case, key) = ("priority-capped.toml", "yarn.cluster.max-application-priority");
    let desk = Desk::with_cases("explain");
    let capped = explain(&desk, 0, case, "etl");
    assert_cause(&capped, "priority ignored", key, &["priority 5", "at most 0"]);
    let raised = explain(&desk, 0, &format!("{case} -D {key}=5"), "etl");
    assert_eq!(find(&raised, "priority ignored"), None);
    assert_eq!([elapsed(&capped) / MINUTE, elapsed(&raised) / MINUTE], [42, 1]);
    let ordering = format!("{CAPACITY}.root.default.ordering-policy");
    let by_usage = explain(&desk, 0, &format!("{case} -D {key}=5 -D {ordering}=fair"), "etl");
    assert_cause(&by_usage, "priority ignored", &ordering, &["only when it is activated"]);
    let fair = explain(&desk, 0, &format!("{case} --scheduler fair"), "etl");
    assert_cause(&fair, "priority ignored", "", &["the fair scheduler ignores priorities"]);
}

#[test]
fn the_largest_node_lowers_the_maximum_allocation() {
    let (case, key) = ("maximum-follows-nodes.toml", "yarn.nodemanager.resource.memory-mb");
    let desk = Desk::with_cases("explain");
    let job = explain(&desk, 0, case, "spark");
    assert_cause(&job, "container too large", key, &["51200 MB", "the largest live node", "12288 MB"]);
    assert_holds(job["diagnostics"].as_str().unwrap(), &["the largest live node"]);
}

#[test]
fn a_map_that_is_too_large_names_each_limit_that_it_exceeds() {
    let desk = Desk::new();
    desk.write("maps.toml", "jobs = [{ name = 'job', maps = 1, hadoop = { 'mapreduce.map.memory.mb' = 10000 } }]");
    let (maximum, node) = ("yarn.scheduler.maximum-allocation-mb", "yarn.nodemanager.resource.memory-mb");
    let of_queue = format!("{CAPACITY}.root.default.maximum-allocation-mb");
    let after = |flags: String| explain(&desk, 0, &format!("maps.toml {flags}"), "job");
    assert_cause(&after(String::new()), "container too large", maximum, &["a map asks for 10000 MB", "live node"]);
    assert_cause(&after(format!("-D {maximum}=16384")), "container too large", node, &["live node", "8192 MB"]);
    let both = format!("-D {maximum}=16384 -D {node}=16384");
    assert_cause(&after(format!("{both} -D {of_queue}=4096")), "container too large", &of_queue, &["4096 MB"]);
    assert_eq!(after(both)["state"], "SUCCEEDED");
}

#[test]
fn both_remedies_for_a_label_that_no_child_shares_work() {
    let (desk, key) =
        (Desk::with_cases("explain"), format!("{CAPACITY}.root.default.accessible-node-labels.default.capacity"));
    desk.refuses("run --conf label-minus-one.xml", &[&format!("set {key} to 100, or remove every key")]);
    desk.ok(&format!("run --conf label-minus-one.xml -D {key}=100"));
    let xml = desk.read("label-minus-one.xml");
    desk.write("without.xml", xml.lines().filter(|line| !line.contains("labels.default")).collect::<String>());
    desk.ok("run --conf without.xml");
}

#[test]
fn the_room_of_a_crashed_node_is_not_put_down_to_heartbeats() {
    let desk = Desk::new();
    let job = "{ name = 'job', submit = '5s', containers = [{ count = 8, memory = '1GiB', time = '5m' }] }";
    desk.write(
        "crash.toml",
        format!(
            "nodes = [{{ count = 2 }}]\njobs = [{job}]\nfaults = [{{ at = '1s', kind = 'crash', node = 'node-2' }}]"
        ),
    );
    let job = explain(&desk, 0, "crash.toml", "job");
    assert_eq!(assert_cause(&job, "no node fits", "", &["node-2", "down"]) / MINUTE, 4);
}
