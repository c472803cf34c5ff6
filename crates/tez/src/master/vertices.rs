//! When a DAG's tasks ask for containers and when they have their input, as `VertexImpl`, `ShuffleVertexManager`,
//! `InputReadyVertexManager` and `DAGSchedulerNaturalOrder` decide.

use std::collections::{BTreeMap, BTreeSet};

use yarnsim_dag::{Asks, Attempt, AttemptKey, DataMovement, Edge};
use yarnsim_model::{AmContext, Time, TimerId};

use super::{TezMaster, Timer};

/// The default is what the master has between DAGs.
#[derive(Default)]
pub struct RunningDag {
    pub job: Option<u32>,
    /// From the most urgent, so each comes after its sources.
    pub vertices: Vec<Vertex>,
    /// Each stage's place among them.
    places: BTreeMap<u32, usize>,
    /// The attempts that hold a container and wait for input.
    pub awaiting_input: usize,
}

pub struct Vertex {
    pub stage: u32,
    /// Places in [`RunningDag::vertices`].
    pub sources: Vec<usize>,
    consumers: Vec<usize>,
    pub asks: Asks,
    pub initialization: TimerId,
    is_initialized: bool,
    /// It is initialised, and so are all its ancestors.
    has_started: bool,
    /// By task: whether its manager has let it ask for a container.
    is_scheduled: Vec<bool>,
    /// All tasks before this one are.
    scheduled_up_to: usize,
    pub awaiting_input: Vec<AttemptKey>,
    /// When its tasks began to wait, or one last got a container.
    pub unserved_since: Time,
}

impl RunningDag {
    #[inline]
    pub fn place_of(&self, stage: u32) -> usize {
        self.places[&stage]
    }
}

/// The vertices of one of a session's DAGs: each one's priority, and its stage.
pub(crate) fn priorities(work: &yarnsim_dag::Dag, job: u32) -> BTreeSet<(usize, u32)> {
    let (mut stages, mut unvisited) = (BTreeSet::new(), work.jobs[job as usize].stages.clone());
    while let Some(stage) = unvisited.pop() {
        if stages.insert(stage) {
            unvisited.extend(work.stages[stage as usize].inputs.iter().map(|edge| edge.from));
        }
    }
    let mut depths = BTreeMap::<u32, usize>::new();
    for &stage in &stages {
        let depth = work.stages[stage as usize].inputs.iter().map(|edge| depths[&edge.from] + 1).max();
        depths.insert(stage, depth.unwrap_or(0));
    }
    let priority =
        |((&stage, depth), index): ((&u32, &usize), usize)| (3 * (depth + 1) * stages.len() + 3 * index - 1, stage);
    BTreeSet::from_iter(depths.iter().zip(0..).map(priority))
}

impl TezMaster {
    pub(super) fn start_dag(&mut self, context: &mut AmContext, job: u32) {
        let work = self.run.dag.clone();
        let by_priority = priorities(&work, job);

        let places = BTreeMap::from_iter(by_priority.iter().zip(0..).map(|(&(_, stage), place)| (stage, place)));
        let mut vertices: Vec<Vertex> = Vec::new();
        for ((priority, stage), place) in by_priority.into_iter().zip(0..) {
            self.run.reopen_lost_tasks(stage);
            let stage_work = &work.stages[stage as usize];
            let sources = Vec::from_iter(stage_work.inputs.iter().map(|edge| places[&edge.from]));
            sources.iter().for_each(|&source| vertices[source].consumers.push(place));
            vertices.push(Vertex {
                stage,
                sources,
                consumers: Vec::new(),
                asks: Asks::new(priority.try_into().unwrap_or(i32::MAX), self.conf.task_size, None),
                initialization: self.timers.wait(context, stage_work.delay, Timer::VertexInitialized(place)),
                is_initialized: false,
                has_started: false,
                is_scheduled: self.run.stages[stage as usize].tasks.iter().map(|task| task.is_done).collect(),
                scheduled_up_to: 0,
                awaiting_input: Vec::new(),
                unserved_since: context.now,
            });
        }
        self.dag = RunningDag { job: Some(job), vertices, places, awaiting_input: 0 };
    }

    pub(super) fn on_vertex_initialized(&mut self, context: &mut AmContext, place: usize) {
        self.dag.vertices[place].is_initialized = true;
        let mut candidates = vec![place];
        while let Some(place) = candidates.pop() {
            let (vertices, vertex) = (&self.dag.vertices, &self.dag.vertices[place]);
            if vertex.is_initialized
                && !vertex.has_started
                && vertex.sources.iter().all(|&source| vertices[source].has_started)
            {
                candidates.extend(&vertex.consumers);
                self.dag.vertices[place].has_started = true;
                self.schedule_tasks(context, place, None);
            }
        }
        self.offer_free_containers(context);
    }

    /// `finished_task` is that of a source, if only its end has changed.
    fn schedule_tasks(&mut self, context: &mut AmContext, place: usize, finished_task: Option<u32>) {
        let vertex = &self.dag.vertices[place];
        let (stage, count) = (vertex.stage, vertex.is_scheduled.len());
        if !vertex.has_started || vertex.scheduled_up_to == count {
            return;
        }
        let work = &self.run.dag.stages[stage as usize];
        let sources =
            |movement| work.inputs.iter().filter(move |edge| edge.movement == movement && !work.starts_at_once);
        if sources(DataMovement::OneToOne).next().is_some() {
            let is_done = |edge: &Edge, task: usize| self.run.stages[edge.from as usize].tasks[task].is_done;
            let candidates = finished_task.map_or(0..count, |task| task as usize..count.min(task as usize + 1));
            let ready = Vec::from_iter(
                candidates.filter(|&task| sources(DataMovement::OneToOne).all(|edge| is_done(edge, task))),
            );
            return ready.into_iter().for_each(|task| self.schedule(context, place, task));
        }
        let done_share = |edge: &Edge| {
            let source = &self.run.stages[edge.from as usize];
            if source.unfinished == 0 { 1.0 } else { f64::from(source.done()) / source.tasks.len() as f64 }
        };
        let least_done = sources(DataMovement::ScatterGather).map(done_share).fold(1.0, f64::min);
        let (first, last) = (*self.conf.slow_start.start(), *self.conf.slow_start.end());
        let share = if least_done >= last { 1.0 } else { ((least_done - first) / (last - first)).max(0.0) };
        let (from, to) = (vertex.scheduled_up_to, (count as f64 * share).ceil() as usize);
        self.dag.vertices[place].scheduled_up_to = to.max(from);
        (from..to).for_each(|task| self.schedule(context, place, task));
    }

    #[inline]
    fn schedule(&mut self, context: &mut AmContext, place: usize, task: usize) {
        if !std::mem::replace(&mut self.dag.vertices[place].is_scheduled[task], true) {
            self.enqueue(context, place, task as u32);
        }
    }

    #[inline]
    pub(super) fn enqueue(&mut self, context: &mut AmContext, place: usize, task: u32) {
        let vertex = &mut self.dag.vertices[place];
        if self.run.stages[vertex.stage as usize].pending.count() == 0 {
            vertex.unserved_since = context.now;
        }
        self.run.enqueue(context.now, context.topology, vertex.stage, task);
    }

    /// The attempt's container is up. It works as soon as it has all its input.
    #[inline]
    pub(super) fn start_attempt(&mut self, context: &mut AmContext, key: AttemptKey) {
        if self.has_input(key) {
            return self.run.start_work(context, key);
        }
        let place = self.dag.place_of(self.run.attempt(key).stage);
        self.dag.vertices[place].awaiting_input.push(key);
        self.dag.awaiting_input += 1;
    }

    #[inline]
    fn has_input(&self, key: AttemptKey) -> bool {
        let &Attempt { stage, task, .. } = self.run.attempt(key);
        self.run.dag.stages[stage as usize].inputs.iter().all(|edge| {
            let source = &self.run.stages[edge.from as usize];
            if edge.movement == DataMovement::OneToOne {
                source.tasks[task as usize].is_done
            } else {
                source.unfinished == 0
            }
        })
    }

    /// Call this before an attempt ends that may be waiting for its input.
    pub(super) fn stop_awaiting_input(&mut self, key: AttemptKey) {
        let place = self.dag.place_of(self.run.attempt(key).stage);
        self.dag.awaiting_input -=
            self.dag.vertices[place].awaiting_input.extract_if(.., |other| *other == key).count();
    }

    #[inline]
    pub(super) fn on_task_done(&mut self, context: &mut AmContext, stage: u32, task: u32) {
        let place = self.dag.place_of(stage);
        let is_complete = self.run.stages[stage as usize].unfinished == 0;
        for index in 0..self.dag.vertices[place].consumers.len() {
            let consumer = self.dag.vertices[place].consumers[index];
            self.schedule_tasks(context, consumer, Some(task));
            let inputs = &self.run.dag.stages[self.dag.vertices[consumer].stage as usize].inputs;
            if is_complete || inputs.iter().any(|edge| edge.from == stage && edge.movement == DataMovement::OneToOne) {
                let attempts = std::mem::take(&mut self.dag.vertices[consumer].awaiting_input);
                self.dag.awaiting_input -= attempts.len();
                attempts.into_iter().for_each(|attempt| self.start_attempt(context, attempt));
            }
        }
        if is_complete {
            self.advance_dags(context);
        }
    }

    /// Output on a node that has gone is made again if a task that has yet to start working needs it.
    pub(super) fn rerun_lost_sources(&mut self, context: &mut AmContext) {
        for place in (0..self.dag.vertices.len()).rev() {
            let needs_input = |vertex: &Vertex| {
                let stage = &self.run.stages[vertex.stage as usize];
                let working =
                    self.run.attempts().filter(|(_, attempt)| attempt.stage == vertex.stage && attempt.is_working());
                stage.unfinished as usize > working.count()
            };
            let vertex = &self.dag.vertices[place];
            if self.run.has_lost_output(vertex.stage)
                && vertex.consumers.iter().any(|&it| needs_input(&self.dag.vertices[it]))
            {
                for task in self.run.reopen_lost_tasks(vertex.stage) {
                    self.enqueue(context, place, task);
                }
            }
        }
    }
}
