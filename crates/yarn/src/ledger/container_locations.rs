//! Where an attempt's live containers are.

use std::collections::BTreeMap;

use yarnsim_model::NodeId;

const NOWHERE: NodeId = NodeId(u32::MAX);
/// How many numbers the table holds before those that are still live move out of it.
const RECENT: usize = 1 << 18;

/// The node of each live container, by its number. It does not grow with the containers that have ended.
#[derive(Debug)]
pub(super) struct ContainerLocations {
    /// From number `first_recent` on.
    recent: Vec<NodeId>,
    first_recent: u32,
    older: BTreeMap<u32, NodeId>,
}

impl ContainerLocations {
    /// Numbers start from 1.
    pub fn new() -> ContainerLocations {
        ContainerLocations { recent: Vec::new(), first_recent: 1, older: BTreeMap::new() }
    }

    /// Uses up a number, which is not live until it is inserted.
    #[inline]
    pub fn next_number(&mut self) -> u32 {
        if self.recent.len() == RECENT {
            self.retire_recent();
        }
        self.recent.push(NOWHERE);
        self.first_recent + self.recent.len() as u32 - 1
    }

    #[inline]
    pub fn get(&self, number: u32) -> Option<NodeId> {
        match number.checked_sub(self.first_recent) {
            Some(index) => self.recent.get(index as usize).copied().filter(|&node| node != NOWHERE),
            None => self.older.get(&number).copied(),
        }
    }

    #[inline]
    pub fn insert(&mut self, number: u32, node: NodeId) {
        match number.checked_sub(self.first_recent) {
            Some(index) => self.recent[index as usize] = node,
            None => _ = self.older.insert(number, node),
        }
    }

    #[inline]
    pub fn remove(&mut self, number: u32) {
        match number.checked_sub(self.first_recent) {
            Some(index) => self.recent[index as usize] = NOWHERE,
            None => _ = self.older.remove(&number),
        }
    }

    /// Oldest first.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (u32, NodeId)> {
        let recent = self.recent.iter().enumerate().map(|(index, &node)| (self.first_recent + index as u32, node));
        self.older.iter().map(|(&number, &node)| (number, node)).chain(recent.filter(|&(_, node)| node != NOWHERE))
    }

    #[cold]
    fn retire_recent(&mut self) {
        self.older = self.iter().collect();
        self.first_recent += self.recent.len() as u32;
        self.recent.clear();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_keeps_old_live_containers_and_forgets_the_rest() {
        let mut locations = ContainerLocations::new();
        let [master, reserved, ending] = [(); 3].map(|()| locations.next_number());
        locations.insert(master, NodeId(7));
        locations.insert(ending, NodeId(8));
        let last = (0..2 * RECENT).map(|_| locations.next_number()).last().unwrap();
        locations.insert(last, NodeId(9));
        locations.insert(reserved, NodeId(6));
        locations.remove(ending);
        assert_eq!(locations.iter().collect::<Vec<_>>(), [(1, NodeId(7)), (2, NodeId(6)), (last, NodeId(9))]);
        assert_eq!(
            [0, master, ending, last + 1].map(|number| locations.get(number)),
            [None, Some(NodeId(7)), None, None]
        );
        assert_eq!((last as usize, locations.recent.len()), (2 * RECENT + 3, 3));
    }
}
