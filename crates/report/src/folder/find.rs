//! Finds the job that a user means.

use std::borrow::Cow;

use serde::Deserialize;

use crate::top_n::TopN;
use crate::{Error, Job, Result, RunFolder};

/// The fields that open a line of `jobs.jsonl`.
#[derive(Deserialize)]
struct Names<'a> {
    #[serde(borrow)]
    job_id: Cow<'a, str>,
    number: u32,
    #[serde(borrow)]
    source_id: Cow<'a, str>,
    #[serde(borrow)]
    name: Cow<'a, str>,
}

impl RunFolder {
    /// Finds a job by its job or application id, its id in the trace, its name, the number that ends its id, or its place
    /// in the run, in that order.
    /// Failing those, a workflow stands for its last job, and `slowest` is the slowest job that succeeded, or of all if none did.
    pub fn find_job(&self, wanted: &str) -> Result<Job> {
        let wanted = wanted.trim();
        let (id, number) = (wanted.replacen("application_", "job_", 1), wanted.parse());
        let if_wanted = |line: &str| {
            // The names are a twentieth of the line. No string can hold this text, since its quotes would be escaped.
            let opening =
                line.split_once(r#","user":"#).map_or_else(|| line.to_owned(), |(names, _)| [names, "}"].concat());
            let job: Names = serde_json::from_str(&opening)?;
            let has_source_id = !wanted.is_empty() && (job.source_id == wanted || job.source_id == id);
            let ends_id = number.is_ok() && job.job_id.rsplit('_').next().map(str::parse).as_ref() == Some(&number);
            let has_id = job.job_id == id || job.job_id == wanted;
            let tests = [has_id, has_source_id, job.name == wanted, ends_id, number == Ok(job.number)];
            let passed = tests.iter().position(|&passes| passes);
            passed.map(|test| Ok((test, serde_json::from_str::<Box<Job>>(line)?))).transpose()
        };
        let (mut first, mut counts) = (TopN::new(1), [0; 5]);
        self.for_each_line(if_wanted, |found| {
            if let Some((test, job)) = found {
                counts[*test] += 1;
                first.offer((*test, job.number), || Job::clone(job));
            }
        })?;
        if counts == [0; 5]
            && let Some(job) = self.last_job_of(wanted)?
        {
            return Ok(job);
        }
        if counts == [0; 5] && wanted.eq_ignore_ascii_case("slowest") {
            return self.slowest_job()?.ok_or_else(|| Error::input(wanted, "this run has no jobs"));
        }
        let problem = match (first.iter().next(), counts.into_iter().find(|&count| count > 0)) {
            (Some(job), Some(1)) => return Ok(job.clone()),
            (Some(job), Some(count)) => format!("{count} jobs match; give a job_id, such as {}", job.job_id),
            _ => "this run has no such job; give a job_id, source_id or name from its jobs.csv".to_owned(),
        };
        Err(Error::input(wanted, problem))
    }

    fn last_job_of(&self, workflow: &str) -> Result<Option<Job>> {
        let mut last = None;
        self.for_each_job(|job| last = (job.workflow() == Some(workflow)).then(|| job.clone()).or(last.take()))?;
        Ok(last)
    }

    fn slowest_job(&self) -> Result<Option<Job>> {
        let mut slowest = TopN::new(1);
        self.for_each_job(|job| slowest.offer((!job.succeeded(), job.slowness()), || job.clone()))?;
        Ok(slowest.iter().next().cloned())
    }
}
