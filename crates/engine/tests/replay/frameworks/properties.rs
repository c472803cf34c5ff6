//! Random runs with every framework mixed, under each scheduler. `support::check` has the invariants of any run.

use std::collections::BTreeMap;
use std::sync::Arc;

use rand::Rng;
use yarnsim_containers::totals::TotalsWork;
use yarnsim_dag::counters::{ATTEMPT_MILLIS, LAUNCHED_ATTEMPTS};
use yarnsim_dag::{Dag, DataMovement, Edge, JobWork, Mishap, MishapKind, Preference, RecordedTasks, StageWork, Tasks};
use yarnsim_engine::Ending;
use yarnsim_model::{
    AttemptRecord, Conf, Distribution, JobHistory, JobSpec, KeyedRng, Outcome, Recording, Resource, Role, Scenario,
};
use yarnsim_spark::SparkWork;
use yarnsim_tez::TezWork;

use crate::autoscaling::with_random_scaling;
use crate::fair::with_allocations;
use crate::random::{pick, scenario, seeds};
use crate::support::{FIFO, check};

type Choices<'a> = &'a [(&'a str, &'a [&'a str])];

const SPARK: Choices = &[
    ("spark.submit.deployMode", &["client", "cluster"]),
    ("spark.executor.instances", &["1", "2", "6"]),
    ("spark.executor.cores", &["1", "2", "4"]),
    ("spark.executor.memory", &["512m", "1g"]),
    ("spark.dynamicAllocation.enabled", &["true", "false"]),
    ("spark.dynamicAllocation.executorIdleTimeout", &["1s", "60s"]),
    ("spark.dynamicAllocation.cachedExecutorIdleTimeout", &["", "3s"]),
    ("spark.dynamicAllocation.shuffleTracking.timeout", &["", "5s"]),
    ("spark.shuffle.service.enabled", &["true", "false"]),
    ("spark.scheduler.mode", &["FIFO", "FAIR"]),
    ("spark.locality.wait", &["3s", "0", "20s"]),
    ("spark.locality.wait.legacyResetOnTaskLaunch", &["true", "false"]),
    ("spark.speculation", &["true", "false"]),
    ("spark.speculation.quantile", &["0.75", "0.1"]),
    ("spark.network.timeout", &["120s", "5s"]),
    ("yarnsim.spark.executor-launch-ms", &["0", "4000"]),
];
const TEZ: Choices = &[
    ("tez.task.resource.memory.mb", &["1024", "2048"]),
    ("tez.am.container.reuse.enabled", &["true", "true", "false"]),
    ("tez.am.container.reuse.non-local-fallback.enabled", &["true", "false"]),
    ("tez.am.container.reuse.locality.delay-allocation-millis", &["250", "0", "4000"]),
    ("tez.am.session.min.held-containers", &["0", "2"]),
    ("tez.shuffle-vertex-manager.min-src-fraction", &["0.25", "0"]),
    ("tez.am.am-rm.heartbeat.interval-ms.max", &["1000", "250"]),
    ("tez.task.timeout-ms", &["300000", "5000"]),
    ("tez.am.maxtaskfailures.per.node", &["10", "1"]),
    ("yarnsim.tez.container-launch-ms", &["0", "2500"]),
];
const CAPACITY: [(&str, &str); 8] = [
    ("yarn.scheduler.capacity.root.queues", "a,b"),
    ("yarn.scheduler.capacity.root.a.capacity", "40"),
    ("yarn.scheduler.capacity.root.b.capacity", "60"),
    ("yarn.scheduler.capacity.user-limit-factor", "10"),
    ("yarn.scheduler.capacity.maximum-am-resource-percent", "0.3"),
    ("yarn.resourcemanager.scheduler.monitor.enable", "true"),
    ("yarn.resourcemanager.monitor.capacity.preemption.total_preemption_per_round", "1"),
    ("yarn.resourcemanager.monitor.capacity.preemption.max_wait_before_kill", "1000"),
];
const FAIR: [(&str, &str); 2] =
    [("yarn.resourcemanager.scheduler.class", "FairScheduler"), ("yarn.scheduler.fair.preemption", "true")];

fn tasks(rng: &mut KeyedRng, count: u32) -> Tasks {
    if rng.random_bool(0.6) {
        return Tasks::Drawn {
            count,
            time: pick(rng, &[Distribution::Fixed(3000), Distribution::Exponential { mean: 6000 }]),
        };
    }
    let mut recorded = RecordedTasks::default();
    for task in 0..count {
        recorded.times.push(rng.random_range(0..15_000));
        recorded.hosts.push(pick(rng, &[None, Some(0), Some(1)]));
        let kind = pick(rng, &[MishapKind::Fails, MishapKind::Crashes, MishapKind::Straggles]);
        recorded.mishaps.extend(rng.random_bool(0.05).then(|| Mishap {
            task,
            time: rng.random_range(0..40_000),
            kind,
        }));
    }
    Tasks::Recorded(recorded)
}

fn stage(rng: &mut KeyedRng, earlier: &[StageWork]) -> StageWork {
    let count = pick(rng, &[0, 1, 4, 4, 4, 25]);
    let (mut inputs, mut preference) =
        (Vec::new(), pick(rng, &[Preference::Anywhere, Preference::Blocks, Preference::Shuffle]));
    for (source, from) in earlier.iter().zip(0..) {
        let is_paired = source.tasks.count() == count && rng.random_bool(0.3);
        let usual = pick(rng, &[DataMovement::ScatterGather, DataMovement::ScatterGather, DataMovement::Broadcast]);
        inputs.extend(
            rng.random_bool(0.4)
                .then_some(Edge { from, movement: if is_paired { DataMovement::OneToOne } else { usual } }),
        );
        if is_paired && source.cached_until.is_some() {
            preference = Preference::Cache(from);
        }
    }
    StageWork {
        number: earlier.len() as u32,
        inputs,
        delay: pick(rng, &[0, 0, 2000]),
        tasks: tasks(rng, count),
        preference,
        cached_until: pick(rng, &[None, Some(0), Some(u32::MAX)]),
        starts_at_once: rng.random_bool(0.2),
        ..StageWork::default()
    }
}

/// Each stage is in some job, and some are in two.
fn dag(rng: &mut KeyedRng) -> Dag {
    let mut dag =
        Dag { tail: pick(rng, &[0, 4000]), hosts: vec!["node-0".into(), "elsewhere".into()], ..Dag::default() };
    for job in 0..rng.random_range(0..=3) {
        let first = (dag.stages.len() as u32).saturating_sub(rng.random_range(0..=1));
        for _ in 0..rng.random_range(0..=3) {
            dag.stages.push(stage(rng, &dag.stages));
        }
        dag.jobs.push(JobWork {
            after: (0..job).filter(|_| rng.random_bool(0.6)).collect(),
            delay: pick(rng, &[0, 500, 12_000]),
            stages: (first..dag.stages.len() as u32).collect(),
            pool: pick(rng, &[None, Some("a"), Some("b")]).map(str::to_owned),
        });
    }
    dag
}

/// About three jobs in four become Spark, Tez or totals.
fn mixed(seed: u64, site: Conf, queues: &[&str]) -> Scenario {
    let (mut scenario, rng) = (scenario(seed, site, queues), &mut KeyedRng::new(seed).named("frameworks"));
    let settings = |rng: &mut KeyedRng, choices: Choices| {
        Arc::new(Conf::from_iter(choices.iter().map(|&(key, values)| (key, pick(rng, values)))))
    };
    for job in scenario.jobs.iter_mut().map(Arc::make_mut) {
        match rng.random_range(0..8) {
            0..3 => {
                *job = JobSpec { hadoop: settings(rng, SPARK), work: Arc::new(SparkWork::new(dag(rng))), ..job.clone() }
            }
            3..5 => {
                *job = JobSpec { hadoop: settings(rng, TEZ), work: Arc::new(TezWork::new(dag(rng))), ..job.clone() }
            }
            5 => {
                let executors = vec![
                    (Resource::new(1024, 1), rng.random_range(0..6)),
                    (Resource::new(2048, 1), rng.random_range(0..3)),
                ];
                let (master, busy) = (Resource::new(1024, 1), Some(rng.random_range(0..90_000)));
                job.work = Arc::new(TotalsWork { master, executors, busy, tail: pick(rng, &[0, 5000]) });
            }
            _ => {}
        }
    }
    scenario
}

/// Recounts from the attempts what the master says of itself.
fn check_attempts(job: &JobHistory, run: &Recording, seed: u64) {
    let Some(launched) = job.job.counters.get(LAUNCHED_ATTEMPTS) else { return };
    let of_job = || run.attempts.iter().filter(|attempt| attempt.app == job.app.app);
    let tasks = || of_job().filter(|attempt| matches!(attempt.role, Role::Task(_)));
    let time = |attempt: &AttemptRecord| attempt.finish - attempt.start.unwrap();
    assert_eq!(
        (tasks().count() as u64, Some(tasks().map(time).sum())),
        (launched, job.job.counters.get(ATTEMPT_MILLIS)),
        "seed {seed}"
    );

    let containers = BTreeMap::from_iter(of_job().filter(|it| it.role == Role::Container).map(|it| (it.container, it)));
    let slots = job.spec.hadoop.entry("spark.executor.cores").map_or(1, |cores| cores.value.parse().unwrap());
    for task in tasks().filter(|task| time(task) > 0) {
        let container = containers[&task.container];
        assert!(
            container.start <= task.start && task.finish <= container.finish,
            "seed {seed}: {task:?} outlives {container:?}"
        );
        let beside = tasks().filter(|other| {
            other.container == task.container && other.start <= task.start && task.start < Some(other.finish)
        });
        assert!(beside.count() <= slots, "seed {seed}: {task:?} has no slot");
    }
    if job.app.outcome == Outcome::Succeeded {
        for (stage, task) in job.job.stages.iter().flat_map(|stage| (0..stage.tasks).map(|task| (stage.id, task))) {
            let is_its = |attempt: &AttemptRecord| matches!(attempt.role, Role::Task(id) if (id.stage, id.task) == (stage, task));
            assert!(
                tasks().any(|it| is_its(it) && it.state == Outcome::Succeeded),
                "seed {seed}: {stage}, task {task} never ran"
            );
        }
    }
}

fn check_seeds(scenario: impl Fn(u64) -> Scenario) {
    let (mut jobs, mut succeeded) = (0, 0);
    for seed in seeds(60) {
        let scenario = scenario(seed);
        let (ending, run) = check(&scenario);
        run.jobs.iter().for_each(|job| check_attempts(job, &run, seed));
        // With room for its master and one container, and nothing against it, no application is stuck.
        if scenario.jobs.len() == 1 && scenario.faults.is_empty() && scenario.nodes.len() > 1 {
            assert_eq!(ending, Ending::Finished, "seed {seed}");
        }
        jobs += run.jobs.len();
        succeeded += run.jobs.iter().filter(|job| job.app.outcome == Outcome::Succeeded).count();
    }
    assert!(succeeded * 2 > jobs, "only {succeeded} of {jobs} jobs succeed, so these runs show little");
}

#[test]
fn all_frameworks_mixed_under_fifo() {
    check_seeds(|seed| mixed(seed, Conf::from_iter([FIFO]), &["default"]));
}

#[test]
fn all_frameworks_mixed_on_nodes_that_come_and_go() {
    check_seeds(|seed| with_random_scaling(mixed(seed, Conf::from_iter(CAPACITY), &["a", "b"])));
}

#[test]
fn all_frameworks_mixed_under_capacity_with_preemption() {
    check_seeds(|seed| mixed(seed, Conf::from_iter(CAPACITY), &["a", "b"]));
}

#[test]
fn all_frameworks_mixed_under_fair_with_preemption() {
    let allocations = "<defaultFairSharePreemptionTimeout>2</defaultFairSharePreemptionTimeout>\
                       <defaultFairSharePreemptionThreshold>1</defaultFairSharePreemptionThreshold>";
    check_seeds(|seed| with_allocations(mixed(seed, Conf::from_iter(FAIR), &["a", "b"]), allocations));
}
