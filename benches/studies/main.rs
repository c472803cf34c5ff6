//! Times every reader and every command that reads a run, at two sizes, and what the run folder and a sweep cost.
//!
//! `make bench-studies` runs this. Words in `CASES` choose lines by name. Growth is the CPU time at full size over ten
//! times that at a tenth, so 1 is linear.

mod inputs;
#[allow(dead_code, reason = "it is the replay benchmark's too")]
#[path = "../replay/measure.rs"]
mod measure;
mod overhead;
mod reading;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use inputs::READERS;
use measure::{Cost, Result};
use tempfile::{TempDir, tempdir};

/// Makes this program write an input and end. A child's peak memory starts from its parent's, which must stay small.
const WRITE: &str = "--write";

/// Each reads the run `a`.
const COMMANDS: [&str; 8] = [
    "explain a",
    "explain a 100",
    "explain a slowest",
    "usage a --by user",
    "usage a --groups groups.toml",
    "usage a --by job --csv",
    "compare a b",
    "report a",
];

fn main() -> Result<()> {
    let arguments: Vec<String> = env::args().skip(1).filter(|word| word != "--bench").collect();
    if let [flag, reader, size] = arguments.as_slice()
        && flag == WRITE
    {
        return write_input(reader.parse()?, size.parse()?);
    }
    let data = PathBuf::from(env::var_os("YARNSIM_DATA").ok_or("run this through `make bench-studies`")?);
    let [day_2009, day_2010] = [2009, 2010].map(|year| data.join(format!("swim/FB-{year}_samples_24_times_1hr_0.tsv")));
    let wants = |name: &str| arguments.is_empty() || arguments.iter().any(|word| name.contains(word));

    println!("{:<30}{:>16}  wall s  CPU s  growth  peak MB  at a tenth", "", "size");
    for (place, reader) in READERS.iter().enumerate().filter(|(_, it)| wants(&format!("readers {}", it.name))) {
        let cost = |size: usize| {
            let desk = tempdir()?;
            Cost::of(Command::new(env::current_exe()?).current_dir(&desk).args([
                WRITE,
                &place.to_string(),
                &size.to_string(),
            ]))?;
            yarnsim(&desk, reader.command)
        };
        let size = 10 * reader.tenth;
        show(reader.name, &format!("{size} {}", reader.things), [cost(reader.tenth)?, cost(size)?]);
    }
    if wants("commands") {
        commands()?;
    }
    if wants("day") {
        day(&day_2010)?;
    }
    if wants("cores") {
        cores(&day_2009)?;
    }
    if wants("reading") {
        reading::measure()?;
    }
    if wants("overhead") {
        overhead::measure(&day_2010)?;
    }
    Ok(())
}

fn write_input(reader: usize, size: usize) -> Result<()> {
    for (path, text) in (READERS[reader].files)(size) {
        Path::new(&path).parent().map(fs::create_dir_all).transpose()?;
        fs::write(path, text)?;
    }
    Ok(())
}

/// Small jobs in 1,000 queues, from 1,000 users.
fn commands() -> Result<()> {
    const JOBS: usize = 100_000;
    let desk = |jobs| -> Result<TempDir> {
        let desk = tempdir()?;
        fs::write(desk.path().join("crowd.toml"), inputs::crowd(jobs))?;
        fs::write(desk.path().join("groups.toml"), inputs::groups())?;
        yarnsim(&desk, "run crowd.toml --scheduler fifo --out b")?;
        Ok(desk)
    };
    let (tenth, whole) = (desk(JOBS / 10)?, desk(JOBS)?);
    for line in ["run crowd.toml --out a"].into_iter().chain(COMMANDS) {
        show(line, &format!("{JOBS} jobs"), [yarnsim(&tenth, line)?, yarnsim(&whole, line)?]);
    }
    Ok(())
}

/// The built-in jobs, and then the FB-2010 day on 3,000 nodes.
fn day(trace: &Path) -> Result<()> {
    let desk = tempdir()?;
    fs::copy(trace, desk.path().join("day.tsv"))?;
    fs::write(desk.path().join("groups.toml"), inputs::groups())?;
    let runs = [
        "run",
        "inspect day.tsv",
        "run --workload day.tsv --nodes 3000 --out a",
        "run --workload day.tsv --nodes 3000 --out b --attempts",
    ];
    println!("\n{:<56}wall s  CPU s  peak MB", "");
    for line in runs.into_iter().chain(COMMANDS) {
        let Cost { wall_s, cpu_s, peak_mb, .. } = yarnsim(&desk, line)?;
        println!("{line:<56}{wall_s:>6.2} {cpu_s:>6.2} {peak_mb:>8}");
    }
    Ok(())
}

fn cores(trace: &Path) -> Result<()> {
    const SWEEP: &str = "sweep --workload day.tsv --vary scheduler=capacity,fair --vary nodes=300,600 --seeds 6";
    let desk = tempdir()?;
    fs::copy(trace, desk.path().join("day.tsv"))?;
    let on = |threads| yarnsim(&desk, &format!("{SWEEP} --threads {threads}")).map(|cost| cost.wall_s);
    let (one, two) = (on(1)?, on(2)?);
    println!(
        "\n24 runs of the FB-2009 day take {one:.2} s on one core and {two:.2} s on two: {:.2} times as fast.",
        one / two
    );
    Ok(())
}

fn yarnsim(desk: &TempDir, line: &str) -> Result<Cost> {
    Cost::of(Command::new(env!("CARGO_BIN_EXE_yarnsim")).current_dir(desk).args(line.split_whitespace()))
}

fn show(name: &str, size: &str, [tenth, whole]: [Cost; 2]) {
    let (Cost { wall_s, cpu_s, peak_mb, .. }, growth) = (&whole, whole.cpu_s / (10.0 * tenth.cpu_s));
    println!("{name:<30}{size:>16} {wall_s:>7.2} {cpu_s:>6.2} {growth:>7.2} {peak_mb:>8} {:>11}", tenth.peak_mb);
}
