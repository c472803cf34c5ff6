//! `yarnsim run`: replays a scenario and writes its run folder.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use yarnsim_engine::{Ending, Replay};
use yarnsim_live::{Address, RemoteScheduler};
use yarnsim_model::ClusterStamp;
use yarnsim_report::folder::{self, Durability};
use yarnsim_report::{Header, RunWriter, text};

use crate::error::{Error, Result};
use crate::options::Options;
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
    let mut loaded = args.options.load(Some(DEFAULT_SCENARIO))?;
    let resolved = loaded.resolved();
    let options = yarnsim_engine::Options { attempts: args.attempts, every_heartbeat: args.every_heartbeat };
    let (failure, mut replay) = match args.scheduler_at {
        Some(address) => {
            loaded.notices.iter_mut().for_each(|it| *it = it.replace("the Fifo scheduler", "an outside scheduler"));
            loaded.notices.push("A program outside yarnsim scheduled this run; repeat it with --scheduler-at.".into());
            let scheduler = RemoteScheduler::connect(address, &loaded.scenario.nodes)?;
            (scheduler.failure(), Replay::with_scheduler(loaded.scenario, options, |_| scheduler)?)
        }
        None => (Arc::default(), Replay::new(loaded.scenario, options)?),
    };
    let header = header(&replay, loaded.notices);
    let mut writer = RunWriter::create(args.out.as_deref(), header, &resolved, args.attempts, Durability::AtEnd)?;
    let folder = writer.folder().to_owned();

    let ending = play(&mut replay, &mut writer, &failure);
    let stall = match failure.get().map_or_else(|| stall_of(ending), |failure| Err(Error::Failed(failure.clone()))) {
        Ok(stall) => stall,
        Err(error) => {
            writer.abandon()?;
            return Err(error);
        }
    };
    let summary = writer.finish(stall.clone())?;
    let printed = args.format.print(&summary);
    runs::announce(&folder);
    stall.map_or(printed, |cause| Err(Error::Stalled(cause)))
}

pub fn header(replay: &Replay, notices: Vec<String>) -> Header {
    let scheduler = replay.resource_manager().scheduler().name();
    Header::new(replay.world().scenario(), scheduler, ClusterStamp::REPLAY, notices)
}

/// The cause of the run's stall, if it had one. A run that was cut short has no results.
pub fn stall_of(ending: Ending) -> Result<Option<String>> {
    match ending {
        Ending::Finished => Ok(None),
        Ending::Stalled(cause) => Ok(Some(cause)),
        Ending::OverLimit(problem) => Err(Error::Input(problem)),
    }
}

/// Plays to the end under a progress bar, or until the disk or the scheduler fails.
fn play(replay: &mut Replay, writer: &mut RunWriter, failure: &OnceLock<String>) -> Ending {
    const INSTANTS_PER_REDRAW: usize = 1 << 14;
    let bar = output::progress(replay.world().scenario().jobs.len(), "jobs");
    while !writer.has_failed() && failure.get().is_none() {
        match (0..INSTANTS_PER_REDRAW).take_while(|_| failure.get().is_none()).find_map(|_| replay.step(writer)) {
            Some(ending) => return ending,
            None => bar.set_message(format!("at {}", text::duration(replay.now().0))),
        }
        bar.set_position(writer.ended_jobs());
    }
    Ending::Finished
}
