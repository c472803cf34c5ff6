//! Hadoop's XML configuration, read as Hadoop reads it.

mod folder;
mod job_conf;
mod properties;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

pub use job_conf::{JobConf, parse_job_conf, read_job_conf};
use properties::Properties;
use yarnsim_model::Conf;
use yarnsim_model::conf::current_name;

use crate::xml::Xml;
use crate::{Result, input};

/// What a cluster's configuration files say.
#[derive(Debug, Default)]
pub struct Configuration {
    pub conf: Conf,
    /// The keys that later files and jobs cannot change.
    pub finals: BTreeSet<String>,
    /// Every file that was read.
    pub files: Vec<PathBuf>,
    pub notices: Vec<String>,
}

/// Reads configuration folders and single files. Later ones win.
pub fn read_conf(paths: &[PathBuf]) -> Result<Configuration> {
    let mut configuration = Configuration::default();
    for path in paths {
        if path.is_dir() {
            configuration.add_folder(path)?;
        } else {
            configuration.add_file(path)?;
        }
    }
    Ok(configuration)
}

/// Reads one `<configuration>` that includes no others. `file` is the name that messages use.
pub fn parse_conf(text: &str, file: &str) -> Result<Conf> {
    let mut configuration = Configuration::default();
    configuration.add(Properties::of(&Xml::parse(text, file)?, None)?);
    Ok(configuration.conf)
}

impl Configuration {
    fn add_file(&mut self, path: &Path) -> Result<()> {
        let text = input::read_text(path)?;
        let xml = Xml::parse(&text, &path.display().to_string())?;
        let properties = Properties::of(&xml, Some(path))?;
        let root = xml.root().tag_name().name();
        if properties.list.is_empty() && root != "configuration" {
            return Err(xml.error(xml.root(), format!("expected <configuration>, not <{root}>")));
        }
        self.files.push(path.to_owned());
        self.add(properties);
        Ok(())
    }

    fn add(&mut self, properties: Properties) {
        self.files.extend(properties.included);
        for property in properties.list {
            let name = current_name(&property.name);
            if let Some(value) = property.value
                && !self.finals.contains(name)
            {
                self.conf.set(name, value, property.origin);
            }
            if property.is_final {
                self.finals.insert(name.to_owned());
            }
        }
    }
}
