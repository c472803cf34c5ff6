//! Who may reserve a node that has no room for them: Hadoop's `FSAppAttempt.reserve` and `isReservable`.
//!
//! Only a starved application may, so the heartbeat of a full node skips every leaf whose applications have their
//! shares.

use yarnsim_model::{AppId, Locality, NodeId, Resource, SchedulingPolicy};

use super::FairScheduler;
use super::app_assignment::Assignment;
use super::policy::{self, Schedulable, SortKey};
use crate::ledger::{Ledger, QueueId};

impl FairScheduler {
    pub(super) fn may_reserve(&self, ledger: &Ledger, node: NodeId, assignment: Assignment) -> bool {
        let (app, rack) = (ledger.app(assignment.app), ledger.node(node).rack);
        let allowed = |nodes: usize| (nodes as f32 * self.config.reservable_nodes).ceil() as usize;
        let below_cap = || match assignment.locality {
            Locality::NodeLocal => true,
            Locality::RackLocal => {
                let on_rack = app.reservations.iter().filter(|&&other| ledger.node(other).rack == rack);
                on_rack.count() < allowed(self.nodes.on(rack).len())
            }
            Locality::OffSwitch => app.reservations.len() < allowed(self.nodes.all().len()),
        };
        self.is_reservable(ledger, self.queues[app.queue].config.policy, assignment.size)
            && self.is_starved(ledger, assignment.app)
            && !self.preempted_for.on(node).iter().any(|space| space.attempt == app.attempt)
            && below_cap()
    }

    #[inline]
    pub(super) fn is_reservable(&self, ledger: &Ledger, policy: SchedulingPolicy, size: Resource) -> bool {
        policy::calculator(policy).compare(ledger.cluster_total(), size, self.config.reservable_size).is_ge()
    }

    /// Whether the application may reserve a node, or keep the space that was preempted for it.
    pub(super) fn is_starved(&self, ledger: &Ledger, id: AppId) -> bool {
        self.attempts[id].starvation.min_share != Resource::ZERO
            || self.is_below(ledger, id, ledger.app(id).allocated, self.app_share(ledger, id))
    }

    /// Computes the leaf's [`fair_share_cutoff`](super::request_buckets::RequestBuckets::fair_share_cutoff), and has
    /// updates refresh it from now on.
    pub(super) fn track_cutoff(&mut self, ledger: &Ledger, leaf: QueueId) {
        if self.queues[leaf].buckets.fair_share_cutoff.is_none() {
            self.leaves_with_cutoff.push(leaf);
            self.set_cutoff(ledger, leaf);
        }
    }

    /// The claims on the leaf's share may have changed.
    pub(super) fn refresh_cutoff(&mut self, ledger: &Ledger, leaf: QueueId) {
        if self.queues[leaf].buckets.fair_share_cutoff.is_some() {
            self.set_cutoff(ledger, leaf);
        }
    }

    /// Any share may have changed.
    pub(super) fn refresh_all_cutoffs(&mut self, ledger: &Ledger) {
        for leaf in std::mem::take(&mut self.leaves_with_cutoff) {
            self.queues[leaf].buckets.fair_share_cutoff = None;
            if !self.queues[leaf].buckets.is_empty() {
                self.track_cutoff(ledger, leaf);
            }
        }
    }

    fn set_cutoff(&mut self, ledger: &Ledger, leaf: QueueId) {
        self.queues[leaf].buckets.fair_share_cutoff = Some(self.compute_cutoff(ledger, leaf));
        if self.need_of(ledger, leaf) != self.queues[leaf].entry.need {
            self.relist_up_to_root(ledger, leaf);
        }
    }

    fn compute_cutoff(&self, ledger: &Ledger, leaf: QueueId) -> SortKey {
        // Each share is rounded by itself, so those of other weights are not quite in proportion.
        let margin = if self.config.size_based_weight { Resource::new(2, 2) } else { Resource::ZERO };
        let used = self.weighted_share(leaf, 1.0) + margin;
        let schedulable = Schedulable { used, demand: Resource::new(1, 1), min: Resource::ZERO, weight: 1.0 };
        schedulable.sort_key(self.queues[leaf].config.policy, ledger.cluster_total()).before_ties()
    }
}
