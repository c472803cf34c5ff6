//! Who may reserve a node that has no room for them.
//!
//! Only a starved application may, so heartbeats of full nodes pass by every leaf whose applications have their shares.

use yarnsim_model::{AppId, Locality, NodeId, Resource, SchedulingPolicy};

use super::FairScheduler;
use super::pick::Pick;
use super::policy::{self, Contender, Standing};
use crate::ledger::{Ledger, QueueId};

impl FairScheduler {
    pub(super) fn may_reserve(&self, ledger: &Ledger, node: NodeId, pick: Pick) -> bool {
        let (app, rack) = (ledger.app(pick.app), ledger.node(node).rack);
        let allowed = |nodes: usize| (nodes as f32 * self.config.reservable_nodes).ceil() as usize;
        let below_cap = || match pick.locality {
            Locality::NodeLocal => true,
            Locality::RackLocal => {
                let on_rack = app.reservations.iter().filter(|&&other| ledger.node(other).rack == rack);
                on_rack.count() < allowed(self.nodes.on(rack).len())
            }
            Locality::OffSwitch => app.reservations.len() < allowed(self.nodes.all().len()),
        };
        self.is_reservable(ledger, self.queues[app.queue].terms.policy, pick.size)
            && self.is_starved(ledger, pick.app)
            && !self.earmarks.on(node).iter().any(|earmark| earmark.attempt == app.attempt)
            && below_cap()
    }

    #[inline]
    pub(super) fn is_reservable(&self, ledger: &Ledger, policy: SchedulingPolicy, size: Resource) -> bool {
        policy::calculator(policy).compare(ledger.cluster_total(), size, self.config.reservable_size).is_ge()
    }

    /// Whether the application may reserve a node, or keep the space that was cleared for it.
    pub(super) fn is_starved(&self, ledger: &Ledger, id: AppId) -> bool {
        self.attempts[id].starvation.min_share != Resource::ZERO
            || self.is_below(ledger, id, ledger.app(id).allocated, self.app_share(ledger, id))
    }

    /// Works out the leaf's [`plenty`](super::request_buckets::Lanes::plenty), and has updates keep it right from now on.
    pub(super) fn follow_plenty(&mut self, ledger: &Ledger, leaf: QueueId) {
        if self.queues[leaf].lanes.plenty.is_none() {
            self.leaves_with_plenty.push(leaf);
            self.set_plenty(ledger, leaf);
        }
    }

    /// The claims on the leaf's share may have changed.
    pub(super) fn review_plenty(&mut self, ledger: &Ledger, leaf: QueueId) {
        if self.queues[leaf].lanes.plenty.is_some() {
            self.set_plenty(ledger, leaf);
        }
    }

    /// Any share may have changed.
    pub(super) fn review_all_plenty(&mut self, ledger: &Ledger) {
        for leaf in std::mem::take(&mut self.leaves_with_plenty) {
            self.queues[leaf].lanes.plenty = None;
            if !self.queues[leaf].lanes.is_empty() {
                self.follow_plenty(ledger, leaf);
            }
        }
    }

    fn set_plenty(&mut self, ledger: &Ledger, leaf: QueueId) {
        self.queues[leaf].lanes.plenty = Some(self.standing_of_plenty(ledger, leaf));
        if self.need_of(ledger, leaf) != self.queues[leaf].listing.need {
            self.relist_lineage(ledger, leaf);
        }
    }

    fn standing_of_plenty(&self, ledger: &Ledger, leaf: QueueId) -> Standing {
        // Each share is rounded by itself, so those of other weights are not quite in proportion.
        let margin = if self.config.size_based_weight { Resource::new(2, 2) } else { Resource::ZERO };
        let used = self.weighted_share(leaf, 1.0) + margin;
        let contender = Contender { used, demand: Resource::new(1, 1), min: Resource::ZERO, weight: 1.0 };
        contender.standing(self.queues[leaf].terms.policy, ledger.cluster_total()).before_ties()
    }
}
