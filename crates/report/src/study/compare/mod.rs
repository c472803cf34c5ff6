//! Two runs of one workload, side by side.

mod differences;
mod display;

use std::collections::{BTreeMap, HashMap};

use differences::{Difference, differences};
use serde::Serialize;
use yarnsim_model::{Cause, Millis, Outcome, RefusedAction};

use super::{CompactJob, Run, Scores};
use crate::{Error, Result, RunFolder};

const CHANGED_JOBS_SHOWN: usize = 5;

/// Each pair in it is of run A and then run B.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Comparison {
    runs: [ComparedRun; 2],
    differences: Vec<Difference>,
    /// The jobs that did not succeed in both, which no figure counts. Those whose outcomes differ come first.
    left_out: Vec<UnpairedJob>,
    /// How many jobs each run lost that the other did not. That left more room for the others, so no job counts
    /// as faster in such a run.
    lost: [usize; 2],
    /// How many jobs succeeded in both.
    paired: usize,
    /// `None` if B lost jobs.
    faster_in_b: Option<usize>,
    /// `None` if A lost jobs.
    slower_in_b: Option<usize>,
    overall: [Scores; 2],
    /// By the jobs' queues in A.
    queues: BTreeMap<String, [Scores; 2]>,
    /// The jobs that gained most in B.
    winners: Vec<ChangedJob>,
    losers: Vec<ChangedJob>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
struct ComparedRun {
    run: String,
    scheduler: String,
    nodes: usize,
    jobs: usize,
    succeeded: usize,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    refused_actions: Vec<RefusedAction>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
struct UnpairedJob {
    job_id: String,
    name: String,
    /// `None` in a run that does not have the job.
    state: [Option<Outcome>; 2],
    diagnostics: String,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
struct ChangedJob {
    job_id: String,
    name: String,
    queue: String,
    time_ms: [Millis; 2],
    /// The cause whose time changed most in the same direction.
    cause: Option<Cause>,
}

impl Comparison {
    /// Refuses runs that have no job in common. Given a Hadoop key and its value, `shown` says how much of the value
    /// cannot be a secret.
    pub fn of(folders: [&RunFolder; 2], shown: impl Fn(&str, &str) -> Option<String>) -> Result<Comparison> {
        let runs = [Run::read(folders[0])?, Run::read(folders[1])?];
        let names = folders.map(|folder| folder.path().display().to_string());
        let matches = match_jobs(&runs);
        if !matches.iter().any(|[a, b]| a.is_some() && b.is_some()) {
            let problem = "these runs have no job in common; compare two runs of one workload";
            return Err(Error::input(names.join(" and "), problem));
        }
        let lost = [0, 1].map(|side| matches.iter().filter(|&&jobs| is_lost_only_in(side, jobs)).count());
        let (mut pairs, mut left_out) = (Vec::new(), Vec::new());
        for jobs in matches {
            match jobs {
                [Some(a), Some(b)] if a.figures.succeeded() && b.figures.succeeded() => pairs.push([a, b]),
                _ => left_out.extend(UnpairedJob::of(jobs)),
            }
        }
        left_out.sort_by_key(|job| job.state[0] == job.state[1]);

        // A job that is left out must not lengthen or shorten the time over which the others held memory.
        let available_mb_ms = [0, 1].map(|side| match left_out.is_empty() {
            true => runs[side].available_mb_ms(),
            false => runs[side].available_mb_ms_during(pairs.iter().map(|pair| pair[side])),
        });
        let scores = |pairs: &[[&CompactJob; 2]]| {
            [0, 1].map(|side| Scores::of(pairs.iter().map(|pair| pair[side]), available_mb_ms[side]))
        };
        let mut queues = BTreeMap::<&str, Vec<_>>::new();
        pairs.iter().for_each(|&pair| queues.entry(&pair[0].queue).or_default().push(pair));
        let queues = queues.into_iter().map(|(queue, pairs)| (queue.to_owned(), scores(&pairs))).collect();
        let [a, b] = scores(&pairs);
        let overall = [a.with_bill(&runs[0]), b.with_bill(&runs[1])];
        pairs.sort_by_cached_key(|&pair| added_time(pair));
        let winners = (lost[1] == 0).then(|| &pairs[..pairs.partition_point(|&pair| added_time(pair) < 0)]);
        let losers = (lost[0] == 0).then(|| &pairs[pairs.partition_point(|&pair| added_time(pair) <= 0)..]);
        let changed_job = |&pair| ChangedJob::of(pair);
        Ok(Comparison {
            runs: [0, 1].map(|side| ComparedRun::of(&names[side], &runs[side])),
            differences: differences(folders, shown)?,
            left_out,
            lost,
            paired: pairs.len(),
            faster_in_b: winners.map(<[_]>::len),
            slower_in_b: losers.map(<[_]>::len),
            overall,
            queues,
            winners: winners.unwrap_or_default().iter().take(CHANGED_JOBS_SHOWN).map(changed_job).collect(),
            losers: losers.unwrap_or_default().iter().rev().take(CHANGED_JOBS_SHOWN).map(changed_job).collect(),
        })
    }
}

/// Jobs are the same if their trace id and name are; those with equal ones match in their scenarios' order.
fn match_jobs<'a>([a, b]: &'a [Run; 2]) -> Vec<[Option<&'a CompactJob>; 2]> {
    let identity = |job: &'a CompactJob| (&job.source_id, &job.name);
    let mut unmatched = HashMap::<_, Vec<&CompactJob>>::with_capacity(b.jobs.len());
    b.jobs.iter().rev().for_each(|job| unmatched.entry(identity(job)).or_default().push(job));
    let with_match = |job| [Some(job), unmatched.get_mut(&identity(job)).and_then(Vec::pop)];
    let mut matches: Vec<_> = a.jobs.iter().map(with_match).collect();
    let mut only_in_b: Vec<&CompactJob> = unmatched.into_values().flatten().collect();
    only_in_b.sort_unstable_by_key(|job| job.number);
    matches.extend(only_in_b.into_iter().map(|job| [None, Some(job)]));
    matches
}

/// Whether both runs have the job, and only run `side` lost it.
fn is_lost_only_in(side: usize, jobs: [Option<&CompactJob>; 2]) -> bool {
    jobs[side].is_some_and(CompactJob::is_lost) && jobs[1 - side].is_some_and(|job| !job.is_lost())
}

/// How much longer the job took in B.
fn added_time([a, b]: [&CompactJob; 2]) -> i64 {
    b.figures.time().unwrap_or(0) as i64 - a.figures.time().unwrap_or(0) as i64
}

impl ComparedRun {
    fn of(name: &str, run: &Run) -> ComparedRun {
        ComparedRun {
            run: name.to_owned(),
            scheduler: run.header.scheduler.clone(),
            nodes: run.header.nodes,
            jobs: run.jobs.len(),
            succeeded: run.jobs.iter().filter(|job| job.figures.succeeded()).count(),
            refused_actions: run.header.refused_actions.clone(),
        }
    }
}

impl UnpairedJob {
    fn of(jobs: [Option<&CompactJob>; 2]) -> Option<UnpairedJob> {
        let job = jobs.into_iter().flatten().min_by_key(|job| job.figures.succeeded())?;
        Some(UnpairedJob {
            job_id: job.job_id.to_string(),
            name: job.name.to_string(),
            state: jobs.map(|job| job.map(CompactJob::state)),
            diagnostics: job.diagnostics.to_string(),
        })
    }
}

impl ChangedJob {
    fn of(pair @ [a, b]: [&CompactJob; 2]) -> ChangedJob {
        let time_with = |job: &CompactJob, cause| {
            job.causes.iter().filter(|(listed, _)| *listed == cause).map(|&(_, ms)| ms as i64).sum::<i64>()
        };
        let causes = a.causes.iter().chain(&b.causes).map(|&(cause, _)| cause);
        let weight = |&cause: &Cause| (time_with(b, cause) - time_with(a, cause)) * added_time(pair).signum();
        ChangedJob {
            job_id: a.job_id.to_string(),
            name: a.name.to_string(),
            queue: a.queue.to_string(),
            time_ms: pair.map(|job| job.figures.time().unwrap_or(0)),
            cause: causes.filter(|cause| weight(cause) > 0).max_by_key(|cause| (weight(cause), *cause)),
        }
    }
}
