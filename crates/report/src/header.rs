//! What was run, and how it ended.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use yarnsim_model::{ClusterStamp, FIRST_RELEASE, RELEASE, RefusedAction, Resource, Scenario, Time};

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
    pub seed: u64,
    pub cluster_timestamp: ClusterStamp,
    /// The Unix time from which the run's times count, if its workload has dates.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub start_date_ms: Option<Time>,
    /// This, the racks and the capacity count the nodes that are there at the start.
    pub nodes: usize,
    pub racks: usize,
    pub capacity: Resource,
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
        Header {
            format: Header::FORMAT,
            release: RELEASE.to_owned(),
            ending: RunState::Unfinished,
            stall: None,
            scheduler: scheduler.to_owned(),
            seed: scenario.seed,
            cluster_timestamp: stamp,
            start_date_ms: scenario.start_date.filter(|_| stamp == ClusterStamp::REPLAY),
            nodes: present().count(),
            racks: present().map(|node| &node.rack).collect::<BTreeSet<_>>().len(),
            capacity: present().map(|node| node.capacity).sum(),
            notices,
            refused_actions: Vec::new(),
        }
    }

    /// `stall` is the cause, if the run stalled.
    pub(crate) fn end(&mut self, stall: Option<String>) {
        self.ending = if stall.is_some() { RunState::Stalled } else { RunState::Finished };
        self.stall = stall;
    }
}
