//! A Spark or Tez application.

use tonic::Status;
use yarnsim_dag::{
    Dag, DataMovement, Edge, JobWork, Mishap, MishapKind, Preference, RecordedTasks, StageUsage, StageWork, Tasks,
};

use super::{read_time, write_time};
use crate::api;
use crate::api::dag_stage::{self, mishap};
use crate::wire::{given, invalid};

/// The message and the model have the same fields.
macro_rules! same_usage {
    ($from:expr, $to:path) => {{
        let from = $from;
        $to {
            cpu_ms: from.cpu_ms,
            memory_mb_ms: from.memory_mb_ms,
            input_bytes: from.input_bytes,
            output_bytes: from.output_bytes,
            shuffle_bytes: from.shuffle_bytes,
            remote_shuffle_bytes: from.remote_shuffle_bytes,
            shuffle_written_bytes: from.shuffle_written_bytes,
            spilled_bytes: from.spilled_bytes,
        }
    }};
}

pub fn write(dag: &Dag) -> api::DagWork {
    let job = |job: &JobWork| api::DagJob {
        stages: job.stages.clone(),
        after: job.after.clone(),
        delay_ms: job.delay,
        pool: job.pool.clone().unwrap_or_default(),
    };
    api::DagWork {
        stages: dag.stages.iter().map(write_stage).collect(),
        jobs: dag.jobs.iter().map(job).collect(),
        tail_ms: dag.tail,
        fails: dag.fails,
        hosts: dag.hosts.clone(),
        executor_used_mb: dag.executor_used_mb,
    }
}

pub fn read(sent: api::DagWork) -> Result<Dag, Status> {
    let job = |job: api::DagJob| JobWork {
        after: job.after,
        delay: job.delay_ms,
        stages: job.stages,
        pool: given(&job.pool),
    };
    let mut jobs = Vec::from_iter(sent.jobs.into_iter().map(job));
    if jobs.is_empty() && !sent.stages.is_empty() {
        jobs.push(JobWork { stages: (0..sent.stages.len() as u32).collect(), ..JobWork::default() });
    }
    let stages =
        sent.stages.into_iter().zip(0..).map(|(stage, place)| read_stage(stage, place)).collect::<Result<_, _>>()?;
    Ok(Dag {
        jobs,
        stages,
        tail: sent.tail_ms,
        fails: sent.fails,
        hosts: sent.hosts,
        executor_used_mb: sent.executor_used_mb,
    })
}

fn write_stage(stage: &StageWork) -> api::DagStage {
    let sources =
        |movement| stage.inputs.iter().filter(|edge| edge.movement == movement).map(|edge| edge.from).collect();
    let (preference, cached) = match stage.preference {
        Preference::Anywhere => (dag_stage::Preference::Anywhere, None),
        Preference::Blocks => (dag_stage::Preference::Blocks, None),
        Preference::Shuffle => (dag_stage::Preference::Shuffle, None),
        Preference::Cache(maker) => (dag_stage::Preference::Anywhere, Some(maker)),
    };
    let tasks = match &stage.tasks {
        &Tasks::Drawn { count, time } => {
            api::DagStage { tasks: count, time: write_time(Some(time)), ..Default::default() }
        }
        Tasks::Recorded(recorded) => api::DagStage {
            times_ms: recorded.times.clone(),
            hosts: recorded.hosts.iter().map(|host| host.map_or(-1, |host| host as i32)).collect(),
            mishaps: recorded.mishaps.iter().map(write_mishap).collect(),
            ..Default::default()
        },
    };
    api::DagStage {
        reads: sources(DataMovement::ScatterGather),
        broadcasts: sources(DataMovement::Broadcast),
        one_to_one: sources(DataMovement::OneToOne),
        preference: preference.into(),
        cached,
        cached_until: stage.cached_until,
        usage: Some(same_usage!(stage.usage, dag_stage::Usage)),
        delay_ms: stage.delay,
        starts_at_once: stage.starts_at_once,
        number: Some(stage.number),
        rates: Some(stage.rates.into()),
        ..tasks
    }
}

fn read_stage(sent: api::DagStage, place: u32) -> Result<StageWork, Status> {
    let sources = [
        (&sent.reads, DataMovement::ScatterGather),
        (&sent.broadcasts, DataMovement::Broadcast),
        (&sent.one_to_one, DataMovement::OneToOne),
    ];
    let inputs = sources
        .into_iter()
        .flat_map(|(stages, movement)| stages.iter().map(move |&from| Edge { from, movement }))
        .collect();
    let preference = match sent.preference() {
        dag_stage::Preference::Anywhere => Preference::Anywhere,
        dag_stage::Preference::Blocks => Preference::Blocks,
        dag_stage::Preference::Shuffle => Preference::Shuffle,
    };
    let tasks = match read_time("time", &sent.time)? {
        Some(time) if sent.times_ms.is_empty() => Tasks::Drawn { count: sent.tasks, time },
        None if sent.tasks == 0 => Tasks::Recorded(RecordedTasks {
            times: sent.times_ms,
            hosts: sent.hosts.into_iter().map(|host| host.try_into().ok()).collect(),
            mishaps: sent.mishaps.iter().map(read_mishap).collect(),
        }),
        _ => return Err(invalid(format!("stage {place} needs `tasks` and `time`, or else `times_ms`"))),
    };
    Ok(StageWork {
        number: sent.number.unwrap_or(place),
        inputs,
        delay: sent.delay_ms,
        tasks,
        preference: sent.cached.map_or(preference, Preference::Cache),
        cached_until: sent.cached_until,
        starts_at_once: sent.starts_at_once,
        usage: same_usage!(sent.usage.unwrap_or_default(), StageUsage),
        rates: sent.rates.unwrap_or_default().into(),
    })
}

fn write_mishap(mishap: &Mishap) -> dag_stage::Mishap {
    let kind = match mishap.kind {
        MishapKind::Fails => mishap::Kind::Fails,
        MishapKind::Crashes => mishap::Kind::Crashes,
        MishapKind::Straggles => mishap::Kind::Straggles,
    };
    dag_stage::Mishap { task: mishap.task, time_ms: mishap.time, kind: kind.into() }
}

fn read_mishap(sent: &dag_stage::Mishap) -> Mishap {
    let kind = match sent.kind() {
        mishap::Kind::Fails => MishapKind::Fails,
        mishap::Kind::Crashes => MishapKind::Crashes,
        mishap::Kind::Straggles => MishapKind::Straggles,
    };
    Mishap { task: sent.task, time: sent.time_ms, kind }
}
