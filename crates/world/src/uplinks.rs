//! Shares each rack's uplink among the tasks on its nodes.

use yarnsim_model::hardware::fair_share;
use yarnsim_model::{Device, NodeId, RackId, Rates};

use crate::World;

/// A rack's nodes hear of its share only when that has changed by this factor, since each then plans its tasks afresh.
const REPORTED_CHANGE: f64 = 1.05;

/// The most that a task now gets of an uplink, and the nodes that must be told.
pub type NewShare = (f64, Vec<NodeId>);

/// Indexed by [`RackId`].
pub struct Uplinks(Vec<Uplink>);

#[derive(Clone, Default)]
struct Uplink {
    nodes: Vec<NodeId>,
    /// In terms of all the traffic of those nodes, some of which stays in the rack.
    capacity: f64,
    /// One for each task.
    wants: Vec<u32>,
    /// As the nodes last heard, if it was saturated.
    share: Option<f64>,
}

impl Uplinks {
    /// For a driver that runs these nodes. If they are only a part of a rack, they get that part of its uplink.
    pub fn new(world: &World, nodes: impl IntoIterator<Item = NodeId>) -> Uplinks {
        let (topology, specs) = (world.topology(), &world.scenario().nodes);
        let racks = Vec::from_iter((0..specs.len() as u32).map(|node| topology.rack_of(NodeId(node)).index()));
        let mut sizes = vec![0.0; racks.iter().max().map_or(0, |last| last + 1)];
        racks.iter().for_each(|&rack| sizes[rack] += 1.0);
        let mut uplinks = Uplinks(vec![Uplink::default(); sizes.len()]);
        for node in nodes {
            let rack = racks[node.index()];
            let leaving_share = 1.0 - sizes[rack] / specs.len() as f64;
            uplinks.0[rack].nodes.push(node);
            uplinks.0[rack].capacity += match specs[node.index()].hardware[Device::Uplink] {
                Rates::UNLIMITED => f64::INFINITY,
                rate => f64::from(rate) / sizes[rack] / leaving_share,
            };
        }
        uplinks
    }

    /// A node that is added to a run shares its rack's uplink as it is.
    pub fn add_node(&mut self, node: NodeId, rack: RackId) {
        if let Some(uplink) = self.0.get_mut(rack.index()) {
            uplink.nodes.push(node);
        }
    }

    /// A task on the rack wants so much.
    pub fn take(&mut self, rack: RackId, rate: u32) -> Option<NewShare> {
        let uplink = self.0.get_mut(rack.index())?;
        uplink.wants.push(rate);
        uplink.new_share()
    }

    /// The task no longer does.
    pub fn leave(&mut self, rack: RackId, rate: u32) -> Option<NewShare> {
        let uplink = self.0.get_mut(rack.index())?;
        uplink.wants.swap_remove(uplink.wants.iter().position(|&wanted| wanted == rate)?);
        uplink.new_share()
    }
}

impl Uplink {
    fn new_share(&mut self) -> Option<NewShare> {
        let share = fair_share(self.capacity, self.wants.iter().map(|&rate| (rate.into(), 1.0)));
        let is_news = self.share.map_or(share.is_finite(), |told| (share / told).max(told / share) >= REPORTED_CHANGE);
        is_news.then(|| {
            self.share = share.is_finite().then_some(share);
            (share, self.nodes.clone())
        })
    }
}
