//! A scenario's `[[actions]]`.

use crate::support::{Desk, assert_holds, number};

const JOB: &str = "jobs = [{ name = 'load', queue = 'etl', containers = [{ count = 9, time = '10m' }] }]\n\
                   nodes = [{ count = 2 }]\n";

/// On two nodes, `etl` may hold a container for each 6.25 of its capacity.
pub fn capacity_file(etl: u32, more: &[(&str, &str)]) -> String {
    let (etl, adhoc) = (etl.to_string(), (100 - etl).to_string());
    let queues = [("queues", "etl,adhoc"), ("etl.capacity", &etl), ("adhoc.capacity", &adhoc)];
    let property = |(key, value): &(&str, &str)| {
        format!("<property><name>yarn.scheduler.capacity.root.{key}</name><value>{value}</value></property>")
    };
    format!("<configuration>{}</configuration>", String::from_iter(queues.iter().chain(more).map(property)))
}

/// Likewise.
pub fn fair_file(etl_gib: u32) -> String {
    format!(
        "<allocations><queue name='etl'><maxResources>{} mb, 99 vcores</maxResources></queue></allocations>",
        etl_gib * 1024
    )
}

fn minutes(desk: &Desk, run: &str) -> u64 {
    number(&desk.csv(&format!("{run}/jobs.csv"))[0], "finish_ms") / 60_000
}

#[test]
fn a_new_capacity_file_replaces_the_old_and_is_an_input_of_the_run() {
    let desk = Desk::new();
    desk.write("in/old/capacity-scheduler.xml", capacity_file(25, &[("etl.maximum-capacity", "25")]));
    desk.write("in/new/capacity-scheduler.xml", capacity_file(75, &[]));
    let action =
        "actions = [{ at = '2m', kind = 'refresh-queues', conf = 'new', hadoop = { 'db.password' = 'hunter2' } }]";
    desk.write("in/day.toml", format!("conf = 'old'\n{JOB}{action}"));
    desk.ok("run in/day.toml --out run");
    assert_eq!(minutes(&desk, "run"), 12);
    desk.ok("run run --out again");
    assert!(desk.files("run") == desk.files("again") && !desk.read("run/scenario.toml").contains("hunter2"));
    desk.write("in/new/capacity-scheduler.xml", capacity_file(80, &[])).refuses("run run", &["new", "has changed"]);
}

#[test]
fn a_new_allocation_file_is_found_by_name_or_in_its_folder() {
    let desk = Desk::new();
    desk.write("old.xml", fair_file(4)).write("new/fair-scheduler.xml", fair_file(16));
    desk.write("new/yarn-site.xml", "<configuration/>");
    for (run, conf) in [("file", "new/fair-scheduler.xml"), ("folder", "new")] {
        let action = format!("actions = [{{ at = '2m', kind = 'refresh-queues', conf = '{conf}' }}]");
        desk.write("day.toml", format!("conf = 'old.xml'\n{JOB}{action}")).ok(&format!("run day.toml --out {run}"));
        assert_eq!(minutes(&desk, run), 12);
    }
}

#[test]
fn a_refusal_is_shown_by_every_answer() {
    let desk = Desk::new();
    let action = "actions = [{ at = '2m', kind = 'move', job = 'load', queue = 'nowhere' }]";
    desk.write("capacity-scheduler.xml", capacity_file(25, &[]));
    desk.write("day.toml", format!("conf = 'capacity-scheduler.xml'\n{JOB}{action}"));
    let said = ["At 2m 00s the operator could not move the job", "to nowhere: "];
    assert_holds(&desk.ok("run day.toml --out run").out, &said);
    assert_eq!(desk.json("run/summary.json")["refused_actions"][0]["at_ms"], 120_000);
    desk.ok("report run");
    assert_holds(&desk.read("run/report.html"), &said);
    assert_holds(&desk.ok("compare run run").out, &said);
    assert_holds(&desk.ok("sweep day.toml --vary nodes=2,3 --seeds 1").out, &["In 2 of 2 runs", said[0]]);
}

#[test]
fn bad_actions_are_refused_before_the_run() {
    let desk = Desk::new();
    for (action, said) in [
        ("kind = 'refresh'", "unknown action"),
        ("kind = 'refresh-queues'", "`hadoop` or `conf`"),
        ("kind = 'refresh-queues', hadoop = { 'mapreduce.job.reduces' = 1 }", "only the scheduler's settings"),
        ("kind = 'move', job = 'lode', queue = 'a'", "did you mean \"load\""),
        ("kind = 'move', job = 'load'", "\"queue\" is missing"),
        ("kind = 'priority', job = 'load', priority = 'high'", "priority"),
        ("kind = 'drain', node = 'node-3'", "no such node"),
        ("kind = 'drain', node = 'node-1', job = 'load'", "unknown key"),
    ] {
        desk.write("bad.toml", format!("{JOB}actions = [{{ at = '1m', {action} }}]"));
        desk.refuses("run bad.toml", &["bad.toml:3", said]);
    }
    let misspelt = "kind = 'refresh-queues', hadoop = { 'yarn.scheduler.capacity.root.default.user-limit-facter' = 2 }";
    desk.write("day.toml", format!("{JOB}actions = [{{ at = '1m', {misspelt} }}]"));
    assert_holds(
        &desk.ok("run day.toml").out,
        &["did you mean yarn.scheduler.capacity.root.default.user-limit-factor"],
    );
}
