//! Where the time of many jobs went.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::Serialize;
use yarnsim_model::{Cause, Millis, Reason, Wait};

use crate::Job;

/// All the time that had one cause.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct CauseTotal {
    /// That of the longest wait under the key that accounts for the most time.
    #[serde(flatten)]
    pub reason: Reason,
    pub ms: Millis,
    pub jobs: usize,
}

impl CauseTotal {
    /// The largest first, so that findings, which take no time, come last.
    pub fn rank<'a>(jobs: impl IntoIterator<Item = &'a Job>) -> Vec<CauseTotal> {
        let mut by_cause = BTreeMap::<Cause, Vec<(u32, &Wait)>>::new();
        for job in jobs {
            job.waits.iter().for_each(|wait| by_cause.entry(wait.reason.cause).or_default().push((job.number, wait)));
        }
        let mut totals: Vec<_> = by_cause.values().filter_map(|waits| CauseTotal::of(waits)).collect();
        totals.sort_by_key(|total| Reverse(total.ms));
        totals
    }

    /// Each wait comes with its job's number, and a job's waits are together.
    fn of(waits: &[(u32, &Wait)]) -> Option<CauseTotal> {
        let mut by_key = BTreeMap::<&str, Millis>::new();
        waits.iter().for_each(|(_, wait)| *by_key.entry(&wait.reason.key).or_default() += wait.ms);
        let (_, example) = waits.iter().min_by_key(|(_, wait)| Reverse((by_key[&*wait.reason.key], wait.ms)))?;
        Some(CauseTotal {
            reason: Reason::clone(&example.reason),
            ms: by_key.values().sum(),
            jobs: waits.chunk_by(|left, right| left.0 == right.0).count(),
        })
    }
}
