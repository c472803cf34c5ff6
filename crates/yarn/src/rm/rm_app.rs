//! The life cycle of an application and its attempts. Hadoop's `RMAppImpl` and `RMAppAttemptImpl`.

use std::sync::Arc;

use yarnsim_model::{
    Activity, AllocateResponse, AppAttemptId, AppId, AppRecord, AttemptRecord, Container, ContainerCommand,
    ContainerStatus, ExitStatus, FinalStatus, NodeId, Outcome, Partition, Record, Resource, ResourceName,
    ResourceRequest, Role, SchedulerRequestKey, Time,
};

use super::{Effect, ReportedBy, ResourceManager};
use crate::Placement;
use crate::ledger::{App, Ledger, UserId};

pub(super) struct RmApp {
    pub attempt: RmAppAttempt,
    pub name: Arc<str>,
    pub user: UserId,
    pub placement: Placement,
    /// The queue's default label. If it has one, masters are told of the nodes with that label only.
    pub queue_partition: Partition,
    /// The label of its asks that name none, if it was submitted with one.
    pub own_partition: Option<Partition>,
    pub lifetime_end: Option<Time>,
    /// The rounded size and the partition of its master, unless that is unmanaged.
    pub master: Option<(Resource, Partition)>,
    pub master_as_asked: Resource,
    pub max_attempts: u32,
    pub failures: u32,
    /// Where earlier masters failed.
    pub am_blacklist: Vec<NodeId>,
    /// Its place in the [`NodeUpdates`](super::NodeUpdates).
    pub node_updates_heard: usize,
    /// Filled in as the application goes.
    pub record: AppRecord,
}

pub(super) struct RmAppAttempt {
    pub number: u32,
    pub state: RmAppAttemptState,
    /// The master's container, and when it was launched.
    pub container: Option<(Container, Time)>,
    /// What its master is stopped with: how its container ended, if that is what ended the attempt.
    pub exit: ExitStatus,
    pub last_heartbeat: Time,
    /// Kept so that a repeated call gets the same answer.
    pub response: AllocateResponse,
    /// The containers whose ends the next response will report.
    pub completed: Vec<ContainerStatus>,
}

/// Hadoop's attempt states, without those that pass in no time.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum RmAppAttemptState {
    /// Waiting for its master's container.
    Scheduled,
    Launched,
    Running,
    /// Unregistered, and waiting for its master's container to exit.
    Finishing(FinalStatus),
    /// Its containers are being taken back.
    Ended,
}

impl RmAppAttempt {
    pub fn new(number: u32) -> RmAppAttempt {
        RmAppAttempt {
            number,
            state: RmAppAttemptState::Scheduled,
            container: None,
            exit: ExitStatus::KILLED_BY_APPMASTER,
            last_heartbeat: Time::NEVER,
            response: AllocateResponse::default(),
            completed: Vec::new(),
        }
    }
}

impl ResourceManager {
    pub(super) fn start_attempt(&mut self, id: AppId) {
        let now = self.ledger.now;
        let application = &mut self.apps[id];
        if let Some((size, _)) = &mut application.master {
            // The maximum may have dropped since the ask was checked, as when the submission created its queue.
            let maximum = self.scheduler.maximum_allocation(&self.ledger, application.placement.queue);
            *size = self.scheduler.normalize(&self.ledger, *size, maximum);
        }
        application.record.attempts += 1;
        application.attempt = RmAppAttempt::new(application.record.attempts);
        let attempt = AppAttemptId { app: id, number: application.attempt.number };
        let mut app = App::new(attempt, application.name.clone(), application.user, &application.placement, now);
        app.master = application.master;
        app.awaits_master = application.master.is_some();
        app.usage = application.record.usage;
        if let (Some((_, partition)), blacklisted @ 1..) = (application.master, application.am_blacklist.len())
            && (blacklisted as f64) < f64::from(self.master_blacklist_limit) * hosts_for_master(&self.ledger, partition)
        {
            app.blacklist.extend(application.am_blacklist.iter().copied().map(ResourceName::Host));
        }
        self.ledger.add_app(app);
        self.waits.set_activity(&mut self.ledger, id, Activity::StartingUp);
        self.scheduler.attempt_added(&mut self.ledger, id);
        match application.master {
            Some((size, partition)) => {
                let ask = ResourceRequest {
                    label: Some(partition),
                    ..ResourceRequest::new(
                        SchedulerRequestKey::priority(0),
                        ResourceName::Any,
                        application.master_as_asked,
                        1,
                    )
                };
                let opened = self.ledger.set_asks(id, &[ask], |_, _| size);
                self.scheduler.asks_changed(&mut self.ledger, id, opened);
            }
            None => {
                (application.attempt.state, application.attempt.last_heartbeat) = (RmAppAttemptState::Launched, now)
            }
        }
    }

    /// The application has a container waiting. If that is its master's, the ResourceManager launches it at once.
    #[inline]
    pub(super) fn on_containers_granted(&mut self, id: AppId) {
        if self.apps[id].attempt.state != RmAppAttemptState::Scheduled {
            return self.effects.push(Effect::AmHasUpdates(id));
        }
        let now = self.ledger.now;
        let app = self.ledger.app_mut(id);
        app.blacklist.clear();
        // Hadoop fetches all that has been granted, and uses only the first.
        let granted = std::mem::take(&mut app.undelivered);
        granted.iter().for_each(|container| self.ledger.acquire(container));
        let container = granted[0];
        // Hadoop fetches it with an allocate call, whose reading of the headroom refreshes Capacity's caches.
        self.scheduler.headroom(&self.ledger, id);
        let RmApp { attempt, record, .. } = &mut self.apps[id];
        attempt.state = RmAppAttemptState::Launched;
        attempt.container = Some((container, now));
        attempt.last_heartbeat = now;
        record.launch.get_or_insert(now);
        self.effects.push(Effect::Node(container.node, ContainerCommand::StartMaster(container.id)));
    }

    /// Ends the attempts whose masters' containers have ended, then starts their successors.
    ///
    /// Hadoop's scheduler hears of that only after it has dealt with the event that ended the container. So the
    /// heartbeat that reports a master's exit can still grant to its attempt, and cannot use what that attempt holds.
    #[inline]
    pub(super) fn handle_ended_masters(&mut self) {
        if self.ended_masters.is_empty() {
            return;
        }
        let mut ended = std::mem::take(&mut self.ended_masters);
        // An attempt that has unregistered has nothing left to store, and so ends first.
        ended.sort_by_key(|&(id, _)| !matches!(self.apps[id].attempt.state, RmAppAttemptState::Finishing(_)));
        ended.retain(|&(id, exit)| self.on_master_container_ended(id, exit));
        for (id, _) in ended {
            self.start_attempt(id);
        }
    }

    /// Ends the attempt, and returns whether the application gets another.
    fn on_master_container_ended(&mut self, id: AppId, exit: ExitStatus) -> bool {
        let application = &mut self.apps[id];
        if let RmAppAttemptState::Finishing(status) = application.attempt.state {
            self.end_application(id, status.into());
            return false;
        }
        application.attempt.exit = exit;
        // YARN's own codes blame neither the node nor, mostly, the application.
        if let (Some((container, _)), 1..) = (application.attempt.container, exit.0)
            && !application.am_blacklist.contains(&container.node)
        {
            application.am_blacklist.push(container.node);
        }
        let excused = [
            ExitStatus::ABORTED,
            ExitStatus::DISKS_FAILED,
            ExitStatus::PREEMPTED,
            ExitStatus::KILLED_BY_RESOURCEMANAGER,
        ];
        self.fail_attempt(id, !excused.contains(&exit), &format!("its master exited with status {}", exit.0))
    }

    /// Ends the running attempt. Returns whether the application has another left, and ends it too if not.
    pub(super) fn fail_attempt(&mut self, id: AppId, counts_as_failure: bool, cause: &str) -> bool {
        let application = &mut self.apps[id];
        application.failures += u32::from(counts_as_failure);
        let RmApp { failures, max_attempts, master, .. } = *application;
        let retries = master.is_some() && max_attempts > 1 && failures < max_attempts;
        if retries {
            self.end_attempt(id, Outcome::Failed);
        } else {
            application.record.diagnostics = format!("Attempt {} failed: {cause}.", application.attempt.number);
            self.end_application(id, Outcome::Failed);
        }
        retries
    }

    pub(super) fn end_application(&mut self, id: AppId, outcome: Outcome) {
        self.end_attempt(id, outcome);
        self.scheduler.app_removed(&mut self.ledger, id);
        let RmApp { mut record, placement, lifetime_end, .. } = self.apps.remove(id).expect("the application is live");
        if let Some(at) = lifetime_end {
            self.lifetime_ends.remove(&(at, id));
        }
        record.outcome = outcome;
        self.effects.push(Effect::Finished(id, outcome));
        self.waits.close(self.ledger.now, &mut record);
        self.add_reasons(&mut record, placement.queue);
        if outcome != Outcome::Stalled {
            record.finish.get_or_insert(self.ledger.now);
        }
        self.effects.push(Effect::Record(Record::App(Box::new(record))));
    }

    fn end_attempt(&mut self, id: AppId, outcome: Outcome) {
        self.ledger.last_change = self.ledger.now;
        let attempt = &mut self.apps[id].attempt;
        attempt.state = RmAppAttemptState::Ended;
        if let Some((container, launched)) = attempt.container {
            let stop = ContainerCommand::Stop(container.id, attempt.exit);
            self.effects.push(Effect::Node(container.node, stop));
            self.effects.push(Effect::Record(Record::Attempt(Box::new(AttemptRecord {
                app: id,
                role: Role::Master(attempt.number),
                container: Some((container.id, container.node)),
                size: container.size,
                requested: self.ledger.app(id).started,
                start: Some(launched),
                finish: self.ledger.now,
                state: outcome,
                task: Default::default(),
            }))));
        }
        for (container, node) in self.ledger.app(id).containers().collect::<Vec<_>>() {
            self.end_container(node, container, ExitStatus::ABORTED, ReportedBy::ResourceManager);
        }
        for node in self.ledger.app(id).reservations.clone() {
            self.scheduler.drop_reservation(&mut self.ledger, node);
        }
        self.ledger.clear_asks(id);
        self.scheduler.asks_changed(&mut self.ledger, id, false);
        self.scheduler.attempt_removed(&mut self.ledger, id);
        self.apps[id].record.usage = self.ledger.remove_app(id).usage;
    }
}

/// How many nodes could hold a master: those of its partition, or all of them if that has none.
fn hosts_for_master(ledger: &Ledger, partition: Partition) -> f64 {
    match ledger.partition_node_count(partition) {
        0 => ledger.node_count().into(),
        hosts => hosts.into(),
    }
}
