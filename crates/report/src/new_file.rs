//! Writes a file that the user has named, and never over one that is there.

use std::fs::{self, File};
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::Path;

use crate::{Error, Result};

/// Refuses now what [`write()`] would refuse after long work. It leaves nothing behind.
pub fn check(path: &Path) -> Result<()> {
    drop(create(path)?);
    fs::remove_file(path).map_err(Error::writing(path))
}

/// A file that cannot be completed is removed.
pub fn write(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    write_with(path, |file| file.write_all(contents.as_ref()))
}

pub(crate) fn write_with(path: &Path, fill: impl FnOnce(&mut BufWriter<File>) -> io::Result<()>) -> Result<()> {
    let mut file = BufWriter::new(create(path)?);
    let written = fill(&mut file).and_then(|()| file.flush());
    drop(file);
    written.inspect_err(|_| _ = fs::remove_file(path)).map_err(Error::writing(path))
}

fn create(path: &Path) -> Result<File> {
    File::create_new(path).map_err(|error| match error.kind() {
        ErrorKind::AlreadyExists => {
            Error::input(path.display(), "this file already exists; name a new one, or remove it")
        }
        ErrorKind::StorageFull | ErrorKind::QuotaExceeded => Error::writing(path)(error),
        _ => Error::input(path.display(), format!("cannot write this file: {error}; name another")),
    })
}
