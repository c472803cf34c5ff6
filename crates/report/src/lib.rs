//! Writes and reads yarnsim's run folders.
