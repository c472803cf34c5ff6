//! `yarnsim usage`: who used how much CPU, memory, disk and network.

use std::path::{Path, PathBuf};

use clap::ValueEnum;
use yarnsim_formats::input;
use yarnsim_report::usage::{By, Groups, Price, Usage};
use yarnsim_report::{Job, folder};

use crate::error::{Error, Result};
use crate::output::{self, Format};
use crate::recorded;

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
    let jobs = match args.source.as_deref() {
        Some(path) if path.exists() && !folder::is_run(path) => recorded::jobs(path)?,
        run => crate::run::read(&folder::named_or_newest(run)?)?.jobs,
    };
    let groups = args.groups.as_deref().map(|path| read_groups(path, &jobs)).transpose()?;
    let by = match (args.by, &groups) {
        (None | Some(Grouping::Group), Some(groups)) => By::Group(groups),
        (Some(Grouping::Group), None) => {
            return Err(Error::Input("--by group: add --groups FILE, which says who belongs to each group".into()));
        }
        (None | Some(Grouping::Queue), _) => By::Queue,
        (Some(Grouping::User), _) => By::User,
        (Some(Grouping::Job), _) => By::Job,
    };
    args.prices.sort_by_key(|price| price.unit as u8);
    if args.prices.windows(2).any(|pair| pair[0].unit == pair[1].unit) {
        return Err(Error::Input("--price: a unit has two prices; give each once".into()));
    }
    let usage = Usage::of(&jobs, by, &args.prices);
    match (args.format.json, args.csv) {
        (true, _) => output::print(folder::json(&usage.rows)),
        (_, true) => output::print(usage.to_csv()),
        _ => output::print(usage),
    }
}

/// Also warns of names in the file that none of `jobs` has.
pub fn read_groups(path: &Path, jobs: &[Job]) -> Result<Groups> {
    let groups = Groups::parse(&input::read_text(path)?, &path.display().to_string())?;
    let unmatched = groups.unmatched(jobs);
    if !unmatched.is_empty() {
        output::note(format_args!("note: {}: no job has {}", path.display(), unmatched.join(", ")));
    }
    Ok(groups)
}
