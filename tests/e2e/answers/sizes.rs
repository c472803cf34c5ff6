//! Every command gives a container the same size.

use super::{desk_with, recorded_job};
use crate::support::{Desk, number};

const FAIR: (&str, &str) = ("yarn.resourcemanager.scheduler.class", "FairScheduler");

/// The memory of the master's container and of the map's, in a run that must succeed.
fn granted(desk: &Desk, options: &str) -> [u64; 2] {
    assert_eq!(desk.ok(&format!("run {options} --attempts --out run --json")).json()["succeeded"], 1, "{options}");
    let attempts = desk.csv("run/attempts.csv");
    ["am", "map"].map(|kind| number(attempts.iter().find(|attempt| attempt["kind"] == kind).unwrap(), "memory_mb"))
}

#[test]
fn the_assumed_cluster_grows_for_a_size_in_any_spelling() {
    for case in ["size-heap.json", "size-unit.json"] {
        assert_eq!(granted(&desk_with(case), &format!("--workload {case}")), [2048, 10_240]);
    }
    let desk = Desk::new();
    desk.write("master.json", recorded_job(1, "SUCCESS", &[("yarn.app.mapreduce.am.resource.memory", "12Gi")]));
    assert_eq!(granted(&desk, "--workload master.json"), [12_288, 1024]);
}

#[test]
fn the_assumed_cluster_holds_containers_as_its_scheduler_rounds_them() {
    let desk = Desk::new();
    desk.write("job.json", recorded_job(1, "SUCCESS", &[("mapreduce.map.memory.mb", "10240")]));
    assert_eq!(granted(&desk, "--workload job.json -D yarn.scheduler.minimum-allocation-mb=3072"), [3072, 12_288]);
}

#[test]
fn recorded_usage_is_rounded_to_fairs_increment_as_a_replay_is() {
    let desk = desk_with("fair-increment.json");
    let usage = desk.ok("usage fair-increment.json --json").json();
    assert_eq!(usage[0]["memory_mb_ms"], 15_360_000, "{usage}");
    assert_eq!(granted(&desk, "--workload fair-increment.json --scheduler fair"), [1536, 1536]);
}

#[test]
fn recorded_usage_follows_each_schedulers_rounding_and_no_maximum() {
    let minimum = |megabytes| ("yarn.scheduler.minimum-allocation-mb", megabytes);
    let cases: [(&[_], u64); 4] = [
        (&[minimum("4000")], 12_000),
        (&[minimum("4000"), FAIR], 9216),
        (&[minimum("0"), FAIR, ("yarn.resource-types.memory-mb.increment-allocation", "2Gi")], 10_240),
        (&[(FAIR.0, "com.example.OwnScheduler")], 9216),
    ];
    for (cluster, megabytes) in cases {
        let desk = Desk::new();
        desk.write("job.json", recorded_job(1, "SUCCESS", &[cluster, &[("mapreduce.map.memory.mb", "9000")]].concat()));
        assert_eq!(desk.ok("usage job.json --json").json()[0]["memory_mb_ms"], megabytes * 10_000, "{cluster:?}");
    }
}

#[test]
fn the_offered_load_is_of_containers_as_the_scheduler_rounds_them() {
    let desk = Desk::new();
    desk.write("job.toml", "jobs = [{ am_memory = 1100, containers = [{ memory = 1100, time = '1h' }] }]");
    let load = |options| desk.ok(&format!("inspect job.toml --json {options}")).json()["mean_load_mb"].clone();
    assert_eq!([load(""), load("--scheduler fair -D yarn.scheduler.increment-allocation-mb=512")], [4096, 3072]);
}
