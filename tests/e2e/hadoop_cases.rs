//! The cases in `tests/cases/hadoop`, and settings that Hadoop refuses or acts on in ways that are easy to miss.

use std::fs;
use std::path::Path;

use crate::support::{Desk, assert_holds, number};

const MONITORS: &str = "yarn.resourcemanager.scheduler.monitor.enable";

fn desk_with(case: &str) -> Desk {
    let desk = Desk::new();
    desk.write(case, fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases/hadoop").join(case)).unwrap());
    desk.write("job.toml", "jobs = [{ maps = 1, map_time = '5s' }]");
    desk
}

fn notices(desk: &Desk, options: &str) -> String {
    desk.ok(&format!("run job.toml --out run {options}"));
    let notices = desk.json("run/summary.json")["notices"].to_string();
    fs::remove_dir_all(desk.path("run")).unwrap();
    notices
}

#[test]
fn a_map_on_a_dead_node_is_asked_for_again_three_minutes_after_the_node_is_lost() {
    let desk = desk_with("dead-node.toml");
    desk.ok("run dead-node.toml --attempts --out run");
    let attempts = desk.csv("run/attempts.csv");
    assert_eq!([number(&attempts[0], "finish_ms"), number(&attempts[1], "requested_ms")], [60_941 + 180_000; 2]);
    let job = desk.json("run/jobs.jsonl");
    let node_loss =
        job["waits"].as_array().unwrap().iter().find(|wait| wait["reason"]["cause"] == "node loss").unwrap();
    assert!(node_loss["ms"].as_u64().unwrap() >= 240_941 - 30_000, "{node_loss}");
    assert_holds(&node_loss["reason"].to_string(), &["yarn.client.nodemanager-connect.max-wait-ms"]);
}

#[test]
fn an_uber_job_fails_after_it_recovers_a_map_and_says_what_helps() {
    let desk = desk_with("uber-restart.toml");
    let remedy = "yarn.app.mapreduce.am.job.recovery.enable";
    desk.ok("run uber-restart.toml --out run");
    let job = desk.json("run/jobs.jsonl");
    assert_eq!(job["state"], "FAILED");
    assert_holds(job["diagnostics"].as_str().unwrap(), &[remedy]);
    desk.ok(&format!("run uber-restart.toml --out remedied -D {remedy}=false"));
    assert_eq!(desk.json("remedied/jobs.jsonl")["state"], "SUCCEEDED");
}

#[test]
fn the_capacity_schedulers_monitors_are_refused_under_the_others() {
    let desk = desk_with("fair-with-monitor.xml");
    let run = "run job.toml --conf fair-with-monitor.xml";
    let policies = "-D yarn.resourcemanager.scheduler.monitor.policies";
    desk.refuses(run, &["fair-with-monitor.xml:3", MONITORS, "would not start with FairScheduler"]);
    desk.refuses(&format!("{run} --scheduler fifo"), &["would not start with FifoScheduler"]);
    desk.refuses(&format!("{run} {policies}=a.AutoCreatedQueueDeletionPolicy"), &["AutoCreatedQueueDeletionPolicy"]);
    desk.refuses(&format!("run job.toml --scheduler fair -D {MONITORS}=true"), &["would not start"]);
    let other = notices(&desk, &format!("--conf fair-with-monitor.xml {policies}=a.MetricsInvariantChecker"));
    assert_holds(&other, &["names MetricsInvariantChecker, which is not modelled"]);
    desk.ok(&format!("{run} --scheduler capacity"));
}

#[test]
fn trying_another_scheduler_on_a_capacity_clusters_files_turns_their_monitors_off() {
    let desk = desk_with("fair-with-monitor.xml");
    desk.write("site.xml", desk.read("fair-with-monitor.xml").replace("fair.Fair", "capacity.Capacity"));
    let assumed = format!("assumed {MONITORS} = false");
    desk.write("preempting.toml", format!("hadoop = {{ '{MONITORS}' = true }}\n{}", desk.read("job.toml")));
    assert_holds(&desk.ok("run preempting.toml --scheduler fair --out fair").out, &[&assumed]);
    desk.ok("run fair");
    assert_holds(&notices(&desk, "--conf site.xml --scheduler fair"), &[&assumed]);
    assert!(!notices(&desk, "--conf site.xml").contains(&assumed));
}

#[test]
fn a_reference_finds_hadoops_default() {
    let desk = desk_with("reference-to-default.xml");
    let memory_mb = |folder: &str, options: &str| {
        desk.ok(&format!("run job.toml --conf reference-to-default.xml --nodes 1 --out {folder} {options}"));
        desk.json(&format!("{folder}/summary.json"))["capacity"]["memory_mb"].clone()
    };
    assert_eq!(memory_mb("default", ""), 8192);
    assert_eq!(memory_mb("set", "-D yarn.scheduler.maximum-allocation-mb=6144"), 6144);
}

#[test]
fn the_defaults_of_modelled_keys_are_those_in_hadoops_files() {
    let both =
        crate::keys::all().into_iter().filter_map(|key| Some((key, yarnsim_model::conf::hadoop_default(key.name)?)));
    let both: Vec<_> = both.collect();
    let number = |text: &str| text.trim_end_matches('f').parse::<f64>().ok();
    let is_same = |ours: &str, theirs: &str| ours == theirs || number(ours).is_some() && number(ours) == number(theirs);
    let different: Vec<_> = both.iter().filter(|(key, theirs)| !is_same(key.default, theirs)).collect();
    assert!(both.len() > 60 && different.is_empty(), "of {}: {different:?}", both.len());
}

#[test]
fn settings_that_change_scheduling_in_ways_not_modelled_get_a_notice() {
    let desk = desk_with("dead-node.toml");
    let noticed = [
        ("yarn.resourcemanager.reservation-system.enable", "true"),
        ("yarn.authorization-provider", "org.apache.ranger.authorization.yarn.authorizer.RangerYarnAuthorizer"),
        ("yarn.node-labels.am.default-node-label-expression", "CORE"),
        ("yarn.resourcemanager.some-vendor.placement.enabled", "true"),
        ("yarn.nodemanager.resource-plugins", "yarn.io/gpu"),
    ];
    let idle = [
        ("yarn.resourcemanager.reservation-system.enable", "false"),
        ("yarn.authorization-provider", "org.apache.hadoop.yarn.security.ConfiguredYarnAuthorizer"),
        ("yarn.node-labels.fs-store.root-dir", "file:///labels"),
        ("yarn.node-labels.configuration-type", "centralized"),
        ("yarn.resourcemanager.placement-constraints.retry-attempts", "5"),
    ];
    for (settings, expected) in [(&noticed[..], true), (&idle, false)] {
        let options: String = settings.iter().map(|(key, value)| format!("-D {key}={value} ")).collect();
        let notices = notices(&desk, &options);
        settings.iter().for_each(|(key, _)| assert_eq!(notices.contains(key), expected, "{key}: {notices}"));
    }
}
