//! `yarnsim run`: replays a scenario and writes its run folder.

use std::path::PathBuf;

use yarnsim_engine::Replay;
use yarnsim_live::{Address, RemoteScheduler};
use yarnsim_report::{folder, text};
use yarnsim_studies::Runner;

use crate::error::{Error, Result};
use crate::options::{self, Options};
use crate::output::{self, Format};
use crate::runs;

/// What runs when the user names neither a scenario nor a workload.
pub const DEFAULT_SCENARIO: &str = include_str!("../sim-configs/default.toml");

/// Replay a workload in virtual time, and write a run folder
///
/// With no scenario and no workload, this runs two jobs both uber and not.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  yarnsim run --workload FB-2009.tsv --nodes 600 --scheduler fair --out runs/fair")]
pub struct Args {
    /// The run folder, which must be new or empty [default: the next number under runs/]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,

    /// Write attempts.csv, with a row for every task attempt
    #[arg(long)]
    attempts: bool,

    /// Skip no heartbeat: slower, with the same results
    #[arg(long)]
    every_heartbeat: bool,

    /// Let a program of your own schedule: a gRPC server of proto/yarnsim/v1/scheduler.proto
    #[arg(long, value_name = "ADDR", conflicts_with = "scheduler")]
    scheduler_at: Option<Address>,

    #[command(flatten)]
    format: Format,

    #[command(flatten)]
    options: Options,
}

pub fn execute(mut args: Args) -> Result<()> {
    folder::check(args.out.as_deref())?;
    if args.scheduler_at.is_some() {
        // FIFO takes the jobs of any queue, and so leaves them as they are.
        args.options.scheduler = Some("fifo".to_owned());
    }
    let mut plan = args.options.plan(Some(DEFAULT_SCENARIO))?;
    if args.scheduler_at.is_some() {
        plan.outside_scheduler();
    }
    let mut loaded = options::load(&plan)?;
    output::notices(yarnsim_studies::overload(&loaded.scenario));
    let jobs = loaded.scenario.jobs.iter().filter(|job| !job.is_background).count();
    let (start, out) = (loaded.scenario.start, args.out.as_deref());
    let options = yarnsim_engine::Options { attempts: args.attempts, every_heartbeat: args.every_heartbeat };
    let runner = match args.scheduler_at {
        Some(address) => {
            loaded.notices.push("A program outside yarnsim scheduled this run; repeat it with --scheduler-at.".into());
            let scheduler = RemoteScheduler::connect(address, &loaded.scenario)?;
            let replay = |scenario, options| Replay::with_scheduler(scenario, options, |_| scheduler);
            Runner::with_replay(loaded, options, out, replay)?
        }
        None => Runner::new(loaded, options, out)?,
    };
    let bar = output::progress(jobs, "jobs");
    let run = runner.run(move |now, ended_jobs| {
        bar.set_message(format!("at {}", text::duration(now - start)));
        bar.set_position(ended_jobs);
    })?;
    let printed = args.format.print(&run.summary);
    runs::announce(&run.folder);
    run.stall.map_or(printed, |cause| Err(Error::Stalled(cause)))
}
