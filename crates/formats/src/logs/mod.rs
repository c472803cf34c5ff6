//! Finds the logs of Spark and Tez applications among other files, and holds what their two readers share.
//!
//! [`find`] looks only at the start of each file. Its applications can then be read one by one, or side by side.
//!
//! ```no_run
//! let found = yarnsim_formats::logs::find(&["spark-events".into()])?;
//! for application in &found.spark {
//!     for log in application.read().attempts {
//!         println!("{}: {} tasks", log.name, log.tasks().count());
//!     }
//! }
//! # Ok::<(), yarnsim_formats::Error>(())
//! ```

mod application;
mod archive;
mod blocks;
pub(crate) mod bytes;
pub(crate) mod json;
pub(crate) mod lines;
pub(crate) mod source;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

pub(crate) use self::application::{
    HeldContainers, LONGEST_LAUNCH, LoggedApplication, cluster_sizes, covered, median, peak,
};
pub use self::archive::for_each_in_archive;
use self::source::Source;
use crate::spark::{self, SparkFiles};
use crate::tez::{self, TezFiles};
use crate::{Error, Result, input, limits};

/// Milliseconds since 1970, by the clock of the driver or ApplicationMaster.
pub type Timestamp = u64;

/// The settings of a log that a simulation uses. No other is ever kept, since it may be a secret.
pub type Properties = BTreeMap<String, String>;

/// What wrote a log.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Framework {
    Spark,
    Tez,
}

impl Framework {
    /// Of a log, or of the first log in a folder or zip archive.
    pub fn of(path: &Path) -> Option<Framework> {
        let files = input::files_under(path, limits::NESTING).ok()?;
        let mut sources = files.iter().flat_map(|file| Source::all_in(file).unwrap_or_default());
        sources.find_map(|source| match identify(source) {
            Identified::Spark(_) => Some(Framework::Spark),
            Identified::Tez(_) => Some(Framework::Tez),
            _ => None,
        })
    }
}

/// Files sorted by application. Each application is there once, however many files and copies it has.
#[derive(Debug, Default)]
pub struct Found {
    /// In order of id.
    pub spark: Vec<SparkFiles>,
    /// In order of id.
    pub tez: Vec<TezFiles>,
    /// The files that are something else, such as job histories.
    pub others: Vec<PathBuf>,
    /// The files that cannot be opened or unpacked, and whatever else lies in an archive of logs.
    pub left_out: Vec<Error>,
}

/// Sorts the files, and those below the folders. Only a path that cannot be listed is an error.
pub fn find(paths: &[PathBuf]) -> Result<Found> {
    let files =
        paths.iter().map(|path| input::files_under(path, limits::NESTING)).collect::<Result<Vec<_>>>()?.concat();
    let contents = |file: &PathBuf| Ok(Source::all_in(file)?.into_iter().map(identify).collect());
    let identified: Vec<Result<Vec<Identified>>> = files.par_iter().map(contents).collect();

    let (mut found, mut spark, mut tez) = (Found::default(), Vec::new(), Vec::new());
    for (file, contents) in files.into_iter().zip(identified) {
        let contents = contents.unwrap_or_else(|error| vec![Identified::Unreadable(error)]);
        if contents.iter().all(|content| matches!(content, Identified::Other(_))) {
            found.others.push(file);
            continue;
        }
        for content in contents {
            match content {
                Identified::Spark(file) => spark.push(file),
                Identified::Tez(file) => tez.push(file),
                Identified::Companion => {}
                Identified::Other(source) => found.left_out.push(source.error("is not a log of Spark or Tez")),
                Identified::Unreadable(error) => found.left_out.push(error),
            }
        }
    }
    Ok(Found { spark: spark::group(spark), tez: tez::group(tez), ..found })
}

enum Identified {
    Spark(spark::LogFile),
    Tez(tez::HistoryFile),
    /// Spark or Tez wrote it beside a log, and it adds nothing.
    Companion,
    Other(Source),
    Unreadable(Error),
}

fn identify(source: Source) -> Identified {
    if spark::is_companion(&source) || tez::is_companion(&source) {
        return Identified::Companion;
    }
    let identified = source.first_bytes().and_then(|start| {
        if spark::recognises(&source, &start) {
            spark::LogFile::identify(source).map(Identified::Spark)
        } else if let Some(encoding) = tez::Encoding::of(&start) {
            tez::HistoryFile::identify(source, encoding).map(Identified::Tez)
        } else {
            Ok(Identified::Other(source))
        }
    });
    identified.unwrap_or_else(Identified::Unreadable)
}

/// What the files of one application hold.
#[derive(Debug)]
pub struct Attempts<Log> {
    /// A log for each attempt of its ApplicationMaster, from the first.
    pub attempts: Vec<Log>,
    /// The logs that were refused.
    pub left_out: Vec<Error>,
}

/// What could not be read of a log. The rest of it was read, so its figures may fall short.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Damage {
    /// Lines or records that were passed over.
    pub unreadable_records: u32,
    /// A file ends inside a line, record or block, as one does that is still being written.
    pub cut_short: bool,
    /// The first few problems, each with its file and line. They quote nothing of the log.
    pub problems: Vec<Error>,
}

impl Damage {
    pub fn is_empty(&self) -> bool {
        self.problems.is_empty()
    }

    pub(crate) fn note(&mut self, problem: Error) {
        const MAX_NAMED: usize = 10;
        if self.problems.len() < MAX_NAMED {
            self.problems.push(problem);
        }
    }

    /// Notes why the rest of a file cannot be had, unless that is a limit, which refuses the log.
    pub(crate) fn ends_early(&mut self, source: &Source, error: &std::io::Error) -> Result<()> {
        match error.kind() {
            std::io::ErrorKind::FileTooLarge => return Err(source.error(error)),
            std::io::ErrorKind::UnexpectedEof => {
                self.cut_short = true;
                self.note(source.error("is cut short"));
            }
            _ => self.note(source.error(format_args!("cannot be read to its end: {error}"))),
        }
        Ok(())
    }

    /// Notes what became of the line or record with this number.
    pub(crate) fn record(&mut self, source: &Source, number: u64, outcome: Result<(), Rejected>) -> Result<()> {
        let error = |problem: String| Error::new(format_args!("{source}:{number}"), problem);
        match outcome {
            Ok(()) => Ok(()),
            Err(Rejected::Log(problem)) => Err(error(problem)),
            Err(Rejected::Record(problem)) => {
                self.unreadable_records += 1;
                self.note(error(problem.into()));
                limits::at_most(self.unreadable_records, limits::UNREADABLE_RECORDS, "unreadable events").map_err(error)
            }
        }
    }
}

/// Why an event is not used.
pub(crate) enum Rejected {
    /// The reader goes on to the next.
    Record(&'static str),
    /// The whole log is refused.
    Log(String),
}

impl Rejected {
    pub const MALFORMED: Rejected = Rejected::Record("a damaged event");
}

/// The parser's own message is dropped, since it can quote a secret.
impl From<serde_json::Error> for Rejected {
    fn from(_: serde_json::Error) -> Rejected {
        Rejected::MALFORMED
    }
}

/// Counts the tasks, stages and the like that one log makes its reader hold.
#[derive(Default)]
pub(crate) struct Held(usize);

impl Held {
    pub fn add(&mut self, count: usize) -> Result<(), Rejected> {
        self.0 += count;
        limits::at_most(self.0, limits::LOG_ENTRIES, "tasks, stages and containers in one log").map_err(Rejected::Log)
    }
}
