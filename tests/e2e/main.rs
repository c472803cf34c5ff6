//! Tests of the binary, as a user runs it.

mod chargeback;
mod compare;
mod explain;
mod frame;
mod keys;
mod report;
mod run;
mod scenarios;
mod size;
mod support;
mod sweep;
mod workloads;
