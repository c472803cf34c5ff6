//! Runs that take commands after they are built, and jobs that are submitted out of their scenario's order.

use std::sync::Arc;

use rand::Rng;
use yarnsim_engine::{Command, CommandError, Ending, Options, Replay};
use yarnsim_model::{
    AppId, Conf, Fault, FaultKind, JobHistory, JobKey, JobSpec, KeyedRng, Label, Millis, NodeId, NodeSpec, Outcome,
    Recording, Resource, Role, Scenario, Time,
};

use crate::random::{scenario, seeds};
use crate::support::{FIFO, assert_same, check, cluster, containers, parse};

const HOUR: Millis = 3_600_000;

fn start(scenario: Scenario) -> Replay {
    Replay::new(scenario, Options { attempts: true, every_heartbeat: false }).unwrap()
}

fn spare_node() -> NodeSpec {
    NodeSpec::new("spare", "/spare-rack", Resource::new(8192, 8))
}

fn job(run: &Recording, key: u32) -> &JobHistory {
    run.jobs.iter().find(|job| job.key == JobKey(key)).unwrap()
}

/// A random scenario, with one more node that joins late.
fn scenario_with_late_node(seed: u64) -> Scenario {
    let scheduler = ["FifoScheduler", "CapacityScheduler", "FairScheduler"][seed as usize % 3];
    let mut scenario = scenario(seed, Conf::from_iter([(FIFO.0, scheduler)]), &["default"]);
    // The replicas of a job's output are limited by the number of machines that the run knows of.
    Arc::make_mut(&mut scenario.site).set("dfs.replication", "1", "test");
    let at = Time(KeyedRng::new(seed).random_range(0..40_000));
    scenario.faults.push(Fault { at, kind: FaultKind::Join(NodeId(scenario.nodes.len() as u32)) });
    scenario.nodes.push(NodeSpec { present: false, ..spare_node() });
    scenario
}

/// A replay of the bare cluster, and the commands for the rest of the scenario, which are not in order of time.
fn as_commands(written: &Scenario) -> (Replay, Vec<(Time, Command)>) {
    let nodes = written.nodes.iter().filter(|node| node.present).cloned().collect();
    let mut replay = start(Scenario { nodes, jobs: Vec::new(), faults: Vec::new(), ..written.clone() });
    let mut commands = Vec::new();
    for job in &written.jobs {
        let key = replay.add_job(JobSpec { submit: Time::ZERO, kill_after: None, ..JobSpec::clone(job) }).unwrap();
        commands.push((job.submit, Command::Submit(key)));
        commands.extend(job.kill_after.map(|age| (job.submit + age.max(1), Command::Kill(key))));
    }
    commands.reverse();
    commands.extend(written.faults.iter().map(|fault| match fault.kind {
        FaultKind::Join(node) if !written.nodes[node.index()].present => (fault.at, Command::AddNode(spare_node())),
        kind => (fault.at, Command::Fault(kind)),
    }));
    (replay, commands)
}

/// Plays to the end, and drops each job's `kill_after`, which a command does not set.
fn finish(mut replay: Replay, mut run: Recording) -> (Time, (Ending, Recording)) {
    let ending = replay.run(&mut run);
    for job in &mut run.jobs {
        Arc::make_mut(&mut job.spec).kill_after = None;
    }
    (replay.now(), (ending, run))
}

#[test]
fn commands_give_the_records_of_the_same_scenario_written_beforehand() {
    let (mut killed, mut on_spare_node) = (0, 0);
    for seed in seeds(60) {
        let written = scenario_with_late_node(seed);
        let (end, expected) = finish(start(written.clone()), Recording::default());

        let (mut replay, commands) = as_commands(&written);
        for (at, command) in commands {
            replay.schedule(at, command).unwrap();
        }
        assert_same(&expected, &finish(replay, Recording::default()).1, &format!("seed {seed}, given ahead"));

        let (mut replay, mut commands) = as_commands(&written);
        let mut run = Recording::default();
        commands.sort_by_key(|&(at, _)| at);
        for (at, command) in commands.into_iter().take_while(|&(at, _)| at <= end) {
            replay.run_until(at, &mut run).unwrap();
            replay.apply(command).unwrap();
        }
        assert_same(&expected, &finish(replay, run).1, &format!("seed {seed}, each given at its time"));

        let spare = NodeId(written.nodes.len() as u32 - 1);
        let nodes = expected.1.attempts.iter().filter_map(|attempt| attempt.container);
        on_spare_node += nodes.filter(|&(_, node)| node == spare).count();
        killed += expected.1.jobs.iter().filter(|job| job.app.outcome == Outcome::Killed).count();
    }
    assert!(killed > 0 && on_spare_node > 0, "{killed} kills and {on_spare_node} uses of the node show little");
}

#[test]
fn an_idle_run_takes_a_new_job_whose_time_is_that_of_its_command() {
    let (mut replay, mut run) = (start(cluster(1, 4096, &[FIFO], [containers(1, 1000)])), Recording::default());
    replay.run_until(Time(HOUR), &mut run).unwrap();
    assert_eq!(run.jobs.len(), 1);
    let key = replay.add_job(containers(2, 1000)).unwrap();
    replay.apply(Command::Submit(key)).unwrap();
    replay.apply(Command::Submit(key)).unwrap();
    assert_eq!((replay.run(&mut run), key, run.jobs.len()), (Ending::Finished, JobKey(1), 2));
    let added = job(&run, 1);
    assert_eq!((added.app.outcome, added.app.submit, added.spec.submit), (Outcome::Succeeded, Time(HOUR), Time(HOUR)));
}

#[test]
fn a_stall_waits_for_a_command_that_is_scheduled() {
    let deadlock = cluster(1, 2048, &[FIFO], [containers(1, 1000), containers(1, 1000)]);
    let (mut replay, mut run) = (start(deadlock.clone()), Recording::default());
    replay.run_until(Time(HOUR / 2), &mut run).unwrap();
    replay.schedule(Time(100 * HOUR), Command::AddNode(spare_node())).unwrap();
    assert_eq!(replay.run(&mut run), Ending::Finished);

    let mut left_alone = start(deadlock);
    assert!(matches!(left_alone.run(&mut run), Ending::Stalled(_)) && left_alone.now() < Time(100 * HOUR));
}

#[test]
fn a_bad_command_is_refused_and_changes_nothing() {
    let scenario = cluster(1, 4096, &[FIFO], [containers(1, 10_000)]);
    let (mut replay, mut run) = (start(scenario.clone()), Recording::default());
    replay.run_until(Time(5000), &mut run).unwrap();
    let add = |change: fn(&mut NodeSpec)| {
        let mut node = spare_node();
        change(&mut node);
        Command::AddNode(node)
    };
    let refusals = [
        (Command::Submit(JobKey(1)), "no job with the key 1"),
        (Command::Kill(JobKey(1)), "no job with the key 1"),
        (Command::Fault(FaultKind::KillMaster(JobKey(1))), "no job with the key 1"),
        (Command::Fault(FaultKind::Crash(NodeId(1))), "no node with the id 1"),
        (Command::Fault(FaultKind::Slow(NodeId(0), f64::NAN)), "not NaN"),
        (add(|node| node.name = "node-1".into()), "has a node \"node-1\" already"),
        (add(|node| node.name = String::new()), "cannot be a node's name"),
        (add(|node| node.rack = "rack".into()), "cannot be a rack's name"),
        (add(|node| node.capacity = Resource::new(512, 1)), "smaller than the minimum allocation"),
        (add(|node| node.label = Some(Label { name: "gpu".into(), exclusive: true })), "no label \"gpu\""),
        (add(|node| node.speed = 0.0), "not 0"),
    ];
    for (command, cause) in refusals {
        let refusal = replay.apply(command).unwrap_err().to_string();
        assert!(refusal.contains(cause), "{refusal}");
    }
    let kill = Command::Kill(JobKey(0));
    assert_eq!(replay.schedule(Time(4999), kill.clone()), Err(CommandError::Past { at: Time(4999), now: Time(5000) }));
    assert_eq!(replay.run_until(Time::NEVER, &mut run), Err(CommandError::TooLate(Time::NEVER)));
    let hadoop = Arc::new(Conf::from_iter([("mapreduce.job.priority", "urgent")]));
    assert_eq!(replay.add_job(JobSpec { hadoop, ..containers(1, 1) }).unwrap_err().value, "urgent");

    let ending = replay.run(&mut run);
    assert_same(&(ending, run), &check(&scenario), "after the refusals");
    assert_eq!(replay.apply(kill), Err(CommandError::Ended));
}

/// The scenario with its jobs' times of submission reversed, and so their applications too.
fn submitted_in_reverse(mut scenario: Scenario) -> Scenario {
    let times: Vec<Time> = scenario.jobs.iter().rev().map(|job| job.submit).collect();
    for (job, submit) in scenario.jobs.iter_mut().zip(times) {
        Arc::make_mut(job).submit = submit;
    }
    scenario
}

#[test]
fn a_job_draws_the_same_times_whenever_it_is_submitted() {
    let scenario = parse("jobs = [{ count = 2, every = '1h', containers = [{ count = 3, time = 'uniform(1s,9m)' }] }]");
    let times = |run: &Recording, key| {
        let app = job(run, key).app.app;
        let tasks = run.attempts.iter().filter(|attempt| attempt.app == app && attempt.role == Role::Container);
        tasks.map(|task| task.finish - task.start.unwrap()).collect::<Vec<Millis>>()
    };
    let (in_order, reversed) = (check(&scenario).1, check(&submitted_in_reverse(scenario)).1);
    assert_eq!((job(&in_order, 0).app.app, job(&reversed, 0).app.app), (AppId(1), AppId(2)));
    assert_ne!(times(&in_order, 0), times(&in_order, 1));
    assert_eq!([0, 1].map(|key| times(&in_order, key)), [0, 1].map(|key| times(&reversed, key)));
}

#[test]
fn kills_and_diagnoses_find_a_job_by_its_key() {
    let scenario = submitted_in_reverse(parse(
        r#"
        nodes = [{ count = 8 }]
        scheduler = "fifo"
        jobs = [
            { name = "loses its master", submit = "0s", maps = 1, map_time = "5m" },
            { name = "never reduces", submit = "1s", maps = 1, hadoop = { "mapreduce.job.reduce.slowstart.completedmaps" = 2 } },
            { name = "is killed", submit = "2s", maps = 1, map_time = "5m" },
            { name = "is left alone", submit = "3s", maps = 1, map_time = "5m" },
        ]
        faults = [{ at = "1m", kind = "kill-am", job = "loses its master" }]
        "#,
    ));
    let (mut replay, mut run) = (start(scenario), Recording::default());
    replay.schedule(Time(60_000), Command::Kill(JobKey(2))).unwrap();
    let ending = replay.run(&mut run);
    assert!(matches!(&ending, Ending::Stalled(cause) if cause.contains("slowstart")), "{ending:?}");
    let fates = [0, 1, 2, 3].map(|key| &job(&run, key).app).map(|app| (app.app.0, app.outcome, app.attempts));
    use Outcome::{Killed, Stalled, Succeeded};
    assert_eq!(fates, [(4, Succeeded, 2), (3, Stalled, 1), (2, Killed, 1), (1, Succeeded, 1)]);
}
