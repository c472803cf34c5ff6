//! Job histories (`.jhist`) in Avro's JSON or binary encoding, which Hadoop reads with `JobHistoryParser`.

mod avro;
mod event;
mod event_reader;
mod job_builder;

use std::io::BufRead;
use std::path::Path;

use event_reader::{Encoding, EventReader, MAX_PREAMBLE_BYTES};
use job_builder::JobBuilder;
pub(crate) use job_builder::{MAX_LOST_HOSTS, task_of};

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
    let mut events = EventReader::open(reader, path)?;
    let mut builder = JobBuilder::default();
    events.for_each(|event| builder.add(event))?;
    builder.finish().map_err(|problem| events.error(problem))
}

#[cfg(test)]
mod tests;
