//! Divides a queue's share by weight, within minimums and maximums: Hadoop's `ComputeFairShares`.

use std::cell::Cell;

use rustc_hash::FxHashMap;
use yarnsim_model::{Resource, ResourceLimit, ResourceType, SchedulingPolicy};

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
    fn on(self, kind: ResourceType) -> ResourceClaim {
        ResourceClaim {
            weight: f64::from(f32::from_bits(self.weight_bits)),
            min: self.min.get(kind),
            max: self.max.get(kind),
        }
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
    /// For each resource, the last total that was divided and the ratio found for it.
    solved: [Cell<Option<(i64, f64)>>; ResourceType::COUNT],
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

    /// Whether it holds exactly these claims, and the ratios that it remembers follow from them.
    pub fn agrees_with(&self, claims: impl Iterator<Item = Claim>) -> bool {
        let mut fresh = ShareSolver::default();
        for claim in claims {
            fresh.replace(None, Some(claim));
        }
        let is_right = |kind: ResourceType| {
            self.solved[kind.index()].get().is_none_or(|(total, ratio)| ratio == fresh.solve(kind, total))
        };
        self.claims == fresh.claims && ResourceType::ALL.into_iter().all(is_right)
    }

    #[inline]
    pub fn share(&self, policy: SchedulingPolicy, total: Resource, claim: Claim) -> Resource {
        total.map_types(|kind| {
            let is_divided = kind == ResourceType::Memory || policy == SchedulingPolicy::Drf;
            if is_divided { claim.on(kind).at(self.ratio(kind, total.get(kind))) } else { 0 }
        })
    }

    #[inline]
    fn ratio(&self, kind: ResourceType, total: i64) -> f64 {
        match self.solved[kind.index()].get() {
            Some((divided, ratio)) if divided == total => ratio,
            _ => {
                let ratio = self.solve(kind, total);
                self.solved[kind.index()].set(Some((total, ratio)));
                ratio
            }
        }
    }

    /// Hadoop's binary search for the ratio at which the shares add up to `total`. It may end a little high.
    fn solve(&self, kind: ResourceType, total: i64) -> f64 {
        const HALVINGS: usize = 25;
        let parts = self.claims.iter().map(|(claim, &count)| (claim.on(kind), count));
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

#[cfg(test)]
mod tests {
    use super::*;

    const NO_MAX: i64 = i64::MAX;

    fn solver_of(claims: &[Claim]) -> ShareSolver {
        let mut solver = ShareSolver::default();
        for &claim in claims {
            solver.replace(None, Some(claim));
        }
        solver
    }

    /// Divides memory among claims, each given as its weight, minimum and maximum.
    fn divide<const N: usize>(total_mb: i64, claims: [(f32, i64, i64); N]) -> [i64; N] {
        let claims = claims.map(|(weight, min, max)| Claim::new(weight, Resource::new(min, 0), Resource::new(max, 0)));
        let solver = solver_of(&claims);
        claims.map(|claim| solver.share(SchedulingPolicy::Fair, Resource::new(total_mb, 0), claim).memory_mb())
    }

    #[test]
    fn shares_follow_weights() {
        assert_eq!(divide(1000, [(1.0, 0, NO_MAX), (1.0, 0, NO_MAX), (2.0, 0, NO_MAX)]), [250, 250, 500]);
        assert_eq!(divide(1000, [(0.25, 0, NO_MAX), (1.0, 0, NO_MAX)]), [200, 800]);
    }

    #[test]
    fn a_minimum_counts_only_above_the_weighted_share() {
        assert_eq!(divide(1000, [(1.0, 700, NO_MAX), (1.0, 0, NO_MAX)]), [700, 300]);
        assert_eq!(divide(1000, [(1.0, 400, NO_MAX), (1.0, 0, NO_MAX)]), [500, 500]);
    }

    #[test]
    fn minimums_are_kept_even_if_they_exceed_the_total() {
        assert_eq!(divide(1000, [(1.0, 800, NO_MAX), (1.0, 600, NO_MAX), (1.0, 0, NO_MAX)]), [800, 600, 0]);
    }

    #[test]
    fn what_a_maximum_leaves_goes_to_the_others_or_to_nobody() {
        assert_eq!(divide(1000, [(1.0, 0, 100), (1.0, 0, NO_MAX), (2.0, 0, NO_MAX)]), [100, 300, 600]);
        assert_eq!(divide(1000, [(1.0, 0, 100), (1.0, 0, 200)]), [100, 200]);
    }

    #[test]
    fn a_claim_without_weight_gets_only_its_minimum() {
        assert_eq!(divide(1000, [(0.0, 200, NO_MAX), (0.0, 0, NO_MAX), (1.0, 0, NO_MAX)]), [200, 0, 800]);
        assert_eq!(divide(1000, [(0.0, 200, NO_MAX)]), [200]);
    }

    #[test]
    fn a_total_that_does_not_divide_evenly_is_rounded_up() {
        assert_eq!(divide(10, [(1.0, 0, NO_MAX); 3]), [4, 4, 4]);
    }

    #[test]
    fn only_drf_divides_vcores() {
        let claim = Claim::new(1.0, Resource::new(0, 30), ResourceLimit::UNLIMITED);
        let (solver, total) = (solver_of(&[claim, Claim::unbounded(3.0)]), Resource::new(1000, 40));
        assert_eq!(solver.share(SchedulingPolicy::Drf, total, claim), Resource::new(250, 30));
        assert_eq!(solver.share(SchedulingPolicy::Fair, total, claim), Resource::new(250, 0));
    }

    #[test]
    fn shares_follow_a_change_of_the_total_or_of_the_claims() {
        let claim = Claim::unbounded(1.0);
        let share =
            |solver: &ShareSolver, mb| solver.share(SchedulingPolicy::Fair, Resource::new(mb, 0), claim).memory_mb();
        let mut solver = solver_of(&[claim; 3]);
        assert_eq!(share(&solver, 900), 300);
        assert_eq!(share(&solver, 600), 200);
        solver.replace(Some(claim), None);
        assert_eq!(share(&solver, 600), 300);
    }
}
