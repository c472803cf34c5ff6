//! Times `yarnsim run` per container, beside a bare replay loop that shows the least such a run can cost.
//!
//! `make bench` builds both and runs this. Words on the command line choose the cases whose names contain them.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use wait4::Wait4;

const DAY: &str = "swim/FB-2010_samples_24_times_1hr_0.tsv";
const CASES: &[(&str, u32)] =
    &[("fifo", 3000), ("capacity", 3000), ("fair", 3000), ("fifo", 400), ("capacity", 400), ("fair", 400)];
/// Noise only ever adds time, so the fastest round counts.
const ROUNDS: usize = 3;

struct Cost {
    containers: u64,
    wall_ns: f64,
    cpu_ns: f64,
    peak_mb: u64,
}

fn main() -> Result<(), Box<dyn Error>> {
    let path = |variable| std::env::var_os(variable).map(PathBuf::from).ok_or("run this through `make bench`");
    let (floor, day) = (path("YARNSIM_FLOOR")?, path("YARNSIM_DATA")?.join(DAY));
    let wanted: Vec<String> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    println!("case            containers  wall s  ns each  floor ns  wall/floor  CPU/floor  peak MB");
    for &(scheduler, nodes) in CASES {
        let name = format!("{scheduler}-{nodes}");
        if !wanted.is_empty() && !wanted.iter().any(|word| name.contains(word)) {
            continue;
        }
        let (mut floors, mut runs) = (Vec::new(), Vec::new());
        for _ in 0..ROUNDS {
            floors.push(measure(Command::new(&floor).arg(&day).arg(nodes.to_string()))?);
            runs.push(replay(&day, scheduler, nodes)?);
        }
        let (floor, run) = (fastest(floors), fastest(runs));
        println!(
            "{name:<14} {:>11} {:>7.2} {:>8.0} {:>9.0} {:>11.2} {:>10.2} {:>8}",
            run.containers,
            run.wall_ns * run.containers as f64 / 1e9,
            run.wall_ns,
            floor.wall_ns,
            run.wall_ns / floor.wall_ns,
            run.cpu_ns / floor.cpu_ns,
            run.peak_mb
        );
    }
    Ok(())
}

fn fastest(rounds: Vec<Cost>) -> Cost {
    rounds.into_iter().min_by(|a, b| a.wall_ns.total_cmp(&b.wall_ns)).expect("there is a round")
}

fn replay(workload: &Path, scheduler: &str, nodes: u32) -> Result<Cost, Box<dyn Error>> {
    let scratch = tempfile::tempdir()?;
    let mut command = Command::new(env!("CARGO_BIN_EXE_yarnsim"));
    command.args(["run", "--json", "--scheduler", scheduler, "--nodes", &nodes.to_string()]);
    // The floor's racks have 40 nodes.
    command.args(["--racks", &nodes.div_ceil(40).to_string(), "--workload"]).arg(workload);
    measure(command.arg("--out").arg(scratch.path().join("run")))
}

/// Runs a program that prints a JSON object with a count of `containers`. Times are per container.
fn measure(command: &mut Command) -> Result<Cost, Box<dyn Error>> {
    let started = Instant::now();
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
    let output = std::io::read_to_string(child.stdout.take().expect("the output is piped"))?;
    let used = child.wait4()?;
    let wall = started.elapsed();
    if !used.status.success() {
        return Err(format!("{command:?}: {}", used.status).into());
    }
    let summary: serde_json::Value = serde_json::from_str(&output)?;
    let containers = summary["containers"].as_u64().ok_or("the output has no count of containers")?;
    Ok(Cost {
        containers,
        wall_ns: wall.as_nanos() as f64 / containers as f64,
        cpu_ns: (used.rusage.utime + used.rusage.stime).as_nanos() as f64 / containers as f64,
        peak_mb: used.rusage.maxrss / 1_000_000,
    })
}
