//! Hadoop's `RegularContainerAllocator`. It offers nodes to one application: delay scheduling, and the choice between
//! a grant and a reservation.

use yarnsim_model::{AppId, HadoopVersion, Locality, NodeId, Partition, Resource, ResourceName, SchedulerRequestKey};

use super::activities::{BlockingRequest, SkipReason};
use super::app::{FiCaSchedulerApp, KeyCounters};
use super::assign_containers::TraversalEffects;
use super::config::CapacityConfig;
use super::preemption::KillableContainers;
use super::queue_tree::CsQueue;
use super::{PartitionMode, reserved_by, used};
use crate::Ledger;
use crate::ledger::KeyRequests;

pub(super) struct RegularContainerAllocator<'a> {
    pub config: &'a CapacityConfig,
    pub queue: &'a CsQueue,
    pub ledger: &'a Ledger,
    pub killable: &'a KillableContainers,
    pub app: AppId,
    pub mode: PartitionMode,
    /// What the queue may still take.
    pub room: Resource,
    /// How far the user is above `user_limit`.
    pub excess: Resource,
    pub user_limit: Resource,
}

pub(super) enum AppOutcome {
    Accept(Proposal),
    Skipped,
    /// The application's next request exceeds the queue's room, so the whole queue must wait.
    TooLarge(BlockingRequest),
}

#[derive(Clone, Copy)]
pub(super) struct Proposal {
    pub app: AppId,
    pub key: SchedulerRequestKey,
    pub node: NodeId,
    /// How many of the node's killable containers must go first.
    pub victims: u32,
    pub locality: Locality,
    pub size: Resource,
    pub kind: ProposalKind,
    pub user_limit: Resource,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum ProposalKind {
    Grant,
    /// Grant, and give up the reservation on this other node.
    GrantAndUnreserve(NodeId),
    Reserve,
}

/// The result of offering the node to one key.
enum KeyOutcome {
    Take(Proposal),
    /// The key waits for a better node, and the application's later keys wait behind it.
    Wait(SkipReason),
    /// The application has blacklisted the node, for all its keys.
    Blacklisted,
    /// The key may not relax its locality this far, so the offer does not count as a scheduling opportunity.
    Forbidden,
}

impl RegularContainerAllocator<'_> {
    #[inline]
    pub fn assign(
        &self,
        nodes: &[NodeId],
        attempt: &mut FiCaSchedulerApp,
        effects: &mut TraversalEffects,
    ) -> AppOutcome {
        let (config, ledger, app) = (self.config, self.ledger, self.ledger.app(self.app));
        // From 3.5 on, a key with another label is passed over only after the checks that need no node.
        let checks_all_keys = ledger.version() >= HadoopVersion::V3_5;
        for asks in app.asks.wanted().filter(|asks| checks_all_keys || asks.partition == self.mode.asked()) {
            let counters = attempt.counters(asks.key);
            if !config.continue_looking && !self.should_allocate_or_reserve(asks, counters, asks.size()) {
                attempt.last_skip = Some((SkipReason::Reservations, asks.key, ledger.last_change()));
                continue;
            }
            if !self.has_headroom(asks.size()) {
                return AppOutcome::TooLarge(BlockingRequest {
                    app: self.app,
                    key: asks.key,
                    size: asks.size(),
                    room: self.room,
                });
            }
            let before = *counters;
            let outcome = match checks_all_keys {
                true if self.must_wait_to_borrow(asks, counters) => KeyOutcome::Wait(SkipReason::Borrowing),
                true if asks.partition != self.mode.asked() => KeyOutcome::Forbidden,
                _ => self.offer_nodes(nodes, asks, counters),
            };
            effects.keys_reached += 1;
            effects.counters_changed |= *counters != before;
            match outcome {
                KeyOutcome::Take(proposal) => return AppOutcome::Accept(proposal),
                KeyOutcome::Wait(skip) => {
                    if self.fits_now(nodes[0], asks.size()) {
                        attempt.last_skip = Some((skip, asks.key, ledger.last_change()));
                    }
                    return AppOutcome::Skipped;
                }
                KeyOutcome::Blacklisted => return AppOutcome::Skipped,
                KeyOutcome::Forbidden => {}
            }
        }
        AppOutcome::Skipped
    }

    /// Whether the queue may take this much more, if need be by giving up the application's reservations.
    #[inline]
    fn has_headroom(&self, size: Resource) -> bool {
        let mut room = self.room;
        if self.config.continue_looking {
            room += reserved_by(self.ledger, self.app, self.mode.partition);
        }
        match self.ledger.version() {
            HadoopVersion::V3_3 => !self.config.calculator.scale(self.ledger.cluster_total()).less(room, size),
            _ => self.config.calculator.fits(size, room),
        }
    }

    /// Counts the offer. A request borrows a labelled node only once it has been offered as many nodes as there are.
    #[inline]
    fn must_wait_to_borrow(&self, asks: &KeyRequests, counters: &mut KeyCounters) -> bool {
        if self.config.has_non_exclusive_label && asks.partition == Partition::DEFAULT {
            counters.unlabelled_opportunities = self.count_opportunity(counters.unlabelled_opportunities);
        }
        let offers = if asks.partition == Partition::DEFAULT { counters.unlabelled_opportunities } else { 0 };
        self.mode.is_borrowed && offers < self.ledger.node_count()
    }

    /// The first node that can be granted ends the search. Otherwise the outcome is that of the last.
    #[inline]
    fn offer_nodes(&self, nodes: &[NodeId], asks: &KeyRequests, counters: &mut KeyCounters) -> KeyOutcome {
        let mut outcome = KeyOutcome::Forbidden;
        for (&node, left) in nodes.iter().zip((0..nodes.len()).rev()) {
            if left > 0 && self.config.skips_reserved_nodes && self.ledger.is_reserved(node) {
                continue;
            }
            outcome = self.offer_node(node, asks, counters);
            if let KeyOutcome::Take(Proposal { locality, kind, .. }) = outcome
                && (kind != ProposalKind::Reserve || left == 0)
            {
                if locality == Locality::NodeLocal || locality == Locality::RackLocal && self.config.rack_resets {
                    counters.opportunities = 0;
                }
                if self.mode.partition == Partition::DEFAULT {
                    counters.unlabelled_opportunities = 0;
                }
                break;
            }
        }
        outcome
    }

    #[inline]
    fn offer_node(&self, node: NodeId, asks: &KeyRequests, counters: &mut KeyCounters) -> KeyOutcome {
        if self.ledger.version() < HadoopVersion::V3_5 && self.must_wait_to_borrow(asks, counters) {
            return KeyOutcome::Wait(SkipReason::Borrowing);
        }
        if self.ledger.avoids(self.app, node) {
            return KeyOutcome::Blacklisted;
        }
        let opportunities = self.count_opportunity(counters.opportunities);
        let kind = |size, fits| self.kind(asks, counters, size, fits);
        let outcome = self.assign_by_locality(node, asks, opportunities, false, kind);
        if !matches!(outcome, KeyOutcome::Forbidden) {
            counters.opportunities = opportunities;
        }
        outcome
    }

    /// Offers the node to the key that has reserved it. No limit is checked again.
    pub fn retry_reservation(&self, node: NodeId, asks: &KeyRequests, counters: &mut KeyCounters) -> Option<Proposal> {
        if self.ledger.avoids(self.app, node) {
            return None;
        }
        counters.opportunities = self.count_opportunity(counters.opportunities);
        let kind = |_, fits| Some(if fits { ProposalKind::Grant } else { ProposalKind::Reserve });
        let KeyOutcome::Take(proposal) = self.assign_by_locality(node, asks, counters.opportunities, true, kind) else {
            return None;
        };
        // The count stops where even the largest request's starvation exceeds its reservations: more would change
        // nothing.
        let reservations = counters.reservations as f32;
        let least_starvation_rate =
            (1.0 - self.minimum_allocation_factor()).max(1.0 / self.queue.config.largest_container.memory_mb() as f32);
        if proposal.kind == ProposalKind::Reserve
            && counters.re_reservations as f32 / reservations * least_starvation_rate <= reservations
        {
            counters.re_reservations += 1;
        }
        Some(proposal)
    }

    #[inline]
    fn count_opportunity(&self, opportunities: u32) -> u32 {
        opportunities + u32::from(opportunities < self.ledger.max_counted_offers())
    }

    /// Tries the node as the key's host, then as a node of its rack, then as any node. `kind` is told the container's
    /// size, and whether there is room for it.
    #[inline]
    fn assign_by_locality(
        &self,
        id: NodeId,
        asks: &KeyRequests,
        opportunities: u32,
        is_retry: bool,
        kind: impl Fn(Resource, bool) -> Option<ProposalKind>,
    ) -> KeyOutcome {
        let (node, nodes) = (self.ledger.node(id), i64::from(self.ledger.node_count()));
        let take = |locality, size| {
            let victims = if self.fits_now(id, size) { Some(0) } else { self.victims_needed(id, size) };
            let kind = kind(size, victims.is_some()).filter(|_| self.config.calculator.fits(size, node.total))?;
            let (app, user_limit, victims) = (self.app, self.user_limit, victims.unwrap_or(0));
            Some(KeyOutcome::Take(Proposal { app, key: asks.key, node: id, victims, locality, size, kind, user_limit }))
        };
        let wanted = |name| asks.row(name).filter(|row| row.count > 0);
        let mut delay = SkipReason::RackLocality;
        if asks.rows() > 1
            && let Some(rack) = wanted(ResourceName::Rack(node.rack))
        {
            if let Some(taken) =
                wanted(ResourceName::Host(id)).and_then(|host| take(Locality::NodeLocal, asks.size_of(host)))
            {
                return taken;
            }
            if !rack.relax_locality {
                return KeyOutcome::Forbidden;
            }
            if i64::from(opportunities) > self.config.node_delay.min(nodes)
                && let Some(taken) = take(Locality::RackLocal, asks.size_of(rack))
            {
                return taken;
            }
            delay = SkipReason::NodeLocality;
        }
        if !asks.row(ResourceName::Any).is_some_and(|any| any.relax_locality) {
            return KeyOutcome::Forbidden;
        }
        let has_waited = is_retry || asks.rows() == 1 || opportunities as f32 > self.off_switch_delay(asks);
        if !has_waited {
            return KeyOutcome::Wait(delay);
        }
        take(Locality::OffSwitch, asks.size()).unwrap_or(KeyOutcome::Wait(SkipReason::Reservations))
    }

    /// How many offers a key that names places passes up before it takes any node.
    #[inline]
    fn off_switch_delay(&self, asks: &KeyRequests) -> f32 {
        let nodes = self.ledger.node_count() as f32;
        let delay = match self.config.rack_delay {
            Some(rack_delay) => (self.config.node_delay + rack_delay) as f32,
            None => asks.count() as f32 * ((asks.rows() - 1) as f32 / nodes).min(1.0),
        };
        delay.min(nodes)
    }

    #[inline]
    fn fits_now(&self, node: NodeId, size: Resource) -> bool {
        self.config.calculator.fits(size, self.ledger.node(node).free)
    }

    /// How many of the node's killable containers make room for `size`, if they do and the queue is below its guarantee.
    #[inline]
    fn victims_needed(&self, node: NodeId, size: Resource) -> Option<u32> {
        if self.killable.is_empty() {
            return None;
        }
        let (ledger, calculator, partition) = (self.ledger, self.config.calculator, self.mode.partition);
        let held = used(ledger, ledger.app(self.app).queue, partition);
        let mut room = ledger.node(node).free;
        // Hadoop looks only where no container fits, and not where a whole one is missing.
        let is_far_short = calculator.any(Resource::ZERO - room) && !calculator.fits(Resource::new(1, 1), room + size);
        if is_far_short || !calculator.scale(ledger.cluster_total()).less(held, self.queue.share(partition).guarantee) {
            return None;
        }
        let last = self.killable.on_node(ledger, node).position(|victim| {
            room += victim.size;
            calculator.fits(size, room)
        })?;
        Some(last as u32 + 1)
    }

    /// What the key can do with a container of this size on a node where it `fits` or not, if anything.
    #[inline]
    fn kind(&self, asks: &KeyRequests, counters: &KeyCounters, size: Resource, fits: bool) -> Option<ProposalKind> {
        let calculator = self.config.calculator;
        let over_limit = calculator.scale(self.ledger.cluster_total()).max(size - self.room, self.excess);
        let must_trade = self.config.continue_looking && calculator.any(over_limit);
        let should_allocate_or_reserve = self.should_allocate_or_reserve(asks, counters, size);
        if !fits {
            return (should_allocate_or_reserve && !must_trade).then_some(ProposalKind::Reserve);
        }
        if !must_trade && (should_allocate_or_reserve || !self.config.continue_looking) {
            return Some(ProposalKind::Grant);
        }
        let needed = if must_trade { over_limit } else { size };
        let suffices = |node: &NodeId| {
            let reservation = self.ledger.node(*node).reservation.as_ref();
            reservation.is_some_and(|held| held.key == asks.key && calculator.fits(needed, held.size))
        };
        self.ledger.app(self.app).reservations.iter().copied().find(suffices).map(ProposalKind::GrantAndUnreserve)
    }

    /// Hadoop's `shouldAllocOrReserveNewContainer`: whether the key wants more containers than it has reserved. It may
    /// reserve extra ones the longer its reservations go unfulfilled, and the smaller they are.
    #[inline]
    fn should_allocate_or_reserve(&self, asks: &KeyRequests, counters: &KeyCounters, size: Resource) -> bool {
        let KeyCounters { reservations, re_reservations, .. } = *counters;
        if asks.count() > reservations {
            return true;
        }
        let relative_size = self
            .config
            .calculator
            .ratio(size, self.queue.config.largest_container)
            .min(self.minimum_allocation_factor());
        let starvation = (re_reservations as f32 / reservations as f32 * (1.0 - relative_size)) as i64;
        starvation + i64::from(asks.count()) > i64::from(reservations)
    }

    /// How far the queue's largest container is from the smallest, as a fraction of the largest.
    fn minimum_allocation_factor(&self) -> f32 {
        let largest = self.queue.config.largest_container;
        self.config.calculator.ratio(largest - self.config.minimum, largest)
    }
}
