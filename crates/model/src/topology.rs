//! The machines: their names, racks, labels and physical condition.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::{NodeId, Partition, RackId};

/// Hadoop's `NodeLabel`. Containers that name no label may borrow idle nodes of a label that is not exclusive.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Label {
    pub name: String,
    pub exclusive: bool,
}

impl Label {
    /// The partition of the label called `name`, among labels that are indexed by partition.
    pub fn find(labels: &[Label], name: &str) -> Option<Partition> {
        labels.iter().position(|known| known.name == name).map(|index| Partition(index as u16))
    }
}

/// What is physically true of a machine, whether or not YARN has noticed.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Condition {
    /// How fast tasks run here; 1 is normal.
    pub speed: f64,
    pub health: Health,
    /// It went down in good order, and did not crash.
    pub decommissioned: bool,
}

/// Whether a machine works.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Health {
    Up,
    /// Heartbeats go on, but every task here fails.
    Bad,
    /// Silent: crashed, decommissioned or not yet added.
    Down,
}

/// Gives every host, rack and label a dense number, so that no hot path handles a name.
#[derive(Clone, Debug)]
pub struct Topology {
    hosts: Names,
    racks: Names,
    rack_of: Vec<RackId>,
    conditions: Vec<Condition>,
    labels: Vec<Label>,
}

impl Default for Topology {
    fn default() -> Topology {
        Topology {
            hosts: Names::default(),
            racks: Names::default(),
            rack_of: Vec::new(),
            conditions: Vec::new(),
            labels: vec![Label { name: String::new(), exclusive: true }],
        }
    }
}

impl Topology {
    /// Numbers a host. One that is already known keeps its number and its rack.
    pub fn add_host(&mut self, name: &str, rack: &str) -> NodeId {
        let node = NodeId(self.hosts.add(name));
        if node.index() == self.rack_of.len() {
            self.rack_of.push(RackId(self.racks.add(rack)));
            self.conditions.push(Condition { speed: 1.0, health: Health::Up, decommissioned: false });
        }
        node
    }

    /// Numbers a label. One whose name is already known keeps its partition and its exclusivity.
    pub fn add_label(&mut self, label: &Label) -> Partition {
        self.partition(&label.name).unwrap_or_else(|| {
            self.labels.push(label.clone());
            Partition(self.labels.len() as u16 - 1)
        })
    }

    /// How many hosts are known, up or not. Every [`NodeId`] is below this.
    pub fn host_count(&self) -> usize {
        self.rack_of.len()
    }

    /// The number of the host with exactly this name, if it is known.
    pub fn host(&self, name: &str) -> Option<NodeId> {
        self.hosts.numbers.get(name).copied().map(NodeId)
    }

    /// The number of the rack with exactly this name, if it is known.
    pub fn rack(&self, name: &str) -> Option<RackId> {
        self.racks.numbers.get(name).copied().map(RackId)
    }

    /// The empty name is the default partition.
    pub fn partition(&self, label: &str) -> Option<Partition> {
        Label::find(&self.labels, label)
    }

    /// Panics unless the host is known.
    pub fn host_name(&self, node: NodeId) -> &str {
        &self.hosts.list[node.index()]
    }

    /// Panics unless the rack is known.
    pub fn rack_name(&self, rack: RackId) -> &str {
        &self.racks.list[rack.index()]
    }

    /// Indexed by [`Partition`].
    pub fn labels(&self) -> &[Label] {
        &self.labels
    }

    /// The rack that the host was first added with. Panics unless the host is known.
    #[inline]
    pub fn rack_of(&self, node: NodeId) -> RackId {
        self.rack_of[node.index()]
    }

    /// The machine's present speed and health. Panics unless the host is known.
    #[inline]
    pub fn condition(&self, node: NodeId) -> Condition {
        self.conditions[node.index()]
    }

    /// For a driver that applies a fault. It must then tell the node's tasks and their masters.
    pub fn condition_mut(&mut self, node: NodeId) -> &mut Condition {
        &mut self.conditions[node.index()]
    }
}

/// Numbers names in order of first appearance.
#[derive(Clone, Debug, Default)]
pub struct Names {
    list: Vec<String>,
    numbers: FxHashMap<String, u32>,
}

impl Names {
    /// The name's number, counted from 0. One that is already known keeps its number.
    pub fn add(&mut self, name: &str) -> u32 {
        self.numbers.get(name).copied().unwrap_or_else(|| {
            let number = self.list.len() as u32;
            self.list.push(name.to_owned());
            self.numbers.insert(name.to_owned(), number);
            number
        })
    }

    /// The names, indexed by number.
    pub fn list(&self) -> &[String] {
        &self.list
    }

    /// The same.
    pub fn into_list(self) -> Vec<String> {
        self.list
    }

    /// Panics unless the number came from [`Names::add`].
    pub fn name(&self, number: u32) -> &str {
        &self.list[number as usize]
    }
}
