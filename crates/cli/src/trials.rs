//! Replays that stay in memory, side by side on all cores: what `sweep`, `size` and `validate` are made of.

use std::num::NonZero;
use std::path::PathBuf;

use rayon::prelude::*;
use yarnsim_engine::{Options, Replay};
use yarnsim_formats::Plan;
use yarnsim_model::Scenario;
use yarnsim_report::study::Run;
use yarnsim_world::modelled_keys;

use crate::error::{Error, Result};
use crate::run::{header, stall_of};

/// The `--threads` flag.
#[derive(clap::Args, Clone, Copy)]
pub struct Cores {
    /// How many runs at once [default: one for each core]
    #[arg(long, value_name = "N")]
    threads: Option<NonZero<u16>>,
}

impl Cores {
    /// Does `work` for each of `items`, handing them out one at a time, and returns the results in the items' order.
    pub fn map<T: Send, R: Send>(self, items: Vec<T>, work: impl Fn(T) -> Result<R> + Sync) -> Result<Vec<R>> {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(self.threads.map_or(0, |threads| threads.get().into()));
        let pool = pool.build().map_err(|error| Error::Failed(format!("cannot start threads: {error}")))?;
        pool.install(|| items.into_par_iter().with_max_len(1).map(&work).collect())
    }
}

/// Checks every setting, and returns the notices and the inputs.
pub fn check(plan: &Plan) -> Result<(Vec<String>, Vec<PathBuf>)> {
    let loaded = plan.preview(&modelled_keys())?;
    let inputs = loaded.inputs().to_vec();
    Replay::new(loaded.scenario, Options::default())?;
    Ok((loaded.notices, inputs))
}

pub fn replay(plan: &Plan) -> Result<Run> {
    simulate(plan.preview(&modelled_keys())?.scenario)
}

pub fn simulate(scenario: Scenario) -> Result<Run> {
    let mut replay = Replay::new(scenario, Options::default())?;
    let mut run = Run::new(header(&replay, Vec::new()));
    let stall = stall_of(replay.run(&mut run))?;
    run.end(stall);
    Ok(run)
}
