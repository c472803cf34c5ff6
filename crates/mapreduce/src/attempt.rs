//! The attempts that hold containers. One that is waiting for a container is only a request in the allocator.

use std::ops::{Index, IndexMut};

use yarnsim_model::{Locality, NodeId, TaskAttemptId, TaskKind, Time};

use crate::kind::PerKind;
use crate::planned_outcome::PlannedOutcome;
use crate::progress_curve::ProgressCurve;

/// Hadoop's states from the launch until the ResourceManager reports the container's end.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum AttemptState {
    Running(Next),
    SuccessFinishingContainer,
    FailFinishingContainer,
    KillContainerCleanup,
}

/// What happens to a running attempt when it is due.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Next {
    Done,
    Failure,
    Timeout,
    /// The master is still trying to reach its node. It is never due.
    Launch,
    /// A reduce waits for maps, and is never due.
    MapsEnd,
    ShuffleEnd,
    FetchFailure,
}

#[derive(Clone, Copy, Debug)]
pub struct Attempt {
    pub id: TaskAttemptId,
    /// The container's number. An uber subtask gets one that no container has.
    pub container: u32,
    pub node: NodeId,
    pub state: AttemptState,
    pub due: Time,
    pub requested: Time,
    pub course: ProgressCurve,
    pub fate: PlannedOutcome,
    /// How many times as long as normal it takes, of itself and because of its node.
    pub slowdown: f32,
    pub node_slowdown: f64,
    /// How close a map is to its input.
    pub distance: Locality,
    pub speculative: bool,
    /// Another attempt of its task was running when it started.
    pub is_second: bool,
    /// A reduce lacks some map output that has been lost.
    pub lacks_output: bool,
    pub failed_fetches: u16,
}

impl Attempt {
    #[inline]
    pub fn is_running(&self) -> bool {
        matches!(self.state, AttemptState::Running(_))
    }

    /// Running, and not still waiting for its node to take the container.
    pub fn is_launched(&self) -> bool {
        self.is_running() && self.state != AttemptState::Running(Next::Launch)
    }

    /// In its shuffle, and neither dead nor bound to fail there.
    pub fn is_copying(&self) -> bool {
        matches!(self.state, AttemptState::Running(Next::MapsEnd | Next::ShuffleEnd | Next::FetchFailure))
    }

    #[inline]
    pub fn pace(&self) -> f64 {
        f64::from(self.slowdown) * self.node_slowdown
    }
}

/// Where an attempt is kept, until any attempt is removed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Slot(u32);

impl Slot {
    const NONE: Slot = Slot(u32::MAX);

    #[inline]
    fn new(kind: TaskKind, index: usize) -> Slot {
        Slot((index as u32) << 1 | kind as u32)
    }

    #[inline]
    fn kind(self) -> TaskKind {
        if self.0 & 1 == TaskKind::Map as u32 { TaskKind::Map } else { TaskKind::Reduce }
    }

    #[inline]
    fn index(self) -> usize {
        (self.0 >> 1) as usize
    }
}

/// Packed, so that a pass over them costs what is alive and not what once was.
#[derive(Debug, Default)]
pub struct Attempts {
    packed: PerKind<Vec<Attempt>>,
    /// The node of each of `packed`. Every master searches these whenever any node changes.
    nodes: PerKind<Vec<NodeId>>,
    by_container: Vec<Slot>,
}

impl Attempts {
    #[inline]
    pub fn insert(&mut self, attempt: Attempt) -> Slot {
        let (packed, container) = (&mut self.packed[attempt.id.kind], attempt.container as usize);
        let slot = Slot::new(attempt.id.kind, packed.len());
        packed.push(attempt);
        self.nodes[attempt.id.kind].push(attempt.node);
        if self.by_container.len() <= container {
            self.by_container.resize((container + 1).next_power_of_two(), Slot::NONE);
        }
        self.by_container[container] = slot;
        slot
    }

    #[inline]
    pub fn remove(&mut self, slot: Slot) {
        let packed = &mut self.packed[slot.kind()];
        let gone = packed.swap_remove(slot.index()).container;
        self.nodes[slot.kind()].swap_remove(slot.index());
        if let Some(moved) = packed.get(slot.index()) {
            self.by_container[moved.container as usize] = slot;
        }
        self.by_container[gone as usize] = Slot::NONE;
    }

    #[inline]
    pub fn find(&self, container: u32) -> Option<Slot> {
        self.by_container.get(container as usize).copied().filter(|&slot| slot != Slot::NONE)
    }

    #[inline]
    pub fn of_kind(&self, kind: TaskKind) -> &[Attempt] {
        &self.packed[kind]
    }

    pub fn iter(&self) -> impl Iterator<Item = &Attempt> {
        self.of_kind(TaskKind::Map).iter().chain(self.of_kind(TaskKind::Reduce))
    }

    /// In no particular order.
    pub fn slots(&self, kind: TaskKind) -> impl Iterator<Item = Slot> + use<> {
        (0..self.packed[kind].len()).map(move |index| Slot::new(kind, index))
    }

    /// The attempts of a kind that `wanted` picks, in the order in which they got their containers.
    pub fn select(&self, kind: TaskKind, wanted: impl Fn(&Attempt) -> bool) -> Vec<Slot> {
        let picked = self.packed[kind].iter().enumerate().filter(|(_, attempt)| wanted(attempt));
        self.in_order(kind, picked.map(|(index, _)| index))
    }

    /// In the same order.
    pub fn running_on(&self, kind: TaskKind, node: NodeId) -> Vec<Slot> {
        let there = self.nodes[kind].iter().enumerate().filter(|&(_, &each)| each == node).map(|(index, _)| index);
        self.in_order(kind, there.filter(|&index| self.packed[kind][index].is_running()))
    }

    fn in_order(&self, kind: TaskKind, indices: impl Iterator<Item = usize>) -> Vec<Slot> {
        let mut slots: Vec<Slot> = indices.map(|index| Slot::new(kind, index)).collect();
        slots.sort_unstable_by_key(|&slot| self[slot].container);
        slots
    }
}

impl Index<Slot> for Attempts {
    type Output = Attempt;

    #[inline]
    fn index(&self, slot: Slot) -> &Attempt {
        &self.packed[slot.kind()][slot.index()]
    }
}

impl IndexMut<Slot> for Attempts {
    #[inline]
    fn index_mut(&mut self, slot: Slot) -> &mut Attempt {
        &mut self.packed[slot.kind()][slot.index()]
    }
}
