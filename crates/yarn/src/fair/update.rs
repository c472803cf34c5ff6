//! The periodic update, which alone refreshes demand, fair shares and starvation.
//!
//! Hadoop runs one a fixed time after the last, and at once when a node joins or leaves. Those that would find
//! nothing new are slept through, on the same beat.

use yarnsim_model::{AppId, Millis, Resource, SchedulingPolicy, Time};

use super::shares::{Claim, Entitlement};
use super::{Attempt, FairScheduler};
use crate::ledger::{Ledger, QueueId};

pub(super) struct Updates {
    last: Time,
    due: Time,
    /// The cluster at the last update.
    pub cluster: Resource,
    apps: Vec<AppId>,
    /// The leaf and the claim of each attempt that has ended since.
    departures: Vec<(QueueId, Option<Claim>)>,
    leaves: Vec<QueueId>,
}

impl Default for Updates {
    fn default() -> Updates {
        let (cluster, apps, departures, leaves) = Default::default();
        Updates { last: Time::ZERO, due: Time::NEVER, cluster, apps, departures, leaves }
    }
}

impl Updates {
    #[inline]
    pub fn due(&self) -> Time {
        self.due
    }

    /// Has an update run on the first beat at or after `earliest`, if none is due sooner.
    #[inline]
    pub fn call_for(&mut self, earliest: Time, interval: Millis) {
        if earliest + interval <= self.due && earliest != Time::NEVER {
            let beats = (earliest - self.last).div_ceil(interval).max(1);
            self.due = self.due.min(self.last + beats.saturating_mul(interval));
        }
    }
}

impl FairScheduler {
    /// Has the next update look at the application.
    #[inline]
    pub(super) fn outdate(&mut self, ledger: &Ledger, id: AppId) {
        if !std::mem::replace(&mut self.attempts[id].outdated, true) {
            self.updates.apps.push(id);
            self.updates.call_for(ledger.now() + 1, self.config.update_interval);
        }
    }

    /// A grant leaves demand as it was, but starvation also depends on what is in use.
    #[inline]
    pub(super) fn outdate_if_need_be(&mut self, ledger: &Ledger, id: AppId) {
        let app = ledger.app(id);
        if self.config.preemption || self.attempts[id].demand != app.allocated + app.pending {
            self.outdate(ledger, id);
        }
    }

    /// An attempt has ended. Its demand and its share last until the next update.
    pub(super) fn forget(&mut self, ledger: &Ledger, id: AppId, attempt: &Attempt) {
        let app = ledger.app(id);
        let leaf = &mut self.queues[app.queue];
        leaf.asked -= attempt.demand;
        leaf.seniors.runnable.remove(&(app.started, attempt.arrival, id));
        leaf.seniors.holder.take_if(|holder| *holder == id);
        self.updates.departures.push((app.queue, attempt.entitlement.claim()));
        self.updates.call_for(ledger.now() + 1, self.config.update_interval);
    }

    /// Returns whether a node that had nothing to gain from a heartbeat might have now.
    pub(super) fn update(&mut self, ledger: &mut Ledger) -> bool {
        let now = ledger.now();
        self.catch_up(now);
        let (mut apps, mut leaves) = (std::mem::take(&mut self.updates.apps), std::mem::take(&mut self.updates.leaves));
        apps.retain(|&id| self.attempts.get_mut(id).is_some_and(|attempt| std::mem::take(&mut attempt.outdated)));
        leaves.extend(apps.iter().map(|&id| ledger.app(id).queue));
        leaves.extend(self.updates.departures.iter().map(|&(leaf, _)| leaf));

        let (mut queue_shares_moved, mut woken) = (false, false);
        for &leaf in &leaves {
            woken |= self.pass_on_fifo_share(ledger, leaf);
        }
        for (leaf, claim) in self.updates.departures.drain(..) {
            woken |= self.queues[leaf].division.replace(claim, None);
        }
        for id in apps.drain(..) {
            let was_listed = self.attempts[id].lane.is_some();
            woken |= self.update_app(ledger, id);
            self.relist_app(ledger, id);
            woken |= !was_listed && self.attempts[id].lane.is_some();
        }
        for queue in leaves.iter().flat_map(|&leaf| ledger.path_to_root(leaf)) {
            queue_shares_moved |= self.update_queue(ledger, queue);
        }
        if std::mem::replace(&mut self.updates.cluster, ledger.cluster_total()) != ledger.cluster_total() {
            for queue in self.queues.ids().rev() {
                self.update_queue(ledger, queue);
            }
            queue_shares_moved = true;
        }
        if queue_shares_moved {
            self.review_leaves(ledger);
        }
        for leaf in leaves.drain(..) {
            self.review_plenty(ledger, leaf);
            self.watch.stir(leaf);
        }
        (self.updates.apps, self.updates.leaves) = (apps, leaves);
        (self.updates.last, self.updates.due) = (now, Time::NEVER);
        let starvation_moved = self.config.preemption && self.check_starvation(ledger);
        queue_shares_moved || woken || starvation_moved
    }

    /// Gives a fifo leaf's share to its oldest application. This must come before anything that moves a share.
    fn pass_on_fifo_share(&mut self, ledger: &Ledger, leaf: QueueId) -> bool {
        let seniors = &mut self.queues[leaf].seniors;
        let oldest = seniors.runnable.first().map(|&(_, _, id)| id);
        let previous = std::mem::replace(&mut seniors.holder, oldest);
        if previous == oldest {
            return false;
        }
        if let Some(id) = previous {
            self.attempts[id].entitlement = Entitlement::Frozen(self.queue_share(leaf));
        }
        if let Some(id) = oldest {
            self.attempts[id].entitlement = Entitlement::Everything;
            self.relist_app(ledger, id);
        }
        true
    }

    /// Returns whether its claim changed.
    fn update_app(&mut self, ledger: &Ledger, id: AppId) -> bool {
        let app = ledger.app(id);
        let demand = app.allocated + app.pending;
        let weight = self.weight_for(demand);
        let (attempt, leaf) = (&mut self.attempts[id], &mut self.queues[app.queue]);
        leaf.asked += demand - attempt.demand;
        (attempt.demand, attempt.weight) = (demand, weight);
        if !app.activated || leaf.terms.policy == SchedulingPolicy::Fifo {
            return false;
        }
        let previous = std::mem::replace(&mut attempt.entitlement, Entitlement::Weighted(weight));
        leaf.division.replace(previous.claim(), attempt.entitlement.claim())
    }

    /// Passes the queue's demand and claim to its parent. Returns whether the claim changed.
    fn update_queue(&mut self, ledger: &Ledger, id: QueueId) -> bool {
        let is_active = self.queues.run_limits.running(id) > 0;
        let queue = &mut self.queues[id];
        let demand = queue.asked.min_each(queue.max);
        let claim = is_active.then(|| queue.full_claim());
        let growth = demand - std::mem::replace(&mut queue.demand, demand);
        let (previous, parent) = (std::mem::replace(&mut queue.claim, claim), queue.parent);
        self.relist_queue(ledger, id);
        parent.is_some_and(|parent| {
            self.queues[parent].asked += growth;
            self.queues[parent].division.replace(previous, claim)
        })
    }

    /// A node has joined or left a cluster of size `before`. Percentages and dominant resources follow at once, and an
    /// update is due.
    pub(super) fn resize(&mut self, ledger: &Ledger, before: Resource) {
        self.catch_up(ledger.now());
        (self.updates.last, self.updates.due) = (ledger.now(), ledger.now());
        self.relist_apps_for_new_size(ledger, before);
        for id in self.queues.ids().rev() {
            self.queues.fit(id, ledger.cluster_total());
            self.relist_queue(ledger, id);
        }
        self.review_leaves(ledger);
    }

    /// Any share may have changed, and with it whatever was concluded about a leaf.
    fn review_leaves(&mut self, ledger: &Ledger) {
        self.review_blocked_leaves(ledger);
        self.review_all_plenty(ledger);
        self.watch.stir_all();
    }

    /// Does what the updates that were slept through would have done.
    fn catch_up(&mut self, now: Time) {
        let (Updates { last, due, .. }, interval) = (&self.updates, self.config.update_interval);
        let beats = (now - *last).min((*due - *last).saturating_sub(1)) / interval;
        if beats > 0 {
            self.watch.repeat_check(*last + beats * interval);
        }
    }
}
