//! The periodic update, which alone refreshes demand, fair shares and starvation: Hadoop's `FairScheduler.update`.
//!
//! Hadoop runs one a fixed time after the last, and at once when a node joins or leaves. Here those that would find
//! nothing new are skipped, and the others run at the same times as in Hadoop.

use yarnsim_model::{AppId, Millis, Resource, SchedulingPolicy, Time};

use super::compute_fair_shares::Claim;
use super::config::SiteConfig;
use super::queue_manager::QueueManager;
use super::shares::ShareRule;
use super::starvation::StarvationMonitor;
use super::{FairScheduler, FsAppAttempt};
use crate::ledger::{App, Ledger, QueueId};

pub(super) struct UpdateState {
    interval: Millis,
    last: Time,
    due: Time,
    apps: Vec<AppId>,
    /// The leaf and the claim of each attempt that has ended since.
    departures: Vec<(QueueId, Option<Claim>)>,
    leaves: Vec<QueueId>,
}

impl UpdateState {
    pub fn new(interval: Millis) -> UpdateState {
        let (apps, departures, leaves) = (Vec::new(), Vec::new(), Vec::new());
        UpdateState { interval, last: Time::ZERO, due: Time::NEVER, apps, departures, leaves }
    }

    #[inline]
    pub fn due(&self) -> Time {
        self.due
    }

    /// The claims on the leaf's share of the attempts that have ended since the last update.
    pub fn departed_claims(&self, leaf: QueueId) -> impl Iterator<Item = Claim> {
        self.departures.iter().filter(move |&&(from, _)| from == leaf).filter_map(|&(_, claim)| claim)
    }

    /// Schedules the first periodic update at or after `earliest`, unless one is due sooner.
    #[inline]
    pub fn schedule(&mut self, earliest: Time) {
        if earliest + self.interval <= self.due && earliest != Time::NEVER {
            let intervals = (earliest - self.last).div_ceil(self.interval).max(1);
            self.due = self.due.min(self.last + intervals.saturating_mul(self.interval));
        }
    }

    /// Has the next update look at these leaves and the queues above them.
    pub fn mark_leaves(&mut self, leaves: &[QueueId]) {
        self.leaves.extend(leaves);
    }

    /// Has the next update look at the attempt.
    #[inline]
    pub fn mark(&mut self, ledger: &Ledger, attempt: &mut FsAppAttempt) {
        if !attempt.needs_update {
            attempt.needs_update = true;
            self.apps.push(attempt.id());
            self.schedule(ledger.earliest_tick());
        }
    }

    /// A grant leaves demand as it was, but starvation also depends on what is in use.
    #[inline]
    pub fn mark_if_needed(&mut self, ledger: &Ledger, config: &SiteConfig, app: &App, attempt: &mut FsAppAttempt) {
        if config.preemption || attempt.demand != app.allocated + app.pending {
            self.mark(ledger, attempt);
        }
    }

    /// An attempt has ended or moved. Its demand and its share last until the next update.
    pub fn record_departure(
        &mut self,
        ledger: &Ledger,
        queues: &mut QueueManager,
        attempt: &FsAppAttempt,
        from: QueueId,
    ) {
        let (id, app) = (attempt.id(), ledger.app(attempt.id()));
        let leaf = &mut queues[from];
        leaf.uncapped_demand -= attempt.demand;
        leaf.fifo.runnable.remove(&(app.started, attempt.arrival, id));
        leaf.fifo.share_holder.take_if(|share_holder| *share_holder == id);
        self.departures.push((from, attempt.share_rule.claim()));
        self.schedule(ledger.earliest_tick());
    }

    /// Takes the claims of the attempts that have left off their leaves. Returns whether there were any.
    pub fn settle_departures(&mut self, queues: &mut QueueManager) -> bool {
        self.departures.drain(..).fold(false, |any, (leaf, claim)| queues[leaf].solver.replace(claim, None) || any)
    }

    /// Does what the updates that were skipped until `now` would have done.
    fn catch_up(&self, now: Time, starvation: &mut StarvationMonitor) {
        let intervals = (now - self.last).min((self.due - self.last).saturating_sub(1)) / self.interval;
        if intervals > 0 {
            starvation.repeat_check(self.last + intervals * self.interval);
        }
    }
}

impl FairScheduler {
    /// Returns whether a node that had nothing to gain from a heartbeat might have now.
    pub(super) fn update(&mut self, ledger: &mut Ledger) -> bool {
        let now = ledger.now();
        self.updates.catch_up(now, &mut self.starvation);
        if !self.uses_caches {
            self.mark_everything_for_update(ledger);
        }
        let mut apps = std::mem::take(&mut self.updates.apps);
        let mut leaves = std::mem::take(&mut self.updates.leaves);
        // Clearing the flag also drops the second mention of an application whose attempt was replaced.
        apps.retain(|&id| self.attempts.get_mut(id).is_some_and(|attempt| std::mem::take(&mut attempt.needs_update)));
        leaves.extend(apps.iter().map(|&id| ledger.app(id).queue));
        leaves.extend(self.updates.departures.iter().map(|&(leaf, _)| leaf));

        let (mut queue_shares_moved, mut has_new_work) = (false, false);
        for &leaf in &leaves {
            has_new_work |= self.pass_on_fifo_share(ledger, leaf);
        }
        has_new_work |= self.updates.settle_departures(&mut self.queues);
        for id in apps.drain(..) {
            let attempt = &mut self.attempts[id];
            let was_listed = attempt.bucket.is_some();
            has_new_work |= attempt.update(ledger.app(id), &self.config, &mut self.queues);
            attempt.relist(ledger, &self.config, &mut self.queues, &mut self.blocked);
            has_new_work |= !was_listed && attempt.bucket.is_some();
        }
        for queue in leaves.iter().flat_map(|&leaf| ledger.path_to_root(leaf)) {
            queue_shares_moved |= self.queues.update(ledger, queue);
        }
        if self.queues.root_share != ledger.cluster_total() {
            self.queues.root_share = ledger.cluster_total();
            for queue in self.queues.ids().rev() {
                self.queues.update(ledger, queue);
            }
            queue_shares_moved = true;
        }
        if queue_shares_moved {
            self.review_leaves(ledger);
        }
        for leaf in leaves.drain(..) {
            self.cutoffs.refresh(ledger, &mut self.queues, leaf);
            self.starvation.mark_dirty(leaf);
        }
        // The emptied buffers are reused.
        self.updates.apps = apps;
        self.updates.leaves = leaves;
        self.updates.last = now;
        self.updates.due = Time::NEVER;
        if !self.uses_caches && !self.attempts.is_empty() {
            self.updates.schedule(now + 1);
        }
        let starvation_moved = if self.config.preemption { self.preempt_for_starved_apps(ledger) } else { false };
        queue_shares_moved || has_new_work || starvation_moved
    }

    /// Gives a fifo leaf's share to its oldest application. This must come before anything that moves a share.
    fn pass_on_fifo_share(&mut self, ledger: &Ledger, leaf: QueueId) -> bool {
        let fifo = &mut self.queues[leaf].fifo;
        let oldest = fifo.runnable.first().map(|&(_, _, id)| id);
        let previous = std::mem::replace(&mut fifo.share_holder, oldest);
        if previous == oldest {
            return false;
        }
        if let Some(id) = previous {
            self.attempts[id].share_rule = ShareRule::Frozen(self.queues.queue_share(leaf));
        }
        if let Some(id) = oldest {
            self.attempts[id].share_rule = ShareRule::Everything;
            self.attempts[id].relist(ledger, &self.config, &mut self.queues, &mut self.blocked);
        }
        true
    }

    /// A node has joined or left a cluster of size `before`, so an update is due.
    pub(super) fn resize(&mut self, ledger: &Ledger, before: Resource) {
        self.updates.catch_up(ledger.now(), &mut self.starvation);
        self.updates.last = ledger.now();
        self.updates.due = ledger.now();
        self.follow_cluster_size(ledger, before);
    }

    /// Percentages and dominant resources follow the cluster's size at once.
    pub(super) fn follow_cluster_size(&mut self, ledger: &Ledger, before: Resource) {
        for id in self.queues.apps_to_relist(&self.config, before, ledger.cluster_total()) {
            self.attempts[id].relist(ledger, &self.config, &mut self.queues, &mut self.blocked);
        }
        for id in self.queues.ids().rev() {
            self.queues.update_max(id, ledger.cluster_total());
            self.queues.relist_queue(ledger, id);
        }
        self.review_leaves(ledger);
    }

    /// Any share may have changed, and with it whatever was concluded about a leaf.
    fn review_leaves(&mut self, ledger: &Ledger) {
        self.blocked.review(ledger, &mut self.queues);
        self.cutoffs.refresh_all(ledger, &mut self.queues);
        self.starvation.mark_all_dirty();
    }
}

impl FsAppAttempt {
    /// Passes its demand and claim to its leaf. Returns whether the claim changed.
    fn update(&mut self, app: &App, config: &SiteConfig, queues: &mut QueueManager) -> bool {
        let demand = app.allocated + app.pending;
        let weight = config.app_weight(demand);
        let leaf = &mut queues[app.queue];
        leaf.uncapped_demand += demand - self.demand;
        self.demand = demand;
        self.weight = weight;
        if !app.activated || leaf.config.policy == SchedulingPolicy::Fifo {
            return false;
        }
        let previous = std::mem::replace(&mut self.share_rule, ShareRule::Weighted(weight));
        leaf.solver.replace(previous.claim(), self.share_rule.claim())
    }
}

impl QueueManager {
    /// Passes the queue's demand and claim to its parent. Returns whether the claim changed.
    fn update(&mut self, ledger: &Ledger, id: QueueId) -> bool {
        let is_active = self.run_limits.running(id) > 0;
        let queue = &mut self[id];
        let demand = queue.uncapped_demand.min_each(queue.max);
        let claim = is_active.then(|| queue.full_claim());
        let growth = demand - queue.demand;
        queue.demand = demand;
        let previous = std::mem::replace(&mut queue.claim, claim);
        self.relist_queue(ledger, id);
        let Some(parent) = self[id].parent else { return false };
        self[parent].uncapped_demand += growth;
        self[parent].solver.replace(previous, claim)
    }
}
