//! The `batch_task` table of Alibaba's cluster trace of 2018. A row is a stage, which it calls a task, and whose name
//! says what it reads: `R5_3_4` is stage 5, and follows stages 3 and 4.

use std::collections::BTreeMap;

use yarnsim_model::{Distribution, JobSpec, Resource, Settings, Time};
use yarnsim_tez::TezWork;

use super::rows::{Row, Rows};
use super::skipped::Skipped;
use super::staged::{Runner, Stage, StagedJob};
use super::{Format, Trace};
use crate::error::bad_value;
use crate::keys::BATCH_TASK_MACHINE_MEMORY;
use crate::{Notice, Result, limits, units};

/// In the order of the published file, which has no header.
const COLUMNS: [&str; 9] =
    ["task_name", "instance_num", "job_name", "task_type", "status", "start_time", "end_time", "plan_cpu", "plan_mem"];
const STATES: [&str; 7] = ["Terminated", "Running", "Failed", "Waiting", "Ready", "Cancelled", "Interrupted"];

/// Where each of [`COLUMNS`] is.
type Places = [usize; COLUMNS.len()];

/// Whether a row is the table's header or one of its rows, even a faulty one.
pub(super) fn recognises(row: &Row) -> bool {
    let is_state = |cell: &String| STATES.iter().any(|state| state.eq_ignore_ascii_case(cell));
    let is_job = |cell: &String| cell.strip_prefix("j_").is_some_and(|number| number.parse::<u64>().is_ok());
    let is_row = (7..=COLUMNS.len()).contains(&row.cells.len())
        && (is_job(&row.cells[2]) || (is_state(&row.cells[4]) && row.cells[5].parse::<f64>().is_ok()));
    is_row || is_header(row)
}

fn place(header: &Row, column: &str) -> Option<usize> {
    header.cells.iter().position(|cell| cell.to_lowercase().replace([' ', '-'], "_") == column)
}

fn is_header(row: &Row) -> bool {
    // Most rows are told by their second cell, which is a number.
    row.cells.get(1).is_some_and(|cell| cell.parse::<u32>().is_err())
        && COLUMNS.iter().filter(|column| place(row, column).is_some()).count() > COLUMNS.len() / 2
}

fn places(header: &Row) -> Result<Places, String> {
    let mut places = [usize::MAX; COLUMNS.len()];
    for (found, column) in places.iter_mut().zip(COLUMNS).filter(|&(_, column)| column != "task_type") {
        let lacking =
            || format!("Alibaba's batch_task table has a column {column}; --column names those of another table");
        *found = place(header, column).ok_or_else(lacking)?;
    }
    Ok(places)
}

/// The memory of the largest machine, of which `plan_mem` is a percentage.
pub(super) fn machine_mb(settings: &Settings) -> Result<i64> {
    Ok(settings.get_within(&BATCH_TASK_MACHINE_MEMORY, 1..=limits::MEMORY_MB)?)
}

pub(super) fn read(mut rows: Rows, settings: &Settings) -> Result<Trace> {
    let machine_mb = machine_mb(settings)?;
    let mut jobs = BTreeMap::<String, Result<(Time, Vec<Stage>), String>>::new();
    let mut columns = None;
    while let Some(row) = rows.next()? {
        if is_header(&row) {
            columns = Some(places(&row).map_err(|problem| rows.error(&row, problem))?);
            continue;
        }
        columns = columns.or_else(|| recognises(&row).then(|| std::array::from_fn(|place| place)));
        let Some(columns) = columns else { continue };
        let cells = columns.map(|place| row.cells.get(place).map_or("", String::as_str));
        let [_, _, name, ..] = cells;
        if name.is_empty() {
            return Err(rows.not_a_job(&row));
        }
        let job = jobs.entry(name.to_owned()).or_insert(Ok((Time::NEVER, Vec::new())));
        match (&mut *job, stage(cells, &rows, machine_mb)) {
            (Ok((submit, stages)), Ok((start, stage))) => {
                *submit = start.min(*submit);
                stages.push(stage);
            }
            (Ok(_), Err(problem)) => *job = Err(format!("line {}: {problem}", row.line)),
            (Err(_), _) => {}
        }
        limits::at_most(jobs.len(), limits::JOBS as usize, "jobs").map_err(|problem| rows.error(&row, problem))?;
    }

    let (mut trace, mut skipped) = (Trace::default(), Skipped::default());
    let zero = jobs.values().flatten().map(|&(submit, _)| submit).min().unwrap_or(Time::ZERO);
    let blank = JobSpec::new("", TezWork::new(Default::default()));
    for (name, job) in jobs {
        let added = job.and_then(|(submit, stages)| {
            let spec =
                JobSpec { source_id: name.clone(), name: name.clone(), submit: Time(submit - zero), ..blank.clone() };
            let (spec, remark) = StagedJob { spec, runner: Runner::Containers, stages }.into_spec()?;
            trace.add(spec, Format::BatchTask, &[remark])
        });
        added.unwrap_or_else(|problem| skipped.add(name, problem));
    }
    skipped.report("jobs", rows.path, &mut trace)?;
    if trace.jobs.is_empty() {
        return Ok(trace);
    }
    trace.notices.push(Notice::new(format!(
        "took plan_mem for a percentage of {} = {machine_mb}, and each instance to last as long as its task",
        BATCH_TASK_MACHINE_MEMORY.name
    )));
    Ok(trace)
}

/// With its start.
fn stage(cells: [&str; COLUMNS.len()], rows: &Rows, machine_mb: i64) -> Result<(Time, Stage), String> {
    let [name, _, _, _, status, ..] = cells;
    if !status.eq_ignore_ascii_case(STATES[0]) {
        return Err(bad_value("status", status, "the task did not end well within the trace"));
    }
    let wrong = |column: usize| move |problem: String| bad_value(COLUMNS[column], cells[column], &problem);
    let number = |column: usize, range| {
        rows.plain_number(cells[column]).and_then(|cell| units::number(range)(&cell)).map_err(wrong(column))
    };
    let tasks =
        rows.plain_number(cells[1]).and_then(|cell| units::whole(1..=limits::TASKS)(&cell)).map_err(wrong(1))?;
    // A time of 0 is outside the trace.
    let last = (limits::TIME / 1000) as f64;
    let start = number(5, 1.0..=last)?;
    let (start, end) = ((start * 1000.0) as u64, (number(6, start..=last)? * 1000.0) as u64);
    let vcores = (number(7, 0.0..=limits::VCORES as f64 * 100.0)? / 100.0).ceil().max(1.0);
    let memory_mb = (number(8, 0.0..=100.0)? / 100.0 * machine_mb as f64).round().max(1.0);
    let (name, reads) = links(name);
    let size = Some(Resource::new(memory_mb as i64, vcores as i64));
    Ok((Time(start), Stage { name, reads, tasks, time: Distribution::Fixed(end - start), size }))
}

/// The number of a stage, and those of the stages that it reads. A name of any other form stands alone.
fn links(name: &str) -> (String, Vec<String>) {
    let is_number = |part: &&str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
    let mut parts = name.trim_start_matches(char::is_alphabetic).split('_');
    match parts.next().filter(is_number) {
        Some(number) => (number.to_owned(), parts.filter(is_number).map(str::to_owned).collect()),
        None => (name.to_owned(), Vec::new()),
    }
}
