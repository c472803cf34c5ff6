//! The lines that a ResourceManager logs as applications end (`RMAppManager.ApplicationSummary`), among any others.

use std::collections::HashSet;
use std::io::{BufRead, Read};
use std::path::Path;

use serde_json::{Map, Value};

use crate::json::Object;
use crate::{Error, Result, input};

const START: &str = "appId=application_";
/// A longer line is read as far as this. Only an application's diagnostics make one, and those come last.
const LINE_BYTES: u64 = 1 << 20;
/// The fields that `/ws/v1/cluster/apps` calls otherwise.
const RENAMED: [(&str, &str); 5] = [
    ("appId", "id"),
    ("appMasterHost", "amHostHttpAddress"),
    ("startTime", "startedTime"),
    ("finishTime", "finishedTime"),
    ("applicationNodeLabel", "appNodeLabelExpression"),
];

/// Whether a file that starts like this is a ResourceManager's log, whose first summary may be far into it.
pub(super) fn recognises(head: &str) -> bool {
    let is_logged = |line: &str| {
        [" INFO ", " WARN ", "STARTUP_MSG"].iter().any(|word| line.contains(word))
            && ["resourcemanager.", "Starting ResourceManager"].iter().any(|word| line.contains(word))
    };
    let is_data = head.trim_start().starts_with(['{', '<']);
    !is_data && head.split(['\n', '\r']).any(|line| summary(line).is_some() || is_logged(line))
}

/// Gives `visit` each application once, with the fields of the REST API, or why its line cannot be read.
pub(super) fn for_each(path: &Path, mut visit: impl FnMut(Result<Object, String>) -> Result<(), String>) -> Result<()> {
    let (mut text, mut line, mut seen) = (input::open_text(path)?, Vec::new(), HashSet::new());
    for number in 1_u64.. {
        line.clear();
        if text.by_ref().take(LINE_BYTES).read_until(b'\n', &mut line).map_err(input::unreadable(path))? == 0 {
            break;
        }
        let is_whole = line.ends_with(b"\n") || text.skip_until(b'\n').map_err(input::unreadable(path))? > 0;
        for fields in String::from_utf8_lossy(&line).split('\r').filter_map(summary).map(fields) {
            // The type follows every number, so without it the last of those may have lost digits.
            let app = match is_whole || fields.contains_key("applicationType") {
                true => Ok(Object(&fields)),
                false => Err(format!("line {number}: the file breaks off in it")),
            };
            // A ResourceManager that restarts logs the applications that it remembers again.
            if app.is_err() || seen.insert(Object(&fields).text("id")) {
                visit(app).map_err(|problem| Error::at_line(path, number, problem))?;
            }
        }
    }
    if seen.is_empty() {
        let problem = "is a ResourceManager's log without a whole ApplicationSummary line; those may be in an older log, \
                       or in the file that log4j.properties gives them, often rm-appsummary.log";
        return Err(Error::in_file(path, problem));
    }
    Ok(())
}

fn summary(line: &str) -> Option<&str> {
    let (before, summary) = line.split_at(line.find(START)?);
    (before.contains("ApplicationSummary") || before.trim().is_empty()).then(|| summary.trim_end())
}

/// A backslash precedes each comma, equals sign and backslash within a value.
fn fields(summary: &str) -> Map<String, Value> {
    let (mut parts, mut letters) = (vec![String::new()], summary.chars());
    while let Some(letter) = letters.next() {
        let part = parts.last_mut().expect("it starts with one");
        match letter {
            ',' => parts.push(String::new()),
            '\\' => part.extend(letters.next().map(|next| if "nr".contains(next) { ' ' } else { next })),
            _ => part.push(letter),
        }
    }
    let pairs = parts.iter().filter_map(|part| part.split_once('=')).filter(|&pair| pair != ("appMasterHost", "N/A"));
    let renamed = |name| RENAMED.iter().find(|(old, _)| *old == name).map_or(name, |&(_, new)| new);
    pairs.map(|(name, value)| (renamed(name).to_owned(), value.into())).collect()
}
