//! The summary in words.

use std::cmp::Reverse;
use std::fmt::{self, Display, Formatter};

use yarnsim_model::in_utc;

use super::{LISTED, ListedJob, Summary};
use crate::figures::ratio;
use crate::text::{self, Table, count, counted, duration, or_dash, percent};
use crate::{Figures, RunState};

impl Summary {
    /// One sentence on what became of the jobs.
    fn verdict(&self) -> String {
        let Figures { jobs, succeeded, failed, killed, rejected, stalled, .. } = self.figures;
        let fates = [(failed, "failed"), (killed, "killed"), (rejected, "rejected"), (stalled, "stalled")];
        let fates = fates.iter().filter(|(jobs, _)| *jobs > 0).map(|(jobs, fate)| format!("{} {fate}", count(jobs)));
        match (jobs, jobs - succeeded) {
            (0, _) => "No job ran.".to_owned(),
            (1, 0) => "The job succeeded.".to_owned(),
            (_, 0) => format!("All {} jobs succeeded.", count(jobs)),
            (_, others) => {
                let fates = fates.collect::<Vec<_>>().join(", ");
                format!("{} of {} did not succeed: {fates}.", count(others), counted(jobs, "job"))
            }
        }
    }

    /// The verdict, and then a line for each thing that went wrong.
    pub(crate) fn outcome(&self) -> Vec<String> {
        let mut lines = vec![self.verdict()];
        lines.extend(self.unsuccessful_jobs.iter().map(|job| format!("  {job}")));
        let unsuccessful = self.figures.jobs - self.figures.succeeded;
        lines.extend(text::more_line(unsuccessful, LISTED, "in jobs.csv").lines().map(str::to_owned));
        let refused = &self.header.refused_actions;
        lines.extend(refused.iter().take(LISTED).map(text::refusal));
        lines.extend(text::more_line(refused.len(), LISTED, "in summary.json").lines().map(str::to_owned));
        if let Some(cause) = &self.header.stall {
            lines.push(format!("The cluster could make no further progress. {}", text::plain(cause)));
        }
        if self.header.ending == RunState::Unfinished {
            lines.push("This run has not ended, or was killed; only the jobs that had ended are counted.".to_owned());
        }
        lines
    }

    /// The main figures, each with its label.
    pub(crate) fn headlines(&self) -> Vec<(&'static str, String)> {
        let Summary { header, figures, .. } = self;
        let custom = header.custom_types().map(|(kind, name)| format!(", {} {name}", header.capacity.get(kind)));
        let cluster = format!(
            "{} on {}, {} and {}{}; {} scheduler of Hadoop {}; seed {}",
            counted(header.nodes, "node"),
            counted(header.racks, "rack"),
            text::bytes(header.capacity.memory_mb().unsigned_abs() << 20),
            counted(header.capacity.vcores(), "vcore"),
            custom.collect::<String>(),
            header.scheduler,
            header.hadoop_version,
            header.seed
        );
        let work = format!(
            "{} ({} uber) in {}; the last ended at {}",
            counted(figures.jobs, "job"),
            count(figures.uber_jobs),
            counted(figures.containers, "container"),
            duration(figures.makespan_ms)
        );
        let held = self.memory_utilisation.zip(self.vcore_utilisation);
        let held = held.map(|(memory, vcores)| {
            let custom =
                self.resource_utilisation.iter().map(|(name, &share)| format!(", {} of {name}", percent(share)));
            format!("{} of memory, {} of vcores{}", percent(memory), percent(vcores), custom.collect::<String>())
        });
        let local = figures.data_local.map(|share| format!("{} of maps ran beside their input", percent(share)));
        let wasted = (figures.wasted_ms > 0 || figures.preempted_containers > 0).then(|| {
            let thrown_away = format!("{} of container time thrown away", duration(figures.wasted_ms));
            match figures.preempted_containers {
                0 => thrown_away,
                preempted => format!("{thrown_away}; {} preempted", counted(preempted, "container")),
            }
        });
        let dates = header
            .start_date_ms
            .map(|start| format!("{} to {} UTC", in_utc(start), in_utc(start + figures.makespan_ms)));
        let workflows = figures.workflows.map(|workflows| match figures.workflow_time_ms {
            Some(time) => {
                let [p50, p95, max] = [time.p50, time.p95, time.max].map(duration);
                format!("{}; from end to end p50 {p50}, p95 {p95}, max {max}", count(workflows))
            }
            None => format!("{}; none succeeded", count(workflows)),
        });
        let deadlines = figures.missed_deadlines.zip(figures.deadlines);
        let lines = [
            ("Cluster", Some(cluster)),
            ("Dates", dates),
            ("Work", Some(work)),
            ("Workflows", workflows),
            ("Deadlines", deadlines.map(|(missed, all)| format!("{} of {} missed", count(missed), count(all)))),
            ("Held", held),
            ("Nodes", self.bill_line()),
            ("Locality", local),
            ("Wasted", wasted),
            ("Waiting", self.leading_wait()),
        ];
        lines.into_iter().filter_map(|(label, line)| Some((label, line?))).collect()
    }

    fn bill_line(&self) -> Option<String> {
        let mut line = format!("{} node-hours", text::decimal(self.bill.node_hours?));
        line.extend(self.bill.cost.map(|cost| format!(", which cost {}", text::decimal(cost))));
        let range = self.node_range.filter(|(fewest, most)| fewest < most);
        line.extend(range.map(|(fewest, most)| format!("; from {} to {} at a time", count(fewest), count(most))));
        Some(line)
    }

    fn leading_wait(&self) -> Option<String> {
        let leading = self.causes.iter().find(|total| total.ms > 0 && total.reason.cause.is_wait())?;
        let share = ratio(leading.ms as f64, self.causes.iter().map(|total| total.ms as f64).sum())?;
        let (cause, reason) = (leading.reason.cause.name(), text::plain(&leading.reason.to_string()));
        let colon = if reason.is_empty() { "" } else { ": " };
        Some(format!("{cause} leads, with {} of all job time{colon}{reason}", percent(share)))
    }

    fn write_queues(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let mut table =
            Table::new(["Queue", ">Jobs", ">Job time p50", ">p95", ">max", ">AM wait p50", ">p95", ">Memory held"]);
        let mut busiest: Vec<_> = self.queues.iter().collect();
        busiest.sort_by_key(|queue| Reverse(queue.figures.memory_mb_ms));
        let rows = busiest.iter().take(LISTED).map(|row| (row.queue.as_str(), &row.figures, row.memory_utilisation));
        let total = (busiest.len() > 1).then_some(("(all)", &self.figures, self.memory_utilisation));
        for (queue, figures, held) in rows.chain(total) {
            let (jobs, times) = (figures.jobs, figures.main_times().map(|time| or_dash(time, duration)));
            table.row([queue.to_owned(), count(jobs)].into_iter().chain(times).chain([or_dash(held, percent)]));
        }
        if self.figures.succeeded < self.figures.jobs {
            write!(f, "\nThe times below are of the jobs that succeeded.")?;
        }
        write!(f, "\n{table}{}", text::more_line(busiest.len(), LISTED, "in summary.json"))
    }

    /// All of a short run's jobs in order, or the slowest of a long one's.
    fn write_jobs(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let mut jobs: Vec<_> = self.slowest_jobs.iter().collect();
        let are_all = jobs.len() == self.figures.succeeded;
        if are_all {
            jobs.sort_by_key(|job| (job.job_id.len(), &job.job_id));
        } else {
            jobs.truncate(5);
        }
        let heading = if are_all { "Job" } else { "Slowest jobs" };
        let mut table = Table::new([heading, "Name", "Uber", ">Maps", ">Reduces", ">AM wait", ">Time"]);
        for job in jobs {
            let uber = if job.uber { "yes" } else { "no" };
            let [wait, time] = [job.am_wait_ms, job.time_ms].map(|time| or_dash(time, duration));
            let name = text::shortened(&job.name, 40);
            table.row([&job.job_id, &name, uber, &count(job.maps), &count(job.reduces), &wait, &time]);
        }
        write!(f, "\n{table}")
    }
}

impl Display for Summary {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}\n", self.outcome().join("\n"))?;
        for (label, line) in self.headlines() {
            writeln!(f, "{label:<9} {line}")?;
        }
        if self.figures.succeeded > 0 {
            self.write_queues(f)?;
            self.write_jobs(f)?;
        }
        if !self.header.notices.is_empty() {
            writeln!(f, "\nNotices")?;
        }
        self.header.notices.iter().try_for_each(|notice| writeln!(f, "  {}", text::plain(notice)))
    }
}

impl Display for ListedJob {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let line = format!("{} {} ({})", self.state.name(), self.job_id, text::shortened(&self.name, 40));
        let reason = if self.diagnostics.is_empty() { String::new() } else { format!(": {}", self.diagnostics) };
        f.write_str(text::plain(&(line + &reason)).trim_end())
    }
}
