//! SWIM traces: a job a row, with its arrival and its input, shuffle and output bytes.

use yarnsim_model::conf::ByteSize;
use yarnsim_model::{JobSpec, Key, MapReduceWork, Settings, Time, Work};

use super::rows::{Row, Rows};
use crate::error::bad_value;
use crate::keys::{SWIM_MAX_REDUCES, SWIM_MAX_WRITE_PER_TASK, SWIM_SHUFFLE_PER_REDUCE};
use crate::{Error, Result, limits, units};

/// The longer layout goes on with the job's input and output paths.
const COLUMNS: [&str; 6] = ["job", "submit seconds", "gap seconds", "input bytes", "shuffle bytes", "output bytes"];

pub(super) fn read(mut rows: Rows, settings: &Settings) -> Result<Vec<JobSpec>> {
    let rules = Rules::new(settings)?;
    let mut jobs = Vec::new();
    while let Some(row) = rows.next()? {
        let is_heading = jobs.is_empty() && !row.cells.iter().skip(1).any(|cell| cell.parse::<f64>().is_ok());
        if !is_heading {
            jobs.push(job(&row, &rules).map_err(|problem| rows.error(&row, problem))?);
        }
    }
    if jobs.is_empty() {
        return Err(Error::in_file(rows.path, "holds no jobs"));
    }
    Ok(jobs)
}

fn job(row: &Row, rules: &Rules) -> Result<JobSpec, String> {
    if row.cells.len() < COLUMNS.len() {
        return Err(format!("a SWIM row has 6 columns ({}), but this has {}", COLUMNS.join(", "), row.cells.len()));
    }
    let blame = |column: usize| move |problem: String| bad_value(COLUMNS[column], &row.cells[column], &problem);
    let seconds =
        |column: usize| units::number(0.0..=(limits::TIME / 1000) as f64)(&row.cells[column]).map_err(blame(column));
    let bytes = |column: usize| units::size(&row.cells[column]).map_err(blame(column));
    let submit = Time((seconds(1)? * 1000.0).round() as u64);
    seconds(2)?;
    let work = Work::MapReduce(rules.tasks(bytes(3)?, bytes(4)?, bytes(5)?));
    let job = JobSpec { source_id: row.cells[0].clone(), submit, ..JobSpec::new(&row.cells[0], work) };
    limits::check_job(&job).map(|()| job)
}

/// SWIM gives bytes only, so these rules give the tasks.
struct Rules {
    shuffle_per_reduce: u64,
    max_reduces: u64,
    max_write_per_task: u64,
    block: u64,
}

impl Rules {
    fn new(settings: &Settings) -> Result<Rules> {
        let bytes = |key: &Key| match settings.get(key)? {
            ByteSize(0) => Err(settings.error(key.name, "expected more than 0 bytes")),
            ByteSize(bytes) => Ok(bytes),
        };
        Ok(Rules {
            shuffle_per_reduce: bytes(&SWIM_SHUFFLE_PER_REDUCE)?,
            max_reduces: settings.get_within(&SWIM_MAX_REDUCES, 1..=u64::from(limits::TASKS))?,
            max_write_per_task: bytes(&SWIM_MAX_WRITE_PER_TASK)?,
            block: bytes(&Key { name: "dfs.blocksize", default: "128m", meaning: "" })?,
        })
    }

    fn tasks(&self, input: u64, shuffle: u64, output: u64) -> MapReduceWork {
        let writers = |bytes: u64| bytes.div_ceil(self.max_write_per_task);
        let (maps, reduces) = match shuffle {
            0 => (writers(output), 0),
            _ => {
                (writers(shuffle), shuffle.div_ceil(self.shuffle_per_reduce).min(self.max_reduces).max(writers(output)))
            }
        };
        let count = |tasks: u64| u32::try_from(tasks).unwrap_or(u32::MAX);
        MapReduceWork {
            maps: (maps > input.div_ceil(self.block).max(1)).then(|| count(maps)),
            reduces: Some(count(reduces)),
            input_bytes: input,
            shuffle_bytes: Some(shuffle),
            output_bytes: Some(output),
            ..MapReduceWork::default()
        }
    }
}
