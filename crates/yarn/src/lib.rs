//! YARN's ResourceManager, schedulers and NodeManager as state machines.
