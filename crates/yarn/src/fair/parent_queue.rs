//! The order in which Hadoop's `FSParentQueue` offers a node to its children.
//!
//! Only children that might take something are listed, each with the least that it needs of a node.

use std::cmp::Ordering;

use yarnsim_model::Resource;

use super::policy::SortKey;
use super::sorted_list::SortedList;
use crate::ledger::QueueId;

/// The least that a node must have free for any application in a queue to use it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Need(Resource);

/// Any total order will do: it only lets a [`ChildEntry`] have one.
impl Ord for Need {
    #[inline]
    fn cmp(&self, other: &Need) -> Ordering {
        self.0.amounts().cmp(&other.0.amounts())
    }
}

impl PartialOrd for Need {
    #[inline]
    fn partial_cmp(&self, other: &Need) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Need {
    /// The queue can use no node, so its parent does not list it.
    pub const UNLISTED: Need = Need(Resource::uniform(i64::MAX));

    #[inline]
    pub fn of(size: Resource) -> Need {
        Need(size)
    }

    #[inline]
    pub fn least(needs: impl Iterator<Item = Need>) -> Need {
        needs.fold(Need::UNLISTED, |a, b| Need(a.0.min_each(b.0)))
    }

    #[inline]
    pub fn is_met_by(self, free: Resource) -> bool {
        // A node that has shrunk can have less than nothing free.
        self.0.fits_in(free.max_each(Resource::ZERO))
    }
}

/// A queue among its siblings. The lower is served first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct ChildEntry {
    pub sort_key: SortKey,
    /// How many of its siblings have an earlier name.
    pub name_order: u32,
    pub queue: QueueId,
    pub need: Need,
}

impl Default for ChildEntry {
    fn default() -> ChildEntry {
        ChildEntry { sort_key: SortKey::default(), name_order: 0, queue: QueueId::ROOT, need: Need::UNLISTED }
    }
}

#[derive(Default)]
pub(super) struct OrderedChildren {
    children: SortedList<ChildEntry>,
    /// How many children have each need. There are few distinct needs.
    needs: Vec<(Need, usize)>,
}

impl OrderedChildren {
    pub fn iter(&self) -> impl ExactSizeIterator<Item = QueueId> {
        self.children.iter().map(|child| child.queue)
    }

    #[inline]
    pub fn only_child(&self) -> Option<QueueId> {
        self.children.front().filter(|_| self.children.len() == 1).map(|child| child.queue)
    }

    #[inline]
    pub fn least_need(&self) -> Need {
        Need::least(self.needs.iter().map(|&(need, _)| need))
    }

    /// How many children could use a node with this much free.
    #[inline]
    pub fn count_fitting(&self, free: Resource) -> usize {
        self.needs.iter().filter(|(need, _)| need.is_met_by(free)).map(|(_, count)| count).sum()
    }

    /// The first such child from `index` on. Moves `index` past it.
    #[inline]
    pub fn next_fitting(&self, index: &mut usize, free: Resource) -> Option<QueueId> {
        *index += self.children.range(*index..).position(|child| child.need.is_met_by(free))? + 1;
        Some(self.children[*index - 1].queue)
    }

    /// Inserts, moves or removes a child: at most one of the two entries is unlisted.
    #[inline]
    pub fn replace(&mut self, old: &ChildEntry, new: ChildEntry) {
        match (old.need, new.need) {
            (Need::UNLISTED, _) => self.children.insert(new),
            (_, Need::UNLISTED) => self.children.remove(old),
            _ => self.children.shift(old, new),
        }
        if old.need != new.need {
            self.recount(old.need, new.need);
        }
    }

    /// A new child has taken this place in the order of names.
    pub fn make_room_for(&mut self, name_order: u32) {
        self.children.change_each(|child| child.name_order += u32::from(child.name_order >= name_order));
    }

    /// Whether it lists exactly these, in this order, and has counted their needs correctly.
    pub fn agrees_with(&self, children: &[ChildEntry]) -> bool {
        let count_of = |need: Need| children.iter().filter(|child| child.need == need).count();
        *self.children == children
            && self.needs.iter().all(|&(need, count)| count > 0 && count == count_of(need))
            && self.needs.iter().map(|(_, count)| count).sum::<usize>() == children.len()
    }

    fn recount(&mut self, old: Need, new: Need) {
        self.needs.retain_mut(|(need, count)| {
            *count -= usize::from(*need == old);
            *count > 0
        });
        match self.needs.iter_mut().find(|(need, _)| *need == new) {
            Some((_, count)) => *count += 1,
            None if new != Need::UNLISTED => self.needs.push((new, 1)),
            None => {}
        }
    }
}
