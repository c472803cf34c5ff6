//! Whole runs through the engine.

mod actions;
mod autoscaling;
mod capacity;
mod causes;
mod commands;
mod contention;
mod crowds;
mod failing_scheduler;
mod fair;
mod faults;
mod frameworks;
mod large;
mod mapreduce;
mod properties;
mod random;
mod stalls;
mod support;
mod waste;
