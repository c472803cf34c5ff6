//! Finds what keeps an application from its next container.

use yarnsim_model::{AppId, Cause, Partition, Reason, Resource};

use crate::ledger::{Ledger, Node};
use crate::{Scheduler, keys};

/// With less than this share of its memory free, a cluster in which nothing fits is simply full.
const NOTABLE_FREE_PERCENT: i64 = 5;

/// The application must have demand. Limits on starting come first, then room, then the scheduler's other checks.
pub(crate) fn find(ledger: &Ledger, scheduler: &dyn Scheduler, id: AppId, first_in_line: bool) -> Reason {
    let app = ledger.app(id);
    let asks = app.asks.wanted().next().expect("the application has demand");
    let (size, partition) = (asks.size(), asks.partition);
    let needed = if scheduler.counts_cpu() { size } else { Resource::new(size.memory_mb, i64::MIN) };
    let usable = |node: &Node| {
        let borrowable = partition == Partition::DEFAULT && !ledger.labels()[node.partition.index()].exclusive;
        (node.partition == partition || borrowable && !app.awaits_master) && node.reservation.is_none()
    };
    let fits = ledger.roomy_nodes().any(|(_, node)| needed.fits_in(node.free) && usable(node));
    match scheduler.obstacle(ledger, id, asks.key) {
        Some(reason) if fits || matches!(reason.cause, Cause::AmLimit | Cause::RunningAppLimit) => reason,
        None if fits => Reason::new(Cause::Heartbeats, ""),
        _ => lack_of_room(ledger, size, partition, first_in_line),
    }
}

fn lack_of_room(ledger: &Ledger, size: Resource, partition: Partition, first_in_line: bool) -> Reason {
    let total = ledger.partition_total(partition).memory_mb;
    let used = ledger.queue(crate::ledger::QueueId::ROOT).tally(partition).allocated.memory_mb;
    let masters = ledger.masters_memory_mb(partition);
    if total == 0 {
        Reason::new(Cause::NoNodeFits, "no node that it may use was up")
    } else if masters * 2 >= total {
        Reason::new(Cause::AmsHoldCluster, format!("application masters held {masters} of the cluster's {total} MB"))
    } else if (total - used) * 100 >= total * NOTABLE_FREE_PERCENT && total - used >= size.memory_mb {
        no_node_fits(ledger, size, partition, total - used)
    } else if first_in_line {
        Reason::new(Cause::ClusterFull, format!("{used} of the cluster's {total} MB were in use"))
    } else {
        let detail = format!("{used} of the cluster's {total} MB were in use, and other jobs came first");
        Reason::new(Cause::BehindOtherJobs, detail)
    }
}

fn no_node_fits(ledger: &Ledger, size: Resource, partition: Partition, free_mb: i64) -> Reason {
    let nodes = || ledger.nodes().map(|(_, node)| node).filter(|node| node.partition == partition);
    let minimum = ledger.minimum_allocation().memory_mb;
    let Resource { memory_mb, vcores } = size;
    let reason = |detail| Reason::new(Cause::NoNodeFits, detail);
    match nodes().filter(|node| node.reservation.is_none()).max_by_key(|node| node.free.memory_mb) {
        None => reason(format!("{free_mb} MB were free, but every node was reserved")),
        Some(node) if node.free.memory_mb >= memory_mb => {
            reason(format!("{free_mb} MB were free, but no node with {memory_mb} MB also had {vcores} vcores free"))
                .governed_by("yarn.nodemanager.resource.cpu-vcores", node.total.vcores)
        }
        Some(node) if node.free.memory_mb < minimum => {
            let largest = node.free.memory_mb;
            reason(format!(
                "{free_mb} MB were stranded in remainders of up to {largest} MB, below the smallest container"
            ))
            .governed_by(keys::MINIMUM_MB.name, minimum)
        }
        Some(node) => {
            let largest = node.free.memory_mb;
            reason(format!(
                "{free_mb} MB of memory were free, but at most {largest} MB on one node, and it needs {memory_mb}"
            ))
            .governed_by("yarn.nodemanager.resource.memory-mb", node.total.memory_mb)
        }
    }
}
