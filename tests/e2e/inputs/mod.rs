//! The files that operators and researchers have, and what is said when those leave something open.

mod public_data;
mod tables;

use std::fs;

use crate::support::{Desk, assert_holds, number};

#[test]
fn a_summary_line_is_an_application() {
    let desk = Desk::with_cases("inputs");
    desk.ok("run --workload rm-appsummary.log --out run");
    let [job] = &desk.csv("run/jobs.csv")[..] else { panic!("expected one job") };
    assert_eq!((job["name"].as_str(), job["user"].as_str()), ("daily, late", "ana"));
    assert!((100_000..103_000).contains(&number(job, "finish_ms")));
}

#[test]
fn what_describes_no_work_is_refused() {
    let desk = Desk::with_cases("inputs");
    desk.refuses("run --workload application-list.txt", &["has no times or sizes", "yarnsim capture"]);
    desk.write("people.csv", "name,user,queue\na,ana,etl\n");
    desk.refuses("run --workload people.csv", &["people.csv:1", "no column describes work"]);
}

#[test]
fn a_saved_scheduler_conf_gives_the_queues() {
    let desk = Desk::with_cases("inputs");
    desk.refuses("run --conf scheduler-conf.json --workload rm-appsummary.log", &["NEW can be root.a, root.b"]);
    desk.ok("run --conf scheduler-conf.json --workload rm-appsummary.log --map-queue default=b --out run");
    assert_eq!(desk.csv("run/jobs.csv")[0]["queue"], "root.b");
}

#[test]
fn a_configuration_says_what_it_lacks_or_holds_in_vain() {
    let desk = Desk::with_cases("inputs");
    let notices = |options: &str| desk.ok(&format!("run --json {options}")).json()["notices"].to_string();
    assert_holds(
        &notices("--conf client-only"),
        &["neither a node size nor queues", "--node-memory", "allocation file"],
    );
    assert_eq!(notices("--conf client-only unused-allocation-file/fair-scheduler.xml --node-memory 96GiB"), "[]");
    assert_holds(&notices("--conf unused-allocation-file"), &["fair-scheduler.xml has no effect under the Capacity"]);
}

#[test]
fn a_run_that_is_overloaded_many_times_says_so() {
    let desk = Desk::new();
    desk.write("day.csv", "name,containers,time,memory,count,every\na,4,10h,4GiB,24,1h\n");
    // 24 jobs of 17 GiB for 10 hours, with their masters, on 16 GiB. They would end after 33 hours.
    let warning = "overloaded about 8 times: the jobs of 33h 00m would fill it for 255h 00m";
    assert_holds(&desk.ok("run --workload day.csv --nodes 2").err, &[warning]);
    assert!(!desk.ok("run --workload day.csv --nodes 8").err.contains("overloaded"));
}

#[test]
fn a_moved_run_is_repeated_once_told_where_its_inputs_are() {
    let desk = Desk::with_cases("inputs");
    desk.write("old/traces/jobs.csv", "name,maps\na,3\n").write("old/conf/yarn-site.xml", "<configuration/>");
    desk.ok("run --workload old/traces/jobs.csv --conf old/conf --out old/run");
    fs::rename(desk.path("old"), desk.path("new")).unwrap();
    desk.refuses("run new/run", &["--inputs"]);
    desk.refuses("run new/run --inputs elsewhere", &["holds none of the scenario's [inputs]"]);
    desk.ok("run new/run --inputs new --out again");
    assert_eq!(desk.read("again/jobs.csv"), desk.read("new/run/jobs.csv"));
    desk.ok("run again");
    desk.write("new/traces/jobs.csv", "name,maps\na,4\n");
    desk.refuses("run new/run --inputs new", &["has changed"]);
}
