//! The scheduler's queues, as Hadoop's `SchedulerInfo`.

use std::collections::BTreeMap;

use axum::response::Response;
use yarnsim_model::{AppId, Partition, Resource};
use yarnsim_yarn::ledger::{Ledger, QueueId};
use yarnsim_yarn::{Diagnostics, Facts, QueueMetric, facts};

use super::json;
use crate::rm::{Rm, State};

/// What a queue and its descendants hold.
#[derive(Clone, Default)]
pub struct QueueCounts<'a> {
    apps: u64,
    activated_apps: u64,
    apps_with_containers: u64,
    /// Containers, in the default partition if the scheduler [has partitions](has_partitions).
    pub allocated: u64,
    pub reserved: u64,
    pub pending: u64,
    /// Allocated and reserved containers.
    pub in_all_partitions: u64,
    /// The applications of each user. Only a leaf has any.
    users: BTreeMap<&'a str, Vec<AppId>>,
}

/// Whether the scheduler keeps labelled nodes apart.
pub fn has_partitions(state: &State) -> bool {
    state.rm.scheduler().name() == "capacity"
}

/// Indexed by [`QueueId`].
pub fn count_by_queue(state: &State) -> Vec<QueueCounts<'_>> {
    let ledger = state.rm.ledger();
    let counts_all = !has_partitions(state) || ledger.labels().len() == 1;
    let is_counted = |partition| counts_all || partition == Partition::DEFAULT;
    let mut queues = vec![QueueCounts::default(); ledger.queues().len()];
    for (id, app) in ledger.apps().iter() {
        let allocated = match counts_all {
            true => app.live_containers.into(),
            false => app.containers().filter(|&(_, node)| is_counted(ledger.node(node).partition)).count() as u64,
        };
        let reserved = app.reservations.iter().filter(|&&node| is_counted(ledger.node(node).partition)).count() as u64;
        let asks = app.asks.wanted().filter(|asks| is_counted(asks.partition));
        let pending: u64 = asks.map(|asks| u64::from(asks.count())).sum();
        queues[app.queue.index()].users.entry(ledger.user_name(app.user)).or_default().push(id);
        for queue in ledger.path_to_root(app.queue) {
            let counts = &mut queues[queue.index()];
            counts.apps += 1;
            counts.activated_apps += u64::from(app.activated);
            counts.apps_with_containers += u64::from(app.live_containers > 0);
            counts.allocated += allocated;
            counts.reserved += reserved;
            counts.pending += pending;
            counts.in_all_partitions += u64::from(app.live_containers) + app.reservations.len() as u64;
        }
    }
    queues
}

pub fn scheduler(rm: &Rm) -> Response {
    let state = rm.lock();
    let (ledger, scheduler) = (state.rm.ledger(), state.rm.scheduler());
    let queues = Queues { ledger, scheduler: scheduler.diagnostics(), counts: count_by_queue(&state) };
    let info = match scheduler.name() {
        "capacity" => [facts! { "type": "capacityScheduler", "health": health() }, queues.capacity(QueueId::ROOT)],
        "fair" => [facts! { "type": "fairScheduler" }, facts! { "rootQueue": queues.fair(QueueId::ROOT) }],
        _ => [facts! { "type": "fifoScheduler" }, queues.fifo()],
    };
    drop(state);
    let info = Vec::from_iter(info.into_iter().flatten());
    json::answer(facts! { "scheduler": facts! { "schedulerInfo": info } })
}

struct Queues<'a> {
    ledger: &'a Ledger,
    scheduler: &'a dyn Diagnostics,
    counts: Vec<QueueCounts<'a>>,
}

impl Queues<'_> {
    fn capacity(&self, id: QueueId) -> Facts {
        let (queue, counts) = (self.ledger.queue(id), &self.counts[id.index()]);
        let mut info = self.scheduler.queue_facts(self.ledger, id);
        let is_leaf = is_leaf(&info);
        info.extend(facts! { "queueName": queue.name().to_owned(), "queuePath": queue.path.to_string() });
        if id != QueueId::ROOT {
            info.extend(facts! { "numApplications": counts.apps, "hideReservationQueues": false });
            info.extend(self.containers(id));
        }
        if is_leaf {
            let users = counts.users.iter().map(|(name, apps)| self.user(name, apps));
            info.extend(facts! {
                "numActiveApplications": counts.activated_apps,
                "numPendingApplications": counts.apps - counts.activated_apps,
                "numContainers": counts.in_all_partitions,
                "users": facts! { "user": QueueMetric::list(users) },
            });
        } else {
            let mut children = Vec::from_iter(queue.children.iter().map(|&child| self.capacity(child)));
            children.sort_by_key(|child| !self::is_leaf(child));
            info.extend(facts! { "queues": facts! { "queue": QueueMetric::list(children) } });
        }
        info
    }

    fn user(&self, name: &str, apps: &[AppId]) -> Facts {
        let activated = || apps.iter().map(|&app| self.ledger.app(app)).filter(|app| app.activated);
        let counts = facts! {
            "username": name.to_owned(),
            "numActiveApplications": activated().count() as u64,
            "numPendingApplications": (apps.len() - activated().count()) as u64,
            "isActive": activated().any(|app| app.asks.has_demand()),
        };
        [counts, self.scheduler.user_facts(self.ledger, apps[0])].concat()
    }

    /// `None` for a queue that an application named and that was never created.
    fn fair(&self, id: QueueId) -> Option<Facts> {
        let (queue, counts) = (self.ledger.queue(id), &self.counts[id.index()]);
        let mut info = Some(self.scheduler.queue_facts(self.ledger, id)).filter(|facts| !facts.is_empty())?;
        let children = Vec::from_iter(queue.children.iter().filter_map(|&child| self.fair(child)));
        let is_leaf = is_leaf(&info);
        info.extend(self.containers(id));
        info.extend(facts! {
            "queueName": queue.path.to_string(),
            "childQueues": (!children.is_empty()).then(|| facts! { "queue": QueueMetric::list(children) }),
            "numActiveApps": is_leaf.then_some(counts.apps_with_containers),
            "numPendingApps": is_leaf.then_some(counts.apps - counts.apps_with_containers),
        });
        Some(info)
    }

    fn fifo(&self) -> Facts {
        let total = self.ledger.cluster_total().memory_mb();
        let used = self.ledger.queue(QueueId::ROOT).total.allocated.memory_mb();
        facts! {
            "capacity": 1.0,
            "usedCapacity": used as f32 / total.max(1) as f32,
            "qstate": "RUNNING",
            "minQueueMemoryCapacity": self.ledger.minimum_allocation().memory_mb(),
            "maxQueueMemoryCapacity": self.ledger.maximum_allocation().memory_mb(),
            "numNodes": self.ledger.node_count(),
            "usedNodeCapacity": used,
            "availNodeCapacity": total - used,
            "totalNodeCapacity": total,
            "numContainers": self.counts[QueueId::ROOT.index()].allocated,
        }
    }

    fn containers(&self, id: QueueId) -> Facts {
        let QueueCounts { allocated, reserved, pending, .. } = self.counts[id.index()];
        facts! { "allocatedContainers": allocated, "reservedContainers": reserved, "pendingContainers": pending }
    }
}

/// Only a leaf names its type. Having no children does not tell, since a parent may create them later.
fn is_leaf(queue: &Facts) -> bool {
    queue.iter().any(|(name, value)| *name == "type" && *value != QueueMetric::Unset)
}

/// Hadoop's `CapacitySchedulerHealthInfo` before its first operation. The simulator keeps no such log.
fn health() -> Facts {
    let operations = ["last-allocation", "last-release", "last-preemption", "last-reservation"]
        .map(|name| facts! { "operation": name, "nodeId": "N/A", "containerId": "N/A", "queue": "N/A" });
    let details = ["releases", "allocations", "reservations"]
        .map(|name| facts! { "operation": name, "count": 0, "resources": Resource::ZERO });
    facts! {
        "lastrun": 0,
        "operationsInfo": QueueMetric::list(operations),
        "lastRunDetails": QueueMetric::list(details),
    }
}
