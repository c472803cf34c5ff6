use std::time::Duration;

use yarnsim_engine::{Ending, Replay};
use yarnsim_formats::Plan;
use yarnsim_live::{Bound, Client, Cluster, Options, api, limits};
use yarnsim_model::{JobHistory, Millis, Recording, Scenario};

pub fn scenario(text: &str) -> Scenario {
    Plan::parse(text, "the test").unwrap().load(&yarnsim_world::modelled_keys()).unwrap().scenario
}

/// A speed that no machine holds, so that the clock goes as fast as this one allows.
pub fn max_speed() -> Options {
    Options { speed: limits::SPEED, ..Options::default() }
}

pub fn paused() -> Options {
    Options { speed: 0.0, ..Options::default() }
}

pub async fn start(scenario: Scenario, options: Options) -> (Cluster<Recording>, Client) {
    let token = options.token.clone();
    let cluster = Bound::new(scenario, options).await.unwrap().start(Recording::default()).await.unwrap();
    let client = Client::connect(cluster.address().into(), token.as_ref()).await.unwrap();
    (cluster, client)
}

/// Fails by simulated time, which a loaded machine does not stretch.
pub async fn wait_for(client: &Client, within: Millis, is_done: impl Fn(&api::ClusterReport) -> bool) {
    let mut deadline = None;
    loop {
        let cluster = client.cluster().await.unwrap();
        let now = cluster.clock.unwrap().now_ms;
        if is_done(&cluster) {
            return;
        }
        assert!(now < *deadline.get_or_insert(now + within), "{cluster:?}\n{:#?}", client.jobs(false).await);
        tokio::time::sleep(Duration::from_millis(5)).await;
    }
}

/// Runs the scenario's jobs to their ends, and checks that they leave no container behind.
pub async fn live(scenario: &Scenario, options: Options) -> Recording {
    let (cluster, client) = start(scenario.clone(), options).await;
    wait_for(&client, 3_600_000, |cluster| cluster.ended_jobs == scenario.jobs.len() as u64).await;
    wait_for(&client, 120_000, |report| report.containers == 0 && cluster.audit().is_ok()).await;
    let recording = in_order(cluster.stop().await);
    assert_waits_add_up(&recording.jobs);
    recording
}

pub fn assert_waits_add_up(jobs: &[JobHistory]) {
    let total_wait = |job: &JobHistory| job.app.waits.iter().map(|wait| wait.ms).sum::<Millis>();
    assert_eq!(Vec::from_iter(jobs.iter().map(total_wait)), Vec::from_iter(jobs.iter().map(job_time)));
}

pub fn replayed(scenario: &Scenario) -> Recording {
    let mut recording = Recording::default();
    let options = yarnsim_engine::Options { attempts: true, ..Default::default() };
    assert_eq!(Replay::new(scenario.clone(), options).unwrap().run(&mut recording), Ending::Finished);
    in_order(recording)
}

pub fn job_time(job: &JobHistory) -> Millis {
    job.finish().unwrap() - job.app.submit
}

fn in_order(mut recording: Recording) -> Recording {
    recording.jobs.sort_by_key(|job| job.app.app);
    recording
}
