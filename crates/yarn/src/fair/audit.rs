//! Works out afresh what the scheduler caches, and compares. It is slow, and meant for tests.

use yarnsim_model::{AppId, Resource, Time};

use super::parent_queue::Need;
use super::queue_manager::QueueKind;
use super::request_buckets::FullNodeInterest;
use super::{FairScheduler, unallocated};
use crate::ledger::{Ledger, QueueId};

/// The name of the cache that is wrong.
type Checked = Result<(), &'static str>;

fn check(is_right: bool, cache: &'static str) -> Checked {
    if is_right { Ok(()) } else { Err(cache) }
}

impl FairScheduler {
    pub(super) fn audit_caches(&self, ledger: &Ledger) -> Result<(), String> {
        let mut apps_by_queue = vec![Vec::new(); ledger.queues().len()];
        for (id, _) in self.attempts.iter() {
            self.audit_app(ledger, id).map_err(|cache| format!("application {} has the wrong {cache}", id.0))?;
            apps_by_queue[ledger.app(id).queue.index()].push(id);
        }
        for id in self.queues.ids().filter(|&id| self.queues[id].kind != QueueKind::NotCreated) {
            self.audit_queue(ledger, id, &apps_by_queue[id.index()])
                .map_err(|cache| format!("queue {} has the wrong {cache}", ledger.queue(id).path))?;
        }
        let over_max = self.queues.ids().filter(|&id| !ledger.queue(id).total.allocated.fits_in(self.queues[id].max));
        if over_max.count() != self.queues.over_max_count as usize {
            return Err("the count of queues above their maximum is wrong".to_owned());
        }
        Ok(())
    }

    fn audit_app(&self, ledger: &Ledger, id: AppId) -> Checked {
        let (app, attempt) = (ledger.app(id), &self.attempts[id]);
        let leaf = &self.queues[app.queue];
        let will_be_updated = attempt.needs_update && self.updates.due() != Time::NEVER;
        check(will_be_updated || attempt.demand == app.allocated + app.pending, "demand")?;

        let marked = app.containers().filter(|&(container, _)| self.victims.is_marked(container));
        let marked = marked.filter_map(|(container, node)| ledger.container(node, container));
        check(attempt.to_be_preempted == marked.map(|container| container.size).sum(), "total of victims")?;

        let (cached, fresh) =
            match (attempt.bucket, attempt.fresh_bucket(ledger, app, &self.config, leaf.config.policy)) {
                (Some(cached), Some(fresh)) => (cached, fresh),
                (cached, fresh) => return check(cached == fresh, "bucket"),
            };
        // An application may stay in a bucket that is offered more nodes than it needs, but never fewer.
        check(cached.smallest.fits_in(fresh.smallest), "smallest request")?;
        check(cached.interest >= fresh.interest, "interest in full nodes")?;
        check(cached.awaits_master == fresh.awaits_master, "bucket")?;
        check(attempt.entry.sort_key == attempt.sort_key(ledger, app, leaf.config.policy), "sort key")?;
        let is_cut_off = cached.interest == FullNodeInterest::BelowFairShare
            && leaf.buckets.fair_share_cutoff.is_some_and(|cutoff| attempt.entry.sort_key >= cutoff);
        check(!is_cut_off || !attempt.is_starved(ledger, app, &self.queues), "fair-share cutoff")
    }

    fn audit_queue(&self, ledger: &Ledger, id: QueueId, apps: &[AppId]) -> Checked {
        let queue = &self.queues[id];
        check(queue.max == queue.config.max_on(ledger.cluster_total()), "maximum")?;
        if queue.kind == QueueKind::Leaf {
            self.audit_leaf(ledger, id, apps)?;
        } else {
            self.audit_parent(ledger, id)?;
        }
        check(queue.entry.need == self.queues.need_of(ledger, id), "need")
    }

    fn audit_leaf(&self, ledger: &Ledger, id: QueueId, apps: &[AppId]) -> Checked {
        let leaf = &self.queues[id];
        let attempts = || apps.iter().map(|&app| &self.attempts[app]);
        check(leaf.uncapped_demand == attempts().map(|attempt| attempt.demand).sum(), "demand")?;
        check(
            leaf.am_usage + leaf.moved_am_usage == attempts().map(|attempt| attempt.am_resource).sum::<Resource>(),
            "AM usage",
        )?;
        let claims = attempts().filter_map(|attempt| attempt.share_rule.claim());
        check(leaf.solver.agrees_with(claims.chain(self.updates.departed_claims(id))), "shares")?;

        for bucket in leaf.buckets.iter() {
            let members = attempts().filter(|attempt| attempt.bucket == Some(bucket.key));
            let mut entries: Vec<_> = members.map(|attempt| attempt.entry).collect();
            entries.sort_unstable();
            check(!entries.is_empty() && *bucket.apps == entries, "order of applications")?;
        }
        let listed: usize = leaf.buckets.iter().map(|bucket| bucket.apps.len()).sum();
        check(listed == attempts().filter(|attempt| attempt.bucket.is_some()).count(), "number of applications")?;

        let is_blocked = leaf.buckets.masters_blocked;
        check(is_blocked == self.blocked.contains(id), "entry among the blocked leaves")?;
        check(!is_blocked || !self.queues.admits_a_waiting_master(id, unallocated(ledger)), "block on masters")
    }

    fn audit_parent(&self, ledger: &Ledger, id: QueueId) -> Checked {
        let parent = &self.queues[id];
        let children = || parent.children.iter().map(|&child| &self.queues[child]);
        check(parent.uncapped_demand == children().map(|child| child.demand).sum(), "demand")?;
        check(parent.solver.agrees_with(children().filter_map(|child| child.claim)), "shares")?;
        check(parent.steady_solver.agrees_with(children().map(|child| child.full_claim())), "steady shares")?;

        let mut by_name = parent.children.clone();
        by_name.sort_by_key(|&child| &ledger.queue(child).path);
        let name_orders = by_name.iter().map(|&child| self.queues[child].entry.name_order as usize);
        check(name_orders.eq(0..by_name.len()), "order of names")?;

        let mut listed: Vec<_> =
            children().map(|child| child.entry).filter(|entry| entry.need != Need::UNLISTED).collect();
        listed.sort_unstable();
        check(parent.ordered_children.agrees_with(&listed), "order of children")?;
        let has_fresh_keys = listed.iter().all(|entry| {
            let schedulable = self.queues[entry.queue].schedulable(ledger.queue(entry.queue).total.allocated);
            entry.sort_key == schedulable.sort_key(parent.config.policy, ledger.cluster_total())
        });
        // A child that is listed alone may keep an old sort key.
        check(has_fresh_keys || listed.len() == 1, "sort key for a child")
    }
}
