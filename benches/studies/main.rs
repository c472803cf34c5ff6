//! What the run folder and its report add to a replay, and how much a second core speeds a sweep up.
//!
//! `make bench-studies` runs this.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use yarnsim_engine::{Options, Replay};
use yarnsim_formats::Plan;
use yarnsim_model::{AttemptRecord, ClusterStamp, JobHistory, QueueSample, Recorder, Topology};
use yarnsim_report::folder::{Durability, REPORT};
use yarnsim_report::{Header, RunWriter};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn main() -> Result<()> {
    let data = PathBuf::from(std::env::var_os("YARNSIM_DATA").ok_or("run this through `make bench-studies`")?);
    results(&data.join("swim/FB-2010_samples_24_times_1hr_0.tsv"))?;
    sweep(&data.join("swim/FB-2009_samples_24_times_1hr_0.tsv"))
}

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

fn results(day: &Path) -> Result<()> {
    let (desk, scenario) = (tempfile::tempdir()?, Plan::default().workload(day).nodes(3000)?.preview(&[])?.scenario);
    let header = Header::new(&scenario, "capacity", ClusterStamp::REPLAY, Vec::new());
    let writer = RunWriter::create(Some(desk.path()), header, "", false, Durability::AtEnd)?;
    let (mut timed, started) = (Timed { writer, spent: Duration::ZERO }, Instant::now());
    Replay::new(scenario, Options::default())?.run(&mut timed);
    let (replay, finishing) = (started.elapsed() - timed.spent, Instant::now());
    timed.writer.finish(None)?;
    let [files, report] = [timed.spent, finishing.elapsed()].map(|part| 100.0 * part.div_duration_f64(replay));
    let megabytes = desk.path().join(REPORT).metadata()?.len() as f64 / 1e6;
    println!("The FB-2010 day on 3,000 nodes replays in {replay:.2?}.");
    println!(
        "The run folder's tables add {files:.1}%, and the summary and the report ({megabytes:.1} MB) {report:.1}%."
    );
    Ok(())
}

fn sweep(day: &Path) -> Result<()> {
    const SWEEP: &str = "sweep --vary scheduler=capacity,fair --vary nodes=300,600 --seeds 6 --workload";
    let on = |threads: &str| -> Result<Duration> {
        let (desk, started) = (tempfile::tempdir()?, Instant::now());
        let mut sweep = Command::new(env!("CARGO_BIN_EXE_yarnsim"));
        let output = sweep.current_dir(&desk).args(SWEEP.split(' ')).arg(day).args(["--threads", threads]).output()?;
        if output.status.success() { Ok(started.elapsed()) } else { Err(String::from_utf8(output.stderr)?.into()) }
    };
    let (one, two) = (on("1")?, on("2")?);
    let speedup = one.div_duration_f64(two);
    println!("24 runs of the FB-2009 day take {one:.2?} on one core and {two:.2?} on two: {speedup:.2} times as fast.");
    Ok(())
}
