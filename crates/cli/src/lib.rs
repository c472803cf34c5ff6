//! The yarnsim command line.
