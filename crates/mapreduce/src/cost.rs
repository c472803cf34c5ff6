//! What a task's data costs in time, disk traffic, CPU and memory.

use yarnsim_model::{ConfError, Device, Key, Locality, Millis, Rates, Settings};

use crate::conf::{LONGEST_OVERHEAD, TaskConf};
use crate::keys::*;
use crate::{Counter, CounterSet, TaskKind};

pub const MIB: f64 = (1 << 20) as f64;

/// Rates are in ms per byte.
#[derive(Clone, Debug)]
pub struct CostModel {
    pub startup: Millis,
    pub exit: Millis,
    pub shuffle_ratio: f64,
    pub output_ratio: f64,
    pub map_output_ratio: f64,
    pub skew: f64,
    pub spread: f64,
    map_rate: f64,
    reduce_rate: f64,
    /// Indexed by [`Locality`].
    transfer_rates: [f64; 3],
    /// Per map output, with the fetchers working side by side.
    fetch_ms: f64,
    spill_bytes: f64,
    merge_factor: f64,
    /// The share of a reduce's heap that fills before a merge to disk.
    merge_share: f64,
    base_cpu_ms: f64,
    pub cpu_share: f64,
    pub gc_share: f64,
    pub physical_share: f64,
    pub virtual_share: f64,
    pub heap_share: f64,
    pub conf_bytes: u64,
    pub split_bytes: u64,
}

/// The bytes that pass through a task.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Flow {
    pub input: u64,
    /// What a map leaves for the reduces, or what a reduce copies.
    pub shuffle: u64,
    pub output: u64,
}

/// What one attempt of a task takes, on a node of normal speed.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Demand {
    pub flow: Flow,
    pub hdfs_read: u64,
    pub local_read: u64,
    pub local_written: u64,
    pub cpu_ms: Millis,
    pub memory_mb: u64,
    pub startup_ms: f64,
    /// How long a reduce needs for its shuffle if it never waits for a map.
    pub copy_ms: f64,
    /// The least time from the last map's end to the shuffle's, if a recording gives it.
    pub tail_ms: Option<f64>,
    /// Reading, computing and writing, with any input on the task's own node.
    pub main_ms: f64,
    /// Sorting and merging on disk: after a map's main phase, and before a reduce's.
    pub sort_ms: f64,
    /// The input whose distance adds time. A task whose time is given has none.
    pub distant_bytes: f64,
    /// What it uses of its node while it works, and a reduce while it starts and copies. A task whose time is given
    /// uses nothing.
    pub rates: Rates,
    pub copy_rates: Rates,
}

impl Demand {
    /// Spreads what the task uses over its phases. It has one thread, and reads its local files back from memory.
    pub fn model_rates(&mut self, kind: TaskKind, replication: usize) {
        let (output, replicas) = (self.flow.output as f64, replication as f64);
        let rates =
            |cpu_ms: f64, disk_bytes, network_bytes, ms| Rates::of_task(cpu_ms.min(ms), disk_bytes, network_bytes, ms);
        let (mut cpu_ms, mut disk_bytes, mut ms) = (self.cpu_ms as f64, output * replicas, self.main_ms + self.sort_ms);
        if kind == TaskKind::Map {
            cpu_ms += self.startup_ms;
            disk_bytes += self.hdfs_read as f64 + self.local_written as f64;
            ms += self.startup_ms;
        } else {
            let shuffle = self.flow.shuffle as f64;
            disk_bytes += self.local_read.saturating_sub(self.flow.shuffle) as f64;
            self.copy_rates = rates(self.startup_ms, shuffle, shuffle, self.startup_ms + self.copy_ms);
        }
        self.rates = rates(cpu_ms, disk_bytes, output * (replicas - 1.0), ms);
    }

    /// [`Demand::rates`] with the traffic of a map that works for `main_ms` at this distance from its input.
    #[inline]
    pub fn rates_at(&self, distance: Locality, main_ms: f64) -> Rates {
        if distance == Locality::NodeLocal || self.distant_bytes == 0.0 {
            return self.rates;
        }
        let input = Rates::of_task(0.0, 0.0, self.distant_bytes, self.startup_ms + main_ms + self.sort_ms);
        let add = |rates: Rates, device| rates.with(device, rates[device].saturating_add(input[device]));
        let rates = add(self.rates, Device::Network);
        if distance == Locality::OffSwitch { add(rates, Device::Uplink) } else { rates }
    }
}

/// What the cost of a task depends on besides its own data.
#[derive(Clone, Copy)]
pub struct TaskContext<'a> {
    pub task: &'a TaskConf,
    pub maps: u32,
    pub replication: usize,
    pub uber: bool,
}

impl CostModel {
    pub fn read(settings: &Settings) -> Result<CostModel, ConfError> {
        let amount = |key: &Key| settings.get_within(key, 0.0..=1e6);
        let rate = |key: &Key| Ok(amount(key)? / MIB);
        let fraction = |key: &Key| settings.get_within(key, 0.0..=1.0);
        Ok(CostModel {
            startup: settings.get_within(&TASK_STARTUP_MS, 0..=LONGEST_OVERHEAD)?,
            exit: settings.get_within(&TASK_EXIT_MS, 0..=LONGEST_OVERHEAD)?,
            shuffle_ratio: amount(&SHUFFLE_RATIO)?,
            output_ratio: amount(&OUTPUT_RATIO)?,
            map_output_ratio: amount(&MAP_OUTPUT_RATIO)?,
            skew: settings.get_within(&REDUCE_SKEW, 0.0..=100.0)?,
            spread: settings.get_within(&TIME_SPREAD, 0.0..=100.0)?,
            map_rate: rate(&MAP_RATE)?,
            reduce_rate: rate(&REDUCE_RATE)?,
            transfer_rates: [rate(&DISK_RATE)?, rate(&RACK_RATE)?, rate(&OFF_SWITCH_RATE)?],
            fetch_ms: amount(&FETCH_MS)? / f64::from(settings.get_within(&PARALLEL_COPIES, 1..=i32::MAX)?),
            spill_bytes: f64::from(settings.get_within(&SORT_MB, 1..=2047)?) * MIB * fraction(&SPILL_PERCENT)?,
            merge_factor: settings.get_within(&SORT_FACTOR, 2..=i32::MAX)?.into(),
            merge_share: fraction(&SHUFFLE_BUFFER_PERCENT)? * amount(&SHUFFLE_MERGE_PERCENT)?.min(1.0),
            base_cpu_ms: amount(&BASE_CPU_MS)?,
            cpu_share: amount(&CPU_SHARE)?,
            gc_share: amount(&GC_SHARE)?,
            physical_share: amount(&PHYSICAL_SHARE)?,
            virtual_share: amount(&VIRTUAL_SHARE)?,
            heap_share: amount(&HEAP_SHARE)?,
            conf_bytes: settings.get::<u32>(&CONF_BYTES)?.into(),
            split_bytes: settings.get::<u32>(&SPLIT_BYTES)?.into(),
        })
    }

    /// What a map's main phase takes at this distance from its input.
    #[inline]
    pub fn main_ms(&self, demand: &Demand, distance: Locality) -> f64 {
        demand.main_ms + demand.distant_bytes * (self.rate(distance) - self.rate(Locality::NodeLocal))
    }

    pub fn demand(&self, kind: TaskKind, flow: Flow, task_context: TaskContext) -> Demand {
        let (input, shuffle, disk) = (flow.input as f64, flow.shuffle as f64, self.rate(Locality::NodeLocal));
        let pipeline = self.rate(if task_context.replication > 1 { Locality::OffSwitch } else { Locality::NodeLocal });
        let mut demand = Demand {
            flow,
            memory_mb: (task_context.task.size.memory_mb() as f64 * self.physical_share) as u64,
            startup_ms: if task_context.uber { 0.0 } else { self.startup as f64 },
            main_ms: flow.output as f64 * pipeline,
            ..Demand::default()
        };
        // Either kind writes its share of the shuffle to disk once, and again in each merge pass.
        let (passes, reads) = match kind {
            TaskKind::Map => {
                let spills = (shuffle * self.map_output_ratio / self.spill_bytes.max(1.0)).ceil();
                let passes = if spills > 1.0 { 1.0 + self.early_merge_passes(spills) } else { 0.0 };
                demand.hdfs_read = flow.input.saturating_add(self.split_bytes);
                demand.distant_bytes = input;
                demand.main_ms += input * (disk + self.map_rate);
                demand.sort_ms = shuffle * disk;
                (passes, passes)
            }
            TaskKind::Reduce => {
                let buffer = (task_context.task.heap_mb as f64 * MIB * self.merge_share).max(1.0);
                let passes = self.early_merge_passes((shuffle / buffer).ceil());
                let copying = self.rate(if task_context.uber { Locality::NodeLocal } else { Locality::OffSwitch });
                demand.copy_ms = shuffle * copying + f64::from(task_context.maps) * self.fetch_ms;
                demand.main_ms += shuffle * self.reduce_rate;
                demand.sort_ms = shuffle.min(buffer) * disk;
                (passes, passes + if task_context.uber { 2.0 } else { 1.0 })
            }
        };
        demand.sort_ms += 2.0 * passes * shuffle * disk;
        demand.local_read = (reads * shuffle) as u64;
        let own_conf = if task_context.uber { 0 } else { self.conf_bytes };
        demand.local_written = (((passes + 1.0) * shuffle) as u64).saturating_add(own_conf);
        self.charge_cpu(&mut demand);
        demand
    }

    /// Makes a task's main and sort phases last `ms` together, in their modelled proportion.
    pub fn set_work(&self, demand: &mut Demand, ms: f64) {
        if demand.sort_ms > 0.0 {
            demand.sort_ms *= ms / (demand.main_ms + demand.sort_ms);
        }
        demand.main_ms = ms - demand.sort_ms;
        self.charge_cpu(demand);
    }

    /// Takes the start-up out of a time that runs from launch, and returns the rest.
    pub fn take_startup(&self, demand: &mut Demand, from_launch: Millis) -> f64 {
        demand.startup_ms = demand.startup_ms.min(from_launch as f64);
        from_launch.saturating_sub(self.startup) as f64
    }

    fn charge_cpu(&self, demand: &mut Demand) {
        demand.cpu_ms = (self.base_cpu_ms + self.cpu_share * (demand.main_ms + demand.sort_ms)) as Millis;
    }

    fn rate(&self, distance: Locality) -> f64 {
        self.transfer_rates[distance as usize]
    }

    /// How often the data of `files` equal files is rewritten before few enough remain for the last merge.
    fn early_merge_passes(&self, files: f64) -> f64 {
        let (factor, excess) = (self.merge_factor, files - self.merge_factor);
        if excess <= 0.0 {
            0.0
        } else if files <= factor * factor {
            (excess + (excess / (factor - 1.0)).ceil()) / files
        } else {
            1.0 + self.early_merge_passes((files / factor).ceil())
        }
    }
}

impl Flow {
    /// The sizes that a recorded task's counters show.
    pub fn recorded(kind: TaskKind, counters: &CounterSet) -> Flow {
        let first = |names: &[Counter]| names.iter().find_map(|&name| counters.get(name)).unwrap_or(0);
        let output = first(&[Counter::HdfsBytesWritten]);
        match kind {
            TaskKind::Map => Flow {
                input: first(&[Counter::BytesRead]).max(first(&[Counter::HdfsBytesRead])),
                shuffle: first(&[Counter::MapOutputMaterializedBytes, Counter::MapOutputBytes]),
                output,
            },
            TaskKind::Reduce => Flow { input: 0, shuffle: first(&[Counter::ReduceShuffleBytes]), output },
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::conf::tests::conf;

    fn demand(kind: TaskKind, [input, shuffle, output]: [u64; 3]) -> Demand {
        let conf = conf(&[(CONF_BYTES.name, "0")]);
        let task_context = TaskContext { task: &conf.tasks[kind], maps: 100, replication: 3, uber: false };
        conf.cost.demand(kind, Flow { input: input << 20, shuffle: shuffle << 20, output: output << 20 }, task_context)
    }

    #[test]
    fn a_map_takes_longer_the_further_it_is_from_its_input() {
        let (cost, map) = (conf(&[]).cost, demand(TaskKind::Map, [100, 0, 0]));
        let times = [Locality::NodeLocal, Locality::RackLocal, Locality::OffSwitch].map(|at| cost.main_ms(&map, at));
        assert_eq!(times, [7800.0, 8300.0, 9800.0]);
    }

    #[test]
    fn a_map_merges_only_if_it_spills_more_than_once() {
        let traffic = |mib| {
            let map = demand(TaskKind::Map, [0, mib, 0]);
            (map.local_written >> 20, map.local_read >> 20, map.sort_ms)
        };
        assert_eq!(traffic(80), (80, 0, 800.0));
        assert_eq!(traffic(81), (162, 81, 2430.0));
        // Of 16 spills, 7 are merged into one, which leaves 10 for the last merge.
        assert_eq!(traffic(16 * 80), (39 * 80, 23 * 80, 49_600.0));
        // 200 are all merged into 20, and then 12 of those, or 120 spills' worth, into two.
        assert_eq!(traffic(200 * 80), (720 * 80, 520 * 80, 992_000.0));
    }

    #[test]
    fn a_reduce_copies_sorts_reduces_and_replicates() {
        let reduce = demand(TaskKind::Reduce, [0, 100, 10]);
        assert_eq!((reduce.copy_ms, reduce.sort_ms, reduce.main_ms), (3100.0, 1000.0, 11_100.0));
        assert_eq!((reduce.local_written, reduce.local_read), (100 << 20, 100 << 20));
    }
}
