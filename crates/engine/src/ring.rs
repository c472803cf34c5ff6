//! A set of positions on a circle.

pub struct Ring {
    words: Vec<u64>,
    size: usize,
}

impl Ring {
    pub fn new(size: usize) -> Ring {
        Ring { words: vec![0; size.div_ceil(64)], size }
    }

    #[inline]
    pub fn set(&mut self, position: usize, member: bool) {
        let (word, bit) = (&mut self.words[position / 64], 1 << (position % 64));
        *word = if member { *word | bit } else { *word & !bit };
    }

    #[inline]
    pub fn contains(&self, position: usize) -> bool {
        self.words[position / 64] >> (position % 64) & 1 == 1
    }

    /// The first member at or after `from`, without going round.
    #[inline]
    pub fn first_from(&self, from: usize) -> Option<usize> {
        let first = self.words.get(from / 64)? >> (from % 64);
        if first != 0 {
            return Some(from + first.trailing_zeros() as usize);
        }
        let word = from / 64 + 1 + self.words[from / 64 + 1..].iter().position(|&word| word != 0)?;
        Some(word * 64 + self.words[word].trailing_zeros() as usize)
    }

    /// How far it is to the next member after `position`: from 1 to a whole turn.
    #[inline]
    pub fn distance_after(&self, position: usize) -> Option<usize> {
        let next = self.first_from(position + 1).or_else(|| Some(self.first_from(0)? + self.size))?;
        Some(next - position)
    }
}
