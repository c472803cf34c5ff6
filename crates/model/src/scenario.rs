//! Everything that a run depends on, resolved and checked.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::scaling::{Autoscaling, Spot};
use crate::{Action, Allocations, Conf, JobKey, JobSpec, Label, NodeId, Rates, Resource, Settings, Time};

/// A cluster, its settings, its jobs and its faults. With the seed, they fix a replay's results.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Scenario {
    pub seed: u64,
    /// In [`NodeId`] order, with distinct names.
    pub nodes: Vec<NodeSpec>,
    /// At most one for each label.
    pub autoscaling: Vec<Autoscaling>,
    /// The cluster's configuration files, then the scenario's `[hadoop]` table.
    pub site: Arc<Conf>,
    /// What outranks even a job's own settings: `[overrides]`, `-D` and the flags.
    pub overrides: Arc<Conf>,
    /// The Fair scheduler's allocation file.
    pub allocations: Arc<Allocations>,
    /// In [`JobKey`] order. Jobs that arrive at the same time are submitted in this order.
    pub jobs: Vec<Arc<JobSpec>>,
    /// In order of time.
    pub faults: Vec<Fault>,
    /// Those of one millisecond are taken in this order.
    pub actions: Vec<Action>,
    /// Results count their time from here. The jobs that come earlier make the cluster as busy as it was then.
    pub start: Time,
    /// The Unix time of the start, if the workload has dates.
    pub start_date: Option<Time>,
}

impl Scenario {
    /// What the ResourceManager and the nodes read. A job's settings never reach them.
    pub fn cluster_settings(&self) -> Settings<'_> {
        Settings::new([&*self.site, &*self.overrides])
    }

    /// What a job reads. From the weakest: what it inherited, the site's settings, its own, and the overrides.
    pub fn job_settings<'a>(&'a self, job: &'a JobSpec) -> Settings<'a> {
        Settings::new([&*job.inherited, &*self.site, &*job.hadoop, &*self.overrides])
    }
}

/// A machine of the cluster.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NodeSpec {
    pub name: String,
    pub rack: String,
    pub capacity: Resource,
    /// What its tasks share. The uplink is its whole rack's.
    pub hardware: Rates,
    pub label: Option<Label>,
    /// How fast tasks run here; 1 is normal.
    pub speed: f64,
    /// False for a node that a [`FaultKind::Join`] or an autoscaler adds later. It holds no input data.
    pub present: bool,
    /// Of an hour.
    pub price: Option<f64>,
    pub spot: Option<Spot>,
}

impl NodeSpec {
    /// The highest [`price`](NodeSpec::price).
    pub const MAX_PRICE: f64 = 1e6;

    /// A node without a label, of normal speed, that is there from the start and has a core for each vcore.
    pub fn new(name: impl Into<String>, rack: impl Into<String>, capacity: Resource) -> NodeSpec {
        let hardware = Rates::of_machine((capacity.vcores().max(1) as u32).saturating_mul(Rates::CORE));
        let (name, rack) = (name.into(), rack.into());
        NodeSpec { name, rack, capacity, hardware, label: None, speed: 1.0, present: true, price: None, spot: None }
    }
}

/// A fault that the scenario injects at a set time.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fault {
    pub at: Time,
    pub kind: FaultKind,
}

/// What happens, and to which node or job.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum FaultKind {
    /// The node falls silent.
    Crash(NodeId),
    /// The node comes up healthy and empty, for the first time or again.
    Join(NodeId),
    /// The node leaves at once, and the ResourceManager knows it.
    Decommission(NodeId),
    /// The node runs at this fraction of its usual speed; 1 restores it.
    Slow(NodeId, f64),
    /// Every task on the node fails.
    Bad(NodeId),
    /// The job's master dies, if it has one.
    KillMaster(JobKey),
}

impl FaultKind {
    /// The node that it happens to. `None` for a master's fault.
    pub fn node(self) -> Option<NodeId> {
        match self {
            FaultKind::Crash(node)
            | FaultKind::Join(node)
            | FaultKind::Decommission(node)
            | FaultKind::Slow(node, _)
            | FaultKind::Bad(node) => Some(node),
            FaultKind::KillMaster(_) => None,
        }
    }
}
