//! A run's `report.html`.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::gantt::gantt;
use super::jobs::{JobList, cause_chart, cause_table, time_distribution, usage_views};
use super::timeline::{custom_charts, memory_charts, node_chart};
use super::{Cell, Markup, Table, grid, notes, page, section, tiles, warnings};
use crate::job::Slowness;
use crate::summary::Summariser;
use crate::text::{count, decimal, duration, or_dash, percent};
use crate::timeline::Timeline;
use crate::top_n::TopN;
use crate::usage::{By, Groups, Totals};
use crate::{Header, Job, Result, RunFolder, Summary, folder};

/// A run of up to this many jobs has a Gantt chart for each.
const FEW_JOBS: usize = 8;

type JobFilter = fn(&Job) -> bool;

/// The Gantt charts of a larger run: for each filter, how many of the slowest jobs that pass it.
const DRAWN: [(usize, JobFilter); 4] = [
    (4, |_| true),
    (1, |job| job.uber),
    (1, |job| job.used.is_some_and(|used| used.overtaken_ms > 0)),
    (1, |job| !job.succeeded()),
];

/// Draws a run's page again, and returns its path. `chosen` get a Gantt chart, ahead of the jobs that always do.
pub fn redraw(run: &RunFolder, chosen: &[Job], groups: Option<&mut Groups>) -> Result<PathBuf> {
    folder::check_writable(run.path())?;
    let mut report = Report::new(groups);
    run.for_each_job(|job| report.add(job))?;
    let timeline = run.timeline()?;
    let summary = report.summary(run.header().clone(), &timeline);
    report.write(run.path(), &summary, &timeline, chosen)
}

/// Takes jobs in any order, and keeps only what the page shows.
pub(crate) struct Report<'a> {
    summariser: Summariser,
    /// By group, or else by queue.
    usage: Totals<'a>,
    /// Replaces `usage` if there are no groups and only one queue.
    usage_by_user: Option<Totals<'a>>,
    list: JobList,
    first: TopN<u32, Job>,
    drawn: [TopN<Slowness, Job>; DRAWN.len()],
}

impl<'a> Report<'a> {
    pub fn new(groups: Option<&'a mut Groups>) -> Report<'a> {
        Report {
            summariser: Summariser::new(),
            usage_by_user: groups.is_none().then(|| Totals::new(By::User)),
            usage: Totals::new(groups.map_or(By::Queue, By::Group)),
            list: JobList::new(),
            first: TopN::new(FEW_JOBS),
            drawn: DRAWN.map(|(capacity, _)| TopN::new(capacity)),
        }
    }

    pub fn add(&mut self, job: &Job) {
        self.summariser.add(job);
        self.usage.add(job);
        self.usage_by_user.take_if(|_| self.summariser.queues.len() > 1);
        self.usage_by_user.iter_mut().for_each(|usage| usage.add(job));
        self.list.add(job);
        self.first.offer(job.number, || job.clone());
        for (top, _) in self.drawn.iter_mut().zip(DRAWN).filter(|(_, (_, passes))| passes(job)) {
            top.offer(job.slowness(), || job.clone());
        }
    }

    pub fn summary(&self, header: Header, timeline: &Timeline) -> Summary {
        self.summariser.summary(header, timeline)
    }

    pub fn write(self, folder: &Path, summary: &Summary, timeline: &Timeline, chosen: &[Job]) -> Result<PathBuf> {
        let (jobs, start_date) = (summary.figures.jobs, summary.header.start_date_ms);
        let notable: Vec<&Job> = if jobs > FEW_JOBS {
            self.drawn.iter().flat_map(TopN::iter).collect()
        } else {
            self.first.iter().collect()
        };
        let mut numbers = BTreeSet::new();
        let drawn: Vec<&Job> = chosen.iter().chain(notable).filter(|job| numbers.insert(job.number)).collect();
        let bars = folder::read_gantt_bars(folder, numbers.into_iter())?;
        let usage = self.usage_by_user.unwrap_or(self.usage).into_usage(&[]);
        let mut body = vec![headline(summary)];
        if jobs > 0 {
            let times = grid([time_distribution(summary, &self.summariser.queues), cause_chart(&summary.causes)]);
            body.extend([
                section(
                    "Queues",
                    memory_charts(&timeline.queues, timeline.capacities(), start_date)
                        + custom_charts(timeline, &summary.header)
                        + queue_table(summary),
                ),
                section("Nodes", node_chart(timeline, start_date)),
                section("Job times and causes of waiting", times + cause_table(&summary.causes)),
                section("Inside the jobs", grid(drawn.iter().map(|job| gantt(job, &bars[&job.number])))),
                section(&format!("Usage by {}", usage.heading.to_lowercase()), usage_views(&usage)),
                section("Jobs", self.list.table(jobs, start_date)),
            ]);
        }
        body.push(section("Notices", notes(&summary.header.notices)));
        let path = folder.join(folder::REPORT);
        folder::replace(&path, page("yarnsim run", Markup::from_iter(body)))?;
        Ok(path)
    }
}

fn headline(summary: &Summary) -> Markup {
    let Summary { figures, .. } = summary;
    let (time, wait) = (figures.job_time_ms, figures.am_wait_ms);
    let figures = [
        ("jobs succeeded", format!("{} of {}", count(figures.succeeded), count(figures.jobs))),
        ("until the last ended", or_dash((figures.stalled == 0).then_some(figures.makespan_ms), duration)),
        ("median job time", or_dash(time.map(|time| time.p50), duration)),
        ("p95 job time", or_dash(time.map(|time| time.p95), duration)),
        ("p95 wait for an AM", or_dash(wait.map(|wait| wait.p95), duration)),
        ("of memory held", or_dash(summary.memory_utilisation, percent)),
    ];
    let cost = summary.bill.cost.map(|cost| ("for the nodes", decimal(cost)));
    let figures = Vec::from_iter(figures.into_iter().chain(cost));
    let mut outcome = summary.outcome();
    if (1..summary.figures.jobs).contains(&summary.figures.succeeded) {
        outcome.push("Job times and waits for an AM are of the jobs that succeeded.".to_owned());
    }
    let trouble = if outcome.len() > 1 { warnings(outcome) } else { Markup::default() };
    trouble + tiles(&figures) + notes(summary.headlines().iter().map(|(label, line)| format!("{label}: {line}")))
}

fn queue_table(summary: &Summary) -> Markup {
    let times = [">Job time p50", ">p95", ">max", ">AM wait p50", ">p95"];
    let mut table = Table::new(["Queue", ">Jobs", ">Succeeded"].into_iter().chain(times).chain([">Memory held"]));
    for queue in &summary.queues {
        let counts = [queue.figures.jobs, queue.figures.succeeded].map(|jobs| Cell::count(jobs as u64));
        let cells = [Cell::text(&queue.queue)].into_iter().chain(counts);
        table.row(
            cells.chain(queue.figures.main_times().map(Cell::duration)).chain([Cell::share(queue.memory_utilisation)]),
        );
    }
    table.markup()
}
