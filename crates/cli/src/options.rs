//! The options that describe a scenario, shared by the commands that run one.

use std::path::PathBuf;

use clap::Args;
use yarnsim_formats::{Error, Loaded, Plan, limits, units};

#[derive(Args, Clone, Debug, Default)]
pub struct Options {
    /// A scenario file; the options change it
    pub scenario: Option<PathBuf>,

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

    /// The scheduler [default: the configured one, or capacity]
    #[arg(long, value_parser = ["capacity", "fair", "fifo"], ignore_case = true, help_heading = "Settings")]
    pub scheduler: Option<String>,

    /// A Hadoop configuration folder or XML file; later ones win
    #[arg(long, value_name = "PATH", num_args = 1.., help_heading = "Settings")]
    pub conf: Vec<PathBuf>,

    /// A Hadoop setting that outranks every other, even a job's own
    #[arg(short = 'D', value_name = "KEY=VALUE", value_parser = define, help_heading = "Settings")]
    pub defines: Vec<(String, String)>,

    /// The seed of every random draw [default: 1]
    #[arg(long, value_name = "N", allow_negative_numbers = true, help_heading = "Settings")]
    pub seed: Option<u64>,

    /// A trace or a folder of job histories, known by its content
    #[arg(long = "workload", value_name = "PATH", num_args = 1.., help_heading = "Workload")]
    pub workloads: Vec<PathBuf>,
}

impl Options {
    /// `default` is the text of the scenario to use if neither a file nor a workload is given.
    pub fn load(&self, default: Option<&str>) -> Result<Loaded, Error> {
        self.plan(default)?.load(&[])
    }

    /// The scenario as written, with the options applied.
    pub fn plan(&self, default: Option<&str>) -> Result<Plan, Error> {
        // `--conf` and `--workload` take several paths, so a scenario that follows them lands in their lists.
        let is_scenario = |path: &&PathBuf| path.extension().is_some_and(|extension| extension == "toml");
        let trailing = self.conf.iter().chain(&self.workloads).find(is_scenario);
        let scenario = self.scenario.as_ref().or(trailing);
        let mut plan = match (scenario, default) {
            (Some(path), _) => Plan::read(path)?,
            (None, Some(text)) if self.workloads.is_empty() => Plan::parse(text, "the default scenario")?,
            (None, _) => Plan::default(),
        };
        for path in self.conf.iter().filter(|&path| Some(path) != scenario) {
            plan.conf(path);
        }
        for path in self.workloads.iter().filter(|&path| Some(path) != scenario) {
            plan.workload(path);
        }
        for (key, value) in &self.defines {
            plan.define(key, value);
        }
        self.scheduler.as_ref().map(|name| plan.scheduler(name)).transpose()?;
        self.nodes.map(|total| plan.nodes(total)).transpose()?;
        self.racks.map(|racks| plan.racks(racks));
        self.node_memory.map(|megabytes| plan.node_memory(megabytes));
        self.node_vcores.map(|vcores| plan.node_vcores(vcores));
        self.seed.map(|seed| plan.seed(seed));
        Ok(plan)
    }
}

/// Reads `KEY=VALUE`.
pub fn define(text: &str) -> Result<(String, String), String> {
    let (key, value) = text.split_once('=').filter(|(key, _)| !key.trim().is_empty()).ok_or("expected KEY=VALUE")?;
    Ok((key.trim().to_owned(), value.to_owned()))
}

fn node_count(text: &str) -> Result<u32, String> {
    units::whole(1..=limits::NODES)(text)
}

fn vcores(text: &str) -> Result<i64, String> {
    units::whole(1..=limits::VCORES)(text)
}
