//! The order of a drf parent's children while one of them has neither weight nor usage.
//!
//! Hadoop's `DominantResourceFairnessPolicy` then compares by name whenever that child is involved and by share
//! otherwise, which is not transitive. The result depends on the `TreeSet` that `FSParentQueue` sorts with, so this
//! builds the same red-black tree.

use yarnsim_model::SchedulingPolicy;

use super::policy::SortKey;
use super::queue_manager::QueueManager;
use crate::ledger::{Ledger, QueueId};

impl QueueManager {
    /// The children in Hadoop's order, or `None` if `ordered_children` already has that order.
    #[inline]
    pub fn java_tree_order(&self, ledger: &Ledger, id: QueueId) -> Option<Vec<QueueId>> {
        let parent = &self[id];
        let schedulable = |child: QueueId| self[child].schedulable(ledger.queue(child).total.allocated);
        if !parent.zero_weight_children.iter().any(|&child| schedulable(child).is_unrankable())
            || parent.ordered_children.iter().len() < 2
        {
            return None;
        }
        Some(self.sort_children(ledger, id))
    }

    /// Sorts all the queue's children afresh, as Hadoop does.
    pub fn sort_children(&self, ledger: &Ledger, id: QueueId) -> Vec<QueueId> {
        let (parent, policy) = (&self[id], self[id].config.policy);
        let sibling = |&child: &QueueId| {
            let schedulable = self[child].schedulable(ledger.queue(child).total.allocated);
            Sibling {
                sort_key: schedulable.sort_key(policy, ledger.cluster_total()),
                name_order: self[child].entry.name_order,
                is_unrankable: policy == SchedulingPolicy::Drf && schedulable.is_unrankable(),
            }
        };
        let children: Vec<_> = parent.children.iter().map(sibling).collect();
        let order = tree_order(children.len(), |a, b| children[a].precedes(&children[b]));
        order.into_iter().map(|index| parent.children[index]).collect()
    }
}

struct Sibling {
    sort_key: SortKey,
    name_order: u32,
    is_unrankable: bool,
}

impl Sibling {
    fn precedes(&self, other: &Sibling) -> bool {
        let by_name = (self.is_unrankable || other.is_unrankable)
            && !self.sort_key.is_below_minimum()
            && !other.sort_key.is_below_minimum();
        if by_name {
            self.name_order < other.name_order
        } else {
            (self.sort_key, self.name_order) < (other.sort_key, other.name_order)
        }
    }
}

#[derive(Clone, Copy)]
struct TreeNode {
    red: bool,
    /// The left and the right.
    children: [Option<usize>; 2],
}

/// Inserts `0..count` into a red-black tree, and reads it from left to right.
fn tree_order(count: usize, before: impl Fn(usize, usize) -> bool) -> Vec<usize> {
    let (mut tree, mut root) = (vec![TreeNode { red: true, children: [None; 2] }; count], None);
    for item in 0..count {
        let top = insert(&mut tree, root, item, &before);
        tree[top].red = false;
        root = Some(top);
    }
    let mut order = Vec::with_capacity(count);
    read(&tree, root, &mut order);
    order
}

/// Returns the new top of the subtree.
fn insert(tree: &mut [TreeNode], top: Option<usize>, item: usize, before: &impl Fn(usize, usize) -> bool) -> usize {
    let Some(top) = top else { return item };
    let side = usize::from(!before(item, top));
    let mut child = insert(tree, tree[top].children[side], item, before);
    tree[top].children[side] = Some(child);
    let red_child =
        |tree: &[TreeNode], of: usize, side: usize| tree[of].children[side].filter(|&children| tree[children].red);
    if !tree[child].red || (0..2).all(|side| red_child(tree, child, side).is_none()) {
        return top;
    }
    // Two red nodes in a row: recolour if the uncle is red, and otherwise rotate.
    tree[top].red = true;
    if let Some(uncle) = red_child(tree, top, 1 - side) {
        tree[child].red = false;
        tree[uncle].red = false;
        return top;
    }
    if let Some(inner) = red_child(tree, child, 1 - side) {
        tree[child].children[1 - side] = tree[inner].children[side].replace(child);
        child = inner;
    }
    tree[top].children[side] = tree[child].children[1 - side].replace(top);
    tree[child].red = false;
    child
}

fn read(tree: &[TreeNode], top: Option<usize>, order: &mut Vec<usize>) {
    if let Some(top) = top {
        read(tree, tree[top].children[0], order);
        order.push(top);
        read(tree, tree[top].children[1], order);
    }
}

#[cfg(test)]
mod tests {
    use yarnsim_model::Resource;

    use super::super::policy::Schedulable;
    use super::*;

    /// Each item comes after all the earlier ones, except for these pairs of a later and an earlier item.
    fn order_with(count: usize, goes_before: &[(usize, usize)]) -> Vec<usize> {
        tree_order(count, |new, old| goes_before.contains(&(new, old)))
    }

    #[test]
    fn a_transitive_comparison_sorts() {
        let keys = [5, 2, 8, 0, 3, 9, 1, 7, 4, 6];
        assert_eq!(tree_order(keys.len(), |a, b| keys[a] < keys[b]), [3, 6, 1, 4, 8, 0, 9, 7, 2, 5]);
    }

    #[test]
    fn a_rotation_changes_what_a_new_item_is_compared_with() {
        // With two items 0 is the root. The third makes 1 the root, so the fourth never meets 0.
        assert_eq!(order_with(3, &[(2, 0)]), [2, 0, 1]);
        assert_eq!(order_with(4, &[(3, 0)]), [0, 1, 2, 3]);
        // 2 falls between 0 and 1, and a double rotation makes it the root.
        assert_eq!(order_with(4, &[(2, 1), (3, 0), (3, 1)]), [0, 2, 3, 1]);
    }

    #[test]
    fn recolouring_keeps_the_root_until_the_eighth_ascending_item() {
        assert_eq!(order_with(8, &[(7, 1)]), [0, 7, 1, 2, 3, 4, 5, 6]);
        // Now 3 is the root, and the ninth item passes to the right of it.
        assert_eq!(order_with(9, &[(8, 1)]), [0, 1, 2, 3, 4, 5, 6, 7, 8]);
    }

    #[test]
    fn an_idle_queue_without_weight_is_compared_by_name_unless_the_other_is_below_its_minimum() {
        let cluster = Resource::new(100, 100);
        let sibling = |name_order, weight, used_mb, min_mb| {
            let queue =
                Schedulable { used: Resource::new(used_mb, 0), demand: cluster, min: Resource::new(min_mb, 0), weight };
            Sibling {
                sort_key: queue.sort_key(SchedulingPolicy::Drf, cluster),
                name_order,
                is_unrankable: queue.is_unrankable(),
            }
        };
        let (busy, idle, light) = (sibling(0, 1.0, 50, 0), sibling(1, 0.0, 0, 0), sibling(2, 1.0, 10, 0));
        assert!(busy.precedes(&idle) && idle.precedes(&light) && light.precedes(&busy));
        let needy = sibling(2, 1.0, 10, 20);
        assert!(needy.precedes(&idle) && !idle.precedes(&needy));
    }
}
