//! Custom resources, the masters' label and Hadoop's versions.

use crate::support::{Desk, assert_holds, number};

fn minutes(desk: &Desk, run: &str) -> u64 {
    desk.json(&format!("{run}/summary.json"))["makespan_ms"].as_u64().unwrap() / 60_000
}

#[test]
fn gpus_limit_a_job_under_each_scheduler() {
    let desk = Desk::with_cases("features");
    for scheduler in ["capacity", "fair"] {
        desk.ok(&format!("run gpus.toml --scheduler {scheduler} --out {scheduler}"));
        assert_eq!(minutes(&desk, scheduler), 40);
        assert_holds(&desk.ok(&format!("explain {scheduler} train")).out, &["yarn.io/gpu"]);
        let timeline = desk.csv(&format!("{scheduler}/timeline.csv"));
        assert_eq!(timeline.iter().map(|row| number(row, "used_yarn.io/gpu")).max(), Some(4));
    }
    desk.ok("run gpus.toml -D yarn.nodemanager.resource-type.yarn.io/gpu=4 --out more");
    assert_eq!(minutes(&desk, "more"), 20);
    assert_holds(&desk.ok("usage capacity --by job --json").out, &["yarn.io/gpu"]);
    desk.ok("run capacity --out again");
    desk.ok("report again");
    assert_eq!(desk.files("capacity"), desk.files("again"));
}

#[test]
fn a_resource_that_is_not_declared_gets_a_notice() {
    let printed = Desk::with_cases("features").ok("run gpus.toml -D mapreduce.map.resource.yarn.io/fpga=1").out;
    assert_holds(&printed, &["yarn.io/fpga", "yarn.resource-types does not list"]);
    assert_eq!(printed.matches("does not list").count(), 1, "{printed}");
}

#[test]
fn masters_wait_for_the_core_nodes() {
    let desk = Desk::with_cases("features");
    desk.ok("run masters-on-core.toml --out pinned");
    desk.ok("run masters-on-core.toml -D yarn.node-labels.am.default-node-label-expression= --out free");
    assert_eq!(["pinned", "free"].map(|run| minutes(&desk, run)), [30, 10]);
}

const THREE_QUEUES: &str = "name,queue,submit,maps\na,etl,0,4\nb,adhoc,0,4\nc,web,0,4\n";

#[test]
fn each_run_says_which_version_applies() {
    let desk = Desk::new();
    desk.write("jobs.csv", THREE_QUEUES);
    for version in ["3.3", "3.4", "3.5"] {
        let printed = desk.ok(&format!("run --workload jobs.csv --hadoop-version {version} --out {version}")).out;
        assert_holds(&printed, &[&format!("Hadoop {version}")]);
        let summary = desk.json(&format!("{version}/summary.json"));
        assert!(summary["hadoop_version"] == version && summary["succeeded"] == 3, "{summary}");
    }
    let printed = desk.ok("run --hadoop-version 3.3 -D yarn.scheduler.capacity.user-limit-factor=2").out;
    assert_holds(&printed, &["has no effect in Hadoop 3.3"]);
}

#[test]
fn the_nodes_show_the_version_unless_the_queues_or_the_user_say_otherwise() {
    let desk = Desk::new();
    desk.write(
        "nodes.json",
        r#"{"node": {"id": "a:1", "version": "3.1.1.7.2", "usedMemoryMB": 0, "availMemoryMB": 8192}}"#,
    );
    let weight = "-D yarn.scheduler.capacity.root.queues=default -D yarn.scheduler.capacity.root.default.capacity=1w";
    for (options, version) in [("", "3.3"), (weight, "3.4"), ("--hadoop-version 3.5", "3.5")] {
        desk.ok(&format!("run --topology nodes.json {options} --out {version}"));
        assert_eq!(desk.json(&format!("{version}/summary.json"))["hadoop_version"], version);
    }
}
