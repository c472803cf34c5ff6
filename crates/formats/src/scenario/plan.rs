//! A scenario as written, before the files that it names are read.

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use yarnsim_model::Conf;

use super::nodes::DEFAULT_COUNT;
use super::table::{Table, Value};
use crate::keys::{NODE_MEMORY, NODE_VCORES, SCHEDULER_CLASS, SchedulerKind};
use crate::{Error, InputCache, Result, captured, input, limits, units};

/// The origin of a setting that [`Plan::define`] made.
pub(super) const DEFINE: &str = "-D";

/// A scenario file with the command line's changes to it. [`Plan::load`] makes it a scenario.
///
/// Each method stands for the flag of the same name, and messages name that flag.
#[derive(Clone, Debug, Default)]
pub struct Plan {
    pub(super) root: Table,
    /// What relative paths in settings start from.
    pub(super) folder: PathBuf,
    /// The keys and values that a sweep will lay over the stored scenario.
    pub(super) varied: Vec<(String, String)>,
    pub(super) outside_scheduler: bool,
    pub(super) cache: Option<Arc<InputCache>>,
}

impl Plan {
    /// Reads a scenario file, or that of a captured cluster's folder. Paths in the file are relative to it.
    pub fn read(path: &Path) -> Result<Plan> {
        if captured::is_capture(path) {
            return Plan::read(&path.join(captured::SCENARIO));
        }
        let text = input::read_text(path)?;
        let mut plan = Plan::parse(&text, &path.display().to_string()).map_err(|mut error| {
            if path.extension().is_none_or(|extension| extension != "toml") {
                error.problem += " (a trace goes after --workload, and Hadoop's XML after --conf)";
            }
            error
        })?;
        let folder = path.parent().unwrap_or(path);
        plan.change_paths(|path| folder.join(path));
        plan.folder = folder.to_owned();
        Ok(plan)
    }

    /// `file` is the name that messages use. Paths are relative to the working directory.
    pub fn parse(text: &str, file: &str) -> Result<Plan> {
        Ok(Plan { root: Table::parse(text, file)?, ..Plan::default() })
    }

    pub(super) fn change_paths(&mut self, change: impl Fn(&Path) -> PathBuf) {
        let change_all = |values: &mut [Value]| {
            for value in values {
                if let Value::Text(path) = value {
                    *path = change(Path::new(path)).display().to_string();
                }
            }
        };
        change_all(self.root.items_mut("conf"));
        change_all(self.root.items_mut("topology"));
        self.root.tables_mut("workloads").for_each(|workload| change_all(workload.items_mut("path")));
        self.root.tables_mut("actions").for_each(|action| change_all(action.items_mut("conf")));
    }

    /// Has this plan and its clones keep what they read in `cache`, at the cost of one more copy of the jobs in memory.
    pub fn share_inputs(&mut self, cache: &Arc<InputCache>) -> &mut Plan {
        self.cache = Some(Arc::clone(cache));
        self
    }

    /// `--scheduler-at`: the plan's scheduler only stands in for another program, and notices do not name it.
    pub fn outside_scheduler(&mut self) -> &mut Plan {
        self.outside_scheduler = true;
        self
    }

    /// `--seed N`.
    pub fn seed(&mut self, seed: u64) -> &mut Plan {
        self.root.set("seed", Value::text(seed), "--seed");
        self
    }

    /// Adds a configuration folder or file, which outranks those before it.
    pub fn conf(&mut self, path: impl AsRef<Path>) -> &mut Plan {
        self.root.push("conf", Value::text(path.as_ref().display()), "--conf");
        self
    }

    /// `-D KEY=VALUE`.
    pub fn define(&mut self, key: &str, value: impl Display) -> &mut Plan {
        self.set_override(key, value, DEFINE)
    }

    /// `--vary KEY=VALUE`. It sets nothing, but has the stored scenario keep what the value refers to.
    pub fn vary(&mut self, key: &str, value: &str) -> &mut Plan {
        self.varied.push((key.to_owned(), value.to_owned()));
        self
    }

    /// `name` is `capacity`, `fair` or `fifo`.
    pub fn scheduler(&mut self, name: &str) -> Result<&mut Plan> {
        let class = SchedulerKind::named(name).map_err(|problem| Error::new("--scheduler", problem))?.class();
        Ok(self.set_override(SCHEDULER_CLASS, class, "--scheduler"))
    }

    /// Resizes every node.
    pub fn node_memory(&mut self, megabytes: i64) -> &mut Plan {
        self.set_override(NODE_MEMORY.name, megabytes, "--node-memory")
    }

    /// Resizes every node.
    pub fn node_vcores(&mut self, vcores: i64) -> &mut Plan {
        self.set_override(NODE_VCORES.name, vcores, "--node-vcores")
    }

    fn set_override(&mut self, key: &str, value: impl Display, flag: &str) -> &mut Plan {
        self.root.set_in("overrides", key, Value::text(value), flag);
        self
    }

    /// Sets the size of the cluster. Several kinds of node keep their proportions.
    pub fn nodes(&mut self, total: u32) -> Result<&mut Plan> {
        self.root.remove("topology");
        let counts = self.node_kinds("--nodes").map(|kind| kind.get("count", units::whole(0..=limits::NODES)));
        let counts: Vec<u64> = counts.map(|count| Ok(count?.unwrap_or(DEFAULT_COUNT).into())).collect::<Result<_>>()?;
        let old_total = counts.iter().sum::<u64>().max(1);
        let (mut old_so_far, mut new_so_far) = (0, 0);
        for (kind, count) in self.root.tables_mut("nodes").zip(counts) {
            old_so_far += count;
            let share = (old_so_far * u64::from(total)).div_ceil(old_total) - new_so_far;
            new_so_far += share;
            kind.set("count", Value::text(share), "--nodes");
        }
        Ok(self)
    }

    /// Spreads each kind of node over this many racks.
    pub fn racks(&mut self, racks: u32) -> &mut Plan {
        for kind in self.node_kinds("--racks") {
            kind.remove("rack");
            kind.set("racks", Value::text(racks), "--racks");
        }
        self
    }

    fn node_kinds(&mut self, flag: &str) -> impl Iterator<Item = &mut Table> {
        if self.root.items_mut("nodes").is_empty() {
            self.root.push("nodes", Table::new(flag), flag);
        }
        self.root.tables_mut("nodes")
    }

    /// Replaces the scenario's nodes.
    pub fn topology(&mut self, path: impl AsRef<Path>) -> &mut Plan {
        self.root.remove("nodes");
        self.root.set("topology", Value::text(path.as_ref().display()), "--topology");
        self
    }

    /// Whether a fault or an action names a job by its place among all of them.
    pub fn numbers_jobs(&self) -> Result<bool> {
        let tables = [self.root.tables("faults")?, self.root.tables("actions")?].concat();
        Ok(tables.iter().flat_map(|table| &table.entries).any(|entry| entry.key.ends_with("job_number")))
    }

    /// Sets `key` of every workload, as `--from`, `--only-user` and the like do.
    pub fn shape(&mut self, key: &str, values: &[impl Display]) -> Result<&mut Plan> {
        let flag = format!("--{}", key.replace('_', "-"));
        let value = if let [value] = values {
            Value::text(value)
        } else {
            Value::List(values.iter().map(Value::text).collect())
        };
        self.workloads(&flag)?.for_each(|workload| workload.set(key, value.clone(), &flag));
        Ok(self)
    }

    /// Has a window start on an empty cluster, and no job come before time zero. A live cluster has no earlier time.
    pub fn without_warm_up(&mut self) -> &mut Plan {
        self.root.tables_mut("workloads").for_each(|workload| workload.set("warm_up", Value::text("0s"), ""));
        self
    }

    /// Renames a queue in every workload.
    pub fn map_queue(&mut self, old: &str, new: &str) -> Result<&mut Plan> {
        self.workloads("--map-queue")?
            .for_each(|workload| workload.set_in("map_queue", old, Value::text(new), "--map-queue"));
        Ok(self)
    }

    /// `--column HEADING=FIELD`, for every workload.
    pub fn column(&mut self, heading: &str, field: &str) -> Result<&mut Plan> {
        self.workloads("--column")?
            .for_each(|workload| workload.set_in("columns", heading, Value::text(field), "--column"));
        Ok(self)
    }

    /// The name that a workload's `map_queue` turns into `queue`, if there is one.
    pub fn mapped_to(&self, queue: &str) -> Result<Option<String>> {
        for workload in self.root.tables("workloads")? {
            for entry in workload.flattened("map_queue")? {
                if entry.read(units::name)? == queue {
                    return Ok(Some(entry.key));
                }
            }
        }
        Ok(None)
    }

    fn workloads(&mut self, flag: &str) -> Result<impl Iterator<Item = &mut Table>> {
        if self.root.items_mut("workloads").is_empty() {
            return Err(Error::new(flag, "this changes a workload, and there is none; add --workload PATH"));
        }
        Ok(self.root.tables_mut("workloads"))
    }

    /// Whether one of the workloads is this trace or folder.
    pub fn has_workload(&self, path: &Path) -> Result<bool> {
        let paths = self.root.tables("workloads")?.into_iter().map(|workload| workload.paths("path"));
        Ok(paths
            .collect::<Result<Vec<_>>>()?
            .concat()
            .iter()
            .any(|listed| input::absolute(listed) == input::absolute(&jobs_at(path))))
    }

    /// The settings of the classes from which jobs are generated.
    pub(super) fn class_settings(&self) -> Result<Vec<Conf>> {
        let classes = self.root.tables("workloads")?.into_iter().map(|workload| workload.tables("classes"));
        classes.collect::<Result<Vec<_>>>()?.concat().into_iter().map(|class| class.conf("hadoop")).collect()
    }

    /// Adds a trace or a folder. Of a captured cluster's folder it takes only the jobs.
    pub fn workload(&mut self, path: impl AsRef<Path>) -> &mut Plan {
        let mut workload = Table::new("--workload");
        workload.set("path", Value::text(jobs_at(path.as_ref()).display()), "--workload");
        self.root.push("workloads", workload, "--workload");
        self
    }
}

fn jobs_at(path: &Path) -> PathBuf {
    if captured::is_capture(path) { path.join(captured::JOBS) } else { path.to_owned() }
}
