//! Where the time of one job, or of a whole run, went, and what held it back.

use std::cmp::Reverse;
use std::fmt::{self, Display};
use std::path::Path;

use serde::Serialize;
use yarnsim_model::{Cause, Millis, Outcome, Reason, in_utc};

use crate::causes::{CauseTotal, Causes};
use crate::text::{Table, counted, duration, or_dash, percent, plain};
use crate::top_n::TopN;
use crate::workflows::{CriticalPath, WorkflowTimes};
use crate::{Job, Result, RunFolder};

const WAITERS_SHOWN: usize = 5;

/// Where one job's time went.
#[derive(Debug, Serialize)]
pub struct JobExplanation<'a> {
    job_id: &'a str,
    name: &'a str,
    user: &'a str,
    queue: &'a str,
    state: Outcome,
    diagnostics: &'a str,
    uber: bool,
    not_uber: &'a [String],
    /// The sum of the causes' times. For a stalled job it runs until the stall was declared.
    elapsed_ms: Millis,
    /// The longest first; findings, which take no time, last.
    causes: Vec<CauseTotal>,
    recorded: Option<RecordedAndSimulated>,
    /// In UTC, if the run has dates.
    #[serde(skip_serializing_if = "Option::is_none")]
    submit_date: Option<String>,
    /// From its submission. It is negative if it had passed by then.
    #[serde(skip_serializing_if = "Option::is_none")]
    deadline_ms: Option<i64>,
    /// Of its workflow.
    #[serde(skip_serializing_if = "Option::is_none")]
    critical_path: Option<CriticalPath>,
}

/// A replayed job's ages, as its history has them and as simulated.
#[derive(Debug, Serialize)]
struct RecordedAndSimulated {
    recorded_am_wait_ms: Option<Millis>,
    simulated_am_wait_ms: Option<Millis>,
    recorded_time_ms: Option<Millis>,
    simulated_time_ms: Option<Millis>,
}

impl<'a> JobExplanation<'a> {
    /// With the job's date and its workflow, which the run knows.
    pub fn in_run(run: &RunFolder, job: &'a Job) -> Result<JobExplanation<'a>> {
        Ok(JobExplanation {
            submit_date: run.header().start_date_ms.map(|start| in_utc(job.date(job.submit_ms, start))),
            critical_path: job.workflow().map(|workflow| CriticalPath::of(run, workflow)).transpose()?,
            ..JobExplanation::new(job)
        })
    }

    /// It needs nothing but the job.
    pub fn new(job: &'a Job) -> JobExplanation<'a> {
        let mut causes = Causes::default();
        causes.add(job);
        // A job can have several findings of one kind, each with a key of its own.
        let times = causes.ranked().into_iter().filter(|total| total.ms > 0);
        let findings = job.waits.iter().filter(|wait| wait.ms == 0);
        let findings = findings.map(|wait| CauseTotal { reason: Reason::clone(&wait.reason), ms: 0, jobs: 1 });
        JobExplanation {
            job_id: &job.job_id,
            name: &job.name,
            user: &job.user,
            queue: &job.queue,
            state: job.state,
            diagnostics: &job.diagnostics,
            uber: job.uber,
            not_uber: &job.not_uber,
            elapsed_ms: job.elapsed(),
            causes: times.chain(findings).collect(),
            recorded: job.recorded.map(|recorded| RecordedAndSimulated {
                recorded_am_wait_ms: recorded.am_start_ms,
                simulated_am_wait_ms: job.am_start_ms.map(|start| start.saturating_sub(job.submit_ms)),
                recorded_time_ms: recorded.finish_ms,
                simulated_time_ms: job.time(),
            }),
            submit_date: None,
            deadline_ms: job.deadline_ms().map(|deadline| deadline as i64 - job.submit_ms as i64),
            critical_path: None,
        }
    }
}

impl Display for JobExplanation<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [name, user, queue] = [self.name, self.user, self.queue].map(plain);
        let date = self.submit_date.as_ref().map(|date| format!(", submitted {date} UTC")).unwrap_or_default();
        writeln!(f, "{} ({name}), from {user} in {queue}{date}", self.job_id)?;
        let deadline = self.deadline_ms.map(|deadline| {
            let side = if self.elapsed_ms as i64 > deadline { "past" } else { "before" };
            format!(", {} {side} its deadline", duration(deadline.abs_diff(self.elapsed_ms as i64)))
        });
        writeln!(f, "{} after {}{}", self.state.name(), duration(self.elapsed_ms), deadline.unwrap_or_default())?;
        if !self.diagnostics.is_empty() {
            writeln!(f, "{}", plain(self.diagnostics))?;
        }
        write_causes(f, &self.causes, |_| String::new())?;
        if self.uber {
            writeln!(f, "\nIt ran uber: its tasks ran one after another in its master's container.")?;
        } else if !self.not_uber.is_empty() {
            writeln!(f, "\nIt did not run uber: {}.", self.not_uber.join("; "))?;
        }
        if let Some(times) = &self.recorded {
            let mut table = Table::new(["", ">recorded", ">simulated"]);
            let mut row = |what: &str, recorded, simulated| {
                table.row([what.to_owned(), or_dash(recorded, duration), or_dash(simulated, duration)]);
            };
            row("until its AM was up", times.recorded_am_wait_ms, times.simulated_am_wait_ms);
            row("job time", times.recorded_time_ms, times.simulated_time_ms);
            write!(f, "\n{table}")?;
        }
        self.critical_path.iter().try_for_each(|path| write!(f, "\n{path}"))
    }
}

/// Where the time of all of a run's jobs went.
#[derive(Debug, Serialize)]
pub struct RunExplanation<'a> {
    #[serde(skip)]
    folder: &'a Path,
    jobs: usize,
    stall: Option<&'a str>,
    /// Summed over jobs.
    elapsed_ms: Millis,
    /// Each with the arithmetic of its longest wait.
    causes: Vec<CauseTotal>,
    /// What rounding added to containers, and all that they held.
    rounding_mb_ms: u128,
    memory_mb_ms: u128,
    longest_waits: Vec<Waiter>,
    #[serde(skip_serializing_if = "Option::is_none")]
    slowest_workflow: Option<CriticalPath>,
}

#[derive(Clone, Debug, Serialize)]
struct Waiter {
    job_id: String,
    name: String,
    elapsed_ms: Millis,
    /// As in a study's `wait`: without start-up and heartbeats.
    waited_ms: Millis,
    leading_cause: Cause,
}

impl<'a> RunExplanation<'a> {
    /// Reads all of the run's jobs.
    pub fn of(run: &'a RunFolder) -> Result<RunExplanation<'a>> {
        let (mut jobs, mut elapsed_ms, mut rounding_mb_ms, mut memory_mb_ms) = (0, 0, 0, 0);
        let (mut causes, mut waiters) = (Causes::default(), TopN::new(WAITERS_SHOWN));
        let mut workflows = WorkflowTimes::default();
        run.for_each_job(|job| {
            workflows.add(&job.figures());
            jobs += 1;
            elapsed_ms += job.elapsed();
            rounding_mb_ms += u128::from(job.reserved.rounding_mb_ms);
            memory_mb_ms += u128::from(job.reserved.memory_mb_ms);
            causes.add(job);
            if let Some(longest) = job.hindrances().filter(|wait| wait.ms > 0).max_by_key(|wait| wait.ms) {
                let waited_ms = job.hindrances().map(|wait| wait.ms).sum();
                waiters.offer((Reverse(waited_ms), job.number), || Waiter {
                    job_id: job.job_id.clone(),
                    name: job.name.clone(),
                    elapsed_ms: job.elapsed(),
                    waited_ms,
                    leading_cause: longest.reason.cause,
                });
            }
        })?;
        let slowest = workflows.times().max_by_key(|&(_, time)| time);
        Ok(RunExplanation {
            slowest_workflow: slowest.map(|(name, _)| CriticalPath::of(run, name)).transpose()?,
            folder: run.path(),
            jobs,
            stall: run.header().stall.as_deref(),
            elapsed_ms,
            causes: causes.ranked(),
            rounding_mb_ms,
            memory_mb_ms,
            longest_waits: waiters.iter().cloned().collect(),
        })
    }
}

impl Display for RunExplanation<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(stall) = self.stall {
            writeln!(f, "The cluster stalled. {}\n", plain(stall))?;
        }
        writeln!(
            f,
            "{} took {} in all. Each cause shows one job's arithmetic.",
            counted(self.jobs, "job"),
            duration(self.elapsed_ms)
        )?;
        write_causes(f, &self.causes, |total| format!(", {}", counted(total.jobs, "job")))?;
        if self.rounding_mb_ms > 0 {
            let share = percent(self.rounding_mb_ms as f64 / self.memory_mb_ms as f64);
            writeln!(f, "\nRounding stranded {share} of the memory that containers held.")?;
        }
        if !self.longest_waits.is_empty() {
            let mut table = Table::new(["waited longest", "name", ">time", ">waited", "mostly for"]);
            for Waiter { job_id, name, elapsed_ms, waited_ms, leading_cause } in &self.longest_waits {
                table.row([job_id, name, &*duration(*elapsed_ms), &*duration(*waited_ms), leading_cause.name()]);
            }
            write!(f, "\n{table}")?;
        }
        self.slowest_workflow.iter().try_for_each(|path| write!(f, "\nThe slowest workflow\n{path}"))?;
        if self.jobs > 0 {
            let folder = self.folder.display();
            writeln!(f, "\nFor one job's causes, add its id, name or number, or: yarnsim explain {folder} slowest")?;
        }
        Ok(())
    }
}

/// A heading for each cause, with its arithmetic and its setting beneath.
fn write_causes(
    f: &mut fmt::Formatter<'_>,
    causes: &[CauseTotal],
    scope: impl Fn(&CauseTotal) -> String,
) -> fmt::Result {
    let all: Millis = causes.iter().map(|total| total.ms).sum();
    for section in causes.chunk_by(|left, right| (left.ms == 0) == (right.ms == 0)) {
        writeln!(f, "\n{}", if section[0].ms == 0 { "Also found" } else { "Where the time went" })?;
        for total in section {
            let Reason { cause, detail, key, value } = &total.reason;
            let (time, share) = match total.ms {
                0 => Default::default(),
                ms => (duration(ms), percent(ms as f64 / all as f64)),
            };
            writeln!(f, "{time:>12} {share:>7}  {}{}", cause.name(), scope(total))?;
            let setting = if value.is_empty() { key.clone() } else { format!("{key} = {value}") };
            for line in [detail, &setting].into_iter().filter(|line| !line.is_empty()) {
                writeln!(f, "{:24}{}", "", plain(line))?;
            }
        }
    }
    Ok(())
}
