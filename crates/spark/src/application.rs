//! What is known of a Spark application before and after its master runs.

use std::sync::Arc;

use yarnsim_dag::counters::LOGGED_MILLIS;
use yarnsim_dag::{Dag, DagFramework, SKEW, share_held_idle, skew};
use yarnsim_model::{
    AmResourceRequest, AppRecord, Application, ApplicationMaster, Cause, ConfError, DemandEstimate, Framework,
    JobRecord, JobSettings, JobSpec, KeyedRng, MasterSetup, Millis, Reason, Resource, Submission, Wait, in_seconds,
};

use crate::causes::*;
use crate::master::SparkMaster;
use crate::{Spark, SparkConf, keys};

struct SparkApplication {
    dag: Arc<Dag>,
    conf: Arc<SparkConf>,
    /// An override outranks even the queue that a job names.
    forces_queue: bool,
}

impl DagFramework for Spark {
    const FRAMEWORK: &'static Framework = &crate::FRAMEWORK;

    fn prepare(dag: Arc<Dag>, settings: &mut JobSettings) -> Result<Arc<dyn Application>, ConfError> {
        let (conf, forces_queue) = (settings.parse(SparkConf::read)?, settings.is_overridden(keys::QUEUE.name));
        Ok(Arc::new(SparkApplication { dag, conf, forces_queue }))
    }
}

impl Application for SparkApplication {
    fn submission(&self, job: &JobSpec) -> Submission {
        let conf = &self.conf;
        Submission {
            name: job.name.clone(),
            user: job.user.clone(),
            queue: job.queue.as_ref().filter(|_| !self.forces_queue).unwrap_or(&conf.queue).clone(),
            priority: conf.priority,
            master: Some(AmResourceRequest { size: conf.master_size, label: conf.am_label.clone() }),
            max_attempts: conf.max_app_attempts,
            objection: conf.objection.clone(),
            ..Submission::default()
        }
    }

    fn master(&self, setup: MasterSetup) -> Box<dyn ApplicationMaster> {
        Box::new(SparkMaster::new(self.dag.clone(), self.conf.clone(), setup))
    }

    fn planned_record(&self) -> JobRecord {
        self.dag.planned_record(self.conf.run.stage_kind)
    }

    fn tasks_in_memory(&self) -> u64 {
        self.dag.tasks_in_memory()
    }

    fn estimate(&self, _: &JobSpec, rng: KeyedRng, granted: &dyn Fn(Resource) -> Resource) -> DemandEstimate {
        let (conf, executors) = (&self.conf, self.conf.executors_for(self.dag.widest_stage()));
        let start_ms = (conf.am_launch + conf.executor_launch) as f64;
        let duration_ms = start_ms + self.dag.duration_ms(rng, u64::from(executors) * u64::from(conf.slots));
        let always_ms = duration_ms * f64::from(executors);
        let executor_ms = conf.dynamic.map_or(always_ms, |dynamic| {
            let idle_ms = f64::from(executors) * dynamic.idle_timeout as f64;
            always_ms.min(self.dag.task_ms(rng) / f64::from(conf.slots) + idle_ms)
        });
        let memory_mb_ms = executor_ms * granted(conf.executor_size).memory_mb() as f64;
        DemandEstimate { containers: executors.into(), memory_mb_ms, duration_ms, ..DemandEstimate::default() }
    }

    fn explain(&self, app: &mut AppRecord, job: &mut JobRecord) {
        for wait in &mut app.waits {
            if let Some(reason) = self.reason(wait.reason.cause) {
                wait.reason = Arc::new(reason);
            }
        }
        let (used_mb, size) = (self.dag.executor_used_mb, self.conf.executor_size);
        let memory = Reason::memory_exceeded("an executor", used_mb, size, keys::EXECUTOR_MEMORY.name);
        app.waits.extend(self.idle_executors(job).into_iter().chain(memory).map(Wait::finding));
        // In client mode the log also covers the wait for the master.
        if let Some(finish) = job.finish.filter(|_| !self.conf.is_cluster_mode) {
            let logged_ms = self.conf.client_ms + (finish - app.submit);
            let counter = |(name, value)| (name, if name == LOGGED_MILLIS { logged_ms } else { value });
            job.counters = job.counters.iter().map(counter).collect();
        }
    }
}

impl SparkApplication {
    fn reason(&self, cause: Cause) -> Option<Reason> {
        let conf = &self.conf;
        let reason = |detail: String| Reason::new(cause, detail);
        Some(match cause {
            Cause::StartUp => reason(format!("its master takes {} to launch", in_seconds(conf.am_launch)))
                .governed_by(keys::AM_LAUNCH_MS.name, conf.am_launch),
            DRIVER_TIME => reason("no stage had a task to run, so no executor could help".into()),
            SKEW => skew(),
            WAITING_FOR_EXECUTORS => {
                let launch = format!("an executor takes {} to launch", in_seconds(conf.executor_launch));
                match conf.dynamic {
                    Some(dynamic) => reason(format!(
                        "{launch}, and dynamic allocation starts with {} and asks for more only when tasks have waited {}",
                        conf.initial_executors,
                        in_seconds(dynamic.backlog_timeout)
                    ))
                    .governed_by(keys::MIN_EXECUTORS.name, dynamic.min),
                    None => reason(format!("{launch}, and the user's code waits for {} of them", conf.required_executors))
                        .governed_by(keys::EXECUTOR_LAUNCH_MS.name, conf.executor_launch),
                }
            }
            LOCALITY_WAIT => reason("slots were free, and its tasks waited for ones closer to their input".into())
                .governed_by(keys::LOCALITY_WAIT.name, spark_time(conf.locality.node)),
            _ => return None,
        })
    }

    fn idle_executors(&self, job: &JobRecord) -> Option<Reason> {
        let (idle_ms, share) = share_held_idle(job)?;
        let idle = format!(
            "its executors had no task for {} in all, {:.0}% of their time",
            in_seconds(idle_ms),
            share * 100.0
        );
        Some(match self.conf.dynamic {
            None => Reason::new(IDLE_EXECUTORS, idle).governed_by(keys::DYNAMIC.name, false),
            Some(dynamic) if dynamic.shuffle_timeout.is_some() => {
                Reason::new(IDLE_EXECUTORS, idle + "; without a shuffle service, those with shuffle output are kept")
                    .governed_by(keys::SHUFFLE_SERVICE.name, false)
            }
            Some(dynamic) => {
                Reason::new(IDLE_EXECUTORS, idle).governed_by(keys::IDLE_TIMEOUT.name, spark_time(dynamic.idle_timeout))
            }
        })
    }
}

fn spark_time(ms: Millis) -> String {
    if ms.is_multiple_of(1000) { format!("{}s", ms / 1000) } else { format!("{ms}ms") }
}
