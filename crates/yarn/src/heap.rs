//! A priority queue that breaks ties as Java's `PriorityQueue` does.

use std::cmp::Ordering;

/// The textbook binary heap. Where items tie, or their order is only partial, Hadoop's choice follows from the layout
/// of such a heap, and the standard library's sifts differently.
pub(crate) struct Heap<T>(Vec<T>);

impl<T> Default for Heap<T> {
    fn default() -> Heap<T> {
        Heap(Vec::new())
    }
}

impl<T> Heap<T> {
    /// The least first, the rest by layout.
    pub fn items(&self) -> &[T] {
        &self.0
    }

    pub fn push(&mut self, item: T, compare: impl Fn(&T, &T) -> Ordering) {
        let mut place = self.0.len();
        self.0.push(item);
        while place > 0 && compare(&self.0[place], &self.0[(place - 1) / 2]).is_lt() {
            self.0.swap(place, (place - 1) / 2);
            place = (place - 1) / 2;
        }
    }

    /// Takes the least.
    pub fn pop(&mut self, compare: impl Fn(&T, &T) -> Ordering) -> Option<T> {
        let least = (!self.0.is_empty()).then(|| self.0.swap_remove(0))?;
        let mut place = 0;
        while let Some(left) = self.0.get(2 * place + 1) {
            let right_is_less = self.0.get(2 * place + 2).is_some_and(|right| compare(left, right).is_gt());
            let child = 2 * place + 1 + usize::from(right_is_less);
            if compare(&self.0[place], &self.0[child]).is_le() {
                break;
            }
            self.0.swap(place, child);
            place = child;
        }
        Some(least)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_come_out_in_order_and_ties_by_layout() {
        let (mut heap, by_key) = (Heap::default(), |a: &(u32, char), b: &(u32, char)| a.0.cmp(&b.0));
        for item in [(1, 'a'), (1, 'b'), (2, 'c'), (1, 'd'), (0, 'e')] {
            heap.push(item, by_key);
        }
        assert_eq!(std::iter::from_fn(|| heap.pop(by_key)).map(|(_, name)| name).collect::<String>(), "ebdac");
    }
}
