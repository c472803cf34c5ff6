//! The smallest and the largest container, as configured.

use yarnsim_model::{ConfError, Key, Resource, ResourceType, ResourceTypes, Settings, resource_types};

use crate::keys;

/// The keys, and their names, under which the two are set in one type of resource.
fn allocation_keys(settings: &Settings, types: &ResourceTypes, kind: ResourceType) -> [(Key, String); 2] {
    let general = [resource_types::MINIMUM, resource_types::MAXIMUM];
    let older = match kind {
        ResourceType::Memory => [keys::MINIMUM_MB, keys::MAXIMUM_MB],
        ResourceType::Vcores => [keys::MINIMUM_VCORES, keys::MAXIMUM_VCORES],
        ResourceType::Custom(_) => general,
    };
    [0, 1].map(|bound| {
        let key = if settings.entry(&general[bound].at(&[types.name(kind)])).is_some() { general } else { older };
        (key[bound], key[bound].at(&[types.name(kind)]))
    })
}

/// The smallest and the largest container.
pub(super) fn allocation_bounds(settings: &Settings, types: &ResourceTypes) -> Result<[Resource; 2], ConfError> {
    let mut bounds = [Resource::ZERO; 2];
    for &kind in types.all() {
        let mut least = i64::from(kind == ResourceType::Memory);
        for (bound, (key, name)) in bounds.iter_mut().zip(allocation_keys(settings, types, kind)) {
            let is_unlimited = key.default.is_empty() && settings.entry(&name).is_none();
            let amount: i64 = if is_unlimited { i64::MAX } else { settings.get_at(&key, &name)? };
            if amount < least || amount > i32::MAX.into() && !matches!(kind, ResourceType::Custom(_)) {
                return Err(settings.error(&name, format!("expected {least} to {}", i32::MAX)));
            }
            (*bound, least) = (bound.with(kind, amount), amount);
        }
    }
    Ok(bounds)
}
