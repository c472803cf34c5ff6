//! `yarnsim usage`: who used how much CPU, memory, disk and network.

use std::ops::Range;
use std::path::{Path, PathBuf};

use clap::ValueEnum;
use yarnsim_formats::{input, units};
use yarnsim_model::Time;
use yarnsim_report::folder;
use yarnsim_report::usage::{By, Groups, Price, Totals};
use yarnsim_studies::RecordedJobs;

use crate::error::{Error, Result};
use crate::output::{self, Format};
use crate::runs;

/// Total CPU, memory, disk and network by queue, user, group, job, day or month
///
/// Sums of Hadoop's counters mislead, so the true figure stands beside each.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  yarnsim usage runs/0001 --by group --groups teams.toml --price vcore-hour=0.04")]
pub struct Args {
    /// Run folders, or captures, histories, logs and saved applications to total as recorded [default: the newest run]
    #[arg(value_name = "RUN|HISTORY")]
    sources: Vec<PathBuf>,

    /// What a row stands for; two, as in month,group, give two levels [default: group with --groups, or else queue]
    #[arg(long, ignore_case = true, value_delimiter = ',')]
    by: Vec<Grouping>,

    /// Count only what was used from this date or month on, in UTC
    #[arg(long, value_name = "DATE", value_parser = date)]
    from: Option<Time>,

    /// Count only what was used before this date or month
    #[arg(long, value_name = "DATE", value_parser = date)]
    until: Option<Time>,

    /// A TOML file with a table of `users`, `queues`, `names` and `tags` for each business group
    #[arg(long, value_name = "FILE")]
    groups: Option<PathBuf>,

    /// A price for a cpu-hour, vcore-hour, memory-gib-hour, disk-gib or network-gib; adds a cost column
    #[arg(long = "price", value_name = "UNIT=AMOUNT")]
    prices: Vec<Price>,

    /// Print the results as CSV
    #[arg(long, conflicts_with = "json")]
    csv: bool,

    #[command(flatten)]
    format: Format,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Grouping {
    Queue,
    User,
    Group,
    Job,
    Day,
    Month,
}

pub fn execute(mut args: Args) -> Result<()> {
    args.prices.sort_by_key(|price| price.unit as u8);
    if args.prices.windows(2).any(|pair| pair[0].unit == pair[1].unit) {
        return Err(Error::Input("--price: a unit has two prices; give each once".into()));
    }
    let levels = levels(&args.by, args.groups.is_some())?;
    let dates = args.from.or(args.until).map(|_| args.from.unwrap_or(Time::ZERO)..args.until.unwrap_or(Time::NEVER));
    if dates.as_ref().is_some_and(Range::is_empty) {
        return Err(Error::Input(
            "--until is the first moment that does not count, so it must be later than --from".into(),
        ));
    }
    let usage = with_groups(args.groups.as_deref().filter(|_| levels.contains(&Grouping::Group)), |mut groups| {
        let mut by = |grouping: Grouping| match grouping {
            Grouping::Queue => Ok(By::Queue),
            Grouping::User => Ok(By::User),
            Grouping::Job => Ok(By::Job),
            Grouping::Day => Ok(By::Day),
            Grouping::Month => Ok(By::Month),
            Grouping::Group => groups.take().map(By::Group).ok_or_else(|| {
                Error::Input("--by group: add --groups FILE, which says who belongs to each group".into())
            }),
        };
        let mut totals = Totals::new(by(levels[0])?);
        if let Some(&second) = levels.get(1) {
            totals = totals.then_by(by(second)?);
        }
        if let Some(dates) = dates.clone() {
            totals = totals.within(dates);
        }
        add_sources(&args.sources, levels.contains(&Grouping::Job), &mut totals)?;
        Ok(totals.into_usage(&args.prices))
    })?;
    if dates.is_some() && usage.rows.is_empty() {
        output::notices(["no job ran within these dates"]);
    }
    match (args.format.json, args.csv) {
        (true, _) => output::print_json(&usage.rows),
        (_, true) => output::print(usage.to_csv()),
        _ => output::print(usage),
    }
}

fn levels(given: &[Grouping], has_groups: bool) -> Result<Vec<Grouping>> {
    match given {
        [] => Ok(vec![if has_groups { Grouping::Group } else { Grouping::Queue }]),
        [_] => Ok(given.to_vec()),
        [first, second] if first != second => Ok(given.to_vec()),
        _ => Err(Error::Input("--by: give one or two different levels, as in month,group".into())),
    }
}

/// Records are read together, so that a job which several of them hold counts once.
fn add_sources(sources: &[PathBuf], by_job: bool, totals: &mut Totals) -> Result<()> {
    let (records, runs): (Vec<&Path>, Vec<&Path>) =
        sources.iter().map(PathBuf::as_path).partition(|path| path.exists() && !folder::is_run(path));
    if by_job && sources.len() > 1 && !runs.is_empty() {
        return Err(Error::Input("--by job: a run's job ids are its own, so give that run alone".into()));
    }
    if !records.is_empty() {
        let recorded = RecordedJobs::read_all(&records)?;
        output::notices(&recorded.notices);
        recorded.jobs.iter().for_each(|job| totals.add(job));
    }
    for named in runs.into_iter().map(Some).chain(sources.is_empty().then_some(None)) {
        let run = runs::open(named)?;
        let start_date = run.header().start_date_ms;
        if start_date.is_none() && totals.needs_dates() {
            let needs = "which --from, --until, day and month need; only a replay of dated jobs has them";
            return Err(Error::Input(format!("{}: this run has no dates, {needs}", run.path().display())));
        }
        run.for_each_job(|job| totals.add_dated(job, start_date.unwrap_or_default()))?;
    }
    Ok(())
}

/// A month stands for its first day.
fn date(text: &str) -> Result<Time, &'static str> {
    let date =
        units::date(text).or_else(|| units::date(&format!("{text}-01")).filter(|_| text.len() == "2024-03".len()));
    date.ok_or("expected a date such as 2024-03, 2024-03-01 or 2024-03-01T09:30+01:00")
}

/// Does `work` with the groups in the file, if there is one, and then warns of the names there that no job had.
pub fn with_groups<T>(file: Option<&Path>, work: impl FnOnce(Option<&mut Groups>) -> Result<T>) -> Result<T> {
    let Some(path) = file else { return work(None) };
    let mut groups = Groups::parse(&input::read_text(path)?, &path.display().to_string())?;
    let done = work(Some(&mut groups))?;
    let unmatched = groups.unmatched();
    if !unmatched.is_empty() {
        output::notices([format!("{}: no job has {}", path.display(), unmatched.join(", "))]);
    }
    Ok(done)
}
