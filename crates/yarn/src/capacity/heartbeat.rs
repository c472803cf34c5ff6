//! A node's heartbeat: `allocateContainersToNode` and `tryCommit` of Hadoop's `CapacityScheduler`. It traverses the
//! queues again and again, and commits what they propose.

use yarnsim_model::{AppId, Locality, NodeId, Partition, Resource};

use super::activities::HeartbeatCap;
use super::assign_containers::{QueueTraversal, TraversalEffects};
use super::config::AppOrdering;
use super::container_allocator::{Proposal, ProposalKind, RegularContainerAllocator};
use super::{CapacityScheduler, PartitionMode, used};
use crate::Ledger;
use crate::ledger::{QueueId, Reservation, SchedulerNode};

impl CapacityScheduler {
    /// Whether offering the node could change anything.
    #[inline]
    pub(super) fn is_worth_offering(&self, ledger: &Ledger, id: NodeId) -> bool {
        let is_open = |node: &SchedulerNode| {
            self.config.calculator.fits(self.config.minimum, node.free)
                && !self.exhausted_partitions.contains(&node.partition)
        };
        ledger.has_room(id) && is_open(ledger.node(id)) || ledger.is_reserved(id)
    }

    /// Whether offering any node could change anything.
    #[inline]
    pub(super) fn has_work(&self, ledger: &Ledger) -> bool {
        ledger.has_demand() && ledger.nodes_with_room() > 0 && self.exhausted_partitions.len() < ledger.labels().len()
            || ledger.queue(QueueId::ROOT).total.reserved != Resource::ZERO
    }

    /// Makes up to `most` proposals for the node. Returns whether anything changed.
    #[inline]
    pub(super) fn allocate_to_node(&mut self, ledger: &mut Ledger, node: NodeId, most: u32) -> bool {
        if let Some(&reservation) = ledger.node(node).reservation.as_deref() {
            return self.retry_reservation(ledger, node, reservation);
        }
        let mut changed = false;
        let mut off_switch = 0;
        for proposals_left in (0..most).rev() {
            if !ledger.has_demand() || !self.is_worth_offering(ledger, node) {
                break;
            }
            let mut effects = TraversalEffects::default();
            let proposal = self.propose(ledger, node, &mut effects);
            if effects.ceiling_changed {
                changed = true;
                self.exhausted_partitions.clear();
            } else if effects.keys_reached == 0 && self.config.uses_caches {
                self.exhausted_partitions.push(ledger.node(node).partition);
            }
            changed |= effects.counters_changed;
            for &app in &effects.activated_by_sort {
                ledger.activate(app);
            }
            let Some((proposal, mode)) = proposal else { break };
            let is_committed = self.commit(ledger, node, mode, &proposal);
            if !is_committed {
                self.activities.last_refusal = Some((proposal, ledger.last_change()));
            }
            changed |= is_committed;
            off_switch += u32::from(proposal.locality == Locality::OffSwitch);
            // A refused proposal counts like any other. If it changed nothing, it would only be made again.
            if proposal.kind == ProposalKind::Reserve || !(is_committed || effects.counters_changed) {
                break;
            }
            if proposals_left == 0 || off_switch >= self.config.off_switch_grants_per_heartbeat {
                let cap =
                    if proposals_left == 0 { HeartbeatCap::Containers } else { HeartbeatCap::OffSwitchContainers };
                if ledger.has_room(node) {
                    self.activities.last_cap = Some((cap, ledger.now()));
                }
                break;
            }
        }
        changed
    }

    #[inline]
    fn propose(
        &mut self,
        ledger: &Ledger,
        node: NodeId,
        effects: &mut TraversalEffects,
    ) -> Option<(Proposal, PartitionMode)> {
        let CapacityScheduler { config, tree, order, skip_cache, activities, leaves, apps, .. } = self;
        let order = order.get_mut();
        order.refresh(config, tree, ledger);
        let mode = PartitionMode::own(ledger.node(node).partition);
        QueueTraversal { config, tree, order, skip_cache, activities, ledger, apps, node, mode, effects }.run(leaves)
    }

    /// Returns false if the proposal would take the user or a queue over its limit after all, or if the node is being
    /// decommissioned.
    #[inline]
    fn commit(&mut self, ledger: &mut Ledger, node: NodeId, mode: PartitionMode, proposal: &Proposal) -> bool {
        let &Proposal { app, key, locality, size, kind, user_limit } = proposal;
        let (calculator, partition) = (self.config.calculator, mode.partition);
        let (queue, user) = (self.apps[app].queue, self.apps[app].user);
        let traded = match kind {
            ProposalKind::GrantAndUnreserve(other) => {
                ledger.node(other).reservation.as_ref().map_or(Resource::ZERO, |given| given.size)
            }
            ProposalKind::Grant | ProposalKind::Reserve => Resource::ZERO,
        };
        let of_user = self.leaves[queue.index()].users[user].usage[partition.index()].used - traded;
        let stays_within_maximum = |queue: QueueId| {
            calculator.fits(used(ledger, queue, partition) + size - traded, self.tree[queue].maximum(ledger, mode))
        };
        if calculator.scale(ledger.cluster_total()).less(user_limit, of_user)
            || !ledger.path_to_root(queue).all(stays_within_maximum)
            || ledger.is_decommissioning(node)
        {
            return false;
        }
        if kind == ProposalKind::Reserve {
            ledger.reserve(app, key, node, size);
            let counters = self.apps[app].attempt.counters(key);
            counters.add_reservation();
        } else {
            ledger.grant(app, key, node, locality, size);
            self.remove_demand_if_met(ledger, app);
        }
        if let ProposalKind::GrantAndUnreserve(other) = kind {
            self.cancel_reservation(ledger, other);
        }
        self.charge(ledger, app, partition, size);
        true
    }

    /// Fulfils, renews or cancels the node's reservation. Nobody else is offered the node.
    fn retry_reservation(
        &mut self,
        ledger: &mut Ledger,
        node: NodeId,
        Reservation { id, key, size, .. }: Reservation,
    ) -> bool {
        let (app, mode) = (id.app(), PartitionMode::own(ledger.node(node).partition));
        let Some(asks) = ledger.app(app).asks.get(key).filter(|asks| asks.count() > 0) else {
            self.cancel_reservation(ledger, node);
            return true;
        };
        let application = &mut self.apps[app];
        let queue = &self.tree[application.queue];
        // No limit applies to a node that is already reserved.
        let allocator = RegularContainerAllocator {
            config: &self.config,
            queue,
            ledger,
            app,
            node,
            mode,
            room: Resource::ZERO,
            excess: Resource::ZERO,
            user_limit: Resource::ZERO,
        };
        let counters = application.attempt.counters(key);
        let before = *counters;
        match allocator.retry_reservation(asks, counters).filter(|proposal| proposal.kind == ProposalKind::Grant) {
            _ if ledger.is_decommissioning(node) => {
                counters.re_reservations = before.re_reservations;
                *counters != before
            }
            Some(proposal) => {
                counters.remove_reservation();
                application.attempt.overcharge_mb += proposal.size.memory_mb() - size.memory_mb();
                ledger.fulfil(node, proposal.locality);
                self.remove_demand_if_met(ledger, app);
                self.mark_dirty(ledger, self.apps[app].queue);
                true
            }
            None if counters.re_reservations != before.re_reservations => {
                // A key that had reserved enough may now want more.
                self.exhausted_partitions.clear();
                true
            }
            None => *counters != before,
        }
    }

    pub(super) fn cancel_reservation(&mut self, ledger: &mut Ledger, node: NodeId) {
        let Reservation { id, key, size, .. } = ledger.unreserve(node);
        let counters = self.apps[id.app()].attempt.counters(key);
        counters.remove_reservation();
        self.charge(ledger, id.app(), ledger.node(node).partition, Resource::ZERO - size);
    }

    #[inline]
    fn remove_demand_if_met(&mut self, ledger: &Ledger, app: AppId) {
        if ledger.app(app).pending == Resource::ZERO {
            let application = &mut self.apps[app];
            self.leaves[application.queue.index()].remove_demand(application);
        }
    }

    /// Adds `change`, a container or a reservation, to the usage of the application's user. It is negative for a
    /// release.
    #[inline]
    pub(super) fn charge(&mut self, ledger: &Ledger, app: AppId, partition: Partition, change: Resource) {
        let application = &mut self.apps[app];
        let queue = application.queue;
        let leaf = &mut self.leaves[queue.index()];
        leaf.users.charge(
            self.config.calculator,
            application.user,
            partition,
            ledger.partition_total(partition),
            change,
        );
        if self.tree[queue].config.leaf.is_some_and(|leaf_config| leaf_config.ordering != AppOrdering::Fifo) {
            leaf.mark_unsorted(&mut application.attempt);
        }
        self.mark_dirty(ledger, queue);
    }
}
