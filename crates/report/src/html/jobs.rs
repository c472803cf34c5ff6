//! Views of many jobs: their times, their waits, their usage, and the list of them.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use yarnsim_model::{Cause, Millis, Outcome, Time, in_utc};

use super::{Axis, Cell, Chart, Colour, Markup, Scale, Size, Table, notes};
use crate::figures::{FiguresBuilder, percentile, ratio};
use crate::job::Slowness;
use crate::summary::QueueSummary;
use crate::text::{count, counted, duration, percent};
use crate::top_n::TopN;
use crate::usage::{Usage, UsageRow};
use crate::{CauseTotal, Job, Summary};

/// The most rows in the list of jobs, which keeps the page to a few megabytes.
const MAX_ROWS: usize = 30_000;

/// The jobs that did not succeed, and then the slowest.
pub(super) struct JobList(TopN<(bool, Slowness), Box<JobRow>>);

struct JobRow {
    /// Its id, name, user and queue.
    names: [String; 4],
    state: Outcome,
    uber: bool,
    /// Its maps, its reduces, and the tasks of all its stages.
    tasks: [u64; 3],
    /// From the start of the run.
    submit_ms: i64,
    times: [Option<Millis>; 2],
    workflow: Option<Box<str>>,
    longest_wait: Option<Cause>,
    framework: String,
}

impl JobList {
    pub fn new() -> JobList {
        JobList(TopN::new(MAX_ROWS))
    }

    pub fn add(&mut self, job: &Job) {
        self.0.offer((job.succeeded(), job.slowness()), || {
            let longest =
                job.waits.iter().filter(|wait| wait.ms > 0 && wait.reason.cause.is_wait()).max_by_key(|wait| wait.ms);
            Box::new(JobRow {
                names: [&job.job_id, &job.name, &job.user, &job.queue].map(String::clone),
                state: job.state,
                uber: job.uber,
                tasks: [job.maps.into(), job.reduces.into(), job.tasks()],
                framework: job.framework().to_owned(),
                submit_ms: job.in_run(job.submit_ms),
                times: [job.am_wait(), job.time()],
                workflow: job.workflow().map(Box::from),
                longest_wait: longest.map(|wait| wait.reason.cause),
            })
        });
    }

    /// `all` is how many jobs were added.
    pub fn table(&self, all: usize, start_date: Option<Time>) -> Markup {
        let names = ["Job", "Name", "User", "Queue", "State"];
        let numbers = [">Maps", ">Reduces", ">Submitted", ">AM wait", ">Time", "Longest wait"];
        // MapReduce's own columns say all about its tasks.
        let has_other_stages =
            self.0.iter().any(|job| matches!(job.tasks, [maps, reduces, all] if all > maps + reduces));
        let general = if has_other_stages { 2 } else { 0 };
        let has_workflows = self.0.iter().any(|job| job.workflow.is_some());
        let headings = names.into_iter().chain(["Framework", ">Tasks"].into_iter().take(general)).chain(numbers);
        let mut table = Table::new(headings.chain(has_workflows.then_some("Workflow")));
        for job in self.0.iter() {
            let state = format!("{}{}", job.state.name(), if job.uber { " uber" } else { "" });
            let names = job.names.iter().chain([&state]).map(Cell::text);
            let [maps, reduces, all] = job.tasks.map(Cell::count);
            let tasks = [Cell::text(&job.framework), all].into_iter().take(general).chain([maps, reduces]);
            let cause = Cell::text(job.longest_wait.map_or("", Cause::name));
            let submitted = match start_date {
                Some(start) => in_utc(Time(start.0.saturating_add_signed(job.submit_ms))),
                None => duration(job.submit_ms.unsigned_abs()),
            };
            let submitted = Cell::Number(submitted, Some(job.submit_ms as f64));
            let workflow = has_workflows.then(|| Cell::text(job.workflow.as_deref().unwrap_or_default()));
            let times = [submitted].into_iter().chain(job.times.map(Cell::duration));
            table.row(names.chain(tasks).chain(times).chain([cause]).chain(workflow));
        }
        let cut = (all > MAX_ROWS).then(|| format!("The slowest {} are listed; jobs.csv has all.", count(MAX_ROWS)));
        notes(cut) + table.markup()
    }
}

/// The share of jobs that were done within each time, for each of the largest queues.
pub(super) fn time_distribution(summary: &Summary, builders: &BTreeMap<String, FiguresBuilder>) -> Markup {
    // In the order that gives each queue the colour that it has in the other charts.
    let mut queues = Vec::from_iter(&summary.queues);
    queues.sort_by_key(|queue| Reverse(queue.figures.memory_mb_ms));
    let sorted_times = |(QueueSummary { queue, .. }, colour): (&QueueSummary, _)| {
        let (queue, builder) = builders.get_key_value(queue)?;
        let mut times = builder.job_times.clone();
        times.sort_unstable();
        (!times.is_empty()).then_some((queue, times, colour))
    };
    let queues: Vec<_> = queues.into_iter().zip(Colour::SERIES).filter_map(sorted_times).collect();
    let (x, y) = (Axis::new(Scale::LogMillis, ""), Axis::new(Scale::Share, ""));
    let mut chart = Chart::new("Share of jobs done within a time", Size::Half(260), x, y);
    for &(queue, ref times, colour) in &queues {
        let steps = times.len().min(400);
        let share = |step: usize| step as f64 / steps as f64;
        let time = |share: f64| percentile(times, 100.0 * share - 1e-9);
        let rises = (1..=steps).flat_map(|step| [step - 1, step].map(|end| (time(share(step)) as f64, share(end))));
        chart.line(rises.collect(), colour).key(queue, colour);
        for share in [0.5, 0.95] {
            let point = (time(share) as f64, share);
            let tip = format!("{queue}: p{} is {}", share * 100.0, duration(time(share)));
            chart.dot(point, colour).tip([point; 2], tip);
        }
    }
    if queues.is_empty() {
        Markup::default()
    } else {
        chart.remark("Of those that succeeded; dots at p50 and p95").markup()
    }
}

pub(super) fn cause_chart(causes: &[CauseTotal]) -> Markup {
    let all: f64 = causes.iter().map(|total| total.ms as f64).sum();
    let parts: Vec<_> = causes.iter().take(12).rev().filter(|total| total.ms > 0).collect();
    let y = Axis::categories(parts.iter().map(|total| total.reason.cause.name()), "");
    let size = Size::Half((40 + 36 * parts.len() as u32).min(260));
    let mut chart = Chart::new("Where the jobs' time went", size, Axis::new(Scale::Share, ""), y);
    for (row, total) in parts.iter().enumerate() {
        let corners = [(0.0, row as f64 - 0.35), (total.ms as f64 / all, row as f64 + 0.35)];
        let colour = Colour::SERIES[usize::from(total.reason.cause.is_wait())];
        chart.bar(corners, colour).tip(corners, format!("{} in {}", duration(total.ms), counted(total.jobs, "job")));
    }
    if parts.is_empty() { Markup::default() } else { chart.remark("Each instant of a job has one cause").markup() }
}

pub(super) fn cause_table(causes: &[CauseTotal]) -> Markup {
    let mut table = Table::new(["Cause", ">Time", ">Jobs", "For example"]);
    for CauseTotal { reason, ms, jobs } in causes.iter().filter(|total| total.reason.cause.is_wait() || total.ms == 0) {
        let time = Cell::duration(Some(*ms).filter(|&ms| ms > 0));
        table.row([Cell::text(reason.cause.name()), time, Cell::count(*jobs as u64), Cell::text(reason.to_string())]);
    }
    table.markup()
}

pub(super) fn usage_views(usage: &Usage) -> Markup {
    let first = [usage.heading, ">Jobs"].map(str::to_owned);
    let mut table = Table::new(first.into_iter().chain(Usage::COLUMNS.map(|(heading, ..)| format!(">{heading}"))));
    for row in usage.rows.iter().take(MAX_ROWS) {
        let amounts = Usage::COLUMNS.map(|(_, amount, show)| Cell::amount(amount(row), show));
        table.row([Cell::text(&row.group), Cell::count(row.jobs as u64)].into_iter().chain(amounts));
    }
    let shares = if usage.rows.len() > 1 { usage_shares(usage) } else { Markup::default() };
    shares + table.markup() + notes(usage.explanations().into_iter().chain(usage.caveats()))
}

fn usage_shares(usage: &Usage) -> Markup {
    type Amount = fn(&UsageRow) -> Option<u64>;
    let resources: [(&str, Amount); 4] = [
        ("network", |row| row.network_bytes),
        ("disk I/O", |row| row.disk_bytes),
        ("CPU", |row| row.true_cpu_ms),
        ("memory", |row| row.memory_mb_ms),
    ];
    let (x, y) = (Axis::new(Scale::Share, ""), Axis::categories(resources.map(|(name, _)| name), ""));
    let mut chart = Chart::new("Shares of the true totals", Size::Full(150), x, y);
    let (named, others) = usage.rows.split_at(usage.rows.len().min(Colour::SERIES.len()));
    for (line, (_, amount)) in resources.into_iter().enumerate() {
        let mut start = 0.0;
        for (index, rows) in named.chunks(1).chain([others]).enumerate() {
            let part: f64 = rows.iter().filter_map(amount).map(|amount| amount as f64).sum();
            let Some(share) = ratio(part, amount(&usage.total).unwrap_or(0) as f64).filter(|&share| share > 0.0) else {
                continue;
            };
            let (name, colour) = (named.get(index).map_or("others", |row| &row.group), Colour::of_series(index));
            let corners = [(start, line as f64 - 0.38), (start + share, line as f64 + 0.38)];
            chart.bar(corners, colour).key(name, colour).tip(corners, format!("{name}: {}", percent(share)));
            start += share;
        }
    }
    chart.markup()
}
