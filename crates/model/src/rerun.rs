//! Why work has to be done again.

use serde::{Deserialize, Serialize};

use crate::{Activity, ExitStatus, TaskKind};

/// Why a task or a container runs again. Where several causes apply, the highest is reported.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum RerunCause {
    #[default]
    None,
    Failure,
    Preemption,
    NodeLoss,
}

impl RerunCause {
    /// For the work of a container that ends early with this status.
    pub fn of_exit(exit: ExitStatus) -> RerunCause {
        match exit {
            ExitStatus::PREEMPTED => RerunCause::Preemption,
            ExitStatus::ABORTED => RerunCause::NodeLoss,
            // It was no longer wanted.
            ExitStatus::KILLED_BY_APPMASTER => RerunCause::None,
            _ => RerunCause::Failure,
        }
    }

    /// The activity of a master that has only such work left.
    #[inline]
    pub fn activity(self) -> Activity {
        match self {
            RerunCause::None => Activity::Working,
            RerunCause::Failure => Activity::Retrying,
            RerunCause::Preemption => Activity::RepeatingPreemptedWork,
            RerunCause::NodeLoss => Activity::RecoveringFromNodeLoss,
        }
    }
}

/// How many unfinished tasks or containers have had each [`RerunCause`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RerunCounts([u32; 3]);

impl RerunCounts {
    const KINDS: [RerunCause; 3] = [RerunCause::Failure, RerunCause::Preemption, RerunCause::NodeLoss];

    /// Counts `count` more. [`RerunCause::None`] is not counted.
    #[inline]
    pub fn add(&mut self, rerun_cause: RerunCause, count: u32) {
        if rerun_cause != RerunCause::None {
            self.0[rerun_cause as usize - 1] += count;
        }
    }

    /// Counts one fewer.
    #[inline]
    pub fn remove(&mut self, rerun_cause: RerunCause) {
        if rerun_cause != RerunCause::None {
            self.0[rerun_cause as usize - 1] -= 1;
        }
    }

    /// Each kind with its count.
    pub fn iter(&self) -> impl Iterator<Item = (RerunCause, u32)> + use<> {
        Self::KINDS.into_iter().zip(self.0)
    }

    /// Over all kinds.
    #[inline]
    pub fn total(&self) -> u32 {
        self.0.iter().sum()
    }

    /// The highest cause, if all `unfinished` tasks or containers are reruns.
    #[inline]
    pub fn common_to(&self, unfinished: u32) -> RerunCause {
        if self.total() < unfinished {
            return RerunCause::None;
        }
        self.iter().filter(|&(_, count)| count > 0).last().map_or(RerunCause::None, |(rerun_cause, _)| rerun_cause)
    }
}

/// Work that a dead master's successor has to do again.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Rerun {
    /// A MapReduce task, by its number.
    Task(TaskKind, u32, RerunCause),
    /// Containers of a group, by its index in the application.
    Group(usize, RerunCounts),
}
