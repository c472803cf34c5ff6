//! A comparison in words and tables.

use std::cmp::Reverse;
use std::fmt::{self, Display, Formatter};

use yarnsim_model::{Cause, Outcome};

use super::{ChangedJob, ComparedRun, Comparison};
use crate::figures::ratio;
use crate::study::measures::{Unit, signed};
use crate::study::{MEASURES, Measure};
use crate::text::{self, Table, count, counted, duration, or_dash};

/// How many settings, jobs or queues a table lists.
const LISTED: usize = 10;
/// A change of more than this many times the amount says nothing as a percentage.
const LARGEST_RELATIVE: f64 = 100.0;

impl Comparison {
    fn write_differences(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if self.differences.is_empty() {
            return Ok(());
        }
        let mut table = Table::new(["The scenarios differ in", "A", "B"]);
        for difference in self.differences.iter().take(LISTED) {
            let [a, b] =
                difference.values.each_ref().map(|value| or_dash(value.as_deref(), |it| text::shortened(it, 60)));
            table.row([&difference.key, &a, &b]);
        }
        write!(f, "\n{table}{}", text::more_line(self.differences.len(), LISTED, "with --json"))
    }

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
        write!(f, "{table}{}", text::more_line(self.left_out.len(), LISTED, "with --json"))?;
        for ((run, other), lost) in [("A", "B"), ("B", "A")].into_iter().zip(self.lost).filter(|&(_, lost)| lost > 0) {
            let lost = counted(lost, "job");
            writeln!(
                f,
                "{run} lost {lost} that {other} did not, and so had less to do. No change in its favour is shown."
            )?;
        }
        Ok(())
    }

    fn write_overall(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let verdict = match [self.faster_in_b, self.slower_in_b].map(|jobs| jobs.map(count)) {
            [Some(faster), Some(slower)] => format!("{faster} faster in B, {slower} slower"),
            [Some(faster), None] => format!("{faster} faster in B"),
            [None, Some(slower)] => format!("{slower} slower in B"),
            [None, None] => "neither run is credited with any".to_owned(),
        };
        writeln!(f, "\n{} succeeded in both: {verdict}.", counted(self.paired, "job"))?;
        let mut table = Table::new(["", ">A", ">B", ">Change", ">"]);
        for measure in &MEASURES[1..] {
            let [a, b] = self.overall.each_ref().map(measure.read);
            if a.or(b).is_none() {
                continue;
            }
            let is_earned = |&change: &f64| change == 0.0 || self.lost[usize::from(measure.improves_by(change))] == 0;
            let change = a.zip(b).map(|(a, b)| b - a).filter(is_earned);
            let relative = change
                .zip(a)
                .and_then(|(change, a)| ratio(change, a))
                .filter(|&relative| measure.unit != Unit::Share && relative <= LARGEST_RELATIVE);
            let [a, b] = [a, b].map(|amount| or_dash(amount, |amount| measure.unit.show(amount)));
            let change = or_dash(change, |change| measure.unit.show_change(change));
            let relative = relative.map(|relative| signed(relative, text::percent)).unwrap_or_default();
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
        f.write_str(&text::more_line(queues.len(), LISTED, "with --json"))
    }
}

fn write_changed_jobs(f: &mut Formatter<'_>, heading: &str, jobs: &[ChangedJob]) -> fmt::Result {
    let mut table = Table::new([heading, "Name", "Queue", ">A", ">B", "Mostly in"]);
    for job in jobs {
        let ([a, b], cause) = (job.time_ms.map(duration), job.cause.map_or("", Cause::name));
        table.row([&job.job_id, &text::shortened(&job.name, 40), &job.queue, &a, &b, cause]);
    }
    if jobs.is_empty() { Ok(()) } else { write!(f, "\n{table}") }
}

impl Display for Comparison {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for (letter, ComparedRun { run, scheduler, nodes, jobs, succeeded, refused_actions }) in
            ["A", "B"].iter().zip(&self.runs)
        {
            let (succeeded, jobs, nodes) = (count(succeeded), counted(jobs, "job"), counted(nodes, "node"));
            writeln!(f, "{letter}  {run}: {succeeded} of {jobs} succeeded under {scheduler} on {nodes}")?;
            refused_actions.iter().take(LISTED).try_for_each(|action| writeln!(f, "   {}", text::refusal(action)))?;
        }
        self.write_differences(f)?;
        self.write_left_out(f)?;
        if self.paired > 0 && [self.faster_in_b, self.slower_in_b] == [Some(0); 2] && self.overall[0] == self.overall[1]
        {
            return writeln!(f, "\n{} succeeded in both, and no time or measure changed.", counted(self.paired, "job"));
        }
        if self.paired > 0 {
            self.write_overall(f)?;
        }
        if self.queues.len() > 1 {
            self.write_queues(f)?;
        }
        write_changed_jobs(f, "Won most in B", &self.winners)?;
        write_changed_jobs(f, "Lost most in B", &self.losers)
    }
}
