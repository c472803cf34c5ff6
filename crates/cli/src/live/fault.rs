//! `yarnsim fault`: breaks something in a live cluster.

use yarnsim_live::api::{self, fault::Kind};
use yarnsim_report::text;

use super::remote::Remote;
use crate::error::Result;
use crate::output;

/// Make a node or a master of a live cluster fail now, or bring a node back
#[derive(clap::Args)]
#[command(after_help = "Example:\n  yarnsim fault crash node-3")]
pub struct Args {
    /// As in a scenario's faults
    #[arg(value_parser = ["crash", "join", "decommission", "slow", "bad", "kill-am"], ignore_case = true)]
    kind: String,

    /// Nodes or, for kill-am, jobs
    #[arg(value_name = "TARGET", required = true, value_delimiter = ',')]
    targets: Vec<String>,

    /// For slow: the fraction of its usual speed that a node keeps
    #[arg(long, value_name = "X", required_if_eq("kind", "slow"), allow_negative_numbers = true)]
    speed: Option<f64>,

    #[command(flatten)]
    remote: Remote,
}

pub fn execute(args: Args) -> Result<()> {
    let kind = Kind::from_str_name(&args.kind.to_uppercase().replace('-', "_")).expect("each kind is in the proto");
    args.remote.with_client(async |client| {
        for target in &args.targets {
            let fault = api::Fault { kind: kind.into(), target: target.clone(), speed: args.speed.unwrap_or_default() };
            let at = text::duration(client.inject(fault).await?.now_ms);
            output::print(format_args!("{} {target} at {at}\n", args.kind))?;
        }
        Ok(())
    })
}
