//! Recounts the ledger's running totals from the containers themselves.

use yarnsim_model::Resource;

use super::{Ledger, ResourceUsage, RmContainer, RmContainerState};

impl Ledger {
    /// Describes the first total that does not add up, or the first node with more memory granted than it has.
    pub fn audit(&self) -> Result<(), String> {
        self.audit_nodes()?;
        self.audit_partitions()?;
        self.audit_queues()
    }

    fn audit_nodes(&self) -> Result<(), String> {
        let mut live = 0;
        for (id, node) in self.nodes() {
            let occupied: Resource = node.containers.iter().map(|container| container.size).sum();
            agree(&node.name, node.total - node.free, occupied)?;
            if node.free.memory_mb() < 0 && !self.is_decommissioning(id) && !node.may_be_overcommitted {
                return Err(format!("{} is over-committed: {} free", node.name, node.free));
            }
            for container in node.containers.iter().filter(is_live) {
                agree("a container's node", self.locate(container.id), Some(id))?;
                live += 1;
            }
        }
        agree("live containers", self.apps.iter().map(|(_, app)| app.live_containers).sum::<u32>(), live)?;
        let with_room = self.nodes().filter(|(_, node)| node.free.memory_mb() >= self.minimum.memory_mb());
        let with_room: Vec<usize> = with_room.map(|(id, _)| id.index()).collect();
        agree("the number of nodes with room", self.nodes_with_room as usize, with_room.len())?;
        agree("nodes with room", self.has_room_by_node.ones().collect(), with_room)
    }

    fn audit_partitions(&self) -> Result<(), String> {
        for partition in self.partitions() {
            let nodes = || self.nodes().map(|(_, node)| node).filter(|node| node.partition == partition);
            agree("a partition's nodes", self.partition_node_count(partition) as usize, nodes().count())?;
            agree("a partition's size", self.partition_total(partition), nodes().map(|node| node.total).sum())?;
            let masters = nodes().flat_map(|node| &node.containers).filter(|it| it.is_master && is_live(it));
            let masters_mb = masters.map(|master| master.size.memory_mb()).sum();
            agree("a partition's masters", self.masters_memory_mb(partition), masters_mb)?;
        }
        Ok(())
    }

    fn audit_queues(&self) -> Result<(), String> {
        let mut counted = vec![vec![ResourceUsage::default(); self.labels.len()]; self.queues.len()];
        for (_, app) in self.apps.iter() {
            let by_partition = self.count_usage(app);
            let booked = ResourceUsage { allocated: app.allocated, reserved: app.reserved, pending: app.pending };
            agree("an application", booked, total(&by_partition))?;
            for queue in self.path_to_root(app.queue) {
                for (sum, &usage) in counted[queue.index()].iter_mut().zip(&by_partition) {
                    sum.add(usage, 1);
                }
            }
        }
        for (queue, by_partition) in self.queues.iter().zip(counted) {
            agree(&queue.path, queue.total, total(&by_partition))?;
            agree(&queue.path, self.partitions().map(|partition| *queue.usage(partition)).collect(), by_partition)?;
        }
        Ok(())
    }
}

fn is_live(container: &&RmContainer) -> bool {
    container.state != RmContainerState::Stopping
}

fn total(parts: &[ResourceUsage]) -> ResourceUsage {
    let mut total = ResourceUsage::default();
    parts.iter().for_each(|&part| total.add(part, 1));
    total
}

fn agree<T: PartialEq + std::fmt::Debug>(what: &str, booked: T, counted: T) -> Result<(), String> {
    if booked == counted { Ok(()) } else { Err(format!("{what}: booked {booked:?}, counted {counted:?}")) }
}
