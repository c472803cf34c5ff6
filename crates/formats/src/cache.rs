//! Keeps what was read from input files, so that the variants of a study do not each read them again.

use std::collections::HashMap;
use std::fmt::{self, Debug};
use std::fs::{self, Metadata};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use crate::workload::ParsedFiles;
use crate::{Result, input, limits};

/// Parsed workloads and checksums, for the plans that [share](crate::Plan::share_inputs) it.
///
/// Each use looks at the files' sizes and times first, and reads a file again if they have changed.
#[derive(Default)]
pub struct InputCache {
    // No lock is held while reading: a thread that waits for rayon may take up another variant, and would deadlock.
    checksums: Mutex<HashMap<PathBuf, (FileVersions, String)>>,
    workloads: Mutex<HashMap<Vec<PathBuf>, Arc<ParsedFiles>>>,
}

const UNPOISONED: &str = "nothing panics under this lock";

impl InputCache {
    /// Whether any workload has been parsed.
    pub fn has_workloads(&self) -> bool {
        !self.workloads.lock().expect(UNPOISONED).is_empty()
    }

    pub(crate) fn workload(&self, paths: &[PathBuf]) -> Option<Arc<ParsedFiles>> {
        self.workloads.lock().expect(UNPOISONED).get(paths).cloned()
    }

    /// Replaces what was kept for these paths, so that memory does not grow with the number of variants.
    pub(crate) fn keep_workload(&self, paths: &[PathBuf], parsed: ParsedFiles) {
        self.workloads.lock().expect(UNPOISONED).insert(paths.to_vec(), Arc::new(parsed));
    }
}

impl Debug for InputCache {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("InputCache").finish_non_exhaustive()
    }
}

/// [`input::checksum`], from the cache if there is one and the files are as they were.
pub(crate) fn checksum(path: &Path, cache: Option<&InputCache>) -> Result<String> {
    let Some(cache) = cache else { return input::checksum(path) };
    let versions = FileVersions::of(&[path.to_owned()]);
    if let Some((kept_versions, checksum)) = cache.checksums.lock().expect(UNPOISONED).get(path)
        && *kept_versions == versions
    {
        return Ok(checksum.clone());
    }
    let checksum = input::checksum(path)?;
    cache.checksums.lock().expect(UNPOISONED).insert(path.to_owned(), (versions, checksum.clone()));
    Ok(checksum)
}

/// What the file system says of some files, and of those in some folders. `None` is for one that cannot be found.
#[derive(PartialEq)]
pub(crate) struct FileVersions(Vec<(PathBuf, Option<FileVersion>)>);

impl FileVersions {
    pub fn of(paths: &[PathBuf]) -> FileVersions {
        let files_under = |path: &PathBuf| input::files_under(path, limits::NESTING).unwrap_or(vec![path.clone()]);
        let with_version = |file: PathBuf| {
            let version = fs::metadata(&file).ok().map(FileVersion::of);
            (file, version)
        };
        FileVersions(paths.iter().flat_map(files_under).map(with_version).collect())
    }
}

#[derive(PartialEq)]
struct FileVersion {
    length: u64,
    modified: Option<SystemTime>,
    /// The inode and its time of change, which show a file that was replaced or given its old time back.
    #[cfg(unix)]
    inode: (u64, i64, i64),
}

impl FileVersion {
    fn of(metadata: Metadata) -> FileVersion {
        #[cfg(unix)]
        use std::os::unix::fs::MetadataExt;
        FileVersion {
            length: metadata.len(),
            modified: metadata.modified().ok(),
            #[cfg(unix)]
            inode: (metadata.ino(), metadata.ctime(), metadata.ctime_nsec()),
        }
    }
}
