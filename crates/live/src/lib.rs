//! A simulated YARN cluster over gRPC: the driver that runs the state machines on a scaled clock, and its client.
//!
//! A [`Cluster`] is a ResourceManager. A [`Host`] runs NodeManagers, and the masters on them. The two share nothing
//! but sockets, whether or not they share a process. Run each on a runtime of one thread, where calls arrive in the
//! order in which they were due, as they do in a replay.

mod caller;
mod client;
mod clock;
mod error;
mod host;
pub mod limits;
mod net;
mod rm;
mod scheduler;
mod wire;

/// The messages and services of `proto/`.
#[allow(clippy::large_enum_variant)]
pub mod api {
    tonic::include_proto!("yarnsim.v1");
}

pub use client::Client;
pub use error::Error;
pub use host::{Claim, Host};
pub use net::{Address, Token};
pub use rm::{Archive, Bound, Cluster, Options};
pub use scheduler::RemoteScheduler;

/// Locks state that no panic may leave half changed: the panic spreads instead.
fn lock<T>(state: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    state.lock().expect("no task has panicked with the lock")
}
