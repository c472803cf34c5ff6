//! Hadoop's `CapacitySchedulerConfiguration`: reads the scheduler's settings, and refuses what Hadoop refuses.

mod amounts;
mod lifetimes;
mod queue;
mod quota;
mod scope;
mod siblings;
mod vector;

pub(super) use queue::{AppOrdering, CreationMethod, LeafConfig, ParentConfig, QueueConfig};
pub(super) use quota::Quota;
pub(super) use scope::QueueScope;
pub(super) use siblings::{CapacityType, check_children};
pub(super) use vector::{QuotaVectors, Unit};
use yarnsim_model::{Conf, ConfError, HadoopVersion, Key, Resource, ResourceTypes, Settings, resource_types};

use super::keys;
use crate::Ledger;
use crate::calculator::Calculator;
use crate::keys::is_absent_from;

/// What applies to every queue.
pub(super) struct CapacityConfig {
    pub version: HadoopVersion,
    pub calculator: Calculator,
    pub resource_types: ResourceTypes,
    /// Whether the legacy queue mode is off.
    pub has_vectors: bool,
    pub minimum: Resource,
    /// As configured, whatever the size of the nodes.
    pub maximum: Resource,
    /// The cluster's labels by partition, then those that only the settings name.
    pub labels: Vec<String>,
    /// Whether some label is not exclusive.
    pub has_non_exclusive_label: bool,
    pub masters_borrow: bool,
    pub node_delay: i64,
    /// `None` derives the delay from each request.
    pub rack_delay: Option<i64>,
    pub rack_resets: bool,
    pub continue_looking: bool,
    pub skips_reserved_nodes: bool,
    pub preempts_lazily: bool,
    pub grants_per_heartbeat: u32,
    pub off_switch_grants_per_heartbeat: u32,
    pub applications: i32,
    pub applications_per_queue: Option<i32>,
    pub max_priority: i32,
    pub checks_acls: bool,
    /// False after [`Scheduler::disable_caches`](crate::Scheduler::disable_caches). No setting changes it.
    pub uses_caches: bool,
    /// The scheduler's own keys, kept for the queues and users that appear later.
    conf: Conf,
}

impl CapacityConfig {
    pub fn read(settings: &Settings, ledger: &Ledger) -> Result<CapacityConfig, ConfError> {
        let grants = match (settings.get(&keys::MULTIPLE_GRANTS)?, settings.get::<i32>(&keys::GRANTS)?) {
            (true, -1) => u32::MAX,
            (true, most @ 1..) => most as u32,
            _ => 1,
        };
        let version = ledger.version();
        let switch = |key: &Key| match is_absent_from(version, key.name) {
            true => Settings::new([]).get::<bool>(key),
            false => settings.get(key),
        };
        Ok(CapacityConfig {
            version,
            calculator: calculator(settings, ledger)?,
            resource_types: ledger.resource_types().clone(),
            has_vectors: !switch(&keys::LEGACY_MODE)?,
            skips_reserved_nodes: switch(&keys::SKIP_RESERVED_NODES)?,
            preempts_lazily: settings.get(&keys::LAZY_PREEMPTION)?,
            minimum: ledger.minimum_allocation(),
            maximum: ledger.maximum_allocation(),
            labels: labels(settings, ledger)?,
            has_non_exclusive_label: ledger.labels().iter().any(|label| !label.exclusive),
            masters_borrow: switch(&keys::MASTERS_BORROW)?,
            node_delay: settings.get::<i32>(&keys::NODE_DELAY)?.into(),
            rack_delay: Some(settings.get::<i32>(&keys::RACK_DELAY)?.into()).filter(|&delay| delay >= 0),
            rack_resets: settings.get(&keys::RACK_RESET)?,
            continue_looking: settings.get(&keys::KEEP_LOOKING)?,
            grants_per_heartbeat: grants,
            off_switch_grants_per_heartbeat: settings.get::<i32>(&keys::OFF_SWITCH_GRANTS)?.max(1) as u32,
            applications: settings.get(&keys::APPLICATIONS)?,
            applications_per_queue: Some(settings.get(&keys::APPLICATIONS_PER_QUEUE)?).filter(|&most| most > 0),
            max_priority: settings.get(&keys::MAX_PRIORITY)?,
            checks_acls: settings.get(&keys::ACLS)?,
            uses_caches: true,
            conf: own_keys(settings, version),
        })
    }

    /// With the settings of `old` that Hadoop reads only when it starts.
    pub fn after(self, old: &CapacityConfig) -> CapacityConfig {
        let &CapacityConfig { calculator, minimum, masters_borrow, max_priority, checks_acls, uses_caches, .. } = old;
        CapacityConfig {
            has_vectors: old.has_vectors,
            calculator,
            minimum,
            masters_borrow,
            max_priority,
            checks_acls,
            uses_caches,
            ..self
        }
    }

    /// The most that a queue may hold, if it holds `held` and its parent has `spare` left.
    #[inline]
    pub fn child_limit(&self, held: Resource, spare: Resource) -> Resource {
        self.calculator.round_down(spare + held, self.minimum)
    }

    pub fn settings(&self) -> Settings<'_> {
        Settings::new([&self.conf])
    }

    /// How many applications the user may run at once. [`RunLimits`](crate::RunLimits) enforces that.
    pub fn parallel_limit(&self, user: &str) -> Result<i32, ConfError> {
        let settings = self.settings();
        settings.find(&keys::USER_PARALLEL.at(&[user]))?.map_or_else(|| settings.get(&keys::PARALLEL_PER_USER), Ok)
    }
}

/// The last part of a Java class name.
pub(super) fn class_name(class: &str) -> &str {
    class.rsplit('.').next().unwrap_or(class)
}

fn calculator(settings: &Settings, ledger: &Ledger) -> Result<Calculator, ConfError> {
    match class_name(&settings.get::<String>(&keys::CALCULATOR)?) {
        "DefaultResourceCalculator" if !ledger.resource_types().custom().is_empty() => {
            let remedy = format!("set {} to DominantResourceCalculator", keys::CALCULATOR.name);
            Err(settings.error(resource_types::TYPES.name, format!("Hadoop would not start; {remedy}")))
        }
        "DefaultResourceCalculator" => Ok(Calculator::Memory),
        "DominantResourceCalculator" => Ok(Calculator::Dominant),
        _ => Err(settings.error(
            keys::CALCULATOR.name,
            "expected org.apache.hadoop.yarn.util.resource.DefaultResourceCalculator or DominantResourceCalculator",
        )),
    }
}

fn labels(settings: &Settings, ledger: &Ledger) -> Result<Vec<String>, ConfError> {
    let mut labels: Vec<String> = ledger.labels().iter().map(|label| label.name.clone()).collect();
    for name in settings.names_under(keys::PREFIX) {
        let Some((_, rest)) = name.split_once(".accessible-node-labels.") else { continue };
        let Some((label, _)) = rest.split_once('.') else {
            return Err(settings.error(name, "expected a setting after the label, such as .capacity"));
        };
        if !labels.iter().any(|known| known == label) {
            labels.push(label.to_owned());
        }
    }
    Ok(labels)
}

/// The keys under the scheduler's prefix, with variables expanded. If the root has no queues, the queue of Hadoop's
/// stock file is added.
fn own_keys(settings: &Settings, version: HadoopVersion) -> Conf {
    let mut conf = Conf::default();
    let children = keys::CHILDREN.at(&["root"]);
    let creates_queues =
        [keys::MANAGED, keys::FLEXIBLE].iter().any(|key| settings.find(&key.at(&["root"])) == Ok(Some(true)));
    if settings.entry(&children).is_none() && !creates_queues {
        conf.set(&children, "default", "the defaults");
        conf.set(&keys::CAPACITY.at(&["root.default"]), "100", "the defaults");
    }
    for name in settings.names_under(keys::PREFIX).into_iter().filter(|name| !is_absent_from(version, name)) {
        let entry = settings.entry(name).expect("the name is set");
        conf.set(name, settings.text(name).ok().flatten().unwrap_or_else(|| entry.value.clone()), &entry.origin);
    }
    conf
}
