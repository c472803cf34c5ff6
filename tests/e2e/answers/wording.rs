//! What `compare`, `sweep` and `validate` call things.

use super::recorded_job;
use crate::support::{Desk, assert_holds};

#[test]
fn a_change_in_a_share_is_in_percentage_points() {
    let desk = Desk::new();
    let held =
        |nodes| desk.ok(&format!("run --nodes {nodes} --out {nodes} --json")).json()["memory_utilisation"].as_f64();
    let points = format!("{:+.1} points", 100.0 * (held(40).unwrap() - held(20).unwrap()));
    let out = desk.ok("compare 20 40").out;
    assert!(out.lines().any(|line| line.contains("Memory held") && line.ends_with(&points)), "{out}");
    assert_holds(&desk.ok("sweep --vary nodes=20,40 --seeds 1 --measure memory_utilisation").out, &[&points]);
    let out = desk.ok("sweep --vary nodes=20,40 --seeds 2 --measure memory_utilisation").out;
    assert!(out.contains(" points ± ") && out.ends_with(" points\n"), "{out}");
}

#[test]
fn an_outside_scheduler_is_not_called_fifo() {
    let desk = Desk::new();
    desk.ok("run --scheduler fifo --out fifo");
    desk.ok("run --scheduler fifo --out outside");
    // This is all that sets the folder of `run --scheduler-at` apart.
    desk.write("outside/summary.json", desk.read("outside/summary.json").replace("\"fifo\"", "\"remote\""));
    let differences = &desk.ok("compare fifo outside --json").json()["differences"];
    assert_eq!(differences[0]["values"], serde_json::json!(["FifoScheduler", "remote"]));
}

#[test]
fn a_history_that_is_named_twice_is_read_and_noticed_once() {
    let desk = Desk::new();
    desk.write("done/1.json", recorded_job(1, "SUCCESS", &[])).write("done/empty", "");
    desk.ok("run --workload done --out run");
    let once = desk.ok("validate done");
    assert_eq!(once.err.matches("done/empty").count(), 1, "{}", once.err);
    for line in ["validate done run", "validate done --workload done", "validate ./done --workload done"] {
        let again = desk.ok(line);
        assert_eq!((&again.out, &again.err), (&once.out, &once.err), "{line}");
    }
}
