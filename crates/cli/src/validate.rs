//! `yarnsim validate`: replays recorded jobs, and sets the simulated times against the recorded ones.

use std::path::{Path, PathBuf};

use yarnsim_formats::{Loaded, captured};
use yarnsim_report::new_file;
use yarnsim_studies::Validator;

use crate::error::Result;
use crate::options::Options;
use crate::output::{self, Format};

/// Replay job histories, and show how close the simulated job times come to the recorded ones
///
/// The simulation sees how long each task took, but not when any task started or any job finished.
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  yarnsim validate history/done --conf etc/hadoop --fit --plot replay.html\n  \
                        yarnsim validate before-tuning --against after-tuning")]
pub struct Args {
    /// A captured cluster, a job history, a folder of them or a Rumen trace
    path: PathBuf,

    /// Replay PATH with the settings and the cluster of this other record of the same jobs, and compare with that one
    #[arg(long, value_name = "OTHER", conflicts_with = "fit")]
    against: Option<PathBuf>,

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

pub fn execute(args: Args) -> Result<()> {
    args.plot.as_deref().map(new_file::check).transpose()?;
    let loaded = load(&args.path, args.options.clone())?;
    output::notices(&loaded.notices);
    let validator = match &args.against {
        Some(path) => {
            let other = load(path, args.options)?;
            let its_own = other.notices.iter().filter(|notice| !loaded.notices.contains(notice));
            output::notices(its_own.map(|notice| format!("{}: {notice}", path.display())));
            Validator::against(&loaded.scenario, other.scenario)?
        }
        None => Validator::new(loaded.scenario)?,
    };
    let validation = validator.validate(args.path.display(), args.fit)?;
    let printed = args.format.print(&validation);
    args.plot.iter().try_for_each(|path| new_file::write(path, validation.html()))?;
    printed
}

fn load(path: &Path, mut options: Options) -> Result<Loaded> {
    if options.scenario.is_none() && captured::is_capture(path) {
        options.scenario = Some(path.to_owned());
    }
    // The run folder of these histories names them already.
    let Options { scenario, inputs, conf, workloads, scheduler, .. } = options.clone();
    if !(Options { scenario, inputs, conf, workloads, scheduler, ..Options::default() })
        .plan(None)?
        .has_workload(path)?
    {
        options.workloads.insert(0, path.to_owned());
    }
    Ok(options.load(None)?)
}
