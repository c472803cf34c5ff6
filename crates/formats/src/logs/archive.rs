//! A zip archive of logs that is held in memory, so that what they hold need never reach a disk.

use std::io::{self, Read};

use flate2::read::DeflateDecoder;
use rawzip::{CompressionMethod, ZipArchive};

use super::source::{unpacked, unpacked_limit};
use crate::input::SizeLimited;

/// Gives `visit` the name and the content of each file, unpacked by whichever codec Spark used.
pub fn for_each_in_archive(
    archive: &[u8],
    mut visit: impl FnMut(&str, &mut dyn Read) -> io::Result<()>,
) -> io::Result<()> {
    let damaged = |error| io::Error::new(io::ErrorKind::InvalidData, format!("a damaged zip archive: {error}"));
    let mut unclaimed_bytes = archive.len() as u64;
    let archive = ZipArchive::from_slice(archive).map_err(damaged)?;
    let mut entries = archive.entries();
    while let Some(entry) = entries.next_entry().map_err(damaged)? {
        if entry.is_dir() {
            continue;
        }
        let stored = archive.get_entry(entry.wayfinder()).map_err(damaged)?;
        // Entries that share their bytes would multiply the limit on unpacking.
        let stored_bytes = stored.data().len() as u64;
        let overlap = || io::Error::new(io::ErrorKind::InvalidData, "the entries of a zip archive overlap");
        unclaimed_bytes = unclaimed_bytes.checked_sub(stored_bytes).ok_or_else(overlap)?;
        let mut content: Box<dyn Read> = match entry.compression_method() {
            CompressionMethod::STORE => Box::new(stored.data()),
            _ => Box::new(DeflateDecoder::new(stored.data())),
        };
        let name = String::from_utf8_lossy(entry.file_path().as_ref()).into_owned();
        visit(&name, &mut SizeLimited::new(unpacked(&mut content)?, unpacked_limit(stored_bytes)))?;
    }
    Ok(())
}
