//! Work that is divided afresh, `[[changes]]`, and `validate --against` on real pairs. `--nocapture` prints each error.

use std::fs;

use serde_json::{Value, json};

use crate::histories::{desk_with, history_of};
use crate::real_jobs::recording;
use crate::support::{Desk, Row, assert_holds, number};

/// The recordings that differ in one thing. Each is predicted from each other one of its group.
const GROUPS: [(&str, &[&str]); 4] = [
    ("slowstart", &["base", "slowstart-1"]),
    ("reducers", &["base", "reduces-1", "reduces-6"]),
    ("containers per node", &["base", "containers-2", "containers-8"]),
    ("cluster size", &["base", "nodes-1"]),
];

fn done(variant: &str) -> String {
    recording(&format!("what-if/{variant}/done")).display().to_string()
}

fn against(from: &str, to: &str) -> Value {
    Desk::new().ok(&format!("validate {} --against {} --json", done(from), done(to))).json()
}

/// Signed, of one estimate of the job with this name.
fn error(validation: &Value, name: &str, estimate: &str) -> f64 {
    let job = validation["jobs"].as_array().unwrap().iter().find(|job| job["name"] == name).unwrap();
    job[estimate].as_f64().unwrap() / job["recorded_ms"].as_f64().unwrap() - 1.0
}

/// Prints and returns the median and the largest size.
fn report(what: &str, errors: impl IntoIterator<Item = f64>) -> [f64; 2] {
    let mut sizes = Vec::from_iter(errors.into_iter().map(f64::abs));
    sizes.sort_by(f64::total_cmp);
    let [median, most] = [sizes[sizes.len() / 2].midpoint(sizes[(sizes.len() - 1) / 2]), sizes[sizes.len() - 1]];
    println!("== {what}, {} in all: median {:.1}%, at most {:.1}%", sizes.len(), median * 100.0, most * 100.0);
    [median, most]
}

#[test]
fn what_ifs_on_real_hadoop_are_as_close_as_the_manual_says() {
    let mut pairs = Vec::new();
    for (group, variants) in GROUPS {
        for (from, to) in variants.iter().flat_map(|from| variants.iter().map(move |to| (from, to))) {
            pairs.extend((from != to).then(|| (group, format!("{from} as {to}"), against(from, to))));
        }
    }
    for (name, stated_median) in [("tuning", 0.18), ("held-out", 0.10)] {
        let errors = |estimate, group: Option<&str>| {
            let chosen = pairs.iter().filter(|pair| group.is_none_or(|group| group == pair.0));
            Vec::from_iter(chosen.map(|pair| error(&pair.2, name, estimate)))
        };
        for ((_, pair, _), error) in pairs.iter().zip(errors("simulated_ms", None)) {
            println!("{name}: {pair:<32} {:+6.1}%", error * 100.0);
        }
        for (group, _) in GROUPS {
            report(&format!("{name}, {group}"), errors("simulated_ms", Some(group)));
            report(&format!("{name}, {group}, assuming no change"), errors("unchanged_ms", Some(group)));
        }
        let [median, most] = report(name, errors("simulated_ms", None));
        let [_, no_change_most] = report("assuming no change", errors("unchanged_ms", None));
        assert!(median < stated_median && most < no_change_most);
    }
}

#[test]
fn unchanged_replays_of_those_recordings_are_as_close_as_the_manual_says() {
    let variants = fs::read_to_string(recording("what-if/variants.txt")).unwrap();
    let names = variants.lines().filter_map(|line| line.split(' ').next());
    let all = Vec::from_iter(names.map(|name| Desk::new().ok(&format!("validate {} --json", done(name))).json()));
    for (name, stated_median) in [("tuning", 0.025), ("held-out", 0.085)] {
        let [median, _] = report(&format!("{name}, unchanged"), all.iter().map(|one| error(one, name, "simulated_ms")));
        assert!(median < stated_median);
    }
}

#[test]
fn against_names_what_differs_and_sees_nothing_of_the_other_records_tasks() {
    let validation = against("base", "reduces-6");
    assert_eq!(validation["against"]["changes"]["mapreduce.job.reduces"], json!(["2", "6"]));
    let by_flag = Desk::new().ok(&format!("validate {} -D mapreduce.job.reduces=6 --json", done("base"))).json();
    // Only the time of submission, and so the phase of the heartbeats, comes from the other record.
    for (paired, flagged) in validation["jobs"].as_array().unwrap().iter().zip(by_flag["jobs"].as_array().unwrap()) {
        assert!(paired["simulated_ms"].as_u64().unwrap().abs_diff(flagged["simulated_ms"].as_u64().unwrap()) <= 2000);
        assert_eq!(paired["unchanged_ms"], flagged["recorded_ms"]);
    }
    let printed = Desk::new().ok(&format!("validate {} --against {}", done("base"), done("nodes-1"))).out;
    assert_holds(&printed, &["nodes", "2, with 8192 MB", "1, with 4096 MB", "assuming no change"]);
    let unrelated = recording("crowded-fair/done");
    Desk::new().refuses(&format!("validate {} --against {}", done("base"), unrelated.display()), &["paired by name"]);
}

fn job_named(desk: &Desk, run: &str, name: &str) -> Row {
    desk.csv(&format!("{run}/jobs.csv")).into_iter().find(|job| job["name"] == name).unwrap()
}

#[test]
fn reduces_and_splits_are_divided_afresh_with_the_same_bytes() {
    let desk = desk_with("alone");
    let mut runs = 0..;
    let mut run = |options: &str| {
        let out = format!("run-{}", runs.next().unwrap());
        desk.ok(&format!("run --workload done --conf conf --out {out} {options}"));
        let total = desk.ok(&format!("usage {out} --by job --json")).json();
        let [counted, map_only] = ["wordcount", "map-only"].map(|name| job_named(&desk, &out, name));
        let row = total.as_array().unwrap().iter().find(|row| row["group"] == *counted["job_id"]).unwrap();
        let tasks = [number(&counted, "maps"), number(&counted, "reduces"), number(&map_only, "reduces")];
        (tasks, ["hdfs_read_bytes", "hdfs_written_bytes"].map(|counter| row[counter].as_u64().unwrap() / 10_000))
    };
    let (recorded, bytes) = run("");
    assert_eq!(recorded, [3, 2, 0]);
    assert_eq!(run("-D mapreduce.job.reduces=7"), ([3, 7, 0], bytes));
    assert_eq!(run("-D mapreduce.input.fileinputformat.split.maxsize=2097152"), ([12, 2, 0], bytes));
}

#[test]
fn changes_reach_only_the_jobs_that_they_choose() {
    let desk = desk_with("alone");
    let scenario = r#"
        conf = ["conf"]
        workloads = [{ path = "done" }]
        changes = [
          { only_user = "analytics", hadoop = { "mapreduce.job.reduces" = 5 } },
          { only_name = "no such job", hadoop = { "mapreduce.job.reduces" = 9 } },
        ]"#;
    assert_holds(
        &desk.write("s.toml", scenario).ok("run s.toml --out run").out,
        &["no job matches table 2 of [[changes]]"],
    );
    assert_eq!(["wordcount", "sleep"].map(|name| number(&job_named(&desk, "run", name), "reduces")), [5, 1]);
    desk.ok("run run --out again");
    assert_eq!(desk.files("run"), desk.files("again"));
}

#[test]
fn a_history_without_its_conf_takes_the_site_settings_of_its_neighbours() {
    let desk = desk_with("alone");
    for file in desk.path("done").read_dir().unwrap().map(|file| file.unwrap().path()) {
        if file.extension().is_some_and(|extension| extension == "xml") {
            let limit = "<property><name>mapreduce.job.running.map.limit</name><value>1</value>\
                         <source>mapred-site.xml</source></property></configuration>";
            fs::write(&file, fs::read_to_string(&file).unwrap().replace("</configuration>", limit)).unwrap();
        }
    }
    let time = |out: &str| {
        let printed = desk.ok(&format!("run --workload done --conf conf --only-name slowstart-0.05 --out {out}")).out;
        let job = job_named(&desk, out, "slowstart-0.05");
        (number(&job, "finish_ms") - number(&job, "submit_ms"), printed)
    };
    let (with_conf, _) = time("with");
    let history = history_of(&desk, "slowstart-0.05");
    fs::remove_file(desk.path(&format!("{}_conf.xml", history.split('-').next().unwrap()))).unwrap();
    let (without, printed) = time("without");
    assert!(with_conf > 60_000 && with_conf.abs_diff(without) < 2000, "{with_conf} against {without}");
    assert_holds(&printed, &["the site settings of their neighbours"]);
}
