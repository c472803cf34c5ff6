//! Replays that stay in memory: what sweeps, size searches and validation are made of.

use yarnsim_engine::{Ending, Options, Replay};
use yarnsim_formats::{Loaded, Plan};
use yarnsim_live::{Address, RemoteScheduler};
use yarnsim_model::{ClusterStamp, Scenario};
use yarnsim_report::Header;
use yarnsim_report::study::Run;

use crate::error::{Error, Result};
use crate::preview;

/// Replays a scenario, and writes nothing. A stall is no error: the run's header has its cause.
pub fn simulate(scenario: Scenario) -> Result<Run> {
    play(Replay::new(scenario, Options::default())?)
}

/// The same under the scheduler that serves `scheduler.proto` at this address.
pub(crate) fn simulate_outside(scenario: Scenario, address: Address) -> Result<Run> {
    let scheduler = RemoteScheduler::connect(address, &scenario).map_err(|error| Error::Failed(error.to_string()))?;
    play(Replay::with_scheduler(scenario, Options::default(), |_| scheduler)?)
}

fn play(mut replay: Replay) -> Result<Run> {
    let mut run = Run::new(header(&replay, Vec::new()));
    let stall = stall_of(replay.run(&mut run))?;
    run.end(stall);
    Ok(run)
}

/// One plan's scenario under several seeds. They share one copy of the jobs, unless the seed decides the jobs.
pub(crate) struct SeededScenarios {
    plan: Plan,
    first: Scenario,
    depends_on_seed: bool,
}

impl SeededScenarios {
    pub fn load(plan: &mut Plan, first_seed: u64) -> Result<SeededScenarios> {
        let Loaded { scenario, depends_on_seed, .. } = preview(plan.seed(first_seed))?;
        Ok(SeededScenarios { plan: plan.clone(), first: scenario, depends_on_seed })
    }

    pub fn with_seed(&self, seed: u64) -> Result<Scenario> {
        if self.depends_on_seed && seed != self.first.seed {
            return Ok(preview(self.plan.clone().seed(seed))?.scenario);
        }
        Ok(Scenario { seed, ..self.first.clone() })
    }
}

pub(crate) fn header(replay: &Replay, notices: Vec<String>) -> Header {
    let scheduler = replay.resource_manager().scheduler().name();
    Header::new(replay.world().scenario(), scheduler, ClusterStamp::REPLAY, notices)
}

/// The cause of the run's stall, if it had one. A run that was cut short has no results.
pub(crate) fn stall_of(ending: Ending) -> Result<Option<String>> {
    match ending {
        Ending::Finished => Ok(None),
        Ending::Stalled(cause) => Ok(Some(cause)),
        Ending::OverLimit(problem) => Err(Error::Input(problem)),
        Ending::SchedulerFailed(error) => Err(Error::Failed(error)),
    }
}
