//! A live cluster's run folder, whose `scenario.toml` grows by what the scenario did not foresee.

use std::fs::OpenOptions;
use std::io::Write;

use yarnsim_live::Archive;
use yarnsim_model::{AttemptRecord, Fault, JobHistory, JobSpec, QueueSample, Recorder, Time, Topology};
use yarnsim_report::RunWriter;
use yarnsim_report::folder::SCENARIO;

pub struct Folder(pub RunWriter);

impl Folder {
    fn append(&self, table: &str) {
        let path = self.0.folder().join(SCENARIO);
        let file = OpenOptions::new().append(true).open(&path);
        if let Err(error) = file.and_then(|mut file| file.write_all(table.as_bytes())) {
            tracing::error!("cannot add to {}: {error}", path.display());
        }
    }
}

impl Archive for Folder {
    fn submitted(&mut self, job: &JobSpec) {
        self.append(&yarnsim_formats::appended_job(job));
    }

    fn killed(&mut self, at: Time, place: usize) {
        self.append(&yarnsim_formats::appended_kill(at, place));
    }

    fn struck(&mut self, fault: &Fault, topology: &Topology) {
        self.append(&yarnsim_formats::appended_fault(fault, topology));
    }
}

impl Recorder for Folder {
    fn job(&mut self, job: JobHistory) {
        let had_failed = self.0.has_failed();
        self.0.job(job);
        if self.0.has_failed() && !had_failed {
            tracing::error!("cannot write to {}; stop the cluster to see why", self.0.folder().display());
        }
    }

    fn attempt(&mut self, attempt: &AttemptRecord, topology: &Topology) {
        self.0.attempt(attempt, topology);
    }

    fn sample(&mut self, sample: &QueueSample) {
        self.0.sample(sample);
    }
}
