//! What application masters ask of the ResourceManager: register, allocate and unregister. Hadoop's
//! `ApplicationMasterService` and `DefaultAMSProcessor`.

use std::mem::swap;

use yarnsim_model::{
    AllocateRequest, AllocateResponse, AmRegistration, AppAttemptId, AppId, Cause, ExitStatus, FinalStatus,
    HadoopVersion, Partition, Refusal, Resource, ResourceName, Time,
};

use super::rm_app::{RmApp, RmAppAttempt, RmAppAttemptState};
use super::{ReportedBy, ResourceManager};
use crate::ledger::{App, QueueId};

impl ResourceManager {
    /// A repeated call gets the same answer.
    pub fn register_master(&mut self, now: Time, id: AppAttemptId) -> Result<AmRegistration, Refusal> {
        self.advance(now);
        let attempt = self.attempt(id)?;
        match attempt.state {
            RmAppAttemptState::Launched | RmAppAttemptState::Running => attempt.state = RmAppAttemptState::Running,
            _ => return Err(Refusal::UnknownAttempt(id)),
        }
        attempt.last_heartbeat = now;
        let queue = self.ledger.app(id.app).queue;
        Ok(AmRegistration {
            maximum_allocation: self.scheduler.maximum_allocation(&self.ledger, queue),
            counts_cpu: self.scheduler.counts_cpu(),
            queue: self.ledger.queue(queue).path.to_string(),
        })
    }

    /// Takes a master's releases and asks, and hands over what has been granted since its last call. It never
    /// schedules: that waits for the nodes' heartbeats.
    pub fn allocate(
        &mut self,
        now: Time,
        id: AppAttemptId,
        request: &AllocateRequest,
    ) -> Result<&AllocateResponse, Refusal> {
        self.advance(now);
        let attempt = self.attempt(id)?;
        if attempt.state != RmAppAttemptState::Running {
            return Err(Refusal::NotRegistered);
        }
        attempt.last_heartbeat = now;
        let expected = attempt.response.response_id;
        if request.response_id == expected {
            self.apply(id, request)?;
            self.attempt(id)?;
            self.respond(id.app);
        } else if next_response_id(request.response_id) != expected {
            return Err(Refusal::WrongResponseId { got: request.response_id, expected });
        }
        Ok(&self.apps[id.app].attempt.response)
    }

    /// The application keeps its containers until its master's has exited. A repeated call has no effect.
    pub fn unregister_master(
        &mut self,
        now: Time,
        id: AppAttemptId,
        status: FinalStatus,
        diagnostics: &str,
    ) -> Result<(), Refusal> {
        self.advance(now);
        let attempt = self.attempt(id)?;
        match attempt.state {
            RmAppAttemptState::Running => {
                (attempt.state, attempt.last_heartbeat) = (RmAppAttemptState::Finishing(status), now)
            }
            RmAppAttemptState::Finishing(_) => return Ok(()),
            _ => return Err(Refusal::NotRegistered),
        }
        let application = &mut self.apps[id.app];
        application.record.finish = Some(now);
        self.waits.close(now, &mut application.record);
        diagnostics.clone_into(&mut application.record.diagnostics);
        if application.master.is_none() {
            self.end_application(id.app, status.into());
        } else {
            self.effects.push(super::Effect::Finished(id.app, status.into()));
        }
        Ok(())
    }

    #[inline]
    pub(super) fn attempt(&mut self, id: AppAttemptId) -> Result<&mut RmAppAttempt, Refusal> {
        let attempt = &mut self.apps.get_mut(id.app).ok_or(Refusal::UnknownApplication)?.attempt;
        if attempt.number == id.number { Ok(attempt) } else { Err(Refusal::UnknownAttempt(id)) }
    }

    fn apply(&mut self, id: AppAttemptId, request: &AllocateRequest) -> Result<(), Refusal> {
        let AllocateRequest { asks, releases, blacklist_additions, blacklist_removals, .. } = request;
        let changes_asks = !(asks.is_empty() && blacklist_additions.is_empty() && blacklist_removals.is_empty());
        if !changes_asks && releases.is_empty() {
            return Ok(());
        }
        let queue = self.ledger.app(id.app).queue;
        let maximum = self.scheduler.maximum_allocation(&self.ledger, queue);
        for ask in asks {
            if let Err(problem) = self.check_size(ask.size, maximum) {
                return Err(self.refuse_size(id.app, problem, ask.size, queue));
            }
        }
        self.validate(id, request, queue).map_err(Refusal::InvalidRequest)?;
        self.ledger.last_change = self.ledger.now;
        for &container in releases {
            if let Some(node) = self.ledger.locate(container) {
                self.end_container(node, container, ExitStatus::ABORTED, ReportedBy::ResourceManager);
            }
        }
        // A master that released its own container has just ended its attempt.
        self.handle_ended_masters();
        self.attempt(id)?;
        if changes_asks {
            let scheduler = &*self.scheduler;
            let opened = self.ledger.set_asks(id.app, asks, |ledger, size| scheduler.normalize(ledger, size, maximum));
            let App { blacklist, request_log: ask_log, .. } = self.ledger.app_mut(id.app);
            let added = blacklist_additions.iter().filter(|&&place| blacklist.insert(place)).count();
            let removed = blacklist_removals.iter().filter(|place| blacklist.remove(place)).count();
            ask_log.blacklist_changes += (added + removed) as u64;
            self.scheduler.asks_changed(&mut self.ledger, id.app, opened);
        }
        Ok(())
    }

    /// Every resource is checked, even under a scheduler that counts only memory.
    #[inline]
    pub(super) fn check_size(&self, size: Resource, maximum: Resource) -> Result<(), String> {
        if Resource::ZERO.fits_in(size) && size.fits_in(maximum) {
            return Ok(());
        }
        let [size, maximum] = [size, maximum].map(|amount| self.ledger.resource_types().show(amount));
        Err(format!("Invalid resource request: {size} is not between zero and the maximum allocation, {maximum}."))
    }

    #[cold]
    fn refuse_size(&mut self, app: AppId, problem: String, size: Resource, queue: QueueId) -> Refusal {
        let (problem, finding) = self.explain_size(problem, "a container", size, Some(queue));
        let waits = &mut self.apps[app].record.waits;
        // A master may ask again and again.
        waits.retain(|wait| wait.reason.cause != Cause::TooLarge);
        waits.extend(finding);
        Refusal::InvalidRequest(problem)
    }

    fn validate(&self, id: AppAttemptId, request: &AllocateRequest, queue: QueueId) -> Result<(), String> {
        let default_partition = self.ledger.app(id.app).default_partition;
        for ask in &request.asks {
            if ask.place == ResourceName::Any {
                self.check_label(queue, ask.label.unwrap_or(default_partition))?;
            } else if ask.label.is_some_and(|partition| partition != Partition::DEFAULT) {
                return Err("Invalid resource request: only the * row may name a label.".to_owned());
            }
        }
        for run in request.asks.chunk_by(|a, b| a.size == b.size) {
            self.scheduler.check_ask(&self.ledger, queue, run[0].size)?;
        }
        if request.blacklist_additions.contains(&ResourceName::Any) {
            return Err("Invalid blacklist request: * cannot be blacklisted.".to_owned());
        }
        if request.releases.iter().any(|container| container.attempt != id) {
            return Err("Invalid release: the container belongs to another application attempt.".to_owned());
        }
        Ok(())
    }

    pub(super) fn check_label(&self, queue: QueueId, partition: Partition) -> Result<(), String> {
        if partition == Partition::DEFAULT || self.scheduler.may_use(queue, partition) {
            return Ok(());
        }
        let (queue, label) = (&self.ledger.queue(queue).path, &self.ledger.labels()[partition.index()].name);
        Err(format!("Invalid resource request: queue {queue} may not use the label {label}."))
    }

    fn respond(&mut self, id: AppId) {
        let RmApp { attempt, queue_partition, node_updates_heard, .. } = &mut self.apps[id];
        let RmAppAttempt { response, completed, .. } = attempt;
        response.response_id = next_response_id(response.response_id);
        hand_over(&mut self.ledger.app_mut(id).undelivered, &mut response.granted);
        hand_over(completed, &mut response.completed);
        self.node_updates.pull(node_updates_heard, &mut response.updated_nodes);
        self.ledger.pull_preemption(id, &mut response.preemption);
        for container in &response.granted {
            self.ledger.acquire(container);
        }
        if !response.granted.is_empty() {
            self.ledger.changed_apps.push(id);
        }
        response.headroom = self.scheduler.headroom(&self.ledger, id);
        response.cluster_nodes = match *queue_partition {
            _ if self.ledger.version() == HadoopVersion::V3_3 => self.ledger.node_count(),
            Partition::DEFAULT => self.ledger.node_count(),
            partition => self.ledger.partition_node_count(partition),
        };
    }
}

/// Moves what is waiting into a response, and reuses the old response's buffer.
#[inline]
pub(super) fn hand_over<T>(waiting: &mut Vec<T>, response: &mut Vec<T>) {
    response.clear();
    if !waiting.is_empty() {
        swap(waiting, response);
    }
}

/// Response ids are Java ints that wrap to 0.
#[inline]
pub(super) fn next_response_id(id: u32) -> u32 {
    id.wrapping_add(1) & i32::MAX as u32
}
