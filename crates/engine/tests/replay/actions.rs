//! Operators' actions. A node has 8 GiB, and a container or a master takes 1 GiB.

use std::sync::Arc;

use rand::Rng;
use yarnsim_engine::{Command, Options, Replay};
use yarnsim_model::{
    Action, ActionKind, Conf, JobKey, KeyedRng, NodeId, Outcome, QueueChanges, Recording, Role, Scenario, Time,
};

use crate::autoscaling::{sizes, with_random_scaling};
use crate::random::{pick, scenario, seeds};
use crate::support::{FIFO, assert_same, check, parse, replay};

/// On two nodes `small` may hold 4 containers, and `large` 12.
const TWO_QUEUES: &str = "
    nodes = [{ count = 2 }]
    [hadoop]
    yarn.cluster.max-application-priority = 9
    [hadoop.yarn.scheduler.capacity]
    maximum-am-resource-percent = 1
    root.queues = 'small,large'
    root.small.capacity = 25
    root.large.capacity = 75";

fn run(jobs: &str, actions: &str) -> Recording {
    let mut run = check(&parse(&format!("jobs = [{jobs}]\nactions = [{actions}]\n{TWO_QUEUES}"))).1;
    run.jobs.sort_by_key(|job| job.key);
    run
}

/// It has 9 containers of 10 minutes.
fn job(name: &str, queue: &str, submit: &str) -> String {
    format!(
        "{{ name = '{name}', queue = '{queue}', submit = '{submit}', containers = [{{ count = 9, time = '10m' }}] }},"
    )
}

fn refresh(at: &str, settings: &str) -> String {
    format!("{{ at = '{at}', kind = 'refresh-queues', hadoop.yarn.scheduler.capacity.root = {{ {settings} }} }},")
}

fn minutes(run: &Recording) -> Vec<u64> {
    run.jobs.iter().map(|job| job.finish().unwrap().0 / 60_000).collect()
}

fn refusals(run: &Recording) -> Vec<&str> {
    run.refused.iter().map(|action| action.refusal.as_str()).collect()
}

#[test]
fn a_refresh_or_a_move_frees_a_job_from_its_queues_limit() {
    let slow = job("slow", "small", "0s");
    assert_eq!(minutes(&run(&slow, "")), [30]);
    assert_eq!(minutes(&run(&slow, &refresh("2m", "small.user-limit-factor = 4"))), [12]);
    let moved = run(&slow, "{ at = '2m', kind = 'move', job = 'slow', queue = 'large' }");
    assert_eq!((minutes(&moved), moved.jobs[0].app.queue.as_str()), (vec![12], "root.large"));
}

#[test]
fn a_raised_priority_takes_a_job_past_an_older_one() {
    let jobs = ["first", "second", "third"].map(|name| job(name, "large", "0s")).concat();
    // Every master starts before any asks for containers.
    let jobs = jobs.replace("count", "delay = '30s', count");
    let [before, after] =
        ["", "{ at = '1m', kind = 'priority', job = 'third', priority = 5 }"].map(|it| minutes(&run(&jobs, it)));
    assert!(before[1] < before[2] && after[2] < after[1], "{before:?} {after:?}");
}

#[test]
fn refreshes_build_on_each_other_but_not_on_one_that_was_refused() {
    let actions = [
        refresh("1m", "queues = 'small,large,new', new.capacity = 50, large.capacity = 25"),
        refresh("2m", "small.capacity = 99"),
        refresh("3m", "new.user-limit-factor = 2"),
    ];
    // The queue is there for a job of the same millisecond.
    let run = run(&job("late", "new", "1m"), &actions.concat());
    assert_eq!((minutes(&run), run.refused.len(), run.refused[0].at_ms), (vec![13], 1, Time(120_000)));
}

#[test]
fn a_refused_action_leaves_the_run_as_it_was() {
    let jobs = job("early", "large", "0s") + &job("late", "small", "20m");
    let actions = "{ at = '1m', kind = 'move', job = 'early', queue = 'nowhere' }, \
                   { at = '2m', kind = 'priority', job = 'late', priority = 1 }, \
                   { at = '25m', kind = 'move', job = 'early', queue = 'small' },";
    let (plain, refused) = (run(&jobs, ""), run(&jobs, &(refresh("3m", "small.capacity = 99") + actions)));
    let said = refusals(&refused);
    assert!(said[0].starts_with("could not move the job \"early\" to nowhere: "), "{said:?}");
    assert_eq!(said[1], "could not give the job \"late\" priority 1: it has not been submitted");
    assert!(said[2].starts_with("could not refresh the queues: ") && said[3].ends_with("it has ended"), "{said:?}");
    assert_eq!(Recording { refused: Vec::new(), ..refused }, plain);
}

#[test]
fn an_action_follows_the_arrival_that_it_is_about_or_names() {
    let moved = run(&job("a", "small", "1m"), "{ at = '1m', kind = 'move', job = 'a', queue = 'large' }");
    assert_eq!(minutes(&moved), [11]);
    let stop = refresh("1m", "large.state = 'STOPPED'").replace("kind", "after_job_number = 1, kind");
    let stopped = run(&(job("a", "large", "1m") + &job("b", "large", "1m")), &stop);
    assert_eq!(Vec::from_iter(stopped.jobs.iter().map(|job| job.app.outcome)), [Outcome::Succeeded, Outcome::Rejected]);
}

/// Each of three nodes holds one container: a master, one of 1 minute and one of 10. Another job comes at 30 minutes.
fn three_busy_nodes(rest: &str) -> (Scenario, [NodeId; 2]) {
    let scenario = parse(&format!(
        "scheduler = 'fifo'\nnodes = [{{ count = 3, memory = '1GiB' }}]\n{rest}\n\
         jobs = [{{ containers = [{{ count = 1, time = '1m' }}, {{ count = 1, time = '10m' }}] }}, \
                 {{ submit = '30m', containers = [{{ count = 1, time = '1s' }}] }}]"
    ));
    let attempts = replay(&scenario).1.attempts;
    let mut nodes = attempts.iter().filter(|it| it.role == Role::Container).map(|it| it.container.unwrap().1);
    (scenario, [(); 2].map(|()| nodes.next().unwrap()))
}

fn draining(scenario: &Scenario, node: NodeId, timeout: Option<u64>) -> Scenario {
    let action = Action { at: Time(120_000), kind: ActionKind::Drain { node, timeout }, after: None };
    Scenario { actions: vec![action], ..scenario.clone() }
}

#[test]
fn a_node_drains_until_the_applications_that_used_it_end_or_its_time_is_up() {
    let (scenario, [emptied, busy]) = three_busy_nodes("");
    for node in [emptied, busy] {
        let (_, run) = check(&draining(&scenario, node, None));
        let [_, start, (end, left)] = sizes(&run)[..] else { panic!("{:?}", sizes(&run)) };
        assert_eq!((start, end / 10, left, minutes(&run)[0]), ((120, [2, 0, 1]), 60, [2, 0, 0], 10));
        assert!(run.nodes.iter().all(|sample| sample.capacity.memory_mb() == i64::from(sample.nodes) * 1024));
    }
    let (_, run) = check(&draining(&scenario, busy, Some(60_000)));
    assert_eq!((sizes(&run)[2], minutes(&run)[0]), ((180, [2, 0, 0]), 13));
}

#[test]
fn a_join_calls_a_drain_off_and_keeps_the_nodes_work() {
    let (_, [_, busy]) = three_busy_nodes("");
    let (scenario, _) =
        three_busy_nodes(&format!("faults = [{{ at = '40m', kind = 'join', node = 'node-{}' }}]", busy.0 + 1));
    let mut scenario = draining(&scenario, busy, Some(120_000));
    scenario.faults[0].at = Time(180_000);
    let (_, run) = check(&scenario);
    assert_eq!((&sizes(&run)[1..], minutes(&run)[0]), (&[(120, [2, 0, 1]), (180, [3, 0, 0])][..], 10));
}

#[test]
fn a_drain_that_is_commanded_late_knows_who_has_used_the_node() {
    let (scenario, [emptied, _]) = three_busy_nodes("");
    let written = draining(&scenario, emptied, None);
    let mut commanded = Replay::new(scenario, Options { attempts: true, every_heartbeat: false }).unwrap();
    let mut recording = Recording::default();
    commanded.run_until(Time(120_000), &mut recording).unwrap();
    commanded.apply(Command::Action(written.actions[0].kind.clone())).unwrap();
    assert_same(&(commanded.run(&mut recording), recording), &replay(&written), "commanded");
}

fn random_action(rng: &mut KeyedRng, scenario: &Scenario) -> Action {
    let job = JobKey(rng.random_range(0..scenario.jobs.len() as u32));
    let kind = match rng.random_range(0..5) {
        0 | 1 => ActionKind::Move { job, queue: pick(rng, &["root.a", "root.b", "root.c"]).to_owned() },
        2 => ActionKind::Priority { job, priority: rng.random_range(0..5) },
        3 => {
            let node = NodeId(rng.random_range(0..scenario.nodes.len() as u32));
            ActionKind::Drain { node, timeout: pick(rng, &[None, Some(0), Some(15_000)]) }
        }
        _ => {
            let edits: [&[(&str, &str)]; 5] = [
                &[("a.capacity", "20"), ("b.capacity", "80")],
                &[("queues", "a,b,c"), ("c.capacity", "0")],
                &[("a.user-limit-factor", "4")],
                &[("b.state", "STOPPED")],
                &[("a.capacity", "1")],
            ];
            let settings =
                pick(rng, &edits).iter().map(|(key, value)| (format!("yarn.scheduler.capacity.root.{key}"), value));
            ActionKind::RefreshQueues(Arc::new(QueueChanges { hadoop: settings.collect(), ..QueueChanges::default() }))
        }
    };
    Action { at: scenario.jobs[job.index()].submit + pick(rng, &[0, 300, 4000, 11_000]), kind, after: None }
}

#[test]
fn random_runs_with_actions_keep_their_books_and_repeat() {
    let (mut actions, mut refused) = (0, 0);
    for seed in seeds(60) {
        let site = Conf::from_iter([
            (
                FIFO.0,
                ["CapacityScheduler", "FairScheduler", "CapacityScheduler", "FifoScheduler", "FairScheduler"]
                    [seed as usize % 5],
            ),
            ("yarn.cluster.max-application-priority", "3"),
            ("yarn.scheduler.capacity.maximum-am-resource-percent", "0.5"),
            ("yarn.scheduler.capacity.root.queues", "a,b"),
            ("yarn.scheduler.capacity.root.a.capacity", "50"),
            ("yarn.scheduler.capacity.root.b.capacity", "50"),
        ]);
        let scenario = scenario(seed, site, &["a", "b"]);
        let mut scenario = if seed % 3 == 0 { with_random_scaling(scenario) } else { scenario };
        let rng = &mut KeyedRng::new(seed).named("actions");
        scenario.actions = (0..rng.random_range(1..10)).map(|_| random_action(rng, &scenario)).collect();
        actions += scenario.actions.len();
        refused += check(&scenario).1.refused.len();
    }
    assert!(refused * 10 > actions && refused * 3 < actions * 2, "{refused} of {actions} actions were refused");
}
