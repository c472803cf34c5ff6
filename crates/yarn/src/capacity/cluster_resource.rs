//! Brings shares and limits up to date when nodes or queues come or go: `updateClusterResource` of Hadoop's queues.

use yarnsim_model::{Partition, Resource};

use super::app::HeadroomProvider;
use super::{CapacityScheduler, LeafContext, PartitionMode, used};
use crate::ledger::{Ledger, QueueId};

impl CapacityScheduler {
    pub(super) fn update_outdated_shares(&mut self, ledger: &mut Ledger) {
        if self.are_shares_outdated {
            self.are_shares_outdated = false;
            self.update_cluster_resource(ledger, QueueId::ROOT);
        }
    }

    /// Brings everything under `parent` up to date with a change in the cluster or in its children.
    pub(super) fn update_cluster_resource(&mut self, ledger: &mut Ledger, parent: QueueId) {
        // With capacity vectors, Hadoop starts one level higher.
        let parent = ledger.queue(parent).parent.filter(|_| self.config.has_vectors).unwrap_or(parent);
        self.tree.update_shares(&self.config, ledger, parent);
        self.update_limits(ledger, parent, ledger.cluster_total());
    }

    /// `limit` is the most that the queue's parent lets it hold.
    fn update_limits(&mut self, ledger: &mut Ledger, id: QueueId, limit: Resource) {
        self.mark_dirty(ledger, id);
        if !self.tree[id].is_leaf() {
            let cluster = self.config.calculator.scale(ledger.cluster_total());
            let limit = cluster.min(limit, self.tree[id].share(Partition::DEFAULT).maximum);
            let spare = limit - used(ledger, id, Partition::DEFAULT) + self.killable.in_queue(id, Partition::DEFAULT);
            for index in 0..ledger.queue(id).children.len() {
                let child = ledger.queue(id).children[index];
                let held = used(ledger, child, Partition::DEFAULT);
                self.update_limits(ledger, child, self.config.child_limit(held, spare));
            }
            return;
        }
        let leaf = &mut self.leaves[id.index()];
        self.skip_cache.set_parent_limit(id, limit);
        if leaf.applications() == 0 {
            leaf.users.recount(self.config.calculator, ledger);
            return;
        }
        self.activate(ledger, id);
        let leaf = &mut self.leaves[id.index()];
        leaf.users.recount(self.config.calculator, ledger);
        // Hadoop computes the headroom of every active application here, which reads the user limit.
        let offer_list = &leaf.offer_lists[Partition::DEFAULT.index()];
        let mut reaches_app = offer_list.len() < leaf.active.len();
        for rank in offer_list {
            let application = &mut self.apps[rank.app];
            if leaf.users[application.user].is_registered {
                application.attempt.headroom_provider = HeadroomProvider::Current;
                reaches_app = true;
            }
        }
        if reaches_app {
            leaf.users.read_limit(
                &LeafContext::new(&self.config, &self.tree, &self.skip_cache, ledger, id),
                PartitionMode::own(Partition::DEFAULT),
            );
        }
    }
}
