//! Replays a scenario in virtual time, on one thread, with direct calls in place of gRPC.
//!
//! Within one millisecond things happen in a fixed order: the ResourceManager's periodic work, faults, arrivals,
//! timers in the order in which they were set, masters' heartbeats by application, then nodes' heartbeats by node. So a
//! heartbeat that cannot change anything can be left out without moving any other.

mod calendar;
mod masters;
mod nodes;
mod replay;
mod ring;
mod rota;
mod stall;

pub use replay::{Ending, Options, Replay};
