//! Divides the stages that read a shuffle among another number of tasks.

use yarnsim_model::redivided_shares;

use crate::{Dag, Preference, RecordedTasks, Tasks};

/// The most that is taken for a task's own cost, of being shipped and fetching nothing.
const LONGEST_FIXED_MS: u32 = 30;

impl Dag {
    /// The recorded stages that have `partitions` tasks because a shuffle had, or because they read such a stage's cache.
    pub fn stages_of_shuffle(&self, partitions: u32) -> Vec<usize> {
        let mut places = Vec::new();
        for (place, stage) in self.stages.iter().enumerate() {
            let follows = match stage.preference {
                Preference::Cache(maker) => places.binary_search(&(maker as usize)).is_ok(),
                _ => !stage.inputs.is_empty() && stage.tasks.count() == partitions,
            };
            places.extend((follows && matches!(stage.tasks, Tasks::Recorded(_))).then_some(place));
        }
        places
    }

    /// Gives a recorded stage so many tasks, with the same work and the same skew. Its mishaps are dropped.
    pub fn redivide(&mut self, stage: usize, count: u32) {
        let Tasks::Recorded(recorded) = &mut self.stages[stage].tasks else { return };
        let fixed_ms = recorded.times.iter().copied().fold(LONGEST_FIXED_MS, u32::min);
        let sizes = Vec::from_iter(recorded.times.iter().map(|&ms| f64::from(ms - fixed_ms)));
        let data_ms: f64 = sizes.iter().sum();
        let time = |share: f64| (f64::from(fixed_ms) + data_ms * share).round() as u32;
        let times = redivided_shares(&sizes, count as usize).into_iter().map(time).collect();
        *recorded = RecordedTasks { times, ..RecordedTasks::default() };
    }
}
