//! Autoscalers and spot nodes. A node has 8 GiB, and a container or a master takes 1 GiB.

use rand::Rng;
use yarnsim_engine::Ending;
use yarnsim_model::scaling::{Autoscaling, ScaledGroup, ScalingPolicy, Spot};
use yarnsim_model::{Cause, Conf, KeyedRng, NodeSpec, Outcome, Recording, Scenario};

use crate::random::{pick, scenario, seeds};
use crate::support::{FIFO, check, parse, play, replay};

/// Under FIFO, with the keys of one kind of node.
fn scaled(kind: &str, jobs: &str) -> Scenario {
    parse(&format!("scheduler = 'fifo'\nnodes = [{{ {kind} }}]\njobs = [{jobs}]"))
}

fn holder(containers: u32, time: &str) -> String {
    format!("{{ containers = [{{ count = {containers}, time = '{time}' }}] }},")
}

/// A short job that keeps the run going until then.
fn until(time: &str) -> String {
    format!("{{ submit = '{time}', containers = [{{ count = 1, time = '1s' }}] }},")
}

/// The second of each change, and how many nodes were then running, starting and draining.
pub fn sizes(run: &Recording) -> Vec<(u64, [u32; 3])> {
    let sizes =
        run.nodes.iter().map(|it| (it.at.0 / 1000, [it.nodes - it.starting - it.draining, it.starting, it.draining]));
    let mut sizes = Vec::from_iter(sizes);
    sizes.dedup_by_key(|(_, counts)| *counts);
    sizes
}

fn wait_for_nodes(run: &Recording, job: usize) -> (u64, &str) {
    let wait = run.jobs[job].app.waits.iter().find(|wait| wait.reason.cause == Cause::WaitingForNodes).unwrap();
    ((wait.ms + 500) / 1000, &wait.reason.key)
}

#[test]
fn nodes_come_for_the_pending_memory_and_go_when_it_is_available() {
    let kind = "autoscale = { min = 2, max = 40, startup_delay = '3m' }";
    let (_, run) = check(&scaled(kind, &(holder(55, "20m") + &until("40m"))));
    // 40 GiB are pending. Their containers end at 1500 s, the first 15 just after 1200 s.
    assert_eq!(sizes(&run)[..3], [(0, [2, 0, 0]), (120, [2, 5, 0]), (300, [7, 0, 0])]);
    assert_eq!(sizes(&run).last().unwrap().1, [2, 0, 0]);
    assert_eq!(wait_for_nodes(&run, 0).1, "yarnsim.autoscale.startup-delay");
    assert!((297..=300).contains(&wait_for_nodes(&run, 0).0), "{:?}", wait_for_nodes(&run, 0));
}

#[test]
fn a_decision_goes_by_the_mean_over_its_period() {
    // 16 GiB are available for 90 s, and then 80 GiB are pending for 30 s: 8 GiB on average, less a little.
    let job = "{ submit = '90s', containers = [{ count = 95, time = '10m' }] }";
    let (_, run) = check(&scaled("autoscale = { min = 2, max = 40 }", job));
    assert_eq!(sizes(&run)[1], (120, [2, 1, 0]));
    // The next period begins when that node is up.
    assert_eq!(sizes(&run)[2..4], [(240, [3, 0, 0]), (360, [3, 9, 0])]);
}

#[test]
fn factors_fractions_and_bounds_limit_a_change() {
    let first_change = |count: u32, keys: &str, containers| {
        let kind = format!("count = {count}, autoscale = {{ min = 2, {keys} }}");
        sizes(&replay(&scaled(&kind, &holder(containers, "3m"))).1).get(1).filter(|it| it.0 == 120).map(|it| it.1)
    };
    // 10 nodes' worth is pending.
    assert_eq!(first_change(10, "max = 40, scale_up_factor = 0.25", 159), Some([10, 3, 0]));
    assert_eq!(first_change(10, "max = 12", 159), Some([10, 2, 0]));
    let growth = |fraction| format!("max = 40, scale_up_factor = 0.25, scale_up_min_worker_fraction = {fraction}");
    assert_eq!([0.3, 0.31].map(|fraction| first_change(10, &growth(fraction), 159)), [Some([10, 3, 0]), None]);
    // 9 nodes' worth is available.
    assert_eq!(first_change(10, "max = 40, scale_down_factor = 0.5", 7), Some([6, 0, 0]));
    assert_eq!(first_change(10, "max = 40", 7), Some([2, 0, 0]));
    assert_eq!(first_change(10, "max = 40, scale_down_factor = 0", 7), None);
    assert_eq!(first_change(10, "max = 40, scale_down_factor = 0.5, scale_down_min_worker_fraction = 0.5", 7), None);
}

#[test]
fn a_slow_drain_delays_growth() {
    // The first job's master outlives its containers, which have been on every node.
    let jobs = "{ containers = [{ count = 31, time = '10s' }, { count = 1, time = '1h' }] }, \
                { submit = '5m', containers = [{ count = 30, time = '20m' }] }";
    let (_, run) =
        check(&scaled("count = 4, autoscale = { min = 1, max = 9, graceful_decommission_timeout = '10m' }", jobs));
    assert_eq!(sizes(&run)[1..4], [(120, [1, 0, 3]), (720, [1, 0, 0]), (840, [1, 4, 0])]);
    // Later the second job's own nodes are only part full, and one is taken from it.
    let timeout = "yarnsim.autoscale.graceful-decommission-timeout";
    let loss = run.jobs[1].app.waits.iter().find(|wait| wait.reason.cause == Cause::NodeLoss).unwrap();
    assert_eq!([wait_for_nodes(&run, 1).1, &loss.reason.key], [timeout; 2]);
}

#[test]
fn vcores_count_where_the_scheduler_counts_them() {
    let largest = |calculator: &str| {
        let text = format!(
            "nodes = [{{ vcores = 2, autoscale = {{ max = 9 }} }}]\njobs = [{}]\n\
             hadoop = {{ 'yarn.scheduler.capacity.resource-calculator' = '{calculator}ResourceCalculator' }}",
            holder(8, "10m")
        );
        check(&parse(&text)).1.nodes.iter().map(|sample| sample.nodes).max()
    };
    assert_eq!(["Default", "Dominant"].map(largest), [Some(2), Some(5)]);
}

#[test]
fn a_cluster_without_nodes_is_no_stall_while_some_can_come() {
    let slow = "autoscale = { min = 0, max = 3, cooldown_period = '5h', startup_delay = '7h' }";
    let (ending, run) = replay(&scaled(slow, &holder(2, "1m")));
    assert_eq!((ending, run.jobs[0].finish().unwrap().0 / 3_600_000), (Ending::Finished, 12));
    assert_eq!(wait_for_nodes(&run, 0).0, 12 * 3600);

    let (ending, _) = replay(&scaled("autoscale = { min = 0, max = 3, scale_up_factor = 0 }", &holder(2, "1m")));
    assert!(matches!(&ending, Ending::Stalled(cause) if cause.contains("no node was up")), "{ending:?}");
}

#[test]
fn at_its_maximum_a_cluster_is_simply_full() {
    let (_, run) = check(&scaled("autoscale = { min = 2, max = 2 }", &holder(40, "5m")));
    assert!(run.jobs[0].app.waits.iter().all(|wait| wait.reason.cause != Cause::WaitingForNodes));
}

#[test]
fn idle_days_and_long_tasks_take_the_autoscaler_few_steps() {
    let steps = |kind: &str| {
        let mut steps = 0;
        play(&scaled(kind, &(holder(1, "2d") + &until("10d"))), false, |_| steps += 1);
        steps
    };
    assert!(steps("count = 9, autoscale = { max = 9, cooldown_period = '10s' }") < steps("count = 9") + 20);
}

#[test]
fn spot_nodes_are_reclaimed_at_their_rate_and_replaced() {
    let (_, run) = replay(&scaled("count = 20, spot = { reclaim_rate = 0.5, replace_after = '30m' }", &until("100h")));
    let reclaims = run.nodes.windows(2).filter(|pair| pair[1].nodes < pair[0].nodes).count();
    // A node runs for 2 hours in every 2.5. The deviation is about 23.
    assert!((730..870).contains(&reclaims), "{reclaims}");
}

#[test]
fn a_job_that_no_spot_node_outlives_is_ended() {
    let (ending, _) =
        replay(&scaled("count = 2, spot = { reclaim_rate = 30, replace_after = '1m' }", &holder(1, "9h")));
    assert!(matches!(ending, Ending::Stalled(_)), "{ending:?}");
}

/// Adds one or two kinds that scale, and makes some nodes spot.
pub fn with_random_scaling(mut scenario: Scenario) -> Scenario {
    let rng = &mut KeyedRng::new(scenario.seed).named("scaling");
    scenario.nodes.iter_mut().skip(1).for_each(|node| node.price = Some(0.1));
    let mut groups = Vec::new();
    for _ in 0..rng.random_range(1..=2) {
        let (first, max) = (scenario.nodes.len() as u32, rng.random_range(1..=6));
        let (min, like) = (rng.random_range(0..=1), scenario.nodes[rng.random_range(0..first as usize)].clone());
        let at_start = rng.random_range(min..=max);
        let spot =
            rng.random_bool(0.4).then(|| Spot { mean_lifetime: 200_000, replace_after: pick(rng, &[0, 20_000]) });
        let node = |id| NodeSpec { name: format!("scaled-{id}"), present: id - first < at_start, spot, ..like.clone() };
        scenario.nodes.extend((first..first + max).map(node));
        groups.push(ScaledGroup { ids: first..first + max, min, weight: rng.random_range(0..3) });
    }
    // Half of the faults strike the nodes that scale.
    let count = scenario.nodes.len() as u32;
    for fault in scenario.faults.iter_mut().step_by(2) {
        use yarnsim_model::FaultKind::{Crash, Decommission, Join};
        if let Crash(node) | Decommission(node) | Join(node) = &mut fault.kind {
            node.0 = rng.random_range(groups[0].ids.start..count);
        }
    }
    let policy = ScalingPolicy {
        scale_up_factor: pick(rng, &[1.0, 0.3]),
        scale_down_factor: pick(rng, &[1.0, 1.0, 0.5]),
        scale_up_min_worker_fraction: pick(rng, &[0.0, 0.2]),
        scale_down_min_worker_fraction: pick(rng, &[0.0, 0.2]),
        cooldown_period: pick(rng, &[3000, 10_000]),
        graceful_decommission_timeout: pick(rng, &[0, 8000, 100_000]),
        startup_delay: pick(rng, &[0, 4000]),
    };
    Scenario { autoscaling: vec![Autoscaling { policy, groups }], ..scenario }
}

#[test]
fn random_runs_that_scale_keep_their_books_and_repeat() {
    let (mut jobs, mut succeeded, mut grown, mut drained) = (0, 0, 0, 0);
    for seed in seeds(60) {
        let scheduler = ["FifoScheduler", "CapacityScheduler", "FairScheduler"][seed as usize % 3];
        let (_, run) =
            check(&with_random_scaling(scenario(seed, Conf::from_iter([(FIFO.0, scheduler)]), &["default"])));
        jobs += run.jobs.len();
        succeeded += run.jobs.iter().filter(|job| job.app.outcome == Outcome::Succeeded).count();
        grown += usize::from(run.nodes.iter().any(|sample| sample.starting > 0));
        drained += usize::from(run.nodes.iter().any(|sample| sample.draining > 0));
    }
    assert!(succeeded * 2 > jobs && grown > 5 && drained > 10, "{succeeded} of {jobs}, {grown}, {drained}");
}
