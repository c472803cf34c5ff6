//! Who used what: Hadoop's counters, and the true totals beside them.

mod display;
mod groups;
mod prices;
mod row;

use std::cmp::Reverse;
use std::collections::BTreeMap;

pub use groups::Groups;
pub use prices::{Price, Unit};
pub use row::Row;

use crate::{Job, text};

/// What a row stands for.
#[derive(Clone, Copy, Debug)]
pub enum By<'a> {
    Queue,
    User,
    Group(&'a Groups),
    Job,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Usage {
    /// What the rows stand for, such as `Queue`.
    pub heading: &'static str,
    /// The one that reserved the most memory-time first.
    pub rows: Vec<Row>,
    pub total: Row,
}

impl Usage {
    /// `jobs` may be simulated or recorded.
    pub fn of(jobs: &[Job], by: By, prices: &[Price]) -> Usage {
        let mut members = BTreeMap::<&str, Vec<&Job>>::new();
        for job in jobs {
            let group = match by {
                By::Queue => &job.queue,
                By::User => &job.user,
                By::Group(groups) => groups.of(job),
                By::Job => &job.job_id,
            };
            members.entry(group).or_default().push(job);
        }
        let row = |(group, jobs): (&str, Vec<&Job>)| Row {
            name: matches!(by, By::Job).then(|| jobs[0].name.clone()),
            ..Row::of(group, &jobs, prices)
        };
        let mut rows: Vec<Row> = members.into_iter().map(row).collect();
        rows.sort_by_key(|row| Reverse(row.memory_mb_ms));
        let heading = match by {
            By::Queue => "Queue",
            By::User => "User",
            By::Group(_) => "Group",
            By::Job => "Job",
        };
        Usage { heading, rows, total: Row::of("(all)", &jobs.iter().collect::<Vec<_>>(), prices) }
    }

    /// The rows without the total, which a spreadsheet's sum would count twice.
    pub fn to_csv(&self) -> String {
        let as_text = |row: &Row| Row {
            group: text::cell(&row.group).into_owned(),
            name: row.name.as_deref().map(|name| text::cell(name).into_owned()),
            ..*row
        };
        text::csv(self.rows.iter().map(as_text))
    }
}
