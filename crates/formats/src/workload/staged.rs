//! Makes a job of the stages that a table lists, in any order, each with the names of those that it reads.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use yarnsim_dag::{Dag, DataMovement, Edge, JobWork, StageWork, Tasks};
use yarnsim_model::{Distribution, JobSpec, Key, Resource};
use yarnsim_spark::{SparkWork, keys as spark};
use yarnsim_tez::{TezWork, keys as tez};

use super::Remark;
use crate::error::quoted;
use crate::units;

const ORIGIN: &str = "a table of stages";
const MIXED_SIZES: &str = "jobs whose stages differ in size, run in containers of the mean size by task time";

/// With these, Tez gives each task a container for just its time, once all that it reads is done.
const PLAIN_CONTAINERS: [(Key, &str); 4] = [
    (tez::REUSE, "false"),
    (tez::MIN_SOURCE_FRACTION, "1"),
    (tez::MAX_SOURCE_FRACTION, "1"),
    (tez::CONTAINER_LAUNCH_MS, "0"),
];

pub(super) struct Stage {
    pub name: String,
    pub reads: Vec<String>,
    pub tasks: u32,
    pub time: Distribution,
    /// Of the container that runs a task.
    pub size: Option<Resource>,
}

/// What runs a job's tasks.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Runner {
    Containers,
    Tez,
    Spark,
}

impl Runner {
    pub fn named(name: &str) -> Result<Runner, String> {
        Ok(match units::one_of("framework", &["containers", "tez", "spark"])(name)? {
            "tez" => Runner::Tez,
            "spark" => Runner::Spark,
            _ => Runner::Containers,
        })
    }
}

pub(super) struct StagedJob {
    /// All but its work.
    pub spec: JobSpec,
    pub runner: Runner,
    pub stages: Vec<Stage>,
}

impl StagedJob {
    pub fn into_spec(self) -> Result<(JobSpec, Remark), String> {
        let StagedJob { mut spec, runner, stages } = self;
        let dag = dag(&stages)?;
        spec.work = if runner == Runner::Spark { Arc::new(SparkWork::new(dag)) } else { Arc::new(TezWork::new(dag)) };
        let mut settings = Vec::new();
        if runner == Runner::Containers {
            settings.extend(PLAIN_CONTAINERS.map(|(key, value)| (key, value.to_owned())));
        }
        if let Some(size) = mean_size(&stages) {
            let (memory, vcores) = (size.memory_mb().to_string(), size.vcores().to_string());
            settings.extend(match runner {
                Runner::Spark => [(spark::EXECUTOR_MEMORY, memory + "m"), (spark::EXECUTOR_CORES, vcores)],
                _ => [(tez::TASK_MEMORY, memory), (tez::TASK_VCORES, vcores)],
            });
        }
        for (key, value) in settings {
            if spec.hadoop.entry(key.name).is_none() {
                Arc::make_mut(&mut spec.hadoop).set(key.name, value, ORIGIN);
            }
        }
        let mut sizes = stages.iter().filter_map(|stage| stage.size);
        let is_mixed = sizes.next().is_some_and(|first| sizes.any(|size| size != first));
        Ok((spec, (MIXED_SIZES, is_mixed.into())))
    }
}

/// Each stage comes after those that it reads, and otherwise in order of name, so the order of rows does not matter.
fn dag(stages: &[Stage]) -> Result<Dag, String> {
    let mut rows = HashMap::new();
    if let Some((_, stage)) = stages.iter().enumerate().find(|(row, stage)| rows.insert(&stage.name, *row).is_some()) {
        return Err(format!("the stage {} comes twice in this job", quoted(&stage.name)));
    }
    let (mut readers, mut inputs) = (vec![Vec::new(); stages.len()], Vec::new());
    for (row, stage) in stages.iter().enumerate() {
        let lacking =
            |name| format!("stage {} reads {}, which this job does not have", quoted(&stage.name), quoted(name));
        let read = stage.reads.iter().map(|name| rows.get(name).copied().ok_or_else(|| lacking(name)));
        let read = read.collect::<Result<BTreeSet<usize>, _>>()?;
        read.iter().for_each(|&input| readers[input].push(row));
        inputs.push(read);
    }
    let order = |row: usize| (stages[row].name.len(), &stages[row].name, row);
    let mut unplaced_inputs = Vec::from_iter(inputs.iter().map(BTreeSet::len));
    let mut ready = BTreeSet::from_iter((0..stages.len()).filter(|&row| inputs[row].is_empty()).map(order));
    let (mut dag, mut places) = (Dag::default(), vec![0; stages.len()]);
    while let Some((.., row)) = ready.pop_first() {
        places[row] = dag.stages.len() as u32;
        let sources = BTreeSet::from_iter(inputs[row].iter().map(|&input| places[input]));
        dag.stages.push(StageWork {
            number: places[row],
            inputs: sources.into_iter().map(|from| Edge { from, movement: DataMovement::ScatterGather }).collect(),
            tasks: Tasks::Drawn { count: stages[row].tasks, time: stages[row].time },
            ..StageWork::default()
        });
        for &reader in &readers[row] {
            unplaced_inputs[reader] -= 1;
            ready.extend((unplaced_inputs[reader] == 0).then(|| order(reader)));
        }
    }
    if let Some(row) = unplaced_inputs.iter().position(|&count| count > 0) {
        return Err(format!("stage {} waits for stages that read each other in a circle", quoted(&stages[row].name)));
    }
    dag.jobs.push(JobWork { stages: (0..stages.len() as u32).collect(), ..JobWork::default() });
    Ok(dag)
}

/// An application has one size of container. This one keeps its memory-time and its vcore-time.
fn mean_size(stages: &[Stage]) -> Option<Resource> {
    let task_ms = |stage: &Stage| match stage.time {
        Distribution::Uniform { min, max } => min.midpoint(max),
        Distribution::Fixed(mean)
        | Distribution::Exponential { mean }
        | Distribution::Normal { mean, .. }
        | Distribution::LogNormal { mean, .. } => mean,
    };
    let weight = |stage: &Stage| i128::from(task_ms(stage).max(1)) * i128::from(stage.tasks);
    let sized = || stages.iter().filter_map(|stage| Some((stage.size?, weight(stage))));
    let total = sized().map(|(_, weight)| weight).reduce(|sum, weight| sum + weight)?;
    let mean = |amount: fn(Resource) -> i64| {
        let sum: i128 = sized().map(|(size, weight)| i128::from(amount(size)) * weight).sum();
        ((sum + total / 2) / total) as i64
    };
    Some(Resource::new(mean(|size| size.memory_mb()), mean(|size| size.vcores())))
}
