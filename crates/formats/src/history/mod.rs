//! Job histories (`.jhist`) in Avro's JSON or binary encoding, which Hadoop reads with `JobHistoryParser`.

mod assembly;
mod avro;
mod event;
mod stream;

use std::io::BufRead;
use std::path::Path;

use assembly::Assembly;
use stream::{Encoding, MAX_PREAMBLE_BYTES, Stream};

use crate::Error;
use crate::recorded::RecordedJob;

/// Whether a file that starts with these bytes is a job history.
pub fn recognises(head: &[u8]) -> bool {
    head[..head.len().min(MAX_PREAMBLE_BYTES)]
        .split(|&byte| byte == b'\n')
        .any(|line| Encoding::named_by(line).is_some())
}

/// Reads one history, without its configuration. One that is damaged or unfinished is an error that says where it
/// breaks. `path` is only for messages.
pub fn read(reader: impl BufRead, path: &Path) -> Result<RecordedJob, Error> {
    let mut stream = Stream::open(reader, path)?;
    let mut assembly = Assembly::default();
    stream.for_each(|event| assembly.add(event))?;
    assembly.finish().map_err(|problem| stream.error(problem))
}

#[cfg(test)]
mod tests;
