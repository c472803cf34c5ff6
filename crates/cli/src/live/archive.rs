//! A live cluster's run folder, whose `scenario.toml` gains the jobs, kills, faults and actions of its clients.

use std::fs::OpenOptions;
use std::io::{self, Write};
use std::path::Path;

use yarnsim_live::Archive;
use yarnsim_model::{
    Action, AttemptRecord, Fault, JobHistory, JobKey, JobSpec, NodeSample, QueueSample, Recorder, RefusedAction, Time,
    Topology,
};
use yarnsim_report::folder::SCENARIO;
use yarnsim_report::{RunWriter, Summary};

use crate::error::{Error, Result};

pub struct RunFolderArchive {
    writer: RunWriter,
    scenario_failure: Option<yarnsim_report::Error>,
}

impl RunFolderArchive {
    pub fn new(writer: RunWriter) -> RunFolderArchive {
        RunFolderArchive { writer, scenario_failure: None }
    }

    /// Completes the folder, unless a write has failed.
    pub fn finish(self) -> Result<Summary> {
        let folder = self.writer.folder().display().to_string();
        let summary = self.scenario_failure.map_or_else(|| self.writer.finish(None), Err);
        summary.map_err(|failure| {
            Error::Failed(format!(
                "{failure}. The cluster has stopped; {folder} has every job that it reported as ended"
            ))
        })
    }

    fn append(&mut self, table: &str) {
        let path = self.writer.folder().join(SCENARIO);
        if let Err(source) = append_whole(&path, table) {
            self.scenario_failure = Some(yarnsim_report::Error::Write { path, source });
        }
    }
}

/// Half a table would make the whole file unreadable.
fn append_whole(path: &Path, table: &str) -> io::Result<()> {
    let mut file = OpenOptions::new().append(true).open(path)?;
    let length = file.metadata()?.len();
    file.write_all(table.as_bytes()).inspect_err(|_| _ = file.set_len(length))
}

impl Archive for RunFolderArchive {
    fn submitted(&mut self, job: &JobSpec) {
        self.append(&yarnsim_formats::appended_job(job));
    }

    fn killed(&mut self, at: Time, job: JobKey) {
        self.append(&yarnsim_formats::appended_kill(at, job));
    }

    fn fault_applied(&mut self, fault: &Fault, topology: &Topology) {
        self.append(&yarnsim_formats::appended_fault(fault, topology));
    }

    fn action_taken(&mut self, action: &Action, allocations: Option<&str>, topology: &Topology) {
        self.append(&yarnsim_formats::appended_action(action, allocations, topology));
    }

    fn failure(&self) -> Option<String> {
        self.scenario_failure.as_ref().or(self.writer.failure()).map(ToString::to_string)
    }
}

impl Recorder for RunFolderArchive {
    fn job(&mut self, job: JobHistory) {
        self.writer.job(job);
    }

    fn attempt(&mut self, attempt: &AttemptRecord, topology: &Topology) {
        self.writer.attempt(attempt, topology);
    }

    fn sample(&mut self, sample: &QueueSample) {
        self.writer.sample(sample);
    }

    fn nodes(&mut self, sample: &NodeSample) {
        self.writer.nodes(sample);
    }

    fn refused(&mut self, action: &RefusedAction) {
        self.writer.refused(action);
    }
}
