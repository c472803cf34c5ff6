//! Fills a node: walks the queues again and again, and commits what they propose.

use yarnsim_model::{AppId, Locality, NodeId, Partition, Resource};

use super::activities::Cap;
use super::assign_containers::{Trace, Walk};
use super::config::AppOrdering;
use super::container_allocator::{Offer, Proposal, Step};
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

    /// Whether offering any node could.
    #[inline]
    pub(super) fn has_work(&self, ledger: &Ledger) -> bool {
        ledger.has_demand() && ledger.nodes_with_room() > 0 && self.exhausted_partitions.len() < ledger.labels().len()
            || ledger.queue(QueueId::ROOT).total.reserved.memory_mb > 0
    }

    /// Makes up to `most` proposals for the node. Returns whether anything changed.
    #[inline]
    pub(super) fn fill(&mut self, ledger: &mut Ledger, node: NodeId, most: u32) -> bool {
        if let Some(&reservation) = ledger.node(node).reservation.as_deref() {
            return self.retry(ledger, node, reservation);
        }
        let (mut changed, mut off_switch) = (false, 0);
        for proposals_left in (0..most).rev() {
            if !ledger.has_demand() || !self.is_worth_offering(ledger, node) {
                break;
            }
            let mut trace = Trace::default();
            let proposal = self.propose(ledger, node, &mut trace);
            if trace.moved_ceiling {
                changed = true;
                self.exhausted_partitions.clear();
            } else if trace.keys_reached == 0 {
                self.exhausted_partitions.push(ledger.node(node).partition);
            }
            changed |= trace.counted;
            trace.slipped_in.iter().for_each(|&app| ledger.activate(app));
            let Some((proposal, lane)) = proposal else { break };
            let is_committed = self.commit(ledger, node, lane, &proposal);
            if !is_committed {
                self.activities.last_refusal = Some((proposal, ledger.last_change()));
            }
            changed |= is_committed;
            off_switch += u32::from(proposal.locality == Locality::OffSwitch);
            // A refused proposal counts like any other. If it changed nothing, it would only be made again.
            if proposal.step == Step::Reserve || !(is_committed || trace.counted) {
                break;
            }
            if proposals_left == 0 || off_switch >= self.config.off_switch_grants_per_heartbeat {
                let cap = if proposals_left == 0 { Cap::Containers } else { Cap::OffSwitchContainers };
                if ledger.has_room(node) {
                    self.activities.last_cap = Some((cap, ledger.now()));
                }
                break;
            }
        }
        changed
    }

    /// Looks among those who ask for the node's label, then, if that is not exclusive, those who ask for none.
    #[inline]
    fn propose(&mut self, ledger: &Ledger, node: NodeId, trace: &mut Trace) -> Option<(Proposal, PartitionMode)> {
        let CapacityScheduler { config, tree, order, visits, activities, leaves, apps, .. } = self;
        let order = order.get_mut();
        order.refresh(config, tree, ledger);
        let mut lane = PartitionMode::own(ledger.node(node).partition);
        loop {
            let proposal =
                Walk { config, tree, order, visits, activities, ledger, apps, node, lane, trace }.run(leaves);
            if proposal.is_some() || lane.is_borrowed || ledger.labels()[lane.partition.index()].exclusive {
                return proposal.zip(Some(lane));
            }
            lane.is_borrowed = true;
        }
    }

    /// Returns false if the proposal would take the user or a queue over its limit after all.
    #[inline]
    fn commit(&mut self, ledger: &mut Ledger, node: NodeId, lane: PartitionMode, proposal: &Proposal) -> bool {
        let &Proposal { app, key, locality, size, step, user_limit } = proposal;
        let (calculator, partition) = (self.config.calculator, lane.partition);
        let (queue, user) = (self.apps[app].queue, self.apps[app].user);
        let traded = match step {
            Step::Trade(other) => ledger.node(other).reservation.as_ref().map_or(Resource::ZERO, |given| given.size),
            Step::Grant | Step::Reserve => Resource::ZERO,
        };
        let of_user = self.leaves[queue.index()].users[user].holdings[partition.index()].used - traded;
        let stays_within_maximum = |queue: QueueId| {
            let maximum = if lane.is_borrowed {
                ledger.partition_total(partition)
            } else {
                self.tree[queue].share(partition).maximum
            };
            calculator.fits(used(ledger, queue, partition) + size - traded, maximum)
        };
        if calculator.scale(ledger.cluster_total()).less(user_limit, of_user)
            || !ledger.path_to_root(queue).all(stays_within_maximum)
        {
            return false;
        }
        if step == Step::Reserve {
            ledger.reserve(app, key, node, size);
            let counts = self.apps[app].attempt.counts(key);
            (counts.reservations, counts.re_reservations) = (counts.reservations + 1, 0);
        } else {
            ledger.grant(app, key, node, locality, size);
            self.note_grant(ledger, app);
        }
        if let Step::Trade(other) = step {
            self.cancel_reservation(ledger, other);
        }
        self.charge(ledger, app, partition, size);
        true
    }

    /// Fulfils, renews or cancels the node's reservation. Nobody else is offered the node.
    fn retry(&mut self, ledger: &mut Ledger, node: NodeId, Reservation { id, key, size, .. }: Reservation) -> bool {
        let (app, lane) = (id.app(), PartitionMode::own(ledger.node(node).partition));
        let Some(asks) = ledger.app(app).asks.get(key).filter(|asks| asks.count() > 0) else {
            self.cancel_reservation(ledger, node);
            return true;
        };
        let application = &mut self.apps[app];
        let (queue, [room, excess, user_limit]) = (&self.tree[application.queue], [Resource::ZERO; 3]);
        let offer = Offer { config: &self.config, queue, ledger, app, node, lane, room, excess, user_limit };
        let counts = application.attempt.counts(key);
        let before = *counts;
        match offer.retry(asks, counts).filter(|proposal| proposal.step == Step::Grant) {
            Some(proposal) => {
                (counts.reservations, counts.re_reservations) = (counts.reservations - 1, 0);
                application.attempt.overcharge_mb += proposal.size.memory_mb - size.memory_mb;
                ledger.fulfil(node, proposal.locality);
                self.note_grant(ledger, app);
                self.mark_dirty(ledger, self.apps[app].queue);
                true
            }
            None if counts.re_reservations != before.re_reservations => {
                // A key that had reserved enough may now want more.
                self.exhausted_partitions.clear();
                true
            }
            None => *counts != before,
        }
    }

    pub(super) fn cancel_reservation(&mut self, ledger: &mut Ledger, node: NodeId) {
        let Reservation { id, key, size, .. } = ledger.unreserve(node);
        let counts = self.apps[id.app()].attempt.counts(key);
        (counts.reservations, counts.re_reservations) = (counts.reservations - 1, 0);
        self.charge(ledger, id.app(), ledger.node(node).partition, Resource::ZERO - size);
    }

    #[inline]
    fn note_grant(&mut self, ledger: &Ledger, app: AppId) {
        if ledger.app(app).pending.memory_mb == 0 {
            let application = &mut self.apps[app];
            self.leaves[application.queue.index()].remove_demand(application);
        }
    }

    /// The application holds `change` more, in containers or reservations.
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
        if self.tree[queue].config.leaf.is_some_and(|rules| rules.ordering != AppOrdering::Fifo) {
            leaf.mark_unsorted(&mut application.attempt);
        }
        self.mark_dirty(ledger, queue);
    }
}
