//! The attempts that hold containers. One that is waiting for a container is only a request in the allocator.

use std::ops::{Index, IndexMut};

use yarnsim_model::{Contention, Locality, NodeId, Time, TimerId};

use crate::TaskKind;
use crate::cost::Demand;
use crate::kind::{PerKind, TaskAttemptId};
use crate::planned_outcome::PlannedOutcome;
use crate::progress_curve::ProgressCurve;

/// Hadoop's states from the launch until the ResourceManager reports the container's end.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum AttemptState {
    Running(NextEvent),
    SuccessFinishingContainer,
    FailFinishingContainer,
    KillContainerCleanup,
}

/// What a running attempt is waiting for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum NextEvent {
    /// Its node will report its success or failure. It is never due.
    TaskEnd,
    Timeout,
    /// The master is still trying to reach its node. It is never due.
    Launch,
    /// A reduce waits for maps, and is never due.
    MapsEnd,
    ShuffleEnd,
    FetchFailure,
}

#[derive(Clone, Copy, Debug)]
pub struct TaskAttempt {
    pub id: TaskAttemptId,
    /// The container's number. An uber subtask gets one that no container has.
    pub container: u32,
    pub node: NodeId,
    pub state: AttemptState,
    /// When its timer is set for; once its node has reported its end, when that was.
    pub due: Time,
    pub timer: TimerId,
    pub requested: Time,
    pub curve: ProgressCurve,
    pub planned_outcome: PlannedOutcome,
    /// How many times as long as normal it takes: as a straggler, and because of its node. The second shapes only its
    /// progress and its shuffle.
    pub slowdown: f32,
    pub node_slowdown: f64,
    /// As its node last reported, and how much later that has made the end of a reduce's copying.
    pub contention: Contention,
    pub copy_delay_ms: f32,
    /// How close a map is to its input.
    pub distance: Locality,
    pub speculative: bool,
    /// Another attempt of its task was running when it started.
    pub is_second: bool,
    /// A reduce lacks some map output that has been lost.
    pub lacks_output: bool,
    pub failed_fetches: u16,
}

impl TaskAttempt {
    #[inline]
    pub fn is_running(&self) -> bool {
        matches!(self.state, AttemptState::Running(_))
    }

    /// Running, and not still waiting for its node to take the container.
    pub fn is_launched(&self) -> bool {
        self.is_running() && self.state != AttemptState::Running(NextEvent::Launch)
    }

    /// Leaves it to its node.
    #[inline]
    pub fn await_task_end(&mut self) {
        self.state = AttemptState::Running(NextEvent::TaskEnd);
        self.due = Time::NEVER;
    }

    /// Whether something will happen to it if it is left alone.
    pub fn will_advance(&self) -> bool {
        self.state == AttemptState::Running(NextEvent::TaskEnd) || self.is_running() && self.due != Time::NEVER
    }

    /// In its shuffle, and neither dead nor bound to fail there.
    pub fn is_copying(&self) -> bool {
        matches!(
            self.state,
            AttemptState::Running(NextEvent::MapsEnd | NextEvent::ShuffleEnd | NextEvent::FetchFailure)
        )
    }

    /// How long a reduce needs for its shuffle if it never waits for a map.
    pub fn copy_ms(&self, demand: &Demand) -> f64 {
        (demand.copy_ms * self.total_slowdown() + f64::from(self.copy_delay_ms)).max(0.0)
    }

    #[inline]
    pub fn total_slowdown(&self) -> f64 {
        f64::from(self.slowdown) * self.node_slowdown
    }
}

/// An attempt's kind and index in [`TaskAttempts`]. Removing any attempt invalidates it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct AttemptHandle(u32);

impl AttemptHandle {
    const NONE: AttemptHandle = AttemptHandle(u32::MAX);

    #[inline]
    fn new(kind: TaskKind, index: usize) -> AttemptHandle {
        AttemptHandle((index as u32) << 1 | kind as u32)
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

/// Kept without gaps, so that a pass over them costs nothing for attempts that have gone.
#[derive(Debug, Default)]
pub struct TaskAttempts {
    packed: PerKind<Vec<TaskAttempt>>,
    /// The node of each of `packed`. These are searched whenever a node changes.
    nodes: PerKind<Vec<NodeId>>,
    by_container: Vec<AttemptHandle>,
}

impl TaskAttempts {
    #[inline]
    pub fn insert(&mut self, attempt: TaskAttempt) -> AttemptHandle {
        let (packed, container) = (&mut self.packed[attempt.id.kind], attempt.container as usize);
        let handle = AttemptHandle::new(attempt.id.kind, packed.len());
        packed.push(attempt);
        self.nodes[attempt.id.kind].push(attempt.node);
        if self.by_container.len() <= container {
            self.by_container.resize((container + 1).next_power_of_two(), AttemptHandle::NONE);
        }
        self.by_container[container] = handle;
        handle
    }

    #[inline]
    pub fn remove(&mut self, handle: AttemptHandle) {
        let packed = &mut self.packed[handle.kind()];
        let gone = packed.swap_remove(handle.index()).container;
        self.nodes[handle.kind()].swap_remove(handle.index());
        if let Some(moved) = packed.get(handle.index()) {
            self.by_container[moved.container as usize] = handle;
        }
        self.by_container[gone as usize] = AttemptHandle::NONE;
    }

    #[inline]
    pub fn find(&self, container: u32) -> Option<AttemptHandle> {
        self.by_container.get(container as usize).copied().filter(|&handle| handle != AttemptHandle::NONE)
    }

    #[inline]
    pub fn of_kind(&self, kind: TaskKind) -> &[TaskAttempt] {
        &self.packed[kind]
    }

    pub fn iter(&self) -> impl Iterator<Item = &TaskAttempt> {
        self.of_kind(TaskKind::Map).iter().chain(self.of_kind(TaskKind::Reduce))
    }

    /// In no particular order.
    pub fn handles(&self, kind: TaskKind) -> impl Iterator<Item = AttemptHandle> + use<> {
        (0..self.packed[kind].len()).map(move |index| AttemptHandle::new(kind, index))
    }

    /// The attempts of a kind that `wanted` picks, in the order in which they got their containers.
    pub fn select(&self, kind: TaskKind, wanted: impl Fn(&TaskAttempt) -> bool) -> Vec<AttemptHandle> {
        let picked = self.packed[kind].iter().enumerate().filter(|(_, attempt)| wanted(attempt));
        self.in_order(kind, picked.map(|(index, _)| index))
    }

    /// In the same order.
    pub fn running_on(&self, kind: TaskKind, node: NodeId) -> Vec<AttemptHandle> {
        let there = self.nodes[kind].iter().enumerate().filter(|&(_, &each)| each == node).map(|(index, _)| index);
        self.in_order(kind, there.filter(|&index| self.packed[kind][index].is_running()))
    }

    fn in_order(&self, kind: TaskKind, indices: impl Iterator<Item = usize>) -> Vec<AttemptHandle> {
        let mut handles: Vec<AttemptHandle> = indices.map(|index| AttemptHandle::new(kind, index)).collect();
        handles.sort_unstable_by_key(|&handle| self[handle].container);
        handles
    }
}

impl Index<AttemptHandle> for TaskAttempts {
    type Output = TaskAttempt;

    #[inline]
    fn index(&self, handle: AttemptHandle) -> &TaskAttempt {
        &self.packed[handle.kind()][handle.index()]
    }
}

impl IndexMut<AttemptHandle> for TaskAttempts {
    #[inline]
    fn index_mut(&mut self, handle: AttemptHandle) -> &mut TaskAttempt {
        &mut self.packed[handle.kind()][handle.index()]
    }
}
