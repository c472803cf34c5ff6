//! What the columns of a table mean: by their headings, or by a workload's `columns`.

use std::collections::BTreeMap;

use crate::error::{closest, quoted, suggest};
use crate::scenario::table::Table;
use crate::workload::rows::Row;
use crate::{Result, limits, units};

pub(super) const TEXTS: [&str; 7] = ["name", "id", "user", "queue", "stage", "reads", "framework"];
const OF_ANY_JOB: [&str; 5] = ["name", "id", "user", "queue", "submit"];
const OF_WHOLE_JOBS: [&str; 3] = ["kill_after", "count", "every"];
const OF_MAPREDUCE: [&str; 7] = ["maps", "reduces", "input", "shuffle", "output", "map_time", "reduce_time"];
pub(super) const OF_CONTAINERS: [&str; 4] = ["containers", "time", "memory", "vcores"];
pub(super) const OF_STAGES: [&str; 7] = ["stage", "reads", "tasks", "time", "memory", "vcores", "framework"];
const SYNONYMS: [(&str, &str); 6] = [
    ("job", "name"),
    ("job_name", "name"),
    ("job_id", "id"),
    ("source_id", "id"),
    ("after", "reads"),
    ("parents", "reads"),
];

fn fields() -> impl Iterator<Item = &'static str> {
    [&OF_ANY_JOB[..], &OF_WHOLE_JOBS, &OF_MAPREDUCE, &OF_CONTAINERS, &OF_STAGES].concat().into_iter()
}

#[derive(PartialEq)]
pub(super) enum Column {
    /// With the unit of the cells that have none, as in `submit (s)` or `input_mb`.
    Field(&'static str, String),
    Setting(String),
    Unknown,
}

impl Column {
    fn named(heading: &str) -> Column {
        let heading = heading.trim_start_matches(['#', ' ']);
        let key = heading.strip_prefix("hadoop.").unwrap_or(heading).to_lowercase();
        let starts = ["mapreduce.", "mapred.", "yarn.", "yarnsim.", "dfs.", "io.", "spark.", "tez."];
        if starts.iter().any(|start| key.starts_with(start)) {
            // Only Spark's keys have capitals.
            let is_cased = key.starts_with("spark.") && heading.starts_with("spark.");
            return Column::Setting(if is_cased { heading.to_owned() } else { key });
        }
        let words = words(heading);
        let words = SYNONYMS.iter().find(|(synonym, _)| *synonym == words).map_or(words.as_str(), |&(_, field)| field);
        let (stem, unit) = words.rsplit_once('_').unwrap_or((words, ""));
        let is_unit = !unit.is_empty()
            && (units::size(&format!("1{unit}")).is_ok() || units::duration(&format!("1{unit}")).is_ok());
        match fields().find(|&field| field == words || field.replace('_', "") == words) {
            Some(field) => Column::Field(field, String::new()),
            None => fields()
                .find(|field| *field == stem && is_unit && !TEXTS.contains(field))
                .map_or(Column::Unknown, |field| Column::Field(field, unit.into())),
        }
    }

    fn is_among(&self, fields: &[&str]) -> bool {
        matches!(self, Column::Field(field, _) if fields.contains(field))
    }

    pub fn is_of_mapreduce(&self) -> bool {
        let counts = ["mapreduce.job.maps", "mapreduce.job.reduces", "mapred.map.tasks", "mapred.reduce.tasks"];
        self.is_among(&OF_MAPREDUCE) || matches!(self, Column::Setting(key) if counts.contains(&key.as_str()))
    }
}

/// `Map Time (s)` becomes `map_time_s`.
fn words(heading: &str) -> String {
    let lower = heading.to_lowercase();
    lower.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty()).collect::<Vec<_>>().join("_")
}

/// Whether a row is this format's header. A SWIM file's is not, and is told by its column of gaps between submissions.
pub(in crate::workload) fn is_header(row: &Row) -> bool {
    let known = row.cells.iter().filter(|cell| Column::named(cell) != Column::Unknown).count();
    let is_swims =
        row.cells.get(2).is_some_and(|cell| ["gap", "inter"].iter().any(|word| cell.to_lowercase().contains(word)));
    let is_sole = matches!(&row.cells[..], [only] if OF_MAPREDUCE.contains(&words(only).as_str()));
    (known >= 2 || is_sole) && !is_swims
}

/// A workload's `columns`: our heading for each of a table's own, or for each position from 1 in one without a header.
#[derive(Clone, Default, PartialEq)]
pub(in crate::workload) struct Renames(BTreeMap<String, String>);

impl Renames {
    pub fn read(workload: &Table) -> Result<Renames> {
        let heading = |text: &str| match Column::named(text) {
            Column::Unknown if !text.is_empty() => Err(suggest(&words(text), &Vec::from_iter(fields()))),
            _ => Ok(text.to_owned()),
        };
        let entries = workload.flattened("columns")?.into_iter();
        entries.map(|entry| Ok((words(&entry.key), entry.read(heading)?))).collect::<Result<_>>().map(Renames)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Of a table that has none, and whose first row is this long.
    pub(super) fn header(&self, length: usize) -> Option<Vec<String>> {
        let positions: Option<Vec<usize>> = self.0.keys().map(|key| key.parse().ok()).collect();
        let last = positions?.into_iter().max()?.clamp(length, limits::COLUMNS + length);
        Some((1..=last).map(|position| position.to_string()).collect())
    }

    pub(super) fn is_header(&self, row: &Row) -> bool {
        if self.is_empty() { is_header(row) } else { row.cells.iter().any(|cell| self.0.contains_key(&words(cell))) }
    }
}

/// The columns of one table.
pub(super) struct Layout {
    pub columns: Vec<Column>,
    /// Whether each row is a stage of a job, and not a whole one.
    pub has_stages: bool,
}

impl Layout {
    pub fn of(header: &[String], renames: &Renames) -> Result<Layout, String> {
        limits::at_most(header.len(), limits::COLUMNS, "columns")?;
        if let Some(absent) = renames.0.keys().find(|&own| !header.iter().any(|heading| words(heading) == *own)) {
            return Err(format!(
                "there is no column {} to rename; the header has {}",
                quoted(absent),
                quoted(&header.join(", "))
            ));
        }
        let named = |heading: &String| Column::named(renames.0.get(&words(heading)).unwrap_or(heading));
        let mut columns = Vec::from_iter(header.iter().map(named));
        let has = |fields: &[&str]| columns.iter().any(|column| column.is_among(fields));
        let is_mapreduce = columns.iter().any(Column::is_of_mapreduce);
        let has_stages = has(&["stage"]) && has(&["time"]);
        let has_containers = has(&["time"]) && (has(&["containers"]) || !is_mapreduce);
        let read = match (has_stages, has_containers) {
            (true, _) => [&OF_ANY_JOB[..], &OF_STAGES].concat(),
            (_, true) => [&OF_ANY_JOB[..], &OF_WHOLE_JOBS, &OF_MAPREDUCE, &OF_CONTAINERS].concat(),
            _ => [&OF_ANY_JOB[..], &OF_WHOLE_JOBS, &OF_MAPREDUCE].concat(),
        };
        if !has_stages && has(&["tasks"]) && !has(&["containers"]) && has_containers {
            return Err("`tasks` belongs to a table with a `stage` column; for whole jobs, call it `containers`".into());
        }
        // Somebody else's headings may be close to ours by chance.
        if renames.is_empty() {
            let likely = if is_mapreduce { &[][..] } else { &["containers", "memory", "vcores", "tasks"] };
            check_spelling(
                header,
                &columns,
                &[&["submit", "queue"], &OF_WHOLE_JOBS[..], &OF_MAPREDUCE, likely].concat(),
            )?;
        }
        if !(has_stages || has_containers || is_mapreduce) {
            return Err(format!(
                "no column describes work, so this is not a workload; add one of {}, or `time` for containers, or say \
                 which column that is with --column HEADING=time",
                OF_MAPREDUCE.join(", ")
            ));
        }
        let is_unread = |column: &&mut Column| matches!(column, Column::Field(..)) && !column.is_among(&read);
        columns.iter_mut().filter(is_unread).for_each(|column| *column = Column::Unknown);
        check_repeats(header, &columns)?;
        Ok(Layout { columns, has_stages })
    }
}

fn check_spelling(header: &[String], columns: &[Column], fields: &[&str]) -> Result<(), String> {
    for (heading, _) in header.iter().zip(columns).filter(|(it, column)| **column == Column::Unknown && it.len() > 3) {
        let meant = closest(&words(heading), fields.iter().copied());
        if let Some(meant) = meant.filter(|&meant| !header.iter().any(|cell| words(cell) == meant)) {
            return Err(format!("unknown column {}; did you mean {meant:?}?", quoted(heading)));
        }
    }
    Ok(())
}

fn check_repeats(header: &[String], columns: &[Column]) -> Result<(), String> {
    for (place, column) in columns.iter().enumerate() {
        let repeats = |earlier: &Column| match (earlier, column) {
            (Column::Field(earlier, _), Column::Field(field, _)) => earlier == field,
            (earlier, column) => earlier == column && *column != Column::Unknown,
        };
        if columns[..place].iter().any(repeats) {
            return Err(format!("the column {} comes twice; remove one", quoted(&header[place])));
        }
    }
    Ok(())
}
