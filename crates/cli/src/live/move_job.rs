//! `yarnsim move`: moves a job of a live cluster to another queue.

use yarnsim_report::text;

use super::remote::Remote;
use crate::error::Result;
use crate::output;

/// Move a live job to another queue
#[derive(clap::Args)]
#[command(after_help = "Example:\n  yarnsim move 1 adhoc")]
pub struct Args {
    /// The job's id, its application's id or its number
    job: String,

    /// A leaf queue
    queue: String,

    #[command(flatten)]
    remote: Remote,
}

pub fn execute(args: Args) -> Result<()> {
    let taken = args.remote.with_client(async |client| Ok(client.move_job(&args.job, &args.queue).await?))?;
    let (queue, at) = (text::plain(&taken.queue), text::duration(taken.now_ms));
    output::print(format_args!("Moved job {} to {queue} at {at}\n", args.job))
}
