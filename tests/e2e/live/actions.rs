//! An operator's commands, and their replay from the run folder.

use super::{poll, serve};
use crate::actions::{capacity_file, fair_file};
use crate::support::{Desk, assert_holds, number};

const SUBMIT: &str = "submit --detach --maps 9 --reduces 0 --map-time 1m";

/// Runs the paused cluster's jobs to their ends, and requires the same of a replay.
fn finish_and_replay(desk: &Desk, mut cluster: super::Background, rm: &str, jobs: &[u32]) {
    desk.ok(&format!("speed --rm {rm} 100000"));
    for job in jobs {
        poll(desk, &format!("status --rm {rm} {job}"), |job| job["state"] == "SUCCEEDED");
    }
    cluster.signal("INT");
    cluster.exits(0);
    assert!(desk.ok("run run --out again --json").json().get("refused_actions").is_none());
    let [live, replayed] = ["run", "again"].map(|run| desk.csv(&format!("{run}/jobs.csv")));
    assert_eq!(live.len(), replayed.len());
    for (live, replayed) in live.iter().zip(&replayed) {
        assert_eq!([&live["queue"], &live["state"]], [&replayed["queue"], &replayed["state"]]);
        assert!(number(live, "finish_ms").abs_diff(number(replayed, "finish_ms")) < 5000, "{live:?}\n{replayed:?}");
    }
}

#[test]
fn actions_are_taken_or_refused_at_once_and_replayed_in_their_order() {
    let desk = Desk::new();
    desk.write("old.xml", capacity_file(25, &[])).write("new.xml", capacity_file(50, &[]));
    let options = "--conf old.xml -D yarn.cluster.max-application-priority=3";
    let (cluster, rm) = serve(&desk, &format!("cluster --nodes 3 --speed 0 --out run {options}"));
    let says = |line: &str| desk.ok(&format!("{line} --rm {rm}")).out;
    let refusal = |code, line: &str| desk.exits(code, &format!("{line} --rm {rm}")).err;

    says(&format!("{SUBMIT} --queue etl"));
    says(&format!("{SUBMIT} --queue etl"));
    assert_eq!(says("move 1 adhoc"), "Moved job 1 to root.adhoc at 0s\n");
    assert_eq!(desk.ok(&format!("status 1 --json --rm {rm}")).json()["queue"], "root.adhoc");
    assert_holds(&says("priority 2 7"), &["Gave job 2 priority 3 at 0s, the most"]);
    assert_eq!(says("drain node-3 --timeout 10m"), "node-3 drains from 0s\n");
    says("refresh-queues --conf new.xml -D yarn.scheduler.capacity.root.etl.state=STOPPED -D db.password=hunter2");
    desk.command(&format!("{SUBMIT} --queue etl --rm {rm}")).output().unwrap();

    assert_holds(&refusal(1, "move 1 nowhere"), &["could not move", "nowhere"]);
    assert_holds(&refusal(1, "move 9 etl"), &["there is no job 9"]);
    assert_holds(&refusal(1, "drain node-9"), &["node-9"]);
    assert_holds(&refusal(1, "refresh-queues -D yarn.scheduler.capacity.root.etl.capacity=99"), &["could not refresh"]);
    assert_holds(
        &refusal(2, "refresh-queues -D yarn.scheduler.capacity.root.etl.state=${env.HOME}"),
        &["has not kept"],
    );
    let stored = desk.read("run/scenario.toml");
    assert!(stored.matches("[[actions]]").count() == 4 && !stored.contains("hunter2"), "{stored}");

    finish_and_replay(&desk, cluster, &rm, &[1, 2]);
    assert_eq!(desk.csv("again/jobs.csv")[0]["state"], "REJECTED");
    assert_eq!(desk.csv("run/nodes.csv").last().unwrap()["nodes"], "2");
}

#[test]
fn a_new_allocation_file_is_kept_in_the_run_folder() {
    let desk = Desk::new();
    desk.write("old.xml", fair_file(4)).write("new/fair-scheduler.xml", fair_file(16));
    let of_jobs = "<property><name>mapreduce.job.reduces</name><value>2</value></property>";
    desk.write("new/mapred-site.xml", format!("<configuration>{of_jobs}</configuration>"));
    let (cluster, rm) = serve(&desk, "cluster --nodes 2 --speed 0 --out run --conf old.xml");
    desk.ok(&format!("{SUBMIT} --queue etl --rm {rm}"));
    desk.ok(&format!("refresh-queues --conf new --rm {rm}"));
    std::fs::remove_dir_all(desk.path("new")).unwrap();
    finish_and_replay(&desk, cluster, &rm, &[1]);
    assert!(number(&desk.csv("again/jobs.csv")[0], "finish_ms") < 120_000);
}
