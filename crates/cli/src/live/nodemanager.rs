//! `yarnsim nodemanager`: runs a group of a live cluster's nodes, and the masters on them.

use std::net::SocketAddr;

use yarnsim_formats::units;
use yarnsim_live::{Host, NodeSelection};
use yarnsim_model::{NodeSpec, Resource};
use yarnsim_report::text;

use super::cluster::socket_address;
use super::remote::{self, Remote};
use super::signals::stop_signal;
use crate::error::Result;
use crate::options::node_count;
use crate::output;

/// Run some of a live cluster's NodeManagers in this process
///
/// By default it runs every node of the ResourceManager's scenario that no other process runs. Ctrl-C takes them out of
/// the cluster at once; if the process is killed, they are lost when they expire.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  yarnsim nodemanager --add 5 --node-memory 32GiB")]
pub struct Args {
    /// Run only this many of the scenario's nodes
    #[arg(long, value_name = "N", value_parser = node_count, group = "selection", allow_negative_numbers = true)]
    nodes: Option<u32>,

    /// Run these of the scenario's nodes
    #[arg(long = "node", value_name = "NAME", num_args = 1.., value_delimiter = ',', group = "selection")]
    names: Vec<String>,

    /// Add this many nodes that the scenario does not have
    #[arg(long, value_name = "N", value_parser = node_count, group = "selection", allow_negative_numbers = true)]
    add: Option<u32>,

    /// Each added node's memory
    #[arg(long, value_name = "SIZE", default_value = "8GiB", value_parser = units::memory, requires = "add")]
    node_memory: i64,

    /// Each added node's virtual cores
    #[arg(long, value_name = "N", default_value = "8", requires = "add")]
    node_vcores: u32,

    /// The rack of the added nodes
    #[arg(long, default_value = "/rack-1", requires = "add")]
    rack: String,

    /// Where masters and the ResourceManager call these nodes
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:0", value_parser = socket_address)]
    listen: SocketAddr,

    #[command(flatten)]
    remote: Remote,
}

pub fn execute(args: Args) -> Result<()> {
    let selection = match args.add {
        Some(count) => {
            let rack = format!("/{}", args.rack.trim_start_matches('/'));
            let spec = NodeSpec::new("", rack, Resource::new(args.node_memory, args.node_vcores.into()));
            NodeSelection::New(vec![spec; count as usize])
        }
        None if args.names.is_empty() => NodeSelection::Free(args.nodes.unwrap_or(0)),
        None => NodeSelection::Named(args.names),
    };
    let token = args.remote.token_args.token()?;
    remote::block_on(async {
        let stop = stop_signal();
        let host = Host::attach(args.remote.rm, args.listen, selection, token).await?;
        let names = host.nodes();
        let (nodes, listed) = (text::counted(names.len(), "NodeManager"), text::shortened(&names.join(", "), 80));
        output::note(format_args!("{nodes} at {}: {listed}", host.address()));
        stop.await;
        host.stop().await;
        Ok(())
    })
}
