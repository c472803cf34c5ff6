//! A stored scenario's `[inputs]`: the state of each input, by which a repeat of the run knows if one has changed.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::table::{Entry, Table, Value};
use crate::{Error, InputCache, Result, cache, hadoop, input};

/// In place of a checksum, for a file that would have been read if it were there.
const ABSENT: &str = "absent";
/// Precedes the names of the files that are read from a configuration folder. Its other files may change.
const LISTING: &str = "files: ";

/// The state of each input, by its path.
#[derive(Clone, Debug, Default)]
pub(super) struct Inputs(BTreeMap<PathBuf, String>);

impl Inputs {
    /// Refuses a scenario whose inputs are no longer what they were.
    pub fn verify(root: &Table, cache: Option<&InputCache>) -> Result<Inputs> {
        let mut verified = BTreeMap::new();
        for entry in root.flattened("inputs")? {
            let (path, recorded) = (PathBuf::from(&entry.key), entry.read(|state| Ok(state.to_owned()))?);
            let problem = match change(&path, &recorded, cache) {
                Ok(None) => {
                    verified.insert(path, recorded);
                    continue;
                }
                Ok(Some(change)) => {
                    format!("{change} since this scenario was written; undo that, or delete this line to accept it")
                }
                Err(error) => {
                    format!("{}; restore it, or if it has moved, name its new folder with --inputs", error.problem)
                }
            };
            return Err(Error::new(entry.origin, format!("the input {} {problem}", entry.key)));
        }
        Ok(Inputs(verified))
    }

    /// Notices of the files that are new in a configuration folder whose listing is gone, or was never stored.
    pub fn new_file_notices(&self, conf_folders: &[PathBuf]) -> Result<Vec<String>> {
        let mut notices = Vec::new();
        for folder in conf_folders.iter().filter(|&folder| !self.0.contains_key(folder)) {
            let (known, new): (Vec<_>, Vec<_>) =
                hadoop::files_read(folder)?.into_iter().partition(|file| self.0.contains_key(&input::absolute(file)));
            let notice = |file: &PathBuf| format!("{} is read, and is not among the scenario's [inputs]", name(file));
            notices.extend(new.iter().filter(|_| !known.is_empty()).map(notice));
        }
        Ok(notices)
    }

    /// Adds files and workload folders. Those that are `verified` are not read again.
    pub fn add(&mut self, paths: &[PathBuf], verified: &Inputs, cache: Option<&InputCache>) -> Result<()> {
        for path in paths.iter().map(|path| input::absolute(path)).collect::<BTreeSet<_>>() {
            let known = self.0.get(&path).or(verified.0.get(&path)).filter(|state| !state.starts_with(LISTING));
            let state = match known {
                Some(state) => state.clone(),
                None if path.exists() => cache::checksum(&path, cache)?,
                None => ABSENT.to_owned(),
            };
            self.0.insert(path, state);
        }
        Ok(())
    }

    pub fn add_conf_folder(&mut self, folder: &Path) -> Result<()> {
        self.0.insert(folder.to_owned(), LISTING.to_owned() + &listing(folder)?);
        Ok(())
    }

    /// `None` if there are none.
    pub fn to_table(&self) -> Option<Table> {
        let entry = |(path, state): (&PathBuf, &String)| Entry {
            key: path.display().to_string(),
            origin: String::new(),
            value: Value::text(state),
        };
        (!self.0.is_empty()).then(|| Table { origin: String::new(), entries: self.0.iter().map(entry).collect() })
    }
}

/// How an input has changed, or `None` if it has not.
fn change(path: &Path, recorded: &str, cache: Option<&InputCache>) -> Result<Option<String>> {
    if recorded == ABSENT {
        return Ok(path.exists().then(|| "has been added".to_owned()));
    }
    let Some(before) = recorded.strip_prefix(LISTING) else {
        return Ok((cache::checksum(path, cache)? != recorded).then(|| "has changed".to_owned()));
    };
    let now = listing(path)?;
    let only_in = |one: &str, other: &str| {
        let other: BTreeSet<&str> = other.split(", ").collect();
        one.split(", ").find(|name| !name.is_empty() && !other.contains(name)).map(str::to_owned)
    };
    let gained = only_in(&now, before).map(|name| format!("has gained {name}"));
    Ok(gained.or_else(|| only_in(before, &now).map(|name| format!("has lost {name}"))))
}

fn listing(conf_folder: &Path) -> Result<String> {
    Ok(hadoop::files_read(conf_folder)?.iter().map(|file| name(file)).collect::<Vec<_>>().join(", "))
}

fn name(file: &Path) -> String {
    file.file_name().unwrap_or_default().display().to_string()
}
