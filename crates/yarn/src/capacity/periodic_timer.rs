//! The timing of periodic work that is done only after something has happened.

use yarnsim_model::{Millis, Time};

/// Once armed, it is due at the next multiple of its interval.
pub(super) struct PeriodicTimer {
    interval: Millis,
    pub due: Time,
}

impl PeriodicTimer {
    pub fn every(interval: Millis) -> PeriodicTimer {
        PeriodicTimer { interval, due: Time::NEVER }
    }

    #[inline]
    pub fn arm(&mut self, now: Time) {
        if self.due == Time::NEVER {
            self.due = now.next_tick(self.interval);
        }
    }

    pub fn disarm(&mut self) {
        self.due = Time::NEVER;
    }
}
