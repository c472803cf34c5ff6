//! Which files of a configuration folder count.

use std::path::{Path, PathBuf};

use super::Configuration;
use crate::{Error, Result, input};

/// The files that Hadoop loads, in their order. The last is its load simulator's.
const LOADED: [&str; 7] = [
    "core-site.xml",
    "hdfs-site.xml",
    "mapred-site.xml",
    "yarn-site.xml",
    "resource-types.xml",
    "capacity-scheduler.xml",
    "sls-runner.xml",
];

const WORKERS: [&str; 2] = ["workers", "slaves"];

impl Configuration {
    /// Reads the files that Hadoop would. A folder that has none of them is a plain collection of XML files.
    pub(super) fn add_folder(&mut self, folder: &Path) -> Result<()> {
        self.workers = workers_in(folder).or(self.workers.take());
        let mut others = input::files_under(folder, 1)?;
        others.retain(|file| file.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("xml")));
        if others.is_empty() && self.workers.is_none() {
            return Err(Error::in_file(folder, "holds no XML file; name the one with yarn-site.xml, often etc/hadoop"));
        }
        let loaded: Vec<PathBuf> =
            LOADED.iter().map(|name| folder.join(name)).filter(|file| others.contains(file)).collect();
        if loaded.is_empty() {
            return others.iter().try_for_each(|file| self.add_file(file));
        }
        loaded.iter().try_for_each(|file| self.add_file(file))?;
        for file in others.iter().filter(|file| !self.files.contains(file)) {
            if input::read_text(file)
                .is_ok_and(|text| text.contains(">yarn.scheduler.") && !text.contains("<allocations"))
            {
                let name = file.display();
                self.notices.push(format!("{name} is not a file that Hadoop loads; give it to --conf to have it read"));
            }
        }
        Ok(())
    }
}

/// How the keys start that have no effect in this file: the ResourceManager never loads `mapred-site.xml`, and only the
/// Capacity scheduler loads its own file.
pub(super) fn unread_in(path: &Path) -> &'static [&'static str] {
    match path.file_name().and_then(|name| name.to_str()) {
        Some("mapred-site.xml") => &["yarn.scheduler.", "yarn.resourcemanager."],
        Some("capacity-scheduler.xml") => {
            &["yarn.resourcemanager.scheduler.", "yarn.cluster.", "yarn.nodemanager.", "yarn.scheduler.fair."]
        }
        _ => &[],
    }
}

pub(crate) fn is_workers_file(path: &Path) -> bool {
    WORKERS.iter().any(|name| path.ends_with(name))
}

/// Hadoop ships a `workers` file that says `localhost`, which describes nobody's cluster.
fn workers_in(folder: &Path) -> Option<PathBuf> {
    let lists_hosts = |text: String| {
        text.lines().map(str::trim).any(|line| !["", "localhost"].contains(&line) && !line.starts_with('#'))
    };
    WORKERS.iter().map(|name| folder.join(name)).find(|file| input::read_text(file).is_ok_and(lists_hosts))
}
