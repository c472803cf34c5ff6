//! What the last traversals did in place of a grant, as they noted it in [`activities`](crate::capacity::activities).

use yarnsim_model::{AppId, Cause, Reason, Resource};

use crate::capacity::activities::{BlockingRequest, HeartbeatCap, SkipReason, StopReason};
use crate::capacity::config::AppOrdering;
use crate::capacity::container_allocator::Proposal;
use crate::capacity::{CapacityScheduler, PartitionMode, keys, used};
use crate::ledger::{KeyRequests, Ledger, QueueId};
use crate::scheduler::in_scarce_unit;

impl CapacityScheduler {
    /// The reservation that the key could give up to stay within the limits, unless the traversals show that it cannot.
    pub(super) fn tradable(&self, ledger: &Ledger, app: AppId, asks: &KeyRequests, mode: PartitionMode) -> Resource {
        let is_open = |queue| {
            !matches!(self.activities.stop(queue, mode), Some(StopReason::AtMaximum | StopReason::ParentExhausted(_)))
        };
        let was_refused = self.recent_refusal(ledger).is_some_and(|proposal| proposal.app == app);
        let may_trade =
            self.config.continue_looking && !was_refused && ledger.path_to_root(self.apps[app].queue).all(is_open);
        let nodes = ledger.app(app).reservations.iter().map(|&node| ledger.node(node));
        let mut reservations = nodes.filter(|node| node.partition == mode.partition).flat_map(|node| &node.reservation);
        let reservation = reservations.find(|reservation| reservation.key == asks.key);
        reservation.filter(|_| may_trade).map_or(Resource::ZERO, |held| held.size)
    }

    pub(super) fn larger_ask_in_queue(&self, ledger: &Ledger, app: AppId, mode: PartitionMode) -> Option<Reason> {
        let StopReason::BlockingRequest(ask) = self.activities.stop(self.apps[app].queue, mode)? else { return None };
        self.behind(ledger, app, ask)
    }

    /// A larger request can take each container that it fits, and stop the queue in between. The last visit then shows
    /// no stop, although none has come to those behind it.
    pub(super) fn recent_larger_ask(&self, ledger: &Ledger, app: AppId, mode: PartitionMode) -> Option<Reason> {
        let block = self.activities.lifted_block(self.apps[app].queue, mode)?;
        let was_in_the_way = ledger.is_recent(block.at) && block.at >= self.apps[app].attempt.asked_at;
        self.behind(ledger, app, was_in_the_way.then_some(block.request)?)
    }

    /// `None` unless the request that stopped the application's queue is still ahead of it.
    fn behind(&self, ledger: &Ledger, app: AppId, ask: BlockingRequest) -> Option<Reason> {
        let queue = self.apps[app].queue;
        if !still_asks(ledger, ask.app) || self.apps[ask.app].attempt.rank >= self.apps[app].attempt.rank {
            return None;
        }
        let reason = Reason::new(Cause::BehindLargerAsk, describe(ledger, queue, ask) + ", which stops the queue");
        let key = self.scope(ledger, queue).name_to_set(&keys::ORDERING, "");
        Some(if self.leaf_config(queue).ordering == AppOrdering::Fifo {
            reason.governed_by(key, "fifo")
        } else {
            reason
        })
    }

    /// Whether the request would exceed an ancestor's maximum only with the room that is kept for larger requests under
    /// it.
    pub(super) fn room_kept_by_other_queues(
        &self,
        ledger: &Ledger,
        app: AppId,
        asks: &KeyRequests,
        mode: PartitionMode,
    ) -> Option<Reason> {
        let own = self.apps[app].queue;
        let kept_under = |parent: QueueId| {
            self.activities.blocking_requests(mode).filter(move |&(leaf, ask)| {
                leaf != own && still_asks(ledger, ask.app) && ledger.path_to_root(leaf).any(|queue| queue == parent)
            })
        };
        let is_short = |&parent: &QueueId| {
            let kept: Resource = kept_under(parent).map(|(_, ask)| ask.room.max_each(Resource::ZERO)).sum();
            let wanted = used(ledger, parent, mode.partition) + kept + asks.size();
            !self.config.calculator.fits(wanted, self.tree[parent].maximum(ledger, mode))
        };
        let parent = ledger.path_to_root(own).skip(1).find(is_short)?;
        let (leaf, ask) = kept_under(parent).max_by_key(|&(_, ask)| (ask.room.memory_mb(), ask.app))?;
        Some(Reason::new(Cause::BehindLargerAsk, describe(ledger, leaf, ask) + ", which are kept from later queues"))
    }

    /// A queue's room can be less than any maximum shows, since Hadoop compares amounts by their dominant resource.
    pub(super) fn own_larger_ask(&self, ledger: &Ledger, app: AppId, mode: PartitionMode) -> Option<Reason> {
        let queue = self.apps[app].queue;
        let StopReason::BlockingRequest(ask) = self.activities.stop(queue, mode)? else { return None };
        let is_own = ask.app == app && ledger.app(app).asks.next_key(None) == Some(ask.key);
        is_own.then(|| Reason::new(Cause::QueueMaximum, describe(ledger, queue, ask)))
    }

    /// Why the key has lately passed up a node with room for it, if it has.
    pub(super) fn skip(&self, ledger: &Ledger, app: AppId, asks: &KeyRequests) -> Option<Reason> {
        let (skip, ..) =
            self.apps[app].attempt.last_skip.filter(|&(_, key, at)| key == asks.key && ledger.is_recent(at))?;
        let locality =
            |wanted| Reason::new(Cause::LocalityDelay, format!("it passed up nodes with room to wait for {wanted}"));
        Some(match (skip, self.config.rack_delay) {
            (SkipReason::NodeLocality, _) => {
                locality("one of its hosts").governed_by(keys::NODE_DELAY.name, self.config.node_delay)
            }
            (SkipReason::RackLocality, None) => locality("one of its racks, for a time that follows from its ask")
                .governed_by(keys::RACK_DELAY.name, -1),
            (SkipReason::RackLocality, Some(delay)) if delay > self.config.node_delay => {
                locality("one of its racks").governed_by(keys::RACK_DELAY.name, delay)
            }
            (SkipReason::RackLocality, Some(_)) => {
                locality("one of its racks").governed_by(keys::NODE_DELAY.name, self.config.node_delay)
            }
            (SkipReason::Borrowing, _) => locality("one without a label"),
            (SkipReason::Reservations, _) => {
                let reason = Reason::new(
                    Cause::NoNodeFits,
                    "it passed up nodes with room to wait for those that it had reserved",
                );
                if self.config.continue_looking { reason } else { reason.governed_by(keys::KEEP_LOOKING.name, false) }
            }
        })
    }

    fn recent_refusal(&self, ledger: &Ledger) -> Option<Proposal> {
        self.activities.last_refusal.filter(|&(_, at)| ledger.is_recent(at)).map(|(proposal, _)| proposal)
    }

    /// Reservations and requests can come and go between two explanations, and still be in the way at every heartbeat.
    pub(super) fn parent_exhausted(&self, ledger: &Ledger, app: AppId, mode: PartitionMode) -> Option<Reason> {
        let asked_at = self.apps[app].attempt.asked_at;
        let is_exhausted = |&queue: &QueueId| match self.activities.stop(queue, mode) {
            Some(StopReason::ParentExhausted(at)) => at >= asked_at,
            _ => false,
        };
        let path = &ledger.queue(ledger.path_to_root(self.apps[app].queue).find(is_exhausted)?).path;
        let detail = format!("the room that queue {path} could have had was reserved, or kept for other queues' asks");
        Some(Reason::new(Cause::BehindLargerAsk, detail))
    }

    pub(super) fn refused_proposal(&self, ledger: &Ledger, app: AppId) -> Option<Reason> {
        let proposal = self.recent_refusal(ledger)?;
        let other = ledger.apps().get(proposal.app).filter(|_| proposal.app != app)?;
        let detail = format!("heartbeats went to {other}, whose ask for {} a limit then refused", proposal.size);
        Some(Reason::new(Cause::BehindLargerAsk, detail))
    }

    pub(super) fn heartbeat_cap(&self, ledger: &Ledger) -> Option<Reason> {
        let (cap, _) =
            self.activities.last_cap.filter(|&(_, at)| self.async_scheduling.is_none() && ledger.is_recent(at))?;
        let reason =
            |most: &str| Reason::new(Cause::HeartbeatCap, format!("a node's heartbeat was given at most {most}"));
        let (all, off_switch) = (self.config.grants_per_heartbeat, self.config.off_switch_grants_per_heartbeat);
        Some(match (cap, self.config.settings().get(&keys::MULTIPLE_GRANTS)) {
            (HeartbeatCap::Containers, Ok(false)) => {
                reason("1 container").governed_by(keys::MULTIPLE_GRANTS.name, false)
            }
            (HeartbeatCap::Containers, _) => reason(&format!("{all} containers")).governed_by(keys::GRANTS.name, all),
            (HeartbeatCap::OffSwitchContainers, _) => {
                reason(&format!("{off_switch} of the containers without locality"))
                    .governed_by(keys::OFF_SWITCH_GRANTS.name, off_switch)
            }
        })
    }
}

/// Any ask will do: a master can take one back and send it again between two looks, and be in the way all along.
fn still_asks(ledger: &Ledger, app: AppId) -> bool {
    ledger.apps().get(app).is_some_and(|app| app.asks.has_demand())
}

fn describe(ledger: &Ledger, leaf: QueueId, BlockingRequest { app, size, room, .. }: BlockingRequest) -> String {
    let (unit, [size, room]) = in_scarce_unit(ledger, size, room, [size, room]);
    format!(
        "{} asks for {size} {unit}, and queue {} had only {room} {unit} left",
        ledger.app(app),
        ledger.queue(leaf).path
    )
}
