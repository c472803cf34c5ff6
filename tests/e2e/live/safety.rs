//! A live cluster whose disk fills, whose terminal goes or whose descriptors run short.

use std::io::{BufRead, BufReader};
use std::net::TcpStream;
use std::process::{Command, Stdio};

use super::Background;
use crate::support::{Desk, assert_holds};

const CLUSTER: &str = "cluster --nodes 2 --listen 127.0.0.1:0 --out run";
/// A write past 8 KiB fails, as it does on a full disk.
const SMALL_DISK: &str = "trap '' XFSZ; ulimit -f 16; exec";
/// Whether or not the tests themselves run under `nohup`.
const HEEDING_HANGUP: &str = "exec env --default-signal=HUP";

/// `yarnsim` with the words of `line`, after `prefix` in a shell.
fn in_shell(desk: &Desk, prefix: &str, line: &str) -> Command {
    let mut shell = Command::new("sh");
    shell.current_dir(desk.path(".")).args(["-c", &format!("{prefix} \"$0\" {line}"), env!("CARGO_BIN_EXE_yarnsim")]);
    shell
}

fn serve(desk: &Desk, prefix: &str, line: &str) -> (Background, String) {
    let mut daemon = Background::spawn(in_shell(desk, prefix, line));
    let address = daemon.address();
    (daemon, address)
}

/// How often `line` succeeds before the cluster says that it cannot write `file`, and stops.
#[track_caller]
fn confirmed_until_full(desk: &Desk, cluster: &mut Background, file: &str, line: impl Fn(usize) -> String) -> usize {
    let attempts = (0..500).map(|confirmed| (confirmed, desk.command(&line(confirmed)).output().unwrap()));
    let (confirmed, refusal) = { attempts }.find(|(_, output)| !output.status.success()).expect("the disk fills");
    let cause = format!("cannot write run/{file}: File too large");
    assert_holds(&String::from_utf8_lossy(&refusal.stderr), &["the cluster has stopped", &cause]);
    assert_holds(&cluster.says("error: "), &[&cause, "The cluster has stopped"]);
    cluster.exits(1);
    assert!(confirmed > 0);
    confirmed
}

#[test]
fn a_job_that_cannot_be_recorded_is_not_reported_as_ended() {
    let desk = Desk::new();
    let (mut cluster, rm) = serve(&desk, SMALL_DISK, &format!("{CLUSTER} --speed 1000"));
    let confirmed = confirmed_until_full(&desk, &mut cluster, "jobs.jsonl", |_| format!("submit --rm {rm}"));
    assert_eq!(desk.csv("run/jobs.csv").len(), confirmed);
    assert_eq!(desk.ok("explain run --json").json()["jobs"], confirmed);
}

#[test]
fn a_submission_that_cannot_be_recorded_is_refused() {
    let desk = Desk::new();
    let (mut cluster, rm) = serve(&desk, SMALL_DISK, &format!("{CLUSTER} --speed 0"));
    let submit = |_| format!("submit --rm {rm} --detach --name {}", "n".repeat(1000));
    let confirmed = confirmed_until_full(&desk, &mut cluster, "scenario.toml", submit);
    assert_eq!(desk.ok("run run --json").json()["jobs"], confirmed);
}

#[test]
fn a_fault_that_cannot_be_recorded_is_not_confirmed() {
    let desk = Desk::new();
    desk.write("padded.toml", format!("[[jobs]]\nname = {0:?}\nid = {0:?}\nsubmit = '1h'", "n".repeat(3800)));
    let (mut cluster, rm) = serve(&desk, SMALL_DISK, &format!("{CLUSTER} --speed 0 padded.toml"));
    let fault = |turn: usize| format!("fault {} node-1 --rm {rm}", ["crash", "join"][turn % 2]);
    let confirmed = confirmed_until_full(&desk, &mut cluster, "scenario.toml", fault);
    assert_eq!(desk.read("run/scenario.toml").matches("[[faults]]").count(), confirmed);
    desk.ok("run run");
}

#[test]
fn a_hangup_completes_the_folder_though_nothing_can_be_logged_any_more() {
    let desk = Desk::new();
    let mut command = in_shell(&desk, HEEDING_HANGUP, &format!("{CLUSTER} --speed 100"));
    let mut cluster = command.env("YARNSIM_LOG", "info").stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut log = BufReader::new(cluster.stderr.take().unwrap()).lines().map(Result::unwrap);
    let rm = log.find_map(|line| Some(line.strip_prefix("ResourceManager at ")?.split_once(": ")?.0.to_owned()));
    drop((log, cluster.stdout.take()));

    let submitted = desk.command(&format!("submit --rm {} --detach --map-time 500h", rm.unwrap())).output();
    super::signal(&cluster, "HUP");
    assert_eq!((cluster.wait().unwrap().code(), submitted.unwrap().status.code()), (Some(0), Some(0)));
    let summary = desk.json("run/summary.json");
    assert_eq!((summary["ending"].as_str(), summary["killed"].as_u64()), (Some("finished"), Some(1)));
    assert_holds(&desk.read("run/report.html"), &["KILLED"]);
}

#[test]
fn a_hangup_stops_the_separate_daemons_as_sigterm_does() {
    let desk = Desk::new();
    let (mut manager, rm) = serve(&desk, HEEDING_HANGUP, &CLUSTER.replace("cluster", "resourcemanager"));
    let mut nodes = Background::spawn(in_shell(&desk, HEEDING_HANGUP, &format!("nodemanager --rm {rm}")));
    nodes.says("2 NodeManagers at ");
    for daemon in [&mut nodes, &mut manager] {
        daemon.signal("HUP");
        daemon.exits(0);
    }
    assert_eq!(desk.read("run/scenario.toml").matches("kind = \"decommission\"").count(), 2);
    assert_eq!(desk.json("run/summary.json")["ending"], "finished");
}

#[test]
fn under_nohup_a_cluster_outlives_its_terminal() {
    let desk = Desk::new();
    let (cluster, rm) = serve(&desk, "exec nohup", &format!("{CLUSTER} --speed 1000"));
    cluster.signal("HUP");
    assert_holds(&desk.ok(&format!("submit --rm {rm}")).out, &["completed successfully"]);
}

#[test]
fn idle_connections_to_every_port_make_way_for_a_job() {
    let desk = Desk::new();
    let line = format!("{} --web 127.0.0.1:0 --speed 300", CLUSTER.replace("cluster", "resourcemanager"));
    let (mut manager, rm) = serve(&desk, "ulimit -n 64; exec", &line);
    let web = manager.says("Live page at http://").replace('/', "");
    let mut nodes = Background::spawn(in_shell(&desk, "ulimit -n 64; exec", &format!("nodemanager --rm {rm}")));
    let nm = nodes.says("2 NodeManagers at ").split_once(": ").unwrap().0.to_owned();

    let _idle = [&rm, &web, &nm].map(|port| Vec::from_iter((0..80).map(|_| TcpStream::connect(port).unwrap())));
    assert_holds(&desk.ok(&format!("submit --rm {rm} --maps 3")).out, &["completed successfully"]);
    manager.signal("TERM");
    manager.exits(0);
    assert!(!desk.read("run/scenario.toml").contains("[[faults]]"), "the NodeManagers kept their connection");
}

#[test]
fn a_port_full_of_busy_connections_refuses_the_next_and_drops_none() {
    let desk = Desk::new();
    let (mut cluster, rm) = serve(&desk, "ulimit -n 64; exec", &format!("{CLUSTER} --speed 0"));
    // The NodeManagers' connection is the twelfth.
    let mut followers: Vec<_> = (0..11).map(|_| Background::start(&desk, &format!("submit --rm {rm}"))).collect();
    followers.iter_mut().for_each(|follower| drop(follower.says("clock is paused")));
    assert_holds(&desk.exits(1, &format!("list --rm {rm}")).err, &["its limit of 12 connections"]);

    drop(followers.pop());
    assert!((0..1000).any(|_| desk.command(&format!("list --rm {rm}")).output().unwrap().status.success()));
    cluster.signal("TERM");
    cluster.exits(0);
    followers.iter_mut().for_each(|follower| drop(follower.says("KILLED due to: The cluster was stopped.")));
}
