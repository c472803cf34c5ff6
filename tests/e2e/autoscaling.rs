//! Prices, autoscaling and spot nodes, from a scenario to the answers.

use crate::support::{Desk, assert_holds, number};

const HOUR: f64 = 3_600_000.0;

/// A burst, then a small job after an idle hour in which no queue changes.
const BURST: &str = r#"
    scheduler = "fifo"
    jobs = [
        { name = "burst", containers = [{ count = 79, time = "10m" }] },
        { name = "late", submit = "80m", containers = [{ count = 1, time = "1m" }] },
    ]
    [[nodes]]
    count = 2
    price = 0.5
    autoscale = { min = 2, max = 20, scale_down_factor = 0.5 }
"#;

fn burst() -> Desk {
    let desk = Desk::new();
    desk.write("burst.toml", BURST);
    desk
}

#[track_caller]
fn assert_near(value: &serde_json::Value, expected: f64) {
    assert!((value.as_f64().unwrap() / expected - 1.0).abs() < 1e-3, "{value} is not {expected}");
}

#[test]
fn a_fixed_cluster_takes_its_nodes_times_its_makespan_and_costs_only_with_a_price() {
    let desk = Desk::new();
    let summary = desk.ok("run --nodes 7 --json").json();
    let hours = 7.0 * summary["makespan_ms"].as_f64().unwrap() / HOUR;
    assert_near(&summary["node_hours"], hours);
    assert!(summary.get("cost").is_none());
    assert_near(&desk.ok("run --nodes 7 -D yarnsim.node.price=0.45 --json").json()["cost"], 0.45 * hours);
}

#[test]
fn hours_cost_and_utilisation_follow_the_size_of_the_cluster() {
    let desk = burst();
    assert_holds(&desk.ok("run burst.toml --out run").out, &["node-hours, which cost", "from 2 to 10 at a time"]);
    let (summary, rows) = (desk.json("run/summary.json"), desk.csv("run/nodes.csv"));
    let ends = rows.iter().skip(1).map(|row| number(row, "time_ms")).chain(summary["makespan_ms"].as_u64());
    let (mut paid, mut running) = (0.0, 0.0);
    for (row, end) in rows.iter().zip(ends) {
        let span = (end - number(row, "time_ms")) as f64;
        paid += span * number(row, "nodes") as f64;
        running += span * (number(row, "nodes") - number(row, "starting")) as f64;
    }
    assert_near(&summary["node_hours"], paid / HOUR);
    assert_near(&summary["cost"], paid / HOUR / 2.0);
    assert_near(&summary["memory_utilisation"], summary["memory_mb_ms"].as_f64().unwrap() / (running * 8192.0));

    assert_holds(&desk.ok("explain run burst").out, &["waiting for nodes", "yarnsim.autoscale."]);
    let page = desk.read("run/report.html");
    assert_holds(&page, &["Nodes that are paid for", "for the nodes"]);
    desk.ok("report run");
    desk.ok("run run --every-heartbeat --out again");
    assert!(desk.read("run/report.html") == page && desk.files("run") == desk.files("again"));
}

#[test]
fn settings_change_the_tables_in_a_run_a_comparison_and_a_sweep() {
    let desk = burst();
    desk.ok("run burst.toml --out scaled");
    desk.ok("run scaled --nodes 10 -D yarnsim.autoscale.enabled=false --out fixed");
    assert_holds(&desk.ok("compare fixed scaled").out, &["Node-hours", "Cost"]);
    let comparison = desk.ok("compare fixed scaled --json").json();
    assert_eq!(comparison["overall"][1]["cost"], desk.json("scaled/summary.json")["cost"]);
    assert!(
        comparison["overall"][1]["cost"].as_f64().unwrap() < 0.5 * comparison["overall"][0]["cost"].as_f64().unwrap()
    );

    let vary = "--vary yarnsim.autoscale.max=2,20 --vary yarnsim.nodes.1.price=1,2";
    desk.ok(&format!("sweep burst.toml {vary} --seeds 1 --measure cost --out sweep"));
    let runs = desk.csv("sweep/runs.csv");
    let [cost, time] = ["cost", "job_time_mean_ms"]
        .map(|name| Vec::from_iter(runs.iter().map(|run| run[name].parse::<f64>().unwrap())));
    assert!((cost[1] / cost[0] - 2.0).abs() < 1e-3 && cost[2] > cost[0] && time[2] < time[0], "{cost:?} {time:?}");
}

#[test]
fn bad_scaling_is_refused_with_its_cause() {
    let desk = burst();
    for (kinds, said) in [
        ("{ autoscale = { min = 2 } }", "needs `max`"),
        ("{ autoscale = { min = 5, max = 4 } }", "which is `max`"),
        ("{ autoscale = { max = 200000 } }", "100000"),
        ("{ autoscale = { max = 4, scale_up_factor = 2 } }", "from 0 to 1"),
        ("{ autoscale = { max = 4, cooldown_period = '1s' } }", "from 10s to 1d"),
        ("{ autoscale = { max = 4, scale_up_facter = 1 } }", "scale_up_factor"),
        ("{ autoscale = true }", "must be a table"),
        ("{ autoscale = { max = 4 }, join_at = '1h' }", "not both"),
        (
            "{ autoscale = { max = 4, startup_delay = '1m' } }, { autoscale = { max = 4, startup_delay = '2m' } }",
            "one startup_delay",
        ),
        ("{ price = -1 }", "price"),
        ("{ spot = {} }", "reclaim_rate"),
    ] {
        desk.write("bad.toml", format!("nodes = [{kinds}]")).refuses("run bad.toml", &["bad.toml:1", said]);
    }
    desk.refuses("run burst.toml -D yarnsim.autoscale.maxx=3", &["yarnsim.autoscale.max?"]);
    desk.refuses("run burst.toml -D yarnsim.nodes.2.price=3", &["numbers 1 to 1"]);
    desk.refuses("run burst.toml -D yarnsim.nodes.1.memory=3", &["only `price`"]);
    let mut size = desk.command("size burst.toml");
    let refused = crate::support::Printed::by(size.args(["--target", "makespan under 2 hours"]), 2);
    assert_holds(&refused.err, &["sizes itself"]);
}
