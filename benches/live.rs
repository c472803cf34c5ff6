//! 10,000 NodeManagers heartbeat over gRPC at real speed while 1,000 jobs run, all in one `yarnsim cluster` on loopback.
//!
//! It reads the cluster's own metrics before and after half a minute of steady work. It needs Linux's `/proc`.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};
use std::thread::{sleep, spawn};
use std::time::{Duration, Instant};

/// Each job keeps twenty maps going for several minutes, so that a thousand containers start and end every second.
const SCENARIO: &str = r#"
nodes = [{ count = 10000 }]
hadoop = { "mapreduce.job.running.map.limit" = 20 }
jobs = [{ count = 1000, every = "10ms", input = "40GiB", reduces = 2, map_time = "uniform(10s,30s)" }]
"#;
const WARM_UP_SECONDS: f64 = 30.0;
const LONGEST_WARM_UP: Duration = Duration::from_secs(180);
const MEASURED: Duration = Duration::from_secs(30);

struct Cluster(Child);

impl Drop for Cluster {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).expect("the cluster can be ended");
    }
}

type Metrics = BTreeMap<String, f64>;

fn metrics(web: &str) -> Metrics {
    let (mut connection, mut answer) = (TcpStream::connect(web).unwrap(), String::new());
    write!(connection, "GET /metrics HTTP/1.0\r\nHost: {web}\r\n\r\n").unwrap();
    connection.read_to_string(&mut answer).unwrap();
    let samples = answer.lines().filter_map(|line| line.strip_prefix("yarnsim_")?.rsplit_once(' '));
    samples.map(|(name, value)| (name.to_owned(), value.parse().unwrap())).collect()
}

/// The first number of the line that starts with `name`, in a file of `/proc`.
fn figure(cluster: &Cluster, file: &str, name: &str) -> f64 {
    let text = std::fs::read_to_string(format!("/proc/{}/{file}", cluster.0.id())).unwrap();
    text.lines().find_map(|line| line.strip_prefix(name)?.split_whitespace().next()?.parse().ok()).unwrap()
}

fn main() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("large.toml"), SCENARIO).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_yarnsim"));
    command
        .args(["cluster", "large.toml", "--listen", "127.0.0.1:0", "--web", "127.0.0.1:0"])
        .current_dir(folder.path());
    let mut cluster = Cluster(command.stderr(Stdio::piped()).spawn().unwrap());
    let mut log = BufReader::new(cluster.0.stderr.take().unwrap()).lines().map(Result::unwrap);
    let web =
        log.find_map(|line| Some(line.strip_prefix("Live page at http://")?.replace('/', ""))).expect("it starts");
    spawn(|| log.filter(|line| line.contains("WARN")).for_each(|line| eprintln!("{line}")));

    let began = Instant::now();
    while metrics(&web)["clock_seconds"] < WARM_UP_SECONDS && began.elapsed() < LONGEST_WARM_UP {
        sleep(Duration::from_secs(1));
    }
    let cpu_seconds = || figure(&cluster, "schedstat", "") / 1e9;
    let (before, cpu_before, began) = (metrics(&web), cpu_seconds(), Instant::now());
    sleep(MEASURED);
    let (after, cpu, seconds) = (metrics(&web), cpu_seconds() - cpu_before, began.elapsed().as_secs_f64());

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
    println!("peak memory         {:.0} MB", figure(&cluster, "status", "VmHWM:") / 1024.0);
}
