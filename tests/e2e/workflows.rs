//! Jobs that follow jobs: `after`, `waits_for` and `deadline`, and the chains that records show.

use std::collections::BTreeMap;

use crate::causes::{assert_cause, explain};
use crate::histories::desk_with;
use crate::support::{Desk, Printed, Row, assert_holds, number};

const DIAMOND: &str = r#"
    nodes = [{ count = 8 }]
    hadoop = { "yarn.scheduler.capacity.maximum-am-resource-percent" = 0.5 }
    jobs = [
      { name = "extract", maps = 4, map_time = "30s", workflow = "nightly" },
      { name = "short", maps = 1, map_time = "5s", after = ["extract"], deadline = "10m" },
      { name = "long", maps = 100, map_time = "60s", after = ["extract"] },
      { name = "load", maps = 1, map_time = "5s", after = ["short", "long"], deadline = "150s" },
      { name = "apart", maps = 1, map_time = "5s" },
    ]"#;

fn jobs(desk: &Desk, run: &str) -> BTreeMap<String, Row> {
    desk.csv(&format!("{run}/jobs.csv")).into_iter().map(|job| (job["name"].clone(), job)).collect()
}

/// From the end of one job to the submission of another.
fn gap(jobs: &BTreeMap<String, Row>, earlier: &str, later: &str) -> i64 {
    number(&jobs[later], "submit_ms") as i64 - number(&jobs[earlier], "finish_ms") as i64
}

#[test]
fn a_job_is_submitted_when_the_last_that_it_follows_has_ended() {
    let desk = Desk::new();
    let printed = desk.write("s.toml", DIAMOND).ok("run s.toml --out run");
    let (jobs, summary) = (jobs(&desk, "run"), desk.json("run/summary.json"));
    for (earlier, later) in [("extract", "short"), ("extract", "long"), ("long", "load")] {
        assert!((0..=1000).contains(&gap(&jobs, earlier, later)), "{later}: {jobs:#?}");
    }
    assert_eq!([&jobs["load"]["workflow"], &jobs["apart"]["workflow"]], ["nightly", ""]);
    assert_eq!(summary["workflow_time_ms"]["max"], number(&jobs["load"], "finish_ms"));
    assert_holds(&printed.out, &["Workflows 1; from end to end", "Deadlines 1 of 2 missed"]);
    desk.ok("run run --every-heartbeat --out again");
    assert_eq!(desk.files("run"), desk.files("again"));
}

#[test]
fn explain_follows_the_critical_path() {
    let desk = Desk::new();
    let explained = explain(desk.write("s.toml", DIAMOND), 0, "s.toml", "nightly");
    let path = &explained["critical_path"];
    let steps = path["steps"].as_array().unwrap();
    assert_eq!(Vec::from_iter(steps.iter().map(|step| &step["name"])), ["extract", "long", "load"]);
    let causes: u64 = path["causes"].as_array().unwrap().iter().map(|cause| cause["ms"].as_u64().unwrap()).sum();
    assert_eq!(path["elapsed_ms"], causes + path["between_jobs_ms"].as_u64().unwrap());
    assert_holds(&desk.ok("explain load").out, &["past its deadline", "Workflow nightly has 4 jobs"]);
    assert_holds(&desk.ok("explain").out, &["The slowest workflow"]);
}

#[test]
fn deadlines_and_workflow_times_are_targets_and_measures() {
    let desk = Desk::new();
    desk.write("s.toml", DIAMOND);
    let size = |target: &str| {
        Printed::by(desk.command("size s.toml --json --target").arg(target), 0).json()["nodes"].as_u64().unwrap()
    };
    let nodes = size("no missed deadlines");
    assert_eq!(size("max workflow time under 150001ms"), nodes);
    assert!(size("missed deadlines under 2") < nodes);
    desk.ok(&format!("sweep s.toml --vary nodes={},{nodes} --seeds 1 --out sweep", nodes - 1));
    let rows = desk.csv("sweep/runs.csv").into_iter().filter(|row| row["queue"] == "(all)");
    assert_eq!(Vec::from_iter(rows.map(|row| row["missed_deadlines"].parse::<f64>().unwrap())), [1.0, 0.0]);
    let refused = Printed::by(desk.command("size --target").arg("no missed deadlines"), 2);
    assert_holds(&refused.err, &["none has a deadline"]);
}

#[test]
fn what_follows_a_job_that_did_not_succeed_is_not_run() {
    let desk = Desk::new();
    let printed =
        desk.write("s.toml", DIAMOND.replace("maps = 100,", "maps = 100, kill_after = '9s',")).ok("run s.toml");
    assert_holds(&printed.out, &["REJECTED", "(load): Not run, because \"long\" did not succeed.", "none succeeded"]);
}

#[test]
fn links_that_lead_nowhere_or_round_are_refused() {
    let desk = Desk::new();
    desk.write("typo.toml", DIAMOND.replace("\"short\", \"long\"", "\"lnog\""));
    desk.refuses("run typo.toml", &["after names \"lnog\"", "did you mean \"long\"?"]);
    desk.write("round.toml", DIAMOND.replace("workflow = \"nightly\"", "after = 'load'"));
    desk.refuses("run round.toml", &["lead back to itself"]);
}

#[test]
fn launchers_that_fill_their_queue_deadlock_and_the_limit_is_named() {
    let scenario = r#"
        scheduler = "fair"
        conf = ["fair-scheduler.xml"]
        jobs = [
          { name = "launcher", count = 4, queue = "etl", maps = 1, reduces = 0, map_time = "1s", waits_for = ["child"] },
          { name = "child", count = 4, queue = "etl", maps = 2, map_time = "20s" },
        ]"#;
    let desk = Desk::new();
    let limit = |apps: u32| {
        let queue = format!("<queue name='etl'><maxRunningApps>{apps}</maxRunningApps></queue>");
        desk.write("fair-scheduler.xml", format!("<allocations>{queue}</allocations>")).write("s.toml", scenario)
    };
    assert_holds(&limit(4).exits(3, "run s.toml").err, &["maxRunningApps"]);
    let launcher = explain(limit(5), 0, "s.toml --out run", "run launcher-1");
    assert!(assert_cause(&launcher, "launched jobs", "", &[]) > 20_000);
    let jobs = jobs(&desk, "run");
    for copy in 1..=4 {
        let [launcher, child] = ["launcher", "child"].map(|name| &jobs[&format!("{name}-{copy}")]);
        assert!(number(launcher, "am_start_ms") < number(child, "submit_ms"));
        assert!(number(launcher, "finish_ms") >= number(child, "finish_ms"));
    }
}

#[test]
fn the_jobs_of_a_recorded_query_keep_their_order_and_gaps_on_any_cluster() {
    let desk = desk_with("alone");
    for number in 7..=9 {
        let file = format!("done/job_1798884023991_000{number}_conf.xml");
        let query = "<property><name>hive.query.id</name><value>etl_1</value></property></configuration>";
        desk.write(&file, desk.read(&file).replace("</configuration>", query));
    }
    let mut runs = 0..;
    let mut run = |options: &str| {
        let out = format!("run-{}", runs.next().unwrap());
        desk.ok(&format!("run --workload done --conf conf --only-name slowstart-0.0 --out {out} {options}"));
        gap(&jobs(&desk, &out), "slowstart-0.0", "slowstart-0.05")
    };
    // The history has the first end at 245540, and the second submitted at 253724.
    for options in ["", "-D mapreduce.job.running.map.limit=1"] {
        assert!((8184..=9184).contains(&run(options)), "{options}");
    }
    assert!(run("-D mapreduce.job.running.map.limit=1 -D yarnsim.workflows.infer=false") < 0);
}
