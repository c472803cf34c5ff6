//! Queues' use and demand, and the nodes, over time.

use std::collections::HashMap;

use yarnsim_model::{Millis, NodeSample, QueueSample, Resource, ResourceType, Time, in_utc};

use super::chart::Point;
use super::{Axis, Chart, Colour, Markup, Scale, Size, grid};
use crate::Header;
use crate::text::{bytes, decimal, duration};
use crate::timeline::Timeline;

/// The most steps in a curve.
const STEPS: u64 = 400;

/// Use and pending demand with the queues stacked, then each of the busiest queues against its guarantee.
/// `samples` are in order of time, which counts from `start_date` if there is one.
pub fn queue_charts(samples: &[QueueSample], start_date: Option<Time>) -> Markup {
    memory_charts(samples, samples.iter().map(|sample| (sample.at.0, sample.cluster)), start_date)
}

/// The same, with the cluster's capacity given apart.
pub(super) fn memory_charts(
    samples: &[QueueSample],
    capacities: impl Iterator<Item = (Millis, Resource)>,
    start_date: Option<Time>,
) -> Markup {
    let Some(steps) = Steps::over(samples, start_date) else { return Markup::default() };
    let queues = QueueSeries::of(samples, ResourceType::Memory, steps);
    let against_guarantee = |(index, queue): (usize, &QueueSeries)| {
        let guaranteed = queue.guaranteed.as_ref().filter(|_| queues.len() > 1)?;
        let mut chart = steps.chart(queue.name, Size::Half(150), Scale::Megabytes);
        let colour = Colour::of_series(index);
        chart.area(steps.band(&vec![0.0; queue.used.len()], &queue.used), colour).key("in use", colour);
        Some(chart.dashes(steps.curve(guaranteed), Colour::INK).key("guaranteed", Colour::INK).markup())
    };
    steps.use_and_demand(("Memory", ResourceType::Memory), &queues, capacities)
        + grid(queues.iter().enumerate().take(12).filter_map(against_guarantee))
}

/// Use and pending demand for each custom type of resource.
pub(super) fn custom_charts(timeline: &Timeline, header: &Header) -> Markup {
    let Some(steps) = Steps::over(&timeline.queues, header.start_date_ms) else { return Markup::default() };
    header.custom_types().fold(Markup::default(), |before, (kind, name)| {
        let queues = QueueSeries::of(&timeline.queues, kind, steps);
        before + steps.use_and_demand((name, kind), &queues, timeline.capacities())
    })
}

/// The nodes that run, drain and start, stacked. Nothing if their number never changes.
pub(super) fn node_chart(Timeline { queues, nodes }: &Timeline, start_date: Option<Time>) -> Markup {
    let changes = nodes.iter().any(|sample| sample.nodes != nodes[0].nodes);
    let Some(steps) = Steps::over(queues, start_date).filter(|_| changes) else { return Markup::default() };
    let mut chart = steps.chart("Nodes that are paid for", Size::Full(170), Scale::Number);
    let tops = |it: &NodeSample| {
        [it.nodes.saturating_sub(it.starting + it.draining), it.nodes.saturating_sub(it.starting), it.nodes]
    };
    let mut floor = vec![0.0; steps.count as usize];
    for (layer, name) in ["running", "draining", "starting"].into_iter().enumerate() {
        let ceiling = steps.means(nodes.iter().map(|sample| (sample.at.0, tops(sample)[layer].into())));
        chart.area(steps.band(&floor, &ceiling), Colour::of_series(layer)).key(name, Colour::of_series(layer));
        floor = ceiling;
    }
    chart.markup()
}

/// A queue's amounts of one resource, from `at` until its next sample.
struct Level {
    at: Millis,
    used: i64,
    pending: i64,
    guaranteed: Option<i64>,
}

/// The amounts in each step.
struct QueueSeries<'a> {
    name: &'a str,
    used: Vec<f64>,
    pending: Vec<f64>,
    guaranteed: Option<Vec<f64>>,
}

impl<'a> QueueSeries<'a> {
    /// The busiest queue first.
    fn of(samples: &'a [QueueSample], kind: ResourceType, steps: Steps) -> Vec<QueueSeries<'a>> {
        let mut by_queue = HashMap::<&str, Vec<Level>>::new();
        for QueueSample { at, queue, used, pending, guaranteed_mb, .. } in samples {
            let guaranteed = guaranteed_mb.filter(|_| kind == ResourceType::Memory);
            let level = Level { at: at.0, used: used.get(kind), pending: pending.get(kind), guaranteed };
            by_queue.entry(queue).or_default().push(level);
        }
        let mut queues = Vec::from_iter(by_queue.iter().map(|(name, levels)| QueueSeries::new(name, levels, steps)));
        let total = |queue: &QueueSeries| queue.used.iter().sum::<f64>();
        queues.sort_by(|left, right| total(right).total_cmp(&total(left)).then(left.name.cmp(right.name)));
        queues
    }

    fn new(name: &'a str, levels: &[Level], steps: Steps) -> QueueSeries<'a> {
        let changes = |part: fn(&Level) -> i64| levels.iter().map(move |level| (level.at, part(level)));
        // The guarantee stood before the queue was first used.
        let from_the_start = |first| [(steps.start, first)].into_iter().chain(changes(|it| it.guaranteed.unwrap_or(0)));
        QueueSeries {
            name,
            used: steps.means(changes(|level| level.used)),
            pending: steps.means(changes(|level| level.pending)),
            guaranteed: levels[0].guaranteed.map(|first| steps.means(from_the_start(first))),
        }
    }
}

/// The chart's time, cut into equal intervals.
#[derive(Clone, Copy)]
struct Steps {
    start: Millis,
    length: Millis,
    count: u64,
    start_date: Option<Time>,
}

impl Steps {
    fn over(samples: &[QueueSample], start_date: Option<Time>) -> Option<Steps> {
        let (start, span) = (samples.first()?.at.0, samples.last()?.at - samples.first()?.at);
        let length = span.div_ceil(STEPS).max(1).next_multiple_of(1000);
        Some(Steps { start, length, count: span.div_ceil(length).max(1), start_date })
    }

    fn edge(self, step: usize) -> f64 {
        (self.start + step as u64 * self.length) as f64
    }

    /// The mean over each step of an amount that starts at zero and changes at the given times.
    fn means(self, changes: impl Iterator<Item = (Millis, i64)>) -> Vec<f64> {
        let mut means = vec![0.0; self.count as usize];
        let (mut now, mut amount, end) = (0, 0, self.count * self.length);
        for (at, next) in changes.map(|(at, next)| (at.saturating_sub(self.start).min(end), next)).chain([(end, 0)]) {
            while now < at {
                let until = at.min((now / self.length + 1) * self.length);
                means[(now / self.length) as usize] += amount as f64 * (until - now) as f64 / self.length as f64;
                now = until;
            }
            amount = next;
        }
        means
    }

    fn curve(self, amounts: &[f64]) -> Vec<Point> {
        let mut points = Vec::new();
        let mut step = 0;
        for level in amounts.chunk_by(|left, right| (left - right).abs() < 1e-3) {
            points.extend([(self.edge(step), level[0]), (self.edge(step + level.len()), level[0])]);
            step += level.len();
        }
        points
    }

    fn band(self, floor: &[f64], ceiling: &[f64]) -> Vec<Point> {
        self.curve(ceiling).into_iter().chain(self.curve(floor).into_iter().rev()).collect()
    }

    fn chart(self, title: &str, size: Size, scale: Scale) -> Chart {
        let time = Axis::new(self.start_date.map_or(Scale::Millis, Scale::Dates), "");
        Chart::new(title, size, time, Axis::new(scale, "").including(0.0))
    }

    fn use_and_demand(
        self,
        (name, kind): (&str, ResourceType),
        queues: &[QueueSeries],
        capacities: impl Iterator<Item = (Millis, Resource)>,
    ) -> Markup {
        let mut used = self.stacked(&format!("{name} in use"), kind, 230, queues, |queue| &queue.used);
        let capacity = self.means(capacities.map(|(at, capacity)| (at, capacity.get(kind))));
        used.dashes(self.curve(&capacity), Colour::INK).key("the cluster", Colour::INK);
        let title = format!("{name} asked for and not yet granted");
        used.markup() + self.stacked(&title, kind, 170, queues, |queue| &queue.pending).markup()
    }

    fn stacked(
        self,
        title: &str,
        kind: ResourceType,
        height: u32,
        queues: &[QueueSeries],
        part: impl for<'q> Fn(&'q QueueSeries) -> &'q [f64],
    ) -> Chart {
        let (scale, show): (_, fn(f64) -> String) = match kind {
            ResourceType::Memory => (Scale::Megabytes, |megabytes| bytes((megabytes as u64) << 20)),
            _ => (Scale::Number, decimal),
        };
        let mut chart = self.chart(title, Size::Full(height), scale);
        let (named, others) = queues.split_at(queues.len().min(Colour::SERIES.len()));
        let mut floor = vec![0.0; self.count as usize];
        let moment = |ms: Millis| self.start_date.map_or_else(|| duration(ms), |start| in_utc(start + ms) + " UTC");
        let mut tips = Vec::from_iter((0..floor.len()).map(|step| format!("at {}", moment(self.edge(step) as u64))));
        for (index, layer) in named.chunks(1).chain([others]).filter(|layer| !layer.is_empty()).enumerate() {
            let name = if index < named.len() { layer[0].name } else { "other queues" };
            let mut ceiling = floor.clone();
            for (step, top) in ceiling.iter_mut().enumerate() {
                let amount: f64 = layer.iter().map(|queue| part(queue)[step]).sum();
                *top += amount;
                tips[step] += &format!("\n{name}: {}", show(amount));
            }
            chart.area(self.band(&floor, &ceiling), Colour::of_series(index)).key(name, Colour::of_series(index));
            floor = ceiling;
        }
        let peak = floor.iter().copied().fold(0.0, f64::max);
        for (step, tip) in tips.into_iter().enumerate() {
            chart.tip([(self.edge(step), 0.0), (self.edge(step + 1), peak)], tip);
        }
        if self.length > 1000 {
            chart.remark(format!("Means over {}", duration(self.length)));
        }
        chart
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_step_holds_the_mean_over_its_time() {
        let steps = Steps { start: 1000, length: 2000, count: 3, start_date: None };
        assert_eq!(steps.means([(2000, 100), (4000, 300), (9000, 7)].into_iter()), [50.0, 200.0, 300.0]);
    }
}
