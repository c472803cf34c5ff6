//! `yarnsim explain`: where the time of a job, or of a whole run, went.

use std::path::{Path, PathBuf};

use yarnsim_report::{JobExplanation, RunExplanation, folder};

use crate::error::Result;
use crate::output::Format;
use crate::runs;

/// Say where a job's time went and what held it back, or rank the causes over a whole run
#[derive(clap::Args)]
#[command(after_help = "Example:\n  yarnsim explain runs/0001 slowest")]
pub struct Args {
    /// The run folder [default: the newest under runs/]
    run: Option<PathBuf>,

    /// A job's id, its id in the trace, its name, its number, its workflow, or `slowest`
    job: Option<String>,

    #[command(flatten)]
    format: Format,
}

pub fn execute(args: Args) -> Result<()> {
    let (named, job) = match (args.run, args.job) {
        (Some(word), None) if is_job(&word) => (None, Some(word.to_string_lossy().into_owned())),
        both => both,
    };
    let run = runs::open(named.as_deref())?;
    match job {
        Some(job) => args.format.print(&JobExplanation::in_run(&run, &run.find_job(&job)?)?),
        None => args.format.print(&RunExplanation::of(&run)?),
    }
}

/// A lone word that is no run names a job of the newest run.
fn is_job(word: &Path) -> bool {
    !word.exists() && word.components().count() == 1 && folder::numbered(word).is_none()
}
