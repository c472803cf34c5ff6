//! Queues that are created when an application needs them: under Hadoop's `ManagedParentQueue`, or by
//! `CapacitySchedulerQueueManager.createQueue` for `auto-queue-creation-v2`.

use yarnsim_model::{ConfError, Resource, Submission};

use super::CapacityScheduler;
use super::config::{CapacityConfig, CapacityType, CreationMethod, QueueConfig, QueueScope, Quota};
use super::queue_tree::{QueueTree, or_else};
use crate::Ledger;
use crate::ledger::QueueId;

/// What a parent with `auto-create-child-queue` gives each new leaf, for each label, while it has any left.
pub(super) struct LeafQueueTemplate(Vec<TemplateCapacity>);

#[derive(Clone, Copy, Default)]
struct TemplateCapacity {
    quota: Quota,
    /// One leaf's fraction of the partition, as of the last creation.
    per_leaf: f32,
    /// The fraction of the partition handed out so far.
    handed_out: f32,
}

impl LeafQueueTemplate {
    pub fn read(scope: &QueueScope, parent: &QueueConfig) -> Result<Option<LeafQueueTemplate>, ConfError> {
        if !parent.parent.is_some_and(|parent| parent.is_managed) {
            return Ok(None);
        }
        let leaf = QueueScope::managed(scope.config, &scope.path, "leaf-queue-template");
        let mut capacities = Vec::new();
        for (label, is_configured) in scope.config.labels.iter().zip(leaf.configured_labels()) {
            let quota = if is_configured { Quota::read(&leaf, label)?.0 } else { Quota::default() };
            let refuse =
                |problem: String| leaf.settings.error(&leaf.name_for(Quota::guarantee_key(label), label), problem);
            if is_configured && !(parent.may_use(label) && parent.quotas[capacities.len()].is_configured) {
                return Err(refuse(format!("{} has no capacity for the label {label}", scope.path)));
            }
            if quota.guarantee != Resource::ZERO && !parent.is_absolute {
                return Err(refuse(format!("the template can be absolute only if the capacity of {} is", scope.path)));
            }
            capacities.push(TemplateCapacity { quota, ..TemplateCapacity::default() });
        }
        Ok(Some(LeafQueueTemplate(capacities)))
    }
}

impl CapacityScheduler {
    /// Creates the leaf `name` under `parent`, and the parents that it lacks.
    pub(super) fn create_leaf(
        &mut self,
        ledger: &mut Ledger,
        parent: &str,
        name: &str,
        submission: &Submission,
    ) -> Result<QueueId, String> {
        let mut missing = vec![name];
        let mut path = parent;
        let mut above = loop {
            match (self.tree.find(ledger, path), path.rsplit_once('.')) {
                (Some(queue), _) => break queue,
                (None, Some((rest, last))) => {
                    missing.push(last);
                    path = rest;
                }
                (None, None) => return Err(format!("there is no queue {path}")),
            }
        };
        let is_managed = missing.len() == 1 && self.tree[above].template.is_some();
        if !is_managed {
            self.check_flexible(ledger, above, missing.len())?;
        }
        let mut planned: Vec<QueueConfig> = Vec::new();
        let mut path = ledger.queue(above).path.to_string();
        for (levels_below, name) in missing.iter().enumerate().rev() {
            let parent = planned.last().unwrap_or(&self.tree[above].config);
            let depth = parent.parent.map_or(0, |parent| parent.depth);
            let (scope, creation) = match is_managed {
                true => (QueueScope::managed(&self.config, &path, name), CreationMethod::Managed),
                false => (
                    QueueScope::flexible(&self.config, &path, name, levels_below == 0, depth),
                    CreationMethod::Flexible,
                ),
            };
            planned
                .push(QueueConfig::read(&scope, Some(parent), creation, levels_below == 0).map_err(|e| e.to_string())?);
            path = scope.path;
        }
        if !planned.iter().any(|queue_config| queue_config.admits(&submission.user, &submission.groups)) {
            self.check_acls(ledger, above, submission)?;
        }
        for (mut queue_config, name) in planned.into_iter().zip(missing.into_iter().rev()) {
            let (siblings, path) = (ledger.queue(above).children.len(), &ledger.queue(above).path);
            let most = self.tree[above].config.parent.map_or(0, |parent| parent.max_children);
            if siblings as i64 >= most.into() || ledger.queues().len() >= QueueTree::MAX_QUEUES {
                return Err(format!("{path} already has {siblings} children (max-queues)"));
            }
            if is_managed {
                self.tree.apply_template(&self.config, ledger, above, &mut queue_config)?;
            } else if !self.config.has_vectors {
                self.tree.set_default_weights(ledger, above, &mut queue_config)?;
            }
            let id = self.tree.add(&self.config, ledger, above, name, queue_config);
            self.init_queue(ledger, id);
            self.update_cluster_resource(ledger, above);
            above = id;
        }
        Ok(above)
    }

    fn check_flexible(&self, ledger: &Ledger, above: QueueId, levels: usize) -> Result<(), String> {
        let path = &ledger.queue(above).path;
        if !self.tree[above].config.parent.is_some_and(|parent| parent.is_flexible && !parent.is_managed) {
            return Err(format!("{path} does not create queues"));
        }
        let ancestors = || ledger.path_to_root(above).map(|queue| &self.tree[queue].config);
        let created = ancestors().take_while(|queue| queue.creation == CreationMethod::Flexible).count();
        let depth = ancestors().nth(created).and_then(|configured| configured.parent).map_or(0, |parent| parent.depth);
        if (created + levels) as i64 > depth.into() || ancestors().count() + levels > QueueTree::MAX_DEPTH {
            return Err(format!("it would be more than {depth} levels below a configured queue (maximum-queue-depth)"));
        }
        Ok(())
    }
}

impl QueueTree {
    /// Gives a new queue a weight of 1 wherever it has none.
    pub fn set_default_weights(
        &self,
        ledger: &Ledger,
        parent: QueueId,
        queue_config: &mut QueueConfig,
    ) -> Result<(), String> {
        let above = &self[parent].config;
        for (quota, of_parent) in queue_config.quotas.iter_mut().zip(&above.quotas) {
            quota.weight = quota.weight.or((quota.is_configured || of_parent.is_configured).then_some(1.0));
        }
        let siblings = || ledger.queue(parent).children.iter().map(|&child| &self[child].config);
        if CapacityType::of(siblings(), above) != Ok(CapacityType::Weight)
            || CapacityType::of([&*queue_config], above) != Ok(CapacityType::Weight)
        {
            return Err(format!("the capacities under {} are not all weights", ledger.queue(parent).path));
        }
        Ok(())
    }

    /// Gives a new leaf its parent's template, with no guarantee where the parent's is used up.
    pub fn apply_template(
        &mut self,
        config: &CapacityConfig,
        ledger: &Ledger,
        parent: QueueId,
        queue_config: &mut QueueConfig,
    ) -> Result<(), String> {
        const TOLERANCE: f32 = 0.001;
        let children = ledger.queue(parent).children.iter();
        let promised: f32 = children.map(|&child| self[child].shares[0].fraction).sum();
        let cluster = config.calculator.scale(ledger.cluster_total());
        let above = &mut self[parent];
        let LeafQueueTemplate(capacities) = above.template.as_mut().expect("the parent is managed");
        if above.config.parent.is_some_and(|parent| parent.refuses_excess)
            && capacities[0].per_leaf + promised > above.shares[0].fraction
        {
            return Err(format!("the guarantee of {} is used up", ledger.queue(parent).path));
        }
        for (label, capacity) in capacities.iter_mut().enumerate() {
            let (mut template, quota) = (capacity.quota, &mut queue_config.quotas[label]);
            let (of_parent, whole) = (&above.config.quotas[label], above.shares[label].fraction);
            if !template.is_configured {
                quota.fraction = 0.0;
                continue;
            }
            if above.config.is_absolute {
                let maximum = cluster.min(or_else(template.maximum, of_parent.maximum), of_parent.maximum);
                template.fraction = cluster.divide(template.guarantee, of_parent.guarantee);
                template.maximum_fraction = cluster.divide(maximum, of_parent.maximum);
            }
            capacity.per_leaf = template.fraction * whole;
            quota.maximum_fraction = template.maximum_fraction;
            if whole - capacity.handed_out + TOLERANCE >= capacity.per_leaf {
                capacity.handed_out += capacity.per_leaf;
                quota.fraction = template.fraction;
            } else {
                quota.fraction = 0.0;
                quota.guarantee = Resource::ZERO;
            }
        }
        Ok(())
    }
}
