//! Whole runs through the engine.

mod fair;
mod faults;
mod mapreduce;
mod properties;
mod random;
mod support;
