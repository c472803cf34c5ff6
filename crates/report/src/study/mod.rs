//! Answers that take more than one run.

mod compare;
mod scores;
pub mod size;
pub mod sweep;

pub use compare::Comparison;
pub use scores::{MEASURES, Measure, Scores};

/// Stands for every queue at once.
pub const ALL_QUEUES: &str = "(all)";
