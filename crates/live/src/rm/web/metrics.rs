//! Metrics for Prometheus.

use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use prometheus_client::encoding::prometheus_text;
use prometheus_client::metrics::counter::{ConstCounter, Counter};
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::{ConstGauge, Gauge};
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::registry::Registry;
use yarnsim_model::Resource;

use super::Rm;
use crate::api::job_report::State as JobState;
use crate::api::node_report::State as NodeState;
use crate::rm::State;
use crate::{api, wire};

/// The upper bounds of the buckets, in seconds.
const ALLOCATE_BUCKETS: [f64; 14] =
    [0.00025, 0.0005, 0.001, 0.002, 0.003, 0.005, 0.0075, 0.01, 0.015, 0.02, 0.05, 0.1, 0.25, 1.0];

type Labelled<M> = Family<Vec<(&'static str, String)>, M>;

/// The metrics that are counted as calls arrive. The others are read from the state at each scrape.
pub struct CallMetrics {
    heartbeats: Counter,
    allocate_seconds: Histogram,
}

impl CallMetrics {
    pub fn new() -> CallMetrics {
        CallMetrics { heartbeats: Counter::default(), allocate_seconds: Histogram::new(ALLOCATE_BUCKETS) }
    }

    pub fn note_heartbeat(&self) {
        self.heartbeats.inc();
    }

    pub fn note_allocate(&self, micros: u32) {
        self.allocate_seconds.observe(f64::from(micros) / 1e6);
    }
}

pub fn render(rm: &Rm) -> impl IntoResponse + use<> {
    let registry = registry(&rm.lock());
    let mut text = String::new();
    prometheus_text::encode(&mut text, &registry).expect("a string takes any write");
    ([(CONTENT_TYPE, prometheus_text::CONTENT_TYPE)], text)
}

/// The encoder adds `_total` to the name of each counter, and a full stop to each help text.
fn registry(state: &State) -> Registry {
    let cluster = state.cluster_report();
    let mut registry = Registry::with_prefix("yarnsim");

    let clock = cluster.clock.unwrap_or_default();
    let seconds = ConstGauge::new(clock.now_ms as f64 / 1000.0);
    registry.register("clock_seconds", "Simulated time since the cluster started", seconds);
    registry.register("clock_speed", "The speed asked for", ConstGauge::new(clock.speed));
    registry.register("clock_actual_speed", "The speed held over the last second", ConstGauge::new(clock.actual_speed));
    let lost = ConstCounter::new(state.pacer.lost().as_secs_f64());
    registry.register("clock_lost_seconds", "Wall time that the clock gave up", lost);

    let nodes = Labelled::<Gauge>::default();
    for it in [NodeState::New, NodeState::Running, NodeState::Lost, NodeState::Decommissioned, NodeState::Shutdown] {
        nodes.get_or_create(&state_label(it.as_str_name())).set(state.nodes_in(it) as i64);
    }
    registry.register("nodes", "Nodes, as the ResourceManager sees them", nodes);
    let bytes = |resource: Resource| resource.memory_mb().saturating_mul(1 << 20);
    let total = wire::resource(cluster.total.as_ref());
    registry.register("memory_bytes", "The memory of the running nodes", ConstGauge::new(bytes(total)));
    registry.register("vcores", "The virtual cores of the running nodes", ConstGauge::new(total.vcores()));
    registry.register("containers", "Containers that take up space on a node", ConstGauge::new(cluster.containers));
    registry.register("queue_memory_bytes", "Memory by leaf queue", by_queue(&cluster.queues, bytes));
    registry.register("queue_vcores", "Virtual cores by leaf queue", by_queue(&cluster.queues, |it| it.vcores()));

    let unfinished = Labelled::<Gauge>::default();
    for it in [JobState::Accepted, JobState::Running] {
        unfinished.get_or_create(&state_label(it.as_str_name())).set(state.jobs.count_in(it) as i64);
    }
    registry.register("jobs", "Jobs that have not ended", unfinished);
    let ended = Labelled::<Counter>::default();
    for it in [JobState::Succeeded, JobState::Failed, JobState::Killed, JobState::Rejected] {
        ended.get_or_create(&state_label(it.as_str_name())).inc_by(state.jobs.count_in(it));
    }
    registry.register("jobs_ended", "Jobs that have ended", ended);

    registry.register("node_heartbeats", "Heartbeats received", state.metrics.heartbeats.clone());
    let allocate_seconds = state.metrics.allocate_seconds.clone();
    registry.register("allocate_seconds", "The wall time of allocate calls, as masters see it", allocate_seconds);
    registry
}

fn state_label(state: &str) -> Vec<(&'static str, String)> {
    vec![("state", state.to_owned())]
}

fn by_queue(queues: &[api::QueueReport], amount: impl Fn(Resource) -> i64) -> Labelled<Gauge> {
    let family = Labelled::<Gauge>::default();
    for queue in queues.iter().filter(|queue| queue.leaf) {
        for (state, part) in
            [("allocated", &queue.allocated), ("pending", &queue.pending), ("reserved", &queue.reserved)]
        {
            let labels = vec![("queue", queue.path.clone()), ("state", state.to_owned())];
            family.get_or_create(&labels).set(amount(wire::resource(part.as_ref())));
        }
    }
    family
}
