//! A live cluster is captured like a real one.

use super::Background;
use crate::support::{Desk, Printed, assert_holds};

#[test]
fn a_live_cluster_is_captured_with_its_nodes_queues_and_jobs_under_each_scheduler() {
    for scheduler in ["capacity", "fair", "fifo"] {
        let desk = Desk::new();
        let line =
            "cluster --listen 127.0.0.1:0 --web 127.0.0.1:0 --nodes 3 --node-memory 12GiB --speed 100 --out live";
        let mut cluster = Background::start(&desk, &format!("{line} --scheduler {scheduler}"));
        let (rm, web) = (cluster.address(), cluster.says("Live page at "));
        for user in ["ana", "bo"] {
            Printed::by(&mut desk.command(&format!("submit --rm {rm} --user {user}")), 0);
        }
        desk.ok(&format!("capture {web} --out cluster"));
        cluster.signal("INT");
        cluster.exits(0);

        let out = desk.ok("run cluster --out run").out;
        assert_holds(
            &out,
            &["All 2 jobs succeeded", "3 nodes on 2 racks, 36.0 GiB", &format!("{scheduler} scheduler")],
        );
        let owners = |run: &str| {
            Vec::from_iter(
                desk.csv(&format!("{run}/jobs.csv")).iter().map(|job| (job["user"].clone(), job["queue"].clone())),
            )
        };
        assert_eq!(owners("run"), owners("live"), "{out}");
        assert_holds(&desk.ok("validate cluster").out, &["Replayed 2 recorded jobs"]);
    }
}
