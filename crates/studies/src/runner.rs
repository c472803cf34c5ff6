//! Replays a scenario into a run folder.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use yarnsim_engine::{Ending, Options, Replay};
use yarnsim_formats::Loaded;
use yarnsim_model::{ConfError, Scenario, Time};
use yarnsim_report::folder::Durability;
use yarnsim_report::{RunWriter, Summary};

use crate::error::{Error, Result};
use crate::simulate::{header, stall_of};

/// How many instants are played between two reports of progress.
const INSTANTS_PER_REPORT: usize = 1 << 14;

/// A replay and its new run folder, as `yarnsim run` makes them.
pub struct Runner {
    replay: Replay,
    writer: RunWriter,
    failure: Arc<OnceLock<String>>,
}

/// A run whose folder is complete.
pub struct FinishedRun {
    pub folder: PathBuf,
    pub summary: Summary,
    /// Why the cluster could make no further progress, if it stalled.
    pub stall: Option<String>,
}

impl Runner {
    /// `out` must be new or empty. `None` is the next number under `runs/`.
    pub fn new(loaded: Loaded, options: Options, out: Option<&Path>) -> Result<Runner> {
        Runner::with_replay(loaded, options, out, Replay::new)
    }

    /// The same with a replay of your own making, such as one by [`Replay::with_scheduler`].
    pub fn with_replay(
        loaded: Loaded,
        options: Options,
        out: Option<&Path>,
        replay: impl FnOnce(Scenario, Options) -> Result<Replay, ConfError>,
    ) -> Result<Runner> {
        let resolved = loaded.resolved();
        let attempts = options.attempts;
        let replay = replay(loaded.scenario, options)?;
        let writer = RunWriter::create(out, header(&replay, loaded.notices), &resolved, attempts, Durability::AtEnd)?;
        Ok(Runner { replay, writer, failure: Arc::default() })
    }

    /// Has the run end with [`Error::Failed`] once `failure` is set, as by a remote scheduler that has gone.
    #[must_use]
    pub fn failing_on(self, failure: Arc<OnceLock<String>>) -> Runner {
        Runner { failure, ..self }
    }

    /// Plays to the end. Now and then `progress` is told the simulated time and how many jobs have ended.
    pub fn run(mut self, progress: impl FnMut(Time, u64)) -> Result<FinishedRun> {
        let ending = self.play(progress);
        let stall = match self.failure.get() {
            Some(failure) => Err(Error::Failed(failure.clone())),
            None => stall_of(ending),
        };
        match stall {
            Ok(stall) => {
                let folder = self.writer.folder().to_owned();
                Ok(FinishedRun { folder, summary: self.writer.finish(stall.clone())?, stall })
            }
            Err(error) => {
                self.writer.abandon()?;
                Err(error)
            }
        }
    }

    /// Stops early if the disk or the scheduler fails.
    fn play(&mut self, mut progress: impl FnMut(Time, u64)) -> Ending {
        while !self.writer.has_failed() && self.failure.get().is_none() {
            let mut instants = (0..INSTANTS_PER_REPORT).take_while(|_| self.failure.get().is_none());
            if let Some(ending) = instants.find_map(|_| self.replay.step(&mut self.writer)) {
                return ending;
            }
            progress(self.replay.now(), self.writer.ended_jobs());
        }
        Ending::Finished
    }
}
