//! A live cluster's commands, each in a process of its own.

mod actions;
mod capture;
mod repeats;
#[cfg(target_os = "linux")]
mod safety;
mod secrets;

use std::io::{BufRead, BufReader, Lines, Read};
use std::net::{TcpListener, TcpStream};
use std::process::{Child, ChildStderr, Command, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant};

use serde_json::Value;

use crate::support::{Desk, Printed, assert_holds, number};

const UBER: &str = "-D mapreduce.job.ubertask.enable=true";

/// A process that dies with the test.
struct Background {
    child: Child,
    log: Lines<BufReader<ChildStderr>>,
}

impl Background {
    fn start(desk: &Desk, line: &str) -> Background {
        Background::spawn(desk.command(line))
    }

    fn spawn(mut command: Command) -> Background {
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        Background { log: BufReader::new(child.stderr.take().unwrap()).lines(), child }
    }

    /// What follows `words` in the next line of its standard error that has them.
    #[track_caller]
    fn says(&mut self, words: &str) -> String {
        let mut said = String::new();
        for line in self.log.by_ref().map(Result::unwrap) {
            match line.split_once(words) {
                Some((_, rest)) => return rest.to_owned(),
                None => said += &format!("{line}\n"),
            }
        }
        panic!("it ended without saying {words:?}:\n{said}");
    }

    /// That of the ResourceManager, once it has started.
    fn address(&mut self) -> String {
        self.says("ResourceManager at ").split_once(": ").unwrap().0.to_owned()
    }

    fn signal(&self, name: &str) {
        signal(&self.child, name);
    }

    /// Its standard output.
    #[track_caller]
    fn exits(&mut self, code: i32) -> String {
        let mut out = String::new();
        self.child.stdout.take().unwrap().read_to_string(&mut out).unwrap();
        assert_eq!(self.child.wait().unwrap().code(), Some(code), "{out}");
        out
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        self.child.kill().and_then(|()| self.child.wait()).unwrap();
    }
}

fn signal(child: &Child, name: &str) {
    let script = format!("kill -{name} {}", child.id());
    assert!(Command::new("sh").args(["-c", &script]).status().unwrap().success());
}

/// Starts a ResourceManager, and returns it with its address.
fn serve(desk: &Desk, line: &str) -> (Background, String) {
    let listen = if line.contains("--listen") { "" } else { "--listen 127.0.0.1:0" };
    let mut daemon = Background::start(desk, &format!("{line} {listen}"));
    let address = daemon.address();
    (daemon, address)
}

fn nodes(desk: &Desk, rm: &str, line: &str) -> Background {
    let mut daemon = Background::start(desk, &format!("nodemanager --rm {rm} {line}"));
    daemon.says(" at 127.0.0.1:");
    daemon
}

#[track_caller]
fn poll(desk: &Desk, line: &str, is_done: impl Fn(&Value) -> bool) -> Value {
    let began = Instant::now();
    loop {
        let answer = desk.ok(&format!("{line} --json")).json();
        if is_done(&answer) {
            return answer;
        }
        assert!(began.elapsed() < Duration::from_secs(300), "{answer}");
        sleep(Duration::from_millis(20));
    }
}

#[test]
fn jobs_are_submitted_followed_listed_and_killed_and_ctrl_c_writes_the_run() {
    let desk = Desk::new();
    let (mut cluster, rm) = serve(&desk, "cluster --nodes 3 --speed 300 --out run --attempts");
    assert_eq!(desk.ok(&format!("list --rm {rm}")).out, "No jobs.\n");

    let uber = desk.ok(&format!("submit --rm {rm} --name small --maps 2 --input 8MiB {UBER}"));
    assert_holds(&uber.out, &["_0001 running in uber mode : true", "completed successfully", "NUM_UBER_SUBMAPS=2"]);
    let wide = desk.ok(&format!("submit --rm {rm} --user ann --input 2GiB --reduces 2 {UBER}"));
    assert_holds(
        &wide.out,
        &["uber mode : false", "because: too many maps", "Counters: ", "\t\tLaunched reduce tasks=2"],
    );
    assert!(
        wide.err.starts_with(" map 0% reduce 0%\n") && wide.err.ends_with(" map 100% reduce 100%\n"),
        "{}",
        wide.err
    );
    let rejected = desk.exits(1, &format!("submit --rm {rm} --queue nowhere"));
    assert_holds(&rejected.err, &["failed with state REJECTED", "nowhere"]);
    desk.refuses(&format!("submit --rm {rm} -D mapreduce.map.memory.mb=lots"), &["mapreduce.map.memory.mb", "lots"]);

    let endless = desk.ok(&format!("submit --rm {rm} --detach --maps 3 --map-time 500h")).out;
    poll(&desk, &format!("status --rm {rm} {endless}"), |job| job["counters"]["TOTAL_LAUNCHED_MAPS"] == 3);
    assert_holds(&desk.ok(&format!("status --rm {rm} 4")).out, &["Job state: RUNNING", "Launched map tasks=3"]);
    assert_eq!(desk.ok(&format!("kill --rm {rm} 4")).out, format!("Killed job {endless}"));
    assert_holds(&desk.ok(&format!("kill --rm {rm} 1")).out, &["had already ended: SUCCEEDED"]);
    assert_holds(&desk.exits(1, &format!("status --rm {rm} 9")).err, &["there is no job 9"]);
    assert_holds(&desk.ok(&format!("list --rm {rm}")).out, &["small", "ann", "REJECTED", "KILLED"]);
    let counters = desk.ok(&format!("status --rm {rm} 2 --json")).json()["counters"].clone();

    let mut follower = Background::start(&desk, &format!("submit --rm {rm} --map-time 500h"));
    follower.says("map 0%");
    cluster.signal("INT");
    cluster.exits(0);
    assert_holds(&follower.says("failed with state "), &["KILLED due to: The cluster was stopped."]);
    let states = |run: &str| {
        let mut jobs = desk.csv(&format!("{run}/jobs.csv"));
        jobs.sort_by_key(|job| job["job_id"].clone());
        jobs.iter().map(|job| job["state"].clone()).collect::<Vec<_>>()
    };
    assert_eq!(states("run"), ["SUCCEEDED", "SUCCEEDED", "REJECTED", "KILLED", "KILLED"]);
    assert_eq!(desk.json("run/summary.json")["jobs"], 5);
    let second: Value = serde_json::from_str(desk.read("run/jobs.jsonl").lines().nth(1).unwrap()).unwrap();
    assert_eq!(second["counters"], counters);
    assert!(desk.csv("run/attempts.csv").iter().any(|attempt| attempt["kind"] == "reduce"));

    desk.ok("run run/scenario.toml --out again");
    assert_eq!(states("again")[..4], states("run")[..4]);
}

#[test]
fn a_trace_is_played_into_the_cluster() {
    let desk = Desk::new();
    desk.write("trace.tsv", "job0\t5\t5\t1000000\t0\t1000\njob1\t25\t20\t300000000\t2000000\t1000\n");
    let (_cluster, rm) = serve(&desk, "cluster --nodes 2 --speed 1000");
    let jobs = desk.ok(&format!("submit --rm {rm} --workload trace.tsv --user etl --json {UBER}")).json();
    let facts = |job: &Value| format!("{} {} {} {}", job["source_id"], job["user"], job["uber"], job["state"]);
    assert_eq!(
        [facts(&jobs[0]), facts(&jobs[1])],
        [r#""job0" "etl" true "SUCCEEDED""#, r#""job1" "etl" false "SUCCEEDED""#]
    );
    assert_eq!(desk.ok(&format!("submit --rm {rm} --workload trace.tsv --detach")).out.lines().count(), 2);
    desk.exits(2, &format!("submit --rm {rm} --workload trace.tsv --maps 3"));

    let histories = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/hadoop/mapreduce/recordings/crowded-fair/done");
    let line = format!("submit --rm {rm} --queue default --detach -D mapreduce.job.ubertask.enabled=true --workload");
    let printed = Printed::by(desk.command(&line).arg(histories), 0);
    assert_eq!(printed.out.lines().count(), 12);
    assert_eq!(printed.err.lines().count(), 1, "the cluster is not assumed: {}", printed.err);
    assert_holds(&printed.err, &["did you mean mapreduce.job.ubertask.enable?"]);
}

#[test]
fn spark_and_tez_are_submitted_from_flags_a_scenario_and_logs_and_the_run_repeats() {
    let desk = Desk::new();
    let (mut cluster, rm) = serve(&desk, "cluster --nodes 4 --speed 1000 --out live");
    let line = format!(
        "submit --rm {rm} --framework spark --stage 8x5s --stage 2xuniform(1s,2s) -D spark.executor.instances=4"
    );
    assert_holds(&desk.ok(&line).out, &["completed successfully", "LAUNCHED_ATTEMPTS=10", "LAUNCHED_EXECUTORS=4"]);
    assert_holds(&desk.ok(&format!("status --rm {rm} 1")).out, &["Framework: spark", "Progress: 100"]);

    let tez = "{ framework = 'tez', stages = [{ name = 'a', time = '1s' }, { time = '1s', broadcasts = ['a'], input = '1GiB' }] }";
    desk.write(
        "s.toml",
        format!("jobs = [{tez}, {{ framework = 'totals', executors = [{{ count = 2 }}], busy = '5s' }}]"),
    );
    desk.ok(&format!("submit --rm {rm} --scenario s.toml"));
    let logs = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/hadoop/spark-tez/recordings/spark-iterative-4/done");
    desk.ok(&format!("submit --rm {rm} --queue default --workload {logs}"));
    cluster.signal("INT");
    cluster.exits(0);

    desk.ok("run live --out replay");
    let [live, replayed] = ["live", "replay"].map(|run| desk.csv(&format!("{run}/jobs.csv")));
    assert_eq!(live.len(), 4);
    for job in &live {
        let again = replayed
            .iter()
            .find(|again| again["framework"] == job["framework"] && again["name"] == job["name"])
            .unwrap();
        assert!(
            again["state"] == "SUCCEEDED" && number(job, "finish_ms").abs_diff(number(again, "finish_ms")) < 10_000,
            "{job:?} {again:?}"
        );
    }
}

#[test]
fn a_port_in_use_an_absent_cluster_and_an_open_address_each_get_one_message() {
    let desk = Desk::new();
    let holder = TcpListener::bind("127.0.0.1:0").unwrap();
    let taken = holder.local_addr().unwrap();
    let printed = desk.exits(1, &format!("cluster --listen {taken}"));
    assert!(
        printed.err.starts_with(&format!("error: cannot listen on {taken}: the port is in use")),
        "{}",
        printed.err
    );
    assert!(!desk.path("runs").exists());

    // The near end of a connection is a port of our own on which nothing listens.
    let connection = TcpStream::connect(taken).unwrap();
    let absent = connection.local_addr().unwrap();
    for command in ["submit", "list", "status 1", "kill 1", "speed", "fault crash node-1", "nodemanager"] {
        let printed = desk.exits(1, &format!("{command} --rm {absent}"));
        assert_holds(&printed.err, &[&format!("no cluster answers at {absent}"), "refused", "yarnsim cluster"]);
        assert_eq!(printed.err.lines().count(), 1);
    }
    desk.refuses("cluster --listen 192.0.2.1:0", &["not a loopback address", "YARNSIM_TOKEN"]);
    desk.refuses("cluster --speed -1", &["--speed", "from 0"]);
}

#[test]
fn a_token_comes_from_a_file() {
    let desk = Desk::new();
    desk.write("token", "0123456789abcdef\r\n").write("weak", "1234");
    let (_cluster, rm) = serve(&desk, "cluster --nodes 1 --token-file token");
    desk.ok(&format!("list --rm {rm} --token-file token"));
    assert_holds(&desk.exits(1, &format!("list --rm {rm}")).err, &["wants its shared token"]);
    desk.refuses(&format!("list --rm {rm} --token-file weak"), &["weak: a token is at least 16"]);
}

#[test]
fn a_job_outlives_a_killed_node_manager_once_its_nodes_expire() {
    let desk = Desk::new();
    let expiry = "-D yarn.nm.liveness-monitor.expiry-interval-ms=120000 -D mapreduce.map.speculative=false";
    let (mut cluster, rm) =
        serve(&desk, &format!("resourcemanager --nodes 4 --speed 10 --out run --attempts {expiry}"));
    let _survivor = nodes(&desk, &rm, "--node node-1,node-2");
    desk.ok(&format!("submit --rm {rm} --detach --maps 28 --reduces 0 --map-time 200s"));
    poll(&desk, &format!("status --rm {rm} 1"), |job| job["state"] == "RUNNING");
    desk.ok(&format!("speed --rm {rm} 0"));
    let victim = nodes(&desk, &rm, "");
    desk.ok(&format!("speed --rm {rm} 10"));
    poll(&desk, &format!("status --rm {rm} 1"), |job| job["counters"]["TOTAL_LAUNCHED_MAPS"] == 28);
    let killed_at = desk.ok(&format!("speed --rm {rm} 0 --json")).json()["now_ms"].as_u64().unwrap();

    victim.signal("KILL");
    cluster.says("a NodeManager process is gone");
    desk.ok(&format!("speed --rm {rm} 1000"));
    let job = poll(&desk, &format!("status --rm {rm} 1"), |job| !job["finish_ms"].is_null());
    assert_eq!(job["state"], "SUCCEEDED");
    assert!(job["finish_ms"].as_u64().unwrap() > killed_at + 119_000 + 200_000, "lost maps ran again after the expiry");
    cluster.signal("TERM");
    cluster.exits(0);
    let attempts = desk.csv("run/attempts.csv");
    let lost: Vec<_> = attempts.iter().filter(|attempt| attempt["state"] != "SUCCEEDED").collect();
    assert!(
        !lost.is_empty() && lost.iter().all(|attempt| ["node-3", "node-4"].contains(&&*attempt["node"])),
        "{lost:?}"
    );
}

#[test]
fn a_frozen_node_manager_does_not_hold_the_clock_and_comes_back() {
    let desk = Desk::new();
    let (mut cluster, rm) = serve(&desk, "resourcemanager --nodes 1 --speed 200");
    let frozen = nodes(&desk, &rm, "");
    frozen.signal("STOP");
    cluster.says("a NodeManager process is gone");
    let then = desk.ok(&format!("speed --rm {rm} --json")).json()["now_ms"].as_u64().unwrap();
    poll(&desk, &format!("speed --rm {rm}"), |clock| clock["now_ms"].as_u64().unwrap() > then + 10_000);
    frozen.signal("CONT");
    desk.ok(&format!("submit --rm {rm}"));
}

#[test]
fn after_a_killed_resource_manager_its_run_is_readable_its_nodes_return_and_its_jobs_are_gone() {
    let desk = Desk::new();
    let (mut first, rm) = serve(&desk, "resourcemanager --nodes 2 --speed 300 --out first");
    let mut host = nodes(&desk, &rm, "");
    desk.ok(&format!("submit --rm {rm} -D mapreduce.job.name=done --user ann"));
    let mut follower = Background::start(&desk, &format!("submit --rm {rm} --map-time 500h"));
    follower.says("map 0%");
    let lost = desk.ok(&format!("status --rm {rm} 2 --json")).json()["job_id"].as_str().unwrap().to_owned();

    first.signal("KILL");
    first.child.wait().unwrap();
    let (_second, _) = serve(&desk, &format!("resourcemanager --nodes 2 --speed 300 --out second --listen {rm}"));
    host.says("lost the ResourceManager");
    assert_holds(&follower.says("error: "), &["gone"]);
    follower.exits(1);
    assert_holds(&desk.exits(1, &format!("status --rm {rm} {lost}")).err, &["is gone", "restarted"]);
    desk.ok(&format!("submit --rm {rm} --maps 3"));

    let jobs = desk.csv("first/jobs.csv");
    assert_eq!((jobs.len(), &*jobs[0]["name"], &*jobs[0]["state"]), (1, "done", "SUCCEEDED"));
    assert_eq!(desk.ok("usage first --by user --json").json()[0]["group"], "ann");
    host.signal("INT");
    host.exits(0);
}

#[test]
fn faults_are_injected_by_name() {
    let desk = Desk::new();
    let (_cluster, rm) = serve(&desk, "cluster --nodes 3 --speed 300");
    let mut follower = Background::start(&desk, &format!("submit --rm {rm} --map-time 500h"));
    follower.says("map 0%");
    desk.ok(&format!("fault kill-am 1 --rm {rm}"));
    follower.says("another takes over");
    desk.ok(&format!("fault decommission node-1 node-2 node-3 --rm {rm}"));
    poll(&desk, &format!("status --rm {rm} 1"), |job| job["containers"] == 0);
    assert_holds(&desk.exits(1, &format!("fault crash node-9 --rm {rm}")).err, &["no node \"node-9\""]);
    desk.refuses(&format!("fault slow node-1 --speed 0 --rm {rm}"), &["from 0.001"]);
}

#[test]
fn a_replay_of_the_run_folder_meets_the_same_faults_and_kills() {
    let desk = Desk::new();
    let (mut cluster, rm) = serve(&desk, "cluster --nodes 3 --speed 300 --out run");
    desk.ok(&format!("submit --rm {rm} --detach --map-time 500h"));
    poll(&desk, &format!("status --rm {rm} 1"), |job| job["state"] == "RUNNING");
    desk.ok(&format!("fault kill-am 1 --rm {rm}"));
    desk.ok(&format!("kill 1 --rm {rm}"));
    poll(&desk, &format!("status --rm {rm} 1"), |job| job["state"] == "KILLED");
    desk.ok(&format!("fault bad node-1 node-2 node-3 --rm {rm}"));
    desk.exits(1, &format!("submit --rm {rm}"));
    cluster.signal("INT");
    cluster.exits(0);
    assert_holds(&desk.read("run/scenario.toml"), &["kind = \"kill-am\"\njob_number = 1"]);
    desk.ok("run run/scenario.toml --out again");
    let mut states: Vec<_> = desk.csv("again/jobs.csv").iter().map(|job| job["state"].clone()).collect();
    states.sort();
    assert_eq!(states, ["FAILED", "KILLED"]);
}

#[test]
fn submit_says_why_nothing_happens() {
    let desk = Desk::new();
    let (mut cluster, rm) = serve(&desk, "resourcemanager --nodes 1 --speed 0");
    let mut follower = Background::start(&desk, &format!("submit --rm {rm}"));
    follower.says("note: the cluster's clock is paused");
    desk.ok(&format!("speed --rm {rm} 300"));
    assert_holds(&follower.says("note: the job waits for a container: "), &["node"]);
    cluster.says("No job can go on");
    assert_holds(&desk.ok(&format!("list --rm {rm}")).err, &["No job can go on", "its master's container"]);
    let _nodes = nodes(&desk, &rm, "");
    follower.exits(0);
}
