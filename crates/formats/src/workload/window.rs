//! The part of a workload's time that a run is about, and the earlier jobs that make the cluster as busy as it was.

use yarnsim_model::{DAY, JobSpec, Millis, Time};

use super::Traced;
use crate::scenario::table::Table;
use crate::{Error, Result, units};

/// How long before a window its background begins, unless the workload says.
const WARM_UP: Millis = DAY;

#[derive(Clone, Copy, PartialEq)]
enum Moment {
    /// From the workload's time zero.
    After(Millis),
    Date(Time),
}

#[derive(PartialEq)]
pub(super) struct Window {
    from: Option<Moment>,
    until: Option<Moment>,
    pub warm_up: Millis,
}

/// A window in the times of one job's trace.
#[derive(Clone, Copy)]
pub(super) struct Bounds {
    pub from: Time,
    until: Time,
    /// With none, the jobs from before time zero count like any other.
    warm_up: Option<Millis>,
}

impl Window {
    pub fn read(table: &Table) -> Result<Window> {
        let moment = |text: &str| match units::date(text) {
            Some(date) => Ok(Moment::Date(date)),
            None => units::duration(text)
                .map(Moment::After)
                .map_err(|problem| format!("{problem}; or a date in UTC, as in 2024-03-01 09:30")),
        };
        let warm_up = table.get("warm_up", units::duration)?.unwrap_or(WARM_UP);
        Ok(Window { from: table.get("from", moment)?, until: table.get("until", moment)?, warm_up })
    }

    /// For jobs whose times count from 1970 and whose time zero is `epoch`, or with `None` from their own start.
    pub fn bounds(&self, epoch: Option<Time>) -> Result<Bounds> {
        let time = |moment: Moment| match (moment, epoch) {
            (Moment::After(ms), _) => Ok(epoch.unwrap_or(Time::ZERO) + ms),
            (Moment::Date(date), Some(_)) => Ok(date),
            (Moment::Date(_), None) => Err(Error::new(
                "the workload",
                "its jobs have no dates, so give `from` and `until` as times such as 9h",
            )),
        };
        let (from, until) = (time(self.from.unwrap_or(Moment::After(0)))?, self.until.map_or(Ok(Time::NEVER), time)?);
        if self.from.is_some() && from > until {
            return Err(Error::new("the workload", "`from` is later than `until`"));
        }
        Ok(Bounds { from, until, warm_up: self.from.map(|_| self.warm_up) })
    }
}

impl Bounds {
    /// `None` if the job is left out, or else whether it is only background.
    pub fn place(self, job: &JobSpec) -> Option<bool> {
        match self.warm_up {
            _ if job.submit >= self.until => None,
            Some(warm_up) if job.submit < self.from => {
                (warm_up > 0 && (self.from - job.submit <= warm_up || recorded_end(job) > self.from)).then_some(true)
            }
            _ => Some(false),
        }
    }
}

/// The first submission, leaving out a few applications that began long before the rest and were still running then.
pub(super) fn time_zero<'a>(dated: impl Iterator<Item = &'a Traced>, may_precede: bool) -> Option<Time> {
    let mut jobs = Vec::from_iter(dated.map(|job| (job.spec.submit, recorded_end(&job.spec))));
    jobs.sort_unstable();
    let (mut zero, last) = (jobs.first()?.0, jobs.last()?.0);
    let mut first_end = Time::NEVER;
    for pair in jobs.windows(2).take(if may_precede { jobs.len() / 2 } else { 0 }) {
        let [(submit, end), (next, _)] = [pair[0], pair[1]];
        first_end = first_end.min(end);
        if first_end <= next {
            break;
        }
        if next - submit > DAY.max(last - next) {
            zero = next;
        }
    }
    Some(zero)
}

/// Its submission, if no record says.
fn recorded_end(job: &JobSpec) -> Time {
    job.submit + job.actual.as_ref().and_then(|actual| actual.finish).unwrap_or(0)
}
