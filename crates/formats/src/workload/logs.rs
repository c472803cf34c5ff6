//! Spark's event logs and Tez's histories as jobs.

use std::path::PathBuf;

use rayon::prelude::*;

use super::Trace;
use super::detect::Format;
use crate::logs::{self, Attempts, Damage, Found, LoggedApplication};
use crate::{Error, Notice, Result, spark, tez};

/// Sorts the files. Those that are surely something else are not opened, since a history server has very many.
pub(super) fn find(files: &[PathBuf]) -> Result<Found> {
    let is_other =
        |file: &PathBuf| file.extension().is_some_and(|extension| extension == "jhist" || extension == "xml");
    let (others, candidates): (Vec<_>, Vec<_>) = files.iter().cloned().partition(is_other);
    let mut found = logs::find(&candidates)?;
    found.others.extend(others);
    Ok(found)
}

/// One result for each application, and an error for each of their logs that is refused. Only the logs that are being
/// read are in memory.
pub(super) fn read(found: &Found) -> Vec<Result<Trace>> {
    let of_spark =
        found.spark.par_iter().map(|files| trace(files.read(), Format::Spark, spark::application, |log| &log.damage));
    let of_tez =
        found.tez.par_iter().map(|files| trace(files.read(), Format::Tez, tez::application, |history| &history.damage));
    of_spark.chain(of_tez).flatten_iter().collect()
}

fn trace<Log>(
    Attempts { attempts, left_out }: Attempts<Log>,
    format: Format,
    application: fn(&[Log]) -> Result<LoggedApplication>,
    damage: fn(&Log) -> &Damage,
) -> Vec<Result<Trace>> {
    let trace = || {
        let LoggedApplication { spec, held, run, came_in_bulk, remarks } = application(&attempts)?;
        let mut trace = Trace { came_in_bulk, ..Trace::default() };
        held.iter()
            .filter_map(|containers| containers.host.as_ref())
            .for_each(|host| _ = trace.seen_hosts.add(host, None));
        let id = spec.source_id.clone();
        trace.add(spec, format, &remarks).map_err(|problem| Error::new(id, problem))?;
        trace.jobs[0].held = held.into();
        trace.jobs[0].run = Some(run.into());
        trace.notices.extend(attempts.iter().filter_map(|log| damage(log).problems.first()).map(Notice::partly_read));
        Ok(trace)
    };
    (!attempts.is_empty()).then(trace).into_iter().chain(left_out.into_iter().map(Err)).collect()
}
