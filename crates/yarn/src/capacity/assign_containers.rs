//! One descent from the root in search of an application for a node. It proposes, and commits nothing.

use yarnsim_model::{AppId, AppMap, NodeId, Partition, Resource};

use super::activities::{Activities, Stop};
use super::config::Config;
use super::container_allocator::{Offer, Proposal, Reply};
use super::leaf::{Application, Leaf, View};
use super::leaf_skip_cache::{LeafSkipCache, Rest};
use super::order::QueueOrder;
use super::tree::Tree;
use super::users::UsersManager;
use super::{LeafContext, PartitionMode, reserved_by, used};
use crate::Ledger;
use crate::calculator::Scale;
use crate::ledger::QueueId;

pub(super) struct Walk<'a> {
    pub config: &'a Config,
    pub tree: &'a Tree,
    pub order: &'a QueueOrder,
    pub visits: &'a mut LeafSkipCache,
    pub activities: &'a mut Activities,
    pub ledger: &'a Ledger,
    pub apps: &'a mut AppMap<Application>,
    pub node: NodeId,
    pub lane: PartitionMode,
    pub trace: &'a mut Trace,
}

/// What walks did on their way.
#[derive(Default)]
pub(super) struct Trace {
    /// How many keys passed every check that does not depend on the node.
    pub keys_reached: u32,
    /// Some key's counts moved.
    pub counted: bool,
    /// Walks for different labels overwrite each other's ceilings, so none of them has the last word.
    pub moved_ceiling: bool,
    /// See [`Leaf::sort`].
    pub slipped_in: Vec<AppId>,
}

enum Found {
    Proposal(Proposal),
    /// If an ask exceeds the room left in its queue, that room is kept from the queues that come later.
    Nothing {
        kept: Resource,
    },
}

const NOTHING: Found = Found::Nothing { kept: Resource::ZERO };

impl Walk<'_> {
    #[inline]
    pub fn run(mut self, leaves: &mut [Leaf]) -> Option<Proposal> {
        match self.parent(leaves, QueueId::ROOT, self.ledger.partition_total(self.lane.asked())) {
            Found::Proposal(proposal) => Some(proposal),
            Found::Nothing { .. } => None,
        }
    }

    #[inline]
    fn cluster(&self) -> Scale {
        self.config.calculator.scale(self.ledger.cluster_total())
    }

    /// The most that a queue may hold of the lane, if it has access. `limit` is the most that its parent lets it hold.
    #[inline]
    fn most(&self, id: QueueId, limit: Resource) -> Option<Resource> {
        let share = self.tree[id].share(self.lane.partition);
        match self.lane.is_borrowed {
            true => Some(self.ledger.partition_total(self.lane.partition)),
            false => share.is_accessible.then(|| self.cluster().min(share.maximum, limit)),
        }
    }

    fn parent(&mut self, leaves: &mut [Leaf], id: QueueId, limit: Resource) -> Found {
        let (config, partition) = (self.config, self.lane.partition);
        let held = used(self.ledger, id, partition);
        let reserved = self.ledger.queue(id).usage(Partition::DEFAULT).reserved;
        let has_room = self.most(id, limit).is_some_and(|most| self.has_room(held, most, reserved));
        self.activities.note_visit(id, self.lane, (!has_room).then(|| self.why_full(id, held)));
        if !has_room {
            return NOTHING;
        }
        let all_spare = self.cluster().min(limit, self.tree[id].share(partition).maximum) - held;
        let (mut children, mut spare) = (self.order.children_in_reverse(id, self.lane), all_spare);
        loop {
            (children, spare) = self.visits.pass(config, children, spare);
            let Some(&child) = children.split_off_last() else { break };
            let held = used(self.ledger, child, partition);
            let limit = config.calculator.round_down(spare + held, config.minimum);
            let found = match self.tree[child].is_leaf() {
                true => self.leaf(&mut leaves[child.index()], child, limit, held, spare),
                false => self.parent(leaves, child, limit),
            };
            let Found::Nothing { kept } = found else { return found };
            spare -= kept;
        }
        Found::Nothing { kept: self.cluster().max(all_spare - spare, Resource::ZERO) }
    }

    fn why_full(&self, id: QueueId, held: Resource) -> Stop {
        let has_own_room = self.cluster().less(held, self.tree[id].share(self.lane.partition).maximum);
        if has_own_room && !self.lane.is_borrowed {
            Stop::ParentExhausted(self.ledger.last_change())
        } else {
            Stop::AtMaximum
        }
    }

    /// Whether a queue is below its limit, or would be without reservations that can be traded.
    #[inline]
    fn has_room(&self, held: Resource, most: Resource, reserved: Resource) -> bool {
        self.cluster().less(held, most) || self.config.keep_looking && self.cluster().less(held - reserved, most)
    }

    #[inline]
    fn leaf(&mut self, leaf: &mut Leaf, id: QueueId, limit: Resource, held: Resource, spare: Resource) -> Found {
        let Some(most) = self.most(id, limit) else { return NOTHING };
        let (terms, lane) = (LeafContext::new(self.config, self.tree, self.visits, self.ledger, id), self.lane);
        leaf.sort(terms.rules.ordering, self.ledger, self.apps, &mut self.trace.slipped_in);
        // In a full queue each application in turn needs a reservation to trade, even one that wants nothing.
        let is_full = !self.cluster().less(held, most);
        let list = leaf.list_of(lane);
        let Leaf { users, active, listed, .. } = leaf;
        let mut user_limit = (!is_full && listed[list].len() < active.len()).then(|| users.read_limit(&terms, lane));
        let keys_reached = self.trace.keys_reached;
        let (mut found, mut stop, mut sated) = (NOTHING, None, Vec::new());
        for &rank in if is_full { &*active } else { &listed[list] } {
            let Some(&Application { user, .. }) = self.apps.get(rank.app) else { break };
            if is_full && !self.has_room(held, most, reserved_by(self.ledger, rank.app, Partition::DEFAULT)) {
                stop = Some(self.why_full(id, held));
                break;
            }
            if !users[user].is_enrolled {
                users.bar(user, lane);
                continue;
            }
            let user_limit = *user_limit.get_or_insert_with(|| users.read_limit(&terms, lane));
            self.apps[rank.app].attempt.view = View::Current;
            if !self.has_use_for_lane(rank.app) {
                if !is_full {
                    sated.push(rank);
                }
                continue;
            }
            found = match self.application(&terms, users, rank.app, user_limit, most - held) {
                Reply::Accept(proposal) => Found::Proposal(proposal),
                Reply::TooLarge(ask) => {
                    stop = Some(Stop::LargerAsk(ask));
                    Found::Nothing { kept: self.cluster().max(ask.room, Resource::ZERO) }
                }
                Reply::Pass => continue,
            };
            break;
        }
        self.activities.note_visit(id, lane, stop);
        sated.iter().for_each(|rank| _ = listed[list].remove(rank));
        // On coming to any application, Hadoop reads the limit of the leaf's users and notes the leaf's own.
        let (looks, has_labels) = (user_limit.is_some(), self.ledger.labels().len() > 1);
        if looks {
            self.trace.moved_ceiling |=
                has_labels && terms.ceiling() != LeafContext { allowed: limit, ..terms }.ceiling();
            self.visits.allow(id, limit);
        }
        if let Found::Nothing { kept } = found
            && self.ledger.queue(id).total.reserved == Resource::ZERO
            && !has_labels
        {
            let rest = (self.trace.keys_reached == keys_reached).then_some(Rest { held, kept, looks });
            self.visits.calm(self.config, id, spare, rest);
        }
        found
    }

    #[inline]
    fn has_use_for_lane(&self, app: AppId) -> bool {
        let app = self.ledger.app(app);
        let may_not_borrow = self.lane.is_borrowed && app.awaits_master && !self.config.masters_borrow;
        !may_not_borrow && app.asks.wanted().any(|asks| asks.partition == self.lane.asked())
    }

    #[inline]
    fn application(
        &mut self,
        terms: &LeafContext,
        users: &mut UsersManager,
        app: AppId,
        user_limit: Resource,
        room: Resource,
    ) -> Reply {
        let cluster = self.cluster();
        let application = &mut self.apps[app];
        let reserved = reserved_by(self.ledger, app, Partition::DEFAULT);
        if reserved == Resource::ZERO && users.is_barred(application.user, self.lane) {
            return Reply::Pass;
        }
        let (holdings, user_limit) =
            (&users[application.user].holdings, users.weighted(terms, application.user, user_limit));
        let held = holdings[self.lane.partition.index()].used;
        let mut excess = Resource::ZERO;
        if cluster.less(user_limit, held) {
            // Hadoop makes this test in the default partition, whatever the node's.
            let after_trade = holdings[Partition::DEFAULT.index()].used - reserved;
            if !self.config.keep_looking || cluster.less(user_limit, after_trade) {
                users.bar(application.user, self.lane);
                return Reply::Pass;
            }
            excess = held - user_limit;
        }
        let Walk { config, ledger, node, lane, .. } = *self;
        let offer = Offer { config, queue: terms.queue, ledger, app, node, lane, room, excess, user_limit };
        offer.make(&mut application.attempt, self.trace)
    }
}
