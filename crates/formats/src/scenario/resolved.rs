//! The `scenario.toml` of a run folder: the plan, pinned so that running it repeats the run.

use std::collections::HashMap;
use std::path::PathBuf;

use yarnsim_model::{Conf, FIRST_RELEASE, RELEASE};

use super::inputs::Inputs;
use super::table::{Table, Value};
use super::{KEYS, Loaded, Plan};
use crate::hadoop::UsedSettings;
use crate::keys::{ALLOCATION_FILE, MAPPING_RULE_FILE};
use crate::{Result, input};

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

impl Plan {
    /// Writes down what a later run could find otherwise, and drops the settings that are not used.
    pub(super) fn pin(&mut self, seed: u64, environment: Option<&Conf>, used: &UsedSettings) -> Result<()> {
        self.seed(seed);
        self.root.set("format", Value::text(FORMAT), "");
        self.root.set("release", Value::text(RELEASE), "");
        self.root.remove("inputs");
        if environment.is_some() || self.root.entry("env").is_some() {
            let variables = environment.map(|variables| used.trim_for_storage(variables)).unwrap_or_default();
            let variables: Conf = variables.iter().map(|(name, entry)| (&name["env.".len()..], &entry.value)).collect();
            self.root.set("env", &variables, "");
        }
        trim(&mut self.root, &["hadoop", "overrides"], used)?;
        self.root.tables_mut("jobs").try_for_each(|job| trim(job, &["hadoop", "inherited"], used))?;
        self.root.tables_mut("changes").try_for_each(|change| trim(change, &["hadoop"], used))?;
        for action in self.root.tables_mut("actions").filter(|action| action.entry("hadoop").is_some()) {
            // Even an empty table stays, since a refresh must have one.
            action.set("hadoop", &used.trim_for_storage(&action.conf("hadoop")?), "");
        }
        let mut classes = self.root.tables_mut("workloads").flat_map(|workload| workload.tables_mut("classes"));
        classes.try_for_each(|class| trim(class, &["hadoop"], used))
    }

    pub(super) fn stored_values(&self, used: &UsedSettings) -> HashMap<(String, String), String> {
        let store = |setting @ (key, value): &(String, String)| {
            let names_file = [ALLOCATION_FILE, MAPPING_RULE_FILE].iter().any(|file_key| file_key.name == key);
            let file = names_file.then(|| self.folder.join(value)).filter(|file| file.is_file());
            let path = file.map(|file| input::absolute(&file).display().to_string());
            Some((setting.clone(), path.or_else(|| used.used_part(key, value))?))
        };
        self.varied.iter().filter_map(store).collect()
    }
}

fn trim(table: &mut Table, layers: &[&str], used: &UsedSettings) -> Result<()> {
    for layer in layers {
        let whole = table.conf(layer)?;
        match used.trim_for_storage(&whole) {
            trimmed if trimmed == whole => {}
            trimmed if trimmed.is_empty() => table.remove(layer),
            trimmed => table.set(layer, &trimmed, ""),
        }
    }
    Ok(())
}

impl Loaded {
    /// What may be stored of a value given to [`Plan::vary`], such that it means the same from any folder. `None` if
    /// the simulation does not use the key.
    pub fn stored_value(&self, key: &str, value: &str) -> Option<String> {
        self.stored_values.get(&(key.to_owned(), value.to_owned())).cloned()
    }

    /// The files and workload folders that were read, and the files that would have been if they were there.
    pub fn inputs(&self) -> &[PathBuf] {
        &self.inputs
    }

    /// Adds those of a variant to what a repeat checks.
    pub fn pin_inputs(&mut self, paths: &[PathBuf]) -> Result<()> {
        self.pinned_inputs.add(paths, &Inputs::default(), self.pinned.cache.as_deref())
    }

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
        self.pinned_inputs.to_table().into_iter().for_each(|inputs| root.set("inputs", inputs, ""));
        root.entries.sort_by_key(|entry| KEYS.iter().position(|&key| key == entry.key));
        format!("# The scenario of this run. `yarnsim run` on this file repeats it.\n{}", root.to_toml())
    }
}
