//! Settings that are not in Hadoop's own files: a vendor's export, or a saved response of a ResourceManager.

mod ambari;
mod capacity_info;
mod cloudera;
mod emr;
mod fair_info;

use std::path::Path;

use serde_json::Value;

use super::Configuration;
use super::properties::Property;
use crate::error::without_place;
use crate::json::{Object, scalar};
use crate::keys::{SCHEDULER_CLASS, SchedulerKind};
use crate::{Error, Notice, Result};

const EXPECTED: &str = "expected Hadoop's XML; a /conf, /scheduler-conf or /scheduler response; EMR's configurations; \
                        or an export of Ambari or Cloudera Manager";
/// The files that a vendor's export can stand for, without their endings, in the order in which Hadoop loads them.
const SITE_FILES: [&str; 9] = [
    "core-site",
    "hdfs-site",
    "mapred-site",
    "yarn-site",
    "resource-types",
    "capacity-scheduler",
    "tez-site",
    "hive-site",
    "spark-defaults",
];

/// Reads an export or a response that is already parsed. `file` is the name that messages use.
pub fn read_export(document: &Value, file: &str) -> Result<Configuration> {
    let mut configuration = Configuration::default();
    configuration.add_export(document, Path::new(file))?;
    Ok(configuration)
}

/// Adds what one export says to a configuration.
struct Export<'a> {
    configuration: &'a mut Configuration,
    path: &'a Path,
}

impl Configuration {
    pub(super) fn add_json(&mut self, text: &str, path: &Path) -> Result<()> {
        if !text.trim_start().starts_with(['{', '[']) {
            return Err(Error::in_file(path, format_args!("is not XML or JSON; {EXPECTED}")));
        }
        let document = serde_json::from_str(text).map_err(|error| {
            let problem = format!("not valid JSON at column {}: {}", error.column(), without_place(&error));
            Error::at_line(path, error.line(), problem)
        })?;
        self.add_export(&document, path)
    }

    pub(super) fn add_export(&mut self, document: &Value, path: &Path) -> Result<()> {
        self.files.push(path.to_owned());
        self.has_yarn_site = true;
        Export { configuration: self, path }.read(document).map_err(|problem| Error::in_file(path, problem))
    }
}

impl Export<'_> {
    fn read(&mut self, document: &Value) -> Result<(), String> {
        if let Some(classifications) = emr::classifications(document) {
            return self.add_emr(&classifications);
        }
        let root = document.as_object().map(Object).ok_or_else(|| format!("is JSON, but {EXPECTED}"))?;
        if let Some(info) = root.object("scheduler").unwrap_or(root).object("schedulerInfo") {
            return self.add_scheduler_info(info);
        }
        if let Some(refusal) = root.object("RemoteException") {
            let exception = refusal.text("exception").unwrap_or_default();
            return Err(format!("is a server's refusal ({exception}), and holds no settings"));
        }
        let listing = root.object("conf").or(root.object("configuration")).unwrap_or(root);
        let properties = [listing.each("property"), listing.each("properties")].concat();
        if properties.iter().any(|property| property_name(*property).is_some()) {
            return properties.into_iter().try_for_each(|property| self.add_listed(property));
        }
        if let Some(services) = cloudera::services(root)? {
            return self.add_cloudera(root, &services);
        }
        match ambari::types(root).as_slice() {
            [] if root.value("apps").is_some() => Err("is a workload; give it to --workload".into()),
            [] if root.value("nodes").or(root.value("node")).is_some() => {
                Err("lists nodes; give it to --topology".into())
            }
            [] => Err(format!("is JSON that holds no settings; {EXPECTED}")),
            types => self.add_site_files(types),
        }
    }

    /// A property of `ConfServlet` or `ConfInfo`.
    fn add_listed(&mut self, property: Object) -> Result<(), String> {
        self.configuration.set(Property {
            name: property_name(property).ok_or("a property has no name")?,
            value: property.value("value").and_then(scalar).filter(|value| !value.is_empty()),
            is_final: property.is_true("isFinal"),
            source: property.text("resource"),
            origin: self.path.display().to_string(),
        });
        Ok(())
    }

    fn add_scheduler_info(&mut self, info: Object) -> Result<(), String> {
        let kind = info.text("type").unwrap_or_default();
        let scheduler = SchedulerKind::named(kind.to_lowercase().trim_end_matches("scheduler"))?;
        self.set(SCHEDULER_CLASS, scheduler.class());
        match scheduler {
            SchedulerKind::Capacity => self.add_capacity_info(info),
            SchedulerKind::Fair => self.add_fair_info(info),
            SchedulerKind::Fifo => {
                self.copy(info, "minQueueMemoryCapacity", "yarn.scheduler.minimum-allocation-mb");
                self.copy(info, "maxQueueMemoryCapacity", "yarn.scheduler.maximum-allocation-mb");
                Ok(())
            }
        }
    }

    /// Each is the name of a file without its ending, and an object of its settings.
    fn add_site_files(&mut self, files: &[(String, Object)]) -> Result<(), String> {
        let known = SITE_FILES.iter().flat_map(|known| files.iter().filter(move |(name, _)| name == known));
        let known = Vec::from_iter(known);
        if known.is_empty() {
            return Err(format!("holds none of the settings of {}", SITE_FILES.join(", ")));
        }
        for (file, settings) in known {
            for (name, value) in settings.0.iter().filter(|(_, value)| !value.is_null()) {
                let value = scalar(value).ok_or_else(|| format!("{name} of {file} must be a text or a number"))?;
                let property = Property::plain(name, value, self.path.display());
                self.configuration.set_from(Path::new(&format!("{file}.xml")), property);
            }
        }
        Ok(())
    }

    fn set(&mut self, name: &str, value: impl ToString) {
        self.configuration.set(Property::plain(name, value.to_string(), self.path.display()));
    }

    fn copy(&mut self, object: Object, field: &str, name: &str) {
        object.text(field).into_iter().for_each(|value| self.set(name, value));
    }

    /// `text` goes on from the file's name.
    fn note(&mut self, text: impl AsRef<str>) {
        self.configuration.notices.push(Notice::about(self.path.display()).text(format!(" {}", text.as_ref())));
    }

    fn set_allocations(&mut self, text: String) {
        self.configuration.allocation_file = Some(self.path.to_owned());
        self.configuration.exported_allocations = Some((self.path.to_owned(), text));
    }
}

fn property_name(property: Object) -> Option<String> {
    property.text("name").or_else(|| property.text("key"))
}
