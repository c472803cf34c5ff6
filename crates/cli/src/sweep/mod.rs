//! `yarnsim sweep`: runs every combination of some settings over several seeds.

mod slurm;

use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use slurm::Share;
use yarnsim_report::study::sweep::{Factor, SweepFolder};
use yarnsim_report::study::{MEASURES, Measure};
use yarnsim_report::text::{count, counted};
use yarnsim_studies::{SHORTHANDS, Sweep};

use crate::error::Result;
use crate::options::{self, Cores, Options, define};
use crate::output::{self, Format};
use crate::run::DEFAULT_SCENARIO;
use crate::runs;

/// Run every combination of some settings over several seeds, on all cores
///
/// The first value of each setting is the baseline. The folder gets runs.csv, sweep.csv and report.html.
/// A scheduler may be the HOST:PORT of a program of your own, as for `run --scheduler-at`.
/// To go on with an interrupted sweep, repeat its command with the same --out, or use --resume.
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  yarnsim sweep day.toml --vary scheduler=fair,capacity --vary load=1,1.5 --seeds 10"
)]
pub struct Args {
    /// A Hadoop key, `scheduler`, `nodes` or `load`, and its values; write a comma within a value as \,
    #[arg(long, value_name = "KEY=A,B,...", value_parser = parse_factor, required_unless_present = "resume")]
    vary: Vec<Factor>,

    /// How many seeds, counting up from the scenario's
    #[arg(long, value_name = "N", default_value_t = 5)]
    seeds: usize,

    /// The sweep's folder [default: the next number under runs/]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,

    /// Do what is left of the sweep in this folder, and gather its results
    #[arg(long, value_name = "DIR", conflicts_with_all = ["vary", "seeds", "out", "Options"])]
    resume: Option<PathBuf>,

    /// Run nothing, and write a Slurm script for a job array of this many tasks
    #[arg(long, value_name = "TASKS", value_parser = clap::value_parser!(u32).range(1..), conflicts_with = "share")]
    slurm: Option<u32>,

    /// Do only this share of the runs, as in 2/8, and gather nothing
    #[arg(long, value_name = "I/N", requires = "resume")]
    share: Option<Share>,

    /// What the printed table shows; may be repeated
    #[arg(long = "measure", value_name = "NAME", default_values = ["job_time_mean_ms", "job_time_p95_ms"])]
    #[arg(value_parser = measure_parser())]
    measures: Vec<&'static Measure>,

    /// Print the table for this queue alone
    #[arg(long)]
    queue: Option<String>,

    #[command(flatten)]
    cores: Cores,

    #[command(flatten)]
    format: Format,

    #[command(flatten)]
    options: Options,
}

/// Reads `KEY=A,B,...`.
fn parse_factor(text: &str) -> Result<Factor, String> {
    // No argument can hold a NUL, so one can stand in for an escaped comma.
    let (key, values) = define(&text.replace("\\,", "\0")).map_err(|_| "expected KEY=A,B,...")?;
    if !key.contains('.') && !SHORTHANDS.contains(&key.as_str()) {
        return Err(format!("expected a Hadoop key, or one of {}", SHORTHANDS.join(", ")));
    }
    let values: Vec<String> = values.split(',').map(|value| value.trim().replace('\0', ",")).collect();
    if values.iter().any(String::is_empty) { Err("a value is empty".into()) } else { Ok(Factor { key, values }) }
}

fn measure_parser() -> impl TypedValueParser<Value = &'static Measure> {
    let names = PossibleValuesParser::new(MEASURES.iter().map(|measure| measure.name));
    names.try_map(|name| Measure::named(&name).ok_or("unknown measure"))
}

pub fn execute(args: Args) -> Result<()> {
    let threads = args.cores.threads();
    let sweep = match &args.resume {
        Some(path) => Sweep::open(path)?,
        None => {
            let out = args.out.as_deref();
            SweepFolder::check(out)?;
            Sweep::create(args.options.plan(Some(DEFAULT_SCENARIO))?, &args.vary, args.seeds, out, threads)?
        }
    };
    options::note_release(sweep.plan_stored_by.as_deref());
    output::notices(&sweep.notices);
    let folder = &sweep.folder;
    runs::note_other_release(&folder.release, "this sweep");
    if let Some(tasks) = args.slurm {
        return slurm::write_script(folder, tasks);
    }
    let runs = (0..folder.design.runs()).filter(|&run| args.share.is_none_or(|share| share.has(run)));
    let (done, left): (Vec<_>, Vec<_>) = runs.partition(|&run| folder.is_done(run));
    let (all, done) = (counted(done.len() + left.len(), "run"), count(done.len()));
    output::note(format_args!("The sweep is in {}: {all}, {done} done already", folder.path.display()));
    if !left.is_empty() {
        let bar = output::progress(left.len(), "runs");
        bar.tick();
        sweep.run(&left, threads, || bar.inc(1))?;
    }
    if args.share.is_some() {
        return Ok(());
    }
    args.format.print(&folder.merge()?.view(args.queue.as_deref(), args.measures)?)
}
