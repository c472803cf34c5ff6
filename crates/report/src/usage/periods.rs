//! Days and months in UTC, and how a job's time divides among them.

use std::ops::Range;

use jiff::tz::TimeZone;
use jiff::{Timestamp, ToSpan};
use yarnsim_model::{DAY, Time, in_utc};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Period {
    Day,
    Month,
}

impl Period {
    /// Of the one that holds this Unix time: `2024-03-01` or `2024-03`.
    pub fn name(self, time: Time) -> String {
        let length = if self == Period::Day { "2024-03-01".len() } else { "2024-03".len() };
        in_utc(time)[..length].to_owned()
    }

    fn next_start(self, time: Time) -> Time {
        if self == Period::Day {
            return Time((time.0 / DAY + 1) * DAY);
        }
        let next = || {
            let date = Timestamp::from_millisecond(time.0.try_into().ok()?).ok()?.to_zoned(TimeZone::UTC).date();
            let start = date.first_of_month().checked_add(1.month()).ok()?.to_zoned(TimeZone::UTC).ok()?;
            start.timestamp().as_millisecond().try_into().ok()
        };
        next().map_or(Time::NEVER, Time)
    }
}

/// What lies of `span` within `dates`, cut where a period ends.
pub(super) fn parts(span: &Range<Time>, dates: &Range<Time>, period: Option<Period>) -> Vec<Range<Time>> {
    let (mut start, end, mut parts) = (span.start.max(dates.start), span.end.min(dates.end), Vec::new());
    while start < end {
        let next = period.map_or(end, |period| period.next_start(start).min(end));
        parts.push(start..next);
        start = next;
    }
    parts
}
