//! A table with a row for each stage. The rows of a job have its `id` or, without one, its `name`.

use std::collections::HashMap;

use yarnsim_model::{JobSpec, Resource};

use super::columns::OF_STAGES;
use crate::error::quoted;
use crate::scenario::jobs;
use crate::scenario::table::Table;
use crate::workload::staged::{Runner, Stage, StagedJob};
use crate::workload::{Format, Trace};
use crate::{Error, Result, limits, units};

#[derive(Default)]
pub(super) struct StageRows {
    /// Each with the origin of its first row.
    jobs: Vec<(String, StagedJob)>,
    places: HashMap<String, usize>,
}

impl StageRows {
    pub fn add(&mut self, mut row: Table) -> Result<()> {
        let stage = stage(&row)?;
        let runner = row.get("framework", Runner::named)?;
        OF_STAGES.iter().for_each(|key| row.remove(key));
        let spec = jobs::read_one(&row, &[])?;
        if spec.source_id.is_empty() && row.entry("name").is_none() {
            return Err(Error::new(&row.origin, "this stage has no `name` or `id`, which says whose job it is"));
        }
        let place = *self.places.entry(spec.link_name().to_owned()).or_insert(self.jobs.len());
        if place == self.jobs.len() {
            let job = StagedJob { spec, runner: runner.unwrap_or(Runner::Containers), stages: vec![stage] };
            self.jobs.push((row.origin, job));
            return Ok(());
        }
        let (first, job) = &mut self.jobs[place];
        // A later row may leave out what the first has said.
        let differs = [
            ("user", spec.user != job.spec.user),
            ("queue", spec.queue != job.spec.queue),
            ("hadoop", !settings_agree(&spec, &job.spec)),
        ];
        let differs = differs.into_iter().find(|&(key, differs)| differs && row.entry(key).is_some());
        if let Some((key, _)) = differs.or(runner.filter(|&runner| runner != job.runner).map(|_| ("framework", true))) {
            let (name, what) = (quoted(spec.link_name()), if key == "hadoop" { "setting" } else { key });
            return Err(Error::new(
                &row.origin,
                format!("job {name} has another {what} at {first}; a job has only one"),
            ));
        }
        if row.entry("submit").is_some() {
            job.spec.submit = job.spec.submit.min(spec.submit);
        }
        job.stages.push(stage);
        Ok(())
    }

    pub fn finish(self, trace: &mut Trace) -> Result<()> {
        self.jobs.into_iter().try_for_each(|(origin, job)| {
            let added = job.into_spec().and_then(|(spec, remark)| trace.add(spec, Format::Csv, &[remark]));
            added.map_err(|problem| Error::new(origin, problem))
        })
    }
}

fn settings_agree(later: &JobSpec, first: &JobSpec) -> bool {
    later.hadoop.iter().all(|(name, entry)| first.hadoop.entry(name).is_some_and(|its| its.value == entry.value))
}

fn stage(row: &Table) -> Result<Stage> {
    let names = |text: &str| {
        let names = text.split([',', ';', '|']).map(str::trim).filter(|name| !name.is_empty());
        Ok(names.map(str::to_owned).collect())
    };
    let (memory_mb, vcores) = (row.get("memory", units::memory)?, row.get("vcores", units::whole(1..=limits::VCORES))?);
    Ok(Stage {
        name: row.need("stage", units::name)?,
        reads: row.get("reads", names)?.unwrap_or_default(),
        tasks: row.get("tasks", units::whole(1..=limits::TASKS))?.unwrap_or(1),
        time: row.need("time", units::durations)?,
        size: memory_mb.or(vcores).map(|_| Resource::new(memory_mb.unwrap_or(1024), vcores.unwrap_or(1))),
    })
}
