//! Tells someone who waits for jobs why nothing happens.

use std::time::Duration;

use yarnsim_live::{Client, Error};
use yarnsim_model::Millis;

use crate::output;

const CHECK_INTERVAL: Duration = Duration::from_secs(2);
/// In simulated time. A job that waits less than this for its first task is not held up.
const SHORTEST_REPORTED_WAIT: Millis = 10_000;

/// Runs `wait`, with a note each time that something else holds up the cluster or `job`.
pub async fn with_wait_notices<T>(client: &Client, job: Option<&str>, wait: impl Future<Output = T>) -> T {
    let explain = async {
        let (mut monitor, mut last_cause) = (WaitMonitor { client, job, idle_since: None }, String::new());
        loop {
            tokio::time::sleep(CHECK_INTERVAL).await;
            // If the cluster has gone, `wait` is about to say so.
            if let Ok(Some(cause)) = monitor.check().await
                && cause != last_cause
            {
                output::notices([&cause]);
                last_cause = cause;
            }
        }
    };
    tokio::select! { done = wait => done, never = explain => never }
}

struct WaitMonitor<'a> {
    client: &'a Client,
    job: Option<&'a str>,
    /// From when the job has been seen to want a container and to run no task.
    idle_since: Option<Millis>,
}

impl WaitMonitor<'_> {
    async fn check(&mut self) -> Result<Option<String>, Error> {
        let cluster = self.client.cluster().await?;
        let clock = cluster.clock.unwrap_or_default();
        if clock.speed == 0.0 {
            return Ok(Some("the cluster's clock is paused; `yarnsim speed 1` starts it".to_owned()));
        }
        let Some(job) = self.job else { return Ok(Some(cluster.stall).filter(|cause| !cause.is_empty())) };
        let job = self.client.job(job).await?;
        let is_idle = !job.waiting_for.is_empty() && job.running_containers <= 1;
        self.idle_since = is_idle.then(|| self.idle_since.unwrap_or(clock.now_ms));
        let is_held_up = self.idle_since.is_some_and(|since| clock.now_ms >= since + SHORTEST_REPORTED_WAIT);
        Ok(is_held_up.then(|| format!("the job waits for a container: {}", job.waiting_for)))
    }
}
