//! `yarnsim status`: one job of a live cluster.

use super::job_view::JobView;
use super::remote::Remote;
use crate::error::Result;
use crate::output::Format;

/// Show a live job's state, progress and counters
#[derive(clap::Args)]
#[command(after_help = "Example:\n  yarnsim status 1")]
pub struct Args {
    /// The job's id, its application's id or its number
    job: String,

    #[command(flatten)]
    format: Format,

    #[command(flatten)]
    remote: Remote,
}

pub fn execute(args: Args) -> Result<()> {
    let job = args.remote.with_client(async |client| Ok(client.job(&args.job).await?))?;
    args.format.print(&JobView::from(job))
}
