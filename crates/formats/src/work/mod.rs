//! Each framework's part of a job, as a `[[jobs]]` table has it, and what fitting a workload to a cluster asks of it.

mod containers;
mod dag;
mod mapreduce;
mod stages;
mod totals;

use std::any::Any;
use std::collections::BTreeSet;
use std::sync::Arc;

use yarnsim_containers::ContainerWork;
use yarnsim_containers::totals::TotalsWork;
use yarnsim_dag::Dag;
use yarnsim_mapreduce::{MapReduceWork, RecordedTasks};
use yarnsim_model::{Framework, JobSpec, Resource, Work};
use yarnsim_spark::SparkWork;
use yarnsim_tez::TezWork;

use crate::scenario::table::{Table, Value};
use crate::{Error, Result};

/// The frameworks whose jobs have keys of their own in a table. Any other is named by `framework`, and reads only a
/// job's settings.
const FORMATS: [Listed; 5] = [
    Listed::of::<MapReduceWork>(),
    Listed::of::<ContainerWork>(),
    Listed::of::<SparkWork>(),
    Listed::of::<TezWork>(),
    Listed::of::<TotalsWork>(),
];

/// Keys and values for a table. Those without a value are not written.
pub(crate) type Fields = Vec<(&'static str, Option<Value>)>;

/// Reads a framework's work from a job's table.
trait ReadWork: WorkFormat + Work + Sized {
    const FRAMEWORK: &'static Framework;
    const KEYS: &'static [&'static str];
    /// How to tell such a job, as in "`maps` belongs to a job ...".
    const SIGN: &'static str;

    fn read(table: &Table) -> Result<Self>;
}

/// What the readers need to know of a framework's work.
pub(crate) trait WorkFormat {
    /// What [`read`] turns back into this work.
    fn write(&self) -> Fields;

    /// Refuses work that is past a limit, and says which.
    fn check_limits(&self) -> Result<(), String>;

    /// How many tasks or groups it lists one by one, each of which takes memory.
    fn listed_items(&self) -> usize;

    /// All that it reads, shuffles and writes.
    fn bytes(&self) -> u64;

    /// Orders the jobs of one trace by size: the time of its tasks as far as that is known, then anything else.
    fn size_order(&self) -> (u64, u64);

    /// Of the master, and of the largest other container, as far as `job` states them.
    fn container_sizes(&self, job: &JobSpec) -> (Resource, Resource);

    /// The hosts that it names.
    fn hosts_mut(&mut self) -> Vec<&mut String>;

    /// Whether [`WorkFormat::hosts_mut`] has any.
    fn names_hosts(&self) -> bool;
}

/// A row of [`FORMATS`].
struct Listed {
    framework: &'static Framework,
    keys: &'static [&'static str],
    sign: &'static str,
    read: fn(&Table) -> Result<Arc<dyn Work>>,
    as_format: fn(&dyn Any) -> Option<&dyn WorkFormat>,
    as_format_mut: fn(&mut dyn Any) -> Option<&mut dyn WorkFormat>,
}

impl Listed {
    const fn of<W: ReadWork>() -> Listed {
        Listed {
            framework: W::FRAMEWORK,
            keys: W::KEYS,
            sign: W::SIGN,
            read: |table| Ok(Arc::new(W::read(table)?)),
            as_format: |work| Some(work.downcast_ref::<W>()?),
            as_format_mut: |work| Some(work.downcast_mut::<W>()?),
        }
    }
}

/// The keys of a job's table that describe its work, for any framework.
pub(crate) fn keys() -> impl Iterator<Item = &'static str> {
    BTreeSet::from_iter(FORMATS.iter().flat_map(|listed| listed.keys).copied().chain(["framework"])).into_iter()
}

/// The work that a job's table describes.
pub(crate) fn read(table: &Table) -> Result<Arc<dyn Work>> {
    let implied = if table.entry("containers").is_some() { ContainerWork::FRAMEWORK } else { MapReduceWork::FRAMEWORK };
    let framework = table.get("framework", Framework::named)?.unwrap_or(implied);
    let own = FORMATS.iter().find(|listed| listed.framework.name == framework.name);
    let is_own = |key: &&str| own.is_some_and(|own| own.keys.contains(key));
    for other in &FORMATS {
        if let Some(entry) = other.keys.iter().filter(|key| !is_own(key)).find_map(|key| table.entry(key)) {
            return Err(Error::new(&entry.origin, format!("{} belongs to a job {}", entry.key, other.sign)));
        }
    }
    own.map_or_else(|| Ok((framework.default_work)()), |own| (own.read)(table))
}

/// What [`read`] turns back into `work`.
pub(crate) fn write(work: &dyn Work) -> Fields {
    format_of(work).map_or_else(|| vec![("framework", Some(Value::text(work.framework().name)))], WorkFormat::write)
}

/// `None` for a framework that reads only a job's settings.
pub(crate) fn format_of(work: &dyn Work) -> Option<&dyn WorkFormat> {
    FORMATS.iter().find_map(|listed| (listed.as_format)(work))
}

/// The hosts that the work names. If it names any and other jobs share it, this job gets a copy.
pub(crate) fn hosts_mut(work: &mut Arc<dyn Work>) -> Vec<&mut String> {
    if !format_of(&**work).is_some_and(WorkFormat::names_hosts) {
        return Vec::new();
    }
    let work: &mut dyn Work = dyn_clone::arc_make_mut(work);
    let listed = FORMATS.iter().find(|listed| listed.framework.name == work.framework().name);
    listed.and_then(|listed| (listed.as_format_mut)(work)).map_or_else(Vec::new, WorkFormat::hosts_mut)
}

/// The work of a Spark or Tez application. If other jobs share it, this job gets a copy.
pub(crate) fn dag_mut(work: &mut Arc<dyn Work>) -> Option<&mut Dag> {
    let dag = match work.downcast_ref::<SparkWork>() {
        Some(_) => &mut downcast_mut::<SparkWork>(work)?.dag,
        None => &mut downcast_mut::<TezWork>(work)?.dag,
    };
    Some(Arc::make_mut(dag))
}

/// The tasks of a recorded MapReduce job.
pub(crate) fn replay_of(work: &dyn Work) -> Option<&RecordedTasks> {
    work.downcast_ref::<MapReduceWork>()?.replay.as_ref()
}

/// The same, to be changed. If other jobs share them, this job gets a copy.
pub(crate) fn replay_mut(work: &mut Arc<dyn Work>) -> Option<&mut RecordedTasks> {
    downcast_mut::<MapReduceWork>(work)?.replay.as_mut()
}

/// The work as a `W`, to be changed. If other jobs share it, this job gets a copy.
pub(crate) fn downcast_mut<W: Work>(work: &mut Arc<dyn Work>) -> Option<&mut W> {
    work.downcast_ref::<W>()?;
    let work: &mut dyn Work = dyn_clone::arc_make_mut(work);
    (work as &mut dyn Any).downcast_mut()
}
