//! Which nodes a host gets: free ones, those that it names, or new ones.

use std::collections::BTreeSet;

use yarnsim_formats::limits::{MEMORY_MB, NODES, VCORES};
use yarnsim_model::{NodeId, Resource};

use super::State;
use super::faults::check_speed;
use crate::api;
use crate::wire::{self, quoted};

impl State {
    pub fn free_nodes(&self, take: u32) -> Result<Vec<NodeId>, String> {
        let nodes = &self.hosts.nodes;
        let free: Vec<NodeId> = nodes.ids().filter(|&node| nodes.host(node).is_none()).collect();
        let wanted = if take == 0 { free.len().max(1) } else { take as usize };
        let (have, all) = (free.len(), self.hosts.nodes.count());
        let too_few = || format!("only {have} of the cluster's {all} nodes are not running yet; --add makes new ones");
        free.get(..wanted).map(<[_]>::to_vec).ok_or_else(too_few)
    }

    /// Checks every node first, and then adds those that the cluster does not have.
    pub fn named_nodes(&mut self, nodes: Vec<api::Node>) -> Result<Vec<NodeId>, String> {
        let mut names = BTreeSet::new();
        for node in &nodes {
            let is_repeat = !names.insert(node.name.clone());
            if is_repeat && !node.name.is_empty() {
                return Err(format!("{} is named twice", quoted(&node.name)));
            }
            match self.world.topology().host(&node.name) {
                Some(id) if self.hosts.nodes.host(id).is_some() => {
                    return Err(format!("{} already runs at {}", node.name, self.hosts.address_text(id)));
                }
                Some(_) => {}
                None => self.check_new_node(node)?,
            }
        }
        let new = nodes.iter().filter(|node| self.world.topology().host(&node.name).is_none()).count();
        if self.hosts.nodes.count() + new > NODES as usize {
            return Err(format!("a cluster has at most {NODES} nodes"));
        }
        let id = |mut node: api::Node| {
            if let Some(id) = self.world.topology().host(&node.name) {
                return id;
            }
            if node.name.is_empty() {
                let mut numbered = (self.hosts.nodes.count() + 1..).map(|number| format!("node-{number}"));
                let is_free = |name: &String| self.world.topology().host(name).is_none() && !names.contains(name);
                node.name = numbered.find(is_free).expect("the numbers do not run out");
            }
            self.hosts.add_node(node.clone());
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
