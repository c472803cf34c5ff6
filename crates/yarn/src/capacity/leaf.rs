//! A leaf queue's applications, from admission to their end.

use std::collections::BTreeSet;

use smallvec::SmallVec;
use yarnsim_model::{AppId, AppMap, Partition, Resource, SchedulerRequestKey, Time};

use super::activation::{Master, Waiting, turn};
use super::activities::Skip;
use super::config::AppOrdering;
use super::order::AppRank;
use super::users::{Slot, UsersManager};
use super::{LeafContext, PartitionMode, used};
use crate::Ledger;
use crate::ledger::QueueId;

pub(super) struct Leaf {
    pub users: UsersManager,
    pub waiting: Waiting,
    /// The applications that have been activated.
    pub active: BTreeSet<AppRank>,
    /// By the label asked for, those among them that an offer could matter to. One that turns out to want nothing
    /// with that label is then struck off. If some label is lent, a last list is for its borrowers.
    pub listed: Vec<BTreeSet<AppRank>>,
    /// Those whose rank is out of date. Hadoop sorts them only when it next looks at the order.
    unsorted: Vec<AppId>,
    /// What the masters of the active applications hold or will, by partition.
    pub masters: Vec<Resource>,
    /// How many wait for activation or are held back.
    pub inactive: i32,
    /// Whether some active application may belong to a user who has been forgotten.
    pub has_orphans: bool,
}

/// What the scheduler keeps of an admitted application.
pub(super) struct Application {
    pub queue: QueueId,
    pub user: Slot,
    /// Whether it counts among its user's applications with demand. This outlives an attempt.
    pub is_demanding: bool,
    pub attempt: Attempt,
}

#[derive(Default)]
pub(super) struct Attempt {
    pub master: Master,
    pub rank: AppRank,
    is_unsorted: bool,
    pub view: View,
    counts: SmallVec<[(SchedulerRequestKey, Counts); 3]>,
    /// What Hadoop has charged beyond its containers: a fulfilled reservation counts at the size last asked for.
    pub overcharge_mb: i64,
    /// How much of the ledger's [`RequestLog`](crate::ledger::RequestLog) has been acted on.
    pub demands_seen: u64,
    pub cancellations_seen: u64,
    /// When one of its keys last went from no demand to some.
    pub asked_at: Time,
    /// The last time that a key passed up a node with room for it.
    pub last_skip: Option<(Skip, SchedulerRequestKey, Time)>,
}

/// The usage from which an attempt's headroom is worked out.
#[derive(Default)]
pub(super) enum View {
    /// The scheduler has never looked at the attempt, which has no headroom until then.
    #[default]
    None,
    Current,
    /// What its user held, by partition, on being forgotten. The next look ends this.
    Frozen(Vec<Resource>),
}

/// What has happened to one key.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Counts {
    /// Offers since its last local grant.
    pub offers: u32,
    /// Offers since its last grant on a node without a label.
    pub offers_unlabelled: u32,
    pub reservations: u32,
    /// Heartbeats of reserved nodes since it last gained or lost a reservation.
    pub re_reservations: u64,
}

impl Attempt {
    pub fn new(master: Master, rank: AppRank) -> Attempt {
        Attempt { master, rank, ..Attempt::default() }
    }

    #[inline]
    pub fn counts(&mut self, key: SchedulerRequestKey) -> &mut Counts {
        let index = self.counts.iter().rposition(|&(known, _)| known == key).unwrap_or_else(|| {
            self.counts.push((key, Counts::default()));
            self.counts.len() - 1
        });
        &mut self.counts[index].1
    }
}

impl Leaf {
    pub fn new(partitions: usize, has_lenders: bool) -> Leaf {
        Leaf {
            users: UsersManager::new(partitions),
            waiting: Waiting::default(),
            active: BTreeSet::new(),
            listed: vec![BTreeSet::new(); partitions + usize::from(has_lenders)],
            unsorted: Vec::new(),
            masters: vec![Resource::ZERO; partitions],
            inactive: 0,
            has_orphans: false,
        }
    }

    pub fn applications(&self) -> i32 {
        self.inactive + self.active.len() as i32
    }

    /// Has the next walk for any label look at the attempt, which must be active.
    pub fn list(&mut self, attempt: &Attempt) {
        self.listed.iter_mut().for_each(|listed| _ = listed.insert(attempt.rank));
    }

    /// The attempt, which must be active, has asked for something with this label.
    #[inline]
    pub fn list_for(&mut self, attempt: &Attempt, asked: Partition) {
        self.listed[asked.index()].insert(attempt.rank);
        if let Some(borrowers) = self.listed.get_mut(self.masters.len()).filter(|_| asked == Partition::DEFAULT) {
            borrowers.insert(attempt.rank);
        }
    }

    /// Which of [`Leaf::listed`] the lane serves.
    #[inline]
    pub fn list_of(&self, lane: PartitionMode) -> usize {
        if lane.is_borrowed { self.listed.len() - 1 } else { lane.partition.index() }
    }

    #[inline]
    pub fn add_demand(&mut self, application: &mut Application) {
        if !application.is_demanding {
            application.is_demanding = self.users.add_demand(application.user);
        }
    }

    #[inline]
    pub fn remove_demand(&mut self, application: &mut Application) {
        if std::mem::take(&mut application.is_demanding) {
            self.users.remove_demand(application.user);
        }
    }

    #[inline]
    pub fn mark_unsorted(&mut self, attempt: &mut Attempt) {
        if !std::mem::replace(&mut attempt.is_unsorted, true) {
            self.unsorted.push(attempt.rank.app);
        }
    }

    /// Hadoop's sorting also lets in, uncharged, an unmanaged master that asked for containers while it waited for
    /// activation. Such attempts are added to `slipped_in`.
    #[inline]
    pub fn sort(
        &mut self,
        ordering: AppOrdering,
        ledger: &Ledger,
        apps: &mut AppMap<Application>,
        slipped_in: &mut Vec<AppId>,
    ) {
        while let Some(id) = self.unsorted.pop() {
            let Some(Application { attempt, .. }) = apps.get_mut(id) else { continue };
            if std::mem::take(&mut attempt.is_unsorted) {
                let (old, app) = (attempt.rank, ledger.app(id));
                attempt.rank =
                    old.with_load(ordering, app.allocated.memory_mb + attempt.overcharge_mb, app.pending.memory_mb);
                for listed in &mut self.listed {
                    if listed.remove(&old) {
                        listed.insert(attempt.rank);
                    }
                }
                if !self.active.remove(&old) {
                    self.list(attempt);
                    slipped_in.push(id);
                }
                self.active.insert(attempt.rank);
            }
        }
    }

    /// Takes out an attempt that is still in the ledger.
    pub fn remove(&mut self, ledger: &Ledger, apps: &mut AppMap<Application>, id: AppId, is_held: bool) {
        let (slot, Attempt { master, rank, .. }) = (apps[id].user, std::mem::take(&mut apps[id].attempt));
        if self.active.remove(&rank) {
            self.listed.iter_mut().for_each(|listed| _ = listed.remove(&rank));
            // One that slipped in is refunded what it never paid, and goes on waiting although it has ended.
            self.waiting.haunt(ledger.app(id), slot, master, rank);
            self.inactive -= i32::from(is_held);
            self.masters[master.partition.index()] -= master.size;
            self.users.enrol(slot).holdings[master.partition.index()].masters -= master.size;
            self.users.count(slot, 0, -1);
        } else {
            self.waiting.remove(turn(ledger.app(id)), slot, master);
            self.users.count(slot, -1, 0);
            self.inactive -= 1;
        }
        if self.users[slot].applications() == 0 {
            self.forget(apps, slot);
        }
    }

    /// Hadoop can forget a user who still has active applications. They get nothing until the user is enrolled again.
    fn forget(&mut self, apps: &mut AppMap<Application>, slot: Slot) {
        let holdings = &self.users[slot].holdings;
        if holdings.iter().any(|holding| holding.masters != Resource::ZERO) || self.has_orphans {
            let frozen: Vec<Resource> = holdings.iter().map(|holding| holding.used).collect();
            for rank in self.active.clone() {
                if let Some(Application { user, attempt, .. }) = apps.get_mut(rank.app)
                    && *user == slot
                {
                    if matches!(attempt.view, View::Current) {
                        attempt.view = View::Frozen(frozen.clone());
                    }
                    self.list(attempt);
                    self.has_orphans = true;
                }
            }
        }
        self.users.forget(slot);
    }

    /// What the application's master is told that it could still get, over all the labels that it has asked for.
    pub fn headroom(&mut self, terms: &LeafContext, application: &Application) -> Resource {
        let (ledger, Application { queue, user, attempt, .. }) = (terms.ledger, application);
        let asked =
            if ledger.labels().len() > 1 { &ledger.app(attempt.rank.app).request_log.partitions[..] } else { &[] };
        let mut headroom = Resource::ZERO;
        for &partition in if asked.is_empty() { &[Partition::DEFAULT] } else { asked } {
            let held = match &attempt.view {
                View::None => return Resource::ZERO,
                View::Current => self.users[*user].holdings[partition.index()].used,
                View::Frozen(held) => held[partition.index()],
            };
            let limit = self.users.read_limit(terms, PartitionMode::own(partition));
            let for_user = self.users.weighted(terms, *user, limit) - held;
            let ceiling =
                if partition == Partition::DEFAULT { terms.ceiling() } else { terms.queue.share(partition).maximum };
            let room = for_user.min_each(ceiling - used(ledger, *queue, partition)).max_each(Resource::ZERO);
            let (calculator, total) = (terms.config.calculator, ledger.partition_total(partition));
            let free = total - used(ledger, QueueId::ROOT, partition);
            headroom += calculator.scale(total).min(free, calculator.round_down(room, terms.config.minimum));
        }
        Resource { memory_mb: headroom.memory_mb.max(0), ..headroom }
    }
}
