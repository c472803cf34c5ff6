//! What a kind of application, such as MapReduce, brings to the simulation. See `docs/frameworks.md`.
//!
//! A job passes through three forms. Its [`Work`] is what a scenario or a trace says of it. With its settings read, that
//! becomes an [`Application`], which can be submitted. Each attempt of the application runs an [`ApplicationMaster`].

use std::any::Any;
use std::fmt::Debug;
use std::sync::Arc;

use dyn_clone::DynClone;

use crate::{
    AppRecord, ApplicationMaster, Cause, ConfError, ContainerId, CounterName, JobRecord, JobSettings, JobSpec, Key,
    KeyedRng, Millis, NodeId, Reason, Resource, Submission, Time,
};

/// A kind of application. Declare one with [`framework!`](crate::framework!), and every part of yarnsim knows it.
#[derive(Debug)]
pub struct Framework {
    /// In lower case, as a scenario and `jobs.csv` have it.
    pub name: &'static str,
    /// What the ResourceManager's REST API calls its applications, such as `MAPREDUCE`.
    pub application_type: &'static str,
    /// The settings that it reads. A job's other settings are dropped, since they may be secrets.
    pub keys: &'static [Key],
    pub counters: &'static [CounterName],
    /// Those of its own causes that are a job's work rather than a wait, such as the time of a Spark driver.
    pub working_causes: &'static [Cause],
    /// The work of a job that gives only the framework's name, and leaves the rest to its settings.
    pub default_work: fn() -> Arc<dyn Work>,
}

/// Only for [`framework!`](crate::framework!).
#[doc(hidden)]
pub struct Declared(pub &'static Framework);

inventory::collect!(Declared);

/// Declares a static [`Framework`], and adds it to [`Framework::all`].
#[macro_export]
macro_rules! framework {
    ($(#[$doc:meta])* $visibility:vis static $name:ident = $framework:expr;) => {
        $(#[$doc])*
        $visibility static $name: $crate::Framework = $framework;
        $crate::inventory::submit!($crate::Declared(&$name));
    };
}

impl Framework {
    /// Those that are linked into this program, by name.
    pub fn all() -> Vec<&'static Framework> {
        let mut all: Vec<_> = Framework::declared().collect();
        all.sort_by_key(|framework| framework.name);
        all
    }

    /// The same, in any order.
    pub(crate) fn declared() -> impl Iterator<Item = &'static Framework> {
        inventory::iter::<Declared>().map(|declared| declared.0)
    }

    /// In any letter case. The error lists the names that there are.
    pub fn named(name: &str) -> Result<&'static Framework, String> {
        let all = Framework::all();
        let found = all.iter().copied().find(|framework| framework.name.eq_ignore_ascii_case(name.trim()));
        found.ok_or_else(|| format!("expected one of {}", Vec::from_iter(all.iter().map(|each| each.name)).join(", ")))
    }
}

/// What a job does, in its framework's terms.
pub trait Work: AnyEq + DynClone + Debug + Send + Sync {
    /// The framework that runs it.
    fn framework(&self) -> &'static Framework;

    /// Reads and checks the job's settings, as its client would before submitting it.
    fn prepare(self: Arc<Self>, settings: &mut JobSettings) -> Result<Arc<dyn Application>, ConfError>;

    /// How long its master runs however well the job is served, if that is fixed.
    fn lifetime(&self) -> Option<Millis> {
        None
    }
}

impl dyn Work {
    /// The work as its framework's own type, if it is a `W`.
    pub fn downcast_ref<W: Work>(&self) -> Option<&W> {
        (self as &dyn Any).downcast_ref()
    }
}

impl PartialEq for dyn Work {
    fn eq(&self, other: &dyn Work) -> bool {
        self.equals(other)
    }
}

/// Lets work of any two frameworks be compared. Every type with `PartialEq` has it.
pub trait AnyEq: Any {
    /// Whether `other` is of this type, and equal.
    fn equals(&self, other: &dyn Any) -> bool;
}

impl<T: Any + PartialEq> AnyEq for T {
    fn equals(&self, other: &dyn Any) -> bool {
        other.downcast_ref() == Some(self)
    }
}

/// A job whose settings have been read.
pub trait Application: Any + Send + Sync {
    /// What the job's client sends to the ResourceManager. The caller fills in the user's groups.
    fn submission(&self, job: &JobSpec) -> Submission;

    /// A master that has not started yet.
    fn master(&self, setup: MasterSetup) -> Box<dyn ApplicationMaster>;

    /// The record of the job before any master has run, with the stages that it plans. The caller fills in its id.
    fn planned_record(&self) -> JobRecord;

    /// How many tasks, or containers without tasks, the job has. A live cluster limits that.
    fn task_count(&self) -> u64 {
        self.planned_record().task_count()
    }

    /// How many tasks its master keeps in memory. A replay limits that over all its running masters.
    fn tasks_in_memory(&self) -> u64 {
        self.task_count()
    }

    /// What the job needs beyond its master. `granted` gives the container that an ask becomes.
    fn estimate(&self, job: &JobSpec, rng: KeyedRng, granted: &dyn Fn(Resource) -> Resource) -> DemandEstimate;

    /// For each priority at which it asks for containers that run one task each, the mean time of those tasks.
    fn task_times(&self, _rng: KeyedRng) -> Vec<(i32, crate::Millis)> {
        Vec::new()
    }

    /// Gives the waits that the job caused itself their arithmetic and their keys, and adds its findings.
    /// It may complete its own record from the ResourceManager's.
    fn explain(&self, _app: &mut AppRecord, _job: &mut JobRecord) {}

    /// Time that the job lost in ways that only its framework knows.
    fn losses(&self, _job: &JobRecord) -> Vec<Reason> {
        Vec::new()
    }

    /// A sentence on why the job would come to ask for nothing and never end, if its settings make it do so.
    fn why_endless(&self) -> Option<String> {
        None
    }
}

/// What a master is made from.
pub struct MasterSetup {
    /// The master's own container, and where it runs.
    pub container: ContainerId,
    pub node: NodeId,
    /// When the job was submitted.
    pub submit: Time,
    /// Keyed by the seed and the job.
    pub rng: KeyedRng,
    pub blocks: Arc<dyn BlockPlacement>,
    /// Whether it should record every attempt.
    pub record_attempts: bool,
    /// The record of the job's last master, if this one replaces it.
    pub previous: Option<JobRecord>,
}

/// Where the file system keeps its blocks.
pub trait BlockPlacement: Send + Sync {
    /// Appends the distinct nodes that hold the block which `rng` names.
    fn place(&self, rng: KeyedRng, replication: usize, replicas: &mut Vec<NodeId>);

    /// The node that stands in for a recorded host which the cluster lacks.
    fn stand_in(&self, host: &str) -> Option<NodeId>;
}

/// What a job needs on a cluster that never makes it wait.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct DemandEstimate {
    pub containers: u64,
    /// With sizes rounded as the scheduler rounds them.
    pub memory_mb_ms: f64,
    /// The master's part of that.
    pub master_mb_ms: f64,
    pub duration_ms: f64,
}
