//! What a job's containers ask for, before the scheduler rounds it: the rules of `YARNRunner` and `TaskAttemptImpl`.

use yarnsim_model::conf::Quantity;
use yarnsim_model::{ConfError, Key, Resource, ResourceTypes, Settings};

use crate::TaskKind;
use crate::keys::*;
use crate::kind::PerKind;

const DEFAULT_TASK_MB: i64 = 1024;

/// The size of the master's container.
pub fn master_size(settings: &Settings) -> Result<Resource, ConfError> {
    let memory_mb = match typed_memory(settings, [AM_RESOURCE_MEMORY_MB.name, AM_RESOURCE_MEMORY.name])? {
        Some(memory_mb) => memory_mb,
        None => settings.get::<i32>(&AM_MEMORY)?.into(),
    };
    let vcores = match typed(settings, AM_RESOURCE_VCORES.name, Quantity::count)? {
        Some(vcores) => vcores,
        None => settings.get::<i32>(&AM_VCORES)?.into(),
    };
    Ok(Resource::new(memory_mb, vcores) + ResourceTypes::read(settings)?.read_amounts(settings, &AM_RESOURCE, &[])?)
}

/// The size of a task's container.
pub fn task_size(settings: &Settings, kind: TaskKind) -> Result<Resource, ConfError> {
    let kind_name = PerKind::new("map", "reduce")[kind];
    let key = |resource| TASK_RESOURCE.at(&[kind_name, resource]);
    let plain_mb = i64::from(settings.get::<i32>(pick(kind, &MAP_MEMORY, &REDUCE_MEMORY))?);
    let ratio = heap_ratio(settings)?;
    let memory_mb = typed_memory(settings, [&key("memory-mb"), &key("memory")])?
        .or((plain_mb > 0).then_some(plain_mb))
        .or(stated_heap_mb(settings, kind)?.map(|heap_mb| (heap_mb as f32 / ratio).ceil() as i64))
        .unwrap_or(DEFAULT_TASK_MB);
    let vcores = match typed(settings, &key("vcores"), Quantity::count)? {
        Some(vcores) => vcores,
        None => settings.get::<u32>(pick(kind, &MAP_VCORES, &REDUCE_VCORES))?.into(),
    };
    let custom = ResourceTypes::read(settings)?.read_amounts(settings, &TASK_RESOURCE, &[kind_name])?;
    Ok(Resource::new(memory_mb, vcores) + custom)
}

/// The heap of a task whose container has this `size`.
pub(crate) fn heap_mb(settings: &Settings, kind: TaskKind, size: Resource) -> Result<i64, ConfError> {
    Ok(stated_heap_mb(settings, kind)?.unwrap_or((size.memory_mb() as f32 * heap_ratio(settings)?).ceil() as i64))
}

fn pick(kind: TaskKind, map: &'static Key, reduce: &'static Key) -> &'static Key {
    PerKind::new(map, reduce)[kind]
}

/// Memory has two names, of which a job may use one.
fn typed_memory(settings: &Settings, [name, other_name]: [&str; 2]) -> Result<Option<i64>, ConfError> {
    match (typed(settings, name, Quantity::megabytes)?, typed(settings, other_name, Quantity::megabytes)?) {
        (Some(_), Some(_)) => Err(settings.error(other_name, format!("Hadoop refuses this beside {name}; remove one"))),
        (one, other) => Ok(one.or(other)),
    }
}

fn typed(settings: &Settings, name: &str, amount: fn(Quantity) -> i64) -> Result<Option<i64>, ConfError> {
    match settings.find(name)?.map(amount) {
        Some(amount) if amount > i32::MAX.into() => {
            Err(settings.error(name, "expected at most 2147483647 MB or vcores"))
        }
        amount => Ok(amount),
    }
}

fn heap_ratio(settings: &Settings) -> Result<f32, ConfError> {
    Ok(Some(settings.get::<f32>(&HEAP_RATIO)?).filter(|&ratio| ratio > 0.0 && ratio <= 1.0).unwrap_or(0.8))
}

/// The last well-formed `-Xmx`, as the JVM takes it.
fn stated_heap_mb(settings: &Settings, kind: TaskKind) -> Result<Option<i64>, ConfError> {
    let options = match settings.text(pick(kind, &MAP_JAVA_OPTS, &REDUCE_JAVA_OPTS).name)? {
        Some(options) => options,
        None => settings.text(JAVA_OPTS.name)?.unwrap_or_default(),
    };
    let heap = |option: &str| {
        let size = option.strip_prefix("-Xmx")?.to_ascii_lowercase();
        let suffixed =
            [('k', 10), ('m', 20), ('g', 30)].iter().find_map(|&(unit, shift)| Some((size.strip_suffix(unit)?, shift)));
        let (digits, shift) = suffixed.unwrap_or((&size, 0));
        i32::try_from((u128::from(digits.parse::<u64>().ok()?) << shift) >> 20).ok()
    };
    Ok(options.split_whitespace().rev().find_map(heap).filter(|&mb| mb > 0).map(i64::from))
}
