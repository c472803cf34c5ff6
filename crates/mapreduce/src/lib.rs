//! The MapReduce ApplicationMaster as a state machine.
