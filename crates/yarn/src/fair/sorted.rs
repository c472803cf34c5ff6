//! A sorted deque, which suits an order whose front is served and whose newcomers join at the back.

use std::collections::VecDeque;

#[inline]
pub(super) fn insert<T: Ord>(sorted: &mut VecDeque<T>, item: T) {
    sorted.insert(sorted.partition_point(|other| *other < item), item);
}

#[inline]
pub(super) fn remove<T: Ord>(sorted: &mut VecDeque<T>, item: T) {
    sorted.remove(place_of(sorted, &item));
}

/// Replaces an item, and moves it only if it must.
#[inline]
pub(super) fn shift<T: Ord>(sorted: &mut VecDeque<T>, old: T, new: T) {
    let place = place_of(sorted, &old);
    if (place == 0 || sorted[place - 1] < new) && sorted.get(place + 1).is_none_or(|next| new < *next) {
        sorted[place] = new;
    } else {
        sorted.remove(place);
        insert(sorted, new);
    }
}

#[inline]
fn place_of<T: Ord>(sorted: &VecDeque<T>, item: &T) -> usize {
    // The one that has just been served is nearly always the first.
    if sorted.front() == Some(item) { 0 } else { sorted.binary_search(item).expect("it is listed") }
}
