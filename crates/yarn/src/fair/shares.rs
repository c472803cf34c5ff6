//! Fair shares. An update records who has a claim; the shares follow from that when they are asked for.

use std::cell::Cell;
use std::collections::BTreeSet;

use rustc_hash::FxHashMap;
use yarnsim_model::{AppId, Resource, ResourceLimit, SchedulingPolicy, Time};

use super::queues::Queue;
use super::{FairScheduler, policy};
use crate::calculator::size_weight;
use crate::ledger::{Ledger, QueueId};

/// What a queue or an application may get of the share above it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Claim {
    weight_bits: u32,
    min: Resource,
    max: Resource,
}

impl Claim {
    fn new(weight: f32, min: Resource, max: Resource) -> Claim {
        Claim { weight_bits: weight.to_bits(), min, max }
    }

    /// An application's.
    fn unbounded(weight: f32) -> Claim {
        Claim::new(weight, Resource::ZERO, ResourceLimit::UNLIMITED)
    }

    #[inline]
    fn parts(self) -> [Part; 2] {
        let weight = f64::from(f32::from_bits(self.weight_bits));
        [
            Part { weight, min: self.min.memory_mb, max: self.max.memory_mb },
            Part { weight, min: self.min.vcores, max: self.max.vcores },
        ]
    }
}

impl Queue {
    /// Its claim while it is active.
    pub fn full_claim(&self) -> Claim {
        Claim::new(self.terms.weight, self.terms.min, self.max)
    }
}

/// A claim on one resource.
#[derive(Clone, Copy)]
struct Part {
    weight: f64,
    min: i64,
    max: i64,
}

impl Part {
    /// `rate` is what one unit of weight is worth.
    #[inline]
    fn at(self, rate: f64) -> i64 {
        ((self.weight * rate) as i64).max(self.min).min(self.max)
    }
}

/// The claims on one queue's share. Equal claims are counted together, since most are equal.
#[derive(Default)]
pub(super) struct Division {
    claims: FxHashMap<Claim, i64>,
    /// For memory and for vcores, the last total divided and the rate that divides it.
    solved: [Cell<Option<(i64, f64)>>; 2],
}

impl Division {
    /// Returns whether that changes anything.
    pub fn replace(&mut self, old: Option<Claim>, new: Option<Claim>) -> bool {
        if old == new {
            return false;
        }
        for (claim, change) in [(old, -1), (new, 1)] {
            let Some(claim) = claim else { continue };
            let count = self.claims.entry(claim).or_default();
            *count += change;
            if *count == 0 {
                self.claims.remove(&claim);
            }
        }
        self.solved = Default::default();
        true
    }

    #[inline]
    fn share(&self, policy: SchedulingPolicy, total: Resource, claim: Claim) -> Resource {
        let part = |resource: usize, total| claim.parts()[resource].at(self.rate(resource, total));
        Resource::new(part(0, total.memory_mb), if policy == SchedulingPolicy::Drf { part(1, total.vcores) } else { 0 })
    }

    #[inline]
    fn rate(&self, resource: usize, total: i64) -> f64 {
        match self.solved[resource].get() {
            Some((divided, rate)) if divided == total => rate,
            _ => {
                let rate = self.solve(resource, total);
                self.solved[resource].set(Some((total, rate)));
                rate
            }
        }
    }

    /// Hadoop's search for the rate at which the shares add up to `total`. It may end a little high.
    fn solve(&self, resource: usize, total: i64) -> f64 {
        const HALVINGS: usize = 25;
        let parts = self.claims.iter().map(|(claim, &count)| (claim.parts()[resource], count));
        let (weighted, fixed): (Vec<_>, Vec<_>) = parts.partition(|(part, _)| part.weight > 0.0);
        let target = (total - sum(&fixed, |part| part.min)).clamp(0, sum(&weighted, |part| part.max));
        let handed_out = |rate| sum(&weighted, |part| part.at(rate));
        let (mut low, mut high) = (0.0, 1.0);
        while handed_out(high) < target {
            high *= 2.0;
        }
        for _ in 0..HALVINGS {
            let middle = (low + high) / 2.0;
            match handed_out(middle).cmp(&target) {
                std::cmp::Ordering::Equal => return middle,
                std::cmp::Ordering::Less => low = middle,
                std::cmp::Ordering::Greater => high = middle,
            }
        }
        high
    }
}

fn sum(parts: &[(Part, i64)], each: impl Fn(Part) -> i64) -> i64 {
    parts.iter().fold(0, |sum, &(part, count)| sum.saturating_add(each(part).saturating_mul(count)))
}

/// How an application's fair share follows from its leaf's.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Entitlement {
    /// Until the first update after it becomes runnable, and under fifo until it is the oldest.
    #[default]
    Nothing,
    Weighted(f32),
    /// The oldest application of a fifo leaf.
    Everything,
    /// Hadoop never takes back the share of one that was the oldest until an older one became runnable.
    Frozen(Resource),
}

impl Entitlement {
    pub fn claim(self) -> Option<Claim> {
        match self {
            Entitlement::Weighted(weight) => Some(Claim::unbounded(weight)),
            _ => None,
        }
    }
}

/// The runnable applications of a fifo leaf.
#[derive(Default)]
pub(super) struct Seniors {
    /// By start, then by arrival.
    pub runnable: BTreeSet<(Time, u64, AppId)>,
    /// The oldest at the last update, unless it has ended since.
    pub holder: Option<AppId>,
    arrivals: u64,
}

impl Seniors {
    /// Returns its number in order of arrival.
    pub fn add(&mut self, app: AppId, started: Time) -> u64 {
        self.arrivals += 1;
        self.runnable.insert((started, self.arrivals, app));
        self.arrivals
    }
}

impl FairScheduler {
    /// The queue's fair share as of the last update.
    #[inline]
    pub(super) fn queue_share(&self, id: QueueId) -> Resource {
        match (self.queues[id].parent, self.queues[id].claim) {
            (None, _) => self.updates.cluster,
            (Some(parent), Some(claim)) => self.share_under(parent, claim),
            (Some(_), None) => Resource::ZERO,
        }
    }

    /// What the queue's fair share would be if every queue were active. No decision rests on it.
    pub(super) fn steady_share(&self, id: QueueId) -> Resource {
        let Some(parent) = self.queues[id].parent else { return self.updates.cluster };
        let Queue { steady_division, terms, .. } = &self.queues[parent];
        steady_division.share(terms.policy, self.steady_share(parent), self.queues[id].full_claim())
    }

    pub(super) fn app_share(&self, ledger: &Ledger, id: AppId) -> Resource {
        let leaf = ledger.app(id).queue;
        match self.attempts[id].entitlement {
            Entitlement::Nothing => Resource::ZERO,
            Entitlement::Weighted(weight) => self.weighted_share(leaf, weight),
            Entitlement::Everything => self.queue_share(leaf),
            Entitlement::Frozen(share) => share,
        }
    }

    /// The fair share of an application of this weight in the leaf.
    pub(super) fn weighted_share(&self, leaf: QueueId, weight: f32) -> Resource {
        self.share_under(leaf, Claim::unbounded(weight))
    }

    /// Compares by the policy of the application's queue.
    pub(super) fn is_below(&self, ledger: &Ledger, id: AppId, used: Resource, share: Resource) -> bool {
        policy::is_below(self.queues[ledger.app(id).queue].terms.policy, ledger.cluster_total(), used, share)
    }

    fn share_under(&self, id: QueueId, claim: Claim) -> Resource {
        let queue = &self.queues[id];
        queue.division.share(queue.terms.policy, self.queue_share(id), claim)
    }

    pub(super) fn weight_for(&self, demand: Resource) -> f32 {
        if self.config.size_based_weight { size_weight(demand.memory_mb) as f32 } else { 1.0 }
    }
}
