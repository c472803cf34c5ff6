//! Puts the scheduler's checks and figures into words. Nothing here changes a decision.

use std::fmt::Display;

use yarnsim_model::{AppId, Cause, Key, Partition, Place, Reason, Resource};

use super::activation::Master;
use super::config::{Creation, Quota, Scope};
use super::{CapacityScheduler, Lane, Terms, keys, reserved_by, used};
use crate::calculator::{Calculator, multiply};
use crate::ledger::{AskSet, Ledger, QueueId};
use crate::{Fact, RunLimit};

impl CapacityScheduler {
    /// Why the key would not be served on a node with room.
    pub(super) fn explain(&self, ledger: &Ledger, app: AppId, asks: &AskSet) -> Option<Reason> {
        if self.run_limits.is_held(app) {
            return self.run_limits.reached(ledger, ledger.app(app)).map(|limit| self.running_limit(ledger, limit));
        }
        if !ledger.app(app).activated {
            return (ledger.node_count() > 0).then(|| self.master_limit(ledger, app));
        }
        self.maximum(ledger, app, asks)
            .or_else(|| self.user_limit(ledger, app, asks.partition))
            .or_else(|| self.locality_delay(ledger, asks))
            .or_else(|| self.heartbeat_cap(ledger, asks))
    }

    fn running_limit(&self, ledger: &Ledger, limit: RunLimit) -> Reason {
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

    fn master_limit(&self, ledger: &Ledger, app: AppId) -> Reason {
        let application = &self.apps[app];
        let (queue, Master { size, partition }) = (application.queue, application.attempt.master);
        let (leaf, terms) =
            (&self.leaves[queue.index()], Terms::new(&self.config, &self.tree, &self.visits, ledger, queue));
        let (path, user) = (&ledger.queue(queue).path, ledger.user_name(ledger.app(app).user));
        let of_queue = (leaf.master_limit(&terms, partition), leaf.masters[partition.index()]);
        let held_by_user = leaf.users[application.user].holdings[partition.index()].masters;
        let of_user = (leaf.user_master_limit(&terms, application.user, partition), held_by_user);
        let exceeds = |(limit, held): (Resource, Resource)| !self.config.calculator.fits(held + size, limit);
        let arithmetic = |(limit, held): (Resource, Resource)| {
            let (unit, [limit, held]) = in_scarcer_unit(held + size, limit, [limit, held]);
            format!("{limit} {unit} of AMs and {held} {unit} were in use")
        };
        let binds_user = !exceeds(of_queue) && exceeds(of_user);
        let detail = match (exceeds(of_queue), binds_user) {
            (true, _) => format!("queue {path} allows {}", arithmetic(of_queue)),
            (false, true) => format!("queue {path} allows user {user} {}", arithmetic(of_user)),
            (false, false) => format!("queue {path} checks its AM limit again only when an application comes or goes"),
        };
        let (key, value) = match terms.rules.user_factor.filter(|_| binds_user) {
            Some(factor) => (self.key_for(ledger, queue, &keys::QUEUE_USER_FACTOR, &keys::USER_FACTOR), factor),
            None => self.master_share(ledger, queue, partition),
        };
        Reason::new(Cause::AmLimit, detail).governed_by(key, value)
    }

    /// The highest queue above the application that has no room for the ask.
    fn maximum(&self, ledger: &Ledger, app: AppId, asks: &AskSet) -> Option<Reason> {
        let (partition, total) = (asks.partition, ledger.partition_total(asks.partition));
        let wanted = |queue| used(ledger, queue, partition) + asks.size() - reserved_by(ledger, app, partition);
        let maximum = |queue: QueueId| self.tree[queue].share(partition).maximum;
        let full = ledger.lineage(ledger.app(app).queue);
        let full = full.filter(|&queue| !self.config.calculator.fits(wanted(queue), maximum(queue))).last()?;
        let (unit, [limit, held]) =
            in_scarcer_unit(wanted(full), maximum(full), [maximum(full), used(ledger, full, partition)]);
        if maximum(full) == total {
            let detail = format!("{held} of the cluster's {limit} {unit} were in use or reserved");
            return Some(Reason::new(Cause::ClusterFull, detail));
        }
        let (path, label) = (&ledger.queue(full).path, &self.config.labels[partition.index()]);
        let (scope, key) = (self.scope(ledger, full), Quota::keys(label)[1]);
        let name = scope.name_for(key, label);
        let value = scope.settings.entry(&name).map_or("", |entry| entry.value.trim());
        let detail = format!("queue {path} allows {limit} {unit} and {held} {unit} were in use");
        Some(Reason::new(Cause::QueueMaximum, detail).governed_by(&name, value))
    }

    fn user_limit(&self, ledger: &Ledger, app: AppId, partition: Partition) -> Option<Reason> {
        let (limit, held) = self.user_excess(ledger, app, partition)?;
        let queue = ledger.app(app).queue;
        let (path, user) = (&ledger.queue(queue).path, ledger.user_name(ledger.app(app).user));
        let (terms, users) =
            (Terms::new(&self.config, &self.tree, &self.visits, ledger, queue), &self.leaves[queue.index()].users);
        let (unit, [allowed, held]) = in_scarcer_unit(held, limit, [limit, held]);
        let reason = Reason::new(
            Cause::UserLimit,
            format!("queue {path} allows user {user} {allowed} {unit} and {held} {unit} were in use"),
        );
        let guarantee = terms.queue.share(partition).guarantee.max_each(self.config.minimum);
        let unweighted = users.limit(&terms, Lane::own(partition));
        Some(match terms.rules.user_factor {
            Some(factor) if !terms.cluster().less(unweighted, multiply(guarantee, factor)) => {
                reason.governed_by(self.key_for(ledger, queue, &keys::QUEUE_USER_FACTOR, &keys::USER_FACTOR), factor)
            }
            _ => {
                let key = self.key_for(ledger, queue, &keys::QUEUE_USER_PERCENT, &keys::USER_PERCENT);
                reason.governed_by(key, terms.rules.user_percent)
            }
        })
    }

    /// The limit of the application's user and what they hold, if that is more.
    fn user_excess(&self, ledger: &Ledger, app: AppId, partition: Partition) -> Option<(Resource, Resource)> {
        let (queue, user) = (self.apps[app].queue, self.apps[app].user);
        let (terms, users) =
            (Terms::new(&self.config, &self.tree, &self.visits, ledger, queue), &self.leaves[queue.index()].users);
        let limit = users.weighted(&terms, user, users.limit(&terms, Lane::own(partition)));
        let held = users[user].holdings[partition.index()].used;
        terms.cluster().less(limit, held).then_some((limit, held))
    }

    /// Locality is to blame if the key names places, and some node with room is not among its hosts.
    fn locality_delay(&self, ledger: &Ledger, asks: &AskSet) -> Option<Reason> {
        let is_unwanted = |node| asks.count_at(Place::Host(node)) == 0;
        (asks.rows() > 1 && ledger.roomy_nodes().any(|(node, _)| is_unwanted(node))).then(|| {
            Reason::new(Cause::LocalityDelay, "it passed up nodes with room to wait for one near its data")
                .governed_by(keys::NODE_DELAY.name, self.config.node_delay)
        })
    }

    /// A cap is to blame if one round of heartbeats could not serve the key, although there is room for more.
    fn heartbeat_cap(&self, ledger: &Ledger, asks: &AskSet) -> Option<Reason> {
        let (all, off_switch) = (self.config.grants_per_heartbeat, self.config.off_switch_grants_per_heartbeat);
        let is_off_switch = asks.rows() == 1 && off_switch <= all;
        let per_round = i64::from(if is_off_switch { off_switch } else { all }) * i64::from(ledger.nodes_with_room());
        let free = ledger.partition_total(asks.partition) - used(ledger, QueueId::ROOT, asks.partition);
        let room = free.memory_mb / asks.size().memory_mb.max(1);
        if self.sweep.is_some() || room.min(asks.count().into()) <= per_round {
            return None;
        }
        let reason = |most: &str, key: &Key, value: &dyn Display| {
            Some(
                Reason::new(Cause::HeartbeatCap, format!("a node's heartbeat was given at most {most}"))
                    .governed_by(key.name, value),
            )
        };
        match self.config.settings().get(&keys::MULTIPLE_GRANTS) {
            Ok(false) => reason("1 container", &keys::MULTIPLE_GRANTS, &false),
            _ if is_off_switch => reason(
                &format!("{off_switch} of the containers that name no place"),
                &keys::OFF_SWITCH_GRANTS,
                &off_switch,
            ),
            _ => reason(&format!("{all} containers"), &keys::GRANTS, &all),
        }
    }

    /// The first application under the queue that has demand and that no limit holds back.
    pub(super) fn first_under(&self, ledger: &Ledger, id: QueueId, lane: Lane) -> Option<AppId> {
        let (partition, maximum) = (lane.partition, self.tree[id].share(lane.partition).maximum);
        // The cluster itself is full whenever this is asked.
        let is_full = !self.config.calculator.fits(used(ledger, id, partition) + self.config.minimum, maximum);
        if is_full && maximum != ledger.partition_total(partition) {
            return None;
        }
        if !self.tree[id].is_leaf() {
            let order = self.order.borrow();
            return order
                .children_in_reverse(id, lane)
                .iter()
                .rev()
                .find_map(|&child| self.first_under(ledger, child, lane));
        }
        let is_served = |&app: &AppId| {
            ledger.app(app).asks.wanted().any(|asks| asks.partition == partition)
                && self.user_excess(ledger, app, partition).is_none()
        };
        self.leaves[id.index()].listed[partition.index()].iter().map(|rank| rank.app).find(is_served)
    }

    pub(super) fn governing_setting(&self, ledger: &Ledger, queue: QueueId, cause: Cause) -> Option<(String, String)> {
        let setting = |key: &Key, value: &dyn Display| Some((key.name.to_owned(), value.to_string()));
        match cause {
            Cause::Rounding => setting(&crate::keys::MINIMUM_MB, &self.config.minimum.memory_mb),
            Cause::VcoresIgnored if self.config.calculator == Calculator::Memory => {
                setting(&keys::CALCULATOR, &keys::CALCULATOR.default)
            }
            Cause::Preemption => setting(&keys::KILL_WAIT, &self.preemption.as_ref()?.kill_wait()),
            Cause::AmsHoldCluster => {
                let (key, share) = self.master_share(ledger, queue, Partition::DEFAULT);
                Some((key, share.to_string()))
            }
            _ => None,
        }
    }

    /// Under the names of YARN's REST API.
    pub(super) fn describe(&self, ledger: &Ledger, id: QueueId) -> Vec<(&'static str, Fact)> {
        let partition = Partition::DEFAULT;
        let (queue, total, held) = (&self.tree[id], ledger.partition_total(partition), used(ledger, id, partition));
        let (share, above) =
            (queue.share(partition), self.tree[ledger.queue(id).parent.unwrap_or(id)].share(partition));
        let scale = self.config.calculator.scale(total);
        let percent = |part: f32| Fact::Number(if part.is_finite() { part * 100.0 } else { 0.0 });
        let mut facts = vec![
            ("capacity", percent(share.fraction / above.fraction)),
            ("usedCapacity", percent(scale.divide(held, scale.max(share.guarantee, self.config.minimum)))),
            ("maxCapacity", percent(share.maximum_fraction / above.maximum_fraction)),
            ("absoluteCapacity", percent(share.fraction)),
            ("absoluteMaxCapacity", percent(share.maximum_fraction)),
            ("absoluteUsedCapacity", percent(scale.divide(held, total))),
            ("state", Fact::Text(if queue.config.is_stopped { "STOPPED" } else { "RUNNING" })),
        ];
        if queue.is_leaf() {
            let (leaf, terms) =
                (&self.leaves[id.index()], Terms::new(&self.config, &self.tree, &self.visits, ledger, id));
            let (most, most_per_user) = self.application_limits(id);
            facts.extend([
                ("maxApplications", Fact::Count(most.into())),
                ("maxApplicationsPerUser", Fact::Count(most_per_user.into())),
                ("userLimit", Fact::Number(terms.rules.user_percent)),
                ("userLimitFactor", Fact::Number(terms.rules.user_factor.unwrap_or(-1.0))),
                ("AMResourceLimit", Fact::Resource(leaf.master_limit(&terms, partition))),
                ("usedAMResource", Fact::Resource(leaf.masters[partition.index()])),
                ("userAMResourceLimit", Fact::Resource(leaf.weighted_master_limit(&terms, 1.0, partition))),
                ("preemptionDisabled", Fact::Flag(self.preemption.is_none() || !queue.config.is_preemptable)),
            ]);
        }
        facts
    }

    fn master_share(&self, ledger: &Ledger, queue: QueueId, partition: Partition) -> (String, f32) {
        let scope = self.scope(ledger, queue);
        let of_label = scope.name_for(&keys::LABEL_MASTER_SHARE, &self.config.labels[partition.index()]);
        let key = match scope.settings.entry(&of_label) {
            Some(_) => of_label,
            None => self.key_for(ledger, queue, &keys::QUEUE_MASTER_SHARE, &keys::MASTER_SHARE),
        };
        (key, self.tree[queue].config.quota(partition).master_share)
    }

    /// The name under which the queue, or its template, sets `own`. Otherwise the one to set, or `general`.
    fn key_for(&self, ledger: &Ledger, queue: QueueId, own: &Key, general: &Key) -> String {
        let scope = self.scope(ledger, queue);
        let name = scope.name(own);
        let is_set = |name: &str| scope.settings.entry(name).is_some();
        // Only the AM share is customarily set for all queues at once.
        let is_general = is_set(general.name) || *general == keys::MASTER_SHARE;
        match self.tree[queue].config.creation {
            _ if is_set(&name) => name,
            Creation::Configured | Creation::Managed if is_general => general.name.to_owned(),
            _ => scope.name_to_set(own),
        }
    }

    fn scope(&self, ledger: &Ledger, queue: QueueId) -> Scope<'_> {
        Scope::again(&self.config, &ledger.queue(queue).path, &self.tree[queue].config)
    }
}

/// The amounts in memory, unless `wanted` exceeds `limit` only in vcores.
fn in_scarcer_unit(wanted: Resource, limit: Resource, amounts: [Resource; 2]) -> (&'static str, [i64; 2]) {
    match wanted.memory_mb > limit.memory_mb {
        true => ("MB", amounts.map(|amount| amount.memory_mb)),
        false => ("vcores", amounts.map(|amount| amount.vcores)),
    }
}
