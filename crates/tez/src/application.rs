//! What is known of a Tez application before and after its master runs.

use std::collections::BTreeMap;
use std::sync::Arc;

use yarnsim_dag::{Dag, DagFramework, SKEW, share_held_idle, skew};
use yarnsim_model::{
    AmResourceRequest, AppRecord, Application, ApplicationMaster, Cause, ConfError, DemandEstimate, Framework,
    JobRecord, JobSettings, JobSpec, KeyedRng, MasterSetup, Millis, Reason, Resource, Submission, Wait, in_seconds,
};

use crate::master::{TezMaster, priorities};
use crate::{
    CONTAINER_LAUNCH, IDLE_CONTAINERS, IDLE_SESSION, TASKS_AWAITING_INPUT, Tez, TezConf, VERTEX_INITIALIZATION, keys,
};

struct TezApplication {
    dag: Arc<Dag>,
    conf: Arc<TezConf>,
    /// An override outranks even the queue that a job names.
    forces_queue: bool,
}

impl DagFramework for Tez {
    const FRAMEWORK: &'static Framework = &crate::FRAMEWORK;

    fn prepare(dag: Arc<Dag>, settings: &mut JobSettings) -> Result<Arc<dyn Application>, ConfError> {
        let (conf, forces_queue) = (settings.parse(TezConf::read)?, settings.is_overridden(keys::QUEUE.name));
        Ok(Arc::new(TezApplication { dag, conf, forces_queue }))
    }
}

impl Application for TezApplication {
    fn submission(&self, job: &JobSpec) -> Submission {
        Submission {
            name: job.name.clone(),
            user: job.user.clone(),
            queue: job.queue.as_ref().filter(|_| !self.forces_queue).unwrap_or(&self.conf.queue).clone(),
            master: Some(AmResourceRequest { size: self.conf.master_size, label: None }),
            max_attempts: Some(self.conf.max_app_attempts),
            ..Submission::default()
        }
    }

    fn master(&self, setup: MasterSetup) -> Box<dyn ApplicationMaster> {
        Box::new(TezMaster::new(self.dag.clone(), self.conf.clone(), setup))
    }

    fn planned_record(&self) -> JobRecord {
        self.dag.planned_record(self.conf.run.stage_kind)
    }

    fn tasks_in_memory(&self) -> u64 {
        self.dag.tasks_in_memory()
    }

    fn estimate(&self, _: &JobSpec, rng: KeyedRng, granted: &dyn Fn(Resource) -> Resource) -> DemandEstimate {
        let (conf, widest) = (&self.conf, u64::from(self.dag.widest_stage()));
        let containers = if conf.reuse.is_some() { widest } else { self.dag.task_count() };
        let container_ms = self.dag.task_ms(rng) + containers as f64 * conf.container_launch as f64;
        DemandEstimate {
            containers,
            memory_mb_ms: container_ms * granted(conf.task_size).memory_mb() as f64,
            duration_ms: (conf.am_launch + conf.container_launch) as f64 + self.dag.duration_ms(rng, widest),
            ..DemandEstimate::default()
        }
    }

    /// The DAGs of a session use the same priorities, and so share their means.
    fn task_times(&self, rng: KeyedRng) -> Vec<(i32, Millis)> {
        let mut sums = BTreeMap::<i32, (u64, u64)>::new();
        for (priority, stage) in (0..self.dag.jobs.len() as u32).flat_map(|job| priorities(&self.dag, job)) {
            let tasks = &self.dag.stages[stage as usize].tasks;
            let (total_ms, count) = sums.entry(priority.try_into().unwrap_or(i32::MAX)).or_default();
            *total_ms += tasks.times(rng.at(stage.into())).map(u64::from).sum::<u64>();
            *count += u64::from(tasks.count());
        }
        sums.into_iter().map(|(priority, (total_ms, count))| (priority, total_ms / count.max(1))).collect()
    }

    fn explain(&self, app: &mut AppRecord, job: &mut JobRecord) {
        for wait in &mut app.waits {
            if let Some(reason) = self.reason(wait.reason.cause, job) {
                wait.reason = Arc::new(reason);
            }
        }
        if let Some((idle_ms, share)) = share_held_idle(job) {
            let detail = format!(
                "its containers had no task for {} in all, {:.0}% of their time",
                in_seconds(idle_ms),
                share * 100.0
            );
            let least = self.conf.idle_timeout.as_ref().map_or(-1, |timeout| *timeout.start() as i64);
            app.waits.push(Wait::finding(Reason::new(IDLE_CONTAINERS, detail).governed_by(keys::IDLE_MIN.name, least)));
        }
    }

    fn losses(&self, job: &JobRecord) -> Vec<Reason> {
        let lost = Some(job.usage.self_preempted_ms).filter(|&ms| ms > 0).map(in_seconds);
        let detail =
            |lost| format!("its master killed tasks that had waited {lost} in all, to make room for their sources");
        Vec::from_iter(lost.map(|lost| Reason::new(Cause::Preemption, detail(lost))))
    }
}

impl TezApplication {
    fn reason(&self, cause: Cause, job: &JobRecord) -> Option<Reason> {
        let conf = &self.conf;
        let reason = |detail: String| Reason::new(cause, detail);
        Some(match cause {
            Cause::StartUp => reason(format!("its master takes {} to launch", in_seconds(conf.am_launch)))
                .governed_by(keys::AM_LAUNCH_MS.name, conf.am_launch),
            IDLE_SESSION => {
                let detail = format!(
                    "no DAG was running, and its master held {} MB of its queue's share for masters",
                    conf.master_size.memory_mb()
                );
                let seconds = i64::try_from(conf.session_timeout).map_or(-1, |timeout| timeout / 1000);
                // The timeout ends only the wait after the last DAG.
                match self.dag.tail >= conf.session_timeout {
                    true => reason(detail).governed_by(keys::SESSION_TIMEOUT.name, seconds),
                    false => reason(detail),
                }
            }
            VERTEX_INITIALIZATION => reason("its master was computing splits, so no container could help".into()),
            SKEW => skew(),
            CONTAINER_LAUNCH => {
                let reason = reason(format!("a container takes {} to launch", in_seconds(conf.container_launch)));
                match conf.reuse {
                    Some(_) => reason.governed_by(keys::CONTAINER_LAUNCH_MS.name, conf.container_launch),
                    None => reason.governed_by(keys::REUSE.name, false),
                }
            }
            TASKS_AWAITING_INPUT => {
                let waited = in_seconds(job.usage.awaiting_input_ms);
                reason(format!("there was no room for its tasks, while later ones held containers for {waited} in all with no input"))
                    .governed_by(keys::MIN_SOURCE_FRACTION.name, conf.slow_start.start())
            }
            _ => return None,
        })
    }
}
