//! Reads a run back from its folder.

use std::fmt::Display;
use std::fs;
use std::path::Path;

use csv::ByteRecord;
use serde::Deserialize;
use yarnsim_model::QueueSample;

use super::{JOB_DETAILS, SUMMARY, TIMELINE, is_run, rows};
use crate::{Ending, Error, Header, Job, Result, Run};

impl Run {
    /// A run that is still going, or was killed, reads as the jobs that had ended.
    pub fn read(folder: &Path) -> Result<Run> {
        if !is_run(folder) {
            let found = if folder.exists() { format!("it has no {SUMMARY}") } else { "it does not exist".to_owned() };
            return Err(Error::input(folder.display(), format!("not a run folder: {found}")));
        }
        let (header, expected_jobs) = read_header(&folder.join(SUMMARY))?;
        let whole_lines = |path: &Path| {
            let mut bytes = read(path)?;
            if header.ending == Ending::Unfinished {
                bytes.truncate(bytes.iter().rposition(|&byte| byte == b'\n').map_or(0, |last| last + 1));
            }
            Ok::<_, Error>(bytes)
        };
        let (details, timeline) = (folder.join(JOB_DETAILS), folder.join(TIMELINE));
        let jobs = read_jobs(&details, &whole_lines(&details)?)?;
        if let Some(expected) = expected_jobs.filter(|&expected| expected != jobs.len()) {
            return Err(damaged(&details, format!("it has {} jobs, and {SUMMARY} counts {expected}", jobs.len())));
        }
        let timeline = read_timeline(&whole_lines(&timeline)?).map_err(|error| damaged(&timeline, error))?;
        Ok(Run { header, jobs, timeline })
    }
}

/// With the number of jobs, if the run ended.
fn read_header(path: &Path) -> Result<(Header, Option<usize>)> {
    #[derive(Deserialize)]
    struct Outline {
        format: u32,
        jobs: Option<usize>,
    }
    let bytes = read(path)?;
    let Outline { format, jobs } = serde_json::from_slice(&bytes).map_err(|error| damaged(path, error))?;
    if format != Header::FORMAT {
        let problem = format!("format {format}, but this yarnsim reads {}; use the one that wrote it", Header::FORMAT);
        return Err(Error::input(path.display(), problem));
    }
    Ok((serde_json::from_slice(&bytes).map_err(|error| damaged(path, error))?, jobs))
}

fn read_jobs(path: &Path, bytes: &[u8]) -> Result<Vec<Job>> {
    let jobs: Result<Vec<Job>, _> = serde_json::Deserializer::from_slice(bytes).into_iter().collect();
    let mut jobs = jobs.map_err(|error| damaged(path, error))?;
    jobs.sort_by_key(|job| job.number);
    Ok(jobs)
}

fn read_timeline(bytes: &[u8]) -> csv::Result<Vec<QueueSample>> {
    csv::Reader::from_reader(bytes).into_records().map(|row| row?.deserialize(None).map(rows::read_sample)).collect()
}

/// Visits the rows of a file that is too long to hold, with its header. It skips a killed run's half-written row.
pub(crate) fn read_rows(
    path: &Path,
    mut visit: impl FnMut(&ByteRecord, &ByteRecord) -> csv::Result<()>,
) -> csv::Result<()> {
    let mut reader = csv::ReaderBuilder::new().flexible(true).from_path(path)?;
    let (columns, mut row) = (reader.byte_headers()?.clone(), ByteRecord::new());
    while reader.read_byte_record(&mut row)? {
        if row.len() == columns.len() {
            visit(&columns, &row)?;
        }
    }
    Ok(())
}

fn read(path: &Path) -> Result<Vec<u8>> {
    fs::read(path).map_err(|error| damaged(path, error))
}

pub(crate) fn damaged(path: &Path, problem: impl Display) -> Error {
    Error::input(path.display(), format!("{problem}; `yarnsim run` on the folder's scenario.toml makes the run again"))
}
