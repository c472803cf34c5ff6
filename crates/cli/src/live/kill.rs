//! `yarnsim kill`: kills a job of a live cluster.

use std::time::Duration;

use yarnsim_live::api::job_report::State;

use super::job_view::JobView;
use super::remote::Remote;
use crate::error::Result;
use crate::output::{self, Format};

/// A job takes simulated time to die, and the clock may be paused.
const KILL_TIMEOUT: Duration = Duration::from_secs(15);

/// Kill a live job, and wait for it to end
#[derive(clap::Args)]
#[command(after_help = "Example:\n  yarnsim kill 1")]
pub struct Args {
    /// The job's id, its application's id or its number
    job: String,

    #[command(flatten)]
    format: Format,

    #[command(flatten)]
    remote: Remote,
}

pub fn execute(args: Args) -> Result<()> {
    let (already_finished, job) = args.remote.with_client(async |client| {
        let killed = client.kill(&args.job).await?;
        let ended = tokio::time::timeout(KILL_TIMEOUT, client.watch(&killed.job_id, |_| {})).await;
        Ok((killed.already_finished, ended.unwrap_or(Ok(killed))?))
    })?;
    let (id, state) = (&job.job_id, job.state());
    match state {
        _ if args.format.json => args.format.print(&JobView::from(job)),
        State::Running if already_finished => {
            output::print(format_args!("Job {id} had already finished, and will end as the clock goes on\n"))
        }
        State::Killed if !already_finished => output::print(format_args!("Killed job {id}\n")),
        State::Accepted | State::Running => {
            output::print(format_args!("Job {id} will be killed as the clock goes on\n"))
        }
        _ => output::print(format_args!("Job {id} had already ended: {}\n", state.as_str_name())),
    }
}
