//! Which nodes a host gets: free ones, those that it names, or new ones.

use std::collections::BTreeSet;

use yarnsim_formats::limits::{MEMORY_MB, NODES, VCORES};
use yarnsim_model::{NodeId, Resource};

use super::State;
use super::faults::check_speed;
use super::hosts::NodeSlot;
use crate::api;
use crate::wire::{self, quoted};

impl State {
    pub fn free_nodes(&self, take: u32) -> Result<Vec<NodeId>, String> {
        let slots = self.hosts.slots.iter().zip(0..);
        let free: Vec<NodeId> = slots.filter(|(slot, _)| slot.host.is_none()).map(|(_, id)| NodeId(id)).collect();
        let wanted = if take == 0 { free.len().max(1) } else { take as usize };
        let (have, all) = (free.len(), self.hosts.slots.len());
        let too_few = || format!("only {have} of the cluster's {all} nodes are not running yet; --add makes new ones");
        free.get(..wanted).map(<[_]>::to_vec).ok_or_else(too_few)
    }

    /// Checks every node first, and then adds those that the cluster does not have.
    pub fn named_nodes(&mut self, nodes: Vec<api::Node>) -> Result<Vec<NodeId>, String> {
        let mut names = BTreeSet::new();
        for node in &nodes {
            match self.world.topology().host(&node.name) {
                _ if !node.name.is_empty() && !names.insert(node.name.clone()) => {
                    return Err(format!("{} is named twice", quoted(&node.name)));
                }
                Some(id) if self.hosts.slots[id.index()].host.is_some() => {
                    return Err(format!("{} already runs at {}", node.name, self.hosts.address_text(id)));
                }
                Some(_) => {}
                None => self.check_new_node(node)?,
            }
        }
        let new = nodes.iter().filter(|node| self.world.topology().host(&node.name).is_none()).count();
        if self.hosts.slots.len() + new > NODES as usize {
            return Err(format!("a cluster has at most {NODES} nodes"));
        }
        let id = |mut node: api::Node| {
            if let Some(id) = self.world.topology().host(&node.name) {
                return id;
            }
            if node.name.is_empty() {
                let mut numbered = (self.hosts.slots.len() + 1..).map(|number| format!("node-{number}"));
                let is_free = |name: &String| self.world.topology().host(name).is_none() && !names.contains(name);
                node.name = numbered.find(is_free).expect("the numbers do not run out");
            }
            self.hosts.change.added.push(node.clone());
            self.hosts.slots.push(NodeSlot { orphaned: true, ..NodeSlot::default() });
            self.world.add_node(node.into())
        };
        Ok(nodes.into_iter().map(id).collect())
    }

    fn check_new_node(&self, node: &api::Node) -> Result<(), String> {
        let (minimum, capacity) = (self.rm.ledger().minimum_allocation(), wire::resource(node.capacity));
        let is_name = |name: &str| name.len() < 256 && !name.contains(|c: char| c.is_control() || c.is_whitespace());
        if node.capacity.is_none() {
            Err(format!("the cluster has no node {}; --add makes new ones", quoted(&node.name)))
        } else if !minimum.fits_in(capacity) || !capacity.fits_in(Resource::new(MEMORY_MB, VCORES)) {
            Err(format!("a node of {capacity} is too large, or smaller than the minimum allocation {minimum}"))
        } else if !is_name(&node.name) || node.name.starts_with(['/', '*']) {
            Err(format!("{} cannot be a node's name", quoted(&node.name)))
        } else if !is_name(&node.rack) || !node.rack.starts_with('/') {
            Err(format!("{} cannot be a rack's name, which starts with /", quoted(&node.rack)))
        } else if self.world.topology().partition(&node.label).is_none() {
            Err(format!("the cluster has no label {}", quoted(&node.label)))
        } else {
            check_speed(node.speed)
        }
    }
}
