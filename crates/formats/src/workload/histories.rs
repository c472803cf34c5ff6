//! A job history with the configuration that lies beside it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Context, Format, Trace};
use crate::recorded::RecordedJob;
use crate::{Error, Notice, Result, hadoop};

const CONF_ENDINGS: [&str; 2] = ["_conf.xml", "_conf.xml.gz"];

/// Whether a history server keeps this file beside a history.
pub(super) fn is_companion(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    CONF_ENDINGS.iter().chain(&[".summary"]).any(|ending| name.ends_with(ending))
}

/// `alone` is whether the user named this file, and not a folder that holds it.
pub(super) fn complete(mut job: RecordedJob, path: &Path, alone: bool, context: &Context) -> Result<Trace> {
    let mut trace = Trace::default();
    let mut remark = Some(super::neighbours::WITHOUT_CONF);
    let mut sought = conf_candidates(path, &job.id);
    let found = sought.iter().position(|conf| conf.is_file());
    match found.map(|index| hadoop::read_job_conf(&sought[index], context.modelled)) {
        Some(Ok(conf)) => (job.inherited, job.own, remark) = (Arc::new(conf.inherited), Arc::new(conf.own), None),
        Some(Err(error)) if alone => return Err(error),
        Some(Err(error)) => trace.notices.push(Notice::left_out(&error)),
        None => {}
    }
    if alone {
        sought.truncate(found.map_or(sought.len(), |index| index + 1));
        trace.sought_confs = sought;
    }
    trace.add_recorded(&job, Format::History, remark).map_err(|problem| Error::in_file(path, problem))?;
    Ok(trace)
}

/// Where the job's configuration may be: it is named after the start of the history's name, or after the job.
fn conf_candidates(path: &Path, id: &str) -> Vec<PathBuf> {
    let start = path.file_name().and_then(|name| name.to_str()?.split(['-', '.']).next());
    let stems = start.into_iter().chain([id]).filter(|stem| !stem.is_empty() && !stem.contains(['/', '\\']));
    stems.flat_map(|stem| CONF_ENDINGS.map(|ending| path.with_file_name(format!("{stem}{ending}")))).collect()
}
