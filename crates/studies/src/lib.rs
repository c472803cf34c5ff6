//! What yarnsim's commands compute. It joins the readers, the replay and the report, and prints nothing.

mod description;
mod error;
mod load;
mod overload;
mod pairing;
mod recorded;
mod runner;
mod simulate;
mod size;
mod sweep;
mod threads;
mod validate;

pub use description::Description;
pub use error::{Error, Result};
pub use load::{load, preview};
pub use overload::overload;
pub use recorded::RecordedJobs;
pub use runner::{FinishedRun, Runner};
pub use simulate::simulate;
pub use size::SizeSearch;
pub use sweep::{SHORTHANDS, Sweep};
pub use threads::Threads;
pub use validate::Validator;
