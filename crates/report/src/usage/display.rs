//! The usage table, and why its pairs of columns differ.

use std::fmt::{self, Display, Formatter};

use super::prices::{GIB_HOUR, HOUR};
use super::{Usage, UsageRow};
use crate::text::{Table, bytes, count, counted, decimal, duration, or_dash, percent};

/// A heading on two lines, the amount under it, and how that is shown.
pub(crate) type Column = (&'static str, fn(&UsageRow) -> Option<u64>, fn(u64) -> String);

impl Usage {
    pub(crate) const COLUMNS: [Column; 10] = [
        ("CPU\ncounter", |row| row.cpu_ms, duration),
        ("CPU\ntrue", |row| row.true_cpu_ms, duration),
        ("Vcore-h\nreserved", |row| row.vcore_ms, |ms| decimal(ms as f64 / HOUR)),
        ("GiB-h\ncounter", |row| row.task_memory_mb_ms, gib_hours),
        ("GiB-h\nreserved", |row| row.memory_mb_ms, gib_hours),
        ("GiB-h\nused", |row| row.used_memory_mb_ms, gib_hours),
        ("Disk I/O\ncounters", UsageRow::counted_disk_bytes, bytes),
        ("Disk I/O\ntrue", |row| row.disk_bytes, bytes),
        ("Network\ncounters", UsageRow::counted_network_bytes, bytes),
        ("Network\ntrue", |row| row.network_bytes, bytes),
    ];

    /// Why the counters and the true figures differ, with this total's own numbers.
    pub(crate) fn explanations(&self) -> Vec<String> {
        let total = &self.total;
        let known = |amount: Option<u64>| amount.filter(|&amount| amount > 0);
        let replicas = known(total.hdfs_written_bytes).zip(total.replica_bytes).map(|(written, replicas)| {
            format!(
                "HDFS_BYTES_WRITTEN ({}) counts one replica. Disks take them all, and the network all but the first: \
                 {} of further replicas.",
                bytes(written),
                bytes(replicas)
            )
        });
        let local = known(total.counted_network_bytes()).and(total.network_bytes).map(|_| {
            let [read, remote_read, shuffled, remote_shuffle] =
                [total.hdfs_read_bytes, total.remote_input_bytes, total.shuffle_bytes, total.remote_shuffle_bytes]
                    .map(|amount| or_dash(amount, bytes));
            format!(
                "Local reads and same-node shuffle never touch the network. The counters show {read} read and \
                 {shuffled} shuffled; over all attempts, {remote_read} and {remote_shuffle} crossed it."
            )
        });
        let missing = total.wasted_ms.map(|wasted| {
            let wasted = if wasted > 0 { format!(" ({} of container time)", duration(wasted)) } else { String::new() };
            format!(
                "Task counters leave out failed, killed and overtaken attempts{wasted}, and the master's container."
            )
        });
        let memory = known(total.memory_mb_ms).zip(total.used_memory_mb_ms).map(|(reserved, used)| {
            format!(
                "PHYSICAL_MEMORY_BYTES ({}) adds up snapshots that were never held at once, so memory is shown over \
                 time: {} of what was reserved was used.",
                or_dash(total.physical_memory_bytes, bytes),
                percent(used as f64 / reserved as f64)
            )
        });
        let uber = (total.uber_jobs > 0).then(|| {
            let jobs = counted(total.uber_jobs, "uber job");
            format!("Tasks that share a JVM repeat each other's file system counts, which inflates those of {jobs}.")
        });
        [replicas, local, missing, memory, uber].into_iter().flatten().collect()
    }

    /// How far the figures can be trusted.
    pub(crate) fn caveats(&self) -> Vec<String> {
        let caveats = [
            (self.total.modelled_jobs, "the counters come from the cost model, not from a trace"),
            (self.total.opaque_jobs, "only the containers are known; CPU, disk and network leave them out"),
        ];
        let all = counted(self.total.jobs, "job");
        let apply = caveats.into_iter().filter(|&(jobs, _)| jobs > 0);
        apply.map(|(jobs, caveat)| format!("For {} of {all} {caveat}.", count(jobs))).collect()
    }
}

fn gib_hours(mb_ms: u64) -> String {
    decimal(mb_ms as f64 / GIB_HOUR)
}

impl Display for Usage {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let per_job = self.rows.iter().any(|row| row.name.is_some());
        let priced = self.total.cost.is_some();
        let first = [Some(self.heading), self.subheading, Some(if per_job { "Name" } else { ">Jobs" })];
        let first = first.into_iter().flatten().map(str::to_owned);
        let custom = self.total.resource_ms.keys().map(|name| format!(">{name}\nhours"));
        let amounts = Usage::COLUMNS.map(|(heading, ..)| format!(">{heading}")).into_iter().chain(custom);
        let mut table = Table::new(first.chain(amounts).chain(priced.then(|| ">Cost".to_owned())));
        for row in self.rows.iter().chain([&self.total]) {
            let second = if per_job { row.name.clone().unwrap_or_default() } else { count(row.jobs) };
            let custom = self.custom_amounts(row).map(|held| decimal(held as f64 / HOUR));
            let amounts = Usage::COLUMNS.map(|(_, amount, show)| or_dash(amount(row), show)).into_iter().chain(custom);
            let cost = priced.then(|| or_dash(row.cost, decimal));
            let subgroup = self.subheading.map(|_| row.subgroup.clone().unwrap_or_default());
            table.row(
                [Some(row.group.clone()), subgroup, Some(second)].into_iter().flatten().chain(amounts).chain(cost),
            );
        }
        write!(f, "{table}")?;
        for (heading, lines) in [("Why the counters mislead", self.explanations()), ("Notes", self.caveats())] {
            if !lines.is_empty() {
                writeln!(f, "\n{heading}\n  {}", lines.join("\n  "))?;
            }
        }
        Ok(())
    }
}
