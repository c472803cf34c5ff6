//! A capture's folder. Each file appears whole or not at all, so a capture that was cut off can go on.

use std::fs::{self, File};
use std::io::{self, BufReader, Write};
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tempfile::{NamedTempFile, TempDir};
use yarnsim_formats::{captured, input};
use yarnsim_model::Time;

use crate::names::Names;
use crate::{Error, Result};

pub(crate) const NODES: &str = "nodes.json";
pub(crate) const APPS: &str = "jobs/apps.json";
const CONF_FILES: [&str; 3] = ["yarn-site.xml", "capacity-scheduler.xml", "fair-scheduler.xml"];
const SCENARIO: &str = "\
# A captured cluster. A later capture into this folder leaves this file as it is.
conf = \"conf\"
topology = \"nodes.json\"

[[workloads]]
path = \"jobs\"
";

#[derive(Default, Deserialize, Serialize)]
pub(crate) struct Manifest {
    pub hadoop_version: String,
    pub anonymised: bool,
    /// The times in which applications may have ended that no capture saw. The first may have no start.
    pub gaps: Vec<(Option<Time>, Time)>,
    /// What a run of the folder says.
    pub notes: Vec<String>,
}

pub(crate) struct Folder {
    path: PathBuf,
    pub manifest: Manifest,
    pub names: Names,
    saved_names: usize,
    _lock: File,
}

impl Folder {
    /// Refuses a folder that this capture cannot start or add to, and changes nothing.
    pub fn check(path: &Path, anonymise: bool) -> Result<()> {
        let refuse = |problem: String| Err(Error::Input(format!("{}: {problem}", path.display())));
        if !captured::is_capture(path) {
            return match fs::read_dir(path).map(|mut entries| entries.next()) {
                Ok(None) => Ok(()),
                Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
                _ => refuse("this is neither a capture nor an empty folder; name a new one".into()),
            };
        }
        match (read::<Manifest>(&manifest_file(path))?.anonymised, anonymise) {
            (true, false) => refuse("this capture is anonymised; add --anonymise, or name a new folder".into()),
            (false, true) => refuse("this capture already has real names; name a new folder".into()),
            (true, true) if !names_file(path).is_file() => refuse(format!(
                "its names are not in {}; put that back, or name a new folder",
                names_file(path).display()
            )),
            _ => Ok(()),
        }
    }

    pub fn open(path: &Path, anonymise: bool) -> Result<Folder> {
        fs::create_dir_all(path).map_err(Error::writing(path))?;
        let lock = File::create(path.join(".lock")).map_err(Error::writing(path))?;
        if let Err(fs::TryLockError::WouldBlock) = lock.try_lock() {
            return Err(Error::Failed(format!("{}: another capture is writing to this folder", path.display())));
        }
        let is_new = !captured::is_capture(path);
        let manifest = if is_new { Manifest::default() } else { read(&manifest_file(path))? };
        let mut names: Names =
            if anonymise && names_file(path).exists() { read(&names_file(path))? } else { Names::default() };
        names.anonymises = anonymise;
        let manifest = Manifest { anonymised: anonymise, ..manifest };
        Ok(Folder { path: path.to_owned(), manifest, names, saved_names: usize::MAX, _lock: lock })
    }

    pub fn has(&self, name: &str) -> bool {
        self.path.join(name).exists()
    }

    /// The default if there is no such file.
    pub fn read<T: DeserializeOwned + Default>(&self, name: &str) -> Result<T> {
        if self.has(name) { read(&self.path.join(name)) } else { Ok(T::default()) }
    }

    pub fn write_manifest(&mut self) -> Result<()> {
        let text = serde_json::to_string_pretty(&self.manifest).expect("it is plain data") + "\n";
        self.write(&format!("{}/{}", captured::JOBS, captured::MANIFEST), text.as_bytes())
    }

    /// Writes these files of `conf/`, and removes those of a scheduler that the cluster no longer has.
    pub fn write_conf(&mut self, files: &[(&str, String)]) -> Result<()> {
        files.iter().try_for_each(|(name, text)| self.write(&format!("conf/{name}"), text.as_bytes()))?;
        let former = CONF_FILES.iter().filter(|name| files.iter().all(|(other, _)| other != *name));
        let mut former = former.map(|name| self.path.join("conf").join(name)).filter(|file| file.exists());
        former.try_for_each(|file| fs::remove_file(&file).map_err(Error::writing(&file)))?;
        if self.has(captured::SCENARIO) { Ok(()) } else { self.write(captured::SCENARIO, SCENARIO.as_bytes()) }
    }

    /// It is packed if its name ends in `.gz`.
    pub fn write_json(&mut self, name: &str, value: &impl Serialize) -> Result<()> {
        let text = serde_json::to_vec(value).expect("it is plain data");
        if !name.ends_with(".gz") {
            return self.write(name, &text);
        }
        let mut packed = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
        let packed = packed.write_all(&text).and_then(|()| packed.finish()).expect("it is written to memory");
        self.write(name, &packed)
    }

    pub fn write(&mut self, name: &str, content: &[u8]) -> Result<()> {
        let path = self.place(name)?;
        replace(&path, content).map_err(Error::writing(&path))
    }

    /// A hidden folder, which no reader looks into.
    pub fn scratch(&self) -> Result<TempDir> {
        TempDir::new_in(&self.path).map_err(Error::writing(&self.path))
    }

    pub fn keep(&mut self, scratch: TempDir, name: &str) -> Result<()> {
        let path = self.place(name)?;
        fs::rename(scratch.keep(), &path).map_err(Error::writing(&path))
    }

    /// Makes ready for a file. No file may hold a stand-in that is not saved, or a later capture would use it again.
    fn place(&mut self, name: &str) -> Result<PathBuf> {
        if self.names.anonymises && self.saved_names != self.names.len() {
            let file = names_file(&self.path);
            let text = serde_json::to_vec_pretty(&self.names).expect("it is plain data");
            replace(&file, &text).map_err(Error::writing(&file))?;
            self.saved_names = self.names.len();
        }
        let path = self.path.join(name);
        fs::create_dir_all(path.parent().expect("it is in the folder")).map_err(Error::writing(&path))?;
        Ok(path)
    }
}

/// Beside the folder, so that it stays behind when the folder is passed on.
pub(crate) fn names_file(folder: &Path) -> PathBuf {
    let plain = || folder.components().collect();
    let mut name =
        if folder.file_name().is_some() { plain() } else { folder.canonicalize().unwrap_or_else(|_| plain()) }
            .into_os_string();
    name.push(".names.json");
    name.into()
}

fn manifest_file(folder: &Path) -> PathBuf {
    folder.join(captured::JOBS).join(captured::MANIFEST)
}

fn read<T: DeserializeOwned>(path: &Path) -> Result<T> {
    let damaged =
        |error| Error::Input(format!("{}: {error}; restore it, or capture into a new folder", path.display()));
    serde_json::from_reader(BufReader::new(input::open(path)?)).map_err(damaged)
}

/// Only its owner can read the file.
fn replace(path: &Path, content: &[u8]) -> io::Result<()> {
    let mut file = NamedTempFile::new_in(path.parent().unwrap_or(Path::new(".")))?;
    file.write_all(content)?;
    file.as_file().sync_data()?;
    file.persist(path).map(drop).map_err(|error| error.error)
}
