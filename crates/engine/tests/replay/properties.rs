//! What must hold of any run. `support::check` has the invariants.

use std::sync::Arc;

use rand::Rng;
use yarnsim_model::{Conf, Device, KeyedRng, Links, Outcome, Rates, Role};

use crate::random::{pick, scenario, seeds};
use crate::support::{FIFO, check};

#[test]
fn random_runs_under_fifo_keep_their_books_and_repeat() {
    let (mut jobs, mut succeeded) = (0, 0);
    for seed in seeds(60) {
        let scenario = scenario(seed, Conf::from_iter([FIFO]), &["default"]);
        let (_, run) = check(&scenario);
        jobs += run.jobs.len();
        succeeded += run.jobs.iter().filter(|job| job.app.outcome == Outcome::Succeeded).count();
        for job in run.jobs.iter().filter(|job| scenario.faults.is_empty() && job.spec.kill_after.is_none()) {
            let started = run.attempts.iter().filter(|attempt| attempt.app == job.app.app && attempt.start.is_some());
            let in_own_container =
                started.filter(|attempt| !job.job.in_master || matches!(attempt.role, Role::Master(_)));
            let (counted, usage) = (in_own_container.count() as u64, job.app.usage);
            // One that is taken back before its node has reported it counts as unused.
            assert!((usage.containers..=usage.containers + usage.unused_containers).contains(&counted), "seed {seed}");
        }
    }
    assert!(succeeded * 2 > jobs, "only {succeeded} of {jobs} jobs succeed, so these runs show little");
}

#[test]
fn random_runs_on_small_machines_keep_their_books_and_repeat() {
    let mut slowed_ms = [0; 4];
    for seed in seeds(40) {
        let mut scenario = scenario(seed, Conf::from_iter([FIFO]), &["default"]);
        let rng = &mut KeyedRng::new(seed).named("hardware");
        let uplink = pick(rng, &[Rates::UNLIMITED, 5000]);
        for node in &mut scenario.nodes {
            let [disks, network] = [(); 2].map(|()| pick(rng, &[8000, Rates::GIGABIT]));
            node.hardware = Rates([pick(rng, &[500, 2000]), disks, network, uplink]);
        }
        for job in check(&scenario).1.jobs {
            slowed_ms = Device::ALL.map(|device| slowed_ms[device as usize] + job.job.slowed_ms[device as usize]);
        }
    }
    assert!(slowed_ms.iter().all(|&ms| ms > 0), "some device was never saturated: {slowed_ms:?}");
}

#[test]
fn in_random_workflows_no_job_runs_before_those_that_it_needs() {
    let mut links_kept = 0;
    for seed in seeds(60) {
        let mut scenario = scenario(seed, Conf::from_iter([FIFO]), &["default"]);
        let (rng, count) = (&mut KeyedRng::new(seed).named("links"), scenario.jobs.len());
        for (place, job) in scenario.jobs.iter_mut().map(Arc::make_mut).enumerate() {
            // The job after a launcher is its child, and follows nothing.
            let (is_child, earlier) = (place % 3 == 1, rng.random_range(0..=place));
            let after = Vec::from_iter((!is_child && earlier < place).then(|| earlier.to_string()));
            let waits_for = Vec::from_iter((place % 3 == 0 && place + 1 < count).then(|| (place + 1).to_string()));
            (job.name, job.links) = (place.to_string(), Some(Box::new(Links { after, waits_for, ..Links::default() })));
        }
        let (_, run) = check(&scenario);
        assert_eq!(run.jobs.len(), count, "seed {seed}");
        let named = |name: &String| &run.jobs.iter().find(|job| job.spec.name == *name).unwrap().app;
        for job in run.jobs.iter().filter(|job| job.app.outcome == Outcome::Succeeded) {
            let links = job.spec.links.as_ref().unwrap();
            for earlier in links.after.iter().map(named) {
                assert!(earlier.outcome == Outcome::Succeeded && earlier.finish <= Some(job.app.submit), "seed {seed}");
            }
            for child in links.waits_for.iter().map(named) {
                assert!(job.app.launch <= Some(child.submit) && child.finish <= job.app.finish, "seed {seed}");
            }
            links_kept += links.after.len() + links.waits_for.len();
        }
    }
    assert!(links_kept > 30, "only {links_kept} links were kept, so these runs show little");
}
