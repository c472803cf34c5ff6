//! The scenario's faults and the seeded random crashes, in order of time.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

use yarnsim_model::{ConfError, Distribution, Fault, FaultKind, KeyedRng, Millis, NodeId, Time};

use crate::{World, keys};

/// The faults that are still to come. If nodes crash at random, there is no end to them.
pub struct FaultSchedule {
    planned: VecDeque<Fault>,
    /// Each node's next random fault, with its sequence number: even ones are crashes, and odd ones repairs.
    random: BinaryHeap<Reverse<(Time, NodeId, u64)>>,
    /// By node: whether the scenario keeps it down, so that no repair may bring it back.
    absent: Vec<bool>,
    uptime: Distribution,
    repair: Millis,
    rng: KeyedRng,
    random_fault_count: u64,
}

impl FaultSchedule {
    /// Fails if a setting for the random crashes is bad.
    pub fn new(world: &World) -> Result<FaultSchedule, ConfError> {
        let settings = world.scenario.cluster_settings();
        let mean = settings.get(&keys::NODE_UPTIME)?;
        let mut schedule = FaultSchedule {
            planned: world.scenario.faults.iter().cloned().collect(),
            random: BinaryHeap::new(),
            absent: world.scenario.nodes.iter().map(|node| !node.present).collect(),
            uptime: Distribution::Exponential { mean },
            repair: settings.get(&keys::NODE_REPAIR)?,
            rng: world.rng.named("crash"),
            random_fault_count: 0,
        };
        if mean > 0 {
            (0..schedule.absent.len() as u32)
                .for_each(|node| schedule.schedule_random_fault(Time::ZERO, NodeId(node), 0));
        }
        Ok(schedule)
    }

    /// When to call [`FaultSchedule::pop`] next; [`Time::NEVER`] if no fault is left.
    #[inline]
    pub fn next_time(&self) -> Time {
        let planned = self.planned.front().map_or(Time::NEVER, |fault| fault.at);
        self.random.peek().map_or(planned, |&Reverse((at, ..))| at.min(planned))
    }

    /// Takes the next fault if it is due.
    pub fn pop(&mut self, now: Time) -> Option<FaultKind> {
        if let Some(fault) = self.planned.pop_front_if(|fault| fault.at <= now) {
            match fault.kind {
                FaultKind::Crash(node) | FaultKind::Decommission(node) => self.absent[node.index()] = true,
                FaultKind::Join(node) => self.absent[node.index()] = false,
                _ => {}
            }
            return Some(fault.kind);
        }
        loop {
            let &Reverse((at, node, sequence)) = self.random.peek().filter(|Reverse((at, ..))| *at <= now)?;
            self.random.pop();
            self.schedule_random_fault(at, node, sequence + 1);
            if !self.absent[node.index()] {
                self.random_fault_count += 1;
                return Some(if sequence % 2 == 0 { FaultKind::Crash(node) } else { FaultKind::Join(node) });
            }
        }
    }

    /// How many random crashes and repairs there have been.
    pub(crate) fn random_fault_count(&self) -> u64 {
        self.random_fault_count
    }

    /// Whether this node comes back by itself if it is down.
    pub(crate) fn repairs(&self, node: NodeId) -> bool {
        !self.random.is_empty() && self.absent.get(node.index()) == Some(&false)
    }

    fn schedule_random_fault(&mut self, after: Time, node: NodeId, sequence: u64) {
        let crashes = sequence.is_multiple_of(2);
        let wait = if crashes { self.uptime.draw(&mut self.rng.at(node.0.into()).at(sequence)) } else { self.repair };
        self.random.push(Reverse((after + wait.max(1), node, sequence)));
    }
}
