//! One descent from the root in search of an application for a node. It proposes, and commits nothing.

use smallvec::SmallVec;
use yarnsim_model::{AppId, AppMap, NodeId, Partition, Resource};

use super::config::Config;
use super::leaf::{Application, Leaf, View};
use super::offer::{Offer, Proposal, Reply};
use super::order::{AppRank, QueueOrder};
use super::tree::Tree;
use super::users::Users;
use super::{Lane, Terms, reserved_by, used};
use crate::Ledger;
use crate::calculator::Scale;
use crate::ledger::QueueId;

pub(super) struct Walk<'a> {
    pub config: &'a Config,
    pub tree: &'a Tree,
    pub order: &'a QueueOrder,
    pub ledger: &'a Ledger,
    pub apps: &'a mut AppMap<Application>,
    pub node: NodeId,
    pub lane: Lane,
    pub trace: &'a mut Trace,
}

/// What walks did on their way.
#[derive(Default)]
pub(super) struct Trace {
    /// Some key passed every check that does not depend on the node.
    pub reached_key: bool,
    /// Some key's counts moved.
    pub counted: bool,
    pub moved_ceiling: bool,
    /// See [`Leaf::sort`].
    pub slipped_in: Vec<AppId>,
}

enum Found {
    Proposal(Proposal),
    Nothing,
    /// An ask exceeds the room left in its queue. That room is kept from the queues that come later.
    Blocked(Resource),
}

impl Walk<'_> {
    #[inline]
    pub fn run(mut self, leaves: &mut [Leaf]) -> Option<Proposal> {
        match self.queue(leaves, QueueId::ROOT, self.ledger.partition_total(self.lane.asked())) {
            Found::Proposal(proposal) => Some(proposal),
            Found::Nothing | Found::Blocked(_) => None,
        }
    }

    #[inline]
    fn cluster(&self) -> Scale {
        self.config.calculator.scale(self.ledger.cluster_total())
    }

    /// `limit` is the most that the queue's parent lets it hold.
    fn queue(&mut self, leaves: &mut [Leaf], id: QueueId, limit: Resource) -> Found {
        let (queue, partition) = (&self.tree[id], self.lane.partition);
        let share = queue.share(partition);
        let most = match self.lane.is_borrowed {
            true => self.ledger.partition_total(partition),
            false if share.is_accessible => self.cluster().min(share.maximum, limit),
            false => return Found::Nothing,
        };
        let held = used(self.ledger, id, partition);
        if queue.is_leaf() {
            return self.leaf(&mut leaves[id.index()], id, limit, held, most);
        }
        if !self.has_room(held, most, self.ledger.queue(id).tally(Partition::DEFAULT).reserved) {
            return Found::Nothing;
        }
        let limit = self.cluster().min(limit, share.maximum);
        let mut kept = None;
        for child in self.order.children(id, self.lane).iter().map(|rank| rank.queue) {
            let spare = limit - kept.unwrap_or_default() - held;
            match self.queue(leaves, child, child_limit(self.config, spare, used(self.ledger, child, partition))) {
                Found::Proposal(proposal) => return Found::Proposal(proposal),
                Found::Nothing => {}
                Found::Blocked(room) => *kept.get_or_insert_default() += self.cluster().max(room, Resource::ZERO),
            }
        }
        kept.map_or(Found::Nothing, Found::Blocked)
    }

    /// Whether a queue is below its limit, or would be without reservations that can be traded.
    #[inline]
    fn has_room(&self, held: Resource, most: Resource, reserved: Resource) -> bool {
        self.cluster().less(held, most) || self.config.keep_looking && self.cluster().less(held - reserved, most)
    }

    #[inline]
    fn leaf(&mut self, leaf: &mut Leaf, id: QueueId, limit: Resource, held: Resource, most: Resource) -> Found {
        let (terms, lane) = (Terms::new(self.config, self.tree, self.ledger, id), self.lane);
        leaf.sort(terms.rules.ordering, self.ledger, self.apps, &mut self.trace.slipped_in);
        // In a full queue each application in turn needs a reservation to trade, even one that wants nothing.
        let is_full = !self.cluster().less(held, most);
        let list = leaf.list_of(lane);
        let Leaf { users, active, listed, ceiling, .. } = leaf;
        // What Hadoop does on coming to any application: it notes the leaf's limit, and reads that of its users.
        let mut look = |users: &mut Users, trace: &mut Trace| {
            trace.moved_ceiling |= std::mem::replace(ceiling, terms.ceiling(limit)) != *ceiling;
            users.read_limit(&terms, lane)
        };
        let mut user_limit = (!is_full && listed[list].len() < active.len()).then(|| look(users, self.trace));
        let (mut found, mut sated) = (Found::Nothing, SmallVec::<[AppRank; 2]>::new());
        for &rank in if is_full { &*active } else { &listed[list] } {
            let Some(&Application { user, .. }) = self.apps.get(rank.app) else { break };
            if is_full && !self.has_room(held, most, reserved_by(self.ledger, rank.app, Partition::DEFAULT)) {
                break;
            }
            if !users[user].is_enrolled {
                users.bar(user, lane);
                continue;
            }
            let user_limit = *user_limit.get_or_insert_with(|| look(users, self.trace));
            self.apps[rank.app].attempt.view = View::Current;
            if !self.has_use_for_lane(rank.app) {
                if !is_full {
                    sated.push(rank);
                }
                continue;
            }
            found = match self.application(&terms, users, rank.app, user_limit, most - held) {
                Reply::Accept(proposal) => Found::Proposal(proposal),
                Reply::TooLarge => Found::Blocked(most - held),
                Reply::Pass => continue,
            };
            break;
        }
        sated.iter().for_each(|rank| _ = listed[list].remove(rank));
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
        terms: &Terms,
        users: &mut Users,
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

/// What a child may hold: what it holds now, and all that its parent can spare.
#[inline]
pub(super) fn child_limit(config: &Config, spare: Resource, held: Resource) -> Resource {
    config.calculator.round_down(spare + held, config.minimum)
}
