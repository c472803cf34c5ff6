//! `yarnsim sweep`.

use std::fs;
use std::process::Command;

use crate::support::{Desk, Printed, assert_holds, number};

const SCENARIO: &str = r#"
[[workloads]]
every = "10s"
count = 8
classes = [{ maps = "uniform(5, 30)", map_time = "lognormal(20s, 10s)" }]
"#;
const SWEEP: &str = "sweep day.toml --vary scheduler=fifo,fair --vary nodes=3,9 --seeds 3";

fn desk() -> Desk {
    let desk = Desk::new();
    desk.write("day.toml", SCENARIO);
    desk
}

#[test]
fn each_row_is_the_run_with_those_settings() {
    let desk = desk();
    let estimates =
        desk.ok(&format!("{SWEEP} --vary load=2 --vary mapreduce.map.memory.mb=2048 --out sweep --json")).json();
    let runs = desk.csv("sweep/runs.csv");
    let all: Vec<_> = runs.iter().filter(|run| run["queue"] == "(all)").collect();
    assert_eq!((all.len(), &*all[7]["scheduler"], &*all[7]["nodes"], &*all[7]["seed"]), (12, "fair", "3", "2"));
    let alone =
        desk.ok("run day.toml --scheduler fair --nodes 3 --seed 2 --load 2 -D mapreduce.map.memory.mb=2048 --json");
    assert_eq!(alone.json()["job_time_ms"]["p95"], number(all[7], "job_time_p95_ms"));

    let is_wanted = |row: &&serde_json::Value| row["nodes"] == "9" && row["measure"] == "job_time_mean_ms";
    let larger = estimates.as_array().unwrap().iter().find(is_wanted).unwrap();
    let time = |run: usize| number(all[run], "job_time_mean_ms") as f64;
    let change = (0..3).map(|seed| time(3 + seed) - time(seed)).sum::<f64>() / 3.0;
    let [low, mean, high] = ["change_low", "change", "change_high"].map(|name| larger[name].as_f64().unwrap());
    assert!((mean - change).abs() < 1e-3 && low < mean && mean < high && mean < 0.0, "{larger}");
    assert_eq!(desk.csv("sweep/sweep.csv").len(), estimates.as_array().unwrap().len());
    assert_holds(&desk.read("sweep/report.html"), &["<svg", "Job time p95"]);
}

#[test]
fn seeds_that_share_a_trace_still_differ_as_they_would_alone() {
    let desk = desk();
    desk.write("jobs.csv", "name,submit,maps,map_time\nscan,0s,30,\"lognormal(20s, 10s)\"\n");
    desk.ok("sweep --workload jobs.csv --vary nodes=3,9 --seeds 2 --out sweep");
    let runs = desk.csv("sweep/runs.csv");
    let times: Vec<u64> =
        runs.iter().filter(|run| run["queue"] == "(all)").map(|run| number(run, "job_time_p95_ms")).collect();
    assert!(times.len() == 4 && times[0] != times[1], "{times:?}");
    for ((nodes, seed), time) in [(3, 1), (3, 2), (9, 1), (9, 2)].into_iter().zip(times) {
        let alone = desk.ok(&format!("run --workload jobs.csv --nodes {nodes} --seed {seed} --json"));
        assert_eq!(alone.json()["job_time_ms"]["p95"], time);
    }
}

#[test]
fn threads_interruptions_and_shares_change_no_byte() {
    let desk = desk();
    let whole = desk.ok(&format!("{SWEEP} --out whole --threads 1"));
    desk.ok(&format!("{SWEEP} --out broken --threads 3"));
    for lost in ["scores/0.json", "scores/7.json", "runs.csv", "sweep.csv", "report.html"] {
        fs::remove_file(desk.path("broken").join(lost)).unwrap();
    }
    assert_holds(&desk.ok(&format!("{SWEEP} --out broken")).err, &["12 runs, 10 done already"]);
    assert!(desk.files("broken") == desk.files("whole"));

    // The batch script, run as Slurm would run it, from a folder whose name needs quoting.
    let folder = "it's $HOME";
    Printed::by(desk.command(&format!("{SWEEP} --slurm 5 --out")).arg(folder), 0);
    let script = desk.path(folder).join("sweep.sbatch");
    for task in ["4", "1", "5", "2", "3"] {
        Printed::by(Command::new("sh").arg(&script).env("SLURM_ARRAY_TASK_ID", task), 0);
    }
    let merged = Printed::by(desk.command("sweep --resume").arg(folder), 0);
    assert_holds(&merged.err, &["12 runs, 12 done already"]);
    fs::remove_file(script).unwrap();
    assert!(merged.out == whole.out && desk.files(folder) == desk.files("whole"));
}

#[test]
fn a_variant_that_loses_jobs_is_called_out() {
    let desk = desk();
    let out = desk.ok("sweep day.toml --vary mapreduce.map.memory.mb=1024,99999 --seeds 1").out;
    assert!(out.starts_with("In 1 of 2 variants some jobs did not succeed."), "{out}");
}

#[test]
fn a_bad_or_changed_sweep_is_refused_before_it_runs() {
    let desk = desk();
    desk.refuses("sweep day.toml --vary node=1,2", &["a Hadoop key", "nodes"]);
    desk.refuses("sweep day.toml --vary nodes=1,1", &["1 is given twice"]);
    desk.refuses("sweep day.toml --vary nodes=1 --seeds 0", &["1 to 1,000,000 runs"]);
    desk.refuses("sweep day.toml --vary mapreduce.map.memory.mb=1024,lots", &["with mapreduce.map.memory.mb=lots"]);
    assert!(!desk.path("runs").exists());

    desk.write("trace.tsv", "job0\t1\t1\t100\t10\t1\n")
        .ok("sweep --workload trace.tsv --vary nodes=2,3 --slurm 2 --out sweep");
    desk.refuses("sweep --workload trace.tsv --vary nodes=2,4 --out sweep", &["holds another sweep"]);
    desk.refuses("sweep --resume sweep --nodes 4", &["cannot be used with"]);
    desk.write("trace.tsv", "job0\t1\t1\t200\t10\t1\n").refuses("sweep --resume sweep", &["trace.tsv", "has changed"]);
}
