//! The Fair scheduler's allocation file, Hadoop's `AllocationConfiguration`, with nothing inherited or defaulted yet.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{Acl, Millis, Resource, ResourceType};

/// The default value is a cluster without an allocation file.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Allocations {
    /// Each declared queue once, in the order in which their elements close.
    pub queues: Vec<QueueAllocation>,
    /// For the queues that do not say otherwise. Its preemption settings are the root's, and are inherited from there.
    pub defaults: QueueSettings,
    pub user_max_apps: BTreeMap<String, i32>,
    pub user_max_apps_default: Option<i32>,
    /// Empty if the site's settings decide.
    pub placement: Vec<PlacementRule>,
}

/// A queue that the file declares.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct QueueAllocation {
    /// As in `root.eng.dev`.
    pub path: String,
    pub is_parent: bool,
    pub settings: QueueSettings,
}

/// What a queue's element sets. `None` is what it leaves out.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct QueueSettings {
    pub weight: Option<f32>,
    pub min_resources: Resource,
    pub max_resources: Option<ResourceLimit>,
    /// The maximum of each child that is not declared.
    pub max_child_resources: Option<ResourceLimit>,
    pub max_container: Option<Resource>,
    pub max_running_apps: Option<i32>,
    pub max_am_share: Option<f32>,
    pub policy: Option<SchedulingPolicy>,
    /// `minSharePreemptionTimeout`, which the file gives in seconds.
    pub min_share_timeout: Option<Millis>,
    /// `fairSharePreemptionTimeout`, which the file gives in seconds.
    pub fair_share_timeout: Option<Millis>,
    pub fair_share_threshold: Option<f32>,
    /// `allowPreemptionFrom` is false.
    pub protected: bool,
    /// The queue belongs to the reservation system, so its applications run in a child made for them.
    pub reservable: bool,
    /// `aclSubmitApps`.
    pub submitters: Option<Acl>,
    /// `aclAdministerApps`.
    pub administrators: Option<Acl>,
}

/// A maximum, given as an amount or as a part of the cluster.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum ResourceLimit {
    Absolute(Resource),
    /// Fractions of the cluster; 1 is all of it.
    Relative {
        memory: f64,
        vcores: f64,
        #[serde(default)]
        custom: [f64; ResourceType::MAX_CUSTOM],
    },
}

impl ResourceLimit {
    /// The amount that stands for no limit. Adding to it overflows.
    pub const UNLIMITED: Resource = Resource::uniform(i64::MAX);

    /// The limit on a cluster of this size. Fractions are rounded down.
    pub fn of(self, cluster: Resource) -> Resource {
        match self {
            ResourceLimit::Absolute(amount) => amount,
            ResourceLimit::Relative { memory, vcores, custom } => cluster.map_types(|kind| {
                let fraction = match kind {
                    ResourceType::Memory => memory,
                    ResourceType::Vcores => vcores,
                    ResourceType::Custom(place) => custom[usize::from(place)],
                };
                (cluster.get(kind) as f64 * fraction) as i64
            }),
        }
    }
}

/// How a queue orders, and shares itself among, its children or applications.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum SchedulingPolicy {
    #[default]
    Fair,
    Drf,
    Fifo,
}

/// One rule of the `queuePlacementPolicy`. The rules are tried in order.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PlacementRule {
    pub target: PlacementTarget,
    /// Whether the rule may choose a queue that is not declared.
    pub create: bool,
    /// Chooses the queue to look under, in place of the root.
    pub parent: Option<Box<PlacementRule>>,
}

/// The queue that a placement rule proposes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum PlacementTarget {
    /// The queue that the application names, unless that is `default`.
    Specified,
    User,
    PrimaryGroup,
    /// The first of the user's groups that has a declared queue.
    SecondaryGroup,
    Queue(String),
    Reject,
}

impl PlacementTarget {
    /// The queue `root.default`.
    pub fn default_queue() -> PlacementTarget {
        PlacementTarget::Queue("root.default".to_owned())
    }
}

/// Whether placement rules accept this as the name of a queue.
pub fn is_valid_queue_name(name: &str) -> bool {
    name.trim() == name && !name.starts_with('.') && !name.ends_with('.')
}
