//! Hadoop's `DefaultResourceCalculator` and `DominantResourceCalculator`. Decisions rest on their rounding, so each
//! keeps its float width.

use std::cmp::Ordering;

use smallvec::SmallVec;
use yarnsim_model::{Resource, ResourceType};

/// Which resources count when amounts are compared and rounded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Calculator {
    /// `DefaultResourceCalculator`: only memory counts, and whatever it rounds has one vcore.
    Memory,
    /// `DominantResourceCalculator`: an amount is as large as its largest share of the whole.
    Dominant,
}

impl Calculator {
    /// Compares amounts as parts of `whole`.
    #[inline]
    pub fn scale(self, whole: Resource) -> Scale {
        Scale { calculator: self, whole }
    }

    /// By memory alone, or by the largest share of `whole` and then the next.
    #[inline]
    pub fn compare(self, whole: Resource, a: Resource, b: Resource) -> Ordering {
        match self {
            Calculator::Memory => a.memory_mb().cmp(&b.memory_mb()),
            Calculator::Dominant => compare_shares(whole, a, b),
        }
    }

    /// Whether `size` is no larger than `room` in each resource that counts.
    #[inline]
    pub fn fits(self, size: Resource, room: Resource) -> bool {
        size.memory_mb() <= room.memory_mb() && (self == Calculator::Memory || size.fits_in(room))
    }

    /// Whether there is some of any resource that counts.
    #[inline]
    pub fn any(self, amount: Resource) -> bool {
        !self.fits(amount, Resource::ZERO)
    }

    /// The largest ratio among the resources that count. Nothing out of nothing is 0.
    #[inline]
    pub fn ratio(self, part: Resource, whole: Resource) -> f32 {
        let ratio = |kind| if part.get(kind) == 0 { 0.0 } else { part.get(kind) as f32 / whole.get(kind) as f32 };
        match self {
            Calculator::Memory => ratio(ResourceType::Memory),
            Calculator::Dominant => ResourceType::ALL.into_iter().map(ratio).fold(0.0, f32::max),
        }
    }

    /// Works on each resource that counts.
    #[inline]
    pub fn zip(self, a: Resource, b: Resource, each: impl Fn(i64, i64) -> i64) -> Resource {
        match self {
            Calculator::Memory => {
                let memory_mb = each(a.memory_mb(), b.memory_mb());
                Resource::new(memory_mb, i64::from(memory_mb > 0))
            }
            Calculator::Dominant => a.zip(b, each),
        }
    }

    /// Like [`Calculator::zip`], for one amount.
    #[inline]
    pub fn map(self, amount: Resource, each: impl Fn(i64) -> i64) -> Resource {
        self.zip(amount, amount, |amount, _| each(amount))
    }

    /// Rounds towards zero, to a multiple of `step`. A step of 0 rounds nothing.
    #[inline]
    pub fn round_down(self, amount: Resource, step: Resource) -> Resource {
        self.zip(amount, step, round_down)
    }

    /// Rounds an amount that is not negative up to a multiple of `step`. A step of 0 rounds nothing.
    #[inline]
    pub fn round_up(self, amount: Resource, step: Resource) -> Resource {
        self.zip(amount, step, round_up)
    }

    /// Makes the product whole (the nearest for `Memory`, the next up for `Dominant`), then rounds it up to `step`.
    #[inline]
    pub fn multiply_and_round_up(self, amount: Resource, factor: f64, step: Resource) -> Resource {
        self.zip(amount, step, |amount, step| {
            let product = amount as f64 * factor;
            let whole = match self {
                Calculator::Memory => (product + 0.5) as i64,
                Calculator::Dominant => ceil(product as f32),
            };
            round_up(whole, step)
        })
    }

    /// The container that an ask becomes.
    #[inline]
    pub fn normalize(self, ask: Resource, minimum: Resource, maximum: Resource, step: Resource) -> Resource {
        self.zip(self.round_up(ask.max_each(minimum), step), maximum, i64::min)
    }
}

/// A [`Calculator`] and the whole that it measures against. `min` and `max` return one operand, the first on a tie.
#[derive(Clone, Copy, Debug)]
pub struct Scale {
    calculator: Calculator,
    whole: Resource,
}

impl Scale {
    /// Whether `a` is strictly smaller than `b`.
    #[inline]
    pub fn less(self, a: Resource, b: Resource) -> bool {
        self.calculator.compare(self.whole, a, b).is_lt()
    }

    /// Whether the amount compares as more than nothing. One of its resources may still be zero or negative.
    #[inline]
    pub fn is_positive(self, amount: Resource) -> bool {
        self.less(Resource::ZERO, amount)
    }

    /// The smaller operand as a whole, unlike [`Resource::min_each`].
    #[inline]
    pub fn min(self, a: Resource, b: Resource) -> Resource {
        if self.less(b, a) { b } else { a }
    }

    /// The larger operand as a whole, unlike [`Resource::max_each`].
    #[inline]
    pub fn max(self, a: Resource, b: Resource) -> Resource {
        if self.less(a, b) { b } else { a }
    }

    /// How many times `b` goes into `a`.
    #[inline]
    pub fn divide(self, a: Resource, b: Resource) -> f32 {
        if self.calculator == Calculator::Memory {
            return self.calculator.ratio(a, b);
        }
        let largest = |amount| dominant_share(self.whole, amount);
        (largest(a) / largest(b)) as f32
    }
}

/// Truncates each product.
#[inline]
pub fn multiply(amount: Resource, factor: impl Into<f64>) -> Resource {
    let factor = factor.into();
    amount.map(|amount| (amount as f64 * factor) as i64)
}

/// What is left of `amount` after `taken`, and never less than nothing.
#[inline]
pub(crate) fn surplus(amount: Resource, taken: Resource) -> Resource {
    (amount - taken).max_each(Resource::ZERO)
}

/// An application's weight where that is based on its size.
pub(crate) fn size_weight(demand_mb: i64) -> f64 {
    libm::log1p(demand_mb as f64) / std::f64::consts::LN_2
}

/// Rounds up without the library call that `f32::ceil` is on baseline x86-64.
#[inline]
pub fn ceil(number: f32) -> i64 {
    let whole = number as i64;
    whole.saturating_add(i64::from((whole as f32) < number))
}

/// Towards zero. A step of 0 rounds nothing.
#[inline]
fn round_down(amount: i64, step: i64) -> i64 {
    match step {
        0 => amount,
        _ if amount >= 0 && step & (step - 1) == 0 => amount & !(step - 1),
        _ => amount - amount % step,
    }
}

#[inline]
fn round_up(amount: i64, step: i64) -> i64 {
    round_down(amount.saturating_add((step - 1).max(0)), step)
}

/// Of the types that `whole` has any of.
#[inline]
fn shares(whole: Resource, amount: Resource) -> impl Iterator<Item = f64> {
    let kinds = ResourceType::ALL.into_iter().take(if whole.has_custom() { ResourceType::COUNT } else { 2 });
    kinds.filter(move |&kind| whole.get(kind) != 0).map(move |kind| amount.get(kind) as f64 / whole.get(kind) as f64)
}

/// The largest fraction of `whole` that the amount has of any type.
#[inline]
pub(crate) fn dominant_share(whole: Resource, amount: Resource) -> f64 {
    shares(whole, amount).fold(0.0, f64::max)
}

/// Out of line, so that the walks of the usual calculator do not carry it.
#[cold]
fn compare_shares(whole: Resource, a: Resource, b: Resource) -> Ordering {
    if whole == Resource::ZERO {
        return b.fits_in(a).cmp(&a.fits_in(b));
    }
    let by_memory = a.memory_mb().cmp(&b.memory_mb());
    if !whole.has_custom() && by_memory == a.vcores().cmp(&b.vcores()) {
        return by_memory;
    }
    let largest_first = |amount| {
        let mut sorted = SmallVec::<[f64; ResourceType::COUNT]>::from_iter(shares(whole, amount));
        sorted.sort_unstable_by(|one, other| other.total_cmp(one));
        sorted
    };
    largest_first(a).partial_cmp(&largest_first(b)).unwrap_or(Ordering::Equal)
}

#[cfg(test)]
mod tests {
    use super::Calculator::{Dominant, Memory};
    use super::*;

    const CLUSTER: Resource = Resource::new(100_000, 100);

    #[test]
    fn the_dominant_share_decides_and_then_the_other() {
        let (large, busy) = (Resource::new(20_000, 1), Resource::new(1000, 30));
        assert_eq!(Memory.scale(CLUSTER).max(large, busy), large);
        assert_eq!(Dominant.scale(CLUSTER).max(large, busy), busy);
        assert!(Dominant.scale(CLUSTER).less(busy, Resource::new(30_000, 2)));
        assert_eq!(Dominant.compare(CLUSTER, busy, Resource::new(30_000, 1)), Ordering::Equal);
        assert_eq!(Dominant.compare(Resource::ZERO, large, busy), Ordering::Equal);
        assert_eq!(Dominant.scale(CLUSTER).divide(busy, large), 1.5);
    }

    #[test]
    fn counting_only_memory_leaves_one_vcore() {
        let (ask, step, maximum) = (Resource::new(1100, 3), Resource::new(1000, 2), Resource::new(8000, 3));
        assert_eq!(Memory.normalize(ask, step, maximum, step), Resource::new(2000, 1));
        assert_eq!(Dominant.normalize(ask, step, maximum, step), Resource::new(2000, 3));
        assert_eq!(Dominant.round_down(Resource::new(-1100, 3), Resource::new(1024, 0)), Resource::new(-1024, 3));
    }
}
