//! A workload's sizes and its load, worked out without simulating.

use std::any::Any;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{self, Display};
use std::ops::Range;

use serde::Serialize;
use yarnsim_dag::StageUsage;
use yarnsim_formats::Loaded;
use yarnsim_mapreduce::{JobPlan, MapReduceWork};
use yarnsim_model::{DemandEstimate, Millis, Scenario, Time, in_utc};
use yarnsim_report::percentile;
use yarnsim_report::text::{self, Table};
use yarnsim_spark::SparkWork;
use yarnsim_tez::TezWork;
use yarnsim_world::{Job, World};

use crate::error::{Error, Result};

const HOUR: Millis = 60 * 60 * 1000;
/// The most of a fitting cluster's memory that the mean load takes.
const FITTING_UTILISATION: f64 = 0.7;
/// How long a fitting cluster may need for the work of the busiest hour.
const FITTING_HOURS: f64 = 2.0;
const LISTED_GROUPS: usize = 10;

/// What `yarnsim inspect` shows. It serialises as JSON and displays as text.
#[derive(Serialize)]
pub struct Description {
    formats: Vec<&'static str>,
    jobs: usize,
    containers: u64,
    /// From the first submission to the last.
    span_ms: Millis,
    /// Of those two, in UTC, if the workload has dates.
    #[serde(skip_serializing_if = "Option::is_none")]
    dates: Option<[String; 2]>,
    workflows: usize,
    queues: Vec<Group>,
    users: Vec<Group>,
    /// How many jobs each framework has.
    frameworks: BTreeMap<&'static str, usize>,
    /// Of the jobs that have stages, whatever their framework.
    stages: Spread,
    tasks: Spread,
    maps: Spread,
    reduces: Spread,
    input_bytes: Spread,
    shuffle_bytes: Spread,
    output_bytes: Spread,
    /// On a cluster that never makes a job wait.
    duration_ms: Spread,
    mean_load_mb: u64,
    busiest_hour_load_mb: u64,
    nodes: usize,
    node_memory_mb: u64,
    /// The mean load over the memory of `nodes`.
    offered_load: f64,
    /// The fewest nodes for the work, and for the masters under the AM limit. The larger fits.
    nodes_for_work: u64,
    nodes_for_masters: u64,
    fitting_nodes: u64,
    notices: Vec<String>,
}

#[derive(Serialize)]
struct Group {
    name: String,
    jobs: usize,
    /// Of all memory-time.
    share: f64,
}

/// Of the jobs that have the amount. All is 0 if none has.
#[derive(Serialize)]
struct Spread {
    p50: u64,
    p90: u64,
    p99: u64,
    max: u64,
    total: u64,
}

impl Description {
    /// Refuses a scenario without jobs.
    pub fn of(mut loaded: Loaded) -> Result<Description> {
        loaded.scenario.jobs.retain(|job| !job.is_background);
        loaded.scenario.faults.clear();
        if loaded.scenario.jobs.is_empty() {
            return Err(Error::Input(
                "there are no jobs to inspect; name a workload, as in `yarnsim inspect day.tsv`".into(),
            ));
        }
        let world = World::new(loaded.scenario, false);
        let mut jobs = world.prepare_all()?;
        jobs.sort_by_key(|job| job.spec.submit);
        let estimates = world.demand_estimates(&jobs)?;
        let Scenario { nodes, start, start_date, .. } = world.scenario();
        let cluster_mb = nodes.iter().map(|node| node.capacity.memory_mb() as f64).sum::<f64>().max(1.0);
        let node_mb = cluster_mb / nodes.len() as f64;
        let queues: Vec<String> = jobs.iter().map(|job| job.submission().queue).collect();
        let all = || jobs.iter().zip(&estimates);
        let (first, last) = (jobs[0].spec.submit, jobs[jobs.len() - 1].spec.submit);
        let workflows = jobs.iter().filter_map(|job| Some(&job.spec.links.as_ref()?.workflow));
        let span = all().map(|(job, its)| (job.spec.submit - first) as f64 + its.duration_ms).fold(1.0, f64::max);
        // A job of up to an hour counts in the hour of its arrival.
        let hours = |job: &Job, its: &DemandEstimate| {
            let arrival = (job.spec.submit - first) / HOUR;
            arrival..arrival + (its.duration_ms as Millis / HOUR).clamp(1, u32::MAX.into())
        };
        let work = Load::of(all().map(|(job, its)| (hours(job, its), its.memory_mb_ms)), span);
        let mut masters = BTreeMap::<&str, Vec<_>>::new();
        for ((job, its), queue) in all().zip(&queues) {
            masters.entry(queue).or_default().push((hours(job, its), its.master_mb_ms));
        }
        let masters_mb = masters.into_values().map(|queue| Load::of(queue, span).fitting_mb()).fold(0.0, f64::max);
        // Even with a share of 0 one master runs at a time, which no number of nodes changes.
        let am_share = world.resource_manager()?.scheduler().diagnostics().largest_am_share()?;
        let masters_mb = if am_share > 0.0 { masters_mb / f64::from(am_share) } else { 0.0 };
        let [nodes_for_work, nodes_for_masters] =
            [work.fitting_mb(), masters_mb].map(|megabytes| (megabytes / node_mb).ceil().max(1.0) as u64);
        let plans = || jobs.iter().filter_map(|job| (&*job.application as &dyn Any).downcast_ref::<JobPlan>());
        let dags = || {
            let of_spark = jobs.iter().filter_map(|job| Some(&job.spec.work.downcast_ref::<SparkWork>()?.dag));
            of_spark.chain(jobs.iter().filter_map(|job| Some(&job.spec.work.downcast_ref::<TezWork>()?.dag)))
        };
        let bytes = |of_job: fn(&MapReduceWork) -> Option<u64>, of_stage: fn(&StageUsage) -> u64| {
            let of_dags = dags().map(|dag| dag.stages.iter().map(|stage| of_stage(&stage.usage)).sum());
            Spread::of(plans().filter_map(|plan| of_job(&plan.work)).chain(of_dags))
        };
        let mut frameworks = BTreeMap::new();
        jobs.iter().for_each(|job| *frameworks.entry(job.spec.work.framework().name).or_default() += 1);
        let records =
            jobs.iter().map(|job| job.application.planned_record()).filter(|record| !record.stages.is_empty());
        let sizes = Vec::from_iter(records.map(|record| (record.stages.len() as u64, record.task_count())));
        Ok(Description {
            frameworks,
            stages: Spread::of(sizes.iter().map(|&(stages, _)| stages)),
            tasks: Spread::of(sizes.iter().map(|&(_, tasks)| tasks)),
            formats: loaded.formats.iter().map(|format| format.name()).collect(),
            jobs: jobs.len(),
            containers: estimates.iter().map(|estimate| estimate.containers).sum(),
            span_ms: last - first,
            dates: start_date.map(|date| [first, last].map(|time| in_utc(Time((date + time.0) - *start)))),
            workflows: BTreeSet::from_iter(workflows.filter(|name| !name.is_empty())).len(),
            queues: groups(queues.iter(), &estimates),
            users: groups(jobs.iter().map(|job| &job.spec.user), &estimates),
            maps: Spread::of(plans().map(|plan| plan.maps.into())),
            reduces: Spread::of(plans().map(|plan| plan.reduces.into())),
            input_bytes: bytes(|work| Some(work.input_bytes), |stage| stage.input_bytes),
            shuffle_bytes: bytes(|work| work.shuffle_bytes, |stage| stage.shuffle_bytes),
            output_bytes: bytes(|work| work.output_bytes, |stage| stage.output_bytes),
            duration_ms: Spread::of(estimates.iter().map(|estimate| estimate.duration_ms as u64)),
            mean_load_mb: work.mean_mb as u64,
            busiest_hour_load_mb: work.busiest_mb as u64,
            nodes: nodes.len(),
            node_memory_mb: node_mb as u64,
            offered_load: work.mean_mb / cluster_mb,
            nodes_for_work,
            nodes_for_masters,
            fitting_nodes: nodes_for_work.max(nodes_for_masters),
            notices: loaded.notices,
        })
    }
}

/// The memory that some work would hold on average, and in its busiest hour.
struct Load {
    mean_mb: f64,
    busiest_mb: f64,
}

impl Load {
    /// Each part is memory-time, with the hours that it is spread over. `span_ms` runs until the last job ends.
    fn of(parts: impl IntoIterator<Item = (Range<u64>, f64)>, span_ms: f64) -> Load {
        let (mut changes, mut all) = (BTreeMap::<u64, f64>::new(), 0.0);
        for (hours, mb_ms) in parts {
            let each_hour = mb_ms / (hours.end - hours.start) as f64;
            *changes.entry(hours.start).or_default() += each_hour;
            *changes.entry(hours.end).or_default() -= each_hour;
            all += mb_ms;
        }
        let (_, busiest) =
            changes.values().fold((0.0, 0.0), |(now, most), change| (now + change, f64::max(now + change, most)));
        Load { mean_mb: all / span_ms, busiest_mb: busiest / span_ms.min(HOUR as f64) }
    }

    fn fitting_mb(&self) -> f64 {
        (self.mean_mb / FITTING_UTILISATION).max(self.busiest_mb / FITTING_HOURS)
    }
}

/// Largest first.
fn groups<'a>(names: impl Iterator<Item = &'a String>, estimates: &[DemandEstimate]) -> Vec<Group> {
    let total = estimates.iter().map(|estimate| estimate.memory_mb_ms).sum::<f64>().max(1.0);
    let mut sums = BTreeMap::<&str, (usize, f64)>::new();
    for (name, estimate) in names.zip(estimates) {
        let sum = sums.entry(name).or_default();
        *sum = (sum.0 + 1, sum.1 + estimate.memory_mb_ms);
    }
    let mut groups: Vec<_> = sums
        .into_iter()
        .map(|(name, (jobs, work))| Group { name: name.to_owned(), jobs, share: work / total })
        .collect();
    groups.sort_by(|a, b| b.share.total_cmp(&a.share));
    groups
}

impl Spread {
    fn of(amounts: impl Iterator<Item = u64>) -> Spread {
        let mut amounts: Vec<u64> = amounts.collect();
        amounts.sort_unstable();
        let at = |percent| if amounts.is_empty() { 0 } else { percentile(&amounts, percent) };
        let [p50, p90, p99, max] = [50.0, 90.0, 99.0, 100.0].map(at);
        Spread { p50, p90, p99, max, total: amounts.into_iter().fold(0, u64::saturating_add) }
    }
}

impl Display for Description {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let source = if self.formats.is_empty() { String::new() } else { format!(" ({})", self.formats.join(", ")) };
        let (jobs, containers) = (text::counted(self.jobs, "job"), text::counted(self.containers, "container"));
        writeln!(f, "{jobs}{source} with {containers}, submitted over {}", text::duration(self.span_ms))?;
        self.dates.iter().try_for_each(|[first, last]| writeln!(f, "From {first} to {last} UTC"))?;
        if self.workflows > 0 {
            writeln!(f, "They form {}.", text::counted(self.workflows, "workflow"))?;
        }
        writeln!(f)?;

        if self.frameworks.len() > 1 {
            let counts =
                Vec::from_iter(self.frameworks.iter().map(|(name, &jobs)| format!("{} {name}", text::count(jobs))));
            writeln!(f, "By framework: {}\n", counts.join(", "))?;
        }

        let mut sizes = Table::new(["Per job", ">median", ">90%", ">99%", ">largest", ">all jobs"]);
        let count: fn(u64) -> String = text::count;
        let rows = [
            ("stages", &self.stages, count),
            ("tasks", &self.tasks, count),
            ("maps", &self.maps, count),
            ("reduces", &self.reduces, count),
            ("input", &self.input_bytes, text::bytes),
            ("shuffle", &self.shuffle_bytes, text::bytes),
            ("output", &self.output_bytes, text::bytes),
            ("time without waiting", &self.duration_ms, text::duration),
        ];
        // Maps and reduces say all about the tasks of MapReduce.
        let general_rows = if self.frameworks.keys().eq(&["mapreduce"]) { 2 } else { 0 };
        for (name, spread, show) in rows.into_iter().skip(general_rows).filter(|(_, spread, _)| spread.total > 0) {
            sizes.row(
                [name.to_owned()]
                    .into_iter()
                    .chain([spread.p50, spread.p90, spread.p99, spread.max, spread.total].map(show)),
            );
        }
        writeln!(f, "{sizes}")?;

        for (heading, groups) in [("Queue", &self.queues), ("User", &self.users)] {
            let mut table = Table::new([heading, ">jobs", ">share of work"]);
            let (listed, others) = groups.split_at(groups.len().min(LISTED_GROUPS));
            let mut row = |name: &str, groups: &[Group]| {
                let jobs = text::count(groups.iter().map(|group| group.jobs).sum::<usize>());
                table.row([name, &jobs, &text::percent(groups.iter().map(|group| group.share).sum())]);
            };
            listed.chunks(1).for_each(|one| row(&one[0].name, one));
            if !others.is_empty() {
                row(&format!("({} more)", others.len()), others);
            }
            writeln!(f, "{table}")?;
        }

        let memory = |megabytes: u64| text::bytes(megabytes.saturating_mul(1 << 20));
        let cluster = |nodes: u64| format!("{} of {}", text::counted(nodes, "node"), memory(self.node_memory_mb));
        let (mean, busiest) = (memory(self.mean_load_mb), memory(self.busiest_hour_load_mb));
        writeln!(f, "Offered load: {mean} of memory on average, and {busiest} in the busiest hour.")?;
        writeln!(f, "The average is {} of {}.", text::percent(self.offered_load), cluster(self.nodes as u64))?;
        let busy = FITTING_UTILISATION * 100.0;
        writeln!(
            f,
            "A fitting cluster is {}: at most {busy}% busy, and through the busiest hour's work in {FITTING_HOURS} hours.",
            cluster(self.fitting_nodes)
        )?;
        if self.nodes_for_masters > self.nodes_for_work {
            let nodes = text::counted(self.nodes_for_work, "node");
            writeln!(
                f,
                "The AM limit sets that: the work alone fits {nodes}, but masters may hold only a part of them."
            )?;
        }
        writeln!(f, "It leaves out other waits, such as for user limits and heartbeats. `yarnsim size` counts them.")?;
        self.notices.iter().try_for_each(|notice| writeln!(f, "Note: {}", text::plain(notice)))
    }
}
