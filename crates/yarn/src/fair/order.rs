//! Who is offered a node first, kept up to date as things change.
//!
//! A parent lists only the children that might take something. A leaf lists only the applications that ask for
//! something, in lanes of like asks, so that a heartbeat can pass over a whole lane that the node is no use to.

use std::collections::VecDeque;

use yarnsim_model::{AppId, Resource, SchedulingPolicy, Time};

use super::FairScheduler;
use super::policy::{Contender, Standing};
use super::queues::{Kind, Queue};
use super::shares::Entitlement;
use crate::ledger::{App, Ledger, QueueId};

/// An application in its lane. The lower is served first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Candidate {
    pub standing: Standing,
    started: Time,
    name_order: u64,
    pub app: AppId,
}

/// Sorts as Hadoop's names of applications do, in which 10000 comes before 9999.
#[inline]
fn name_order(app: AppId) -> u64 {
    u64::from(app.0) * 10u64.pow(u32::MAX.ilog10() - app.0.max(1000).ilog10())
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

    /// Skips the rest of the last candidate's lane.
    pub fn leave_lane(&mut self) {
        self.cursors.swap_remove(self.last);
    }
}

/// A queue that might take something.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Listing {
    standing: Standing,
    /// Whether even a full node is of use to somebody in it.
    eager: bool,
}

/// A listed child among its siblings. The lower is served first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Child {
    standing: Standing,
    name_order: u32,
    queue: QueueId,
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

    /// Whether anybody in the queue could have a use for a node that has, or lacks, room for a minimum allocation.
    #[inline]
    pub fn wants(&self, has_room: bool) -> bool {
        self.listing.is_some_and(|listing| has_room || listing.eager)
    }
}

impl FairScheduler {
    /// Puts the application, and every queue above it, in its place.
    #[inline]
    pub(super) fn reorder(&mut self, ledger: &Ledger, id: AppId) {
        self.relist_app(ledger, id);
        self.relist_lineage(ledger, ledger.app(id).queue);
    }

    #[inline]
    pub(super) fn relist_lineage(&mut self, ledger: &Ledger, leaf: QueueId) {
        for queue in ledger.lineage(leaf) {
            self.relist_queue(ledger, queue);
        }
    }

    /// The queues above it are left for the caller to relist.
    #[inline]
    pub(super) fn relist_app(&mut self, ledger: &Ledger, id: AppId) {
        let app = ledger.app(id);
        let new = self.app_listing(ledger, id, app);
        let old = std::mem::replace(&mut self.attempts[id].listing, new);
        let lanes = &mut self.queues[app.queue].lanes;
        match (old, new) {
            (Some((shape, old)), Some((same, new))) if shape == same => lanes.shift(shape, old, new),
            _ => {
                if let Some((shape, candidate)) = old {
                    lanes.remove(shape, candidate);
                }
                if new.is_some_and(|(shape, candidate)| lanes.insert(shape, candidate) && shape.awaits_master) {
                    self.unblock(app.queue);
                }
            }
        }
    }

    #[inline]
    fn app_listing(&self, ledger: &Ledger, id: AppId, app: &App) -> Option<(Shape, Candidate)> {
        let attempt = &self.attempts[id];
        // Hadoop goes by the demand of the last update, so new asks usually wait for the next.
        if app.pending == Resource::ZERO || !app.activated || attempt.demand == app.allocated {
            return None;
        }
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
        let contender =
            Contender { used: app.allocated, demand: attempt.demand, min: Resource::ZERO, weight: attempt.weight };
        let standing = contender.standing(policy, ledger.cluster_total());
        let candidate = Candidate { standing, started: app.started, name_order: name_order(id), app: id };
        Some((Shape { smallest, awaits_master: app.awaits_master, interest }, candidate))
    }

    /// The queues above it are left for the caller to relist.
    #[inline]
    pub(super) fn relist_queue(&mut self, ledger: &Ledger, id: QueueId) {
        let new = self.queue_listing(ledger, id);
        let Queue { listing, parent, name_order, .. } = &mut self.queues[id];
        let (old, name_order) = (std::mem::replace(listing, new), *name_order);
        let Some(parent) = parent.filter(|_| old != new) else { return };
        let Offered { children, eager } = &mut self.queues[parent].offered;
        let count = |listing: Option<Listing>| u32::from(listing.is_some_and(|listing| listing.eager));
        *eager = *eager + count(new) - count(old);
        let child = |listing: Listing| Child { standing: listing.standing, name_order, queue: id };
        match (old.map(child), new.map(child)) {
            (Some(old), Some(new)) => shift(children, old, new),
            (Some(old), None) => remove(children, old),
            (None, Some(new)) => insert(children, new),
            (None, None) => {}
        }
    }

    #[inline]
    fn queue_listing(&self, ledger: &Ledger, id: QueueId) -> Option<Listing> {
        let (queue, used) = (&self.queues[id], ledger.queue(id).total.allocated);
        let allows = |size: Resource| (used + size).fits_in(queue.max);
        let eager = if queue.kind == Kind::Leaf {
            let usable = queue.lanes.iter().filter(|lane| queue.lanes.is_open(lane) && allows(lane.shape.smallest));
            usable.map(|lane| lane.shape.interest != Interest::Never).reduce(|one, other| one || other)?
        } else if !queue.offered.children.is_empty() && allows(self.queues.smallest_container) {
            queue.offered.eager > 0
        } else {
            return None;
        };
        let policy = queue.parent.map_or(SchedulingPolicy::Fifo, |parent| self.queues[parent].terms.policy);
        Some(Listing { standing: queue.contender(used).standing(policy, ledger.cluster_total()), eager })
    }
}

#[inline]
fn insert<T: Ord>(sorted: &mut VecDeque<T>, item: T) {
    sorted.insert(sorted.partition_point(|other| *other < item), item);
}

#[inline]
fn remove<T: Ord>(sorted: &mut VecDeque<T>, item: T) {
    sorted.remove(place_of(sorted, &item));
}

/// Replaces an item, and moves it only if it must.
#[inline]
fn shift<T: Ord>(sorted: &mut VecDeque<T>, old: T, new: T) {
    let place = place_of(sorted, &old);
    if (place == 0 || sorted[place - 1] < new) && sorted.get(place + 1).is_none_or(|next| new < *next) {
        sorted[place] = new;
    } else {
        sorted.remove(place);
        insert(sorted, new);
    }
}

#[inline]
fn place_of<T: Ord>(sorted: &VecDeque<T>, item: &T) -> usize {
    // The one that has just been served is nearly always the first.
    if sorted.front() == Some(item) { 0 } else { sorted.binary_search(item).expect("it is listed") }
}
