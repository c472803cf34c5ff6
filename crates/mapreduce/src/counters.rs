//! The counters that tasks report: the recorded ones where there are any, and otherwise the cost model's.

use yarnsim_model::Counter::*;
use yarnsim_model::{Counters, TaskKind};

use crate::JobPlan;
use crate::cost::{Demand, MIB};

/// Adds up tasks of one kind. Modelled ones are summed first and named once, since a job can have very many.
pub struct TaskCounters<'a> {
    kind: TaskKind,
    plan: &'a JobPlan,
    recorded: Counters,
    modelled_tasks: u64,
    sum: Demand,
    any_modelled: bool,
}

impl<'a> TaskCounters<'a> {
    pub fn new(kind: TaskKind, plan: &'a JobPlan) -> TaskCounters<'a> {
        let (recorded, sum) = Default::default();
        TaskCounters { kind, plan, recorded, modelled_tasks: 0, sum, any_modelled: false }
    }

    /// Adds an attempt that has done `fraction` of its work.
    #[inline]
    pub fn add(&mut self, demand: &Demand, recorded: Option<&Counters>, fraction: f64) {
        match recorded.filter(|counters| !counters.is_empty()) {
            Some(counters) => self.add_recorded(demand, counters, fraction),
            None => {
                let add = |total: &mut u64, amount| *total = total.saturating_add(part(amount, fraction));
                add(&mut self.sum.flow.input, demand.flow.input);
                add(&mut self.sum.flow.shuffle, demand.flow.shuffle);
                add(&mut self.sum.flow.output, demand.flow.output);
                add(&mut self.sum.hdfs_read, demand.hdfs_read);
                add(&mut self.sum.local_read, demand.local_read);
                add(&mut self.sum.local_written, demand.local_written);
                add(&mut self.sum.cpu_ms, demand.cpu_ms);
                self.modelled_tasks += 1;
            }
        }
    }

    /// Old traces lack CPU time and memory, which are too useful to leave out.
    fn add_recorded(&mut self, demand: &Demand, counters: &Counters, fraction: f64) {
        let modelled = [(CpuMilliseconds, demand.cpu_ms), (PhysicalMemoryBytes, demand.memory_mb << 20)];
        let filled = modelled.into_iter().filter(|&(counter, _)| counters.get(counter).is_none());
        self.any_modelled |= filled.clone().count() > 0;
        self.recorded.extend(counters.iter().chain(filled).map(|(counter, value)| (counter, part(value, fraction))));
    }

    pub fn any_modelled(&self) -> bool {
        self.any_modelled || self.modelled_tasks > 0
    }

    pub fn add_to(&self, counters: &mut Counters) {
        counters.extend(self.recorded.iter());
        if self.modelled_tasks > 0 {
            self.add_file_systems(counters);
            self.add_framework(counters);
        }
    }

    fn add_file_systems(&self, counters: &mut Counters) {
        // Opening the split and the input, and creating and committing the output.
        let reads = match self.kind {
            TaskKind::Map if self.sum.flow.input == 0 => 1,
            _ => 3,
        };
        let writes = if self.sum.flow.output > 0 { 2 } else { 0 };
        counters.extend([
            (FileBytesRead, self.sum.local_read),
            (FileBytesWritten, self.sum.local_written),
            (FileReadOps, 0),
            (FileLargeReadOps, 0),
            (FileWriteOps, 0),
            (HdfsBytesRead, self.sum.hdfs_read),
            (HdfsBytesWritten, self.sum.flow.output),
            (HdfsReadOps, self.modelled_tasks * (reads + writes)),
            (HdfsLargeReadOps, 0),
            (HdfsWriteOps, self.modelled_tasks * writes),
            (HdfsBytesReadEc, 0),
        ]);
    }

    fn add_framework(&self, counters: &mut Counters) {
        let (cost, tasks, flow) = (&self.plan.conf.cost, self.modelled_tasks, self.sum.flow);
        let memory = |share: f64| (self.plan.conf.tasks[self.kind].size.memory_mb as f64 * share * MIB) as u64;
        let [physical, mapped, heap] = [cost.physical_share, cost.virtual_share, cost.heap_share].map(memory);
        counters.extend([
            (FailedShuffle, 0),
            (MergedMapOutputs, 0),
            (GcTimeMillis, (self.sum.cpu_ms as f64 * cost.gc_share) as u64),
            (CpuMilliseconds, self.sum.cpu_ms),
            (PhysicalMemoryBytes, physical.saturating_mul(tasks)),
            (VirtualMemoryBytes, mapped.saturating_mul(tasks)),
            (CommittedHeapBytes, heap.saturating_mul(tasks)),
        ]);
        if self.kind == TaskKind::Reduce {
            let copies = tasks * u64::from(self.plan.maps);
            counters.extend([(ReduceShuffleBytes, flow.shuffle), (ShuffledMaps, copies), (MergedMapOutputs, copies)]);
            counters.extend([(ReducePhysicalMemoryBytesMax, physical), (ReduceVirtualMemoryBytesMax, mapped)]);
            counters.extend([BadId, Connection, IoError, WrongLength, WrongMap, WrongReduce].map(|error| (error, 0)));
            return counters.add(BytesWritten, flow.output);
        }
        counters.extend([(SplitRawBytes, tasks * cost.split_bytes), (BytesRead, flow.input)]);
        counters.extend([(MapPhysicalMemoryBytesMax, physical), (MapVirtualMemoryBytesMax, mapped)]);
        if self.plan.reduces == 0 {
            counters.add(BytesWritten, flow.output);
        } else {
            counters.add(MapOutputBytes, part(flow.shuffle, cost.map_output_ratio));
            counters.add(MapOutputMaterializedBytes, flow.shuffle);
        }
    }
}

/// Exact when the fraction is 1, as it is for every attempt that succeeds.
#[inline]
pub fn part(amount: u64, fraction: f64) -> u64 {
    if fraction == 1.0 { amount } else { (amount as f64 * fraction) as u64 }
}
