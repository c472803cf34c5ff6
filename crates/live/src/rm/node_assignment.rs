//! Which nodes a host gets: free ones, those that it names, or new ones.

use std::collections::BTreeSet;

use yarnsim_formats::limits::{MEMORY_MB, NODES, VCORES};
use yarnsim_model::{NodeId, Resource};
use yarnsim_world::{Command, Commands};

use super::State;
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
    pub fn named_nodes(&mut self, mut nodes: Vec<api::Node>) -> Result<Vec<NodeId>, String> {
        self.complete_names(&mut nodes)?;
        let mut additions = Vec::new();
        for node in &nodes {
            match self.world.topology().host(&node.name) {
                Some(id) if self.hosts.nodes.host(id).is_some() => {
                    return Err(format!("{} already runs at {}", node.name, self.hosts.address_text(id)));
                }
                Some(_) => {}
                None => additions.push(self.checked_addition(node)?),
            }
        }
        if self.hosts.nodes.count() + additions.len() > NODES as usize {
            return Err(format!("a cluster has at most {NODES} nodes"));
        }
        for addition in additions {
            self.apply_command(addition).expect("the node has been checked");
        }
        let id = |node: &api::Node| self.world.topology().host(&node.name).expect("the cluster has the node by now");
        Ok(nodes.iter().map(id).collect())
    }

    /// Refuses a name that is given twice, and numbers the nodes that have none.
    fn complete_names(&self, nodes: &mut [api::Node]) -> Result<(), String> {
        let mut names = BTreeSet::new();
        for node in nodes.iter().filter(|node| !node.name.is_empty()) {
            let is_repeat = !names.insert(node.name.clone());
            if is_repeat {
                return Err(format!("{} is named twice", quoted(&node.name)));
            }
        }
        let numbered = (self.hosts.nodes.count() + 1..).map(|number| format!("node-{number}"));
        let free_names = numbered.filter(|name| self.world.topology().host(name).is_none() && !names.contains(name));
        for (node, name) in nodes.iter_mut().filter(|node| node.name.is_empty()).zip(free_names) {
            node.name = name;
        }
        Ok(())
    }

    fn checked_addition(&mut self, node: &api::Node) -> Result<Command, String> {
        if node.capacity.is_none() {
            return Err(format!("the cluster has no node {}; --add makes new ones", quoted(&node.name)));
        }
        let (capacity, largest) = (wire::resource(node.capacity.as_ref()), Resource::new(MEMORY_MB, VCORES));
        if !capacity.fits_in(largest) {
            return Err(format!("a node of {capacity} is too large; the limit is {largest}"));
        }
        let addition = Command::AddNode(node.clone().into());
        self.check_command(&addition).map_err(|error| error.to_string())?;
        Ok(addition)
    }
}
