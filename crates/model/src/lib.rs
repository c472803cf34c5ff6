//! The vocabulary of yarnsim: ids, time, resources, settings, scenarios, messages and recorded events.
//!
//! Nothing here decides anything. Every other crate speaks in these types.

mod acl;
mod allocations;
mod app_map;
pub mod conf;
mod counters;
mod ids;
mod job;
mod master;
mod outline;
mod place;
mod protocol;
mod random;
mod record;
mod release;
mod replay;
mod resource;
mod scenario;
mod setback;
mod time;
mod topology;
mod wait;

pub use acl::Acl;
pub use allocations::*;
pub use app_map::AppMap;
pub use conf::{Conf, ConfError, Key, Settings};
pub use counters::*;
pub use ids::*;
pub use job::*;
pub use master::*;
pub use outline::{Bar, Outline};
pub use place::*;
pub use protocol::*;
pub use random::*;
pub use record::*;
pub use release::*;
pub use replay::*;
pub use resource::Resource;
pub use scenario::*;
pub use setback::*;
pub use time::{Millis, Time, in_seconds};
pub use topology::*;
pub use wait::*;
