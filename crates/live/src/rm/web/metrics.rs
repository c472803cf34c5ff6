//! Metrics in Prometheus's text format.

use std::fmt::Display;

use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;

use super::Rm;
use crate::api::job_report::State as JobState;
use crate::api::node_report::State as NodeState;
use crate::{api, wire};

/// The upper bounds of the buckets, in microseconds.
const BOUNDS: [u32; 14] =
    [250, 500, 1_000, 2_000, 3_000, 5_000, 7_500, 10_000, 15_000, 20_000, 50_000, 100_000, 250_000, 1_000_000];

/// The metrics that are counted as calls arrive. The others are read from the state at each scrape.
pub struct CallMetrics {
    heartbeats: u64,
    allocate: Latencies,
}

impl CallMetrics {
    pub fn new() -> CallMetrics {
        CallMetrics { heartbeats: 0, allocate: Latencies::default() }
    }

    pub fn note_heartbeat(&mut self) {
        self.heartbeats += 1;
    }

    pub fn note_allocate(&mut self, micros: u32) {
        self.allocate.add(micros);
    }
}

/// How long calls took, in wall time.
#[derive(Clone, Default)]
pub struct Latencies {
    /// The last is for those past every bound.
    counts: [u64; BOUNDS.len() + 1],
    total_micros: u64,
}

impl Latencies {
    pub fn add(&mut self, micros: u32) {
        self.counts[BOUNDS.partition_point(|&bound| bound < micros)] += 1;
        self.total_micros += u64::from(micros);
    }
}

#[derive(Default)]
struct Page {
    text: String,
    family: &'static str,
}

impl Page {
    fn family(&mut self, name: &'static str, help: &str) -> &mut Page {
        let kind = match name {
            "allocate_seconds" => "histogram",
            _ if name.ends_with("_total") => "counter",
            _ => "gauge",
        };
        self.text += &format!("# HELP yarnsim_{name} {help}\n# TYPE yarnsim_{name} {kind}\n");
        self.family = name;
        self
    }

    fn sample(&mut self, suffix: &str, labels: &[(&str, &str)], value: impl Display) {
        let escaped = |text: &str| text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n");
        let labels: Vec<String> = labels.iter().map(|(name, text)| format!("{name}=\"{}\"", escaped(text))).collect();
        let labels = if labels.is_empty() { String::new() } else { format!("{{{}}}", labels.join(",")) };
        self.text += &format!("yarnsim_{}{suffix}{labels} {value}\n", self.family);
    }

    fn is(&mut self, value: impl Display) {
        self.sample("", &[], value);
    }

    fn by_queue(&mut self, queues: &[api::QueueReport], amount: impl Fn(yarnsim_model::Resource) -> i64) {
        for queue in queues.iter().filter(|queue| queue.leaf) {
            for (state, part) in
                [("allocated", queue.allocated), ("pending", queue.pending), ("reserved", queue.reserved)]
            {
                self.sample("", &[("queue", &queue.path), ("state", state)], amount(wire::resource(part)));
            }
        }
    }

    fn histogram(&mut self, latencies: &Latencies) {
        let bounds = BOUNDS.iter().map(|&micros| (f64::from(micros) / 1e6).to_string()).chain(["+Inf".to_owned()]);
        let mut so_far = 0;
        for (bound, count) in bounds.zip(latencies.counts) {
            so_far += count;
            self.sample("_bucket", &[("le", &bound)], so_far);
        }
        self.sample("_sum", &[], latencies.total_micros as f64 / 1e6);
        self.sample("_count", &[], so_far);
    }
}

pub fn render(rm: &Rm) -> impl IntoResponse + use<> {
    let state = rm.lock();
    let (cluster, mut page) = (state.cluster_report(), Page::default());
    let (clock, total) = (cluster.clock.unwrap_or_default(), wire::resource(cluster.total));
    page.family("clock_seconds", "Simulated time since the cluster started.").is(clock.now_ms as f64 / 1000.0);
    page.family("clock_speed", "The speed asked for.").is(clock.speed);
    page.family("clock_actual_speed", "The speed held over the last second.").is(clock.actual_speed);
    page.family("clock_lost_seconds_total", "Wall time that the clock gave up.").is(state.pacer.lost().as_secs_f64());

    page.family("nodes", "Nodes, as the ResourceManager sees them.");
    for it in [NodeState::New, NodeState::Running, NodeState::Lost, NodeState::Decommissioned, NodeState::Shutdown] {
        page.sample("", &[("state", it.as_str_name())], state.nodes_in(it));
    }
    page.family("memory_bytes", "The memory of the running nodes.").is(total.memory_mb << 20);
    page.family("vcores", "The virtual cores of the running nodes.").is(total.vcores);
    page.family("containers", "Containers that take up space on a node.").is(cluster.containers);
    page.family("queue_memory_bytes", "Memory by leaf queue.")
        .by_queue(&cluster.queues, |it| it.memory_mb.saturating_mul(1 << 20));
    page.family("queue_vcores", "Virtual cores by leaf queue.").by_queue(&cluster.queues, |it| it.vcores);

    page.family("jobs", "Jobs that have not ended.");
    for it in [JobState::Accepted, JobState::Running] {
        page.sample("", &[("state", it.as_str_name())], state.jobs.count_in(it));
    }
    page.family("jobs_ended_total", "Jobs that have ended.");
    for it in [JobState::Succeeded, JobState::Failed, JobState::Killed, JobState::Rejected] {
        page.sample("", &[("state", it.as_str_name())], state.jobs.count_in(it));
    }
    page.family("node_heartbeats_total", "Heartbeats received.").is(state.metrics.heartbeats);
    page.family("allocate_seconds", "The wall time of allocate calls, as masters see it.")
        .histogram(&state.metrics.allocate);
    ([(CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")], page.text)
}
