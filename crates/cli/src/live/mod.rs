//! The commands of a live cluster: its daemons, and their clients.

mod archive;
pub mod cluster;
pub mod drain;
pub mod fault;
mod job_view;
pub mod kill;
pub mod list;
pub mod move_job;
pub mod nodemanager;
pub mod priority;
pub mod refresh_queues;
mod remote;
pub mod resourcemanager;
mod signals;
pub mod speed;
pub mod status;
pub mod submit;
mod wait_notices;
