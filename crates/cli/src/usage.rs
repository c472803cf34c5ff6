//! `yarnsim usage`: who used how much CPU, memory, disk and network.

use std::path::{Path, PathBuf};

use clap::ValueEnum;
use yarnsim_formats::input;
use yarnsim_report::folder;
use yarnsim_report::usage::{By, Groups, Price, Totals};
use yarnsim_studies::RecordedJobs;

use crate::error::{Error, Result};
use crate::output::{self, Format};
use crate::runs;

/// Total CPU, memory, disk and network by queue, user, group or job
///
/// Sums of Hadoop's counters mislead, so the true figure stands beside each.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  yarnsim usage runs/0001 --by group --groups teams.toml --price vcore-hour=0.04")]
pub struct Args {
    /// A run folder, or job histories or a Rumen trace to total as recorded [default: the newest under runs/]
    #[arg(value_name = "RUN|HISTORY")]
    source: Option<PathBuf>,

    /// What a row stands for [default: group with --groups, or else queue]
    #[arg(long, ignore_case = true)]
    by: Option<Grouping>,

    /// A TOML file with a table of `users` and `queues` for each business group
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

#[derive(Clone, Copy, ValueEnum)]
enum Grouping {
    Queue,
    User,
    Group,
    Job,
}

pub fn execute(mut args: Args) -> Result<()> {
    args.prices.sort_by_key(|price| price.unit as u8);
    if args.prices.windows(2).any(|pair| pair[0].unit == pair[1].unit) {
        return Err(Error::Input("--price: a unit has two prices; give each once".into()));
    }
    let by_group = matches!(args.by, None | Some(Grouping::Group));
    let usage = with_groups(args.groups.as_deref().filter(|_| by_group), |groups| {
        let mut totals = Totals::new(match (args.by, groups) {
            (_, Some(groups)) => By::Group(groups),
            (Some(Grouping::Group), None) => {
                return Err(Error::Input("--by group: add --groups FILE, which says who belongs to each group".into()));
            }
            (None | Some(Grouping::Queue), None) => By::Queue,
            (Some(Grouping::User), None) => By::User,
            (Some(Grouping::Job), None) => By::Job,
        });
        match args.source.as_deref() {
            Some(path) if path.exists() && !folder::is_run(path) => {
                let recorded = RecordedJobs::read(path)?;
                output::notices(&recorded.notices);
                recorded.jobs.iter().for_each(|job| totals.add(job));
            }
            run => runs::open(run)?.for_each_job(|job| totals.add(job))?,
        }
        Ok(totals.into_usage(&args.prices))
    })?;
    match (args.format.json, args.csv) {
        (true, _) => output::print_json(&usage.rows),
        (_, true) => output::print(usage.to_csv()),
        _ => output::print(usage),
    }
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
