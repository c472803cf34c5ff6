//! The public logs and saved applications.

use std::path::{Path, PathBuf};

use super::accuracy::{Errors, validate};
use crate::support::Desk;

fn data(name: &str) -> PathBuf {
    Path::new(&std::env::var_os("YARNSIM_DATA").expect("YARNSIM_DATA names the public data")).join(name)
}

#[test]
#[ignore = "reads the public data"]
fn unchanged_replays_are_close_to_their_logs() {
    let mut errors = Errors::default();
    for path in
        ["spark", "tez"].iter().flat_map(|folder| data(folder).read_dir().unwrap()).map(|entry| entry.unwrap().path())
    {
        // The one has no end. The other's applications competed, and are replayed together on their own queues.
        if path.ends_with("local-truncated.gz") {
            continue;
        }
        let options = if path.ends_with("recorded") {
            format!("--conf {}/conf --nodes 4", path.display())
        } else {
            String::new()
        };
        for job in validate(&format!("{} {options}", path.display())) {
            errors.add(&path.file_name().unwrap().to_string_lossy(), &job, &job);
        }
    }
    let [median, most] = errors.report("public logs");
    assert!(errors.count() == 25 && median <= 0.03 && most <= 0.15);
}

#[test]
#[ignore = "reads the public data"]
fn the_assumed_cluster_holds_long_running_applications() {
    let (desk, list) = (Desk::new(), data("rest/apps-long-running-spark.json"));
    let summary = desk.ok(&format!("run --workload {} --json", list.display())).json();
    let hours = [&summary["job_time_ms"]["max"], &summary["makespan_ms"]].map(|ms| ms.as_u64().unwrap() / 3_600_000);
    // The longer one began 99 hours before time zero.
    assert_eq!(hours, [140, 41]);
    let description = desk.ok(&format!("inspect {} --json", list.display())).json();
    let [fitting, assumed] = ["fitting_nodes", "nodes"].map(|name| description[name].as_u64().unwrap());
    assert!(assumed <= fitting && fitting < 2 * assumed, "{description}");
}
