//! The commands of a live cluster: its daemons, and their clients.

mod archive;
pub mod cluster;
pub mod fault;
mod job_view;
pub mod kill;
pub mod list;
pub mod nodemanager;
mod remote;
pub mod resourcemanager;
mod signals;
pub mod speed;
pub mod status;
pub mod submit;
mod wait_notices;
