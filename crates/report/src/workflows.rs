//! How long workflows took, and which of their jobs decided that. See `docs/workflows.md`.

use std::collections::{BTreeMap, HashMap};
use std::fmt::{self, Display};

use serde::Serialize;
use yarnsim_model::{Cause, Millis, Outcome};

use crate::causes::{CauseTotal, Causes};
use crate::figures::JobFigures;
use crate::text::{self, Table, counted, duration, or_dash};
use crate::{Job, Result, RunFolder};

const STEPS_SHOWN: usize = 30;

/// Adds jobs up, in any order.
#[derive(Default)]
pub(crate) struct WorkflowTimes(BTreeMap<Box<str>, Span>);

/// From the start of the run. There is no end if a job is not complete.
struct Span {
    first_submit: i64,
    last_end: Option<Millis>,
}

impl WorkflowTimes {
    pub fn add(&mut self, job: &JobFigures) {
        let Some(name) = &job.workflow else { return };
        let (submit, end) = (job.submit_ms as i64 - job.earlier_ms as i64, job.end().filter(|_| job.is_complete()));
        let span = self.0.entry(name.clone()).or_insert(Span { first_submit: submit, last_end: end });
        span.first_submit = span.first_submit.min(submit);
        span.last_end = span.last_end.zip(end).map(|(last, end)| last.max(end));
    }

    /// Each workflow's name, and its time if all its jobs are complete.
    pub fn times(&self) -> impl Iterator<Item = (&str, Option<Millis>)> {
        let time = |span: &Span| span.last_end.map(|end| (end as i64).abs_diff(span.first_submit));
        self.0.iter().map(move |(name, span)| (&**name, time(span)))
    }
}

/// The jobs of a workflow that each had to wait for the one before, up to the one that ended last.
#[derive(Debug, Serialize)]
pub struct CriticalPath {
    workflow: String,
    /// Those on the path and all others.
    jobs: usize,
    /// From the workflow's first submission to its last end.
    elapsed_ms: Millis,
    /// The part of that in which no job of the path had been submitted: a client's own time, or a later `submit`.
    between_jobs_ms: Millis,
    steps: Vec<Step>,
    /// Of the jobs on the path.
    causes: Vec<CauseTotal>,
}

#[derive(Debug, Serialize)]
struct Step {
    job_id: String,
    name: String,
    state: Outcome,
    /// From the workflow's first submission.
    submit_ms: Millis,
    /// Without a launcher's wait for its jobs, which are steps of their own.
    time_ms: Millis,
    waited_ms: Millis,
    leading_cause: Option<Cause>,
}

impl CriticalPath {
    /// Reads all of the run's jobs.
    pub(crate) fn of(run: &RunFolder, workflow: &str) -> Result<CriticalPath> {
        let mut jobs = Vec::new();
        run.for_each_job(|job| jobs.extend((job.workflow() == Some(workflow)).then(|| job.clone())))?;
        let start = jobs.iter().map(|job| job.in_run(job.submit_ms)).min().unwrap_or(0);
        let elapsed_ms = jobs.iter().map(end).max().unwrap_or(0).abs_diff(start);
        let (mut causes, mut steps) = (Causes::default(), Vec::new());
        for mut job in path(&jobs).into_iter().cloned() {
            job.waits.retain(|wait| wait.ms > 0 && wait.reason.cause != Cause::LaunchedJobs);
            causes.add(&job);
            steps.push(Step {
                state: job.state,
                submit_ms: job.in_run(job.submit_ms).abs_diff(start),
                time_ms: job.elapsed(),
                waited_ms: job.hindrances().map(|wait| wait.ms).sum(),
                leading_cause: job.hindrances().max_by_key(|wait| wait.ms).map(|wait| wait.reason.cause),
                job_id: job.job_id,
                name: job.name,
            });
        }
        Ok(CriticalPath {
            workflow: workflow.to_owned(),
            jobs: jobs.len(),
            elapsed_ms,
            between_jobs_ms: elapsed_ms.saturating_sub(steps.iter().map(|step| step.time_ms).sum()),
            steps,
            causes: causes.ranked(),
        })
    }
}

/// From the start of the run. A stalled job counts until the stall was declared.
fn end(job: &Job) -> i64 {
    job.in_run(job.submit_ms + job.elapsed())
}

/// In order of submission.
fn path<'a>(jobs: &'a [Job]) -> Vec<&'a Job> {
    let mut unvisited = HashMap::<&str, Vec<&Job>>::new();
    jobs.iter().for_each(|job| unvisited.entry(job.link_name()).or_default().push(job));
    let launched =
        |job: &'a Job| job.links.iter().flat_map(|links| &links.waits_for).map(move |name| (name.as_str(), job));
    let launchers = HashMap::<&str, &Job>::from_iter(jobs.iter().flat_map(launched));
    let last =
        jobs.iter().max_by_key(|job| (end(job), job.number)).inspect(|job| _ = unvisited.remove(job.link_name()));
    // With each job comes the submission of its launcher: what had ended by then held nothing up.
    let (mut path, mut open) = (Vec::new(), Vec::from_iter(last.map(|job| (job, i64::MIN))));
    while let Some((job, since)) = open.pop() {
        path.push(job);
        // A job ends after its launcher if that stalled before it could submit it.
        let launcher = launchers.get(job.link_name()).filter(|it| unvisited.remove(it.link_name()).is_some());
        open.extend(launcher.map(|&launcher| (launcher, since)));
        let Some(links) = &job.links else { continue };
        for (names, since) in [(&links.after, since), (&links.waits_for, job.in_run(job.submit_ms))] {
            let named = names.iter().filter_map(|name| unvisited.get(name.as_str())).flatten();
            let latest = named.copied().filter(|job| end(job) > since).max_by_key(|job| (end(job), job.number));
            open.extend(latest.inspect(|job| _ = unvisited.remove(job.link_name())).map(|job| (job, since)));
        }
    }
    path.sort_by_key(|job| job.number);
    path
}

impl Display for CriticalPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (name, jobs) = (text::plain(&self.workflow), counted(self.jobs, "job"));
        writeln!(f, "Workflow {name} has {jobs} and took {}. Its critical path:", duration(self.elapsed_ms))?;
        let mut table = Table::new(["job", "name", ">submitted", ">time", ">waited", "mostly for"]);
        for step in self.steps.iter().take(STEPS_SHOWN) {
            let cause = or_dash(step.leading_cause, |cause| cause.name().to_owned());
            let fate =
                if step.state == Outcome::Succeeded { cause } else { format!("{cause} ({})", step.state.name()) };
            let times = [step.submit_ms, step.time_ms, step.waited_ms].map(duration);
            table.row([step.job_id.clone(), text::shortened(&step.name, 40)].into_iter().chain(times).chain([fate]));
        }
        write!(f, "{table}{}", text::more_line(self.steps.len(), STEPS_SHOWN, "with --json"))?;
        let causes = self.causes.iter().map(|total| (total.reason.cause.name(), total.ms));
        let parts = causes.chain([("between jobs", self.between_jobs_ms)]).filter(|&(_, ms)| ms > 0);
        let parts = Vec::from_iter(parts.map(|(name, ms)| format!("{name} {}", duration(ms))));
        if parts.is_empty() { Ok(()) } else { writeln!(f, "Along it: {}.", parts.join(", ")) }
    }
}
