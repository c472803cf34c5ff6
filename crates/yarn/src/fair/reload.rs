//! Takes on a new allocation file while applications run: Hadoop's `AllocationReloadListener` and
//! `QueueManager.updateAllocationConfiguration`.
//!
//! A queue that the file no longer declares stays, as if an application had created it, but with its ACLs.

use std::sync::Arc;

use rustc_hash::FxHashSet;
use yarnsim_model::{Allocations, Resource, SchedulingPolicy, Settings};

use super::FairScheduler;
use super::limits::max_running_apps;
use super::parent_queue::{Need, OrderedChildren};
use super::placement::QueuePlacementPolicy;
use super::queue_config::QueueConfig;
use super::queue_manager::{QueueKind, QueueManager, rooted};
use super::shares::{FifoApps, ShareRule};
use crate::ledger::{Ledger, QueueId};

impl FairScheduler {
    /// An update follows at once.
    pub(super) fn reload(
        &mut self,
        ledger: &mut Ledger,
        settings: &Settings,
        file: &Arc<Allocations>,
    ) -> Result<(), String> {
        self.placement = QueuePlacementPolicy::new(settings, file).map_err(|error| error.to_string())?;

        let is_fifo = |queues: &QueueManager, leaf: QueueId| queues[leaf].config.policy == SchedulingPolicy::Fifo;
        let was_fifo = Vec::from_iter(self.queues.ids().map(|id| is_fifo(&self.queues, id)));
        let mut shares = Vec::new();
        for (id, app) in ledger.apps().iter() {
            self.attempts[id].unlist(&mut self.queues[app.queue]);
            shares.push(self.queues.app_share(app.queue, self.attempts[id].share_rule));
        }
        self.updates.settle_departures(&mut self.queues);
        self.queues.reconfigure(ledger, file.clone());
        for (id, _) in (0..).map(QueueId).zip(&was_fifo).filter(|(_, was_fifo)| **was_fifo) {
            if !is_fifo(&self.queues, id) {
                self.queues[id].fifo = FifoApps::default();
            }
        }
        for ((id, app), share) in ledger.apps().iter().zip(shares) {
            if is_fifo(&self.queues, app.queue) && !was_fifo[app.queue.index()] {
                let rule = std::mem::replace(&mut self.attempts[id].share_rule, ShareRule::Frozen(share));
                self.queues[app.queue].solver.replace(rule.claim(), None);
                self.join_leaf(ledger, id);
            } else {
                self.updates.mark(ledger, &mut self.attempts[id]);
                self.reorder(ledger, id);
            }
        }

        for released in self.queues.run_limits.reload(ledger, |user| max_running_apps(file, user)) {
            self.make_runnable(ledger, released);
        }
        self.updates.mark_leaves(&self.queues.leaves);
        self.resize(ledger, ledger.cluster_total());
        self.update(ledger);
        Ok(())
    }
}

impl QueueManager {
    /// Removes the empty queues that are leaves where the file needs parents, or the other way round. One with
    /// applications stays as it is.
    fn remove_incompatible(&mut self, ledger: &Ledger) {
        let busy = FxHashSet::from_iter(ledger.apps().iter().flat_map(|(_, app)| ledger.path_to_root(app.queue)));
        for declared in &self.allocations.clone().queues {
            let path = rooted(&declared.path);
            let above = path.match_indices('.').map(|(end, _)| (&path[..end], QueueKind::Leaf));
            let own = (path.as_str(), if declared.is_parent { QueueKind::Leaf } else { QueueKind::Parent });
            for (path, wrong_kind) in above.chain([own]).skip(1) {
                if let Some(id) =
                    ledger.find_queue(path).filter(|id| self[*id].kind == wrong_kind && !busy.contains(id))
                {
                    self.remove(id);
                }
            }
        }
    }

    /// No application may be listed. Every queue is left unlisted too.
    fn reconfigure(&mut self, ledger: &mut Ledger, file: Arc<Allocations>) {
        let shares = Vec::from_iter(self.ids().map(|id| self.queue_share(id).with_memory_mb(0)));
        for id in self.ids().skip(1) {
            self[id].declared &= self.declaration(ledger, id).is_none();
        }
        self.set_allocations(file);
        self.set_policies(ledger, QueueId::ROOT);
        for (id, share) in self.ids().zip(shares) {
            let is_under_fair = self[id].parent.is_some_and(|it| self[it].config.policy == SchedulingPolicy::Fair);
            self[id].stale_share = if is_under_fair { share } else { Resource::ZERO };
        }
        self.remove_incompatible(ledger);
        self.create_declared(ledger);
        for id in self.ids() {
            if self[id].kind == QueueKind::NotCreated {
                continue;
            }
            let mut config = QueueConfig { policy: self[id].config.policy, ..self.resolve_config(ledger, id) };
            if id != QueueId::ROOT && self.declaration(ledger, id).is_none() {
                config.acls.clone_from(&self[id].config.acls);
            }
            self.run_limits.set_queue_limit(id, config.max_apps.into());
            let queue = &mut self[id];
            let old_claim = queue.full_claim();
            (queue.max, queue.config) = (config.max_on(ledger.cluster_total()), config);
            (queue.entry.need, queue.ordered_children) = (Need::UNLISTED, OrderedChildren::default());
            queue.zero_weight_children.clear();
            let (claim, has_no_weight) = (queue.full_claim(), queue.config.weight == 0.0);
            if let Some(parent) = queue.parent.map(|parent| &mut self[parent]) {
                parent.steady_solver.replace(Some(old_claim), Some(claim));
                if has_no_weight && parent.config.policy == SchedulingPolicy::Drf {
                    parent.zero_weight_children.push(id);
                }
            }
        }
    }

    /// From the leaves up, until a policy does not suit its parent's. Returns whether all did.
    fn set_policies(&mut self, ledger: &Ledger, id: QueueId) -> bool {
        use SchedulingPolicy::{Drf, Fair, Fifo};
        let policy = self.resolve_config(ledger, id).policy;
        for child in self[id].children.clone() {
            let is_allowed = !matches!((policy, self.resolve_config(ledger, child).policy), (Fair, Drf) | (Fifo, _));
            if !(is_allowed && self.set_policies(ledger, child)) {
                return false;
            }
        }
        self[id].config.policy = policy;
        true
    }
}
