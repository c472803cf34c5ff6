//! `yarnsim run` and the folder that it writes.

use std::collections::BTreeSet;
use std::process::Stdio;

use crate::support::{Desk, Row, assert_holds, number};

/// Failures, stragglers and a lost node, so that every source of chance is in play.
const ROUGH: &str = r#"
hadoop = { "yarnsim.task.failure-rate" = 0.1, "yarnsim.task.straggler-rate" = 0.1 }
nodes = [{ count = 4 }]
jobs = [{ count = 6, every = "15s", maps = 12, reduces = 2, input = "1GiB", map_time = "lognormal(20s, 10s)" }]
faults = [{ at = "40s", kind = "crash", node = "node-2" }]
"#;

#[test]
fn the_folder_has_its_files_and_they_agree() {
    let desk = Desk::new();
    desk.ok("run --attempts --out run");
    let names: Vec<_> = desk.files("run").into_keys().collect();
    let expected = "attempts.csv gantt.csv intervals.csv jobs.csv jobs.jsonl nodes.csv report.html scenario.toml summary.json timeline.csv waits.csv";
    assert_eq!(names.join(" "), expected);
    let header = |name| desk.read(name).lines().next().unwrap().to_owned();
    let jobs = "job_id,source_id,name,user,queue,state,uber,not_uber,maps,reduces,submit_ms,am_start_ms,finish_ms,framework,\
         workflow,deadline_ms,submit_date,finish_date";
    assert_eq!(header("run/jobs.csv"), jobs);
    let attempts = "job_id,attempt_id,kind,container_id,node,memory_mb,vcores,requested_ms,start_ms,finish_ms,state,";
    assert!(header("run/attempts.csv").starts_with(attempts));

    let (summary, jobs, attempts) =
        (desk.json("run/summary.json"), desk.csv("run/jobs.csv"), desk.csv("run/attempts.csv"));
    let containers: BTreeSet<_> = attempts.iter().map(|attempt| &attempt["container_id"]).collect();
    assert_eq!((&summary["format"], &summary["jobs"]), (&1.into(), &4.into()));
    assert_eq!(summary["containers"], containers.len());
    assert_eq!(summary["makespan_ms"], jobs.iter().map(|job| number(job, "finish_ms")).max().unwrap());
    let timeline = desk.csv("run/timeline.csv");
    assert!(timeline.iter().any(|row| number(row, "used_mb") > 0) && number(timeline.last().unwrap(), "used_mb") == 0);
    for job in &jobs {
        let waits = desk.csv("run/waits.csv").into_iter().filter(|wait| wait["job_id"] == job["job_id"]);
        assert_eq!(
            waits.map(|wait| number(&wait, "ms")).sum::<u64>(),
            number(job, "finish_ms") - number(job, "submit_ms")
        );
    }
}

#[test]
fn attempts_have_hadoops_ids_and_uber_subtasks_name_their_masters_container() {
    let desk = Desk::new();
    desk.ok("run --attempts --out run");
    let mut attempts = desk.csv("run/attempts.csv");
    attempts.sort_by_key(|attempt| (attempt["job_id"].clone(), attempt["kind"].clone()));
    let show = |row: &Row| ["attempt_id", "container_id", "memory_mb"].map(|column| &*row[column]).join(" ");
    let shown: Vec<_> = attempts[..5].iter().map(|row| show(row).replace("1700000000000", "T")).collect();
    let expected = [
        "appattempt_T_0001_000001 container_T_0001_01_000001 2048",
        "attempt_T_0001_m_000000_0 container_T_0001_01_000001 0",
        "attempt_T_0001_r_000000_0 container_T_0001_01_000001 0",
        "appattempt_T_0002_000001 container_T_0002_01_000001 2048",
        "attempt_T_0002_m_000000_0 container_T_0002_01_000002 1024",
    ];
    assert_eq!(shown, expected);
}

#[test]
fn the_counters_of_the_attempts_that_succeeded_add_up_to_the_jobs() {
    let desk = Desk::new();
    desk.write("rough.toml", ROUGH).ok("run rough.toml --attempts --out run");
    let (attempts, usage) = (desk.csv("run/attempts.csv"), desk.ok("usage run --json").json());
    for column in ["cpu_ms", "hdfs_read_bytes", "hdfs_written_bytes", "local_written_bytes", "shuffle_bytes"] {
        let counted = attempts.iter().filter(|row| row["state"] == "SUCCEEDED" && !row[column].is_empty());
        assert_eq!(usage[0][column], counted.map(|row| number(row, column)).sum::<u64>(), "{column}");
    }
}

#[test]
fn a_seed_repeats_byte_for_byte_and_every_heartbeat_changes_nothing() {
    for scheduler in ["capacity", "fair", "fifo"] {
        let desk = Desk::new();
        desk.write("rough.toml", ROUGH);
        let run = |flags: &str, out: &str| {
            let printed = desk.ok(&format!("run {flags} --attempts --out {out}"));
            (printed.out, desk.files(out))
        };
        let first = run(&format!("rough.toml --scheduler {scheduler}"), "first");
        assert!(first == run(&format!("rough.toml --scheduler {scheduler}"), "again"), "{scheduler}");
        assert!(first == run(&format!("rough.toml --scheduler {scheduler} --every-heartbeat"), "every"), "{scheduler}");
        assert!(first == run("first/scenario.toml", "resolved"), "{scheduler}");
        assert_ne!(first.1["jobs.csv"], run("first/scenario.toml --seed 2", "other").1["jobs.csv"]);
    }
}

#[test]
fn faults_by_job_number_refuse_a_change_of_workload() {
    let desk = Desk::new();
    desk.write("kill.toml", "jobs = [{ maps = 1 }]\nfaults = [{ at = '1s', kind = 'kill', job_number = 1 }]");
    desk.write("more.csv", "submit,maps\n0s,1\n").ok("run kill.toml");
    desk.ok("run --workload more.csv");
    desk.refuses("run kill.toml --workload more.csv", &["job_number"]);
}

#[test]
fn a_runs_number_names_that_run_and_not_a_job() {
    let desk = Desk::new();
    desk.ok("run");
    desk.ok("run --nodes 1 --node-memory 32GiB");
    assert_eq!(desk.ok("explain 0001").out, desk.ok("explain runs/0001").out);
    assert_eq!(desk.ok("explain 1").out, desk.ok("explain runs/0002 1").out);
}

#[test]
fn attempts_add_a_file_and_change_no_other() {
    let desk = Desk::new();
    desk.write("rough.toml", ROUGH).ok("run rough.toml --out without");
    desk.ok("run rough.toml --attempts --out with");
    let mut with = desk.files("with");
    assert!(with.remove("attempts.csv").is_some() && with == desk.files("without"));
}

#[test]
fn nothing_is_overwritten() {
    let desk = Desk::new();
    let runs: Vec<_> =
        (0..4).map(|_| desk.command("run").stdout(Stdio::null()).stderr(Stdio::null()).spawn()).collect();
    assert!(runs.into_iter().all(|run| run.unwrap().wait().unwrap().success()));
    assert!((1..=4).all(|number| desk.csv(&format!("runs/000{number}/jobs.csv")).len() == 4));
    desk.refuses("run --out runs/0002", &["runs/0002", "not empty", "--out"]);
    desk.write("notes/mine.txt", "keep").refuses("run --out notes", &["not empty"]);
    desk.refuses("run --out notes/mine.txt", &["notes/mine.txt", "cannot make this folder"]);
    assert_eq!(desk.files("notes"), [("mine.txt".to_owned(), "keep".to_owned())].into());
}

#[test]
fn the_summary_leads_with_jobs_that_did_not_succeed_and_ends_with_notices() {
    let desk = Desk::new();
    desk.write("two.toml", "jobs = [{ name = 'fine' }, { name = 'astray', queue = 'nowhere' }]");
    let out = desk.ok("run two.toml -D mapreduce.job.ubertask.enabled=true").out;
    assert!(out.starts_with("1 of 2 jobs did not succeed: 1 rejected.\n  REJECTED job_1700000000000_0002 (astray): "));
    assert_holds(out.lines().nth(1).unwrap(), &["nowhere"]);
    assert_holds(out.split_once("\nNotices\n").unwrap().1, &["mapreduce.job.ubertask.enabled"]);
    assert_holds(&out, &["Waiting   start-up leads"]);
}

#[test]
fn names_stay_text_in_spreadsheets_and_terminals() {
    let desk = Desk::new();
    desk.write("names.toml", r#"jobs = [{ name = "=SUM(A1,\"x\")\n\u001b[2J", user = "@me", id = "-1" }]"#);
    assert!(!desk.ok("run names.toml --out run").out.contains('\x1b'));
    let job = &desk.csv("run/jobs.csv")[0];
    assert_eq!([&job["name"], &job["user"], &job["source_id"]], ["'=SUM(A1,\"x\")\n\x1b[2J", "'@me", "'-1"]);
    assert_holds(&desk.ok("usage run --by user --csv").out, &["\n'@me,"]);
    assert_eq!(desk.ok("usage run --by user --json").json()[0]["group"], "@me");
}

#[test]
fn a_killed_run_is_read_up_to_its_last_whole_job_and_a_damaged_one_is_refused() {
    let desk = Desk::new();
    desk.ok("run --out run");
    let (jobs, mut summary) = (desk.read("run/jobs.jsonl"), desk.json("run/summary.json"));
    desk.write("run/jobs.jsonl", &jobs[..jobs.len() - 50])
        .refuses("usage run", &["jobs.jsonl", "line 4", "scenario.toml"]);
    (summary["ending"], summary["jobs"]) = ("unfinished".into(), ().into());
    let usage = desk.write("run/summary.json", summary.to_string()).ok("usage run --json");
    assert_eq!(usage.json()[0]["jobs"], 3);
    assert_holds(&usage.err, &["has not ended"]);
    summary["format"] = 2.into();
    desk.write("run/summary.json", summary.to_string()).refuses("report run", &["summary.json", "format 2"]);
    desk.refuses("report absent", &["absent", "not a run folder"]);
    desk.refuses("report", &["no run here yet"]);
}

mod public_data {
    use super::*;
    use crate::support::Printed;

    #[test]
    #[ignore = "reads the public data"]
    fn the_2009_day_finishes_on_600_nodes() {
        let trace = std::env::var("YARNSIM_DATA").unwrap() + "/swim/FB-2009_samples_24_times_1hr_0.tsv";
        let desk = Desk::new();
        let printed = Printed::by(desk.command("run --nodes 600 --out run --workload").arg(trace), 0);
        assert!(printed.out.starts_with("All 5,894 jobs succeeded."), "{}", printed.out);
        assert_eq!(desk.csv("run/jobs.csv").iter().filter(|job| job["state"] == "SUCCEEDED").count(), 5894);
    }
}

#[test]
fn uber_jobs_do_not_count_towards_locality() {
    let desk = Desk::new();
    desk.write("small.toml", "jobs = [{ input = '1MiB' }]");
    desk.ok("run small.toml --nodes 1 -D mapreduce.job.ubertask.enable=true --out uber");
    let summary = desk.json("uber/summary.json");
    assert_eq!((&summary["uber_jobs"], summary["data_local"].as_f64()), (&1.into(), None));
}

#[test]
fn a_slowstart_above_one_is_named_as_the_cause_of_the_stall() {
    let (desk, key) = (Desk::new(), "mapreduce.job.reduce.slowstart.completedmaps");
    desk.write("small.toml", "jobs = [{ input = '1MiB' }]").exits(3, &format!("run small.toml -D {key}=90 --out run"));
    assert_holds(desk.json("run/summary.json")["stall"].as_str().unwrap(), &["waits for 90 of 1 maps", key]);
}
