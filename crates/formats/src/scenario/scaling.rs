//! A kind of node's `price`, `autoscale` and `spot`, from its table and from the settings that stand for them.

use std::ops::Range;

use yarnsim_model::scaling::{self, Autoscaling, ScaledGroup, ScalingPolicy, Spot};
use yarnsim_model::{DAY, Key, Millis, NodeSpec, Settings};

use super::site::Site;
use super::table::{Table, Value};
use crate::{Error, Result, limits, units};

const PRICE: &str = "price";
const AUTOSCALE: &str = "autoscale";
const SPOT: &str = "spot";
const OF_ONE_KIND: &str = "yarnsim.nodes.";
const HOUR: f64 = 3_600_000.0;
const SHORTEST_COOLDOWN: Millis = 10_000;

const POLICY_KEYS: [Key; 7] = [
    scaling::SCALE_UP_FACTOR,
    scaling::SCALE_DOWN_FACTOR,
    scaling::SCALE_UP_MIN_FRACTION,
    scaling::SCALE_DOWN_MIN_FRACTION,
    scaling::COOLDOWN,
    scaling::DRAIN_TIMEOUT,
    scaling::STARTUP_DELAY,
];
const GROUP_KEYS: [Key; 4] = [scaling::ENABLED, scaling::MIN, scaling::MAX, scaling::WEIGHT];
const SPOT_KEYS: [Key; 2] = [scaling::RECLAIM_RATE, scaling::REPLACE_AFTER];

/// The key's name in a table, as in `scale_up_factor`.
fn in_table(key: &Key) -> String {
    key.name.rsplit('.').next().unwrap_or_default().replace('-', "_")
}

fn allow<'a>(table: &Table, keys: impl IntoIterator<Item = &'a Key>) -> Result<()> {
    let names = Vec::from_iter(keys.into_iter().map(in_table));
    table.allow(&Vec::from_iter(names.iter().map(String::as_str)))
}

/// The key's value in the table, or else its default.
fn get<T>(table: &Table, key: &Key, read: impl Fn(&str) -> Result<T, String>) -> Result<T> {
    match read(key.default) {
        Ok(default) => Ok(table.get(&in_table(key), read)?.unwrap_or(default)),
        Err(_) => table.need(&in_table(key), read),
    }
}

/// The `[[nodes]]` tables with the settings written in. A table's own values outrank the site's, and the overrides
/// outrank those.
pub(super) fn with_settings(kinds: &[&Table], site: &Site) -> Result<Vec<Table>> {
    let settings = site.settings();
    let mut changes = Vec::new();
    let general = ["yarnsim.autoscale.", "yarnsim.spot.", scaling::PRICE.name];
    for name in general.into_iter().chain([OF_ONE_KIND]).flat_map(|start| settings.names_under(start)) {
        let (places, path) = targets(name, kinds, &settings).map_err(|problem| settings.error(name, problem))?;
        changes.push((site.overrides.entry(name).is_some(), name, places, path));
    }
    changes.sort_by_key(|&(is_override, ..)| is_override);
    let mut changed = Vec::from_iter(kinds.iter().copied().cloned());
    for (is_override, name, places, path) in changes {
        let (value, origin) = (settings.text(name)?.unwrap_or_default(), settings.entry(name).map(|it| &it.origin));
        let origin = origin.map_or("", String::as_str);
        let (table, key) = path.split_once('.').map_or((None, &*path), |(table, key)| (Some(table), key));
        for place in places {
            let own = table.map_or(Ok(Some(kinds[place])), |table| kinds[place].table(table))?;
            match table {
                _ if !is_override && own.is_some_and(|own| own.entry(key).is_some()) => {}
                Some(table) => changed[place].set_in(table, key, Value::text(&value), origin),
                None => changed[place].set(key, Value::text(&value), origin),
            }
        }
    }
    Ok(changed)
}

/// The places of the tables that a setting is for, and its dotted path in them.
fn targets(name: &str, kinds: &[&Table], settings: &Settings) -> Result<(Vec<usize>, String), String> {
    if name == scaling::PRICE.name {
        return Ok((Vec::from_iter(0..kinds.len()), PRICE.to_owned()));
    }
    if kinds.is_empty() {
        return Err("this is about a [[nodes]] table, and there is none; add one, or give --nodes".to_owned());
    }
    if let Some((number, path)) = name.strip_prefix(OF_ONE_KIND).and_then(|rest| rest.split_once('.')) {
        let number = units::whole(1..=kinds.len())(number);
        let number = number.map_err(|_| format!("the [[nodes]] tables have the numbers 1 to {}", kinds.len()))?;
        let is_known = path == PRICE || matches!(path.split_once('.'), Some((AUTOSCALE | SPOT, _)));
        let unknown = || "only `price` and the keys under `autoscale.` and `spot.` can be set this way".to_owned();
        return is_known.then(|| (vec![number - 1], path.replace('-', "_"))).ok_or_else(unknown);
    }
    let path = name.trim_start_matches("yarnsim.").replace('-', "_");
    let table = path.split('.').next().unwrap_or_default();
    let is_set_for = |place: usize| !settings.names_under(&format!("{OF_ONE_KIND}{}.{table}.", place + 1)).is_empty();
    let places =
        Vec::from_iter((0..kinds.len()).filter(|&place| kinds[place].entry(table).is_some() || is_set_for(place)));
    Ok((if places.is_empty() { vec![kinds.len() - 1] } else { places }, path))
}

fn price(text: &str) -> Result<f64, String> {
    units::number(0.0..=NodeSpec::MAX_PRICE)(text)
}

pub(super) fn read_price(kind: &Table) -> Result<Option<f64>> {
    kind.get(PRICE, price)
}

/// That of a node which no table describes.
pub(super) fn site_price(site: &Site) -> Result<Option<f64>> {
    let (settings, name) = (site.settings(), scaling::PRICE.name);
    Ok(settings.text(name)?.map(|text| price(&text).map_err(|problem| settings.error(name, problem))).transpose()?)
}

/// `None` if its nodes are never reclaimed.
pub(super) fn read_spot(kind: &Table) -> Result<Option<Spot>> {
    let Some(table) = kind.table(SPOT)? else { return Ok(None) };
    allow(table, &SPOT_KEYS)?;
    let rate = get(table, &scaling::RECLAIM_RATE, units::number(0.0..=60.0))?;
    let replace_after = get(table, &scaling::REPLACE_AFTER, up_to_a_day(0))?;
    let mean_lifetime = (HOUR / rate).min(limits::TIME as f64) as Millis;
    Ok((rate > 0.0).then_some(Spot { mean_lifetime, replace_after }))
}

fn up_to_a_day(least: Millis) -> impl Fn(&str) -> Result<Millis, String> {
    move |text| {
        let span = Some(units::duration(text)?).filter(|span| (least..=DAY).contains(span));
        span.ok_or_else(|| format!("expected from {} to 1d", units::write_duration(least)))
    }
}

/// A kind's `autoscale` table.
pub(super) struct ScaledKind<'a> {
    table: &'a Table,
    pub min: u32,
    pub max: u32,
}

impl<'a> ScaledKind<'a> {
    /// `None` for a kind that keeps its size. As in Dataproc, only the primary kind has a minimum by default.
    pub fn read(kind: &'a Table, is_primary: bool) -> Result<Option<ScaledKind<'a>>> {
        let Some(table) = kind.table(AUTOSCALE)? else { return Ok(None) };
        allow(table, GROUP_KEYS.iter().chain(&POLICY_KEYS))?;
        if !get(table, &scaling::ENABLED, units::boolean)? {
            return Ok(None);
        }
        if kind.entry("join_at").is_some() {
            return Err(Error::new(&kind.origin, "give `autoscale` or `join_at`, not both"));
        }
        let unbounded = format!("autoscaling needs `max` in `autoscale`, or {}", scaling::MAX.name);
        let max = table.get("max", units::whole(1..=limits::NODES))?.ok_or(Error::new(&table.origin, unbounded))?;
        let within_max = |text: &str| units::whole(0..=max)(text).map_err(|problem| problem + ", which is `max`");
        let min = table.get("min", within_max)?.unwrap_or(if is_primary { max.min(2) } else { 0 });
        Ok(Some(ScaledKind { table, min, max }))
    }
}

/// The kinds that scale, by their label. Those with one label follow one policy, as Dataproc's two groups do.
#[derive(Default)]
pub(super) struct Autoscalers(Vec<(Option<String>, Table, Vec<ScaledGroup>)>);

impl Autoscalers {
    /// `nodes` has the kind's nodes at `ids`.
    pub fn add(&mut self, kind: &ScaledKind, ids: Range<u32>, nodes: &[NodeSpec]) -> Result<()> {
        let label = nodes[ids.start as usize].label.as_ref().map(|label| label.name.clone());
        let place = self.0.iter().position(|(known, ..)| *known == label).unwrap_or_else(|| {
            self.0.push((label, Table::default(), Vec::new()));
            self.0.len() - 1
        });
        let (_, shared, groups) = &mut self.0[place];
        for entry in POLICY_KEYS.iter().filter_map(|key| kind.table.entry(&in_table(key))) {
            let (was_given, before) = (shared.entry(&entry.key).is_some(), read_policy(shared)?);
            shared.set(&entry.key, entry.value.clone(), &entry.origin);
            if read_policy(shared)? != before && was_given {
                let problem = format!("kinds with the same label scale together, so give them one {}", entry.key);
                return Err(Error::new(&entry.origin, problem));
            }
        }
        groups.push(ScaledGroup {
            ids,
            min: kind.min,
            weight: get(kind.table, &scaling::WEIGHT, units::whole(0..=1000))?,
        });
        Ok(())
    }

    pub fn finish(self) -> Result<Vec<Autoscaling>> {
        self.0
            .into_iter()
            .map(|(_, shared, groups)| Ok(Autoscaling { policy: read_policy(&shared)?, groups }))
            .collect()
    }
}

fn read_policy(table: &Table) -> Result<ScalingPolicy> {
    let share = |key: &Key| get(table, key, units::number(0.0..=1.0));
    Ok(ScalingPolicy {
        scale_up_factor: share(&scaling::SCALE_UP_FACTOR)?,
        scale_down_factor: share(&scaling::SCALE_DOWN_FACTOR)?,
        scale_up_min_worker_fraction: share(&scaling::SCALE_UP_MIN_FRACTION)?,
        scale_down_min_worker_fraction: share(&scaling::SCALE_DOWN_MIN_FRACTION)?,
        cooldown_period: get(table, &scaling::COOLDOWN, up_to_a_day(SHORTEST_COOLDOWN))?,
        graceful_decommission_timeout: get(table, &scaling::DRAIN_TIMEOUT, up_to_a_day(0))?,
        startup_delay: get(table, &scaling::STARTUP_DELAY, up_to_a_day(0))?,
    })
}
