//! The jobs and stages of a log as work that can be replayed on any cluster.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use yarnsim_dag::{Dag, DataMovement, Edge, JobWork, Preference, StageUsage, StageWork, Tasks};
use yarnsim_model::{Millis, Names};
use yarnsim_spark::SparkConf;

use super::slot_times::SlotTimes;
use super::stage_tasks::{self, StageTasks, Timed};
use super::{SparkLog, Stage, TaskLocality};
use crate::logs::Timestamp;
use crate::recorded_run::{self, Part, RecordedRun, StageLoad};
use crate::workload::hosts::{normal_name, short_name};

/// The driver is taken to need no longer than this to ship a stage that it has submitted. The rest is a wait for slots.
const LONGEST_SHIPPING: Millis = 1000;
/// With more hosts than this, none need have had enough of a shuffle to be preferred.
const FEW_HOSTS: usize = 5;

/// When a stage that has tasks ran.
#[derive(Clone, Copy)]
struct Span {
    submitted: Timestamp,
    first_launch: Timestamp,
    /// Of the last task that counts.
    end: Timestamp,
}

struct LoggedJob<'a> {
    submitted: Timestamp,
    end: Timestamp,
    /// Places in [`Dag::stages`].
    stages: Vec<u32>,
    pool: Option<&'a String>,
}

struct Builder<'a> {
    log: &'a SparkLog,
    dag: Dag,
    spans: Vec<Span>,
    /// By the stage's id in the log.
    places: BTreeMap<u32, u32>,
    /// By the id of a cached RDD: the place of the stage that made it.
    cache_makers: HashMap<u32, u32>,
    hosts: Names,
    has_few_hosts: bool,
    /// Of all attempts, even those that are not replayed.
    usage: StageUsage,
    run: RecordedRun,
    /// By executor: its host's number in `run`.
    nodes: Vec<u32>,
}

/// The work, what all attempts used, and how they ran. Driver time counts from `user_code_start` to `end`.
pub(super) fn of(
    log: &SparkLog,
    conf: &SparkConf,
    times: &SlotTimes,
    user_code_start: Timestamp,
    end: Timestamp,
) -> (Dag, StageUsage, RecordedRun) {
    let mut run = RecordedRun::default();
    let nodes = log.executors.iter().map(|it| run.nodes.add(short_name(&normal_name(&it.host)))).collect();
    let mut builder = Builder {
        run,
        nodes,
        log,
        dag: Dag::default(),
        spans: Vec::new(),
        places: BTreeMap::new(),
        cache_makers: HashMap::new(),
        hosts: Names::default(),
        has_few_hosts: HashSet::<&String>::from_iter(log.executors.iter().map(|executor| &executor.host)).len()
            <= FEW_HOSTS,
        usage: StageUsage::default(),
    };
    let (mut work_ms, mut crashed) = (times.work_ms.iter().copied(), HashSet::new());
    for (&id, stage) in &log.stages {
        let attempts: Vec<Timed> = stage.attempts.iter().flat_map(|attempt| &attempt.tasks).zip(&mut work_ms).collect();
        if !attempts.is_empty() {
            builder.add_stage(
                id,
                stage,
                stage_tasks::of(stage, &attempts, conf.max_task_failures as usize - 1, &mut crashed),
            );
        }
    }
    let jobs = builder.jobs();
    builder.add_stage_delays(&jobs, times);
    builder.add_cache_lifetimes(&jobs);
    let last_end = jobs.iter().map(|job| job.end).fold(user_code_start, Timestamp::max);
    let Builder { dag, hosts, usage, run, .. } = builder;
    let (jobs, tail) = (in_order(jobs, user_code_start), end.saturating_sub(last_end));
    (Dag { jobs, tail, hosts: hosts.into_list(), ..dag }, usage, run)
}

impl<'a> Builder<'a> {
    fn add_stage(&mut self, id: u32, stage: &Stage, StageTasks { winners, mut recorded }: StageTasks) {
        let place = self.dag.stages.len() as u32;
        let has_same_tasks = |maker: &u32| self.dag.stages[*maker as usize].tasks.count() as usize == winners.len();
        let makers = Vec::from_iter(stage.cached_rdds.iter().filter_map(|&rdd| self.cache_maker(rdd, winners.len())));
        let usage = stage_tasks::usage(winners.iter().copied(), !makers.is_empty());
        self.usage
            .add(&stage_tasks::usage(stage.attempts.iter().flat_map(|attempt| &attempt.tasks), !makers.is_empty()));

        let made_by =
            |parent: &u32| self.places.get(self.log.stages.get(parent)?.output_made_by.as_ref().unwrap_or(parent));
        // The cache stands in for the shuffles behind it.
        let parents = stage.parents.iter().filter(|_| makers.is_empty() || usage.shuffle_bytes > 0).filter_map(made_by);
        let edge = |&from: &u32| Edge { from, movement: DataMovement::ScatterGather };
        let inputs: Vec<Edge> = BTreeSet::from_iter(parents).into_iter().map(edge).collect();

        let had_preference =
            winners.iter().any(|task| !matches!(task.locality, TaskLocality::ProcessLocal | TaskLocality::NoPref));
        let preference = match makers.iter().copied().find(has_same_tasks) {
            Some(maker) => Preference::Cache(maker),
            None if stage.parents.is_empty() && had_preference => Preference::Blocks,
            None if !inputs.is_empty() && (had_preference || (inputs.len() == 1 && !self.has_few_hosts)) => {
                Preference::Shuffle
            }
            None => Preference::Anywhere,
        };
        if preference == Preference::Blocks {
            let host = |task: &&super::Task| {
                (task.locality != TaskLocality::Any)
                    .then(|| self.hosts.add(&self.log.executors[task.executor as usize].host))
            };
            recorded.hosts = winners.iter().map(host).collect();
        }

        let first_launch =
            stage.attempts.iter().flat_map(|attempt| &attempt.tasks).map(|task| task.launched).min().unwrap_or(0);
        let submitted =
            stage.attempts.iter().find_map(|attempt| attempt.submitted).unwrap_or(first_launch).min(first_launch);
        let ends = winners.iter().map(|task| task.launched + task.duration);
        self.spans.push(Span { submitted, first_launch, end: ends.max().unwrap_or(first_launch) });
        self.places.insert(id, place);
        self.run.stages.push(StageLoad::of_log(&usage));
        for ((task, &ms), index) in winners.iter().zip(&recorded.times).zip(0..).filter(|_| usage.cpu_ms.is_some()) {
            let (start, node) = (task.launched, self.nodes[task.executor as usize]);
            self.run.spans.extend((ms > 0).then_some(recorded_run::Span {
                cores: 0.0,
                start,
                ms,
                node,
                stage: place,
                part: Part::Work(index),
            }));
        }
        let tasks = Tasks::Recorded(recorded);
        self.dag.stages.push(StageWork { number: id, inputs, tasks, preference, usage, ..StageWork::default() });
        for &rdd in &stage.cached_rdds {
            self.cache_makers.insert(rdd, self.cache_maker(rdd, winners.len()).unwrap_or(place));
        }
    }

    /// The stage that has cached what `tasks` tasks need of the RDD. An action such as `show` caches only a little.
    fn cache_maker(&self, rdd: u32, tasks: usize) -> Option<u32> {
        let needed = self.log.rdds.get(&rdd).map_or(tasks, |rdd| tasks.min(rdd.partitions as usize));
        self.cache_makers
            .get(&rdd)
            .copied()
            .filter(|&maker| self.dag.stages[maker as usize].tasks.count() as usize >= needed)
    }

    /// In order of submission. A stage whose job the log has lost is a job by itself.
    fn jobs(&self) -> Vec<LoggedJob<'a>> {
        let (mut jobs, mut has_job) = (Vec::new(), vec![false; self.spans.len()]);
        for job in self.log.jobs.values() {
            let completed = job.completed.unwrap_or(Timestamp::MAX);
            let mut stages = Vec::from_iter(job.stages.iter().filter_map(|id| self.places.get(id).copied()));
            stages.retain(|&stage| {
                let span = self.spans[stage as usize];
                span.submitted <= completed && span.end >= job.submitted
            });
            stages.iter().for_each(|&stage| has_job[stage as usize] = true);
            let end = stages
                .iter()
                .map(|&stage| self.spans[stage as usize].end.min(completed))
                .fold(job.submitted, Timestamp::max);
            jobs.push(LoggedJob { submitted: job.submitted, end, stages, pool: job.pool.as_ref() });
        }
        for (span, stage) in self.spans.iter().zip(0..).filter(|&(_, stage)| !has_job[stage as usize]) {
            jobs.push(LoggedJob {
                submitted: span.submitted,
                end: span.end.max(span.submitted),
                stages: vec![stage],
                pool: None,
            });
        }
        jobs.sort_by_key(|job| job.submitted);
        jobs
    }

    /// From when a stage could be submitted until its first launch, without any wait for a slot.
    fn add_stage_delays(&mut self, jobs: &[LoggedJob], times: &SlotTimes) {
        // Of the jobs that share a stage, the first counts.
        for (job, &stage) in jobs.iter().rev().flat_map(|job| job.stages.iter().map(move |stage| (job, stage))) {
            let (work, Span { submitted, first_launch, .. }) =
                (&mut self.dag.stages[stage as usize], self.spans[stage as usize]);
            let ready =
                work.inputs.iter().map(|edge| self.spans[edge.from as usize].end).fold(job.submitted, Timestamp::max);
            // The driver takes up the next job only when it has shipped this stage.
            let next_job = jobs.get(jobs.partition_point(|next| next.submitted <= submitted));
            let shipped = next_job.map_or(first_launch, |next| first_launch.min(next.submitted.saturating_sub(2)));
            let shipping = shipped.saturating_sub(times.last_opening(first_launch).max(submitted));
            work.delay = submitted.saturating_sub(ready) + shipping.min(LONGEST_SHIPPING);
        }
    }

    fn add_cache_lifetimes(&mut self, jobs: &[LoggedJob]) {
        for (rdd, &maker) in &self.cache_makers {
            let last_job = |time: Timestamp| jobs.partition_point(|job| job.submitted <= time).saturating_sub(1) as u32;
            let until = self.log.rdds.get(rdd).and_then(|rdd| rdd.unpersisted).map_or(u32::MAX, last_job);
            let cached_until = &mut self.dag.stages[maker as usize].cached_until;
            *cached_until = Some(until).max(*cached_until);
        }
    }
}

/// A log does not say what a job waited for. It is taken to follow every job that had ended when it began.
fn in_order(jobs: Vec<LoggedJob>, user_code_start: Timestamp) -> Vec<JobWork> {
    // Each by its end. Of the ended jobs only those are kept that no other ended job follows.
    let (mut running, mut ended) = (BTreeSet::<(Timestamp, u32)>::new(), BTreeSet::new());
    let mut work = Vec::with_capacity(jobs.len());
    for (job, place) in jobs.iter().zip(0..) {
        while let Some(&(end, earlier)) = running.first().filter(|&&(end, _)| end <= job.submitted) {
            running.pop_first();
            ended.retain(|&(other_end, other)| other_end > jobs[earlier as usize].submitted || other > earlier);
            ended.insert((end, earlier));
        }
        let ready = ended.last().map_or(user_code_start, |&(end, _)| end);
        let (after, delay) = (ended.iter().map(|&(_, earlier)| earlier).collect(), job.submitted.saturating_sub(ready));
        work.push(JobWork { after, delay, stages: job.stages.clone(), pool: job.pool.cloned() });
        running.insert((job.end, place));
    }
    work
}
