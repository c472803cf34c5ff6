//! `yarnsim compare`.

use serde_json::json;

use crate::support::{Desk, assert_holds, number};

#[test]
fn jobs_are_paired_and_the_winners_and_losers_named() {
    let desk = Desk::new();
    desk.ok("run -D mapreduce.job.ubertask.enable=false --out normal");
    desk.ok("run -D mapreduce.job.ubertask.enable=true --out uber");
    let comparison = desk.ok("compare normal uber --json").json();
    let names = |list: &str| {
        comparison[list].as_array().unwrap().iter().map(|job| job["name"].as_str().unwrap()[..4].to_owned())
    };
    assert!(names("winners").eq(["tiny", "tiny"]) && names("losers").eq(["wide", "wide"]));
    for (side, run) in ["normal", "uber"].into_iter().enumerate() {
        let longest = desk.csv(&format!("{run}/jobs.csv")).iter().map(|job| number(job, "finish_ms")).max();
        assert_eq!(comparison["overall"][side]["job_time_ms"]["max"], json!(longest));
    }
    assert_holds(
        &desk.ok("compare normal uber").out,
        &["4 jobs succeeded in both: 2 faster in B, 2 slower", "Fairness"],
    );
    let same = desk.ok("compare uber uber --json").json();
    assert!(same["overall"][0] == same["overall"][1] && same["winners"] == json!([]) && same["losers"] == json!([]));
}

#[test]
fn a_rejection_leads_and_does_not_flatter() {
    let desk = Desk::new();
    desk.write("two.toml", "jobs = [{ name = 'quick' }, { name = 'slow', queue = 'etl', map_time = '1h' }]");
    desk.ok("run two.toml --scheduler fair --out fair");
    desk.ok("run two.toml --scheduler capacity --out capacity");
    let comparison = desk.ok("compare fair capacity --json").json();
    assert_eq!(
        (&comparison["paired"], &comparison["left_out"][0]["state"]),
        (&json!(1), &json!(["SUCCEEDED", "REJECTED"]))
    );
    assert!(comparison["overall"][0]["job_time_ms"]["max"].as_u64().unwrap() < 60_000);
    let out = desk.ok("compare fair capacity").out;
    assert_holds(
        out.split_once("succeeded in both:").unwrap().0,
        &["1 job did not succeed", "slow", "REJECTED", "etl"],
    );
    desk.ok("run --out other");
    desk.refuses("compare fair other", &["no job in common"]);
}

#[test]
fn slowdown_and_fairness_show_who_waited() {
    let desk = Desk::new();
    let job = "{ count = 2, containers = [{ memory = '6GiB', time = '10m' }] }";
    desk.write("two.toml", format!("scheduler = 'fifo'\njobs = [{job}]")).ok("run two.toml --nodes 1 --out one");
    desk.ok("run two.toml --nodes 4 --out four");
    let overall = &desk.ok("compare one four --json").json()["overall"];
    let figure = |path: &str| (overall.pointer(path).unwrap().as_f64().unwrap() * 10.0).round() / 10.0;
    // On one node the second job takes twice as long, so Jain's index is (1 + 1/2)² / (2 (1 + 1/4)).
    assert_eq!(["/0/slowdown/max", "/0/fairness", "/1/slowdown/max", "/1/fairness"].map(figure), [2.0, 0.9, 1.0, 1.0]);
}

#[test]
fn a_run_folder_repeats_with_a_change_that_compare_names() {
    let desk = Desk::new();
    desk.ok("run --out a");
    desk.ok("run a --out same");
    assert_holds(&desk.ok("compare a same").out, &["4 jobs succeeded in both, and no time or measure changed"]);
    desk.ok("run a --scheduler fifo -D yarnsim.am.init-ms=9000 --out b");
    let differences = json!([
        {"key": "overrides.yarn.resourcemanager.scheduler.class", "values": [null, "FifoScheduler"]},
        {"key": "overrides.yarnsim.am.init-ms", "values": [null, "9000"]},
    ]);
    assert_eq!(desk.ok("compare a b --json").json()["differences"], differences);
    assert_holds(&desk.ok("compare a b").out, &["The scenarios differ in", "yarnsim.am.init-ms"]);
}
