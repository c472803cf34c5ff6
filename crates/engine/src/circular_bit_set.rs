//! A bit set whose search for the next member wraps around, for heartbeat phases and the slots of the timer wheel.

use fixedbitset::{Block, FixedBitSet};

const BLOCK_BITS: usize = Block::BITS as usize;

pub struct CircularBitSet(FixedBitSet);

impl CircularBitSet {
    pub fn new(size: usize) -> CircularBitSet {
        CircularBitSet(FixedBitSet::with_capacity(size))
    }

    #[inline]
    pub fn set(&mut self, position: usize, member: bool) {
        self.0.set(position, member);
    }

    #[inline]
    pub fn contains(&self, position: usize) -> bool {
        self.0.contains(position)
    }

    /// The first member at or after `from`, without wrapping around.
    ///
    /// It reads the blocks itself, because [`FixedBitSet::ones`] can only start at 0.
    #[inline]
    pub fn first_from(&self, from: usize) -> Option<usize> {
        let (blocks, start) = (self.0.as_slice(), from / BLOCK_BITS);
        let rest_of_block = blocks.get(start)? >> (from % BLOCK_BITS);
        if rest_of_block != 0 {
            return Some(from + rest_of_block.trailing_zeros() as usize);
        }
        let index = start + 1 + blocks[start + 1..].iter().position(|&block| block != 0)?;
        Some(index * BLOCK_BITS + blocks[index].trailing_zeros() as usize)
    }

    /// How far it is to the next member after `position`: from 1 to the size of the set.
    #[inline]
    pub fn distance_after(&self, position: usize) -> Option<usize> {
        let next = self.first_from(position + 1).or_else(|| Some(self.first_from(0)? + self.0.len()))?;
        Some(next - position)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_next_member_is_the_one_that_a_walk_finds() {
        for size in [1, 64, 65, 200] {
            for members in [vec![], vec![0], vec![size - 1], vec![size / 3, size / 2]] {
                let mut set = CircularBitSet::new(size);
                members.iter().for_each(|&member| set.set(member, true));
                for position in 0..size {
                    let walked = (1..=size).find(|distance| members.contains(&((position + distance) % size)));
                    assert_eq!(set.distance_after(position), walked, "{members:?} of {size}, from {position}");
                }
            }
        }
    }
}
