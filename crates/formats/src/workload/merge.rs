//! Across files a job counts once. Within one file, repeats are separate jobs.

use std::collections::HashMap;

use yarnsim_model::{ClusterStamp, JobSpec, Time};

use super::{Content, Format, Trace, Traced, listed};
use crate::Notice;

#[derive(PartialEq, Eq, Hash)]
enum JobIdentity<'a> {
    /// A job and its application have the same numbers.
    Hadoop(u64, u32),
    /// Every SWIM trace has a `job0`, so such an id is not enough.
    Local { id: &'a str, name: &'a str, user: &'a str, submit: Time },
}

impl<'a> JobIdentity<'a> {
    fn of(job: &'a Traced) -> JobIdentity<'a> {
        let spec = &job.spec;
        match ClusterStamp::parse_app(&spec.source_id) {
            Some((stamp, app)) => JobIdentity::Hadoop(stamp.0, app.0),
            None => JobIdentity::Local { id: &spec.source_id, name: &spec.name, user: &spec.user, submit: spec.submit },
        }
    }
}

/// Keeps the most detailed record of each job.
pub(super) fn count_each_job_once(trace: &mut Trace) {
    if trace.jobs.iter().all(|job| job.file == 0) {
        return;
    }
    let rank = |job: &Traced| (job.format, job.remarks.len(), job.file);
    let mut best = HashMap::<JobIdentity, &Traced>::new();
    for job in &trace.jobs {
        best.entry(JobIdentity::of(job))
            .and_modify(|best| *best = std::cmp::min_by_key(*best, job, |job| rank(job)))
            .or_insert(job);
    }
    let repeats = |job: &Traced| {
        let identity = JobIdentity::of(job);
        let best = best[&identity];
        let same = matches!(identity, JobIdentity::Hadoop(..))
            || (!job.spec.source_id.is_empty() && *best.spec.work == *job.spec.work);
        best.file != job.file && same
    };
    let repeated: Vec<bool> = trace.jobs.iter().map(repeats).collect();
    let is_logged = |job: &Traced| matches!(job.format, Format::Spark | Format::Tez);
    let entries = trace.jobs.iter().filter(|job| job.format == Format::Apps && is_logged(best[&JobIdentity::of(job)]));
    let entries: HashMap<String, JobSpec> =
        entries.map(|job| (job.spec.source_id.clone(), JobSpec::clone(&job.spec))).collect();
    for job in trace.jobs.iter_mut().filter(|job| is_logged(job)) {
        entries.get(&job.spec.source_id).into_iter().for_each(|entry| listed::complete(&mut job.spec, entry));
    }
    // The list has the tags that a log lacks.
    let marks = trace.jobs.iter().filter(|job| job.format == Format::Apps);
    let marks: HashMap<_, _> =
        marks.filter_map(|job| Some((ClusterStamp::parse_app(&job.spec.source_id)?, job.marks.clone()?))).collect();
    for job in trace.jobs.iter_mut().filter(|job| job.marks.is_none()) {
        job.marks = ClusterStamp::parse_app(&job.spec.source_id).and_then(|id| marks.get(&id).cloned());
    }
    let count = repeated.iter().filter(|&&repeated| repeated).count();
    // A capture has each job in its list, and again in detail.
    if count > entries.len() && !trace.contents.contains(&Content::Manifest) {
        let count = count - entries.len();
        trace.notices.push(Notice::new(format!("records of a job that another file also holds, left out: {count}")));
    }
    let mut repeated = repeated.into_iter();
    trace.jobs.retain(|_| repeated.next() == Some(false));
}
