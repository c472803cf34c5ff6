//! Divides a recorded job's work among another number of tasks.
//!
//! A task's time is a fixed cost, for its process to start and warm up, and the rest, which follows its data.

use yarnsim_model::{ConfError, Millis, Settings, redivided_shares};

use crate::Counter::*;
use crate::cost::Flow;
use crate::keys::{FETCH_MS, PARALLEL_COPIES, TASK_STARTUP_MS};
use crate::{Counter, CounterSet, RecordedTasks, RecordedWork, TaskKind};

/// What loading and compiling classes costs a task, if the job's own maps do not show it, and the most that is believed.
const USUAL_WARM_UP_MS: f64 = 2000.0;
const LONGEST_WARM_UP_MS: f64 = 5000.0;
/// Even the shortest task spends a little on its data.
const MOST_FIXED_SHARE: f64 = 0.95;
/// The most of a task's time that is taken for a fixed cost because its counters do not account for it.
const NOISE_MS: f64 = 3000.0;
/// A slow machine's pace in fetching, spilling and writing.
const BYTES_PER_MS: f64 = 20_000.0;
/// As `FileInputFormat` lets a split run over.
const SPLIT_SLOP: f64 = 1.1;

impl RecordedTasks {
    /// A job without reduces stays so, and one with a task that never succeeds stays as it is.
    pub fn set_reduces(&mut self, count: u32, settings: &Settings) -> Result<(), ConfError> {
        let old = &self.reduces;
        if old.is_empty() || old.len() == count as usize || old.iter().any(|task| task.doomed) {
            return Ok(());
        }
        let fetch_ms = settings.get::<f64>(&FETCH_MS)? / settings.get::<f64>(&PARALLEL_COPIES)?.max(1.0);
        let shortest = old.iter().map(|task| task.copy + task.time).min().unwrap_or(0) as f64;
        let warm_up_ms = self.warm_up_ms();
        // Every map paid the same to start, so it cost no more than the shortest took.
        let shortest_map = self.maps.iter().map(|map| map.time as f64).fold(f64::INFINITY, f64::min);
        let start_ms = (self.startup_ms(settings)? + warm_up_ms).min(shortest_map * MOST_FIXED_SHARE);
        let fixed_ms = start_ms + fetch_ms * self.maps.len() as f64;
        let fixed_ms = fixed_ms.min(shortest * MOST_FIXED_SHARE);

        let total = |part: fn(&RecordedWork) -> Millis| old.iter().map(|task| part(task) as f64).sum::<f64>();
        let (all_ms, count_before) = (total(|task| task.copy + task.time), old.len() as f64);
        // Short tasks differ by seconds for other reasons than their data, which must not be added up as work.
        let shown_ms = old.iter().map(|task| data_ms_shown(task, warm_up_ms)).sum::<f64>();
        let most_ms = all_ms - fixed_ms * count_before;
        let data_ms = shown_ms.clamp((most_ms - NOISE_MS * count_before).max(0.0), most_ms.max(0.0));
        let all_fixed_ms = all_ms - data_ms;
        let fixed_ms = all_fixed_ms / count_before;
        let copy_share = (total(|task| task.copy) - all_fixed_ms).max(0.0) / data_ms.max(1.0);
        let tail = (total(|task| task.tail) / old.len() as f64) as Millis;
        let copy_limit = total(|task| task.copy_limit.unwrap_or(0));
        let counters = Totals::of(old, warm_up_ms);

        // Records tell the sizes better than bytes do, since even an empty part of the shuffle has a header.
        let by = |counter| Vec::from_iter(old.iter().map(|task| task.counters.get(counter).unwrap_or(0) as f64));
        let sizes = [ReduceInputRecords, ReduceShuffleBytes]
            .map(by)
            .into_iter()
            .find(|sizes| sizes.iter().any(|&size| size > 0.0));
        let sizes = sizes.unwrap_or_else(|| old.iter().map(|task| task.time as f64).collect());
        let keys = counters.sums.get(ReduceInputGroups).filter(|&keys| keys > 0).unwrap_or(u64::MAX);
        let mut shares = redivided_shares(&sizes, keys.min(count.into()) as usize);
        shares.resize(count as usize, 0.0);

        let task = |share: f64| {
            let copy = (fixed_ms + data_ms * share * copy_share) as Millis;
            RecordedWork {
                time: (data_ms * share * (1.0 - copy_share)) as Millis,
                copy,
                copy_limit: (copy_limit > 0.0).then_some(copy.max((copy_limit * share) as Millis)),
                tail: tail.min(copy),
                counters: counters.part(share),
                ..RecordedWork::default()
            }
        };
        self.reduces = shares.into_iter().map(task).collect();
        Ok(())
    }

    /// The input of the largest map, or 0 if the record does not say.
    pub fn split_size(&self) -> u64 {
        self.maps.iter().map(input_bytes).max().unwrap_or(0)
    }

    /// How many maps [`RecordedTasks::set_split_size`] would make at most.
    pub fn most_maps(&self, size: u64) -> u64 {
        self.maps.iter().map(|map| pieces(map, size)).fold(0, u64::saturating_add)
    }

    /// Cuts the maps that are larger, or joins neighbours up to this size. A join runs where its first part could.
    pub fn set_split_size(&mut self, size: u64, settings: &Settings) -> Result<(), ConfError> {
        if self.split_size() == 0 || self.maps.iter().any(|task| task.doomed) {
            return Ok(());
        }
        let (warm_up_ms, is_larger) = (self.warm_up_ms(), size > self.split_size());
        let usual_fixed_ms = self.startup_ms(settings)? + warm_up_ms;
        let fixed_ms = |map: &RecordedWork| usual_fixed_ms.min(map.time as f64 * MOST_FIXED_SHARE);
        let (old, mut first) = (std::mem::take(&mut self.maps), 0);
        while first < old.len() {
            let sums = old[first..].iter().scan(0.0, |sum, map| {
                *sum += input_bytes(map) as f64;
                Some(*sum)
            });
            let joined = sums.take_while(|&sum| is_larger && sum <= size as f64 * SPLIT_SLOP).count().max(1);
            let (group, pieces) = (&old[first..first + joined], pieces(&old[first], size));
            first += joined;
            if (joined, pieces) == (1, 1) {
                self.maps.extend_from_slice(group);
                continue;
            }
            let data_ms: f64 = group.iter().map(|map| map.time as f64 - fixed_ms(map)).sum();
            let piece = RecordedWork {
                time: (fixed_ms(&group[0]) + data_ms / pieces as f64) as Millis,
                split_hosts: group[0].split_hosts.clone(),
                counters: Totals::of(group, warm_up_ms).part(1.0 / pieces as f64),
                ..RecordedWork::default()
            };
            self.maps.extend(std::iter::repeat_n(piece, pieces as usize));
        }
        Ok(())
    }

    fn startup_ms(&self, settings: &Settings) -> Result<f64, ConfError> {
        if self.uber { Ok(0.0) } else { settings.get(&TASK_STARTUP_MS) }
    }

    /// The CPU time of a map without input, on the line through the smallest map and the middle one.
    fn warm_up_ms(&self) -> f64 {
        let point = |map: &RecordedWork| Some((input_bytes(map), map.counters.get(CpuMilliseconds)?));
        let mut maps = Vec::from_iter(self.maps.iter().filter_map(point));
        maps.sort_unstable();
        match maps.first().zip(maps.get(maps.len() / 2)) {
            Some((&(small, small_ms), &(usual, usual_ms))) if small < usual / 2 => {
                let ms_per_byte = usual_ms.saturating_sub(small_ms) as f64 / (usual - small) as f64;
                (small_ms as f64 - ms_per_byte * small as f64).clamp(0.0, LONGEST_WARM_UP_MS)
            }
            _ => USUAL_WARM_UP_MS,
        }
    }
}

fn input_bytes(map: &RecordedWork) -> u64 {
    Flow::recorded(TaskKind::Map, &map.counters).input
}

/// The time that a reduce's counters show it to have spent on its data. Infinite if it has none.
fn data_ms_shown(reduce: &RecordedWork, warm_up_ms: f64) -> f64 {
    let bytes = [ReduceShuffleBytes, HdfsBytesWritten].map(|counter| reduce.counters.get(counter).unwrap_or(0) as f64);
    let computing_ms =
        reduce.counters.get(CpuMilliseconds).map_or(f64::INFINITY, |ms| (ms as f64 - warm_up_ms).max(0.0));
    computing_ms + bytes.iter().sum::<f64>() / BYTES_PER_MS
}

fn pieces(map: &RecordedWork, size: u64) -> u64 {
    (input_bytes(map) as f64 / size as f64 - (SPLIT_SLOP - 1.0)).ceil().max(1.0) as u64
}

/// The counters of some tasks, to be shared out afresh.
struct Totals {
    sums: CounterSet,
    tasks: u64,
    fixed_cpu_ms: u64,
}

impl Totals {
    fn of(tasks: &[RecordedWork], warm_up_ms: f64) -> Totals {
        let least_cpu_ms = tasks.iter().filter_map(|task| task.counters.get(CpuMilliseconds)).min().unwrap_or(0);
        let sums = tasks.iter().flat_map(|task| task.counters.iter()).collect();
        Totals { sums, tasks: tasks.len() as u64, fixed_cpu_ms: least_cpu_ms.min(warm_up_ms as u64) }
    }

    fn part(&self, share: f64) -> CounterSet {
        let part = |(counter, sum): (Counter, u64)| {
            let fixed = match counter {
                CpuMilliseconds => self.fixed_cpu_ms,
                PhysicalMemoryBytes | VirtualMemoryBytes | CommittedHeapBytes | ShuffledMaps | MergedMapOutputs
                | SplitRawBytes => sum / self.tasks,
                _ => 0,
            };
            (counter, fixed + (sum.saturating_sub(fixed * self.tasks) as f64 * share).round() as u64)
        };
        self.sums.iter().map(part).collect()
    }
}
