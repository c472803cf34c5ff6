//! `validate`, and `usage` and `run` on job histories.

use std::fs;

use serde_json::{Value, json};

use crate::real_jobs::{RECORDINGS, recording};
use crate::support::{Desk, assert_holds};

/// A desk with a recording's `conf` and `done` folders on it.
pub fn desk_with(name: &str) -> Desk {
    let desk = Desk::new();
    for folder in ["conf", "done"] {
        for file in recording(name).join(folder).read_dir().unwrap().map(Result::unwrap) {
            desk.write(&format!("{folder}/{}", file.file_name().display()), fs::read(file.path()).unwrap());
        }
    }
    desk
}

/// The name in `done` of the history of the job with this name.
pub fn history_of(desk: &Desk, job: &str) -> String {
    let mut files = desk.path("done").read_dir().unwrap().map(|file| file.unwrap().file_name().into_string().unwrap());
    format!("done/{}", files.find(|file| file.contains(&format!("-{}-", job.replace('-', "%2D")))).unwrap())
}

fn validate(name: &str) -> Value {
    desk_with(name).ok("validate done --conf conf --json").json()
}

/// For each job, its error over what is allowed it: 5% of its time, or one heartbeat if that is more.
fn errors_over_allowance(validation: &Value) -> Vec<f64> {
    let error = |job: &Value| {
        let [recorded, simulated] = ["recorded_ms", "simulated_ms"].map(|key| job[key].as_f64().unwrap());
        (simulated - recorded).abs() / (0.05 * recorded).max(1000.0)
    };
    validation["jobs"].as_array().unwrap().iter().map(error).collect()
}

fn assert_median_is_allowed(mut errors: Vec<f64>, jobs: usize) {
    errors.sort_by(f64::total_cmp);
    assert_eq!(errors.len(), jobs);
    assert!(errors[jobs / 2] <= 1.0, "{errors:.2?}");
}

#[test]
fn the_median_error_is_within_five_percent_or_a_heartbeat() {
    assert_median_is_allowed(RECORDINGS.map(validate).iter().flat_map(errors_over_allowance).collect(), 41);
}

#[test]
fn on_competing_jobs_a_replay_beats_the_estimate_without_queueing() {
    for validation in ["crowded-capacity", "crowded-fair"].map(validate) {
        assert!(validation["jobs"].as_array().unwrap().iter().all(|job| job["recorded_ms"].as_u64() > Some(60_000)));
        let [replay, alone] = ["replay", "no_queueing"].map(|key| validation[key]["median"].as_f64().unwrap());
        assert!(replay * 4.0 < alone, "{replay} against {alone}");
    }
}

#[test]
fn a_fit_finds_overheads_from_half_the_jobs_whatever_it_starts_from() {
    let desk = desk_with("alone");
    let line = "validate done --conf conf --fit -D yarnsim.am.init-ms=20000";
    let fit = &desk.ok(&format!("{line} --json")).json()["fit"];
    assert_eq!((&fit["fitted_jobs"], &fit["held_out"]["jobs"]), (&json!(9), &json!(8)));
    assert!(
        fit["held_out_before"]["median"].as_f64() > Some(0.3) && fit["held_out"]["median"].as_f64() < Some(0.1),
        "{fit}"
    );
    let flag = format!("-D yarnsim.am.init-ms={}\n", fit["settings"]["yarnsim.am.init-ms"]);
    assert_holds(
        &desk.ok(line).out,
        &["21 recorded jobs; 21 ended as recorded", "held out, fitted", &flag, "Worst jobs"],
    );
}

#[test]
fn the_plot_has_two_points_for_each_job_and_overwrites_nothing() {
    let desk = desk_with("crowded-fair");
    desk.ok("validate done --conf conf --plot plot.html");
    assert_eq!(desk.read("plot.html").matches("<circle").count(), 24);
    desk.refuses("validate done --plot plot.html", &["plot.html: this file already exists"]);
}

#[test]
fn workloads_without_records_are_refused() {
    let desk = desk_with("alone");
    desk.write("jobs.csv", "name,submit,maps\na,0s,1\n");
    desk.refuses("validate jobs.csv", &["jobs.csv", "nothing to compare with"]);
    desk.refuses("usage jobs.csv", &["jobs.csv", "records no counters", "yarnsim run --workload"]);
    desk.refuses(&format!("validate {}", history_of(&desk, "map-fails")), &["nothing to compare with"]);
    desk.refuses(&format!("validate {} --fit", history_of(&desk, "sleep")), &["at least two jobs"]);
}

#[test]
fn usage_totals_the_recorded_counters_and_corrects_them() {
    let desk = desk_with("alone");
    let rows = desk.ok("usage done --by job --json").json();
    let row = |name: &str| rows.as_array().unwrap().iter().find(|row| row["name"] == name).unwrap();
    let number = |name: &str, key: &str| row(name)[key].as_u64().unwrap();
    let printed = fs::read_to_string(recording("alone/am.jsonl")).unwrap();
    let block = printed.lines().find(|line| line.contains(row("wordcount")["group"].as_str().unwrap())).unwrap();
    let shown = [
        ("cpu_ms", "CPU time spent (ms)"),
        ("hdfs_written_bytes", "HDFS: Number of bytes written"),
        ("shuffle_bytes", "Reduce shuffle bytes"),
    ];
    shown.iter().for_each(|(key, label)| assert_holds(block, &[&format!("{label}={}\"", number("wordcount", key))]));
    // Every node of the mini cluster is on one host, so only replicas cross the network.
    assert_eq!(number("wordcount", "network_bytes"), 2 * number("wordcount", "hdfs_written_bytes"));
    assert!(number("wordcount", "memory_mb_ms") > number("wordcount", "task_memory_mb_ms"));
    assert!(number("wordcount-uber", "disk_bytes") < number("wordcount-uber", "hdfs_read_bytes") * 3);
    assert!(number("straggler", "true_cpu_ms") > number("straggler", "cpu_ms"));
    assert!(number("map-fails", "wasted_ms") > 0);
}

#[test]
fn a_damaged_history_is_named_among_others_and_an_error_alone() {
    let desk = desk_with("alone");
    desk.write("done/cut.jhist", "Avro-Json\n{}\n{\"type\":");
    let printed = desk.ok("usage done --json");
    assert_eq!(printed.json()[0]["jobs"], 21);
    assert_holds(&printed.err, &["cut.jhist:3: the history is cut off", "files left out: 1 of 22"]);
    desk.refuses("usage done/cut.jhist", &["cut.jhist:3"]);
}

#[test]
fn a_site_file_that_turns_uber_on_reaches_the_small_jobs_of_a_history() {
    let desk = desk_with("alone");
    let property = "<property><name>mapreduce.job.ubertask.enable</name><value>true</value></property>";
    desk.write("uber/mapred-site.xml", format!("<configuration>{property}</configuration>"));
    desk.ok("run --workload done --conf conf uber/mapred-site.xml --out run");
    let jobs = desk.csv("run/jobs.csv");
    let not_uber: Vec<_> =
        jobs.iter().filter(|job| job["uber"] == "false").map(|job| [&job["name"], &job["not_uber"]]).collect();
    assert_eq!(jobs.len(), 21);
    assert_eq!(
        not_uber,
        [["wordcount", "too many reduces"], ["ramp-up", "too many maps; too many reduces; too much RAM"]]
    );
}

mod public_data {
    use super::*;
    use crate::support::Printed;

    /// Each cluster's distinct successful jobs from the time of YARN, replayed on the cluster that its files show.
    #[test]
    #[ignore = "reads the public data"]
    fn the_median_error_is_within_five_percent_or_a_heartbeat() {
        let data = std::path::PathBuf::from(std::env::var("YARNSIM_DATA").unwrap());
        let sources = [
            "jhist/dr-elephant",
            "jhist/hadoop/job_1329348432655_0001-10.jhist",
            "jhist/hadoop/job_1416424547277_0002-1416424775281-root-TeraGen-1416424785433-2-0-SUCCEEDED-default-1416424779349.jhist",
            "rumen/2jobs2min-rumen-jh.json",
        ];
        let public =
            sources.map(|path| Printed::by(Desk::new().command("validate --json").arg(data.join(path)), 0).json());
        let all = public.into_iter().chain(RECORDINGS.map(validate));
        assert_median_is_allowed(all.flat_map(|validation| errors_over_allowance(&validation)).collect(), 48);
    }
}
