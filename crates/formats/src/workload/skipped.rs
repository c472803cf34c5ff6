//! Records that cannot be true. A program wrote them, so nobody can correct them, and the others are read without them.

use std::fmt::Display;
use std::path::Path;

use super::Trace;
use crate::{Error, Notice, Result};

#[derive(Default)]
pub(super) struct Skipped {
    count: u64,
    first: Option<String>,
}

impl Skipped {
    pub fn add(&mut self, record: impl Display, problem: impl Display) {
        self.count += 1;
        self.first.get_or_insert_with(|| format!("{record}: {problem}"));
    }

    /// Counts them in a notice about the `records` of the file. If there are no others, the file is refused.
    pub fn report(self, records: &str, path: &Path, trace: &mut Trace) -> Result<()> {
        let Some(first) = self.first else { return Ok(()) };
        if trace.jobs.is_empty() {
            return Err(Error::in_file(path, first));
        }
        let notice = Notice::new(format!("{records} in ")).file(path.display());
        trace
            .notices
            .push(notice.text(format!(" that cannot be replayed, left out: {}; the first is {first}", self.count)));
        Ok(())
    }
}
