//! The queues, their names, and what their capacities come to on the current cluster: Hadoop's
//! `CapacitySchedulerQueueManager` and `AbstractCSQueue`.

use rustc_hash::FxHashMap;
use yarnsim_model::{ConfError, Partition, Resource};

use super::PartitionMode;
use super::auto_creation::LeafQueueTemplate;
use super::config::{CapacityConfig, CreationMethod, QueueConfig, QueueScope, check_children};
use super::keys::{self, unmodelled};
use crate::Ledger;
use crate::calculator::{Scale, multiply};
use crate::ledger::QueueId;

#[derive(Default)]
pub(super) struct QueueTree {
    /// By [`QueueId`].
    queues: Vec<CsQueue>,
    /// The queue that each short name stands for, or `None` if several have it.
    short_names: FxHashMap<String, Option<QueueId>>,
}

pub(super) struct CsQueue {
    pub config: QueueConfig,
    /// By the index of the label in [`CapacityConfig::labels`].
    pub shares: Vec<QueueShare>,
    /// Only for a parent with `auto-create-child-queue`.
    pub template: Option<LeafQueueTemplate>,
}

/// What a queue has of the nodes with one label.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct QueueShare {
    pub guarantee: Resource,
    pub maximum: Resource,
    /// The guarantee and the maximum as fractions of those nodes: Hadoop's absolute capacities.
    pub fraction: f32,
    pub maximum_fraction: f32,
    pub is_accessible: bool,
}

impl CsQueue {
    fn new(config: &CapacityConfig, own: QueueConfig) -> CsQueue {
        let share = |label: &String| QueueShare { is_accessible: own.may_use(label), ..QueueShare::default() };
        CsQueue { shares: config.labels.iter().map(share).collect(), config: own, template: None }
    }

    /// The most that it may hold of the mode's partition. No maximum applies to what is borrowed.
    #[inline]
    pub fn maximum(&self, ledger: &Ledger, mode: PartitionMode) -> Resource {
        if mode.is_borrowed { ledger.partition_total(mode.partition) } else { self.share(mode.partition).maximum }
    }

    #[inline]
    pub fn share(&self, partition: Partition) -> &QueueShare {
        &self.shares[partition.index()]
    }

    #[inline]
    pub fn is_leaf(&self) -> bool {
        self.config.leaf.is_some()
    }
}

impl std::ops::Index<QueueId> for QueueTree {
    type Output = CsQueue;

    #[inline]
    fn index(&self, id: QueueId) -> &CsQueue {
        &self.queues[id.index()]
    }
}

impl std::ops::IndexMut<QueueId> for QueueTree {
    fn index_mut(&mut self, id: QueueId) -> &mut CsQueue {
        &mut self.queues[id.index()]
    }
}

impl QueueTree {
    pub const MAX_QUEUES: usize = 100_000;
    pub const MAX_DEPTH: usize = 64;

    /// Adds the configured queues to the ledger, each before its children.
    pub fn read(config: &CapacityConfig, ledger: &mut Ledger) -> Result<QueueTree, ConfError> {
        let scope = QueueScope::configured(config, "root".to_owned());
        if is_leaf(&scope)? {
            return Err(scope.error(&keys::CHILDREN, "expected the names of one or more queues"));
        }
        let mut tree = QueueTree::default();
        tree.queues.push(CsQueue::new(config, QueueConfig::read(&scope, None, CreationMethod::Configured, false)?));
        tree.read_children(&scope, ledger, QueueId::ROOT)?;
        Ok(tree)
    }

    fn read_children(&mut self, scope: &QueueScope, ledger: &mut Ledger, parent: QueueId) -> Result<(), ConfError> {
        if scope.get(&unmodelled::RESERVABLE)? {
            return Err(scope.error(&unmodelled::RESERVABLE, "only a leaf queue can be reservable"));
        }
        self[parent].template = LeafQueueTemplate::read(scope, &self[parent].config)?;
        for name in child_names(scope)? {
            if self.queues.len() >= QueueTree::MAX_QUEUES || ledger.path_to_root(parent).count() >= QueueTree::MAX_DEPTH
            {
                let problem =
                    format!("yarnsim takes {} queues on {} levels", QueueTree::MAX_QUEUES, QueueTree::MAX_DEPTH);
                return Err(scope.error(&keys::CHILDREN, problem));
            }
            let scope = QueueScope::configured(scope.config, format!("{}.{name}", scope.path));
            let own =
                QueueConfig::read(&scope, Some(&self[parent].config), CreationMethod::Configured, is_leaf(&scope)?)?;
            let id = self.add(scope.config, ledger, parent, &name, own);
            if !self[id].is_leaf() {
                self.read_children(&scope, ledger, id)?;
            }
        }
        self.check_children(scope, ledger, parent)
    }

    /// Whether the children's capacities go together. `scope` is the parent's.
    fn check_children(&self, scope: &QueueScope, ledger: &Ledger, parent: QueueId) -> Result<(), ConfError> {
        let children = ledger.queue(parent).children.iter();
        let children: Vec<_> = children.map(|&child| (&*ledger.queue(child).path, &self[child].config)).collect();
        if children.is_empty() || scope.config.has_vectors {
            Ok(())
        } else {
            check_children(scope, &self[parent].config, &children)
        }
    }

    /// The new queue has no share until [`QueueTree::update_shares`].
    pub fn add(
        &mut self,
        config: &CapacityConfig,
        ledger: &mut Ledger,
        parent: QueueId,
        name: &str,
        own: QueueConfig,
    ) -> QueueId {
        let id = ledger.add_queue(parent, name);
        self.add_short_name(ledger, id);
        self.queues.push(CsQueue::new(config, own));
        id
    }

    fn add_short_name(&mut self, ledger: &Ledger, id: QueueId) {
        let known = self.short_names.entry(ledger.queue(id).name().to_owned()).or_insert(Some(id));
        *known = known.filter(|&known| ledger.queue(known).path == ledger.queue(id).path).and(Some(id));
    }

    /// Takes over the queues of `new`, a tree that belongs to the ledger `new_ledger`. Those that stay keep their ids.
    pub fn replace(&mut self, ledger: &mut Ledger, new: QueueTree, new_ledger: &Ledger) {
        for (id, _) in self.iter() {
            if ledger.has_queue(id) && new_ledger.find_queue(&ledger.queue(id).path).is_none() {
                ledger.remove_queue(id);
            }
        }
        self.short_names.clear();
        for (queue, place) in new.queues.into_iter().zip(new_ledger.queues()) {
            let Some(parent) = place.parent.and_then(|parent| ledger.find_queue(&new_ledger.queue(parent).path)) else {
                self[QueueId::ROOT] = queue;
                continue;
            };
            let id = ledger.find_queue(&place.path).unwrap_or_else(|| ledger.add_queue(parent, place.name()));
            self.add_short_name(ledger, id);
            match self.queues.get_mut(id.index()) {
                Some(old) => *old = queue,
                None => self.queues.push(queue),
            }
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = (QueueId, &CsQueue)> {
        (0..).map(QueueId).zip(&self.queues)
    }

    /// By its full path, or by a short name that no other queue has.
    pub fn find(&self, ledger: &Ledger, name: &str) -> Option<QueueId> {
        ledger.find_queue(name).or_else(|| *self.short_names.get(name)?)
    }

    /// The child's rank among its siblings, which counts only under `priority-utilization`.
    #[inline]
    pub fn priority(&self, parent: QueueId, child: QueueId) -> i32 {
        if self[parent].config.parent.is_some_and(|it| it.orders_by_priority) { self[child].config.priority } else { 0 }
    }

    pub fn is_ambiguous(&self, name: &str) -> bool {
        name != "root" && self.short_names.get(name) == Some(&None)
    }

    /// Works out the shares of everything under `parent`.
    pub fn update_shares(&mut self, config: &CapacityConfig, ledger: &Ledger, parent: QueueId) {
        for label in 0..config.labels.len() {
            let is_in_cluster = label < ledger.labels().len();
            let total = if is_in_cluster { ledger.partition_total(Partition(label as u16)) } else { Resource::ZERO };
            let CsQueue { config: own, shares, .. } = &mut self[parent];
            if parent == QueueId::ROOT && own.quotas[label].is_configured {
                let maximum_fraction = own.quotas[label].maximum_fraction.max(0.0);
                shares[label] =
                    QueueShare { guarantee: total, maximum: total, fraction: 1.0, maximum_fraction, ..shares[label] };
            }
            match config.has_vectors {
                true => self.divide_by_vectors(config, ledger, parent, label, total),
                false => self.update_label_shares(config, ledger, parent, label, total),
            }
        }
        for &child in ledger.queue(parent).children.iter() {
            if !self[child].is_leaf() {
                self.update_shares(config, ledger, child);
            }
        }
    }

    fn update_label_shares(
        &mut self,
        config: &CapacityConfig,
        ledger: &Ledger,
        parent: QueueId,
        label: usize,
        total: Resource,
    ) {
        let (children, above) = (&ledger.queue(parent).children, self[parent].shares[label]);
        let quotas = || children.iter().map(|&child| &self[child].config.quotas[label]);
        let weights: f32 = quotas().filter_map(|quota| quota.weight).sum();
        let promised: Resource = quotas().map(|quota| quota.guarantee).sum();
        let cluster = config.calculator.scale(ledger.cluster_total());
        // Absolute guarantees shrink together when they exceed what there is.
        let is_short = cluster.less(above.guarantee, promised) && (parent != QueueId::ROOT || total != Resource::ZERO);
        let ceiling = or_else(self[parent].config.quotas[label].maximum, above.maximum);
        for &child in children {
            let CsQueue { config: own, shares, .. } = &mut self[child];
            let (quota, share) = (&own.quotas[label], &mut shares[label]);
            if own.is_absolute && quota.is_configured {
                share.guarantee =
                    if is_short { shrink(quota.guarantee, above.guarantee, promised) } else { quota.guarantee };
                share.maximum = config.calculator.scale(total).min(or_else(quota.maximum, ceiling), ceiling);
                share.fraction = finite_ratio(cluster, share.guarantee, above.guarantee) * above.fraction;
                share.maximum_fraction = finite_ratio(cluster, share.maximum, above.maximum) * above.maximum_fraction;
                continue;
            }
            let by_weight = quota.weight.filter(|_| weights > 1e-6).map_or(0.0, |weight| weight / weights);
            let part_of = |part: f32, whole: f32| if part > 0.0 { part * whole } else { 0.0 };
            share.fraction = part_of(quota.fraction.max(by_weight), above.fraction);
            share.maximum_fraction = part_of(quota.maximum_fraction, above.maximum_fraction);
            if quota.is_configured {
                share.guarantee = multiply(total, share.fraction);
                share.maximum = multiply(total, share.maximum_fraction);
            }
        }
    }
}

fn child_names(scope: &QueueScope) -> Result<Vec<String>, ConfError> {
    let list = scope.text(&keys::CHILDREN)?.unwrap_or_default();
    Ok(list.split(',').filter(|name| !name.is_empty()).map(|name| name.trim().to_owned()).collect())
}

fn is_leaf(scope: &QueueScope) -> Result<bool, ConfError> {
    Ok(child_names(scope)?.is_empty() && !scope.get::<bool>(&keys::MANAGED)? && !scope.get::<bool>(&keys::FLEXIBLE)?)
}

/// `amount`, or `fallback` if `amount` is zero, which stands for unset.
pub(super) fn or_else(amount: Resource, fallback: Resource) -> Resource {
    if amount == Resource::ZERO { fallback } else { amount }
}

fn shrink(amount: Resource, available: Resource, promised: Resource) -> Resource {
    amount.map_types(|kind| match promised.get(kind) {
        0 => amount.get(kind),
        all => (amount.get(kind) as f32 * (available.get(kind) as f32 / all as f32)) as i64,
    })
}

pub(super) fn finite_ratio(scale: Scale, part: Resource, whole: Resource) -> f32 {
    Some(scale.divide(part, whole)).filter(|ratio| !ratio.is_infinite()).unwrap_or(0.0)
}
