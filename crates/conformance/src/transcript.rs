//! What Hadoop made of a script.

use std::fs::File;
use std::io::{Write, read_to_string};
use std::path::{Path, PathBuf};

use anyhow::Result;
use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;

use crate::generate::Kind;
use crate::{HARNESSES, Script};

/// A script whose lines are Hadoop's transcript: `STEP => FACT; FACT`, with every cue turned into steps.
#[derive(Clone, Debug, PartialEq)]
pub struct Transcript(pub Script);

/// How far Hadoop got with a script.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ScriptEnd<'a> {
    Complete,
    /// Hadoop refused the configuration, for this reason.
    Invalid(&'a str),
    /// Hadoop threw an exception that would have ended its process, so the rest of the script was not played.
    Crash {
        unplayed: usize,
        reason: &'a str,
    },
}

impl Transcript {
    /// The recordings that are kept with the source, so that the tests need no Java.
    pub fn committed(kind: Kind) -> Result<Vec<Transcript>> {
        let text = read_to_string(GzDecoder::new(File::open(archive(kind))?))?;
        text.split_terminator("\nend\n").map(|script| Script::parse(script).map(Transcript)).collect()
    }

    /// Replaces the recordings that [`Transcript::committed`] reads.
    pub fn commit(kind: Kind, recordings: &[Transcript]) -> Result<()> {
        let mut file = GzEncoder::new(File::create(archive(kind))?, Compression::best());
        recordings.iter().try_for_each(|recording| writeln!(file, "{}end", recording.0))?;
        file.finish()?;
        Ok(())
    }

    /// Each step, and Hadoop's facts about it.
    pub fn steps(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.lines.iter().filter_map(|line| line.split_once(" =>")).map(|(step, facts)| (step, facts.trim_start()))
    }

    /// Whether Hadoop played the whole script, and if not, why.
    pub fn ending(&self) -> ScriptEnd<'_> {
        match self.0.lines.last().and_then(|line| line.split_once(' ')) {
            Some(("invalid", reason)) => ScriptEnd::Invalid(reason),
            Some(("crash", rest)) => {
                let (unplayed, reason) = rest.split_once(' ').unwrap_or_default();
                ScriptEnd::Crash { unplayed: unplayed.parse().unwrap_or_default(), reason }
            }
            _ => ScriptEnd::Complete,
        }
    }
}

fn archive(kind: Kind) -> PathBuf {
    Path::new(HARNESSES).join(format!("scheduler/recordings/{}.txt.gz", kind.name()))
}
