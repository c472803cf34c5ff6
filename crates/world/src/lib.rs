//! What yarnsim's drivers share: the cluster, its jobs, its faults and their history.
//!
//! This is the only crate that knows both YARN and MapReduce.

mod admission;
mod blocks;
mod clients;
mod cluster;
mod containers;
mod demand_estimate;
mod faults;
mod history;
mod job;
pub mod keys;
mod open_tasks;
mod rounding;
mod stall;
mod waste;

pub use cluster::World;
pub use demand_estimate::DemandEstimate;
pub use faults::FaultSchedule;
pub use history::History;
pub use job::Job;
pub use keys::modelled_keys;
pub use open_tasks::OpenTasks;
pub use rounding::AskRounding;
pub use stall::StallWatch;
