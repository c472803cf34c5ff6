//! Rows of cells, whatever separates them.

use std::io::{self, BufRead, Read};
use std::path::Path;

use crate::{Error, Result, input};

/// Tabs, commas, semicolons or bars; failing those, runs of spaces.
const SEPARATORS: [u8; 4] = *b"\t,;|";
/// How much of a file decides its separator.
const SAMPLE_BYTES: u64 = 16 << 10;

pub(super) struct Row {
    pub line: u64,
    /// Trimmed, and without the empty ones at the end.
    pub cells: Vec<String>,
}

/// The rows that are neither blank nor `#` comments.
pub(super) struct Rows<'a> {
    pub path: &'a Path,
    reader: csv::Reader<Box<dyn Read + 'a>>,
    separator: u8,
    record: csv::ByteRecord,
}

impl<'a> Rows<'a> {
    pub fn new(mut text: impl BufRead + 'a, path: &'a Path) -> Result<Rows<'a>> {
        let mut sample = Vec::new();
        text.by_ref().take(SAMPLE_BYTES).read_to_end(&mut sample).map_err(input::unreadable(path))?;
        let separator = separator(&sample);
        let whole: Box<dyn Read> = Box::new(io::Cursor::new(sample).chain(text));
        let reader =
            csv::ReaderBuilder::new().has_headers(false).flexible(true).delimiter(separator).from_reader(whole);
        Ok(Rows { path, reader, separator, record: csv::ByteRecord::new() })
    }

    pub fn error(&self, row: &Row, problem: impl Into<String>) -> Error {
        Error::at_line(self.path, row.line, problem)
    }

    pub fn next(&mut self) -> Result<Option<Row>> {
        while self.reader.read_byte_record(&mut self.record).map_err(|error| Error::in_file(self.path, error))? {
            let cells = self.record.iter().map(|cell| String::from_utf8_lossy(cell).trim().to_owned());
            let mut cells: Vec<String> = cells.filter(|cell| self.separator != b' ' || !cell.is_empty()).collect();
            while cells.pop_if(|cell| cell.is_empty()).is_some() {}
            if cells.first().is_some_and(|first| !first.starts_with('#')) {
                return Ok(Some(Row { line: self.record.position().map_or(0, csv::Position::line), cells }));
            }
        }
        Ok(None)
    }
}

/// The separator that the most lines have. Between equals, the one that the header has most of.
fn separator(sample: &[u8]) -> u8 {
    let lines: Vec<&[u8]> =
        sample.split(|byte| b"\r\n".contains(byte)).filter(|line| !line.starts_with(b"#")).collect();
    let score = |separator: &u8| {
        let counts: Vec<usize> =
            lines.iter().map(|line| line.iter().filter(|&byte| byte == separator).count()).collect();
        (counts.iter().filter(|&&count| count > 0).count(), counts.into_iter().find(|&count| count > 0))
    };
    SEPARATORS.into_iter().rev().max_by_key(score).filter(|best| score(best).0 > 0).unwrap_or(b' ')
}
