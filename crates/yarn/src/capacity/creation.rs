//! Queues that are created when an application needs them.

use yarnsim_model::{ConfError, Resource, Submission};

use super::CapacityScheduler;
use super::config::{Creation, Mode, QueueConfig, Quota, Scope};
use super::tree::{Tree, or_else};
use crate::Ledger;
use crate::ledger::QueueId;

/// What a parent with `auto-create-child-queue` gives each new leaf, for each label, while it has any left.
pub(super) struct Template(Vec<Allowance>);

#[derive(Clone, Copy, Default)]
struct Allowance {
    quota: Quota,
    /// One leaf's fraction of the partition, as of the last creation.
    each: f32,
    /// The fraction of the partition handed out so far.
    given: f32,
}

impl Template {
    pub fn read(scope: &Scope, parent: &QueueConfig) -> Result<Option<Template>, ConfError> {
        if !parent.parent.is_some_and(|parent| parent.is_managed) {
            return Ok(None);
        }
        let leaf = Scope::managed(scope.config, &scope.path, "leaf-queue-template");
        let mut allowances = Vec::new();
        for (label, is_configured) in scope.config.labels.iter().zip(leaf.configured_labels()) {
            let quota = if is_configured { Quota::read(&leaf, label)?.0 } else { Quota::default() };
            let refuse = |problem: String| leaf.settings.error(&leaf.name_for(Quota::keys(label)[0], label), problem);
            if is_configured && !(parent.may_use(label) && parent.quotas[allowances.len()].is_configured) {
                return Err(refuse(format!("{} has no capacity for the label {label}", scope.path)));
            }
            if quota.guarantee != Resource::ZERO && !parent.is_absolute {
                return Err(refuse(format!("the template can be absolute only if the capacity of {} is", scope.path)));
            }
            allowances.push(Allowance { quota, ..Allowance::default() });
        }
        Ok(Some(Template(allowances)))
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
                (None, Some((rest, last))) => (path, _) = (rest, missing.push(last)),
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
                true => (Scope::managed(&self.config, &path, name), Creation::Managed),
                false => (Scope::flexible(&self.config, &path, name, levels_below == 0, depth), Creation::Flexible),
            };
            planned
                .push(QueueConfig::read(&scope, Some(parent), creation, levels_below == 0).map_err(|e| e.to_string())?);
            path = scope.path;
        }
        if !planned.iter().any(|own| own.admits(&submission.user, &submission.groups)) {
            self.check_acls(ledger, above, submission)?;
        }
        for (mut own, name) in planned.into_iter().zip(missing.into_iter().rev()) {
            let (siblings, path) = (ledger.queue(above).children.len(), &ledger.queue(above).path);
            let most = self.tree[above].config.parent.map_or(0, |parent| parent.most_children);
            if siblings as i64 >= most.into() || ledger.queues().len() >= Tree::MOST_QUEUES {
                return Err(format!("{path} already has {siblings} children (max-queues)"));
            }
            if is_managed { self.entitle(ledger, above, &mut own) } else { self.weigh(ledger, above, &mut own) }?;
            let id = self.tree.add(&self.config, ledger, above, name, own);
            self.adopt_queue(ledger, id);
            self.resize(ledger, above);
            above = id;
        }
        Ok(above)
    }

    fn check_flexible(&self, ledger: &Ledger, above: QueueId, levels: usize) -> Result<(), String> {
        let path = &ledger.queue(above).path;
        if !self.tree[above].config.parent.is_some_and(|parent| parent.is_flexible && !parent.is_managed) {
            return Err(format!("{path} does not create queues"));
        }
        let lineage = || ledger.path_to_root(above).map(|queue| &self.tree[queue].config);
        let created = lineage().take_while(|queue| queue.creation == Creation::Flexible).count();
        let depth = lineage().nth(created).and_then(|configured| configured.parent).map_or(0, |parent| parent.depth);
        if (created + levels) as i64 > depth.into() || lineage().count() + levels > Tree::DEEPEST {
            return Err(format!("it would be more than {depth} levels below a configured queue (maximum-queue-depth)"));
        }
        Ok(())
    }

    /// Gives a new queue a weight of 1 wherever it has none.
    fn weigh(&self, ledger: &Ledger, parent: QueueId, own: &mut QueueConfig) -> Result<(), String> {
        let above = &self.tree[parent].config;
        for (quota, of_parent) in own.quotas.iter_mut().zip(&above.quotas) {
            quota.weight = quota.weight.or((quota.is_configured || of_parent.is_configured).then_some(1.0));
        }
        let siblings = || ledger.queue(parent).children.iter().map(|&child| &self.tree[child].config);
        if Mode::of(siblings(), above) != Ok(Mode::Weight) || Mode::of([&*own], above) != Ok(Mode::Weight) {
            return Err(format!("the capacities under {} are not all weights", ledger.queue(parent).path));
        }
        Ok(())
    }

    /// Gives a new leaf its parent's template, with no guarantee where the parent's is used up.
    fn entitle(&mut self, ledger: &Ledger, parent: QueueId, own: &mut QueueConfig) -> Result<(), String> {
        const TOLERANCE: f32 = 0.001;
        let children = ledger.queue(parent).children.iter();
        let promised: f32 = children.map(|&child| self.tree[child].shares[0].fraction).sum();
        let cluster = self.config.calculator.scale(ledger.cluster_total());
        let above = &mut self.tree[parent];
        let Template(allowances) = above.template.as_mut().expect("the parent is managed");
        if above.config.parent.is_some_and(|parent| parent.refuses_excess)
            && allowances[0].each + promised > above.shares[0].fraction
        {
            return Err(format!("the guarantee of {} is used up", ledger.queue(parent).path));
        }
        for (label, allowance) in allowances.iter_mut().enumerate() {
            let (mut template, quota) = (allowance.quota, &mut own.quotas[label]);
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
            allowance.each = template.fraction * whole;
            quota.maximum_fraction = template.maximum_fraction;
            if whole - allowance.given + TOLERANCE >= allowance.each {
                allowance.given += allowance.each;
                quota.fraction = template.fraction;
            } else {
                (quota.fraction, quota.guarantee) = (0.0, Resource::ZERO);
            }
        }
        Ok(())
    }
}
