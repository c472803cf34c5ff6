//! `yarnsim priority`: changes the priority of a job of a live cluster.

use yarnsim_report::text;

use super::remote::Remote;
use crate::error::Result;
use crate::output;

/// Change a live job's priority
#[derive(clap::Args)]
#[command(after_help = "Example:\n  yarnsim priority 1 5")]
pub struct Args {
    /// The job's id, its application's id or its number
    job: String,

    /// Higher runs first, up to yarn.cluster.max-application-priority
    #[arg(allow_negative_numbers = true)]
    priority: i32,

    #[command(flatten)]
    remote: Remote,
}

pub fn execute(Args { job, priority, remote }: Args) -> Result<()> {
    let taken = remote.with_client(async |client| Ok(client.set_priority(&job, priority).await?))?;
    let cap =
        if taken.priority < priority { ", the most that yarn.cluster.max-application-priority allows" } else { "" };
    output::print(format_args!("Gave job {job} priority {} at {}{cap}\n", taken.priority, text::duration(taken.now_ms)))
}
