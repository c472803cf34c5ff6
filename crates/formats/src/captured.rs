//! The layout of a folder that `yarnsim capture` wrote.

use std::path::Path;

use serde::Deserialize;

use crate::{Error, Notice, Result, input};

/// Names the rest of the folder.
pub const SCENARIO: &str = "scenario.toml";
/// The workload.
pub const JOBS: &str = "jobs";
/// In [`JOBS`]: where they came from, and what they lack.
pub const MANIFEST: &str = "capture.json";

/// Whether `yarnsim capture` wrote this folder.
pub fn is_capture(folder: &Path) -> bool {
    folder.join(JOBS).join(MANIFEST).is_file()
}

/// What a manifest says that its capture lacks.
pub(crate) fn notices(path: &Path) -> Result<Vec<Notice>> {
    #[derive(Deserialize)]
    struct Manifest {
        notes: Vec<String>,
    }
    let manifest: Manifest =
        serde_json::from_str(&input::read_text(path)?).map_err(|error| Error::in_file(path, error))?;
    Ok(manifest.notes.into_iter().map(Notice::new).collect())
}
