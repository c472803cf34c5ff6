//! Amounts of memory, virtual cores and any custom resources: Hadoop's `Resource`.

use std::fmt;
use std::iter::Sum;
use std::ops::{Add, AddAssign, Mul, Sub, SubAssign};

use serde::{Deserialize, Serialize};

/// The amounts of the types in `yarn.resource-types`, in that order. Small, since every container and ask has them.
pub type CustomAmounts = [i32; ResourceType::MAX_CUSTOM];

/// Signed, because a scheduler that counts only memory drives a node's free vcores below zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Resource {
    memory_mb: i64,
    vcores: i64,
    #[serde(default, skip_serializing_if = "is_nothing")]
    custom: CustomAmounts,
}

/// One dimension of a [`Resource`]: what Hadoop's `ResourceInformation` names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ResourceType {
    Memory,
    Vcores,
    /// By its place in `yarn.resource-types`. [`ResourceTypes`](crate::ResourceTypes) has its name.
    Custom(u8),
}

impl ResourceType {
    /// How many types a cluster can have beside memory and vcores.
    pub const MAX_CUSTOM: usize = 4;
    /// How many types there can be.
    pub const COUNT: usize = 2 + ResourceType::MAX_CUSTOM;
    /// In Hadoop's order, memory first.
    pub const ALL: [ResourceType; ResourceType::COUNT] =
        [Self::Memory, Self::Vcores, Self::Custom(0), Self::Custom(1), Self::Custom(2), Self::Custom(3)];

    /// Its place in [`ResourceType::ALL`].
    #[inline]
    pub const fn index(self) -> usize {
        match self {
            ResourceType::Memory => 0,
            ResourceType::Vcores => 1,
            ResourceType::Custom(place) => 2 + place as usize,
        }
    }
}

#[inline]
fn is_nothing(custom: &CustomAmounts) -> bool {
    *custom == Resource::ZERO.custom
}

/// An amount too large for a custom type stands for no limit.
#[inline]
const fn saturated(amount: i64) -> i32 {
    if amount as i32 as i64 == amount { amount as i32 } else { i32::MAX ^ (amount >> 63) as i32 }
}

impl Resource {
    /// Nothing of any type.
    pub const ZERO: Resource = Resource::new(0, 0);

    /// Memory first, in MB, then vcores.
    pub const fn new(memory_mb: i64, vcores: i64) -> Resource {
        Resource { memory_mb, vcores, custom: [0; ResourceType::MAX_CUSTOM] }
    }

    /// This much of every type that there could be, as for a limit that is not set.
    pub const fn uniform(amount: i64) -> Resource {
        Resource { memory_mb: amount, vcores: amount, custom: [saturated(amount); ResourceType::MAX_CUSTOM] }
    }

    /// Asks `amount` for memory and vcores, and for the custom types if this has some of any.
    #[inline]
    pub fn map_types(self, amount: impl Fn(ResourceType) -> i64) -> Resource {
        let plain = Resource::new(amount(ResourceType::Memory), amount(ResourceType::Vcores));
        if self.has_custom() { plain.with_custom_from(&amount) } else { plain }
    }

    #[cold]
    fn with_custom_from(self, amount: &dyn Fn(ResourceType) -> i64) -> Resource {
        self.with_custom(std::array::from_fn(|place| saturated(amount(ResourceType::Custom(place as u8)))))
    }

    /// The amount of one type.
    #[inline]
    pub const fn get(self, kind: ResourceType) -> i64 {
        match kind {
            ResourceType::Memory => self.memory_mb,
            ResourceType::Vcores => self.vcores,
            ResourceType::Custom(place) => self.custom[place as usize] as i64,
        }
    }

    /// The same, with this much of one type.
    #[inline]
    #[must_use]
    pub const fn with(mut self, kind: ResourceType, amount: i64) -> Resource {
        match kind {
            ResourceType::Memory => self.memory_mb = amount,
            ResourceType::Vcores => self.vcores = amount,
            ResourceType::Custom(place) => self.custom[place as usize] = saturated(amount),
        }
        self
    }

    /// These compare as in Hadoop's `Resource.compareTo`.
    #[inline]
    pub const fn amounts(self) -> (i64, i64, CustomAmounts) {
        (self.memory_mb, self.vcores, self.custom)
    }

    /// Hadoop's `getMemorySize`.
    #[inline]
    pub const fn memory_mb(self) -> i64 {
        self.memory_mb
    }

    /// Hadoop's `getVirtualCores`.
    #[inline]
    pub const fn vcores(self) -> i64 {
        self.vcores
    }

    /// The amounts of the other types.
    #[inline]
    pub const fn custom(self) -> CustomAmounts {
        self.custom
    }

    /// Whether any of those is not zero.
    #[inline]
    pub fn has_custom(self) -> bool {
        !is_nothing(&self.custom)
    }

    /// The same, with this much memory.
    #[inline]
    #[must_use]
    pub const fn with_memory_mb(self, memory_mb: i64) -> Resource {
        Resource { memory_mb, ..self }
    }

    /// The same, with this many vcores.
    #[inline]
    #[must_use]
    pub const fn with_vcores(self, vcores: i64) -> Resource {
        Resource { vcores, ..self }
    }

    /// The same, with these amounts of the other types.
    #[inline]
    #[must_use]
    pub const fn with_custom(self, custom: CustomAmounts) -> Resource {
        Resource { custom, ..self }
    }

    /// Whether this is no larger than `room` in every dimension.
    #[inline]
    pub fn fits_in(self, room: Resource) -> bool {
        self.memory_mb <= room.memory_mb
            && self.vcores <= room.vcores
            && is_nothing(&self.zip_custom(room, |amount, room| i32::from(amount > room)))
    }

    /// Applies `each` to every amount. Custom types stay at zero if there is nothing of any.
    #[inline]
    pub fn map(self, each: impl Fn(i64) -> i64) -> Resource {
        self.map_types(|kind| each(self.get(kind)))
    }

    /// Combines the amounts of each type. Custom types stay at zero if neither has anything of any.
    #[inline]
    pub fn zip(self, other: Resource, each: impl Fn(i64, i64) -> i64) -> Resource {
        let either = self.with_custom(self.zip_custom(other, |a, b| a | b));
        either.map_types(|kind| each(self.get(kind), other.get(kind)))
    }

    /// The smaller in each dimension, so the result may be neither operand.
    #[inline]
    pub fn min_each(self, other: Resource) -> Resource {
        self.combine(other, i64::min, i32::min)
    }

    /// The larger in each dimension, so the result may be neither operand.
    #[inline]
    pub fn max_each(self, other: Resource) -> Resource {
        self.combine(other, i64::max, i32::max)
    }

    /// Like [`Resource::zip`], for operations that are cheaper than a branch.
    #[inline]
    fn combine(self, other: Resource, wide: impl Fn(i64, i64) -> i64, narrow: impl Fn(i32, i32) -> i32) -> Resource {
        Resource::new(wide(self.memory_mb, other.memory_mb), wide(self.vcores, other.vcores))
            .with_custom(self.zip_custom(other, narrow))
    }

    #[inline]
    fn zip_custom(self, other: Resource, each: impl Fn(i32, i32) -> i32) -> CustomAmounts {
        let ([a, b, c, d], [e, f, g, h]) = (self.custom, other.custom);
        [each(a, e), each(b, f), each(c, g), each(d, h)]
    }
}

// Custom amounts wrap, so that a total of asks that overflows is right again once they are met.
impl Add for Resource {
    type Output = Resource;

    #[inline]
    fn add(self, other: Resource) -> Resource {
        self.combine(other, i64::add, i32::wrapping_add)
    }
}

impl Sub for Resource {
    type Output = Resource;

    #[inline]
    fn sub(self, other: Resource) -> Resource {
        self.combine(other, i64::sub, i32::wrapping_sub)
    }
}

impl Mul<i64> for Resource {
    type Output = Resource;

    #[inline]
    fn mul(self, times: i64) -> Resource {
        self.combine(self, |amount, _| amount * times, |amount, _| amount.wrapping_mul(times as i32))
    }
}

impl AddAssign for Resource {
    #[inline]
    fn add_assign(&mut self, other: Resource) {
        *self = *self + other;
    }
}

impl SubAssign for Resource {
    #[inline]
    fn sub_assign(&mut self, other: Resource) {
        *self = *self - other;
    }
}

impl Sum for Resource {
    fn sum<I: Iterator<Item = Resource>>(parts: I) -> Resource {
        parts.fold(Resource::ZERO, Resource::add)
    }
}

/// Hadoop's spelling, without the custom types. [`ResourceTypes::show`](crate::ResourceTypes::show) adds those.
impl fmt::Display for Resource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "<memory:{}, vCores:{}>", self.memory_mb, self.vcores)
    }
}
