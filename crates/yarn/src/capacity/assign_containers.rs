//! One traversal from the root in search of an application for a node: `assignContainers` of Hadoop's `ParentQueue` and
//! `LeafQueue`. It makes a proposal and commits nothing.

use yarnsim_model::{AppId, AppMap, Partition, Resource};

use super::activities::{Activities, StopReason};
use super::app::{HeadroomProvider, SchedulerApplication};
use super::config::CapacityConfig;
use super::container_allocator::{AppOutcome, Proposal, RegularContainerAllocator};
use super::leaf_queue::LeafQueue;
use super::leaf_skip_cache::{CachedVisit, LeafSkipCache};
use super::multi_node::CandidateNodeSet;
use super::ordering_policy::QueueOrder;
use super::preemption::KillableContainers;
use super::queue_tree::QueueTree;
use super::users_manager::UsersManager;
use super::{LeafContext, PartitionMode, reserved_by, used};
use crate::Ledger;
use crate::calculator::Scale;
use crate::ledger::{App, QueueId};

pub(super) struct QueueTraversal<'a> {
    pub config: &'a CapacityConfig,
    pub tree: &'a QueueTree,
    pub order: &'a QueueOrder,
    pub skip_cache: &'a mut LeafSkipCache,
    pub activities: &'a mut Activities,
    pub ledger: &'a Ledger,
    pub apps: &'a mut AppMap<SchedulerApplication>,
    pub killable: &'a KillableContainers,
    pub nodes: CandidateNodeSet<'a>,
    pub mode: PartitionMode,
    pub effects: &'a mut TraversalEffects,
}

/// The side effects of the traversals for one proposal.
#[derive(Default)]
pub(super) struct TraversalEffects {
    /// How many keys passed every check that does not depend on the node.
    pub keys_reached: u32,
    /// Whether the counters of some key changed.
    pub counters_changed: bool,
    /// Whether a leaf's [`LeafContext::ceiling`] changed. Traversals for different labels overwrite each other's, so
    /// repeating one can matter.
    pub ceiling_changed: bool,
    /// See [`LeafQueue::sort`].
    pub activated_by_sort: Vec<AppId>,
}

pub(super) enum Assignment {
    Proposal(Proposal),
    /// If a request exceeds the room left in its queue, that room is blocked for the queues that come later.
    Nothing {
        blocked: Resource,
    },
}

const NOTHING: Assignment = Assignment::Nothing { blocked: Resource::ZERO };

impl QueueTraversal<'_> {
    /// Tries the requests for the node's label, then, if the label is not exclusive, the requests without one.
    #[inline]
    pub fn run(mut self, leaves: &mut [LeafQueue]) -> Option<(Proposal, PartitionMode)> {
        loop {
            let total = self.ledger.partition_total(self.mode.asked());
            if let Assignment::Proposal(proposal) = self.assign_in_parent(leaves, QueueId::ROOT, total) {
                return Some((proposal, self.mode));
            }
            if self.mode.is_borrowed || self.ledger.labels()[self.mode.partition.index()].exclusive {
                return None;
            }
            self.mode.is_borrowed = true;
        }
    }

    #[inline]
    fn cluster(&self) -> Scale {
        self.config.calculator.scale(self.ledger.cluster_total())
    }

    /// The most that a queue may hold of the partition, or `None` if it has no access. `limit` is the most that its
    /// parent lets it hold.
    #[inline]
    fn effective_limit(&self, id: QueueId, limit: Resource) -> Option<Resource> {
        let (queue, maximum) = (&self.tree[id], self.tree[id].maximum(self.ledger, self.mode));
        match self.mode.is_borrowed {
            true => Some(maximum),
            false => queue.share(self.mode.partition).is_accessible.then(|| self.cluster().min(maximum, limit)),
        }
    }

    fn assign_in_parent(&mut self, leaves: &mut [LeafQueue], id: QueueId, limit: Resource) -> Assignment {
        let (config, partition) = (self.config, self.mode.partition);
        let held = used(self.ledger, id, partition) - self.killable.in_queue(id, partition);
        let reserved = self.ledger.queue(id).usage(Partition::DEFAULT).reserved;
        let has_room = self.effective_limit(id, limit).is_some_and(|most| self.has_room(held, most, reserved));
        self.activities.record_visit(
            id,
            self.mode,
            (!has_room).then(|| self.why_full(id, held)),
            self.ledger.last_change(),
        );
        if !has_room {
            return NOTHING;
        }
        let all_spare = self.cluster().min(limit, self.tree[id].share(partition).maximum) - held;
        let mut children = self.order.children_in_reverse(id, self.mode);
        let mut spare = all_spare;
        loop {
            if config.uses_caches {
                (children, spare) = self.skip_cache.skip_cached(config, children, spare);
            }
            let Some(&child) = children.split_off_last() else { break };
            let held = used(self.ledger, child, partition);
            let limit = config.child_limit(held, spare);
            let assignment = match self.tree[child].is_leaf() {
                true => self.assign_in_leaf(&mut leaves[child.index()], child, limit, held, spare),
                false => self.assign_in_parent(leaves, child, limit),
            };
            let Assignment::Nothing { blocked } = assignment else { return assignment };
            spare -= blocked;
        }
        Assignment::Nothing { blocked: self.cluster().max(all_spare - spare, Resource::ZERO) }
    }

    fn why_full(&self, id: QueueId, held: Resource) -> StopReason {
        let has_own_room = self.cluster().less(held, self.tree[id].share(self.mode.partition).maximum);
        if has_own_room && !self.mode.is_borrowed {
            StopReason::ParentExhausted(self.ledger.last_change())
        } else {
            StopReason::AtMaximum
        }
    }

    /// Whether a queue is below its limit, or would be without reservations that can be traded.
    #[inline]
    fn has_room(&self, held: Resource, most: Resource, reserved: Resource) -> bool {
        self.cluster().less(held, most) || self.config.continue_looking && self.cluster().less(held - reserved, most)
    }

    #[inline]
    pub fn assign_in_leaf(
        &mut self,
        leaf: &mut LeafQueue,
        id: QueueId,
        limit: Resource,
        held: Resource,
        spare: Resource,
    ) -> Assignment {
        let Some(most) = self.effective_limit(id, limit) else { return NOTHING };
        let (context, mode) = (LeafContext::new(self.config, self.tree, self.skip_cache, self.ledger, id), self.mode);
        leaf.sort(context.leaf_config.ordering, self.ledger, self.apps, &mut self.effects.activated_by_sort);
        // In a full queue each application in turn needs a reservation to trade, even one that wants nothing.
        let is_full = !self.cluster().less(held, most);
        let list = leaf.offer_list_index(mode);
        let LeafQueue { users, active, offer_lists, .. } = leaf;
        // Hadoop would also come to the applications that are not on the list, and read the user limit for them.
        let mut user_limit = None;
        if !is_full && offer_lists[list].len() < active.len() {
            user_limit = Some(users.read_limit(&context, mode));
        }
        let keys_reached = self.effects.keys_reached;
        let mut assignment = NOTHING;
        let mut stop = None;
        let mut without_demand = Vec::new();
        for &rank in if is_full { &*active } else { &offer_lists[list] } {
            let Some(&SchedulerApplication { user, .. }) = self.apps.get(rank.app) else { break };
            if is_full && !self.has_room(held, most, reserved_by(self.ledger, rank.app, Partition::DEFAULT)) {
                stop = Some(self.why_full(id, held));
                break;
            }
            if !users[user].is_registered {
                users.mark_over_limit(user, mode);
                continue;
            }
            let user_limit = *user_limit.get_or_insert_with(|| users.read_limit(&context, mode));
            self.apps[rank.app].attempt.headroom_provider = HeadroomProvider::Current;
            if !has_demand_in_mode(self.config, self.ledger.app(rank.app), mode) {
                if !is_full && self.config.uses_caches {
                    without_demand.push(rank);
                }
                continue;
            }
            assignment = match self.assign_to_app(&context, users, rank.app, user_limit, most - held) {
                AppOutcome::Accept(proposal) => Assignment::Proposal(proposal),
                AppOutcome::TooLarge(ask) => {
                    stop = Some(StopReason::BlockingRequest(ask));
                    Assignment::Nothing { blocked: self.cluster().max(ask.room, Resource::ZERO) }
                }
                AppOutcome::Skipped => continue,
            };
            break;
        }
        // Explanations quote a leaf's last visit that was not skipped, and must be the same without the caches.
        let is_recorded = self.config.uses_caches || !self.skip_cache.would_skip(self.config, id, spare);
        if is_recorded {
            self.activities.record_visit(id, mode, stop, self.ledger.last_change());
        }
        for rank in &without_demand {
            offer_lists[list].remove(rank);
        }
        // When Hadoop reaches any application, it reads the user limit and stores the limit that the parent gave the
        // leaf.
        let reaches_app = user_limit.is_some();
        let has_labels = self.ledger.labels().len() > 1;
        if reaches_app {
            self.effects.ceiling_changed |=
                has_labels && context.ceiling() != LeafContext { parent_limit: limit, ..context }.ceiling();
            self.skip_cache.set_parent_limit(id, limit);
        }
        if let Assignment::Nothing { blocked } = assignment
            && self.ledger.queue(id).total.reserved == Resource::ZERO
            && !has_labels
            && is_recorded
        {
            let cached =
                (self.effects.keys_reached == keys_reached).then_some(CachedVisit { held, blocked, reaches_app });
            self.skip_cache.record_failed_visit(self.config, id, spare, cached);
        }
        assignment
    }

    #[inline]
    fn assign_to_app(
        &mut self,
        context: &LeafContext,
        users: &mut UsersManager,
        app: AppId,
        user_limit: Resource,
        room: Resource,
    ) -> AppOutcome {
        let cluster = self.cluster();
        let application = &mut self.apps[app];
        let reserved = reserved_by(self.ledger, app, Partition::DEFAULT);
        if reserved == Resource::ZERO && users.is_marked_over_limit(application.user, self.mode) {
            return AppOutcome::Skipped;
        }
        let usage = &users[application.user].usage;
        let user_limit = users.weighted(context, application.user, user_limit);
        let held = usage[self.mode.partition.index()].used;
        let mut excess = Resource::ZERO;
        if cluster.less(user_limit, held) {
            // Hadoop makes this test in the default partition, whatever the node's.
            let after_trade = usage[Partition::DEFAULT.index()].used - reserved;
            if !self.config.continue_looking || cluster.less(user_limit, after_trade) {
                users.mark_over_limit(application.user, self.mode);
                return AppOutcome::Skipped;
            }
            excess = held - user_limit;
        }
        let QueueTraversal { config, ledger, killable, nodes, mode, .. } = *self;
        let allocator = RegularContainerAllocator {
            config,
            queue: context.queue,
            ledger,
            killable,
            app,
            mode,
            room,
            excess,
            user_limit,
        };
        let nodes = if context.leaf_config.sorts_nodes { nodes.sorted } else { std::slice::from_ref(nodes.first) };
        allocator.assign(nodes, &mut application.attempt, self.effects)
    }
}

#[inline]
pub(super) fn has_demand_in_mode(config: &CapacityConfig, app: &App, mode: PartitionMode) -> bool {
    let may_not_borrow = mode.is_borrowed && app.awaits_master && !config.masters_borrow;
    !may_not_borrow && app.asks.wanted().any(|asks| asks.partition == mode.asked())
}
