//! The `scenario.toml` of a run folder: the plan, pinned so that running it repeats the run.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use yarnsim_model::JobSpec;

use super::table::{Entry, Table, Value};
use super::{KEYS, Loaded, Plan, jobs};
use crate::{Error, Result, input};

const FORMAT: &str = "1";

pub(super) fn check_format(root: &Table) -> Result<()> {
    let known = |format: &str| {
        let problem = format!("this yarnsim reads format {FORMAT}; use the release that wrote the file");
        if format == FORMAT { Ok(()) } else { Err(problem) }
    };
    root.get("format", known).map(drop)
}

/// The checksums of the files and folders that a scenario reads, by absolute path.
#[derive(Default)]
pub(super) struct Inputs {
    verified: BTreeMap<PathBuf, String>,
    read: BTreeMap<PathBuf, String>,
}

impl Inputs {
    /// Refuses a scenario whose `[inputs]` are no longer what they were.
    pub fn verify(root: &Table) -> Result<Inputs> {
        let mut inputs = Inputs::default();
        for entry in root.flattened("inputs")? {
            let path = PathBuf::from(&entry.key);
            let recorded = entry.read(|checksum| Ok(checksum.to_owned()))?;
            let problem = match input::checksum(&path) {
                Ok(checksum) if checksum == recorded => {
                    inputs.verified.insert(path, checksum);
                    continue;
                }
                Ok(_) => {
                    "has changed since this scenario was written; restore it, or delete this line to accept it".into()
                }
                Err(error) => format!("{}; restore it, or correct its path and delete this line", error.problem),
            };
            return Err(Error::new(entry.origin, format!("the input {} {problem}", entry.key)));
        }
        Ok(inputs)
    }

    pub fn add(&mut self, path: &Path) -> Result<()> {
        let path = absolute(path);
        let checksum = self.verified.get(&path).cloned().map_or_else(|| input::checksum(&path), Ok)?;
        self.read.insert(path, checksum);
        Ok(())
    }
}

/// The last name is kept even if it is a link, since a file's name and neighbours can matter.
fn absolute(path: &Path) -> PathBuf {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    let resolved = match (path.parent(), path.file_name()) {
        (Some(folder), Some(name)) => folder.canonicalize().map(|folder| folder.join(name)),
        _ => path.canonicalize(),
    };
    resolved.unwrap_or(path)
}

impl Plan {
    pub(super) fn pinned(&self, seed: u64, inputs: Inputs) -> Plan {
        let mut plan = self.clone();
        plan.change_paths(absolute);
        plan.seed(seed);
        plan.root.set("format", Value::text(FORMAT), "");
        plan.root.remove("inputs");
        let entry = |(path, checksum): (PathBuf, String)| Entry {
            key: path.display().to_string(),
            origin: String::new(),
            value: Value::Text(checksum),
        };
        let entries: Vec<Entry> = inputs.read.into_iter().map(entry).collect();
        if !entries.is_empty() {
            plan.root.set("inputs", Table { origin: String::new(), entries }, "");
        }
        plan
    }
}

impl Loaded {
    /// The text of `scenario.toml`. `submitted` are the jobs that clients sent to a live cluster, in order.
    pub fn resolved(&self, submitted: &[Arc<JobSpec>]) -> String {
        let mut root = self.pinned.root.clone();
        for job in submitted {
            root.push("jobs", jobs::write(job), "");
        }
        for key in ["hadoop", "overrides"] {
            if let Some(conf) = root.conf(key).ok().filter(|conf| !conf.is_empty()) {
                root.set(key, &conf, "");
            }
        }
        root.entries.sort_by_key(|entry| KEYS.iter().position(|&key| key == entry.key));
        format!("# The scenario of this run. `yarnsim run` on this file repeats it.\n{}", root.to_toml())
    }
}
