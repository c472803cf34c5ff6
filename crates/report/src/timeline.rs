//! The cluster over time, and what that adds up to.

use serde::Serialize;
use yarnsim_model::{Millis, NodeSample, QueueSample, Resource, ResourceType};

use crate::{Figures, Header};

const HOUR: f64 = 3_600_000.0;

/// Each list is in order of time.
#[derive(Clone, Debug, Default)]
pub(crate) struct Timeline {
    pub queues: Vec<QueueSample>,
    /// Empty for a folder from before there was a `nodes.csv`.
    pub nodes: Vec<NodeSample>,
}

/// What the machines took, from the start of the run until its last job ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Bill {
    /// A node counts from when it is asked for until it is down. `None` if the run did not record its nodes.
    pub node_hours: Option<f64>,
    /// `None` if no node has a price.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost: Option<f64>,
}

impl Timeline {
    /// When the last job ended or the last queue changed.
    pub fn end(&self, last_finish: Millis) -> Millis {
        self.queues.last().map_or(0, |sample| sample.at.0).max(last_finish)
    }

    /// The cluster's capacity, with the time of each change.
    pub fn capacities(&self) -> impl Iterator<Item = (Millis, Resource)> {
        // A queue's samples miss a change that comes while the queues stand still.
        let of_queues = self.queues.iter().filter(|_| self.nodes.is_empty()).map(|it| (it.at.0, it.cluster));
        self.nodes.iter().map(|it| (it.at.0, it.capacity)).chain(of_queues)
    }

    /// What the cluster had of a resource from `start` to `end`, times milliseconds.
    pub fn available(&self, header: &Header, kind: ResourceType, start: Millis, end: Millis) -> f64 {
        let changes = [(0, header.capacity)].into_iter().chain(self.capacities());
        sum_over_time(changes.map(|(at, capacity)| (at, capacity.get(kind) as f64)), start, end)
    }

    /// For as long as these jobs needed the cluster. One that stalled did until the run was given up.
    pub fn bill(&self, figures: &Figures) -> Bill {
        let end = if figures.stalled > 0 { self.end(figures.makespan_ms) } else { figures.makespan_ms };
        let in_hours = |amount: fn(&NodeSample) -> Option<f64>| {
            let changes = self.nodes.iter().map(|sample| (sample.at.0, amount(sample).unwrap_or(0.0)));
            self.nodes.iter().find_map(amount).map(|_| sum_over_time(changes, 0, end) / HOUR)
        };
        Bill { node_hours: in_hours(|sample| Some(sample.nodes.into())), cost: in_hours(|sample| sample.price) }
    }
}

/// Of an amount that changes at the given times.
fn sum_over_time(changes: impl Iterator<Item = (Millis, f64)>, start: Millis, end: Millis) -> f64 {
    let (mut since, mut amount, mut sum) = (start, 0.0, 0.0);
    for (at, next) in changes.chain([(end, 0.0)]) {
        let at = at.min(end).max(start);
        sum += amount * at.saturating_sub(since) as f64;
        (since, amount) = (at, next);
    }
    sum
}
