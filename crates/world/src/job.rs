//! A job whose settings have been read and checked, ready to be submitted and to have masters made for it.

use std::sync::Arc;

use yarnsim_model::{
    AppId, Application, ApplicationMaster, ConfError, ContainerId, JobKey, JobRecord, JobSettings, JobSpec, KeyedRng,
    MasterSetup, NodeId, ParsedSettings, Submission,
};

use crate::World;
use crate::blocks::DataNodes;
use crate::clients::Clients;
use crate::launcher::Launcher;

/// Cheap to clone.
#[derive(Clone)]
pub struct Job {
    pub key: JobKey,
    pub spec: Arc<JobSpec>,
    pub application: Arc<dyn Application>,
    data_nodes: Arc<DataNodes>,
    clients: Arc<Clients>,
    rng: KeyedRng,
    record_attempts: bool,
}

impl World {
    /// Reads a job's settings.
    pub fn prepare(&self, key: JobKey, spec: Arc<JobSpec>) -> Result<Job, ConfError> {
        self.prepare_with(key, spec, Clients::read(&self.scenario)?.into(), &mut ParsedSettings::default())
    }

    /// Prepares the scenario's jobs, so that a bad setting is found before the run starts.
    pub fn prepare_all(&self) -> Result<Vec<Job>, ConfError> {
        let (clients, mut parsed) = (Arc::new(Clients::read(&self.scenario)?), ParsedSettings::default());
        // Collecting would double the list as it grew.
        let mut jobs = Vec::with_capacity(self.scenario.jobs.len());
        for (key, spec) in (0..).map(JobKey).zip(&self.scenario.jobs) {
            jobs.push(self.prepare_with(key, spec.clone(), clients.clone(), &mut parsed)?);
        }
        Ok(jobs)
    }

    fn prepare_with(
        &self,
        key: JobKey,
        spec: Arc<JobSpec>,
        clients: Arc<Clients>,
        parsed: &mut ParsedSettings,
    ) -> Result<Job, ConfError> {
        let mut settings = JobSettings { scenario: &self.scenario, job: &spec, key, parsed };
        let application = spec.work.clone().prepare(&mut settings)?;
        let (rng, data_nodes) = (self.rng.named("job").at(key.0.into()), self.data_nodes.clone());
        Ok(Job { key, spec, application, data_nodes, clients, rng, record_attempts: self.record_attempts })
    }
}

impl Job {
    /// What the job's client sends to the ResourceManager.
    pub fn submission(&self) -> Submission {
        Submission { job: Some(self.key), ..self.clients.complete(self.application.submission(&self.spec)) }
    }

    /// See [`Application::task_times`].
    pub fn task_times(&self) -> Vec<(i32, yarnsim_model::Millis)> {
        self.application.task_times(self.rng)
    }

    /// A master to run in `container`. `previous` is the record of the last one, if there was one.
    pub fn master(
        &self,
        container: ContainerId,
        node: NodeId,
        previous: Option<&JobRecord>,
    ) -> Box<dyn ApplicationMaster> {
        let master = self.application.master(MasterSetup {
            container,
            node,
            submit: self.spec.submit,
            rng: self.rng,
            blocks: self.data_nodes.clone(),
            record_attempts: self.record_attempts,
            previous: previous.cloned(),
        });
        if self.spec.is_launcher() {
            Box::new(Launcher::new(master, self.application.task_count() > 0))
        } else {
            master
        }
    }

    /// The record of a job that never had a master.
    pub fn unstarted(&self, app: AppId) -> JobRecord {
        JobRecord { app, ..self.application.planned_record() }
    }
}
