//! Builds small scenarios, and plays them while checking the books from outside.

use std::sync::Arc;

use yarnsim_containers::{ContainerGroup, ContainerWork};
use yarnsim_engine::{Ending, Options, Replay};
use yarnsim_formats::Plan;
use yarnsim_model::{AppRecord, Conf, Distribution, JobSpec, Millis, NodeSpec, Recording, Resource, Scenario};
use yarnsim_yarn::ledger::RmContainerState;

pub const FIFO: (&str, &str) = ("yarn.resourcemanager.scheduler.class", "FifoScheduler");

pub fn parse(text: &str) -> Scenario {
    Plan::parse(text, "the test").unwrap().load(&[]).unwrap().scenario
}

/// One rack of nodes with 8 vcores each.
pub fn cluster(
    nodes: usize,
    memory_mb: i64,
    site: &[(&str, &str)],
    jobs: impl IntoIterator<Item = JobSpec>,
) -> Scenario {
    let node = |number| NodeSpec::new(format!("node-{number}"), "/rack-1", Resource::new(memory_mb, 8));
    Scenario {
        nodes: (1..=nodes).map(node).collect(),
        site: Arc::new(site.iter().copied().collect::<Conf>()),
        jobs: jobs.into_iter().map(Arc::new).collect(),
        ..Scenario::default()
    }
}

/// The job, with a change to its containers.
pub fn with_containers(job: JobSpec, change: impl FnOnce(&mut ContainerWork)) -> JobSpec {
    let mut work = job.work.downcast_ref::<ContainerWork>().expect("the job holds containers").clone();
    change(&mut work);
    JobSpec { work: Arc::new(work), ..job }
}

/// An application whose master and containers take 1 GiB each.
pub fn containers(count: u32, duration: Millis) -> JobSpec {
    let (size, duration) = (Resource::new(1024, 1), Distribution::Fixed(duration));
    let groups = vec![ContainerGroup { count, size, priority: 20, duration, delay: 0, host: None }];
    JobSpec::new("containers", ContainerWork { master: size, groups, lifetime: None })
}

pub fn replay(scenario: &Scenario) -> (Ending, Recording) {
    play(scenario, false, |_| {})
}

pub fn play(scenario: &Scenario, every_heartbeat: bool, mut watch: impl FnMut(&Replay)) -> (Ending, Recording) {
    let mut replay = Replay::new(scenario.clone(), Options { attempts: true, every_heartbeat }).unwrap();
    let mut recording = Recording::default();
    let ending = loop {
        let ending = replay.step(&mut recording);
        watch(&replay);
        assert!(replay.now().0 < 1 << 30, "seed {}: the run does not end", scenario.seed);
        if let Some(ending) = ending {
            break ending;
        }
    };
    assert_nothing_is_left(&replay, scenario.seed);
    (ending, recording)
}

/// Checks what must hold of any run, and returns it.
pub fn check(scenario: &Scenario) -> (Ending, Recording) {
    let seed = scenario.seed;
    let audited = play(scenario, false, |replay| {
        assert_eq!(replay.resource_manager().audit(), Ok(()), "seed {seed} at {:?}", replay.now());
    });
    assert_eq!(audited.1.jobs.len(), scenario.jobs.len(), "seed {seed}: every job ends once");
    for job in &audited.1.jobs {
        let explained: Millis = job.app.waits.iter().map(|wait| wait.ms).sum();
        assert!(job.finish().is_none_or(|finish| finish - job.app.submit == explained), "seed {seed}: {job:#?}");
        assert_intervals_match_waits(&job.app, seed);
    }
    assert_same(&audited, &replay(scenario), &format!("seed {seed}, repeated"));
    assert_same(&audited, &play(scenario, true, |_| {}), &format!("seed {seed}, with every heartbeat"));
    audited
}

fn assert_intervals_match_waits(app: &AppRecord, seed: u64) {
    let end = app.intervals.iter().fold(app.submit, |start, interval| {
        assert!(interval.start == start && interval.end > start, "seed {seed}: {app:#?}");
        interval.end
    });
    assert_eq!(end - app.submit, app.waits.iter().map(|wait| wait.ms).sum::<Millis>(), "seed {seed}");
    // More may have been merged.
    if app.intervals.len() < 100 {
        for wait in app.waits.iter().filter(|wait| wait.ms > 0) {
            let with_its_cause = app.intervals.iter().filter(|interval| interval.cause == wait.reason.cause);
            let total: Millis = with_its_cause.map(|interval| interval.end - interval.start).sum();
            assert_eq!(total, wait.ms, "seed {seed}: {app:#?}");
        }
    }
}

/// Shows only the first record that differs.
pub fn assert_same(left: &(Ending, Recording), right: &(Ending, Recording), what: &str) {
    left.1.attempts.iter().zip(&right.1.attempts).for_each(|(left, right)| assert_eq!(left, right, "{what}"));
    left.1.nodes.iter().zip(&right.1.nodes).for_each(|(left, right)| assert_eq!(left, right, "{what}"));
    left.1.samples.iter().zip(&right.1.samples).for_each(|(left, right)| assert_eq!(left, right, "{what}"));
    left.1.jobs.iter().zip(&right.1.jobs).for_each(|(left, right)| assert_eq!(left, right, "{what}"));
    assert!(left == right, "{what}: the endings or the numbers of records differ");
}

fn assert_nothing_is_left(replay: &Replay, seed: u64) {
    let ledger = replay.resource_manager().ledger();
    assert!(ledger.apps().is_empty(), "seed {seed}: an application is left");
    assert!(ledger.queues().iter().all(|queue| queue.total == Default::default()), "seed {seed}: a queue is charged");
    let running = replay.node_managers().iter().flat_map(|manager| manager.containers()).next();
    assert_eq!(running, None, "seed {seed}: a container still runs");
    for (id, node) in ledger.nodes() {
        // A crashed node that has not expired yet will never confirm the end of what it ran.
        let awaited = |stage| stage == RmContainerState::Stopping && !replay.world().is_up(id);
        assert!(node.containers.iter().all(|held| awaited(held.state)), "seed {seed}: {} is occupied", node.name);
    }
}
