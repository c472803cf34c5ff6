//! Hadoop's XML configuration, read as its `Configuration` class reads it.

mod environment;
mod export;
mod folder;
pub(crate) mod ineffective;
mod java_options;
mod job_conf;
mod modelled;
mod properties;
mod spark_defaults;
mod unmodelled;
mod used;
mod version;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

pub(crate) use environment::variables_used;
pub use export::read_export;
pub(crate) use folder::{files_read, is_workers_file};
pub(crate) use job_conf::read_job_conf;
pub use job_conf::{SavedJobConf, is_cluster_file, parse_job_conf};
pub use modelled::Modelled;
use properties::{Properties, Property};
pub(crate) use used::{UsedSettings, with_references_expanded};
pub use used::{shown_value, trim_job};
pub use version::has_queues_of_3_4;
use yarnsim_model::Conf;
use yarnsim_model::conf::current_name;

use crate::xml::{self, Xml};
use crate::{Notice, Result, input};

/// What a cluster's configuration files say.
#[derive(Debug, Default)]
pub struct Configuration {
    pub conf: Conf,
    /// The keys that later files and jobs cannot change.
    pub finals: BTreeSet<String>,
    /// Settings in a file that the daemon which needs them does not load. They are not in `conf`.
    pub misplaced: Conf,
    /// A Fair allocation file that was named by itself.
    pub allocation_file: Option<PathBuf>,
    /// An export that holds an allocation file, and the text of that.
    pub exported_allocations: Option<(PathBuf, String)>,
    /// Whether a `yarn-site.xml`, or an export that stands for one, was read.
    pub has_yarn_site: bool,
    /// A file that was written to be the Capacity scheduler's whole configuration.
    pub capacity_file: Option<PathBuf>,
    /// A `workers` file that lists real hosts.
    pub workers: Option<PathBuf>,
    /// Every file that `conf` came from.
    pub files: Vec<PathBuf>,
    /// Files that would have been read if they were there.
    pub missing: Vec<PathBuf>,
    pub notices: Vec<Notice>,
}

/// Reads configuration folders and single files. Later ones win.
pub fn read_conf(paths: &[PathBuf]) -> Result<Configuration> {
    let mut configuration = Configuration::default();
    for path in paths {
        if path.is_dir() {
            configuration.add_folder(path)?;
        } else if folder::is_workers_file(path) {
            configuration.workers = Some(path.clone());
        } else {
            configuration.add_file(path)?;
        }
    }
    Ok(configuration)
}

/// Reads one `<configuration>` that includes no others. `file` is the name that messages use.
pub fn parse_conf(text: &str, file: &str) -> Result<Conf> {
    let mut configuration = Configuration::default();
    Properties::of(&Xml::parse(text, file)?, None, &|_| true)?.list.into_iter().for_each(|one| configuration.set(one));
    Ok(configuration.conf)
}

impl Configuration {
    /// The text of the allocation file at `path`, or of the one within the export there.
    pub(crate) fn allocations_text(&self, path: &Path) -> Result<String> {
        let exported = self.exported_allocations.as_ref().filter(|(export, _)| export == path);
        exported.map_or_else(|| input::read_text(path), |(_, text)| Ok(text.clone()))
    }

    fn add_file(&mut self, path: &Path) -> Result<()> {
        if spark_defaults::is_spark_defaults(path) {
            return self.add_spark_defaults(path);
        }
        let text = input::read_text(path)?;
        if !text.trim_start().starts_with('<') {
            return self.add_json(&text, path);
        }
        let xml = Xml::parse(&text, &path.display().to_string())?;
        let root = xml.root().tag_name().name();
        if root == "allocations" {
            self.allocation_file = Some(path.to_owned());
            return Ok(());
        }
        if root == "scheduler" {
            return self.add_export(&xml::to_json(xml.root()).into(), path);
        }
        let properties = Properties::of(&xml, Some(path), &|_| true)?;
        if properties.list.is_empty() && root != "configuration" {
            return Err(xml.error(xml.root(), format!("expected <configuration> or <allocations>, not <{root}>")));
        }
        let is_hadoop_1_key = |property: &Property| property.name.starts_with("mapred.capacity-scheduler.");
        if path.ends_with("capacity-scheduler.xml") || properties.list.first().is_some_and(is_hadoop_1_key) {
            self.capacity_file = Some(path.to_owned());
        }
        self.has_yarn_site |= path.ends_with("yarn-site.xml");
        self.files.push(path.to_owned());
        self.files.extend(properties.included);
        self.missing.extend(properties.missing);
        properties.list.into_iter().for_each(|property| self.set_from(path, property));
        Ok(())
    }

    /// Sets a property of this file, unless the daemon that needs it does not load that.
    fn set_from(&mut self, file: &Path, property: Property) {
        match &property.value {
            Some(value) if folder::prefixes_ignored_in(file).iter().any(|start| property.name.starts_with(start)) => {
                self.misplaced.set(&property.name, value, property.origin);
            }
            _ => self.set(property),
        }
    }

    fn set(&mut self, property: Property) {
        let name = current_name(&property.name);
        if !property.restates_default()
            && let Some(value) = property.value
            && !self.finals.contains(name)
        {
            self.conf.set(name, value, property.origin);
        }
        if property.is_final {
            self.finals.insert(name.to_owned());
        }
    }
}
