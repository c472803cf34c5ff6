//! `yarnsim inspect`: describes a workload without running it.

use std::path::PathBuf;

use yarnsim_studies::Description;

use crate::error::Result;
use crate::options::{Options, is_scenario};
use crate::output::Format;

/// Describe a workload: its jobs, queues, users, sizes, offered load and a fitting node count
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  yarnsim inspect history/done --node-memory 64GiB",
    mut_arg("scenario", |arg| arg.index(1).value_name("PATH").help("A trace, a folder of job histories, or a .toml scenario"))
)]
pub struct Args {
    /// More traces or folders
    #[arg(value_name = "PATH", index = 2)]
    more: Vec<PathBuf>,

    #[command(flatten)]
    format: Format,

    #[command(flatten)]
    options: Options,
}

pub fn execute(Args { more, format, mut options }: Args) -> Result<()> {
    let workload = options.scenario.take_if(|path| !is_scenario(path));
    options.workloads.splice(..0, workload.into_iter().chain(more));
    let loaded = yarnsim_studies::preview(&options.plan(None)?)?;
    format.print(&Description::of(loaded)?)
}
