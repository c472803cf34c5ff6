//! The two streams. Unlike `println!` and `eprintln!`, nothing here panics when its reader has gone.

use std::fmt::Display;
use std::io::{self, BufWriter, ErrorKind, StdoutLock, Write};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use serde::Serialize;
use yarnsim_report::text;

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
        if self.json { print_json(result) } else { print(result) }
    }
}

/// Writes to standard output, and adds no line break.
pub fn print(text: impl Display) -> Result<()> {
    print_with(|out| write!(out, "{text}"))
}

/// Indented, with a final line break.
pub fn print_json(value: &impl Serialize) -> Result<()> {
    print_with(|out| serde_json::to_writer_pretty(&mut *out, value).map_err(Into::into).and_then(|()| writeln!(out)))
}

fn print_with(write: impl FnOnce(&mut BufWriter<StdoutLock>) -> io::Result<()>) -> Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
    write(&mut out).and_then(|()| out.flush()).map_err(|error| match error.kind() {
        ErrorKind::BrokenPipe => Error::ClosedPipe,
        _ => Error::Failed(format!("cannot write the results: {error}")),
    })
}

/// Writes a line to standard error.
pub fn note(line: impl Display) {
    // There is nowhere left to report a failure to.
    writeln!(io::stderr(), "{line}").ok();
}

/// Writes a line to standard error for each thing that was assumed or left out.
pub fn notices(notices: impl IntoIterator<Item = impl AsRef<str>>) {
    notices.into_iter().for_each(|notice| note(format_args!("note: {}", text::plain(notice.as_ref()))));
}

/// A bar on standard error, if that is a terminal, which counts `things` and goes when it is dropped.
pub fn progress(total: usize, things: &'static str) -> ProgressBar {
    let style = ProgressStyle::with_template("{bar:40} {human_pos}/{human_len} {prefix} {msg}");
    let bar = ProgressBar::new(total as u64).with_style(style.expect("the template is well formed"));
    bar.with_prefix(things).with_finish(ProgressFinish::AndClear)
}
