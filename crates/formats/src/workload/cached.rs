//! Decides whether workload files that were parsed for one variant of a study serve for another.

use std::path::PathBuf;

use yarnsim_model::Key;

use super::csv::Renames;
use super::detect::{Content, Format};
use super::{Context, Trace, apps, batch_task, files, sls, swim};
use crate::Result;
use crate::cache::FileVersions;

/// A trace, with everything that parsing it depended on.
pub(crate) struct ParsedFiles {
    trace: Trace,
    files: FileVersions,
    sought_confs: FileVersions,
    modelled: Vec<Key>,
    columns: Renames,
    readers: Vec<(Content, ReaderSettings)>,
}

/// What the reader of one kind of file takes from the scenario. `None` stands for settings that it refuses.
#[derive(PartialEq)]
enum ReaderSettings {
    Nothing,
    Apps(Option<apps::Assumptions>),
    Sls(Option<sls::Defaults>),
    Synth { defaults: Option<sls::Defaults>, seed: u64 },
    Swim(Option<swim::Rules>),
    BatchTask { machine_mb: Option<i64> },
}

impl ReaderSettings {
    fn of(content: Content, context: &Context) -> ReaderSettings {
        let settings = &context.settings;
        match content {
            Content::Jobs(Format::Apps) | Content::Apps(_) => {
                ReaderSettings::Apps(apps::Assumptions::new(settings).ok())
            }
            Content::Jobs(Format::Sls) | Content::Hosts => ReaderSettings::Sls(sls::Defaults::new(settings).ok()),
            Content::Jobs(Format::Synth) => {
                ReaderSettings::Synth { defaults: sls::Defaults::new(settings).ok(), seed: context.seed }
            }
            Content::Jobs(Format::Swim) => ReaderSettings::Swim(swim::Rules::new(settings).ok()),
            Content::Jobs(Format::BatchTask) => {
                ReaderSettings::BatchTask { machine_mb: batch_task::machine_mb(settings).ok() }
            }
            Content::Jobs(
                Format::History | Format::Rumen | Format::Spark | Format::Tez | Format::Csv | Format::Generator,
            )
            | Content::FetchedJob
            | Content::HostsInXml
            | Content::Configuration
            | Content::Manifest
            | Content::Other(_) => ReaderSettings::Nothing,
        }
    }
}

/// [`files::read`], from the context's cache where that gives the same.
pub(super) fn read(paths: &[PathBuf], columns: &Renames, context: &Context) -> Result<Trace> {
    let Some(cache) = context.cache.filter(|_| !paths.is_empty()) else { return files::read(paths, columns, context) };
    let files = FileVersions::of(paths);
    if let Some(parsed) = cache.workload(paths)
        && parsed.files == files
        && parsed.sought_confs == FileVersions::of(&parsed.trace.sought_confs)
        && parsed.columns == *columns
        && parsed.modelled == context.modelled.keys()
        && parsed.readers.iter().all(|(content, settings)| *settings == ReaderSettings::of(*content, context))
    {
        return Ok(parsed.trace.clone());
    }
    let trace = files::read(paths, columns, context)?;
    let parsed = ParsedFiles {
        trace: trace.clone(),
        files,
        sought_confs: FileVersions::of(&trace.sought_confs),
        columns: columns.clone(),
        modelled: context.modelled.keys().to_vec(),
        readers: trace.contents.iter().map(|&content| (content, ReaderSettings::of(content, context))).collect(),
    };
    cache.keep_workload(paths, parsed);
    Ok(trace)
}
