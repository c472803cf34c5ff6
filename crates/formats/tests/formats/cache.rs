use std::sync::Arc;

use crate::*;

const CSV: &str = "name,submit,maps,mapreduce.map.memory.mb\nscan,0s,4,2048\n";

fn shared(files: &Files, scenario: &str) -> Plan {
    let mut plan = files.plan(scenario);
    plan.share_inputs(&Arc::default());
    plan
}

#[test]
fn variants_share_one_parse() {
    let files = Files::new();
    files.write("trace", CSV);
    let job_settings = |plan: &Plan| plan.load(&[]).unwrap().scenario.jobs[0].hadoop.clone();
    for (mut plan, is_shared) in [(shared(&files, WORKLOAD), true), (files.plan(WORKLOAD), false)] {
        let first = job_settings(&plan);
        plan.seed(9).nodes(7).unwrap().scheduler("fair").unwrap().define("dfs.blocksize", "64m");
        assert_eq!(Arc::ptr_eq(&first, &job_settings(&plan)), is_shared);
    }
}

#[test]
fn each_variant_loads_as_it_would_alone() {
    let settings = [
        ("yarnsim.swim.shuffle-bytes-per-reduce", "1k"),
        ("yarn.sls.container.memory.mb", "3072"),
        ("yarnsim.apps.am-memory-mb", "3072"),
    ];
    let traces =
        ["apps/apps.json", "csv/jobs.csv", "rumen/trace.json", "sls/trace.json", "swim/day.tsv", "synth/spec.json"];
    for trace in traces {
        let files = Files::new();
        files.write("trace", sample(trace));
        let (mut cached, mut alone) = (shared(&files, WORKLOAD), files.plan(WORKLOAD));
        let mut check = |change: &dyn Fn(&mut Plan)| {
            let [cached, alone] = [&mut cached, &mut alone].map(|plan| {
                change(plan);
                plan.load(&[]).unwrap()
            });
            assert_eq!(cached.scenario.jobs, alone.scenario.jobs, "{trace}");
            assert_eq!((cached.resolved(), cached.notices), (alone.resolved(), alone.notices), "{trace}");
        };
        check(&|_| {});
        check(&|plan| _ = plan.nodes(3).unwrap());
        check(&|plan| _ = plan.seed(2));
        for (key, value) in settings {
            check(&|plan| _ = plan.define(key, value));
        }
    }
}

#[test]
fn a_changed_file_is_read_again_and_refused_by_a_stored_scenario() {
    let files = Files::new();
    let trace = files.write("folder/trace", CSV);
    let plan = shared(&files, "workloads = [{ path = 'folder' }]");
    let stored = shared(&files, &plan.load(&[]).unwrap().resolved());
    stored.check_inputs().unwrap();

    // The new file has the old one's size and time.
    let modified = trace.metadata().unwrap().modified().unwrap();
    let other = files.write("other", CSV.replace("scan", "sort"));
    fs::File::options().write(true).open(&other).unwrap().set_modified(modified).unwrap();
    fs::rename(other, &trace).unwrap();
    assert_eq!(plan.load(&[]).unwrap().scenario.jobs[0].name, "sort");
    assert_has(&stored.check_inputs().unwrap_err().to_string(), "has changed");

    files.write("folder/more", CSV);
    assert_eq!(plan.load(&[]).unwrap().scenario.jobs.len(), 2);
}

#[test]
fn a_scenario_knows_whether_the_seed_decides_its_jobs() {
    let files = Files::new();
    files.write("day.tsv", sample("swim/day.tsv"));
    files.write("synth.json", sample("synth/spec.json"));
    let workloads = [
        ("path = 'day.tsv'", false),
        ("path = 'day.tsv', load = 0.7", false),
        ("path = 'day.tsv', load = 2", true),
        ("path = 'day.tsv', queues = { a = 1, b = 1 }", true),
        ("path = 'day.tsv', users = { a = 1, b = 1 }", true),
        ("path = 'synth.json'", true),
        ("every = '10s', count = 8, classes = [{ maps = 1 }]", true),
    ];
    for (workload, expected) in workloads {
        let mut plan = files.plan(&format!("workloads = [{{ {workload} }}]"));
        let first = plan.load(&[]).unwrap();
        let differs = (2..10).any(|seed| plan.seed(seed).load(&[]).unwrap().scenario.jobs != first.scenario.jobs);
        assert_eq!([first.depends_on_seed, differs], [expected; 2], "{workload}");
    }
}
