//! Who may reserve a node that has no room for them: Hadoop's `FSAppAttempt.reserve` and `isReservable`.

use yarnsim_model::{Locality, NodeId, Resource, SchedulingPolicy};

use super::FairScheduler;
use super::app_assignment::Assignment;
use super::policy;
use crate::ledger::Ledger;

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
            && self.attempts[assignment.app].is_starved(ledger, app, &self.queues)
            && !self.preempted_for.on(node).iter().any(|space| space.attempt == app.attempt)
            && below_cap()
    }

    #[inline]
    pub(super) fn is_reservable(&self, ledger: &Ledger, policy: SchedulingPolicy, size: Resource) -> bool {
        policy::calculator(policy).compare(ledger.cluster_total(), size, self.config.reservable_size).is_ge()
    }
}
