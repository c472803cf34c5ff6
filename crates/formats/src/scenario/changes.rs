//! The scenario's `[[changes]]`, and the settings that divide a recorded job's work afresh when they are overridden.

use std::sync::Arc;

use yarnsim_mapreduce::keys::{BLOCK_SIZE, MAX_SPLIT, MIN_SPLIT, REDUCES};
use yarnsim_mapreduce::{MapReduceWork, RecordedTasks};
use yarnsim_model::conf::ByteSize;
use yarnsim_model::{Conf, JobSpec, Key, Millis, Scenario, Settings, Time};
use yarnsim_spark::SparkWork;
use yarnsim_spark::keys::SHUFFLE_PARTITIONS;

use super::site::Site;
use super::table::Table;
use crate::keys::JOB_QUEUE;
use crate::shared_confs::ChangedConfs;
use crate::workload::filter::JobFilter;
use crate::{Error, Notice, Result, limits, units, work};

const SPLIT_KEYS: [Key; 3] = [BLOCK_SIZE, MIN_SPLIT, MAX_SPLIT];
/// Sizes that differ by less than this share are taken for the same, as a split may run over.
const SAME_SIZE: f64 = 0.15;
/// A combined split can be nearly this many times the maximum.
const LARGEST_OVERRUN: f64 = 2.0;

/// Settings for some of the jobs.
pub(super) struct Change {
    filter: JobFilter,
    pub hadoop: Conf,
    /// From the start of the run.
    deadline: Option<Millis>,
}

pub(super) fn read(root: &Table) -> Result<Vec<Change>> {
    let read_one = |table: &Table| {
        table.allow(&["only_queue", "only_user", "only_name", "hadoop", "deadline"])?;
        Ok(Change {
            filter: JobFilter::read(table)?,
            hadoop: table.conf("hadoop")?,
            deadline: table.get("deadline", units::duration)?,
        })
    };
    root.tables("changes")?.into_iter().map(read_one).collect()
}

/// Lays the changes over the jobs' own settings, in order, and divides work as they and the overrides say.
pub(super) fn apply<'a>(
    changes: &[Change],
    site: &Site,
    start: Time,
    jobs: impl Iterator<Item = &'a mut JobSpec>,
) -> Result<Vec<Notice>> {
    let is_given = |key: &&Key| {
        changes.iter().map(|it| &it.hadoop).chain([&site.overrides]).any(|it| it.entry(key.name).is_some())
    };
    let dividing = Vec::from_iter([&REDUCES, &SHUFFLE_PARTITIONS].into_iter().chain(&SPLIT_KEYS).filter(is_given));
    if changes.is_empty() && dividing.is_empty() {
        return Ok(Vec::new());
    }
    let (mut has_records, mut has_divided) = (false, false);
    let (mut changed_confs, mut is_used) = (ChangedConfs::default(), vec![false; changes.len()]);
    for job in jobs {
        let chosen = Vec::from_iter((0..changes.len()).filter(|&place| changes[place].filter.keeps(job)));
        let lay_over = |conf: &mut Conf| chosen.iter().for_each(|&place| conf.extend(&changes[place].hadoop));
        let own = job.hadoop.clone();
        if !chosen.is_empty() {
            job.hadoop = changed_confs.get(&own, chosen.clone(), lay_over);
            chosen.iter().for_each(|&place| is_used[place] = true);
        }
        if let Some(deadline) = chosen.iter().rev().find_map(|&place| changes[place].deadline) {
            job.links.get_or_insert_default().deadline = Some(start + deadline);
        }
        has_records |= job.actual.is_some();
        let is_changed = |name: &str| chosen.iter().any(|&place| changes[place].hadoop.entry(name).is_some());
        let JobSpec { inherited, hadoop, work, queue, source_id, .. } = job;
        let now = Settings::new([&**inherited, &site.conf, hadoop, &site.overrides]);
        if is_changed(JOB_QUEUE) {
            *queue = now.find(JOB_QUEUE)?;
        }
        let is_forced = |key: &Key| is_changed(key.name) || site.overrides.entry(key.name).is_some();
        has_divided |= redivide(work, source_id, &Settings::new([&**inherited, &own]), &now, &is_forced)?;
    }
    let unused = (1..).zip(is_used).filter(|(_, is_used)| !is_used);
    let unused = unused.map(|(number, _)| format!("no job matches table {number} of [[changes]]"));
    let idle = dividing.iter().filter(|_| has_records && !has_divided);
    let idle = idle.map(|key| format!("{} changes the number of tasks of no recorded job", key.name));
    Ok(unused.chain(idle).map(Notice::new).collect())
}

/// The job `other` of the scenario, but with the recorded work and the overheads of `job`. The work is divided afresh
/// where their settings differ.
pub fn under_settings_of(job: &JobSpec, other: &JobSpec, scenario: &Scenario) -> Result<JobSpec> {
    let mut inherited = Conf::default();
    for (layer, are_overheads) in [(&other.inherited, false), (&job.inherited, true)] {
        let entries = layer.iter().filter(|(name, _)| name.starts_with("yarnsim.") == are_overheads);
        entries.for_each(|(name, entry)| inherited.set(name, &entry.value, &entry.origin));
    }
    let mut twin = JobSpec { inherited: inherited.into(), work: job.work.clone(), ..other.clone() };
    // However its client came to it, the number of reduces is a setting.
    if let Some(replay) = work::replay_of(&*other.work) {
        Arc::make_mut(&mut twin.hadoop).set(REDUCES.name, replay.reduces.len().to_string(), &other.source_id);
    }
    let mut work = job.work.clone();
    let (recorded, now) = (scenario.job_settings(job), scenario.job_settings(&twin));
    let value = |settings: &Settings, key: &Key| settings.entry(key.name).map(|entry| entry.value.clone());
    let differs = |key: &Key| key.name == REDUCES.name || value(&recorded, key) != value(&now, key);
    redivide(&mut work, &job.source_id, &recorded, &now, &differs)?;
    Ok(JobSpec { work, ..twin })
}

/// Returns whether that changes the number of tasks.
fn redivide(
    work: &mut Arc<dyn yarnsim_model::Work>,
    id: &str,
    recorded: &Settings,
    now: &Settings,
    is_forced: &dyn Fn(&Key) -> bool,
) -> Result<bool> {
    let mut has_divided = false;
    let too_many = |problem: String| Error::new(id, problem);
    let divides_tasks = SPLIT_KEYS.iter().chain([&REDUCES]).any(is_forced) && work::replay_of(&**work).is_some();
    if divides_tasks && let Some(MapReduceWork { maps, reduces, replay: Some(replay), .. }) = work::downcast_mut(work) {
        if SPLIT_KEYS.iter().any(is_forced)
            && let Some(size) = new_split_size(replay, recorded, now)?
        {
            limits::at_most(replay.most_maps(size), limits::TASKS.into(), "maps").map_err(too_many)?;
            replay.set_split_size(size, now)?;
        }
        if is_forced(&REDUCES) {
            replay.set_reduces(now.get_within(&REDUCES, 0..=limits::TASKS)?, now)?;
        }
        let counts = (Some(replay.maps.len() as u32), Some(replay.reduces.len() as u32));
        has_divided = counts != (*maps, *reduces);
        (*maps, *reduces) = counts;
    }
    if let Some(spark) = work.downcast_ref::<SparkWork>().filter(|_| is_forced(&SHUFFLE_PARTITIONS)) {
        let (old, new) = (recorded.get(&SHUFFLE_PARTITIONS)?, now.get_within(&SHUFFLE_PARTITIONS, 1..=limits::TASKS)?);
        let stages = spark.dag.stages_of_shuffle(old);
        limits::at_most(stages.len() as u64 * u64::from(new), limits::DECLARED_TASKS, "tasks").map_err(too_many)?;
        if let Some(dag) = work::dag_mut(work).filter(|_| old != new) {
            has_divided = !stages.is_empty();
            stages.into_iter().for_each(|stage| dag.redivide(stage, new));
        }
    }
    Ok(has_divided)
}

/// The limit that the recorded splits were up against moves, and the others still hold. `None` if nothing changes.
fn new_split_size(replay: &RecordedTasks, recorded: &Settings, now: &Settings) -> Result<Option<u64>> {
    let limits = |settings: &Settings| {
        let ByteSize(block) = settings.get(&BLOCK_SIZE)?;
        let [min, max] = [settings.get::<i64>(&MIN_SPLIT)?, settings.get(&MAX_SPLIT)?].map(|size| size.max(1) as u64);
        Ok::<_, Error>([block.max(1), min, max])
    };
    let (old, [block, min, max]) = (limits(recorded)?, limits(now)?);
    let size = replay.split_size();
    let is_near = |limit: u64| (size as f64 / limit as f64 - 1.0).abs() < SAME_SIZE;
    let [old_block, old_min, old_max] = old;
    let overrun = size as f64 / old_max as f64;
    let wanted = match overrun {
        // No limit had a say, as in a file that cannot be split.
        LARGEST_OVERRUN.. => size,
        // Hive and Pig combine blocks until they pass the maximum.
        _ if overrun > 1.0 - SAME_SIZE => (max as f64 * overrun) as u64,
        _ if is_near(old_block) || is_near(old_min) => block.min(max),
        _ => size.min(max),
    };
    let new = wanted.max(min);
    Ok((size > 0 && !is_near(new) && old != [block, min, max]).then_some(new))
}
