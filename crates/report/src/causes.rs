//! Where the time of many jobs went.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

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

/// Adds jobs up, in any order.
#[derive(Default)]
pub(crate) struct Causes(BTreeMap<Cause, OfCause>);

#[derive(Default)]
struct OfCause {
    jobs: usize,
    by_key: BTreeMap<String, OfKey>,
}

struct OfKey {
    ms: Millis,
    /// The longest wait, and of equal ones the earliest job's.
    longest: (Millis, Reverse<u32>),
    reason: Arc<Reason>,
}

impl Causes {
    pub fn add(&mut self, job: &Job) {
        for (place, Wait { ms, reason }) in job.waits.iter().enumerate() {
            let total = self.0.entry(reason.cause).or_default();
            total.jobs += usize::from(job.waits[..place].iter().all(|earlier| earlier.reason.cause != reason.cause));
            let longest = (*ms, Reverse(job.number));
            match total.by_key.get_mut(&reason.key) {
                Some(key) if longest > key.longest => *key = OfKey { ms: key.ms + ms, longest, reason: reason.clone() },
                Some(key) => key.ms += ms,
                None => _ = total.by_key.insert(reason.key.clone(), OfKey { ms: *ms, longest, reason: reason.clone() }),
            }
        }
    }

    /// The largest first, so that findings, which take no time, come last.
    pub fn ranked(&self) -> Vec<CauseTotal> {
        let total = |OfCause { jobs, by_key }: &OfCause| {
            let leading = by_key.values().max_by_key(|key| (key.ms, key.longest))?;
            let ms = by_key.values().map(|key| key.ms).sum();
            Some(CauseTotal { reason: Reason::clone(&leading.reason), ms, jobs: *jobs })
        };
        let mut totals: Vec<_> = self.0.values().filter_map(total).collect();
        totals.sort_by_key(|total| Reverse(total.ms));
        totals
    }
}
