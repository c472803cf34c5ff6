//! The first few of very many.

use std::collections::BTreeMap;

/// Keeps the values of the least keys that it is offered. Keys must differ, as they do if they end in a job's number.
pub(crate) struct TopN<K, V> {
    capacity: usize,
    kept: BTreeMap<K, V>,
}

impl<K: Ord, V> TopN<K, V> {
    pub fn new(capacity: usize) -> TopN<K, V> {
        TopN { capacity, kept: BTreeMap::new() }
    }

    /// `value` is called only if it is kept.
    pub fn offer(&mut self, key: K, value: impl FnOnce() -> V) {
        if self.kept.len() == self.capacity {
            let Some(last) = self.kept.last_entry().filter(|last| key < *last.key()) else { return };
            last.remove();
        }
        self.kept.insert(key, value());
    }

    /// From the least key.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &V> {
        self.kept.values()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_least_are_kept_in_order() {
        let mut top = TopN::new(3);
        [5, 9, 1, 7, 3, 8].into_iter().for_each(|key| top.offer(key, || 10 * key));
        assert!(top.iter().eq(&[10, 30, 50]));
    }
}
