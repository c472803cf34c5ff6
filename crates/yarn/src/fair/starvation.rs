//! Finds the applications that have been below their fair share, or their queue's minimum, for too long: Hadoop's
//! `FSLeafQueue.updateStarvedApps` and `FSStarvedApps`.
//!
//! Hadoop checks every leaf in every update. Here a leaf is checked only when that could find something new.

use std::cmp::Ordering;
use std::collections::VecDeque;

use yarnsim_model::{AppId, AppMap, Resource, Time};

use super::app_attempt::FsAppAttempt;
use super::config::SiteConfig;
use super::policy;
use super::queue_manager::QueueManager;
use super::request_buckets::BucketMerge;
use crate::calculator::{multiply, subtract_non_negative};
use crate::heap::Heap;
use crate::ledger::{Ledger, QueueId};

/// What an application was owed when it was last looked at.
#[derive(Default)]
pub(super) struct AppStarvation {
    fair_share: Resource,
    min_share: Resource,
    last_time_at_fair_share: Time,
    /// Whether it is in the current update's queue of starved applications.
    queued: bool,
}

impl AppStarvation {
    pub fn new(now: Time) -> AppStarvation {
        AppStarvation { last_time_at_fair_share: now, ..AppStarvation::default() }
    }

    #[inline]
    pub fn min_share(&self) -> Resource {
        self.min_share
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
}

/// What one check of all the leaves found.
#[derive(Default)]
pub(super) struct Findings {
    /// The applications that are owed enough for a container, in the order in which they get victims.
    pub starved: Vec<AppId>,
    /// The applications whose min-share starvation was set, which may move them to another bucket.
    pub min_share_updated: Vec<AppId>,
    /// Whether any application's starvation changed.
    pub changed: bool,
    /// When a timeout or a delay next ends.
    pub next_check: Time,
}

impl StarvationMonitor {
    /// Checks the leaves that are due. `None` if the cluster is not full enough for preemption.
    pub fn check(
        &mut self,
        ledger: &Ledger,
        config: &SiteConfig,
        queues: &mut QueueManager,
        attempts: &mut AppMap<FsAppAttempt>,
    ) -> Option<Findings> {
        self.is_above_threshold = utilization(ledger) > config.preemption_utilization;
        if !self.is_above_threshold {
            return None;
        }
        while let Some((_, leaf)) = self.delay_ends.pop_front_if(|&mut (at, _)| at <= ledger.now()) {
            self.mark_dirty(leaf);
        }
        self.due.resize(ledger.queues().len(), Time::ZERO);
        let check = StarvationCheck {
            monitor: self,
            config,
            queues,
            attempts,
            merge: BucketMerge::default(),
            starved: Heap::default(),
            found: Findings::default(),
        };
        Some(check.run(ledger))
    }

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

    /// The application has moved between these leaves, with what it is owed and with the delay of its next check.
    pub fn move_attempt(&mut self, queues: &mut QueueManager, app: AppId, [from, to]: [QueueId; 2]) {
        queues[from].starvation.owed.retain(|&other| other != app);
        queues[to].starvation.owed.push(app);
        let delay_end = self.next_app_check[app.index()];
        self.delay_ends.insert(self.delay_ends.partition_point(|&(at, _)| at < delay_end), (delay_end, to));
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

    /// Has the leaf checked again at `deadline`, if that is still to come.
    fn check_again_by(&mut self, leaf: QueueId, deadline: Time, now: Time) {
        if deadline > now {
            self.due[leaf.index()] = self.due[leaf.index()].min(deadline);
        }
    }
}

/// One check in progress.
struct StarvationCheck<'a> {
    monitor: &'a mut StarvationMonitor,
    config: &'a SiteConfig,
    queues: &'a mut QueueManager,
    attempts: &'a mut AppMap<FsAppAttempt>,
    merge: BucketMerge,
    /// Hadoop's `FSStarvedApps`.
    starved: Heap<AppId>,
    found: Findings,
}

impl StarvationCheck<'_> {
    fn run(mut self, ledger: &Ledger) -> Findings {
        let now = ledger.now();
        let mut next_due = Time::NEVER;
        for index in 0..self.queues.leaves.len() {
            let leaf = self.queues.leaves[index];
            if self.monitor.due[leaf.index()] <= now {
                self.check_leaf(ledger, leaf);
            }
            next_due = next_due.min(self.monitor.due[leaf.index()]);
        }
        self.monitor.last_check = now;
        let starved = self.take_starved(now);
        let next_delay_end = self.monitor.delay_ends.front().map_or(Time::NEVER, |&(at, _)| at);
        Findings { starved, next_check: next_due.min(next_delay_end), ..self.found }
    }

    /// Delays the next check of all the starved, and returns in order those that are owed enough for a container.
    fn take_starved(&mut self, now: Time) -> Vec<AppId> {
        for &id in self.starved.items() {
            self.attempts[id].starvation.queued = false;
            self.monitor.next_app_check[id.index()] = now + self.config.starvation_check_delay;
        }
        let smallest_mb = self.queues.smallest_container.memory_mb();
        let is_owed_a_container = |id: &AppId| self.attempts[*id].starvation.total().memory_mb() >= smallest_mb;
        // Counting them first saves sorting the rest of the heap.
        let count = self.starved.items().iter().copied().filter(is_owed_a_container).count();
        let in_order = std::iter::from_fn(|| self.starved.pop(least_starved_first(self.attempts)));
        in_order.filter(is_owed_a_container).take(count).collect()
    }

    fn check_leaf(&mut self, ledger: &Ledger, id: QueueId) {
        let (leaf, last_check) = (&mut self.queues[id], self.monitor.last_check);
        if leaf.starvation.is_at_min_share {
            leaf.starvation.is_at_min_share = false;
            leaf.starvation.last_time_at_min_share = last_check;
        }
        if let Some(attempt) = leaf.starvation.app_at_fair_share.take().and_then(|app| self.attempts.get_mut(app)) {
            attempt.starvation.last_time_at_fair_share = attempt.starvation.last_time_at_fair_share.max(last_check);
        }
        self.monitor.due[id.index()] = Time::NEVER;
        if leaf.buckets.is_empty() && leaf.config.min == Resource::ZERO {
            return;
        }
        let starved_before = self.starved.items().len();
        let fair_share = self.check_fair_shares(ledger, id);
        let min_share = self.min_share_starvation(ledger, id);
        self.spread_min_share(ledger, id, subtract_non_negative(min_share, fair_share));
        if self.starved.items().len() > starved_before {
            self.monitor.mark_dirty(id);
            self.monitor.delay_ends.push_back((ledger.now() + self.config.starvation_check_delay, id));
        }
    }

    /// The next application of the current merge whose check is not delayed.
    #[inline]
    fn next_app_to_check(&mut self, leaf: QueueId, now: Time) -> Option<AppId> {
        self.merge.next_except(&self.queues[leaf].buckets, |app| self.monitor.is_check_delayed(app, now))
    }

    /// Goes through the leaf's applications in order, up to the first that is not starved. Returns what they are owed.
    fn check_fair_shares(&mut self, ledger: &Ledger, leaf: QueueId) -> Resource {
        let mut total = Resource::ZERO;
        self.merge.start(&self.queues[leaf].buckets, |_| true);
        while let Some(id) = self.next_app_to_check(leaf, ledger.now()) {
            let owed = self.fair_share_starvation(ledger, id);
            self.found.changed |= self.attempts[id].starvation.fair_share != owed;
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
        let (app, attempt) = (ledger.app(id), &self.attempts[id]);
        let config = &self.queues[app.queue].config;
        let share = self.queues.app_share(app.queue, attempt.share_rule);
        let threshold = multiply(share, config.fair_share_threshold).min_each(attempt.demand);
        let deadline = attempt.starvation.last_time_at_fair_share + config.fair_share_timeout;
        if !policy::is_below(config.policy, ledger.cluster_total(), app.allocated, threshold) {
            self.queues[app.queue].starvation.app_at_fair_share = Some(id);
            return Resource::ZERO;
        }
        self.monitor.check_again_by(app.queue, deadline, ledger.now());
        if deadline <= ledger.now() { subtract_non_negative(threshold, app.allocated) } else { Resource::ZERO }
    }

    fn min_share_starvation(&mut self, ledger: &Ledger, id: QueueId) -> Resource {
        let leaf = &mut self.queues[id];
        let shortfall = subtract_non_negative(leaf.config.min.min_each(leaf.demand), ledger.queue(id).total.allocated);
        let deadline = leaf.starvation.last_time_at_min_share + leaf.config.min_share_timeout;
        leaf.starvation.is_at_min_share = shortfall == Resource::ZERO;
        if leaf.starvation.is_at_min_share {
            return Resource::ZERO;
        }
        self.monitor.check_again_by(id, deadline, ledger.now());
        if deadline <= ledger.now() { shortfall } else { Resource::ZERO }
    }

    /// Shares out what the leaf is owed among its applications, in order. The others that it checks are owed nothing.
    fn spread_min_share(&mut self, ledger: &Ledger, leaf: QueueId, mut left: Resource) {
        let (now, policy) = (ledger.now(), self.queues[leaf].config.policy);
        let mut parts = Vec::new();
        self.merge.start(&self.queues[leaf].buckets, |_| left != Resource::ZERO);
        while left != Resource::ZERO
            && let Some(id) = self.next_app_to_check(leaf, now)
        {
            let wanted = subtract_non_negative(ledger.app(id).pending, self.attempts[id].starvation.fair_share);
            // As in Hadoop, an application that wants more than is left gets the excess, not what is left.
            let (part, remainder) = match policy::calculator(policy).compare(ledger.cluster_total(), wanted, left) {
                Ordering::Greater => (subtract_non_negative(wanted, left), Resource::ZERO),
                _ => (wanted, subtract_non_negative(left, wanted)),
            };
            self.found.changed |= self.attempts[id].starvation.min_share != part;
            self.attempts[id].starvation.min_share = part;
            self.note_starved(id);
            parts.push(id);
            left = remainder;
        }
        parts.sort_unstable();
        let mut owed = std::mem::take(&mut self.queues[leaf].starvation.owed);
        owed.retain(|&id| parts.binary_search(&id).is_err() && self.stays_owed(ledger, id));
        self.found.min_share_updated.extend(&parts);
        owed.extend(parts);
        self.queues[leaf].starvation.owed = owed;
    }

    /// An application keeps its min-share starvation while it asks for nothing or its check is delayed.
    fn stays_owed(&mut self, ledger: &Ledger, id: AppId) -> bool {
        let Some(attempt) = self.attempts.get_mut(id) else { return false };
        if attempt.bucket.is_none() || self.monitor.is_check_delayed(id, ledger.now()) {
            return true;
        }
        self.found.changed |= attempt.starvation.min_share != Resource::ZERO;
        attempt.starvation.min_share = Resource::ZERO;
        self.found.min_share_updated.push(id);
        false
    }

    fn note_starved(&mut self, id: AppId) {
        if !self.attempts[id].starvation.queued {
            self.attempts[id].starvation.queued = true;
            self.starved.push(id, least_starved_first(self.attempts));
        }
    }
}

/// The larger of the fractions of memory and of vcores that are allocated.
fn utilization(ledger: &Ledger) -> f32 {
    let (used, total) = (ledger.queue(QueueId::ROOT).total.allocated, ledger.cluster_total());
    (used.memory_mb() as f32 / total.memory_mb() as f32).max(used.vcores() as f32 / total.vcores() as f32)
}

fn least_starved_first(attempts: &AppMap<FsAppAttempt>) -> impl Fn(&AppId, &AppId) -> Ordering {
    |&a, &b| {
        let fits = attempts[a].starvation.total().fits_in(attempts[b].starvation.total());
        if fits { Ordering::Less } else { Ordering::Greater }
    }
}
