//! What yarnsim's drivers share: the cluster, its jobs, its faults and their history.
//!
//! It joins YARN to the frameworks, and knows none of those by name.

mod actions;
mod admission;
mod agenda;
mod am_rm_client;
mod blocks;
mod clients;
mod cluster;
mod command;
mod demand_estimate;
mod driver;
mod faults;
mod fleet;
mod history;
mod job;
pub mod keys;
mod launcher;
mod open_tasks;
mod rounding;
mod run_start;
mod stall;
mod uplinks;
mod waste;
mod workflows;

pub use agenda::Agenda;
pub use am_rm_client::AmRmClient;
pub use cluster::World;
pub use command::{Command, CommandError, check_time};
pub use driver::{Commands, Driver, RunParts, registered_master};
pub use faults::FaultSchedule;
pub use fleet::Fleet;
pub use history::History;
pub use job::Job;
pub use keys::modelled_keys;
pub use open_tasks::OpenTasks;
pub use rounding::AskRounding;
pub use stall::StallWatch;
pub use uplinks::{NewShare, Uplinks};
