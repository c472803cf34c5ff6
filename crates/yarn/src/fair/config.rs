//! The scheduler's settings in `yarn-site.xml`, read once: Hadoop's `FairSchedulerConfiguration`.

use rustc_hash::FxHashMap;
use yarnsim_model::conf::Quantity;
use yarnsim_model::{ConfError, Key, Millis, Resource, ResourceTypes, Settings};

use super::keys;
use super::locality::Thresholds;
use crate::calculator::{multiply, size_weight};

pub(super) struct SiteConfig {
    pub update_interval: Millis,
    pub size_based_weight: bool,
    pub per_heartbeat: PerHeartbeat,
    pub locality: Option<Thresholds>,
    pub increment: Resource,
    /// The smallest container that may reserve a node.
    pub reservable_size: Resource,
    pub reservable_nodes: f32,
    pub preemption: bool,
    pub preemption_utilization: f32,
    pub wait_before_kill: Millis,
    /// How long after a search for victims the starved application is checked again.
    pub starvation_check_delay: Millis,
    master_preemption: bool,
    master_preemption_by_queue: FxHashMap<String, bool>,
}

/// How much one heartbeat may give away.
#[derive(Clone, Copy)]
pub(super) enum PerHeartbeat {
    One,
    Containers(u32),
    HalfOfFreeSpace,
}

impl SiteConfig {
    pub fn read(settings: &Settings) -> Result<SiteConfig, ConfError> {
        let increment = Resource::new(
            increment(settings, &keys::MEMORY_INCREMENT, &keys::INCREMENT_MB, Quantity::megabytes)?,
            increment(settings, &keys::VCORES_INCREMENT, &keys::INCREMENT_VCORES, Quantity::count)?,
        ) + ResourceTypes::read(settings)?.read_amounts(settings, &keys::CUSTOM_INCREMENT, &[])?;
        let multiple = settings.get::<f32>(&keys::RESERVATION_THRESHOLD)?;
        let wait_before_kill = settings.get_within(&keys::WAIT_BEFORE_KILL, 0..=i32::MAX as Millis)?;
        let wait_before_next_check: i64 = settings.get(&keys::WAIT_BEFORE_NEXT_CHECK)?;
        let (node, rack) = (settings.get(&keys::NODE_THRESHOLD)?, settings.get(&keys::RACK_THRESHOLD)?);
        Ok(SiteConfig {
            update_interval: update_interval(settings)?,
            size_based_weight: settings.get(&keys::SIZE_BASED_WEIGHT)?,
            per_heartbeat: per_heartbeat(settings)?,
            locality: Thresholds::new(node, rack),
            increment,
            reservable_size: multiply(increment, multiple),
            reservable_nodes: settings.get(&keys::RESERVABLE_NODES)?,
            preemption: settings.get(&keys::PREEMPTION)?,
            preemption_utilization: settings.get(&keys::PREEMPTION_UTILIZATION)?,
            wait_before_kill,
            // Hadoop means to add four node heartbeats, but reads their interval before it has been set.
            starvation_check_delay: wait_before_kill.saturating_add_signed(wait_before_next_check),
            master_preemption: settings.get(&keys::MASTER_PREEMPTION)?,
            master_preemption_by_queue: master_preemption_by_queue(settings)?,
        })
    }

    pub fn app_weight(&self, demand: Resource) -> f32 {
        if self.size_based_weight { size_weight(demand.memory_mb()) as f32 } else { 1.0 }
    }

    pub fn may_preempt_masters(&self, queue: &str) -> bool {
        self.master_preemption_by_queue.get(queue).copied().unwrap_or(self.master_preemption)
    }
}

fn update_interval(settings: &Settings) -> Result<Millis, ConfError> {
    let key = keys::UPDATE_INTERVAL;
    match settings.get::<i64>(&key)? {
        0 => Err(settings.error(key.name, "without updates nothing is ever scheduled; expected 1 or more")),
        interval => interval.try_into().or_else(|_| Settings::new([]).get(&key)),
    }
}

fn per_heartbeat(settings: &Settings) -> Result<PerHeartbeat, ConfError> {
    let most: i32 = settings.get(&keys::MAX_ASSIGN)?;
    Ok(match (settings.get(&keys::ASSIGN_MULTIPLE)?, settings.get(&keys::DYNAMIC_MAX_ASSIGN)?) {
        (false, _) => PerHeartbeat::One,
        (true, true) => PerHeartbeat::HalfOfFreeSpace,
        (true, false) => PerHeartbeat::Containers(if most > 0 { most.unsigned_abs() } else { u32::MAX }),
    })
}

fn master_preemption_by_queue(settings: &Settings) -> Result<FxHashMap<String, bool>, ConfError> {
    let prefix = keys::QUEUE_MASTER_PREEMPTION.at(&[""]);
    let read = |name: &str| Ok((name[prefix.len()..].to_owned(), settings.get_at(&keys::MASTER_PREEMPTION, name)?));
    settings.names_under(&prefix).into_iter().map(read).collect()
}

/// `amount` reads a quantity in the resource's own unit.
fn increment(settings: &Settings, key: &Key, older_key: &Key, amount: fn(Quantity) -> i64) -> Result<i64, ConfError> {
    let range = 1..=i64::from(i32::MAX);
    match settings.find(key.name)?.map(amount) {
        Some(amount) if range.contains(&amount) => Ok(amount),
        Some(_) => Err(settings.error(key.name, "expected 1 to 2147483647")),
        None => settings.get_within(older_key, range),
    }
}
