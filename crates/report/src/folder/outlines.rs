//! `gantt.csv`: the sample of each job's attempts that its chart is drawn from.

use std::collections::BTreeMap;
use std::path::Path;

use yarnsim_model::GanttBar;

use super::{OUTLINES, damaged, read_rows};
use crate::Result;

/// A job's number, and then the fields of a [`GanttBar`].
pub(super) const COLUMNS: &str = "job,kind,task,requested_ms,start_ms,shuffle_finish_ms,finish_ms,state,speculative";

/// The bars of the jobs with these numbers.
pub(crate) fn read_outlines(folder: &Path, jobs: impl Iterator<Item = u32>) -> Result<BTreeMap<u32, Vec<GanttBar>>> {
    let path = folder.join(OUTLINES);
    let mut outlines: BTreeMap<u32, Vec<GanttBar>> = jobs.map(|job| (job, Vec::new())).collect();
    let read = read_rows(&path, |_, row| {
        let job = str::from_utf8(&row[0]).ok().and_then(|job| job.parse().ok());
        if let Some(bars) = job.and_then(|job| outlines.get_mut(&job)) {
            bars.push(row.deserialize::<(u32, GanttBar)>(None)?.1);
        }
        Ok(())
    });
    read.map_err(|error| damaged(&path, error))?;
    Ok(outlines)
}
