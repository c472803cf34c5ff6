//! Recounts the books from the containers themselves, as a second route to the running totals.

use yarnsim_model::Resource;

use super::{Ledger, ResourceUsage, RmContainerState};

impl Ledger {
    /// Describes the first total that does not add up, or the first node with more memory granted than it has.
    pub fn audit(&self) -> Result<(), String> {
        let mut queues = vec![ResourceUsage::default(); self.queues.len()];
        let mut live = 0;
        for (id, node) in self.nodes() {
            let occupied: Resource = node.containers.iter().map(|held| held.size).sum();
            agree(&node.name, node.total - node.free, occupied)?;
            if node.free.memory_mb < 0 {
                return Err(format!("{} is over-committed: {} free", node.name, node.free));
            }
            for held in node.containers.iter().filter(|held| held.state != RmContainerState::Stopping) {
                agree("a container's node", self.locate(held.id), Some(id))?;
                live += 1;
            }
        }
        agree("live containers", self.apps.iter().map(|(_, app)| app.live_containers).sum::<u32>(), live)?;
        let roomy =
            self.nodes().filter(|(_, node)| node.free.memory_mb >= self.minimum.memory_mb).map(|(id, _)| id.index());
        agree("nodes with room", self.roomy.ones().collect::<Vec<_>>(), roomy.collect())?;
        agree("their number", self.nodes_with_room as usize, self.roomy.count_ones(..))?;
        for (_, app) in self.apps.iter() {
            let counted = ResourceUsage {
                allocated: app
                    .containers()
                    .filter_map(|(id, node)| self.container(node, id))
                    .map(|held| held.size)
                    .sum(),
                reserved: app.reservations.iter().flat_map(|&node| &self.node(node).reservation).map(|r| r.size).sum(),
                pending: app.asks.wanted().map(|set| set.size() * set.count().into()).sum(),
            };
            let booked = ResourceUsage { allocated: app.allocated, reserved: app.reserved, pending: app.pending };
            agree("an application", booked, counted)?;
            for queue in self.path_to_root(app.queue) {
                let tally = &mut queues[queue.index()];
                tally.allocated += counted.allocated;
                tally.reserved += counted.reserved;
                tally.pending += counted.pending;
            }
        }
        self.queues.iter().zip(queues).try_for_each(|(queue, counted)| agree(&queue.path, queue.total, counted))
    }
}

fn agree<T: PartialEq + std::fmt::Debug>(what: &str, booked: T, counted: T) -> Result<(), String> {
    if booked == counted { Ok(()) } else { Err(format!("{what}: booked {booked:?}, counted {counted:?}")) }
}
