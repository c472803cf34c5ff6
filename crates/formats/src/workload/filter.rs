//! Chooses jobs by their queue, user and name.

use yarnsim_model::JobSpec;

use crate::scenario::table::Table;
use crate::{Result, units};

/// An empty list lets every job through.
#[derive(PartialEq)]
pub(crate) struct JobFilter {
    queues: Vec<String>,
    users: Vec<String>,
    names: Vec<String>,
}

impl JobFilter {
    pub fn read(table: &Table) -> Result<JobFilter> {
        Ok(JobFilter {
            queues: table.list("only_queue", units::name)?,
            users: table.list("only_user", units::name)?,
            names: table.list("only_name", |name| Ok(units::name(name)?.to_lowercase()))?,
        })
    }

    pub fn keeps(&self, job: &JobSpec) -> bool {
        let passes =
            |filter: &[String], test: &dyn Fn(&str) -> bool| filter.is_empty() || filter.iter().any(|word| test(word));
        let queue = queue_of(job);
        let is_within =
            |parent: &str| queue.match_indices('.').any(|(end, _)| without_root(parent) == without_root(&queue[..end]));
        passes(&self.queues, &|name| without_root(name) == without_root(queue) || is_within(name))
            && passes(&self.users, &|user| user == job.user)
            && passes(&self.names, &|part| job.name.to_lowercase().contains(part))
    }
}

pub(super) fn queue_of(job: &JobSpec) -> &str {
    job.queue.as_deref().unwrap_or("default")
}

pub(super) fn without_root(queue: &str) -> &str {
    queue.strip_prefix("root.").unwrap_or(queue)
}
