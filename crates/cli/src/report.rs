//! `yarnsim report`: redraws a run's page, and exports its attempts for Perfetto.

use std::path::PathBuf;

use yarnsim_report::{html, new_file, write_trace};

use crate::error::Result;
use crate::{output, runs, usage};

/// Redraw a run's report.html, or export its attempts for Perfetto
///
/// It prints the path of what it wrote.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  yarnsim report runs/0001 --job wordcount --groups teams.toml")]
pub struct Args {
    /// A run folder [default: the newest under runs/]
    run: Option<PathBuf>,

    /// A job to draw or export: its id, its id in the trace, its name, its number, or `slowest`
    #[arg(long = "job", value_name = "JOB")]
    jobs: Vec<String>,

    /// Show usage by the business groups in this file, as `yarnsim usage` does
    #[arg(long, value_name = "FILE")]
    groups: Option<PathBuf>,

    /// Write the attempts to this new file, for Perfetto, in place of the page; the run needs --attempts
    #[arg(long, value_name = "FILE", conflicts_with = "groups")]
    trace: Option<PathBuf>,
}

pub fn execute(args: Args) -> Result<()> {
    let run = runs::open(args.run.as_deref())?;
    args.trace.as_deref().map(new_file::check).transpose()?;
    let jobs = args.jobs.iter().map(|job| run.find_job(job)).collect::<Result<Vec<_>, _>>()?;
    let written = match args.trace {
        Some(trace) => write_trace(&run, &jobs, &trace).map(|()| trace)?,
        None => usage::with_groups(args.groups.as_deref(), |groups| Ok(html::redraw(&run, &jobs, groups)?))?,
    };
    output::print(format_args!("{}\n", written.display()))
}
