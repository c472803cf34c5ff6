//! The invariants of `support::check`, on random clusters of up to 60 nodes and 120 jobs.

use yarnsim_model::{Allocations, Outcome, QueueSettings, Scenario};

use crate::random::{large_scenario, seeds};
use crate::support::{FIFO, check};

/// Returns how many containers were preempted. Every second seed has faults.
fn check_large_runs(site: &[(&str, &str)], allocations: Allocations) -> u64 {
    let (mut jobs, mut succeeded, mut preempted) = (0, 0, 0);
    for seed in seeds(2) {
        let scenario = large_scenario(seed, site.iter().copied().collect(), &["a", "b"]);
        let (_, run) = check(&Scenario { allocations: allocations.clone().into(), ..scenario });
        preempted += run.jobs.iter().map(|job| job.app.usage.preempted_containers).sum::<u64>();
        jobs += run.jobs.len();
        succeeded += run.jobs.iter().filter(|job| job.app.outcome == Outcome::Succeeded).count();
    }
    assert!(succeeded * 2 > jobs, "only {succeeded} of {jobs} jobs succeed, so these runs show little");
    preempted
}

#[test]
fn under_fifo() {
    check_large_runs(&[FIFO], Allocations::default());
}

#[test]
fn under_capacity_with_preemption() {
    let site = [
        ("yarn.scheduler.capacity.root.queues", "a,b"),
        ("yarn.scheduler.capacity.root.a.capacity", "20"),
        ("yarn.scheduler.capacity.root.b.capacity", "80"),
        ("yarn.scheduler.capacity.user-limit-factor", "100"),
        ("yarn.scheduler.capacity.maximum-am-resource-percent", "0.8"),
        ("yarn.resourcemanager.scheduler.monitor.enable", "true"),
        ("yarn.resourcemanager.monitor.capacity.preemption.total_preemption_per_round", "1"),
        ("yarn.resourcemanager.monitor.capacity.preemption.natural_termination_factor", "1"),
        ("yarn.resourcemanager.monitor.capacity.preemption.max_wait_before_kill", "1000"),
    ];
    assert!(check_large_runs(&site, Allocations::default()) > 0, "nothing was preempted");
}

#[test]
fn under_fair_with_preemption() {
    let site = [
        (FIFO.0, "FairScheduler"),
        ("yarn.scheduler.fair.preemption", "true"),
        ("yarn.scheduler.fair.preemption.cluster-utilization-threshold", "0"),
        ("yarn.scheduler.fair.waitTimeBeforeKill", "1000"),
    ];
    let defaults =
        QueueSettings { fair_share_timeout: Some(1000), fair_share_threshold: Some(1.0), ..QueueSettings::default() };
    assert!(check_large_runs(&site, Allocations { defaults, ..Allocations::default() }) > 0, "nothing was preempted");
}
