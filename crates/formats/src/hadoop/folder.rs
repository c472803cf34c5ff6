//! Which files of a configuration folder are read.

use std::path::{Path, PathBuf};

use super::Configuration;
use crate::{Error, Notice, Result, input};

/// The files that Hadoop loads, in their order. The last is its load simulator's.
const LOADED: [&str; 8] = [
    "core-site.xml",
    "hdfs-site.xml",
    "mapred-site.xml",
    "yarn-site.xml",
    "resource-types.xml",
    "node-resources.xml",
    "capacity-scheduler.xml",
    "sls-runner.xml",
];

/// Those of the frameworks, which are read from any folder that has them.
const OF_FRAMEWORKS: [&str; 2] = ["tez-site.xml", super::spark_defaults::FILE_NAME];

const WORKERS: [&str; 2] = ["workers", "slaves"];

impl Configuration {
    pub(super) fn add_folder(&mut self, folder: &Path) -> Result<()> {
        self.workers = workers_in(folder).or(self.workers.take());
        let (loaded, others) = configuration_files(folder)?;
        if loaded.is_empty() && self.workers.is_none() {
            return Err(Error::in_file(folder, "holds no XML file; name the one with yarn-site.xml, often etc/hadoop"));
        }
        loaded.iter().try_for_each(|file| self.add_file(file))?;
        for file in others.iter().filter(|file| !self.files.contains(file)) {
            if input::read_text(file)
                .is_ok_and(|text| text.contains(">yarn.scheduler.") && !text.contains("<allocations"))
            {
                let text = " is not a file that Hadoop loads; give it to --conf to have it read";
                self.notices.push(Notice::about(file.display()).text(text));
            }
        }
        Ok(())
    }
}

/// The files that would be loaded, and the other XML files. A folder that has none of Hadoop's is a plain collection, of
/// which all are loaded.
fn configuration_files(folder: &Path) -> Result<(Vec<PathBuf>, Vec<PathBuf>)> {
    let mut all = input::files_under(folder, 1)?;
    let present =
        |names: &[&str]| Vec::from_iter(names.iter().map(|name| folder.join(name)).filter(|file| all.contains(file)));
    let (mut loaded, of_frameworks) = (present(&LOADED), present(&OF_FRAMEWORKS));
    all.retain(|file| file.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("xml")));
    all.retain(|file| !of_frameworks.contains(file));
    if loaded.is_empty() {
        return Ok(([all, of_frameworks].concat(), Vec::new()));
    }
    loaded.extend(of_frameworks);
    all.retain(|file| !loaded.contains(file));
    Ok((loaded, all))
}

/// The files that are read because they lie in this folder.
pub(crate) fn files_read(folder: &Path) -> Result<Vec<PathBuf>> {
    Ok(configuration_files(folder)?.0.into_iter().chain(workers_in(folder)).collect())
}

/// Prefixes of the keys that have no effect in this file: the ResourceManager never loads `mapred-site.xml`, and only the
/// Capacity scheduler loads its own file.
pub(super) fn prefixes_ignored_in(path: &Path) -> &'static [&'static str] {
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
