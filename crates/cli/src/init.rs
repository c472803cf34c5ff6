//! `yarnsim init`: writes a scenario to start from.

use std::path::PathBuf;

use yarnsim_report::new_file;

use crate::error::Result;
use crate::output;

const STARTER: &str = include_str!("../sim-configs/starter.toml");

/// Write a commented scenario to start from
#[derive(clap::Args)]
#[command(after_help = "Example:\n  yarnsim init my-cluster.toml")]
pub struct Args {
    /// The file to write, which must not exist
    #[arg(default_value = "scenario.toml")]
    file: PathBuf,
}

pub fn execute(args: Args) -> Result<()> {
    let name = args.file.display();
    new_file::write(&args.file, STARTER)?;
    output::note(format_args!("Wrote {name}. Edit it, then replay it with `yarnsim run {name}`."));
    Ok(())
}
