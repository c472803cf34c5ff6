//! What yarnsim's drivers share: the cluster, its jobs, its faults and their history.
//!
//! This is the only crate that knows both YARN and MapReduce.

mod blocks;
mod clients;
mod cluster;
mod containers;
mod faults;
mod history;
mod job;
pub mod keys;
mod outlook;
mod stall;

pub use cluster::World;
pub use faults::FaultSchedule;
pub use history::History;
pub use job::Job;
pub use outlook::{Footprint, modelled_keys};
pub use stall::diagnose;
