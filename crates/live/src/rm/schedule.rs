//! What is due at a later time: the scenario's faults and jobs, the jobs of clients' workloads, and timed kills.

use std::collections::{BTreeMap, VecDeque};

use tokio::sync::oneshot;
use tonic::Status;
use yarnsim_model::{AppId, ConfError, FaultKind, Time};
use yarnsim_world::{FaultSchedule, Job, World};

use super::jobs::JobWatch;
use crate::api;

pub struct Schedule {
    faults: FaultSchedule,
    /// The scenario's jobs that are yet to come, and the applications of those that have.
    arrivals: VecDeque<Job>,
    arrived: Vec<AppId>,
    /// By time, then in the order in which they were added.
    added: BTreeMap<(Time, u64), Scheduled>,
    last_id: u64,
}

pub enum Scheduled {
    /// A job of a client's workload, unless that client has gone.
    Arrival(Box<api::Job>, oneshot::Sender<Result<JobWatch, Status>>),
    Kill(AppId),
}

impl Schedule {
    pub fn new(world: &World) -> Result<Schedule, ConfError> {
        Ok(Schedule {
            faults: FaultSchedule::new(world)?,
            arrivals: world.prepare_all()?.into(),
            arrived: Vec::new(),
            added: BTreeMap::new(),
            last_id: 0,
        })
    }

    pub fn add(&mut self, at: Time, scheduled: Scheduled) {
        self.last_id += 1;
        self.added.insert((at, self.last_id), scheduled);
    }

    pub fn clear_added(&mut self) {
        self.added.clear();
    }

    pub fn next_time(&self) -> Time {
        let arrival = self.arrivals.front().map_or(Time::NEVER, |job| job.spec.submit);
        let added = self.added.keys().next().map_or(Time::NEVER, |&(at, _)| at);
        self.faults.next_time().min(arrival).min(added)
    }

    pub fn pop_fault(&mut self, now: Time) -> Option<FaultKind> {
        self.faults.pop(now)
    }

    pub fn pop_arrival(&mut self, now: Time) -> Option<Job> {
        self.arrivals.pop_front_if(|job| job.spec.submit <= now)
    }

    pub fn pop_added(&mut self, now: Time) -> Option<Scheduled> {
        self.added.first_entry().filter(|first| first.key().0 <= now).map(|first| first.remove())
    }

    pub fn faults(&self) -> &FaultSchedule {
        &self.faults
    }

    /// The scenario's next job has become this application.
    pub fn note_arrival(&mut self, app: AppId) {
        self.arrived.push(app);
    }

    /// The application of the scenario's job at `index`, if that has arrived.
    pub fn scenario_app(&self, index: usize) -> Option<AppId> {
        self.arrived.get(index).copied()
    }
}
