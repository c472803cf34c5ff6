//! Replays a scenario file through the library, with a recorder of our own.
//!
//!     cargo run --release -p yarnsim-engine --example replay -- SCENARIO [KEY=VALUE]...

use std::error::Error;
use std::path::Path;

use yarnsim_engine::{Options, Replay};
use yarnsim_formats::Plan;
use yarnsim_model::{AttemptRecord, JobHistory, Millis, Outcome, QueueSample, Recorder, Topology};

#[derive(Debug, Default)]
struct Totals {
    jobs: u64,
    succeeded: u64,
    containers: u64,
    job_time: Millis,
}

impl Recorder for Totals {
    fn job(&mut self, job: JobHistory) {
        self.jobs += 1;
        self.succeeded += u64::from(job.app.outcome == Outcome::Succeeded);
        self.containers += job.app.usage.containers;
        self.job_time += job.finish().map_or(0, |finish| finish - job.app.submit);
    }

    fn attempt(&mut self, _: &AttemptRecord, _: &Topology) {}

    fn sample(&mut self, _: &QueueSample) {}
}

fn main() -> Result<(), Box<dyn Error>> {
    let mut arguments = std::env::args().skip(1);
    let mut plan = Plan::read(Path::new(&arguments.next().ok_or("name a scenario file")?))?;
    for setting in arguments {
        let (key, value) = setting.split_once('=').ok_or("settings are written KEY=VALUE")?;
        plan.define(key, value);
    }
    let mut totals = Totals::default();
    let ending = Replay::new(plan.load(&[])?.scenario, Options::default())?.run(&mut totals);
    println!("{ending:?}: {totals:?}");
    Ok(())
}
