//! One queue's settings, as Hadoop's `AbstractCSQueue.setupQueueConfigs` and its subclasses read them.

use std::collections::BTreeMap;

use yarnsim_model::{Acl, ConfError, HadoopVersion, Key, Partition, Resource};

use super::amounts::container_size;
use super::keys;
use super::lifetimes::Lifetimes;
use super::quota::{Quota, quotas};
use super::{QueueScope, QuotaVectors, class_name};
use crate::capacity::multi_node::missing_class;

/// How a queue came to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CreationMethod {
    Configured,
    /// Under a parent with `auto-create-child-queue`.
    Managed,
    /// Under a parent with `auto-queue-creation-v2`.
    Flexible,
}

#[derive(Clone, Debug)]
pub struct QueueConfig {
    pub creation: CreationMethod,
    pub(super) sources: Vec<String>,
    /// By the index of the label in [`CapacityConfig::labels`](super::CapacityConfig::labels).
    pub quotas: Vec<Quota>,
    /// Likewise, if the legacy queue mode is off.
    pub vectors: Vec<Option<QuotaVectors>>,
    pub is_absolute: bool,
    /// The labels that it may use. `None` allows all.
    labels: Option<Vec<String>>,
    pub default_label: Option<String>,
    pub largest_container: Resource,
    /// Whether it is `STOPPED` or `DRAINING`. A refresh changes that only if it `names_state`.
    pub is_stopped: bool,
    pub names_state: bool,
    pub priority: i32,
    pub is_preemptable: bool,
    pub is_preemptable_within: bool,
    pub parallel_limit: i32,
    pub user_weights: BTreeMap<String, f32>,
    acls: [Acl; 2],
    pub lifetimes: Lifetimes,
    /// Exactly one of `leaf` and `parent` is `Some`.
    pub leaf: Option<LeafConfig>,
    pub parent: Option<ParentConfig>,
}

#[derive(Clone, Copy, Debug)]
pub struct LeafConfig {
    pub ordering: AppOrdering,
    pub user_percent: f32,
    /// With `None`, a user may fill the queue's maximum.
    pub user_factor: Option<f32>,
    pub applications: Option<i32>,
    pub default_priority: i32,
    /// Whether multi-node placement has a policy by which to offer it more than one node.
    pub sorts_nodes: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AppOrdering {
    Fifo,
    Fair,
    FairBySize,
}

#[derive(Clone, Copy, Debug)]
pub struct ParentConfig {
    pub orders_by_priority: bool,
    /// Whether it creates [`CreationMethod::Managed`] children.
    pub is_managed: bool,
    pub refuses_excess: bool,
    /// Whether it creates [`CreationMethod::Flexible`] children.
    pub is_flexible: bool,
    pub max_children: i32,
    pub depth: i32,
}

impl QueueConfig {
    pub fn read(
        scope: &QueueScope,
        parent_config: Option<&QueueConfig>,
        creation: CreationMethod,
        is_leaf: bool,
    ) -> Result<QueueConfig, ConfError> {
        let flexible_leaf = is_leaf && creation == CreationMethod::Flexible;
        let (quotas, is_absolute) = quotas(scope, parent_config, flexible_leaf)?;
        let vectors_of = |(label, quota): (&String, &Quota)| match quota.is_configured && scope.config.has_vectors {
            true => QuotaVectors::read(scope, label, creation),
            false => Ok(None),
        };
        let vectors = scope.config.labels.iter().zip(&quotas).map(vectors_of).collect::<Result<Vec<_>, _>>()?;
        let is_absolute = vectors[0].map_or(is_absolute, |vectors| vectors.is_absolute());
        let labels = labels(scope, parent_config)?;
        let inherits_label = parent_config.filter(|parent_config| match (&labels, &parent_config.labels) {
            (Some(own), Some(of_parent)) => of_parent.iter().all(|label| own.contains(label)),
            (own, _) => own.is_none(),
        });
        let acl = |key| -> Result<Acl, ConfError> {
            let default = if scope.is_root() { Acl::EVERYBODY } else { Acl::NOBODY };
            Ok(scope.text(key)?.map_or(default, |text| Acl::parse(&text)))
        };
        let is_allowed = |disabling_key, of_parent: fn(&QueueConfig) -> bool| {
            let is_disabled = scope.find::<bool>(disabling_key)?;
            Ok::<_, ConfError>(is_disabled.map_or(parent_config.is_none_or(of_parent), |is_disabled| !is_disabled))
        };
        let config = QueueConfig {
            creation,
            sources: scope.sources.clone(),
            quotas,
            vectors,
            is_absolute,
            labels,
            default_label: scope.find(&keys::DEFAULT_LABEL)?.or_else(|| inherits_label?.default_label.clone()),
            largest_container: largest_container(scope, parent_config)?,
            is_stopped: is_stopped(scope, parent_config)?,
            names_state: scope.text(&keys::STATE)?.is_some(),
            priority: scope.get(&keys::PRIORITY)?,
            is_preemptable: is_allowed(&keys::NO_PREEMPTION, |parent| parent.is_preemptable)?,
            is_preemptable_within: is_allowed(&keys::NO_INTRA_QUEUE, |parent| parent.is_preemptable_within)?,
            parallel_limit: scope.get_or(&keys::QUEUE_PARALLEL, &keys::PARALLEL)?,
            user_weights: user_weights(scope, parent_config)?,
            acls: [acl(&keys::SUBMITTERS)?, acl(&keys::ADMINISTRATORS)?],
            lifetimes: Lifetimes::read(scope, parent_config.map(|parent_config| parent_config.lifetimes))?,
            leaf: is_leaf.then(|| LeafConfig::read(scope, flexible_leaf)).transpose()?,
            parent: (!is_leaf).then(|| ParentConfig::read(scope, parent_config, creation)).transpose()?,
        };
        config.leaf.map_or(Ok(()), |leaf| config.check_leaf(scope, &leaf))?;
        Ok(config)
    }

    #[inline]
    pub fn quota(&self, partition: Partition) -> &Quota {
        &self.quotas[partition.index()]
    }

    pub fn may_use(&self, label: &str) -> bool {
        label.is_empty() || self.labels.as_ref().is_none_or(|labels| labels.iter().any(|own| own == label))
    }

    pub fn admits(&self, user: &str, groups: &[String]) -> bool {
        self.acls.iter().any(|acl| acl.allows(user, groups))
    }

    fn check_leaf(&self, scope: &QueueScope, leaf: &LeafConfig) -> Result<(), ConfError> {
        if let Some(label) = self.default_label.as_deref().filter(|label| !self.may_use(label)) {
            let problem = format!("{} may not use the label {label}; add it to accessible-node-labels", scope.path);
            return Err(scope.error(&keys::DEFAULT_LABEL, problem));
        }
        let heaviest = 100.0 / leaf.user_percent.min(100.0);
        let Some((user, _)) = self.user_weights.iter().find(|&(_, &weight)| weight < 0.0 || weight > heaviest) else {
            return Ok(());
        };
        let paths = std::iter::successors(Some(&*scope.path), |path| Some(path.rsplit_once('.')?.0));
        let mut names = paths.map(|path| keys::USER_WEIGHT.at(&[path, user]));
        let name = names.find(|name| scope.settings.entry(name).is_some()).unwrap_or_default();
        let problem =
            format!("expected 0 to {heaviest}, which is 100 over {}'s minimum-user-limit-percent", scope.path);
        Err(scope.settings.error(&name, problem))
    }
}

impl LeafConfig {
    /// Reading the headroom recounts the users, and under these rules a user's AM limit depends on that count.
    #[inline]
    pub fn hears_every_allocate(&self) -> bool {
        self.user_percent < 100.0 && self.user_factor.is_some()
    }

    fn read(scope: &QueueScope, is_flexible: bool) -> Result<LeafConfig, ConfError> {
        let ordering = match scope.find::<String>(&keys::ORDERING)?.as_deref().map(class_name) {
            Some("fair" | "FairOrderingPolicy") if scope.get(&keys::SIZE_WEIGHT)? => AppOrdering::FairBySize,
            Some("fair" | "FairOrderingPolicy") => AppOrdering::Fair,
            None | Some("fifo" | "fifo-with-partitions" | "fifo-for-pending-apps") => AppOrdering::Fifo,
            Some(class) if class.starts_with("FifoOrderingPolicy") => AppOrdering::Fifo,
            Some(_) => return Err(scope.error(&keys::ORDERING, "expected fifo or fair for a leaf queue")),
        };
        let user_factor = if is_flexible {
            scope.find_in_template(&keys::QUEUE_USER_FACTOR)?
        } else {
            Some(scope.get_or(&keys::QUEUE_USER_FACTOR, &keys::USER_FACTOR)?)
        };
        let is_3_3 = scope.config.version == HadoopVersion::V3_3;
        if is_3_3 {
            scope.find::<i32>(&keys::QUEUE_USER_PERCENT)?;
        }
        Ok(LeafConfig {
            ordering,
            sorts_nodes: has_sorting_policy(scope)?,
            user_percent: scope.get_or(&keys::QUEUE_USER_PERCENT, &keys::USER_PERCENT)?,
            user_factor: user_factor.filter(|&factor| factor != -1.0 || is_3_3),
            applications: Some(scope.get(&keys::QUEUE_APPLICATIONS)?).filter(|&most| most >= 0),
            default_priority: scope.get(&keys::DEFAULT_PRIORITY)?,
        })
    }
}

impl ParentConfig {
    fn read(
        scope: &QueueScope,
        parent_config: Option<&QueueConfig>,
        creation: CreationMethod,
    ) -> Result<ParentConfig, ConfError> {
        let orders_by_priority = match scope.find::<String>(&keys::ORDERING)?.as_deref() {
            None => parent_config
                .and_then(|parent_config| parent_config.parent)
                .is_some_and(|parent_config| parent_config.orders_by_priority),
            Some("utilization") => false,
            Some("priority-utilization") => true,
            Some(_) => {
                let problem = "expected utilization or priority-utilization for a queue with children";
                return Err(scope.error(&keys::ORDERING, problem));
            }
        };
        let is_managed = creation == CreationMethod::Configured && scope.get(&keys::MANAGED)?;
        Ok(ParentConfig {
            orders_by_priority,
            is_managed,
            refuses_excess: scope.get(&keys::MANAGED_STRICTLY)?,
            is_flexible: creation == CreationMethod::Flexible || scope.get(&keys::FLEXIBLE)?,
            max_children: scope.get(if is_managed { &keys::MANAGED_CHILDREN } else { &keys::FLEXIBLE_CHILDREN })?,
            depth: scope.get_or(&keys::QUEUE_FLEXIBLE_DEPTH, &keys::FLEXIBLE_DEPTH)?,
        })
    }
}

fn has_sorting_policy(scope: &QueueScope) -> Result<bool, ConfError> {
    let policy: String = scope.get_or(&keys::QUEUE_SORTING_POLICY, &keys::SORTING_POLICY)?;
    if !policy.is_empty() && scope.settings.entry(&keys::SORTING_CLASS.at(&[&policy])).is_none() {
        let name = scope.find::<String>(&keys::QUEUE_SORTING_POLICY)?.map(|_| scope.name(&keys::QUEUE_SORTING_POLICY));
        return Err(scope.settings.error(name.as_deref().unwrap_or(keys::SORTING_POLICY.name), missing_class(&policy)));
    }
    Ok(!policy.is_empty() && !scope.settings.get::<Vec<String>>(&keys::SORTING_POLICIES)?.is_empty())
}

fn labels(scope: &QueueScope, parent_config: Option<&QueueConfig>) -> Result<Option<Vec<String>>, ConfError> {
    let Some(parent_config) = parent_config else { return Ok(None) };
    let Some(own) = scope.find::<Vec<String>>(&keys::LABELS)? else { return Ok(parent_config.labels.clone()) };
    if let Some(label) = own.iter().find(|label| !parent_config.may_use(label)) {
        return Err(scope.error(&keys::LABELS, format!("the parent queue may not use {label}")));
    }
    Ok(Some(own).filter(|own| !own.iter().any(|label| label == "*")))
}

fn largest_container(scope: &QueueScope, parent_config: Option<&QueueConfig>) -> Result<Resource, ConfError> {
    let of_cluster = scope.config.maximum;
    let checked = |key: &Key, size: Resource| match size.fits_in(of_cluster) {
        true => Ok(size),
        false => Err(scope.error(key, format!("it exceeds yarn.scheduler.maximum-allocation-*, {of_cluster}"))),
    };
    if let Some(text) = scope.text(&keys::ALLOCATION)?.filter(|text| !text.is_empty()) {
        let size = container_size(&text, &scope.config.resource_types)
            .map_err(|problem| scope.error(&keys::ALLOCATION, problem))?;
        return checked(&keys::ALLOCATION, size);
    }
    let own = |key| scope.get::<i32>(key).map(|amount| (amount != -1).then_some(i64::from(amount)));
    let mut size = parent_config.map_or(of_cluster, |parent_config| parent_config.largest_container);
    size = size.with_memory_mb(own(&keys::ALLOCATION_MB)?.unwrap_or(size.memory_mb()));
    checked(&keys::ALLOCATION_MB, size)?;
    size = size.with_vcores(own(&keys::ALLOCATION_VCORES)?.unwrap_or(size.vcores()));
    checked(&keys::ALLOCATION_VCORES, size)
}

fn is_stopped(scope: &QueueScope, parent_config: Option<&QueueConfig>) -> Result<bool, ConfError> {
    let inherited = parent_config.is_some_and(|parent_config| parent_config.is_stopped);
    match scope.text(&keys::STATE)?.map(|state| state.to_ascii_uppercase()).as_deref() {
        None => Ok(inherited),
        Some("STOPPED") => Ok(true),
        Some("RUNNING") if inherited => Err(scope.error(&keys::STATE, "a queue cannot run under a stopped parent")),
        Some("RUNNING") => Ok(false),
        Some(_) => Err(scope.error(&keys::STATE, "expected RUNNING or STOPPED, without spaces")),
    }
}

fn user_weights(scope: &QueueScope, parent_config: Option<&QueueConfig>) -> Result<BTreeMap<String, f32>, ConfError> {
    let mut weights = parent_config.map(|parent_config| parent_config.user_weights.clone()).unwrap_or_default();
    let pattern = keys::USER_WEIGHT.at(&[&scope.path, "\n"]);
    let (prefix, suffix) = pattern.rsplit_once('\n').expect("the key names a user");
    for name in scope.settings.names_under(prefix) {
        if let Some(user) = name[prefix.len()..].strip_suffix(suffix) {
            weights.insert(user.to_owned(), scope.settings.get_at(&keys::USER_WEIGHT, name)?);
        }
    }
    Ok(weights)
}
