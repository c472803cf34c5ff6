//! The yarnsim command line.

pub mod options;
