//! `yarnsim validate`: replays recorded jobs, and sets the simulated times against the recorded ones.

use std::path::PathBuf;

use yarnsim_report::new_file;
use yarnsim_studies::Validator;

use crate::error::Result;
use crate::options::Options;
use crate::output::{self, Format};

/// Replay job histories, and show how close the simulated job times come to the recorded ones
///
/// The simulation sees how long each task took, but not when any task started or any job finished.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  yarnsim validate history/done --conf etc/hadoop --fit --plot replay.html")]
pub struct Args {
    /// A job history, a folder of them or a Rumen trace
    path: PathBuf,

    /// Fit the fixed overheads to every other job, and report the error on the rest
    #[arg(long)]
    fit: bool,

    /// Write the scatter plot to this new file, as HTML
    #[arg(long, value_name = "FILE")]
    plot: Option<PathBuf>,

    #[command(flatten)]
    format: Format,

    #[command(flatten)]
    options: Options,
}

pub fn execute(mut args: Args) -> Result<()> {
    args.plot.as_deref().map(new_file::check).transpose()?;
    // The run folder of these histories names them already.
    let Options { scenario, conf, workloads, scheduler, .. } = args.options.clone();
    if !(Options { scenario, conf, workloads, scheduler, ..Options::default() }).plan(None)?.has_workload(&args.path)? {
        args.options.workloads.insert(0, args.path.clone());
    }
    let loaded = args.options.load(None)?;
    output::notices(&loaded.notices);
    let validation = Validator::new(loaded.scenario)?.validate(args.path.display(), args.fit)?;
    let printed = args.format.print(&validation);
    args.plot.iter().try_for_each(|path| new_file::write(path, validation.html()))?;
    printed
}
