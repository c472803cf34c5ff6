//! Whether Hadoop starts on each public configuration file. The files are not ours to keep, so only the verdicts are.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use yarnsim_formats::input;

use crate::generate::Kind;
use crate::{HARNESSES, Hadoop, Script, ScriptEnd, Transcript};

/// Has Hadoop judge every file, and rewrites the list of verdicts.
pub fn record(hadoop: &mut Hadoop, data: &Path) -> Result<()> {
    let mut verdicts = String::new();
    for name in file_names(data)? {
        verdicts += &match hadoop.record(script(data, &name)?)?.ending() {
            ScriptEnd::Invalid(reason) => format!("{name} invalid {reason}\n"),
            _ => format!("{name} accepted\n"),
        };
    }
    Ok(fs::write(list(), verdicts)?)
}

/// Each file's name, and a recording without steps that holds Hadoop's verdict on it.
pub fn recorded(data: &Path) -> Result<Vec<(String, Transcript)>> {
    let list = fs::read_to_string(list())?;
    let recording = |(name, verdict): (&str, &str)| {
        Ok((name.to_owned(), Transcript(Script { lines: vec![verdict.to_owned()], ..script(data, name)? })))
    };
    list.lines().filter_map(|line| line.split_once(' ')).map(recording).collect()
}

/// As in `fair/llama.xml`.
pub fn file_names(data: &Path) -> Result<Vec<String>> {
    let mut names = Vec::new();
    for folder in ["capacity", "fair", "site"] {
        for entry in fs::read_dir(data.join(folder))? {
            names.push(format!("{folder}/{}", entry?.file_name().display()));
        }
    }
    names.sort();
    Ok(names)
}

/// A configuration folder with the file in its proper place.
fn script(data: &Path, name: &str) -> Result<Script> {
    let (place, scheduler) = match name.split('/').next() {
        Some("capacity") => ("capacity-scheduler.xml", Some(Kind::Capacity)),
        Some("fair") => ("fair-scheduler.xml", Some(Kind::Fair)),
        _ => ("yarn-site.xml", None),
    };
    let mut script = Script::default();
    // Hadoop's download has a queue file; without one its default scheduler does not start.
    script
        .files
        .insert("capacity-scheduler.xml".to_owned(), input::read_text(&data.join("capacity/hadoop-stock.xml"))?);
    script.files.insert(place.to_owned(), input::read_text(&data.join(name))?);
    script.overrides.extend(scheduler.map(Kind::setting));
    Ok(script)
}

fn list() -> PathBuf {
    Path::new(HARNESSES).join("scheduler/recordings/verdicts.txt")
}
