//! What the commands that read or write a run folder share.

use std::path::Path;

use yarnsim_model::RELEASE;
use yarnsim_report::{RunFolder, RunState, folder};

use crate::error::Result;
use crate::output;

/// The folder that was named, or else the newest, with a warning if its run has not ended.
pub fn open(named: Option<&Path>) -> Result<RunFolder> {
    let run = RunFolder::open(&folder::named_or_newest(named)?)?;
    if run.header().ending == RunState::Unfinished {
        let folder = run.path().display();
        output::notices([format!("{folder} has not ended, or was killed; only the jobs that were written count")]);
    }
    Ok(run)
}

/// Warns if `release`, which wrote `what`, is not this one.
pub fn note_other_release(release: &str, what: &str) {
    if release != RELEASE {
        output::notices([format!("yarnsim {release} wrote {what}; this is {RELEASE}, whose figures may differ")]);
    }
}

/// The last words of a command that has written a run.
pub fn announce(folder: &Path) {
    let folder = folder.display();
    output::note(format_args!("\nThe run is in {folder}"));
    output::note(format_args!("Open its report.html, or ask why jobs waited: yarnsim explain {folder}"));
}
