//! `yarnsim completions`: prints a shell's completion script.

use clap::CommandFactory;
use clap_complete::Shell;

use crate::error::Result;
use crate::{Cli, output};

/// Print the script that completes yarnsim's commands in a shell
#[derive(clap::Args)]
#[command(after_help = "Example:\n  yarnsim completions bash > ~/.local/share/bash-completion/completions/yarnsim")]
pub struct Args {
    shell: Shell,
}

pub fn execute(args: Args) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "yarnsim", &mut script);
    output::print(String::from_utf8_lossy(&script))
}
