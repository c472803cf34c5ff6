//! The scheduler's queues, as YARN's REST API has them.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use yarnsim_model::Resource;
use yarnsim_yarn::QueueMetric;
use yarnsim_yarn::ledger::{Ledger, QueueId};

use super::{amount, decimal};
use crate::rm::State;

/// What a queue and its descendants hold.
#[derive(Clone, Default)]
pub struct Census<'a> {
    active_apps: u64,
    pending_apps: u64,
    pub allocated: u64,
    pub reserved: u64,
    pub pending: u64,
    /// Only a leaf has any.
    users: BTreeMap<&'a str, User>,
}

#[derive(Clone, Default)]
struct User {
    used: Resource,
    active_apps: u64,
    pending_apps: u64,
}

/// Indexed by [`QueueId`].
pub fn census(ledger: &Ledger) -> Vec<Census<'_>> {
    let mut queues = vec![Census::default(); ledger.queues().len()];
    for (_, app) in ledger.apps().iter() {
        let pending: u64 = app.asks.wanted().map(|set| u64::from(set.count())).sum();
        let user = queues[app.queue.index()].users.entry(ledger.user_name(app.user)).or_default();
        user.used += app.allocated + app.reserved;
        *(if app.activated { &mut user.active_apps } else { &mut user.pending_apps }) += 1;
        for queue in ledger.path_to_root(app.queue) {
            let census = &mut queues[queue.index()];
            *(if app.activated { &mut census.active_apps } else { &mut census.pending_apps }) += 1;
            census.allocated += u64::from(app.live_containers);
            census.reserved += app.reservations.len() as u64;
            census.pending += pending;
        }
    }
    queues
}

pub fn scheduler_info(state: &State) -> Value {
    let queues = Queues { state, ledger: state.rm.ledger(), census: census(state.rm.ledger()) };
    match state.rm.scheduler().name() {
        "capacity" => with(queues.capacity(QueueId::ROOT), json!({ "type": "capacityScheduler" })),
        "fair" => json!({ "type": "fairScheduler", "rootQueue": queues.fair(QueueId::ROOT) }),
        _ => queues.fifo(),
    }
}

struct Queues<'a> {
    state: &'a State,
    ledger: &'a Ledger,
    census: Vec<Census<'a>>,
}

impl Queues<'_> {
    fn common(&self, id: QueueId) -> Value {
        let value = |fact| match fact {
            QueueMetric::Number(number) => decimal(number).into(),
            QueueMetric::Count(count) => count.into(),
            QueueMetric::Flag(flag) => flag.into(),
            QueueMetric::Text(text) => text.into(),
            QueueMetric::Resource(resource) => json!(amount(resource)),
        };
        let facts = self.state.rm.scheduler().queue_facts(self.ledger, id).into_iter();
        let Census { allocated, reserved, pending, .. } = self.census[id.index()];
        let counts =
            json!({ "allocatedContainers": allocated, "reservedContainers": reserved, "pendingContainers": pending });
        with(facts.map(|(name, fact)| (name, value(fact))).collect(), counts)
    }

    fn capacity(&self, id: QueueId) -> Value {
        let (queue, census) = (self.ledger.queue(id), &self.census[id.index()]);
        let common = json!({
            "queueName": queue.name(),
            "queuePath": &*queue.path,
            "numApplications": census.active_apps + census.pending_apps,
            "resourcesUsed": amount(queue.total.allocated + queue.total.reserved),
        });
        let own = match queue.children.as_slice() {
            [] => json!({
                "type": "capacitySchedulerLeafQueueInfo",
                "numActiveApplications": census.active_apps,
                "numPendingApplications": census.pending_apps,
                "numContainers": census.allocated + census.reserved,
                "users": { "user": self.users(id) },
            }),
            children => {
                json!({ "queues": { "queue": children.iter().map(|&child| self.capacity(child)).collect::<Value>() } })
            }
        };
        with(with(self.common(id), common), own)
    }

    fn users(&self, queue: QueueId) -> Value {
        let user = |(name, user): (_, &User)| {
            json!({
                "username": name,
                "resourcesUsed": amount(user.used),
                "numActiveApplications": user.active_apps,
                "numPendingApplications": user.pending_apps,
            })
        };
        self.census[queue.index()].users.iter().map(user).collect()
    }

    fn fair(&self, id: QueueId) -> Value {
        let (queue, census) = (self.ledger.queue(id), &self.census[id.index()]);
        let common = json!({
            "queueName": &*queue.path,
            "usedResources": amount(queue.total.allocated),
            "reservedResources": amount(queue.total.reserved),
            "clusterResources": amount(self.ledger.cluster_total()),
        });
        let own = match queue.children.as_slice() {
            [] if id != QueueId::ROOT => json!({
                "type": "fairSchedulerLeafQueueInfo",
                "numActiveApps": census.active_apps,
                "numPendingApps": census.pending_apps,
            }),
            children => {
                json!({ "childQueues": { "queue": children.iter().map(|&child| self.fair(child)).collect::<Value>() } })
            }
        };
        with(with(self.common(id), common), own)
    }

    fn fifo(&self) -> Value {
        let total = self.ledger.cluster_total().memory_mb;
        let used = self.ledger.queue(QueueId::ROOT).total.allocated.memory_mb;
        json!({
            "type": "fifoScheduler",
            "capacity": 1.0,
            "usedCapacity": decimal(used as f32 / total.max(1) as f32),
            "qstate": "RUNNING",
            "minQueueMemoryCapacity": self.ledger.minimum_allocation().memory_mb,
            "maxQueueMemoryCapacity": self.ledger.maximum_allocation().memory_mb,
            "numNodes": self.ledger.node_count(),
            "usedNodeCapacity": used,
            "availNodeCapacity": total - used,
            "totalNodeCapacity": total,
            "numContainers": self.census[QueueId::ROOT.index()].allocated,
        })
    }
}

fn with(mut object: Value, more: Value) -> Value {
    if let (Value::Object(object), Value::Object(more)) = (&mut object, more) {
        object.extend(more);
    }
    object
}
