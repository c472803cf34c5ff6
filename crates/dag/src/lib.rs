//! What Spark and Tez share: jobs of stages of tasks, run in containers that serve one task after another.
//!
//! A [`Dag`] is an application's work. A [`DagRun`] keeps the state of its tasks and containers, hands attempts to
//! nodes and records them. It decides nothing: which task runs where, and when, is up to the framework's master.

mod asks;
mod attempts;
pub mod counters;
mod estimate;
mod executors;
mod framework;
mod job_order;
mod pending;
mod preferences;
mod record;
mod redivision;
mod run;
mod stage;
mod timers;
mod usage;
mod work;

pub use asks::Asks;
pub use attempts::{Attempt, AttemptEnd, AttemptKey};
pub use executors::{Executor, ExecutorId, ExecutorState, Executors};
pub use framework::{DagFramework, DagWork};
pub use pending::{PendingTasks, Place, TaskLocality};
pub use record::{SKEW, share_held_idle, skew};
pub use run::{DagRun, RunSettings};
pub use stage::{StageState, TaskState};
pub use timers::{Deadline, MasterTimers};
pub use usage::StageUsage;
pub use work::*;
