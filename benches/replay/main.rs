//! Times the `yarnsim` binary beside a bare replay loop, the floor, which shows the least that a replay can cost.
//!
//! `make bench` builds both and runs this. Words on the command line choose the cases whose names contain them.

mod dags;
mod measure;
mod shapes;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use measure::{Cost, Result};

const DAY: &str = "swim/FB-2010_samples_24_times_1hr_0.tsv";
const ASYNCHRONOUS: &str = "-D yarn.scheduler.capacity.schedule-asynchronously.enable=true";
const ROUNDS: usize = 3;
/// What a job costs beyond its tasks, in task attempts.
const ATTEMPTS_PER_JOB: f64 = 10.0;

struct Bench {
    floor: PathBuf,
    day: PathBuf,
    /// The scenarios stay here, for profiling.
    desk: PathBuf,
    wanted: Vec<String>,
}

fn main() -> Result<()> {
    let path = |variable| std::env::var_os(variable).map(PathBuf::from).ok_or("run this through `make bench`");
    let bench = Bench {
        floor: path("YARNSIM_FLOOR")?,
        day: path("YARNSIM_DATA")?.join(DAY),
        desk: Path::new(env!("CARGO_TARGET_TMPDIR")).join("bench"),
        wanted: std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect(),
    };
    fs::create_dir_all(&bench.desk)?;
    fs::write(bench.desk.join("day.tsv"), fs::read(&bench.day)?)?;
    shapes::FILES.iter().try_for_each(|(name, text)| fs::write(bench.desk.join(name), text))?;
    bench.days()?;
    if dags::ALL.iter().any(|(name, ..)| bench.wants(name)) {
        bench.dags()?;
    }
    if shapes::ALL.iter().any(|(name, _)| bench.wants(name)) { bench.shapes() } else { Ok(()) }
}

impl Bench {
    fn days(&self) -> Result<()> {
        println!("case                   containers  wall s  ns each  floor ns  wall/floor  CPU/floor  peak MB");
        let schedulers = ["capacity", "fair", "fifo"];
        let plain = [3000, 400].into_iter().flat_map(|nodes| schedulers.map(|scheduler| (scheduler, nodes, "", "")));
        let others = [("capacity", 3000, "-attempts", "--attempts"), ("capacity", 3000, "-async", ASYNCHRONOUS)];
        for (scheduler, nodes, suffix, flag) in plain.chain(others) {
            let name = format!("day-{scheduler}-{nodes}{suffix}");
            if !self.wants(&name) {
                continue;
            }
            let round = || -> Result<_> {
                Ok((self.floor(nodes)?, self.run(&format!("{} --scheduler {scheduler} {flag}", day(nodes)))?))
            };
            let (mut floor, mut run) = round()?;
            for _ in 1..ROUNDS {
                let again = round()?;
                (floor, run) = (floor.faster(again.0), run.faster(again.1));
            }
            let (ours, floors) = (run.count("containers")?, floor.count("containers")?);
            println!(
                "{name:<22} {ours:>10} {:>7.2} {:>8.0} {:>9.0} {:>11.2} {:>10.2} {:>8}",
                run.wall_s,
                run.wall_s * 1e9 / ours,
                floor.wall_s * 1e9 / floors,
                run.wall_s / ours / (floor.wall_s / floors),
                run.cpu_s / ours / (floor.cpu_s / floors),
                run.peak_mb
            );
        }
        Ok(())
    }

    /// What a task of Spark or Tez costs beside a container of the floor.
    fn dags(&self) -> Result<()> {
        let floor = fastest(|| self.floor(3000))?;
        let floor_s = floor.wall_s / floor.count("containers")?;
        println!("\nThe floor takes {:.0} ns a container.", floor_s * 1e9);
        println!("case                     jobs      tasks  containers  wall s  ns a task  wall/floor  peak MB");
        for &(name, count, day) in dags::ALL.iter().filter(|(name, ..)| self.wants(name)) {
            let arguments = day(&self.desk, count)?;
            let cost = fastest(|| self.run(&arguments))?;
            if cost.count("succeeded")? != f64::from(count) {
                return Err(format!("{name}: not every application succeeded").into());
            }
            let tasks = f64::from(count * dags::TASKS_EACH);
            println!(
                "{name:<20} {count:>8} {tasks:>10} {:>11} {:>7.2} {:>10.0} {:>11.2} {:>8}",
                cost.count("containers")?,
                cost.wall_s,
                cost.wall_s * 1e9 / tasks,
                cost.wall_s / tasks / floor_s,
                cost.peak_mb
            );
        }
        Ok(())
    }

    /// Each shape at a tenth of its size and then whole. Growth is how much more a unit of work costs when whole.
    fn shapes(&self) -> Result<()> {
        let floor = fastest(|| self.floor(3000))?;
        let floor_s = floor.wall_s / floor.count("containers")?;
        println!("\nThe floor takes {:.0} ns a container.", floor_s * 1e9);
        println!("case                         jobs  containers  wall s  wall/floor  growth  peak MB  at a tenth");
        for (name, shape) in shapes::ALL.iter().filter(|(name, _)| self.wants(name)) {
            let sized = |tenths: u32| -> Result<(Cost, f64)> {
                let file = format!("{name}-{tenths}.toml");
                fs::write(self.desk.join(&file), shape(tenths))?;
                let cost = fastest(|| self.run(&file))?;
                let attempts = cost.count("containers")? + cost.count("jobs")? * (ATTEMPTS_PER_JOB - 1.0);
                let each = cost.wall_s / attempts;
                Ok((cost, each))
            };
            let ((tenth, tenth_each), (whole, each)) = (sized(1)?, sized(10)?);
            println!(
                "{name:<24} {:>8} {:>11} {:>7.2} {:>11.2} {:>7.2} {:>8} {:>11}",
                whole.count("jobs")?,
                whole.count("containers")?,
                whole.wall_s,
                each / floor_s,
                each / tenth_each,
                whole.peak_mb,
                tenth.peak_mb
            );
        }
        Ok(())
    }

    fn wants(&self, name: &str) -> bool {
        self.wanted.is_empty() || self.wanted.iter().any(|word| name.contains(word))
    }

    fn floor(&self, nodes: u32) -> Result<Cost> {
        Cost::of(Command::new(&self.floor).arg(&self.day).arg(nodes.to_string()))
    }

    fn run(&self, arguments: &str) -> Result<Cost> {
        if self.desk.join("run").exists() {
            fs::remove_dir_all(self.desk.join("run"))?;
        }
        let mut command = Command::new(env!("CARGO_BIN_EXE_yarnsim"));
        Cost::of(
            command.current_dir(&self.desk).args(["run", "--json", "--out", "run"]).args(arguments.split_whitespace()),
        )
    }
}

/// Of [`ROUNDS`], or of one if that takes minutes.
fn fastest(round: impl Fn() -> Result<Cost>) -> Result<Cost> {
    let first = round()?;
    let rounds = if first.wall_s > 60.0 { 1 } else { ROUNDS };
    (1..rounds).try_fold(first, |fastest, _| Ok(fastest.faster(round()?)))
}

/// The floor's racks have 40 nodes.
fn day(nodes: u32) -> String {
    format!("--workload day.tsv --nodes {nodes} --racks {}", nodes.div_ceil(40))
}
