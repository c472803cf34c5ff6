//! What was run, and how it ended.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use yarnsim_model::hadoop_version::HADOOP_VERSION;
use yarnsim_model::{
    ClusterStamp, FIRST_RELEASE, HadoopVersion, RELEASE, RefusedAction, Resource, ResourceType, ResourceTypes,
    Scenario, Time,
};

/// What cannot be worked out from the jobs and the timeline. It opens `summary.json`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Header {
    pub format: u32,
    /// Of the yarnsim that wrote the run.
    #[serde(default = "first_release")]
    pub release: String,
    pub ending: RunState,
    /// Why a stalled run could go no further.
    pub stall: Option<String>,
    pub scheduler: String,
    /// The release whose defaults and rules applied.
    #[serde(default)]
    pub hadoop_version: HadoopVersion,
    pub seed: u64,
    pub cluster_timestamp: ClusterStamp,
    /// The Unix time from which the run's times count, if its workload has dates.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub start_date_ms: Option<Time>,
    /// This, the racks and the capacity count the nodes that are there at the start.
    pub nodes: usize,
    pub racks: usize,
    pub capacity: Resource,
    /// Those beside memory and vcores, in the order of the capacity's `custom` amounts.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub resource_types: Vec<String>,
    pub notices: Vec<String>,
    /// In order of time.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub refused_actions: Vec<RefusedAction>,
}

fn first_release() -> String {
    FIRST_RELEASE.to_owned()
}

/// How a run ended, if it has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum RunState {
    /// It is still going, or its process was killed.
    Unfinished,
    Finished,
    Stalled,
}

impl Header {
    /// The version of the run folder's layout.
    pub(crate) const FORMAT: u32 = 1;

    /// That of a run that is about to start.
    pub fn new(scenario: &Scenario, scheduler: &str, stamp: ClusterStamp, notices: Vec<String>) -> Header {
        let present = || scenario.nodes.iter().filter(|node| node.present);
        let settings = scenario.cluster_settings();
        Header {
            format: Header::FORMAT,
            release: RELEASE.to_owned(),
            ending: RunState::Unfinished,
            stall: None,
            scheduler: scheduler.to_owned(),
            hadoop_version: settings.get(&HADOOP_VERSION).unwrap_or_default(),
            seed: scenario.seed,
            cluster_timestamp: stamp,
            start_date_ms: scenario.start_date.filter(|_| stamp == ClusterStamp::REPLAY),
            nodes: present().count(),
            racks: present().map(|node| &node.rack).collect::<BTreeSet<_>>().len(),
            capacity: present().map(|node| node.capacity).sum(),
            resource_types: ResourceTypes::read(&settings).unwrap_or_default().custom_names(),
            notices,
            refused_actions: Vec::new(),
        }
    }

    /// Each of [`Header::resource_types`], with its name.
    pub(crate) fn custom_types(&self) -> impl Iterator<Item = (ResourceType, &str)> {
        ResourceType::ALL[2..].iter().copied().zip(self.resource_types.iter().map(String::as_str))
    }

    /// `stall` is the cause, if the run stalled.
    pub(crate) fn end(&mut self, stall: Option<String>) {
        self.ending = if stall.is_some() { RunState::Stalled } else { RunState::Finished };
        self.stall = stall;
    }
}
