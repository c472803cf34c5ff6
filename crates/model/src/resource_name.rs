//! Where a container is wanted, and tables keyed by it.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::{NodeId, RackId};

/// Where an ask wants its containers: Hadoop's resource name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum ResourceName {
    Host(NodeId),
    Rack(RackId),
    /// Hadoop's `*`.
    Any,
}

/// How close a container is to where it was wanted, closest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Locality {
    NodeLocal,
    RackLocal,
    OffSwitch,
}

/// A table keyed by host or rack number.
///
/// A small job names a few hosts out of thousands and a large one names them all, so the table starts as a hash map
/// and turns into an array once that would be well filled.
#[derive(Clone, Debug)]
pub struct LocationMap<T> {
    sparse: FxHashMap<u32, T>,
    dense: Vec<Option<T>>,
    len: usize,
    highest: usize,
}

impl<T> Default for LocationMap<T> {
    fn default() -> Self {
        LocationMap { sparse: FxHashMap::default(), dense: Vec::new(), len: 0, highest: 0 }
    }
}

impl<T> LocationMap<T> {
    /// The array may have this many slots for each entry.
    const SLOTS_PER_ENTRY: usize = 64;

    /// How many places have an entry.
    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether no place has an entry.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The entry of the host or rack with this number, if it has one.
    #[inline]
    pub fn get(&self, index: usize) -> Option<&T> {
        match self.dense.get(index) {
            Some(slot) => slot.as_ref(),
            None => self.sparse.get(&(index as u32)),
        }
    }

    /// Like [`LocationMap::get`], to change the entry.
    #[inline]
    pub fn get_mut(&mut self, index: usize) -> Option<&mut T> {
        match self.dense.get_mut(index) {
            Some(slot) => slot.as_mut(),
            None => self.sparse.get_mut(&(index as u32)),
        }
    }

    /// The place's entry, which `new` makes if there is none.
    #[inline]
    pub fn get_or_insert_with(&mut self, index: usize, new: impl FnOnce() -> T) -> &mut T {
        if self.dense.get(index).is_some_and(Option::is_some) {
            return self.dense[index].as_mut().expect("the slot is filled");
        }
        self.get_or_insert_slowly(index, new)
    }

    #[inline(never)]
    fn get_or_insert_slowly(&mut self, index: usize, new: impl FnOnce() -> T) -> &mut T {
        if index >= self.dense.len() {
            self.make_room(index);
        }
        let counted = || {
            self.len += 1;
            new()
        };
        match self.dense.get_mut(index) {
            Some(slot) => slot.get_or_insert_with(counted),
            None => self.sparse.entry(index as u32).or_insert_with(counted),
        }
    }

    /// Takes out the place's entry, if it has one.
    #[inline]
    pub fn remove(&mut self, index: usize) -> Option<T> {
        let value = match self.dense.get_mut(index) {
            Some(slot) => slot.take(),
            None => self.sparse.remove(&(index as u32)),
        };
        self.len -= usize::from(value.is_some());
        value
    }

    /// In no particular order.
    pub fn iter(&self) -> impl Iterator<Item = (usize, &T)> {
        let dense = self.dense.iter().enumerate().filter_map(|(index, slot)| Some((index, slot.as_ref()?)));
        dense.chain(self.sparse.iter().map(|(&index, value)| (index as usize, value)))
    }

    fn make_room(&mut self, index: usize) {
        self.highest = self.highest.max(index);
        if self.highest < self.len * Self::SLOTS_PER_ENTRY {
            self.dense.resize_with(self.highest + 1, || None);
            for (index, value) in std::mem::take(&mut self.sparse) {
                self.dense[index as usize] = Some(value);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use rand::Rng;

    use super::*;
    use crate::KeyedRng;

    #[test]
    fn behaves_as_a_map_before_and_after_it_turns_dense() {
        for seed in 0..20 {
            let mut rng = KeyedRng::new(seed);
            let (mut table, mut plain) = (LocationMap::default(), BTreeMap::new());
            for value in 0..600 {
                let index = rng.random_range(0..=value * seed as usize);
                if rng.random_bool(0.7) {
                    assert_eq!(table.get_or_insert_with(index, || value), plain.entry(index).or_insert(value));
                } else {
                    assert_eq!(table.remove(index), plain.remove(&index));
                }
                assert_eq!(table.len(), plain.len());
                assert_eq!(table.get(index / 2), plain.get(&(index / 2)));
            }
            assert_eq!(table.iter().map(|(index, &value)| (index, value)).collect::<BTreeMap<_, _>>(), plain);
        }
    }
}
