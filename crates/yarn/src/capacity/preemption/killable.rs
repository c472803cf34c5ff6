//! Lazy preemption: containers whose time is up, and which run on until their room is needed. Hadoop's
//! `PreemptionManager`, and `FiCaSchedulerNode.killableContainers`.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use yarnsim_model::{ContainerId, NodeId, Partition, Resource};

use crate::capacity::{CapacityScheduler, used};
use crate::ledger::{Ledger, QueueId, RmContainer};

#[derive(Default)]
pub(in crate::capacity) struct KillableContainers {
    /// In the order in which they were marked. Some may have left their node since.
    by_node: FxHashMap<NodeId, Vec<ContainerId>>,
    by_queue: FxHashMap<(QueueId, Partition), PreemptableQueue>,
    /// Hadoop keeps no figures for the queues that were created since the last refresh.
    pub known_queues: usize,
}

#[derive(Default)]
struct PreemptableQueue {
    /// As in Hadoop, a container that is marked twice is added twice and taken off once.
    total: Resource,
    containers: BTreeMap<ContainerId, (NodeId, Resource)>,
}

impl KillableContainers {
    /// Whether none has ever been marked.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.by_node.is_empty()
    }

    /// Those that still take up room on the node, though they may have been killed.
    pub fn on_node<'a>(&'a self, ledger: &'a Ledger, node: NodeId) -> impl Iterator<Item = &'a RmContainer> {
        self.by_node.get(&node).into_iter().flatten().filter_map(move |&id| ledger.container(node, id))
    }

    /// What the node would have free without them.
    #[inline]
    pub fn room_on(&self, ledger: &Ledger, node: NodeId) -> Resource {
        let free = ledger.node(node).free;
        if self.is_empty() { free } else { free + self.on_node(ledger, node).map(|held| held.size).sum() }
    }

    /// What those of the queue, and of the queues under it, hold.
    #[inline]
    pub fn in_queue(&self, queue: QueueId, partition: Partition) -> Resource {
        if self.is_empty() {
            return Resource::ZERO;
        }
        self.by_queue.get(&(queue, partition)).map_or(Resource::ZERO, |of_queue| of_queue.total)
    }

    pub fn contains(&self, ledger: &Ledger, node: NodeId, id: ContainerId) -> bool {
        let of_root = self.by_queue.get(&(QueueId::ROOT, ledger.node(node).partition));
        of_root.is_some_and(|of_root| of_root.containers.contains_key(&id))
    }

    pub(super) fn add(&mut self, ledger: &Ledger, node: NodeId, id: ContainerId, size: Resource) {
        let on_node = self.by_node.entry(node).or_default();
        on_node.extend((!on_node.contains(&id)).then_some(id));
        on_node.retain(|&id| ledger.container(node, id).is_some());
        let Some(app) = ledger.apps().get(id.app()).filter(|app| app.queue.index() < self.known_queues) else { return };
        for queue in ledger.path_to_root(app.queue) {
            let of_queue = self.by_queue.entry((queue, ledger.node(node).partition)).or_default();
            of_queue.total += size;
            of_queue.containers.insert(id, (node, size));
        }
    }

    /// A container or a reservation no longer counts against its queue.
    #[inline]
    pub fn remove(&mut self, ledger: &Ledger, node: NodeId, id: ContainerId) {
        if self.is_empty() {
            return;
        }
        for queue in ledger.path_to_root(ledger.app(id.app()).queue) {
            if let Some(of_queue) = self.by_queue.get_mut(&(queue, ledger.node(node).partition)) {
                of_queue.total -= of_queue.containers.remove(&id).map_or(Resource::ZERO, |(_, size)| size);
            }
        }
    }
}

impl CapacityScheduler {
    /// Kills those of the victims that are not in `leaf`. Hadoop counts on the room of the others, but spares them.
    pub(in crate::capacity) fn kill_for(
        &mut self,
        ledger: &mut Ledger,
        leaf: QueueId,
        victims: &[RmContainer],
        node: NodeId,
    ) {
        for victim in victims {
            // Even one that is killed holds its room until the node reports its end.
            ledger.allow_overcommit(node);
            if ledger.app(victim.id.app()).queue != leaf {
                self.kill_now(ledger, node, victim.id);
            }
        }
    }

    /// Hadoop's `killContainersToEnforceMaxQueueCapacity`, for each parent of a leaf that has been given a container.
    pub(in crate::capacity) fn enforce_maximums(&mut self, ledger: &mut Ledger, leaf: QueueId, partition: Partition) {
        let scale = self.config.calculator.scale(ledger.partition_total(partition));
        for parent in Vec::from_iter(ledger.path_to_root(leaf).skip(1)) {
            let of_queue = self.killable.by_queue.get(&(parent, partition));
            for (id, (node, _)) in of_queue.map(|of_queue| of_queue.containers.clone()).unwrap_or_default() {
                if scale.less(self.tree[parent].share(partition).maximum, used(ledger, parent, partition)) {
                    self.kill_now(ledger, node, id);
                }
            }
        }
    }

    fn kill_now(&mut self, ledger: &mut Ledger, node: NodeId, id: ContainerId) {
        if let Some(held) = ledger.preempt_now(node, id) {
            crate::Scheduler::container_released(self, ledger, node, &held);
        }
    }
}
