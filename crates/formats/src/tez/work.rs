//! The DAGs of a history as work that can be replayed on any cluster.

use yarnsim_dag::{
    Dag, DataMovement, Edge, JobWork, Mishap, MishapKind, Preference, RecordedTasks, StageUsage, StageWork, Tasks,
};
use yarnsim_model::{Locality, Millis, Names, Rates};

use super::{Attempt, Status, Task, TezHistory, Vertex};
use crate::logs::Timestamp;
use crate::recorded_run::{Part, RecordedRun, StageLoad};
use crate::workload::hosts::{normal_name, short_name};

/// The ends of the names of the vertex managers that schedule all tasks at once.
const IMMEDIATE_MANAGERS: [&str; 3] =
    ["RootInputVertexManager", "ImmediateStartVertexManager", "CustomPartitionVertex"];

pub(super) struct Builder<'a> {
    history: &'a TezHistory,
    /// By container: until when its first task was still warming up.
    warm_at: Vec<Timestamp>,
    most_failures: usize,
    dag: Dag,
    hosts: Names,
    run: RecordedRun,
    /// By stage: when each task, and the last of them, ended.
    ends: Vec<(Vec<Timestamp>, Timestamp)>,
    /// When the last task so far ended.
    last_end: Timestamp,
}

impl<'a> Builder<'a> {
    /// The time before the first DAG counts from `master_up`.
    pub fn new(
        history: &'a TezHistory,
        warm_at: Vec<Timestamp>,
        most_failures: usize,
        master_up: Timestamp,
    ) -> Builder<'a> {
        Builder {
            history,
            warm_at,
            most_failures,
            dag: Dag::default(),
            hosts: Names::default(),
            run: RecordedRun::default(),
            ends: Vec::new(),
            last_end: master_up,
        }
    }

    /// Refuses a DAG that has a cycle.
    pub fn add_dag(&mut self, dag: &super::Dag) -> Result<(), String> {
        let delay = dag.submitted.saturating_sub(self.last_end);
        self.last_end = self.last_end.max(dag.submitted);
        let mut edges_into = vec![Vec::new(); dag.vertices.len()];
        dag.edges.iter().filter(|edge| !edge.concurrent).for_each(|edge| edges_into[edge.to as usize].push(edge));
        let mut places = vec![0; dag.vertices.len()];
        for vertex in sources_first(&edges_into).ok_or_else(|| format!("DAG {} has a cycle", dag.number))? {
            places[vertex] = self.dag.stages.len() as u32;
            let inputs = edges_into[vertex].iter().map(|edge| (places[edge.from as usize], edge.movement));
            self.add_vertex(&dag.vertices[vertex], inputs, dag.submitted);
        }
        let after = Vec::from_iter((self.dag.jobs.len() as u32).checked_sub(1));
        self.dag.jobs.push(JobWork { after, delay, stages: places, pool: None });
        Ok(())
    }

    pub fn finish(self, end: Timestamp) -> (Dag, RecordedRun) {
        (Dag { tail: end.saturating_sub(self.last_end), hosts: self.hosts.into_list(), ..self.dag }, self.run)
    }

    fn add_vertex(
        &mut self,
        vertex: &Vertex,
        inputs: impl Iterator<Item = (u32, super::DataMovement)>,
        submitted: Timestamp,
    ) {
        let tasks = Vec::from_iter(vertex.tasks.iter().filter_map(|task| Some((task, self.winner(task)?))));
        let edge = |(from, movement): (u32, _)| {
            let movement = match movement {
                super::DataMovement::ScatterGather => DataMovement::ScatterGather,
                super::DataMovement::OneToOne if self.ends[from as usize].0.len() == tasks.len() => {
                    DataMovement::OneToOne
                }
                _ => DataMovement::Broadcast,
            };
            Edge { from, movement }
        };
        let inputs = Vec::from_iter(inputs.map(edge));
        let (mut recorded, mut usage) = (RecordedTasks::default(), StageUsage::default());
        for (&(task, winner), index) in tasks.iter().zip(0..) {
            let failed =
                task.attempts.iter().filter(|attempt| attempt.number < winner.number && is_own_failure(attempt));
            let mishap =
                |attempt| Mishap { task: index, time: self.work_ms(attempt, &inputs, index), kind: MishapKind::Fails };
            recorded.mishaps.extend(failed.take(self.most_failures).map(mishap));
            let (work_ms, end) = (self.work_ms(winner, &inputs, index), self.end_of(winner));
            recorded.times.push(work_ms);
            if let Some(host) = self.host_of(winner) {
                let (during, stage) = ((end - Millis::from(work_ms), end), self.dag.stages.len() as u32);
                self.run.add_span(short_name(&normal_name(host)), during, stage, Part::Work(index), 0.0);
            }
            usage.add(&usage_of(winner));
        }
        let has_preference = tasks.iter().any(|(_, winner)| winner.counters.locality.is_some());
        for (_, winner) in tasks.iter().filter(|_| has_preference) {
            let node = self.host_of(winner);
            recorded.hosts.push(
                node.filter(|_| winner.counters.locality != Some(Locality::OffSwitch)).map(|node| self.hosts.add(node)),
            );
        }
        let ends = Vec::from_iter(tasks.iter().map(|(_, winner)| self.end_of(winner)));
        let last_end = ends.iter().copied().max().unwrap_or(0);
        self.ends.push((ends, last_end));
        self.last_end = self.last_end.max(last_end);
        self.run.stages.push(StageLoad::of_log(&usage));
        let is_immediate = |manager: &String| IMMEDIATE_MANAGERS.iter().any(|name| manager.ends_with(name));
        self.dag.stages.push(StageWork {
            number: self.dag.stages.len() as u32,
            inputs,
            delay: vertex.initialized.unwrap_or(0).saturating_sub(submitted),
            tasks: Tasks::Recorded(recorded),
            preference: if has_preference { Preference::Blocks } else { Preference::Anywhere },
            cached_until: None,
            starts_at_once: vertex.manager.as_ref().map_or(!vertex.initializers.is_empty(), is_immediate),
            usage,
            rates: Rates::ZERO,
        });
    }

    /// The first attempt that succeeded, or else the one that ran longest.
    fn winner<'t>(&self, task: &'t Task) -> Option<&'t Attempt> {
        let started = || task.attempts.iter().filter(|attempt| attempt.started.is_some());
        let longest =
            || started().max_by_key(|attempt| self.end_of(attempt).saturating_sub(attempt.started.unwrap_or(0)));
        started().find(|attempt| attempt.status == Status::Succeeded).or_else(longest)
    }

    fn host_of(&self, attempt: &Attempt) -> Option<&'a str> {
        self.history.containers[attempt.container? as usize].node.as_deref()
    }

    fn end_of(&self, attempt: &Attempt) -> Timestamp {
        attempt.finished.unwrap_or(self.history.last_seen)
    }

    /// From when it had a warm container and all its input.
    fn work_ms(&self, attempt: &Attempt, inputs: &[Edge], task: u32) -> u32 {
        let end = self.end_of(attempt);
        let input_end = |edge: &Edge| {
            let (by_task, last) = &self.ends[edge.from as usize];
            if edge.movement == DataMovement::OneToOne { by_task[task as usize] } else { *last }
        };
        let warm_at = attempt.container.map_or(0, |container| self.warm_at[container as usize]);
        let given = attempt.allocated.filter(|_| warm_at > 0).or(attempt.started).unwrap_or(end);
        let start = inputs.iter().map(input_end).chain([given, warm_at]).max().unwrap_or(end);
        end.saturating_sub(start).try_into().unwrap_or(u32::MAX)
    }
}

/// As opposed to a failure of its node or of its input.
fn is_own_failure(attempt: &Attempt) -> bool {
    let is_the_clusters =
        |cause: &str| ["NODE", "PREEMPTION", "INPUT_READ", "OUTPUT_LOST"].iter().any(|word| cause.contains(word));
    attempt.status == Status::Failed
        && attempt.started.is_some()
        && !attempt.cause.as_deref().is_some_and(is_the_clusters)
}

pub(super) fn usage_of(attempt: &Attempt) -> StageUsage {
    let counters = &attempt.counters;
    let ran_ms: Millis = attempt.finished.zip(attempt.started).map_or(0, |(end, start)| end.saturating_sub(start));
    StageUsage {
        cpu_ms: Some(counters.cpu_ms).filter(|&ms| ms > 0),
        memory_mb_ms: (counters.physical_memory_bytes >> 20).saturating_mul(ran_ms),
        input_bytes: counters.input_bytes,
        output_bytes: counters.output_bytes,
        shuffle_bytes: counters.shuffle_read_bytes,
        remote_shuffle_bytes: counters.shuffle_read_bytes.saturating_sub(counters.shuffle_local_bytes),
        shuffle_written_bytes: counters.shuffle_written_bytes,
        spilled_bytes: counters.spilled_bytes,
    }
}

/// The vertices by depth, and then in the plan's order. `None` if some are their own sources.
fn sources_first(edges_into: &[Vec<&super::Edge>]) -> Option<Vec<usize>> {
    let mut consumers = vec![Vec::new(); edges_into.len()];
    edges_into.iter().flatten().for_each(|edge| consumers[edge.from as usize].push(edge.to as usize));
    let mut missing = Vec::from_iter(edges_into.iter().map(Vec::len));
    let (mut order, mut level) =
        (Vec::new(), Vec::from_iter((0..missing.len()).filter(|&vertex| missing[vertex] == 0)));
    while !level.is_empty() {
        order.extend(&level);
        level = level.iter().flat_map(|&vertex| &consumers[vertex]).copied().collect();
        level.retain(|&consumer| {
            missing[consumer] -= 1;
            missing[consumer] == 0
        });
        level.sort_unstable();
    }
    (order.len() == edges_into.len()).then_some(order)
}
