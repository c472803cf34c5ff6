//! A repeat reads what its run read, or says what is different.

use std::fs;

use super::{configuration, recorded_job};
use crate::real_jobs::{RECORDINGS, recording};
use crate::support::{Desk, assert_holds, number};

const ALLOCATIONS: &str = "<allocations><queueMaxAppsDefault>1</queueMaxAppsDefault></allocations>";

fn slow_start() -> String {
    configuration(&[("yarnsim.am.init-ms", "60000")])
}

fn desk_after(line: &str, site: &str) -> Desk {
    let desk = Desk::new();
    desk.write("conf/yarn-site.xml", site).ok(&format!("{line} --conf conf --out first"));
    desk
}

#[test]
fn a_file_that_is_added_to_or_taken_from_a_conf_folder_is_named() {
    for (file, text) in [("mapred-site.xml", slow_start()), ("workers", "host-1\n".to_owned())] {
        let desk = desk_after("run", &configuration(&[]));
        desk.write(&format!("conf/{file}"), text).refuses("run first", &[&format!("conf has gained {file}")]);
        desk.ok("run --conf conf --out second");
        fs::remove_file(desk.path("conf").join(file)).unwrap();
        desk.refuses("run second", &[&format!("conf has lost {file}")]);
    }
    let desk = Desk::new();
    desk.write("loose/a.xml", configuration(&[])).ok("run --conf loose --out first");
    desk.write("loose/b.xml", slow_start()).refuses("size first --target max<1h", &["loose has gained b.xml"]);
}

#[test]
fn files_that_are_not_read_may_change_and_more_may_be_named() {
    let desk = desk_after("run --scheduler fair", &configuration(&[]));
    desk.write("conf/log4j.properties", "")
        .write("conf/ssl-client.xml", slow_start())
        .write("conf/workers", "localhost");
    desk.ok("run first --out again");
    assert!(desk.files("again") == desk.files("first"));
    desk.write("more/mapred-site.xml", slow_start());
    assert!(desk.ok("run first --conf more --json").json()["job_time_ms"]["p50"].as_u64() > Some(60_000));
}

#[test]
fn an_added_file_is_accepted_with_a_notice_once_the_listing_is_deleted() {
    let desk = desk_after("run", &configuration(&[]));
    let scenario = desk.read("first/scenario.toml");
    let lines: Vec<&str> = scenario.lines().filter(|line| !line.contains("files: ")).collect();
    desk.write("first/scenario.toml", lines.join("\n")).write("conf/mapred-site.xml", slow_start());
    assert_holds(&desk.ok("run first").out, &["mapred-site.xml is read, and is not among the scenario's [inputs]"]);
}

#[test]
fn a_file_that_was_looked_for_must_stay_absent() {
    let desk = desk_after("run --scheduler fair", &configuration(&[]));
    desk.write("conf/fair-scheduler.xml", ALLOCATIONS).refuses("run first", &["fair-scheduler.xml has been added"]);

    let site = "<configuration xmlns:xi='http://www.w3.org/2001/XInclude'>
        <xi:include href='local/extra.xml'><xi:fallback/></xi:include></configuration>";
    let desk = desk_after("run", site);
    desk.write("conf/local/extra.xml", slow_start()).refuses("run first", &["extra.xml has been added"]);
}

#[test]
fn a_historys_configuration_is_an_input_whether_or_not_it_was_there() {
    let mut files: Vec<_> =
        recording(RECORDINGS[0]).join("done").read_dir().unwrap().map(|it| it.unwrap().path()).collect();
    files.retain(|file| file.to_string_lossy().contains(".jhist"));
    let id = files[0].file_name().unwrap().to_str().unwrap().split('-').next().unwrap();
    let (desk, conf) = (Desk::new(), format!("{id}_conf.xml"));
    desk.write("renamed.jhist", fs::read(&files[0]).unwrap()).ok("run --workload renamed.jhist --out without");
    desk.write(&conf, configuration(&[])).refuses("run without", &[&format!("{conf} has been added")]);
    desk.ok("run --workload renamed.jhist --out with");
    desk.write(&conf, slow_start()).refuses("run with", &[&format!("{conf} has changed")]);
}

#[test]
fn a_workload_folder_must_keep_its_files() {
    let desk = Desk::new();
    desk.write("day/1.json", recorded_job(1, "SUCCESS", &[])).ok("run --workload day --out first");
    desk.write("day/late/2.json", recorded_job(2, "SUCCESS", &[])).refuses("run first", &["day has changed"]);
}

#[test]
fn a_sweep_checks_the_files_that_only_some_variants_read() {
    let desk = Desk::new();
    desk.write("conf/yarn-site.xml", configuration(&[])).write("conf/fair-scheduler.xml", ALLOCATIONS);
    desk.ok("sweep --conf conf --vary scheduler=capacity,fair --slurm 2 --out sweep");
    desk.write("conf/fair-scheduler.xml", "<allocations/>");
    desk.refuses("sweep --resume sweep", &["fair-scheduler.xml has changed"]);
}

#[test]
fn an_allocation_file_that_is_named_later_replaces_the_stored_one() {
    const KEY: &str = "yarn.scheduler.fair.allocation.file";
    let desk = Desk::new();
    desk.write("conf/yarn-site.xml", configuration(&[])).write("conf/fair-scheduler.xml", "<allocations/>");
    desk.write("free.xml", "<allocations/>").write("serial.xml", ALLOCATIONS);
    desk.ok(&format!("sweep --conf conf --scheduler fair --vary {KEY}=free.xml,serial.xml --seeds 1 --out sweep"));
    let alone = desk.ok("run --conf serial.xml --json").json();
    let makespans: Vec<_> = desk.csv("sweep/runs.csv").iter().map(|run| number(run, "makespan_ms")).collect();
    assert!(makespans[0] != makespans[1] && alone["makespan_ms"] == makespans[1], "{makespans:?}");
}

#[test]
fn a_mapping_rule_file_that_is_named_now_outranks_the_stored_rules() {
    const FILE: &str = "yarn.scheduler.capacity.mapping-rule-json-file";
    let rules = |queue| {
        format!(
            r#"{{"rules": [{{"type": "user", "matches": "*", "policy": "custom", "customPlacement": "root.{queue}"}}]}}"#
        )
    };
    let scenario = "jobs = [{ maps = 1 }]\n[hadoop.yarn.scheduler.capacity]\n\
        root = { queues = 'a,b', a.capacity = 50, b.capacity = 50 }\n\
        mapping-rule-format = 'json'\nmapping-rule-json-file = 'a.json'";
    let desk = Desk::new();
    desk.write("job.toml", scenario).write("a.json", rules("a")).write("b.json", rules("b"));

    desk.ok("run job.toml --out first");
    desk.ok(&format!("run first -D {FILE}={} --out second", desk.path("b.json").display()));
    desk.ok(&format!("sweep job.toml --vary {FILE}=a.json,b.json --seeds 1 --out sweep"));
    let queues = |file| Vec::from_iter(desk.csv(file).iter().map(|row| row["queue"].clone()));
    assert_eq!([queues("first/jobs.csv"), queues("second/jobs.csv")], [["root.a"], ["root.b"]]);
    assert!(queues("sweep/runs.csv").contains(&"root.b".to_owned()));

    desk.ok(&format!("sweep job.toml --vary {FILE}=a.json,b.json --slurm 1 --out later"));
    desk.write("b.json", rules("a")).refuses("sweep --resume later", &["b.json has changed"]);
    desk.ok("run second --out third");
    assert!(desk.files("third") == desk.files("second"));
}
