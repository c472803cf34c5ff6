//! The causes that jobs are given on random crowded clusters must be true.

mod crowded;
mod remedies;

use std::collections::{BTreeMap, BTreeSet};

use crowded::Crowded;
use yarnsim_engine::{Options, Replay};
use yarnsim_mapreduce::causes;
use yarnsim_model::{AppId, Cause, Millis, Reason, Recording};
use yarnsim_yarn::keys::NODE_HEARTBEAT;

use crate::random::seeds;
use crate::support::check;

/// That of both kinds of master.
const MASTER_HEARTBEAT: Millis = 1000;
/// A container takes a node's heartbeat and then its master's, and under Fair an update before those.
const MOST_INTERVALS: f64 = 3.0;

/// Returns the run and its notices, or why the scenario was refused.
fn run(crowded: &Crowded) -> Result<(Recording, Vec<String>), String> {
    let (scenario, notices) = crowded.load()?;
    let mut recording = Recording::default();
    Replay::new(scenario, Options::default()).map_err(|error| error.to_string())?.run(&mut recording);
    Ok((recording, notices))
}

fn time_of(run: &Recording, cause: Cause, jobs: impl Fn(AppId) -> bool) -> Millis {
    let waits = run.jobs.iter().filter(|job| jobs(job.app.app)).flat_map(|job| &job.app.waits);
    waits.filter(|wait| wait.reason.cause == cause).map(|wait| wait.ms).sum()
}

#[test]
fn causes_add_up_and_do_not_depend_on_skipped_heartbeats() {
    for seed in seeds(6) {
        check(&Crowded::new(seed).load().unwrap().0);
    }
}

#[test]
fn heartbeats_take_a_few_intervals_for_each_container_and_nobody_is_passed_over() {
    let (mut seen, mut passed_over, mut most) = (BTreeSet::new(), Vec::new(), 0.0_f64);
    for seed in seeds(60) {
        let crowded = Crowded::new(seed);
        let node_heartbeat: Millis = crowded.load().unwrap().0.cluster_settings().get(&NODE_HEARTBEAT).unwrap();
        let (run, _) = run(&crowded).unwrap();
        for job in &run.jobs {
            let time_of = |cause| time_of(&run, cause, |app| app == job.app.app);
            // One more, for the ask that a job may have open when it ends.
            let containers = job.app.usage.containers + job.app.usage.unused_containers + 1;
            let intervals =
                time_of(Cause::Heartbeats) as f64 / (containers * node_heartbeat.max(MASTER_HEARTBEAT)) as f64;
            assert!(intervals <= MOST_INTERVALS, "seed {seed}: {intervals} intervals for each container: {job:#?}");
            passed_over.extend((time_of(Cause::PassedOver) > 0).then_some(seed));
            most = most.max(intervals);
            seen.extend(job.app.waits.iter().filter(|wait| wait.ms > 0).map(|wait| wait.reason.cause));
        }
    }
    println!("heartbeats took at most {most:.2} intervals for each container");
    assert!(passed_over.is_empty(), "jobs are passed over without a reason in seeds {passed_over:?}");
    let unseen: Vec<_> = Cause::COMMON
        .iter()
        .chain(&[causes::SLOWSTART, causes::REDUCERS_IDLING])
        .filter(|cause| cause.is_wait() && !seen.contains(cause))
        .collect();
    // These runs have no launchers, and a fixed number of ample machines. `properties` and `autoscaling` have the rest.
    let elsewhere = [Cause::LaunchedJobs, Cause::DisksSaturated, Cause::NetworkSaturated, Cause::UplinkSaturated];
    assert_eq!(
        unseen,
        Vec::from_iter([&Cause::WaitingForNodes, &Cause::PassedOver].into_iter().chain(&elsewhere)),
        "these runs should show the others"
    );
}

/// In these, a larger ask takes each container that it fits and stops its queue in between, out of step with the looks.
#[test]
fn a_larger_ask_that_is_served_now_and_then_still_explains_the_wait_behind_it() {
    for seed in [101_658, 128_662, 135_722, 137_380] {
        let (run, _) = run(&Crowded::new(seed)).unwrap();
        assert_eq!(time_of(&run, Cause::PassedOver, |_| true), 0, "seed {seed}");
    }
}

/// The longest waits of the run, by cause and key, each with its reason and the jobs that had it.
fn leading_causes(run: &Recording) -> Vec<(&Reason, BTreeSet<AppId>)> {
    let mut totals: BTreeMap<(Cause, &str), (Millis, &Reason, BTreeSet<AppId>)> = BTreeMap::new();
    for job in &run.jobs {
        let hinders = |cause: Cause| cause.is_wait() && !matches!(cause, Cause::StartUp | Cause::Heartbeats);
        for wait in job.app.waits.iter().filter(|wait| wait.ms > 0 && hinders(wait.reason.cause)) {
            let reason = &*wait.reason;
            let total = totals.entry((reason.cause, &reason.key)).or_insert((0, reason, BTreeSet::new()));
            total.0 += wait.ms;
            total.2.insert(job.app.app);
        }
    }
    let mut totals: Vec<_> = totals.into_values().collect();
    totals.sort_by_key(|&(ms, ..)| std::cmp::Reverse(ms));
    totals.into_iter().take(3).map(|(_, reason, jobs)| (reason, jobs)).collect()
}

#[derive(Clone, Copy, Debug, Default)]
struct Trials {
    tried: u32,
    shrank: u32,
    changed_nothing: u32,
}

#[test]
fn relaxing_the_key_of_a_leading_cause_is_accepted_and_shrinks_it() {
    let (mut all, mut by_cause) = (Trials::default(), BTreeMap::<String, Trials>::new());
    for seed in seeds(24) {
        let crowded = Crowded::new(seed);
        let (before, notices) = run(&crowded).unwrap();
        for (reason, jobs) in leading_causes(&before).into_iter().filter(|(reason, _)| !reason.key.is_empty()) {
            let (after, new_notices) = run(&remedies::relax(&crowded, reason))
                .unwrap_or_else(|refusal| panic!("seed {seed}: the remedy for {reason} is refused: {refusal}"));
            let is_news = |notice: &&String| notice.contains(&reason.key) && !notices.contains(notice);
            assert_eq!(new_notices.iter().find(is_news), None, "seed {seed}");
            let [was, is] = [&before, &after].map(|run| time_of(run, reason.cause, |app| jobs.contains(&app)));
            let ends = |run: &Recording| run.jobs.iter().map(|job| (job.app.app, job.finish())).collect::<Vec<_>>();
            let last_part = reason.key.split(' ').next().unwrap().rsplit('.').next().unwrap();
            let name = format!("{}, {last_part}", reason.cause.name());
            for trials in [&mut all, by_cause.entry(name).or_default()] {
                trials.tried += 1;
                trials.shrank += u32::from(is < was);
                trials.changed_nothing += u32::from(is == was && ends(&before) == ends(&after));
            }
        }
    }
    by_cause.iter().for_each(|(cause, trials)| println!("{cause}: {trials:?}"));
    println!("all: {all:?}");
    assert!(all.tried > 0 && all.shrank * 100 >= all.tried * 90, "{all:?}");
}
