//! What a master is told that it could still get.

use yarnsim_model::{AppId, NodeId, Resource, SchedulingPolicy};

use super::nodes::Roster;
use super::{FairScheduler, unallocated};
use crate::calculator::surplus;
use crate::ledger::{App, Ledger};

/// The nodes on an application's blacklist. Hadoop lists them when the blacklist changes, and at no other time.
#[derive(Default)]
pub(super) struct Avoided {
    blacklist_changes: u64,
    nodes: Vec<Listed>,
}

/// A node as it was when it was listed.
struct Listed {
    node: NodeId,
    departures: u32,
    total: Resource,
}

impl Avoided {
    #[inline]
    pub fn follow(&mut self, ledger: &Ledger, roster: &Roster, app: &App) {
        if std::mem::replace(&mut self.blacklist_changes, app.request_log.blacklist_changes) == self.blacklist_changes {
            return;
        }
        let mut nodes: Vec<NodeId> = app.blacklist.iter().flat_map(|place| roster.at(ledger, place)).copied().collect();
        nodes.sort_unstable();
        nodes.dedup();
        let list = |node| Listed { node, departures: roster.departures(node), total: ledger.node(node).total };
        self.nodes = nodes.into_iter().map(list).collect();
    }

    /// All of a node that has left since counts as free.
    #[inline]
    fn free(&self, ledger: &Ledger, roster: &Roster) -> Resource {
        let has_left = |listed: &Listed| roster.departures(listed.node) != listed.departures;
        self.nodes
            .iter()
            .map(|listed| if has_left(listed) { listed.total } else { ledger.node(listed.node).free })
            .sum()
    }
}

impl FairScheduler {
    /// What is left of the leaf's fair share, within its maximum and the cluster's free space.
    #[inline]
    pub(super) fn room_for(&self, ledger: &Ledger, app: AppId) -> Resource {
        let id = ledger.app(app).queue;
        let (leaf, used) = (&self.queues[id], ledger.queue(id).total.allocated);
        let below_max = leaf.max.zip(used, i64::saturating_sub);
        let within_reach =
            surplus(unallocated(ledger), self.attempts[app].avoided.free(ledger, &self.nodes)).min_each(below_max);
        let within_share = within_reach.min_each(surplus(self.queue_share(id), used));
        match leaf.terms.policy {
            SchedulingPolicy::Drf => within_share,
            _ => Resource::new(within_share.memory_mb, within_reach.vcores),
        }
    }
}
