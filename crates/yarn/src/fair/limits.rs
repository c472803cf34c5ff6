//! The limits that hold an application back whatever node it is offered. Checking them changes nothing.

use yarnsim_model::{AppId, Resource, ResourceLimit};

use super::{FairScheduler, unallocated};
use crate::RunLimit;
use crate::ledger::{Ledger, QueueId};

/// A limit of the allocation file that an application has run into.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Obstacle {
    /// The `maxRunningApps` of its user, its queue or one above.
    RunningApps(RunLimit),
    /// Its queue's `maxAMShare`: `used + ask` is more than `limit`, which is `share` of the queue's fair share.
    MasterShare { queue: QueueId, share: f32, limit: Resource, used: Resource, ask: Resource },
    /// The `maxResources` of its queue or of one above: `used + ask` is more than `limit`.
    QueueMaximum { queue: QueueId, limit: Resource, used: Resource, ask: Resource },
}

/// The leaves whose AM share admits none of their waiting masters. Heartbeats pass them by until that may have changed.
pub(super) struct BlockedLeaves {
    leaves: Vec<QueueId>,
    /// With more than this unallocated, in either resource, one of them may admit a master.
    watermark: Resource,
}

impl Default for BlockedLeaves {
    fn default() -> BlockedLeaves {
        BlockedLeaves { leaves: Vec::new(), watermark: ResourceLimit::UNLIMITED }
    }
}

impl FairScheduler {
    /// The limit that now keeps the application from getting any container, if there is one.
    pub fn obstacle(&self, ledger: &Ledger, id: AppId) -> Option<Obstacle> {
        let app = ledger.app(id);
        if !app.activated {
            return self.run_limits.reached(ledger, app).map(Obstacle::RunningApps);
        }
        self.check_master(ledger, id, unallocated(ledger)).err().or_else(|| {
            let mut refusals = app.asks.wanted().map(|set| self.check_maximums(ledger, app.queue, set.size()).err());
            refusals.next()?.filter(|_| refusals.all(|refusal| refusal.is_some()))
        })
    }

    #[inline]
    pub(super) fn check_maximums(&self, ledger: &Ledger, leaf: QueueId, ask: Resource) -> Result<(), Obstacle> {
        ledger.lineage(leaf).try_for_each(|queue| {
            let (limit, used) = (self.queues[queue].max, ledger.queue(queue).total.allocated);
            if (used + ask).fits_in(limit) { Ok(()) } else { Err(Obstacle::QueueMaximum { queue, limit, used, ask }) }
        })
    }

    #[inline]
    pub(super) fn check_master(&self, ledger: &Ledger, id: AppId, available: Resource) -> Result<(), Obstacle> {
        let app = ledger.app(id);
        match app.master {
            Some((ask, _)) if app.awaits_master => self.check_master_share(app.queue, ask, available),
            _ => Ok(()),
        }
    }

    /// In a resource of which the leaf has no fair share, as with vcores under the fair policy, the share is taken
    /// of what is `available` in the cluster. There is no exception for a leaf's first master.
    pub(super) fn check_master_share(
        &self,
        queue: QueueId,
        ask: Resource,
        available: Resource,
    ) -> Result<(), Obstacle> {
        let leaf = &self.queues[queue];
        let Some(share) = leaf.terms.master_share else { return Ok(()) };
        let base =
            self.queue_share(queue).zip(available.min_each(leaf.max), |fair, free| if fair == 0 { free } else { fair });
        let (limit, used) = (base.map(|amount| (amount as f64 * f64::from(share)).ceil() as i64), leaf.masters);
        if (used + ask).fits_in(limit) { Ok(()) } else { Err(Obstacle::MasterShare { queue, share, limit, used, ask }) }
    }

    /// The attempt is ending, and its master no longer counts against the AM share.
    pub(super) fn release_master(&mut self, ledger: &Ledger, id: AppId) {
        let app = ledger.app(id);
        if let (Some((size, _)), false) = (app.master, app.awaits_master) {
            self.queues[app.queue].masters -= size;
            self.unblock(app.queue);
            self.relist_lineage(ledger, app.queue);
        }
    }

    pub(super) fn block_if_full(&mut self, ledger: &Ledger, leaf: QueueId, available: Resource) {
        if !self.queues[leaf].lanes.masters_blocked && self.stays_blocked(leaf, available) {
            self.queues[leaf].lanes.masters_blocked = true;
            self.blocked.leaves.push(leaf);
            self.relist_lineage(ledger, leaf);
        }
    }

    /// The leaf is left for the caller to relist.
    pub(super) fn unblock(&mut self, leaf: QueueId) {
        if std::mem::take(&mut self.queues[leaf].lanes.masters_blocked) {
            self.blocked.leaves.retain(|&other| other != leaf);
        }
    }

    #[inline]
    pub(super) fn on_more_space(&mut self, ledger: &Ledger) {
        if !unallocated(ledger).fits_in(self.blocked.watermark) {
            self.review_blocked_leaves(ledger);
        }
    }

    pub(super) fn review_blocked_leaves(&mut self, ledger: &Ledger) {
        let mut leaves = std::mem::take(&mut self.blocked).leaves;
        leaves.retain(|&leaf| {
            let blocked = self.stays_blocked(leaf, unallocated(ledger));
            if !blocked {
                self.queues[leaf].lanes.masters_blocked = false;
                self.relist_lineage(ledger, leaf);
            }
            blocked
        });
        self.blocked.leaves = leaves;
    }

    /// Whether the leaf admits none of its waiting masters. If more space could change that, the watermark drops.
    fn stays_blocked(&mut self, leaf: QueueId, available: Resource) -> bool {
        let admits = |available| {
            let mut masters = self.queues[leaf].lanes.iter().filter(|lane| lane.shape.awaits_master);
            masters.any(|lane| self.check_master_share(leaf, lane.shape.smallest, available).is_ok())
        };
        if admits(available) {
            return false;
        }
        if admits(ResourceLimit::UNLIMITED) {
            let watermark = self.queue_share(leaf).zip(available, |fair, free| if fair == 0 { free } else { i64::MAX });
            self.blocked.watermark = self.blocked.watermark.min_each(watermark);
        }
        true
    }
}
