//! A job that the configuration lost improves no figure.

use serde_json::{Value, json};

use super::{desk_with, recorded_job};
use crate::support::{Desk, Printed, assert_holds};

/// `large` fills the node for an hour, unless it is killed for asking more than the maximum allocation.
const LARGE_AND_SMALL: &str = r#"
scheduler = "fifo"
nodes = [{ count = 1, memory = "10GiB" }]
jobs = [
    { name = "large", queue = "a", reduces = 0, map_time = "1h", hadoop = { "mapreduce.map.memory.mb" = 8192 } },
    { name = "small", queue = "b", submit = "1m", reduces = 0, map_time = "10s" },
]
"#;
const MAXIMUM: &str = "yarn.scheduler.maximum-allocation-mb";

fn size(desk: &Desk, code: i32, line: &str, target: &str) -> Printed {
    Printed::by(desk.command(&format!("size {line} --target")).arg(target), code)
}

#[test]
fn no_size_meets_a_target_by_killing_every_job() {
    let desk = desk_with("size-all-killed.toml");
    let printed = size(&desk, 1, "size-all-killed.toml", "p95 job time under 3 minutes");
    assert_holds(&printed.out, &["Even with 1,280 nodes", "Jobs were lost: 20 killed", "missed: 20 killed", "16384"]);
    assert_holds(&printed.err, &["more nodes cannot help"]);
    for target in ["mean under 1h", "max wait under 1h", "p50 AM wait under 1h", "makespan under 1h"] {
        let sizing = size(&desk, 1, "size-all-killed.toml --max-nodes 20 --json", target).json();
        let trial = &sizing["trials"][0];
        assert_eq!(
            [&sizing["nodes"], &trial["killed"], &trial["values_ms"]],
            [&json!(null), &json!(20), &json!([null])]
        );
    }
}

#[test]
fn a_failed_job_or_a_loss_in_another_queue_misses_the_target() {
    let desk = Desk::new();
    desk.write("failing.toml", "jobs = [{ count = 99 }, { hadoop = { 'yarnsim.task.failure-rate' = 1 } }]");
    assert_holds(&size(&desk, 1, "failing.toml --max-nodes 20", "p50 under 10h").out, &["missed: 1 failed"]);
    desk.write("two.toml", LARGE_AND_SMALL.replace("fifo", "fair"));
    assert_holds(&size(&desk, 0, "two.toml", "max under 1m in b").out, &["It takes 2 nodes"]);
    let line = format!("two.toml --max-nodes 2 -D {MAXIMUM}=4096");
    assert_holds(&size(&desk, 1, &line, "max under 1m in b").out, &["missed: 1 killed", "large: "]);
}

#[test]
fn a_job_that_failed_in_its_record_too_counts_with_its_time() {
    let desk = Desk::new();
    let jobs =
        [(1, "SUCCESS"), (2, "FAILED"), (3, "KILLED")].map(|(number, outcome)| recorded_job(number, outcome, &[]));
    desk.write("day.json", jobs.concat());
    let sizing = size(&desk, 0, "--workload day.json --nodes 8 --min-nodes 8 --json", "max under 5m").json();
    let run = desk.ok("run --workload day.json --nodes 8 --json").json();
    assert_eq!(run["failed"], 1);
    assert!(sizing["trials"][0]["values_ms"][0].as_u64() >= run["unsuccessful_jobs"][0]["time_ms"].as_u64());
}

#[test]
fn an_owner_who_gives_up_meets_no_target_unless_the_job_has_no_end() {
    let desk = Desk::new();
    let waves = "containers = [{ count = 8, memory = '6GiB', time = '1m' }]";
    desk.write("impatient.toml", format!("scheduler = 'fifo'\njobs = [{{ kill_after = '90s', {waves} }}]"));
    let out = size(&desk, 0, "impatient.toml", "max under 3m").out;
    assert_holds(&out, &["It takes 8 nodes", "Killed by its owner"]);
    desk.write("service.toml", format!("jobs = [{{ kill_after = '90s', lifetime = '1d', {waves} }}]"));
    assert_holds(&size(&desk, 0, "service.toml", "max under 3m").out, &["It takes 1 node"]);
}

#[test]
fn a_sweeps_variant_that_loses_a_job_has_no_figures() {
    let desk = Desk::new();
    desk.write("two.toml", LARGE_AND_SMALL);
    let printed = desk.ok(&format!("sweep two.toml --vary {MAXIMUM}=8192,4096 --seeds 2 --out sweep"));
    assert_holds(&printed.out, &["No figures are given for 1 variant"]);
    let unknown = ["cost", "data_local", "workflow_time_p50_ms", "workflow_time_p95_ms", "missed_deadlines"];
    for row in desk.csv("sweep/sweep.csv").iter().filter(|row| !unknown.contains(&row["measure"].as_str())) {
        let is_withheld = row[MAXIMUM] == "4096" && row["measure"] != "unsuccessful";
        assert_eq!(row["mean"].is_empty(), is_withheld, "{row:?}");
        assert!(!is_withheld || row["change"].is_empty(), "{row:?}");
    }
    assert!(desk.csv("sweep/runs.csv").iter().all(|run| run["makespan_ms"].is_empty() == (run[MAXIMUM] == "4096")));

    // Where every variant loses the same job, they did the same work.
    desk.ok(&format!("sweep two.toml --vary {MAXIMUM}=2048,4096 --seeds 2 --out alike"));
    assert!(desk.csv("alike/runs.csv").iter().all(|run| !run["job_time_mean_ms"].is_empty()));
}

#[test]
fn a_run_that_lost_a_job_is_credited_no_gain() {
    let desk = Desk::new();
    desk.write("two.toml", LARGE_AND_SMALL).ok("run two.toml --out whole");
    desk.ok(&format!("run two.toml -D {MAXIMUM}=4096 --out lossy"));
    let fields = |line| {
        let comparison = desk.ok(line).json();
        Value::from_iter(["lost", "faster_in_b", "slower_in_b", "winners", "losers"].map(|key| comparison[key].clone()))
    };
    assert_eq!(fields("compare whole lossy --json"), json!([[0, 1], null, 0, [], []]));
    assert_eq!(fields("compare lossy whole --json"), json!([[1, 0], 0, null, [], []]));
    let out = desk.ok("compare whole lossy").out;
    assert_holds(&out, &["B lost 1 job that A did not", "1 job succeeded in both: 0 slower in B."]);
    let mean = out.lines().find(|line| line.contains("Job time mean")).unwrap();
    assert!(mean.ends_with(" -"), "{out}");
}

#[test]
fn a_lost_job_does_not_raise_the_share_of_memory_that_the_others_held() {
    let desk = Desk::new();
    desk.write("two.toml", LARGE_AND_SMALL.replace("count = 1", "count = 2")).ok("run two.toml --out whole");
    desk.ok(&format!("run two.toml -D {MAXIMUM}=4096 --out lossy"));
    let overall = &desk.ok("compare whole lossy --json").json()["overall"];
    let [whole, lossy] = [0, 1].map(|side| overall[side]["memory_utilisation"].as_f64().unwrap());
    assert!((whole / lossy - 1.0).abs() < 0.1, "{whole} {lossy}");
}

#[test]
fn a_replay_that_kills_its_jobs_has_no_error_to_show() {
    let desk = Desk::new();
    desk.write("day.json", recorded_job(1, "SUCCESS", &[]));
    let errors = &desk.ok("validate day.json -D mapreduce.map.memory.mb=99999 --json").json()["replay"];
    assert_eq!(errors, &json!({"jobs": 1, "median": null, "p90": null, "median_ms": null, "bias": null, "close": 0}));
}

#[test]
fn a_report_says_whose_times_it_shows_and_gives_a_stalled_run_no_end() {
    let desk = Desk::new();
    desk.write("stall.toml", "jobs = [{}, { containers = [{ memory = '8GiB', time = '1s' }] }]");
    desk.exits(3, "run stall.toml --nodes 1 --scheduler fifo --out run");
    assert_holds(&desk.read("run/report.html"), &["<b>-</b>until the last ended", "are of the jobs that succeeded"]);
}

#[test]
fn a_job_that_was_killed_in_its_record_is_not_lost_to_the_slower_run() {
    let desk = Desk::new();
    let jobs = [(1, "SUCCESS"), (2, "KILLED")].map(|(number, outcome)| recorded_job(number, outcome, &[]));
    // The second job's map succeeded, so a master that starts sooner finishes before the kill.
    desk.write("day.json", jobs.concat().replace(r#""result":"KILLED""#, r#""result":"SUCCESS""#));
    for (run, init_ms) in [("fast", 0), ("slow", 60_000)] {
        desk.ok(&format!("run --workload day.json --nodes 8 -D yarnsim.am.init-ms={init_ms} --out {run}"));
    }
    let comparison = desk.ok("compare slow fast --json").json();
    assert_eq!(comparison["left_out"][0]["state"], json!(["KILLED", "SUCCEEDED"]));
    assert_eq!([&comparison["lost"], &comparison["slower_in_b"]], [&json!([0, 0]), &json!(0)]);
}
