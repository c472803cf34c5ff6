//! How much of a sweep goes on reading its inputs.

use std::num::NonZero;
use std::path::Path;
use std::time::{Duration, Instant};

use yarnsim::report::study::sweep::Factor;
use yarnsim::{Plan, Sweep, Threads};

use crate::inputs;
use crate::measure::Result;

const JOBS: usize = 2_000;
const SEEDS: usize = 5;
const ONE_THREAD: Threads = Threads(NonZero::new(1));

/// Reading is all that a sweep does if its runs are not simulated: parsing, checksums, and checking and loading each
/// variant.
pub fn measure() -> Result<()> {
    let desk = tempfile::tempdir()?;
    let trace = desk.path().join("rumen.json");
    std::fs::write(&trace, &inputs::rumen(JOBS)[0].1)?;
    let reading = time_sweep(&trace, &desk.path().join("read"), |sweep| {
        Ok(sweep.for_each_scenario(&sweep.runs_left(), ONE_THREAD, |_, _| Ok(()))?)
    })?;
    let whole = time_sweep(&trace, &desk.path().join("whole"), |sweep| {
        sweep.run(&sweep.runs_left(), ONE_THREAD, || {})?;
        Ok(sweep.folder.merge().map(drop)?)
    })?;
    let percent = 100.0 * reading.div_duration_f64(whole);
    println!("\n40 runs of a Rumen trace of {JOBS} jobs take {whole:.2?} on one core.");
    println!("Reading takes {reading:.2?}, or {percent:.0}% of that.");
    Ok(())
}

fn time_sweep(trace: &Path, out: &Path, work: impl FnOnce(&Sweep) -> Result<()>) -> Result<Duration> {
    let factor =
        |key: &str, values: &str| Factor { key: key.into(), values: values.split(',').map(Into::into).collect() };
    let vary = [factor("scheduler", "capacity,fair"), factor("nodes", "100,200,400,800")];
    let mut plan = Plan::default();
    plan.workload(trace).map_queue("*", "default")?;
    let started = Instant::now();
    work(&Sweep::create(plan, &vary, SEEDS, Some(out), ONE_THREAD)?)?;
    Ok(started.elapsed())
}
