//! Whose turn it is to heartbeat. Nodes keep their phase here whether or not their heartbeats are skipped.

use yarnsim_model::{Millis, NodeId, Time};

use crate::ring::Ring;

pub struct NmHeartbeats {
    interval: Millis,
    /// The nodes of each phase, in order of id.
    by_phase: Vec<Vec<NodeId>>,
    occupied: Ring,
    /// The phases that may hold a node with news to give or to receive.
    expected: Ring,
    turns: Vec<Turn>,
    len: usize,
}

#[derive(Clone, Copy)]
struct Turn {
    /// The last heartbeat that was not skipped.
    last: Time,
    /// None while the node is down.
    phase: Option<u32>,
    expected: bool,
}

impl NmHeartbeats {
    pub fn new(interval: Millis, nodes: usize) -> NmHeartbeats {
        NmHeartbeats {
            interval,
            by_phase: vec![Vec::new(); interval as usize],
            occupied: Ring::new(interval as usize),
            expected: Ring::new(interval as usize),
            turns: vec![Turn { last: Time::NEVER, phase: None, expected: false }; nodes],
            len: 0,
        }
    }

    /// How many nodes are up.
    pub fn len(&self) -> usize {
        self.len
    }

    #[inline]
    pub fn phase_at(&self, now: Time) -> u32 {
        (now.0 % self.interval) as u32
    }

    /// Puts the node on the rota, or moves it.
    #[inline]
    pub fn set_phase(&mut self, node: NodeId, phase: u32) {
        if self.turns[node.index()].phase == Some(phase) {
            return;
        }
        self.remove(node);
        let nodes = &mut self.by_phase[phase as usize];
        nodes.insert(nodes.partition_point(|&other| other < node), node);
        self.occupied.set(phase as usize, true);
        self.len += 1;
        self.turns[node.index()].phase = Some(phase);
    }

    #[inline]
    pub fn remove(&mut self, node: NodeId) {
        let Some(phase) = self.turns[node.index()].phase.take() else { return };
        let nodes = &mut self.by_phase[phase as usize];
        nodes.remove(nodes.partition_point(|&other| other < node));
        self.len -= 1;
        if nodes.is_empty() {
            self.occupied.set(phase as usize, false);
            self.expected.set(phase as usize, false);
        }
    }

    /// The node's next heartbeat carries news, one way or the other, and must not be skipped.
    #[inline]
    pub fn expect(&mut self, node: NodeId) {
        let turn = &mut self.turns[node.index()];
        if let Some(phase) = turn.phase {
            turn.expected = true;
            self.expected.set(phase as usize, true);
        }
    }

    #[inline]
    pub fn is_expected(&self, node: NodeId) -> bool {
        self.turns[node.index()].expected
    }

    #[inline]
    pub fn mark_heartbeat(&mut self, node: NodeId, now: Time) {
        let turn = &mut self.turns[node.index()];
        (turn.last, turn.expected) = (now, false);
    }

    /// Whether any node of this phase is expected.
    #[inline]
    pub fn expects_at(&self, phase: u32) -> bool {
        self.expected.contains(phase as usize)
    }

    #[inline]
    pub fn nodes_at(&self, phase: u32) -> &[NodeId] {
        &self.by_phase[phase as usize]
    }

    #[inline]
    pub fn has_heartbeated(&self, node: NodeId, now: Time) -> bool {
        self.turns[node.index()].last == now
    }

    /// Call this once the nodes of a phase have had their turn.
    #[inline]
    pub fn close_phase(&mut self, phase: u32) {
        let expected = self.by_phase[phase as usize].iter().any(|&node| self.is_expected(node));
        self.expected.set(phase as usize, expected);
    }

    /// The next turn of an expected node, or of any node if that comes no later than `everyone_until`.
    #[inline]
    pub fn next_time(&self, now: Time, phase: u32, everyone_until: Time) -> Time {
        let next = |ring: &Ring| ring.distance_after(phase as usize).map_or(Time::NEVER, |wait| now + wait as Millis);
        let anyone = (everyone_until > now).then(|| next(&self.occupied)).filter(|&at| at <= everyone_until);
        anyone.unwrap_or_else(|| next(&self.expected))
    }

    /// The node's last heartbeat, skipped or not, as seen before any node has had its turn at `now`.
    pub fn last_heartbeat(&self, node: NodeId, now: Time) -> Time {
        let Turn { last, phase, .. } = self.turns[node.index()];
        let age = (now.0 + self.interval - 1 - Millis::from(phase.expect("the node is up"))) % self.interval + 1;
        if last == now { now } else { Time(now.0.saturating_sub(age)) }
    }
}
