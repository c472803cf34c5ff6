//! The MapReduce ApplicationMaster as a state machine.
//!
//! [`JobConf`] reads a job's settings, [`JobPlan`] is what its client knows before submitting it, and
//! `MapReduceMaster` runs it. No task really runs: the master works out each attempt's progress from a cost model or
//! a recording, and then acts only on what Hadoop's master would have been told. See `docs/mapreduce.md`.

mod accounting;
mod allocator;
mod attempt;
pub mod causes;
mod client;
mod conf;
mod connect;
mod cost;
mod counters;
mod demand;
mod estimate;
mod explain;
pub mod keys;
mod kind;
mod master;
mod plan;
mod planned_outcome;
mod progress_curve;
mod recorded;
mod redivision;
mod shuffle;
pub mod sizes;
mod speculator;
mod splits;
mod task;
mod uber;
mod work;

pub use client::ClientConf;
pub use conf::JobConf;
pub use counters::{Counter, CounterGroup, CounterSet, CounterSheet};
pub use kind::TaskKind;
pub use plan::{JobPlan, TooManyTasks};
pub use recorded::{RecordedFailure, RecordedTasks, RecordedWork};
pub use uber::UberDecision;
pub use work::{FRAMEWORK, MapReduceWork};
