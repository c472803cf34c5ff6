//! Nodes that come and go: Dataproc's `AutoscalingPolicy`, and spot nodes.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::{Millis, NodeId};

crate::keys! {
    /// The price of a node-hour.
    PRICE = "yarnsim.node.price", "";
    /// If false, a kind of node with `autoscale` keeps its `count`.
    ENABLED = "yarnsim.autoscale.enabled", "true";
    /// The fewest nodes of a kind that scales. Unset, 2 for the first `[[nodes]]` table and 0 for the others.
    MIN = "yarnsim.autoscale.min", "";
    /// The most. If no kind has `autoscale`, this makes the last one scale.
    MAX = "yarnsim.autoscale.max", "";
    /// A kind's share of the nodes, among those that scale together.
    WEIGHT = "yarnsim.autoscale.weight", "1";
    /// The share of the mean pending memory for which a decision adds nodes.
    SCALE_UP_FACTOR = "yarnsim.autoscale.scale-up-factor", "1";
    /// The share of the mean available memory for which a decision removes nodes.
    SCALE_DOWN_FACTOR = "yarnsim.autoscale.scale-down-factor", "1";
    /// Growth by less than this share of the cluster's nodes is dropped.
    SCALE_UP_MIN_FRACTION = "yarnsim.autoscale.scale-up-min-worker-fraction", "0";
    /// The same for shrinking.
    SCALE_DOWN_MIN_FRACTION = "yarnsim.autoscale.scale-down-min-worker-fraction", "0";
    /// The time over which a decision takes its means. It begins when the last resize has finished.
    COOLDOWN = "yarnsim.autoscale.cooldown-period", "2m";
    /// How long a leaving node may drain before it is removed by force.
    DRAIN_TIMEOUT = "yarnsim.autoscale.graceful-decommission-timeout", "1h";
    /// The time from the decision to add a node until it registers.
    STARTUP_DELAY = "yarnsim.autoscale.startup-delay", "2m";
    /// How often a spot node is reclaimed, per hour that it runs. If no kind has `spot`, this makes the last one spot.
    RECLAIM_RATE = "yarnsim.spot.reclaim-rate", "";
    /// The time from a reclaim until another node takes its place.
    REPLACE_AFTER = "yarnsim.spot.replace-after", "5m";
    /// `price`, or a key under `autoscale.` or `spot.`, for one `[[nodes]]` table, counted from 1.
    OF_ONE_KIND = "yarnsim.nodes.<number>.<key>", "";
}

/// Resizes some kinds of node, which all have the same label or none, by the demand for that label.
#[derive(Clone, Debug, PartialEq)]
pub struct Autoscaling {
    pub policy: ScalingPolicy,
    pub groups: Vec<ScaledGroup>,
}

/// When to resize, and by how much. The keys of this module say what each field means.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ScalingPolicy {
    pub scale_up_factor: f64,
    pub scale_down_factor: f64,
    pub scale_up_min_worker_fraction: f64,
    pub scale_down_min_worker_fraction: f64,
    pub cooldown_period: Millis,
    pub graceful_decommission_timeout: Millis,
    pub startup_delay: Millis,
}

/// One kind of node that scales.
#[derive(Clone, Debug, PartialEq)]
pub struct ScaledGroup {
    /// The ids of all the nodes that it has at its largest. They are alike, and there is at least one.
    pub ids: Range<u32>,
    pub min: u32,
    pub weight: u32,
}

impl ScaledGroup {
    /// Running or not.
    pub fn nodes(&self) -> impl Iterator<Item = NodeId> + use<> {
        self.ids.clone().map(NodeId)
    }
}

/// The terms of a node that its provider may take back at any time.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Spot {
    pub mean_lifetime: Millis,
    pub replace_after: Millis,
}
