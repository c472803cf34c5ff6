//! What every command shares: streams, exit codes and messages about bad input.

use crate::support::{Desk, Printed, assert_holds};

const ONE_JOB: &str = "scheduler = 'fifo'\n[[jobs]]\nname = 'held'\n[[jobs.containers]]\ncount = 3\ntime = '5s'\n";

const LAST_WORDS: &str =
    "The run is in runs/0001\nOpen its report.html, or ask why jobs waited: yarnsim explain runs/0001";

#[test]
fn results_go_to_standard_output_and_the_rest_to_standard_error() {
    let desk = Desk::new();
    let printed = desk.write("one.toml", ONE_JOB).ok("run one.toml --json");
    assert_eq!(printed.json(), desk.json("runs/0001/summary.json"));
    assert_eq!(printed.json()["containers"], 4);
    assert_eq!(printed.err.trim(), LAST_WORDS);
    assert_eq!(desk.csv("runs/0001/jobs.csv")[0]["name"], "held");
}

#[test]
fn a_closed_pipe_ends_quietly_and_the_run_is_kept() {
    let desk = Desk::new();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let printed = Printed::by(desk.write("one.toml", ONE_JOB).command("run one.toml").stdout(writer), 0);
    assert_eq!(printed.err.trim(), LAST_WORDS);
    assert_eq!(desk.json("runs/0001/summary.json")["succeeded"], 1);
}

#[test]
fn a_stall_exits_3_with_its_cause_and_a_folder() {
    let desk = Desk::new();
    let printed = desk.write("one.toml", ONE_JOB).exits(3, "run one.toml --nodes 1 --node-memory 1GiB --out run");
    let summary = desk.json("run/summary.json");
    let cause = summary["stall"].as_str().unwrap();
    assert!(printed.out.starts_with("1 of 1 job did not succeed: 1 stalled.\n  STALLED job_"), "{}", printed.out);
    assert_holds(&printed.err, &["no further progress", cause, "1024"]);
    let job = &desk.csv("run/jobs.csv")[0];
    assert_eq!((&*job["state"], &*job["finish_ms"]), ("STALLED", ""));
}

#[test]
fn bad_input_gets_one_message_and_leaves_nothing_behind() {
    let desk = Desk::new();
    desk.write("key.toml", "[[jobs]]\nname = 'a'\nmapps = 4\n");
    desk.refuses("run key.toml", &["key.toml:3", "mapps", "did you mean \"maps\""]);
    desk.write("size.toml", "[[jobs]]\ninput = '-64MiB'\n");
    desk.refuses("run size.toml", &["size.toml:2", "-64MiB", "negative"]);
    desk.refuses("run --node-memory -8GiB", &["--node-memory", "-8GiB", "negative"]);
    desk.write("trace.tsv", "job0\t1\t1\t100\t10\t1\njob1\t2\t1\t1o0\t10\t1\n");
    desk.refuses("run --workload trace.tsv", &["trace.tsv:2", "1o0"]);
    desk.refuses("run absent.toml", &["absent.toml"]);
    assert!(!desk.path("runs").exists());
}
