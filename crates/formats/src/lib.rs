//! Readers for scenarios, Hadoop configuration and workload traces.

pub mod recorded;
