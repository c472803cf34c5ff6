//! `yarnsim size`.

use crate::support::{Desk, Printed, assert_holds};

/// A node holds one container and the master, so 24 containers of ten minutes take three waves on 8 to 11 nodes.
const WAVES: &str = r#"
scheduler = "fair"
jobs = [{ queue = "prod", containers = [{ count = 24, memory = "6GiB", time = "10m" }] }]
"#;

#[test]
fn the_answer_meets_the_target_and_one_node_fewer_does_not() {
    let desk = Desk::new();
    let mut size =
        desk.write("waves.toml", WAVES).command("size waves.toml --seeds 2 --plot curve.html --json --target");
    let sizing = Printed::by(size.arg("p95 job time under 35 minutes in queue prod"), 0).json();
    assert_eq!(sizing["nodes"], 8);
    let trials = sizing["trials"].as_array().unwrap();
    assert!(trials.iter().all(|trial| trial["met"] == (trial["nodes"].as_u64() >= Some(8))));
    assert!(trials.iter().any(|trial| trial["nodes"] == 7));
    assert_holds(&desk.read("curve.html"), &["<svg", "It takes 8 nodes"]);
    let both = desk.ok("size waves.toml --nodes 1 --target p50<1h --target makespan<25m").out;
    assert!(both.starts_with("It takes 12 nodes"), "{both}");
}

#[test]
fn a_rejected_or_stalled_job_misses_the_target() {
    let desk = Desk::new();
    let stalls = desk.write("big.toml", "jobs = [{ containers = [{ memory = '8GiB', time = '1s' }] }]");
    assert_holds(&stalls.ok("size big.toml --target max<100h").out, &["It takes 2 nodes", "missed: 1 stalled"]);
    desk.write("astray.toml", "jobs = [{}, { queue = 'nowhere' }]");
    let printed = desk.exits(1, "size astray.toml --target max<100h --max-nodes 40");
    assert_holds(&printed.out, &["Even with 40 nodes", "missed: 1 rejected"]);
}

#[test]
fn a_target_that_cannot_be_measured_is_refused() {
    let desk = Desk::new();
    desk.refuses("size --target p95<10", &["needs a unit"]);
    desk.refuses("size --target soon", &["p95 job time under 10m"]);
    let printed = Printed::by(desk.command("size --target").arg("p95 under 1m in prod"), 2);
    assert_holds(&printed.err, &["no job counts", "root.default"]);
}

#[test]
fn more_nodes_are_advised_only_while_they_help() {
    let desk = Desk::new();
    let size = |most| desk.write("waves.toml", WAVES).exits(1, &format!("size waves.toml --target max<5m {most}")).err;
    assert_holds(&size("--nodes 2 --max-nodes 8"), &["raise --max-nodes"]);
    assert_holds(&size("--nodes 30 --max-nodes 60"), &["more nodes cannot help", "yarnsim explain"]);
}
