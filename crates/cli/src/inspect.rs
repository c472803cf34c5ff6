//! `yarnsim inspect`: describes a workload without running it.

use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::path::PathBuf;

use serde::Serialize;
use yarnsim_formats::Loaded;
use yarnsim_model::{JobSpec, MapReduceWork, Millis, Work};
use yarnsim_report::text::{self, Table};
use yarnsim_world::{Footprint, Job, World, modelled_keys};

use crate::error::{Error, Result};
use crate::options::{Options, is_scenario};
use crate::output::Format;

const HOUR: Millis = 60 * 60 * 1000;
/// The most of a fitting cluster's memory that the mean load takes.
const FITTING_UTILISATION: f64 = 0.7;
/// How long a fitting cluster may need for the work of the busiest hour.
const FITTING_HOURS: f64 = 2.0;
const LISTED_GROUPS: usize = 10;

/// Describe a workload: its jobs, queues, users, sizes, offered load and a fitting node count
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  yarnsim inspect history/done --node-memory 64GiB",
    mut_arg("scenario", |arg| arg.index(1).value_name("PATH").help("A trace, a folder of job histories, or a .toml scenario"))
)]
pub struct Args {
    /// More traces or folders
    #[arg(value_name = "PATH", index = 2)]
    more: Vec<PathBuf>,

    #[command(flatten)]
    format: Format,

    #[command(flatten)]
    options: Options,
}

pub fn execute(Args { more, format, mut options }: Args) -> Result<()> {
    let workload = options.scenario.take_if(|path| !is_scenario(path));
    options.workloads.splice(..0, workload.into_iter().chain(more));
    let loaded = options.plan(None)?.preview(&modelled_keys())?;
    if loaded.scenario.jobs.is_empty() {
        return Err(Error::Input(
            "there are no jobs to inspect; name a workload, as in `yarnsim inspect day.tsv`".into(),
        ));
    }
    format.print(&Description::of(loaded)?)
}

#[derive(Serialize)]
struct Description {
    formats: Vec<&'static str>,
    jobs: usize,
    containers: u64,
    /// From the first submission to the last.
    span_ms: Millis,
    queues: Vec<Group>,
    users: Vec<Group>,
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
    fn of(loaded: Loaded) -> Result<Description> {
        let world = World::new(loaded.scenario, false);
        let jobs = world.prepare_all()?;
        let footprints = world.footprints(&jobs)?;
        let nodes = &world.scenario().nodes;
        let cluster_mb = nodes.iter().map(|node| node.capacity.memory_mb as f64).sum::<f64>().max(1.0);
        let node_mb = cluster_mb / nodes.len() as f64;
        let (mean_mb, busiest_mb) = loads(&jobs, &footprints);
        let plans = || jobs.iter().filter_map(Job::plan);
        let bytes = |amount: fn(&MapReduceWork) -> Option<u64>| {
            Spread::of(
                jobs.iter()
                    .filter_map(|job| if let Work::MapReduce(work) = &job.spec.work { amount(work) } else { None }),
            )
        };
        let specs: &[_] = &world.scenario().jobs;
        let submit = |job: Option<&std::sync::Arc<JobSpec>>| job.map_or(0, |job| job.submit.0);
        Ok(Description {
            formats: loaded.formats.iter().map(|format| format.name()).collect(),
            jobs: jobs.len(),
            containers: footprints.iter().map(|footprint| footprint.containers).sum(),
            span_ms: submit(specs.last()) - submit(specs.first()),
            queues: groups(jobs.iter().map(|job| job.submission().queue), &footprints),
            users: groups(jobs.iter().map(|job| job.spec.user.clone()), &footprints),
            maps: Spread::of(plans().map(|plan| plan.maps.into())),
            reduces: Spread::of(plans().map(|plan| plan.reduces.into())),
            input_bytes: bytes(|work| Some(work.input_bytes)),
            shuffle_bytes: bytes(|work| work.shuffle_bytes),
            output_bytes: bytes(|work| work.output_bytes),
            duration_ms: Spread::of(footprints.iter().map(|footprint| footprint.duration_ms as u64)),
            mean_load_mb: mean_mb as u64,
            busiest_hour_load_mb: busiest_mb as u64,
            nodes: nodes.len(),
            node_memory_mb: node_mb as u64,
            offered_load: mean_mb / cluster_mb,
            fitting_nodes: ((mean_mb / FITTING_UTILISATION).max(busiest_mb / FITTING_HOURS) / node_mb).ceil().max(1.0)
                as u64,
            notices: loaded.notices,
        })
    }
}

/// The memory that the work would hold on average until its last job ends, and that of the hour in which most arrives.
fn loads(jobs: &[Job], footprints: &[Footprint]) -> (f64, f64) {
    let first = jobs[0].spec.submit;
    let (mut by_hour, mut end) = (BTreeMap::<u64, f64>::new(), 1.0f64);
    for (job, footprint) in jobs.iter().zip(footprints) {
        let arrival = job.spec.submit - first;
        *by_hour.entry(arrival / HOUR).or_default() += footprint.memory_mb_ms;
        end = end.max(arrival as f64 + footprint.duration_ms);
    }
    let busiest = by_hour.values().copied().fold(0.0, f64::max);
    (by_hour.values().sum::<f64>() / end, busiest / end.min(HOUR as f64))
}

/// Largest first.
fn groups(names: impl Iterator<Item = String>, footprints: &[Footprint]) -> Vec<Group> {
    let total = footprints.iter().map(|footprint| footprint.memory_mb_ms).sum::<f64>().max(1.0);
    let mut sums = BTreeMap::<String, (usize, f64)>::new();
    for (name, footprint) in names.zip(footprints) {
        let sum = sums.entry(name).or_default();
        *sum = (sum.0 + 1, sum.1 + footprint.memory_mb_ms);
    }
    let mut groups: Vec<_> =
        sums.into_iter().map(|(name, (jobs, work))| Group { name, jobs, share: work / total }).collect();
    groups.sort_by(|a, b| b.share.total_cmp(&a.share));
    groups
}

impl Spread {
    fn of(amounts: impl Iterator<Item = u64>) -> Spread {
        let mut amounts: Vec<u64> = amounts.collect();
        amounts.sort_unstable();
        let at = |percent: usize| {
            amounts.get((amounts.len() * percent).div_ceil(100).saturating_sub(1)).copied().unwrap_or(0)
        };
        Spread {
            p50: at(50),
            p90: at(90),
            p99: at(99),
            max: at(100),
            total: amounts.iter().copied().fold(0, u64::saturating_add),
        }
    }
}

impl Display for Description {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let source = if self.formats.is_empty() { String::new() } else { format!(" ({})", self.formats.join(", ")) };
        let (jobs, containers) = (text::counted(self.jobs, "job"), text::counted(self.containers, "container"));
        writeln!(f, "{jobs}{source} with {containers}, submitted over {}\n", text::duration(self.span_ms))?;

        let mut sizes = Table::new(["Per job", ">median", ">90%", ">99%", ">largest", ">all jobs"]);
        let count: fn(u64) -> String = text::count;
        let rows = [
            ("maps", &self.maps, count),
            ("reduces", &self.reduces, count),
            ("input", &self.input_bytes, text::bytes),
            ("shuffle", &self.shuffle_bytes, text::bytes),
            ("output", &self.output_bytes, text::bytes),
            ("time without waiting", &self.duration_ms, text::duration),
        ];
        for (name, spread, show) in rows.into_iter().filter(|(_, spread, _)| spread.total > 0) {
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
        writeln!(
            f,
            "That is a lower bound: it leaves out waits, such as for the AM limit. `yarnsim size` counts them."
        )?;
        self.notices.iter().try_for_each(|notice| writeln!(f, "Note: {}", text::plain(notice)))
    }
}
