//! Workloads and configurations, from the command line to the run folder.

mod public_data;

use std::fs;

use crate::support::{Desk, Printed, assert_holds};

const SAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/crates/formats/tests/samples");
const HISTORIES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/hadoop/mapreduce/recordings/alone/done");

/// With a sample of each format, and a folder `done` of job histories.
fn desk() -> Desk {
    let desk = Desk::new();
    for name in
        ["apps/apps.json", "csv/jobs.csv", "rumen/trace.json", "sls/trace.json", "swim/day.tsv", "synth/spec.json"]
    {
        desk.write(name, fs::read(format!("{SAMPLES}/{name}")).unwrap());
    }
    for file in fs::read_dir(HISTORIES).unwrap().map(Result::unwrap) {
        desk.write(&format!("done/{}", file.file_name().display()), fs::read(file.path()).unwrap());
    }
    desk
}

fn site(name: &str, value: &str) -> String {
    format!("<configuration><property><name>{name}</name><value>{value}</value></property></configuration>")
}

/// In order of submission.
fn column(desk: &Desk, run: &str, name: &str) -> Vec<String> {
    let mut jobs = desk.csv(&format!("{run}/jobs.csv"));
    jobs.sort_by_key(|job| job["job_id"].clone());
    jobs.into_iter().map(|job| job[name].clone()).collect()
}

#[test]
fn every_format_replays_under_every_scheduler() {
    let desk = desk();
    for scheduler in ["capacity", "fair", "fifo"] {
        for (format, jobs, killed) in
            [("apps", 2, 1), ("csv", 2, 0), ("rumen", 1, 0), ("sls", 4, 0), ("swim", 2, 0), ("synth", 12, 0)]
        {
            let run = format!("{format}-{scheduler}");
            desk.ok(&format!("run --workload {format} --scheduler {scheduler} --out {run}"));
            let states = column(&desk, &run, "state");
            let count = |state| states.iter().filter(|&other| other == state).count();
            assert_eq!((count("SUCCEEDED"), count("KILLED")), (jobs - killed, killed), "{run}: {states:?}");
        }
    }
}

#[test]
fn the_resolved_scenario_repeats_the_run_from_elsewhere() {
    let desk = desk();
    desk.write("conf/yarn-site.xml", site("yarn.scheduler.minimum-allocation-mb", "${env.SMALLEST}"));
    desk.write("conf/fair-scheduler.xml", "<allocations><queue name='batch'><wait>1</wait></queue></allocations>");
    let line = "run --workload rumen apps --conf conf --scheduler fair --load 2 -D mapreduce.job.reducez=1 --attempts --out first";
    Printed::by(desk.command(line).env("SMALLEST", "256"), 0);
    let elsewhere = Desk::new();
    Printed::by(elsewhere.command("run --attempts --out second").arg(desk.path("first/scenario.toml")), 0);
    for name in fs::read_dir(desk.path("first")).unwrap().map(|file| file.unwrap().file_name().into_string().unwrap()) {
        assert_eq!(desk.read(&format!("first/{name}")), elsewhere.read(&format!("second/{name}")), "{name}");
    }
    desk.write("conf/yarn-site.xml", site("yarn.scheduler.minimum-allocation-mb", "512"));
    desk.refuses("run first/scenario.toml", &["scenario.toml:", "yarn-site.xml has changed"]);
}

#[test]
fn a_site_file_turns_uber_on_for_the_small_jobs_of_a_history() {
    let desk = desk();
    desk.write("mapred-site.xml", site("mapreduce.job.ubertask.enable", "true"));
    desk.ok("run --workload done --only-name sleep --out plain");
    desk.ok("run --workload done --only-name sleep --conf mapred-site.xml --out uber");
    assert_eq!(["plain", "uber"].map(|run| column(&desk, run, "uber")[0].clone()), ["false", "true"]);
}

#[test]
fn a_queue_that_the_configuration_lacks_is_refused_with_the_remedy() {
    let desk = desk();
    let rules =
        "<queuePlacementPolicy><rule name='specified' create='false'/><rule name='reject'/></queuePlacementPolicy>";
    desk.write("pools.xml", format!("<allocations><queue name='batch'/>{rules}</allocations>"));
    let queues = "--conf pools.xml";
    desk.refuses(&format!("run --workload csv {queues}"), &["\"adhoc\"", "--map-queue adhoc=NEW"]);
    let astray = format!("run --workload csv {queues} --map-queue adhoc=nope");
    desk.refuses(&astray, &["\"nope\"", "--map-queue 'adhoc=NEW'", "NEW can be", "root.batch"]);
    desk.ok(&format!("run --workload csv {queues} --map-queue adhoc=batch --out mapped"));
    assert_eq!(column(&desk, "mapped", "state"), ["SUCCEEDED"; 2]);
}

#[test]
fn a_setting_that_is_not_modelled_is_named_in_the_output_and_the_summary() {
    let desk = Desk::new();
    let key = "yarn.resourcemanager.reservation-system.enable";
    desk.write("conf/yarn-site.xml", site(key, "true"));
    assert_holds(&desk.ok("run --conf conf --out run").out, &["yarn-site.xml:1", key, "is not modelled"]);
    assert_holds(&desk.read("run/summary.json"), &[key]);
}

#[test]
fn a_scenario_may_follow_the_paths_of_an_option() {
    let desk = desk();
    desk.write("one.toml", "[[jobs]]\nname = 'mine'").write("site.xml", site("a", "b"));
    desk.ok("run --out run --conf site.xml one.toml");
    assert_eq!(column(&desk, "run", "name"), ["mine"]);
}

#[test]
fn bad_options_name_the_flag() {
    let desk = desk();
    desk.refuses("run --node-memory -8GiB", &["--node-memory", "cannot be negative"]);
    desk.refuses("run --nodes 0", &["--nodes", "from 1 to 100000"]);
    desk.refuses("run --load 2", &["--load", "add --workload"]);
    desk.refuses("run --workload swim --from 9", &["--from", "needs a unit"]);
    desk.refuses("run swim/day.tsv", &["day.tsv:1", "a trace goes after --workload"]);
    desk.refuses("inspect", &["name a workload"]);
}

#[test]
fn inspect_gives_the_load_that_a_hand_computes() {
    let desk = Desk::new();
    desk.write(
        "two.toml",
        "[[jobs]]\nuser = 'ana'\ncontainers = [{ count = 7, memory = '4GiB', time = '1h' }]\nam_memory = '4GiB'\n\
         [[jobs]]\nuser = 'bo'\nsubmit = '3h'\ncontainers = [{ count = 95, memory = 1000, time = '1h' }]",
    );
    let description = desk.ok("inspect two.toml --json").json();
    let figures = ["jobs", "containers", "span_ms", "mean_load_mb", "busiest_hour_load_mb", "fitting_nodes"];
    assert_eq!(figures.map(|name| description[name].as_u64().unwrap()), [2, 104, 10_800_000, 32 << 10, 96 << 10, 6]);
    assert_eq!((&description["users"][0]["name"], &description["users"][0]["share"]), (&"bo".into(), &0.75.into()));
    assert_holds(
        &desk.ok("inspect two.toml").out,
        &[
            "The average is 20.0% of 20 nodes",
            "A fitting cluster is 6 nodes",
            "leaves out other waits",
            "`yarnsim size`",
        ],
    );
}

#[test]
fn hadoops_keys_can_choose_a_jobs_queue() {
    let desk = desk();
    desk.write("own.csv", "name,mapred.job.queue.name,maps\na,etl,1\nb,,1\n")
        .write("site.xml", site("mapreduce.job.queuename", "usual"));
    desk.ok("run --workload own.csv --conf site.xml --out site");
    desk.ok("run --workload csv -D mapreduce.job.queuename=forced --out forced");
    assert_eq!(
        [column(&desk, "site", "queue"), column(&desk, "forced", "queue")],
        [["root.etl", "root.usual"], ["root.forced"; 2]]
    );
}

#[test]
fn a_users_groups_reach_the_queue_mappings() {
    let desk = Desk::new();
    desk.write(
        "groups.toml",
        "jobs = [{ user = 'ana' }, { user = 'bo' }, { user = 'ops' }]
         [hadoop]
         'hadoop.user.group.static.mapping.overrides' = 'ana=staff,ops; bo=staff'
         [hadoop.yarn.scheduler.capacity]
         queue-mappings = 'g:ops:ops'
         root = { queues = ['default', 'ops'], default.capacity = 50, ops.capacity = 50 }",
    );
    desk.ok("run groups.toml --out run");
    assert_eq!(column(&desk, "run", "queue"), ["root.ops", "root.default", "root.ops"]);
}

#[test]
fn a_recorded_map_beside_its_input_reads_nothing_remotely_however_the_host_is_spelt() {
    let usage = desk().ok("usage rumen/trace.json --json").json();
    assert_eq!((&usage[0]["hdfs_read_bytes"], &usage[0]["remote_input_bytes"]), (&5000.into(), &0.into()));
}

#[test]
fn bytes_that_were_not_recorded_are_unknown() {
    let desk = desk();
    desk.write("bare.json", desk.read("rumen/trace.json").replace("Bytes", "Other"));
    let total = &desk.ok("usage bare.json --json").json()[0];
    for figure in ["disk_bytes", "network_bytes", "remote_input_bytes", "remote_shuffle_bytes", "replica_bytes"] {
        assert_eq!(total.get(figure), Some(&serde_json::Value::Null), "{figure}");
    }
}

#[test]
fn settings_that_the_scheduler_ignores_are_noticed() {
    let desk = Desk::new();
    desk.write("job.csv", "name,user,maps\na,ana,1\n")
        .write("pools.xml", "<allocations><queue name='a'/></allocations>");
    let notices = |options| desk.ok(&format!("inspect job.csv --json {options}")).json()["notices"].to_string();
    let queues = notices("--scheduler fair -D yarn.scheduler.capacity.root.queues=a,b");
    assert_holds(&queues, &["no effect under the Fair scheduler"]);
    assert_holds(&notices("--scheduler capacity --conf pools.xml"), &["no effect under the Capacity scheduler"]);
    assert_holds(&notices("-D mapreduce.job.ubertask.enable=yes"), &["neither true nor false"]);
    let usual = "--scheduler fair -D yarn.scheduler.capacity.root.queues=default -D mapreduce.job.ubertask.enable=TRUE";
    assert!(!notices(usual).contains("no effect"));
}

#[test]
fn a_job_that_its_users_name_sends_to_a_parent_queue_is_told_so() {
    let parts = ["root is not a leaf queue", "its user's name", "yarn.scheduler.fair.user-as-default-queue"];
    Desk::new()
        .write("job.csv", "name,user,maps\na,root,1\n")
        .refuses("run --workload job.csv --scheduler fair", &parts);
}

#[test]
fn the_fitting_cluster_has_room_for_the_masters() {
    let desk = Desk::new();
    desk.write("small.toml", "jobs = [{ count = 3600, every = '1s', containers = [{ time = '70s' }] }]");
    let nodes = |flags: &str| desk.ok(&format!("inspect small.toml --json {flags}")).json()["fitting_nodes"].clone();
    // On average 68.7 masters of 1 GiB run, each with a container of 1 GiB, on nodes of 8 GiB that are 70% busy.
    let flags = ["--scheduler fifo", "", "-D yarn.scheduler.capacity.maximum-am-resource-percent=0.2"];
    assert_eq!(flags.map(nodes), [25, 123, 62]);
    assert_holds(&desk.ok("inspect small.toml").out, &["The AM limit sets that: the work alone fits 25 nodes"]);
}

#[test]
fn a_number_of_reduces_that_changes_nothing_and_a_long_pause_get_notices() {
    let desk = Desk::new();
    desk.write("jobs.csv", "name,submit,reduces\nfixed,0,2\nopen,40d,\nsame,40d,5\n");
    let out = desk.ok("run --workload jobs.csv -D mapreduce.job.reduces=5 --out run").out;
    assert_holds(&out, &["mapreduce.job.reduces = 5 has no effect on 1 of the 3 jobs", "no job arrives for 40 days"]);
    assert!(desk.csv("run/jobs.csv").iter().map(|job| &job["reduces"]).eq(["2", "5", "5"]));
}

#[test]
fn a_date_is_read_if_its_year_comes_first() {
    let desk = Desk::new();
    desk.write("dates.csv", "maps,submit\n1,2024-03-01\n1,2024/03/01 00:01\n1,2024-03-01 00:01:30\n");
    assert_eq!(desk.ok("inspect dates.csv --json").json()["span_ms"], 90_000);
    desk.write("dates.csv", "maps,submit\n1,01/03/2024 09:30:00\n");
    desk.refuses("inspect dates.csv", &["dates.csv:2", "a date is written as in 2024-03-01"]);
}
