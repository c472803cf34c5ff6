//! Turns what a run records into answers.
//!
//! A [`RunWriter`] streams records into a run folder, and a [`Run`] is the same in memory. Each answer is a plain value
//! computed from runs, which serialises as JSON and displays as text.

mod causes;
mod error;
mod explain;
mod figures;
pub mod folder;
pub mod html;
mod job;
mod queues;
mod run;
pub mod study;
mod summary;
pub mod text;
mod trace;
pub mod usage;
pub mod validation;

pub use causes::CauseTotal;
pub use error::{Error, Result};
pub use explain::{JobExplanation, RunExplanation};
pub use figures::{Figures, Spread};
pub use folder::RunWriter;
pub use job::Job;
pub use run::{Ending, Header, Run};
pub use summary::Summary;
pub use trace::write_trace;
