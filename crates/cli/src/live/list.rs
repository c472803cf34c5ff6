//! `yarnsim list`: the jobs of a live cluster.

use std::fmt::{self, Display};

use serde::Serialize;
use yarnsim_report::text::{self, Table};

use super::remote::{JobView, Remote};
use crate::error::Result;
use crate::output::Format;

/// List a live cluster's jobs, oldest first
#[derive(clap::Args)]
#[command(after_help = "Example:\n  yarnsim list --unfinished")]
pub struct Args {
    /// Leave out the jobs that have ended
    #[arg(long)]
    unfinished: bool,

    #[command(flatten)]
    format: Format,

    #[command(flatten)]
    remote: Remote,
}

pub fn execute(args: Args) -> Result<()> {
    let jobs = args.remote.with_client(async |client| Ok(client.jobs(!args.unfinished).await?))?;
    args.format.print(&Listing(jobs.into_iter().map(JobView::from).collect()))
}

#[derive(Serialize)]
struct Listing(Vec<JobView>);

impl Display for Listing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0.is_empty() {
            return writeln!(f, "No jobs.");
        }
        let mut table = Table::new([
            "Job",
            "Name",
            "User",
            "Queue",
            "State",
            "Uber",
            ">Maps",
            ">Reduces",
            ">Progress",
            ">Containers",
            ">Submitted",
            ">Time",
        ]);
        for job in &self.0 {
            table.row([
                job.job_id.as_str(),
                &job.name,
                &job.user,
                &job.queue,
                job.state,
                if job.uber { "yes" } else { "no" },
                &text::count(job.maps),
                &text::count(job.reduces),
                &text::percent(job.progress.into()),
                &text::count(job.containers),
                &text::duration(job.submit_ms),
                &text::or_dash(job.time(), text::duration),
            ]);
        }
        table.fmt(f)
    }
}
