//! Tells someone who waits for jobs why nothing happens.

use std::time::Duration;

use yarnsim_live::{Client, Error};
use yarnsim_model::Millis;

use crate::output;

const BETWEEN_LOOKS: Duration = Duration::from_secs(2);
/// In simulated time. A job that waits less than this for its first task is not held up.
const WORTH_A_WORD: Millis = 10_000;

/// Runs `wait`, with a note each time that something else holds up the cluster or `job`.
pub async fn explained<T>(client: &Client, job: Option<&str>, wait: impl Future<Output = T>) -> T {
    let explain = async {
        let (mut watch, mut said) = (Watch { client, job, idle_since: None }, String::new());
        loop {
            tokio::time::sleep(BETWEEN_LOOKS).await;
            // If the cluster has gone, `wait` is about to say so.
            if let Ok(Some(cause)) = watch.look().await
                && cause != said
            {
                output::notices([&cause]);
                said = cause;
            }
        }
    };
    tokio::select! { done = wait => done, never = explain => never }
}

struct Watch<'a> {
    client: &'a Client,
    job: Option<&'a str>,
    /// From when the job has been seen to want a container and to run no task.
    idle_since: Option<Millis>,
}

impl Watch<'_> {
    async fn look(&mut self) -> Result<Option<String>, Error> {
        let cluster = self.client.cluster().await?;
        let clock = cluster.clock.unwrap_or_default();
        if clock.speed == 0.0 {
            return Ok(Some("the cluster's clock is paused; `yarnsim speed 1` starts it".to_owned()));
        }
        let Some(job) = self.job else { return Ok(Some(cluster.stall).filter(|cause| !cause.is_empty())) };
        let job = self.client.job(job).await?;
        let is_idle = !job.waiting_for.is_empty() && job.running_containers <= 1;
        self.idle_since = is_idle.then(|| self.idle_since.unwrap_or(clock.now_ms));
        let is_held_up = self.idle_since.is_some_and(|since| clock.now_ms >= since + WORTH_A_WORD);
        Ok(is_held_up.then(|| format!("the job waits for a container: {}", job.waiting_for)))
    }
}
