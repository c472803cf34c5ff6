//! A run that is called stalled does not finish when it is given more patience, and a real stall ends promptly.

use std::collections::BTreeMap;
use std::sync::Arc;

use rand::Rng;
use yarnsim_engine::{Ending, Options, Replay};
use yarnsim_mapreduce::MapReduceWork;
use yarnsim_model::{
    Conf, Distribution, Fault, FaultKind, JobKey, JobSpec, KeyedRng, Millis, NodeId, Outcome, Recording, Scenario,
    Time, WorkStatus,
};
use yarnsim_world::{Agenda, StallWatch, World};

use crate::contention::contention;
use crate::random::{pick, seeds};
use crate::support::{FIFO, check, cluster, containers};

const HOUR: Millis = 3_600_000;
const DAY: Millis = 24 * HOUR;
const PATIENCE: &str = "yarnsim.stall.patience-ms";
const UPTIME: &str = "yarnsim.node.mean-uptime-ms";
const REPAIR: &str = "yarnsim.node.repair-ms";
const MASTER_HEARTBEAT: &str = "yarn.app.mapreduce.am.scheduler.heartbeat.interval-ms";
const PREEMPTION_DELAYS: [&str; 4] = [
    "yarn.scheduler.fair.update-interval-ms",
    "yarn.scheduler.fair.waitTimeBeforeKill",
    "yarn.scheduler.fair.waitTimeBeforeNextStarvationCheck",
    "yarn.resourcemanager.monitor.capacity.preemption.monitoring_interval",
];
const EXPIRIES: [&str; 3] = [
    "yarn.nm.liveness-monitor.expiry-interval-ms",
    "yarn.am.liveness-monitor.expiry-interval-ms",
    "yarn.resourcemanager.rm.container-allocation.expiry-interval-ms",
];

fn overriding(scenario: &Scenario, settings: &[(&str, u64)]) -> Scenario {
    let mut overrides = Conf::clone(&scenario.overrides);
    settings.iter().for_each(|(key, value)| overrides.set(key, value.to_string(), "test"));
    Scenario { overrides: Arc::new(overrides), ..scenario.clone() }
}

struct Played {
    /// `None` if it was cut short.
    ending: Option<Ending>,
    run: Recording,
    end: Time,
    steps: u64,
}

fn play_until(scenario: &Scenario, limit: Time) -> Played {
    let mut replay = Replay::new(scenario.clone(), Options::default()).unwrap();
    let mut played = Played { ending: None, run: Recording::default(), end: Time::ZERO, steps: 0 };
    while played.ending.is_none() && replay.now() <= limit {
        played.ending = replay.step(&mut played.run);
        played.steps += 1;
        played.run.samples.clear();
    }
    Played { end: replay.now(), ..played }
}

/// Tasks of hours or days. A third of the clusters have random crashes, and a third of the others no patience at all.
fn long_contention(seed: u64) -> (Scenario, bool) {
    let rng = &mut KeyedRng::new(seed).named("stalls");
    // The third equals the default patience and expiry together, so that tasks end just as it runs out.
    let unit = pick(rng, &[HOUR, 4 * HOUR, 4_400_000, 6 * HOUR, DAY]);
    let crashes = rng.random_bool(1.0 / 3.0);
    // Slow timers keep days quick to play, and years between crashes.
    let mut settings = vec![
        (MASTER_HEARTBEAT, if crashes { unit / 12 } else { 300_000 }),
        ("mapreduce.job.speculative.retry-after-no-speculate", unit / 4),
        ("yarn.resourcemanager.nodemanagers.heartbeat-interval-ms", pick(rng, &[1000, 10_000])),
    ];
    settings.extend(PREEMPTION_DELAYS.map(|key| (key, unit / if crashes { 1 } else { pick(rng, &[2, 12]) })));
    if crashes {
        settings.extend(EXPIRIES.map(|key| (key, unit / 2)));
        settings.extend([(UPTIME, unit * pick(rng, &[8, 24])), (REPAIR, pick(rng, &[60_000, HOUR / 2, 4 * HOUR]))]);
    } else if rng.random_bool(1.0 / 3.0) {
        settings.push((PATIENCE, 0));
    }
    (overriding(&contention(seed, &[unit, 2 * unit]), &settings), crashes)
}

#[test]
fn a_stalled_run_does_not_finish_with_more_patience() {
    let (mut counts, mut finished_later) = (BTreeMap::<String, u32>::new(), Vec::new());
    for seed in seeds(60) {
        let (scenario, crashes) = long_contention(seed);
        let played = play_until(&scenario, Time(100_000 * DAY));
        let kind = match played.ending.unwrap_or_else(|| panic!("seed {seed}: the run does not end")) {
            Ending::Finished => "finished",
            Ending::OverLimit(problem) | Ending::SchedulerFailed(problem) => panic!("seed {seed}: {problem}"),
            Ending::Stalled(cause) => {
                let limit = Time(3 * played.end.0) + 5 * DAY;
                let patient = play_until(&overriding(&scenario, &[(PATIENCE, 1 << 60)]), limit);
                let ended = played.run.jobs.iter().filter(|job| job.app.outcome != Outcome::Stalled).count();
                match patient.run.jobs.get(ended) {
                    _ if patient.ending == Some(Ending::Finished) => {
                        finished_later.push(seed);
                        "stalled, and finished later"
                    }
                    // Crashes that go on for ever use up the attempts of any stuck job in the end.
                    Some(next) if crashes && next.app.outcome == Outcome::Failed => "stalled, and a job failed later",
                    Some(next) => panic!("seed {seed}: stalled at {:?}: {cause}\nbut {:#?}", played.end, next.app),
                    None if cause.contains("all its tries") => "livelocked",
                    None => "idle",
                }
            }
        };
        *counts.entry(format!("{kind}{}", if crashes { ", with crashes" } else { "" })).or_default() += 1;
    }
    println!("{counts:#?}");
    assert!(finished_later.is_empty(), "seeds {finished_later:?} were called stalled, and finish with more patience");
    for kind in ["finished", "finished, with crashes", "livelocked", "idle", "idle, with crashes"] {
        assert!(counts.contains_key(kind), "no run has {kind}: {counts:?}");
    }
}

fn stall_of(scenario: &Scenario, within: Millis, most_steps: u64) -> String {
    let Played { ending, steps, .. } = play_until(scenario, Time(within));
    assert!(steps < most_steps, "it took {steps} steps");
    let Some(Ending::Stalled(cause)) = ending else { panic!("it ended as {ending:?}") };
    cause
}

fn mapreduce(maps: u32, reduces: u32, time: Millis, settings: &[(&str, &str)]) -> JobSpec {
    let map_time = Some(Distribution::Fixed(time));
    let work = MapReduceWork { maps: Some(maps), reduces: Some(reduces), map_time, ..MapReduceWork::default() };
    JobSpec { hadoop: Arc::new(settings.iter().copied().collect()), ..JobSpec::new("job", work) }
}

#[test]
fn a_deadlock_is_ended_though_nodes_crash_for_ever() {
    let job = mapreduce(2, 1, 5000, &[("mapreduce.job.reduce.slowstart.completedmaps", "2")]);
    for scheduler in ["CapacityScheduler", "FairScheduler", "FifoScheduler"] {
        let scenario = cluster(4, 8192, &[(FIFO.0, scheduler)], [job.clone()]);
        assert!(stall_of(&scenario, 2 * HOUR, 10_000).contains("slowstart"));
        let crashing = overriding(&scenario, &[(UPTIME, 30 * DAY), (REPAIR, 60_000)]);
        assert!(stall_of(&crashing, 1600 * DAY, 1_000_000).contains("slowstart"));
    }
}

#[test]
fn skipping_the_time_between_crashes_changes_nothing() {
    let short = [(UPTIME, 600_000), (REPAIR, 5000), (PATIENCE, 0)];
    for scheduler in ["CapacityScheduler", "FairScheduler"] {
        let stuck = mapreduce(2, 1, 5000, &[("mapreduce.job.reduce.slowstart.completedmaps", "2")]);
        let scenario = overriding(&cluster(2, 8192, &[(FIFO.0, scheduler)], [stuck]), &short);
        let (ending, _) = check(&overriding(&scenario, &EXPIRIES.map(|key| (key, 30_000))));
        assert!(matches!(ending, Ending::Stalled(_)));
    }
}

#[test]
fn endless_preemption_is_ended_though_nodes_crash_for_ever() {
    let site = [
        ("yarn.scheduler.capacity.root.queues", "a,b"),
        ("yarn.scheduler.capacity.root.a.capacity", "1"),
        ("yarn.scheduler.capacity.root.b.capacity", "99"),
        ("yarn.scheduler.capacity.user-limit-factor", "100"),
        ("yarn.resourcemanager.scheduler.monitor.enable", "true"),
        ("yarn.resourcemanager.monitor.capacity.preemption.total_preemption_per_round", "1"),
        ("yarn.resourcemanager.monitor.capacity.preemption.natural_termination_factor", "1"),
        ("yarn.resourcemanager.monitor.capacity.preemption.max_wait_before_kill", "60000"),
        (PREEMPTION_DELAYS[3], "60000"),
        ("yarn.resourcemanager.nodemanagers.heartbeat-interval-ms", "60000"),
    ];
    // The second is owed room that it cannot use, since its container does not fit beside its master.
    let jobs = [("a", "1024"), ("b", "3072")].map(|(queue, megabytes)| JobSpec {
        queue: Some(queue.to_owned()),
        submit: Time(if queue == "a" { 0 } else { 60_000 }),
        ..mapreduce(1, 0, 100 * DAY, &[("mapreduce.map.memory.mb", megabytes), (MASTER_HEARTBEAT, "60000")])
    });
    let scenario = cluster(1, 4096, &site, jobs);
    assert!(stall_of(&scenario, 3 * DAY, 100_000).contains("no further for all its tries"));
    let crashing = overriding(&scenario, &[(UPTIME, HOUR / 4), (REPAIR, 60_000)]);
    assert!(stall_of(&crashing, 5 * DAY, 100_000).contains("no further for all its tries"));
}

/// How many times a job loses its work, once for each look, before the watch reports a stall. Playing that many
/// preemptions would be slow, so the job's status is made up.
fn losses_until_stall(settings: &[(&str, u64)]) -> Option<u32> {
    let world = World::new(overriding(&cluster(1, 4096, &[FIFO], [containers(1, DAY)]), settings), false);
    let mut rm = world.resource_manager().unwrap();
    rm.register_node(Time::ZERO, &world.registration(NodeId(0))).unwrap();
    let app = rm.new_application();
    rm.submit(Time::ZERO, app, &world.prepare_all().unwrap()[0].submission()).unwrap();
    let mut agenda = Agenda::new(&world, &rm).unwrap();
    let mut watch = StallWatch::patient(&world, &rm).unwrap();
    let mut look = || {
        let now = watch.next_look();
        while agenda.faults.pop(now).is_some() {}
        watch.look(now, &world, &rm, &agenda, |_| WorkStatus { completed: 0, working_since: Some(now) })
    };
    // Two looks find the job, and the third its first work.
    assert_eq!([look(), look(), look()], [false; 3]);
    (1..100_000).find(|_| look())
}

#[test]
fn a_long_livelock_does_not_wait_for_rare_crashes() {
    assert_eq!(losses_until_stall(&[]), Some(1000));
    // The wait for 200 crashes would be 200 days or more, and 20,000 looks take 14.
    for uptime in [DAY, 30 * DAY] {
        assert_eq!(losses_until_stall(&[(UPTIME, uptime), (REPAIR, 60_000)]), Some(20_000));
    }
}

#[test]
fn a_task_that_no_node_outlives_is_ended() {
    let scenario = overriding(&cluster(2, 4096, &[FIFO], [containers(1, 30 * DAY)]), &[(UPTIME, HOUR), (REPAIR, 1000)]);
    assert!(stall_of(&scenario, 100 * DAY, 1_000_000).contains("no further for all its tries"));
}

#[test]
fn a_hung_uber_task_without_a_timeout_is_a_stall() {
    let settings = [
        ("mapreduce.job.ubertask.enable", "true"),
        ("mapreduce.task.timeout", "0"),
        ("mapreduce.task.stuck.timeout-ms", "0"),
        ("yarnsim.task.hang-rate", "1"),
    ];
    stall_of(&cluster(1, 4096, &[FIFO], [mapreduce(1, 0, 60_000, &settings)]), 2 * HOUR, 10_000);
}

#[test]
fn repeating_a_day_of_short_containers_is_no_stall() {
    let faults = vec![Fault { at: Time(DAY), kind: FaultKind::KillMaster(JobKey(0)) }];
    let scenario = Scenario { faults, ..cluster(1, 2048, &[FIFO], [containers(2000, 50_000)]) };
    assert_eq!(play_until(&scenario, Time(3 * DAY)).ending, Some(Ending::Finished));
}
