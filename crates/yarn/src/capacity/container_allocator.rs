//! Offers a node to one application: delay scheduling, and the choice between a grant and a reservation.

use yarnsim_model::{AppId, Locality, NodeId, Partition, Resource, ResourceName, SchedulerRequestKey};

use super::activities::{LargerAsk, Skip};
use super::assign_containers::Trace;
use super::config::Config;
use super::leaf::{Attempt, Counts};
use super::tree::Queue;
use super::{PartitionMode, reserved_by};
use crate::Ledger;
use crate::ledger::KeyRequests;

pub(super) struct Offer<'a> {
    pub config: &'a Config,
    pub queue: &'a Queue,
    pub ledger: &'a Ledger,
    pub app: AppId,
    pub node: NodeId,
    pub lane: PartitionMode,
    /// What the queue may still take.
    pub room: Resource,
    /// How far the user is above `user_limit`.
    pub excess: Resource,
    pub user_limit: Resource,
}

pub(super) enum Reply {
    Accept(Proposal),
    Pass,
    /// Its next ask exceeds the queue's room, so the whole queue must wait.
    TooLarge(LargerAsk),
}

#[derive(Clone, Copy)]
pub(super) struct Proposal {
    pub app: AppId,
    pub key: SchedulerRequestKey,
    pub locality: Locality,
    pub size: Resource,
    pub step: Step,
    pub user_limit: Resource,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Step {
    Grant,
    /// Grant, and give up the reservation on this other node.
    Trade(NodeId),
    Reserve,
}

/// What one key makes of the node.
enum Verdict {
    Take(Proposal),
    /// Not yet, and the application's later keys wait behind it.
    Wait(Skip),
    /// The same, for a node that it will never take.
    Blacklisted,
    /// It may never run here, so the offer does not count.
    Forbidden,
}

impl Offer<'_> {
    #[inline]
    pub fn make(&self, attempt: &mut Attempt, trace: &mut Trace) -> Reply {
        let (config, ledger, app) = (self.config, self.ledger, self.ledger.app(self.app));
        for asks in app.asks.wanted().filter(|asks| asks.partition == self.lane.asked()) {
            let counts = attempt.counts(asks.key);
            if !config.keep_looking && !self.wants_more(asks, counts, asks.size()) {
                attempt.last_skip = Some((Skip::Reservations, asks.key, ledger.last_change()));
                continue;
            }
            let tradable =
                if config.keep_looking { reserved_by(ledger, self.app, self.lane.partition) } else { Resource::ZERO };
            if !config.calculator.fits(asks.size(), self.room + tradable) {
                return Reply::TooLarge(LargerAsk { app: self.app, key: asks.key, size: asks.size(), room: self.room });
            }
            let before = *counts;
            let verdict = self.consider(asks, counts);
            trace.keys_reached += 1;
            trace.counted |= *counts != before;
            match verdict {
                Verdict::Take(proposal) => return Reply::Accept(proposal),
                Verdict::Wait(skip) => {
                    if self.fits_now(asks.size()) {
                        attempt.last_skip = Some((skip, asks.key, ledger.last_change()));
                    }
                    return Reply::Pass;
                }
                Verdict::Blacklisted => return Reply::Pass,
                Verdict::Forbidden => {}
            }
        }
        Reply::Pass
    }

    #[inline]
    fn consider(&self, asks: &KeyRequests, counts: &mut Counts) -> Verdict {
        if self.config.has_lenders && asks.partition == Partition::DEFAULT {
            // An ask borrows a labelled node only once it has been offered as many nodes as there are.
            counts.offers_unlabelled = self.one_more(counts.offers_unlabelled);
            if self.lane.is_borrowed && counts.offers_unlabelled < self.ledger.node_count() {
                return Verdict::Wait(Skip::Borrowing);
            }
        }
        if self.ledger.avoids(self.app, self.node) {
            return Verdict::Blacklisted;
        }
        let offers = self.one_more(counts.offers);
        let verdict = self.closest(asks, offers, false, |size| self.step(asks, counts, size));
        match verdict {
            Verdict::Forbidden | Verdict::Blacklisted => {}
            Verdict::Wait(_) => counts.offers = offers,
            Verdict::Take(Proposal { locality, .. }) => {
                let resets =
                    locality == Locality::NodeLocal || locality == Locality::RackLocal && self.config.rack_resets;
                counts.offers = if resets { 0 } else { offers };
                if self.lane.partition == Partition::DEFAULT {
                    counts.offers_unlabelled = 0;
                }
            }
        }
        verdict
    }

    /// Offers the node to the key that has reserved it. No limit is checked again.
    pub fn retry(&self, asks: &KeyRequests, counts: &mut Counts) -> Option<Proposal> {
        if self.ledger.avoids(self.app, self.node) {
            return None;
        }
        counts.offers = self.one_more(counts.offers);
        let step = |size| Some(if self.fits_now(size) { Step::Grant } else { Step::Reserve });
        let Verdict::Take(proposal) = self.closest(asks, counts.offers, true, step) else { return None };
        // Once even the largest ask would be starved of as many nodes as are reserved, more renewals change nothing.
        let reservations = counts.reservations as f32;
        let slowest = (1.0 - self.spread()).max(1.0 / self.queue.config.largest_container.memory_mb as f32);
        if proposal.step == Step::Reserve && counts.re_reservations as f32 / reservations * slowest <= reservations {
            counts.re_reservations += 1;
        }
        Some(proposal)
    }

    #[inline]
    fn one_more(&self, offers: u32) -> u32 {
        offers + u32::from(offers < self.ledger.max_counted_offers())
    }

    /// Tries the node as the key's host, then as a node of its rack, then as any node.
    #[inline]
    fn closest(
        &self,
        asks: &KeyRequests,
        offers: u32,
        is_retry: bool,
        step: impl Fn(Resource) -> Option<Step>,
    ) -> Verdict {
        let (node, nodes) = (self.ledger.node(self.node), i64::from(self.ledger.node_count()));
        let take = |locality, size| {
            let step = step(size).filter(|_| self.config.calculator.fits(size, node.total))?;
            let Offer { app, user_limit, .. } = *self;
            Some(Verdict::Take(Proposal { app, key: asks.key, locality, size, step, user_limit }))
        };
        let wanted = |place| asks.row(place).filter(|row| row.count > 0);
        let mut delay = Skip::RackLocality;
        if asks.rows() > 1
            && let Some(rack) = wanted(ResourceName::Rack(node.rack))
        {
            if let Some(taken) =
                wanted(ResourceName::Host(self.node)).and_then(|host| take(Locality::NodeLocal, asks.size_of(host)))
            {
                return taken;
            }
            if !rack.relax_locality {
                return Verdict::Forbidden;
            }
            if i64::from(offers) > self.config.node_delay.min(nodes)
                && let Some(taken) = take(Locality::RackLocal, asks.size_of(rack))
            {
                return taken;
            }
            delay = Skip::NodeLocality;
        }
        if !asks.row(ResourceName::Any).is_some_and(|any| any.relax_locality) {
            return Verdict::Forbidden;
        }
        let has_waited = is_retry || asks.rows() == 1 || offers as f32 > self.off_switch_delay(asks);
        if !has_waited {
            return Verdict::Wait(delay);
        }
        take(Locality::OffSwitch, asks.size()).unwrap_or(Verdict::Wait(Skip::Reservations))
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
    fn fits_now(&self, size: Resource) -> bool {
        self.config.calculator.fits(size, self.ledger.node(self.node).free)
    }

    /// What the key can do here with a container of this size.
    #[inline]
    fn step(&self, asks: &KeyRequests, counts: &Counts, size: Resource) -> Option<Step> {
        let calculator = self.config.calculator;
        let over_limit = calculator.scale(self.ledger.cluster_total()).max(size - self.room, self.excess);
        let must_trade = self.config.keep_looking && calculator.any(over_limit);
        let wants_more = self.wants_more(asks, counts, size);
        if !self.fits_now(size) {
            return (wants_more && !must_trade).then_some(Step::Reserve);
        }
        if !must_trade && (wants_more || !self.config.keep_looking) {
            return Some(Step::Grant);
        }
        let needed = if must_trade { over_limit } else { size };
        let suffices = |node: &NodeId| {
            let reservation = self.ledger.node(*node).reservation.as_ref();
            reservation.is_some_and(|held| held.key == asks.key && calculator.fits(needed, held.size))
        };
        self.ledger.app(self.app).reservations.iter().copied().find(suffices).map(Step::Trade)
    }

    /// Whether the key has fewer reservations than asks. The longer they go unfulfilled the more it may have, and
    /// the more so the smaller it is.
    #[inline]
    fn wants_more(&self, asks: &KeyRequests, counts: &Counts, size: Resource) -> bool {
        let Counts { reservations, re_reservations: renewals, .. } = *counts;
        asks.count() > reservations || {
            let bulk = self.config.calculator.ratio(size, self.queue.config.largest_container).min(self.spread());
            let starvation = (renewals as f32 / reservations as f32 * (1.0 - bulk)) as i64;
            starvation + i64::from(asks.count()) > i64::from(reservations)
        }
    }

    /// How far the queue's largest container is from the smallest, as a fraction of the largest.
    fn spread(&self) -> f32 {
        let largest = self.queue.config.largest_container;
        self.config.calculator.ratio(largest - self.config.minimum, largest)
    }
}
