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
        let children: Vec<_> = (parent.children.iter())
            .map(|&child| Sibling {
                sort_key: schedulable(child).sort_key(SchedulingPolicy::Drf, ledger.cluster_total()),
                name_order: self[child].entry.name_order,
                is_unrankable: schedulable(child).is_unrankable(),
            })
            .collect();
        let order = tree_order(children.len(), |a, b| children[a].precedes(&children[b]));
        Some(order.into_iter().map(|index| parent.children[index]).collect())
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
