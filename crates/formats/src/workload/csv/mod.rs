//! A row for each job or each stage, as saved from a spreadsheet. Columns are named like a scenario's `[[jobs]]` fields
//! or Hadoop's keys.

mod columns;
mod stage_rows;

use columns::{Column, Layout, OF_CONTAINERS, TEXTS};
pub(super) use columns::{Renames, is_header};
use stage_rows::StageRows;
use yarnsim_model::Time;

use super::rows::{Row, Rows};
use super::{Format, Trace};
use crate::error::{bad_value, quoted};
use crate::scenario::jobs;
use crate::scenario::table::{Table, Value};
use crate::{Error, Notice, Result, limits, units};

pub(super) fn read(mut rows: Rows, renames: &Renames) -> Result<Trace> {
    let mut trace = Trace::default();
    let (header, mut first_row) = loop {
        let Some(row) = rows.next()? else {
            return Err(Error::in_file(rows.path, "has no header with the columns that are to be renamed"));
        };
        match renames.header(row.cells.len()) {
            Some(cells) => break (Row { line: row.line, cells }, Some(row)),
            None if renames.is_header(&row) => break (row, None),
            None => {}
        }
    };
    let Layout { columns, has_stages } =
        Layout::of(&header.cells, renames).map_err(|problem| rows.error(&header, problem))?;
    let ignored = header
        .cells
        .iter()
        .zip(&columns)
        .filter(|(heading, column)| **column == Column::Unknown && !heading.is_empty());
    let ignored: Vec<String> = ignored.map(|(heading, _)| quoted(heading)).collect();
    if !ignored.is_empty() {
        let notice = Notice::new("columns of ").file(rows.path.display());
        trace.notices.push(notice.text(format!(" that were ignored: {}", ignored.join(", "))));
    }
    let (mut declared, mut stages) = (limits::Declared::default(), StageRows::default());
    while let Some(row) = first_row.take().map_or_else(|| rows.next(), |row| Ok(Some(row)))? {
        if row.cells.len() > columns.len() {
            let problem = format!(
                "this row has {} cells, but the header has {}; quote a cell that holds the separator",
                row.cells.len(),
                columns.len()
            );
            return Err(rows.error(&row, problem));
        }
        // Files that were joined repeat their header.
        if row.cells == header.cells {
            continue;
        }
        let table = table(&row, &columns, &rows)?;
        if has_stages {
            stages.add(table)?;
        } else {
            let add = |job| trace.add(job, Format::Csv, &[]);
            jobs::read(&with_containers(table, &columns)?, &[], &mut declared, add)?;
        }
    }
    stages.finish(&mut trace)?;
    Ok(trace)
}

/// Makes the cells that describe containers one group of a job's `containers`.
fn with_containers(mut job: Table, columns: &[Column]) -> Result<Table> {
    let mut group = Table::new(&job.origin);
    (group.entries, job.entries) = job.entries.into_iter().partition(|entry| OF_CONTAINERS.contains(&&*entry.key));
    if !group.entries.is_empty() || !columns.iter().any(Column::is_of_mapreduce) {
        group.get("containers", units::whole(0..=limits::TASKS))?;
        group.entries.iter_mut().filter(|entry| entry.key == "containers").for_each(|entry| entry.key = "count".into());
        job.set("containers", group, &job.origin.clone());
    }
    Ok(job)
}

fn table(row: &Row, columns: &[Column], rows: &Rows) -> Result<Table> {
    let origin = format!("{}:{}", rows.path.display(), row.line);
    let mut table = Table::new(&origin);
    if row.is_total() || (row.cells.len() == 1 && columns.len() > 2 && !rows.last_had_separator()) {
        return Err(rows.not_a_job(row));
    }
    for (cell, column) in row.cells.iter().zip(columns).filter(|(cell, _)| !cell.is_empty()) {
        let number =
            |name: &str| rows.plain_number(cell).map_err(|problem| rows.error(row, bad_value(name, cell, &problem)));
        match column {
            Column::Field(field, _) if TEXTS.contains(field) => table.set(field, Value::text(cell), &origin),
            Column::Field("submit", _) if let Some(Time(millis)) = units::date(cell) => {
                table.set("submit", Value::Text(format!("{millis}ms")), &origin)
            }
            Column::Field(field, unit) => {
                let number = number(field)?;
                let unit = if number.parse::<f64>().is_ok() { unit.as_str() } else { "" };
                let amount = number + unit;
                if let Some(Err(problem)) = (*field == "submit").then(|| units::duration(&amount)) {
                    let problem = format!("{problem}; a date is written as in 2024-03-01 09:30:00");
                    return Err(rows.error(row, bad_value(field, cell, &problem)));
                }
                table.set(field, Value::Text(amount), &origin);
            }
            Column::Setting(key) => {
                table.set_in("hadoop", key, Value::text(units::without_zero_fraction(&number(key)?)), &origin)
            }
            Column::Unknown => {}
        }
    }
    Ok(table)
}
