//! `yarnsim init`: writes a scenario to start from.

use std::fs::File;
use std::io::{ErrorKind, Write};
use std::path::PathBuf;

use crate::error::{Error, Result};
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
    File::create_new(&args.file).and_then(|mut file| file.write_all(STARTER.as_bytes())).map_err(
        |error| match error.kind() {
            ErrorKind::AlreadyExists => Error::Input(format!("{name} already exists; name another file")),
            _ => Error::Failed(format!("cannot write {name}: {error}")),
        },
    )?;
    output::note(format_args!("Wrote {name}. Edit it, then replay it with `yarnsim run {name}`."));
    Ok(())
}
