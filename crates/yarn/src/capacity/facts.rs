//! The figures of Hadoop's `CapacitySchedulerQueueInfo`, `CapacitySchedulerLeafQueueInfo` and `UserInfo`.

use yarnsim_model::{AppId, Key, Partition, Resource};

use super::config::{AppOrdering, CreationMethod, LeafConfig, QueueScope};
use super::{CapacityScheduler, PartitionMode, keys, reserved_by, used};
use crate::ledger::{Ledger, QueueId, ResourceUsage};
use crate::{Facts, QueueMetric, facts};

/// One queue, and the settings that it was read from.
pub(super) struct QueueInfo<'a> {
    scheduler: &'a CapacityScheduler,
    ledger: &'a Ledger,
    id: QueueId,
    scope: QueueScope<'a>,
}

impl<'a> QueueInfo<'a> {
    pub fn new(scheduler: &'a CapacityScheduler, ledger: &'a Ledger, id: QueueId) -> QueueInfo<'a> {
        QueueInfo { scheduler, ledger, id, scope: scheduler.scope(ledger, id) }
    }

    pub fn facts(&self) -> Facts {
        let config = &self.scheduler.tree[self.id].config;
        let capacities = self.partitions().map(|partition| self.capacities(partition));
        let mut facts = self.relative_shares(Partition::DEFAULT);
        facts.extend(facts! {
            "maxParallelApps": config.parallel_limit,
            "isAbsoluteResource": config.is_absolute,
            "capacities": facts! { "queueCapacitiesByPartition": QueueMetric::list(capacities) },
            "maximumAllocation": config.largest_container,
            "queueAcls": facts! { "queueAcl": self.acls() },
            "queuePriority": config.priority,
            "orderingPolicyInfo": match config.leaf.map(|leaf| leaf.ordering) {
                Some(AppOrdering::Fifo) => "fifo",
                Some(AppOrdering::Fair | AppOrdering::FairBySize) => "fair",
                None if config.parent.is_some_and(|parent| parent.orders_by_priority) => "priority-utilization",
                None => "utilization",
            },
            "mode": match config.quota(Partition::DEFAULT).weight {
                _ if config.is_absolute => "absolute",
                Some(_) => "weight",
                None => "percentage",
            },
            "queueType": if config.leaf.is_some() { "leaf" } else { "parent" },
            "creationMethod": match config.creation {
                CreationMethod::Configured => "static",
                CreationMethod::Managed => "dynamicLegacy",
                CreationMethod::Flexible => "dynamicFlexible",
            },
            "autoCreationEligibility": match config.parent {
                Some(parent) if parent.is_managed => "legacy",
                Some(parent) if parent.is_flexible => "flexible",
                _ => "off",
            },
            "defaultNodeLabelExpression": config.default_label.clone(),
            "autoQueueTemplateProperties": self.template(&keys::TEMPLATE, ""),
            "autoQueueParentTemplateProperties": self.template(&keys::PARENT_TEMPLATE, ""),
            "autoQueueLeafTemplateProperties": self.template(&keys::LEAF_TEMPLATE, ""),
        });
        facts.extend(match self.id {
            QueueId::ROOT => facts! { "queueCapacityVectorInfo": self.capacity_vector(Partition::DEFAULT) },
            _ => self.below_root(),
        });
        facts.extend(config.leaf.iter().flat_map(|leaf| self.leaf(leaf)));
        facts
    }

    fn below_root(&self) -> Facts {
        let queue = &self.scheduler.tree[self.id];
        let labels = self.inherited(|scope| scope.find::<Vec<String>>(&keys::LABELS).ok()?);
        let mut labels = labels.filter(|labels| !labels.iter().any(|label| label == "*")).unwrap_or(vec!["*".into()]);
        labels.sort();
        let mut facts = self.absolute_shares(Partition::DEFAULT);
        facts.extend(facts! {
            "state": match queue.config.is_stopped {
                true if self.ledger.queue(self.id).total != ResourceUsage::default() => "DRAINING",
                true => "STOPPED",
                false => "RUNNING",
            },
            "resourcesUsed": used(self.ledger, self.id, Partition::DEFAULT),
            "nodeLabels": QueueMetric::list(labels),
            "resources": by_partition(self.partitions().map(|partition| self.resources(partition))),
            "minEffectiveCapacity": queue.share(Partition::DEFAULT).guarantee,
            "maxEffectiveCapacity": queue.share(Partition::DEFAULT).maximum,
            "autoCreateChildQueueEnabled": queue.template.is_some(),
            "leafQueueTemplate": self.template(&keys::MANAGED_TEMPLATE, "leaf-queue-template."),
        });
        facts
    }

    fn leaf(&self, leaf: &LeafConfig) -> Facts {
        let config = &self.scheduler.tree[self.id].config;
        let (most, most_per_user) = self.scheduler.application_limits(self.ledger, self.id);
        let [am_used, am_limit, user_am_limit] = self.masters(Partition::DEFAULT);
        let is_empty = self.scheduler.leaves[self.id.index()].applications() == 0;
        let preemption = self.scheduler.preemption.as_ref().filter(|_| config.is_preemptable);
        let preempts_within = config.is_preemptable_within && preemption.is_some_and(|it| it.preempts_within_queues());
        facts! {
            "type": "capacitySchedulerLeafQueueInfo",
            "maxApplications": most,
            "maxApplicationsPerUser": most_per_user,
            "userLimit": leaf.user_percent,
            "userLimitFactor": leaf.user_factor.unwrap_or(-1.0),
            "configuredMaxAMResourceLimit": config.quota(Partition::DEFAULT).am_share,
            "AMResourceLimit": am_limit,
            "usedAMResource": am_used,
            "userAMResourceLimit": if is_empty { am_limit } else { user_am_limit },
            "preemptionDisabled": preemption.is_none(),
            "intraQueuePreemptionDisabled": !preempts_within,
            "defaultPriority": leaf.default_priority,
            "isAutoCreatedLeafQueue": config.creation == CreationMethod::Managed,
            "maxApplicationLifetime": config.lifetimes.maximum,
            "defaultApplicationLifetime": config.lifetimes.default,
        }
    }

    /// Those that it has settings for or uses.
    fn partitions(&self) -> impl Iterator<Item = Partition> {
        self.ledger.partitions().filter(|&partition| {
            self.scheduler.tree[self.id].config.quota(partition).is_configured
                || *self.ledger.queue(self.id).usage(partition) != ResourceUsage::default()
        })
    }

    fn relative_shares(&self, partition: Partition) -> Facts {
        let CapacityScheduler { tree, config, .. } = self.scheduler;
        let parent = self.ledger.queue(self.id).parent.unwrap_or(self.id);
        let (own, share, above) =
            (&tree[self.id].config, tree[self.id].share(partition), tree[parent].share(partition));
        let quota = own.quota(partition);
        let (fraction, maximum) = match own.is_absolute {
            true => (share.fraction / above.fraction, share.maximum_fraction / above.maximum_fraction),
            false => (quota.fraction, quota.maximum_fraction),
        };
        let scale = config.calculator.scale(self.ledger.partition_total(partition));
        let in_use = scale.divide(used(self.ledger, self.id, partition), scale.max(share.guarantee, config.minimum));
        let siblings = self.ledger.queue(parent).children.iter();
        let weights = || siblings.filter_map(|&sibling| tree[sibling].config.quota(partition).weight).sum::<f32>();
        facts! {
            "capacity": QueueMetric::percent(fraction),
            "usedCapacity": QueueMetric::percent(in_use),
            "maxCapacity": QueueMetric::percent(if maximum > 0.0 { maximum.min(1.0) } else { 1.0 }),
            "weight": quota.weight.unwrap_or(-1.0),
            "normalizedWeight": quota.weight.filter(|&weight| weight > 0.0).map_or(0.0, |weight| weight / weights()),
        }
    }

    fn absolute_shares(&self, partition: Partition) -> Facts {
        let (share, total) = (self.scheduler.tree[self.id].share(partition), self.ledger.partition_total(partition));
        let in_use = self.scheduler.config.calculator.scale(total).divide(used(self.ledger, self.id, partition), total);
        let percent = |fraction: f32| QueueMetric::percent(fraction.clamp(0.0, 1.0));
        facts! {
            "absoluteCapacity": percent(share.fraction),
            "absoluteMaxCapacity": percent(share.maximum_fraction),
            "absoluteUsedCapacity": percent(in_use),
        }
    }

    fn capacities(&self, partition: Partition) -> Facts {
        let queue = &self.scheduler.tree[self.id];
        let (quota, share) = (queue.config.quota(partition), queue.share(partition));
        let own = facts! {
            "partitionName": self.ledger.labels()[partition.index()].name.clone(),
            "queueCapacityVectorInfo": self.capacity_vector(partition),
            "maxAMLimitPercentage": QueueMetric::percent(if queue.is_leaf() { quota.am_share } else { 0.0 }),
            "configuredMinResource": quota.guarantee,
            "configuredMaxResource": quota.maximum,
            "effectiveMinResource": share.guarantee,
            "effectiveMaxResource": share.maximum,
        };
        [own, self.relative_shares(partition), self.absolute_shares(partition)].concat()
    }

    /// Its configured capacity, spelled out for each resource.
    fn capacity_vector(&self, partition: Partition) -> Facts {
        let config = &self.scheduler.tree[self.id].config;
        let quota = config.quota(partition);
        let text = |amount: i64| match quota.weight {
            _ if config.is_absolute => format!("{amount}.0"),
            Some(weight) => format!("{weight:?}w"),
            // Rounding undoes the error of having been divided by 100.
            None => format!("{:?}%", (f64::from(quota.fraction) * 1e6).round() / 1e4),
        };
        let entries = [("memory-mb", text(quota.guarantee.memory_mb())), ("vcores", text(quota.guarantee.vcores()))];
        let pairs = entries.each_ref().map(|(name, value)| format!("{name}={value}"));
        let entries = entries.map(|(name, value)| facts! { "resourceName": name, "resourceValue": value });
        facts! {
            "configuredCapacityVector": format!("[{}]", pairs.join(",")),
            "capacityVectorEntries": QueueMetric::list(entries),
        }
    }

    fn resources(&self, partition: Partition) -> Facts {
        let masters = self.scheduler.tree[self.id].is_leaf().then(|| self.masters(partition));
        partition_resources(self.ledger, partition, *self.ledger.queue(self.id).usage(partition), masters)
    }

    /// What a leaf's masters hold, what they may hold, and what one user's may.
    fn masters(&self, partition: Partition) -> [Resource; 3] {
        let (leaf, context) =
            (&self.scheduler.leaves[self.id.index()], self.scheduler.leaf_context(self.ledger, self.id));
        let limits = (leaf.am_limit(&context, partition), leaf.weighted_am_limit(&context, 1.0, partition));
        [leaf.am_used[partition.index()], limits.0, limits.1]
    }

    fn acls(&self) -> QueueMetric {
        let default = if self.id == QueueId::ROOT { "*" } else { " " };
        let list = |key| self.scope.text(key).ok().flatten().unwrap_or_else(|| default.to_owned());
        let acls = [
            ("ADMINISTER_QUEUE", list(&keys::ADMINISTRATORS)),
            ("APPLICATION_MAX_PRIORITY", "*".to_owned()),
            ("SUBMIT_APP", list(&keys::SUBMITTERS)),
        ];
        QueueMetric::list(acls.map(|(access, list)| facts! { "accessType": access, "accessControlList": list }))
    }

    /// The settings of one of its templates, with `shown_prefix` before each name.
    fn template(&self, key: &Key, shown_prefix: &str) -> Facts {
        let (settings, prefix) = (&self.scope.settings, key.at(&[&self.scope.path, ""]));
        let property = |name: &str| {
            facts! {
                "name": format!("{shown_prefix}{}", &name[prefix.len()..]),
                "value": settings.entry(name).map(|entry| entry.value.clone()),
            }
        };
        facts! { "property": QueueMetric::list(settings.names_under(&prefix).into_iter().map(property)) }
    }

    /// The first that `read` finds, from the queue up to the root.
    fn inherited<T>(&self, read: impl Fn(&QueueScope) -> Option<T>) -> Option<T> {
        self.ledger.path_to_root(self.id).find_map(|queue| read(&self.scheduler.scope(self.ledger, queue)))
    }
}

impl CapacityScheduler {
    pub(super) fn describe_user(&self, ledger: &Ledger, app: AppId) -> Facts {
        let (queue, index) = (self.apps[app].queue, self.apps[app].user);
        let (leaf, context) = (&self.leaves[queue.index()], self.leaf_context(ledger, queue));
        let user = &leaf.users[index];
        let resources = |partition: Partition| {
            let own = user.usage[partition.index()];
            let masters = [own.am_used, leaf.user_am_limit(&context, index, partition), Resource::ZERO];
            let usage = ResourceUsage { allocated: own.used, ..ResourceUsage::default() };
            (partition == Partition::DEFAULT || own.used != Resource::ZERO)
                .then(|| partition_resources(ledger, partition, usage, Some(masters)))
        };
        let limit = leaf.users.limit(&context, PartitionMode::own(Partition::DEFAULT));
        facts! {
            "resourcesUsed": user.usage.iter().map(|usage| usage.used).sum::<Resource>(),
            "AMResourceUsed": user.usage[Partition::DEFAULT.index()].am_used,
            "userResourceLimit": leaf.users.weighted(&context, index, limit),
            "resources": by_partition(ledger.partitions().filter_map(resources)),
            "userWeight": user.weight,
        }
    }

    pub(super) fn describe_app(&self, ledger: &Ledger, id: AppId) -> Facts {
        let (app, master) = (ledger.app(id), self.apps[id].attempt.am_resource);
        let resources = |partition: Partition| {
            let held = app.containers().filter(|&(_, node)| ledger.node(node).partition == partition);
            let asked = app.asks.wanted().filter(|asks| asks.partition == partition);
            let usage = ResourceUsage {
                allocated: held.filter_map(|(id, node)| Some(ledger.container(node, id)?.size)).sum(),
                reserved: reserved_by(ledger, id, partition),
                pending: asked.map(|asks| asks.size() * i64::from(asks.count())).sum(),
            };
            let am_used = if partition == master.partition { master.size } else { Resource::ZERO };
            (partition == Partition::DEFAULT || usage != ResourceUsage::default())
                .then(|| partition_resources(ledger, partition, usage, Some([am_used, Resource::ZERO, Resource::ZERO])))
        };
        let part = |total, whole| self.config.calculator.scale(total).divide(app.allocated, whole);
        let guarantee = self.tree[app.queue].share(master.partition).guarantee;
        facts! {
            "queueUsagePercentage": QueueMetric::percent(part(ledger.partition_total(master.partition), guarantee)),
            "clusterUsagePercentage": QueueMetric::percent(part(ledger.cluster_total(), ledger.cluster_total())),
            "resourceInfo": by_partition(ledger.partitions().filter_map(resources)),
        }
    }
}

/// Hadoop's `ResourcesInfo`.
fn by_partition(resources: impl Iterator<Item = Facts>) -> Facts {
    facts! { "resourceUsagesByPartition": QueueMetric::list(resources) }
}

/// Hadoop's `PartitionResourcesInfo`. `masters` is as from [`QueueInfo::masters`].
fn partition_resources(
    ledger: &Ledger,
    partition: Partition,
    usage: ResourceUsage,
    masters: Option<[Resource; 3]>,
) -> Facts {
    facts! {
        "partitionName": ledger.labels()[partition.index()].name.clone(),
        "used": usage.allocated + usage.reserved,
        "reserved": usage.reserved,
        "pending": usage.pending,
        "amUsed": masters.map(|[used, ..]| used),
        "amLimit": masters.map(|[_, limit, _]| limit),
        "userAmLimit": masters.map(|[.., user_limit]| user_limit),
    }
}
