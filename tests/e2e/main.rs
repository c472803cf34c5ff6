//! Tests of the binary, as a user runs it.

mod frame;
mod keys;
mod support;
mod workloads;
