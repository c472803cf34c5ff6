//! `yarnsim run`: replays a scenario and writes its run folder.

use std::path::{Path, PathBuf};

use yarnsim_engine::{Ending, Replay};
use yarnsim_model::ClusterStamp;
use yarnsim_report::folder::Durability;
use yarnsim_report::{Header, Run, RunWriter, text};

use crate::error::{Error, Result};
use crate::options::Options;
use crate::output::{self, Format};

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

    #[command(flatten)]
    format: Format,

    #[command(flatten)]
    options: Options,
}

pub fn execute(args: Args) -> Result<()> {
    let loaded = args.options.load(Some(DEFAULT_SCENARIO))?;
    let resolved = loaded.resolved();
    let options = yarnsim_engine::Options { attempts: args.attempts, every_heartbeat: args.every_heartbeat };
    let mut replay = Replay::new(loaded.scenario, options)?;
    let header = header(&replay, loaded.notices);
    let mut writer = RunWriter::create(args.out.as_deref(), header, &resolved, args.attempts, Durability::AtEnd)?;
    let folder = writer.folder().to_owned();

    let stall = play(&mut replay, &mut writer);
    let summary = writer.finish(stall.clone())?;
    let printed = args.format.print(&summary);
    output::note(format_args!("\nThe run is in {}", folder.display()));
    stall.map_or(printed, |cause| Err(Error::Stalled(cause)))
}

/// Reads a run folder, with a warning if the run has not ended.
pub fn read(folder: &Path) -> Result<Run> {
    let run = Run::read(folder)?;
    if run.header.ending == yarnsim_report::Ending::Unfinished {
        let folder = folder.display();
        output::note(format_args!("note: {folder} has not ended, or was killed; only the jobs that had ended count"));
    }
    Ok(run)
}

pub fn header(replay: &Replay, notices: Vec<String>) -> Header {
    let scheduler = replay.resource_manager().scheduler().name();
    Header::new(replay.world().scenario(), scheduler, ClusterStamp::REPLAY, notices)
}

/// Plays to the end under a progress bar, or until the disk refuses. Returns the cause of a stall.
fn play(replay: &mut Replay, writer: &mut RunWriter) -> Option<String> {
    const INSTANTS_PER_REDRAW: usize = 1 << 14;
    let bar = output::progress(replay.world().scenario().jobs.len(), "jobs");
    while !writer.has_failed() {
        match (0..INSTANTS_PER_REDRAW).find_map(|_| replay.step(writer)) {
            Some(Ending::Finished) => break,
            Some(Ending::Stalled(cause)) => return Some(cause),
            None => bar.set_message(format!("at {}", text::duration(replay.now().0))),
        }
        bar.set_position(writer.ended_jobs());
    }
    None
}
