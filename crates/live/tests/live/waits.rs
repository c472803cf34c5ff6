//! A job's waits add up to its time, though its master and the ResourceManager see its end at different instants.

use yarnsim_live::{Options, api};
use yarnsim_model::Outcome;

use crate::support::{assert_waits_add_up, max_speed, scenario, start, wait_for};

async fn run_and_kill(seed: u64, network: api::Network) {
    let scenario = scenario(&format!(
        r#"seed = {seed}
        nodes = [{{ count = 4, memory = "64GiB" }}]
        jobs = [
            {{ count = 3, maps = 3, map_time = "uniform(3s,9s)" }},
            {{ containers = [{{ count = 2, time = "4s" }}] }},
            {{ count = 2, map_time = "100h", kill_after = "25s" }},
            {{ count = 3, map_time = "100h" }},
            {{ containers = [{{ count = 2, time = "100h" }}] }},
        ]"#
    ));
    let (cluster, client) = start(scenario, Options { network, ..max_speed() }).await;
    wait_for(&client, 3_600_000, |cluster| cluster.ended_jobs == 6).await;
    for job in ["7", "8", "10"] {
        client.kill(job).await.unwrap();
        client.watch(job, |_| {}).await.unwrap();
    }
    let jobs = cluster.stop().await.jobs;
    assert_eq!(jobs.iter().filter(|job| job.app.outcome == Outcome::Killed).count(), 6);
    assert_waits_add_up(&jobs);
}

#[tokio::test]
async fn when_jobs_are_killed() {
    run_and_kill(1, api::Network::default()).await;
}

#[tokio::test]
async fn on_a_bad_network() {
    for seed in 0..2 {
        run_and_kill(seed, api::Network { delay_ms: 700, loss: 0.25, duplication: 0.3 }).await;
    }
}
