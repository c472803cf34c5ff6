//! Finds the applications that have been below their fair share, or their queue's minimum, for too long: Hadoop's
//! `FSLeafQueue.updateStarvedApps` and `FSStarvedApps`.
//!
//! Hadoop checks every leaf in every update. Here a leaf is checked only when that could find something new.

use std::cmp::Ordering;
use std::collections::VecDeque;

use yarnsim_model::{AppId, AppMap, Resource, Time};

use super::preemption_candidates::ExhaustedNodes;
use super::{FairScheduler, FsAppAttempt, policy};
use crate::calculator::{multiply, surplus};
use crate::heap::Heap;
use crate::ledger::{Ledger, QueueId};

/// What an application was owed when it was last looked at.
#[derive(Default)]
pub(super) struct AppStarvation {
    pub fair_share: Resource,
    pub min_share: Resource,
    last_time_at_fair_share: Time,
    /// Whether it is in the current update's queue of starved applications.
    queued: bool,
    /// Its containers that are about to be preempted.
    pub to_be_preempted: Resource,
}

impl AppStarvation {
    pub fn new(now: Time) -> AppStarvation {
        AppStarvation { last_time_at_fair_share: now, ..AppStarvation::default() }
    }

    pub fn total(&self) -> Resource {
        self.fair_share + self.min_share
    }
}

#[derive(Default)]
pub(super) struct LeafStarvation {
    last_time_at_min_share: Time,
    /// Whether the last check found the leaf at its min share, and which application it found at its fair share. The
    /// checks skipped since would have found the same.
    is_at_min_share: bool,
    app_at_fair_share: Option<AppId>,
    /// The applications that may have a part of the leaf's min-share starvation.
    owed: Vec<AppId>,
}

impl LeafStarvation {
    pub fn new(now: Time) -> LeafStarvation {
        LeafStarvation { last_time_at_min_share: now, ..LeafStarvation::default() }
    }
}

#[derive(Default)]
pub(super) struct StarvationMonitor {
    /// Whether the last update found the cluster full enough for checks, and when one last did.
    is_above_threshold: bool,
    last_check: Time,
    /// When each leaf is next worth checking, by [`QueueId`]. A leaf beyond the end is due now.
    due: Vec<Time>,
    /// Hadoop's `nextStarvationCheck`, by [`AppId`]. It is dense so that thousands can be skipped quickly.
    next_app_check: Vec<Time>,
    /// When a delay in `next_app_check` ends, and in which leaf; soonest first.
    delay_ends: VecDeque<(Time, QueueId)>,
    starved: Heap<AppId>,
    changed: bool,
}

impl StarvationMonitor {
    /// Something has changed in the leaf.
    pub fn mark_dirty(&mut self, leaf: QueueId) {
        if let Some(due) = self.due.get_mut(leaf.index()) {
            *due = Time::ZERO;
        }
    }

    pub fn mark_all_dirty(&mut self) {
        self.due.clear();
    }

    /// A new attempt may be checked at once.
    pub fn add_attempt(&mut self, app: AppId) {
        if self.next_app_check.len() <= app.index() {
            self.next_app_check.resize(app.index() + 1, Time::ZERO);
        }
        self.next_app_check[app.index()] = Time::ZERO;
    }

    /// Does what a check would have done at `then`, when nothing had changed since the last.
    pub fn repeat_check(&mut self, then: Time) {
        if self.is_above_threshold {
            self.last_check = then;
        }
    }

    #[inline]
    fn is_check_delayed(&self, app: AppId, now: Time) -> bool {
        self.next_app_check[app.index()] > now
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
    /// Chooses victims for every starved application, and schedules the next update that could find another. Returns
    /// whether anything changed.
    pub(super) fn check_starvation(&mut self, ledger: &mut Ledger) -> bool {
        let now = ledger.now();
        self.starvation.is_above_threshold = self.utilization_exceeds_threshold(ledger);
        if !self.starvation.is_above_threshold {
            return false;
        }
        while let Some((_, leaf)) = self.starvation.delay_ends.pop_front_if(|&mut (at, _)| at <= now) {
            self.starvation.mark_dirty(leaf);
        }
        self.starvation.due.resize(ledger.queues().len(), Time::ZERO);
        let mut next = Time::NEVER;
        for index in 0..self.queues.leaves.len() {
            let leaf = self.queues.leaves[index];
            if self.starvation.due[leaf.index()] <= now {
                self.check_leaf(ledger, leaf);
            }
            next = next.min(self.starvation.due[leaf.index()]);
        }
        self.starvation.last_check = now;
        self.preempt_for_starved_apps(ledger);
        let next_delay_end = self.starvation.delay_ends.front().map_or(Time::NEVER, |&(at, _)| at);
        self.updates.schedule(next.min(next_delay_end), self.config.update_interval);
        std::mem::take(&mut self.starvation.changed)
    }

    fn utilization_exceeds_threshold(&self, ledger: &Ledger) -> bool {
        let (used, total) = (ledger.queue(QueueId::ROOT).total.allocated, ledger.cluster_total());
        let utilization =
            (used.memory_mb as f32 / total.memory_mb as f32).max(used.vcores as f32 / total.vcores as f32);
        utilization > self.config.preemption_utilization
    }

    fn check_leaf(&mut self, ledger: &Ledger, id: QueueId) {
        let (leaf, last_check) = (&mut self.queues[id], self.starvation.last_check);
        if leaf.starvation.is_at_min_share {
            leaf.starvation.is_at_min_share = false;
            leaf.starvation.last_time_at_min_share = last_check;
        }
        if let Some(attempt) = leaf.starvation.app_at_fair_share.take().and_then(|app| self.attempts.get_mut(app)) {
            attempt.starvation.last_time_at_fair_share = attempt.starvation.last_time_at_fair_share.max(last_check);
        }
        self.starvation.due[id.index()] = Time::NEVER;
        if leaf.buckets.is_empty() && leaf.config.min == Resource::ZERO {
            return;
        }
        let starved_before = self.starvation.starved.items().len();
        let fair_share = self.check_fair_shares(ledger, id);
        let min_share = self.min_share_starvation(ledger, id);
        self.spread_min_share(ledger, id, surplus(min_share, fair_share));
        if self.starvation.starved.items().len() > starved_before {
            self.starvation.mark_dirty(id);
            self.starvation.delay_ends.push_back((ledger.now() + self.config.starvation_check_delay, id));
        }
    }

    /// Chooses victims for the starved applications of this update, and delays their next check.
    fn preempt_for_starved_apps(&mut self, ledger: &mut Ledger) {
        let mut starved = std::mem::take(&mut self.starvation.starved);
        let mut left_to_serve = 0;
        for &id in starved.items() {
            self.attempts[id].starvation.queued = false;
            self.starvation.next_app_check[id.index()] = ledger.now() + self.config.starvation_check_delay;
            left_to_serve += usize::from(self.is_owed_a_container(id));
        }
        let mut exhausted = ExhaustedNodes::default();
        while left_to_serve > 0
            && let Some(id) = starved.pop(least_starved_first(&self.attempts))
        {
            if self.is_owed_a_container(id) {
                self.starvation.changed |= self.preempt_for(ledger, id, &mut exhausted);
                left_to_serve -= 1;
            }
        }
    }

    /// The next application of the current merge whose check is not delayed.
    #[inline]
    fn next_app_to_check(&mut self, leaf: QueueId, now: Time) -> Option<AppId> {
        self.heartbeat.merge.next_except(&self.queues[leaf].buckets, |app| self.starvation.is_check_delayed(app, now))
    }

    /// Goes through the leaf's applications in order, up to the first that is not starved. Returns what they are owed.
    fn check_fair_shares(&mut self, ledger: &Ledger, leaf: QueueId) -> Resource {
        let mut total = Resource::ZERO;
        self.heartbeat.merge.start(&self.queues[leaf].buckets, |_| true);
        while let Some(id) = self.next_app_to_check(leaf, ledger.now()) {
            let owed = self.fair_share_starvation(ledger, id);
            self.starvation.changed |= self.attempts[id].starvation.fair_share != owed;
            self.attempts[id].starvation.fair_share = owed;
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
        let config = &self.queues[app.queue].config;
        let (threshold, timeout) = (config.fair_share_threshold, config.fair_share_timeout);
        let due = multiply(self.app_share(ledger, id), threshold).min_each(self.attempts[id].demand);
        if !self.is_below(ledger, id, app.allocated, due) {
            self.queues[app.queue].starvation.app_at_fair_share = Some(id);
        } else if self.starvation.has_passed(
            app.queue,
            self.attempts[id].starvation.last_time_at_fair_share + timeout,
            ledger.now(),
        ) {
            return surplus(due, app.allocated);
        }
        Resource::ZERO
    }

    fn min_share_starvation(&mut self, ledger: &Ledger, id: QueueId) -> Resource {
        let leaf = &mut self.queues[id];
        let shortfall = surplus(leaf.config.min.min_each(leaf.demand), ledger.queue(id).total.allocated);
        let deadline = leaf.starvation.last_time_at_min_share + leaf.config.min_share_timeout;
        leaf.starvation.is_at_min_share = shortfall == Resource::ZERO;
        if !leaf.starvation.is_at_min_share && self.starvation.has_passed(id, deadline, ledger.now()) {
            shortfall
        } else {
            Resource::ZERO
        }
    }

    /// Shares out what the leaf is owed among its applications, in order. The others that it checks are owed nothing.
    fn spread_min_share(&mut self, ledger: &Ledger, leaf: QueueId, mut left: Resource) {
        let (now, policy) = (ledger.now(), self.queues[leaf].config.policy);
        let mut parts = Vec::new();
        self.heartbeat.merge.start(&self.queues[leaf].buckets, |_| left != Resource::ZERO);
        while left != Resource::ZERO
            && let Some(id) = self.next_app_to_check(leaf, now)
        {
            let wanted = surplus(ledger.app(id).pending, self.attempts[id].starvation.fair_share);
            // As in Hadoop, an application that wants more than is left gets the excess, not what is left.
            let (part, remainder) = match policy::calculator(policy).compare(ledger.cluster_total(), wanted, left) {
                Ordering::Greater => (surplus(wanted, left), Resource::ZERO),
                _ => (wanted, surplus(left, wanted)),
            };
            self.starvation.changed |= self.attempts[id].starvation.min_share != part;
            self.attempts[id].starvation.min_share = part;
            self.note_starved(id);
            parts.push(id);
            left = remainder;
        }
        parts.sort_unstable();
        let mut owed = std::mem::take(&mut self.queues[leaf].starvation.owed);
        owed.retain(|&id| parts.binary_search(&id).is_err() && self.stays_owed(ledger, id));
        for &id in &parts {
            self.reorder(ledger, id);
        }
        owed.extend(parts);
        self.queues[leaf].starvation.owed = owed;
    }

    /// An application keeps its min-share starvation while it asks for nothing or its check is delayed.
    fn stays_owed(&mut self, ledger: &Ledger, id: AppId) -> bool {
        let Some(attempt) = self.attempts.get_mut(id) else { return false };
        if attempt.bucket.is_none() || self.starvation.is_check_delayed(id, ledger.now()) {
            return true;
        }
        self.starvation.changed |= attempt.starvation.min_share != Resource::ZERO;
        attempt.starvation.min_share = Resource::ZERO;
        self.reorder(ledger, id);
        false
    }

    fn note_starved(&mut self, id: AppId) {
        if !self.attempts[id].starvation.queued {
            self.attempts[id].starvation.queued = true;
            self.starvation.starved.push(id, least_starved_first(&self.attempts));
        }
    }
}

fn least_starved_first(attempts: &AppMap<FsAppAttempt>) -> impl Fn(&AppId, &AppId) -> Ordering {
    |&a, &b| {
        let fits = attempts[a].starvation.total().fits_in(attempts[b].starvation.total());
        if fits { Ordering::Less } else { Ordering::Greater }
    }
}
