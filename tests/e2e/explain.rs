//! `yarnsim explain` on nine problems that operators have described, before and after their fix.

use std::fs;

use serde_json::Value;

use crate::support::{Desk, assert_holds};

/// A desk with the case in `case.toml`.
fn desk(case: &str) -> Desk {
    let desk = Desk::new();
    desk.write("case.toml", fixture(&format!("{case}.toml")));
    desk
}

fn fixture(name: &str) -> String {
    fs::read_to_string(format!("{}/tests/field-cases/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

/// Runs the case and returns what `explain` says of the job under the cause, if anything.
fn explained(desk: &Desk, flags: &str, job: u32, cause: &str) -> Option<Value> {
    desk.ok(&format!("run case.toml {flags}"));
    let explanation = desk.ok(&format!("explain {job} --json")).json();
    explanation["causes"].as_array().unwrap().iter().find(|found| found["cause"] == cause).cloned()
}

/// Expects the cause with its key and numbers, and none of it after the fix. Returns its time in seconds.
#[track_caller]
fn check(desk: &Desk, job: u32, cause: &str, key: &str, detail: &[&str], [before, fix]: [&str; 2]) -> u64 {
    let found =
        explained(desk, before, job, cause).unwrap_or_else(|| panic!("{}", desk.ok(&format!("explain {job}")).out));
    assert_eq!(found["key"], key, "{found}");
    assert_holds(found["detail"].as_str().unwrap(), detail);
    assert_holds(&desk.ok("explain").out, &[cause, key]);
    assert_eq!(explained(desk, fix, job, cause), None);
    found["ms"].as_u64().unwrap() / 1000
}

#[test]
fn the_fifth_job_waits_for_the_am_limit() {
    let key = "yarn.scheduler.capacity.maximum-am-resource-percent";
    let fix = format!("-D {key}=0.2");
    let seconds = check(&desk("am-limit"), 5, "AM limit", key, &["11264 MB", "10240 MB"], ["", &fix]);
    assert!((600..630).contains(&seconds), "{seconds}");
}

#[test]
fn rounding_strands_150_gb() {
    let (desk, key) = (desk("rounding"), "yarn.scheduler.minimum-allocation-mb");
    let fix = format!("-D {key}=128");
    assert!(check(&desk, 1, "no node fits", key, &["153600 MB were stranded", "1536 MB"], ["", &fix]) > 800);
    check(&desk, 1, "rounding", key, &["31."], ["", &fix]);
}

#[test]
fn the_default_calculator_ignores_vcores() {
    let key = "yarn.scheduler.capacity.resource-calculator";
    let fix = format!("-D {key}=org.apache.hadoop.yarn.util.resource.DominantResourceCalculator");
    check(&desk("one-vcore"), 1, "vcores ignored", key, &["16 vcores had 76 in use"], ["", &fix]);
}

#[test]
fn one_user_stops_at_the_queues_guarantee() {
    let key = "yarn.scheduler.capacity.root.eng.dev.user-limit-factor";
    let fix = format!("-D {key}=9");
    assert!(check(&desk("user-limit"), 1, "user limit", key, &["122880 MB"], ["", &fix]) > 4000);
}

#[test]
fn idle_reducers_take_room_from_the_maps() {
    let (key, fix) =
        ("yarn.app.mapreduce.am.job.reduce.rampup.limit", "-D mapreduce.job.reduce.slowstart.completedmaps=1");
    let detail = ["with nothing to copy", "19 of 380"];
    assert!(check(&desk("idle-reducers"), 1, "reducers idling on maps", key, &detail, ["", fix]) > 600);
}

#[test]
fn an_ask_above_the_maximum_names_the_map_or_the_master() {
    let (desk, key) = (desk("too-large"), "yarn.scheduler.maximum-allocation-mb");
    let fix = format!("-D {key}=3072");
    check(&desk, 1, "container too large", key, &["a map asks for 3072 MB", "1024 MB"], ["", &fix]);
    let default_master = "-D yarn.app.mapreduce.am.resource.mb=1536";
    check(&desk, 1, "container too large", key, &["its master asks for 1536 MB"], [default_master, &fix]);
}

#[test]
fn a_reducer_larger_than_the_master_rules_out_uber() {
    let (desk, key) = (desk("not-uber"), "yarn.app.mapreduce.am.resource.mb");
    check(&desk, 1, "not uber", key, &["a reduce asks for 2048 MB", "1536"], ["", &format!("-D {key}=2048")]);
    assert_holds(&desk.ok("explain job").out, &["It ran uber"]);
}

#[test]
fn preemption_throws_work_away() {
    let key = "yarn.resourcemanager.monitor.capacity.preemption.max_wait_before_kill";
    check(&desk("preemption"), 1, "preemption", key, &["preempted"], ["", &format!("-D {key}=300000")]);
}

#[test]
fn the_root_queue_limits_running_applications() {
    let (desk, xml) = (desk("running-apps"), fixture("running-apps.xml"));
    let root = r#"<queue name="root">"#;
    desk.write("before.xml", &xml);
    desk.write("after.xml", xml.replace(root, &format!("{root}<maxRunningApps>100</maxRunningApps>")));
    let flags = ["--conf before.xml", "--conf after.xml"];
    assert!(check(&desk, 4, "running-application limit", "queueMaxAppsDefault", &["root ", "3"], flags) >= 600);
}

#[test]
fn the_parts_add_up_to_each_jobs_time() {
    let desk = desk("preemption");
    desk.ok("run case.toml --out run");
    for job in desk.csv("run/jobs.csv") {
        let [submit, finish] = ["submit_ms", "finish_ms"].map(|column| job[column].parse::<u64>().unwrap());
        let explanation = desk.ok(&format!("explain run {} --json", job["job_id"])).json();
        let parts = explanation["causes"].as_array().unwrap().iter().map(|found| found["ms"].as_u64().unwrap());
        assert_eq!(parts.sum::<u64>(), finish - submit);
    }
}

#[test]
fn a_missing_run_or_job_is_named() {
    let desk = desk("not-uber");
    desk.refuses("explain", &["no run here yet"]);
    desk.ok("run case.toml");
    desk.refuses("explain nosuchjob", &["nosuchjob", "no such job"]);
}

#[test]
fn a_job_is_found_among_more_than_are_read_at_once() {
    let desk = Desk::new();
    let jobs = r#"{ count = 1000, every = '20s' }, { name = 'a","user":"b', id = 'x', map_time = '1h' }"#;
    desk.write("many.toml", format!("jobs = [{jobs}, {{ name = '7' }}, {{ name = 'twin' }}, {{ name = 'twin' }}]"));
    desk.ok("run many.toml --out run");
    assert!(desk.read("run/jobs.jsonl").len() > 2 << 20);
    assert_eq!(desk.ok("explain run --json").json()["jobs"], 1004);
    let name = |job: &str| desk.ok(&format!("explain run {job} --json")).json()["name"].clone();
    assert_eq!(["x", "slowest", "7", "1004"].map(name), [r#"a","user":"b"#, r#"a","user":"b"#, "7", "job-1000"]);
    desk.refuses("explain run twin", &["2 jobs match", "job_1700000000000_0004"]);
    desk.write("run/jobs.jsonl", desk.read("run/jobs.jsonl").replace(r#""name":"job-990""#, "oops"));
    desk.refuses("explain run", &["jobs.jsonl", "at line 994 "]);
}
