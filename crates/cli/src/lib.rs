//! The yarnsim command line: a module for each command, which reads its `Args`, calls `yarnsim_studies` and prints.
//!
//! Results go to standard output, through `output`. Progress, logs and errors go to standard error.

mod capture;
mod compare;
mod completions;
mod error;
mod explain;
mod init;
mod inspect;
mod live;
mod options;
mod output;
mod report;
mod run;
mod runs;
mod size;
mod sweep;
mod usage;
mod validate;

use std::io::IsTerminal;
use std::process::ExitCode;

use clap::{Parser, Subcommand};
use error::Result;
use tracing_subscriber::EnvFilter;

/// Tells you what a Hadoop YARN cluster would do, and why
#[derive(Parser)]
#[command(name = "yarnsim", version, max_term_width = 120, after_help = "Example:\n  yarnsim run")]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Run(run::Args),
    Capture(capture::Args),
    Cluster(live::cluster::Args),
    Submit(live::submit::Args),
    List(live::list::Args),
    Status(live::status::Args),
    Kill(live::kill::Args),
    Speed(live::speed::Args),
    Fault(live::fault::Args),
    RefreshQueues(live::refresh_queues::Args),
    Move(live::move_job::Args),
    Priority(live::priority::Args),
    Drain(live::drain::Args),
    Resourcemanager(live::resourcemanager::Args),
    Nodemanager(live::nodemanager::Args),
    Explain(explain::Args),
    Usage(usage::Args),
    Compare(compare::Args),
    Sweep(sweep::Args),
    Size(size::Args),
    Report(report::Args),
    Inspect(inspect::Args),
    Validate(validate::Args),
    Init(init::Args),
    Completions(completions::Args),
}

impl Command {
    fn execute(self) -> Result<()> {
        match self {
            Command::Run(args) => run::execute(args),
            Command::Capture(args) => capture::execute(args),
            Command::Cluster(args) => live::cluster::execute(args),
            Command::Submit(args) => live::submit::execute(args),
            Command::List(args) => live::list::execute(args),
            Command::Status(args) => live::status::execute(args),
            Command::Kill(args) => live::kill::execute(args),
            Command::Speed(args) => live::speed::execute(args),
            Command::Fault(args) => live::fault::execute(args),
            Command::RefreshQueues(args) => live::refresh_queues::execute(args),
            Command::Move(args) => live::move_job::execute(args),
            Command::Priority(args) => live::priority::execute(args),
            Command::Drain(args) => live::drain::execute(args),
            Command::Resourcemanager(args) => live::resourcemanager::execute(args),
            Command::Nodemanager(args) => live::nodemanager::execute(args),
            Command::Explain(args) => explain::execute(args),
            Command::Usage(args) => usage::execute(args),
            Command::Compare(args) => compare::execute(args),
            Command::Sweep(args) => sweep::execute(args),
            Command::Size(args) => size::execute(args),
            Command::Report(args) => report::execute(args),
            Command::Inspect(args) => inspect::execute(args),
            Command::Validate(args) => validate::execute(args),
            Command::Init(args) => init::execute(args),
            Command::Completions(args) => completions::execute(args),
        }
    }
}

/// Carries out the command in the process's arguments.
pub fn main() -> ExitCode {
    let command = Cli::parse().command;
    let filter = EnvFilter::try_from_env("YARNSIM_LOG").unwrap_or_else(|_| EnvFilter::new("warn"));
    let colours = std::io::stderr().is_terminal();
    let log = tracing_subscriber::fmt().with_env_filter(filter).with_writer(std::io::stderr).with_ansi(colours);
    // It would report a failed write on standard error again, and panic.
    log.log_internal_errors(false).init();
    command.execute().map_or_else(error::Error::report, |()| ExitCode::SUCCESS)
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;

    #[test]
    fn every_help_ends_with_an_example_that_parses() {
        let cli = Cli::command();
        cli.clone().debug_assert();
        let commands = cli.get_subcommands().map(|command| (command.clone(), command.get_name()));
        for (mut command, name) in commands.chain([(cli.clone(), "run")]) {
            let help = command.render_long_help().to_string();
            let example = help.trim_end().rsplit("\n\n").next().unwrap();
            assert!(example.starts_with("Example") && example.contains(&format!("yarnsim {name}")), "{help}");
            for line in command.get_after_help().unwrap().to_string().lines().skip(1) {
                let words = shlex::split(line).unwrap().into_iter().take_while(|word| word != ">" && word != "&");
                Cli::try_parse_from(words).map(drop).unwrap_or_else(|error| panic!("{line}: {error}"));
            }
        }
    }
}
