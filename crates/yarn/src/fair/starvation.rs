//! Finds the applications that have been short of their fair share, or their queue's minimum, for too long.
//!
//! Hadoop checks every leaf in every update. Here a leaf is checked only when that could find something new.

use std::cmp::Ordering;
use std::collections::VecDeque;

use yarnsim_model::{AppId, AppMap, Resource, Time};

use super::preemption_candidates::Barren;
use super::{Attempt, FairScheduler, policy};
use crate::calculator::{multiply, surplus};
use crate::heap::Heap;
use crate::ledger::{Ledger, QueueId};

/// What an application was owed when it was last looked at.
#[derive(Default)]
pub(super) struct Starvation {
    pub fair_share: Resource,
    pub min_share: Resource,
    last_content: Time,
    /// Whether it is among the starved of the update in hand.
    queued: bool,
    /// Its containers that are about to be preempted.
    pub doomed: Resource,
}

impl Starvation {
    pub fn new(now: Time) -> Starvation {
        Starvation { last_content: now, ..Starvation::default() }
    }

    pub fn total(&self) -> Resource {
        self.fair_share + self.min_share
    }
}

#[derive(Default)]
pub(super) struct LeafWatch {
    last_content: Time,
    /// Whether its last check found it content, and the application that it found so. The checks that it has been
    /// spared since would have found the same.
    is_content: bool,
    content_app: Option<AppId>,
    /// The applications that may have a part of the leaf's min-share starvation.
    owed: Vec<AppId>,
}

impl LeafWatch {
    pub fn new(now: Time) -> LeafWatch {
        LeafWatch { last_content: now, ..LeafWatch::default() }
    }
}

#[derive(Default)]
pub(super) struct Watch {
    /// Whether the last update found the cluster full enough for checks, and when one last did.
    is_crowded: bool,
    last_check: Time,
    /// When each leaf is next worth checking, by [`QueueId`]. One that is left out is due.
    due: Vec<Time>,
    /// An application is not looked at before then. This is dense so that thousands can be skipped quickly.
    resting_until: Vec<Time>,
    /// When applications that are resting come up again, and in which leaf; soonest first.
    returns: VecDeque<(Time, QueueId)>,
    starved: Heap<AppId>,
    changed: bool,
}

impl Watch {
    /// Something has changed in the leaf.
    pub fn stir(&mut self, leaf: QueueId) {
        if let Some(due) = self.due.get_mut(leaf.index()) {
            *due = Time::ZERO;
        }
    }

    pub fn stir_all(&mut self) {
        self.due.clear();
    }

    /// A new attempt is not resting.
    pub fn wake(&mut self, app: AppId) {
        if self.resting_until.len() <= app.index() {
            self.resting_until.resize(app.index() + 1, Time::ZERO);
        }
        self.resting_until[app.index()] = Time::ZERO;
    }

    /// Does what a check would have done at `then`, when nothing had changed since the last.
    pub fn repeat_check(&mut self, then: Time) {
        if self.is_crowded {
            self.last_check = then;
        }
    }

    #[inline]
    fn is_resting(&self, app: AppId, now: Time) -> bool {
        self.resting_until[app.index()] > now
    }

    /// Whether a wait in the leaf that ends at `deadline` is over. If not, the leaf is checked again then.
    fn has_passed(&mut self, leaf: QueueId, deadline: Time, now: Time) -> bool {
        if deadline > now {
            self.due[leaf.index()] = self.due[leaf.index()].min(deadline);
        }
        deadline <= now
    }
}

impl FairScheduler {
    /// Seeks victims for every starved application, and calls for the next update that could find another. Returns
    /// whether anything changed.
    pub(super) fn check_starvation(&mut self, ledger: &mut Ledger) -> bool {
        let now = ledger.now();
        self.watch.is_crowded = self.is_crowded(ledger);
        if !self.watch.is_crowded {
            return false;
        }
        while let Some((_, leaf)) = self.watch.returns.pop_front_if(|&mut (at, _)| at <= now) {
            self.watch.stir(leaf);
        }
        self.watch.due.resize(ledger.queues().len(), Time::ZERO);
        let mut next = Time::NEVER;
        for index in 0..self.queues.leaves.len() {
            let leaf = self.queues.leaves[index];
            if self.watch.due[leaf.index()] <= now {
                self.check_leaf(ledger, leaf);
            }
            next = next.min(self.watch.due[leaf.index()]);
        }
        self.watch.last_check = now;
        self.relieve_the_starved(ledger);
        let next_return = self.watch.returns.front().map_or(Time::NEVER, |&(at, _)| at);
        self.updates.call_for(next.min(next_return), self.config.update_interval);
        std::mem::take(&mut self.watch.changed)
    }

    fn is_crowded(&self, ledger: &Ledger) -> bool {
        let (used, total) = (ledger.queue(QueueId::ROOT).total.allocated, ledger.cluster_total());
        let utilization =
            (used.memory_mb as f32 / total.memory_mb as f32).max(used.vcores as f32 / total.vcores as f32);
        utilization > self.config.preemption_utilization
    }

    fn check_leaf(&mut self, ledger: &Ledger, id: QueueId) {
        let (leaf, last_check) = (&mut self.queues[id], self.watch.last_check);
        if std::mem::take(&mut leaf.watch.is_content) {
            leaf.watch.last_content = last_check;
        }
        if let Some(attempt) = leaf.watch.content_app.take().and_then(|app| self.attempts.get_mut(app)) {
            attempt.starvation.last_content = attempt.starvation.last_content.max(last_check);
        }
        self.watch.due[id.index()] = Time::NEVER;
        if leaf.lanes.is_empty() && leaf.terms.min == Resource::ZERO {
            return;
        }
        let starved_before = self.watch.starved.items().len();
        let fair_share = self.check_fair_shares(ledger, id);
        let min_share = self.min_share_starvation(ledger, id);
        self.spread_min_share(ledger, id, surplus(min_share, fair_share));
        if self.watch.starved.items().len() > starved_before {
            self.watch.stir(id);
            self.watch.returns.push_back((ledger.now() + self.config.rest, id));
        }
    }

    /// Seeks victims for the starved of this update, who then rest.
    fn relieve_the_starved(&mut self, ledger: &mut Ledger) {
        let mut starved = std::mem::take(&mut self.watch.starved);
        let mut left_to_serve = 0;
        for &id in starved.items() {
            self.attempts[id].starvation.queued = false;
            self.watch.resting_until[id.index()] = ledger.now() + self.config.rest;
            left_to_serve += usize::from(self.is_owed_a_container(id));
        }
        let mut barren = Barren::default();
        while left_to_serve > 0
            && let Some(id) = starved.pop(least_starved_first(&self.attempts))
        {
            if self.is_owed_a_container(id) {
                self.watch.changed |= self.seek_victims(ledger, id, &mut barren);
                left_to_serve -= 1;
            }
        }
    }

    /// The next application of the merge in hand that is not resting.
    #[inline]
    fn next_awake(&mut self, leaf: QueueId, now: Time) -> Option<AppId> {
        self.walk.merge.next_except(&self.queues[leaf].lanes, |app| self.watch.is_resting(app, now))
    }

    /// Goes through the leaf's applications in order, up to the first that is not starved. Returns what they are owed.
    fn check_fair_shares(&mut self, ledger: &Ledger, leaf: QueueId) -> Resource {
        let mut total = Resource::ZERO;
        self.walk.merge.start(&self.queues[leaf].lanes, |_| true);
        while let Some(id) = self.next_awake(leaf, ledger.now()) {
            let owed = self.fair_share_starvation(ledger, id);
            self.watch.changed |= std::mem::replace(&mut self.attempts[id].starvation.fair_share, owed) != owed;
            if owed == Resource::ZERO {
                break;
            }
            self.note_starved(id);
            total += owed;
        }
        total
    }

    fn fair_share_starvation(&mut self, ledger: &Ledger, id: AppId) -> Resource {
        let app = ledger.app(id);
        let terms = &self.queues[app.queue].terms;
        let (threshold, timeout) = (terms.fair_share_threshold, terms.fair_share_timeout);
        let due = multiply(self.app_share(ledger, id), threshold).min_each(self.attempts[id].demand);
        if !self.is_below(ledger, id, app.allocated, due) {
            self.queues[app.queue].watch.content_app = Some(id);
        } else if self.watch.has_passed(app.queue, self.attempts[id].starvation.last_content + timeout, ledger.now()) {
            return surplus(due, app.allocated);
        }
        Resource::ZERO
    }

    fn min_share_starvation(&mut self, ledger: &Ledger, id: QueueId) -> Resource {
        let leaf = &mut self.queues[id];
        let shortfall = surplus(leaf.terms.min.min_each(leaf.demand), ledger.queue(id).total.allocated);
        let deadline = leaf.watch.last_content + leaf.terms.min_share_timeout;
        leaf.watch.is_content = shortfall == Resource::ZERO;
        if !leaf.watch.is_content && self.watch.has_passed(id, deadline, ledger.now()) {
            shortfall
        } else {
            Resource::ZERO
        }
    }

    /// Shares out what the leaf is owed among its applications, in order. The others that it checks are owed nothing.
    fn spread_min_share(&mut self, ledger: &Ledger, leaf: QueueId, mut left: Resource) {
        let (now, policy) = (ledger.now(), self.queues[leaf].terms.policy);
        let mut parts = Vec::new();
        self.walk.merge.start(&self.queues[leaf].lanes, |_| left != Resource::ZERO);
        while left != Resource::ZERO
            && let Some(id) = self.next_awake(leaf, now)
        {
            let wanted = surplus(ledger.app(id).pending, self.attempts[id].starvation.fair_share);
            // An application that wants more than is left gets the excess, not what is left. So it is in Hadoop.
            let (part, rest) = match policy::calculator(policy).compare(ledger.cluster_total(), wanted, left) {
                Ordering::Greater => (surplus(wanted, left), Resource::ZERO),
                _ => (wanted, surplus(left, wanted)),
            };
            self.watch.changed |= std::mem::replace(&mut self.attempts[id].starvation.min_share, part) != part;
            self.note_starved(id);
            parts.push(id);
            left = rest;
        }
        parts.sort_unstable();
        let mut owed = std::mem::take(&mut self.queues[leaf].watch.owed);
        owed.retain(|&id| parts.binary_search(&id).is_err() && self.stays_owed(ledger, id));
        for &id in &parts {
            self.reorder(ledger, id);
        }
        owed.extend(parts);
        self.queues[leaf].watch.owed = owed;
    }

    /// An application keeps its min-share starvation while it asks for nothing or is resting.
    fn stays_owed(&mut self, ledger: &Ledger, id: AppId) -> bool {
        let Some(attempt) = self.attempts.get_mut(id) else { return false };
        if attempt.lane.is_none() || self.watch.is_resting(id, ledger.now()) {
            return true;
        }
        self.watch.changed |= std::mem::take(&mut attempt.starvation.min_share) != Resource::ZERO;
        self.reorder(ledger, id);
        false
    }

    fn note_starved(&mut self, id: AppId) {
        if !std::mem::replace(&mut self.attempts[id].starvation.queued, true) {
            self.watch.starved.push(id, least_starved_first(&self.attempts));
        }
    }
}

fn least_starved_first(attempts: &AppMap<Attempt>) -> impl Fn(&AppId, &AppId) -> Ordering {
    |&a, &b| {
        let fits = attempts[a].starvation.total().fits_in(attempts[b].starvation.total());
        if fits { Ordering::Less } else { Ordering::Greater }
    }
}
