//! The command behind `make conformance`. docs/conformance.md describes it.

use std::collections::BTreeSet;
use std::fs;
use std::io::{Write, stdout};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::SystemTime;

use anyhow::Result;
use clap::{Args, Parser, Subcommand};
use yarnsim_conformance::generate::{self, Kind};
use yarnsim_conformance::{
    Coverage, Hadoop, Script, ScriptEnd, Transcript, compare, examine, parse_version, race, verdicts,
};
use yarnsim_model::HadoopVersion;

/// Compares yarnsim's schedulers with real Hadoop's.
#[derive(Parser)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Where Hadoop's transcripts are kept between runs
    #[arg(long, global = true, env = "CONFORMANCE_CACHE", default_value = "target/conformance")]
    cache: PathBuf,
    /// An option for the JVM: -Dhadoop.log=DEBUG shows Hadoop's log, -Dhash.order=true leaves its hash tables alone
    #[arg(long, global = true, allow_hyphen_values = true)]
    java: Vec<String>,
    /// The release of Hadoop that random scripts are for: 3.3, 3.4 or 3.5
    #[arg(long, global = true, default_value = "3.4", value_parser = parse_version)]
    hadoop_version: HadoopVersion,
}

#[derive(Subcommand)]
enum Command {
    /// Plays random scripts on both sides
    Check(Check),
    /// Plays a script from a file on both sides, and prints Hadoop's transcript up to the first difference
    Play { script: PathBuf },
    /// Prints a random script, to be cut down or edited
    Script { scheduler: Kind, seed: u64 },
    /// Rewrites the committed recordings, with a few scripts that together show every feature and event
    Record { scheduler: Option<Kind> },
    /// Rewrites Hadoop's verdicts on the public configuration files
    Verdicts {
        #[arg(env = "YARNSIM_DATA")]
        data: PathBuf,
    },
    /// Times both sides on one saturated script; build with --release
    Bench {
        scheduler: Option<Kind>,
        /// Take Hadoop's times from the last such run, and time only yarnsim
        #[arg(long)]
        reuse: bool,
    },
}

#[derive(Args)]
struct Check {
    /// Left out, all three
    scheduler: Option<Kind>,
    /// Use this configuration folder, and the scheduler that it names, in place of random ones
    #[arg(long, conflicts_with = "scheduler")]
    conf: Option<PathBuf>,
    /// The first seed; left out, a fresh one
    #[arg(long)]
    seed: Option<u64>,
    /// How many seeds, for each scheduler
    #[arg(long, default_value_t = 100)]
    scripts: u64,
    /// Go on after a difference
    #[arg(long)]
    keep_going: bool,
    /// Print each configuration, and Hadoop's transcript up to the first difference
    #[arg(long)]
    show: bool,
    /// Print the counts per feature and per event
    #[arg(long)]
    counts: bool,
}

fn main() -> Result<ExitCode> {
    let cli = Cli::parse();
    let mut hadoop = Hadoop::new(&cli.cache, &cli.java)?;
    let same = match cli.command {
        Command::Check(check) => check.run(&mut hadoop, cli.hadoop_version)?,
        Command::Script { scheduler, seed } => {
            write!(stdout(), "{}", generate::script(scheduler, cli.hadoop_version, seed)).is_ok()
        }
        Command::Record { scheduler } => {
            one_or_all(scheduler).into_iter().try_for_each(|kind| record(&mut hadoop, kind))?;
            true
        }
        Command::Verdicts { data } => verdicts::record(&mut hadoop, &data).map(|()| true)?,
        Command::Bench { scheduler, reuse } => {
            let empty = tempfile::tempdir()?;
            for kind in scheduler.map_or(vec![Kind::Capacity, Kind::Fair], |kind| vec![kind]) {
                let mut hadoop = Hadoop::at_full_speed(if reuse { &cli.cache } else { empty.path() }, &cli.java)?;
                println!("{}: {}", kind.name(), race(&mut hadoop, generate::saturated(kind))?);
            }
            true
        }
        Command::Play { script } => {
            let recording = hadoop.record(Script::parse(&fs::read_to_string(script)?)?)?;
            report_difference("script", &recording, true)?.is_none()
        }
    };
    Ok(if same { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn one_or_all(kind: Option<Kind>) -> Vec<Kind> {
    kind.map_or(Kind::ALL.to_vec(), |kind| vec![kind])
}

impl Check {
    fn run(&self, hadoop: &mut Hadoop, version: HadoopVersion) -> Result<bool> {
        let first = self.seed.unwrap_or(SystemTime::UNIX_EPOCH.elapsed()?.as_millis() as u64);
        if let Some(path) = &self.conf {
            let (folder, caveats) = examine(path, version, |probe| hadoop.record(probe))?;
            let source = format!("--conf {} --hadoop-version {version}", path.display());
            let same = self.campaign(hadoop, &source, first, |seed| folder.script(seed))?;
            print!("{caveats}");
            return Ok(same);
        }
        let mut same = true;
        for kind in one_or_all(self.scheduler) {
            if same || self.keep_going {
                let source = format!("{} --hadoop-version {version}", kind.name());
                same &= self.campaign(hadoop, &source, first, |seed| generate::script(kind, version, seed))?;
            }
        }
        Ok(same)
    }

    /// `source` is how the command line names the scripts.
    fn campaign(&self, hadoop: &mut Hadoop, source: &str, first: u64, script: impl Fn(u64) -> Script) -> Result<bool> {
        let mut coverage = Coverage::default();
        for seed in (0..self.scripts).map(|offset| first.wrapping_add(offset)) {
            let recording = hadoop.record(script(seed))?;
            let matched = report_difference(&format!("{source} seed {seed}"), &recording, self.show)?;
            coverage.add(&recording, matched);
            if matched.is_some() && !self.keep_going {
                println!(
                    "Repeat it with: cargo run -p yarnsim-conformance -- check {source} --seed {seed} --scripts 1 --show"
                );
                return Ok(false);
            }
        }
        if self.counts {
            println!("{coverage}");
        }
        println!("{source}, seeds from {first}: {}", coverage.summary());
        Ok(coverage.passes())
    }
}

/// Of the scripts that match, picks again and again the one that shows the most that the picked ones do not.
fn record(hadoop: &mut Hadoop, kind: Kind) -> Result<()> {
    const CANDIDATES: u64 = 300;
    const FEWEST: usize = 6;
    let mut candidates = Vec::new();
    for (seed, &version) in (0..CANDIDATES).zip(HadoopVersion::ALL.iter().cycle()) {
        let recording = hadoop.record(generate::script(kind, version, seed))?;
        let mut coverage = Coverage::default();
        coverage.add(&recording, None);
        if recording.ending() == ScriptEnd::Complete && compare(&recording).is_ok() {
            let events = coverage.events.into_keys().map(str::to_owned);
            candidates.push((events.chain(coverage.features.into_keys()).collect::<BTreeSet<_>>(), recording));
        }
    }
    let mut picked = Vec::new();
    while let Some(best) = (0..candidates.len()).max_by_key(|&index| candidates[index].0.len())
        && (picked.len() < FEWEST || !candidates[best].0.is_empty())
    {
        let (shown, recording) = candidates.swap_remove(best);
        candidates.iter_mut().for_each(|(news, _)| news.retain(|item| !shown.contains(item)));
        picked.push(recording);
    }
    println!("{}: {} recordings", kind.name(), picked.len());
    Transcript::commit(kind, &picked)
}

/// Prints the first difference, if there is one, and returns how many steps matched before it.
fn report_difference(name: &str, recording: &Transcript, show: bool) -> Result<Option<usize>> {
    let difference = compare(recording).err();
    if show {
        let mut shown = recording.0.clone();
        shown.lines.truncate(difference.as_ref().map_or(usize::MAX, |difference| difference.matched + 1));
        write!(stdout(), "{shown}")?;
    }
    match (&difference, recording.ending()) {
        (Some(difference), _) => println!("{name}, {difference}"),
        (None, ScriptEnd::Crash { reason, .. }) => println!("{name}: Hadoop crashes at {reason}"),
        (None, ScriptEnd::Invalid(reason)) if show => println!("{name}: both sides refuse the configuration: {reason}"),
        (None, _) => {}
    }
    Ok(difference.map(|difference| difference.matched))
}
