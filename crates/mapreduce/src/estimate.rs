//! What a job needs, as far as that can be said without running it.

use yarnsim_model::{DemandEstimate, KeyedRng, Millis, Resource};

use crate::allocator::{MAP_KEY, REDUCE_KEY, RETRY_KEY};
use crate::demand::Demands;
use crate::kind::KINDS;
use crate::{JobPlan, TaskKind};

impl JobPlan {
    /// For tasks that read from their own node, never wait and never fail.
    pub(crate) fn estimate_tasks(&self, rng: KeyedRng, granted: &dyn Fn(Resource) -> Resource) -> DemandEstimate {
        let master = &self.conf.master;
        let overhead_ms = master.launch + master.init + master.setup + master.commit;
        let mut all = DemandEstimate { duration_ms: overhead_ms as f64, ..DemandEstimate::default() };
        for kind in KINDS {
            let demands = Demands::new(kind, self, &self.work, rng);
            let tasks = if kind == TaskKind::Map { self.maps } else { self.reduces };
            let (mut total_ms, mut longest_ms) = (0.0, 0.0);
            for ms in (0..tasks).map(|task| unhindered_ms(&demands, task)) {
                total_ms += ms;
                longest_ms = ms.max(longest_ms);
            }
            if self.uber.is_uber() {
                all.duration_ms += total_ms;
            } else {
                all.containers += u64::from(tasks);
                all.memory_mb_ms += total_ms * granted(self.conf.task_size(kind)).memory_mb() as f64;
                all.duration_ms += longest_ms;
            }
        }
        all
    }

    /// By the priority at which the master asks for them.
    pub(crate) fn mean_task_times(&self, rng: KeyedRng) -> Vec<(i32, Millis)> {
        let mean = |kind, tasks: u32| {
            let demands = Demands::new(kind, self, &self.work, rng);
            ((0..tasks).map(|task| unhindered_ms(&demands, task)).sum::<f64>() / f64::from(tasks.max(1))) as Millis
        };
        let (map, reduce) = (mean(TaskKind::Map, self.maps), mean(TaskKind::Reduce, self.reduces));
        vec![(MAP_KEY.priority, map), (RETRY_KEY.priority, map), (REDUCE_KEY.priority, reduce)]
    }
}

fn unhindered_ms(demands: &Demands, task: u32) -> f64 {
    let demand = demands.of(task);
    demand.startup_ms + demand.copy_ms + demand.main_ms + demand.sort_ms
}
