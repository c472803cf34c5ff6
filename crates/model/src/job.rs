//! The one description of a job, which scenarios, traces and clients all produce.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{Conf, Millis, RecordedResult, Time, Work};

/// A job: who submits it and when, its settings and its work.
#[derive(Clone, Debug)]
pub struct JobSpec {
    /// The job's id in its trace, if it came from one.
    pub source_id: String,
    pub name: String,
    pub user: String,
    /// If `None`, its framework's setting applies.
    pub queue: Option<String>,
    pub submit: Time,
    /// Its owner kills the job at this age, if it is still running.
    pub kill_after: Option<Millis>,
    /// What a recorded job merely inherited from its cluster's default and site files.
    pub inherited: Arc<Conf>,
    /// What the job set itself.
    pub hadoop: Arc<Conf>,
    pub work: Arc<dyn Work>,
    /// How it depends on other jobs, if it does.
    pub links: Option<Box<Links>>,
    /// It came before [`Scenario::start`](crate::Scenario::start) and only loads the cluster, so no result has it.
    pub is_background: bool,
    /// What really became of a recorded job. It is for comparison, and no simulation reads it.
    pub actual: Option<Box<RecordedResult>>,
}

/// A job's place in a workflow. It names other jobs by their id in a trace, or else by their name.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Links {
    /// Empty for a job that only has a deadline.
    pub workflow: String,
    /// It is submitted once these have succeeded, and not before its `submit`.
    pub after: Vec<String>,
    /// It submits these once it runs, and holds its containers until they have ended.
    pub waits_for: Vec<String>,
    /// When it should have ended.
    pub deadline: Option<Time>,
    /// When its owner kills it, if it has been submitted by then. Unlike an age, this does not move with its submission.
    pub kill_at: Option<Time>,
    /// For links that a record shows. The job then follows the others however they end, and whatever its `submit`.
    pub recorded: Option<RecordedGaps>,
}

/// The time that a recorded workflow's client took.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RecordedGaps {
    /// From when the job could be submitted until it was.
    pub before: Millis,
    /// From the end of the last job that a launcher waits for until its own.
    pub linger: Millis,
}

/// It cannot be derived over an `Arc<dyn Work>`.
impl PartialEq for JobSpec {
    fn eq(&self, other: &JobSpec) -> bool {
        let JobSpec {
            source_id,
            name,
            user,
            queue,
            submit,
            kill_after,
            inherited,
            hadoop,
            work,
            links,
            is_background,
            actual,
        } = other;
        (&self.source_id, &self.name, &self.user, &self.queue) == (source_id, name, user, queue)
            && (&self.submit, &self.kill_after, &self.actual) == (submit, kill_after, actual)
            && (&self.inherited, &self.hadoop, &self.work) == (inherited, hadoop, work)
            && (&self.links, &self.is_background) == (links, is_background)
    }
}

impl JobSpec {
    /// The owner of a job that names none.
    pub const DEFAULT_USER: &str = "user";

    /// What [`Links`] call it.
    pub fn link_name(&self) -> &str {
        if self.source_id.is_empty() { &self.name } else { &self.source_id }
    }

    /// Whether it has any [`Links::waits_for`].
    pub fn is_launcher(&self) -> bool {
        self.links.as_ref().is_some_and(|links| !links.waits_for.is_empty())
    }

    /// A job that arrives at the start and sets nothing.
    pub fn new(name: impl Into<String>, work: impl Work) -> JobSpec {
        JobSpec::sharing(name, Arc::new(work))
    }

    /// The same, with work that other jobs may have too.
    pub fn sharing(name: impl Into<String>, work: Arc<dyn Work>) -> JobSpec {
        JobSpec {
            source_id: String::new(),
            name: name.into(),
            user: Self::DEFAULT_USER.to_owned(),
            queue: None,
            submit: Time::ZERO,
            kill_after: None,
            inherited: Conf::empty(),
            hadoop: Conf::empty(),
            work,
            links: None,
            is_background: false,
            actual: None,
        }
    }
}
