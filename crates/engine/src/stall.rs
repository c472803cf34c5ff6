//! Notices a cluster that can make no further progress, whether it stands still or goes round in circles.

use yarnsim_model::{ContainerId, Millis, Time};

/// A preempted master is always tried again. One that has been this often only redoes what its forerunners lost.
const MOST_USEFUL_ATTEMPTS: u32 = 100;

/// Progress is a container that exits by itself, an arrival or a planned fault.
pub struct StallWatch {
    patience: Millis,
    /// Work that begins after this and before any progress is a sign of going round in circles.
    cutoff: Time,
    next_check: Time,
}

impl StallWatch {
    /// `last_planned` is when the scenario's last arrival or fault is due.
    pub fn new(patience: Millis, last_planned: Time) -> StallWatch {
        StallWatch { patience, cutoff: last_planned + patience, next_check: last_planned + patience }
    }

    #[inline]
    pub fn next_check(&self) -> Time {
        self.next_check
    }

    #[inline]
    pub fn on_exit(&mut self, now: Time, container: ContainerId) {
        if container.attempt.number <= MOST_USEFUL_ATTEMPTS {
            self.cutoff = self.cutoff.max(now + self.patience);
            self.next_check = self.cutoff;
        }
    }

    /// Call this at [`StallWatch::next_check`], with the start of the oldest work that is sure to end.
    pub fn is_stalled(&mut self, oldest_work: Option<Time>) -> bool {
        self.next_check = self.next_check + self.patience;
        oldest_work.is_none_or(|since| since > self.cutoff)
    }
}
