//! Who used what: Hadoop's counters, and the true totals beside them.

mod display;
mod groups;
mod periods;
mod prices;
mod row;

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

pub use groups::Groups;
use periods::Period;
pub use prices::{Price, Unit};
pub use row::UsageRow;
use yarnsim_model::Time;

use crate::{Job, text};

/// What a row stands for.
#[derive(Debug)]
pub enum By<'a> {
    Queue,
    User,
    Group(&'a mut Groups),
    Job,
    /// In UTC, as is a month.
    Day,
    Month,
}

impl By<'_> {
    fn heading(&self) -> &'static str {
        match self {
            By::Queue => "Queue",
            By::User => "User",
            By::Group(_) => "Group",
            By::Job => "Job",
            By::Day => "Day",
            By::Month => "Month",
        }
    }

    fn period(&self) -> Option<Period> {
        match self {
            By::Day => Some(Period::Day),
            By::Month => Some(Period::Month),
            _ => None,
        }
    }

    fn group_of(&mut self, job: &Job, date: Time) -> String {
        match self {
            By::Queue => job.queue.clone(),
            By::User => job.user.clone(),
            By::Group(groups) => groups.group_of(job).to_owned(),
            By::Job => job.job_id.clone(),
            By::Day => Period::Day.name(date),
            By::Month => Period::Month.name(date),
        }
    }
}

/// It displays as a table, with the reasons why its pairs of columns differ.
#[derive(Clone, Debug, PartialEq)]
pub struct Usage {
    /// What the rows stand for, such as `Queue`.
    pub heading: &'static str,
    /// What their subgroups stand for, if they have any.
    pub subheading: Option<&'static str>,
    /// Days and months in order, and of the rest the one that reserved the most memory-time first.
    pub rows: Vec<UsageRow>,
    pub total: UsageRow,
}

/// Adds jobs up, in any order, for a [`Usage`].
pub struct Totals<'a> {
    /// One or two.
    levels: Vec<By<'a>>,
    /// In Unix time.
    dates: Option<Range<Time>>,
    /// By group and subgroup.
    rows: HashMap<(String, Option<String>), UsageRow>,
}

impl<'a> Totals<'a> {
    /// With no job yet.
    pub fn new(by: By<'a>) -> Totals<'a> {
        Totals { levels: vec![by], dates: None, rows: HashMap::new() }
    }

    /// Divides each row into subgroups.
    pub fn then_by(mut self, by: By<'a>) -> Totals<'a> {
        self.levels.splice(1.., [by]);
        self
    }

    /// Counts only what was used within these Unix times.
    pub fn within(self, dates: Range<Time>) -> Totals<'a> {
        Totals { dates: Some(dates), ..self }
    }

    /// Whether jobs must come with their dates, through [`Totals::add_dated`].
    pub fn needs_dates(&self) -> bool {
        self.dates.is_some() || self.period().is_some()
    }

    fn period(&self) -> Option<Period> {
        self.levels.iter().filter_map(By::period).min()
    }

    /// The job may be simulated or recorded. The times of a recorded one are dates.
    pub fn add(&mut self, job: &Job) {
        self.add_dated(job, Time::ZERO);
    }

    /// Adds a job of a run that began at this Unix time. It is taken to have used everything evenly while it ran.
    pub fn add_dated(&mut self, job: &Job, start_date: Time) {
        if !self.needs_dates() {
            return self.add_part(job, start_date, UsageRow::of(job));
        }
        let start = job.date(job.am_launch_ms.or(job.am_start_ms).unwrap_or(job.submit_ms), start_date);
        let span = start..job.finish_ms.map_or(start, |finish| job.date(finish, start_date)).max(start + 1);
        let dates = self.dates.clone().unwrap_or(Time::ZERO..Time::NEVER);
        for (place, part) in periods::parts(&span, &dates, self.period()).into_iter().enumerate() {
            let share = UsageRow::of(job).share(part.start - start..part.end - start, span.end - start, place == 0);
            self.add_part(job, part.start, share);
        }
    }

    fn add_part(&mut self, job: &Job, date: Time, part: UsageRow) {
        let name = self.levels.iter().any(|by| matches!(by, By::Job)).then(|| job.name.clone());
        let mut groups = self.levels.iter_mut().map(|by| by.group_of(job, date));
        let key = (groups.next().expect("there is a first level"), groups.next());
        let new = |(group, subgroup): &(String, Option<String>)| UsageRow {
            group: group.clone(),
            subgroup: subgroup.clone(),
            name,
            ..UsageRow::default()
        };
        self.rows.entry(key).or_insert_with_key(new).add(&part);
    }

    /// Without `prices` there are no costs.
    pub fn into_usage(self, prices: &[Price]) -> Usage {
        let mut rows = Vec::from_iter(self.rows.into_values());
        let (mut total, mut group_sizes) =
            (UsageRow { group: "(all)".to_owned(), ..UsageRow::default() }, HashMap::new());
        for row in &rows {
            total.add(row);
            *group_sizes.entry(row.group.clone()).or_insert(0) += u128::from(row.memory_mb_ms.unwrap_or(0));
        }
        rows.iter_mut().chain([&mut total]).for_each(|row| row.charge(prices));
        let goes_by_size = |level: usize| self.levels.get(level).is_some_and(|by| by.period().is_none());
        rows.sort_by_cached_key(|row| {
            let of_group = (Reverse(goes_by_size(0).then(|| group_sizes[&row.group])), row.group.clone());
            (of_group, Reverse(row.memory_mb_ms.filter(|_| goes_by_size(1))), row.subgroup.clone())
        });
        Usage { heading: self.levels[0].heading(), subheading: self.levels.get(1).map(By::heading), rows, total }
    }
}

impl Usage {
    /// The rows without the total, which a spreadsheet's sum would count twice.
    pub fn to_csv(&self) -> String {
        let as_text = |row: &UsageRow| UsageRow {
            group: text::csv_cell(&row.group).into_owned(),
            subgroup: row.subgroup.as_deref().map(|name| text::csv_cell(name).into_owned()),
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
