//! Finds the applications that have been short of their fair share, or their queue's minimum, for too long.

use std::cmp::Ordering;
use std::collections::VecDeque;

use yarnsim_model::{AppId, Resource, Time};

use super::{FairScheduler, less, policy};
use crate::calculator::multiply;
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
    /// The applications that may have a part of the leaf's min-share starvation.
    owed: Vec<AppId>,
}

impl LeafWatch {
    pub fn new(now: Time) -> LeafWatch {
        LeafWatch { last_content: now, owed: Vec::new() }
    }
}

#[derive(Default)]
pub(super) struct Watch {
    /// Those that the last check found content. The checks that were slept through would have found the same.
    content_apps: Vec<AppId>,
    content_leaves: Vec<QueueId>,
    /// When applications that are resting come up again, soonest first.
    returns: VecDeque<Time>,
    starved: Heap<AppId>,
    changed: bool,
}

impl FairScheduler {
    /// Whether the application may reserve a node, or keep the space that was cleared for it.
    pub(super) fn is_starved(&self, ledger: &Ledger, id: AppId) -> bool {
        self.attempts[id].starvation.min_share != Resource::ZERO
            || self.is_below(ledger, id, ledger.app(id).allocated, self.app_share(ledger, id))
    }

    /// Compares by the policy of the application's queue.
    pub(super) fn is_below(&self, ledger: &Ledger, id: AppId, used: Resource, share: Resource) -> bool {
        policy::is_below(self.queues[ledger.app(id).queue].terms.policy, ledger.cluster_total(), used, share)
    }

    /// Does what a check would have done at `then`, when nothing had changed since the last.
    pub(super) fn repeat_starvation_check(&mut self, then: Time) {
        for &id in &self.watch.content_apps {
            if let Some(attempt) = self.attempts.get_mut(id) {
                attempt.starvation.last_content = attempt.starvation.last_content.max(then);
            }
        }
        for &leaf in &self.watch.content_leaves {
            self.queues[leaf].watch.last_content = then;
        }
    }

    /// Seeks victims for every starved application, and calls for the next update that could find another. Returns
    /// whether anything changed.
    pub(super) fn check_starvation(&mut self, ledger: &mut Ledger) -> bool {
        let now = ledger.now();
        self.watch.content_apps.clear();
        self.watch.content_leaves.clear();
        if !self.is_crowded(ledger) {
            return false;
        }
        for index in 0..self.queues.leaves.len() {
            let id = self.queues.leaves[index];
            if !self.queues[id].lanes.is_empty() || self.queues[id].terms.min != Resource::ZERO {
                let fair_share = self.check_fair_shares(ledger, id);
                let min_share = self.min_share_starvation(ledger, id);
                self.spread_min_share(ledger, id, less(min_share, fair_share));
            }
        }
        self.victims.begin_round();
        while let Some(id) = self.watch.starved.pop(least_starved_first(&self.attempts)) {
            self.watch.changed |= self.seek_victims(ledger, id);
            self.attempts[id].starvation.queued = false;
            self.rest(ledger, id, now + self.config.rest);
            self.watch.returns.push_back(now + self.config.rest);
            self.look_again(now + 1);
        }
        while self.watch.returns.pop_front_if(|&mut at| at <= now).is_some() {}
        self.look_again(self.watch.returns.front().copied().unwrap_or(Time::NEVER));
        std::mem::take(&mut self.watch.changed)
    }

    fn is_crowded(&self, ledger: &Ledger) -> bool {
        let (used, total) = (ledger.queue(QueueId::ROOT).total.allocated, ledger.cluster_total());
        let utilization =
            (used.memory_mb as f32 / total.memory_mb as f32).max(used.vcores as f32 / total.vcores as f32);
        utilization > self.config.preemption_utilization
    }

    fn look_again(&mut self, at: Time) {
        self.updates.call_for(at, self.config.update_interval);
    }

    /// Whether a wait that ends at `deadline` is over. If not, an update is called for then.
    fn has_passed(&mut self, deadline: Time, now: Time) -> bool {
        if deadline > now {
            self.look_again(deadline);
        }
        deadline <= now
    }

    /// Goes through the leaf's applications in order, up to the first that is not starved. Returns what they are owed.
    fn check_fair_shares(&mut self, ledger: &Ledger, leaf: QueueId) -> Resource {
        let mut total = Resource::ZERO;
        self.walk.merge.start(&self.queues[leaf].lanes, |_| true);
        while let Some(id) = self.walk.merge.next_awake(&self.queues[leaf].lanes, ledger.now()) {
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
            self.attempts[id].starvation.last_content = ledger.now();
            self.watch.content_apps.push(id);
        } else if self.has_passed(self.attempts[id].starvation.last_content + timeout, ledger.now()) {
            return less(due, app.allocated);
        }
        Resource::ZERO
    }

    fn min_share_starvation(&mut self, ledger: &Ledger, id: QueueId) -> Resource {
        let leaf = &mut self.queues[id];
        let shortfall = less(leaf.terms.min.min_each(leaf.demand), ledger.queue(id).total.allocated);
        let deadline = leaf.watch.last_content + leaf.terms.min_share_timeout;
        if shortfall == Resource::ZERO {
            leaf.watch.last_content = ledger.now();
            self.watch.content_leaves.push(id);
        } else if !self.has_passed(deadline, ledger.now()) {
            return Resource::ZERO;
        }
        shortfall
    }

    /// Shares out what the leaf is owed among its applications, in order. The others that it checks are owed nothing.
    fn spread_min_share(&mut self, ledger: &Ledger, leaf: QueueId, mut left: Resource) {
        let (now, policy) = (ledger.now(), self.queues[leaf].terms.policy);
        let mut parts = Vec::new();
        self.walk.merge.start(&self.queues[leaf].lanes, |_| left != Resource::ZERO);
        while left != Resource::ZERO
            && let Some(id) = self.walk.merge.next_awake(&self.queues[leaf].lanes, now)
        {
            let wanted = less(ledger.app(id).pending, self.attempts[id].starvation.fair_share);
            // An application that wants more than is left gets the excess, not what is left. So it is in Hadoop.
            let (part, rest) = match policy::calculator(policy).compare(ledger.cluster_total(), wanted, left) {
                Ordering::Greater => (less(wanted, left), Resource::ZERO),
                _ => (wanted, less(left, wanted)),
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
        if attempt.lane.is_none() || attempt.candidate.resting_until > ledger.now() {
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

fn least_starved_first(attempts: &yarnsim_model::AppMap<super::Attempt>) -> impl Fn(&AppId, &AppId) -> Ordering {
    |&a, &b| {
        let fits = attempts[a].starvation.total().fits_in(attempts[b].starvation.total());
        if fits { Ordering::Less } else { Ordering::Greater }
    }
}
