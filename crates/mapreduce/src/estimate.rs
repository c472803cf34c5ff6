//! How long a job's tasks take by themselves, without running it.

use yarnsim_model::{KeyedRng, MapReduceWork, TaskKind};

use crate::JobPlan;
use crate::demand::Demands;

/// For tasks that read from their own node, never wait and never fail.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct TaskTimes {
    pub total_ms: f64,
    pub longest_ms: f64,
}

impl JobPlan {
    /// The total and the longest time of the tasks of one kind. `work` must be what the plan was made from.
    pub fn task_times(&self, kind: TaskKind, work: &MapReduceWork, rng: KeyedRng) -> TaskTimes {
        let demands = Demands::new(kind, self, work, rng);
        let tasks = 0..if kind == TaskKind::Map { self.maps } else { self.reduces };
        tasks.map(|task| demands.of(task)).fold(TaskTimes::default(), |times, demand| {
            let ms = demand.startup_ms + demand.copy_ms + demand.main_ms + demand.sort_ms;
            TaskTimes { total_ms: times.total_ms + ms, longest_ms: times.longest_ms.max(ms) }
        })
    }

    /// What the master takes before the first task and after the last.
    pub fn overhead_ms(&self) -> f64 {
        let master = &self.conf.master;
        (master.launch + master.init + master.setup + master.commit) as f64
    }
}
