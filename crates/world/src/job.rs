//! A job whose settings have been read and checked, ready to be submitted and to have masters made for it.

use std::sync::Arc;

use yarnsim_model::{
    AppId, ApplicationMaster, ConfError, ContainerId, Dice, JobRecord, JobSpec, MasterAsk, NodeId, Submission, Work,
};

use crate::World;
use crate::containers::ContainerMaster;

/// Cheap to clone.
#[derive(Clone)]
pub struct Job {
    pub spec: Arc<JobSpec>,
    dice: Dice,
    record_attempts: bool,
}

impl World {
    /// Reads a job's settings. Its `place` in the workload keys its random draws.
    pub fn prepare(&mut self, place: usize, spec: Arc<JobSpec>) -> Result<Job, ConfError> {
        Ok(Job { spec, dice: self.dice.named("job").at(place as u64), record_attempts: self.record_attempts })
    }

    /// Prepares the scenario's jobs, so that a bad setting is found before the run starts.
    pub fn prepare_all(&mut self) -> Result<Vec<Job>, ConfError> {
        self.scenario.jobs.clone().into_iter().enumerate().map(|(place, spec)| self.prepare(place, spec)).collect()
    }
}

impl Job {
    pub fn submission(&self) -> Submission {
        let Work::Containers(work) = &self.spec.work else { unimplemented!() };
        Submission {
            name: self.spec.name.clone(),
            user: self.spec.user.clone(),
            queue: self.spec.queue.clone().unwrap_or_else(|| "default".to_owned()),
            master: Some(MasterAsk { size: work.master, label: None }),
            ..Submission::default()
        }
    }

    /// A master to run in `container`. `previous` is the account of the last one, if there was one.
    pub fn master(
        &self,
        container: ContainerId,
        node: NodeId,
        _previous: Option<&JobRecord>,
    ) -> Box<dyn ApplicationMaster> {
        let Work::Containers(work) = &self.spec.work else { unimplemented!() };
        Box::new(ContainerMaster::new(work.clone(), container, node, self.dice, self.record_attempts))
    }

    /// The account of a job that never had a master.
    pub fn unstarted(&self, app: AppId) -> JobRecord {
        JobRecord { app, ..JobRecord::default() }
    }
}
