//! Reads a run back from its folder, a job at a time.

use std::fmt::Display;
use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use csv::{ByteRecord, StringRecord};
use rayon::prelude::*;
use serde::Deserialize;

use super::{JOB_DETAILS, NODES, SUMMARY, TIMELINE, is_run, rows};
use crate::timeline::Timeline;
use crate::{Error, Header, Job, Result, RunState};

/// The cores share the parsing of about this much of `jobs.jsonl` at a time.
const BLOCK_BYTES: u64 = 2 << 20;

/// A run on disk. One that is still going, or was killed, reads as the jobs that had ended.
pub struct RunFolder {
    path: PathBuf,
    header: Header,
    /// How many jobs there are, if the run has ended.
    jobs: Option<usize>,
}

impl RunFolder {
    /// Reads only the header.
    pub fn open(path: &Path) -> Result<RunFolder> {
        if !is_run(path) {
            let found = if path.exists() { format!("it has no {SUMMARY}") } else { "it does not exist".to_owned() };
            return Err(Error::input(path.display(), format!("not a run folder: {found}")));
        }
        let (header, jobs) = read_header(&path.join(SUMMARY))?;
        Ok(RunFolder { path: path.to_owned(), header, jobs })
    }

    /// As it was named.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// As it was when the folder was opened.
    pub fn header(&self) -> &Header {
        &self.header
    }

    /// Visits the jobs in the order in which they ended.
    pub fn for_each_job(&self, mut visit: impl FnMut(&Job)) -> Result<()> {
        self.for_each_line(|line| serde_json::from_str(line), |job| visit(job))
    }

    /// Visits what `parse` makes of each line of `jobs.jsonl`.
    pub(super) fn for_each_line<T: Send>(
        &self,
        parse: impl Fn(&str) -> serde_json::Result<T> + Sync,
        mut visit: impl FnMut(&T),
    ) -> Result<()> {
        let path = self.path.join(JOB_DETAILS);
        let mut file = BufReader::new(File::open(&path).map_err(|error| damaged(&path, error))?);
        let (mut block, mut lines, mut is_last) = (Vec::new(), 0, false);
        while !is_last {
            block.clear();
            let read = file.by_ref().take(BLOCK_BYTES).read_to_end(&mut block);
            read.and_then(|_| file.read_until(b'\n', &mut block)).map_err(|error| damaged(&path, error))?;
            is_last = !block.ends_with(b"\n");
            let text = str::from_utf8(self.whole_lines(&block)).map_err(|error| damaged(&path, error))?;
            let parsed_lines = text.par_lines().map(&parse).collect_vec_list();
            for (index, parsed) in parsed_lines.into_iter().flatten().enumerate() {
                // Parsed again below as many line breaks as the file has above it, a bad line is named by its number.
                let parse_in_place = |_| parse(&("\n".repeat(lines) + text.lines().nth(index).unwrap_or_default()));
                visit(&parsed.or_else(parse_in_place).map_err(|error| damaged(&path, error))?);
                lines += 1;
            }
        }
        match self.jobs.filter(|&expected| expected != lines) {
            Some(expected) => Err(damaged(&path, format!("it has {lines} jobs, and {SUMMARY} counts {expected}"))),
            None => Ok(()),
        }
    }

    pub(crate) fn timeline(&self) -> Result<Timeline> {
        let queues = self.samples(TIMELINE, |row| row.deserialize(None).map(rows::read_sample))?;
        let read_nodes = || self.samples(NODES, |row| row.deserialize(None).map(rows::read_nodes));
        Ok(Timeline { queues, nodes: self.path.join(NODES).exists().then(read_nodes).transpose()?.unwrap_or_default() })
    }

    fn samples<T>(&self, name: &str, parse: impl Fn(&StringRecord) -> csv::Result<T>) -> Result<Vec<T>> {
        let path = self.path.join(name);
        let bytes = read(&path)?;
        let rows = csv::Reader::from_reader(self.whole_lines(&bytes)).into_records();
        let samples: csv::Result<_> = rows.map(|row| parse(&row?)).collect();
        samples.map_err(|error| damaged(&path, error))
    }

    /// Without the line that an unfinished run may have been writing.
    fn whole_lines<'a>(&self, bytes: &'a [u8]) -> &'a [u8] {
        match self.header.ending {
            RunState::Unfinished => &bytes[..bytes.iter().rposition(|&byte| byte == b'\n').map_or(0, |last| last + 1)],
            _ => bytes,
        }
    }
}

/// With the number of jobs, if the run ended.
fn read_header(path: &Path) -> Result<(Header, Option<usize>)> {
    #[derive(Deserialize)]
    struct FormatAndCount {
        format: u32,
        jobs: Option<usize>,
    }
    let bytes = read(path)?;
    let FormatAndCount { format, jobs } = serde_json::from_slice(&bytes).map_err(|error| damaged(path, error))?;
    if format != Header::FORMAT {
        let problem = format!("format {format}, but this yarnsim reads {}; use the one that wrote it", Header::FORMAT);
        return Err(Error::input(path.display(), problem));
    }
    Ok((serde_json::from_slice(&bytes).map_err(|error| damaged(path, error))?, jobs))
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
