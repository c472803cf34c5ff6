//! What writing the run folder costs the thread that replays.

use std::path::Path;
use std::time::{Duration, Instant};

use yarnsim_engine::{Options, Replay};
use yarnsim_formats::Plan;
use yarnsim_model::{AttemptRecord, ClusterStamp, JobHistory, QueueSample, Recorder, Topology};
use yarnsim_report::folder::Durability;
use yarnsim_report::{Header, RunWriter};

use crate::measure::Result;

/// Passes records on, and notes how long that takes.
struct Timed {
    writer: RunWriter,
    spent: Duration,
}

impl Timed {
    fn time(&mut self, record: impl FnOnce(&mut RunWriter)) {
        let started = Instant::now();
        record(&mut self.writer);
        self.spent += started.elapsed();
    }
}

impl Recorder for Timed {
    fn job(&mut self, job: JobHistory) {
        self.time(|writer| writer.job(job));
    }

    fn attempt(&mut self, attempt: &AttemptRecord, topology: &Topology) {
        self.time(|writer| writer.attempt(attempt, topology));
    }

    fn sample(&mut self, sample: &QueueSample) {
        self.time(|writer| writer.sample(sample));
    }
}

pub fn measure(day: &Path) -> Result<()> {
    let (desk, scenario) = (tempfile::tempdir()?, Plan::default().workload(day).nodes(3000)?.preview(&[])?.scenario);
    let header = Header::new(&scenario, "capacity", ClusterStamp::REPLAY, Vec::new());
    let writer = RunWriter::create(Some(desk.path()), header, "", false, Durability::AtEnd)?;
    let (mut timed, started) = (Timed { writer, spent: Duration::ZERO }, Instant::now());
    Replay::new(scenario, Options::default())?.run(&mut timed);
    let (replay, finishing) = (started.elapsed() - timed.spent, Instant::now());
    timed.writer.finish(None)?;
    let [files, report] = [timed.spent, finishing.elapsed()].map(|part| 100.0 * part.div_duration_f64(replay));
    let megabytes = desk.path().join("report.html").metadata()?.len() as f64 / 1e6;
    println!("\nThe FB-2010 day on 3,000 nodes replays in {replay:.2?}.");
    println!(
        "The run folder's tables add {files:.1}%, and the summary and the report ({megabytes:.1} MB) {report:.1}%."
    );
    Ok(())
}
