//! Who is offered a node first, kept up to date as things change.
//!
//! A parent lists only the children that might take something. A leaf lists only the applications that ask for
//! something, in lanes of like asks, so that a heartbeat can pass over a whole lane that the node is no use to.

use std::collections::VecDeque;

use yarnsim_model::{AppId, NodeId, Resource, SchedulingPolicy, Time};

use super::policy::{Contender, Standing};
use super::queues::{Kind, Queue};
use super::shares::Entitlement;
use super::sorted::{insert, remove, shift};
use super::{Attempt, FairScheduler};
use crate::ledger::{App, Ledger, QueueId};

/// An application in its lane. The lower is served first.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Candidate {
    pub standing: Standing,
    started: Time,
    name_order: u64,
    pub app: AppId,
    /// Its starvation is not looked at before then. This is kept here so that thousands can be skipped quickly.
    pub resting_until: Time,
}

impl Candidate {
    pub fn new(app: AppId, started: Time) -> Candidate {
        // Hadoop compares names, among which 10000 comes before 9999.
        let name_order = u64::from(app.0) * 10u64.pow(u32::MAX.ilog10() - app.0.max(1000).ilog10());
        Candidate { standing: Standing::default(), started, name_order, app, resting_until: Time::ZERO }
    }
}

impl Attempt {
    /// Hadoop goes by the demand of the last update, so new asks usually wait for the next.
    #[inline]
    fn is_hungry(&self, app: &App) -> bool {
        app.pending != Resource::ZERO && app.activated && self.demand != app.allocated
    }

    #[inline]
    fn standing(&self, ledger: &Ledger, app: &App, policy: SchedulingPolicy) -> Standing {
        let contender =
            Contender { used: app.allocated, demand: self.demand, min: Resource::ZERO, weight: self.weight };
        contender.standing(policy, ledger.cluster_total())
    }
}

/// What the applications of a lane have in common.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Shape {
    /// No ask is smaller in either resource.
    pub smallest: Resource,
    pub awaits_master: bool,
    pub interest: Interest,
}

/// When an application has any use for a node that its asks do not fit.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Interest {
    Never,
    /// It may reserve the node.
    BelowFairShare,
    Always,
}

pub(super) struct Lane {
    pub shape: Shape,
    candidates: VecDeque<Candidate>,
}

#[derive(Default)]
pub(super) struct Lanes {
    lanes: Vec<Lane>,
    /// The buffer of the last lane to empty.
    spare: VecDeque<Candidate>,
    /// The leaf's AM share admits none of the masters that wait here.
    pub masters_blocked: bool,
}

impl Lanes {
    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = &Lane> {
        self.lanes.iter()
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.lanes.is_empty()
    }

    #[inline]
    pub fn is_open(&self, lane: &Lane) -> bool {
        !(self.masters_blocked && lane.shape.awaits_master)
    }

    #[inline]
    fn position(&self, shape: Shape) -> Option<usize> {
        self.lanes.iter().position(|lane| lane.shape == shape)
    }

    /// Returns whether that began a new lane.
    fn insert(&mut self, shape: Shape, candidate: Candidate) -> bool {
        let existing = self.position(shape);
        let index = existing.unwrap_or_else(|| {
            self.lanes.push(Lane { shape, candidates: std::mem::take(&mut self.spare) });
            self.lanes.len() - 1
        });
        insert(&mut self.lanes[index].candidates, candidate);
        existing.is_none()
    }

    fn remove(&mut self, shape: Shape, candidate: Candidate) {
        let index = self.position(shape).expect("a listed application has a lane");
        remove(&mut self.lanes[index].candidates, candidate);
        if self.lanes[index].candidates.is_empty() {
            self.spare = self.lanes.swap_remove(index).candidates;
        }
    }

    #[inline]
    fn shift(&mut self, shape: Shape, old: Candidate, new: Candidate) {
        let index = self.position(shape).expect("a listed application has a lane");
        shift(&mut self.lanes[index].candidates, old, new);
    }
}

/// Reads the lanes of one leaf as a single sequence, in order.
#[derive(Default)]
pub(super) struct Merge {
    /// Each lane that is still being read, and the place reached in it.
    cursors: Vec<(usize, usize)>,
    /// The cursor that gave the last candidate.
    last: usize,
}

impl Merge {
    #[inline]
    pub fn start(&mut self, lanes: &Lanes, mut wanted: impl FnMut(&Lane) -> bool) {
        self.cursors.clear();
        self.cursors.extend(lanes.iter().enumerate().filter(|(_, lane)| wanted(lane)).map(|(index, _)| (index, 0)));
    }

    #[inline]
    pub fn next(&mut self, lanes: &Lanes) -> Option<(Candidate, Shape)> {
        let heads = self.cursors.iter().enumerate().filter_map(|(cursor, &(lane, place))| {
            let lane = &lanes.lanes[lane];
            Some((lane.candidates.get(place)?, lane, cursor))
        });
        let (&candidate, lane, cursor) = heads.min_by_key(|&(candidate, ..)| candidate)?;
        self.cursors[cursor].1 += 1;
        self.last = cursor;
        Some((candidate, lane.shape))
    }

    /// The next that is not resting.
    pub fn next_awake(&mut self, lanes: &Lanes, now: Time) -> Option<AppId> {
        for (lane, place) in &mut self.cursors {
            *place += lanes.lanes[*lane].candidates.range(*place..).take_while(|one| one.resting_until > now).count();
        }
        self.next(lanes).map(|(candidate, _)| candidate.app)
    }

    /// Skips the rest of the last candidate's lane.
    pub fn leave_lane(&mut self) {
        self.cursors.swap_remove(self.last);
    }
}

/// The least free memory, in MB, with which a node could be of use to anybody in a queue.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Need(pub i64);

impl Need {
    /// No node is of use, so its parent does not list it.
    const UNLISTED: Need = Need(i64::MAX);
    /// Even a full node is.
    const EAGER: Need = Need(0);

    #[inline]
    pub fn met_by(ledger: &Ledger, node: NodeId) -> Need {
        Need(ledger.node(node).free.memory_mb)
    }
}

impl Default for Need {
    fn default() -> Need {
        Need::UNLISTED
    }
}

/// A listed child among its siblings. The lower is served first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Child {
    standing: Standing,
    name_order: u32,
    queue: QueueId,
    need: Need,
}

#[derive(Default)]
pub(super) struct Offered {
    children: VecDeque<Child>,
    /// How many of them are eager.
    eager: u32,
}

impl Offered {
    #[inline]
    pub fn get(&self, place: usize) -> Option<QueueId> {
        self.children.get(place).map(|child| child.queue)
    }

    /// The first child from `place` on whose need is `met`, and its place.
    #[inline]
    pub fn find(&self, place: usize, met: Need) -> Option<(QueueId, usize)> {
        let place = place + self.children.range(place..).position(|child| child.need <= met)?;
        Some((self.children[place].queue, place))
    }

    /// A new child has taken this place in the order of names.
    pub fn make_room_for(&mut self, name_order: u32) {
        for child in &mut self.children {
            child.name_order += u32::from(child.name_order >= name_order);
        }
    }
}

impl Queue {
    #[inline]
    pub fn contender(&self, used: Resource) -> Contender {
        Contender { used, demand: self.demand, min: self.terms.min, weight: self.terms.weight }
    }
}

impl FairScheduler {
    /// Puts the application, and every queue above it, in its place.
    #[inline]
    pub(super) fn reorder(&mut self, ledger: &Ledger, id: AppId) {
        self.relist_app(ledger, id);
        self.relist_lineage(ledger, ledger.app(id).queue);
    }

    /// The same, when its lane still suits it if it needs one at all.
    #[inline]
    pub(super) fn reorder_within_lane(&mut self, ledger: &Ledger, id: AppId) {
        let (app, attempt) = (ledger.app(id), &mut self.attempts[id]);
        match (&attempt.lane, attempt.is_hungry(app)) {
            (None, false) => {}
            (Some(shape), true) => {
                let leaf = &mut self.queues[app.queue];
                let standing = attempt.standing(ledger, app, leaf.terms.policy);
                leaf.lanes.shift(*shape, attempt.candidate, Candidate { standing, ..attempt.candidate });
                attempt.candidate.standing = standing;
            }
            _ => self.relist_app(ledger, id),
        }
        self.relist_lineage(ledger, app.queue);
    }

    pub(super) fn rest(&mut self, ledger: &Ledger, id: AppId, until: Time) {
        let Attempt { lane, candidate, .. } = &mut self.attempts[id];
        let before = std::mem::replace(candidate, Candidate { resting_until: until, ..*candidate });
        if let Some(shape) = *lane {
            self.queues[ledger.app(id).queue].lanes.shift(shape, before, *candidate);
        }
    }

    #[inline]
    pub(super) fn relist_lineage(&mut self, ledger: &Ledger, leaf: QueueId) {
        for queue in ledger.lineage(leaf) {
            self.relist_queue(ledger, queue);
        }
    }

    /// The queues above it are left for the caller to relist.
    pub(super) fn relist_app(&mut self, ledger: &Ledger, id: AppId) {
        let app = ledger.app(id);
        let new = self.lane_for(ledger, id, app);
        let (attempt, leaf) = (&mut self.attempts[id], &mut self.queues[app.queue]);
        let (old, before) = (std::mem::replace(&mut attempt.lane, new), attempt.candidate);
        attempt.candidate.standing = attempt.standing(ledger, app, leaf.terms.policy);
        match old {
            Some(shape) if old == new => return leaf.lanes.shift(shape, before, attempt.candidate),
            Some(shape) => leaf.lanes.remove(shape, before),
            None => {}
        }
        if new.is_some_and(|shape| leaf.lanes.insert(shape, attempt.candidate) && shape.awaits_master) {
            self.unblock(app.queue);
        }
    }

    #[inline]
    fn lane_for(&self, ledger: &Ledger, id: AppId, app: &App) -> Option<Shape> {
        let attempt = Some(&self.attempts[id]).filter(|attempt| attempt.is_hungry(app))?;
        let policy = self.queues[app.queue].terms.policy;
        let sizes = || app.asks.wanted().flat_map(|set| set.sizes()).copied();
        let smallest = sizes().reduce(Resource::min_each)?;
        let counts_misses = self.config.locality.as_ref().is_some_and(|thresholds| {
            app.asks.wanted().any(|set| attempt.delays.is_counting(set.key, thresholds, ledger))
        });
        let interest = if counts_misses || smallest.memory_mb < ledger.minimum_allocation().memory_mb {
            Interest::Always
        } else if !sizes().any(|size| self.is_reservable(ledger, policy, size)) {
            Interest::Never
        } else if attempt.starvation.min_share != Resource::ZERO {
            Interest::Always
        } else {
            match attempt.entitlement {
                Entitlement::Nothing => Interest::Never,
                Entitlement::Weighted(_) if attempt.demand.memory_mb > 0 => Interest::BelowFairShare,
                _ => Interest::Always,
            }
        };
        Some(Shape { smallest, awaits_master: app.awaits_master, interest })
    }

    /// The queues above it are left for the caller to relist.
    #[inline]
    pub(super) fn relist_queue(&mut self, ledger: &Ledger, id: QueueId) {
        let used = ledger.queue(id).total.allocated;
        let new = self.need_of(ledger, &self.queues[id], used);
        let queue = &mut self.queues[id];
        let old = std::mem::replace(&mut queue.need, new);
        let Some(parent) = queue.parent.filter(|_| old.min(new) != Need::UNLISTED) else { return };
        let before = Child { standing: queue.standing, name_order: queue.name_order, queue: id, need: old };
        let contender = queue.contender(used);
        let Queue { offered: Offered { children, eager }, terms, .. } = &mut self.queues[parent];
        let after = Child { standing: contender.standing(terms.policy, ledger.cluster_total()), need: new, ..before };
        *eager = *eager + u32::from(new == Need::EAGER) - u32::from(old == Need::EAGER);
        match (old, new) {
            (Need::UNLISTED, _) => insert(children, after),
            (_, Need::UNLISTED) => remove(children, before),
            _ => shift(children, before, after),
        }
        self.queues[id].standing = after.standing;
    }

    #[inline]
    fn need_of(&self, ledger: &Ledger, queue: &Queue, used: Resource) -> Need {
        let allows = |size: Resource| (used + size).fits_in(queue.max);
        let need = |eager, size: Resource| if eager { Need::EAGER } else { Need(size.memory_mb) };
        if queue.kind == Kind::Leaf {
            let usable = queue.lanes.iter().filter(|lane| queue.lanes.is_open(lane) && allows(lane.shape.smallest));
            let needs = usable.map(|lane| need(lane.shape.interest != Interest::Never, lane.shape.smallest));
            needs.min().unwrap_or(Need::UNLISTED)
        } else if !queue.offered.children.is_empty() && allows(self.queues.smallest_container) {
            need(queue.offered.eager > 0, ledger.minimum_allocation())
        } else {
            Need::UNLISTED
        }
    }
}
