//! The fewest nodes that meet some targets, and the sizes that were tried.

mod target;

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt::{self, Display, Formatter};
use std::ops::RangeInclusive;

use serde::Serialize;
pub use target::Target;
use yarnsim_model::{Cause, Millis, Outcome};

use super::{CompactJob, Run, Scores};
use crate::html::{self, Axis, Chart, Colour, Scale, Size};
use crate::mapreduce::REDUCERS_IDLING;
use crate::text::{self, Table, count, counted, duration, or_dash, percent};
use crate::{Error, Result};

/// How a cluster of one size did.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct SizeResult {
    pub nodes: u32,
    pub met: bool,
    /// One for each target. It is `None` if it depends on a job that did not finish.
    pub values_ms: Vec<Option<Millis>>,
    /// This and the next three count the jobs, in any queue, that the configuration lost. Any such job means that
    /// the targets are not met.
    pub rejected: usize,
    pub stalled: usize,
    pub failed: usize,
    pub killed: usize,
    pub memory_utilisation: Option<f64>,
    /// Where most of the covered jobs' time went, or why the first job that did not finish did not.
    pub remark: String,
    /// Whether a job stalled, or most of the time went to a wait that more nodes shorten, if only in steps.
    #[serde(skip)]
    lacks_room: bool,
}

impl SizeResult {
    /// Refuses a target that covers none of the run's jobs.
    pub fn of(nodes: u32, run: &Run, targets: &[Target]) -> Result<SizeResult> {
        if let Some(target) = targets.iter().find(|target| !run.jobs.iter().any(|job| target.covers(job))) {
            let queues = Vec::from_iter(run.jobs_by_queue().into_keys().take(20)).join(", ");
            return Err(Error::input(
                "--target",
                format!("no job counts for {target}; the jobs' queues are [{queues}]"),
            ));
        }
        if let Some((target, what)) = targets.iter().find_map(|target| Some((target, target.lacks(run)?))) {
            return Err(Error::input("--target", format!("no job counts for {target}, as none has {what}")));
        }
        let covered = || run.jobs.iter().filter(|job| targets.iter().any(|target| target.covers(job)));
        let lost: Vec<&CompactJob> = run.jobs.iter().filter(|job| job.is_lost()).collect();
        let [rejected, stalled, failed, killed] =
            [Outcome::Rejected, Outcome::Stalled, Outcome::Failed, Outcome::Killed]
                .map(|state| lost.iter().filter(|job| job.state() == state).count());
        let values_ms: Vec<_> = targets.iter().map(|target| target.measure(run)).collect();
        let in_time = targets.iter().zip(&values_ms).all(|(target, value)| value.is_some_and(|it| it < target.limit));
        let mut causes = BTreeMap::<Cause, Millis>::new();
        covered().flat_map(|job| &job.causes).for_each(|&(cause, ms)| *causes.entry(cause).or_default() += ms);
        let leading = causes.into_iter().min_by_key(|&(_, ms)| Reverse(ms)).map(|(cause, _)| cause);
        let unmeasured = covered().filter(|job| !job.is_complete() && values_ms.contains(&None));
        let unfinished = lost.iter().copied().chain(unmeasured).find(|job| job.state() != Outcome::Stalled);
        let reason = unfinished.map(|job| format!("{}: {}", text::shortened(&job.name, 30), job.diagnostics));
        Ok(SizeResult {
            nodes,
            met: in_time && lost.is_empty(),
            values_ms,
            rejected,
            stalled,
            failed,
            killed,
            memory_utilisation: Scores::of(&run.jobs, run.available_mb_ms()).memory_utilisation,
            remark: reason
                .or(run.header.stall.clone())
                .or(leading.map(|cause| cause.name().into()))
                .unwrap_or_default(),
            lacks_room: stalled > 0 || leading.is_some_and(is_wait_for_room),
        })
    }

    /// Of two seeds, the one that is further from meeting the targets.
    #[must_use]
    pub fn worse(self, other: SizeResult) -> SizeResult {
        std::cmp::max_by_key(self, other, |it| {
            let values: Vec<Millis> = it.values_ms.iter().map(|value| value.unwrap_or(Millis::MAX)).collect();
            (!it.met, it.aborted() + it.stalled, values)
        })
    }

    /// The lost jobs that did not stall.
    fn aborted(&self) -> usize {
        self.rejected + self.failed + self.killed
    }

    /// As in `3 rejected, 1 killed`. Empty if no job was lost.
    fn losses(&self) -> String {
        let counts =
            [(self.rejected, "rejected"), (self.failed, "failed"), (self.killed, "killed"), (self.stalled, "stalled")];
        let losses =
            counts.iter().filter(|(jobs, _)| *jobs > 0).map(|(jobs, state)| format!("{} {state}", count(jobs)));
        losses.collect::<Vec<_>>().join(", ")
    }
}

fn is_wait_for_room(cause: Cause) -> bool {
    use Cause::*;
    matches!(
        cause,
        AmLimit
            | UserLimit
            | QueueMaximum
            | ClusterFull
            | AmsHoldCluster
            | BehindOtherJobs
            | NoNodeFits
            | REDUCERS_IDLING
    )
}

/// The answer of a search, and the sizes that it tried.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Sizing {
    /// `None` if even the largest allowed cluster misses a target.
    pub nodes: Option<u32>,
    #[serde(serialize_with = "in_words")]
    pub targets: Vec<Target>,
    /// By size.
    pub trials: Vec<SizeResult>,
}

fn in_words<S: serde::Serializer>(targets: &[Target], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(targets.iter().map(Target::to_string))
}

impl Sizing {
    /// Doubles from `first` until the targets are met, and then bisects. So the answer meets them and one node
    /// fewer does not, even where more nodes are not always better.
    pub fn search<E>(
        targets: &[Target],
        allowed: RangeInclusive<u32>,
        first: u32,
        mut try_size: impl FnMut(u32) -> Result<SizeResult, E>,
    ) -> Result<Sizing, E> {
        let (least, most) = allowed.into_inner();
        let (mut too_few, mut enough, mut trials) = (least - 1, None, Vec::new());
        let mut nodes = first.clamp(least, most);
        while nodes > too_few {
            let trial = try_size(nodes)?;
            if trial.met {
                enough = Some(nodes);
            } else {
                too_few = nodes;
            }
            trials.push(trial);
            nodes = enough.map_or((2 * nodes).min(most), |enough| enough.midpoint(too_few));
        }
        trials.sort_by_key(|trial| trial.nodes);
        Ok(Sizing { nodes: enough, targets: targets.to_vec(), trials })
    }

    /// Whether the last doubling of the nodes came no nearer to a target that is missed, and not for lack of room.
    pub fn is_flat(&self) -> bool {
        const LEAST_GAIN: f64 = 0.02;
        let Some(last) = self.trials.last().filter(|last| !last.lacks_room) else { return false };
        let Some(half) = self.trials.iter().rfind(|trial| trial.nodes <= last.nodes / 2) else { return false };
        let is_stuck = |(index, target): (usize, &Target)| {
            let values = half.values_ms[index].zip(last.values_ms[index]);
            values.is_some_and(|(before, now)| now >= target.limit && now as f64 >= before as f64 * (1.0 - LEAST_GAIN))
        };
        last.aborted() >= half.aborted().max(1) || self.targets.iter().enumerate().any(is_stuck)
    }

    fn verdict(&self) -> String {
        let targets = self.targets.iter().map(Target::to_string).collect::<Vec<_>>().join(" and ");
        let tried = |trial: Option<&SizeResult>| trial.map_or(0, |trial| trial.nodes);
        match self.nodes {
            Some(nodes) if nodes > 1 && nodes == tried(self.trials.first()) => {
                format!("{}, the fewest that were allowed, give {targets}.", counted(nodes, "node"))
            }
            Some(nodes) => format!("It takes {} for {targets}.", counted(nodes, "node")),
            None => {
                let losses = self.trials.last().map(SizeResult::losses).filter(|losses| !losses.is_empty());
                let losses = losses.map(|losses| format!(" Jobs were lost: {losses}.")).unwrap_or_default();
                format!("Even with {} there is no {targets}.{losses}", counted(tried(self.trials.last()), "node"))
            }
        }
    }

    /// The curves, as HTML.
    pub fn page(&self) -> String {
        let plot = |(index, target): (usize, &Target)| {
            let (x, y) = (Axis::new(Scale::Number, "nodes").including(0.0), Axis::new(Scale::LogMillis, ""));
            let mut chart = Chart::new(target.subject(), Size::Full(360), x, y);
            let point = |trial: &SizeResult| Some((f64::from(trial.nodes), trial.values_ms[index]? as f64));
            let widest = self.trials.last().map_or(0.0, |trial| trial.nodes.into());
            chart.dashes(vec![(0.0, target.limit as f64), (widest, target.limit as f64)], Colour::INK);
            chart.key("the target", Colour::INK).line(self.trials.iter().filter_map(point).collect(), Colour::GREY);
            for (trial, point) in self.trials.iter().filter_map(|trial| Some((trial, point(trial)?))) {
                let (label, colour) = if trial.met { ("met", Colour::SERIES[0]) } else { ("missed", Colour::RED) };
                let tip = format!("{}: {}", counted(trial.nodes, "node"), duration(point.1 as u64));
                chart.dot(point, colour).key(label, colour).tip([point; 2], tip);
            }
            chart.markup()
        };
        let plots = self.targets.iter().enumerate().map(plot).collect();
        html::page("yarnsim size", html::section(&self.verdict(), plots))
    }
}

impl Display for Sizing {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let values = self.targets.iter().flat_map(|target| [format!(">{}", target.subject()), String::new()]);
        let last = [">Memory held", "Target", "Most time, or the reason"].map(str::to_owned);
        let mut table = Table::new([">Nodes".to_owned()].into_iter().chain(values).chain(last));
        for trial in &self.trials {
            let values = self.targets.iter().zip(&trial.values_ms);
            let values = values.flat_map(|(target, &value)| [or_dash(value, duration), gauge(value, target.limit)]);
            let outcome = match trial.losses().as_str() {
                _ if trial.met => "met".to_owned(),
                "" => "missed".to_owned(),
                losses => format!("missed: {losses}"),
            };
            let last = [or_dash(trial.memory_utilisation, percent), outcome, text::shortened(&trial.remark, 160)];
            table.row([count(trial.nodes)].into_iter().chain(values).chain(last));
        }
        write!(f, "{}\n\n{table}", self.verdict())
    }
}

/// A bar with the limit marked a third of the way along, as in `########|###`.
fn gauge(value: Option<Millis>, limit: Millis) -> String {
    const AT_LIMIT: usize = 8;
    let length = (value.unwrap_or(0) as f64 * AT_LIMIT as f64 / limit.max(1) as f64).ceil() as usize;
    let (within, beyond) = ("#".repeat(length.min(AT_LIMIT)), length.saturating_sub(AT_LIMIT));
    let overflow = if beyond > 2 * AT_LIMIT { ">" } else { "" };
    format!("{within:AT_LIMIT$}|{}{overflow}", "#".repeat(beyond.min(2 * AT_LIMIT)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_search_finds_every_threshold_in_few_trials_from_any_start() {
        for (needed, first) in (1..=70).flat_map(|needed| [1, 20, 64, 500].map(|first| (needed, first))) {
            let trial = |nodes| Ok::<_, ()>(SizeResult { nodes, met: nodes >= needed, ..SizeResult::default() });
            let sizing = Sizing::search(&[], 3..=64, first, trial).unwrap();
            assert_eq!(sizing.nodes, (needed <= 64).then_some(needed.max(3)));
            assert!(sizing.trials.len() <= 12 && sizing.trials.is_sorted_by(|a, b| a.nodes < b.nodes), "{sizing:?}");
        }
    }
}
