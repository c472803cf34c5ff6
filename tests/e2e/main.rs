//! Tests of the binary, as a user runs it.

mod explain;
mod frame;
mod keys;
mod support;
mod workloads;
