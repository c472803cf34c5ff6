//! What earlier releases stored, in `tests/releases`, opens whole.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use serde_json::{Value, json};
use walkdir::WalkDir;

use crate::support::{Desk, Row, assert_holds, number};

const THIS_RELEASE: &str = env!("CARGO_PKG_VERSION");
const RUNS: [(&str, usize); 4] = [("replay", 21), ("stalled", 2), ("live", 6), ("interrupted", 3)];

/// A copy of what 0.1.0 stored.
fn stored() -> Desk {
    let (desk, release) = (Desk::new(), Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/releases/0.1.0"));
    for file in WalkDir::new(&release).into_iter().map(|entry| entry.unwrap().into_path()).filter(|it| it.is_file()) {
        desk.write(file.strip_prefix(&release).unwrap().to_str().unwrap(), fs::read(&file).unwrap());
    }
    desk
}

/// The same, with the scenarios' paths corrected to where their inputs are now.
fn stored_with_inputs() -> Desk {
    let desk = stored();
    for scenario in ["replay/scenario.toml", "sweep/scenario.toml"] {
        desk.write(scenario, desk.read(scenario).replace("/srv/study/inputs", desk.path("inputs").to_str().unwrap()));
    }
    desk
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().unwrap().iter()
}

fn total(list: &Value, field: &str) -> u64 {
    items(list).map(|item| item[field].as_u64().unwrap_or(0)).sum()
}

fn columns<const N: usize>(rows: &[Row], names: [&str; N]) -> BTreeSet<[String; N]> {
    rows.iter().map(|row| names.map(|name| row[name].clone())).collect()
}

#[test]
fn explain_gives_every_stored_wait_of_every_job() {
    let (desk, mut causes) = (stored(), BTreeSet::new());
    for (run, count) in RUNS {
        let (jobs, waits) = (desk.csv(&format!("{run}/jobs.csv")), desk.csv(&format!("{run}/waits.csv")));
        assert_eq!(jobs.len(), count);
        for job in &jobs {
            let explained = desk.ok(&format!("explain {run} {} --json", job["job_id"])).json();
            assert_eq!([&explained["state"], &explained["queue"]], [&job["state"], &job["queue"]]);
            for wait in waits.iter().filter(|wait| wait["job_id"] == job["job_id"]) {
                let is_it = |shown: &Value| {
                    ["cause", "key", "value", "detail"].iter().all(|&field| shown[field] == wait[field])
                        && shown["ms"] == number(wait, "ms")
                };
                // Of a job's reasons for not running uber, one is shown with its arithmetic and the others by name.
                let is_named = |name: &Value| wait["detail"].starts_with(name.as_str().unwrap());
                let is_shown = items(&explained["causes"]).any(is_it) || items(&explained["not_uber"]).any(is_named);
                assert!(is_shown, "{wait:?} in {explained}");
                causes.insert(wait["cause"].clone());
            }
        }
        let whole = desk.ok(&format!("explain {run} --json")).json();
        assert_eq!(whole["jobs"], count);
        assert_eq!(total(&whole["causes"], "ms"), waits.iter().map(|wait| number(wait, "ms")).sum::<u64>());
    }
    assert_eq!(causes.len(), 22, "every cause and finding of that release");

    assert_holds(&desk.ok("explain replay").out, &["21 jobs took 42m 02s", "7m 09s   17.0%  AM limit, 3 jobs"]);
    assert_holds(&desk.ok("explain live reduce-retried").out, &["SUCCEEDED after 36.2s", "1 reduce attempts failed"]);
    let stall = desk.ok("explain stalled --json").json()["stall"].to_string();
    assert_holds(&stall, &["application masters held 4096 of the cluster's 4096 MB"]);
    assert_holds(&desk.ok("explain interrupted").err, &["has not ended, or was killed"]);
}

#[test]
fn usage_counts_every_stored_job() {
    let desk = stored();
    for (run, count) in RUNS {
        let (usage, details) =
            (desk.ok(&format!("usage {run} --json")).json(), desk.read(&format!("{run}/jobs.jsonl")));
        let held = |line| serde_json::from_str::<Value>(line).unwrap()["reserved"]["memory_mb_ms"].as_u64().unwrap();
        assert_eq!(total(&usage, "jobs"), count as u64);
        assert_eq!(total(&usage, "memory_mb_ms"), details.lines().map(held).sum::<u64>());
    }
    let groups = desk.ok("usage replay --groups inputs/groups.toml --json").json();
    let warehouse = json!({
        "group": "warehouse", "jobs": 11, "opaque_jobs": 6, "cpu_ms": 3_676_554, "true_cpu_ms": 4_067_995,
        "vcore_ms": 11_768_484, "network_bytes": 12_113_149_952_u64, "wasted_ms": 922_286,
    });
    for (field, value) in warehouse.as_object().unwrap() {
        assert_eq!(&groups[0][field], value, "{field}");
    }
}

#[test]
fn report_draws_every_stored_job_and_traces_every_attempt() {
    let desk = stored();
    for (run, _) in RUNS {
        let page = format!("{run}/report.html");
        assert_eq!(fs::remove_file(desk.path(&page)).is_ok(), run != "interrupted");
        desk.ok(&format!("report {run} --groups inputs/groups.toml"));
        for job in desk.csv(&format!("{run}/jobs.csv")) {
            assert_holds(&desk.read(&page), &[&job["job_id"], &job["queue"], "<svg", "Usage by group"]);
        }
    }
    for (run, count) in [("replay", 288), ("live", 28), ("interrupted", 13)] {
        desk.ok(&format!("report {run} --trace {run}.json"));
        let trace = desk.json(&format!("{run}.json"));
        let traced = items(&trace["traceEvents"]).filter(|event| event["args"]["kind"].is_string());
        let traced: BTreeSet<_> = traced
            .map(|event| ["attempt_id", "container_id", "state", "start_ms", "finish_ms"].map(|it| &event["args"][it]))
            .map(|values| values.map(|value| value.to_string().replace('"', "")))
            .collect();
        let jobs = columns(&desk.csv(&format!("{run}/jobs.csv")), ["job_id"]);
        let mut attempts = desk.csv(&format!("{run}/attempts.csv"));
        assert_eq!(attempts.len(), count);
        attempts.retain(|attempt| !attempt["start_ms"].is_empty() && jobs.contains(&[attempt["job_id"].clone()]));
        assert_eq!(traced, columns(&attempts, ["attempt_id", "container_id", "state", "start_ms", "finish_ms"]));
    }
}

#[test]
fn stored_runs_are_compared_with_each_other() {
    let desk = stored();
    let printed = desk.ok("compare live interrupted --json");
    let comparison = printed.json();
    assert_eq!((&comparison["paired"], items(&comparison["left_out"]).count()), (&json!(2), 4));
    assert_eq!(comparison["overall"][1]["job_time_ms"]["p95"], 23_805);
    assert!(!printed.err.contains("may differ") && !printed.out.contains("release"), "{}", printed.err);

    let (summary, itself) = (desk.json("replay/summary.json"), desk.ok("compare replay replay --json").json());
    assert_eq!(itself["paired"], 17);
    assert_eq!(itself["overall"][0]["job_time_ms"], summary["job_time_ms"]);
}

#[test]
fn a_stored_run_is_repeated_with_a_warning_that_names_both_releases() {
    let desk = stored_with_inputs();
    let warning = format!("yarnsim 0.1.0 wrote this scenario; this is {THIS_RELEASE}, whose figures may differ");
    let jobs = |run: &str| columns(&desk.csv(&format!("{run}/jobs.csv")), ["name", "user", "queue", "state", "maps"]);
    let differing = |run: &str, code| {
        assert_holds(&desk.exits(code, &format!("run {run} --out {run}-again")).err, &[&warning]);
        assert_eq!(desk.json(&format!("{run}-again/summary.json"))["release"], THIS_RELEASE);
        let (before, after) = (jobs(run), jobs(&format!("{run}-again")));
        after.symmetric_difference(&before).map(|[name, _, _, state, _]| format!("{name} {state}")).collect::<Vec<_>>()
    };
    assert_eq!(differing("replay", 0), [""; 0]);
    assert_eq!(differing("stalled", 3), [""; 0]);
    assert_eq!(differing("live", 0), ["left-over KILLED", "left-over SUCCEEDED"]);
    assert_eq!(differing("interrupted", 0), ["lost SUCCEEDED"]);

    let printed = desk.ok("compare replay replay-again --json");
    assert_holds(&printed.err, &[&format!("yarnsim 0.1.0 wrote A and {THIS_RELEASE} wrote B"), "may differ"]);
    let release = json!({ "key": "release", "values": ["0.1.0", THIS_RELEASE] });
    assert!(items(&printed.json()["differences"]).any(|difference| *difference == release), "{}", printed.out);

    // The warning is no part of the new run, which repeats to the byte.
    assert!(!desk.ok("run replay-again --out third").err.contains("may differ"));
    assert!(desk.files("third") == desk.files("replay-again"));

    desk.write("inputs/trace.csv", "name\nother\n").refuses("run replay", &["trace.csv", "has changed"]);
}

#[test]
fn a_scenario_keeps_its_release_away_from_its_folder() {
    let desk = Desk::new();
    desk.ok("run --out first");
    let scenario =
        desk.read("first/scenario.toml").replace(&format!("release = {THIS_RELEASE:?}"), "release = '9.9.9'");
    desk.write("mailed.toml", scenario);
    for command in ["run", "sweep --vary nodes=2 --seeds 1"] {
        let printed = desk.ok(&format!("{command} mailed.toml"));
        assert_eq!(printed.err.matches("yarnsim 9.9.9 wrote this scenario").count(), 1, "{}", printed.err);
    }
}

#[test]
fn the_scenarios_that_users_wrote_still_run() {
    let desk = stored();
    for (scenario, jobs, succeeded) in [("day", 21, 17), ("session", 1, 1), ("mixed", 6, 6)] {
        let printed = desk.ok(&format!("run inputs/{scenario}.toml --json"));
        assert_eq!([&printed.json()["jobs"], &printed.json()["succeeded"]], [jobs, succeeded], "{scenario}");
        assert!(!printed.err.contains("may differ"), "{}", printed.err);
    }
}

#[test]
fn a_stored_sweep_is_gathered_and_never_mixed_with_runs_of_this_release() {
    let desk = stored_with_inputs();
    let tables = ["sweep/runs.csv", "sweep/sweep.csv"].map(|table| (table, desk.csv(table)));
    for gathered in ["runs.csv", "sweep.csv", "report.html"] {
        fs::remove_file(desk.path("sweep").join(gathered)).unwrap();
    }
    let printed = desk.ok("sweep --resume sweep");
    assert_holds(&printed.err, &["yarnsim 0.1.0 wrote this sweep", "4 runs, 4 done already"]);
    assert_holds(&printed.out, &["2m 15s", "-7.4s ± 7m 54s"]);
    assert_holds(&desk.read("sweep/report.html"), &["<svg", "Job time p95"]);
    for (table, before) in tables {
        let after = desk.csv(table);
        for row in before {
            assert!(after.iter().any(|now| row.iter().all(|(name, value)| &now[name] == value)), "{table}: {row:?}");
        }
    }

    let design = "--vary scheduler=capacity,fair --seeds 2";
    desk.refuses(&format!("sweep inputs/mixed.toml {design} --out sweep"), &["a sweep of yarnsim 0.1.0", "--resume"]);
    fs::remove_file(desk.path("sweep/scores/3.json")).unwrap();
    desk.refuses("sweep --resume sweep", &["yarnsim 0.1.0 began this sweep", "sweep sweep/scenario.toml into a new"]);
    desk.ok(&format!("sweep sweep/scenario.toml {design} --out new"));
    assert_eq!(desk.json("new/sweep.json")["yarnsim"], THIS_RELEASE);
}
