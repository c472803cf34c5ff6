//! The container that an ask becomes, for estimates that are made without a run.

use std::sync::Arc;

use yarnsim_model::{Conf, ConfError, Key, Resource, Scenario, Settings};
use yarnsim_yarn::{ResourceManager, capacity, fair, keys};

use crate::World;

/// All that bears on rounding. A recorded job's copy of the other keys need not make a cluster that could start.
const KEYS: [Key; 8] = [
    keys::SCHEDULER,
    keys::MINIMUM_MB,
    keys::MINIMUM_VCORES,
    capacity::keys::CALCULATOR,
    fair::keys::INCREMENT_MB,
    fair::keys::INCREMENT_VCORES,
    fair::keys::MEMORY_INCREMENT,
    fair::keys::VCORES_INCREMENT,
];

/// Asks the configured scheduler, on a cluster that has no maximum allocation.
pub struct AskRounding(ResourceManager);

impl AskRounding {
    /// A scheduler or a calculator that is not simulated is taken to round as the default one does.
    pub fn read(settings: &Settings) -> Result<AskRounding, ConfError> {
        let mut site = Conf::from_iter([keys::MAXIMUM_MB, keys::MAXIMUM_VCORES].map(|key| (key.name, i32::MAX)));
        for key in KEYS {
            let Some((entry, value)) = settings.entry(key.name).zip(settings.find::<String>(key.name)?) else {
                continue;
            };
            // Clusters under Fair often record a minimum of 0, which rounds as 1 does.
            site.set(key.name, if key == keys::MINIMUM_MB && value == "0" { "1" } else { &value }, &entry.origin);
        }
        loop {
            let scenario = Scenario { site: Arc::new(site.clone()), ..Scenario::default() };
            let error = match World::new(scenario, false).resource_manager() {
                Ok(rm) => return Ok(AskRounding(rm)),
                Err(error) => error,
            };
            let mut classes = [keys::SCHEDULER, capacity::keys::CALCULATOR].into_iter();
            match classes.find(|key| key.name == error.key && key.default != error.value) {
                Some(key) => site.set(key.name, key.default, error.origin),
                None => return Err(error),
            }
        }
    }

    /// As `Scheduler::normalize` has it.
    pub fn container_size(&self, ask: Resource) -> Resource {
        let ledger = self.0.ledger();
        self.0.scheduler().normalize(ledger, ask, ledger.maximum_allocation())
    }
}
