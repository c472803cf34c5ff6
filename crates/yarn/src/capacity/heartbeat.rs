//! A node's heartbeat: `allocateContainersToNode` and `tryCommit` of Hadoop's `CapacityScheduler`. It traverses the
//! queues again and again, and commits what they propose.

use yarnsim_model::{AppId, HadoopVersion, Locality, NodeId, Partition, Resource};

use super::activities::HeartbeatCap;
use super::assign_containers::{QueueTraversal, TraversalEffects};
use super::config::AppOrdering;
use super::container_allocator::{Proposal, ProposalKind, RegularContainerAllocator};
use super::multi_node::CandidateNodeSet;
use super::{CapacityScheduler, PartitionMode, used};
use crate::Ledger;
use crate::ledger::{QueueId, Reservation, RmContainer, RmContainerState};

impl CapacityScheduler {
    /// Whether offering the node could change anything.
    #[inline]
    pub(super) fn is_worth_offering(&self, ledger: &Ledger, node: NodeId) -> bool {
        self.sorter.is_some()
            || ledger.is_reserved(node)
            || self.has_room_on(ledger, node) && !self.exhausted_partitions.contains(&ledger.node(node).partition)
    }

    #[inline]
    fn has_room_on(&self, ledger: &Ledger, node: NodeId) -> bool {
        (ledger.has_room(node) || !self.killable.is_empty())
            && self.config.calculator.fits(self.config.minimum, self.killable.room_on(ledger, node))
    }

    /// Whether offering any node could change anything.
    #[inline]
    pub(super) fn has_work(&self, ledger: &Ledger) -> bool {
        let may_offer_a_node = ledger.nodes_with_room() > 0 || !self.killable.is_empty() || self.sorter.is_some();
        ledger.has_demand() && may_offer_a_node && self.exhausted_partitions.len() < ledger.labels().len()
            || ledger.queue(QueueId::ROOT).total.reserved != Resource::ZERO
    }

    /// Makes up to `most` proposals for the node, or under multi-node placement for its partition. Returns whether
    /// anything changed.
    #[inline]
    pub(super) fn allocate_to_node(&mut self, ledger: &mut Ledger, node: NodeId, most: u32) -> bool {
        if self.sorter.is_none() && ledger.node(node).reservation.is_some() {
            return self.retry_reservation(ledger, node);
        }
        let partition = ledger.node(node).partition;
        let mut changed = false;
        let mut off_switch = 0;
        for proposals_left in (0..most).rev() {
            // Hadoop 3.3 retries reservations only in a partition that is full, and then does nothing else.
            let is_3_3 = self.sorter.is_some() && self.config.version == HadoopVersion::V3_3;
            if is_3_3 && self.is_full(ledger, partition) {
                return self.retry_reservations(ledger, partition) || changed;
            }
            let has_retried = self.sorter.is_some() && !is_3_3 && self.retry_reservations(ledger, partition);
            changed |= has_retried;
            if !ledger.has_demand() || self.exhausted_partitions.contains(&partition) {
                break;
            }
            let mut effects = TraversalEffects::default();
            let Some(proposal) = self.propose(ledger, node, &mut effects) else { break };
            if effects.ceiling_changed {
                changed = true;
                self.exhausted_partitions.clear();
            } else if effects.keys_reached == 0 && self.config.uses_caches {
                self.exhausted_partitions.push(partition);
            }
            changed |= effects.counters_changed;
            for &app in &effects.activated_by_sort {
                ledger.activate(app);
            }
            let Some((proposal, mode)) = proposal else { break };
            let is_committed = self.commit(ledger, mode, &proposal);
            if !is_committed {
                self.activities.last_refusal = Some((proposal, ledger.last_change()));
            }
            changed |= is_committed;
            off_switch += u32::from(proposal.locality == Locality::OffSwitch);
            // A refused proposal counts like any other. If it changed nothing, it would only be made again.
            if proposal.kind == ProposalKind::Reserve || !(is_committed || effects.counters_changed || has_retried) {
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

    fn is_full(&self, ledger: &Ledger, partition: Partition) -> bool {
        let total = ledger.partition_total(partition);
        self.config.calculator.scale(total).divide(used(ledger, QueueId::ROOT, partition), total) >= 1.0
            && self.killable.is_empty()
    }

    /// Under multi-node placement. Returns whether anything changed.
    #[cold]
    fn retry_reservations(&mut self, ledger: &mut Ledger, partition: Partition) -> bool {
        let reserved = self.sorter.iter().flat_map(|sorter| sorter.reserved_nodes(ledger, partition));
        let mut changed = false;
        for node in Vec::from_iter(reserved) {
            changed |= self.retry_reservation(ledger, node);
        }
        changed
    }

    /// Returns `None`, and makes no traversal, if there is no node to offer.
    #[inline]
    fn propose(
        &mut self,
        ledger: &Ledger,
        node: NodeId,
        effects: &mut TraversalEffects,
    ) -> Option<Option<(Proposal, PartitionMode)>> {
        let mode = PartitionMode::own(ledger.node(node).partition);
        if let Some(sorter) = self.sorter.as_mut().filter(|sorter| sorter.timer.is_none() || sorter.is_outdated()) {
            sorter.sort(ledger);
        }
        let of_partition = self.sorter.as_ref().and_then(|sorter| sorter.candidates(ledger, mode.partition));
        let nodes = of_partition.unwrap_or(CandidateNodeSet::single(&node));
        if nodes.is_single
            && (!self.has_room_on(ledger, *nodes.first) || ledger.node(*nodes.first).reservation.is_some())
        {
            return None;
        }
        let CapacityScheduler { config, tree, order, skip_cache, activities, leaves, apps, killable, .. } = self;
        let order = order.get_mut();
        order.refresh(config, tree, ledger);
        let traversal = QueueTraversal {
            config,
            tree,
            order,
            skip_cache,
            activities,
            ledger,
            apps,
            killable,
            nodes,
            mode,
            effects,
        };
        Some(traversal.run(leaves))
    }

    /// Returns false if the proposal would take the user or a queue over its limit after all, or if the node is
    /// reserved or being decommissioned.
    #[inline]
    fn commit(&mut self, ledger: &mut Ledger, mode: PartitionMode, proposal: &Proposal) -> bool {
        let &Proposal { app, key, node, locality, size, kind, user_limit, .. } = proposal;
        let (calculator, partition) = (self.config.calculator, mode.partition);
        let (queue, user) = (self.apps[app].queue, self.apps[app].user);
        let Some(victims) = self.victims(ledger, proposal) else { return false };
        let mut released: Resource = victims.iter().map(|victim| victim.size).sum();
        if let ProposalKind::GrantAndUnreserve(other) = kind {
            released += ledger.node(other).reservation.as_ref().map_or(Resource::ZERO, |given| given.size);
        }
        let of_user = self.leaves[queue.index()].users[user].usage[partition.index()].used - released;
        let stays_within_maximum = |queue: QueueId| {
            calculator.fits(used(ledger, queue, partition) + size - released, self.tree[queue].maximum(ledger, mode))
        };
        if calculator.scale(ledger.cluster_total()).less(user_limit, of_user)
            || !ledger.path_to_root(queue).all(stays_within_maximum)
            || ledger.is_decommissioning(node)
            || ledger.node(node).reservation.is_some()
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
        self.kill_for(ledger, queue, &victims, node);
        if let ProposalKind::GrantAndUnreserve(other) = kind {
            self.cancel_reservation(ledger, other);
        }
        self.charge(ledger, app, partition, size);
        if !self.killable.is_empty() {
            self.enforce_maximums(ledger, queue, partition);
        }
        true
    }

    /// The containers whose room the proposal takes. Hadoop refuses it if one has been killed already.
    #[inline]
    fn victims(&self, ledger: &Ledger, proposal: &Proposal) -> Option<Vec<RmContainer>> {
        if proposal.victims == 0 {
            return Some(Vec::new());
        }
        let victims = self.killable.on_node(ledger, proposal.node).take(proposal.victims as usize);
        victims.map(|&victim| (victim.state != RmContainerState::Stopping).then_some(victim)).collect()
    }

    /// Fulfils, renews or cancels the node's reservation. Nobody else is offered the node.
    fn retry_reservation(&mut self, ledger: &mut Ledger, node: NodeId) -> bool {
        let Some(&Reservation { id, key, size, .. }) = ledger.node(node).reservation.as_deref() else { return false };
        let (app, mode) = (id.app(), PartitionMode::own(ledger.node(node).partition));
        let Some(asks) = ledger.app(app).asks.get(key).filter(|asks| asks.count() > 0) else {
            self.cancel_reservation(ledger, node);
            return true;
        };
        let leaf = self.apps[app].queue;
        // No limit applies to a node that is already reserved.
        let allocator = RegularContainerAllocator {
            config: &self.config,
            queue: &self.tree[leaf],
            ledger,
            killable: &self.killable,
            app,
            mode,
            room: Resource::ZERO,
            excess: Resource::ZERO,
            user_limit: Resource::ZERO,
        };
        let before = *self.apps[app].attempt.counters(key);
        let mut counters = before;
        let grant = allocator.retry_reservation(node, asks, &mut counters).filter(|it| it.kind == ProposalKind::Grant);
        if ledger.is_decommissioning(node) {
            counters.re_reservations = before.re_reservations;
        }
        let grant = grant.filter(|_| !ledger.is_decommissioning(node));
        let grant = grant.and_then(|proposal| Some((proposal, self.victims(ledger, &proposal)?)));
        let attempt = &mut self.apps[app].attempt;
        *attempt.counters(key) = counters;
        match grant {
            Some((proposal, victims)) => {
                attempt.counters(key).remove_reservation();
                attempt.overcharge_mb += proposal.size.memory_mb() - size.memory_mb();
                ledger.fulfil(node, proposal.locality);
                self.remove_demand_if_met(ledger, app);
                self.kill_for(ledger, leaf, &victims, node);
                self.mark_dirty(ledger, leaf);
                true
            }
            None if counters.re_reservations != before.re_reservations => {
                // A key that had reserved enough may now want more.
                self.exhausted_partitions.clear();
                true
            }
            None => counters != before,
        }
    }

    pub(super) fn cancel_reservation(&mut self, ledger: &mut Ledger, node: NodeId) {
        let Reservation { id, key, size, .. } = ledger.unreserve(node);
        self.killable.remove(ledger, node, id);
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
