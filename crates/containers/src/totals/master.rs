//! The master of an application whose executors share one pool of work.

use std::collections::BTreeMap;
use std::sync::Arc;

use yarnsim_dag::Asks;
use yarnsim_model::{
    Activity, AllocateRequest, AllocateResponse, AmContext, AmRegistration, ApplicationMaster, AttemptRecord,
    Container, ContainerId, ExitStatus, FinalStatus, GanttBar, Health, HeartbeatNeed, JobRecord, MasterEffect,
    MasterSetup, Millis, NodeId, Outcome, Progress, Refusal, RerunCause, Resource, Role, Time, TimerId, Timers,
    WorkStatus,
};

use super::TotalsWork;

#[derive(Clone, Copy)]
enum Timer {
    WorkDone,
    End,
}

pub struct TotalsMaster {
    work: Arc<TotalsWork>,
    task_ms: Millis,
    /// The master's own container, and where it runs.
    own: (ContainerId, NodeId),
    record_attempts: bool,
    /// Its predecessor's record, which it adds to. It is taken when the master ends.
    record: Option<JobRecord>,
    timers: Timers<Timer>,
    work_done: TimerId,
    /// By priority, one for each size: how many executors are missing.
    groups: Vec<(Asks, u32)>,
    executors: BTreeMap<ContainerId, Executor>,
    releases: Vec<ContainerId>,
    /// Executors whose nodes are up.
    working: u64,
    /// In executor-milliseconds, up to `counted_until`.
    needed_ms: u64,
    done_ms: u64,
    counted_until: Time,
    /// When the pool ran out.
    tail_start: Option<Time>,
}

struct Executor {
    container: Container,
    start: Time,
    /// When its node went down.
    died: Option<Time>,
}

impl TotalsMaster {
    pub fn new(work: Arc<TotalsWork>, task_ms: Millis, setup: MasterSetup) -> TotalsMaster {
        TotalsMaster {
            work,
            task_ms,
            own: (setup.container, setup.node),
            record_attempts: setup.record_attempts,
            record: Some(JobRecord { app: setup.container.app(), ..setup.previous.unwrap_or_default() }),
            timers: Timers::default(),
            work_done: TimerId::default(),
            groups: Vec::new(),
            executors: BTreeMap::new(),
            releases: Vec::new(),
            working: 0,
            needed_ms: 0,
            done_ms: 0,
            counted_until: Time::ZERO,
            tail_start: None,
        }
    }

    fn done_by(&self, now: Time) -> u64 {
        self.done_ms.saturating_add(self.working.saturating_mul(now - self.counted_until))
    }

    /// Call this before the number of working executors changes.
    fn count_work(&mut self, now: Time) {
        self.done_ms = self.done_by(now);
        self.counted_until = now;
    }

    /// Call this after it has changed.
    fn plan_end(&mut self, context: &mut AmContext) {
        let end = match self.needed_ms.saturating_sub(self.done_ms) {
            _ if self.work.busy.is_none() || self.tail_start.is_some() => Time::NEVER,
            0 => context.now,
            _ if self.working == 0 => Time::NEVER,
            left_ms => context.now + left_ms.div_ceil(self.working),
        };
        self.timers.reset(context, &mut self.work_done, end, Timer::WorkDone);
    }

    /// An executor that began at `start` stops working, with its task unfinished.
    fn lose_task(&mut self, now: Time, start: Time, cause: RerunCause) {
        self.count_work(now);
        self.working -= 1;
        let lost_ms = (now - start) % self.task_ms;
        self.done_ms = self.done_ms.saturating_sub(lost_ms);
        self.record.iter_mut().for_each(|record| record.usage.lose(cause, lost_ms));
    }

    fn lose_executor(&mut self, context: &mut AmContext, id: ContainerId, cause: RerunCause) {
        let Some(executor) = self.executors.remove(&id) else { return };
        if executor.died.is_none() {
            self.lose_task(context.now, executor.start, cause);
        }
        self.groups[executor.container.key.priority as usize - 1].1 += 1;
        self.record_executor(context, &executor, Outcome::Killed);
    }

    fn end_executors(&mut self, context: &mut AmContext, state: Outcome) {
        self.count_work(context.now);
        self.working = 0;
        self.groups.iter_mut().for_each(|(_, missing)| *missing = 0);
        for (id, executor) in std::mem::take(&mut self.executors) {
            self.releases.push(id);
            self.record_executor(context, &executor, state);
        }
    }

    fn record_executor(&mut self, context: &mut AmContext, executor: &Executor, state: Outcome) {
        let Executor { container: Container { id, node, size, .. }, start, died } = *executor;
        let (role, container, finish) = (Role::Container, Some((id, node)), died.unwrap_or(context.now));
        let (requested, start, task) = (start, Some(start), Default::default());
        let attempt = AttemptRecord { app: id.app(), role, container, size, requested, start, finish, state, task };
        let count = self.work.executor_count().clamp(1, u32::MAX.into()) as u32;
        self.record
            .iter_mut()
            .for_each(|record| record.gantt.offer(id.number, count, false, || GanttBar::of(&attempt)));
        if self.record_attempts {
            context.record_attempt(attempt);
        }
    }

    fn finish(&mut self, context: &mut AmContext, status: FinalStatus, diagnostics: &str) {
        self.end_executors(context, Outcome::Killed);
        if let Some(record) = self.record.take() {
            context.record_job(JobRecord { finish: Some(context.now), ..record });
            context.leave(self.own, status, diagnostics);
        }
    }
}

impl ApplicationMaster for TotalsMaster {
    fn on_start(&mut self, context: &mut AmContext) {
        self.record.iter_mut().for_each(|record| record.master_start = Some(context.now));
        context.effects.push(MasterEffect::Register);
    }

    /// The sizes are only a guess, so an executor that the cluster cannot hold is split into several.
    fn on_registered(&mut self, context: &mut AmContext, registration: &AmRegistration) {
        let largest = registration.maximum_allocation;
        for (&(size, count), priority) in self.work.executors.iter().zip(1..) {
            let parts = (size.memory_mb() as u64).div_ceil(largest.memory_mb().max(1) as u64).max(1);
            let part = size.map(|amount| amount / parts as i64).max_each(Resource::new(1, 1)).min_each(largest);
            let count = u64::from(count).saturating_mul(parts);
            self.groups.push((Asks::new(priority, part, None), count.try_into().unwrap_or(u32::MAX)));
            self.needed_ms = self.needed_ms.saturating_add(count.saturating_mul(self.work.busy.unwrap_or(0)));
        }
        self.plan_end(context);
        context.effects.push(MasterEffect::HeartbeatNow);
    }

    fn on_timer(&mut self, context: &mut AmContext, timer: TimerId) {
        match self.timers.take(timer) {
            Some(Timer::WorkDone) => {
                self.tail_start = Some(context.now);
                self.end_executors(context, Outcome::Succeeded);
                self.timers.set(context, context.now + self.work.tail, Timer::End);
            }
            Some(Timer::End) => self.finish(context, FinalStatus::Succeeded, ""),
            None => {}
        }
    }

    fn heartbeat(&mut self, context: &mut AmContext, request: &mut AllocateRequest) {
        request.releases.append(&mut self.releases);
        for (asks, missing) in self.groups.iter_mut().filter(|(asks, missing)| asks.differ_from(*missing)) {
            asks.send(*missing, [], context.topology, request);
        }
    }

    fn on_allocation(&mut self, context: &mut AmContext, response: Result<&AllocateResponse, &Refusal>) {
        let response = match response {
            Ok(response) if response.granted.is_empty() && response.completed.is_empty() => return,
            Ok(response) => response,
            Err(refusal) => return self.finish(context, FinalStatus::Failed, &refusal.to_string()),
        };
        self.count_work(context.now);
        response
            .completed
            .iter()
            .for_each(|status| self.lose_executor(context, status.id, RerunCause::of_exit(status.exit)));
        for &container in &response.granted {
            let (asks, missing) = &mut self.groups[container.key.priority as usize - 1];
            asks.on_granted();
            if *missing == 0 {
                self.releases.push(container.id);
                continue;
            }
            *missing -= 1;
            self.working += 1;
            context.start_container(&container);
            self.executors.insert(container.id, Executor { container, start: context.now, died: None });
        }
        self.plan_end(context);
    }

    fn on_start_failed(&mut self, context: &mut AmContext, container: ContainerId) {
        self.releases.push(container);
        self.lose_executor(context, container, RerunCause::NodeLoss);
        self.plan_end(context);
    }

    fn on_condition_change(&mut self, context: &mut AmContext, node: NodeId) {
        if context.topology.condition(node).health != Health::Down {
            return;
        }
        let mut starts = Vec::new();
        for executor in self.executors.values_mut().filter(|it| it.container.node == node && it.died.is_none()) {
            executor.died = Some(context.now);
            starts.push(executor.start);
        }
        self.count_work(context.now);
        starts.into_iter().for_each(|start| self.lose_task(context.now, start, RerunCause::NodeLoss));
        self.plan_end(context);
    }

    fn on_kill(&mut self, context: &mut AmContext) {
        self.finish(context, FinalStatus::Killed, "Killed by its owner.");
    }

    /// The next master starts from nothing.
    fn on_end(&mut self, context: &mut AmContext, exit: ExitStatus) {
        self.end_executors(context, Outcome::Killed);
        if let Some(mut record) = self.record.take() {
            record.usage.lose(RerunCause::of_exit(exit), self.done_ms);
            context.record_job(record);
        }
    }

    fn heartbeat_need(&self) -> HeartbeatNeed {
        let has_news =
            !self.releases.is_empty() || self.groups.iter().any(|(asks, missing)| asks.differ_from(*missing));
        if has_news { HeartbeatNeed::Always } else { HeartbeatNeed::Never }
    }

    fn work_status(&self, now: Time) -> WorkStatus {
        let starts = self.executors.values().filter(|executor| executor.died.is_none()).map(|executor| executor.start);
        let alone_since = self.tail_start.or(self.work.executors.is_empty().then_some(Time::ZERO));
        let completed = (self.done_by(now) / self.task_ms).try_into().unwrap_or(u32::MAX);
        WorkStatus { completed, working_since: starts.min().or(alone_since) }
    }

    fn activity(&self) -> Activity {
        if self.working == 0 && !self.executors.is_empty() {
            Activity::RecoveringFromNodeLoss
        } else {
            Activity::Working
        }
    }

    fn progress(&self, now: Time) -> Progress {
        let overall = if self.needed_ms == 0 { 0.0 } else { self.done_by(now) as f32 / self.needed_ms as f32 };
        Progress { overall: overall.min(1.0), ..Progress::default() }
    }
}
