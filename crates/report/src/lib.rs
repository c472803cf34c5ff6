//! Turns what a run records into answers.
//!
//! A [`RunWriter`] streams records into a run folder, and a [`RunFolder`] streams its jobs back. Each answer adds the
//! jobs up as they pass, so its memory follows what it shows and not the size of the run. It is a plain value, which
//! serialises as JSON and displays as text.
//!
//! ```no_run
//! use yarnsim_report::RunFolder;
//! use yarnsim_report::usage::{By, Totals};
//!
//! let run = RunFolder::open("runs/0001".as_ref())?;
//! let mut totals = Totals::new(By::User);
//! run.for_each_job(|job| totals.add(job))?;
//! print!("{}", totals.into_usage(&[]));
//! # Ok::<(), yarnsim_report::Error>(())
//! ```

mod causes;
mod error;
mod explain;
mod failure;
mod figures;
pub mod folder;
mod header;
pub mod html;
mod job;
mod mapreduce;
pub mod new_file;
mod queues;
pub mod study;
mod summary;
pub mod text;
mod timeline;
mod top_n;
mod trace;
pub mod usage;
pub mod validation;
mod workflows;

pub use causes::CauseTotal;
pub use error::{Error, Result};
pub use explain::{JobExplanation, RunExplanation};
pub use failure::ExpectedFailure;
pub use figures::{Figures, Spread, percentile};
pub use folder::{RunFolder, RunWriter};
pub use header::{Header, RunState};
pub use job::{Job, Recorded};
pub use summary::{ListedJob, QueueSummary, Summary};
pub use timeline::Bill;
pub use trace::write_trace;
