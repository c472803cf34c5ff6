//! A file, or an entry of a zip archive, unpacked by whichever codec its first bytes name.

use std::fmt::{self, Display};
use std::fs::File;
use std::io::{self, BufReader, Cursor, Read};
use std::path::{Path, PathBuf};

use flate2::read::{DeflateDecoder, MultiGzDecoder};
use rawzip::{CompressionMethod, ZipArchive, ZipArchiveEntryWayfinder};

use super::blocks::{BlockCodec, Blocks};
use super::bytes::ReadBytes;
use crate::{Error, Result, input, limits};

const ZIP_MAGIC: &[u8] = b"PK\x03\x04";
const GZIP_MAGIC: &[u8] = &[0x1f, 0x8b];
const ZSTD_MAGIC: &[u8] = &[0x28, 0xb5, 0x2f, 0xfd];

#[derive(Clone, Debug)]
pub(crate) struct Source {
    /// An entry's path goes on from that of its archive.
    path: PathBuf,
    entry: Option<ZipEntry>,
    stored_bytes: u64,
}

#[derive(Clone, Debug)]
struct ZipEntry {
    archive: PathBuf,
    place: ZipArchiveEntryWayfinder,
    method: CompressionMethod,
}

impl Source {
    /// The file itself, or its entries if it is a zip archive.
    pub fn all_in(path: &Path) -> Result<Vec<Source>> {
        let (file, stored_bytes) = input::open_plain(path)?;
        if (&file).up_to(ZIP_MAGIC.len()).map_err(input::unreadable(path))? == ZIP_MAGIC {
            return zip_entries(path, file, stored_bytes).map_err(input::unreadable(path));
        }
        Ok(vec![Source { path: path.to_owned(), entry: None, stored_bytes }])
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn name(&self) -> &str {
        self.path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
    }

    pub fn error(&self, problem: impl Display) -> Error {
        Error::in_file(&self.path, problem)
    }

    /// Enough of the content to tell its format.
    pub fn first_bytes(&self) -> Result<Vec<u8>> {
        self.read(|content| content.up_to(512).map_err(input::unreadable(&self.path)))
    }

    /// The most that it may unpack to.
    pub fn limit(&self) -> u64 {
        unpacked_limit(self.stored_bytes)
    }

    /// Lends the unpacked content to `consume`. Reading past the limit fails with [`io::ErrorKind::FileTooLarge`].
    pub fn read<T>(&self, consume: impl FnOnce(&mut dyn Read) -> Result<T>) -> Result<T> {
        let unpack = |stored: &mut dyn Read| {
            consume(&mut input::SizeLimited::new(
                unpacked(stored).map_err(input::unreadable(&self.path))?,
                self.limit(),
            ))
        };
        let Some(entry) = &self.entry else { return unpack(&mut input::open_plain(&self.path)?.0) };

        let damaged = |error| self.error(format_args!("cannot be read: {error}"));
        let mut buffer = vec![0; rawzip::RECOMMENDED_BUFFER_SIZE];
        let archive = ZipArchive::from_file(input::open_plain(&entry.archive)?.0, &mut buffer).map_err(damaged)?;
        let stored = archive.get_entry(entry.place).map_err(damaged)?;
        match entry.method {
            CompressionMethod::STORE => unpack(&mut stored.verifying_reader(stored.reader())),
            CompressionMethod::DEFLATE => unpack(&mut stored.verifying_reader(DeflateDecoder::new(stored.reader()))),
            _ => Err(self.error("is zipped by a method other than deflate; unzip it first")),
        }
    }
}

impl Display for Source {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.path.display().fmt(formatter)
    }
}

/// As in a folder, hidden files are passed over.
fn zip_entries(path: &Path, file: File, mut unclaimed_bytes: u64) -> io::Result<Vec<Source>> {
    let damaged = |error| io::Error::other(format!("a damaged or incomplete zip archive: {error}"));
    let mut buffer = vec![0; rawzip::RECOMMENDED_BUFFER_SIZE];
    let archive = ZipArchive::from_file(file, &mut buffer).map_err(damaged)?;
    let (mut entries, mut sources) = (archive.entries(&mut buffer), Vec::new());
    while let Some(entry) = entries.next_entry().map_err(damaged)? {
        // Entries that share their bytes would multiply the limit on unpacking.
        let stored_bytes = entry.compressed_size_hint();
        let overlap = || io::Error::other("the entries of this zip archive are larger than the archive");
        unclaimed_bytes = unclaimed_bytes.checked_sub(stored_bytes).ok_or_else(overlap)?;

        let name = String::from_utf8_lossy(entry.file_path().as_ref()).into_owned();
        let parts: Vec<&str> = name.split(['/', '\\']).filter(|part| !part.is_empty() && *part != ".").collect();
        if !entry.is_dir() && !parts.iter().any(|part| part.starts_with('.')) {
            let entry =
                ZipEntry { archive: path.to_owned(), place: entry.wayfinder(), method: entry.compression_method() };
            sources.push(Source { path: path.join(parts.join("/")), entry: Some(entry), stored_bytes });
        }
    }
    Ok(sources)
}

pub(super) fn unpacked_limit(stored_bytes: u64) -> u64 {
    stored_bytes.saturating_mul(limits::LOG_UNPACKED_RATIO).saturating_add(limits::LOG_LINE_BYTES as u64)
}

pub(super) fn unpacked<'a>(stored: &'a mut dyn Read) -> io::Result<Box<dyn Read + 'a>> {
    let magic = stored.up_to(8)?;
    let stored = Cursor::new(magic.clone()).chain(stored);
    Ok(match BlockCodec::of(&magic) {
        Some(codec) => Box::new(Blocks::new(codec, BufReader::new(stored))),
        None if magic.starts_with(ZSTD_MAGIC) => Box::new(zstd::Decoder::new(stored)?),
        None if magic.starts_with(GZIP_MAGIC) => Box::new(MultiGzDecoder::new(stored)),
        None => Box::new(stored),
    })
}
