//! An attempt of a task, from the slot that it is given to its end.

use yarnsim_model::failure_rates::SeededFailure;
use yarnsim_model::{
    AmContext, Contention, Millis, NodeTask, NodeTaskId, Outcome, PlannedEnd, RerunCause, TaskUsage, Time,
};

use crate::{DagRun, ExecutorId, MishapKind, Preference, TaskLocality};

/// Names an attempt until it has ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct AttemptKey(u32);

/// An attempt that holds a slot.
#[derive(Clone, Copy, Debug)]
pub struct Attempt {
    pub stage: u32,
    pub task: u32,
    pub executor: ExecutorId,
    /// When it was given its slot.
    pub start: Time,
    pub is_speculative: bool,
    /// The mishap that it will meet.
    pub mishap: Option<MishapKind>,
    pub(crate) number: u16,
    pub(crate) locality: TaskLocality,
    /// When it was handed to its node, or [`Time::NEVER`] while it waits for its container or its input.
    pub(crate) working_since: Time,
    contention: Contention,
}

impl Attempt {
    /// Whether it will end by itself.
    #[inline]
    pub fn is_working(&self) -> bool {
        self.working_since != Time::NEVER
    }
}

/// How an attempt ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AttemptEnd {
    Succeeded,
    Failed,
    /// With its container.
    Lost(RerunCause),
    /// With its master.
    Abandoned(RerunCause),
    /// Another attempt of its task has succeeded.
    Overtaken,
    /// Its master needs its container for a task of an earlier stage.
    Preempted,
}

impl DagRun {
    /// Those that have not ended.
    pub fn attempts(&self) -> impl Iterator<Item = (AttemptKey, &Attempt)> {
        self.attempts.iter().map(|(key, attempt)| (AttemptKey(key as u32), attempt))
    }

    /// How many have not ended.
    #[inline]
    pub fn running_count(&self) -> u32 {
        self.attempts.len() as u32
    }

    /// It must not have ended.
    #[inline]
    pub fn attempt(&self, key: AttemptKey) -> &Attempt {
        &self.attempts[key.0 as usize]
    }

    /// The attempt that a node reports on, unless it has ended already.
    #[inline]
    pub fn reported(&self, task: NodeTaskId) -> Option<AttemptKey> {
        let attempt = self.attempts.get(task.number as usize).filter(|attempt| attempt.is_working())?;
        (self.executors[attempt.executor].container.id == task.container).then_some(AttemptKey(task.number))
    }

    /// See [`ApplicationMaster::on_contention`](yarnsim_model::ApplicationMaster::on_contention).
    pub fn on_contention(&mut self, now: Time, task: NodeTaskId, contention: Contention) {
        if let Some(AttemptKey(key)) = self.reported(task) {
            self.slowed.set(now, &mut self.attempts[key as usize].contention, contention);
        }
    }

    /// Gives a slot of the executor to the stage's closest pending task that is no further than `allowed`.
    #[inline]
    pub fn assign(
        &mut self,
        now: Time,
        stage: u32,
        executor: ExecutorId,
        allowed: TaskLocality,
    ) -> Option<(AttemptKey, TaskLocality)> {
        let container = &self.executors[executor].container;
        let (task, locality) = self.stages[stage as usize].pending.take(executor, container, allowed)?;
        self.pending -= 1;
        Some((self.add_attempt(now, (stage, task), executor, locality), locality))
    }

    /// Gives a slot of the executor to a second attempt of a task that is running.
    pub fn assign_copy(&mut self, now: Time, stage: u32, task: u32, executor: ExecutorId) -> AttemptKey {
        self.speculative_attempts += 1;
        self.add_attempt(now, (stage, task), executor, TaskLocality::NoPreference)
    }

    #[inline]
    fn add_attempt(
        &mut self,
        now: Time,
        (stage, task): (u32, u32),
        executor: ExecutorId,
        locality: TaskLocality,
    ) -> AttemptKey {
        let stage_state = &mut self.stages[stage as usize];
        let state = &mut stage_state.tasks[task as usize];
        let (number, is_speculative) = (state.attempts, state.running > 0);
        state.attempts = state.attempts.saturating_add(1);
        state.running += 1;
        stage_state.running += 1;
        self.skewed += u32::from(state.time > stage_state.skewed_ms);
        self.launched_attempts += 1;
        self.executors.take_slot(now, executor);
        let (start, working_since, mishap, contention) = (now, Time::NEVER, None, Contention::NONE);
        let attempt = Attempt {
            stage,
            task,
            executor,
            start,
            is_speculative,
            mishap,
            number,
            locality,
            working_since,
            contention,
        };
        AttemptKey(self.attempts.insert(attempt) as u32)
    }

    /// The attempt was given a container that was still starting, and starts only now.
    pub fn restart_clock(&mut self, now: Time, key: AttemptKey) {
        self.attempts[key.0 as usize].start = now;
    }

    /// Hands the attempt to its node.
    #[inline]
    pub fn start_work(&mut self, context: &mut AmContext, key: AttemptKey) {
        let Attempt { stage, task, executor, is_speculative, number, .. } = *self.attempt(key);
        let (work, state) = (&self.dag.stages[stage as usize], self.stages[stage as usize].tasks[task as usize]);
        let mishap = work.tasks.mishap(task, state.mishaps).filter(|_| !is_speculative);
        let mut work_ms = f64::from(mishap.map_or(state.time, |mishap| mishap.time.max(1)));
        let rates = work.rates;
        if let Preference::Cache(maker) = work.preference {
            work_ms += self.recompute_partition(maker, task, executor);
        }
        let warm_at = *self.executors[executor].warm_at.get_or_insert(context.now + self.settings.warm_up);
        let executor = &self.executors[executor];
        let mut node_task = NodeTask::new(NodeTaskId { container: executor.container.id, number: key.0 }, work_ms);
        node_task.demand.startup_ms = (warm_at.max(context.now) - context.now) as f64;
        node_task.demand.rates = rates;
        let mut mishap = mishap.map(|mishap| mishap.kind);
        match mishap {
            Some(MishapKind::Fails | MishapKind::Crashes) => node_task.planned_end = PlannedEnd::FailsAt(1.0),
            Some(MishapKind::Straggles) => {}
            None => {
                let path = [self.master_number(), stage, task, number.into()];
                let rng = || path.into_iter().fold(self.rng.named("failures"), |rng, step| rng.at(step.into()));
                let (failure, slowdown) = self.settings.failure_rates.draw(rng);
                if let Some(SeededFailure::FailsAt(fraction)) = failure {
                    node_task.planned_end = PlannedEnd::FailsAt(fraction.into());
                }
                node_task.slowdown = slowdown;
                mishap = (slowdown > 1.0).then_some(MishapKind::Straggles);
            }
        }
        context.start_task(executor.container.node, node_task);
        let attempt = &mut self.attempts[key.0 as usize];
        attempt.working_since = context.now;
        attempt.mishap = mishap;
    }

    /// The time to make a cached partition again, if its executor has gone. `executor` then has it.
    fn recompute_partition(&mut self, maker: u32, task: u32, executor: ExecutorId) -> f64 {
        let is_lost = self.cache_of(maker, task).is_none();
        let stage = &mut self.stages[maker as usize];
        let Some(made) = stage.tasks.get_mut(task as usize).filter(|made| is_lost && made.is_done) else { return 0.0 };
        // The output of a stage that is read stays where it was written.
        if !stage.is_read {
            made.ran_on = Some(executor);
            self.executors[executor].cache(&self.dag.stages[maker as usize]);
        }
        made.time.into()
    }

    /// Frees the attempt's slot, and records it. A task that is not done must be enqueued again.
    #[inline]
    pub fn end_attempt(&mut self, context: &mut AmContext, key: AttemptKey, end: AttemptEnd) -> Attempt {
        let mut attempt = self.attempts.remove(key.0 as usize);
        let contention = attempt.contention.factor;
        self.slowed.set(context.now, &mut attempt.contention, Contention::NONE);
        let executor = &self.executors[attempt.executor];
        let finish = executor.died.map_or(context.now, |died| died.max(attempt.start));
        if matches!(end, AttemptEnd::Overtaken | AttemptEnd::Preempted) && attempt.is_working() {
            context.stop_task(executor.container.node, NodeTaskId { container: executor.container.id, number: key.0 });
        }
        self.executors.free_slot(context.now, attempt.executor);

        let stage = &mut self.stages[attempt.stage as usize];
        let task = &mut stage.tasks[attempt.task as usize];
        stage.running -= 1;
        task.running -= 1;
        self.skewed -= u32::from(task.time > stage.skewed_ms);
        if attempt.mishap.is_some() && !matches!(end, AttemptEnd::Lost(_) | AttemptEnd::Preempted) {
            task.mishaps = task.mishaps.saturating_add(1);
        }
        let (ran_ms, worked_ms) = (finish - attempt.start, finish.max(attempt.working_since) - attempt.working_since);
        let worked_ms = if contention > 1.0 { (worked_ms as f32 / contention) as Millis } else { worked_ms };
        let done_ms = if end == AttemptEnd::Succeeded { task.time.into() } else { worked_ms.min(task.time.into()) };
        stage.done_ms += done_ms;
        stage.remote_ms += if attempt.locality >= TaskLocality::Rack { done_ms } else { 0 };
        self.attempt_ms += ran_ms;

        self.reruns.remove(task.rerun_cause);
        let outcome = if end == AttemptEnd::Succeeded {
            (task.is_done, task.ran_on, task.rerun_cause) = (true, Some(attempt.executor), RerunCause::None);
            stage.unfinished -= 1;
            self.done += 1;
            self.useful_ms += ran_ms;
            self.executors[attempt.executor].has_output |= stage.is_read;
            self.executors[attempt.executor].cache(&self.dag.stages[attempt.stage as usize]);
            Outcome::Succeeded
        } else {
            if !task.is_done {
                task.rerun_cause = task.rerun_cause.max(end.rerun_cause());
                task.failures = task.failures.saturating_add(u8::from(end.rerun_cause() == RerunCause::Failure));
                self.reruns.add(task.rerun_cause, 1);
            }
            self.record.iter_mut().for_each(|record| end.charge(&mut record.usage, ran_ms));
            if end.rerun_cause() == RerunCause::Failure { Outcome::Failed } else { Outcome::Killed }
        };
        self.record_attempt(context, &attempt, finish, done_ms, outcome);
        attempt
    }
}

impl AttemptEnd {
    fn rerun_cause(self) -> RerunCause {
        match self {
            AttemptEnd::Succeeded | AttemptEnd::Overtaken => RerunCause::None,
            AttemptEnd::Failed => RerunCause::Failure,
            AttemptEnd::Lost(cause) | AttemptEnd::Abandoned(cause) => cause,
            AttemptEnd::Preempted => RerunCause::Preemption,
        }
    }

    fn charge(self, usage: &mut TaskUsage, ms: Millis) {
        match self {
            AttemptEnd::Succeeded => {}
            AttemptEnd::Failed | AttemptEnd::Lost(RerunCause::Failure) => usage.failed_ms += ms,
            AttemptEnd::Lost(cause) | AttemptEnd::Abandoned(cause) => usage.lose(cause, ms),
            AttemptEnd::Overtaken => usage.overtaken_ms += ms,
            AttemptEnd::Preempted => usage.self_preempted_ms += ms,
        }
    }
}
