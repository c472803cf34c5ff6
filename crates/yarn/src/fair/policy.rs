//! The orders of Hadoop's `FairSharePolicy`, `DominantResourceFairnessPolicy` and `FifoPolicy`, as sort keys.

use yarnsim_model::{Resource, ResourceType, SchedulingPolicy};

use crate::calculator::{Calculator, dominant_share};

/// A queue or an application, as its policy sees it.
#[derive(Clone, Copy)]
pub(super) struct Schedulable {
    pub used: Resource,
    pub demand: Resource,
    pub min: Resource,
    pub weight: f32,
}

/// The lower is served first. Ties go to the earlier start, then to the earlier name.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct SortKey(u64, u64, u64);

impl SortKey {
    /// Under drf.
    pub fn is_below_minimum(self) -> bool {
        self.0 == 0
    }

    /// The lowest key that differs from this only in its tie-breaker.
    pub fn before_ties(self) -> SortKey {
        SortKey(self.0, self.1, 0)
    }

    #[inline]
    fn new(class: u64, first: f64, second: f64) -> SortKey {
        SortKey(class, sortable(first), sortable(second))
    }
}

/// An integer that sorts as the number does. NaN, which comes from 0/0, counts as 0.
#[inline]
fn sortable(number: f64) -> u64 {
    let bits = if number.is_nan() { 0 } else { (number + 0.0).to_bits() };
    if bits >> 63 == 0 { bits | 1 << 63 } else { !bits }
}

impl Schedulable {
    #[inline(always)]
    pub fn sort_key(self, policy: SchedulingPolicy, cluster: Resource) -> SortKey {
        match policy {
            SchedulingPolicy::Fair => self.by_memory(),
            SchedulingPolicy::Drf => self.by_dominant_resource(cluster),
            SchedulingPolicy::Fifo => SortKey::default(),
        }
    }

    /// Whether drf computes 0/0 for it, and so finds it equal to all that are not below their minimum.
    pub fn is_unrankable(self) -> bool {
        self.weight == 0.0 && self.used == Resource::ZERO && self.min.memory_mb() == 0
    }

    /// First those below their minimum, then those with weight, then those without; and last any without demand.
    #[inline(always)]
    fn by_memory(self) -> SortKey {
        let (used, weight) = (self.used.memory_mb() as f64, f64::from(self.weight));
        let idle = if self.demand.memory_mb() == 0 { 4 } else { 0 };
        let guaranteed = self.min.memory_mb().min(self.demand.memory_mb()) as f64;
        match (used < guaranteed, weight > 0.0) {
            (true, true) => SortKey::new(0, used / guaranteed, used / weight),
            (true, false) => SortKey::new(0, used / guaranteed, ZERO_WEIGHT_FACTOR * (1.0 + used)),
            (false, true) => SortKey::new(idle + 1, used / weight, 0.0),
            (false, false) => SortKey::new(idle + 2, -weight, used),
        }
    }

    /// First those below their minimum in their dominant resource: Hadoop's `DominantResourceFairnessComparator2`.
    #[inline(always)]
    fn by_dominant_resource(self, cluster: Resource) -> SortKey {
        if cluster.has_custom() {
            return self.by_dominant_of_many(cluster);
        }
        let [memory, vcores] = fractions(self.used, cluster);
        let dominant_first = |[of_memory, of_vcores]: [f64; 2]| {
            if vcores > memory { [of_vcores, of_memory] } else { [of_memory, of_vcores] }
        };
        let dominant = if vcores > memory { ResourceType::Vcores } else { ResourceType::Memory };
        let needy = self.used.get(dominant) < self.min.get(dominant);
        let weight = f64::from(self.weight);
        let [first, second] =
            dominant_first(if needy { fractions(self.used, self.min) } else { [memory / weight, vcores / weight] });
        SortKey::new(u64::from(!needy), first, second)
    }

    /// `DominantResourceFairnessComparatorN`, which has narrower floats. Only the three largest shares count here.
    #[cold]
    fn by_dominant_of_many(self, cluster: Resource) -> SortKey {
        let fraction = |kind, whole: Resource| (self.used.get(kind) as f32 / whole.get(kind) as f32).max(0.0);
        let mut kinds = ResourceType::ALL;
        kinds.sort_by(|&a, &b| fraction(b, cluster).total_cmp(&fraction(a, cluster)));
        let needy = self.used.get(kinds[0]) < self.min.get(kinds[0]);
        let [first, second, third, ..] =
            kinds.map(
                |kind| if needy { fraction(kind, self.min) } else { (fraction(kind, cluster) / self.weight).max(0.0) },
            );
        SortKey(
            u64::from(!needy),
            sortable(first.into()),
            u64::from(second.to_bits()) << 32 | u64::from(third.to_bits()),
        )
    }
}

/// More than any usage divided by any positive weight.
const ZERO_WEIGHT_FACTOR: f64 = 1e100;

#[inline]
fn fractions(part: Resource, whole: Resource) -> [f64; 2] {
    [ResourceType::Memory, ResourceType::Vcores].map(|kind| part.get(kind) as f64 / whole.get(kind) as f64)
}

#[inline]
pub(super) fn calculator(policy: SchedulingPolicy) -> Calculator {
    if policy == SchedulingPolicy::Drf { Calculator::Dominant } else { Calculator::Memory }
}

/// Under drf, only the larger fraction of the cluster counts here.
#[inline]
pub(super) fn is_below(policy: SchedulingPolicy, cluster: Resource, used: Resource, share: Resource) -> bool {
    let dominant = |amount| dominant_share(cluster, amount);
    if policy == SchedulingPolicy::Drf {
        dominant(used) < dominant(share)
    } else {
        used.memory_mb() < share.memory_mb()
    }
}
