//! What the readers of Spark and Tez make of one application's logs, and the sums that both need for it.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use yarnsim_dag::counters::EXECUTOR_MILLIS;
use yarnsim_model::{Conf, JobSpec, Millis, Resource};

use super::{Properties, Timestamp};
use crate::recorded_run::RecordedRun;
use crate::workload::hosts::normal_name;

/// A process that seems to have taken longer to launch is taken to have waited for the cluster.
pub(crate) const LONGEST_LAUNCH: Millis = 15_000;

/// Its submission is still in Unix time.
pub(crate) struct LoggedApplication {
    pub spec: JobSpec,
    pub held: Vec<HeldContainers>,
    pub run: RecordedRun,
    /// Its cluster gave a node several containers at one heartbeat.
    pub came_in_bulk: bool,
    /// The ways in which a replay departs from the log, and how often.
    pub remarks: Vec<(&'static str, u64)>,
}

/// Containers that a recorded application held on its cluster.
#[derive(Clone, Debug)]
pub(crate) struct HeldContainers {
    pub during: Range<Timestamp>,
    /// As asked for.
    pub size: Resource,
    pub count: u32,
    pub host: Option<Arc<str>>,
    /// For a master: the size of its application's other containers.
    pub beside: Option<Resource>,
}

impl HeldContainers {
    /// A master, and executors of one size on their hosts.
    pub fn of_log<'a>(
        (during, master): (Range<Timestamp>, Resource),
        size: Resource,
        executors: impl Iterator<Item = (&'a str, Range<Timestamp>)>,
    ) -> Vec<HeldContainers> {
        let master = HeldContainers { during, size: master, count: 1, host: None, beside: Some(size) };
        let executor = |(host, during)| {
            let host = Some(normal_name(host)).filter(|host| !host.is_empty()).map(Arc::from);
            HeldContainers { during, size, count: 1, host, beside: None }
        };
        executors.map(executor).chain([master]).collect()
    }
}

impl LoggedApplication {
    /// Adds what an attempt used that is not replayed to the recorded totals.
    pub fn add_other_attempt(&mut self, other: LoggedApplication) {
        let (Some(totals), Some(other)) = (&mut self.spec.actual, other.spec.actual) else { return };
        let other_ms = other.counters.get(EXECUTOR_MILLIS).unwrap_or(0);
        let counter =
            |(name, value): (_, u64)| (name, value.saturating_add(if name == EXECUTOR_MILLIS { other_ms } else { 0 }));
        totals.counters = totals.counters.iter().map(counter).collect();
        totals.other_masters_ms += other.finish.unwrap_or(0);
        for (total, part) in [
            (&mut totals.output_bytes, other.output_bytes),
            (&mut totals.usage.cpu_ms, other.usage.cpu_ms),
            (&mut totals.usage.used_memory_mb_ms, other.usage.used_memory_mb_ms),
            (&mut totals.usage.disk_read_bytes, other.usage.disk_read_bytes),
            (&mut totals.usage.disk_written_bytes, other.usage.disk_written_bytes),
            (&mut totals.usage.remote_shuffle_bytes, other.usage.remote_shuffle_bytes),
        ] {
            *total = total.saturating_add(part);
        }
    }
}

/// How the log's cluster rounded asks. A client's copy of the sizes of nodes is often just the default.
pub(crate) fn cluster_sizes(properties: &Properties, path: &Path) -> Conf {
    let mut conf = Conf::default();
    for key in ["yarn.scheduler.minimum-allocation-mb", "yarn.scheduler.increment-allocation-mb"] {
        properties.get(key).into_iter().for_each(|value| conf.set(key, value, path.display().to_string()));
    }
    conf
}

pub(crate) fn median(times: impl Iterator<Item = Millis>) -> Option<Millis> {
    let mut times = Vec::from_iter(times);
    let middle = times.len() / 2;
    (!times.is_empty()).then(|| *times.select_nth_unstable(middle).1)
}

/// The most that amounts come to at any one time.
pub(crate) fn peak(amounts: impl Iterator<Item = (Range<Timestamp>, u64)>) -> u64 {
    let changes =
        amounts.flat_map(|(during, amount)| [(during.start, i128::from(amount)), (during.end, -i128::from(amount))]);
    let mut changes = Vec::from_iter(changes);
    changes.sort_unstable();
    let (_, most) = changes.iter().fold((0, 0), |(now, most), (_, change)| (now + change, (now + change).max(most)));
    most.try_into().unwrap_or(u64::MAX)
}

/// The time that at least one of the spans covers.
pub(crate) fn covered(spans: impl Iterator<Item = Range<Timestamp>>) -> Millis {
    let mut spans = Vec::from_iter(spans);
    spans.sort_unstable_by_key(|span| span.start);
    let add = |(total, until): (Millis, Timestamp), span: Range<Timestamp>| {
        (total + span.end.saturating_sub(span.start.max(until)), until.max(span.end))
    };
    spans.into_iter().fold((0, 0), add).0
}
