//! The scenario file, and the way from it to a [`Scenario`].

mod faults;
pub(crate) mod jobs;
mod nodes;
mod plan;
mod resolved;
pub(crate) mod table;

use std::path::PathBuf;
use std::sync::Arc;

pub use plan::Plan;
use yarnsim_model::{Conf, JobSpec, Key, Scenario, Settings, Work};

use crate::keys::{SCHEDULER_CLASS, scheduler_class};
use crate::{Error, Result, hadoop, limits, units, workload};

const KEYS: [&str; 11] =
    ["format", "seed", "scheduler", "conf", "nodes", "hadoop", "overrides", "workloads", "jobs", "faults", "inputs"];

/// A scenario that is ready to run.
#[derive(Clone, Debug)]
pub struct Loaded {
    pub scenario: Scenario,
    /// What was assumed, left out or not modelled, a sentence each.
    pub notices: Vec<String>,
    /// With absolute paths and the checksums of the inputs.
    pinned: Plan,
}

impl Plan {
    /// Reads the files that the plan names. `modelled` lists the keys that the simulation reads.
    pub fn load(&self, _modelled: &[Key]) -> Result<Loaded> {
        let root = &self.root;
        resolved::check_format(root)?;
        root.allow(&KEYS)?;
        let mut inputs = resolved::Inputs::verify(root)?;
        let seed = root.get("seed", units::whole(0..=u64::MAX))?.unwrap_or(1);

        let files = hadoop::read_conf(&root.list("conf", |path| Ok(PathBuf::from(path)))?)?;
        let mut typed = Conf::default();
        if let Some(entry) = root.entry("scheduler") {
            typed.set(SCHEDULER_CLASS, entry.read(scheduler_class)?, &entry.origin);
        }
        typed.extend(&root.conf("hadoop")?);
        let mut site = files.conf;
        site.extend(&typed);
        let mut overrides = root.conf("overrides")?;
        let settings = Settings::new([&site, &overrides]);

        let mut jobs = Vec::new();
        for table in root.tables("workloads")? {
            table.allow(&["path"])?;
            let path = table.need("path", |path| Ok(PathBuf::from(path)))?;
            jobs.extend(workload::read(&path, &settings)?);
            inputs.add(&path)?;
        }
        for table in root.tables("jobs")? {
            jobs::read(table, &mut jobs)?;
        }
        check_totals(&jobs)?;
        jobs.sort_by_key(|job| job.submit);

        let (nodes, joins) = nodes::read(root, &site, &overrides)?;
        let faults = faults::read(root, &nodes, &jobs, joins)?;

        // A final key outranks what a job sets, as it does in a real job's master.
        for (key, entry) in site.iter().filter(|(key, _)| files.finals.contains(*key)) {
            if overrides.entry(key).is_none() {
                overrides.set(key, &entry.value, &entry.origin);
            }
        }
        files.files.iter().try_for_each(|file| inputs.add(file))?;
        let jobs = jobs.into_iter().map(Arc::new).collect();
        let scenario = Scenario {
            seed,
            nodes,
            site: Arc::new(site),
            overrides: Arc::new(overrides),
            jobs,
            faults,
            allocations: Arc::default(),
        };
        Ok(Loaded { scenario, notices: files.notices, pinned: self.pinned(seed, inputs) })
    }
}

fn check_totals(jobs: &[JobSpec]) -> Result<()> {
    let bytes = jobs.iter().map(|job| match &job.work {
        Work::MapReduce(work) => work.input_bytes + work.shuffle_bytes.unwrap_or(0) + work.output_bytes.unwrap_or(0),
        Work::Containers(_) => 0,
    });
    limits::at_most(bytes.fold(0, u64::saturating_add), limits::TOTAL_BYTES, "bytes in all")
        .and(limits::at_most(jobs.len(), limits::JOBS as usize, "jobs"))
        .map_err(|problem| Error::new("the workload", problem))
}
