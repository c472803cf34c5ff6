//! Streams a run into its folder.

use std::fs::File;
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::{Path, PathBuf};

use serde::Serialize;
use yarnsim_model::{AttemptRecord, JobHistory, QueueSample, Recorder, Topology};

use super::attempts::{self, AttemptRows};
use super::{ATTEMPTS, JOB_DETAILS, JOBS, OUTLINES, SCENARIO, SUMMARY, TIMELINE, WAITS, json, outlines, replace, rows};
use crate::{Error, Header, Job, Result, Run, Summary, html};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Durability {
    /// For a replay: results are written in large blocks, and kept in memory for the summary.
    AtEnd,
    /// For a live cluster: a job outlives the process as soon as it has ended, and nothing is kept in memory.
    EachJob,
}

/// A [`Recorder`] that writes a run folder. The folder can be read from the moment that this is made.
pub struct RunWriter {
    folder: PathBuf,
    durability: Durability,
    kept: Run,
    ended_jobs: u64,
    jobs: csv::Writer<File>,
    details: BufWriter<File>,
    waits: csv::Writer<File>,
    outlines: csv::Writer<File>,
    timeline: csv::Writer<File>,
    attempts: Option<(AttemptRows, BufWriter<File>)>,
    /// A recorder cannot fail, so the first failure waits here.
    failure: Option<Error>,
}

impl RunWriter {
    /// `out` must be new or empty; left out, it is a new folder under `runs/`. `scenario` is `scenario.toml`'s text.
    pub fn create(
        out: Option<&Path>,
        header: Header,
        scenario: &str,
        with_attempts: bool,
        durability: Durability,
    ) -> Result<RunWriter> {
        let folder = super::create(out)?;
        let open = |name: &str, columns: Option<&str>| {
            let path = folder.join(name);
            let mut file = File::create_new(&path).map_err(|error| match error.kind() {
                ErrorKind::AlreadyExists => super::taken(&folder),
                _ => Error::writing(&path)(error),
            })?;
            columns.iter().try_for_each(|columns| writeln!(file, "{columns}")).map_err(Error::writing(&path))?;
            Ok::<_, Error>(file)
        };
        let table = |file| csv::WriterBuilder::new().has_headers(false).from_writer(file);
        let buffered = |file| BufWriter::with_capacity(1 << 18, file);
        let jobs = table(open(JOBS, Some(rows::JOB_COLUMNS))?);
        let attempts = with_attempts.then(|| open(ATTEMPTS, Some(attempts::COLUMNS))).transpose()?;
        let writer = RunWriter {
            jobs,
            details: buffered(open(JOB_DETAILS, None)?),
            waits: table(open(WAITS, Some(rows::WAIT_COLUMNS))?),
            outlines: table(open(OUTLINES, Some(outlines::COLUMNS))?),
            timeline: table(open(TIMELINE, Some(rows::TIMELINE_COLUMNS))?),
            attempts: attempts.map(|file| (AttemptRows::new(header.cluster_timestamp), buffered(file))),
            kept: Run::new(header),
            ended_jobs: 0,
            failure: None,
            durability,
            folder,
        };
        writer.write_scenario(scenario)?;
        replace(&writer.folder.join(SUMMARY), json(&writer.kept.header))?;
        Ok(writer)
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn ended_jobs(&self) -> u64 {
        self.ended_jobs
    }

    /// Replaces `scenario.toml`, as a live cluster does once it knows which jobs it was sent.
    pub fn write_scenario(&self, scenario: &str) -> Result<()> {
        replace(&self.folder.join(SCENARIO), scenario)
    }

    /// Whether a write has failed, so that there is no point in going on. [`RunWriter::finish`] says why.
    pub fn has_failed(&self) -> bool {
        self.failure.is_some()
    }

    /// Completes the folder. `stall` is the cause, if the run stalled.
    pub fn finish(mut self, stall: Option<String>) -> Result<Summary> {
        self.flush();
        self.failure.map_or(Ok(()), Err)?;
        let mut run = match self.durability {
            Durability::AtEnd => self.kept,
            Durability::EachJob => Run::read(&self.folder)?,
        };
        run.end(stall);
        let summary = Summary::of(&run);
        replace(&self.folder.join(SUMMARY), json(&summary))?;
        html::write_report(&self.folder, &run, &summary, html::Choices::default())?;
        Ok(summary)
    }

    /// `jobs.csv` comes last, so that a job that is in it is in the other files too.
    fn flush(&mut self) {
        let flushed = [
            (ATTEMPTS, self.attempts.as_mut().map_or(Ok(()), |(_, file)| file.flush())),
            (TIMELINE, self.timeline.flush()),
            (WAITS, self.waits.flush()),
            (OUTLINES, self.outlines.flush()),
            (JOB_DETAILS, self.details.flush()),
            (JOBS, self.jobs.flush()),
        ];
        flushed.into_iter().for_each(|(name, result)| self.check(name, result));
    }

    fn check(&mut self, name: &str, result: Result<(), impl Into<io::Error>>) {
        if let (Err(error), None) = (result, &self.failure) {
            self.failure = Some(Error::writing(&self.folder.join(name))(error.into()));
        }
    }
}

impl Recorder for RunWriter {
    fn job(&mut self, history: JobHistory) {
        let written =
            history.job.outline.bars.iter().try_for_each(|bar| self.outlines.serialize((history.app.app, bar)));
        self.check(OUTLINES, written);
        let job = Job::new(history, self.kept.header.cluster_timestamp);
        self.ended_jobs += 1;
        let written = write_line(&mut self.details, &job);
        self.check(JOB_DETAILS, written);
        let written = job.waits.iter().try_for_each(|wait| self.waits.serialize(rows::wait(&job, wait)));
        self.check(WAITS, written);
        let written = self.jobs.serialize(rows::job(&job));
        self.check(JOBS, written);
        match self.durability {
            Durability::AtEnd => self.kept.jobs.push(job),
            Durability::EachJob => self.flush(),
        }
    }

    fn attempt(&mut self, attempt: &AttemptRecord, topology: &Topology) {
        if let Some((rows, file)) = &mut self.attempts {
            let written = file.write_all(rows.row(attempt, topology));
            self.check(ATTEMPTS, written);
        }
    }

    fn sample(&mut self, sample: &QueueSample) {
        let written = self.timeline.serialize(rows::sample(sample));
        self.check(TIMELINE, written);
        if self.durability == Durability::AtEnd {
            self.kept.sample(sample);
        }
    }
}

fn write_line(file: &mut impl Write, value: &impl Serialize) -> io::Result<()> {
    serde_json::to_writer(&mut *file, value)?;
    file.write_all(b"\n")
}
