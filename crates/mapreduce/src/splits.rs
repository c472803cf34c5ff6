//! How a job's input is cut into splits, as by `FileInputFormat`, and which hosts hold them.

use std::sync::Arc;

use yarnsim_model::conf::ByteSize;
use yarnsim_model::{BlockPlacement, ConfError, KeyedRng, Locality, NodeId, Settings, Topology};

use crate::keys::*;
use crate::{MapReduceWork, RecordedTasks};

#[derive(Clone, Debug)]
pub(crate) struct SplitRules {
    block: u64,
    min: u64,
    max: u64,
    /// How many splits the old API aims at, if the job uses it.
    old_api_goal: Option<u64>,
    maps_without_input: u64,
    max_hosts: usize,
    pub replication: usize,
}

/// `count` splits of `size` bytes, except that the last takes whatever remains.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Splits {
    pub count: u64,
    pub size: u64,
    /// The block size, if the splits were cut from one file. Otherwise each has a block of its own.
    block: Option<u64>,
}

impl SplitRules {
    /// `dfs.replication.max`.
    const MOST_REPLICAS: u32 = 512;

    pub fn read(settings: &Settings) -> Result<SplitRules, ConfError> {
        let ByteSize(block) = settings.get(&BLOCK_SIZE)?;
        if block == 0 {
            return Err(settings.error(BLOCK_SIZE.name, "a block must hold at least one byte"));
        }
        let hint = settings.get::<u32>(&MAPS)?.max(1).into();
        Ok(SplitRules {
            block,
            min: settings.get::<i64>(&MIN_SPLIT)?.max(1) as u64,
            max: settings.get::<i64>(&MAX_SPLIT)?.max(0) as u64,
            old_api_goal: (!settings.get::<bool>(&NEW_API)?).then_some(hint),
            maps_without_input: if settings.entry(MAPS.name).is_some() { hint } else { 1 },
            max_hosts: settings.get::<u32>(&MAX_SPLIT_HOSTS)? as usize,
            replication: settings.get_within(&REPLICATION, 1..=Self::MOST_REPLICAS)? as usize,
        })
    }

    pub fn splits(&self, work: &MapReduceWork) -> Splits {
        let bytes = work.input_bytes;
        let recorded = work.replay.as_ref().map(|replay| replay.maps.len() as u64);
        match recorded.or(work.maps.map(u64::from)).or((bytes == 0).then_some(self.maps_without_input)) {
            Some(count) => Splits { count, size: bytes / count.max(1), block: None },
            None => self.cut(bytes),
        }
    }

    /// Cuts one file as `FileInputFormat` does: a last piece of up to a tenth of a split joins the one before.
    fn cut(&self, bytes: u64) -> Splits {
        let goal = self.old_api_goal.map_or(self.max, |maps| bytes / maps);
        let size = goal.min(self.block).max(self.min);
        let (whole, rest) = (bytes / size, bytes % size);
        let rest_stands_alone = whole == 0 || (size + rest) as f64 / size as f64 > 1.1;
        Splits { count: whole + u64::from(rest_stands_alone), size, block: Some(self.block) }
    }
}

/// Finds the hosts of each split when they are needed, so that none are stored.
pub(crate) struct SplitHosts {
    splits: Splits,
    replication: usize,
    max_hosts: usize,
    rng: KeyedRng,
    placement: Arc<dyn BlockPlacement>,
    /// The node for each of [`RecordedTasks::hosts`].
    recorded: Vec<Option<NodeId>>,
    /// The record is of a test cluster on one host, whose input is local to each of its nodes.
    is_everywhere: bool,
    found: Vec<NodeId>,
}

impl SplitHosts {
    pub fn new(rules: &SplitRules, splits: Splits, rng: KeyedRng, placement: Arc<dyn BlockPlacement>) -> SplitHosts {
        let SplitRules { replication, max_hosts, .. } = *rules;
        SplitHosts {
            splits,
            replication,
            max_hosts,
            rng,
            placement,
            recorded: Vec::new(),
            is_everywhere: false,
            found: Vec::new(),
        }
    }

    pub fn resolve(&mut self, replay: &RecordedTasks, topology: &Topology) {
        let node = |name: &String| topology.host(name).or_else(|| self.placement.stand_in(name));
        self.recorded = replay.hosts.iter().map(node).collect();
        self.is_everywhere = replay.hosts.iter().all(|host| host == "localhost");
    }

    /// A split without data has no hosts.
    #[inline]
    pub fn of(&mut self, task: u32, replay: Option<&RecordedTasks>) -> &[NodeId] {
        self.found.clear();
        if let Some(replay) = replay {
            let hosts = replay.maps[task as usize].split_hosts.iter();
            if self.is_everywhere && hosts.len() > 0 {
                self.placement.place(self.rng.at(task.into()), self.max_hosts, &mut self.found);
            }
            for &node in hosts.filter_map(|&host| self.recorded.get(host as usize)?.as_ref()) {
                if !self.found.contains(&node) {
                    self.found.push(node);
                }
            }
        } else if self.splits.size > 0 {
            let block = self.splits.block.map_or(task.into(), |block| u64::from(task) * self.splits.size / block);
            self.placement.place(self.rng.at(block), self.replication, &mut self.found);
        }
        &self.found[..self.found.len().min(self.max_hosts)]
    }
}

/// How close `node` is to the nearest of `hosts`.
pub(crate) fn distance(node: NodeId, hosts: &[NodeId], topology: &Topology) -> Locality {
    if hosts.contains(&node) {
        Locality::NodeLocal
    } else if hosts.iter().any(|&host| topology.rack_of(host) == topology.rack_of(node)) {
        Locality::RackLocal
    } else {
        Locality::OffSwitch
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::conf::tests::conf;

    const MIB: u64 = 1 << 20;

    fn count(pairs: &[(&str, &str)], input_bytes: u64) -> u64 {
        conf(pairs).splits.splits(&MapReduceWork { input_bytes, ..Default::default() }).count
    }

    #[test]
    fn the_last_split_may_be_a_tenth_longer() {
        let counts = [1, 128 * MIB, 128 * MIB + 1, 140 * MIB, 141 * MIB, 256 * MIB].map(|bytes| count(&[], bytes));
        assert_eq!(counts, [1, 1, 1, 1, 2, 2]);
    }

    #[test]
    fn the_minimum_outranks_the_maximum_and_the_block() {
        assert_eq!(count(&[(MAX_SPLIT.name, "33554432")], 512 * MIB), 16);
        assert_eq!(count(&[(MAX_SPLIT.name, "33554432"), (MIN_SPLIT.name, "268435456")], 512 * MIB), 2);
    }

    #[test]
    fn only_the_old_api_uses_the_hint() {
        assert_eq!(count(&[(MAPS.name, "8")], 100 * MIB), 1);
        assert_eq!(count(&[(MAPS.name, "8"), (NEW_API.name, "false")], 100 * MIB), 8);
    }

    #[test]
    fn a_job_without_input_has_one_map_unless_it_asks_for_more() {
        assert_eq!([count(&[], 0), count(&[(MAPS.name, "8")], 0)], [1, 8]);
    }
}
