//! One master's run of a [`Dag`].

use std::sync::Arc;

use slab::Slab;
use yarnsim_model::failure_rates::FailureRates;
use yarnsim_model::{
    Activity, AmContext, BlockPlacement, Cause, ConfError, Container, ContainerCommand, ContainerId, Device,
    ExitStatus, JobRecord, KeyedRng, MasterEffect, MasterSetup, Millis, NodeId, Outcome, Progress, RerunCause,
    RerunCounts, Settings, SlowedTasks, Time, Topology, WorkStatus,
};

use crate::job_order::JobOrder;
use crate::{Attempt, AttemptEnd, Dag, ExecutorId, ExecutorState, Executors, Place, SKEW, StageState, counters};

/// What a run needs to know of its framework.
#[derive(Clone, Copy, Debug)]
pub struct RunSettings {
    /// The framework's word for a stage.
    pub stage_kind: &'static str,
    /// What a new container's first tasks take longer.
    pub warm_up: Millis,
    /// Of the file system's blocks.
    pub replication: u32,
    pub failure_rates: FailureRates,
    /// Whether a new master goes on after the jobs that its predecessor finished.
    pub resumes: bool,
}

impl RunSettings {
    /// HDFS's `dfs.replication`.
    pub fn replication(settings: &Settings) -> Result<u32, ConfError> {
        Ok(settings.find::<u32>("dfs.replication")?.unwrap_or(3).clamp(1, 512))
    }
}

/// The state of an application's jobs, stages, tasks and containers.
pub struct DagRun {
    pub dag: Arc<Dag>,
    pub stages: Vec<StageState>,
    pub executors: Executors,
    pub rng: KeyedRng,
    pub(crate) settings: RunSettings,
    /// The master's own container, and where it runs.
    pub(crate) own: (ContainerId, NodeId),
    pub(crate) jobs: JobOrder,
    pub(crate) attempts: Slab<Attempt>,

    pub(crate) blocks: Arc<dyn BlockPlacement>,
    /// The nodes for [`Dag::hosts`].
    pub(crate) hosts: Vec<Option<NodeId>>,
    /// Buffers, for the task that is being placed.
    pub(crate) places: Vec<Place>,
    pub(crate) replicas: Vec<NodeId>,

    /// How often the output of an executor has been lost.
    output_losses: u32,
    /// Over all stages.
    pub(crate) task_count: u64,
    pub(crate) pending: u32,
    pub(crate) done: u32,
    /// The attempts of skewed tasks that have not ended.
    pub(crate) skewed: u32,
    /// The tasks that have to run again, and are not done.
    pub(crate) reruns: RerunCounts,
    pub slowed: SlowedTasks,

    /// Its predecessor's record, which it adds to. It is taken when the master ends.
    pub(crate) record: Option<JobRecord>,
    pub(crate) record_attempts: bool,
    pub(crate) launched_attempts: u64,
    pub(crate) speculative_attempts: u64,
    pub(crate) attempt_ms: Millis,
    /// The part of that which made what is done now.
    pub(crate) useful_ms: Millis,
}

impl DagRun {
    /// For a master that has not started yet.
    pub fn new(dag: Arc<Dag>, settings: RunSettings, setup: MasterSetup) -> DagRun {
        let MasterSetup { container, node, rng, blocks, record_attempts, previous, .. } = setup;
        let record = previous.unwrap_or_else(|| dag.planned_record(settings.stage_kind));
        let finished = record.counters.get(counters::FINISHED_JOBS).filter(|_| settings.resumes).unwrap_or(0);
        let mut stages: Vec<StageState> = dag.stages.iter().map(|_| StageState::default()).collect();
        for edge in dag.stages.iter().flat_map(|stage| &stage.inputs) {
            stages[edge.from as usize].is_read = true;
        }
        DagRun {
            stages,
            executors: Executors::default(),
            rng,
            settings,
            own: (container, node),
            jobs: JobOrder::new(&dag.jobs, finished as usize),
            attempts: Slab::new(),
            blocks,
            hosts: Vec::new(),
            places: Vec::new(),
            replicas: Vec::new(),
            output_losses: 0,
            task_count: dag.task_count(),
            pending: 0,
            done: 0,
            skewed: 0,
            reruns: RerunCounts::default(),
            slowed: SlowedTasks::after(record.slowed_ms),
            record: Some(JobRecord { app: container.app(), ..record }),
            record_attempts,
            launched_attempts: 0,
            speculative_attempts: 0,
            attempt_ms: 0,
            useful_ms: 0,
            dag,
        }
    }

    /// The master's process is up.
    pub fn on_master_up(&mut self, context: &AmContext) {
        let node_of = |name: &String| context.topology.host(name).or_else(|| self.blocks.stand_in(name));
        self.hosts = self.dag.hosts.iter().map(node_of).collect();
        self.record.iter_mut().for_each(|record| record.master_start = Some(context.now));
    }

    /// Whether the job's record has been given. The master then ignores whatever it is told.
    #[inline]
    pub fn has_ended(&self) -> bool {
        self.record.is_none()
    }

    /// Before any has started: the jobs that follow no other.
    pub fn first_jobs(&self) -> Vec<u32> {
        self.jobs.first_jobs()
    }

    /// A job has been submitted.
    pub fn start_job(&mut self, now: Time) {
        self.jobs.start(now);
    }

    /// Returns the jobs that waited only for this one.
    pub fn finish_job(&mut self, now: Time, job: u32) -> Vec<u32> {
        self.jobs.finish(now, job)
    }

    /// Whether the executor keeps partitions in its cache.
    pub fn has_cache(&self, executor: ExecutorId) -> bool {
        self.executors[executor].cached_until.is_some_and(|job| !self.jobs.has_ended(job))
    }

    /// Whether a job has been submitted, and has not ended.
    pub fn is_any_job_running(&self) -> bool {
        self.jobs.is_any_running()
    }

    /// Whether only the application's tail is left.
    pub fn have_all_jobs_ended(&self) -> bool {
        self.jobs.have_all_ended()
    }

    /// Whether every task of the stage is done. Call this, or the next, before anything else about a stage.
    pub fn is_complete(&mut self, stage: u32) -> bool {
        let state = &mut self.stages[stage as usize];
        if !state.is_open {
            state.open(&self.dag.stages[stage as usize], self.rng.named("times").at(stage.into()));
        }
        state.unfinished == 0
    }

    /// Whether any output has been lost since the next was last called for this stage.
    pub fn has_lost_output(&self, stage: u32) -> bool {
        self.stages[stage as usize].checked_losses != self.output_losses
    }

    /// Returns the tasks whose output has been lost since the last call, which are no longer done.
    pub fn reopen_lost_tasks(&mut self, stage: u32) -> Vec<u32> {
        self.is_complete(stage);
        let state = &mut self.stages[stage as usize];
        let mut lost = Vec::new();
        if std::mem::replace(&mut state.checked_losses, self.output_losses) == self.output_losses || !state.is_read {
            return lost;
        }
        for (task, index) in state.tasks.iter_mut().zip(0..).filter(|(task, _)| task.is_done) {
            let cause = task.ran_on.map_or(RerunCause::None, |executor| self.executors[executor].output_loss);
            if cause != RerunCause::None {
                (task.is_done, task.rerun_cause) = (false, cause);
                self.reruns.add(cause, 1);
                self.useful_ms = self.useful_ms.saturating_sub(task.time.into());
                self.record.iter_mut().for_each(|record| record.usage.lose(cause, task.time.into()));
                lost.push(index);
            }
        }
        state.unfinished += lost.len() as u32;
        self.done -= lost.len() as u32;
        lost
    }

    /// Lets the task wait for a slot.
    #[inline]
    pub fn enqueue(&mut self, now: Time, topology: &Topology, stage: u32, task: u32) {
        self.find_places(topology, stage, task);
        let state = &mut self.stages[stage as usize];
        if state.pending.count() == 0 {
            state.requested = now;
        }
        state.pending.push(task, &self.places, state.tasks[task as usize].attempts > 0);
        self.pending += 1;
    }

    /// The stage's tasks no longer wait for slots.
    pub fn clear_pending(&mut self, stage: u32) {
        self.pending -= std::mem::take(&mut self.stages[stage as usize].pending).count();
    }

    /// Over all stages.
    #[inline]
    pub fn pending_count(&self) -> u32 {
        self.pending
    }

    /// Starts the container. The master calls [`Executors::come_up`] when its process would be up.
    pub fn start_executor(&mut self, context: &mut AmContext, container: Container) -> ExecutorId {
        context.start_container(&container);
        self.executors.add(context.now, container)
    }

    /// Ends the executor with its attempts, whose work is lost to `cause`. Returns those.
    pub fn remove_executor(&mut self, context: &mut AmContext, id: ExecutorId, cause: RerunCause) -> Vec<Attempt> {
        let executor = &self.executors[id];
        let (container, cause) = (executor.container, executor.died.map_or(cause, |_| RerunCause::NodeLoss));
        let keys = self.attempts().filter(|(_, attempt)| attempt.executor == id).map(|(key, _)| key);
        let keys: Vec<_> = keys.take(executor.attempts as usize).collect();
        let attempts = keys.into_iter().map(|key| self.end_attempt(context, key, AttemptEnd::Lost(cause))).collect();
        let stop = ContainerCommand::Stop(container.id, ExitStatus::KILLED_BY_APPMASTER);
        context.effects.push(MasterEffect::Node(container.node, stop));
        self.record_executor(context, id, if cause == RerunCause::None { Outcome::Succeeded } else { Outcome::Killed });
        self.executors.remove(context.now, id);
        attempts
    }

    /// What the executor wrote for other stages has gone.
    pub fn lose_output(&mut self, id: ExecutorId, cause: RerunCause) {
        let executor = &mut self.executors[id];
        if executor.has_output && executor.output_loss == RerunCause::None {
            executor.output_loss = cause;
            self.output_losses += 1;
        }
    }

    /// The node has gone down with all output there. Returns the executors on it that the master still counts on.
    pub fn on_node_down(&mut self, now: Time, node: NodeId) -> Vec<ExecutorId> {
        let (mut there, mut silent) = (Vec::new(), Vec::new());
        for (id, executor) in self.executors.on_node(node).filter(|(_, executor)| executor.died.is_none()) {
            executor.died = Some(now);
            there.push(id);
            silent.extend((executor.state != ExecutorState::Gone).then_some(id));
        }
        there.into_iter().for_each(|id| self.lose_output(id, RerunCause::NodeLoss));
        silent
    }

    /// The activity, if all that waits or runs is work that was lost, or is the last few long tasks.
    #[inline]
    pub fn special_activity(&self) -> Option<Activity> {
        let running = self.attempts.len() as u32;
        match self.reruns.common_to((self.pending + running).max(1)) {
            RerunCause::None => {
                (self.pending == 0 && running > 0 && self.skewed == running).then_some(Activity::Busy(SKEW))
            }
            cause => Some(cause.activity()),
        }
    }

    /// The cause of time in which tasks run and none waits.
    #[inline]
    pub fn running_cause(&self) -> Cause {
        self.slowed.saturated(self.running_count()).map_or(Cause::Running, Device::cause)
    }

    /// `other_work_since` is when a wait of the master's own began that will end by itself.
    pub fn work_status(&self, other_work_since: Option<Time>) -> WorkStatus {
        let working = self.attempts().filter(|(_, attempt)| attempt.is_working());
        let oldest = working.map(|(_, attempt)| attempt.start).chain(other_work_since).min();
        WorkStatus { completed: self.done.saturating_add(self.jobs.finished_in_order() as u32), working_since: oldest }
    }

    /// By the share of its tasks that are done.
    pub fn progress(&self) -> Progress {
        Progress { overall: self.done as f32 / self.task_count.max(1) as f32, ..Progress::default() }
    }
}
