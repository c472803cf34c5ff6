//! What NodeManagers ask of the ResourceManager: register, heartbeat and leave. Hadoop's `ResourceTrackerService` and
//! `RMNodeImpl`.

use yarnsim_model::{
    ContainerId, ExitStatus, NodeHeartbeat, NodeId, NodeRegistration, NodeResponse, NodeUpdateType, Refusal, Resource,
    Time,
};

use super::application_master_service::{hand_over, next_response_id};
use super::rm_app::RmAppAttemptState;
use super::{Effect, ReportedBy, ResourceManager};
use crate::ledger::RmContainerState;

#[derive(Default)]
pub(super) struct RmNode {
    pub last_heartbeat: Time,
    /// Kept so that a repeated heartbeat gets the same answer.
    response: NodeResponse,
    /// What the next response will tell the node to stop.
    cleanup: Vec<ContainerId>,
}

impl ResourceManager {
    /// A node that registers again has restarted, and has lost whatever it ran.
    pub fn register_node(&mut self, now: Time, registration: &NodeRegistration) -> Result<(), Refusal> {
        let (id, minimum) = (registration.node, self.ledger.minimum_allocation());
        if !Resource::new(minimum.memory_mb(), minimum.vcores()).fits_in(registration.capacity) {
            let NodeRegistration { name, capacity, .. } = registration;
            return Err(Refusal::Shutdown(format!(
                "{name} has {capacity}, less than the minimum allocation {minimum}"
            )));
        }
        self.remove_node(now, id);
        self.advance_for_change(now);
        if self.nodes.len() <= id.index() {
            self.nodes.resize_with(id.index() + 1, RmNode::default);
        }
        self.nodes[id.index()] = RmNode { last_heartbeat: now, ..RmNode::default() };
        self.ledger.add_node(registration);
        self.node_updates.add(id, NodeUpdateType::Usable);
        self.scheduler.node_changed(&mut self.ledger, id);
        Ok(())
    }

    /// Applies the node's launches, then its completions, then offers it to the scheduler.
    #[inline]
    pub fn node_heartbeat(&mut self, now: Time, heartbeat: &NodeHeartbeat) -> Result<&NodeResponse, Refusal> {
        let id = heartbeat.node;
        if !self.ledger.is_active(id) {
            return Err(Refusal::Resync);
        }
        self.advance(now);
        let node = &mut self.nodes[id.index()];
        node.last_heartbeat = now;
        if heartbeat.response_id == node.response.response_id {
            node.response.response_id = next_response_id(heartbeat.response_id);
            hand_over(&mut node.cleanup, &mut node.response.cleanup);
            self.apply_updates(heartbeat);
            if self.ledger.is_decommissioning(id) {
                self.update_decommissioning_node(id);
            } else {
                self.schedule(|scheduler, ledger| scheduler.node_update(ledger, id));
            }
        } else if next_response_id(heartbeat.response_id) != node.response.response_id {
            self.remove_node(now, id);
            return Err(Refusal::Resync);
        }
        Ok(&self.nodes[id.index()].response)
    }

    /// Prefetches what the node's heartbeat will read first.
    #[inline]
    pub fn prefetch_node(&self, node: NodeId) {
        yarnsim_model::prefetch(&self.nodes, node.index(), 1);
        yarnsim_model::prefetch(std::slice::from_ref(self.ledger.node(node)), 0, 1);
    }

    /// The node has stopped heartbeating, so its room is of no use to anybody. A scheduler that does not wait for
    /// heartbeats would soon notice that.
    pub fn note_silence(&mut self, now: Time, node: NodeId) {
        if !self.ledger.is_active(node) {
            return;
        }
        self.advance(now);
        self.ledger.note_silence(node);
        self.scheduler.node_fell_silent(node);
    }

    /// The node was lost, was decommissioned or has shut down. Its containers are aborted and every master is told.
    pub fn remove_node(&mut self, now: Time, id: NodeId) {
        if !self.ledger.is_active(id) {
            return;
        }
        self.advance_for_change(now);
        self.scheduler.node_leaving(&self.ledger, id);
        let containers: Vec<ContainerId> = self.ledger.node(id).containers.iter().map(|held| held.id).collect();
        for container in containers {
            self.end_container(id, container, ExitStatus::ABORTED, ReportedBy::ResourceManager);
        }
        if self.ledger.node(id).reservation.is_some() {
            self.scheduler.drop_reservation(&mut self.ledger, id);
        }
        self.ledger.remove_node(id);
        self.scheduler.node_changed(&mut self.ledger, id);
        self.handle_ended_masters();
        self.node_updates.add(id, NodeUpdateType::Unusable);
        for app in self.apps.ids() {
            if matches!(self.apps[app].attempt.state, RmAppAttemptState::Launched | RmAppAttemptState::Running) {
                self.effects.push(Effect::AmHasUpdates(app));
            }
        }
    }

    #[inline]
    fn apply_updates(&mut self, &NodeHeartbeat { node, updates, .. }: &NodeHeartbeat) {
        for update in updates.iter().filter(|update| update.exit.is_none()) {
            match self.ledger.container_mut(node, update.id) {
                Some(held) if held.state == RmContainerState::Acquired => held.state = RmContainerState::Running,
                Some(_) => {}
                None => self.clean_up(node, update.id),
            }
        }
        for update in updates {
            if let Some(exit) = update.exit {
                self.end_container(node, update.id, exit, ReportedBy::Node);
            }
        }
    }

    /// Has the node stop a container at its next heartbeat.
    pub(super) fn clean_up(&mut self, node: NodeId, container: ContainerId) {
        self.nodes[node.index()].cleanup.push(container);
        self.effects.push(Effect::NodeHasUpdates(node));
    }
}
