//! Whole runs through the engine.

mod faults;
mod properties;
mod random;
mod support;
