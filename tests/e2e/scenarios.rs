//! Each scenario in `sim-configs/` shows what its comment claims.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::support::Desk;

/// A run's lines of `jobs.jsonl`, by name.
struct Jobs(BTreeMap<String, Value>);

impl Jobs {
    /// They must all succeed.
    fn of(desk: &Desk, arguments: &str, out: &str) -> Jobs {
        let summary = desk.ok(&format!("run {arguments} --out {out} --json")).json();
        assert_eq!((&summary["succeeded"], &summary["notices"]), (&summary["jobs"], &Value::Array(vec![])));
        let jobs = desk.read(&format!("{out}/jobs.jsonl"));
        let jobs = jobs.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
        Jobs(jobs.map(|job| (job["name"].as_str().unwrap().to_owned(), job)).collect())
    }

    fn get(&self, name: &str, path: &str) -> f64 {
        self.0[name].pointer(path).map_or(0.0, |value| value.as_f64().unwrap())
    }

    fn time(&self, name: &str) -> f64 {
        self.get(name, "/finish_ms") - self.get(name, "/submit_ms")
    }
}

#[test]
fn the_default_shows_one_win_and_one_loss_for_uber() {
    let jobs = Jobs::of(&Desk::new(), "", "run");
    assert!(jobs.0.iter().all(|(name, job)| job["uber"] == name.ends_with("-uber")));
    assert!(jobs.time("tiny-uber") < 0.7 * jobs.time("tiny-normal"));
    assert!(jobs.time("wide-uber") > 2.0 * jobs.time("wide-normal"));
}

#[test]
fn small_jobs_are_quicker_uber_and_three_are_refused() {
    let desk = Desk::with_examples();
    let uber = Jobs::of(&desk, "sim-configs/uber.toml", "uber");
    let normal = Jobs::of(&desk, "sim-configs/uber.toml -D mapreduce.job.ubertask.enable=false", "normal");
    for name in (1..=30).map(|number| format!("small-{number}")) {
        assert!(uber.time(&name) < normal.time(&name));
        assert_eq!([&uber, &normal].map(|jobs| jobs.get(&name, "/reserved/containers")), [1.0, 4.0]);
    }
    let reasons = ["ten-maps", "two-blocks", "big-heap"].map(|name| uber.0[name]["not_uber"].to_string());
    assert_eq!(reasons, [r#"["too many maps"]"#, r#"["too much input"]"#, r#"["too much RAM"]"#]);
}

#[test]
fn a_late_slowstart_beats_both_extremes() {
    let jobs = Jobs::of(&Desk::with_examples(), "sim-configs/slowstart.toml", "run");
    assert!(jobs.time("late") < 0.95 * jobs.time("early").min(jobs.time("last")));
    let [early, late, last] = ["early", "late", "last"].map(|name| jobs.get(name, "/used/idle_reduce_ms"));
    assert!(early > 3.0 * late && last == 0.0, "{early} {late} {last}");
}

#[test]
fn speculation_overtakes_a_slow_node_at_a_price() {
    let jobs = Jobs::of(&Desk::with_examples(), "sim-configs/stragglers.toml", "run");
    assert!(jobs.time("speculating") < 0.5 * jobs.time("patient"));
    assert!(jobs.get("speculating", "/used/overtaken_ms") > 0.0 && jobs.get("patient", "/used/overtaken_ms") == 0.0);
}

#[test]
fn a_lost_node_costs_less_the_sooner_it_is_noticed() {
    let desk = Desk::with_examples();
    let jobs = Jobs::of(&desk, "sim-configs/node-loss.toml", "run");
    assert!(jobs.time("struck") > 2.0 * jobs.time("spared"));
    assert!(jobs.get("struck", "/counters/TOTAL_LAUNCHED_MAPS") > 128.0, "more than the node's running maps repeat");
    let alert =
        Jobs::of(&desk, "sim-configs/node-loss.toml -D yarn.nm.liveness-monitor.expiry-interval-ms=30000", "alert");
    assert!(alert.time("struck") < 0.7 * jobs.time("struck"));
}

#[test]
fn the_counters_misjudge_each_team_in_its_own_way() {
    let desk = Desk::with_examples();
    Jobs::of(&desk, "sim-configs/chargeback.toml", "run");
    let rows = desk.ok("usage run --groups sim-configs/groups/teams.toml --json").json();
    let of = |group: &str, true_figure: &str, counter: &str| {
        let row = rows.as_array().unwrap().iter().find(|row| row["group"] == group).unwrap();
        row[true_figure].as_f64().unwrap() / row[counter].as_f64().unwrap()
    };
    assert!(of("warehouse", "disk_bytes", "hdfs_written_bytes") > 3.0);
    assert!(of("analytics", "network_bytes", "hdfs_read_bytes") < 0.5);
    assert!(of("research", "true_cpu_ms", "cpu_ms") > 1.1 && of("analytics", "true_cpu_ms", "cpu_ms") < 1.05);
}
