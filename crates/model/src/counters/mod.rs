//! Hadoop's counters, and the true totals that they miss.

mod names;
mod usage;

use std::collections::BTreeMap;
use std::fmt;

pub use names::{Counter, CounterGroup};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
pub use usage::TaskUsage;

/// The counters of an attempt, a task or a job. As in Hadoop, one that was never touched is absent, not zero.
///
/// They display as Hadoop's counters block, and serialise as a map from name to value.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Counters {
    /// A bit for each [`Counter`]. A trace holds a set for every task, so absent ones take no room.
    present: u128,
    values: Vec<u64>,
}

impl Counters {
    pub fn len(&self) -> usize {
        self.values.len()
    }

    pub fn is_empty(&self) -> bool {
        self.values.is_empty()
    }

    pub fn get(&self, counter: Counter) -> Option<u64> {
        self.has(counter).then(|| self.values[self.position(counter)])
    }

    pub fn set(&mut self, counter: Counter, value: u64) {
        *self.touch(counter) = value;
    }

    /// Rolls a value up by Hadoop's rule: peaks take the maximum, and the others the sum.
    pub fn add(&mut self, counter: Counter, value: u64) {
        let total = self.touch(counter);
        *total = if counter.name().ends_with("_MAX") { value.max(*total) } else { total.saturating_add(value) };
    }

    /// In the order in which Hadoop prints them.
    pub fn iter(&self) -> impl Iterator<Item = (Counter, u64)> {
        Counter::ALL.iter().copied().filter(|&counter| self.has(counter)).zip(self.values.iter().copied())
    }

    fn has(&self, counter: Counter) -> bool {
        self.present >> counter as u32 & 1 == 1
    }

    fn position(&self, counter: Counter) -> usize {
        (self.present & ((1 << counter as u32) - 1)).count_ones() as usize
    }

    fn touch(&mut self, counter: Counter) -> &mut u64 {
        let position = self.position(counter);
        if !self.has(counter) {
            self.present |= 1 << counter as u32;
            self.values.insert(position, 0);
        }
        &mut self.values[position]
    }
}

/// Rolls each value up with [`Counters::add`].
impl Extend<(Counter, u64)> for Counters {
    fn extend<I: IntoIterator<Item = (Counter, u64)>>(&mut self, values: I) {
        values.into_iter().for_each(|(counter, value)| self.add(counter, value));
    }
}

impl FromIterator<(Counter, u64)> for Counters {
    fn from_iter<I: IntoIterator<Item = (Counter, u64)>>(values: I) -> Counters {
        let mut counters = Counters::default();
        counters.extend(values);
        counters
    }
}

impl fmt::Display for Counters {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Counters: {}", self.len())?;
        let mut group = None;
        for (counter, value) in self.iter() {
            if group.replace(counter.group()) != group {
                write!(f, "\n\t{}", counter.group().display_name())?;
            }
            write!(f, "\n\t\t{}={value}", counter.display_name())?;
        }
        Ok(())
    }
}

impl Serialize for Counters {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.iter().map(|(counter, value)| (counter.name(), value)).collect::<Vec<_>>())
    }
}

impl<'de> Deserialize<'de> for Counters {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Counters, D::Error> {
        let known = |(name, value): (String, u64)| match Counter::from_name(&name) {
            Some(counter) => Ok((counter, value)),
            None => Err(serde::de::Error::custom(format!("{name} is not one of Hadoop's default counters"))),
        };
        BTreeMap::deserialize(deserializer)?.into_iter().map(known).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::Counter::*;
    use super::*;

    #[test]
    fn peaks_take_the_maximum_and_the_rest_add_up() {
        let peak = MapPhysicalMemoryBytesMax;
        let counters = Counters::from_iter([(peak, 7), (BytesWritten, 1), (peak, 5), (BytesWritten, 2), (BadId, 0)]);
        assert_eq!(counters.iter().collect::<Vec<_>>(), [(peak, 7), (BadId, 0), (BytesWritten, 3)]);
        assert_eq!((counters.get(BadId), counters.get(BytesRead)), (Some(0), None));
    }

    #[test]
    fn the_block_is_laid_out_as_hadoops() {
        let counters =
            Counters::from_iter([(ShuffledMaps, 3), (HdfsBytesRead, 1234), (TotalLaunchedMaps, 3), (FileBytesRead, 0)]);
        let lines = [
            "Counters: 4",
            "\tFile System Counters",
            "\t\tFILE: Number of bytes read=0",
            "\t\tHDFS: Number of bytes read=1234",
            "\tJob Counters ",
            "\t\tLaunched map tasks=3",
            "\tMap-Reduce Framework",
            "\t\tShuffled Maps =3",
        ];
        assert_eq!(counters.to_string(), lines.join("\n"));
    }

    #[test]
    fn every_counter_is_found_by_its_name() {
        assert!(Counter::ALL.iter().all(|&counter| Counter::from_name(counter.name()) == Some(counter)));
    }
}
