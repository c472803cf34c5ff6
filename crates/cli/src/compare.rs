//! `yarnsim compare`: two runs of one workload, side by side.

use std::path::PathBuf;

use yarnsim_formats::hadoop::{Modelled, shown_value};
use yarnsim_report::study::Comparison;
use yarnsim_world::modelled_keys;

use crate::error::Result;
use crate::output::{self, Format};
use crate::runs;

/// Set two runs of one workload side by side
///
/// Figures count the jobs that succeeded in both. The others are listed first, and a run that lost jobs
/// is credited no gain.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  yarnsim compare runs/fair runs/capacity")]
pub struct Args {
    /// The run folder to compare from
    a: PathBuf,

    /// The run folder to compare it with
    b: PathBuf,

    #[command(flatten)]
    format: Format,
}

pub fn execute(args: Args) -> Result<()> {
    let (a, b) = (runs::open(Some(&args.a))?, runs::open(Some(&args.b))?);
    let (of_a, of_b) = (&a.header().release, &b.header().release);
    if of_a != of_b {
        output::notices([format!(
            "yarnsim {of_a} wrote A and {of_b} wrote B, so their figures may differ for that reason alone; \
             repeat both with `yarnsim run FOLDER`"
        )]);
    }
    let modelled = Modelled::new(&modelled_keys());
    args.format.print(&Comparison::of([&a, &b], |key, value| shown_value(key, value, &modelled))?)
}
