//! Sorts as Java's `List.sort` does, for the comparisons in Hadoop that are not an order.

use std::cmp::Ordering;

/// Keeps the run that the items start with, and inserts the rest by bisection. Java does just that with up to 31 items.
/// With more it merges such runs, which gives the same if `compare` is an order.
pub(crate) fn java_sort<T>(items: &mut [T], compare: impl Fn(&T, &T) -> Ordering) {
    let falls = |pair: &[T]| compare(&pair[1], &pair[0]).is_lt();
    let Some(is_falling) = items.windows(2).next().map(falls) else { return };
    let run = 1 + items.windows(2).take_while(|pair| falls(pair) == is_falling).count();
    if is_falling {
        items[..run].reverse();
    }
    for next in run..items.len() {
        let (mut low, mut high) = (0, next);
        while low < high {
            let middle = low.midpoint(high);
            if compare(&items[next], &items[middle]).is_lt() { high = middle } else { low = middle + 1 }
        }
        items[low..=next].rotate_right(1);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_order_is_sorted_and_ties_stay_as_they_were() {
        let mut items = [(3, 'a'), (2, 'b'), (2, 'c'), (5, 'd'), (1, 'e'), (3, 'f')];
        java_sort(&mut items, |a, b| a.0.cmp(&b.0));
        assert_eq!(String::from_iter(items.map(|(_, name)| name)), "ebcafd");
    }
}
