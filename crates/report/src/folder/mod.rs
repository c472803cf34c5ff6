//! The run folder: its files, and how one is made, found and read.

mod attempts;
mod files;
mod find;
mod gantt;
mod read;
mod rows;
mod write;

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

pub(crate) use gantt::read_gantt_bars;
pub use read::RunFolder;
pub(crate) use read::{damaged, read_rows};
pub use write::{Durability, RunWriter};

use crate::{Error, Result};

const SUMMARY: &str = "summary.json";
const JOBS: &str = "jobs.csv";
const JOB_DETAILS: &str = "jobs.jsonl";
const WAITS: &str = "waits.csv";
const INTERVALS: &str = "intervals.csv";
pub(crate) const ATTEMPTS: &str = "attempts.csv";
const TIMELINE: &str = "timeline.csv";
const NODES: &str = "nodes.csv";
const GANTT: &str = "gantt.csv";
pub(crate) const REPORT: &str = "report.html";
/// The file in a run folder that repeats the run.
pub const SCENARIO: &str = "scenario.toml";

/// Where folders go unless the user names one.
const RUNS: &str = "runs";

/// Refuses now, and without making anything, a place that would not take a run once its inputs have been read.
pub fn check(out: Option<&Path>) -> Result<()> {
    let folder = out.unwrap_or(Path::new(RUNS));
    if out.is_some() && fs::read_dir(folder).is_ok_and(|mut entries| entries.next().is_some()) {
        return Err(taken(folder));
    }
    let nearest = folder.ancestors().find(|ancestor| ancestor.exists()).unwrap_or(Path::new("."));
    tempfile::tempfile_in(nearest).map(drop).map_err(|error| unusable(folder, &error))
}

/// Refuses a folder in which no file can be made.
pub(crate) fn check_writable(folder: &Path) -> Result<()> {
    tempfile::tempfile_in(folder).map(drop).map_err(|error| Error::writing(folder)(error.kind().into()))
}

/// Makes `out`, which must be new or empty, or else the next numbered folder under `runs/`.
pub(crate) fn create(out: Option<&Path>) -> Result<PathBuf> {
    let parent = out.unwrap_or(Path::new(RUNS));
    let unusable = |error| unusable(parent, &error);
    fs::create_dir_all(parent).map_err(unusable)?;
    let mut entries = fs::read_dir(parent).map_err(unusable)?.flatten();
    if let Some(out) = out {
        return if entries.next().is_none() { Ok(out.to_owned()) } else { Err(taken(out)) };
    }
    let mut number = entries.filter_map(|entry| entry.file_name().to_str()?.parse::<u32>().ok()).max().unwrap_or(0);
    loop {
        number += 1;
        let path = parent.join(format!("{number:04}"));
        match fs::create_dir(&path) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
            made => return made.map(|()| path).map_err(unusable),
        }
    }
}

fn unusable(folder: &Path, error: &io::Error) -> Error {
    Error::input(folder.display(), format!("cannot make this folder, or write in it: {}; change --out", error.kind()))
}

fn taken(folder: &Path) -> Error {
    Error::input(folder.display(), "this folder is not empty, and results never overwrite anything; change --out")
}

/// Whether this is a run folder, finished or not.
pub fn is_run(path: &Path) -> bool {
    path.join(SUMMARY).is_file()
}

/// The run under `runs/` with this number, if it is written as in the folder's name: `0002`, and not `2`.
pub fn numbered(word: &Path) -> Option<PathBuf> {
    Some(Path::new(RUNS).join(word)).filter(|folder| word.to_string_lossy().starts_with('0') && is_run(folder))
}

/// The folder that was named, or else the newest under `runs/`.
pub fn named_or_newest(named: Option<&Path>) -> Result<PathBuf> {
    let folders = fs::read_dir(RUNS).into_iter().flatten().flatten().map(|entry| entry.path());
    let dated = folders.filter_map(|path| Some((path.join(SUMMARY).metadata().ok()?.modified().ok()?, path)));
    let named = named.map(|path| numbered(path).filter(|_| !path.exists()).unwrap_or_else(|| path.to_owned()));
    let folder = named.or_else(|| dated.max().map(|(_, path)| path));
    folder.ok_or_else(|| Error::input(RUNS, "there is no run here yet; name a run folder, or start with `yarnsim run`"))
}

/// Writes one of a folder's own files, so that a reader sees either all of it or what was there before.
pub(crate) fn replace(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    let partial = path.with_added_extension(format!("{}.partial", std::process::id()));
    let written = fs::write(&partial, contents).and_then(|()| fs::rename(&partial, path));
    written.inspect_err(|_| _ = fs::remove_file(&partial)).map_err(Error::writing(path))
}

/// Indented, with a final line break.
pub fn json(value: &impl serde::Serialize) -> String {
    serde_json::to_string_pretty(value).expect("results have only text for keys") + "\n"
}
