//! What a capture's folder now holds.

use std::fmt::{self, Display};
use std::path::PathBuf;

use serde::Serialize;
use yarnsim_report::text::{count, counted};

/// It serialises as JSON, and displays as text without its notices.
#[derive(Debug, Serialize)]
pub struct Summary {
    pub folder: PathBuf,
    /// Empty if the cluster gives none.
    pub hadoop_version: String,
    pub nodes: usize,
    /// With those of earlier captures.
    pub applications: usize,
    pub added: usize,
    /// The applications whose tasks a history server gave.
    pub with_details: usize,
    /// Where the real names are, if the capture is anonymised.
    pub names_file: Option<PathBuf>,
    /// What the capture lacks.
    pub notices: Vec<String>,
}

impl Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (folder, release) = (self.folder.display(), format!("Hadoop {}", self.hadoop_version));
        let (nodes, applications) = (counted(self.nodes, "node"), counted(self.applications, "application"));
        let (added, with_details) = (count(self.added), count(self.with_details));
        writeln!(
            f,
            "{folder} has {nodes} of {} and {applications}: {added} new, {with_details} with their tasks.",
            release.trim_end()
        )?;
        if let Some(file) = &self.names_file {
            writeln!(f, "The real names are in {}. Keep that to yourself; a later capture needs it.", file.display())?;
        }
        match self.applications {
            0 => writeln!(f, "Capture again once jobs have run, or give `yarnsim run {folder}` a --workload."),
            _ => writeln!(
                f,
                "Replay it with `yarnsim run {folder}`; `yarnsim validate {folder}` says how far to trust that."
            ),
        }
    }
}
