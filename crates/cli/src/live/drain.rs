//! `yarnsim drain`: decommissions nodes of a live cluster gracefully.

use yarnsim_formats::units;
use yarnsim_model::Millis;
use yarnsim_report::text;

use super::remote::Remote;
use crate::error::Result;
use crate::output;

/// Let nodes of a live cluster finish their work and leave
///
/// A draining node gets no new containers. `yarnsim fault join` calls the drain off.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  yarnsim drain node-3 --timeout 10m")]
pub struct Args {
    /// The nodes' names
    #[arg(value_name = "NODE", required = true, value_delimiter = ',')]
    nodes: Vec<String>,

    /// The simulated time after which a node is removed by force [default: the cluster's setting, 1h]
    #[arg(long, value_name = "TIME", value_parser = units::duration)]
    timeout: Option<Millis>,

    #[command(flatten)]
    remote: Remote,
}

pub fn execute(args: Args) -> Result<()> {
    args.remote.with_client(async |client| {
        for node in &args.nodes {
            let taken = client.drain(node, args.timeout).await?;
            output::print(format_args!("{node} drains from {}\n", text::duration(taken.now_ms)))?;
        }
        Ok(())
    })
}
