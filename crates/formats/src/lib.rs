//! Turns what users have (scenario files, Hadoop's XML, workload traces) into a [`yarnsim_model::Scenario`].
//!
//! A [`Plan`] is a scenario as written. Loading it reads the files that it names and checks the whole.
//!
//! ```
//! use yarnsim_formats::Plan;
//!
//! let mut plan = Plan::parse("jobs = [{ name = 'sort', input = '1GiB', count = 3 }]", "example")?;
//! let scenario = plan.nodes(50)?.preview(&[])?.scenario;
//! assert_eq!((scenario.nodes.len(), scenario.jobs[2].name.as_str()), (50, "sort-3"));
//! # Ok::<(), yarnsim_formats::Error>(())
//! ```

mod cache;
pub mod captured;
mod error;
pub mod fair;
pub mod fetched;
pub mod hadoop;
mod history;
pub mod input;
mod json;
pub mod keys;
pub mod limits;
pub mod logs;
mod notice;
mod recorded;
mod recorded_run;
mod scenario;
mod shared_confs;
pub mod spark;
pub mod tez;
pub mod units;
mod work;
mod workload;
pub mod xml;

pub use cache::InputCache;
pub use error::{Error, Result};
pub use notice::Notice;
pub use scenario::{
    Loaded, Plan, QueueEdit, appended_action, appended_fault, appended_job, appended_kill, under_settings_of,
};
pub use workload::Format;
