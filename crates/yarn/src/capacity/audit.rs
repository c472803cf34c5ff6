//! Checks the caches that yarnsim keeps and Hadoop does not, each against what it stands for.

use yarnsim_model::{AppMap, NodeId, Resource};

use super::activities::Activities;
use super::app::HeadroomProvider;
use super::assign_containers::{QueueTraversal, TraversalEffects, has_demand_in_mode};
use super::leaf_queue::LeafQueue;
use super::multi_node::CandidateNodeSet;
use super::ordering_policy::QueueOrder;
use super::{CapacityScheduler, PartitionMode, used};
use crate::HeartbeatHints;
use crate::ledger::{Ledger, QueueId};

impl CapacityScheduler {
    pub(super) fn audit_caches(&self, ledger: &Ledger) -> Result<(), String> {
        let mut order = self.order.borrow().clone();
        order.refresh(&self.config, &self.tree, ledger);
        self.audit_order(ledger, &order)?;
        for (id, _) in self.tree.iter().filter(|(_, queue)| queue.is_leaf()) {
            self.audit_offer_lists(ledger, id)
                .and_then(|()| self.audit_stale_user_limits(ledger, id))
                .and_then(|()| self.audit_skip_cache(ledger, &order, id))
                .map_err(|problem| format!("queue {}: {problem}", ledger.queue(id).path))?;
        }
        self.audit_exhausted_partitions(ledger, &order)
    }

    fn audit_order(&self, ledger: &Ledger, order: &QueueOrder) -> Result<(), String> {
        let mut sorted = order.clone();
        sorted.sort_all(&self.config, &self.tree, ledger);
        for mode in PartitionMode::all(ledger) {
            for (parent, _) in self.tree.iter() {
                let kept = order.children_in_reverse(parent, mode);
                let expected = sorted.children_in_reverse(parent, mode);
                if kept != expected {
                    let path = &ledger.queue(parent).path;
                    return Err(format!("the order under {path} is {kept:?}, not {expected:?}, for {mode:?}"));
                }
            }
        }
        Ok(())
    }

    /// An active application may be missing from a list only if reaching it would change nothing.
    fn audit_offer_lists(&self, ledger: &Ledger, id: QueueId) -> Result<(), String> {
        let leaf = &self.leaves[id.index()];
        for mode in PartitionMode::all(ledger) {
            let list = &leaf.offer_lists[leaf.offer_list_index(mode)];
            if let Some(rank) = list.difference(&leaf.active).next() {
                return Err(format!("the offer list for {mode:?} has {rank:?}, which is not active"));
            }
            for application in leaf.active_apps(&self.apps) {
                let rank = application.attempt.rank;
                let matters = has_demand_in_mode(&self.config, ledger.app(rank.app), mode)
                    || !leaf.users[application.user].is_registered
                    || !matches!(application.attempt.headroom_provider, HeadroomProvider::Current);
                if matters && !list.contains(&rank) {
                    return Err(format!("the offer list for {mode:?} lacks {rank:?}"));
                }
            }
        }
        Ok(())
    }

    fn audit_stale_user_limits(&self, ledger: &Ledger, id: QueueId) -> Result<(), String> {
        let leaf = &self.leaves[id.index()];
        let is_stale =
            self.leaf_config(id).hears_every_allocate() && leaf.applications() > 0 && !leaf.users.are_limits_read();
        if is_stale && !(self.stale_user_limits.contains(&id) && self.headroom_matters(ledger)) {
            return Err("its user limits are stale, but a replay could skip the reading that refreshes them".to_owned());
        }
        Ok(())
    }

    /// Visits the leaf with the least that its parent must have to spare for the cached visit to be used.
    fn audit_skip_cache(&self, ledger: &Ledger, order: &QueueOrder, id: QueueId) -> Result<(), String> {
        if self.skip_cache.is_unchanged(id) && ledger.queue(id).total.reserved != Resource::ZERO {
            return Err("the skip cache would skip it although it has a reservation".to_owned());
        }
        let Some(cached) = self.skip_cache.cached_visit(id) else { return Ok(()) };
        let Some((node, _)) = ledger.nodes().next() else { return Ok(()) };
        let mut actual = None;
        self.dry_run(ledger, order, node, |mut traversal, leaves| {
            let held = used(ledger, id, traversal.mode.partition);
            let spare = cached.blocked + self.config.minimum;
            traversal.assign_in_leaf(&mut leaves[id.index()], id, self.config.child_limit(held, spare), held, spare);
            actual = traversal.skip_cache.cached_visit(id);
        });
        if actual != Some(cached) {
            return Err(format!("the skip cache has {cached:?}, but a visit gives {actual:?}"));
        }
        Ok(())
    }

    fn audit_exhausted_partitions(&self, ledger: &Ledger, order: &QueueOrder) -> Result<(), String> {
        for &partition in &self.exhausted_partitions {
            let Some((node, _)) = ledger.nodes().find(|(_, node)| node.partition == partition) else { continue };
            let effects = self.dry_run(ledger, order, node, |traversal, leaves| {
                traversal.run(leaves);
            });
            if effects.keys_reached > 0 {
                return Err(format!("{partition:?} counts as exhausted, but a request would be offered its nodes"));
            }
        }
        Ok(())
    }

    /// Lets `run` traverse a copy of the scheduler's state whose skip cache is empty.
    fn dry_run(
        &self,
        ledger: &Ledger,
        order: &QueueOrder,
        node: NodeId,
        run: impl FnOnce(QueueTraversal, &mut [LeafQueue]),
    ) -> TraversalEffects {
        let mut apps = AppMap::default();
        for id in self.apps.ids() {
            apps.insert(id, self.apps[id].clone());
        }
        let mut skip_cache = self.skip_cache.clone();
        skip_cache.invalidate_all();
        let mut effects = TraversalEffects::default();
        let traversal = QueueTraversal {
            config: &self.config,
            tree: &self.tree,
            order,
            skip_cache: &mut skip_cache,
            activities: &mut Activities::default(),
            ledger,
            apps: &mut apps,
            killable: &self.killable,
            nodes: CandidateNodeSet::single(&node),
            mode: PartitionMode::own(ledger.node(node).partition),
            effects: &mut effects,
        };
        run(traversal, &mut self.leaves.clone());
        effects
    }
}
