//! The order of a drf parent's children while one of them has neither weight nor usage.
//!
//! Hadoop then compares by name whenever that child is involved and by share otherwise, which is no order at all. What
//! comes out depends on the red-black tree that it sorts with, so this builds the same tree.

use yarnsim_model::SchedulingPolicy;

use super::FairScheduler;
use crate::ledger::{Ledger, QueueId};

impl FairScheduler {
    /// Left out when the order that is kept holds.
    #[inline]
    pub(super) fn tangled_order(&self, ledger: &Ledger, id: QueueId) -> Option<Vec<QueueId>> {
        let parent = &self.queues[id];
        let contender = |child: QueueId| self.queues[child].contender(ledger.queue(child).total.allocated);
        if !parent.weightless.iter().any(|&child| contender(child).is_unrankable()) || parent.offered.iter().len() < 2 {
            return None;
        }
        let children: Vec<_> = (parent.children.iter())
            .map(|&child| {
                let standing = contender(child).standing(SchedulingPolicy::Drf, ledger.cluster_total());
                (standing, self.queues[child].listing.name_order, contender(child).is_unrankable())
            })
            .collect();
        let order = tree_order(children.len(), |a, b| {
            let (a, b) = (children[a], children[b]);
            let by_name = (a.2 || b.2) && !a.0.is_below_minimum() && !b.0.is_below_minimum();
            if by_name { a.1 < b.1 } else { a < b }
        });
        Some(order.into_iter().map(|index| parent.children[index]).collect())
    }
}

#[derive(Clone, Copy)]
struct Branch {
    red: bool,
    /// The left and the right.
    below: [Option<usize>; 2],
}

/// Inserts `0..count` into a red-black tree, and reads it from left to right.
fn tree_order(count: usize, before: impl Fn(usize, usize) -> bool) -> Vec<usize> {
    let (mut tree, mut root) = (vec![Branch { red: true, below: [None; 2] }; count], None);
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
fn insert(tree: &mut [Branch], top: Option<usize>, item: usize, before: &impl Fn(usize, usize) -> bool) -> usize {
    let Some(top) = top else { return item };
    let side = usize::from(!before(item, top));
    let mut child = insert(tree, tree[top].below[side], item, before);
    tree[top].below[side] = Some(child);
    let red_below = |tree: &[Branch], of: usize, side: usize| tree[of].below[side].filter(|&below| tree[below].red);
    if !tree[child].red || (0..2).all(|side| red_below(tree, child, side).is_none()) {
        return top;
    }
    tree[top].red = true;
    if let Some(uncle) = red_below(tree, top, 1 - side) {
        (tree[child].red, tree[uncle].red) = (false, false);
        return top;
    }
    if let Some(inner) = red_below(tree, child, 1 - side) {
        tree[child].below[1 - side] = tree[inner].below[side].replace(child);
        child = inner;
    }
    tree[top].below[side] = tree[child].below[1 - side].replace(top);
    tree[child].red = false;
    child
}

fn read(tree: &[Branch], top: Option<usize>, order: &mut Vec<usize>) {
    if let Some(top) = top {
        read(tree, tree[top].below[0], order);
        order.push(top);
        read(tree, tree[top].below[1], order);
    }
}
