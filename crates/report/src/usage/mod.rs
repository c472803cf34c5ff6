//! Who used what: Hadoop's counters, and the true totals beside them.

mod display;
mod groups;
mod prices;
mod row;

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

pub use groups::Groups;
pub use prices::{Price, Unit};
pub use row::UsageRow;

use crate::{Job, text};

/// What a row stands for.
#[derive(Debug)]
pub enum By<'a> {
    Queue,
    User,
    Group(&'a mut Groups),
    Job,
}

/// It displays as a table, with the reasons why its pairs of columns differ.
#[derive(Clone, Debug, PartialEq)]
pub struct Usage {
    /// What the rows stand for, such as `Queue`.
    pub heading: &'static str,
    /// The one that reserved the most memory-time first.
    pub rows: Vec<UsageRow>,
    pub total: UsageRow,
}

/// Adds jobs up, in any order, for a [`Usage`].
pub struct Totals<'a> {
    by: By<'a>,
    rows: Vec<UsageRow>,
    /// Where each group's row is.
    row_indices: HashMap<String, usize>,
}

impl Totals<'_> {
    /// With no job yet.
    pub fn new(by: By<'_>) -> Totals<'_> {
        Totals { by, rows: Vec::new(), row_indices: HashMap::new() }
    }

    /// The job may be simulated or recorded.
    pub fn add(&mut self, job: &Job) {
        let name = matches!(self.by, By::Job).then(|| job.name.clone());
        let group = match &mut self.by {
            By::Queue => &job.queue,
            By::User => &job.user,
            By::Group(groups) => groups.group_of(job),
            By::Job => &job.job_id,
        };
        match self.row_indices.get(group) {
            Some(&index) => self.rows[index].add(&UsageRow::of(job)),
            None => {
                self.row_indices.insert(group.to_owned(), self.rows.len());
                self.rows.push(UsageRow { group: group.to_owned(), name, ..UsageRow::of(job) });
            }
        }
    }

    /// Without `prices` there are no costs.
    pub fn into_usage(self, prices: &[Price]) -> Usage {
        let (mut rows, mut total) = (self.rows, UsageRow { group: "(all)".to_owned(), ..UsageRow::default() });
        rows.iter().for_each(|row| total.add(row));
        rows.iter_mut().chain([&mut total]).for_each(|row| row.charge(prices));
        rows.sort_unstable_by(|a, b| (Reverse(a.memory_mb_ms), &a.group).cmp(&(Reverse(b.memory_mb_ms), &b.group)));
        let heading = match self.by {
            By::Queue => "Queue",
            By::User => "User",
            By::Group(_) => "Group",
            By::Job => "Job",
        };
        Usage { heading, rows, total }
    }
}

impl Usage {
    /// The rows without the total, which a spreadsheet's sum would count twice.
    pub fn to_csv(&self) -> String {
        let as_text = |row: &UsageRow| UsageRow {
            group: text::csv_cell(&row.group).into_owned(),
            name: row.name.as_deref().map(|name| text::csv_cell(name).into_owned()),
            resource_ms: BTreeMap::new(),
            ..*row
        };
        let Some(first) = self.rows.first() else { return String::new() };
        // Columns that are named by the data cannot come from a struct's fields.
        let fixed = text::csv([as_text(first)]);
        let custom = self.total.resource_ms.keys().map(|name| text::csv_cell(&format!("{name}_ms")).into_owned());
        let columns = fixed.lines().take(1).flat_map(|line| line.split(',')).map(str::to_owned).chain(custom);
        let rows = self.rows.iter().map(|row| (as_text(row), Vec::from_iter(self.custom_amounts(row))));
        text::csv_under(columns, rows)
    }

    /// What the row held of each custom type of resource that any row has.
    fn custom_amounts(&self, row: &UsageRow) -> impl Iterator<Item = u64> {
        self.total.resource_ms.keys().map(|name| row.resource_ms.get(name).copied().unwrap_or(0))
    }
}
