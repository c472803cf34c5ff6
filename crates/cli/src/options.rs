//! The options that describe a scenario, shared by the commands that run one.

use std::num::NonZero;
use std::path::{Path, PathBuf};

use clap::Args;
use yarnsim_formats::{Error, Loaded, Plan, limits, units};
use yarnsim_live::RemoteScheduler;
use yarnsim_model::hadoop_version::HADOOP_VERSION;
use yarnsim_report::{RunFolder, folder};
use yarnsim_studies::Threads;

use crate::runs;

/// The `--threads` flag.
#[derive(clap::Args, Clone, Copy)]
pub struct Cores {
    /// How many runs at once [default: one for each core]
    #[arg(long, value_name = "N")]
    threads: Option<NonZero<u16>>,
}

impl Cores {
    pub fn threads(self) -> Threads {
        Threads(self.threads)
    }
}

#[derive(Args, Clone, Debug, Default)]
pub struct Options {
    /// A scenario file, a captured cluster, or a run folder to repeat; the options change it
    pub scenario: Option<PathBuf>,

    /// The folder to which a repeated run's inputs have moved; may be repeated
    #[arg(long, value_name = "DIR")]
    pub inputs: Vec<PathBuf>,

    /// How many nodes [default: the workload's hosts, or 20]
    #[arg(long, value_name = "N", value_parser = node_count, allow_negative_numbers = true, help_heading = "Cluster")]
    pub nodes: Option<u32>,

    /// How many racks [default: one for every 40 nodes, at least 2]
    #[arg(long, value_name = "N", value_parser = node_count, allow_negative_numbers = true, help_heading = "Cluster")]
    pub racks: Option<u32>,

    /// Each node's memory, such as 32GiB [default: 8GiB]
    #[arg(long, value_name = "SIZE", value_parser = units::memory, allow_hyphen_values = true, help_heading = "Cluster")]
    pub node_memory: Option<i64>,

    /// Each node's virtual cores [default: 8]
    #[arg(long, value_name = "N", value_parser = vcores, allow_negative_numbers = true, help_heading = "Cluster")]
    pub node_vcores: Option<i64>,

    /// The hosts: a Rumen topology, an SLS nodes file, a saved /ws/v1/cluster/nodes response or a list of names
    #[arg(long, value_name = "FILE", conflicts_with_all = ["nodes", "racks"], help_heading = "Cluster")]
    pub topology: Option<PathBuf>,

    /// The scheduler [default: the configured one, or capacity]
    #[arg(long, value_parser = ["capacity", "fair", "fifo"], ignore_case = true, help_heading = "Settings")]
    pub scheduler: Option<String>,

    /// A Hadoop configuration folder or XML file, a vendor's export or a saved response; later ones win
    #[arg(long, value_name = "PATH", num_args = 1.., help_heading = "Settings")]
    pub conf: Vec<PathBuf>,

    /// A Hadoop setting that outranks every other, even one that a job set itself
    #[arg(short = 'D', value_name = "KEY=VALUE", value_parser = define, help_heading = "Settings")]
    pub defines: Vec<(String, String)>,

    /// The release of Hadoop whose defaults and rules apply [default: the one that the inputs show, or 3.4]
    #[arg(long, value_name = "RELEASE", value_parser = ["3.3", "3.4", "3.5"], help_heading = "Settings")]
    pub hadoop_version: Option<String>,

    /// The seed of every random draw [default: 1]
    #[arg(long, value_name = "N", allow_negative_numbers = true, help_heading = "Settings")]
    pub seed: Option<u64>,

    /// A trace or a folder of job histories, known by its content
    #[arg(long = "workload", value_name = "PATH", num_args = 1.., help_heading = "Workload")]
    pub workloads: Vec<PathBuf>,

    /// Say what a column of a CSV workload holds, by its heading or its position from 1, as in duration=time_s
    #[arg(long = "column", value_name = "HEADING=FIELD", value_parser = renaming, help_heading = "Workload")]
    pub columns: Vec<(String, String)>,

    /// Send the jobs of one of the workload's queues to another; an OLD of * stands for all others
    #[arg(long, value_name = "OLD=NEW", value_parser = renaming, help_heading = "Workload")]
    pub map_queue: Vec<(String, String)>,

    /// Start here, such as 9h into the workload or "2024-03-01 09:30" in UTC; earlier jobs only load the cluster
    #[arg(long, value_name = "TIME", help_heading = "Workload")]
    pub from: Option<String>,

    /// Leave out the jobs submitted from this time or date on
    #[arg(long, value_name = "TIME", help_heading = "Workload")]
    pub until: Option<String>,

    /// Keep only the jobs in or below this queue; may be repeated
    #[arg(long, value_name = "QUEUE", help_heading = "Workload")]
    pub only_queue: Vec<String>,

    /// Keep only this user's jobs; may be repeated
    #[arg(long, value_name = "USER", help_heading = "Workload")]
    pub only_user: Vec<String>,

    /// Keep only the jobs whose name holds this text; may be repeated
    #[arg(long, value_name = "TEXT", help_heading = "Workload")]
    pub only_name: Vec<String>,

    /// Scale the number of jobs: 1.5 is half as many again in the same time
    #[arg(long, value_name = "FACTOR", allow_negative_numbers = true, help_heading = "Workload")]
    pub load: Option<String>,
}

impl Options {
    /// `default` is the text of the scenario to use if neither a file nor a workload is given.
    pub fn load(&self, default: Option<&str>) -> Result<Loaded, Error> {
        load(&self.plan(default)?)
    }

    /// The scenario as written, with the options applied.
    pub fn plan(&self, default: Option<&str>) -> Result<Plan, Error> {
        // `--conf` and `--workload` take several paths, so a scenario that follows them lands in their lists.
        let trailing = self.conf.iter().chain(&self.workloads).find(|path| is_scenario(path));
        let scenario = self.scenario.as_ref().or(trailing);
        let mut plan = match (scenario, default) {
            (Some(path), _) if folder::is_run(path) => self.read(&path.join(folder::SCENARIO))?,
            (Some(path), _) => self.read(path)?,
            (None, Some(text)) if self.workloads.is_empty() => Plan::parse(text, "the default scenario")?,
            (None, _) => Plan::default(),
        };
        for folder in &self.inputs {
            plan.inputs_in(folder)?;
        }
        for path in self.conf.iter().filter(|&path| Some(path) != scenario) {
            plan.conf(path);
        }
        for path in self.workloads.iter().filter(|&path| Some(path) != scenario) {
            plan.workload(path);
        }
        for (key, value) in &self.defines {
            plan.define(key, value);
        }
        self.hadoop_version.as_ref().map(|release| plan.define(HADOOP_VERSION.name, release));
        for (old, new) in &self.map_queue {
            plan.map_queue(old, new)?;
        }
        for (heading, field) in &self.columns {
            plan.column(heading, field)?;
        }
        let shapes = [
            ("from", self.from.as_slice()),
            ("until", self.until.as_slice()),
            ("only_queue", &self.only_queue),
            ("only_user", &self.only_user),
            ("only_name", &self.only_name),
            ("load", self.load.as_slice()),
        ];
        let adds_jobs = self.workloads.iter().any(|path| Some(path) != scenario);
        if plan.numbers_jobs()? && (adds_jobs || shapes.iter().any(|(_, values)| !values.is_empty())) {
            let problem = "its faults or actions name jobs by job_number, and other jobs would get those numbers; remove \
                           those, or leave the workload as it is";
            return Err(Error::new("the scenario", problem));
        }
        for (key, values) in shapes.into_iter().filter(|(_, values)| !values.is_empty()) {
            plan.shape(key, values)?;
        }
        self.topology.as_ref().map(|path| plan.topology(path));
        self.scheduler.as_ref().map(|name| plan.scheduler(name)).transpose()?;
        self.nodes.map(|total| plan.nodes(total)).transpose()?;
        self.racks.map(|racks| plan.racks(racks));
        self.node_memory.map(|megabytes| plan.node_memory(megabytes));
        self.node_vcores.map(|vcores| plan.node_vcores(vcores));
        self.seed.map(|seed| plan.seed(seed));
        Ok(plan)
    }

    /// The scenario of a run that an outside program scheduled names a stand-in, which must not pass for that program.
    fn read(&self, path: &Path) -> Result<Plan, Error> {
        let run = path.parent().filter(|_| path.ends_with(folder::SCENARIO) && self.scheduler.is_none());
        let run = run.and_then(|run| RunFolder::open(&Path::new(".").join(run)).ok());
        if run.is_some_and(|run| run.header().scheduler == RemoteScheduler::NAME) {
            let problem = "a program outside yarnsim scheduled this run; give --scheduler-at again, or --scheduler";
            return Err(Error::new(path.display().to_string(), problem));
        }
        Plan::read(path)
    }
}

/// [`yarnsim_studies::load`], with the warning of [`note_release`].
pub fn load(plan: &Plan) -> Result<Loaded, Error> {
    let loaded = yarnsim_studies::load(plan)?;
    note_release(loaded.stored_by.as_deref());
    Ok(loaded)
}

/// Warns if another release stored the scenario.
pub fn note_release(stored_by: Option<&str>) {
    if let Some(release) = stored_by {
        runs::note_other_release(release, "this scenario");
    }
}

pub fn is_scenario(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("toml"))
        || yarnsim_formats::captured::is_capture(path)
        || (folder::is_run(path) && path.join(folder::SCENARIO).is_file())
}

fn renaming(text: &str) -> Result<(String, String), &'static str> {
    define(text).map_err(|_| "expected OLD=NEW")
}

/// Reads `KEY=VALUE`.
pub fn define(text: &str) -> Result<(String, String), String> {
    let (key, value) = text.split_once('=').filter(|(key, _)| !key.trim().is_empty()).ok_or("expected KEY=VALUE")?;
    Ok((key.trim().to_owned(), value.to_owned()))
}

pub fn node_count(text: &str) -> Result<u32, String> {
    units::whole(1..=limits::NODES)(text)
}

fn vcores(text: &str) -> Result<i64, String> {
    units::whole(1..=limits::VCORES)(text)
}
