//! Plays the same scripts on real Hadoop and on yarnsim, and compares every step.
//!
//! [`generate`] writes a [`Script`] from a seed. [`Hadoop`] plays it and gives a [`Transcript`]: each step with all that
//! it changed. [`compare`] plays those steps on yarnsim's ResourceManager and demands the same words.

mod benchmark;
mod compare;
mod coverage;
mod examine;
pub mod generate;
mod hadoop;
mod observer;
mod script;
mod step;
mod subject;
mod transcript;
pub mod verdicts;

pub use benchmark::race;
pub use compare::{Difference, compare, compare_with};
pub use coverage::Coverage;
pub use examine::examine;
pub use hadoop::Hadoop;
pub use script::{Machine, Script, parse_version};
use step::Step;
use subject::Subject;
pub use transcript::{ScriptEnd, Transcript};

/// The folder of the Java harnesses and of what they recorded.
const HARNESSES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/hadoop");
