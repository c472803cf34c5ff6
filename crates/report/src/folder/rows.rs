//! The rows of `jobs.csv`, `waits.csv`, `intervals.csv`, `timeline.csv` and `nodes.csv`.

use serde::{Deserialize, Serialize};
use yarnsim_model::{Interval, Millis, NodeSample, QueueSample, Reason, Resource, ResourceType, Time, Wait, in_utc};

use crate::text::csv_cell;
use crate::{Header, Job};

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

const TIMELINE_COLUMNS: &str = "time_ms,queue,used_mb,used_vcores,pending_mb,pending_vcores,\
                                reserved_mb,reserved_vcores,guaranteed_mb,cluster_mb,cluster_vcores";

pub(super) fn timeline_columns(header: &Header) -> String {
    with_custom_columns(TIMELINE_COLUMNS, ["used", "pending", "reserved", "cluster"], header)
}

/// A queue's path starts with `root`, so no spreadsheet takes it for a formula.
#[derive(Serialize, Deserialize)]
pub(super) struct SampleRow<'a>(Time, &'a str, [[i64; 2]; 3], Option<i64>, [i64; 2], #[serde(default)] Vec<i64>);

pub(super) fn sample<'a>(sample: &'a QueueSample, header: &Header) -> SampleRow<'a> {
    let &QueueSample { at, ref queue, used, pending, reserved, guaranteed_mb, cluster } = sample;
    let custom = custom_cells([used, pending, reserved, cluster], header);
    SampleRow(at, queue, [used, pending, reserved].map(cells), guaranteed_mb, cells(cluster), custom)
}

pub(super) fn read_sample(row: SampleRow<'_>) -> QueueSample {
    let SampleRow(at, queue, [used, pending, reserved], guaranteed_mb, cluster, custom) = row;
    let [used, pending, reserved, cluster] = read_sizes([used, pending, reserved, cluster], &custom);
    QueueSample { at, queue: queue.into(), used, pending, reserved, guaranteed_mb, cluster }
}

pub(super) fn node_columns(header: &Header) -> String {
    with_custom_columns("time_ms,nodes,starting,draining,cluster_mb,cluster_vcores,price", ["cluster"], header)
}

#[derive(Serialize, Deserialize)]
pub(super) struct NodeRow(Time, [u32; 3], [i64; 2], Option<f64>, #[serde(default)] Vec<i64>);

pub(super) fn nodes(sample: &NodeSample, header: &Header) -> NodeRow {
    let &NodeSample { at, nodes, starting, draining, capacity, price } = sample;
    NodeRow(at, [nodes, starting, draining], cells(capacity), price, custom_cells([capacity], header))
}

pub(super) fn read_nodes(NodeRow(at, [nodes, starting, draining], capacity, price, custom): NodeRow) -> NodeSample {
    let [capacity] = read_sizes([capacity], &custom);
    NodeSample { at, nodes, starting, draining, capacity, price }
}

/// Each custom type of resource adds a column for each of a row's sizes, at the end.
fn with_custom_columns<const N: usize>(columns: &str, sizes: [&str; N], header: &Header) -> String {
    let custom = header.custom_types().flat_map(|(_, name)| sizes.map(|size| format!(",{size}_{name}")));
    [columns.to_owned()].into_iter().chain(custom).collect()
}

fn cells(size: Resource) -> [i64; 2] {
    [size.memory_mb(), size.vcores()]
}

fn custom_cells<const N: usize>(sizes: [Resource; N], header: &Header) -> Vec<i64> {
    header.custom_types().flat_map(|(kind, _)| sizes.map(|size| size.get(kind))).collect()
}

fn read_sizes<const N: usize>(cells: [[i64; 2]; N], custom: &[i64]) -> [Resource; N] {
    let mut sizes = cells.map(|[memory_mb, vcores]| Resource::new(memory_mb, vcores));
    for (&kind, amounts) in ResourceType::ALL[2..].iter().zip(custom.chunks(N)) {
        sizes.iter_mut().zip(amounts).for_each(|(size, &amount)| *size = size.with(kind, amount));
    }
    sizes
}
