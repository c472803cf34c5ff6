//! `yarnsim usage` on a run.

use serde_json::Value;

use crate::support::{Desk, assert_holds, number, rows};

const GIB: u64 = 1 << 30;

#[test]
fn true_figures_stand_beside_the_counters() {
    let desk = Desk::new();
    let load = "{ user = 'etl', maps = 8, reduces = 0, input = '1GiB', output = '2GiB' }";
    let spark = "{ user = 'spark', containers = [{ count = 2, time = '1h' }] }";
    desk.write("two.toml", format!("jobs = [{load}, {spark}]")).ok("run two.toml");
    let usage = desk.ok("usage --by user --price vcore-hour=10 --price Network-GiB=100 --json").json();
    let (spark, etl) = (&usage[0], &usage[1]);
    let figure = |name: &str| etl[name].as_u64().unwrap();
    assert_eq!((figure("hdfs_written_bytes"), figure("replica_bytes"), figure("shuffle_bytes")), (2 * GIB, 4 * GIB, 0));
    assert_eq!(figure("disk_bytes"), figure("hdfs_read_bytes") + figure("local_written_bytes") + 6 * GIB);
    assert_eq!(figure("network_bytes"), figure("remote_input_bytes") + 4 * GIB);
    assert!(figure("true_cpu_ms") > figure("cpu_ms") && figure("memory_mb_ms") > figure("task_memory_mb_ms"));
    let cost = figure("vcore_ms") as f64 / 360_000.0 + 100.0 * figure("network_bytes") as f64 / GIB as f64;
    assert!((etl["cost"].as_f64().unwrap() - cost).abs() < 1e-9);

    // Of an application that is not MapReduce, only the containers are known: three vcores for an hour.
    assert!(spark["cpu_ms"].is_null() && spark["disk_bytes"].is_null() && spark["shuffle_bytes"].is_null());
    assert_eq!(spark["cost"].as_f64().unwrap().round(), 30.0);
    let table = desk.ok("usage --by user").out;
    assert_holds(&table, &["(all)", "HDFS_BYTES_WRITTEN (2.0 GiB)", "4.0 GiB of further", "only the containers"]);
    let csv = rows(&desk.ok("usage --by user --csv").out);
    assert_eq!((&*csv[0]["cpu_ms"], &csv[1]["disk_bytes"]), ("", &figure("disk_bytes").to_string()));
}

#[test]
fn a_user_outranks_a_queue_and_a_queue_its_parent() {
    let desk = Desk::new();
    let jobs = [("ana", "eng.dev"), ("bo", "eng.dev"), ("bo", "eng.ops"), ("bo", "eng.ops"), ("cy", "ads")];
    let jobs = jobs.map(|(user, queue)| format!("{{ user = '{user}', queue = '{queue}' }}"));
    desk.write("five.toml", format!("scheduler = 'fair'\njobs = [{}]", jobs.join(","))).ok("run five.toml");
    let groups =
        "\u{feff}[staff]\r\nusers = ['ana', 'anna']\r\n[dev]\r\nqueues = ['dev']\r\n[eng]\r\nqueues = ['root.eng']";
    let printed = desk.write("groups.toml", groups).ok("usage --groups groups.toml --csv");
    let mut found: Vec<_> = rows(&printed.out).iter().map(|row| format!("{} {}", row["group"], row["jobs"])).collect();
    found.sort();
    assert_eq!(found, ["(ungrouped) 1", "dev 1", "eng 2", "staff 1"]);
    assert_holds(&printed.err, &["no job has user \"anna\""]);

    desk.write("twice.toml", "[a]\nusers = ['bo']\n[b]\nusers = ['bo']");
    desk.refuses("usage --groups twice.toml", &["twice.toml:4", "\"bo\" is in both"]);
    desk.write("typo.toml", "[a]\nuser = ['bo']").refuses("usage --groups typo.toml", &["typo.toml:2", "`users`"]);
    desk.write("empty.toml", "").refuses("usage --groups empty.toml", &["empty.toml", "no group"]);
    desk.refuses("usage --by group", &["--groups"]);
    desk.refuses("usage --price ram=1", &["memory-gib-hour"]);
    desk.refuses("usage --price cpu-hour=-1", &["negative"]);
}

/// Random jobs, users and queues, with failures, stragglers and node crashes.
fn random_scenario(seed: u64) -> String {
    let scheduler = ["fair", "fifo"][seed as usize % 2];
    format!(
        r#"seed = {seed}
        scheduler = "{scheduler}"
        nodes = [{{ count = {} }}]
        [hadoop]
        yarnsim = {{ task = {{ failure-rate = 0.2, straggler-rate = 0.1 }}, node.mean-uptime-ms = 3000000 }}
        mapreduce.job.ubertask.enable = true
        [[workloads]]
        every = "20s"
        count = 20
        users = ["ana", "bo", "cy"]
        queues = {{ a = 1, b = 1, c = 2 }}
        classes = [{{ input = "lognormal(300MiB, 600MiB)", reduces = "uniform(0, 3)" }}]"#,
        6 + seed
    )
}

#[test]
fn group_totals_add_up_to_the_clusters() {
    for seed in 1..=6 {
        let desk = Desk::new();
        desk.write("groups.toml", "one.users = ['ana']\ntwo.queues = ['b']");
        let summary = desk.write("random.toml", random_scenario(seed)).ok("run random.toml --out run --json").json();
        let sum = |rows: &[Value], path: &str| rows.iter().filter_map(|row| row.pointer(path)?.as_f64()).sum::<f64>();
        let usage = |by| desk.ok(&format!("usage run --by {by} --groups groups.toml --price cpu-hour=1 --json")).json();
        let groupings = ["job", "queue", "user", "group"].map(|by| usage(by).as_array().unwrap().clone());
        let jobs = &groupings[0];
        for (rows, name) in
            groupings.iter().flat_map(|rows| rows[0].as_object().unwrap().keys().map(move |name| (rows, name)))
        {
            let path = format!("/{name}");
            assert!((sum(rows, &path) - sum(jobs, &path)).abs() < 1e-6, "seed {seed}: {name}");
        }
        for name in ["jobs", "memory_mb_ms", "vcore_ms", "wasted_ms"] {
            assert_eq!(sum(jobs, &format!("/{name}")), summary[name].as_f64().unwrap(), "seed {seed}: {name}");
        }

        // By a second route: the ResourceManager's samples of the queues, which know nothing of jobs.
        desk.ok("run random.toml -D yarnsim.timeline.step-ms=1 --out exact");
        let mut timeline = desk.csv("exact/timeline.csv");
        timeline.sort_by_key(|row| row["queue"].clone());
        let spans = timeline.windows(2).filter(|pair| pair[0]["queue"] == pair[1]["queue"]);
        let held =
            spans.map(|pair| number(&pair[0], "used_mb") * (number(&pair[1], "time_ms") - number(&pair[0], "time_ms")));
        assert_eq!(held.sum::<u64>() as f64, sum(&groupings[3], "/memory_mb_ms"), "seed {seed}");
    }
}
