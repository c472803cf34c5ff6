//! What a configuration shows of its release of Hadoop.

use yarnsim_model::{HadoopVersion, Settings};
use yarnsim_yarn::capacity::keys::PREFIX;
use yarnsim_yarn::keys::is_absent_from;

/// Vendors have added weights, JSON mappings and flexible queue creation to releases that call themselves older.
pub fn has_queues_of_3_4(settings: &Settings) -> bool {
    let is_weight = |name: &str| settings.entry(name).is_some_and(|entry| entry.value.trim().ends_with('w'));
    let is_new =
        |name: &str| is_absent_from(HadoopVersion::V3_3, name) || name.ends_with(".capacity") && is_weight(name);
    settings.names_under(PREFIX).into_iter().any(is_new)
}
