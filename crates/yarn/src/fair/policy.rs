//! What the fair, drf and fifo policies mean by "less".

use yarnsim_model::{Resource, SchedulingPolicy};

use crate::calculator::Calculator;

/// A queue or an application, as its policy sees it.
#[derive(Clone, Copy)]
pub(super) struct Contender {
    pub used: Resource,
    pub demand: Resource,
    pub min: Resource,
    pub weight: f32,
}

/// The lower is served first. Ties go to the earlier start, then to the earlier name.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Standing(u64, u64, u64);

impl Standing {
    /// Under drf.
    pub fn is_below_minimum(self) -> bool {
        self.0 == 0
    }

    /// The lowest standing that differs from this only in what breaks ties.
    pub fn before_ties(self) -> Standing {
        Standing(self.0, self.1, 0)
    }

    #[inline]
    fn new(class: u64, first: f64, second: f64) -> Standing {
        Standing(class, sortable(first), sortable(second))
    }
}

/// An integer that sorts as the number does. Nothing divided by nothing counts as nothing.
#[inline]
fn sortable(number: f64) -> u64 {
    let bits = if number.is_nan() { 0 } else { (number + 0.0).to_bits() };
    if bits >> 63 == 0 { bits | 1 << 63 } else { !bits }
}

impl Contender {
    #[inline(always)]
    pub fn standing(self, policy: SchedulingPolicy, cluster: Resource) -> Standing {
        match policy {
            SchedulingPolicy::Fair => self.by_memory(),
            SchedulingPolicy::Drf => self.by_dominant_resource(cluster),
            SchedulingPolicy::Fifo => Standing::default(),
        }
    }

    /// Whether drf divides nothing by nothing for it, and so finds it equal to all that are not below their minimum.
    pub fn is_unrankable(self) -> bool {
        self.weight == 0.0 && self.used == Resource::ZERO && self.min.memory_mb == 0
    }

    /// First those below their minimum, then those with weight, then those without; and last any without demand.
    #[inline(always)]
    fn by_memory(self) -> Standing {
        let (used, weight) = (self.used.memory_mb as f64, f64::from(self.weight));
        let idle = if self.demand.memory_mb == 0 { 4 } else { 0 };
        let guaranteed = self.min.memory_mb.min(self.demand.memory_mb) as f64;
        match (used < guaranteed, weight > 0.0) {
            (true, true) => Standing::new(0, used / guaranteed, used / weight),
            (true, false) => Standing::new(0, used / guaranteed, WEIGHTLESS * (1.0 + used)),
            (false, true) => Standing::new(idle + 1, used / weight, 0.0),
            (false, false) => Standing::new(idle + 2, -weight, used),
        }
    }

    /// First those below their minimum in their dominant resource.
    #[inline(always)]
    fn by_dominant_resource(self, cluster: Resource) -> Standing {
        let [memory, vcores] = fractions(self.used, cluster);
        let dominant_first = |[of_memory, of_vcores]: [f64; 2]| {
            if vcores > memory { [of_vcores, of_memory] } else { [of_memory, of_vcores] }
        };
        let needy =
            if vcores > memory { self.used.vcores < self.min.vcores } else { self.used.memory_mb < self.min.memory_mb };
        let weight = f64::from(self.weight);
        let [first, second] =
            dominant_first(if needy { fractions(self.used, self.min) } else { [memory / weight, vcores / weight] });
        Standing::new(u64::from(!needy), first, second)
    }
}

/// More than any usage divided by any positive weight.
const WEIGHTLESS: f64 = 1e100;

#[inline]
fn fractions(part: Resource, whole: Resource) -> [f64; 2] {
    [part.memory_mb as f64 / whole.memory_mb as f64, part.vcores as f64 / whole.vcores as f64]
}

#[inline]
pub(super) fn calculator(policy: SchedulingPolicy) -> Calculator {
    if policy == SchedulingPolicy::Drf { Calculator::Dominant } else { Calculator::Memory }
}

/// Under drf, only the larger fraction of the cluster counts here.
#[inline]
pub(super) fn is_below(policy: SchedulingPolicy, cluster: Resource, used: Resource, share: Resource) -> bool {
    let dominant = |amount| fractions(amount, cluster).into_iter().fold(0.0, f64::max);
    if policy == SchedulingPolicy::Drf { dominant(used) < dominant(share) } else { used.memory_mb < share.memory_mb }
}
