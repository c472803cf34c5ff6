//! Reads files and folders of workloads, several files at a time.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::csv::Renames;
use super::detect::{Content, Format, detect};
use super::rows::Rows;
use super::{Context, Trace, apps, batch_task, csv, histories, logs, rumen, sls, swim, synth, topology};
use crate::{Error, Notice, Result, captured, fetched, hadoop, history, input, limits};

/// Files are merged after each batch of this many, which bounds the memory that unshared settings take.
const BATCH: usize = 128;
/// Beyond this many, files that were left out are only counted.
const MAX_NAMED: usize = 20;

/// A file that cannot be read is an error if it was named itself, and a notice if it lies in a folder. A damaged Spark
/// or Tez log is a notice whenever something else has jobs.
pub(super) fn read(paths: &[PathBuf], columns: &Renames, context: &Context) -> Result<Trace> {
    let mut files = Vec::new();
    for path in paths {
        let alone = !path.is_dir();
        let found = input::files_under(path, limits::NESTING)?.into_iter();
        // A job's configuration is read with its history.
        files.extend(found.filter(|file| alone || !histories::is_companion(file)).map(|file| (file, alone)));
    }
    let (file_count, mut merged) = (files.len(), Merged::default());
    let found = logs::find(&Vec::from_iter(files.iter().map(|(file, _)| file.clone())))?;
    let has_folders = files.iter().any(|&(_, alone)| !alone);
    for trace in logs::read(&found).into_iter().chain(found.left_out.into_iter().map(Err)) {
        match trace {
            Ok(trace) => merged.add(trace),
            Err(error) => merged.left_out.push(error),
        }
    }
    let others = HashSet::<PathBuf>::from_iter(found.others);
    files.retain(|(file, _)| others.contains(file));
    for batch in files.chunks(BATCH) {
        let read = |(file, alone): &(PathBuf, bool)| match content_of(file, columns) {
            Ok(content) => (Some(content), read_file(file, content, *alone, paths.len() > 1, columns, context)),
            Err(error) => (None, Err(error)),
        };
        let traces: Vec<_> = batch.par_iter().map(read).collect();
        for ((content, trace), (_, alone)) in traces.into_iter().zip(batch) {
            let contents = &mut merged.trace.contents;
            contents.extend(content.filter(|content| !contents.contains(content)));
            match trace {
                Ok(trace) => merged.add(trace),
                Err(error) if *alone => return Err(error),
                Err(error) => merged.left_out.push(error),
            }
        }
    }
    let Merged { mut trace, mut left_out, .. } = merged;
    if trace.jobs.is_empty() && !has_folders && !left_out.is_empty() {
        return Err(left_out.swap_remove(0));
    }
    trace.notices.extend(left_out.iter().take(MAX_NAMED).map(Notice::left_out));
    if !left_out.is_empty() {
        trace.notices.push(Notice::new(format!("files left out: {} of {file_count}", left_out.len())));
    }
    Ok(trace)
}

fn content_of(path: &Path, columns: &Renames) -> Result<Content> {
    if hadoop::is_workers_file(path) {
        return Ok(Content::Hosts);
    }
    if path.ends_with(captured::MANIFEST) {
        return Ok(Content::Manifest);
    }
    Ok(match detect(path)? {
        // A table whose headings are not ours may look like anything.
        Content::Jobs(Format::Swim | Format::BatchTask) | Content::Other(_) if !columns.is_empty() => {
            Content::Jobs(Format::Csv)
        }
        content => content,
    })
}

fn read_file(
    path: &Path,
    content: Content,
    alone: bool,
    among_others: bool,
    columns: &Renames,
    context: &Context,
) -> Result<Trace> {
    let text = || input::open_text(path);
    match content {
        Content::Jobs(Format::History) => {
            histories::complete(history::read(input::open(path)?, path)?, path, alone, context)
        }
        Content::FetchedJob => histories::complete(fetched::read(text()?, path)?, path, alone, context),
        Content::Jobs(Format::Rumen) => rumen::read(text()?, path, context),
        Content::Apps(encoding) => apps::read(path, encoding, context),
        Content::Jobs(Format::Sls) => sls::read(text()?, path, context),
        Content::Jobs(Format::Synth) => synth::read(text()?, path, context),
        Content::Jobs(Format::Swim) => swim::read(Rows::new(text()?, path)?, &context.settings),
        Content::Jobs(Format::Csv | Format::Generator) => csv::read(Rows::new(text()?, path)?, columns),
        Content::Jobs(Format::BatchTask) => batch_task::read(Rows::new(text()?, path)?, &context.settings),
        Content::Manifest => Ok(Trace { notices: captured::notices(path)?, ..Trace::default() }),
        Content::Jobs(Format::Spark | Format::Tez | Format::Apps) => unreachable!("no file is detected as these"),
        Content::Hosts | Content::HostsInXml => topology::read_file(path, context),
        // A shell's `*` names a job's configuration along with its history.
        Content::Configuration if among_others && histories::is_companion(path) => Ok(Trace::default()),
        Content::Configuration => Err(Error::in_file(path, "is a configuration, not a workload; give it to --conf")),
        Content::Other(what) => Err(Error::in_file(path, what)),
    }
}

#[derive(Default)]
struct Merged {
    trace: Trace,
    files: usize,
    left_out: Vec<Error>,
}

impl Merged {
    fn add(&mut self, mut trace: Trace) {
        for job in &mut trace.jobs {
            job.file = self.files;
            self.trace.shared.share(&mut job.spec);
        }
        // One file often has all the jobs, and they are too many to copy.
        if self.files == 0 {
            self.trace.jobs = trace.jobs;
        } else {
            self.trace.jobs.extend(trace.jobs);
        }
        self.files += 1;
        self.trace.came_in_bulk |= trace.came_in_bulk;
        self.trace.seen_hosts.extend(trace.seen_hosts);
        self.trace.listed_hosts.extend(trace.listed_hosts);
        self.trace.sought_confs.extend(trace.sought_confs);
        self.trace.notices.extend(trace.notices);
    }
}
