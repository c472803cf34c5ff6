//! Seeded random scenarios with preemption and node labels, live and replayed.

use std::sync::Arc;

use rand::Rng;
use rand::seq::IndexedRandom;
use yarnsim_formats::xml::Xml;
use yarnsim_live::Options;
use yarnsim_mapreduce::TaskKind;
use yarnsim_model::{KeyedRng, Recording, Scenario, Settings};

use crate::agreement::{assert_close_times, assert_same_decisions};
use crate::support::{live, max_speed, replayed, scenario};

/// The index of the only node with a label.
const LABELLED_NODE: usize = 2;

/// A few seeds, or the range in `YARNSIM_SEEDS`, written as `100..200`.
fn seeds() -> std::ops::Range<u64> {
    let range = std::env::var("YARNSIM_SEEDS").unwrap_or("0..4".to_owned());
    let bounds = range.split_once("..").and_then(|(first, end)| Some(first.parse().ok()?..end.parse().ok()?));
    bounds.expect("YARNSIM_SEEDS is a range")
}

/// A job that fills the cluster from queue `a`, and later ones in queue `b` that need its room.
fn competing_jobs(rng: &mut KeyedRng) -> String {
    let maps = rng.random_range(14..=20);
    let mut jobs = format!(r#"{{ name = "large", queue = "a", maps = {maps}, map_time = "uniform(40s,60s)" }},"#);
    for number in 0..rng.random_range(1..=3) {
        let submit_ms = rng.random_range(12_000..30_000);
        let maps = rng.random_range(3..=8);
        let reduces = rng.random_range(0..=2);
        let map_time = ["5s", "uniform(2s,12s)", "lognormal(6s,2s)"].choose(rng).unwrap();
        jobs += &format!(
            r#"{{ name = "late-{number}", queue = "b", submit = "{submit_ms}ms", maps = {maps}, reduces = {reduces}, map_time = "{map_time}" }},"#
        );
    }
    jobs
}

/// The same with every other framework. The first holds the cluster as Spark or as Tez.
fn competing_frameworks(rng: &mut KeyedRng) -> String {
    let mut stages = |tasks: u32, time: &str| {
        let (second, pause) = (rng.random_range(2..=6), rng.random_range(1..8));
        format!(
            "stages = [{{ tasks = {tasks}, time = '{time}' }}, {{ tasks = {second}, time = '4s' }}, {{ tasks = 2, time = '3s', pause = '{pause}s' }}]"
        )
    };
    let (large, spark, tez) =
        (stages(16, "uniform(30s,40s)"), stages(6, "lognormal(6s,2s)"), stages(4, "uniform(2s,12s)"));
    let framework = ["spark", "tez"].choose(rng).unwrap();
    let [first, second, third] = [(); 3].map(|()| rng.random_range(15_000..40_000));
    let dynamic = "'spark.dynamicAllocation.enabled' = true, 'spark.dynamicAllocation.executorIdleTimeout' = '3s'";
    format!(
        "{{ name = 'large', queue = 'a', framework = '{framework}', {large}, hadoop = {{ 'spark.executor.instances' = 7, 'spark.executor.cores' = 2 }} }},
         {{ name = 'dynamic', queue = 'b', submit = '{first}ms', framework = 'spark', {spark}, hadoop = {{ {dynamic} }} }},
         {{ name = 'query', queue = 'b', submit = '{second}ms', framework = 'tez', {tez} }},
         {{ name = 'totals', queue = 'b', submit = '{third}ms', framework = 'totals', executors = [{{ count = 2 }}], busy = '10s' }},
         {{ name = 'maps', queue = 'b', submit = '50s', maps = 3, map_time = '5s' }},"
    )
}

fn capacity_scenario(seed: u64, jobs: fn(&mut KeyedRng) -> String) -> Scenario {
    let rng = &mut KeyedRng::new(seed);
    let jobs = jobs(rng);
    let exclusive = seed.is_multiple_of(2);
    let a = rng.random_range(25..=50);
    let b = 100 - a;
    let wait_before_kill = rng.random_range(1000..=5000);
    let labelled_maps = rng.random_range(2..=6);
    scenario(&format!(
        r#"seed = {seed}
        nodes = [{{ count = 2 }}, {{ count = 1, memory = "4GiB", label = "x", exclusive = {exclusive} }}]
        jobs = [
            {jobs}
            {{ name = "labelled", queue = "b", submit = "15s", maps = {labelled_maps}, reduces = 0, map_time = "uniform(3s,9s)", hadoop = {{ "mapreduce.map.node-label-expression" = "x" }} }},
        ]
        [hadoop]
        "yarn.node-labels.enabled" = true
        "yarn.scheduler.capacity.root.queues" = "a,b"
        "yarn.scheduler.capacity.root.a.capacity" = {a}
        "yarn.scheduler.capacity.root.b.capacity" = {b}
        "yarn.scheduler.capacity.root.accessible-node-labels.x.capacity" = 100
        "yarn.scheduler.capacity.root.b.accessible-node-labels.x.capacity" = 100
        "yarn.scheduler.capacity.user-limit-factor" = 10
        "yarn.scheduler.capacity.maximum-am-resource-percent" = 0.3
        "yarn.resourcemanager.scheduler.monitor.enable" = true
        "yarn.resourcemanager.monitor.capacity.preemption.total_preemption_per_round" = 1
        "yarn.resourcemanager.monitor.capacity.preemption.natural_termination_factor" = 1
        "yarn.resourcemanager.monitor.capacity.preemption.max_wait_before_kill" = {wait_before_kill}"#
    ))
}

/// Fair has no labels.
fn fair_scenario(seed: u64, jobs: fn(&mut KeyedRng) -> String) -> Scenario {
    let rng = &mut KeyedRng::new(seed);
    let jobs = jobs(rng);
    let weight = rng.random_range(1..=2);
    let timeout = rng.random_range(1..=5);
    let allocations = format!(
        "<allocations><queue name='a'/><queue name='b'><weight>{weight}</weight></queue>\
         <defaultFairSharePreemptionTimeout>{timeout}</defaultFairSharePreemptionTimeout>\
         <defaultFairSharePreemptionThreshold>1</defaultFairSharePreemptionThreshold></allocations>"
    );
    let xml = Xml::parse(&allocations, "fair-scheduler.xml").unwrap();
    let allocations = yarnsim_formats::fair::read(&xml, &Settings::new([]), &mut Vec::new()).unwrap();
    let scenario = scenario(&format!(
        r#"seed = {seed}
        scheduler = "fair"
        nodes = [{{ count = 2 }}]
        jobs = [{jobs}]
        hadoop = {{ "yarn.scheduler.fair.preemption" = true }}"#
    ));
    Scenario { allocations: Arc::new(allocations), ..scenario }
}

/// Returns the live run.
async fn assert_runs_agree(scenario: &Scenario) -> Recording {
    println!("seed {}", scenario.seed);
    let live = live(scenario, Options { attempts: true, ..max_speed() }).await;
    let replayed = replayed(scenario);
    assert_same_decisions(&live, &replayed);
    assert_close_times(&live, &replayed);
    assert_eq!(preempted_containers(&live), preempted_containers(&replayed));
    live
}

fn preempted_containers(run: &Recording) -> u64 {
    run.jobs.iter().map(|job| job.app.usage.preempted_containers).sum()
}

#[tokio::test]
async fn capacity_with_preemption_and_labels() {
    let mut preempted = 0;
    for seed in seeds() {
        let live = assert_runs_agree(&capacity_scenario(seed, competing_jobs)).await;
        preempted += preempted_containers(&live);
        let labelled = live.jobs.iter().find(|job| job.spec.name == "labelled").unwrap();
        let on_labelled_node = live.attempts.iter().filter(|attempt| {
            attempt.app == labelled.app.app && attempt.container.is_some_and(|(_, node)| node.index() == LABELLED_NODE)
        });
        assert!(on_labelled_node.count() >= labelled.job.tasks_of(TaskKind::Map.stage()) as usize);
    }
    assert!(preempted > 0, "the scenarios exercise preemption");
}

#[tokio::test]
async fn fair_with_preemption() {
    let mut preempted = 0;
    for seed in seeds() {
        preempted += preempted_containers(&assert_runs_agree(&fair_scenario(seed, competing_jobs)).await);
    }
    assert!(preempted > 0, "the scenarios exercise preemption");
}

#[tokio::test]
async fn all_frameworks_mixed() {
    let mut preempted = 0;
    for seed in seeds() {
        let scenario = if seed % 4 < 2 { capacity_scenario } else { fair_scenario };
        preempted += preempted_containers(&assert_runs_agree(&scenario(seed, competing_frameworks)).await);
    }
    assert!(preempted > 0, "the scenarios exercise preemption");
}

#[tokio::test]
async fn launchers_and_chains_on_saturated_machines() {
    for seed in seeds() {
        let rng = &mut KeyedRng::new(seed);
        let [maps, reduces] = [rng.random_range(6..=12), rng.random_range(1..=3)];
        let work = format!("maps = {maps}, reduces = {reduces}, input = '400MiB'");
        let live = assert_runs_agree(&scenario(&format!(
            "seed = {seed}
            nodes = [{{ count = 3, cores = 1, disks = '30MiB/s' }}]
            hadoop = {{ 'yarn.scheduler.capacity.maximum-am-resource-percent' = 0.5 }}
            jobs = [
              {{ name = 'launcher', maps = 1, reduces = 0, map_time = '1s', waits_for = ['first', 'second'] }},
              {{ name = 'first', {work} }},
              {{ name = 'second', after = 'first', {work} }},
              {{ name = 'last', after = 'launcher', framework = 'spark', stages = [{{ tasks = 2, time = '3s' }}] }},
            ]"
        )))
        .await;
        let [launcher, first, second, last] = [0, 1, 2, 3].map(|key| live.jobs[key].finish());
        assert!([first, second, launcher, last].is_sorted());
        assert!(live.jobs[1].job.slowed_ms.iter().sum::<u64>() > 0);
    }
}
