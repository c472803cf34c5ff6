//! The scheduler's queues, as YARN's REST API has them.

use serde_json::{Value, json};
use yarnsim_model::Resource;
use yarnsim_yarn::Fact;
use yarnsim_yarn::ledger::{Ledger, QueueId};

use crate::rm::State;

/// What a queue and its descendants hold.
#[derive(Clone, Copy, Default)]
pub struct Census {
    active_apps: u64,
    pending_apps: u64,
    pub allocated: u64,
    pub reserved: u64,
    pub pending: u64,
}

/// Indexed by [`QueueId`].
pub fn census(ledger: &Ledger) -> Vec<Census> {
    let mut queues = vec![Census::default(); ledger.queues().len()];
    for (_, app) in ledger.apps().iter() {
        let pending: u64 = app.asks.wanted().map(|set| u64::from(set.count())).sum();
        for queue in ledger.lineage(app.queue) {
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
    census: Vec<Census>,
}

impl Queues<'_> {
    fn common(&self, id: QueueId) -> Value {
        let value = |fact| match fact {
            Fact::Number(number) => decimal(number),
            Fact::Count(count) => count.into(),
            Fact::Flag(flag) => flag.into(),
            Fact::Text(text) => text.into(),
            Fact::Resource(amount) => resource(amount),
        };
        let facts = self.state.rm.scheduler().queue_facts(self.ledger, id).into_iter();
        let Census { allocated, reserved, pending, .. } = self.census[id.index()];
        let counts =
            json!({ "allocatedContainers": allocated, "reservedContainers": reserved, "pendingContainers": pending });
        with(facts.map(|(name, fact)| (name, value(fact))).collect(), counts)
    }

    fn capacity(&self, id: QueueId) -> Value {
        let (queue, census) = (self.ledger.queue(id), self.census[id.index()]);
        let common = json!({
            "queueName": queue.name(),
            "queuePath": &*queue.path,
            "numApplications": census.active_apps + census.pending_apps,
            "resourcesUsed": resource(queue.total.allocated + queue.total.reserved),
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
        let mut users = std::collections::BTreeMap::<&str, (Resource, u32, u32)>::new();
        for (_, app) in self.ledger.apps().iter().filter(|(_, app)| app.queue == queue) {
            let (used, active, pending) = users.entry(self.ledger.user_name(app.user)).or_default();
            *used += app.allocated + app.reserved;
            *(if app.activated { active } else { pending }) += 1;
        }
        let user = |(name, (used, active, pending))| {
            json!({
                "username": name,
                "resourcesUsed": resource(used),
                "numActiveApplications": active,
                "numPendingApplications": pending,
            })
        };
        users.into_iter().map(user).collect()
    }

    fn fair(&self, id: QueueId) -> Value {
        let (queue, census) = (self.ledger.queue(id), self.census[id.index()]);
        let common = json!({
            "queueName": &*queue.path,
            "usedResources": resource(queue.total.allocated),
            "reservedResources": resource(queue.total.reserved),
            "clusterResources": resource(self.ledger.cluster_total()),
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

pub fn resource(amount: Resource) -> Value {
    json!({ "memory": amount.memory_mb, "vCores": amount.vcores })
}

/// With a float's own digits, as Hadoop prints it: 33.3 and not 33.29999923706055.
pub fn decimal(number: f32) -> Value {
    number.to_string().parse::<f64>().unwrap_or_default().into()
}

fn with(mut object: Value, more: Value) -> Value {
    if let (Value::Object(object), Value::Object(more)) = (&mut object, more) {
        object.extend(more);
    }
    object
}
