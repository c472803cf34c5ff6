//! What clients ask of the ResourceManager: submit, kill, move, change a priority and report. Hadoop's `ClientRMService` and `RMAppManager`.

use std::borrow::Cow;

use yarnsim_model::{
    AppAttemptId, AppId, AppRecord, AppState, Container, ContainerUsage, HadoopVersion, Outcome, Partition, Record,
    Refusal, Resource, Submission, Time, Wait,
};

use super::rm_app::{RmApp, RmAppAttempt, RmAppAttemptState};
use super::{Effect, ResourceManager};

/// An application that has not ended. The [`Ledger`](crate::Ledger) has its resources.
#[derive(Clone, Debug, PartialEq)]
pub struct AppReport<'a> {
    /// [`AppState::Accepted`] until its master registers, then [`AppState::Running`].
    pub state: AppState,
    pub attempt: AppAttemptId,
    pub master: Option<Container>,
    /// When it will be killed for its age.
    pub lifetime_end: Option<Time>,
    /// So far; its outcome means nothing yet.
    pub record: &'a AppRecord,
}

impl ResourceManager {
    /// Hands out the next application id, for [`ResourceManager::submit`].
    pub fn new_application(&mut self) -> AppId {
        self.submitted.push(false);
        AppId(self.submitted.len() as u32 - 1)
    }

    /// Submits under an id from [`ResourceManager::new_application`]. A repeated call has no effect. A rejected
    /// application is recorded like any other.
    pub fn submit(&mut self, now: Time, id: AppId, submission: &Submission) -> Result<(), Refusal> {
        let submitted = self.submitted.get_mut(id.index()).ok_or(Refusal::UnknownApplication)?;
        if std::mem::replace(submitted, true) {
            return Ok(());
        }
        self.advance_for_change(now);
        let mut record = AppRecord {
            app: id,
            queue: submission.queue.clone(),
            outcome: Outcome::Rejected,
            diagnostics: String::new(),
            submit: now,
            launch: None,
            finish: None,
            attempts: 0,
            usage: ContainerUsage::default(),
            waits: Vec::new(),
            intervals: Vec::new(),
            allocation_limits: Vec::new(),
        };
        match self.admit(id, &self.with_master_label(submission), &mut record) {
            Ok(application) => {
                self.lifetime_ends.extend(application.lifetime_end.map(|at| (at, id)));
                self.apps.insert(id, application);
                self.waits.open(now, id);
                self.start_attempt(id);
                Ok(())
            }
            Err(reason) => {
                let record = AppRecord { diagnostics: reason.clone(), finish: Some(now), ..record };
                self.effects.push(Effect::Finished(id, Outcome::Rejected));
                self.effects.push(Effect::Record(Record::App(Box::new(record))));
                Err(Refusal::Rejected(reason))
            }
        }
    }

    /// Kills an application. One whose master has already unregistered is left to finish.
    pub fn kill(&mut self, now: Time, id: AppId, diagnostics: &str) -> Result<(), Refusal> {
        match self.apps.get(id).map(|application| application.attempt.state) {
            Some(RmAppAttemptState::Finishing(_)) => Ok(()),
            _ => self.abort(now, id, Outcome::Killed, diagnostics),
        }
    }

    /// Moves an application, with its containers, to another queue. No ACL is checked, as for an administrator.
    pub fn move_application(&mut self, now: Time, id: AppId, queue: &str) -> Result<(), Refusal> {
        self.check_active(now, id)?;
        self.scheduler.move_app(&mut self.ledger, id, queue).map_err(Refusal::Rejected)?;
        self.follow_queue(id);
        Ok(())
    }

    /// Changes the priority of the application's running attempt. As in Hadoop, a later attempt has the first again.
    pub fn update_priority(&mut self, now: Time, id: AppId, priority: i32) -> Result<(), Refusal> {
        self.check_active(now, id)?;
        self.scheduler.update_priority(&mut self.ledger, id, priority).map_err(Refusal::Rejected)
    }

    fn check_active(&mut self, now: Time, id: AppId) -> Result<(), Refusal> {
        self.advance_for_change(now);
        match self.apps.get(id).ok_or(Refusal::UnknownApplication)?.attempt.state {
            RmAppAttemptState::Finishing(_) => Err(Refusal::Rejected("The application has finished.".to_owned())),
            _ => Ok(()),
        }
    }

    /// Takes over the queue that the ledger has for the application, and that queue's default label.
    pub(super) fn follow_queue(&mut self, id: AppId) {
        let (application, queue) = (&mut self.apps[id], self.ledger.app(id).queue);
        application.queue_partition = self.scheduler.default_partition(&self.ledger, queue);
        application.placement.queue = queue;
        application.placement.default_partition = application.own_partition.unwrap_or(application.queue_partition);
        application.record.queue = self.ledger.queue(queue).path.to_string();
        self.ledger.app_mut(id).default_partition = application.placement.default_partition;
        self.ledger.changed_apps.push(id);
        self.ledger.changed = true;
    }

    /// Ends an application because the cluster can make no further progress.
    pub fn abandon(&mut self, now: Time, id: AppId, diagnostics: &str) -> Result<(), Refusal> {
        self.abort(now, id, Outcome::Stalled, diagnostics)
    }

    /// `None` for an application that has ended or was never admitted.
    pub fn report(&self, id: AppId) -> Option<AppReport<'_>> {
        let RmApp { attempt, record, lifetime_end, .. } = self.apps.get(id)?;
        let state = match attempt.state {
            RmAppAttemptState::Scheduled | RmAppAttemptState::Launched => AppState::Accepted,
            _ => AppState::Running,
        };
        let master = attempt.container.map(|(container, _)| container);
        let attempt = AppAttemptId { app: id, number: attempt.number };
        Some(AppReport { state, attempt, master, lifetime_end: *lifetime_end, record })
    }

    fn abort(&mut self, now: Time, id: AppId, outcome: Outcome, diagnostics: &str) -> Result<(), Refusal> {
        self.advance(now);
        let application = self.apps.get_mut(id).ok_or(Refusal::UnknownApplication)?;
        if let RmAppAttemptState::Finishing(status) = application.attempt.state {
            self.end_application(id, status.into());
        } else {
            diagnostics.clone_into(&mut application.record.diagnostics);
            self.end_application(id, outcome);
        }
        Ok(())
    }

    fn with_master_label<'a>(&self, submission: &'a Submission) -> Cow<'a, Submission> {
        let mut submission = Cow::Borrowed(submission);
        if self.master_label.is_some()
            && let Some(ask) = &mut submission.to_mut().master
            && ask.label.as_ref().is_none_or(String::is_empty)
        {
            ask.label.clone_from(&self.master_label);
        }
        submission
    }

    fn admit(&mut self, id: AppId, submission: &Submission, record: &mut AppRecord) -> Result<RmApp, String> {
        if let Some(objection) = &submission.objection {
            return Err(objection.clone());
        }
        let queues_before = self.ledger.queues().len();
        let mut placement = self.scheduler.place(&mut self.ledger, submission)?;
        let queue_partition = placement.default_partition;
        placement.default_partition = self.partition(submission.label.as_deref(), queue_partition)?;
        let mut master = None;
        if let Some(ask) = &submission.master {
            let of_queue = |queue| self.scheduler.maximum_allocation(&self.ledger, queue);
            let maximum = placement.validating_queue.map_or(self.ledger.maximum_allocation(), of_queue);
            if let Err(problem) = self.check_size(ask.size, maximum) {
                let (problem, finding) = self.explain_size(problem, "its master", ask.size, placement.validating_queue);
                record.waits.extend(finding);
                return Err(format!("Its master's ask: {problem}"));
            }
            let size = self.scheduler.normalize(&self.ledger, ask.size, maximum);
            let partition = self.partition(ask.label.as_deref(), placement.default_partition)?;
            placement.validating_queue.map_or(Ok(()), |queue| self.check_label(queue, partition))?;
            master = Some((size, partition));
        }
        self.scheduler.admit(&mut self.ledger, id, submission, &placement)?;
        let ignored = submission.priority.and_then(|asked| self.ignored_priority(asked, &placement));
        record.waits.extend(ignored.map(Wait::finding));
        // Until 3.5, Hadoop looks the lifetime up before it creates a queue.
        let finds_queue = placement.queue.index() < queues_before || self.ledger.version() >= HadoopVersion::V3_5;
        let lifetime = self.scheduler.lifetime(placement.queue).filter(|_| finds_queue);
        Ok(RmApp {
            lifetime_end: lifetime.map(|ms| (self.ledger.now + ms).next_tick(self.lifetime_scan_interval)),
            own_partition: submission.label.as_ref().map(|_| placement.default_partition),
            attempt: RmAppAttempt::new(0),
            name: submission.name.as_str().into(),
            user: self.ledger.user(&submission.user),
            placement,
            queue_partition,
            master,
            master_as_asked: submission.master.as_ref().map_or(Resource::ZERO, |ask| ask.size),
            max_attempts: match submission.max_attempts {
                Some(own @ 1..) => own.min(self.global_max_attempts),
                _ => self.max_attempts,
            },
            failures: 0,
            am_blacklist: Vec::new(),
            node_updates_heard: self.node_updates.end(),
            record: AppRecord { queue: self.ledger.queue(placement.queue).path.to_string(), ..record.clone() },
        })
    }

    fn partition(&self, label: Option<&str>, fallback: Partition) -> Result<Partition, String> {
        let Some(label) = label else { return Ok(fallback) };
        self.ledger.partition(label).ok_or_else(|| format!("The cluster has no label {label}."))
    }
}
