//! Two runs of one workload, side by side.

use std::cmp::Reverse;
use std::collections::{BTreeMap, VecDeque};
use std::fmt::{self, Display, Formatter};

use serde::Serialize;
use yarnsim_model::{Cause, Millis, Outcome};

use super::scores::Unit;
use super::{MEASURES, Measure, Scores};
use crate::figures::ratio;
use crate::text::{self, Table, count, counted, duration, or_dash};
use crate::{Error, Job, Result, Run};

/// How many jobs or queues a table lists.
const LISTED: usize = 10;
const MOVERS: usize = 5;

/// Each pair in it is of run A and then run B.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Comparison {
    pub runs: [Contender; 2],
    /// The jobs that did not succeed in both, which no figure counts. Those whose fates differ come first.
    pub left_out: Vec<LeftOut>,
    /// How many jobs succeeded in both.
    pub paired: usize,
    pub faster_in_b: usize,
    pub slower_in_b: usize,
    pub overall: [Scores; 2],
    /// By the jobs' queues in A.
    pub queues: BTreeMap<String, [Scores; 2]>,
    /// The jobs that gained most in B.
    pub winners: Vec<Mover>,
    pub losers: Vec<Mover>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Contender {
    pub run: String,
    pub scheduler: String,
    pub nodes: usize,
    pub jobs: usize,
    pub succeeded: usize,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct LeftOut {
    pub job_id: String,
    pub name: String,
    /// Unknown in a run that does not have the job.
    pub state: [Option<Outcome>; 2],
    pub diagnostics: String,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Mover {
    pub job_id: String,
    pub name: String,
    pub queue: String,
    pub time_ms: [Millis; 2],
    /// The cause whose time changed most in the same direction.
    pub cause: Option<Cause>,
}

impl Comparison {
    /// Each run comes with the name that the reader knows it by.
    pub fn of(runs: [(&str, &Run); 2]) -> Result<Comparison> {
        let matches = match_jobs(runs[0].1, runs[1].1);
        if !matches.iter().any(|[a, b]| a.is_some() && b.is_some()) {
            let problem = "these runs have no job in common; compare two runs of one workload";
            return Err(Error::input(format_args!("{} and {}", runs[0].0, runs[1].0), problem));
        }
        let both_succeeded =
            |[a, b]: [Option<_>; 2]| Some([a?, b?]).filter(|pair| pair.iter().copied().all(Job::succeeded));
        let mut pairs: Vec<[&Job; 2]> = matches.iter().copied().filter_map(both_succeeded).collect();
        let others = matches.iter().copied().filter(|&jobs| both_succeeded(jobs).is_none());
        let mut left_out: Vec<LeftOut> = others.filter_map(LeftOut::of).collect();
        left_out.sort_by_key(|job| job.state[0] == job.state[1]);

        let offered = runs.map(|(_, run)| run.capacity_time().0);
        let scores = |pairs: &[[&Job; 2]]| {
            [0, 1].map(|side| Scores::of(&pairs.iter().map(|pair| pair[side]).collect::<Vec<_>>(), offered[side]))
        };
        pairs.sort_by_key(|[a, _]| &a.queue);
        let queues = pairs.chunk_by(|left, right| left[0].queue == right[0].queue);
        let queues = queues.map(|pairs| (pairs[0][0].queue.clone(), scores(pairs))).collect();
        pairs.sort_by_key(|&pair| (loss(pair), pair[0].number));
        let winners = &pairs[..pairs.partition_point(|&pair| loss(pair) < 0)];
        let losers = &pairs[pairs.partition_point(|&pair| loss(pair) <= 0)..];
        Ok(Comparison {
            runs: runs.map(|(name, run)| Contender::of(name, run)),
            left_out,
            paired: pairs.len(),
            faster_in_b: winners.len(),
            slower_in_b: losers.len(),
            overall: scores(&pairs),
            queues,
            winners: winners.iter().copied().take(MOVERS).map(Mover::of).collect(),
            losers: losers.iter().copied().rev().take(MOVERS).map(Mover::of).collect(),
        })
    }
}

/// Jobs are the same if their trace id and name are; namesakes match in order of submission.
fn match_jobs<'a>(a: &'a Run, b: &'a Run) -> Vec<[Option<&'a Job>; 2]> {
    let identity = |job: &'a Job| (&job.source_id, &job.name);
    let mut unmatched = BTreeMap::<_, VecDeque<&Job>>::new();
    b.jobs.iter().for_each(|job| unmatched.entry(identity(job)).or_default().push_back(job));
    let with_twin = |job| [Some(job), unmatched.get_mut(&identity(job)).and_then(VecDeque::pop_front)];
    let mut matches: Vec<_> = a.jobs.iter().map(with_twin).collect();
    matches.extend(unmatched.into_values().flatten().map(|job| [None, Some(job)]));
    matches
}

/// How much longer the job took in B.
fn loss([a, b]: [&Job; 2]) -> i64 {
    b.time().unwrap_or(0) as i64 - a.time().unwrap_or(0) as i64
}

impl Contender {
    fn of(name: &str, run: &Run) -> Contender {
        Contender {
            run: name.to_owned(),
            scheduler: run.header.scheduler.clone(),
            nodes: run.header.nodes,
            jobs: run.jobs.len(),
            succeeded: run.jobs.iter().filter(|job| job.succeeded()).count(),
        }
    }
}

impl LeftOut {
    fn of(jobs: [Option<&Job>; 2]) -> Option<LeftOut> {
        let job = jobs.into_iter().flatten().min_by_key(|job| job.succeeded())?;
        let state = jobs.map(|job| job.map(|job| job.state));
        Some(LeftOut {
            job_id: job.job_id.clone(),
            name: job.name.clone(),
            state,
            diagnostics: job.diagnostics.clone(),
        })
    }
}

impl Mover {
    fn of(pair @ [a, b]: [&Job; 2]) -> Mover {
        let change = |cause| b.time_with(|its| its == cause) as i64 - a.time_with(|its| its == cause) as i64;
        let weight = |&cause: &Cause| change(cause) * loss(pair).signum();
        Mover {
            job_id: a.job_id.clone(),
            name: a.name.clone(),
            queue: a.queue.clone(),
            time_ms: pair.map(|job| job.time().unwrap_or(0)),
            cause: Cause::ALL.iter().copied().filter(|cause| weight(cause) > 0).max_by_key(weight),
        }
    }
}

impl Comparison {
    fn write_left_out(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if self.left_out.is_empty() {
            return Ok(());
        }
        writeln!(
            f,
            "\n{} did not succeed in both runs, and no figure below counts them.",
            counted(self.left_out.len(), "job")
        )?;
        let mut table = Table::new(["Job", "Name", "A", "B", "Why"]);
        for job in self.left_out.iter().take(LISTED) {
            let [a, b] = job.state.map(|state| state.map_or("absent", Outcome::name));
            table.row([&job.job_id, &text::shortened(&job.name, 40), a, b, &job.diagnostics]);
        }
        write!(f, "{table}{}", text::rest(self.left_out.len(), LISTED, "with --json"))
    }

    fn write_overall(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let [faster, slower] = [self.faster_in_b, self.slower_in_b].map(count);
        writeln!(f, "\n{} succeeded in both: {faster} faster in B, {slower} slower.", counted(self.paired, "job"))?;
        let mut table = Table::new(["", ">A", ">B", ">Change", ">"]);
        for measure in &MEASURES[1..] {
            let [a, b] = self.overall.each_ref().map(measure.read);
            let change = a.zip(b).map(|(a, b)| b - a);
            let relative =
                change.zip(a).and_then(|(change, a)| ratio(change, a)).filter(|_| measure.unit != Unit::Share);
            let [a, b] = [a, b].map(|amount| or_dash(amount, |amount| measure.unit.show(amount)));
            let change = or_dash(change, |change| measure.unit.show_change(change));
            let relative = relative.map(|relative| Unit::Share.show_change(relative)).unwrap_or_default();
            table.row([measure.label, &a, &b, &change, &relative]);
        }
        write!(f, "{table}")
    }

    fn write_queues(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let mut queues: Vec<_> = self.queues.iter().collect();
        queues.sort_by_key(|(_, [a, _])| Reverse(a.figures.memory_mb_ms));
        let tables = [
            ["job_time_p50_ms", "job_time_p95_ms", "wait_p95_ms", "slowdown_p95"],
            ["memory_utilisation", "fairness", "data_local", "wasted_ms"],
        ];
        for names in tables {
            let measures = || names.iter().filter_map(|name| Measure::named(name));
            let headings = measures().flat_map(|measure| [format!(">{}\nA", measure.label), ">\nB".to_owned()]);
            let mut table = Table::new(["\nQueue in A", ">\nJobs"].map(str::to_owned).into_iter().chain(headings));
            for (queue, sides) in queues.iter().take(LISTED) {
                let show = |measure: &Measure, side| or_dash((measure.read)(side), |amount| measure.unit.show(amount));
                let amounts = measures().flat_map(|measure| sides.each_ref().map(|side| show(measure, side)));
                table.row([queue.to_string(), count(sides[0].figures.jobs)].into_iter().chain(amounts));
            }
            write!(f, "\n{table}")?;
        }
        f.write_str(&text::rest(queues.len(), LISTED, "with --json"))
    }
}

fn write_movers(f: &mut Formatter<'_>, heading: &str, movers: &[Mover]) -> fmt::Result {
    let mut table = Table::new([heading, "Name", "Queue", ">A", ">B", "Mostly in"]);
    for job in movers {
        let ([a, b], cause) = (job.time_ms.map(duration), job.cause.map_or("", Cause::name));
        table.row([&job.job_id, &text::shortened(&job.name, 40), &job.queue, &a, &b, cause]);
    }
    if movers.is_empty() { Ok(()) } else { write!(f, "\n{table}") }
}

impl Display for Comparison {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for (letter, Contender { run, scheduler, nodes, jobs, succeeded }) in ["A", "B"].iter().zip(&self.runs) {
            let (succeeded, jobs, nodes) = (count(succeeded), counted(jobs, "job"), counted(nodes, "node"));
            writeln!(f, "{letter}  {run}: {succeeded} of {jobs} succeeded under {scheduler} on {nodes}")?;
        }
        self.write_left_out(f)?;
        if self.paired > 0 {
            self.write_overall(f)?;
        }
        if self.queues.len() > 1 {
            self.write_queues(f)?;
        }
        write_movers(f, "Won most in B", &self.winners)?;
        write_movers(f, "Lost most in B", &self.losers)
    }
}
