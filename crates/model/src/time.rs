//! Simulated time, in whole milliseconds.

use std::ops::{Add, Sub};

use serde::{Deserialize, Serialize};

/// A length of time.
pub type Millis = u64;

/// Twenty-four hours.
pub const DAY: Millis = 24 * 60 * 60 * 1000;

/// As a reason gives it: `2.5 s`, and whole seconds from a minute on.
pub fn in_seconds(ms: Millis) -> String {
    if ms < 60_000 { format!("{} s", ms as f64 / 1000.0) } else { format!("{} s", ms / 1000) }
}

/// A Unix time to the second, as in `2024-03-01 09:30:00`.
pub fn in_utc(unix: Time) -> String {
    let date = i64::try_from(unix.0).ok().and_then(|ms| jiff::Timestamp::from_millisecond(ms).ok());
    date.unwrap_or(jiff::Timestamp::MAX).strftime("%F %T").to_string()
}

/// An instant, counted from the start of the run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Time(pub u64);

impl Time {
    /// The start of the run.
    pub const ZERO: Time = Time(0);
    /// Later than every instant; adding to it changes nothing.
    pub const NEVER: Time = Time(u64::MAX);

    /// The first multiple of `period` strictly after this instant.
    pub fn next_tick(self, period: Millis) -> Time {
        Time(self.0 - self.0 % period) + period
    }
}

/// The nearest instant; infinity is [`Time::NEVER`].
#[inline]
pub fn nearest_instant(ms: f64) -> Time {
    Time((ms + 0.5) as u64)
}

/// Where a future instant moves when what remains takes `factor` times as long.
pub fn stretched(at: Time, now: Time, factor: f64) -> Time {
    if at <= now || at == Time::NEVER { at } else { now + nearest_instant((at - now) as f64 * factor).0 }
}

impl Add<Millis> for Time {
    type Output = Time;

    #[inline]
    fn add(self, span: Millis) -> Time {
        Time(self.0.saturating_add(span))
    }
}

impl Sub for Time {
    type Output = Millis;

    /// The time since `earlier`, or 0 if it is not earlier.
    #[inline]
    fn sub(self, earlier: Time) -> Millis {
        self.0.saturating_sub(earlier.0)
    }
}
