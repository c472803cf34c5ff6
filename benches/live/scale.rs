//! 10,000 NodeManagers heartbeat over gRPC at real speed while 1,000 jobs run, all in one `yarnsim cluster` on loopback.
//!
//! It reads the cluster's own metrics before and after 20 seconds of steady work.

use std::collections::BTreeMap;
use std::thread::sleep;
use std::time::{Duration, Instant};

use crate::cluster::Cluster;

/// Each job keeps twenty maps going for several minutes, so that a thousand containers start and end every second.
const SCENARIO: &str = r#"
nodes = [{ count = 10000 }]
hadoop = { "mapreduce.job.running.map.limit" = 20 }
jobs = [{ count = 1000, every = "10ms", input = "40GiB", reduces = 2, map_time = "uniform(10s,30s)" }]
"#;
const WARM_UP_SECONDS: f64 = 30.0;
const LONGEST_WARM_UP: Duration = Duration::from_secs(180);
const MEASURED: Duration = Duration::from_secs(20);

type Metrics = BTreeMap<String, f64>;

fn metrics(cluster: &Cluster) -> Metrics {
    let answer = cluster.get("/metrics");
    let samples = answer.lines().filter_map(|line| line.strip_prefix("yarnsim_")?.rsplit_once(' '));
    samples.map(|(name, value)| (name.to_owned(), value.parse().unwrap())).collect()
}

pub fn run() {
    let cluster = Cluster::start(SCENARIO, 1.0);
    let began = Instant::now();
    while metrics(&cluster)["clock_seconds"] < WARM_UP_SECONDS && began.elapsed() < LONGEST_WARM_UP {
        sleep(Duration::from_secs(1));
    }
    let (before, cpu_before, began) = (metrics(&cluster), cluster.cpu_seconds(), Instant::now());
    sleep(MEASURED);
    let (after, cpu, seconds) = (metrics(&cluster), cluster.cpu_seconds() - cpu_before, began.elapsed().as_secs_f64());

    let gain = |name: &str| after[name] - before[name];
    let calls = gain("allocate_seconds_count");
    let bound_ms = |share: f64| {
        let buckets =
            after.keys().filter(|name| name.starts_with("allocate_seconds_bucket") && gain(name) >= share * calls);
        buckets
            .map(|name| 1000.0 * name.split('"').nth(1).unwrap().parse::<f64>().unwrap())
            .fold(f64::INFINITY, f64::min)
    };
    let (nodes, jobs) = (after["nodes{state=\"RUNNING\"}"], after["jobs{state=\"RUNNING\"}"]);
    println!("{nodes} nodes, {jobs} jobs running, {} containers", after["containers"]);
    println!("clock speed held    {:.3} of 1", gain("clock_seconds") / seconds);
    println!("node heartbeats     {:.0} a second", gain("node_heartbeats_total") / seconds);
    println!("allocate calls      {:.0} a second", calls / seconds);
    let mean = 1000.0 * gain("allocate_seconds_sum") / calls;
    println!(
        "allocate latency    mean {mean:.2} ms, median at most {} ms, p99 at most {} ms",
        bound_ms(0.5),
        bound_ms(0.99)
    );
    println!("CPU                 {:.2} s per simulated second", cpu / gain("clock_seconds"));
    println!("peak memory         {} MB", cluster.peak_mb());
}
