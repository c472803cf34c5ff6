//! The open files of a run, and what its summary and its report will need.

use std::fs::File;
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::{Path, PathBuf};

use serde::Serialize;
use yarnsim_model::{AppId, AttemptRecord, GanttBar, Interval, NodeSample, QueueSample, RefusedAction};

use super::attempts::{self, AttemptRows};
use super::{
    ATTEMPTS, GANTT, INTERVALS, JOB_DETAILS, JOBS, NODES, SCENARIO, SUMMARY, TIMELINE, WAITS, gantt, json, replace,
    rows,
};
use crate::html::Report;
use crate::timeline::Timeline;
use crate::{Error, Header, Job, Result, Summary};

const BUFFER_BYTES: usize = 1 << 18;

/// Records that wait to be written.
#[derive(Default)]
pub(super) struct Batch {
    /// The names of the nodes that no earlier batch had.
    pub nodes: Vec<String>,
    /// The applications since the last batch that go by their recorded ids.
    pub recorded_ids: Vec<(AppId, String)>,
    pub attempts: Vec<AttemptRecord>,
    pub samples: Vec<QueueSample>,
    pub node_samples: Vec<NodeSample>,
    pub refused: Vec<RefusedAction>,
    pub jobs: Vec<(Job, Vec<GanttBar>, Vec<Interval>)>,
}

impl Batch {
    pub fn clear(&mut self) {
        self.nodes.clear();
        self.recorded_ids.clear();
        self.attempts.clear();
        self.samples.clear();
        self.node_samples.clear();
        self.refused.clear();
        self.jobs.clear();
    }
}

pub(super) struct Files {
    folder: PathBuf,
    header: Header,
    jobs: csv::Writer<File>,
    details: BufWriter<File>,
    waits: csv::Writer<File>,
    intervals: csv::Writer<File>,
    gantt: csv::Writer<File>,
    timeline: csv::Writer<File>,
    nodes: csv::Writer<File>,
    attempts: Option<(AttemptRows, File)>,
    report: Report<'static>,
    samples: Timeline,
}

impl Files {
    /// With `summary.json` there, the folder can be read.
    pub fn create(folder: &Path, header: Header, scenario: &str, with_attempts: bool) -> Result<Files> {
        let open = |name: &str, columns: Option<&str>| {
            let path = folder.join(name);
            let mut file = File::create_new(&path).map_err(|error| match error.kind() {
                ErrorKind::AlreadyExists => super::taken(folder),
                _ => Error::writing(&path)(error),
            })?;
            columns.iter().try_for_each(|columns| writeln!(file, "{columns}")).map_err(Error::writing(&path))?;
            Ok::<_, Error>(file)
        };
        let table = |file| csv::WriterBuilder::new().has_headers(false).buffer_capacity(BUFFER_BYTES).from_writer(file);
        let jobs = table(open(JOBS, Some(rows::JOB_COLUMNS))?);
        let attempts = with_attempts.then(|| open(ATTEMPTS, Some(attempts::COLUMNS))).transpose()?;
        let files = Files {
            folder: folder.to_owned(),
            jobs,
            details: BufWriter::with_capacity(BUFFER_BYTES, open(JOB_DETAILS, None)?),
            waits: table(open(WAITS, Some(rows::WAIT_COLUMNS))?),
            intervals: table(open(INTERVALS, Some(rows::INTERVAL_COLUMNS))?),
            gantt: table(open(GANTT, Some(gantt::COLUMNS))?),
            timeline: table(open(TIMELINE, Some(&rows::timeline_columns(&header)))?),
            nodes: table(open(NODES, Some(&rows::node_columns(&header)))?),
            attempts: attempts.map(|file| (AttemptRows::new(header.cluster_timestamp), file)),
            report: Report::new(None),
            samples: Timeline::default(),
            header,
        };
        replace(&folder.join(SCENARIO), scenario)?;
        replace(&folder.join(SUMMARY), json(&files.header))?;
        Ok(files)
    }

    pub fn write(&mut self, batch: &Batch) -> Result<()> {
        let folder = &self.folder;
        if let Some((rows, file)) = &mut self.attempts {
            rows.add_nodes(&batch.nodes);
            rows.add_recorded_ids(&batch.recorded_ids);
            check(folder, ATTEMPTS, file.write_all(rows.text(&batch.attempts)))?;
        }
        for sample in &batch.samples {
            check(folder, TIMELINE, self.timeline.serialize(rows::sample(sample, &self.header)))?;
        }
        for sample in &batch.node_samples {
            check(folder, NODES, self.nodes.serialize(rows::nodes(sample, &self.header)))?;
        }
        self.samples.queues.extend_from_slice(&batch.samples);
        self.samples.nodes.extend_from_slice(&batch.node_samples);
        self.header.refused_actions.extend_from_slice(&batch.refused);
        for (job, bars, intervals) in &batch.jobs {
            bars.iter().try_for_each(|bar| check(folder, GANTT, self.gantt.serialize(gantt::row(job.number, bar))))?;
            check(folder, JOB_DETAILS, write_line(&mut self.details, job))?;
            job.waits.iter().try_for_each(|wait| check(folder, WAITS, self.waits.serialize(rows::wait(job, wait))))?;
            for interval in intervals {
                check(folder, INTERVALS, self.intervals.serialize(rows::interval(job, interval)))?;
            }
            self.report.add(job);
        }
        check(folder, TIMELINE, self.timeline.flush())?;
        check(folder, NODES, self.nodes.flush())?;
        check(folder, WAITS, self.waits.flush())?;
        check(folder, INTERVALS, self.intervals.flush())?;
        check(folder, GANTT, self.gantt.flush())?;
        check(folder, JOB_DETAILS, self.details.flush())?;
        // `jobs.csv` comes last, so that a job that is in it is in the other files too.
        for (job, ..) in &batch.jobs {
            check(folder, JOBS, self.jobs.serialize(rows::job(job, self.header.start_date_ms)))?;
        }
        check(folder, JOBS, self.jobs.flush())
    }

    pub fn finish(mut self, stall: Option<String>) -> Result<Summary> {
        self.header.end(stall);
        let summary = self.report.summary(self.header, &self.samples);
        replace(&self.folder.join(SUMMARY), json(&summary))?;
        self.report.write(&self.folder, &summary, &self.samples, &[])?;
        Ok(summary)
    }
}

fn check(folder: &Path, name: &str, written: Result<(), impl Into<io::Error>>) -> Result<()> {
    written.map_err(|error| Error::writing(&folder.join(name))(error.into()))
}

fn write_line(file: &mut impl Write, value: &impl Serialize) -> io::Result<()> {
    serde_json::to_writer(&mut *file, value)?;
    file.write_all(b"\n")
}
