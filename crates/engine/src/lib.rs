//! Replays a scenario in virtual time, on one thread, with direct calls in place of gRPC.
//!
//! Within one millisecond things happen in a fixed order: the ResourceManager's periodic work, faults, nodes
//! that come and go, actions, arrivals, kills, timers in the order in which they were set, masters' heartbeats by application, then nodes' heartbeats by
//! node. So a heartbeat that cannot change anything can be skipped without moving any other.
//!
//! ```
//! use yarnsim_engine::{Ending, Options, Replay};
//! use yarnsim_formats::Plan;
//! use yarnsim_model::{Outcome, Recording};
//!
//! let mut plan = Plan::parse("[[jobs]]\nmaps = 2\nmap_time = '10s'", "example")?;
//! plan.define("mapreduce.job.ubertask.enable", true);
//!
//! let mut recording = Recording::default();
//! let ending = Replay::new(plan.load(&[])?.scenario, Options::default())?.run(&mut recording);
//!
//! let history = &recording.jobs[0];
//! assert_eq!((ending, history.app.outcome, history.job.in_master), (Ending::Finished, Outcome::Succeeded, true));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod am_heartbeats;
mod circular_bit_set;
mod commands;
mod headroom_polls;
mod masters;
mod nm_heartbeats;
mod node_watchers;
mod nodes;
mod prefetch;
mod replay;
mod timer_wheel;

pub use replay::{Ending, Options, Replay};
pub use yarnsim_world::{Command, CommandError};
