//! The two streams. Unlike `println!` and `eprintln!`, nothing here panics when its reader has gone.

use std::fmt::Display;
use std::io::{self, BufWriter, ErrorKind, Write};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use serde::Serialize;

use crate::error::{Error, Result};

/// The `--json` flag.
#[derive(clap::Args, Clone, Copy, Debug)]
pub struct Format {
    /// Print the results as JSON
    #[arg(long)]
    pub json: bool,
}

impl Format {
    /// Prints a result, whose text must end with a line break.
    pub fn print(self, result: &(impl Serialize + Display)) -> Result<()> {
        if self.json { print(yarnsim_report::folder::json(result)) } else { print(result) }
    }
}

/// Writes to standard output, and adds no line break.
pub fn print(text: impl Display) -> Result<()> {
    let mut out = BufWriter::new(io::stdout().lock());
    write!(out, "{text}").and_then(|()| out.flush()).map_err(|error| match error.kind() {
        ErrorKind::BrokenPipe => Error::ClosedPipe,
        _ => Error::Failed(format!("cannot write the results: {error}")),
    })
}

/// Writes a line to standard error.
pub fn note(line: impl Display) {
    // There is nowhere left to report a failure to.
    writeln!(io::stderr(), "{line}").ok();
}

/// A bar on standard error, if that is a terminal, which counts `things` and goes when it is dropped.
pub fn progress(total: usize, things: &'static str) -> ProgressBar {
    let style = ProgressStyle::with_template("{bar:40} {human_pos}/{human_len} {prefix} {msg}");
    let bar = ProgressBar::new(total as u64).with_style(style.expect("the template is well formed"));
    bar.with_prefix(things).with_finish(ProgressFinish::AndClear)
}
