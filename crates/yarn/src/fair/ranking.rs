//! A sorted list, for the orders that are kept as things change.

use std::collections::VecDeque;
use std::ops::Deref;

/// Those who are served leave near its front and newcomers join near its back, where it is cheap.
pub(super) struct Ranking<R>(VecDeque<R>);

impl<R> Default for Ranking<R> {
    fn default() -> Self {
        Ranking(VecDeque::new())
    }
}

impl<R> Deref for Ranking<R> {
    type Target = VecDeque<R>;

    #[inline]
    fn deref(&self) -> &VecDeque<R> {
        &self.0
    }
}

impl<R: Ord> Ranking<R> {
    #[inline]
    pub fn insert(&mut self, rank: R) {
        self.0.insert(self.0.partition_point(|other| *other < rank), rank);
    }

    #[inline]
    pub fn remove(&mut self, rank: &R) {
        self.0.remove(self.place_of(rank));
    }

    /// Replaces a rank, and moves it only if it must.
    #[inline(always)]
    pub fn shift(&mut self, old: &R, new: R) {
        let place = self.place_of(old);
        if (place == 0 || self.0[place - 1] < new) && self.0.get(place + 1).is_none_or(|next| new < *next) {
            self.0[place] = new;
        } else {
            self.0.remove(place);
            self.insert(new);
        }
    }

    /// The change must leave their order as it is.
    pub fn change_each(&mut self, change: impl FnMut(&mut R)) {
        self.0.iter_mut().for_each(change);
    }

    #[inline]
    fn place_of(&self, rank: &R) -> usize {
        // The one that has just been served is nearly always the first.
        if self.0.front() == Some(rank) { 0 } else { self.0.binary_search(rank).expect("it is listed") }
    }
}
