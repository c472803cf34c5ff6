//! `yarnsim resourcemanager`: a live cluster whose nodes run in other processes.

use super::cluster::{self, DaemonArgs};
use super::remote;
use crate::error::Result;

/// Start a live cluster's ResourceManager alone; `nodemanager` starts its nodes
#[derive(clap::Args)]
#[command(after_help = "Example:\n  yarnsim resourcemanager --nodes 20 &\n  yarnsim nodemanager")]
pub struct Args {
    #[command(flatten)]
    daemon: DaemonArgs,
}

pub fn execute(args: Args) -> Result<()> {
    remote::block_on(cluster::serve(args.daemon, false))
}
