//! Answers that take more than one run.

mod compare;
mod run;
mod scores;
pub mod size;
pub mod sweep;

pub use compare::Comparison;
pub use run::{CompactJob, Run};
use scores::Scores;
pub use scores::{MEASURES, Measure};

/// Stands for every queue at once.
const ALL_QUEUES: &str = "(all)";
