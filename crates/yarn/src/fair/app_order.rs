//! Keeps each application sorted in its leaf's buckets. Hadoop's `FSLeafQueue` sorts them for each container instead.
//!
//! To relist an application is to recompute its bucket and its entry, and move it to match.

use yarnsim_model::{AppId, Resource, ResourceType, SchedulingPolicy};

use super::FsAppAttempt;
use super::blocked_leaves::BlockedLeaves;
use super::config::SiteConfig;
use super::queue_manager::{FsQueue, QueueManager};
use super::request_buckets::{Bucket, BucketKey, FullNodeInterest};
use super::shares::ShareRule;
use crate::ledger::{App, Ledger};

impl FsAppAttempt {
    /// The queues above it are left for the caller to relist.
    pub fn relist(
        &mut self,
        ledger: &Ledger,
        config: &SiteConfig,
        queues: &mut QueueManager,
        blocked: &mut BlockedLeaves,
    ) {
        let app = ledger.app(self.id());
        let leaf = &mut queues[app.queue];
        let new = self.fresh_bucket(ledger, app, config, leaf.config.policy);
        let (old, before) = (self.bucket, self.entry);
        self.bucket = new;
        self.entry.sort_key = self.sort_key(ledger, app, leaf.config.policy);
        match old {
            Some(bucket_key) if old == new => return leaf.buckets.shift(bucket_key, &before, self.entry),
            Some(bucket_key) => leaf.buckets.remove(bucket_key, &before),
            None => {}
        }
        let Some(bucket_key) = new else { return };
        let is_new_bucket = leaf.buckets.insert(bucket_key, self.entry);
        if is_new_bucket && bucket_key.awaits_master {
            blocked.unblock(queues, app.queue);
        }
    }

    /// Takes it out of its bucket in this leaf, until it is relisted.
    pub fn unlist(&mut self, leaf: &mut FsQueue) {
        if let Some(bucket_key) = self.bucket.take() {
            leaf.buckets.remove(bucket_key, &self.entry);
        }
    }

    /// A faster `relist`, for when it stays in its bucket unless it gains or loses all its demand.
    #[inline]
    pub fn relist_within_bucket(
        &mut self,
        ledger: &Ledger,
        app: &App,
        config: &SiteConfig,
        queues: &mut QueueManager,
        blocked: &mut BlockedLeaves,
    ) {
        match (self.bucket, self.has_unmet_demand(app)) {
            (None, false) => {}
            (Some(bucket_key), true) => {
                let (leaf, before) = (&mut queues[app.queue], self.entry);
                self.entry.sort_key = self.sort_key(ledger, app, leaf.config.policy);
                leaf.buckets.shift(bucket_key, &before, self.entry);
            }
            _ => self.relist(ledger, config, queues, blocked),
        }
    }

    /// The bucket that it belongs in now, if it is to be offered nodes.
    #[inline]
    pub fn fresh_bucket(
        &self,
        ledger: &Ledger,
        app: &App,
        config: &SiteConfig,
        policy: SchedulingPolicy,
    ) -> Option<BucketKey> {
        if !self.has_unmet_demand(app) {
            return None;
        }
        let sizes = || app.asks.wanted().flat_map(|set| set.sizes()).copied();
        let smallest = sizes().reduce(Resource::min_each)?;
        let counts_misses = config.locality.as_ref().is_some_and(|thresholds| {
            app.asks.wanted().any(|set| self.delays.is_counting(set.key, thresholds, ledger))
        });
        let interest = if counts_misses || smallest.memory_mb() < ledger.minimum_allocation().memory_mb() {
            FullNodeInterest::Always
        } else if !sizes().any(|size| config.is_reservable(ledger, policy, size)) {
            FullNodeInterest::Never
        } else if self.starvation.min_share() != Resource::ZERO {
            FullNodeInterest::Always
        } else {
            match self.share_rule {
                ShareRule::Nothing => FullNodeInterest::Never,
                ShareRule::Weighted(_) if self.demand.memory_mb() > 0 => FullNodeInterest::BelowFairShare,
                _ => FullNodeInterest::Always,
            }
        };
        Some(BucketKey { smallest, awaits_master: app.awaits_master, interest })
    }
}

impl QueueManager {
    /// The applications whose place may change when the cluster's size goes from `before` to `after`.
    pub fn apps_to_relist(&self, config: &SiteConfig, before: Resource, after: Resource) -> Vec<AppId> {
        let has_delays = config.locality.is_some();
        let is_same_mix = ResourceType::ALL.into_iter().all(|kind| {
            let cross = |a: Resource, b: Resource| i128::from(a.memory_mb()) * i128::from(b.get(kind));
            cross(before, after) == cross(after, before) && (cross(before, after) != 0 || kind.index() > 1)
        });
        let mut apps = Vec::new();
        for leaf in self.leaves.iter().map(|&leaf| &self[leaf]) {
            // Under drf the cluster's size affects the sort key of an application that holds something, and its mix
            // of resources affects which sizes may reserve.
            let is_drf = leaf.config.policy == SchedulingPolicy::Drf;
            let may_move = |bucket: &&Bucket| has_delays || is_drf && !(bucket.key.awaits_master && is_same_mix);
            apps.extend(leaf.buckets.iter().filter(may_move).flat_map(|bucket| bucket.apps.iter().map(|one| one.app)));
        }
        apps
    }
}
