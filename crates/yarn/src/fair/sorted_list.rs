//! A sorted list, for the orders that are kept as things change.

use std::collections::VecDeque;
use std::ops::Deref;

/// A deque, because items mostly leave near the front and join near the back.
pub(super) struct SortedList<T>(VecDeque<T>);

impl<T> Default for SortedList<T> {
    fn default() -> Self {
        SortedList(VecDeque::new())
    }
}

impl<T> Deref for SortedList<T> {
    type Target = VecDeque<T>;

    #[inline]
    fn deref(&self) -> &VecDeque<T> {
        &self.0
    }
}

impl<T: Ord> SortedList<T> {
    #[inline]
    pub fn insert(&mut self, item: T) {
        self.0.insert(self.0.partition_point(|other| *other < item), item);
    }

    #[inline]
    pub fn remove(&mut self, item: &T) {
        self.0.remove(self.index_of(item));
    }

    /// Replaces an item, and moves it only if the order requires.
    #[inline(always)]
    pub fn shift(&mut self, old: &T, new: T) {
        let index = self.index_of(old);
        if (index == 0 || self.0[index - 1] < new) && self.0.get(index + 1).is_none_or(|next| new < *next) {
            self.0[index] = new;
        } else {
            self.0.remove(index);
            self.insert(new);
        }
    }

    /// The change must leave their order as it is.
    pub fn change_each(&mut self, change: impl FnMut(&mut T)) {
        self.0.iter_mut().for_each(change);
    }

    #[inline]
    fn index_of(&self, item: &T) -> usize {
        // The one that has just been served is nearly always the first.
        if self.0.front() == Some(item) { 0 } else { self.0.binary_search(item).expect("it is listed") }
    }
}
