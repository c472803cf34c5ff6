//! Why work has to be done again.

use serde::{Deserialize, Serialize};

use crate::{Activity, ExitStatus, TaskKind};

/// Why a task or a container is taking another try, least to most telling.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Setback {
    #[default]
    None,
    Failure,
    Preemption,
    NodeLoss,
}

impl Setback {
    /// For the work of a container that ends early with this status.
    pub fn of_exit(exit: ExitStatus) -> Setback {
        match exit {
            ExitStatus::PREEMPTED => Setback::Preemption,
            ExitStatus::ABORTED => Setback::NodeLoss,
            // It was no longer wanted.
            ExitStatus::KILLED_BY_APPMASTER => Setback::None,
            _ => Setback::Failure,
        }
    }

    /// Of a master that has only such work left.
    #[inline]
    pub fn activity(self) -> Activity {
        match self {
            Setback::None => Activity::Working,
            Setback::Failure => Activity::Retrying,
            Setback::Preemption => Activity::RepeatingPreemptedWork,
            Setback::NodeLoss => Activity::RecoveringFromNodeLoss,
        }
    }
}

/// How many unfinished tasks or containers have had each [`Setback`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Setbacks([u32; 3]);

impl Setbacks {
    const KINDS: [Setback; 3] = [Setback::Failure, Setback::Preemption, Setback::NodeLoss];

    /// Counts `count` more. [`Setback::None`] is not counted.
    #[inline]
    pub fn add(&mut self, setback: Setback, count: u32) {
        if setback != Setback::None {
            self.0[setback as usize - 1] += count;
        }
    }

    /// Counts one fewer.
    #[inline]
    pub fn remove(&mut self, setback: Setback) {
        if setback != Setback::None {
            self.0[setback as usize - 1] -= 1;
        }
    }

    /// Each kind with its count.
    pub fn iter(&self) -> impl Iterator<Item = (Setback, u32)> + use<> {
        Self::KINDS.into_iter().zip(self.0)
    }

    /// Over all kinds.
    #[inline]
    pub fn total(&self) -> u32 {
        self.0.iter().sum()
    }

    /// The most telling setback, if each of `unfinished` has had one.
    #[inline]
    pub fn common_to(&self, unfinished: u32) -> Setback {
        if self.total() < unfinished {
            return Setback::None;
        }
        self.iter().filter(|&(_, count)| count > 0).last().map_or(Setback::None, |(setback, _)| setback)
    }
}

/// Work that a dead master's successor has to do again.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Repeat {
    /// A MapReduce task, by its number.
    Task(TaskKind, u32, Setback),
    /// Containers of a group, by its place in the application.
    Group(usize, Setbacks),
}
