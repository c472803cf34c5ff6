//! The rows of `jobs.csv`, `waits.csv`, `intervals.csv`, `timeline.csv` and `nodes.csv`.

use serde::Serialize;
use yarnsim_model::{Interval, Millis, NodeSample, QueueSample, Reason, Resource, Time, Wait, in_utc};

use crate::Job;
use crate::text::csv_cell;

pub(super) const JOB_COLUMNS: &str = "job_id,source_id,name,user,queue,state,uber,not_uber,maps,reduces,submit_ms,\
                                      am_start_ms,finish_ms,framework,workflow,deadline_ms,submit_date,finish_date";

pub(super) fn job(job: &Job, start_date: Option<Time>) -> impl Serialize {
    let names = [&job.source_id, &job.name, &job.user, &job.queue].map(|name| csv_cell(name));
    let in_run = |ms: Option<Millis>| ms.map(|ms| job.in_run(ms));
    let times = [Some(job.submit_ms), job.am_start_ms, job.finish_ms].map(in_run);
    let workflow = (job.workflow().map(csv_cell), in_run(job.deadline_ms()));
    let dates = [Some(job.submit_ms), job.finish_ms].map(|ms| Some(in_utc(job.date(ms?, start_date?))));
    let tasks = (job.uber, job.not_uber.join("; "), job.maps, job.reduces);
    (&job.job_id, names, job.state, tasks, times, job.framework(), workflow, dates)
}

pub(super) const WAIT_COLUMNS: &str = "job_id,cause,ms,key,value,detail";

pub(super) fn wait(job: &Job, wait: &Wait) -> impl Serialize {
    let Reason { cause, detail, key, value } = &*wait.reason;
    (&job.job_id, cause, wait.ms, [key, value, detail].map(|text| csv_cell(text)))
}

pub(super) const INTERVAL_COLUMNS: &str = "job_id,start_ms,end_ms,cause";

pub(super) fn interval(job: &Job, interval: &Interval) -> impl Serialize {
    (&job.job_id, job.in_run(interval.start.0), job.in_run(interval.end.0), interval.cause)
}

pub(super) const TIMELINE_COLUMNS: &str = "time_ms,queue,used_mb,used_vcores,pending_mb,pending_vcores,\
                                           reserved_mb,reserved_vcores,guaranteed_mb,cluster_mb,cluster_vcores";

/// A queue's path starts with `root`, so no spreadsheet takes it for a formula.
pub(super) type SampleRow<'a> = (Time, &'a str, [Resource; 3], Option<i64>, Resource);

pub(super) fn sample(sample: &QueueSample) -> SampleRow<'_> {
    (sample.at, &sample.queue, [sample.used, sample.pending, sample.reserved], sample.guaranteed_mb, sample.cluster)
}

pub(super) fn read_sample(row: SampleRow<'_>) -> QueueSample {
    let (at, queue, [used, pending, reserved], guaranteed_mb, cluster) = row;
    QueueSample { at, queue: queue.into(), used, pending, reserved, guaranteed_mb, cluster }
}

pub(super) const NODE_COLUMNS: &str = "time_ms,nodes,starting,draining,cluster_mb,cluster_vcores,price";

pub(super) type NodeRow = (Time, [u32; 3], [i64; 2], Option<f64>);

pub(super) fn nodes(&NodeSample { at, nodes, starting, draining, capacity, price }: &NodeSample) -> NodeRow {
    (at, [nodes, starting, draining], [capacity.memory_mb(), capacity.vcores()], price)
}

pub(super) fn read_nodes((at, [nodes, starting, draining], [memory_mb, vcores], price): NodeRow) -> NodeSample {
    NodeSample { at, nodes, starting, draining, capacity: Resource::new(memory_mb, vcores), price }
}
