//! YARN's ResourceManager, schedulers and NodeManager as state machines.
//!
//! Each call takes the time and leaves effects for a driver to carry out. Nothing here knows a clock, a socket or a
//! thread. The [`ResourceManager`] runs the protocols and life cycles, the [`Ledger`] keeps the shared state, and a
//! [`Scheduler`] decides who gets what.

pub mod calculator;
pub mod capacity;
pub mod fair;
mod fifo;
mod heap;
mod java_sort;
pub mod keys;
pub mod ledger;
mod node_manager;
mod rm;
mod run_limits;
mod scheduler;
mod waits;

pub use capacity::CapacityScheduler;
pub use fair::FairScheduler;
pub use fifo::FifoScheduler;
pub use ledger::Ledger;
pub use node_manager::{NodeEffect, NodeManager, TaskKey};
pub use rm::{AppReport, Effect, ResourceManager};
pub use run_limits::{RunLimit, RunLimits};
pub use scheduler::{Change, Diagnostics, DynScheduler, Facts, HeartbeatHints, Placement, QueueMetric, Scheduler};
