//! What operators ask of the ResourceManager: refresh the queues, and decommission a node gracefully. Hadoop's
//! `AdminService`, and the `DECOMMISSIONING` state of `RMNodeImpl`.

use std::cmp::Reverse;
use std::sync::Arc;

use yarnsim_model::{Allocations, NodeId, NodeUpdateType, Refusal, Resource, Settings, Time};

use super::{Effect, ResourceManager};
use crate::ledger::SchedulerNode;
use crate::{Change, Ledger};

impl ResourceManager {
    /// As `yarn rmadmin -refreshQueues`, with the whole new configuration. Beyond the scheduler's own file, only the
    /// maximum allocation and Capacity's preemption are read again. A refusal leaves the old configuration in force.
    pub fn refresh_queues(
        &mut self,
        now: Time,
        settings: &Settings,
        allocations: &Arc<Allocations>,
    ) -> Result<(), Refusal> {
        self.advance_for_change(now);
        let fresh =
            Ledger::new(settings, self.ledger.labels()).map_err(|error| Refusal::Rejected(error.to_string()))?;
        if (fresh.resource_types(), fresh.version()) != (self.ledger.resource_types(), self.ledger.version()) {
            return Err(Refusal::Rejected("A refresh cannot change the types of resource or the version.".to_owned()));
        }
        let old_maximum = self.ledger.configured_maximum();
        self.ledger.set_configured_maximum(fresh.configured_maximum().max_each(self.ledger.minimum_allocation()));
        if let Err(reason) = self.scheduler.refresh(&mut self.ledger, settings, allocations) {
            self.ledger.set_configured_maximum(old_maximum);
            return Err(Refusal::Rejected(reason));
        }
        self.apps.ids().into_iter().for_each(|id| self.follow_queue(id));
        self.ledger.touch_leaves();
        Ok(())
    }

    /// From its next heartbeat on, the node's capacity is only what it holds. It stays until it is removed.
    pub fn start_decommissioning(&mut self, now: Time, node: NodeId) {
        if self.ledger.is_active(node) {
            self.advance_for_change(now);
            if !self.ledger.is_decommissioning(node) {
                self.node_updates.add(node, NodeUpdateType::Decommissioning);
            }
            self.ledger.start_decommissioning(node);
            self.effects.push(Effect::NodeHasUpdates(node));
        }
    }

    /// Gives a node that is being decommissioned its capacity back.
    pub fn recommission(&mut self, now: Time, node: NodeId) {
        self.advance(now);
        if let Some(total) = self.ledger.stop_decommissioning(node) {
            self.node_updates.add(node, NodeUpdateType::Usable);
            self.resize_node(node, total);
        }
    }

    /// Hadoop shrinks the node only after the scheduler has been offered what was free. Capacity grants nothing there,
    /// but the other schedulers can grant containers that the node then has no room for.
    #[cold]
    pub(super) fn update_decommissioning_node(&mut self, node: NodeId) {
        let SchedulerNode { total, free, .. } = *self.ledger.node(node);
        self.schedule(|scheduler, ledger| scheduler.node_update(ledger, node));
        self.resize_node(node, total - free);
        if self.ledger.node(node).free != Resource::ZERO {
            self.effects.push(Effect::NodeHasUpdates(node));
        }
    }

    fn resize_node(&mut self, node: NodeId, total: Resource) {
        self.schedule(|scheduler, ledger| {
            let before = ledger.node(node).total;
            if before == total {
                return Change::None;
            }
            ledger.resize_node(node, total);
            scheduler.node_resized(ledger, node, before);
            kill_if_overcommitted(ledger, node);
            Change::Some
        });
    }
}

/// The newest containers go first and masters last, until the rest fit.
fn kill_if_overcommitted(ledger: &mut Ledger, node: NodeId) {
    let (mut free, mut containers) = (ledger.node(node).free, Vec::from(ledger.node(node).containers.clone()));
    containers.sort_by_key(|held| (held.is_master, Reverse(held.granted)));
    for held in containers {
        if free.memory_mb() < 0 {
            ledger.preempt(held.id);
            free += held.size;
        }
    }
}
