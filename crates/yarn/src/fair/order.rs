//! Keeps each application sorted in its leaf's buckets, and each queue sorted among its siblings.
//!
//! Hadoop's `FSLeafQueue` and `FSParentQueue` sort for each container instead. To relist something is to recompute its
//! entry and move it to match.

use yarnsim_model::{AppId, Resource, SchedulingPolicy};

use super::FairScheduler;
use super::parent_queue::{ChildEntry, Need};
use super::policy::Schedulable;
use super::queue_manager::{FsQueue, QueueKind};
use super::request_buckets::{Bucket, BucketKey, FullNodeInterest};
use super::shares::ShareRule;
use crate::ledger::{App, Ledger, QueueId};

impl FsQueue {
    #[inline]
    pub fn schedulable(&self, used: Resource) -> Schedulable {
        Schedulable { used, demand: self.demand, min: self.config.min, weight: self.config.weight }
    }
}

impl FairScheduler {
    /// Relists the application and every queue above it.
    #[inline]
    pub(super) fn reorder(&mut self, ledger: &Ledger, id: AppId) {
        self.relist_app(ledger, id);
        self.relist_up_to_root(ledger, ledger.app(id).queue);
    }

    /// A faster `reorder`, for when the application stays in its bucket unless it gains or loses all its demand.
    #[inline]
    pub(super) fn reorder_within_bucket(&mut self, ledger: &Ledger, id: AppId) {
        let (app, attempt) = (ledger.app(id), &mut self.attempts[id]);
        match (&attempt.bucket, attempt.has_unmet_demand(app)) {
            (None, false) => {}
            (Some(bucket_key), true) => {
                let leaf = &mut self.queues[app.queue];
                let before = attempt.entry;
                attempt.entry.sort_key = attempt.sort_key(ledger, app, leaf.config.policy);
                leaf.buckets.shift(*bucket_key, &before, attempt.entry);
            }
            _ => self.relist_app(ledger, id),
        }
        self.relist_up_to_root(ledger, app.queue);
    }

    /// The cluster had `before` until a node joined or left. The queues are left for the caller to relist.
    pub(super) fn relist_apps_for_new_size(&mut self, ledger: &Ledger, before: Resource) {
        let (after, has_delays) = (ledger.cluster_total(), self.config.locality.is_some());
        let cross = |a: Resource, b: Resource| i128::from(a.memory_mb) * i128::from(b.vcores);
        let is_same_mix = cross(before, after) == cross(after, before) && cross(before, after) != 0;
        let mut apps = Vec::new();
        for leaf in self.queues.leaves.iter().map(|&leaf| &self.queues[leaf]) {
            // Under drf the cluster's size affects the sort key of an application that holds something, and the ratio
            // of memory to vcores affects which sizes may reserve.
            let is_drf = leaf.config.policy == SchedulingPolicy::Drf;
            let may_move = |bucket: &&Bucket| has_delays || is_drf && !(bucket.key.awaits_master && is_same_mix);
            apps.extend(leaf.buckets.iter().filter(may_move).flat_map(|bucket| bucket.apps.iter().map(|one| one.app)));
        }
        apps.into_iter().for_each(|id| self.relist_app(ledger, id));
    }

    /// The queues above it are left for the caller to relist.
    pub(super) fn relist_app(&mut self, ledger: &Ledger, id: AppId) {
        let app = ledger.app(id);
        let new = self.bucket_for(ledger, id, app);
        let (attempt, leaf) = (&mut self.attempts[id], &mut self.queues[app.queue]);
        let (old, before) = (attempt.bucket, attempt.entry);
        attempt.bucket = new;
        attempt.entry.sort_key = attempt.sort_key(ledger, app, leaf.config.policy);
        match old {
            Some(bucket_key) if old == new => return leaf.buckets.shift(bucket_key, &before, attempt.entry),
            Some(bucket_key) => leaf.buckets.remove(bucket_key, &before),
            None => {}
        }
        let Some(bucket_key) = new else { return };
        let is_new_bucket = leaf.buckets.insert(bucket_key, attempt.entry);
        if is_new_bucket && bucket_key.awaits_master {
            self.unblock(app.queue);
        }
    }

    #[inline]
    fn bucket_for(&self, ledger: &Ledger, id: AppId, app: &App) -> Option<BucketKey> {
        let attempt = Some(&self.attempts[id]).filter(|attempt| attempt.has_unmet_demand(app))?;
        let policy = self.queues[app.queue].config.policy;
        let sizes = || app.asks.wanted().flat_map(|set| set.sizes()).copied();
        let smallest = sizes().reduce(Resource::min_each)?;
        let counts_misses = self.config.locality.as_ref().is_some_and(|thresholds| {
            app.asks.wanted().any(|set| attempt.delays.is_counting(set.key, thresholds, ledger))
        });
        let interest = if counts_misses || smallest.memory_mb < ledger.minimum_allocation().memory_mb {
            FullNodeInterest::Always
        } else if !sizes().any(|size| self.is_reservable(ledger, policy, size)) {
            FullNodeInterest::Never
        } else if attempt.starvation.min_share != Resource::ZERO {
            FullNodeInterest::Always
        } else {
            match attempt.share_rule {
                ShareRule::Nothing => FullNodeInterest::Never,
                ShareRule::Weighted(_) if attempt.demand.memory_mb > 0 => FullNodeInterest::BelowFairShare,
                _ => FullNodeInterest::Always,
            }
        };
        Some(BucketKey { smallest, awaits_master: app.awaits_master, interest })
    }

    #[inline]
    pub(super) fn relist_up_to_root(&mut self, ledger: &Ledger, leaf: QueueId) {
        for queue in ledger.path_to_root(leaf) {
            self.relist_queue(ledger, queue);
        }
    }

    /// The queues above it are left for the caller to relist.
    #[inline]
    pub(super) fn relist_queue(&mut self, ledger: &Ledger, id: QueueId) {
        self.queues.note_usage(id, ledger.queue(id).total.allocated);
        let need = self.need_of(ledger, id);
        let queue = &mut self.queues[id];
        let old = queue.entry.need;
        let Some(parent) = queue.parent else {
            queue.entry.need = need;
            return;
        };
        // A child that is listed alone needs no order, so its sort key is refreshed only when a sibling joins it.
        let only_child = self.queues[parent].ordered_children.only_child();
        if old == need && (need == Need::UNLISTED || only_child.is_some()) {
            return;
        }
        if let Some(sibling) = only_child.filter(|&sibling| sibling != id) {
            self.write_entry(ledger, parent, sibling, self.queues[sibling].entry.need);
        }
        self.write_entry(ledger, parent, id, need);
    }

    fn write_entry(&mut self, ledger: &Ledger, parent: QueueId, id: QueueId, need: Need) {
        let (queue, old) = (&self.queues[id], self.queues[id].entry);
        let schedulable = queue.schedulable(ledger.queue(id).total.allocated);
        let FsQueue { ordered_children, config, .. } = &mut self.queues[parent];
        let new = ChildEntry { sort_key: schedulable.sort_key(config.policy, ledger.cluster_total()), need, ..old };
        ordered_children.replace(&old, new);
        self.queues[id].entry = new;
    }

    #[inline(always)]
    pub(super) fn need_of(&self, ledger: &Ledger, id: QueueId) -> Need {
        let FsQueue { kind, max, buckets, ordered_children, .. } = &self.queues[id];
        let allows = |size: Resource| (ledger.queue(id).total.allocated + size).fits_in(*max);
        if *kind == QueueKind::Leaf {
            let usable = buckets.iter().filter(|bucket| buckets.is_unblocked(bucket) && allows(bucket.key.smallest));
            Need::least(usable.map(|bucket| {
                Need::of(if buckets.wants_full_nodes(bucket) { Resource::ZERO } else { bucket.key.smallest })
            }))
        } else if allows(self.queues.smallest_container) {
            ordered_children.least_need()
        } else {
            Need::UNLISTED
        }
    }
}
