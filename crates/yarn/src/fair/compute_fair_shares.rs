//! Divides a queue's share by weight, within minimums and maximums: Hadoop's `ComputeFairShares`.

use std::cell::Cell;

use rustc_hash::FxHashMap;
use yarnsim_model::{Resource, ResourceLimit, SchedulingPolicy};

/// What a queue or an application may get of the share above it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Claim {
    weight_bits: u32,
    min: Resource,
    max: Resource,
}

impl Claim {
    pub fn new(weight: f32, min: Resource, max: Resource) -> Claim {
        Claim { weight_bits: weight.to_bits(), min, max }
    }

    /// An application's claim, which has no minimum or maximum.
    pub fn unbounded(weight: f32) -> Claim {
        Claim::new(weight, Resource::ZERO, ResourceLimit::UNLIMITED)
    }

    #[inline]
    fn parts(self) -> [ResourceClaim; 2] {
        let weight = f64::from(f32::from_bits(self.weight_bits));
        [
            ResourceClaim { weight, min: self.min.memory_mb, max: self.max.memory_mb },
            ResourceClaim { weight, min: self.min.vcores, max: self.max.vcores },
        ]
    }
}

/// A claim on one resource.
#[derive(Clone, Copy)]
struct ResourceClaim {
    weight: f64,
    min: i64,
    max: i64,
}

impl ResourceClaim {
    /// `ratio` is what one unit of weight is worth: Hadoop's `weightToResourceRatio`.
    #[inline]
    fn at(self, ratio: f64) -> i64 {
        ((self.weight * ratio) as i64).max(self.min).min(self.max)
    }
}

/// The claims on one queue's share. Equal claims are counted together, since most are equal.
#[derive(Default)]
pub(super) struct ShareSolver {
    claims: FxHashMap<Claim, i64>,
    /// For memory and for vcores, the last total that was divided and the ratio found for it.
    solved: [Cell<Option<(i64, f64)>>; 2],
}

impl ShareSolver {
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
    pub fn share(&self, policy: SchedulingPolicy, total: Resource, claim: Claim) -> Resource {
        let part = |resource: usize, total| claim.parts()[resource].at(self.ratio(resource, total));
        Resource::new(part(0, total.memory_mb), if policy == SchedulingPolicy::Drf { part(1, total.vcores) } else { 0 })
    }

    #[inline]
    fn ratio(&self, resource: usize, total: i64) -> f64 {
        match self.solved[resource].get() {
            Some((divided, ratio)) if divided == total => ratio,
            _ => {
                let ratio = self.solve(resource, total);
                self.solved[resource].set(Some((total, ratio)));
                ratio
            }
        }
    }

    /// Hadoop's binary search for the ratio at which the shares add up to `total`. It may end a little high.
    fn solve(&self, resource: usize, total: i64) -> f64 {
        const HALVINGS: usize = 25;
        let parts = self.claims.iter().map(|(claim, &count)| (claim.parts()[resource], count));
        let (weighted, fixed): (Vec<_>, Vec<_>) = parts.partition(|(part, _)| part.weight > 0.0);
        let target = (total - sum(&fixed, |part| part.min)).clamp(0, sum(&weighted, |part| part.max));
        let handed_out = |ratio| sum(&weighted, |part| part.at(ratio));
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

fn sum(parts: &[(ResourceClaim, i64)], each: impl Fn(ResourceClaim) -> i64) -> i64 {
    parts.iter().fold(0, |sum, &(part, count)| sum.saturating_add(each(part).saturating_mul(count)))
}
