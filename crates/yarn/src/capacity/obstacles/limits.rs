//! The limits that hold a request back, worked out from what the queues and users hold now.

use yarnsim_model::{AppId, Cause, Key, Partition, Reason, Resource};

use crate::RunLimit;
use crate::calculator::multiply;
use crate::capacity::activation::AmResource;
use crate::capacity::config::Quota;
use crate::capacity::{CapacityScheduler, PartitionMode, keys, used};
use crate::ledger::{KeyRequests, Ledger, QueueId};
use crate::scheduler::in_scarce_unit;

impl CapacityScheduler {
    pub(super) fn running_limit(&self, ledger: &Ledger, limit: RunLimit) -> Reason {
        let (whose, key, limit) = match limit {
            RunLimit::User(user, limit) => {
                let own = keys::USER_PARALLEL.at(&[ledger.user_name(user)]);
                let is_set = self.config.settings().entry(&own).is_some();
                let key = if is_set { own } else { keys::PARALLEL_PER_USER.name.to_owned() };
                (format!("user {}", ledger.user_name(user)), key, limit)
            }
            RunLimit::Queue(queue, limit) => {
                let key = self.key_for(ledger, queue, &keys::QUEUE_PARALLEL, &keys::PARALLEL);
                (format!("queue {}", ledger.queue(queue).path), key, limit)
            }
        };
        let detail = format!("{whose} had reached its limit of {limit} running applications");
        Reason::new(Cause::RunningAppLimit, detail).governed_by(key, limit)
    }

    pub(super) fn am_limit_reason(&self, ledger: &Ledger, app: AppId) -> Reason {
        let application = &self.apps[app];
        let (queue, AmResource { size, partition }) = (application.queue, application.attempt.am_resource);
        let (leaf, context) = (&self.leaves[queue.index()], self.leaf_context(ledger, queue));
        let (path, user) = (&ledger.queue(queue).path, ledger.user_name(ledger.app(app).user));
        let of_queue = (leaf.am_limit(&context, partition), leaf.am_used[partition.index()]);
        let held_by_user = leaf.users[application.user].usage[partition.index()].am_used;
        let of_user = (leaf.user_am_limit(&context, application.user, partition), held_by_user);
        let exceeds = |(limit, held): (Resource, Resource)| !self.config.calculator.fits(held + size, limit);
        let arithmetic = |(limit, held): (Resource, Resource)| {
            let (unit, [limit, held]) = in_scarce_unit(ledger, held + size, limit, [limit, held]);
            format!("{limit} {unit} of AMs and {held} {unit} were in use")
        };
        let binds_user = !exceeds(of_queue) && exceeds(of_user);
        let detail = match (exceeds(of_queue), binds_user) {
            (true, _) => format!("queue {path} allows {}", arithmetic(of_queue)),
            (false, true) => format!("queue {path} allows user {user} {}", arithmetic(of_user)),
            (false, false) => format!("queue {path} checks its AM limit again only when an application comes or goes"),
        };
        let guarantee = context.queue.share(partition).guarantee;
        let (base, held) =
            if binds_user { (guarantee, of_user.1) } else { (context.am_limit_base(partition), of_queue.1) };
        let has_factor = binds_user && context.leaf_config.user_factor.is_some() && guarantee.memory_mb() > 0;
        if !has_factor && exceeds((self.config.calculator.round_up(base, self.config.minimum), held)) {
            let reason = Reason::new(Cause::AmLimit, format!("{detail}; the queue is too small for one more"));
            return reason.or_governed_by(
                (base == guarantee).then(|| self.quota_setting(ledger, queue, partition, Quota::guarantee_key)),
            );
        }
        let (key, value) = match context.leaf_config.user_factor.filter(|_| binds_user) {
            Some(factor) => (self.key_for(ledger, queue, &keys::QUEUE_USER_FACTOR, &keys::USER_FACTOR), factor),
            None => self.am_share(ledger, queue, partition),
        };
        Reason::new(Cause::AmLimit, detail).governed_by(key, value)
    }

    /// A queue may hold nothing of a label for which it, or a queue above it, has no settings.
    pub(super) fn label_without_capacity(
        &self,
        ledger: &Ledger,
        leaf: QueueId,
        partition: Partition,
    ) -> Option<Reason> {
        if partition == Partition::DEFAULT {
            return None;
        }
        let is_unset =
            |&queue: &QueueId| queue != QueueId::ROOT && !self.tree[queue].config.quota(partition).is_configured;
        let unset: Vec<QueueId> = ledger.path_to_root(leaf).filter(is_unset).collect();
        let (&highest, label) = (unset.last()?, &self.config.labels[partition.index()]);
        let paths: Vec<&str> = unset.iter().rev().map(|&queue| &*ledger.queue(queue).path).collect();
        let detail = format!(
            "no capacity for the label {label} is set for queue {}; with their siblings' they must add up to 100",
            paths.join(" or ")
        );
        let (key, value) = self.quota_setting(ledger, highest, partition, Quota::guarantee_key);
        Some(Reason::new(Cause::NodeLabel, detail).governed_by(key, value))
    }

    /// The highest queue above the application that has no room for the request.
    pub(super) fn maximum(
        &self,
        ledger: &Ledger,
        app: AppId,
        asks: &KeyRequests,
        mode: PartitionMode,
    ) -> Option<Reason> {
        let (leaf, partition) = (self.apps[app].queue, mode.partition);
        let growth = asks.size() - self.tradable(ledger, app, asks, mode);
        let wanted = |queue| used(ledger, queue, partition) + growth;
        let maximum = |queue| self.tree[queue].maximum(ledger, mode);
        let full =
            ledger.path_to_root(leaf).filter(|&queue| !self.config.calculator.fits(wanted(queue), maximum(queue)));
        let full = full.last()?;
        let (unit, [limit, held, ask]) = in_scarce_unit(
            ledger,
            wanted(full),
            maximum(full),
            [maximum(full), used(ledger, full, partition), asks.size()],
        );
        let label = &self.config.labels[partition.index()];
        let of_label = if label.is_empty() { String::new() } else { format!(" of the label {label}") };
        if maximum(full) == ledger.partition_total(partition) {
            let detail = format!("{held} of the {limit} {unit}{of_label} were in use or reserved, and it needed {ask}");
            return Some(Reason::new(Cause::ClusterFull, detail));
        }
        let path = &ledger.queue(full).path;
        let detail =
            format!("queue {path} allows {limit} {unit}{of_label}, {held} were in use, and it needed {ask} more");
        let (key, value) = self.quota_setting(ledger, full, partition, Quota::maximum_key);
        Some(Reason::new(Cause::QueueMaximum, detail).governed_by(key, value))
    }

    /// The name and the value of the queue's capacity or maximum in the partition. `key` gives its key for a label.
    fn quota_setting(
        &self,
        ledger: &Ledger,
        queue: QueueId,
        partition: Partition,
        key: fn(&str) -> &'static Key,
    ) -> (String, String) {
        let (scope, label) = (self.scope(ledger, queue), &self.config.labels[partition.index()]);
        let key = key(label);
        match scope.settings.entry(&scope.name_for(key, label)) {
            Some(entry) => (scope.name_for(key, label), entry.value.trim().to_owned()),
            None => (scope.name_to_set(key, label), String::new()),
        }
    }

    pub(super) fn user_limit(&self, ledger: &Ledger, app: AppId, mode: PartitionMode) -> Option<Reason> {
        let (queue, user_index) = (self.apps[app].queue, self.apps[app].user);
        let (path, user) = (&ledger.queue(queue).path, ledger.user_name(ledger.app(app).user));
        let (context, users) = (self.leaf_context(ledger, queue), &self.leaves[queue.index()].users);
        let Some((limit, held)) = self.user_excess(ledger, app, mode) else {
            return (!users[user_index].is_registered || users.is_marked_over_limit(user_index, mode)).then(|| {
                let detail = format!("queue {path} lost count of user {user} when a held application of theirs ended");
                Reason::new(Cause::UserLimit, detail)
            });
        };
        let (unit, [allowed, held]) = in_scarce_unit(ledger, held, limit, [limit, held]);
        let detail = format!("queue {path} allows user {user} {allowed} {unit} and {held} {unit} were in use");
        let reason = Reason::new(Cause::UserLimit, detail);
        let guarantee = context.queue.share(mode.partition).guarantee.max_each(self.config.minimum);
        let unweighted = users.limit(&context, mode);
        Some(match context.leaf_config.user_factor.filter(|_| !mode.is_borrowed) {
            _ if !context.cluster().less(unweighted, users[user_index].usage[mode.partition.index()].used) => {
                reason.governed_by(keys::USER_WEIGHT.at(&[path, user]), users[user_index].weight)
            }
            Some(factor) if !context.cluster().less(unweighted, multiply(guarantee, factor)) => {
                reason.governed_by(self.key_for(ledger, queue, &keys::QUEUE_USER_FACTOR, &keys::USER_FACTOR), factor)
            }
            _ if context.leaf_config.user_percent >= 100.0 => reason,
            _ => {
                let key = self.key_for(ledger, queue, &keys::QUEUE_USER_PERCENT, &keys::USER_PERCENT);
                reason.governed_by(key, context.leaf_config.user_percent)
            }
        })
    }

    /// The limit of the application's user and what they hold, if that is more.
    pub(in crate::capacity) fn user_excess(
        &self,
        ledger: &Ledger,
        app: AppId,
        mode: PartitionMode,
    ) -> Option<(Resource, Resource)> {
        let (queue, user) = (self.apps[app].queue, self.apps[app].user);
        let (context, users) = (self.leaf_context(ledger, queue), &self.leaves[queue.index()].users);
        let limit = users.weighted(&context, user, users.limit(&context, mode));
        let held = users[user].usage[mode.partition.index()].used;
        context.cluster().less(limit, held).then_some((limit, held))
    }
}
