//! Completes a job from a Spark or Tez log with what the ResourceManager's list says of its application.

use std::sync::Arc;

use yarnsim_mapreduce::keys::PRIORITY;
use yarnsim_model::{FinalStatus, JobSpec};
use yarnsim_spark::keys as spark;
use yarnsim_tez::{TezWork, keys as tez};

use crate::logs::LONGEST_LAUNCH;
use crate::work::dag_mut;

/// `entry` is the job that the list alone would give. Both are still in Unix time.
pub(super) fn complete(job: &mut JobSpec, entry: &JobSpec) {
    let (Some(logged), Some(listed)) = (&mut job.actual, &entry.actual) else { return };
    let origin = "the list of applications";
    let is_tez = job.work.downcast_ref::<TezWork>().is_some();
    let (master_up, log_end) = (job.submit + logged.master_start.unwrap_or(0), job.submit + logged.finish.unwrap_or(0));
    let inherited = Arc::make_mut(&mut job.inherited);
    // The list gives the launch of the last attempt, which the log may not be of.
    if let Some(launch) = listed.master_start.map(|age| entry.submit + age).filter(|&launch| launch <= master_up) {
        let key = if is_tez { tez::AM_LAUNCH_MS } else { spark::AM_LAUNCH_MS };
        inherited.set(key.name, (master_up - launch).min(LONGEST_LAUNCH).to_string(), origin);
    }
    if !is_tez {
        inherited.set(spark::CLIENT_MS.name, (entry.submit - job.submit).min(86_400_000).to_string(), origin);
        entry
            .hadoop
            .entry(PRIORITY.name)
            .into_iter()
            .for_each(|it| inherited.set(spark::PRIORITY.name, &it.value, origin));
    }

    // A Tez history does not say when its session ended.
    let end = if is_tez { log_end.max(entry.submit + listed.finish.unwrap_or(0)) } else { log_end };
    logged.master_start = Some(master_up - entry.submit);
    logged.finish = Some(end - entry.submit);
    logged.reserved = listed.reserved;
    logged.tags.clone_from(&listed.tags);
    logged.outcome = logged.outcome.and(listed.outcome).or(logged.outcome);
    if let Some(dag) = dag_mut(&mut job.work) {
        dag.tail += end - log_end;
        dag.fails = listed.outcome.map_or(dag.fails, |outcome| outcome == FinalStatus::Failed);
    }
    job.kill_after = entry.kill_after.filter(|_| listed.outcome == Some(FinalStatus::Killed));
    job.submit = entry.submit;
    job.queue = entry.queue.clone().or(job.queue.take());
    job.name.clone_from(&entry.name);
    job.user.clone_from(&entry.user);
}
