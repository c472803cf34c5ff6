//! The timing of periodic work that is done only after something has happened.

use yarnsim_model::{Millis, Time};

/// It sleeps until woken, and then rings at the next multiple of its interval.
pub(super) struct PeriodicTimer {
    interval: Millis,
    pub due: Time,
}

impl PeriodicTimer {
    pub fn every(interval: Millis) -> PeriodicTimer {
        PeriodicTimer { interval, due: Time::NEVER }
    }

    #[inline]
    pub fn wake(&mut self, now: Time) {
        if self.due == Time::NEVER {
            self.due = now.next_tick(self.interval);
        }
    }

    /// Whether the work is due. If so, it sleeps again.
    pub fn rings(&mut self, now: Time) -> bool {
        let is_due = self.due <= now;
        if is_due {
            self.due = Time::NEVER;
        }
        is_due
    }
}
