//! Brings shares and limits up to date when nodes or queues come or go.

use yarnsim_model::{Partition, Resource};

use super::leaf::View;
use super::{CapacityScheduler, LeafContext, PartitionMode, used};
use crate::ledger::{Ledger, QueueId};

impl CapacityScheduler {
    pub(super) fn catch_up(&mut self, ledger: &mut Ledger) {
        if std::mem::take(&mut self.is_outdated) {
            self.resize(ledger, QueueId::ROOT);
        }
    }

    /// Brings everything under `parent` up to date with a change in the cluster or in its children.
    pub(super) fn resize(&mut self, ledger: &mut Ledger, parent: QueueId) {
        self.tree.share_out(&self.config, ledger, parent);
        self.pass_down(ledger, parent, ledger.cluster_total());
    }

    /// `limit` is the most that the queue's parent lets it hold.
    fn pass_down(&mut self, ledger: &mut Ledger, id: QueueId, limit: Resource) {
        self.mark_dirty(ledger, id);
        if !self.tree[id].is_leaf() {
            let cluster = self.config.calculator.scale(ledger.cluster_total());
            let limit = cluster.min(limit, self.tree[id].share(Partition::DEFAULT).maximum);
            let spare = limit - used(ledger, id, Partition::DEFAULT);
            for index in 0..ledger.queue(id).children.len() {
                let child = ledger.queue(id).children[index];
                let allowed = spare + used(ledger, child, Partition::DEFAULT);
                self.pass_down(ledger, child, self.config.calculator.round_down(allowed, self.config.minimum));
            }
            return;
        }
        let leaf = &mut self.leaves[id.index()];
        self.visits.allow(id, limit);
        if leaf.applications() == 0 {
            return leaf.users.recount(self.config.calculator, ledger);
        }
        self.activate(ledger, id);
        let leaf = &mut self.leaves[id.index()];
        leaf.users.recount(self.config.calculator, ledger);
        let listed = &leaf.listed[Partition::DEFAULT.index()];
        let mut has_looked = listed.len() < leaf.active.len();
        for rank in listed.iter() {
            let application = &mut self.apps[rank.app];
            if leaf.users[application.user].is_enrolled {
                (application.attempt.view, has_looked) = (View::Current, true);
            }
        }
        if has_looked {
            leaf.users.read_limit(
                &LeafContext::new(&self.config, &self.tree, &self.visits, ledger, id),
                PartitionMode::own(Partition::DEFAULT),
            );
        }
    }
}
