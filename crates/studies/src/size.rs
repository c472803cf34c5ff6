//! Searches for the fewest nodes that meet some targets.

use std::sync::Arc;

use yarnsim_formats::{Loaded, Plan, limits};
use yarnsim_report::study::size::{SizeResult, Sizing, Target};

use crate::error::{Error, Result};
use crate::simulate::SeededScenarios;
use crate::{Threads, load, simulate};

/// What `yarnsim size` is asked.
#[derive(Clone, Debug)]
pub struct SizeSearch {
    pub targets: Vec<Target>,
    pub min_nodes: u32,
    /// `None` is 64 times as many as at the start.
    pub max_nodes: Option<u32>,
    /// How many seeds, counting up from the scenario's, must all meet the targets.
    pub seeds: u64,
    pub threads: Threads,
}

impl SizeSearch {
    /// Searches from the plan's own nodes. `on_load` sees the plan once it is loaded, and `on_size` each size before
    /// it is tried.
    pub fn run(&self, mut plan: Plan, on_load: impl FnOnce(&Loaded), on_size: impl Fn(u32)) -> Result<Sizing> {
        let loaded = load(plan.share_inputs(&Arc::default()))?;
        if !loaded.scenario.autoscaling.is_empty() {
            let problem = "this cluster sizes itself; sweep yarnsim.autoscale.max, or find a fixed size with \
                           -D yarnsim.autoscale.enabled=false";
            return Err(Error::Input(problem.into()));
        }
        on_load(&loaded);
        let (first_nodes, first_seed) = (loaded.scenario.nodes.len() as u32, loaded.scenario.seed);
        drop(loaded);
        let most = self.max_nodes.unwrap_or(first_nodes.max(self.min_nodes).saturating_mul(64).min(limits::NODES));
        if self.min_nodes > most {
            return Err(Error::Input(format!("--min-nodes {} is above --max-nodes {most}", self.min_nodes)));
        }
        Sizing::search(&self.targets, self.min_nodes..=most, first_nodes, |nodes| {
            on_size(nodes);
            self.worst_result(&plan, nodes, first_seed)
        })
    }

    fn worst_result(&self, plan: &Plan, nodes: u32, first_seed: u64) -> Result<SizeResult> {
        let blame = |error: Error| error.within(format_args!("with {nodes} nodes (--min-nodes can rule that out)"));
        let scenarios = SeededScenarios::load(plan.clone().nodes(nodes)?, first_seed).map_err(blame)?;
        let with_seed = |offset| {
            let run = scenarios.with_seed(first_seed.wrapping_add(offset)).and_then(simulate).map_err(blame)?;
            Ok(SizeResult::of(nodes, &run, &self.targets)?)
        };
        let results = self.threads.map((0..self.seeds).collect(), with_seed)?;
        results.into_iter().reduce(SizeResult::worse).ok_or_else(|| Error::Input("--seeds: expected at least 1".into()))
    }
}
