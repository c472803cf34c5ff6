//! A plan's workloads as their files have them, for questions that need no cluster.

use yarnsim_model::{JobSpec, Key, Settings, Time};

use super::Plan;
use crate::hadoop::Modelled;
use crate::workload::{self, Context};
use crate::{Notice, Result};

impl Plan {
    /// The jobs, with their recorded queues, hosts and Unix times, and what was left out or filled in.
    pub fn read_workloads(&self, simulated: &[Key]) -> Result<(Vec<JobSpec>, Vec<String>)> {
        let context = Context {
            settings: Settings::new([]),
            modelled: &Modelled::new(simulated),
            seed: 1,
            hardware: None,
            cache: self.cache.as_deref(),
        };
        let workload = workload::read(&self.root.tables("workloads")?, &context)?;
        let dated = |job: JobSpec| {
            let submit = workload.start_date.map_or(job.submit, |date| Time((date + job.submit.0) - workload.start));
            JobSpec { submit, ..job }
        };
        Ok((
            workload.jobs.into_iter().map(|job| dated(*job)).collect(),
            workload.notices.iter().map(Notice::to_string).collect(),
        ))
    }
}
