//! What the master tells the outside: progress, counters and records. Nothing here changes a decision.

use yarnsim_model::{
    AmContext, Application, AttemptId, AttemptRecord, AttemptUsage, ContainerId, Counters, FinishedTask, GanttBar,
    JobRecord, MasterEffect, Outcome, Record, Recovery, Rerun, RerunCause, Resource, Role, TaskDetail, TaskUsage, Time,
};

use super::MapReduceMaster;
use crate::TaskKind::Map;
use crate::accounting::{EndReason, add};
use crate::allocator::ContainerRequest;
use crate::attempt::TaskAttempt;
use crate::counters::TaskCounters;
use crate::demand::recorded_tasks;
use crate::kind::{KINDS, TaskAttemptId};
use crate::progress_curve::StatusUpdate;
use crate::{Counter, CounterSheet, TaskKind};

impl MapReduceMaster {
    #[inline]
    pub(super) fn last_report(&self, attempt: &TaskAttempt, now: Time) -> StatusUpdate {
        attempt.curve.report(now, &self.plan.conf.reports, |at| self.fraction_copied(attempt, at))
    }

    /// The mean over the tasks of a kind, each as far as its best attempt has reported.
    pub(super) fn reported_progress(&self, kind: TaskKind, now: Time) -> f32 {
        let tasks = &self.tasks[kind];
        if tasks.total() == 0 {
            return if self.state.is_over() { 1.0 } else { 0.0 };
        }
        let running: f32 = self.best_attempts(kind, now).iter().map(|&(_, progress)| progress).sum();
        (tasks.completed() as f32 + running) / tasks.total() as f32
    }

    /// Each running task, with the progress of its furthest attempt.
    fn best_attempts(&self, kind: TaskKind, now: Time) -> Vec<(u32, f32)> {
        let running = self.attempts.of_kind(kind).iter().filter(|attempt| attempt.is_running());
        let mut best: Vec<_> = running.map(|each| (each.id.task, self.last_report(each, now).progress)).collect();
        best.sort_by(|a, b| a.0.cmp(&b.0).then(b.1.total_cmp(&a.1)));
        best.dedup_by_key(|&mut (task, _)| task);
        best
    }

    /// One attempt of each task, and the job counters of all. Also says whether any were modelled.
    pub(super) fn job_counters(&self, now: Time) -> (Counters, bool) {
        let (mut counters, mut modelled) = (CounterSheet::default(), false);
        for kind in KINDS {
            let mut sum = TaskCounters::new(kind, &self.plan, self.missing_map_output, &mut counters);
            self.tasks[kind].valid_successes().for_each(|each| self.count_task(&mut sum, kind, each.task, 1.0));
            for (task, progress) in self.best_attempts(kind, now).into_iter().filter(|&(_, progress)| progress > 0.0) {
                self.count_task(&mut sum, kind, task, progress.into());
            }
            modelled |= sum.finish();
        }
        self.accounting.add_job_counters(&mut counters, self.plan.conf.slot_mb, self.uber);
        if self.state.is_over() {
            // Hadoop's summary of a job touches both.
            counters.extend([(Counter::SlotsMillisMaps, 0), (Counter::SlotsMillisReduces, 0)]);
        }
        (Counters::from(&counters.counters()), modelled)
    }

    #[inline(always)]
    fn count_task(&self, sum: &mut TaskCounters, kind: TaskKind, task: u32, fraction: f64) {
        let replay = self.plan.work.replay.as_ref();
        let recorded = replay.map(|replay| &recorded_tasks(replay, kind)[task as usize].counters);
        sum.add(self.demands[kind].of(task), self.earlier_work[kind].get(task as usize), recorded, fraction);
    }

    #[inline]
    pub(super) fn record_attempt_end(
        &mut self,
        context: &mut AmContext,
        attempt: &TaskAttempt,
        end_reason: EndReason,
        worked: f64,
    ) {
        self.add_to_gantt(context.now, attempt, end_reason);
        if self.record_attempts {
            self.record_attempt(context, *attempt, end_reason, worked);
        }
    }

    /// Offers an attempt that has just ended to the job's Gantt sample.
    #[inline]
    fn add_to_gantt(&mut self, now: Time, attempt: &TaskAttempt, end_reason: EndReason) {
        let TaskAttempt { id: TaskAttemptId { kind, task, .. }, requested, ref curve, speculative, .. } = *attempt;
        let tasks = &self.tasks[kind];
        let raced = speculative || end_reason == EndReason::Overtaken || tasks.get(task).live > 0;
        self.gantt.offer(task, tasks.total(), raced, || GanttBar {
            stage: Some(kind.stage()),
            task,
            requested,
            start: curve.launch,
            shuffle_finish: curve.shuffle_finish(),
            finish: now,
            state: end_reason.outcome(),
            speculative,
        });
    }

    fn record_attempt(&mut self, context: &mut AmContext, attempt: TaskAttempt, end_reason: EndReason, worked: f64) {
        let TaskAttempt { id, container, node, requested, curve, speculative, distance, .. } = attempt;
        let mut sheet = CounterSheet::default();
        let mut sum = TaskCounters::new(id.kind, &self.plan, self.missing_map_output, &mut sheet);
        self.count_task(&mut sum, id.kind, id.task, worked);
        sum.finish();
        let container = if self.uber { self.container } else { ContainerId { number: container, ..self.container } };
        let record = AttemptRecord {
            app: self.container.app(),
            role: Role::Task(id.into()),
            container: Some((container, node)),
            size: self.accounting.granted_size(id.kind),
            requested,
            start: Some(curve.launch),
            finish: context.now,
            state: end_reason.outcome(),
            task: TaskDetail {
                speculative,
                locality: (id.kind == Map).then_some(distance),
                shuffle_finish: curve.shuffle_finish(),
                usage: usage_of(&sheet),
            },
        };
        if id.kind == Map && end_reason == EndReason::Succeeded && self.plan.reduces > 0 {
            self.held_records.insert(id.task, record.into());
        } else {
            emit(context, record);
        }
    }

    pub(super) fn record_unassigned(&self, context: &mut AmContext, kind: TaskKind, request: ContainerRequest) {
        if self.record_attempts {
            let record = AttemptRecord {
                app: self.container.app(),
                role: Role::Task(AttemptId { stage: kind.stage(), task: request.task, number: request.attempt }),
                container: None,
                size: Resource::ZERO,
                requested: request.requested,
                start: None,
                finish: context.now,
                state: Outcome::Killed,
                task: TaskDetail { speculative: request.speculative, ..TaskDetail::default() },
            };
            emit(context, record);
        }
    }

    /// As in a job history, an attempt's last state replaces the earlier one.
    pub(super) fn revise_held_record(&mut self, context: &mut AmContext, task: u32, end_reason: EndReason) {
        if let Some(mut record) = self.held_records.remove(&task) {
            record.state = end_reason.outcome();
            emit(context, record);
        }
    }

    /// `death` is why the master died, or `None` if its job ended.
    pub(super) fn emit_job_record(&mut self, context: &mut AmContext, death: Option<RerunCause>) {
        std::mem::take(&mut self.held_records).into_values().for_each(|record| emit(context, record));
        let (counters, modelled) = self.job_counters(context.now);
        let up = Some(self.times.start + self.plan.conf.master.launch).filter(|&up| up <= context.now);
        let mut record = JobRecord {
            app: self.container.app(),
            master_start: self.times.first_master_up.or(up),
            finish: death.is_none().then_some(context.now),
            counters,
            modelled,
            gantt: std::mem::take(&mut self.gantt),
            slowed_ms: self.slowed.lost_ms(),
            dead_node_calls_ms: self.times.calling_ms + self.times.calling_since.map_or(0, |since| context.now - since),
            usage: self.usage_with_master(context.now),
            ..self.plan.planned_record()
        };
        if let Some(rerun_cause) = death {
            record.recovery.cause = rerun_cause;
            KINDS.into_iter().for_each(|kind| self.list_for_successor(kind, &mut record.recovery));
        }
        context.effects.push(MasterEffect::Record(Record::Job(Box::new(record))));
    }

    fn list_for_successor(&self, kind: TaskKind, recovery: &mut Recovery) {
        let (tasks, stage) = (&self.tasks[kind], kind.stage());
        recovery.finished.extend(tasks.valid_successes().map(|success| FinishedTask {
            attempt: AttemptId { stage, task: success.task, number: success.attempt },
            node: success.node,
            ran_ms: success.ran_ms,
        }));
        let rerun = |task| Rerun { stage: Some(stage), index: task, cause: tasks.rerun_cause(task), count: 1 };
        recovery.reruns.extend((0..tasks.total()).map(rerun).filter(|rerun| rerun.cause != RerunCause::None));
    }

    /// The master computes while it starts, and holds its memory throughout.
    fn usage_with_master(&self, now: Time) -> TaskUsage {
        let (master, cost, lived) = (&self.plan.conf.master, &self.plan.conf.cost, now - self.times.start);
        let mut usage = self.accounting.usage;
        add(&mut usage.cpu_ms, (lived.min(master.launch + master.init) as f64 * cost.cpu_share) as u64);
        add(
            &mut usage.used_memory_mb_ms,
            (master.ask.size.memory_mb() as f64 * cost.physical_share * lived as f64) as u64,
        );
        usage
    }
}

#[inline]
fn usage_of(counters: &CounterSheet) -> AttemptUsage {
    AttemptUsage {
        cpu_ms: counters.get(Counter::CpuMilliseconds),
        physical_memory_bytes: counters.get(Counter::PhysicalMemoryBytes),
        hdfs_read_bytes: counters.get(Counter::HdfsBytesRead),
        hdfs_written_bytes: counters.get(Counter::HdfsBytesWritten),
        local_read_bytes: counters.get(Counter::FileBytesRead),
        local_written_bytes: counters.get(Counter::FileBytesWritten),
        shuffle_bytes: counters.get(Counter::ReduceShuffleBytes),
    }
}

fn emit(context: &mut AmContext, record: impl Into<Box<AttemptRecord>>) {
    context.effects.push(MasterEffect::Record(Record::Attempt(record.into())));
}
