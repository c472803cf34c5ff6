//! What each machine is doing, and the totals of that.

use yarnsim_model::{NodeId, NodeSample, Partition, Resource, Time};

use crate::World;

/// Prices are added up as whole millionths, so that no rounding builds up as nodes come and go.
const PRICE_UNITS: f64 = 1e6;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    /// Down until a command brings it up.
    Off,
    /// Down until its autoscaler wants it.
    Spare,
    /// Down until its random repair.
    Crashed,
    /// Down until it is replaced.
    Reclaimed,
    Starting,
    Up,
    Draining,
}

type Counts = [u32; Phase::Draining as usize + 1];

impl Phase {
    fn is_paid_for(self) -> bool {
        matches!(self, Phase::Starting | Phase::Up | Phase::Draining)
    }

    /// Whether it counts towards the size of its group.
    pub fn is_member(self) -> bool {
        matches!(self, Phase::Crashed | Phase::Reclaimed | Phase::Starting | Phase::Up)
    }
}

pub struct Census {
    machines: Vec<Machine>,
    by_partition: Vec<Counts>,
    all: Counts,
    /// Of an hour of all that are paid for. `None` while no machine has a price.
    price: Option<u64>,
}

struct Machine {
    phase: Phase,
    partition: Partition,
    price: u64,
}

impl Census {
    pub fn new(world: &World) -> Census {
        let by_partition = vec![Counts::default(); world.topology().labels().len()];
        Census { machines: Vec::new(), by_partition, all: Counts::default(), price: None }
    }

    /// Takes in the next node, as [`Phase::Off`].
    pub fn add_node(&mut self, world: &World) {
        let node = NodeId(self.machines.len() as u32);
        let (partition, price) = (world.partition(node), world.scenario.nodes[node.index()].price);
        self.price = self.price.or(price.map(|_| 0));
        let price = (price.unwrap_or(0.0) * PRICE_UNITS).round() as u64;
        self.machines.push(Machine { phase: Phase::Off, partition, price });
        self.by_partition[partition.index()][Phase::Off as usize] += 1;
        self.all[Phase::Off as usize] += 1;
    }

    pub fn phase(&self, node: NodeId) -> Phase {
        self.machines[node.index()].phase
    }

    pub fn set(&mut self, node: NodeId, phase: Phase) {
        let machine = &mut self.machines[node.index()];
        let before = std::mem::replace(&mut machine.phase, phase);
        for counts in [&mut self.all, &mut self.by_partition[machine.partition.index()]] {
            counts[before as usize] -= 1;
            counts[phase as usize] += 1;
        }
        let paid = |phase: Phase| if phase.is_paid_for() { machine.price } else { 0 };
        self.price = self.price.map(|total| total + paid(phase) - paid(before));
    }

    pub fn count(&self, phase: Phase) -> u32 {
        self.all[phase as usize]
    }

    pub fn count_in(&self, partition: Partition, phase: Phase) -> u32 {
        self.by_partition[partition.index()][phase as usize]
    }

    pub fn sample(&self, at: Time, capacity: Resource) -> NodeSample {
        let [starting, up, draining] = [Phase::Starting, Phase::Up, Phase::Draining].map(|phase| self.count(phase));
        let price = self.price.map(|units| units as f64 / PRICE_UNITS);
        NodeSample { at, nodes: starting + up + draining, starting, draining, capacity, price }
    }
}
