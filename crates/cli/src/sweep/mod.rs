//! `yarnsim sweep`: runs every combination of some settings over several seeds.

mod factors;
mod slurm;

use std::collections::BTreeSet;
use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use slurm::Share;
use yarnsim_formats::Plan;
use yarnsim_report::study::sweep::{Design, Factor, SweepFolder};
use yarnsim_report::study::{MEASURES, Measure};
use yarnsim_report::text::{count, counted};
use yarnsim_world::modelled_keys;

use crate::error::{Error, Result};
use crate::options::{self, Options};
use crate::output::{self, Format};
use crate::run::DEFAULT_SCENARIO;
use crate::runs;
use crate::trials::{self, Cores};

/// Run every combination of some settings over several seeds, on all cores
///
/// The first value of each setting is the baseline. The folder gets runs.csv, sweep.csv and report.html.
/// To go on with an interrupted sweep, repeat its command with the same --out, or use --resume.
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  yarnsim sweep day.toml --vary scheduler=fair,capacity --vary load=1,1.5 --seeds 10"
)]
pub struct Args {
    /// A Hadoop key, `scheduler`, `nodes` or `load`, and its values; write a comma within a value as \,
    #[arg(long, value_name = "KEY=A,B,...", value_parser = factors::parse, required_unless_present = "resume")]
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

fn measure_parser() -> impl TypedValueParser<Value = &'static Measure> {
    let names = PossibleValuesParser::new(MEASURES.iter().map(|measure| measure.name));
    names.try_map(|name| Measure::named(&name).ok_or("unknown measure"))
}

pub fn execute(args: Args) -> Result<()> {
    let sweep = match &args.resume {
        Some(path) => SweepFolder::open(path)?,
        None => begin(&args)?,
    };
    runs::note_other_release(&sweep.release, "this sweep");
    if let Some(tasks) = args.slurm {
        return slurm::write_script(&sweep, tasks);
    }
    let runs = (0..sweep.design.runs()).filter(|&run| args.share.is_none_or(|share| share.has(run)));
    let (done, left): (Vec<_>, Vec<_>) = runs.partition(|&run| sweep.is_done(run));
    let (all, done) = (counted(done.len() + left.len(), "run"), count(done.len()));
    output::note(format_args!("The sweep is in {}: {all}, {done} done already", sweep.path.display()));
    if !left.is_empty() {
        sweep.check_writable()?;
        carry_out(&sweep, left, args.cores)?;
    }
    if args.share.is_some() {
        return Ok(());
    }
    args.format.print(&sweep.merge()?.view(args.queue.as_deref(), args.measures)?)
}

/// Checks every variant first, so that a bad value costs no time and leaves no folder.
fn begin(args: &Args) -> Result<SweepFolder> {
    SweepFolder::check(args.out.as_deref())?;
    let plan = args.options.plan(Some(DEFAULT_SCENARIO))?;
    let mut loaded = options::load(&factors::announced(&plan, &args.vary))?;
    let factors = factors::join(&factors::stored(&args.vary, &plan, &loaded)?)?;
    let design = Design { factors, first_seed: loaded.scenario.seed, seeds: args.seeds };
    design.check().map_err(|problem| Error::Input(format!("--vary and --seeds: {problem}")))?;
    let check = |variant| factors::with_variant(&plan, &design, variant, |plan| trials::check(plan));
    let mut notices = BTreeSet::new();
    for (its_notices, inputs) in args.cores.map((0..design.variants()).collect(), check)? {
        notices.extend(its_notices);
        loaded.pin_inputs(&inputs)?;
    }
    loaded.pin_inputs(&factors::mapping_rule_files(&design.factors))?;
    output::notices(notices);
    Ok(SweepFolder::create_or_resume(args.out.as_deref(), design, &loaded.resolved())?)
}

fn carry_out(sweep: &SweepFolder, runs: Vec<usize>, cores: Cores) -> Result<()> {
    let (design, plan) = (&sweep.design, Plan::read(&sweep.scenario())?);
    let bar = output::progress(runs.len(), "runs");
    bar.tick();
    let one = |number| {
        // Loading checks that the inputs are still what the other runs read.
        let replay =
            |plan: &mut Plan| trials::simulate(plan.seed(design.seed_of(number)).load(&modelled_keys())?.scenario);
        sweep.save(number, &factors::with_variant(&plan, design, design.variant_of(number), replay)?)?;
        bar.inc(1);
        Ok(())
    };
    cores.map(runs, one).map(drop)
}
