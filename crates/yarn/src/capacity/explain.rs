//! Puts the scheduler's figures and settings into words. Nothing here changes a decision.

use std::fmt::Display;

use yarnsim_model::{
    AllocationLimit, AppId, Cause, ConfError, Key, Partition, Reason, ResourceType, SchedulerRequestKey, Settings,
};

use super::config::{AppOrdering, CreationMethod, QueueScope};
use super::facts::QueueInfo;
use super::{CapacityScheduler, PartitionMode, keys, used};
use crate::calculator::Calculator;
use crate::ledger::{Ledger, QueueId};
use crate::scheduler::largest_share;
use crate::{Diagnostics, Facts, Placement};

impl Diagnostics for CapacityScheduler {
    fn obstacle(&self, ledger: &Ledger, app: AppId, key: SchedulerRequestKey) -> Option<Reason> {
        self.explain(ledger, app, ledger.app(app).asks.get(key)?)
    }

    fn lends(&self, ledger: &Ledger, lender: Partition, app: AppId, asked: Partition) -> bool {
        let may_borrow = asked == Partition::DEFAULT && (self.config.masters_borrow || !ledger.app(app).awaits_master);
        may_borrow && !ledger.labels()[lender.index()].exclusive
    }

    fn allocation_limit(&self, ledger: &Ledger, queue: QueueId) -> Option<AllocationLimit> {
        let size = Some(self.tree[queue].config.largest_container).filter(|&size| size != self.config.maximum)?;
        let key = |own: Key| {
            let scopes = ledger.path_to_root(queue).map(|queue| self.scope(ledger, queue));
            let mut names = scopes.flat_map(|scope| [scope.name(&keys::ALLOCATION), scope.name(&own)]);
            names.find(|name| self.config.settings().entry(name).is_some()).unwrap_or_default()
        };
        let name = format!("the largest container allowed in queue {}", ledger.queue(queue).path);
        Some(AllocationLimit::new(name, size, ledger.resource_types(), |kind| match kind {
            ResourceType::Memory => key(keys::ALLOCATION_MB),
            ResourceType::Vcores => key(keys::ALLOCATION_VCORES),
            ResourceType::Custom(_) => key(keys::ALLOCATION),
        }))
    }

    fn ignored_priority(&self, ledger: &Ledger, asked: i32, placement: &Placement) -> Option<Reason> {
        let reason = |why: String| Reason::new(Cause::PriorityIgnored, format!("it asked for priority {asked}, {why}"));
        let Placement { queue, priority, .. } = *placement;
        if asked > priority {
            let capped = reason(format!("and the cluster allows at most {priority}"));
            return Some(capped.governed_by(keys::MAX_PRIORITY.name, self.config.max_priority));
        }
        (asked != 0 && self.leaf_config(queue).ordering != AppOrdering::Fifo).then(|| {
            reason(format!("which in queue {} decides only when it is activated", ledger.queue(queue).path))
                .governed_by(self.scope(ledger, queue).name(&keys::ORDERING), "fair")
        })
    }

    fn first_in_line(&self, ledger: &Ledger) -> Option<AppId> {
        self.first_in_line_for_label(ledger, Partition::DEFAULT)
    }

    fn first_in_line_for_label(&self, ledger: &Ledger, label: Partition) -> Option<AppId> {
        self.order.borrow_mut().refresh(&self.config, &self.tree, ledger);
        self.first_under(ledger, QueueId::ROOT, PartitionMode::own(label))
    }

    fn queue_facts(&self, ledger: &Ledger, queue: QueueId) -> Facts {
        QueueInfo::new(self, ledger, queue).facts()
    }

    fn user_facts(&self, ledger: &Ledger, app: AppId) -> Facts {
        self.describe_user(ledger, app)
    }

    fn app_facts(&self, ledger: &Ledger, app: AppId) -> Facts {
        self.describe_app(ledger, app)
    }

    fn queue_named(&self, ledger: &Ledger, name: &str) -> Option<QueueId> {
        self.tree.find(ledger, name)
    }

    fn queue_settings(&self) -> Option<Settings<'_>> {
        Some(self.config.settings())
    }

    fn guaranteed_mb(&self, ledger: &Ledger, queue: QueueId) -> Option<i64> {
        Some(ledger.partitions().map(|partition| self.tree[queue].share(partition).guarantee.memory_mb()).sum())
    }

    fn setting(&self, ledger: &Ledger, queue: QueueId, cause: Cause) -> Option<(String, String)> {
        let setting = |key: &Key, value: &dyn Display| Some((key.name.to_owned(), value.to_string()));
        match cause {
            Cause::Rounding => setting(&crate::keys::MINIMUM_MB, &self.config.minimum.memory_mb()),
            Cause::VcoresIgnored if self.config.calculator == Calculator::Memory => {
                setting(&keys::CALCULATOR, &keys::CALCULATOR.default)
            }
            Cause::Preemption => setting(&keys::KILL_WAIT, &self.preemption.as_ref()?.kill_wait()),
            Cause::AmsHoldCluster => {
                // A queue's first master passes any limit.
                let leaves = (0..).map(QueueId).zip(&self.leaves).filter(|(_, leaf)| leaf.active.len() > 1);
                let (busiest, _) = leaves.max_by_key(|(_, leaf)| leaf.active.len())?;
                let (key, share) = self.am_share(ledger, busiest, Partition::DEFAULT);
                Some((key, share.to_string()))
            }
            Cause::NodeLabel => Some((self.scope(ledger, queue).name_to_set(&keys::DEFAULT_LABEL, ""), String::new())),
            _ => None,
        }
    }

    fn largest_am_share(&self) -> Result<f32, ConfError> {
        // The keys, unlike the queues, also cover the templates of queues that do not exist yet.
        let settings = self.config.settings();
        let mut names = settings.names_under(keys::PREFIX);
        names.retain(|name| name.ends_with(".maximum-am-resource-percent"));
        let own = names.into_iter().map(|name| settings.get_at(&keys::MASTER_SHARE, name));
        own.chain([settings.get(&keys::MASTER_SHARE)]).collect::<Result<Vec<f32>, _>>().map(largest_share)
    }

    fn audit(&self, ledger: &Ledger) -> Result<(), String> {
        self.audit_caches(ledger)
    }
}

impl CapacityScheduler {
    /// The first application under the queue that has demand and that no limit holds back.
    fn first_under(&self, ledger: &Ledger, id: QueueId, mode: PartitionMode) -> Option<AppId> {
        let (partition, maximum) = (mode.partition, self.tree[id].share(mode.partition).maximum);
        // This is called only when the cluster is full, so a maximum of the whole partition is not a limit.
        let is_full = !self.config.calculator.fits(used(ledger, id, partition) + self.config.minimum, maximum);
        if is_full && maximum != ledger.partition_total(partition) {
            return None;
        }
        if !self.tree[id].is_leaf() {
            let order = self.order.borrow();
            return order
                .children_in_reverse(id, mode)
                .iter()
                .rev()
                .find_map(|&child| self.first_under(ledger, child, mode));
        }
        let is_served = |&app: &AppId| {
            ledger.app(app).asks.wanted().any(|asks| asks.partition == partition)
                && self.user_excess(ledger, app, mode).is_none()
        };
        self.leaves[id.index()].offer_lists[partition.index()].iter().map(|rank| rank.app).find(is_served)
    }

    pub(super) fn am_share(&self, ledger: &Ledger, queue: QueueId, partition: Partition) -> (String, f32) {
        let scope = self.scope(ledger, queue);
        let of_label = scope.name_for(&keys::LABEL_MASTER_SHARE, &self.config.labels[partition.index()]);
        let key = match scope.settings.entry(&of_label) {
            Some(_) => of_label,
            None => self.key_for(ledger, queue, &keys::QUEUE_MASTER_SHARE, &keys::MASTER_SHARE),
        };
        (key, self.tree[queue].config.quota(partition).am_share)
    }

    /// The key to name in an explanation: the one under which the queue or its template sets `own`. If neither does,
    /// `general` or the one that the user should set.
    pub(super) fn key_for(&self, ledger: &Ledger, queue: QueueId, own: &Key, general: &Key) -> String {
        let scope = self.scope(ledger, queue);
        let name = scope.name(own);
        let is_set = |name: &str| scope.settings.entry(name).is_some();
        // Only the AM share is customarily set for all queues at once.
        let is_general = is_set(general.name) || *general == keys::MASTER_SHARE;
        match self.tree[queue].config.creation {
            _ if is_set(&name) => name,
            CreationMethod::Configured | CreationMethod::Managed if is_general => general.name.to_owned(),
            _ => scope.name_to_set(own, ""),
        }
    }

    pub(super) fn scope(&self, ledger: &Ledger, queue: QueueId) -> QueueScope<'_> {
        QueueScope::of_existing(&self.config, &ledger.queue(queue).path, &self.tree[queue].config)
    }
}
