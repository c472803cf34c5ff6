//! Turns what users have (scenario files, Hadoop's XML, workload traces) into a [`yarnsim_model::Scenario`].
//!
//! A [`Plan`] is a scenario as written. Loading it reads the files that it names and checks the whole.

mod error;
pub mod fair;
pub mod hadoop;
pub mod history;
pub mod input;
pub mod keys;
pub mod limits;
pub mod recorded;
mod scenario;
pub mod units;
mod workload;
pub mod xml;

pub use error::{Error, Result};
pub use scenario::{Loaded, Plan, appended_job};
pub use workload::Format;
