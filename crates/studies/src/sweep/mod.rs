//! Runs every combination of some settings over several seeds.

mod factors;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use factors::SHORTHANDS;
use factors::{blaming, variant_plan};
use rayon::prelude::*;
use yarnsim_engine::{Options, Replay};
use yarnsim_formats::{InputCache, Plan};
use yarnsim_model::Scenario;
use yarnsim_report::study::sweep::{Design, Factor, SweepFolder};

use crate::error::{Error, Result};
use crate::simulate::{SeededScenarios, simulate_outside};
use crate::{Threads, load, preview, simulate};

/// A sweep's folder, and the parsed inputs that its runs share.
pub struct Sweep {
    /// Holds the design and the finished runs, and gathers the results.
    pub folder: SweepFolder,
    /// What was assumed in any variant. Empty for a sweep that was only opened.
    pub notices: BTreeSet<String>,
    /// The release that stored the plan that the sweep was created from, if one did.
    pub plan_stored_by: Option<String>,
    cache: Arc<InputCache>,
}

impl Sweep {
    /// Makes the folder `out`, or opens it if it holds the same sweep. `None` is the next number under `runs/`.
    ///
    /// Every variant is checked first, so that a bad value costs no time and leaves no folder.
    pub fn create(
        mut plan: Plan,
        vary: &[Factor],
        seeds: usize,
        out: Option<&Path>,
        threads: Threads,
    ) -> Result<Sweep> {
        let cache = Arc::default();
        plan.share_inputs(&cache);
        let mut loaded = load(&factors::announced(&plan, vary))?;
        let factors = factors::join(&factors::stored(vary, &plan, &loaded)?)?;
        let design = Design { factors, first_seed: loaded.scenario.seed, seeds };
        design.check().map_err(|problem| Error::Input(format!("--vary and --seeds: {problem}")))?;
        let check_variant = |variant| blaming(&design, variant, || check(&variant_plan(&plan, &design, variant)?));
        let mut notices = BTreeSet::new();
        for (its_notices, inputs) in threads.map((0..design.variants()).collect(), check_variant)? {
            notices.extend(its_notices);
            loaded.pin_inputs(&inputs)?;
        }
        loaded.pin_inputs(&factors::mapping_rule_files(&design.factors))?;
        let folder = SweepFolder::create_or_resume(out, design, &loaded.resolved())?;
        Ok(Sweep { folder, notices, plan_stored_by: loaded.stored_by, cache })
    }

    /// A sweep that was created before.
    pub fn open(path: &Path) -> Result<Sweep> {
        let folder = SweepFolder::open(path)?;
        Ok(Sweep { folder, notices: BTreeSet::new(), plan_stored_by: None, cache: Arc::default() })
    }

    /// The numbers of the runs that are not done yet, in order.
    pub fn runs_left(&self) -> Vec<usize> {
        (0..self.folder.design.runs()).filter(|&run| !self.folder.is_done(run)).collect()
    }

    /// Does these runs, saves each in the folder, and calls `on_saved` after each.
    pub fn run(&self, runs: &[usize], threads: Threads, on_saved: impl Fn() + Sync) -> Result<()> {
        self.folder.check_writable()?;
        let design = &self.folder.design;
        self.for_each_scenario(runs, threads, |run, scenario| {
            let variant = design.variant_of(run);
            let played = blaming(design, variant, || match factors::outside_scheduler(design, variant) {
                Some(address) => simulate_outside(scenario, address),
                None => simulate(scenario),
            });
            self.folder.save(run, &played?)?;
            on_saved();
            Ok(())
        })
    }

    /// Gives `work` the number and the scenario of each of these runs, having checked each time that the inputs are
    /// still what the other runs read.
    pub fn for_each_scenario(
        &self,
        runs: &[usize],
        threads: Threads,
        work: impl Fn(usize, Scenario) -> Result<()> + Sync,
    ) -> Result<()> {
        let design = &self.folder.design;
        let mut plan = Plan::read(&self.folder.scenario())?;
        plan.share_inputs(&self.cache);
        let load_variant_of = |run| {
            let variant = design.variant_of(run);
            blaming(design, variant, || {
                plan.check_inputs()?;
                SeededScenarios::load(&mut variant_plan(&plan, design, variant)?, design.seed_of(run))
            })
        };
        if let Some(&first) = runs.first().filter(|_| !self.cache.has_workloads()) {
            // Or else every thread would start by parsing the same files.
            threads.map(vec![first], load_variant_of)?;
        }
        let do_variant = |runs: &[usize]| {
            let scenarios = load_variant_of(runs[0])?;
            runs.par_iter().with_max_len(1).try_for_each(|&run| {
                let scenario = blaming(design, design.variant_of(run), || {
                    plan.check_inputs()?;
                    scenarios.with_seed(design.seed_of(run))
                })?;
                work(run, scenario)
            })
        };
        let by_variant = runs.chunk_by(|&a, &b| design.variant_of(a) == design.variant_of(b));
        threads.map(by_variant.collect(), do_variant).map(drop)
    }
}

/// Checks every setting, and returns the notices and the inputs.
fn check(plan: &Plan) -> Result<(Vec<String>, Vec<PathBuf>)> {
    let loaded = preview(plan)?;
    let inputs = loaded.inputs().to_vec();
    Replay::new(loaded.scenario, Options::default())?;
    Ok((loaded.notices, inputs))
}
