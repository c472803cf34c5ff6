//! Identifiers. They are small integers inside, and take Hadoop's spelling only at the edges.

use std::fmt::{Display, from_fn};

use serde::{Deserialize, Serialize};

macro_rules! dense_id {
    ($($(#[$doc:meta])* $name:ident($int:ty);)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub struct $name(pub $int);

        impl $name {
            /// The number, as an index into a table.
            #[inline]
            pub const fn index(self) -> usize {
                self.0 as usize
            }
        }
    )*};
}

dense_id! {
    /// A host of the [`Topology`](crate::Topology), counted from 0.
    NodeId(u32);
    /// A rack of the [`Topology`](crate::Topology), counted from 0.
    RackId(u32);
    /// The nodes that carry one label.
    Partition(u16);
    /// Hadoop's `ApplicationId`, counted from 1 in order of submission. Its job id has the same number.
    AppId(u32);
    /// A job's index in [`Scenario::jobs`](crate::Scenario::jobs); jobs that are added to a run take the next numbers.
    /// Unlike its [`AppId`], it does not depend on when the job is submitted. It keys the job's random draws.
    JobKey(u32);
}

impl Partition {
    /// The nodes without a label.
    pub const DEFAULT: Partition = Partition(0);
}

/// One run of an application's master, counted from 1: Hadoop's `ApplicationAttemptId`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct AppAttemptId {
    pub app: AppId,
    pub number: u32,
}

/// Hadoop's `ContainerId`, counted from 1 within an application attempt.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ContainerId {
    pub attempt: AppAttemptId,
    pub number: u32,
}

impl ContainerId {
    /// The application that it belongs to.
    #[inline]
    pub const fn app(self) -> AppId {
        self.attempt.app
    }
}

/// The ResourceManager's start time in Unix milliseconds, which Hadoop writes into every id.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ClusterStamp(pub u64);

impl ClusterStamp {
    /// Replays share one stamp, so that they repeat byte for byte.
    pub const REPLAY: ClusterStamp = ClusterStamp(1_700_000_000_000);

    /// As in `application_1700000000000_0007`.
    pub fn application(self, app: AppId) -> impl Display {
        from_fn(move |f| write!(f, "application_{}_{:04}", self.0, app.0))
    }

    /// As in `job_1700000000000_0007`.
    pub fn job(self, app: AppId) -> impl Display {
        from_fn(move |f| write!(f, "job_{}_{:04}", self.0, app.0))
    }

    /// As in `appattempt_1700000000000_0007_000001`.
    pub fn attempt(self, id: AppAttemptId) -> impl Display {
        from_fn(move |f| write!(f, "appattempt_{}_{:04}_{:06}", self.0, id.app.0, id.number))
    }

    /// As in `container_1700000000000_0007_01_000002`.
    pub fn container(self, id: ContainerId) -> impl Display {
        from_fn(move |f| write!(f, "container_{}_{:04}_{:02}_{:06}", self.0, id.app().0, id.attempt.number, id.number))
    }

    /// Reads `job_<stamp>_<number>` or `application_<stamp>_<number>`.
    pub fn parse_app(text: &str) -> Option<(ClusterStamp, AppId)> {
        let numbers = text.strip_prefix("job_").or_else(|| text.strip_prefix("application_"))?;
        let (stamp, app) = numbers.split_once('_')?;
        Some((ClusterStamp(stamp.parse().ok()?), AppId(app.parse().ok()?)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_take_hadoops_spelling() {
        let (stamp, app) = (ClusterStamp(1234), AppId(7));
        let attempt = AppAttemptId { app, number: 2 };
        assert_eq!(stamp.application(app).to_string(), "application_1234_0007");
        assert_eq!(stamp.job(AppId(12345)).to_string(), "job_1234_12345");
        assert_eq!(stamp.attempt(attempt).to_string(), "appattempt_1234_0007_000002");
        assert_eq!(stamp.container(ContainerId { attempt, number: 9 }).to_string(), "container_1234_0007_02_000009");
    }

    #[test]
    fn a_job_id_and_its_application_id_read_alike() {
        assert_eq!(ClusterStamp::parse_app("job_1234_0007"), Some((ClusterStamp(1234), AppId(7))));
        assert_eq!(ClusterStamp::parse_app("application_1234_0007"), Some((ClusterStamp(1234), AppId(7))));
        assert_eq!(ClusterStamp::parse_app("job_1234"), None);
    }
}
