//! Whole runs through the engine.

mod fair;
mod faults;
mod properties;
mod random;
mod support;
