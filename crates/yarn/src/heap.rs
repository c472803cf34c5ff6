//! A priority queue that breaks ties as Hadoop's does.

/// The textbook binary heap, smallest key first. Where keys tie, Hadoop's choice follows from the layout of such a
/// heap, and the standard library's sifts differently.
#[derive(Debug)]
pub(crate) struct Heap<K, V> {
    entries: Vec<(K, V)>,
}

impl<K: PartialOrd, V> Heap<K, V> {
    pub fn new() -> Self {
        Heap { entries: Vec::new() }
    }

    pub fn push(&mut self, key: K, value: V) {
        let mut at = self.entries.len();
        self.entries.push((key, value));
        while at > 0 && self.precedes(at, (at - 1) / 2) {
            self.entries.swap(at, (at - 1) / 2);
            at = (at - 1) / 2;
        }
    }

    pub fn pop(&mut self) -> Option<(K, V)> {
        let first = (!self.entries.is_empty()).then(|| self.entries.swap_remove(0))?;
        let mut at = 0;
        loop {
            let child = 2 * at + 1 + usize::from(self.precedes(2 * at + 2, 2 * at + 1));
            if !self.precedes(child, at) {
                return Some(first);
            }
            self.entries.swap(at, child);
            at = child;
        }
    }

    /// False if there is no entry at `later`.
    fn precedes(&self, later: usize, earlier: usize) -> bool {
        self.entries.get(later).is_some_and(|(key, _)| *key < self.entries[earlier].0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_come_out_in_order_and_ties_by_layout() {
        let mut heap = Heap::new();
        for (key, name) in [(1, 'a'), (1, 'b'), (2, 'c'), (1, 'd'), (0, 'e')] {
            heap.push(key, name);
        }
        assert_eq!(std::iter::from_fn(|| heap.pop()).map(|(_, name)| name).collect::<String>(), "ebdac");
    }
}
