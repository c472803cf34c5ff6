//! Where results go: first to the archive, and then to clients and the live page.

use std::any::Any;
use std::collections::VecDeque;

use tokio::sync::watch;
use tonic::Status;
use yarnsim_model::{
    Action, AttemptRecord, ClusterStamp, Fault, JobHistory, JobKey, JobSpec, NodeSample, QueueSample, Recorder,
    Recording, RefusedAction, Time, Topology,
};

use super::jobs::Jobs;

const KEPT_SAMPLES: usize = 10_000;

/// Where a live cluster's results go. Clients hear that a job has ended only after the archive has it.
///
/// Its own methods report what is not in the scenario. A job has the key that a replay of the whole run would give it:
/// its index among the scenario's jobs and the submitted ones together, in order of arrival.
pub trait Archive: Recorder + Any + Send {
    /// A client's job has arrived, at `job.submit`.
    fn submitted(&mut self, _job: &JobSpec) {}

    /// A client has asked to kill a job.
    fn killed(&mut self, _at: Time, _job: JobKey) {}

    /// A master or one of the scenario's nodes has had a fault, from a client or with its process.
    fn fault_applied(&mut self, _fault: &Fault, _topology: &Topology) {}

    /// An operator's call has been carried out. `allocations` is the XML that a refresh read, if any.
    fn action_taken(&mut self, _action: &Action, _allocations: Option<&str>, _topology: &Topology) {}

    /// Why a write failed, if one has. The cluster then confirms nothing more, and its owner
    /// should stop it: see [`crate::Cluster::archive_failed`].
    fn failure(&self) -> Option<String> {
        None
    }
}

impl Archive for Recording {}

pub struct Results {
    archive: Box<dyn Archive>,
    /// Set once a write to the archive is known to have failed.
    failure: watch::Sender<Option<String>>,
    /// The latest samples, for the live page.
    timeline: VecDeque<QueueSample>,
}

impl Results {
    pub fn new() -> Results {
        Results {
            archive: Box::new(Recording::default()),
            failure: watch::Sender::default(),
            timeline: VecDeque::new(),
        }
    }

    pub fn archive(&mut self) -> &mut dyn Archive {
        &mut *self.archive
    }

    pub fn replace_archive(&mut self, archive: Box<dyn Archive>) -> Box<dyn Archive> {
        std::mem::replace(&mut self.archive, archive)
    }

    /// Fails once a write to the archive has, and tells those who [watch](Results::watch_failure) for that.
    pub fn check(&self) -> Result<(), Status> {
        if let Some(failure) = self.archive.failure() {
            self.failure.send_if_modified(|known| known.replace(failure).is_none());
        }
        match &*self.failure.borrow() {
            Some(failure) => Err(Status::data_loss(format!("the cluster has stopped: {failure}"))),
            None => Ok(()),
        }
    }

    pub fn watch_failure(&self) -> watch::Receiver<Option<String>> {
        self.failure.subscribe()
    }

    pub fn timeline(&self) -> Vec<QueueSample> {
        self.timeline.clone().into()
    }

    pub fn publisher<'a>(&'a mut self, jobs: &'a mut Jobs, stamp: ClusterStamp) -> impl Recorder {
        Publisher { archive: &mut *self.archive, jobs, timeline: &mut self.timeline, stamp }
    }
}

/// Passes results to the archive, and then to clients.
struct Publisher<'a> {
    archive: &'a mut dyn Archive,
    jobs: &'a mut Jobs,
    timeline: &'a mut VecDeque<QueueSample>,
    stamp: ClusterStamp,
}

impl Recorder for Publisher<'_> {
    fn job(&mut self, mut history: JobHistory) {
        // The job ends when the ResourceManager hears of it, since its waits are counted until then.
        history.job.finish = history.job.finish.and(history.app.finish);
        history.key = self.jobs.replay_key(history.app.app).unwrap_or(history.key);
        self.archive.job(history.clone());
        if self.archive.failure().is_none() {
            self.jobs.end(history, self.stamp);
        }
    }

    fn attempt(&mut self, attempt: &AttemptRecord, topology: &Topology) {
        self.archive.attempt(attempt, topology);
    }

    fn sample(&mut self, sample: &QueueSample) {
        self.archive.sample(sample);
        if self.timeline.len() == KEPT_SAMPLES {
            self.timeline.pop_front();
        }
        self.timeline.push_back(sample.clone());
    }

    fn nodes(&mut self, sample: &NodeSample) {
        self.archive.nodes(sample);
    }

    fn refused(&mut self, action: &RefusedAction) {
        tracing::warn!("{}", yarnsim_report::text::refusal(action));
        self.archive.refused(action);
    }
}
