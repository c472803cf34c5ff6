//! A run's `report.html`.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};

use super::gantt::gantt;
use super::jobs::{cause_chart, cause_table, time_distribution, usage_views};
use super::{Cell, Table, grid, job_table, notes, page, queue_charts, section, tiles, warnings};
use crate::text::{count, duration, or_dash, percent};
use crate::usage::{By, Groups, Usage};
use crate::{Job, Result, Run, Summary, folder};

/// What the reader has asked to see.
#[derive(Default)]
pub struct Choices<'a> {
    /// These get a Gantt chart, ahead of those that always do.
    pub jobs: Vec<&'a Job>,
    pub groups: Option<&'a Groups>,
}

/// Draws the run that is in `folder`, and returns the page's path.
pub fn write_report(folder: &Path, run: &Run, summary: &Summary, choices: Choices) -> Result<PathBuf> {
    let drawn = jobs_to_draw(run, choices.jobs);
    let bars = folder::read_outlines(folder, drawn.iter().map(|job| job.number))?;
    let by = choices.groups.map_or(if summary.queues.len() > 1 { By::Queue } else { By::User }, By::Group);
    let usage = Usage::of(&run.jobs, by, &[]);
    let mut body = headline(summary);
    if !run.jobs.is_empty() {
        let times = grid([time_distribution(run), cause_chart(&summary.causes)]);
        body.extend([
            section("Queues", &(queue_charts(&run.timeline) + &queue_table(summary))),
            section("Job times and causes of waiting", &(times + &cause_table(&summary.causes))),
            section("Inside the jobs", &grid(drawn.iter().map(|job| gantt(job, &bars[&job.number])))),
            section(&format!("Usage by {}", usage.heading.to_lowercase()), &usage_views(&usage)),
            section("Jobs", &job_table(&run.jobs)),
        ]);
    }
    body += &section("Notices", &notes(&summary.header.notices));
    let path = folder.join(folder::REPORT);
    folder::replace(&path, page("yarnsim run", &body))?;
    Ok(path)
}

/// All of a short run's. Of a long one's the slowest, and one each that ran uber, speculated and did not succeed.
fn jobs_to_draw<'a>(run: &'a Run, chosen: Vec<&'a Job>) -> Vec<&'a Job> {
    const SHORT_RUN: usize = 8;
    let mut notable: Vec<&Job> = run.jobs.iter().collect();
    if notable.len() > SHORT_RUN {
        notable.sort_by_key(|job| Reverse(job.time()));
        let kinds: [fn(&Job) -> bool; 3] =
            [|job| job.uber, |job| job.used.is_some_and(|used| used.overtaken_ms > 0), |job| !job.succeeded()];
        let examples = kinds.map(|is_of_kind| notable.iter().copied().find(|job| is_of_kind(job)));
        notable.truncate(4);
        notable.extend(examples.into_iter().flatten());
    }
    let mut seen = std::collections::BTreeSet::new();
    chosen.into_iter().chain(notable).filter(|job| seen.insert(job.number)).collect()
}

fn headline(summary: &Summary) -> String {
    let Summary { figures, .. } = summary;
    let (time, wait) = (figures.job_time_ms, figures.am_wait_ms);
    let figures = [
        ("jobs succeeded", format!("{} of {}", count(figures.succeeded), count(figures.jobs))),
        ("until the last ended", duration(figures.makespan_ms)),
        ("median job time", or_dash(time.map(|time| time.p50), duration)),
        ("p95 job time", or_dash(time.map(|time| time.p95), duration)),
        ("p95 wait for an AM", or_dash(wait.map(|wait| wait.p95), duration)),
        ("of memory held", or_dash(summary.memory_utilisation, percent)),
    ];
    let outcome = summary.outcome();
    let trouble = if outcome.len() > 1 { warnings(outcome) } else { String::new() };
    trouble + &tiles(&figures) + &notes(summary.headlines().iter().map(|(label, line)| format!("{label}: {line}")))
}

fn queue_table(summary: &Summary) -> String {
    let times = [">Job time p50", ">p95", ">max", ">AM wait p50", ">p95"];
    let mut table = Table::new(["Queue", ">Jobs", ">Succeeded"].into_iter().chain(times).chain([">Memory held"]));
    for queue in &summary.queues {
        let counts = [queue.figures.jobs, queue.figures.succeeded].map(|jobs| Cell::count(jobs as u64));
        let cells = [Cell::text(&queue.queue)].into_iter().chain(counts);
        table.row(
            cells.chain(queue.figures.main_times().map(Cell::duration)).chain([Cell::share(queue.memory_utilisation)]),
        );
    }
    table.to_string()
}
