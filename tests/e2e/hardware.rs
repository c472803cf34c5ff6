//! Tasks that share their node's cores, disks and link, and their rack's uplink.

use serde_json::Value;

use crate::causes::{assert_cause, elapsed, explain, find};
use crate::support::{Desk, assert_holds};

/// 64 maps whose time follows from their bytes, on four machines of two cores.
const MODELLED: &str = r#"
    nodes = [{ count = 4, racks = 2, memory = "3GiB", vcores = 64, cores = 2, disks = 8 }]
    jobs = [{ input = "8GiB", reduces = 0, output = "0B" }]
    hadoop = { "yarn.scheduler.maximum-allocation-mb" = 2048, "mapreduce.map.speculative" = false }"#;

fn job(scenario: &str, options: &str) -> Value {
    explain(Desk::new().write("s.toml", scenario), 0, &format!("s.toml {options}"), "1")
}

#[test]
fn more_memory_on_the_same_cores_gains_little_and_the_cores_are_named() {
    let [sparse, dense] = ["", "--node-memory 24GiB"].map(|options| job(MODELLED, options));
    assert!(elapsed(&dense) * 10 > elapsed(&sparse) * 7, "{} against {}", elapsed(&dense), elapsed(&sparse));
    let saturated = assert_cause(&dense, "cores saturated", "yarnsim.node.cores", &["sharing their nodes' cores"]);
    assert!(saturated * 2 > elapsed(&dense));
    for relief in ["-D yarnsim.hardware.shared=false", "-D yarnsim.node.cores=32 -D yarnsim.node.disks=32"] {
        let free = job(MODELLED, &format!("--node-memory 24GiB {relief}"));
        assert!(elapsed(&free) * 3 < elapsed(&dense) && find(&free, "cores saturated").is_none(), "{relief}: {free:#}");
    }
}

#[test]
fn crowding_adds_to_what_is_reserved_and_not_to_what_is_used() {
    let usage = |options: &str| {
        let desk = Desk::new();
        desk.write("s.toml", MODELLED).ok(&format!("run s.toml --node-memory 24GiB {options}"));
        desk.ok("usage --json").json()[0].clone()
    };
    let (crowded, free) = (usage(""), usage("-D yarnsim.hardware.shared=false"));
    assert!(crowded["true_cpu_ms"].is_u64() && crowded["true_cpu_ms"] == free["true_cpu_ms"]);
    assert!(crowded["memory_mb_ms"].as_u64().unwrap() > 3 * free["memory_mb_ms"].as_u64().unwrap());
}

#[test]
fn a_time_that_is_given_stays_as_it_is() {
    let given = MODELLED.replace("reduces = 0", "map_time = '20s', reduces = 0");
    let [shared, not] =
        ["true", "false"].map(|on| job(&given, &format!("--node-memory 24GiB -D yarnsim.hardware.shared={on}")));
    assert_eq!(shared, not);
}

#[test]
fn each_device_sets_a_floor_under_a_job_and_is_named() {
    let sort = r#"
        nodes = [{ count = 4, racks = 2, cores = 16, disks = 16 }]
        jobs = [{ input = "4GiB", reduces = 16 }]"#;
    // Over four nodes or two racks, 4 GiB at 4 MiB/s take at least 256 s.
    for (key, cause) in [
        ("yarnsim.node.disks", "disks saturated"),
        ("yarnsim.node.network", "network saturated"),
        ("yarnsim.rack.uplink", "uplink saturated"),
    ] {
        let slowed = job(sort, &format!("-D {key}=4MiB/s"));
        assert!(assert_cause(&slowed, cause, key, &["longer in all"]) > 200_000, "{slowed:#}");
    }
    assert!(elapsed(&job(sort, "")) < 100_000);
}

#[test]
fn hardware_that_makes_no_sense_is_refused() {
    let desk = Desk::new();
    desk.write("s.toml", "[[nodes]]\nnetwork = 'fast'\n").refuses("run s.toml", &["s.toml:2", "network", "Gbit/s"]);
    desk.refuses("run -D yarnsim.node.cores=0", &["yarnsim.node.cores"]);
}

#[test]
fn a_history_shows_its_machines_and_the_run_says_so() {
    let done = crate::real_jobs::recording("what-if/base/done");
    let printed = Desk::new().ok(&format!("run --workload {}", done.display()));
    assert_holds(&printed.out, &["2 nodes", "gigabit: cores = 1,"]);
}
