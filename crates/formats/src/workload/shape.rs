//! What a scenario does to a workload: gives it queues and users, cuts, filters and scales it.

use std::collections::HashMap;

use rand::Rng;
use yarnsim_model::{JobSpec, KeyedRng, Millis, Settings, Time, in_utc};

use super::Traced;
use super::csv::Renames;
use super::filter::{JobFilter, queue_of, without_root};
use super::window::Window;
use crate::keys::JOB_QUEUE;
use crate::scenario::table::Table;
use crate::work::{WorkFormat, format_of};
use crate::{Error, Result, limits, units};

pub(super) const KEYS: [&str; 12] = [
    "columns",
    "queues",
    "users",
    "from",
    "until",
    "warm_up",
    "only_queue",
    "only_user",
    "only_name",
    "load",
    "map_queue",
    "start",
];

/// A copy that scaling adds arrives at most this long after its original, so that the day keeps its shape.
const COPY_DELAY: Millis = 60 * 60 * 1000;

#[derive(PartialEq)]
pub(super) struct Shape {
    pub columns: Renames,
    queues: Option<Weighted<String>>,
    users: Option<Weighted<String>>,
    pub window: Window,
    filter: JobFilter,
    load: f64,
    /// By the old name, without `root.`.
    map_queue: HashMap<String, String>,
    pub start: Millis,
}

impl Shape {
    pub fn read(table: &Table) -> Result<Shape> {
        let renamed = table
            .flattened("map_queue")?
            .into_iter()
            .map(|entry| Ok((without_root(&entry.key).to_owned(), entry.read(units::name)?)));
        Ok(Shape {
            columns: Renames::read(table)?,
            queues: Weighted::read(table, "queues")?,
            users: Weighted::read(table, "users")?,
            window: Window::read(table)?,
            filter: JobFilter::read(table)?,
            load: table.get("load", units::load)?.unwrap_or(1.0),
            map_queue: renamed.collect::<Result<_>>()?,
            start: table.get("start", units::duration)?.unwrap_or(0),
        })
    }

    /// Whether [`Shape::apply`] draws random numbers.
    pub fn is_random(&self) -> bool {
        self.queues.is_some() || self.users.is_some() || self.load > 1.0
    }

    /// `jobs` are in order of submission, and `epoch` is the time zero of those with dates. Each job that is kept gets
    /// its offset.
    pub fn apply(
        &self,
        mut jobs: Vec<Traced>,
        epoch: Option<Time>,
        settings: &Settings,
        rng: KeyedRng,
    ) -> Result<Vec<Traced>> {
        let refusal = |problem: String| Error::new("the workload", problem);
        let usual_queue = settings.find::<String>(JOB_QUEUE)?.filter(|queue| queue != "default");
        for (job, index) in jobs.iter_mut().zip(0..) {
            let job = &mut job.spec;
            if job.queue.is_none() {
                job.queue = Settings::new([&*job.hadoop]).find(JOB_QUEUE)?;
            }
            self.draw_queue_and_user(job, rng.at(index));
            job.queue = job.queue.take().or_else(|| usual_queue.clone());
        }
        let epoch_of = |job: &Traced| epoch.filter(|_| job.has_unix_time());
        let last = jobs.last().map(|job| match epoch_of(job) {
            Some(_) => in_utc(job.spec.submit),
            None => units::write_duration(job.spec.submit.0),
        });
        for job in &mut jobs {
            let bounds = self.window.bounds(epoch_of(job))?;
            let place = bounds.place(&job.spec).filter(|_| self.filter.keeps(&job.spec));
            job.spec.is_background = place == Some(true);
            job.offset = place.map(|_| job.spec.submit.0 as i64 - bounds.from.0 as i64 + self.start as i64);
        }
        let total = jobs.len();
        jobs.retain(|job| job.offset.is_some());
        limits::at_most((jobs.len() as f64 * self.load) as u64, limits::JOBS.into(), "jobs").map_err(refusal)?;
        if self.load != 1.0 {
            let (background, within): (Vec<_>, Vec<_>) = jobs.into_iter().partition(|job| job.spec.is_background);
            jobs = scale(background, self.load, rng.named("background"));
            jobs.extend(scale(within, self.load, rng.named("load")));
        }
        if let Some(last) = last.filter(|_| jobs.iter().all(|job| job.spec.is_background)) {
            let problem = format!(
                "the window, filters and load leave none of its {total} jobs, the last of which arrives at {last}"
            );
            return Err(refusal(format!("{problem}; `yarnsim inspect` lists its queues and users")));
        }
        for Traced { spec, offset, .. } in &mut jobs {
            spec.submit = Time(offset.unwrap_or(0).max(0) as u64);
            let renamed = self.map_queue.get(without_root(queue_of(spec))).or_else(|| self.map_queue.get("*"));
            spec.queue = renamed.cloned().or(spec.queue.take());
            limits::check_job(spec).map_err(refusal)?;
        }
        Ok(jobs)
    }

    fn draw_queue_and_user(&self, job: &mut JobSpec, rng: KeyedRng) {
        if let Some(queues) = self.queues.as_ref().filter(|_| queue_of(job) == "default") {
            job.queue = Some(queues.draw(&mut rng.named("queue")).clone());
        }
        if let Some(users) = self.users.as_ref().filter(|_| job.user == JobSpec::DEFAULT_USER) {
            job.user = users.draw(&mut rng.named("user")).clone();
        }
    }
}

/// Keeps `load` copies of each job on average. Rounding runs through the jobs in order of size. A few large jobs
/// hold most of a real workload's work, and a random sample would take too many or too few of them.
fn scale(jobs: Vec<Traced>, load: f64, rng: KeyedRng) -> Vec<Traced> {
    let (Some(first), Some(last)) = (jobs.first(), jobs.last()) else { return jobs };
    let offset = |job: &Traced| job.offset.unwrap_or(0);
    let (first, span) = (offset(first), offset(last).abs_diff(offset(first)) + 1);
    let mut by_size: Vec<usize> = (0..jobs.len()).collect();
    by_size.sort_by_cached_key(|&index| std::cmp::Reverse(size(&jobs[index].spec)));
    let mut copies = vec![0; jobs.len()];
    for (rank, index) in by_size.into_iter().enumerate() {
        copies[index] = ((rank + 1) as f64 * load).round() as u64 - (rank as f64 * load).round() as u64;
    }
    let mut scaled = Vec::new();
    for ((job, copies), index) in jobs.into_iter().zip(copies).zip(0..) {
        let copy = |number: u64| {
            let mut copy = Traced { remarks: Vec::new(), ..job.clone() };
            let delay = rng.at(index).at(number).random_range(0..span.min(COPY_DELAY));
            copy.offset = Some(first + ((offset(&job).abs_diff(first) + delay) % span) as i64);
            let label = if job.spec.source_id.is_empty() { &mut copy.spec.name } else { &mut copy.spec.source_id };
            *label += &format!("+{number}");
            copy.spec.actual = None;
            if let Some(links) = &mut copy.spec.links {
                let names = links.after.iter_mut().chain(&mut links.waits_for).chain([&mut links.workflow]);
                names.for_each(|name| *name += &format!("+{number}"));
            }
            copy
        };
        let added: Vec<Traced> = (1..copies).map(copy).collect();
        scaled.extend((copies > 0).then_some(job));
        scaled.extend(added);
    }
    scaled
}

/// Orders the jobs of one trace.
fn size(job: &JobSpec) -> (u64, u64) {
    format_of(&*job.work).map(WorkFormat::size_order).unwrap_or_default()
}

/// Choices that are drawn in proportion to their weights.
#[derive(PartialEq)]
pub(super) struct Weighted<T> {
    /// Each with the sum of the weights up to its own.
    choices: Vec<(T, f64)>,
}

impl<T> Weighted<T> {
    pub fn new(mut choices: Vec<(T, f64)>) -> Result<Weighted<T>, String> {
        let mut sum = 0.0;
        let has_negative = choices.iter().any(|(_, weight)| *weight < 0.0);
        choices.retain(|(_, weight)| *weight > 0.0);
        for (_, weight) in &mut choices {
            sum += *weight;
            *weight = sum;
        }
        if has_negative || choices.is_empty() || !sum.is_finite() {
            return Err("expected weights of 0 or more, and at least one above 0".into());
        }
        Ok(Weighted { choices })
    }

    pub fn weight(text: &str) -> Result<f64, String> {
        units::number(0.0..=1e9)(text)
    }

    pub fn draw(&self, rng: &mut KeyedRng) -> &T {
        let last = self.choices.len() - 1;
        let point = rng.random::<f64>() * self.choices[last].1;
        &self.choices[self.choices.partition_point(|(_, sum)| *sum <= point).min(last)].0
    }
}

impl Weighted<String> {
    /// A table of names and their weights, or a list of names that weigh the same.
    fn read(table: &Table, key: &str) -> Result<Option<Weighted<String>>> {
        let Some(entry) = table.entry(key) else { return Ok(None) };
        let choices = match table.flattened(key) {
            Ok(entries) => {
                entries.iter().map(|entry| Ok((entry.key.clone(), entry.read(Self::weight)?))).collect::<Result<_>>()?
            }
            Err(_) => table.list(key, |name| Ok((units::name(name)?, 1.0)))?,
        };
        Weighted::new(choices).map(Some).map_err(|problem| Error::new(&entry.origin, format!("{key}: {problem}")))
    }
}
