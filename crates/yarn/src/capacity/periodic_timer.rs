//! The timing of periodic work that is done only after something has happened.

use yarnsim_model::{Millis, Time};

use crate::Ledger;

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
    pub fn arm(&mut self, ledger: &Ledger) {
        if self.due == Time::NEVER {
            self.due = Time(ledger.earliest_tick().0.next_multiple_of(self.interval));
        }
    }

    /// Disarms it if it is due, and says whether it was.
    pub fn fire(&mut self, now: Time) -> bool {
        let is_due = self.due <= now;
        if is_due {
            self.due = Time::NEVER;
        }
        is_due
    }
}
