//! A job history with the configuration that lies beside it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Context, Format, Trace};
use crate::{Error, Result, hadoop, history, input};

const CONF_ENDINGS: [&str; 2] = ["_conf.xml", "_conf.xml.gz"];

/// Whether a history server keeps this file beside a history.
pub(super) fn is_companion(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    CONF_ENDINGS.iter().chain(&[".summary"]).any(|ending| name.ends_with(ending))
}

pub(super) fn read(path: &Path, alone: bool, context: &Context) -> Result<Trace> {
    let mut job = history::read(input::open(path)?, path)?;
    let mut trace = Trace::default();
    let mut remark = Some("job histories without a readable _conf.xml, run with the settings that their records imply");
    match conf_beside(path, &job.id).map(|conf| hadoop::read_job_conf(&conf, context.modelled)) {
        Some(Ok(conf)) => (job.inherited, job.own, remark) = (Arc::new(conf.inherited), Arc::new(conf.own), None),
        Some(Err(error)) if alone => return Err(error),
        Some(Err(error)) => trace.notices.push(format!("left out {error}")),
        None => {}
    }
    trace.add_recorded(&job, Format::History, remark).map_err(|problem| Error::in_file(path, problem))?;
    Ok(trace)
}

/// It is named after the start of the history's name, or after the job.
pub(crate) fn conf_beside(path: &Path, id: &str) -> Option<PathBuf> {
    let name = path.file_name()?.to_str()?;
    let stems =
        [name.split(['-', '.']).next()?, id].into_iter().filter(|stem| !stem.is_empty() && !stem.contains(['/', '\\']));
    let names = stems.flat_map(|stem| CONF_ENDINGS.map(|ending| format!("{stem}{ending}")));
    names.map(|name| path.with_file_name(name)).find(|conf| conf.is_file())
}
