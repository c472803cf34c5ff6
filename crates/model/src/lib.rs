//! The vocabulary of yarnsim: ids, time, resources, settings, scenarios, messages and recorded events.
//!
//! Nothing here decides anything. Every other crate speaks in these types.

mod acl;
mod action;
mod allocations;
mod app_map;
mod blacklist;
pub mod conf;
mod counters;
pub mod failure_rates;
mod framework;
mod gantt;
pub mod hadoop_version;
pub mod hardware;
mod ids;
mod job;
mod job_settings;
mod master;
mod node_task;
mod prefetch;
mod protocol;
mod random;
mod record;
mod recorded_result;
mod redivision;
mod release;
mod rerun;
mod resource;
mod resource_name;
pub mod resource_types;
pub mod scaling;
mod scenario;
mod slowed_tasks;
mod stage;
mod time;
mod timers;
mod topology;
mod usage;
mod wait;

pub use acl::Acl;
pub use action::*;
pub use allocations::*;
pub use app_map::AppMap;
pub use blacklist::{Blacklist, BlacklistRules};
pub use conf::{Conf, ConfError, Key, Settings};
pub use counters::*;
pub use framework::*;
pub use gantt::{GanttBar, GanttSample};
pub use hadoop_version::HadoopVersion;
pub use hardware::{Contention, Device, Rates};
pub use ids::*;
#[doc(hidden)]
pub use inventory;
pub use job::*;
pub use job_settings::*;
pub use master::*;
pub use node_task::*;
pub use prefetch::prefetch;
pub use protocol::*;
pub use random::*;
pub use record::*;
pub use recorded_result::*;
pub use redivision::redivided_shares;
pub use release::*;
pub use rerun::*;
pub use resource::{CustomAmounts, Resource, ResourceType};
pub use resource_name::*;
pub use resource_types::ResourceTypes;
pub use scenario::*;
pub use slowed_tasks::SlowedTasks;
pub use stage::*;
pub use time::{DAY, Millis, Time, in_seconds, in_utc, nearest_instant, stretched};
pub use timers::{TimerId, Timers};
pub use topology::*;
pub use usage::*;
pub use wait::*;

/// A name that was read, as one that a framework declares. Each distinct name is kept once, for good.
fn intern(name: &str) -> &'static str {
    internment::Intern::<str>::from(name).as_ref()
}
