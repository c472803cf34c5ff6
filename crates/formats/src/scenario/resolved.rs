//! The `scenario.toml` of a run folder: the plan, pinned so that running it repeats the run.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use yarnsim_model::{Conf, FIRST_RELEASE, RELEASE};

use super::table::{Entry, Table, Value};
use super::{KEYS, Loaded, Plan};
use crate::{Error, Result, input};

const FORMAT: &str = "1";

pub(super) fn check_format(root: &Table) -> Result<()> {
    let known = |format: &str| {
        let problem = format!("this yarnsim reads format {FORMAT}; use the release that wrote the file");
        if format == FORMAT { Ok(()) } else { Err(problem) }
    };
    root.get("format", known).map(drop)
}

/// Only a stored scenario has a `format`.
pub(super) fn stored_by(root: &Table) -> Result<Option<String>> {
    let unnamed = root.get("format", |_| Ok(FIRST_RELEASE.to_owned()))?;
    Ok(root.get("release", |release| Ok(release.to_owned()))?.or(unnamed))
}

/// The checksums of a scenario's `[inputs]` that have been verified.
pub(super) struct Inputs(BTreeMap<PathBuf, String>);

impl Inputs {
    /// Refuses a scenario whose inputs are no longer what they were.
    pub fn verify(root: &Table) -> Result<Inputs> {
        let mut verified = BTreeMap::new();
        for entry in root.flattened("inputs")? {
            let path = PathBuf::from(&entry.key);
            let recorded = entry.read(|checksum| Ok(checksum.to_owned()))?;
            let problem = match input::checksum(&path) {
                Ok(checksum) if checksum == recorded => {
                    verified.insert(path, checksum);
                    continue;
                }
                Ok(_) => {
                    "has changed since this scenario was written; restore it, or delete this line to accept it".into()
                }
                Err(error) => format!("{}; restore it, or correct its path and delete this line", error.problem),
            };
            return Err(Error::new(entry.origin, format!("the input {} {problem}", entry.key)));
        }
        Ok(Inputs(verified))
    }

    /// Makes `paths` the scenario's `[inputs]`.
    pub fn record(&self, paths: &[PathBuf], root: &mut Table) -> Result<()> {
        let entry = |path: PathBuf| {
            let checksum = self.0.get(&path).cloned().map_or_else(|| input::checksum(&path), Ok)?;
            Ok(Entry { key: path.display().to_string(), origin: String::new(), value: Value::Text(checksum) })
        };
        let paths: BTreeSet<PathBuf> = paths.iter().map(|path| input::absolute(path)).collect();
        let entries: Vec<Entry> = paths.into_iter().map(entry).collect::<Result<_>>()?;
        if !entries.is_empty() {
            root.set("inputs", Table { origin: String::new(), entries }, "");
        }
        Ok(())
    }
}

impl Plan {
    /// Writes down what a later run could find otherwise.
    pub(super) fn pin(&mut self, seed: u64, environment: Option<&Conf>) {
        self.seed(seed);
        self.root.set("format", Value::text(FORMAT), "");
        self.root.set("release", Value::text(RELEASE), "");
        self.root.remove("inputs");
        if let Some(variables) = environment {
            let variables: Conf = variables.iter().map(|(name, entry)| (&name["env.".len()..], &entry.value)).collect();
            self.root.set("env", &variables, "");
        }
    }
}

impl Loaded {
    /// The text of `scenario.toml`.
    pub fn resolved(&self) -> String {
        let mut root = self.pinned.root.clone();
        // `jobs = []` could not be added to.
        root.entries.retain(|entry| !matches!(&entry.value, Value::List(items) if items.is_empty()));
        for key in ["hadoop", "overrides"] {
            if let Some(conf) = root.conf(key).ok().filter(|conf| !conf.is_empty()) {
                root.set(key, &conf, "");
            }
        }
        root.entries.sort_by_key(|entry| KEYS.iter().position(|&key| key == entry.key));
        format!("# The scenario of this run. `yarnsim run` on this file repeats it.\n{}", root.to_toml())
    }
}
