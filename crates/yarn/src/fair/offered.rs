//! The children of a parent queue that might take something, and the least that each needs of a node.

use yarnsim_model::Resource;

use super::policy::Standing;
use super::ranking::Ranking;
use crate::ledger::QueueId;

/// The least free memory and vcores with which a node could be of use to anybody in a queue.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Need(i64, i64);

impl Need {
    /// No node is of use, so its parent does not list it.
    pub const UNLISTED: Need = Need(i64::MAX, i64::MAX);

    #[inline]
    pub fn of(size: Resource) -> Need {
        Need(size.memory_mb, size.vcores)
    }

    #[inline]
    pub fn least(needs: impl Iterator<Item = Need>) -> Need {
        needs.fold(Need::UNLISTED, |a, b| Need(a.0.min(b.0), a.1.min(b.1)))
    }

    #[inline]
    pub fn is_met_by(self, free: Resource) -> bool {
        Resource::new(self.0, self.1).fits_in(free)
    }
}

/// A queue among its siblings. The lower is served first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Child {
    pub standing: Standing,
    /// How many of its siblings have an earlier name.
    pub name_order: u32,
    pub queue: QueueId,
    pub need: Need,
}

impl Default for Child {
    fn default() -> Child {
        Child { standing: Standing::default(), name_order: 0, queue: QueueId::ROOT, need: Need::UNLISTED }
    }
}

#[derive(Default)]
pub(super) struct Offered {
    children: Ranking<Child>,
    /// How many of them have each need. Few needs differ.
    needs: Vec<(Need, usize)>,
}

impl Offered {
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

    /// How many could have a use for a node with this much free.
    #[inline]
    pub fn takers(&self, free: Resource) -> usize {
        self.needs.iter().filter(|(need, _)| need.is_met_by(free)).map(|(_, count)| count).sum()
    }

    /// The first of those from `place` on, which is moved past it.
    #[inline]
    pub fn next_taker(&self, place: &mut usize, free: Resource) -> Option<QueueId> {
        *place += self.children.range(*place..).position(|child| child.need.is_met_by(free))? + 1;
        Some(self.children[*place - 1].queue)
    }

    /// One of the two may be unlisted.
    #[inline]
    pub fn replace(&mut self, old: &Child, new: Child) {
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
