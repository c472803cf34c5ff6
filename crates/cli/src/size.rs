//! `yarnsim size`: the fewest nodes that meet a target.

use std::path::PathBuf;

use yarnsim_formats::{Loaded, units};
use yarnsim_report::new_file;
use yarnsim_report::study::size::Target;
use yarnsim_studies::SizeSearch;

use crate::error::{Error, Result};
use crate::options::{self, Cores, Options, node_count};
use crate::output::{self, Format};
use crate::run::DEFAULT_SCENARIO;

/// Find the fewest nodes that meet a target
///
/// The search starts from the scenario's nodes, or from --nodes. A size misses the target if it rejects, fails, kills
/// or stalls a job that did not fail in its record too. If no size that is allowed meets it, the exit code is 1.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  yarnsim size day.toml --target \"p95 job time under 10 minutes in queue prod\"")]
pub struct Args {
    /// What must hold: a percentile, mean or max of job time, wait, AM wait, workflow time or lateness, the makespan,
    /// or "no missed deadlines"; may be repeated
    #[arg(long = "target", value_name = "TARGET", required = true)]
    #[arg(value_parser = |text: &str| Target::parse(text, units::duration))]
    targets: Vec<Target>,

    /// The fewest nodes to try
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = node_count)]
    min_nodes: u32,

    /// The most nodes to try [default: 64 times as many as at the start]
    #[arg(long, value_name = "N", value_parser = node_count)]
    max_nodes: Option<u32>,

    /// How many seeds, counting up from the scenario's, must all meet the target
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u64).range(1..=1000))]
    seeds: u64,

    /// Also draw the curve in this new HTML file
    #[arg(long, value_name = "FILE")]
    plot: Option<PathBuf>,

    #[command(flatten)]
    cores: Cores,

    #[command(flatten)]
    format: Format,

    #[command(flatten)]
    options: Options,
}

pub fn execute(args: Args) -> Result<()> {
    args.plot.as_deref().map(new_file::check).transpose()?;
    let Args { targets, min_nodes, max_nodes, seeds, .. } = args;
    let search = SizeSearch { targets, min_nodes, max_nodes, seeds, threads: args.cores.threads() };
    let bar = output::progress(0, "sizes");
    let on_load = |loaded: &Loaded| {
        options::note_release(loaded.stored_by.as_deref());
        output::notices(&loaded.notices);
    };
    let on_size = |nodes| {
        bar.set_position(bar.length().unwrap_or(0));
        bar.inc_length(1);
        bar.set_message(format!("trying {nodes} nodes"));
    };
    let sizing = search.run(args.options.plan(Some(DEFAULT_SCENARIO))?, on_load, on_size)?;
    drop(bar);
    let printed = args.format.print(&sizing);
    args.plot.iter().try_for_each(|path| new_file::write(path, sizing.page()))?;
    printed?;
    let remedy = if sizing.is_flat() {
        "the curve is flat, so more nodes cannot help; `yarnsim explain` on a run shows what holds the jobs back"
    } else {
        "no size that was tried meets the target; raise --max-nodes"
    };
    sizing.nodes.map(drop).ok_or_else(|| Error::Failed(remedy.into()))
}
