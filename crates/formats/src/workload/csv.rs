//! A row for each job, as saved from a spreadsheet. Columns are named like a scenario's `[[jobs]]` fields or Hadoop's keys.

use super::rows::{Row, Rows};
use super::{Format, Trace};
use crate::error::{bad_value, closest, quoted};
use crate::scenario::jobs;
use crate::scenario::table::{Table, Value};
use crate::{Notice, Result, limits, units};
use yarnsim_model::Time;

const TEXTS: [&str; 4] = ["name", "id", "user", "queue"];
const NUMBERS: [&str; 11] = [
    "submit",
    "maps",
    "reduces",
    "input",
    "shuffle",
    "output",
    "map_time",
    "reduce_time",
    "kill_after",
    "count",
    "every",
];

#[derive(PartialEq)]
enum Column {
    /// With the unit of the cells that have none, as in `submit (s)` or `input_mb`.
    Field(&'static str, String),
    Setting(String),
    Unknown,
}

impl Column {
    fn named(heading: &str) -> Column {
        let heading = heading.trim_start_matches(['#', ' ']);
        let key = heading.strip_prefix("hadoop.").unwrap_or(heading);
        if ["mapreduce.", "mapred.", "yarn.", "yarnsim.", "dfs.", "io."]
            .iter()
            .any(|start| key.to_lowercase().starts_with(start))
        {
            return Column::Setting(key.to_lowercase());
        }
        let words = words(heading);
        let words = match words.as_str() {
            "job" | "job_name" => "name",
            "job_id" | "source_id" => "id",
            words => words,
        };
        let (stem, unit) = words.rsplit_once('_').unwrap_or((words, ""));
        let is_unit = !unit.is_empty()
            && (units::size(&format!("1{unit}")).is_ok() || units::duration(&format!("1{unit}")).is_ok());
        let mut fields = TEXTS.iter().chain(&NUMBERS);
        match fields.find(|&&field| field == words || field.replace('_', "") == words) {
            Some(field) => Column::Field(field, String::new()),
            None => NUMBERS
                .iter()
                .find(|&&field| field == stem && is_unit)
                .map_or(Column::Unknown, |field| Column::Field(field, unit.into())),
        }
    }
}

/// `Map Time (s)` becomes `map_time_s`.
fn words(heading: &str) -> String {
    let lower = heading.to_lowercase();
    lower.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty()).collect::<Vec<_>>().join("_")
}

/// Whether a row is this format's header. A SWIM file's is not, and is told by its column of gaps between submissions.
pub(super) fn is_header(row: &Row) -> bool {
    let known = row.cells.iter().filter(|cell| Column::named(cell) != Column::Unknown).count();
    let is_swims =
        row.cells.get(2).is_some_and(|cell| ["gap", "inter"].iter().any(|word| cell.to_lowercase().contains(word)));
    let is_sole = row.cells.len() == 1 && NUMBERS.contains(&words(&row.cells[0]).as_str());
    (known >= 2 || is_sole) && !is_swims
}

pub(super) fn read(mut rows: Rows) -> Result<Trace> {
    let mut trace = Trace::default();
    let header = loop {
        match rows.next()? {
            Some(row) if is_header(&row) => break row,
            Some(_) => {}
            None => return Ok(trace),
        }
    };
    let columns = columns(&header).map_err(|problem| rows.error(&header, problem))?;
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
    let mut declared = limits::Declared::default();
    while let Some(row) = rows.next()? {
        if row.cells.len() > columns.len() {
            let problem = format!(
                "this row has {} cells, but the header has {}; quote a cell that holds the separator",
                row.cells.len(),
                columns.len()
            );
            return Err(rows.error(&row, problem));
        }
        // Files that were joined repeat their header.
        if row.cells != header.cells {
            let add = |job| trace.add(job, Format::Csv, &[]);
            jobs::read(&table(&row, &columns, &rows)?, &[], &mut declared, add)?;
        }
    }
    Ok(trace)
}

fn columns(header: &Row) -> Result<Vec<Column>, String> {
    limits::at_most(header.cells.len(), limits::COLUMNS, "columns")?;
    let mut columns: Vec<Column> = Vec::new();
    for heading in &header.cells {
        let column = Column::named(heading);
        let repeats = |earlier: &Column| match (earlier, &column) {
            (Column::Field(earlier, _), Column::Field(field, _)) => earlier == field,
            (earlier, column) => earlier == column && *column != Column::Unknown,
        };
        if columns.iter().any(repeats) {
            return Err(format!("the column {} comes twice; remove one", quoted(heading)));
        }
        if column == Column::Unknown
            && let Some(meant) = closest(&words(heading), NUMBERS.into_iter().chain(["queue"]))
                .filter(|meant| heading.len() > 3 && !header.cells.iter().any(|cell| words(cell) == *meant))
        {
            return Err(format!("unknown column {}; did you mean {meant:?}?", quoted(heading)));
        }
        columns.push(column);
    }
    Ok(columns)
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
