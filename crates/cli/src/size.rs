//! `yarnsim size`: the fewest nodes that meet a target.

use std::path::PathBuf;

use yarnsim_formats::{limits, units};
use yarnsim_report::new_file;
use yarnsim_report::study::size::{SizeResult, Sizing, Target};

use crate::error::{Error, Result};
use crate::options::{Options, node_count};
use crate::output::{self, Format};
use crate::run::DEFAULT_SCENARIO;
use crate::trials::{self, Cores};

/// Find the fewest nodes that meet a target
///
/// The search starts from the scenario's nodes, or from --nodes. A size misses the target if it rejects, fails, kills
/// or stalls a job that did not fail in its record too. If no size that is allowed meets it, the exit code is 1.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  yarnsim size day.toml --target \"p95 job time under 10 minutes in queue prod\"")]
pub struct Args {
    /// What must hold: a percentile, mean or max of job time, wait or AM wait, or the makespan; may be repeated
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
    let loaded = args.options.load(Some(DEFAULT_SCENARIO))?;
    output::notices(&loaded.notices);
    let (first, first_seed) = (loaded.scenario.nodes.len() as u32, loaded.scenario.seed);
    let most = args.max_nodes.unwrap_or((64 * first.max(args.min_nodes)).min(limits::NODES));
    if args.min_nodes > most {
        return Err(Error::Input(format!("--min-nodes {} is above --max-nodes {most}", args.min_nodes)));
    }
    let plan = args.options.plan(Some(DEFAULT_SCENARIO))?;
    let bar = output::progress(0, "sizes");
    let try_size = |nodes| {
        bar.inc_length(1);
        bar.set_message(format!("trying {nodes} nodes"));
        let with_seed = |offset| {
            let run = trials::replay(plan.clone().nodes(nodes)?.seed(first_seed.wrapping_add(offset)));
            Ok(SizeResult::of(
                nodes,
                &run.map_err(|error| error.within(format_args!("with {nodes} nodes (--min-nodes can rule that out)")))?,
                &args.targets,
            )?)
        };
        let worst = args.cores.map((0..args.seeds).collect(), with_seed)?.into_iter().reduce(SizeResult::worse);
        bar.inc(1);
        Ok::<_, Error>(worst.expect("there is at least one seed"))
    };
    let sizing = Sizing::search(&args.targets, args.min_nodes..=most, first, try_size)?;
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
