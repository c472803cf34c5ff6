//! What history is told of an application's attempts, its containers and its end.

use yarnsim_model::{
    AmContext, AttemptId, AttemptRecord, Cause, ContainerCommand, Counters, Exit, ExitStatus, FinalStatus, GanttBar,
    JobRecord, Locality, MasterEffect, Millis, Outcome, Reason, RerunCause, Resource, Role, Stage, StageId, TaskDetail,
    Time,
};

use crate::counters::*;
use crate::{Attempt, AttemptEnd, Dag, DagRun, ExecutorId, TaskLocality};

/// No task waits, and all that run take more than twice the median of their stages.
pub const SKEW: Cause = Cause::Framework("skew");

/// The arithmetic of [`SKEW`].
pub fn skew() -> Reason {
    Reason::new(SKEW, "only tasks that take more than twice their stage's median were left, so no container could help")
}

/// The time that the job's executors were up without a task, and its share of their time, if that is a tenth or more.
pub fn share_held_idle(job: &JobRecord) -> Option<(Millis, f64)> {
    let (idle, all) = job.counters.get(IDLE_EXECUTOR_MILLIS).zip(job.counters.get(EXECUTOR_MILLIS))?;
    Some((idle, idle as f64 / all as f64)).filter(|&(_, share)| share >= 0.1)
}

impl Dag {
    /// The record of its application before any master has run. `stage_kind` is the framework's word for a stage.
    pub fn planned_record(&self, stage_kind: &'static str) -> JobRecord {
        let stages = self.stages.iter();
        JobRecord {
            modelled: stages.clone().any(|stage| stage.usage.cpu_ms.is_none()),
            stages: stages
                .map(|it| Stage { id: StageId::numbered(stage_kind, it.number), tasks: it.tasks.count() })
                .collect(),
            ..JobRecord::default()
        }
    }
}

impl DagRun {
    #[inline]
    pub(crate) fn record_attempt(
        &mut self,
        context: &mut AmContext,
        attempt: &Attempt,
        finish: Time,
        done_ms: Millis,
        state: Outcome,
    ) {
        let Some(job) = &mut self.record else { return };
        let (work, stage) = (&self.dag.stages[attempt.stage as usize], &self.stages[attempt.stage as usize]);
        let container = &self.executors[attempt.executor].container;
        let waited_ms = attempt.working_since.min(finish) - attempt.start;
        let awaited_input = waited_ms > 0 && !work.inputs.is_empty();
        job.usage.awaiting_input_ms += if awaited_input { waited_ms } else { 0 };
        let record = || AttemptRecord {
            app: container.id.app(),
            role: Role::Task(AttemptId {
                stage: StageId::numbered(self.settings.stage_kind, work.number),
                task: attempt.task,
                number: attempt.number.into(),
            }),
            container: Some((container.id, container.node)),
            size: Resource::ZERO,
            requested: stage.requested.min(attempt.start),
            start: Some(attempt.start),
            finish,
            state,
            task: TaskDetail {
                speculative: attempt.is_speculative,
                locality: locality(attempt.locality),
                shuffle_finish: awaited_input.then(|| attempt.start + waited_ms),
                usage: work.usage.part(done_ms, stage.all_ms).of_attempt(done_ms),
            },
        };
        // Tasks are spaced by the size of the whole application, so that its last stages are drawn too.
        let tasks = self.task_count.try_into().unwrap_or(u32::MAX).max(1);
        job.gantt.offer(attempt.task, tasks, attempt.is_speculative, || GanttBar::of(&record()));
        if self.record_attempts {
            context.record_attempt(record());
        }
    }

    pub(crate) fn record_executor(&self, context: &mut AmContext, id: ExecutorId, state: Outcome) {
        let executor = &self.executors[id];
        if self.record_attempts {
            context.record_attempt(AttemptRecord {
                app: executor.container.id.app(),
                role: Role::Container,
                container: Some((executor.container.id, executor.container.node)),
                size: executor.container.size,
                requested: executor.started,
                start: Some(executor.started),
                finish: executor.died.unwrap_or(context.now),
                state,
                task: TaskDetail::default(),
            });
        }
    }

    /// The counters so far, with those of earlier masters. `logged_ms` is the value of [`LOGGED_MILLIS`].
    pub fn counters(&self, now: Time, logged_ms: Millis) -> Counters {
        let earlier = |name| self.record.as_ref().and_then(|record| record.counters.get(name)).unwrap_or(0);
        let sums = [
            (LAUNCHED_ATTEMPTS, self.launched_attempts),
            (SPECULATIVE_ATTEMPTS, self.speculative_attempts),
            (ATTEMPT_MILLIS, self.attempt_ms),
            (LAUNCHED_EXECUTORS, self.executors.launched_count() as u64),
            (EXECUTOR_MILLIS, self.executors.held_ms),
            (IDLE_EXECUTOR_MILLIS, self.executors.idle_ms),
            (IN_JOBS_MILLIS, self.jobs.in_jobs_ms(now)),
        ];
        let others = [
            (LOGGED_MILLIS, logged_ms),
            (FINISHED_JOBS, self.jobs.finished_in_order() as u64),
            (PEAK_EXECUTORS, earlier(PEAK_EXECUTORS).max(self.executors.peak as u64)),
        ];
        sums.into_iter().map(|(name, value)| (name, value + earlier(name))).chain(others).collect()
    }

    /// Ends the application: gives its record, unregisters, and ends the master's container.
    pub fn finish(&mut self, context: &mut AmContext, status: FinalStatus, diagnostics: &str, logged_ms: Millis) {
        if let Some(record) = self.close_record(context, RerunCause::None, logged_ms) {
            context.record_job(JobRecord { finish: Some(context.now), ..record });
            context.leave(self.own, status, diagnostics);
        }
    }

    /// The master exits with an error and does not unregister, so that YARN starts another.
    pub fn exit_with_error(&mut self, context: &mut AmContext, logged_ms: Millis) {
        if !self.has_ended() {
            let ((container, node), exit) = (self.own, Exit { at: context.now, status: ExitStatus::ERROR });
            self.on_master_end(context, exit.status, logged_ms);
            context.effects.push(MasterEffect::Node(node, ContainerCommand::Amend(container, exit)));
        }
    }

    /// Which of the application's masters this is, from 1.
    pub fn master_number(&self) -> u32 {
        self.own.0.attempt.number
    }

    /// The master's container has ended. If the application had not, its successor gets the record.
    pub fn on_master_end(&mut self, context: &mut AmContext, exit: ExitStatus, logged_ms: Millis) {
        let cause = RerunCause::of_exit(exit);
        let Some(mut record) = self.close_record(context, cause, logged_ms) else { return };
        let kept = self.dag.jobs[..if self.settings.resumes { self.jobs.finished_in_order() } else { 0 }].iter();
        let kept_ms = kept.flat_map(|job| &job.stages).map(|&stage| self.stages[stage as usize].all_ms).sum();
        record.usage.lose(cause, self.useful_ms.saturating_sub(kept_ms));
        record.recovery.cause = cause;
        context.record_job(record);
    }

    fn close_record(&mut self, context: &mut AmContext, cause: RerunCause, logged_ms: Millis) -> Option<JobRecord> {
        self.record.as_ref()?;
        for key in Vec::from_iter(self.attempts().map(|(key, _)| key)) {
            self.end_attempt(context, key, AttemptEnd::Abandoned(cause));
        }
        // The ResourceManager takes the containers back.
        for id in Vec::from_iter(self.executors.held().map(|(id, _)| id)) {
            self.record_executor(
                context,
                id,
                if cause == RerunCause::None { Outcome::Succeeded } else { Outcome::Killed },
            );
            self.executors.remove(context.now, id);
        }
        let counters = self.counters(context.now, logged_ms);
        let mut record = JobRecord { counters, slowed_ms: self.slowed.lost_ms(), ..self.record.take()? };
        let usage = &mut record.usage;
        for (work, stage) in self.dag.stages.iter().zip(&self.stages) {
            work.usage.part(stage.done_ms, stage.all_ms).charge(usage, self.settings.replication.into());
            let remote_bytes = work.usage.part(stage.remote_ms, stage.all_ms).input_bytes;
            usage.remote_input_bytes = usage.remote_input_bytes.saturating_add(remote_bytes);
        }
        let executors_mb_ms = self.dag.executor_used_mb.saturating_mul(self.executors.held_ms);
        usage.used_memory_mb_ms = usage.used_memory_mb_ms.saturating_add(executors_mb_ms);
        Some(record)
    }
}

fn locality(locality: TaskLocality) -> Option<Locality> {
    match locality {
        TaskLocality::Process | TaskLocality::Node => Some(Locality::NodeLocal),
        TaskLocality::NoPreference => None,
        TaskLocality::Rack => Some(Locality::RackLocal),
        TaskLocality::Any => Some(Locality::OffSwitch),
    }
}
