//! One scenario, live and replayed. Every live run here is at a speed that the machine cannot hold.

use std::sync::Arc;

use yarnsim_live::Options;
use yarnsim_mapreduce::Counter;
use yarnsim_model::{JobHistory, Millis, Outcome, Recording, Role, Time};

use crate::support::{job_time, live, max_speed, replayed, scenario, start, wait_for};

const FIVE_HEARTBEATS: Millis = 5000;

const IDLE: &str = r#"
    nodes = [{ count = 6 }]
    hadoop = { "mapreduce.job.ubertask.enable" = true, "yarn.scheduler.capacity.maximum-am-resource-percent" = 0.4 }
    jobs = [
        { name = "uber", maps = 3, reduces = 1, input = "30MiB" },
        { name = "wide", submit = "3s", maps = 12, reduces = 2, input = "1GiB", map_time = "uniform(5s,20s)" },
        { name = "map-only", submit = "20s", maps = 2, reduces = 0, input = "1MiB", map_time = "10s" },
        { name = "from-bytes", submit = "40s", input = "600MiB", reduces = 3 },
        { name = "holder", submit = "45s", containers = [{ count = 4, time = "10s" }] },
        { name = "given-up", submit = "60s", maps = 10, map_time = "1h", kill_after = "20s" },
    ]
"#;

/// Far more work than the cluster has room for, in tasks whose ends fall on heartbeats, where order matters most.
const BUSY: &str = r#"
    nodes = [{ count = 3 }]
    hadoop = { "mapreduce.job.ubertask.enable" = true, "yarn.scheduler.capacity.maximum-am-resource-percent" = 0.4 }
    jobs = [
        { name = "round", count = 5, every = "7s", maps = 24, reduces = 2, map_time = "10s", reduce_time = "5s" },
        { name = "ragged", count = 5, every = "6500ms", input = "1GiB", map_time = "lognormal(12s,4s)" },
        { name = "small", count = 3, every = "11s", maps = 2, reduces = 1, input = "8MiB" },
    ]
"#;

pub fn assert_same_decisions(live: &Recording, replayed: &Recording) {
    let decisions = |job: &JobHistory| {
        (
            job.spec.name.clone(),
            job.app.outcome,
            job.job.in_master,
            job.job.not_in_master.clone(),
            job.job.stages.clone(),
        )
    };
    assert_eq!(
        live.jobs.iter().map(decisions).collect::<Vec<_>>(),
        Vec::from_iter(replayed.jobs.iter().map(decisions))
    );
}

fn assert_some_jobs_are_uber(live: &Recording) {
    assert!(live.jobs.iter().any(|job| job.job.in_master) && live.jobs.iter().any(|job| !job.job.in_master));
}

pub fn assert_close_times(live: &Recording, replayed: &Recording) {
    for (live, replayed) in live.jobs.iter().zip(&replayed.jobs) {
        let times = [live, replayed].map(job_time);
        println!("{}: {times:?} ms, live and replayed", live.spec.name);
        assert!(times[0].abs_diff(times[1]) <= FIVE_HEARTBEATS, "{}: {times:?}", live.spec.name);
        assert_eq!(live.app.attempts, replayed.app.attempts);
        // A job that follows another inherits the difference in its end.
        let tolerance = if live.spec.links.is_some() { FIVE_HEARTBEATS } else { 0 };
        assert!(live.app.submit.0.abs_diff(replayed.app.submit.0) <= tolerance, "{}", live.spec.name);
    }
}

#[tokio::test]
async fn on_an_idle_cluster_each_job_takes_the_time_of_its_replay() {
    let scenario = scenario(IDLE);
    let (live, replayed) = (live(&scenario, Options { attempts: true, ..max_speed() }).await, replayed(&scenario));
    assert_same_decisions(&live, &replayed);
    assert_some_jobs_are_uber(&live);
    assert_close_times(&live, &replayed);
    assert_eq!(live.attempts.len(), replayed.attempts.len());
    // Every field of a task's record crosses the wire. The job that is killed ends a little later live.
    let tasks =
        replayed.attempts.iter().filter(|it| it.state == Outcome::Succeeded && !matches!(it.role, Role::Master(_)));
    for attempt in tasks {
        assert!(live.attempts.contains(attempt), "{attempt:?}");
    }
    for counter in [Counter::TotalLaunchedMaps, Counter::TotalLaunchedReduces, Counter::HdfsBytesRead] {
        let values = |run: &Recording| run.jobs.iter().map(|job| job.job.counters.get(counter)).collect::<Vec<_>>();
        assert_eq!(values(&live), values(&replayed), "{counter:?}");
    }
}

async fn assert_busy_medians_agree(scheduler: &str) {
    let scenario = scenario(&format!("scheduler = {scheduler:?}\n{BUSY}"));
    let (live, replayed) = (live(&scenario, max_speed()).await, replayed(&scenario));
    assert_same_decisions(&live, &replayed);
    assert_some_jobs_are_uber(&live);
    let median = |run: &Recording| {
        let mut times: Vec<Millis> = run.jobs.iter().map(job_time).collect();
        times.sort_unstable();
        times[times.len() / 2] as f64
    };
    let (live, replayed) = (median(&live), median(&replayed));
    println!("{scheduler}: the median is {live} ms live and {replayed} ms replayed");
    assert!(replayed > 60_000.0, "the cluster is busy");
    assert!((live / replayed - 1.0).abs() <= 0.05);
}

#[tokio::test]
async fn on_a_busy_cluster_the_medians_agree_under_capacity() {
    assert_busy_medians_agree("capacity").await;
}

#[tokio::test]
async fn on_a_busy_cluster_the_medians_agree_under_fair() {
    assert_busy_medians_agree("fair").await;
}

#[tokio::test]
async fn the_scenarios_faults_have_the_effect_that_they_have_in_a_replay() {
    let cluster = r#"
        nodes = [{ count = 3 }, { count = 1, join_at = "25s" }]
        hadoop = { "yarn.nm.liveness-monitor.expiry-interval-ms" = 30000, "mapreduce.map.speculative" = false }
        jobs = [{ name = "victim", maps = 30, reduces = 1, map_time = "20s", reduce_time = "5s" }]
    "#;
    let unharmed = replayed(&scenario(cluster));
    let faults = [
        r#"kind = "crash", node = "node-1""#,
        r#"kind = "decommission", node = ["node-2", "node-3"]"#,
        r#"kind = "join", node = ["node-1", "node-2", "node-3"]"#,
        r#"kind = "slow", node = "node-2", speed = 0.2"#,
        r#"kind = "bad", node = ["node-2", "node-3"]"#,
        r#"kind = "kill-am", job = "victim""#,
    ];
    for fault in faults {
        let scenario = scenario(&format!("{cluster}\nfaults = [{{ at = \"20500ms\", {fault} }}]"));
        let (live, replayed) = (live(&scenario, max_speed()).await, replayed(&scenario));
        assert_ne!(job_time(&live.jobs[0]), job_time(&unharmed.jobs[0]), "{fault} has an effect");
        assert_eq!(live.jobs[0].app.outcome, replayed.jobs[0].app.outcome, "{fault}");
        println!("{fault}");
        assert_close_times(&live, &replayed);
    }
}

#[tokio::test]
async fn a_job_keeps_its_faults_and_its_draws_when_it_is_submitted_out_of_order() {
    let mut scenario = scenario(
        r#"
        nodes = [{ count = 4 }]
        scheduler = "fifo"
        jobs = [
            { name = "victim", maps = 1, reduces = 0, map_time = "uniform(1m,10m)" },
            { name = "bystander", maps = 1, reduces = 0, map_time = "uniform(1m,10m)" },
        ]
        faults = [{ at = "30s", kind = "kill-am", job = "victim" }]
        "#,
    );
    Arc::make_mut(&mut scenario.jobs[0]).submit = Time(5000);
    let (live, replayed) = (live(&scenario, max_speed()).await, replayed(&scenario));
    let jobs: Vec<_> = live.jobs.iter().map(|job| (job.spec.name.as_str(), job.key.0, job.app.attempts)).collect();
    assert_eq!(jobs, [("bystander", 1, 1), ("victim", 0, 2)]);
    assert_close_times(&live, &replayed);
}

#[tokio::test]
async fn a_clock_that_cannot_keep_up_says_so() {
    let (_cluster, client) = start(scenario(""), max_speed()).await;
    // The speed is measured each second of wall time, in which far less than this passes.
    let within = 6 * 3_600_000;
    wait_for(&client, within, |cluster| cluster.clock.is_some_and(|it| it.actual_speed < it.speed / 2.0)).await;
}
