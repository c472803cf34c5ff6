//! What an operator does to a running cluster.

use std::sync::Arc;

use crate::{Allocations, Conf, JobKey, Millis, NodeId, Time};

/// An action that the scenario takes at a set time.
#[derive(Clone, Debug, PartialEq)]
pub struct Action {
    pub at: Time,
    pub kind: ActionKind,
    /// If this job arrives in the same millisecond, the action comes after it.
    pub after: Option<JobKey>,
}

/// What is done, and to which job or node.
#[derive(Clone, Debug, PartialEq)]
pub enum ActionKind {
    /// `yarn rmadmin -refreshQueues`.
    RefreshQueues(Arc<QueueChanges>),
    /// `yarn application -changeQueue`.
    Move { job: JobKey, queue: String },
    /// `yarn application -updatePriority`.
    Priority { job: JobKey, priority: i32 },
    /// `yarn rmadmin -refreshNodes -g`: a graceful decommission. Without a timeout, the cluster's setting gives it.
    Drain { node: NodeId, timeout: Option<Millis> },
}

impl ActionKind {
    /// The job that it is about, if any.
    pub fn job(&self) -> Option<JobKey> {
        match *self {
            ActionKind::Move { job, .. } | ActionKind::Priority { job, .. } => Some(job),
            ActionKind::RefreshQueues(_) | ActionKind::Drain { .. } => None,
        }
    }
}

/// How the scheduler's configuration has been edited before a refresh.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct QueueChanges {
    /// These outrank whatever was set before.
    pub hadoop: Conf,
    /// Whether they are the Capacity scheduler's whole configuration, so that its other keys are unset.
    pub replace: bool,
    /// The Fair scheduler's new allocation file.
    pub allocations: Option<Arc<Allocations>>,
}

impl QueueChanges {
    /// The settings after the edit, given those before it.
    pub fn applied_to(&self, before: &Conf) -> Conf {
        let mut after = before.clone();
        after.retain(|key| !(self.replace && key.starts_with("yarn.scheduler.capacity.")));
        after.extend(&self.hadoop);
        after
    }
}
