//! Which files of a configuration folder count.

use std::path::{Path, PathBuf};

use super::Configuration;
use crate::{Error, Result, input};

/// The files that Hadoop's daemons and jobs load, in their order.
const LOADED: [&str; 6] = [
    "core-site.xml",
    "hdfs-site.xml",
    "mapred-site.xml",
    "yarn-site.xml",
    "resource-types.xml",
    "capacity-scheduler.xml",
];

impl Configuration {
    /// Reads the files that Hadoop would. A folder that has none of them is a plain collection of XML files.
    pub(super) fn add_folder(&mut self, folder: &Path) -> Result<()> {
        let mut files: Vec<PathBuf> =
            LOADED.iter().map(|name| folder.join(name)).filter(|file| file.exists()).collect();
        if files.is_empty() {
            files = input::files_under(folder, 1)?;
            files.retain(|file| file.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("xml")));
        }
        if files.is_empty() {
            return Err(Error::in_file(
                folder,
                "holds no XML file; name the folder with yarn-site.xml, often etc/hadoop",
            ));
        }
        files.iter().try_for_each(|file| self.add_file(file))
    }
}
